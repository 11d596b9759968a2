/* Which variants this compiler can build. Define FF_PLAIN for C11 without any extension. */
#ifndef FF_PLATFORM_H
#define FF_PLATFORM_H

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "table.h"

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "fastfit relies on NaN and on exact rounding errors: build it with -fno-fast-math"
#endif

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

#ifdef FF_VECTORS
#define INLINE static inline __attribute__((always_inline, unused))
#define CALLED static __attribute__((noinline, unused))
#else
#define INLINE static inline
#define CALLED static inline
#endif

#if defined(FF_VECTORS) && defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#elif defined(FF_VECTORS)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF /* the kernels say where a product is fused; gcc heeds -std=c11 */
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical" /* it saves a jump */
#pragma clang diagnostic ignored "-Wunused-function"
#endif

extern const ff_kernels ff_avx512, ff_avx2, ff_baseline, ff_plain;

#endif
