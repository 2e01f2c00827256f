#include "layout.h"
#include "venn/base/mem.h"

#include <math.h>

static void *copy(const void *runs) {
    return intruns_copy(runs);
}

static void release(void *runs) {
    intruns_free(runs);
}

static size_t count_members(const void *runs) {
    return intruns_count(runs);
}

static size_t memory(const void *runs) {
    return intruns_memory(runs);
}

static bool is_sound(const void *runs) {
    return intruns_is_sound(runs);
}

static void prefetch(ValueLookup *lookup, int stage) {
    int64_t integer;
    if (stage == 0) {
        mem_prefetch(lookup->value.pointer);
    } else if (stage == 1 && number_parse_integer(lookup->member, &integer)) {
        intruns_prefetch(lookup->value.pointer, integer);
    }
}

/* Maps integers to unsigned positions of the same order, and back. */
static uint64_t flip_sign(uint64_t bits) {
    return bits ^ (UINT64_C(1) << 63);
}

static void read_members(const IntRuns *runs, Walk *walk, size_t max, MemberBatch *batch) {
    int64_t members[MEMBER_BATCH];
    size_t count = intruns_read(runs, (int64_t)flip_sign(walk->position), members, max);
    for (size_t i = 0; i < count; i++) {
        batch_add_integer(batch, members[i]);
        walk->position = flip_sign((uint64_t)members[i]) + 1;
    }
    walk->ended = count < max || walk->position == 0;
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    if (!walk->ended) {
        read_members(value->pointer, walk, MEMBER_BATCH, batch);
    }
}

static void draw(const Value *value, Random *random, MemberBatch *batch) {
    size_t wanted = batch->count;
    for (batch->count = 0; batch->count < wanted;) {
        batch_add_integer(batch, intruns_random(value->pointer, random));
    }
}

static void look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    int64_t integers[MEMBER_BATCH];
    bool is_integer[MEMBER_BATCH];
    for (size_t i = 0; i < count; i++) {
        is_integer[i] = number_parse_integer(members[i], &integers[i]);
        if (is_integer[i] && count > 1) {
            intruns_prefetch(value->pointer, integers[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        scores[i] = is_integer[i] && intruns_contains(value->pointer, integers[i]) ? 1 : NAN;
    }
}

/* A cursor has 52 bits for 64 of integer, so it is a floating-point number: a sign, an exponent
 * and 46 significant bits. It is exact up to 2^46. Beyond, neighbours share a cursor and come in
 * one reply, which may then pass COUNT. Cursors ascend with the integers, from 1. */
enum { EXACT_BITS = 46 };
#define CURSOR_OF_ZERO (UINT64_C(1) << 51)

static uint64_t cursor_of(int64_t integer) {
    uint64_t magnitude = (uint64_t)(integer < 0 ? ~integer : integer);
    int dropped = magnitude >> EXACT_BITS ? 64 - EXACT_BITS - __builtin_clzll(magnitude) : 0;
    uint64_t code = ((uint64_t)dropped << (EXACT_BITS - 1)) + (magnitude >> dropped);
    return integer < 0 ? CURSOR_OF_ZERO - 1 - code : CURSOR_OF_ZERO + code;
}

static size_t count_below(const IntRuns *runs, uint64_t cursor) {
    size_t low = 0;
    for (size_t high = intruns_count(runs); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (cursor_of(intruns_at(runs, middle)) < cursor) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The pages go from the highest members down, and a cursor is where the last one began. Ids are
 * handed out upwards, and a scan that went that way could chase new ones for ever. */
static uint64_t scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    const IntRuns *runs = value->pointer;
    bool begins = cursor == 0 || (cursor & DICT_CURSOR_MARK);
    size_t end = begins ? intruns_count(runs) : count_below(runs, cursor);
    if (end == 0) {
        return 0;
    }
    size_t start = end > count ? end - count : 0;
    uint64_t next = cursor_of(intruns_at(runs, start));
    if (start > 0 && cursor_of(intruns_at(runs, start - 1)) == next) {
        start = count_below(runs, next);
    }
    Walk walk = {.position = flip_sign((uint64_t)intruns_at(runs, start))};
    MemberBatch batch;
    for (size_t left = end - start; left > 0; left -= batch.count) {
        batch.count = 0;
        read_members(runs, &walk, left < MEMBER_BATCH ? left : MEMBER_BATCH, &batch);
        sink->take(sink, &batch);
    }
    return start == 0 ? 0 : next;
}

const Layout intruns_layout = {
    .name = "integer-runs",
    .encoding = "hashtable",
    .copy = copy,
    .free = release,
    .count = count_members,
    .memory = memory,
    .is_sound = is_sound,
    .prefetch = prefetch,
    .walk = walk_members,
    .draw = draw,
    .look_up = look_up,
    .scan = scan,
};
