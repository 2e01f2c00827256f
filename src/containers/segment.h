/* One bounded piece of a hash table: an array of buckets, each a cache line of twelve slots. A
 * key that finds its bucket full goes to the next, and leaves a trace in each that it passes.
 *
 * The top bits of a hash pick the segment and the next ones the bucket, so a table is in order of
 * hash, which is what a scan cursor needs. The lowest bits give the tag. */
#pragma once

#include "venn/containers/hashtable.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BUCKET_SLOTS = 12,
    SEGMENT_BUCKETS_MAX = 224, /* the largest size that jemalloc does not pad */
    SEGMENT_SLOTS_MAX = SEGMENT_BUCKETS_MAX * BUCKET_SLOTS,
};

typedef struct {
    uint8_t tags[BUCKET_SLOTS]; /* a byte of the hash; 0 in a free slot */
    uint16_t passers;           /* keys that have gone past */
    uint16_t passer_marks;      /* a bit for four more bits of each one's hash */
    Handle handles[BUCKET_SLOTS];
} Bucket;

/* A segment of less than the directory's depth fills several entries in a row. Only the first of
 * them has the count and the age. */
struct Segment {
    Bucket *buckets;
    uint32_t count;
    uint16_t bucket_count;
    uint8_t depth;
    Age age;
};

static inline uint8_t tag_of(uint64_t hash) {
    return (uint8_t)((uint8_t)hash + ((uint8_t)hash == 0));
}

static inline uint16_t passer_mark_of(uint64_t hash) {
    return (uint16_t)(1U << ((hash >> 8) & 15));
}

/* A bit for each slot that has the tag. */
static inline unsigned bucket_match(const Bucket *bucket, uint8_t tag) {
#ifdef __SSE2__
    __m128i tags = _mm_load_si128((const __m128i *)(const void *)bucket);
    unsigned slots = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(tags, _mm_set1_epi8((char)tag)));
    return slots & ((1U << BUCKET_SLOTS) - 1);
#else
    unsigned slots = 0;
    for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
        slots |= (unsigned)(bucket->tags[slot] == tag) << slot;
    }
    return slots;
#endif
}

static inline unsigned bucket_occupied(const Bucket *bucket) {
    return bucket_match(bucket, 0) ^ ((1U << BUCKET_SLOTS) - 1);
}

static inline size_t bucket_read(const Bucket *bucket, Handle *out) {
    size_t count = 0;
    for (unsigned slots = bucket_occupied(bucket); slots; slots &= slots - 1) {
        out[count++] = bucket->handles[__builtin_ctz(slots)];
    }
    return count;
}

static inline size_t segment_home(const Segment *segment, uint64_t hash) {
    return (size_t)((((hash << segment->depth) >> 32) * segment->bucket_count) >> 32);
}

static inline size_t segment_after(const Segment *segment, size_t bucket) {
    return bucket + 1 == segment->bucket_count ? 0 : bucket + 1;
}

static inline size_t directory_index(const Hashtable *table, uint64_t hash) {
    return (size_t)((hash >> 1) >> (63 - table->depth)); /* two shifts, for a depth of 0 */
}

static inline size_t directory_size(const Hashtable *table) {
    return table->directory ? (size_t)1 << table->depth : 0;
}

static inline const Bucket *home_bucket(const Hashtable *table, uint64_t hash) {
    const Segment *segment = &table->directory[directory_index(table, hash)];
    return &segment->buckets[segment_home(segment, hash)];
}

/* How many directory entries the segment fills. */
static inline size_t segment_span(const Hashtable *table, const Segment *segment) {
    return (size_t)1 << (table->depth - segment->depth);
}

/* The first entry of the segment that holds the hash. */
static inline Segment *segment_at(const Hashtable *table, uint64_t hash) {
    size_t index = directory_index(table, hash);
    return &table->directory[index & ~(segment_span(table, &table->directory[index]) - 1)];
}

static inline void bucket_pass(Bucket *bucket, uint64_t hash) {
    bucket->passers++;
    bucket->passer_marks |= passer_mark_of(hash);
}

static inline void bucket_fill(Bucket *bucket, int slot, Handle handle, uint64_t hash) {
    bucket->tags[slot] = tag_of(hash);
    bucket->handles[slot] = handle;
}

/* Seven slots in eight may be taken. */
static inline bool segment_is_full(const Segment *segment) {
    return segment->count * 8 >= segment->bucket_count * (unsigned)BUCKET_SLOTS * 7;
}

static inline bool segment_is_sparse(const Segment *segment) {
    return segment->count * 10 < segment->bucket_count * (unsigned)BUCKET_SLOTS * 3;
}

/* Hashes the keys of `count` records, loading ahead. */
void hash_records(const Arena *arena, const Handle *handles, size_t count, uint64_t *hashes);

/* Gives a segment that has an age buckets that no snapshot holds. */
void segment_own(Hashtable *table, Segment *segment);

/* Comes before every write to a segment's buckets. */
static inline Segment *segment_to_write(Hashtable *table, Segment *segment) {
    if (__builtin_expect(segment->age > 0, 0)) {
        segment_own(table, segment);
    }
    return segment;
}

/* Enlarges or splits a full segment. */
void segment_grow(Hashtable *table, const Arena *arena, Segment *segment);
/* Shrinks a sparse segment, or merges it with its sibling. */
void segment_shrink(Hashtable *table, const Arena *arena, Segment *segment);
