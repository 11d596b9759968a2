/* Primitives on vectors of LANES values; fastfit/kernels/simd/vector.py explains each.
 * + - * / work on a Vec, also with a double on one side, and & | ^ ~ on a Mask. */

#if LANES == 1
typedef double Vec;
typedef uint64_t Bits;
typedef int64_t Mask;
#define LANE(vector, lane) (*((void)(lane), &(vector)))
#define TRUTH(comparison) (-(Mask)(comparison))
#else
typedef double Vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));
#define LANE(vector, lane) ((vector)[lane])
#if LANES == 8
typedef __mmask8 Mask;
#else
typedef int64_t Mask __attribute__((vector_size(8 * LANES)));
#define TRUTH(comparison) ((Mask)(comparison))
#endif
#endif

#define EACH_LANE UNROLLED for (int lane = 0; lane < LANES; lane++)

INLINE Vec splat(double value) { return value - (Vec){0}; } /* x - 0 keeps the sign of -0 */
INLINE Bits splat_bits(uint64_t value) { return value + (Bits){0}; }
INLINE double first_value(Vec a) { return LANE(a, 0); }

#ifdef FF_VECTORS /* with memcpy, gcc would hold a tile on the stack in integer registers */
typedef Vec Loose __attribute__((aligned(8), may_alias));
INLINE Vec load(const double *place, int64_t index) { return *(const Loose *)(place + index); }
INLINE void store(double *place, int64_t index, Vec value) { *(Loose *)(place + index) = value; }
#else
INLINE Vec load(const double *place, int64_t index) {
    Vec value;
    memcpy(&value, place + index, sizeof value);
    return value;
}

INLINE void store(double *place, int64_t index, Vec value) {
    memcpy(place + index, &value, sizeof value);
}
#endif

INLINE Bits bits_of(Vec value) {
    Bits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE Vec from_bits(Bits bits) {
    Vec value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE Vec lane_numbers(void) {
    static const double numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load(numbers, 0);
}

INLINE Bits counting_from(int64_t first) {
    static const uint64_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    Bits bits;
    memcpy(&bits, numbers, sizeof bits);
    return bits + (uint64_t)first;
}

#if LANES == 8
#include "vector_avx512.h"
#elif LANES == 2 && defined(FF_X86) /* gcc 12 crashes on the portable form */
INLINE Mask less(Vec a, Vec b) { return (Mask)_mm_cmplt_pd(a, b); }
INLINE Mask at_most(Vec a, Vec b) { return (Mask)_mm_cmple_pd(a, b); }
INLINE Mask equal(Vec a, Vec b) { return (Mask)_mm_cmpeq_pd(a, b); }
INLINE Mask unequal(Vec a, Vec b) { return (Mask)_mm_cmpneq_pd(a, b); }
#include "vector_narrow.h"
#else
INLINE Mask less(Vec a, Vec b) { return TRUTH(a < b); }
INLINE Mask at_most(Vec a, Vec b) { return TRUTH(a <= b); }
INLINE Mask equal(Vec a, Vec b) { return TRUTH(a == b); }
INLINE Mask unequal(Vec a, Vec b) { return TRUTH(a != b); }
#if LANES == 4
#include "vector_avx2.h"
#else
#include "vector_narrow.h"
#endif
#endif

INLINE Vec in_register(Vec a) {
#if LANES > 2
    __asm__("" : "+v"(a));
#endif
    return a;
}

INLINE Vec rounded_once(Vec a, Vec b, Vec c) {
#if LANES > 2
    return multiply_add(a, b, c);
#else
    EACH_LANE LANE(c, lane) = fma(LANE(a, lane), LANE(b, lane), LANE(c, lane));
    return c;
#endif
}

INLINE Vec polynomial(Vec x, const double *terms, int count) {
    Vec value = splat(terms[count - 1]);
    UNROLLED for (int k = count - 2; k >= 0; k--) value = multiply_add(value, x, splat(terms[k]));
    return value;
}
