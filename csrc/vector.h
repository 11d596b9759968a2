/* A vector of LANES doubles. + - * / work on it, also with a double on one side.
 * A mask holds one truth value per lane, and & | ~ work on it.
 * fastfit/kernels/numba/vector.py has the same operations under the same names. */
#ifndef FF_VECTOR_H
#define FF_VECTOR_H

#ifdef FF_VECTORS
#define INLINE static inline __attribute__((always_inline, unused))
#define prefetch(address) __builtin_prefetch(address)
#else
#define INLINE static inline
#define prefetch(address) ((void)(address))
#endif

#if LANES == 1
typedef double vec;
typedef int64_t mask;
#define LANE(vector, lane) (*((void)(lane), &(vector)))
#define TRUTH(comparison) (-(mask)(comparison))
#else
typedef double vec __attribute__((vector_size(8 * LANES)));
#define LANE(vector, lane) ((vector)[lane])
#if LANES == 8
typedef __mmask8 mask;
#else
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
#define TRUTH(comparison) ((mask)(comparison))
#endif
#endif

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* The start of array[index]. */
INLINE void *row(const ff_array *array, ptrdiff_t index) {
    return (char *)array->data + index * array->strides[0];
}

INLINE vec splat(double value) { return value - (vec){0}; } /* x - 0 keeps the sign of -0 */

INLINE vec load(const double *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(double *to, vec value) { memcpy(to, &value, sizeof value); }

/* 0, 1, 2, ... */
INLINE vec lane_numbers(void) {
    static const double numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(numbers);
}

#if LANES == 8
#include "vector_avx512.h"
#else
INLINE mask less(vec a, vec b) { return TRUTH(a < b); }
INLINE mask at_most(vec a, vec b) { return TRUTH(a <= b); }
INLINE mask equal(vec a, vec b) { return TRUTH(a == b); }
#if LANES == 4
#include "vector_avx2.h"
#else
#include "vector_narrow.h"
#endif
#endif

/* Inputs are float32 or float64, told apart by their item size. */
INLINE double real_at(const void *from, ptrdiff_t itemsize, ptrdiff_t index) {
    return itemsize == 4 ? ((const float *)from)[index] : ((const double *)from)[index];
}

INLINE vec load_real(const void *from, ptrdiff_t itemsize, ptrdiff_t index) {
    return itemsize == 4 ? load_floats((const float *)from + index)
                         : load((const double *)from + index);
}

INLINE vec load_real_first(const void *from, ptrdiff_t itemsize, ptrdiff_t index, ptrdiff_t count) {
    return itemsize == 4 ? load_floats_first((const float *)from + index, count)
                         : load_first((const double *)from + index, count);
}

#endif
