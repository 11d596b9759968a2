/* The kernels for AVX-512. */
#include "platform.h"

#ifdef FF_X86
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx2,fma")
#endif

#define LANES 8
#define VARIANT ff_avx512
#define VARIANT_NAME "avx512"
#include "variant.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
