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

static void prefetch(ValueLookup *lookup, int stage) {
    if (stage == 0) {
        mem_prefetch(lookup->value.pointer);
    } else if (stage == 1) {
        mem_prefetch_range(lookup->value.pointer, listpack_end(lookup->value.pointer));
    }
}

static double score_of(const Value *value, ListpackEntry entry) {
    return value->type == TYPE_SET ? 1 : entry.score;
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    while (batch->count < MEMBER_BATCH && walk->position < listpack_end(value->pointer)) {
        ListpackEntry entry = listpack_at(value->pointer, walk->position);
        batch_add(batch, entry.member, score_of(value, entry));
        walk->position = entry.next;
    }
}

/* Sorts the draws by index, so that one pass over the list serves them all. */
static void draw(const Value *value, Random *random, MemberBatch *batch) {
    const Listpack *list = value->pointer;
    uint64_t draws[MEMBER_BATCH]; /* index * MEMBER_BATCH + place in the batch */
    for (size_t place = 0; place < batch->count; place++) {
        uint64_t next = random_below(random, listpack_count(list)) * MEMBER_BATCH + place;
        size_t at = place;
        for (; at > 0 && draws[at - 1] > next; at--) {
            draws[at] = draws[at - 1];
        }
        draws[at] = next;
    }
    size_t position = 0;
    size_t index = 0;
    for (size_t i = 0; i < batch->count; i++) {
        position = listpack_skip(list, position, draws[i] / MEMBER_BATCH - index);
        index = draws[i] / MEMBER_BATCH;
        ListpackEntry entry = listpack_at(list, position);
        batch->members[draws[i] % MEMBER_BATCH] = entry.member;
        batch->scores[draws[i] % MEMBER_BATCH] = score_of(value, entry);
    }
}

static void look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    const Listpack *list = value->pointer;
    for (size_t i = 0; i < count; i++) {
        size_t position = listpack_find(list, members[i], NULL);
        scores[i] =
            position < listpack_end(list) ? score_of(value, listpack_at(list, position)) : NAN;
    }
}

const Layout listpack_layout = {
    .name = "listpack",
    .encoding = "listpack",
    .copy = copy,
    .free = release,
    .count = count_members,
    .memory = mem_size,
    .is_sound = is_sound,
    .prefetch = prefetch,
    .walk = walk_members,
    .draw = draw,
    .look_up = look_up,
};
