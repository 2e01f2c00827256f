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

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (stage == 0) {
            mem_prefetch(lookup->value.pointer);
            lookup->is_integer = number_parse_integer(lookup->member, &lookup->integer);
        } else if (lookup->is_integer) {
            (stage == 1 ? intruns_prefetch : intruns_look_ahead)(lookup->value.pointer,
                                                                 lookup->integer);
        }
    }
}

/* Maps integers to unsigned positions of the same order, and back. */
static uint64_t flip_sign(uint64_t bits) {
    return bits ^ (UINT64_C(1) << 63);
}

static size_t read_places(const IntRuns *runs, Walk *walk, size_t max, uint64_t *places) {
    size_t count = intruns_read(runs, (int64_t)flip_sign(walk->position), (int64_t *)places, max);
    if (count > 0) {
        walk->position = flip_sign(places[count - 1]) + 1;
    }
    walk->ended = count < max || walk->position == 0;
    return count;
}

static size_t locate(const Value *value, Walk *walk, uint64_t places[MEMBER_BATCH]) {
    return walk->ended ? 0 : read_places(value->pointer, walk, MEMBER_BATCH, places);
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    uint64_t places[MEMBER_BATCH];
    fetch_integers(value, places, locate(value, walk, places), batch);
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

typedef struct {
    const Value *value;
    MemberSink *sink;
} Scanned;

static void hand_over(void *context, size_t first, size_t count) {
    const Scanned *scanned = context;
    const IntRuns *runs = scanned->value->pointer;
    Walk walk = {.position = flip_sign((uint64_t)intruns_at(runs, first))};
    MemberBatch batch;
    for (; count > 0; count -= batch.count) {
        uint64_t places[MEMBER_BATCH];
        size_t read = read_places(runs, &walk, count < MEMBER_BATCH ? count : MEMBER_BATCH, places);
        batch.count = 0;
        fetch_integers(scanned->value, places, read, &batch);
        scanned->sink->take(scanned->sink, &batch);
    }
}

static uint64_t scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    return intruns_scan(value->pointer, cursor, count, hand_over, &(Scanned){value, sink});
}

static bool defrag(Value *value, size_t step) {
    IntRuns *runs = value->pointer;
    bool has_more = intruns_defrag(&runs, step);
    value->pointer = runs;
    return has_more;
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
    .locate = locate,
    .fetch = fetch_integers,
    .draw = draw,
    .look_up = look_up,
    .defrag = defrag,
    .scan = scan,
};
