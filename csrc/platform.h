/* Which variants this compiler can build. Define FF_PLAIN for C11 without any extension. */
#ifndef FF_PLATFORM_H
#define FF_PLATFORM_H

#include <math.h>
#include <string.h>

#include "fastfit.h"

#if defined(__GNUC__) && !defined(FF_PLAIN)
#define FF_VECTORS
#if defined(__x86_64__)
#define FF_X86
#include <immintrin.h>
#elif defined(__aarch64__)
#define FF_NEON
#include <arm_neon.h>
#endif
#endif

extern const ff_kernels ff_avx512, ff_avx2, ff_baseline, ff_plain;

#endif
