/* How long a test waits for something that must happen. No test passes by being quick: the limit
 * only turns a hang into a failure. */
#pragma once

#include "venn/base/clock.h"

#include <stdbool.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

typedef struct {
    int64_t deadline_us;
} Patience;

static inline Patience patience_start(void) {
    return (Patience){clock_steady_us() + (int64_t)PATIENCE_SECONDS * 1000000};
}

/* Pauses briefly, and tells whether it is worth another try. */
static inline bool patience_wait(Patience patience) {
    usleep(1000);
    return clock_steady_us() < patience.deadline_us;
}
