/* The primitives that need AVX2's own instructions. */
INLINE Mask ordered(Vec a, Vec b) { return (Mask)_mm256_cmp_pd(a, b, _CMP_ORD_Q); }
INLINE Mask first_lanes(int64_t count) { return TRUTH(((Mask){0, 1, 2, 3}) < count); }
INLINE int64_t lane_bits(Mask chosen) { return _mm256_movemask_pd((Vec)chosen); }
INLINE Vec where(Mask chosen, Vec a, Vec b) { return _mm256_blendv_pd(b, a, (Vec)chosen); }

INLINE Vec multiply_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }
INLINE Vec root(Vec a) { return _mm256_sqrt_pd(a); }
INLINE Vec magnitude(Vec a) { return _mm256_andnot_pd(splat(-0.0), a); }

INLINE double total(Vec a) {
    __m128d two = _mm256_castpd256_pd128(a) + _mm256_extractf128_pd(a, 1);
    return two[0] + two[1];
}

INLINE Bits widening_product(Bits a, Bits b) {
    return (Bits)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

INLINE Vec load_floats(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }

INLINE Vec load_first(const double *place, int64_t index, int64_t count) {
    return _mm256_maskload_pd(place + index, (__m256i)first_lanes(count));
}

INLINE Vec load_floats_first(const float *from, int64_t count) {
    __m128i counts = _mm_set1_epi32((int)min_int(count, LANES));
    __m128i chosen = _mm_cmpgt_epi32(counts, _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(from, chosen));
}

INLINE void store_first(double *place, int64_t index, Vec value, int64_t count) {
    if (count >= LANES) /* a masked store is many times slower on AMD */
        store(place, index, value);
    else
        _mm256_maskstore_pd(place + index, (__m256i)first_lanes(count), value);
}
