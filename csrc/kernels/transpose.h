/* Turn a square of LANES vectors, so that lane j of vector i becomes lane i of vector j. */
#ifndef FF_TRANSPOSE_H
#define FF_TRANSPOSE_H

INLINE void transpose_tile(vec tile[LANES]) {
#if LANES == 8
    vec pairs[8], fours[8];
    for (int k = 0; k < 8; k += 2) {
        pairs[k] = _mm512_unpacklo_pd(tile[k], tile[k + 1]);
        pairs[k + 1] = _mm512_unpackhi_pd(tile[k], tile[k + 1]);
    }
    for (int j = 0; j < 4; j++) {
        int k = j + (j & 2);
        fours[k] = _mm512_shuffle_f64x2(pairs[k], pairs[k + 2], 0x88);
        fours[k + 2] = _mm512_shuffle_f64x2(pairs[k], pairs[k + 2], 0xdd);
    }
    for (int k = 0; k < 4; k++) {
        tile[k] = _mm512_shuffle_f64x2(fours[k], fours[k + 4], 0x88);
        tile[k + 4] = _mm512_shuffle_f64x2(fours[k], fours[k + 4], 0xdd);
    }
#elif LANES == 4
    vec pairs[4] = {_mm256_unpacklo_pd(tile[0], tile[1]), _mm256_unpackhi_pd(tile[0], tile[1]),
                    _mm256_unpacklo_pd(tile[2], tile[3]), _mm256_unpackhi_pd(tile[2], tile[3])};
    for (int k = 0; k < 2; k++) {
        tile[k] = _mm256_permute2f128_pd(pairs[k], pairs[k + 2], 0x20);
        tile[k + 2] = _mm256_permute2f128_pd(pairs[k], pairs[k + 2], 0x31);
    }
#elif LANES == 2
    vec first = {tile[0][0], tile[1][0]}, second = {tile[0][1], tile[1][1]};
    tile[0] = first, tile[1] = second;
#else
    (void)tile;
#endif
}

#endif
