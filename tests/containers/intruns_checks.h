/* Builds integer runs from a model, and compares them with one. */
#pragma once

#include "integer_model.h"
#include "support/test.h"
#include "venn/containers/intruns.h"

static inline IntRuns *runs_appended(const Model *model) {
    IntRuns *runs = intruns_new();
    intruns_append(runs, model->values, model->count);
    return runs;
}

/* The caller frees the result with mem_free. */
static inline int64_t *model_shuffled(const Model *model, Random *random) {
    int64_t *values = mem_alloc(model->count * sizeof *values);
    for (size_t i = 0; i < model->count; i++) {
        values[i] = model->values[i];
    }
    values_shuffle(values, model->count, random);
    return values;
}

static inline IntRuns *runs_added_at_random(const Model *model, Random *random) {
    IntRuns *runs = intruns_new();
    int64_t *values = model_shuffled(model, random);
    for (size_t i = 0; i < model->count; i++) {
        assert_true(intruns_add(runs, values[i]));
    }
    mem_free(values);
    return runs;
}

static inline void assert_runs_equal(const IntRuns *runs, const Model *model) {
    assert_true(intruns_is_sound(runs));
    assert_int_equal(intruns_count(runs), model->count);
    int64_t *values = mem_alloc((model->count + 1) * sizeof *values);
    assert_int_equal(intruns_read(runs, INT64_MIN, values, model->count + 1), model->count);
    assert_memory_equal(values, model->values, model->count * sizeof *values);
    mem_free(values);
}
