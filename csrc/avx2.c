/* The kernels for AVX2 with FMA. */
#include "platform.h"

#ifdef FF_X86
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define LANES 4
#define VARIANT ff_avx2
#define VARIANT_NAME "avx2"
#include "variant.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
