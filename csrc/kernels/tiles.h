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

/* The values that lie `step` bytes apart. Lanes past `count` repeat the last one. */
INLINE vec load_lanes(const void *from, ptrdiff_t itemsize, ptrdiff_t step, ptrdiff_t count) {
    vec value = splat(0);
    WHOLE_LOOP for (int lane = 0; lane < LANES; lane++)
        LANE(value, lane) =
            real_at((const char *)from + least(lane, count - 1) * step, itemsize, 0);
    return value;
}

/* The reverse, for a value whose lanes past `count` repeat the last one. */
INLINE void store_lanes(double *to, ptrdiff_t step, vec value, ptrdiff_t count) {
    WHOLE_LOOP for (int lane = 0; lane < LANES; lane++)
        *(double *)((char *)to + least(lane, count - 1) * step) = LANE(value, lane);
}

/* array[first + lane].flat[index], where each member lies in one piece. */
INLINE vec of_members(const ff_array *array, ptrdiff_t first, ptrdiff_t index) {
    return load_lanes((double *)row(array, first) + index, 8, array->strides[0],
                      array->shape[0] - first);
}

INLINE void to_members(const ff_array *array, ptrdiff_t first, ptrdiff_t index, vec value) {
    store_lanes((double *)row(array, first) + index, array->strides[0], value,
                array->shape[0] - first);
}

/* Lane i gets lane i + k mod LANES. */
INLINE vec rotated(vec value, int k) {
    vec turned = value;
    WHOLE_LOOP for (int lane = 0; lane < LANES; lane++)
        LANE(turned, lane) = LANE(value, (lane + k) % LANES);
    return turned;
}

/* Memory to fetch evenly during the products: `count` spans of 1024 bytes, which lie `gap` bytes
 * apart or at `offsets`. Each row of a block of products moves on by `pace` bytes. */
typedef struct {
    uintptr_t start;
    ptrdiff_t count, gap, pace, done;
    const int64_t *offsets;
} spans;

INLINE spans no_spans(const void *cached) { return (spans){(uintptr_t)cached, 0, 0, 0, 0, NULL}; }

/* Spans with so many bytes for each row of so many blocks. */
INLINE spans paced_spans(uintptr_t start, ptrdiff_t count, ptrdiff_t gap, const int64_t *offsets,
                         ptrdiff_t bytes, ptrdiff_t blocks) {
    ptrdiff_t pace = blocks ? least((bytes + blocks - 1) / blocks, 64) : 0;
    return (spans){start, count, gap, pace, 0, offsets};
}

/* Where up to 16 rows of `width` blocks start to fetch. */
INLINE uintptr_t take_span(spans *next, int width, ptrdiff_t rows) {
    ptrdiff_t span = next->done >> 10, within = next->done & 1023;
    next->done += least(rows, 16) * least(width * next->pace, 64);
    if (span >= next->count) return next->start;
    return next->start +
           (uintptr_t)((next->offsets ? next->offsets[span] : span * next->gap) + within);
}

/* out[i * pitch + v * LANES + lane] += the sum over r < depth of
 * a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width. */
INLINE void add_tile(int width, const double *a, ptrdiff_t a_step, ptrdiff_t a_gap, const double *b,
                     ptrdiff_t b_gap, ptrdiff_t depth, double *out, ptrdiff_t pitch, spans *next) {
    vec sums[LANES][TILE_VECTORS], right[TILE_VECTORS];
    uintptr_t pace = (uintptr_t)least(width * next->pace, 64);
    WHOLE_LOOP for (int i = 0; i < LANES; i++)
        WHOLE_LOOP for (int v = 0; v < width; v++) sums[i][v] = splat(0);
    for (ptrdiff_t first = 0; first < depth; first += 16) {
        uintptr_t ahead = take_span(next, width, depth - first);
        for (ptrdiff_t r = first; r < least(first + 16, depth); r++, ahead += pace) {
            prefetch((const void *)ahead);
            WHOLE_LOOP for (int v = 0; v < width; v++) right[v] = load(b + r * LANES + v * b_gap);
            WHOLE_LOOP for (int i = 0; i < LANES; i++) {
                vec left = splat(a[r * a_step + i * a_gap]);
                WHOLE_LOOP for (int v = 0; v < width; v++)
                    sums[i][v] = multiply_add(left, right[v], sums[i][v]);
            }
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
                      ptrdiff_t pitch, spans *next) {
    for (ptrdiff_t v = 0; v < width;) {
        const double *right = b + v * b_gap;
        double *to = out + v * LANES;
        if (width - v >= TILE_VECTORS) {
            add_tile(TILE_VECTORS, a, a_step, a_gap, right, b_gap, depth, to, pitch, next);
            v += TILE_VECTORS;
        } else if (width - v >= 2) {
            add_tile(2, a, a_step, a_gap, right, b_gap, depth, to, pitch, next);
            v += 2;
        } else {
            add_tile(1, a, a_step, a_gap, right, b_gap, depth, to, pitch, next);
            v += 1;
        }
    }
}
