/* Sets, sorted sets and hashes as values: every operation goes to the layout. */
#include "layout.h"
#include "value_ops.h"
#include "venn/values/hash.h"
#include "venn/values/set.h"
#include "venn/values/zset.h"

#include <math.h>

static const Layout *layout_of(const Value *value) {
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
    if (value->layout == LAYOUT_DICT || value->layout == LAYOUT_SKIPLIST ||
        value->layout == LAYOUT_FIELDS) {
        return arena_has_room(&((const Dict *)value->pointer)->arena, members);
    }
    Arena empty = arena_make(0);
    return arena_has_room(&empty, members);
}

static void prefetch(ValueLookup *lookup, int stage) {
    layout_of(&lookup->value)->prefetch(lookup, stage);
}

static bool is_sound(const Value *value) {
    return layout_of(value)->is_sound(value->pointer);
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
    hash_get(from, field, &value);
    hash_set(to, field, value, limits);
}

#define COLLECTION_OPS                                                                             \
    encoding_name, layout_name, copy, release, count_members, memory, has_room, prefetch, is_sound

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

void members_draw(const Value *value, size_t count, Random *random, MemberSink *sink) {
    MemberBatch batch;
    for (; count > 0; count -= batch.count) {
        batch.count = count < MEMBER_BATCH ? count : MEMBER_BATCH;
        layout_of(value)->draw(value, random, &batch);
        sink->take(sink, &batch);
    }
}

/* Each member is chosen with the chance of places left over members left. */
void members_partition(const Value *value, size_t count, Random *random, MemberSink *chosen,
                       MemberSink *others) {
    size_t left = value_count(value);
    MemberBatch batch;
    MemberBatch parts[2];
    for (Walk walk = {0}; (count > 0 || others) && members_walk(value, &walk, &batch);) {
        parts[0].count = 0;
        parts[1].count = 0;
        for (size_t i = 0; i < batch.count; i++) {
            bool is_chosen = random_below(random, left--) < count;
            batch_add_from(&parts[is_chosen], &batch, i);
            count -= is_chosen;
        }
        chosen->take(chosen, &parts[1]);
        if (others) {
            others->take(others, &parts[0]);
        }
    }
}

/* Passes on the members that it has not seen before. */
typedef struct {
    MemberSink sink;
    Dict seen;
    MemberSink *next;
} Sieve;

static void sift(MemberSink *sink, const MemberBatch *batch) {
    Sieve *sieve = (Sieve *)sink;
    Handle handles[MEMBER_BATCH];
    bool added[MEMBER_BATCH];
    dict_put_batch(&sieve->seen, batch->members, batch->count, handles, added);
    MemberBatch fresh;
    fresh.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (added[i]) {
            batch_add_from(&fresh, batch, i);
        }
    }
    sieve->next->take(sieve->next, &fresh);
}

void members_draw_distinct(const Value *value, size_t count, Random *random, MemberSink *sink) {
    enum { WALKED_PER_DRAW = 10 }; /* a draw and its bookkeeping cost as much as walking these */
    if (count >= value_count(value) / WALKED_PER_DRAW ||
        layout_of(value)->draw == listpack_layout.draw) {
        members_partition(value, count, random, sink, NULL);
        return;
    }
    Sieve sieve = {{sift}, dict_make(0), sink};
    hashtable_reserve(&sieve.seen.table, count);
    while (dict_count(&sieve.seen) < count) {
        members_draw(value, count - dict_count(&sieve.seen), random, &sieve.sink);
    }
    dict_release(&sieve.seen);
}

uint64_t members_scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    if (layout_of(value)->scan) {
        return layout_of(value)->scan(value, cursor, count, sink);
    }
    members_emit(value, sink);
    return 0;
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
