/* exp, log, sine and cosine of vectors, by Taylor series, good to a few roundings. */

#define BITS_OF_ONE UINT64_C(0x3FF0000000000000)
#define LOG_OF_2 0.6931471805599453

/* terms[0] + terms[1] x + ... */
INLINE vec power_series(vec x, const double *terms, int count) {
    vec sum = splat(terms[count - 1]);
    for (int k = count - 2; k >= 0; k--) sum = multiply_add(sum, x, splat(terms[k]));
    return sum;
}

/* exp(max(x, -700)) for x up to 700, as 2^k exp(x - k log 2). */
INLINE vec vector_exp(vec x) {
    static const double terms[14] = {
        1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
        1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    const double rounder = 0x1.8p52; /* adding it leaves the nearest integer in the low bits */
    x = where(less(x, splat(-700)), splat(-700), x);
    vec shifted = multiply_add(x, splat(1 / LOG_OF_2), splat(rounder)), k = shifted - rounder;
    vec rest = multiply_add(k, splat(-0x1.62e42feep-1), x); /* log 2 in two parts */
    rest = multiply_add(k, splat(-0x1.a39ef35793c76p-33), rest);
    return power_series(rest, terms, 14) * from_bits((bits_of(shifted) << 52) + BITS_OF_ONE);
}

/* m and e of a positive, normal x = 2^e m, with m within sqrt 2 of 1. */
INLINE vec binary_parts(vec x, vec *e) {
    const uint64_t root_of_half = UINT64_C(0x3FE6A09E667F3BCD);
    bitvec biased = (bits_of(x) + (BITS_OF_ONE - root_of_half)) >> 52;
    *e = from_bits(biased | bits_of(splat(0x1p52))) - (0x1p52 + 1023);
    return from_bits(bits_of(x) + BITS_OF_ONE - (biased << 52));
}

/* For a positive, normal x = 2^e m with m within sqrt 2 of 1: e log 2 + 2 atanh((m - 1) / (m + 1)). */
INLINE vec vector_log(vec x) {
    static const double terms[10] = {2,       2. / 3,  2. / 5,  2. / 7,  2. / 9,
                                     2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19};
    vec e, m = binary_parts(x, &e);
    vec z = (m - 1) / (m + 1);
    return multiply_add(z, power_series(z * z, terms, 10), e * LOG_OF_2);
}

/* 8 terms serve for |x| up to pi / 4, and 11 up to pi / 2. */
INLINE vec vector_sine(vec x, int count) {
    static const double terms[11] = {
        1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800, 1. / 6227020800, -1. / 1307674368000,
        1 / 355687428096000., -1 / 121645100408832000., 1 / 51090942171709440000.};
    return x * power_series(x * x, terms, count);
}

/* For |x| up to pi / 4. */
INLINE vec vector_cosine(vec x) {
    static const double terms[9] = {
        1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800, 1. / 479001600,
        -1. / 87178291200, 1. / 20922789888000};
    return power_series(x * x, terms, 9);
}
