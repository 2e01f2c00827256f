#pragma once

#include <stdbool.h>

/* Whether code may take its AVX2 path. False where the processor lacks it, or when the
 * environment variable VENN_PORTABLE is set, which is how the tests reach the portable paths. */
bool cpu_has_avx2(void);
