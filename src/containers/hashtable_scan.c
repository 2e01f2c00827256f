/* A scan goes through hash space, so its cursor means the same however the table has changed, and
 * even in another table that has replaced it.
 *
 * It does not go from one end to the other. A client that copied the keys in that order would
 * send them all to the same few buckets of the new table, and one that deleted them would leave
 * the rest crowded together. Instead the space is cut into 2^order cells of some dozens of keys,
 * which are taken in bit-reversed order: at any moment, the keys seen are spread evenly.
 *
 * From its high bits down, a cursor is the number of cells done, the offset within the next one,
 * and the order, which the first call chooses. It has 29 bits, since some clients parse no more
 * than 31. That is too coarse to name each bucket of a huge table, so a call works in finer
 * points, and stops only at a *mark*: a point that a cursor can name. */
#include "segment.h"

enum {
    POINT_BITS = 47, /* a point is this many of a hash's top bits */
    MARK_BITS = 25,
    ORDERS = HASHTABLE_CURSORS >> MARK_BITS, /* only even ones are used */
    ORDER_MAX = 24,
    CELL_KEYS_MIN = 24,
    /* A scan whose table has shrunk by 2^this starts again, instead of crossing empty cells. */
    ORDER_EXCESS_MAX = 6,
};

#define POINTS (UINT64_C(1) << POINT_BITS)
#define POINTS_PER_MARK (POINTS >> MARK_BITS)

/* The keys from one point up to `end`. */
typedef struct {
    uint64_t end;
    size_t count;
    Handle handles[SEGMENT_SLOTS_MAX];
    uint64_t points[SEGMENT_SLOTS_MAX];
} Stretch;

/* The highest point such that every lower one of the segment has its home below `bucket`. */
static uint64_t point_of_bucket(const Segment *segment, uint64_t inside, size_t bucket) {
    unsigned bits = (unsigned)POINT_BITS - segment->depth;
    uint64_t start = inside >> bits << bits;
    uint64_t fraction = (((uint64_t)bucket << 32) + segment->bucket_count - 1) /
                        segment->bucket_count; /* of 2^32, rounded up */
    return start + (bits >= 32 ? fraction << (bits - 32) : fraction >> (32 - bits));
}

/* Reads buckets from the one of `start` on, until they hold `wanted` keys or reach `limit` or the
 * segment's end, and then the buckets that their keys have overflowed into. */
static void read_stretch(const Hashtable *table, const Arena *arena, uint64_t start, uint64_t limit,
                         size_t wanted, Stretch *stretch) {
    uint64_t hash = start << (64 - POINT_BITS);
    const Segment *segment = segment_at(table, hash);
    size_t first = segment_home(segment, hash);
    size_t at = first;
    size_t read = 0;
    uint64_t end;
    do {
        read += bucket_read(&segment->buckets[at++], stretch->handles + read);
        end = point_of_bucket(segment, start, at);
    } while (at < segment->bucket_count && end < limit && (read <= wanted || end <= start));
    for (at--; segment->buckets[at].passers > 0 && segment_after(segment, at) != first;) {
        at = segment_after(segment, at);
        read += bucket_read(&segment->buckets[at], stretch->handles + read);
    }

    hash_records(arena, stretch->handles, read, stretch->points);
    stretch->end = end < limit ? end : limit;
    stretch->count = 0;
    for (size_t i = 0; i < read; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hash_records set it
        uint64_t point = stretch->points[i] >> (64 - POINT_BITS);
        stretch->handles[stretch->count] = stretch->handles[i];
        stretch->points[stretch->count] = point;
        stretch->count += point >= start && point < stretch->end;
    }
}

static uint64_t mark_from(uint64_t point) {
    return (point + POINTS_PER_MARK - 1) / POINTS_PER_MARK * POINTS_PER_MARK;
}

/* The stretch's highest point below `bound`, or else that. */
static uint64_t point_before(const Stretch *stretch, uint64_t bound) {
    uint64_t gap = UINT64_MAX;
    for (size_t i = 0; i < stretch->count; i++) {
        uint64_t distance = bound - 1 - stretch->points[i]; /* huge for a higher one */
        gap = distance < gap ? distance : gap;
    }
    return gap < bound ? bound - 1 - gap : bound;
}

/* Where the first `wanted` keys of the stretch end: at a mark, if it reaches one. */
static uint64_t end_of_first(const Stretch *stretch, size_t wanted) {
    if (stretch->count <= wanted) {
        return stretch->end;
    }
    /* Only its last bucket has brought too many, so they are few enough to take off one by one. */
    uint64_t last = stretch->end;
    for (size_t count = stretch->count; count >= wanted; count--) {
        last = point_before(stretch, last);
    }
    uint64_t mark = mark_from(last + 1);
    return mark < stretch->end ? mark : stretch->end;
}

static unsigned order_for(size_t count) {
    unsigned order = 63U - (unsigned)__builtin_clzll(count / CELL_KEYS_MIN | 1);
    return order < ORDER_MAX ? order & ~1U : ORDER_MAX;
}

static uint64_t reverse_bits(uint64_t value, unsigned bits) {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++) {
        reversed = reversed << 1 | (value >> i & 1);
    }
    return reversed;
}

/* The points that are done. */
static uint64_t progress_of(uint64_t cursor) {
    return cursor < HASHTABLE_CURSORS ? cursor / ORDERS * POINTS_PER_MARK : POINTS;
}

static unsigned order_of(uint64_t cursor) {
    unsigned order = cursor % ORDERS * 2;
    return order < ORDER_MAX ? order : ORDER_MAX;
}

static uint64_t cursor_of(uint64_t progress, unsigned order) {
    return progress < POINTS ? progress / POINTS_PER_MARK * ORDERS + order / 2 : 0;
}

/* The point that a scan is at after so much progress, and the other way round. */
static uint64_t reorder(uint64_t point, unsigned order) {
    unsigned offset_bits = POINT_BITS - order;
    return reverse_bits(point >> offset_bits, order) << offset_bits |
           (point & ((UINT64_C(1) << offset_bits) - 1));
}

uint64_t hashtable_scan(const Hashtable *table, const Arena *arena, uint64_t cursor, size_t count,
                        HandleVisitor *visit, void *context) {
    uint64_t progress = progress_of(cursor);
    unsigned order = order_of(cursor);
    if (table->count == 0 || progress >= POINTS) {
        return 0;
    }
    if (progress == 0 || order > order_for(table->count) + ORDER_EXCESS_MAX) {
        progress = 0;
        order = order_for(table->count);
    }
    /* A table that fits one call is finished in one, with no empty call to follow. */
    size_t wanted = progress == 0 && count >= table->count ? SIZE_MAX : count;
    uint64_t cell_size = POINTS >> order;
    for (size_t visited = 0;
         progress < POINTS && (visited < wanted || progress < mark_from(progress));) {
        uint64_t start = reorder(progress, order);
        uint64_t limit = visited < wanted ? (start | (cell_size - 1)) + 1 : mark_from(start);
        size_t lacking = visited < wanted ? wanted - visited : SIZE_MAX;
        Stretch stretch;
        read_stretch(table, arena, start, limit, lacking, &stretch);
        uint64_t end = end_of_first(&stretch, lacking);
        for (size_t i = 0; i < stretch.count; i++) {
            if (stretch.points[i] < end) {
                visit(context, stretch.handles[i]);
                visited++;
            }
        }
        progress += end - start;
    }
    return cursor_of(progress, order);
}

uint64_t hashtable_scan_skip(uint64_t cursor, size_t parts) {
    return cursor_of(mark_from(progress_of(cursor) + POINTS / parts), order_of(cursor));
}

bool hashtable_scan_passes(uint64_t cursor, uint64_t next, uint64_t hash) {
    uint64_t progress = reorder(hash >> (64 - POINT_BITS), order_of(cursor));
    return progress >= progress_of(cursor) && (next == 0 || progress < progress_of(next));
}
