// Generated from fastfit/kernels/simd/elementary.py by csrc/translate.py. Do not edit.
// exp, log, sine and cosine of vectors, by Taylor series, good to a few roundings.

#define LOG_2 0.6931471805599453

// adding it leaves the nearest integer in the low bits
#define ROUNDER 6755399441055744.0

#define LOG_2_LOW 1.9082149292705877e-10

#define LOG_2_HIGH 0.6931471803691238

static const double EXP_SERIES[] = {1.0, 1.0, 0.5, 0.16666666666666666, 0.041666666666666664,
        0.008333333333333333, 0.001388888888888889, 0.0001984126984126984, 2.48015873015873e-05,
        2.7557319223985893e-06, 2.755731922398589e-07, 2.505210838544172e-08, 2.08767569878681e-09,
        1.6059043836821613e-10};

#define BITS_OF_ONE INT64_C(0x3ff0000000000000)

// exp(max(x, -700)) for x up to 700, as 2^k exp(x - k log 2).
INLINE Vec vector_exp(Vec x) {
    x = where(less(x, splat(-700.0)), splat(-700.0), x);
    Vec shifted = multiply_add(x, splat(1.0 / LOG_2), splat(ROUNDER));
    Vec k = shifted - ROUNDER;
    Vec rest = multiply_add(k, splat(-LOG_2_LOW), multiply_add(k, splat(-LOG_2_HIGH), x));
    return polynomial(rest, EXP_SERIES, 14) * from_bits((bits_of(shifted) << (uint64_t)52) +
            (uint64_t)BITS_OF_ONE);
}

#define BITS_OF_ROOT_OF_HALF INT64_C(0x3fe6a09e667f3bcd)

// m and e of a positive, normal x = 2^e m, with m within sqrt 2 of 1.
INLINE Tuple_Vec_x2 binary_parts(Vec x) {
    Bits biased = (bits_of(x) + (uint64_t)((int64_t)BITS_OF_ONE - BITS_OF_ROOT_OF_HALF)) >>
            (uint64_t)52;
    Vec m = from_bits(bits_of(x) + (uint64_t)BITS_OF_ONE - (biased << (uint64_t)52));
    return (Tuple_Vec_x2){m, from_bits(biased | bits_of(splat(0x1p52))) - (0x1p52 + 1023.0)};
}

static const double LOG_SERIES[] = {2.0, 0.6666666666666666, 0.4, 0.2857142857142857,
        0.2222222222222222, 0.18181818181818182, 0.15384615384615385, 0.13333333333333333,
        0.11764705882352941, 0.10526315789473684};

// For a positive, normal x = 2^e m: e log 2 + 2 atanh((m - 1) / (m + 1)).
INLINE Vec vector_log(Vec x) {
    Tuple_Vec_x2 t1_ = binary_parts(x);
    Vec m = t1_._0;
    Vec e = t1_._1;
    Vec z = (m - 1.0) / (m + 1.0);
    return multiply_add(z, polynomial(z * z, LOG_SERIES, 10), e * LOG_2);
}

static const double ODD_TERMS[] = {0.39999999999899505, 0.2222221113479508, 0.15331721600556042};

static const double EVEN_TERMS[] = {0.666666666666667, 0.28571428625975487, 0.18182889125261723,
        0.14616449685043406};

// log(x 2^exponent) within an ulp, for a normal x = 2^e (1 + f), 1 + f within sqrt 2 of 1.
//
// With s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - s^2 P(s^2)); P is a Chebyshev fit.
INLINE Vec faithful_log(Vec x, double exponent) {
    Tuple_Vec_x2 t1_ = binary_parts(x);
    Vec m = t1_._0;
    Vec e = t1_._1;
    Vec f = m - 1.0;
    e += exponent;
    Vec s = f / (2.0 + f);
    Vec z = s * s;
    Vec p = multiply_add(z, polynomial(z * z, ODD_TERMS, 3), polynomial(z * z, EVEN_TERMS, 4));
    Vec low = multiply_add(s, multiply_add(z, p, -f), e * LOG_2_LOW);
    return multiply_add(e, splat(LOG_2_HIGH), f + low);
}

static const double SINE_SERIES[] = {1.0, -0.16666666666666666, 0.008333333333333333,
        -0.0001984126984126984, 2.7557319223985893e-06, -2.505210838544172e-08,
        1.6059043836821613e-10, -7.647163731819816e-13};

// For |x| up to pi / 4.
INLINE Vec vector_sine(Vec x) {
    return x * polynomial(x * x, SINE_SERIES, 8);
}

static const double WIDE_SINE_SERIES[] = {1.0, -0.16666666666666666, 0.008333333333333333,
        -0.0001984126984126984, 2.7557319223985893e-06, -2.505210838544172e-08,
        1.6059043836821613e-10, -7.647163731819816e-13, 2.8114572543455206e-15,
        -8.22063524662433e-18, 1.9572941063391263e-20};

// For |x| up to pi / 2.
INLINE Vec wide_sine(Vec x) {
    return x * polynomial(x * x, WIDE_SINE_SERIES, 11);
}

static const double COSINE_SERIES[] = {1.0, -0.5, 0.041666666666666664, -0.001388888888888889,
        2.48015873015873e-05, -2.755731922398589e-07, 2.08767569878681e-09, -1.1470745597729725e-11,
        4.779477332387385e-14};

// For |x| up to pi / 4.
INLINE Vec vector_cosine(Vec x) {
    return polynomial(x * x, COSINE_SERIES, 9);
}
