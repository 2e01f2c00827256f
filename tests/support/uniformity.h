#pragma once

#include "support/test.h"

#include <math.h>

/* A chi-square test, at five standard deviations, that the outcomes were equally likely. */
static inline void assert_uniform(const size_t *tallies, size_t outcomes) {
    double expected = 0;
    for (size_t i = 0; i < outcomes; i++) {
        expected += (double)tallies[i] / (double)outcomes;
    }
    assert_true(expected >= 10);
    double statistic = 0;
    for (size_t i = 0; i < outcomes; i++) {
        assert_true(tallies[i] > 0);
        statistic += pow((double)tallies[i] - expected, 2) / expected;
    }
    double freedom = (double)outcomes - 1;
    assert_in_range((uint64_t)statistic, 0, (uint64_t)(freedom + 5 * sqrt(2 * freedom)));
}
