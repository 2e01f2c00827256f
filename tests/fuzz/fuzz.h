/* What each fuzz target defines. libFuzzer calls it, or replay.c does. A failed assertion ends the
 * process. */
#pragma once

#include "support/test.h"
#include "venn/base/slice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ(input)                                                                                \
    static void fuzz(Slice);                                                                       \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {                                 \
        fuzz((Slice){(const char *)data, size});                                                   \
        return 0;                                                                                  \
    }                                                                                              \
    static void fuzz(Slice(input))
