/* The vector operations that need AVX2's own instructions. vector_narrow.h explains each. */
INLINE mask ordered(vec a, vec b) { return (mask)_mm256_cmp_pd(a, b, _CMP_ORD_Q); }
INLINE mask first_lanes(ptrdiff_t count) { return TRUTH(((mask){0, 1, 2, 3}) < (int64_t)count); }
INLINE unsigned lane_bits(mask chosen) { return (unsigned)_mm256_movemask_pd((vec)chosen); }
INLINE vec where(mask chosen, vec a, vec b) { return _mm256_blendv_pd(b, a, (vec)chosen); }

INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_pd(a, b, c); }
INLINE vec root(vec a) { return _mm256_sqrt_pd(a); }
INLINE vec magnitude(vec a) { return _mm256_andnot_pd(splat(-0.0), a); }
INLINE double total(vec a) { return (a[0] + a[2]) + (a[1] + a[3]); }

INLINE vec load_floats(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }

INLINE vec load_first(const double *from, ptrdiff_t count) {
    return _mm256_maskload_pd(from, (__m256i)first_lanes(count));
}

INLINE vec load_floats_first(const float *from, ptrdiff_t count) {
    __m128i counts = _mm_set1_epi32((int)least(count, LANES));
    __m128i chosen = _mm_cmpgt_epi32(counts, _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(from, chosen));
}

INLINE void store_first(double *to, vec value, ptrdiff_t count) {
    if (count >= LANES) /* a masked store is many times slower on AMD */
        store(to, value);
    else
        _mm256_maskstore_pd(to, (__m256i)first_lanes(count), value);
}
