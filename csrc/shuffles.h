/* Primitives that move values between lanes; fastfit/kernels/simd/shuffles.py explains each. */

/* Swap one bit of the lane with the choice between a and b. */
INLINE void swap_lanes(Vec *a, Vec *b, int bit) {
    Vec x = *a, y = *b;
#if LANES == 8
    const __m512i low = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
    const __m512i high = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
    if (bit == 1) *a = _mm512_unpacklo_pd(x, y), *b = _mm512_unpackhi_pd(x, y);
    if (bit == 2) *a = _mm512_permutex2var_pd(x, low, y), *b = _mm512_permutex2var_pd(x, high, y);
    if (bit == 4) *a = _mm512_shuffle_f64x2(x, y, 0x44), *b = _mm512_shuffle_f64x2(x, y, 0xee);
#elif LANES == 4
    if (bit == 1) *a = _mm256_unpacklo_pd(x, y), *b = _mm256_unpackhi_pd(x, y);
    if (bit == 2) *a = _mm256_permute2f128_pd(x, y, 0x20), *b = _mm256_permute2f128_pd(x, y, 0x31);
#else
    LANE(*a, bit) = LANE(y, 0), LANE(*b, 0) = LANE(x, bit);
#endif
}

INLINE void transpose(double *square) {
    Vec tile[LANES];
    EACH_LANE tile[lane] = load(square, lane * LANES);
    UNROLLED for (int stage = 0; stage < 3; stage++)
        EACH_LANE if (1 << stage < LANES && !(lane >> stage & 1))
            swap_lanes(tile + lane, tile + lane + (1 << stage), 1 << stage);
    EACH_LANE store(square, lane * LANES, tile[lane]);
}

INLINE Vec lane_totals(double *square) {
    Vec tile[LANES];
    EACH_LANE tile[lane] = load(square, lane * LANES);
    UNROLLED for (int stage = 0; stage < 3; stage++)
        EACH_LANE if (lane < LANES >> (stage + 1)) {
            swap_lanes(tile + 2 * lane, tile + 2 * lane + 1, 1 << stage);
            tile[lane] = tile[2 * lane] + tile[2 * lane + 1];
        }
    return tile[0];
}

INLINE void add_turned_products(double *block, int64_t pitch, Vec left, Vec right) {
    UNROLLED for (int k = 0; k < LANES / 2 + 1; k++) {
        Vec turned = right;
        EACH_LANE LANE(turned, lane) = LANE(right, (lane + k) % LANES);
        store(block, k * pitch, multiply_add(left, k ? turned : right, load(block, k * pitch)));
    }
}

INLINE void tally_pair(double x, double y, double *shift, bool sloped, double *four, double *two) {
#if LANES >= 4
    const __m256d one = _mm256_set1_pd(1);
    __m128d point = _mm_loadu_pd(shift), ones = _mm256_castpd256_pd128(one);
    __m256d d = _mm256_blend_pd(_mm256_set1_pd(x), _mm256_set1_pd(y), 10);
    d -= _mm256_set_m128d(point, point);
    __m256d turned = _mm256_fnmadd_pd(_mm256_set1_pd(shift[2]), _mm256_movedup_pd(d), d);
    if (sloped) d = _mm256_blend_pd(d, turned, 10); /* u, v, u, v */
    _mm256_storeu_pd(four, _mm256_fmadd_pd(d, _mm256_blend_pd(d, one, 3), _mm256_loadu_pd(four)));
    __m128d uv = _mm256_castpd256_pd128(d), u = _mm_unpacklo_pd(ones, uv);
    _mm_storeu_pd(two, _mm_fmadd_pd(_mm_blend_pd(uv, ones, 1), u, _mm_loadu_pd(two)));
#else
#define FUSE(a, b, c) first_value(multiply_add(splat(a), splat(b), splat(c)))
    double u = x - shift[0], v = sloped ? FUSE(-shift[2], u, y - shift[1]) : y - shift[1];
    four[0] += u, four[1] += v, four[2] = FUSE(u, u, four[2]), four[3] = FUSE(v, v, four[3]);
    two[0] += 1, two[1] = FUSE(u, v, two[1]);
#endif
}
