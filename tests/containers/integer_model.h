/* A naive set of integers, and the kinds of data that the integer containers are tried on. */
#pragma once

#include "venn/base/mem.h"
#include "venn/base/random.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SHAPE_TINY,      /* a few hundred values around zero */
    SHAPE_DENSE,     /* spans several 16-bit ranges, across zero */
    SHAPE_SPREAD,    /* needs 32-bit offsets */
    SHAPE_SPARSE,    /* any 64 bits */
    SHAPE_CLUSTERED, /* dense islands, far apart */
    SHAPE_SKEWED,    /* every magnitude equally often, which defeats interpolation */
    SHAPE_EDGES,     /* around the limits of each width, signed and unsigned */
    SHAPES,
} Shape;

static inline int64_t shape_draw(Shape shape, Random *random) {
    static const int64_t edges[] = {0,          INT16_MIN, INT16_MAX, UINT16_MAX,
                                    UINT32_MAX, INT32_MIN, INT32_MAX, INT64_MAX};
    uint64_t bits = random_next(random);
    uint64_t pick = random_next(random);
    switch (shape) {
    case SHAPE_TINY:
        return (int64_t)(bits % 600) - 300;
    case SHAPE_DENSE:
        return (int64_t)(bits % 150000) - 75000;
    case SHAPE_SPREAD:
        return (int64_t)(bits % 1000000000);
    case SHAPE_CLUSTERED:
        return ((int64_t)(pick % 24) - 12) * (INT64_C(1) << 44) + (int64_t)(bits % 3000);
    case SHAPE_SKEWED:
        return (int64_t)(bits >> pick % 64);
    case SHAPE_EDGES: /* wraps from INT64_MAX to INT64_MIN */
        return (int64_t)((uint64_t)edges[pick % 8] + bits % 64 - 32);
    default:
        return (int64_t)bits;
    }
}

/* Ascending and distinct. All zeros is an empty one. */
typedef struct {
    int64_t *values;
    size_t count;
    size_t capacity;
} Model;

static inline void model_release(Model *model) {
    mem_free(model->values);
}

/* How many values are below `value`. */
static inline size_t model_rank(const Model *model, int64_t value) {
    size_t low = 0;
    size_t high = model->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (model->values[middle] < value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static inline bool model_contains(const Model *model, int64_t value) {
    size_t rank = model_rank(model, value);
    return rank < model->count && model->values[rank] == value;
}

static inline bool model_add(Model *model, int64_t value) {
    if (model_contains(model, value)) {
        return false;
    }
    size_t rank = model_rank(model, value);
    model->values = mem_reserve(model->values, &model->capacity, model->count + 1, sizeof value);
    memmove(model->values + rank + 1, model->values + rank, (model->count++ - rank) * sizeof value);
    model->values[rank] = value;
    return true;
}

static inline bool model_remove(Model *model, int64_t value) {
    if (!model_contains(model, value)) {
        return false;
    }
    size_t rank = model_rank(model, value);
    memmove(model->values + rank, model->values + rank + 1, (--model->count - rank) * sizeof value);
    return true;
}

static inline int model_order(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a;
    int64_t y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* The distinct values among `draws` draws, a third of which come from `kin` if it has any. */
static inline Model model_draw(Shape shape, size_t draws, const Model *kin, Random *random) {
    Model model = {mem_alloc(draws * sizeof(int64_t)), 0, draws};
    for (size_t i = 0; i < draws; i++) {
        bool shared = kin && kin->count && i % 3 == 0;
        model.values[i] =
            shared ? kin->values[random_below(random, kin->count)] : shape_draw(shape, random);
    }
    qsort(model.values, draws, sizeof(int64_t), model_order);
    for (size_t i = 0; i < draws; i++) {
        if (model.count == 0 || model.values[model.count - 1] != model.values[i]) {
            model.values[model.count++] = model.values[i];
        }
    }
    return model;
}

/* The values of `a` that `b` holds if `common`, or else those that it lacks. */
static inline Model model_filter(const Model *a, const Model *b, bool common) {
    Model result = {mem_alloc(a->count * sizeof(int64_t)), 0, a->count};
    for (size_t i = 0; i < a->count; i++) {
        if (model_contains(b, a->values[i]) == common) {
            result.values[result.count++] = a->values[i];
        }
    }
    return result;
}

static inline Model model_union(const Model *a, const Model *b) {
    Model result = model_filter(a, b, false);
    result.values =
        mem_reserve(result.values, &result.capacity, result.count + b->count, sizeof(int64_t));
    for (size_t i = 0; i < b->count; i++) {
        result.values[result.count++] = b->values[i];
    }
    qsort(result.values, result.count, sizeof(int64_t), model_order);
    return result;
}

static inline void values_shuffle(int64_t *values, size_t count, Random *random) {
    for (size_t i = count; i > 1; i--) {
        size_t other = random_below(random, i);
        int64_t value = values[i - 1];
        values[i - 1] = values[other];
        values[other] = value;
    }
}
