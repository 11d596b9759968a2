/* Drawing rows without replacement, with indices as in resampling.h. */

enum { CACHED_POOL = 1 << 18, SHUFFLE_LOOKAHEAD = 128 }; /* in a longer pool, values are prefetched */

/* Turn words into indices below bound, bound - 1, ... Returns how many, less those skipped. */
INLINE ptrdiff_t words_to_picks(const uint32_t *words, ptrdiff_t count, uint64_t bound, uint32_t *picks) {
    bitvec bounds = bound - (counting_from(0) << 1), doubts = splat_bits(0);
    for (ptrdiff_t k = 0; k < count; k += 2 * LANES, bounds -= 2 * LANES) {
        bitvec both = load_bits(words + k);
        bitvec even = widening_product(both, bounds), odd = widening_product(both >> 32, bounds - 1);
        doubts |= ((even & LOW_WORD) - bounds) | ((odd & LOW_WORD) - (bounds - 1));
        store_bits(picks + k, (even >> 32) | (odd & ~LOW_WORD));
    }
    /* Only a low half below its bound can be one to skip, and those are rare. */
    if (!lane_bits(less(from_bits((doubts >> 63 << 63) | BITS_OF_ONE), splat(0)))) return count;
    ptrdiff_t picked = 0;
    for (ptrdiff_t k = 0; k < count; k++) {
        uint64_t left = bound - picked, product = words[k] * left, low = product & LOW_WORD;
        if (low >= left || low >= (LOW_WORD + 1) % left) picks[picked++] = (uint32_t)(product >> 32);
    }
    return picked;
}

/* Fisher and Yates: each place takes a value from itself or a later place, and is then final. */
INLINE double swapped_product(const double *factors, double *values, const uint32_t *picks,
                              ptrdiff_t count, int far) {
    double sum = 0;
    for (ptrdiff_t k = 0; far && k < least(SHUFFLE_LOOKAHEAD, count); k++) prefetch(values + k + picks[k]);
    for (ptrdiff_t k = 0; k < count; k++) {
        ptrdiff_t ahead = k + SHUFFLE_LOOKAHEAD;
        if (far && ahead < count) prefetch(values + ahead + picks[ahead]);
        double *other = values + k + picks[k], taken = *other;
        *other = values[k];
        values[k] = taken;
        sum += factors[k] * taken;
    }
    return sum;
}

static void shuffle_products(int64_t key, int64_t stream, int64_t first, const ff_array *x,
                             const ff_array *pool, const ff_array *out) {
    _Alignas(64) uint32_t buffer[4 * PHILOX_BATCH], picks[4 * PHILOX_BATCH];
    const double *factors = x->data;
    double *values = pool->data;
    uint32_t *words = buffer;
    ptrdiff_t steps = x->shape[0], length = pool->shape[0], opening = least(4 * PHILOX_BATCH, steps);
    for (ptrdiff_t at = 0, ready = 0; at < out->shape[0]; at++, ready--, words += words_for(opening)) {
        if (!ready) ready = philox_openings(words = buffer, opening, key, stream, first + at);
        for (ptrdiff_t place = 0, position = 0, count; place < steps; place += count) {
            count = least(4 * PHILOX_BATCH, steps - place);
            if (position) philox_words(words, count, key, position, stream, first + at);
            position += words_for(count) / 4;
            count = words_to_picks(words, count, length - place, picks);
            ((double *)out->data)[at] += length > CACHED_POOL
                                             ? swapped_product(factors + place, values + place, picks, count, 1)
                                             : swapped_product(factors + place, values + place, picks, count, 0);
        }
    }
}

static void count_tails(const ff_array *values, double low, double high, const ff_array *out) {
    double *r = values->data;
    vec below = splat(0), above = splat(0);
    for (ptrdiff_t at = 0, left = values->shape[0]; left > 0; at += LANES, left -= LANES) {
        vec value = load_first(r + at, left), one = where(first_lanes(left), splat(1), splat(0));
        value = where(less(value, splat(-1)), splat(-1), where(less(splat(1), value), splat(1), value));
        below += where(at_most(value, splat(high)), one, splat(0));
        above += where(at_most(splat(low), value), one, splat(0));
        store_first(r + at, value, left);
    }
    ((double *)out->data)[0] = total(below), ((double *)out->data)[1] = total(above);
}
