/* A fixed universe of numbered members, so that a naive set or sorted set is an array of scores. */
#pragma once

#include "containers/scores.h"
#include "support/balance.h"
#include "venn/values/algebra.h"

#include <stdio.h>
#include <stdlib.h>

/* Members below INTEGERS are integers, those below SHORT_MEMBERS suit a listpack by default, and
 * the rest are long. */
enum { INTEGERS = 1200, SHORT_MEMBERS = 1900, MEMBERS = 2000, MEMBER_MAX = 300 };

static const ValueLimits default_limits = {512, 128, 64, 128, 64, .set_integer_runs = true};

static inline const ValueLimits *limits_number(size_t number) {
    static const ValueLimits others[] = {{512, 128, 64, 128, 64, .set_integer_runs = false},
                                         {8, 4, 12, 4, 12, .set_integer_runs = true},
                                         {4, 16, 6, 16, 6, .set_integer_runs = true},
                                         {0, 0, 0, 0, 0, .set_integer_runs = true},
                                         {0, 200, 300, 200, 300, .set_integer_runs = false}};
    number %= COUNT_OF(others) + 1;
    return number == 0 ? &default_limits : &others[number - 1];
}

static Slice universe[MEMBERS];
static size_t universe_in_order[MEMBERS];

static inline int64_t integer_member(size_t id) {
    int64_t step = (int64_t)id / 8;
    const int64_t kinds[] = {step,          -1 - step,        200 + step,       40000 + 300 * step,
                             -40000 - step, (step + 1) << 40, INT64_MAX - step, INT64_MIN + step};
    return kinds[id % COUNT_OF(kinds)];
}

static inline Slice member_spell(size_t id, char *text) {
    static const char *const nearly_integers[] = {"",   "-",  "-0", "00",  "+1",
                                                  "01", " 1", "1 ", "1.0", "9223372036854775808"};
    if (id < INTEGERS) {
        return (Slice){text, (size_t)snprintf(text, MEMBER_MAX, "%jd", integer_member(id))};
    }
    if (id - INTEGERS < COUNT_OF(nearly_integers)) {
        return slice_of(nearly_integers[id - INTEGERS]);
    }
    size_t length = (size_t)snprintf(text, MEMBER_MAX, "m%zu", id);
    /* The padding is NULs. */
    return (Slice){text, id < SHORT_MEMBERS ? length + id % 10 : 64 + 2 * (id - SHORT_MEMBERS)};
}

static inline int id_order(const void *a, const void *b) {
    return slice_compare(universe[*(const size_t *)a], universe[*(const size_t *)b]);
}

/* A group set-up. */
static inline int universe_make(void **state) {
    (void)state;
    static char texts[MEMBERS][MEMBER_MAX];
    for (size_t id = 0; id < MEMBERS; id++) {
        universe[id] = member_spell(id, texts[id]);
        universe_in_order[id] = id;
    }
    qsort(universe_in_order, MEMBERS, sizeof(size_t), id_order);
    return 0;
}

/* Fails the test for bytes that are no member. */
static inline size_t id_of(Slice member) {
    size_t rank = 0;
    for (size_t stride = 1024; stride > 0; stride /= 2) {
        if (rank + stride < MEMBERS &&
            slice_compare(universe[universe_in_order[rank + stride]], member) <= 0) {
            rank += stride;
        }
    }
    assert_true(slice_equals(universe[universe_in_order[rank]], member));
    return universe_in_order[rank];
}

/* All zeros is an empty one. */
typedef struct {
    bool has[MEMBERS];
    double scores[MEMBERS];
    size_t count;
} Model;

/* Both return whether the count changed. */
static inline bool model_put(Model *model, size_t id, double score) {
    bool added = !model->has[id];
    model->has[id] = true;
    model->scores[id] = score;
    model->count += added;
    return added;
}

static inline bool model_remove(Model *model, size_t id) {
    bool removed = model->has[id];
    model->has[id] = false;
    model->count -= removed;
    return removed;
}

static inline int rank_order(const void *a, const void *b, void *model) {
    double x = ((const Model *)model)->scores[*(const size_t *)a];
    double y = ((const Model *)model)->scores[*(const size_t *)b];
    return x == y ? id_order(a, b) : (x > y) - (x < y);
}

/* The members by score, and then by their bytes. */
static inline void model_rank_all(const Model *model, size_t ids[MEMBERS]) {
    for (size_t id = 0, count = 0; id < MEMBERS; id++) {
        ids[count] = id;
        count += model->has[id];
    }
    qsort_r(ids, model->count, sizeof ids[0], rank_order, (void *)model);
}

/* A sink that notes what it is given. */
typedef struct {
    MemberSink sink;
    Model distinct;
    size_t total;
    size_t times[MEMBERS];
    size_t order[MEMBERS]; /* of the first ones */
} Received;

static inline void receive(MemberSink *sink, const MemberBatch *batch) {
    Received *received = (Received *)sink;
    assert_in_range(batch->count, 0, MEMBER_BATCH);
    for (size_t i = 0; i < batch->count; i++, received->total++) {
        size_t id = id_of(batch->members[i]);
        model_put(&received->distinct, id, batch->scores[i]);
        received->times[id]++;
        if (received->total < MEMBERS) {
            received->order[received->total] = id;
        }
    }
}

/* Empties `received`, and returns its sink. */
static inline MemberSink *into(Received *received) {
    memset(received, 0, sizeof *received);
    received->sink.take = receive;
    return &received->sink;
}

static inline void assert_part_of(const Model *part, const Model *whole) {
    for (size_t id = 0; id < MEMBERS; id++) {
        if (part->has[id] && !(whole->has[id] && part->scores[id] == whole->scores[id])) {
            fail_msg("member %zu, scored %.17g, is not in the model so", id, part->scores[id]);
        }
    }
}

/* Each of the model's members came once, and nothing else. */
static inline void assert_received(const Received *received, const Model *model) {
    assert_int_equal(received->total, model->count);
    assert_int_equal(received->distinct.count, model->count);
    assert_part_of(&received->distinct, model);
}

static inline void assert_received_by_rank(const Received *received, const Model *model) {
    size_t ids[MEMBERS];
    model_rank_all(model, ids);
    assert_received(received, model);
    assert_memory_equal(received->order, ids, model->count * sizeof ids[0]);
}

static inline void assert_holds(const Value *value, const Model *model) {
    Received received;
    assert_true(value_is_sound(value));
    assert_int_equal(value_count(value), model->count);
    if (value->type == TYPE_ZSET) {
        zset_emit(value, (RankSpan){0, model->count}, ASCENDING, into(&received));
        assert_received_by_rank(&received, model);
    } else {
        members_emit(value, into(&received));
        assert_received(&received, model);
    }
}

static inline size_t model_longest(const Model *model) {
    size_t longest = 0;
    for (size_t id = 0; id < MEMBERS; id++) {
        longest = model->has[id] && universe[id].length > longest ? universe[id].length : longest;
    }
    return longest;
}

/* The encoding of a sorted set that is made in one go. */
static inline const char *fresh_zset_encoding(const Model *model, const ValueLimits *limits) {
    bool compact = model->count <= limits->zset_listpack_entries &&
                   model_longest(model) <= limits->zset_listpack_value;
    return compact ? "listpack" : "skiplist";
}
