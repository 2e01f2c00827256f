/* The kinds of scores that ordered containers are tried on. */
#pragma once

#include "venn/base/random.h"
#include "venn/base/slice.h"

#include <float.h>
#include <math.h>

typedef enum {
    SCORES_EQUAL,
    SCORES_TIED,      /* a few whole numbers around zero */
    SCORES_EDGES,     /* infinities, both zeros, and the largest and smallest numbers */
    SCORES_FRACTIONS, /* sums of them round */
    SCORES_CLOSE,     /* neighbouring doubles, and an outlier now and then */
    SCORES_ANY,       /* any bits but a NaN's */
    SCORE_KINDS,
} ScoreKind;

static inline double score_draw(ScoreKind kind, Random *random) {
    static const double edges[] = {-INFINITY, -DBL_MAX,     -1, -DBL_TRUE_MIN, -0.0,
                                   0.0,       DBL_TRUE_MIN, 1,  DBL_MAX,       INFINITY};
    uint64_t bits = random_next(random);
    double any;
    memcpy(&any, &bits, sizeof any);
    switch (kind) {
    case SCORES_EQUAL:
        return 7;
    case SCORES_TIED:
        return (double)(bits % 21) - 10;
    case SCORES_EDGES:
        return edges[bits % COUNT_OF(edges)];
    case SCORES_FRACTIONS:
        return (double)(bits % 100000) / 7 - 5000;
    case SCORES_CLOSE:
        return bits % 101 == 0 ? -1e300 : 1 + (double)(bits % 4096) * DBL_EPSILON;
    default:
        return isnan(any) ? 0 : any;
    }
}

/* Tells the two zeros apart. */
static inline uint64_t score_bits(double score) {
    return bytes_load64(&score);
}
