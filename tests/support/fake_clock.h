/* A clock that moves only when the test sets it. These definitions take the place of the library's
 * at link time, so one file of a test program includes this. */
#pragma once

#include "venn/base/clock.h"

static int64_t fake_now_ms = 1000000;

int64_t clock_wall_us(void) {
    return fake_now_ms * 1000;
}

int64_t clock_steady_us(void) {
    return fake_now_ms * 1000;
}
