/* A cursor is the top 52 bits of a position, so it means the same however the table has grown or
 * shrunk between calls. */
#include "segment.h"

#include <stdlib.h>

enum { CURSOR_SHIFT = 64 - 52 };
#define CURSOR_END (UINT64_C(1) << 52)

/* Keys that lie between two cursors. */
typedef struct {
    uint64_t end;
    size_t count;
    Handle handles[SEGMENT_SLOTS_MAX];
    uint64_t cursors[SEGMENT_SLOTS_MAX];
} Stretch;

/* A cursor such that every lower one of the segment has its home below `bucket`, and that is as
 * high as can be. */
static uint64_t cursor_of_bucket(const Segment *segment, uint64_t inside, size_t bucket) {
    unsigned bits = 52U - segment->depth;
    uint64_t start = inside >> bits << bits;
    uint64_t fraction = (((uint64_t)bucket << 32) + segment->bucket_count - 1) /
                        segment->bucket_count; /* of 2^32, rounded up */
    return start + (bits >= 32 ? fraction << (bits - 32) : fraction >> (32 - bits));
}

/* Reads buckets from the cursor's on until they hold `wanted` keys or the segment ends, and then
 * the buckets that their keys have overflowed into. */
static void read_stretch(const Hashtable *table, const Arena *arena, uint64_t cursor, size_t wanted,
                         Stretch *stretch) {
    const Segment *segment = segment_at(table, cursor << CURSOR_SHIFT);
    size_t first = segment_home(segment, cursor << CURSOR_SHIFT);
    size_t at = first;
    size_t read = 0;
    do {
        read += bucket_read(&segment->buckets[at++], stretch->handles + read);
        stretch->end = cursor_of_bucket(segment, cursor, at);
    } while (at < segment->bucket_count && (read <= wanted || stretch->end <= cursor));
    for (at--; segment->buckets[at].passers > 0 && segment_after(segment, at) != first;) {
        at = segment_after(segment, at);
        read += bucket_read(&segment->buckets[at], stretch->handles + read);
    }

    hash_records(arena, stretch->handles, read, stretch->cursors);
    stretch->count = 0;
    for (size_t i = 0; i < read; i++) {
        uint64_t own = (stretch->cursors[i] * table->salt) >> CURSOR_SHIFT;
        stretch->handles[stretch->count] = stretch->handles[i];
        stretch->cursors[stretch->count] = own;
        stretch->count += own >= cursor && own < stretch->end;
    }
}

static int compare_cursors(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Where the first `wanted` keys of the stretch end. */
static uint64_t end_of_first(const Stretch *stretch, size_t wanted) {
    if (stretch->count <= wanted) {
        return stretch->end;
    }
    uint64_t sorted[SEGMENT_SLOTS_MAX];
    memcpy(sorted, stretch->cursors, stretch->count * sizeof sorted[0]);
    qsort(sorted, stretch->count, sizeof sorted[0], compare_cursors);
    return sorted[wanted - 1] + 1;
}

uint64_t hashtable_scan(const Hashtable *table, const Arena *arena, uint64_t cursor, size_t count,
                        HandleVisitor *visit, void *context) {
    if (table->count == 0) {
        return 0;
    }
    /* A table that fits one call is finished in one, with no empty call to follow. */
    size_t wanted = cursor == 0 && count >= table->count ? SIZE_MAX : count;
    size_t visited = 0;
    while (cursor < CURSOR_END && visited < wanted) {
        Stretch stretch;
        read_stretch(table, arena, cursor, wanted - visited, &stretch);
        cursor = end_of_first(&stretch, wanted - visited);
        for (size_t i = 0; i < stretch.count; i++) {
            if (stretch.cursors[i] < cursor) {
                visit(context, stretch.handles[i]);
                visited++;
            }
        }
    }
    return cursor < CURSOR_END ? cursor : 0;
}
