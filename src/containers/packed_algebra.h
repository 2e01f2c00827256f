/* Set algebra on two packed arrays of any widths and bases, one bounded window at a time. */
#pragma once

#include "packed.h"

#include <stdalign.h>

/* An operation, as the keys that it keeps. */
typedef enum {
    KEEP_ONLY_A = 1,
    KEEP_ONLY_B = 2,
    KEEP_COMMON = 4,
    KEEP_ALL = KEEP_ONLY_A | KEEP_ONLY_B | KEEP_COMMON,
} Keep;

enum {
    WINDOW_KEYS = 2048,  /* the most that a window takes from either side */
    WINDOW_PADDING = 32, /* the most items that a kernel reads or writes past the end */
};

/* Room for one window's result. */
typedef struct {
    alignas(32) char bytes[(2 * WINDOW_KEYS + WINDOW_PADDING) * sizeof(uint64_t)];
} WindowResult;

/* Both take a window off the front of `a` and `b`, neither of which is empty: all their keys up
 * to some bound, and at least one. `keep` is KEEP_COMMON, KEEP_ONLY_A or KEEP_ALL. */
Packed packed_combine_window(Packed *a, Packed *b, Keep keep, WindowResult *result);
size_t packed_count_window(Packed *a, Packed *b);
