#include "venn/containers/dict.h"

Dict dict_make(size_t payload_size) {
    return (Dict){.arena = arena_make(payload_size)};
}

Dict dict_copy(const Dict *dict) {
    return (Dict){hashtable_copy(&dict->table), arena_copy(&dict->arena)};
}

void dict_release(Dict *dict) {
    hashtable_release(&dict->table);
    arena_release(&dict->arena);
}

size_t dict_memory(const Dict *dict) {
    return hashtable_memory(&dict->table) + arena_memory(&dict->arena);
}

Handle dict_find(const Dict *dict, Slice key) {
    return hashtable_find(&dict->table, &dict->arena, key, hash_of(key));
}

void *dict_get(const Dict *dict, Slice key) {
    Handle handle = dict_count(dict) > 0 ? dict_find(dict, key) : NO_HANDLE;
    return handle == NO_HANDLE ? NULL : dict_payload(dict, handle);
}

static inline Handle put_hashed(Dict *dict, Slice key, uint64_t hash, bool is_short, bool *added) {
    Handle handle = hashtable_find(&dict->table, &dict->arena, key, hash);
    *added = handle == NO_HANDLE;
    if (*added) {
        handle = (is_short ? arena_add_short : arena_add)(&dict->arena, key);
        hashtable_insert(&dict->table, &dict->arena, handle, hash);
    }
    return handle;
}

Handle dict_put(Dict *dict, Slice key, bool *added) {
    return put_hashed(dict, key, hash_of(key), false, added);
}

Handle dict_put_short(Dict *dict, Slice key, bool *added) {
    return put_hashed(dict, key, hash_of(key), true, added);
}

Handle dict_put_scored(Dict *dict, Slice key, double score, bool *added) {
    uint64_t hash = hash_of(key);
    Handle handle = hashtable_find(&dict->table, &dict->arena, key, hash);
    *added = handle == NO_HANDLE;
    if (*added) {
        handle = arena_add_scored(&dict->arena, key, score);
        hashtable_insert(&dict->table, &dict->arena, handle, hash);
    }
    return handle;
}

void dict_remove(Dict *dict, Handle handle) {
    hashtable_remove(&dict->table, &dict->arena, handle, hash_of(dict_key(dict, handle)));
    arena_remove(&dict->arena, handle);
}

void dict_find_batch(const Dict *dict, const Slice *keys, size_t count, Handle *handles) {
    uint64_t hashes[DICT_BATCH];
    hashtable_find_batch(&dict->table, &dict->arena, keys, count, hashes, handles);
}

void dict_put_batch(Dict *dict, const Slice *keys, size_t count, Handle *handles, bool *added) {
    uint64_t hashes[DICT_BATCH];
    hashtable_find_batch(&dict->table, &dict->arena, keys, count, hashes, handles);
    uint8_t absent[DICT_BATCH];
    size_t absent_count = 0;
    for (size_t i = 0; i < count; i++) {
        added[i] = false;
        absent[absent_count] = (uint8_t)i;
        absent_count += handles[i] == NO_HANDLE;
    }
    /* Each is looked up again, since the batch may hold it twice. */
    for (size_t k = 0; k < absent_count; k++) {
        size_t i = absent[k];
        handles[i] = put_hashed(dict, keys[i], hashes[i], false, &added[i]);
    }
}

void dict_reindex(Dict *dict, size_t count) {
    hashtable_build(&dict->table, &dict->arena, count, false);
}

bool dict_reindex_if_distinct(Dict *dict, size_t count) {
    return hashtable_build(&dict->table, &dict->arena, count, true);
}

void dict_fit(Dict *dict) {
    if (dict_count(dict) < hashtable_capacity(&dict->table) / 5 * 2) {
        dict_reindex(dict, dict_count(dict));
    }
}

typedef struct {
    Dict *dict;
    ArenaMoveObserver *moved;
    void *context;
} Tidying;

static void follow_move(void *context, Handle from, Handle to) {
    const Tidying *tidying = context;
    hashtable_rehandle(&tidying->dict->table, from, to, hash_of(dict_key(tidying->dict, to)));
    if (tidying->moved) {
        tidying->moved(tidying->context, from, to);
    }
}

bool dict_tidy(Dict *dict, size_t steps, ArenaMoveObserver *moved, void *context) {
    Tidying tidying = {dict, moved, context};
    return arena_tidy(&dict->arena, steps, follow_move, &tidying);
}

void dict_tidy_after(Dict *dict, size_t removed, ArenaMoveObserver *moved, void *context) {
    /* At this pace a pass over a half-empty arena ends before a quarter of its records go. */
    enum { STEPS_PER_REMOVAL = 8 };
    dict_tidy(dict, removed * STEPS_PER_REMOVAL, moved, context);
}

bool dict_defrag(Dict *dict, size_t step, void (*visit)(void *payload)) {
    bool has_more = hashtable_defrag(&dict->table, step);
    return arena_defrag(&dict->arena, step, visit) || has_more;
}

bool dict_is_sound(const Dict *dict) {
    size_t records = 0;
    Handle handle;
    for (Handle position = 0; arena_walk(&dict->arena, &position, &handle, 1) > 0;) {
        records++;
    }
    return records == dict_count(dict) && arena_is_sound(&dict->arena) &&
           hashtable_is_sound(&dict->table, &dict->arena);
}
