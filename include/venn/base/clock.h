#pragma once

#include <stdint.h>

/* Microseconds since the Unix epoch. */
int64_t clock_wall_us(void);

/* Microseconds on a clock that never steps. */
int64_t clock_steady_us(void);
