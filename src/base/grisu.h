#pragma once

#include <stdint.h>

/* significand * 10^exponent */
typedef struct {
    int64_t significand;
    int exponent;
} GrisuDecimal;

/* A decimal of at most 17 digits that reads back as `value`, which is finite and above 0. It is
 * nearly always the shortest, and where it is not, Redis prints the same longer one. */
GrisuDecimal grisu_convert(double value);
