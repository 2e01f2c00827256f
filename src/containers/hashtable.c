/* Lookups and changes of single keys. segment.h describes the layout. */
#include "segment.h"
#include "venn/base/mem.h"

size_t hashtable_memory(const Hashtable *table) {
    return table->bucket_count * sizeof(Bucket) + directory_size(table) * sizeof(Segment);
}

size_t hashtable_capacity(const Hashtable *table) {
    return table->bucket_count * BUCKET_SLOTS;
}

void hashtable_prefetch_bucket(const Hashtable *table, uint64_t hash) {
    if (table->directory) {
        const Bucket *bucket = home_bucket(table, hash);
        mem_prefetch(bucket);
        mem_prefetch(bucket + 1);
    }
}

Handle hashtable_prefetch_record(const Hashtable *table, const Arena *arena, uint64_t hash) {
    if (!table->directory) {
        return NO_HANDLE;
    }
    const Segment *segment = &table->directory[directory_index(table, hash)];
    size_t at = segment_home(segment, hash);
    const Bucket *bucket = &segment->buckets[at];
    unsigned slots = bucket_match(bucket, tag_of(hash));
    if (!slots && (bucket->passer_marks & passer_mark_of(hash))) {
        bucket = &segment->buckets[segment_after(segment, at)];
        slots = bucket_match(bucket, tag_of(hash));
        mem_prefetch(bucket + 1);
    }
    if (!slots) {
        return NO_HANDLE;
    }
    Handle handle = bucket->handles[__builtin_ctz(slots)];
    arena_prefetch(arena, handle);
    return handle;
}

Handle hashtable_find(const Hashtable *table, const Arena *arena, Slice key, uint64_t hash) {
    if (!table->directory) {
        return NO_HANDLE;
    }
    const Segment *segment = &table->directory[directory_index(table, hash)];
    size_t at = segment_home(segment, hash);
    /* After enough churn every bucket of a small segment may have been passed. */
    for (size_t left = segment->bucket_count; left > 0; left--) {
        const Bucket *bucket = &segment->buckets[at];
        for (unsigned slots = bucket_match(bucket, tag_of(hash)); slots; slots &= slots - 1) {
            Handle handle = bucket->handles[__builtin_ctz(slots)];
            if (slice_equals(arena_key(arena, handle), key)) {
                return handle;
            }
        }
        if (!(bucket->passer_marks & passer_mark_of(hash))) {
            break;
        }
        at = segment_after(segment, at);
    }
    return NO_HANDLE;
}

void hashtable_insert(Hashtable *table, const Arena *arena, Handle handle, uint64_t hash) {
    if (!table->directory) {
        hashtable_reserve(table, 1);
    }
    Segment *segment;
    while (segment_is_full(segment = segment_at(table, hash))) {
        segment_grow(table, arena, segment);
    }
    size_t at = segment_home(segment_to_write(table, segment), hash);
    unsigned free_slots;
    for (; !(free_slots = bucket_match(&segment->buckets[at], 0));
         at = segment_after(segment, at)) {
        bucket_pass(&segment->buckets[at], hash);
    }
    bucket_fill(&segment->buckets[at], __builtin_ctz(free_slots), handle, hash);
    segment->count++;
    table->count++;
}

typedef struct {
    size_t bucket;
    int slot;
} Place;

static Place locate(const Segment *segment, size_t home, Handle handle, uint64_t hash) {
    for (size_t at = home;; at = segment_after(segment, at)) {
        const Bucket *bucket = &segment->buckets[at];
        for (unsigned slots = bucket_match(bucket, tag_of(hash)); slots; slots &= slots - 1) {
            if (bucket->handles[__builtin_ctz(slots)] == handle) {
                return (Place){at, __builtin_ctz(slots)};
            }
        }
    }
}

void hashtable_remove(Hashtable *table, const Arena *arena, Handle handle, uint64_t hash) {
    Segment *segment = segment_to_write(table, segment_at(table, hash));
    size_t home = segment_home(segment, hash);
    Place place = locate(segment, home, handle, hash);
    for (size_t at = home; at != place.bucket; at = segment_after(segment, at)) {
        if (--segment->buckets[at].passers == 0) {
            segment->buckets[at].passer_marks = 0;
        }
    }
    segment->buckets[place.bucket].tags[place.slot] = 0;
    segment->count--;
    table->count--;
    if (segment_is_sparse(segment)) {
        segment_shrink(table, arena, segment);
    }
}

void hashtable_rehandle(Hashtable *table, Handle handle, Handle replacement, uint64_t hash) {
    Segment *segment = segment_to_write(table, segment_at(table, hash));
    Place place = locate(segment, segment_home(segment, hash), handle, hash);
    segment->buckets[place.bucket].handles[place.slot] = replacement;
}

/* Every slot of the table gets the same chance, and a draw that hits no key is drawn again. */
Handle hashtable_random(const Hashtable *table, Random *random) {
    size_t buckets = table->depth == 0 ? table->directory[0].bucket_count : SEGMENT_BUCKETS_MAX;
    for (;;) {
        size_t index = random_below(random, directory_size(table));
        size_t slot = random_below(random, buckets * BUCKET_SLOTS);
        const Segment *segment = &table->directory[index];
        if ((index & (segment_span(table, segment) - 1)) == 0 &&
            slot / BUCKET_SLOTS < segment->bucket_count) {
            const Bucket *bucket = &segment->buckets[slot / BUCKET_SLOTS];
            if (bucket->tags[slot % BUCKET_SLOTS] != 0) {
                return bucket->handles[slot % BUCKET_SLOTS];
            }
        }
    }
}

static bool segment_is_sound(const Hashtable *table, const Arena *arena, const Segment *segment) {
    size_t count = 0;
    size_t passers = 0;
    size_t steps = 0;
    for (size_t at = 0; at < segment->bucket_count; at++) {
        Handle handles[BUCKET_SLOTS];
        size_t found = bucket_read(&segment->buckets[at], handles);
        for (size_t i = 0; i < found; i++) {
            Slice key = arena_key(arena, handles[i]);
            uint64_t hash = hash_of(key);
            if (hashtable_find(table, arena, key, hash) != handles[i]) {
                return false;
            }
            size_t home = segment_home(segment, hash);
            steps += at >= home ? at - home : at + segment->bucket_count - home;
        }
        count += found;
        passers += segment->buckets[at].passers;
    }
    return count == segment->count && passers == steps;
}

bool hashtable_is_sound(const Hashtable *table, const Arena *arena) {
    size_t count = 0;
    size_t buckets = 0;
    size_t deepest = 0;
    for (size_t i = 0; i < directory_size(table); i++) {
        const Segment *entry = &table->directory[i];
        const Segment *first = &table->directory[i & ~(segment_span(table, entry) - 1)];
        /* Side by side, GCC would compare the two small fields in one load, age included. */
        if (entry->depth != first->depth) {
            return false;
        }
        if (entry->buckets != first->buckets || entry->bucket_count != first->bucket_count) {
            return false;
        }
        if (entry == first) {
            if (!segment_is_sound(table, arena, entry)) {
                return false;
            }
            count += entry->count;
            buckets += entry->bucket_count;
            deepest += entry->depth == table->depth;
        }
    }
    return count == table->count && buckets == table->bucket_count && deepest == table->deepest;
}
