/* The vector operations that need AVX-512's own instructions. vector_narrow.h explains each. */
INLINE mask less(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
INLINE mask at_most(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
INLINE mask equal(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
INLINE mask ordered(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_ORD_Q); }
INLINE mask first_lanes(ptrdiff_t count) { return (mask)((1u << least(count, LANES)) - 1); }
INLINE unsigned lane_bits(mask chosen) { return chosen; }
INLINE vec where(mask chosen, vec a, vec b) { return _mm512_mask_blend_pd(chosen, b, a); }

INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_pd(a, b, c); }
INLINE vec root(vec a) { return _mm512_sqrt_pd(a); }
INLINE vec magnitude(vec a) { return _mm512_abs_pd(a); }
INLINE double total(vec a) { return _mm512_reduce_add_pd(a); }

INLINE vec load_floats(const float *from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }

INLINE vec load_first(const double *from, ptrdiff_t count) {
    return _mm512_maskz_loadu_pd(first_lanes(count), from);
}

INLINE vec load_floats_first(const float *from, ptrdiff_t count) {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(first_lanes(count), from));
}

INLINE void store_first(double *to, vec value, ptrdiff_t count) {
    _mm512_mask_storeu_pd(to, first_lanes(count), value);
}
