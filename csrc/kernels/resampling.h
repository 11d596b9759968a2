/* Drawing rows with and without replacement.
 * A word times the bound has an unbiased index in its high half, once the products whose low half
 * is below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019). */

INLINE int is_unbiased(uint64_t product, uint32_t bound) {
    return (uint32_t)product >= bound || (uint32_t)product >= (0u - bound) % bound;
}

/* Count how often each row is drawn. Returns one that was, or 0. */
INLINE ptrdiff_t count_draws(float *counts, ptrdiff_t rows, int64_t draws, uint64_t key,
                             uint64_t stream, uint64_t repeat) {
    _Alignas(64) uint32_t words[4 * PHILOX_BATCH];
    uint64_t position = 0, drawn = 0;
    memset(counts, 0, rows * sizeof *counts);
    while (draws > 0) {
        ptrdiff_t count = least(4 * PHILOX_BATCH, draws);
        position += philox_words(words, count, key, position, stream, repeat);
        draws -= count;
        for (ptrdiff_t k = 0; k < count; k++) {
            uint64_t product = words[k] * (uint64_t)rows;
            if (is_unbiased(product, (uint32_t)rows))
                counts[drawn = product >> 32] += 1;
            else
                draws++;
        }
    }
    return (ptrdiff_t)drawn;
}

static void resample_pairs(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
                           const ff_array *counts, const ff_array *sums) {
    const double *x = row(pairs, 0), *y = row(pairs, 1);
    float *times = counts->data;
    ptrdiff_t rows = pairs->shape[1];
    for (ptrdiff_t at = 0; at < sums->shape[1]; at++) {
        double draws = ((double *)row(sums, 0))[at];
        ptrdiff_t drawn = count_draws(times, rows, (int64_t)draws, key, stream, first + at);
        /* Around a row that was drawn, a constant resample has no spread at all. */
        double x0 = x[drawn], y0 = y[drawn];
        vec sx = splat(0), sy = sx, sxx = sx, sxy = sx, syy = sx;
        for (ptrdiff_t i = 0; i < rows; i += LANES) {
            vec weight = load_floats_first(times + i, rows - i);
            sx = multiply_add(weight, load_first(x + i, rows - i) - x0, sx);
            sy = multiply_add(weight, load_first(y + i, rows - i) - y0, sy);
        }
        double divisor = draws > 0 ? draws : 1, mx = total(sx) / divisor, my = total(sy) / divisor;
        for (ptrdiff_t i = 0; i < rows; i += LANES) {
            vec weight = load_floats_first(times + i, rows - i);
            vec dx = load_first(x + i, rows - i) - x0 - mx, dy = load_first(y + i, rows - i) - y0 - my;
            sxx = multiply_add(weight * dx, dx, sxx);
            sxy = multiply_add(weight * dx, dy, sxy);
            syy = multiply_add(weight * dy, dy, syy);
        }
        double found[7] = {x0, y0, mx, my, total(sxx), total(syy), total(sxy)};
        for (int field = 0; field < 7; field++) ((double *)row(sums, 1 + field))[at] = found[field];
    }
}

/* Fisher and Yates: each of the first `steps` places takes a value from itself or a later place. */
INLINE void shuffle_front(double *values, ptrdiff_t length, ptrdiff_t steps, uint64_t key,
                          uint64_t stream, uint64_t repeat) {
    _Alignas(64) uint32_t words[4 * PHILOX_BATCH];
    uint64_t position = 0;
    for (ptrdiff_t place = 0; place < steps;) {
        ptrdiff_t count = least(4 * PHILOX_BATCH, steps - place);
        position += philox_words(words, count, key, position, stream, repeat);
        for (ptrdiff_t k = 0; k < count; k++) {
            uint64_t bound = length - place, product = words[k] * bound;
            if (is_unbiased(product, (uint32_t)bound)) {
                double *other = values + place + (product >> 32), taken = *other;
                *other = values[place];
                values[place++] = taken;
            }
        }
    }
}

static void shuffle_products(int64_t key, int64_t stream, int64_t first, const ff_array *x,
                             const ff_array *pool, const ff_array *out) {
    const double *factors = x->data;
    double *values = pool->data;
    ptrdiff_t steps = x->shape[0];
    for (ptrdiff_t at = 0; at < out->shape[0]; at++) {
        shuffle_front(values, pool->shape[0], steps, key, stream, first + at);
        vec sum = splat(0);
        for (ptrdiff_t i = 0; i < steps; i += LANES)
            sum = multiply_add(load_first(factors + i, steps - i), load_first(values + i, steps - i), sum);
        ((double *)out->data)[at] += total(sum);
    }
}
