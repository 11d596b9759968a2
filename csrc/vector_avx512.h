/* The primitives that need AVX-512's own instructions. */
INLINE Mask less(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
INLINE Mask at_most(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
INLINE Mask equal(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
INLINE Mask unequal(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_NEQ_UQ); }
INLINE Mask ordered(Vec a, Vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_ORD_Q); }
INLINE Mask first_lanes(int64_t count) { return (Mask)((1u << min_int(count, LANES)) - 1); }
INLINE int64_t lane_bits(Mask chosen) { return chosen; }
INLINE Vec where(Mask chosen, Vec a, Vec b) { return _mm512_mask_blend_pd(chosen, b, a); }

INLINE Vec multiply_add(Vec a, Vec b, Vec c) { return _mm512_fmadd_pd(a, b, c); }
INLINE Vec root(Vec a) { return _mm512_sqrt_pd(a); }
INLINE Vec magnitude(Vec a) { return _mm512_abs_pd(a); }

INLINE double total(Vec a) {
    __m256d four = _mm512_castpd512_pd256(a) + _mm512_extractf64x4_pd(a, 1);
    __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
}

INLINE Bits widening_product(Bits a, Bits b) {
    return (Bits)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

INLINE Vec load_floats(const float *from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }

INLINE Vec load_first(const double *place, int64_t index, int64_t count) {
    return _mm512_maskz_loadu_pd(first_lanes(count), place + index);
}

INLINE Vec load_floats_first(const float *from, int64_t count) {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(first_lanes(count), from));
}

INLINE void store_first(double *place, int64_t index, Vec value, int64_t count) {
    _mm512_mask_storeu_pd(place + index, first_lanes(count), value);
}
