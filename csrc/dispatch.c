/* The choice of variant at run time. */
#include "platform.h"

const ff_kernels *ff_variant(int rank) {
    const ff_kernels *usable[4];
    int count = 0;
#ifdef FF_X86
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl"))
            usable[count++] = &ff_avx512;
        usable[count++] = &ff_avx2;
    }
#endif
#ifdef FF_VECTORS
    usable[count++] = &ff_baseline;
#endif
    usable[count++] = &ff_plain;
    return 0 <= rank && rank < count ? usable[rank] : NULL;
}
