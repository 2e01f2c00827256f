/* A map from byte strings to fixed-size payloads: an arena and its hash table. Handles, keys and
 * payload pointers stay valid until their record is removed or dict_tidy is called. In a dict that
 * has had a snapshot, any change may end a key or a pointer. */
#pragma once

#include "venn/containers/hashtable.h"

/* How many keys the batch calls take at most. */
enum { DICT_BATCH = HASHTABLE_BATCH };

typedef struct {
    Hashtable table;
    Arena arena;
} Dict;

Dict dict_make(size_t payload_size);
/* Handles mean the same in the copy. */
Dict dict_copy(const Dict *dict);
/* Leaves an empty dict. */
void dict_release(Dict *dict);
size_t dict_memory(const Dict *dict);

static inline size_t dict_count(const Dict *dict) {
    return dict->table.count;
}

static inline Slice dict_key(const Dict *dict, Handle handle) {
    return arena_key(&dict->arena, handle);
}

static inline void *dict_payload(const Dict *dict, Handle handle) {
    return arena_payload(&dict->arena, handle);
}

/* As arena_payload_to_write. */
static inline void *dict_payload_to_write(Dict *dict, Handle handle) {
    return arena_payload_to_write(&dict->arena, handle);
}

/* NO_HANDLE when absent. */
Handle dict_find(const Dict *dict, Slice key);
/* The key's payload, or NULL. */
void *dict_get(const Dict *dict, Slice key);
/* Finds the key or adds it, with a payload that the caller then initialises. */
Handle dict_put(Dict *dict, Slice key, bool *added);
/* The same, but they add as arena_add_short and arena_add_scored do. */
Handle dict_put_short(Dict *dict, Slice key, bool *added);
Handle dict_put_scored(Dict *dict, Slice key, double score, bool *added);
void dict_remove(Dict *dict, Handle handle);

/* The same for several keys in turn, with their waits for memory overlapped. */
void dict_find_batch(const Dict *dict, const Slice *keys, size_t count, Handle *handles);
void dict_put_batch(Dict *dict, const Slice *keys, size_t count, Handle *handles, bool *added);

/* Builds the table anew, at the right size, over the arena's `count` records. The fastest way to
 * fill a dict is arena_add for keys that are known to differ, then this. */
void dict_reindex(Dict *dict, size_t count);
/* The same for keys that may repeat. If one does, it fails, and the dict can only be released. */
bool dict_reindex_if_distinct(Dict *dict, size_t count);

/* Shrinks a table that was reserved for far more keys than came. */
void dict_fit(Dict *dict);

/* As arena_tidy. `moved` may be NULL. */
bool dict_tidy(Dict *dict, size_t steps, ArenaMoveObserver *moved, void *context);
/* The tidying that keeps pace with `removed` removals. */
void dict_tidy_after(Dict *dict, size_t removed, ArenaMoveObserver *moved, void *context);

/* As arena_defrag. */
bool dict_defrag(Dict *dict, size_t step, void (*visit)(void *payload));

bool dict_is_sound(const Dict *dict);
