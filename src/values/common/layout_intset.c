#include "layout.h"
#include "venn/base/mem.h"

#include <math.h>

static void *copy(const void *set) {
    return intset_copy(set);
}

static void release(void *set) {
    intset_free(set);
}

static size_t count_members(const void *set) {
    return intset_count(set);
}

static size_t memory(const void *set) {
    return intset_memory(set);
}

static bool is_sound(const void *set) {
    return intset_is_sound(set);
}

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (const ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (stage == 0) {
            mem_prefetch(lookup->value.pointer);
        } else if (stage == 1) {
            mem_prefetch_range(lookup->value.pointer, intset_count(lookup->value.pointer) * 2);
        }
    }
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    size_t count = intset_count(value->pointer);
    while (batch->count < MEMBER_BATCH && walk->position < count) {
        batch_add_integer(batch, intset_at(value->pointer, walk->position++));
    }
}

static size_t locate(const Value *value, Walk *walk, uint64_t places[MEMBER_BATCH]) {
    size_t count = 0;
    while (count < MEMBER_BATCH && walk->position < intset_count(value->pointer)) {
        places[count++] = (uint64_t)intset_at(value->pointer, walk->position++);
    }
    return count;
}

void fetch_integers(const Value *value, const uint64_t *places, size_t count, MemberBatch *batch) {
    (void)value;
    for (size_t i = 0; i < count; i++) {
        batch_add_integer(batch, (int64_t)places[i]);
    }
}

static void draw(const Value *value, Random *random, MemberBatch *batch) {
    size_t wanted = batch->count;
    size_t count = intset_count(value->pointer);
    for (batch->count = 0; batch->count < wanted;) {
        batch_add_integer(batch, intset_at(value->pointer, random_below(random, count)));
    }
}

static void look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    for (size_t i = 0; i < count; i++) {
        int64_t integer;
        bool found =
            number_parse_integer(members[i], &integer) && intset_contains(value->pointer, integer);
        scores[i] = found ? 1 : NAN;
    }
}

const Layout intset_layout = {
    .name = "intset",
    .encoding = "intset",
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
};
