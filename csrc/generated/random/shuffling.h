// Generated from fastfit/kernels/random/shuffling.py by csrc/translate.py. Do not edit.
// Drawing rows without replacement, with indices as in resampling.py.

// Turn words into indices below bound, bound - 1, ... Returns how many, less those skipped.
INLINE int64_t words_to_picks(double *space, int64_t count, int64_t bound, double *pick_space) {
    Bits bounds = (uint64_t)bound - (counting_from(0) << (uint64_t)1);
    Bits doubts = splat_bits(0);
    for (int64_t k = 0; k < floor_divide(count + 1, 2); k += LANES) {
        Bits both = bits_of(load(space, k));
        Bits even = widening_product(both, bounds);
        Bits odd = widening_product(both >> (uint64_t)32, bounds - (uint64_t)1);
        doubts |= (((even & (uint64_t)LOW_WORD) - bounds) | ((odd & (uint64_t)LOW_WORD) - (bounds -
                (uint64_t)1)));
        store(pick_space, k, from_bits((even >> (uint64_t)32) | ((odd >> (uint64_t)32) <<
                (uint64_t)32)));
        bounds -= (uint64_t)(2 * LANES);
    }
    // Only a low half below its bound can be one to skip, and those are rare.
    if (!(lane_bits(less(from_bits(((doubts >> (uint64_t)63) << (uint64_t)63) |
            (uint64_t)BITS_OF_ONE), splat(0.0))) != 0)) {
        return count;
    }
    uint32_t *words = as_words(space);
    uint32_t *picks = as_words(pick_space);
    int64_t picked = 0;
    for (int64_t k = 0; k < count; k++) {
        int64_t left = bound - picked;
        int64_t product = lanes_signed((uint64_t)(int64_t)words[k] * (uint64_t)left);
        int64_t low = product & LOW_WORD;
        if (low >= left || low >= floor_modulo(shift_left(1, 32), left)) {
            picks[picked] = product >> 32;
            picked += 1;
        }
    }
    return picked;
}

// in a longer pool, values are prefetched
#define LOOKAHEAD 128

// Fisher and Yates: each place takes its own or a later value, and is then final.
INLINE double swapped_product(double *factors, double *values, uint32_t *picks, int64_t count, bool
        far_) {
    double products = 0.0;
    for (int64_t k = 0; k < (far_ ? min_int(LOOKAHEAD, count) : 0); k++) {
        prefetch(values, k + (int64_t)picks[k]);
    }
    for (int64_t k = 0; k < count; k++) {
        if (far_ && k + LOOKAHEAD < count) {
            prefetch(values, k + LOOKAHEAD + (int64_t)picks[k + LOOKAHEAD]);
        }
        int64_t other = k + (int64_t)picks[k];
        double taken = values[other];
        values[other] = values[k];
        values[k] = taken;
        products += factors[k] * taken;
    }
    return products;
}

// in a longer pool, values are prefetched
#define CACHED_POOL 262144

// For repeats `first` to `first` + m, shuffle `pool` and add x @ pool[:n] to `out`.
//
// x: (n,). pool: at least n and fewer than 2**32 values; each repeat starts from the order
// that the last one left, and fills the first n places at random. out: (m,).
static void shuffle_products(int64_t key, int64_t stream, int64_t first, ff_array x, ff_array pool,
        ff_array out) {
    _Alignas(8 * LANES) double stack1_[WORD_SPACE];
    _Alignas(8 * LANES) double stack2_[WORD_SPACE];
    double product = {0};
    double *space = stack1_;
    double *buffer = space;
    double *pick_space = stack2_;
    int64_t opening = min_int(WORD_BATCH, x.shape[0]);
    int64_t ready = 0;
    uint32_t *picks = as_words(pick_space);
    for (int64_t at = 0; at < out.shape[0]; at++) {
        space = space + floor_divide(words_for(opening), 2);
        ready -= 1;
        if (ready <= 0) {
            space = buffer;
            ready = philox_openings(buffer, opening, key, stream, first + at);
        }
        int64_t place = 0;
        int64_t position = place;
        while (place < x.shape[0]) {
            int64_t count = min_int(WORD_BATCH, x.shape[0] - place);
            if (position != 0) {
                philox_words(space, count, key, position, stream, first + at);
            }
            position += floor_divide(words_for(count), 4);
            count = words_to_picks(space, count, pool.shape[0] - place, pick_space);
            double *factors = (double *)row(x, 0) + place;
            double *values = (double *)row(pool, 0) + place;
            if (pool.shape[0] > CACHED_POOL) {
                product = swapped_product(factors, values, picks, count, true);
            } else {
                product = swapped_product(factors, values, picks, count, false);
            }
            AT1(double, out, at) += product;
            place += count;
        }
    }
}

// The orders of `shuffle_products` themselves, for repeats `first` to `first` + m.
//
// pool: as there, but the bits of any 8-byte values. out: (m, n), for pool[:n] after each repeat.
static void shuffle_values(int64_t key, int64_t stream, int64_t first, ff_array pool, ff_array out)
        {
    _Alignas(8 * LANES) double stack1_[WORD_SPACE];
    _Alignas(8 * LANES) double stack2_[WORD_SPACE];
    double *space = stack1_;
    double *pick_space = stack2_;
    int64_t *values = (int64_t *)row(pool, 0);
    uint32_t *picks = as_words(pick_space);
    for (int64_t at = 0; at < out.shape[0]; at++) {
        int64_t *order = (int64_t *)row(out, at);
        int64_t place = 0;
        int64_t position = 0;
        while (place < out.shape[1]) {
            int64_t count = min_int(WORD_BATCH, out.shape[1] - place);
            philox_words(space, count, key, position, stream, first + at);
            position += floor_divide(words_for(count), 4);
            for (int64_t k = 0, k_end_ = words_to_picks(space, count, pool.shape[0] - place,
                    pick_space); k < k_end_; k++) {
                int64_t other = place + (int64_t)picks[k];
                int64_t taken = values[other];
                values[other] = values[place];
                int64_t t1_ = taken;
                values[place] = t1_;
                order[place] = t1_;
                place += 1;
            }
        }
    }
}
