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

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    if (walk->ended) {
        return;
    }
    int64_t members[MEMBER_BATCH];
    size_t count =
        intruns_read(value->pointer, (int64_t)flip_sign(walk->position), members, MEMBER_BATCH);
    for (size_t i = 0; i < count; i++) {
        batch_add_integer(batch, members[i]);
        walk->position = flip_sign((uint64_t)members[i]) + 1;
    }
    walk->ended = count < MEMBER_BATCH || walk->position == 0;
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

/* The lowest integer whose cursor is at least this one, which is at most INT64_MAX's. */
static int64_t first_integer_of(uint64_t cursor) {
    if (cursor <= cursor_of(INT64_MIN)) {
        return INT64_MIN;
    }
    bool negative = cursor < CURSOR_OF_ZERO;
    uint64_t code = negative ? CURSOR_OF_ZERO - cursor : cursor - CURSOR_OF_ZERO;
    uint64_t dropped = code >> EXACT_BITS ? (code >> (EXACT_BITS - 1)) - 1 : 0;
    int64_t magnitude = (int64_t)((code - (dropped << (EXACT_BITS - 1))) << dropped);
    return negative ? -magnitude : magnitude;
}

static uint64_t scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    cursor = cursor & DICT_CURSOR_MARK ? 0 : cursor;
    if (cursor > cursor_of(INT64_MAX)) {
        return 0;
    }
    int64_t from = first_integer_of(cursor);
    for (size_t given = 0;;) {
        int64_t members[MEMBER_BATCH];
        size_t read = intruns_read(value->pointer, from, members, MEMBER_BATCH);
        MemberBatch batch;
        batch.count = 0;
        for (size_t i = 0; i < read && (given < count || cursor_of(members[i]) == cursor); i++) {
            batch_add_integer(&batch, members[i]);
            cursor = cursor_of(members[i]);
            given++;
        }
        sink->take(sink, &batch);
        if (batch.count < read) {
            return cursor + 1;
        }
        if (read < MEMBER_BATCH || members[read - 1] == INT64_MAX) {
            return 0;
        }
        from = members[read - 1] + 1;
    }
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
