/* Drawing rows with replacement.
 * A word times the bound has an unbiased index in its high half, once the products whose low half
 * is below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019). */

/* A word gives an index below rows^2, whose two digits are two draws: put them in its halves.
 * A skipped word becomes 0. Returns how many of the first `count` were skipped. */
INLINE ptrdiff_t words_to_digits(uint32_t *words, ptrdiff_t count, uint64_t rows, uint64_t threshold) {
    bitvec skipped = splat_bits(0), beyond = (counting_from(0) << 1) - (uint64_t)count;
    for (ptrdiff_t k = 0; k < count; k += 2 * LANES, beyond += 2 * LANES) {
        bitvec both = load_bits(words + k), digits = splat_bits(0);
        for (uint64_t half = 0; half < 2; half++) {
            bitvec one = widening_product(both >> 32 * half, splat_bits(rows));
            bitvec other = widening_product(one, splat_bits(rows));
            bitvec skip = ((other & LOW_WORD) - threshold) >> 63;
            digits |= (((one >> 32) | (other >> 32 << 16)) & (skip - 1)) << 32 * half;
            skipped += skip & ((beyond + half) >> 63);
        }
        store_bits(words + k, digits);
    }
    return (ptrdiff_t)total(from_bits(skipped | bits_of(splat(0x1p52))) - 0x1p52);
}

INLINE ptrdiff_t words_to_draw(int64_t draws) { return least(4 * PHILOX_BATCH, (draws + 1) / 2); }

/* Count how often each row is drawn, and return one that was, or 0. The first words are at hand. */
INLINE ptrdiff_t count_draws(float *counts, uint64_t rows, uint64_t threshold, int64_t draws,
                             uint32_t *words, uint64_t key, uint64_t stream, uint64_t repeat) {
    uint64_t position = 0, last = 0;
    memset(counts, 0, rows * sizeof *counts);
    while (draws > 0) {
        ptrdiff_t count = words_to_draw(draws);
        if (position) philox_words(words, count, key, position, stream, repeat);
        position += words_for(count) / 4;
        ptrdiff_t skipped = words_to_digits(words, count, rows, threshold);
        for (ptrdiff_t k = 0; k < count; k++) last = words[k], counts[last & 0xFFFF] += 1, counts[last >> 16] += 1;
        draws -= 2 * count;
        if (skipped) counts[0] -= (float)(2 * skipped), draws += 2 * skipped;
    }
    if (draws) counts[last >> 16] -= 1; /* after an odd number */
    return last & 0xFFFF;
}

typedef struct {
    vec u, v, uu, vv, uv;
} counted_sums;

INLINE void add_counted(counted_sums *sums, vec weight, vec u, vec v) {
    vec wu = weight * u, wv = weight * v;
    sums->u += wu, sums->v += wv;
    sums->uu = multiply_add(wu, u, sums->uu);
    sums->vv = multiply_add(wv, v, sums->vv);
    sums->uv = multiply_add(wu, v, sums->uv);
}

/* Around the origin (x0, y0). Two sets of sums take turns, as each waits for its last addition. */
INLINE counted_sums sum_counted(const float *times, const double *x, const double *y, ptrdiff_t rows,
                                double x0, double y0) {
    counted_sums a = {splat(0), splat(0), splat(0), splat(0), splat(0)}, b = a;
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= rows; i += 2 * LANES) {
        add_counted(&a, load_floats(times + i), load(x + i) - x0, load(y + i) - y0);
        add_counted(&b, load_floats(times + i + LANES), load(x + i + LANES) - x0, load(y + i + LANES) - y0);
    }
    for (; i < rows; i += LANES)
        add_counted(&a, load_floats_first(times + i, rows - i), load_first(x + i, rows - i) - x0,
                    load_first(y + i, rows - i) - y0);
    return (counted_sums){a.u + b.u, a.v + b.v, a.uu + b.uu, a.vv + b.vv, a.uv + b.uv};
}

static void resample_pairs(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
                           const ff_array *counts, const ff_array *sums) {
    _Alignas(64) uint32_t buffer[4 * PHILOX_BATCH];
    uint32_t *words = buffer;
    const double *x = row(pairs, 0), *y = row(pairs, 1);
    float *times = counts->data;
    ptrdiff_t rows = pairs->shape[1];
    uint64_t threshold = (LOW_WORD + 1) % (uint64_t)(rows * rows);
    double x0 = x[0], y0 = y[0];
    for (ptrdiff_t at = 0, ready = 0, each = 0; at < sums->shape[1]; at++, ready--, words += each) {
        double draws = ((double *)row(sums, 0))[at], share = draws > 0 ? 1 / draws : 0;
        ptrdiff_t wanted = words_for(words_to_draw((int64_t)draws));
        if (!ready || wanted != each) ready = philox_openings(words = buffer, each = wanted, key, stream, first + at);
        ptrdiff_t drawn = count_draws(times, rows, threshold, (int64_t)draws, words, key, stream, first + at);
        /* The last origin mostly serves. Where centring would cancel digits, a drawn row comes
         * next, around which a constant resample has no spread at all, and then the mean. */
        for (int attempt = 0;; attempt++) {
            counted_sums s = sum_counted(times, x, y, rows, x0, y0);
            double u = total(s.u), v = total(s.v), uu = total(s.uu), vv = total(s.vv);
            double mx = u * share, my = v * share, xx = uu - mx * u, yy = vv - my * v;
            if (attempt == 2 || (8 * xx >= uu && 8 * yy >= vv)) {
                double found[7] = {x0, y0, mx, my, xx, yy, total(s.uv) - mx * v};
                for (int field = 0; field < 7; field++) ((double *)row(sums, 1 + field))[at] = found[field];
                break;
            }
            x0 = attempt ? x0 + mx : x[drawn], y0 = attempt ? y0 + my : y[drawn];
        }
    }
}
