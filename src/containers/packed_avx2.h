/* The vector kernels of packed_algebra.c. They exist on x86-64 only, and need cpu_has_avx2(). */
#pragma once

#include "packed_algebra.h"

/* One side of a window: at least one ascending item, then WINDOW_PADDING items of padding. No 16-
 * or 32-bit item is zero. */
typedef struct {
    alignas(32) char items[(WINDOW_KEYS + WINDOW_PADDING) * sizeof(uint64_t)];
    size_t count;
} WindowSide;

/* For these two, each side is padded with its last item. */
size_t avx2_count_common(const WindowSide *a, const WindowSide *b, size_t width);
/* Writes the items of `a` that `b` holds if `common`, or else those that it lacks. */
size_t avx2_filter(const WindowSide *a, const WindowSide *b, size_t width, bool common, char *out);

/* The padding has every bit set, and `width` is 2 or 4. */
size_t avx2_unite(const WindowSide *a, const WindowSide *b, size_t width, char *out);
