/* Many lookups at once. Each step is taken for all the keys, so that their waits for memory
 * overlap. Whether a key is present is often a coin toss, so no branch asks: they are sorted onto
 * lists. */
#include "segment.h"
#include "venn/base/mem.h"

typedef struct {
    uint8_t keys[HASHTABLE_BATCH];
    size_t count;
} KeyList;

static inline void list_if(KeyList *list, size_t key, bool condition) {
    list->keys[list->count] = (uint8_t)key;
    list->count += condition;
}

typedef struct {
    const Bucket *buckets[HASHTABLE_BATCH]; /* for each key, the one to look in */
    KeyList likely;                         /* a record there has its tag */
    KeyList unsure;                         /* it may be further on */
} Search;

/* Returns the likely record, or NO_HANDLE. */
static inline Handle look_in_bucket(Search *search, size_t key, uint64_t hash) {
    const Bucket *bucket = search->buckets[key];
    unsigned slots = bucket_match(bucket, tag_of(hash));
    bool passed = bucket->passer_marks & passer_mark_of(hash);
    Handle handle = bucket->handles[__builtin_ctz(slots | 1U << (BUCKET_SLOTS - 1))];
    list_if(&search->likely, key, slots != 0);
    list_if(&search->unsure, key, passed & (slots == 0));
    return handle | (0U - (slots == 0));
}

static inline const Bucket *bucket_after(const Hashtable *table, const Bucket *bucket,
                                         uint64_t hash) {
    const Segment *segment = &table->directory[directory_index(table, hash)];
    return &segment->buckets[segment_after(segment, (size_t)(bucket - segment->buckets))];
}

/* The few keys that go further, or meet a stranger with their tag, are sought one by one. */
void hashtable_find_batch(const Hashtable *table, const Arena *arena, const Slice *keys,
                          size_t count, uint64_t *hashes, Handle *handles) {
    enum { BUCKETS_MAX = 4 };
    const Hashtable shape = *table; /* no store to the results can change these two */
    const Arena pages = *arena;
    hash_all(keys, count, hashes);
    if (!shape.directory) {
        memset(handles, 0xff, count * sizeof *handles); /* all NO_HANDLE */
        return;
    }
    Search search;
    search.likely.count = search.unsure.count = 0;
    for (size_t i = 0; i < count; i++) {
        mem_prefetch(search.buckets[i] = home_bucket(&shape, hashes[i]));
    }
    for (size_t i = 0; i < count; i++) {
        handles[i] = look_in_bucket(&search, i, hashes[i]);
    }

    size_t asked = 0;
    for (int round = 1;; round++) {
        size_t passers = search.unsure.count;
        for (size_t k = 0; k < passers; k++) {
            size_t i = search.unsure.keys[k];
            mem_prefetch(search.buckets[i] = bucket_after(&shape, search.buckets[i], hashes[i]));
        }
        for (; asked < search.likely.count; asked++) {
            arena_prefetch(&pages, handles[search.likely.keys[asked]]);
        }
        if (passers == 0 || round == BUCKETS_MAX) {
            break;
        }
        search.unsure.count = 0;
        for (size_t k = 0; k < passers; k++) {
            size_t i = search.unsure.keys[k];
            handles[i] = look_in_bucket(&search, i, hashes[i]);
        }
    }

    for (size_t k = 0; k < search.likely.count; k++) {
        size_t i = search.likely.keys[k];
        if (!slice_equals(arena_key(&pages, handles[i]), keys[i])) {
            list_if(&search.unsure, i, true);
        }
    }
    for (size_t k = 0; k < search.unsure.count; k++) {
        size_t i = search.unsure.keys[k];
        handles[i] = hashtable_find(table, arena, keys[i], hashes[i]);
    }
}
