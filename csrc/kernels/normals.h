/* Standard normals: stored, or summed as they are drawn. */

enum { LONG_SAMPLE = 128 }; /* from this size on, the lanes share a sample */

/* The top 52 bits as a number from 1 to 2. */
INLINE vec one_to_two(bitvec bits) { return from_bits((bits >> 12) | BITS_OF_ONE); }

/* Box and Muller (1958). The angle covers half a circle, and one more bit picks the half. */
INLINE vec squared_radius(bitvec front) { return -2 * vector_log(one_to_two(front) - (1 - 0x1p-53)); }

INLINE vec signed_radius(vec square, bitvec back) { return from_bits(bits_of(root(square)) ^ (back << 63)); }

INLINE void two_normals(bitvec front, bitvec back, vec *even, vec *odd) {
    vec radius = signed_radius(squared_radius(front), back);
    vec half_angle = (one_to_two(back) - 1.5) * 1.5707963267948966;
    vec sine = vector_sine(half_angle, 8), twice = sine + sine;
    *even = radius * multiply_add(-twice, sine, splat(1));
    *odd = radius * (twice * vector_cosine(half_angle));
}

/* Add `count` vectors of pairs without forming them: their squares make up the radius, and
 * cos a + sin a = sqrt 2 sin(pi / 2 - |a - pi / 4|). */
INLINE void add_normal_pairs(const uint32_t *front, const uint32_t *back, ptrdiff_t count, vec *sum, vec *squares) {
    _Alignas(64) double radii[PHILOX_BATCH];
    for (ptrdiff_t k = 0; k < count; k++) store(radii + LANES * k, squared_radius(load_bits(front + 2 * LANES * k)));
    for (ptrdiff_t k = 0; k < count; k++) {
        bitvec bits = load_bits(back + 2 * LANES * k);
        vec square = load(radii + LANES * k), angle = (0.5 - magnitude(one_to_two(bits) - 1.75)) * 3.141592653589793;
        *sum = multiply_add(signed_radius(square + square, bits), vector_sine(angle, 11), *sum);
        *squares += square;
    }
}

static void fill_normals(int64_t key, const ff_array *out) {
    _Alignas(64) uint32_t front[2 * PHILOX_BATCH], back[2 * PHILOX_BATCH];
    ptrdiff_t odds = out->shape[0] / 2, evens = out->shape[0] - odds;
    double *values = out->data;
    for (ptrdiff_t done = 0; done < evens; done += PHILOX_BATCH) {
        ptrdiff_t count = (least(PHILOX_BATCH, evens - done) + LANES - 1) / LANES;
        philox_fill(front, back, count, key, counting_from(0), LANES, 0, splat_bits(done / PHILOX_BATCH));
        for (ptrdiff_t k = 0, at = done; k < count; k++, at += LANES) {
            vec even, odd;
            two_normals(load_bits(front + 2 * LANES * k), load_bits(back + 2 * LANES * k), &even, &odd);
            store_first(values + at, even, evens - at);
            store_first(values + evens + at, odd, odds - at);
        }
    }
}

static void draw_normals(int64_t key, const ff_array *sizes, int64_t first, int64_t start, int64_t stop,
                         const ff_array *out) {
    _Alignas(64) uint32_t front[2 * PHILOX_BATCH], back[2 * PHILOX_BATCH];
    ptrdiff_t repeats = out->shape[2];
    for (ptrdiff_t size = 0; size < sizes->shape[0]; size++) {
        int64_t n = ((const int64_t *)sizes->data)[size], draws = (stop < n ? stop : n) - start;
        double *means = (double *)((char *)row(out, 0) + size * out->strides[1]);
        double *spreads = (double *)((char *)row(out, 1) + size * out->strides[1]);
        int shared = n >= LONG_SAMPLE;
        int64_t step = shared ? LANES : 1, vectors = (draws + 2 * step - 1) / (2 * step);
        for (ptrdiff_t at = 0; at < repeats; at += shared ? 1 : LANES) {
            bitvec position = shared ? counting_from(start / 2) : splat_bits(start / 2);
            bitvec repeat = shared ? splat_bits(first + at) : counting_from(first + at);
            vec left = (double)draws - (shared ? 2 * lane_numbers() : splat(0));
            vec origin = splat(0), sum = splat(0), squares = splat(0);
            for (int64_t done = 0; done < vectors; done += PHILOX_BATCH / LANES) {
                ptrdiff_t count = least(PHILOX_BATCH / LANES, vectors - done);
                philox_fill(front, back, count, key, position + (uint64_t)(done * step), step, n, repeat);
                ptrdiff_t whole = shared ? least(count, draws / (2 * LANES) - done) : 0;
                add_normal_pairs(front, back, whole, &sum, &squares);
                left -= 2.0 * step * whole;
                for (ptrdiff_t k = whole; k < count; k++, left -= 2.0 * step) {
                    vec even, odd;
                    two_normals(load_bits(front + 2 * LANES * k), load_bits(back + 2 * LANES * k), &even, &odd);
                    /* A short sample may lie far from 0 for its spread; a long one does not. */
                    if (!shared && done + k == 0) origin = even;
                    even = where(less(splat(0), left), even - origin, splat(0));
                    odd = where(less(splat(1), left), odd - origin, splat(0));
                    sum += even + odd;
                    squares += multiply_add(even, even, odd * odd);
                }
            }
            if (shared) sum = splat(total(sum)), squares = splat(total(squares));
            vec offset = sum / (double)draws;
            store_first(means + at, origin + offset, shared ? 1 : repeats - at);
            store_first(spreads + at, squares - offset * sum, shared ? 1 : repeats - at);
        }
    }
}
