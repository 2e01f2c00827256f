/* The order of a skiplist, stated naively. */
#pragma once

#include "scores.h"
#include "support/balance.h"
#include "venn/containers/skiplist.h"

/* A comparison for qsort_r. */
static inline int entry_order(const void *left, const void *right, void *arena) {
    const SkipEntry *a = left;
    const SkipEntry *b = right;
    if (a->score != b->score) {
        return a->score < b->score ? -1 : 1;
    }
    return slice_compare(arena_key(arena, a->handle), arena_key(arena, b->handle));
}

static inline void assert_entries_equal(const SkipEntry *a, const SkipEntry *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(a[i].handle, b[i].handle);
        assert_int_equal(score_bits(a[i].score), score_bits(b[i].score));
    }
}
