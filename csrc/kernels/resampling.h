/* Drawing rows with and without replacement.
 * A word times the bound has an unbiased index in its high half, once the products whose low half
 * is below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019). */

/* Count how often each row is drawn, and return one that was, or 0.
 * A word gives an index below rows^2, whose two digits are two draws. */
INLINE ptrdiff_t count_draws(float *counts, uint64_t rows, int64_t draws, uint64_t key,
                             uint64_t stream, uint64_t repeat) {
    _Alignas(64) uint32_t words[4 * PHILOX_BATCH];
    uint32_t square = (uint32_t)(rows * rows), threshold = (0u - square) % square;
    uint64_t position = 0, drawn = 0, spare = 0;
    memset(counts, 0, rows * sizeof *counts);
    while (draws > 0) {
        ptrdiff_t count = least(4 * PHILOX_BATCH, (draws + 1) / 2);
        position += philox_words(words, count, key, position, stream, repeat);
        draws -= 2 * count;
        for (ptrdiff_t k = 0; k < count; k++) {
            uint64_t one = words[k] * rows, other = (one & LOW_WORD) * rows;
            if ((uint32_t)other >= threshold)
                counts[drawn = one >> 32] += 1, counts[spare = other >> 32] += 1;
            else
                draws += 2;
        }
    }
    counts[spare] += (float)draws; /* -1 after an odd number */
    return (ptrdiff_t)drawn;
}

typedef struct {
    vec u, v, uu, vv, uv;
} counted_sums;

/* Add the first `count` lanes, around the origin (x0, y0). */
INLINE void add_counted(counted_sums *sums, const float *times, const double *x, const double *y,
                        double x0, double y0, ptrdiff_t count) {
    int whole = count == LANES;
    vec weight = whole ? load_floats(times) : load_floats_first(times, count);
    vec u = (whole ? load(x) : load_first(x, count)) - x0, wu = weight * u;
    vec v = (whole ? load(y) : load_first(y, count)) - y0, wv = weight * v;
    sums->u += wu, sums->v += wv;
    sums->uu = multiply_add(wu, u, sums->uu);
    sums->vv = multiply_add(wv, v, sums->vv);
    sums->uv = multiply_add(wu, v, sums->uv);
}

static void resample_pairs(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
                           const ff_array *counts, const ff_array *sums) {
    const double *x = row(pairs, 0), *y = row(pairs, 1);
    float *times = counts->data;
    ptrdiff_t rows = pairs->shape[1], whole = rows - rows % LANES;
    double x0 = x[0], y0 = y[0];
    for (ptrdiff_t at = 0; at < sums->shape[1]; at++) {
        double draws = ((double *)row(sums, 0))[at], share = draws > 0 ? 1 / draws : 0;
        ptrdiff_t drawn = count_draws(times, rows, (int64_t)draws, key, stream, first + at);
        /* The last origin mostly serves. Where centring would cancel digits, a drawn row comes
         * next, around which a constant resample has no spread at all, and then the mean. */
        for (int attempt = 0;; attempt++) {
            counted_sums s = {splat(0), splat(0), splat(0), splat(0), splat(0)};
            for (ptrdiff_t i = 0; i < whole; i += LANES) add_counted(&s, times + i, x + i, y + i, x0, y0, LANES);
            add_counted(&s, times + whole, x + whole, y + whole, x0, y0, rows % LANES);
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

/* Fisher and Yates: each place takes a value from itself or a later place, and is then final. */
static void shuffle_products(int64_t key, int64_t stream, int64_t first, const ff_array *x,
                             const ff_array *pool, const ff_array *out) {
    _Alignas(64) uint32_t words[4 * PHILOX_BATCH];
    const double *factors = x->data;
    double *values = pool->data;
    uint64_t steps = x->shape[0], length = pool->shape[0];
    for (ptrdiff_t at = 0; at < out->shape[0]; at++) {
        for (uint64_t place = 0, position = 0; place < steps;) {
            ptrdiff_t count = least(4 * PHILOX_BATCH, steps - place);
            position += philox_words(words, count, key, position, stream, first + at);
            double sum = 0;
            for (ptrdiff_t k = 0; k < count; k++) {
                uint64_t bound = length - place, product = words[k] * bound;
                uint32_t low = (uint32_t)product;
                if (low < bound && low < (LOW_WORD + 1) % bound) continue;
                double *other = values + place + (product >> 32), taken = *other;
                *other = values[place];
                values[place] = taken;
                sum += factors[place++] * taken;
            }
            ((double *)out->data)[at] += sum;
        }
    }
}
