#include "layout.h"
#include "venn/base/mem.h"

#include <math.h>

static void *copy(const void *list) {
    return listpack_copy(list);
}

static void release(void *list) {
    listpack_free(list);
}

static size_t count_members(const void *list) {
    return listpack_count(list);
}

static bool is_sound(const void *list) {
    return listpack_is_sound(list);
}

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (const ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (stage == 0) {
            mem_prefetch(lookup->value.pointer);
        } else if (stage == 1) {
            mem_prefetch_range(lookup->value.pointer, listpack_end(lookup->value.pointer));
        }
    }
}

static size_t count_pairs(const void *list) {
    return listpack_count(list) / 2;
}

static size_t entries_per_member(const Value *value) {
    return value->type == TYPE_HASH ? 2 : 1;
}

static double score_of(const Value *value, ListpackEntry entry) {
    return value->type == TYPE_ZSET ? entry.score : 1;
}

/* Returns the position of the next member. */
static size_t read_member(const Value *value, size_t position, MemberBatch *batch, size_t place) {
    ListpackEntry entry = listpack_at(value->pointer, position);
    batch->members[place] = listpack_member(&entry, batch->digits[place]);
    batch->scores[place] = score_of(value, entry);
    if (value->type == TYPE_HASH) {
        entry = listpack_at(value->pointer, entry.next);
        batch->values[place] = listpack_member(&entry, batch->digits[place]); /* no field's */
    }
    return entry.next;
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    while (batch->count < MEMBER_BATCH && walk->position < listpack_end(value->pointer)) {
        walk->position = read_member(value, walk->position, batch, batch->count++);
    }
}

static size_t locate(const Value *value, Walk *walk, uint64_t places[MEMBER_BATCH]) {
    size_t count = 0;
    while (count < MEMBER_BATCH && walk->position < listpack_end(value->pointer)) {
        places[count++] = walk->position;
        walk->position = listpack_skip(value->pointer, walk->position, entries_per_member(value));
    }
    return count;
}

static void fetch(const Value *value, const uint64_t *places, size_t count, MemberBatch *batch) {
    for (size_t i = 0; i < count; i++) {
        read_member(value, places[i], batch, batch->count++);
    }
}

/* Sorts the draws by index, so that one pass over the list serves them all. */
static void draw(const Value *value, Random *random, MemberBatch *batch) {
    const Listpack *list = value->pointer;
    size_t count = batch->count;
    uint64_t draws[MEMBER_BATCH]; /* index * MEMBER_BATCH + place in the batch */
    for (size_t place = 0; place < count; place++) {
        uint64_t next =
            random_below(random, listpack_count(list) / entries_per_member(value)) * MEMBER_BATCH +
            place;
        size_t at = place;
        for (; at > 0 && draws[at - 1] > next; at--) {
            draws[at] = draws[at - 1];
        }
        draws[at] = next;
    }
    size_t position = 0;
    size_t index = 0;
    for (size_t i = 0; i < count; i++) {
        position = listpack_skip(list, position,
                                 (draws[i] / MEMBER_BATCH - index) * entries_per_member(value));
        index = draws[i] / MEMBER_BATCH;
        read_member(value, position, batch, draws[i] % MEMBER_BATCH);
    }
}

static void look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    const Listpack *list = value->pointer;
    for (size_t i = 0; i < count; i++) {
        size_t position = value->type == TYPE_HASH ? listpack_find_key(list, members[i])
                                                   : listpack_find(list, members[i], NULL);
        scores[i] =
            position < listpack_end(list) ? score_of(value, listpack_at(list, position)) : NAN;
    }
}

#define PACKED_LAYOUT                                                                              \
    .name = "listpack", .copy = copy, .free = release, .memory = mem_size, .is_sound = is_sound,   \
    .prefetch = prefetch, .walk = walk_members, .locate = locate, .fetch = fetch, .draw = draw,    \
    .look_up = look_up

const Layout listpack_layout = {PACKED_LAYOUT, .encoding = "listpack", .count = count_members};
const Layout pairs_layout = {PACKED_LAYOUT, .encoding = "listpack", .count = count_pairs};
const Layout timed_pairs_layout = {PACKED_LAYOUT, .encoding = "listpackex", .count = count_pairs};
