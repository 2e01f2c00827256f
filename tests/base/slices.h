/* Slices for the tests of the lowest layers. */
#pragma once

#include "support/test.h"
#include "venn/base/mem.h"
#include "venn/base/slice.h"

/* SLICE, for a static table. */
#define BYTES(literal)                                                                             \
    { "" literal, sizeof(literal) - 1 }

#define assert_slice_equal(actual, expected) slice_check((actual), (expected), __FILE__, __LINE__)

static inline void slice_check(Slice actual, Slice expected, const char *file, int line) {
    if (slice_compare(actual, expected) != 0) {
        fail_msg("%s:%d: got \"%.*s\", expected \"%.*s\"", file, line, (int)actual.length,
                 actual.data, (int)expected.length, expected.data);
    }
}

/* A copy with nothing after it, so that a sanitizer sees any read past its end. */
static inline Slice slice_isolate(Slice bytes) {
    char *copy = mem_alloc(bytes.length);
    memcpy(copy, bytes.data, bytes.length);
    return (Slice){copy, bytes.length};
}

static inline void slice_free(Slice isolated) {
    mem_free((void *)isolated.data);
}
