/* Matrix products in register tiles of LANES rows by a few vectors. */

#define TILE_VECTORS (LANES > 2 ? 3 : 6) /* the widest tile that fits the registers */

#if defined(FF_VECTORS) && defined(__clang__)
#define WHOLE_LOOP _Pragma("clang loop unroll(full)")
#elif defined(FF_VECTORS)
#define WHOLE_LOOP _Pragma("GCC unroll 8")
#else
#define WHOLE_LOOP
#endif

INLINE ptrdiff_t whole_vectors(ptrdiff_t length) { return (length + LANES - 1) / LANES; }

INLINE double *first_cache_line(const ff_array *scratch) {
    return (double *)scratch->data + (-(uintptr_t)scratch->data & 63) / 8;
}

/* The start of array[i, j]. */
INLINE void *inner_row(const ff_array *array, ptrdiff_t i, ptrdiff_t j) {
    return (char *)row(array, i) + j * array->strides[1];
}

/* out[i * pitch + v * LANES + lane] += the sum over r < depth of
 * a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width.
 * Meanwhile `depth` cache lines are fetched, from the address `ahead` on. */
INLINE void add_tile(int width, const double *a, ptrdiff_t a_step, ptrdiff_t a_gap, const double *b,
                     ptrdiff_t b_gap, ptrdiff_t depth, double *out, ptrdiff_t pitch,
                     uintptr_t ahead) {
    vec sums[LANES][TILE_VECTORS], right[TILE_VECTORS];
    WHOLE_LOOP for (int i = 0; i < LANES; i++)
        WHOLE_LOOP for (int v = 0; v < width; v++) sums[i][v] = splat(0);
    for (ptrdiff_t r = 0; r < depth; r++) {
        prefetch((const void *)(ahead + 64 * (uintptr_t)r));
        WHOLE_LOOP for (int v = 0; v < width; v++) right[v] = load(b + r * LANES + v * b_gap);
        WHOLE_LOOP for (int i = 0; i < LANES; i++) {
            vec left = splat(a[r * a_step + i * a_gap]);
            WHOLE_LOOP for (int v = 0; v < width; v++)
                sums[i][v] = multiply_add(left, right[v], sums[i][v]);
        }
    }
    WHOLE_LOOP for (int i = 0; i < LANES; i++)
        WHOLE_LOOP for (int v = 0; v < width; v++) {
            double *to = out + i * pitch + v * LANES;
            store(to, load(to) + sums[i][v]);
        }
}

/* add_tile for any width. */
INLINE void add_tiles(ptrdiff_t width, const double *a, ptrdiff_t a_step, ptrdiff_t a_gap,
                      const double *b, ptrdiff_t b_gap, ptrdiff_t depth, double *out,
                      ptrdiff_t pitch, uintptr_t ahead) {
    for (ptrdiff_t v = 0; v < width;) {
        const double *right = b + v * b_gap;
        double *to = out + v * LANES;
        if (width - v >= TILE_VECTORS) {
            add_tile(TILE_VECTORS, a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead);
            v += TILE_VECTORS;
        } else if (width - v >= 2) {
            add_tile(2, a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead);
            v += 2;
        } else {
            add_tile(1, a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead);
            v += 1;
        }
    }
}
