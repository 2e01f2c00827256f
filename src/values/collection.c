/* Sets, sorted sets and hashes as values: every operation goes to the layout. */
#include "values/common/layout.h"
#include "values/common/value_ops.h"
#include "venn/base/allocator.h"
#include "venn/values/hash.h"
#include "venn/values/set.h"
#include "venn/values/zset.h"

#include <math.h>

const Layout *layout_of(const Value *value) {
    static const Layout *const layouts[LAYOUT_COUNT] = {
        [LAYOUT_INTSET] = &intset_layout,           [LAYOUT_INTRUNS] = &intruns_layout,
        [LAYOUT_LISTPACK] = &listpack_layout,       [LAYOUT_DICT] = &dict_layout,
        [LAYOUT_SKIPLIST] = &skiplist_layout,       [LAYOUT_PAIRS] = &pairs_layout,
        [LAYOUT_TIMED_PAIRS] = &timed_pairs_layout, [LAYOUT_FIELDS] = &fields_layout,
    };
    return layouts[value->layout];
}

static const char *encoding_name(const Value *value) {
    return (value->outgrown ? &dict_layout : layout_of(value))->encoding;
}

static const char *layout_name(const Value *value) {
    return layout_of(value)->name;
}

static Value copy(const Value *value) {
    Value result = *value;
    result.pointer = layout_of(value)->copy(value->pointer);
    return result;
}

static void release(Value *value) {
    layout_of(value)->free(value->pointer);
}

static size_t count_members(const Value *value) {
    return layout_of(value)->count(value->pointer);
}

static size_t memory(const Value *value) {
    return layout_of(value)->memory(value->pointer);
}

static bool has_room(const Value *value, size_t members) {
    if (has_dict(value)) {
        return arena_has_room(&((const Dict *)value->pointer)->arena, members);
    }
    Arena empty = arena_make(0);
    return arena_has_room(&empty, members);
}

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    layout_of(&lookups->value)->prefetch(lookups, count, stage);
}

static bool is_sound(const Value *value) {
    return layout_of(value)->is_sound(value->pointer);
}

static bool defrag(Value *value, size_t step) {
    if (layout_of(value)->defrag) {
        return layout_of(value)->defrag(value, step);
    }
    value->pointer = allocator_move(value->pointer);
    return false;
}

static void copy_set_member(Set *to, const Set *from, Slice member, const ValueLimits *limits) {
    (void)from;
    if (to->type == TYPE_NONE) {
        *to = set_new(member, 1, limits);
    }
    set_add_one(to, member, limits);
}

static void copy_zset_member(Zset *to, const Zset *from, Slice member, const ValueLimits *limits) {
    if (to->type == TYPE_NONE) {
        *to = zset_new(member, 1, limits);
    }
    double score = 0;
    zset_score(from, member, &score);
    zset_update(to, member, &score, (ZsetRule){0}, limits);
}

static void copy_field(Hash *to, const Hash *from, Slice field, const ValueLimits *limits) {
    if (to->type == TYPE_NONE) {
        *to = hash_new();
    }
    Slice value = SLICE("");
    StringRoom room;
    hash_get(from, field, &room, &value);
    hash_set(to, field, value, limits);
}

#define COLLECTION_OPS                                                                             \
    encoding_name, layout_name, copy, release, count_members, memory, has_room, prefetch,          \
        is_sound, defrag

const ValueOps set_ops = {"set", COLLECTION_OPS, .remove = set_remove,
                          .copy_member = copy_set_member};
const ValueOps zset_ops = {"zset",
                           COLLECTION_OPS,
                           .remove = zset_remove_all,
                           .copy_member = copy_zset_member,
                           .emit_span = zset_emit,
                           .remove_span = zset_remove_span};
const ValueOps hash_ops = {"hash", COLLECTION_OPS, .remove = hash_remove, .copy_member = copy_field,
                           .note_deadlines = hash_note_deadlines};

bool members_walk(const Value *value, Walk *walk, MemberBatch *batch) {
    batch->count = 0;
    if (value->type != TYPE_NONE) {
        layout_of(value)->walk(value, walk, batch);
    }
    return batch->count > 0;
}

void members_emit(const Value *value, MemberSink *sink) {
    MemberBatch batch;
    for (Walk walk = {0}; members_walk(value, &walk, &batch);) {
        sink->take(sink, &batch);
    }
}

void members_look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    if (value->type != TYPE_NONE) {
        layout_of(value)->look_up(value, members, count, scores);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        scores[i] = NAN;
    }
}

bool members_contain(const Value *value, Slice member) {
    double score;
    members_look_up(value, &member, 1, &score);
    return !isnan(score);
}
