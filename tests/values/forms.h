/* Random sets and sorted sets in a chosen layout. */
#pragma once

#include "member_model.h"

typedef enum {
    FORM_INTSET,
    FORM_INTEGER_RUNS,
    FORM_LISTPACK_SET,
    FORM_TABLE,
    FORM_LISTPACK_ZSET,
    FORM_SKIPLIST,
    FORMS,
    SET_FORMS = FORM_LISTPACK_ZSET,
} Form;

/* A value beside its model. */
typedef struct {
    Value value;
    Model model;
} Sample;

/* Limits under which a value takes the form, whatever its size. */
static inline ValueLimits limits_for(Form form) {
    size_t packed = form == FORM_LISTPACK_SET || form == FORM_LISTPACK_ZSET ? MEMBERS : 0;
    return (ValueLimits){form == FORM_INTSET ? MEMBERS : 0,
                         packed,
                         MEMBER_MAX,
                         packed,
                         MEMBER_MAX,
                         .set_integer_runs = form == FORM_INTEGER_RUNS};
}

static inline void sample_add(Sample *sample, size_t id, double score, const ValueLimits *limits) {
    if (sample->value.type == TYPE_SET) {
        assert_int_equal(set_add_one(&sample->value, universe[id], limits),
                         model_put(&sample->model, id, 1));
    } else {
        ZsetOutcome outcome =
            zset_update(&sample->value, universe[id], &score, (ZsetRule){0}, limits);
        assert_int_equal(outcome == ZSET_ADDED, model_put(&sample->model, id, score));
    }
}

/* `count` members from among the first `range`, or as many of either as the form can hold. */
static inline void sample_draw(Sample *sample, Form form, size_t count, size_t range,
                               ScoreKind scores, Random *random) {
    static const char *const layouts[] = {"intset",    "integer-runs", "listpack",
                                          "hashtable", "listpack",     "skiplist"};
    ValueLimits limits = limits_for(form);
    range = form <= FORM_INTEGER_RUNS && range > INTEGERS ? INTEGERS : range;
    memset(sample, 0, sizeof *sample);
    sample->value = (form < SET_FORMS ? set_new : zset_new)(universe[0], 1, &limits);
    while (sample->model.count < count && sample->model.count < range) {
        size_t id = random_below(random, range);
        while (sample->model.has[id]) {
            id = (id + 1) % range;
        }
        sample_add(sample, id, score_draw(scores, random), &limits);
    }
    assert_string_equal(value_layout_name(&sample->value), layouts[form]);
}
