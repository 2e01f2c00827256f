/* An index from keys to the handles of their records in an arena. No operation touches more
 * than two bounded segments, and a lookup writes nothing. */
#pragma once

#include "venn/base/random.h"
#include "venn/containers/arena.h"

typedef struct Segment Segment;

/* All zeros is an empty table. */
typedef struct {
    Segment *directory;
    size_t count;
    size_t bucket_count;
    uint32_t deepest; /* segments that are as deep as the directory */
    uint32_t depth;
} Hashtable;

/* Replaces the secret of the hash function, which is otherwise the same in every run. Call it
 * before any table exists. */
void hash_randomize(void);
uint64_t hash_of(Slice key);
void hash_all(const Slice *keys, size_t count, uint64_t *hashes);

/* Gives an empty table room for `count` keys. */
void hashtable_reserve(Hashtable *table, size_t count);
/* The same, and then indexes every record of the arena. Unless `may_repeat`, their keys differ.
 * If one does repeat, it fails, and the table can only be released. */
bool hashtable_build(Hashtable *table, const Arena *arena, size_t count, bool may_repeat);
Hashtable hashtable_copy(const Hashtable *table);
/* Makes `view` a read-only table that stays as this one is now, until the share is closed. */
Share *hashtable_snapshot(Hashtable *table, Hashtable *view);
/* Leaves an empty table. */
void hashtable_release(Hashtable *table);
/* As arena_defrag. */
bool hashtable_defrag(Hashtable *table, size_t step);
size_t hashtable_memory(const Hashtable *table);
size_t hashtable_capacity(const Hashtable *table);

Handle hashtable_find(const Hashtable *table, const Arena *arena, Slice key, uint64_t hash);
enum { HASHTABLE_BATCH = 64 };
/* The same for that many keys at most, with their waits for memory overlapped. Also gives their
 * hashes. */
void hashtable_find_batch(const Hashtable *table, const Arena *arena, const Slice *keys,
                          size_t count, uint64_t *hashes, Handle *handles);
/* The record's key is not in the table. */
void hashtable_insert(Hashtable *table, const Arena *arena, Handle handle, uint64_t hash);
/* In these two, `handle` is in the table. */
void hashtable_remove(Hashtable *table, const Arena *arena, Handle handle, uint64_t hash);
void hashtable_rehandle(Hashtable *table, Handle handle, Handle replacement, uint64_t hash);

/* A lookup waits for memory twice. Doing each of these for many keys, one after the other, lets
 * the waits overlap. The second returns the record that the key most likely has, if any. */
void hashtable_prefetch_bucket(const Hashtable *table, uint64_t hash);
Handle hashtable_prefetch_record(const Hashtable *table, const Arena *arena, uint64_t hash);

/* Uniform over the keys, of which there is at least one. */
Handle hashtable_random(const Hashtable *table, Random *random);

typedef void HandleVisitor(void *context, Handle handle);

enum { HASHTABLE_CURSORS = 1 << 29 };

/* Visits the next `count` keys, and any more that a cursor cannot tell from the last of them: on
 * average one for every 2^25 in the table. Returns the cursor to go on from: below
 * HASHTABLE_CURSORS, and 0 at the end. A key that is present from cursor 0 to the end is visited,
 * even if another table has taken this one's place, and only once unless the table shrinks more
 * than 64-fold. The visitor leaves the table as it is. */
uint64_t hashtable_scan(const Hashtable *table, const Arena *arena, uint64_t cursor, size_t count,
                        HandleVisitor *visit, void *context);
/* These two go on with a scan whose keys are no longer in a table. The first gives the cursor that
 * is one `parts`th of a whole scan further. */
uint64_t hashtable_scan_skip(uint64_t cursor, size_t parts);
/* Whether a key with the hash is visited on the way from `cursor` to `next`. */
bool hashtable_scan_passes(uint64_t cursor, uint64_t next, uint64_t hash);

bool hashtable_is_sound(const Hashtable *table, const Arena *arena);
