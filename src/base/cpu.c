#include "venn/base/cpu.h"

#include <stdlib.h>

static bool has_avx2;

__attribute__((constructor)) static void detect(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && !getenv("VENN_PORTABLE");
#endif
}

bool cpu_has_avx2(void) {
    return has_avx2;
}
