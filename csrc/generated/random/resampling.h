// Generated from fastfit/kernels/random/resampling.py by csrc/translate.py. Do not edit.
// Drawing rows with replacement.
//
// A word times the bound has an unbiased index in its high half, once the products whose low half is
// below 2^32 mod bound are skipped: Lemire, "Fast random integer generation in an interval" (2019).

// A word gives an index below rows^2, whose two digits are two draws: put them in its halves.
//
// A skipped word becomes 0. Returns how many of the first `count` were skipped.
INLINE int64_t words_to_digits(double *space, int64_t count, int64_t rows, int64_t threshold) {
    Bits skipped = splat_bits(0);
    Bits beyond = (counting_from(0) << (uint64_t)1) - (uint64_t)count;
    Bits factor = splat_bits(rows);
    for (int64_t k = 0; k < floor_divide(count + 1, 2); k += LANES) {
        Bits both = bits_of(load(space, k));
        Bits digits = splat_bits(0);
        UNROLLED for (int64_t half = 0; half < 2; half++) {
            Bits one = widening_product(both >> (uint64_t)(32 * half), factor);
            Bits other = widening_product(one, factor);
            Bits skip = ((other & (uint64_t)LOW_WORD) - (uint64_t)threshold) >> (uint64_t)63;
            digits |= ((((one >> (uint64_t)32) | ((other >> (uint64_t)32) << (uint64_t)16)) & (skip
                    - (uint64_t)1)) << (uint64_t)(32 * half));
            skipped += (skip & ((beyond + (uint64_t)half) >> (uint64_t)63));
        }
        store(space, k, from_bits(digits));
        beyond += (uint64_t)(2 * LANES);
    }
    return (int64_t)total(from_bits(skipped | bits_of(splat(0x1p52))) - 0x1p52);
}

// Count how often each row is drawn, and return one that was, or 0. `space` starts filled.
INLINE int64_t count_draws(float *counts, int64_t rows, int64_t threshold, int64_t draws, double
        *space, int64_t key, int64_t stream, int64_t repeat) {
    uint32_t *words = as_words(space);
    int64_t position = 0;
    int64_t last = 0;
    for (int64_t i = 0; i < rows; i++) {
        counts[i] = 0;
    }
    while (draws > 0) {
        int64_t count = min_int(WORD_BATCH, floor_divide(draws + 1, 2));
        if (position != 0) {
            philox_words(space, count, key, position, stream, repeat);
        }
        position += floor_divide(words_for(count), 4);
        int64_t skipped = words_to_digits(space, count, rows, threshold);
        for (int64_t k = 0; k < count; k++) {
            last = (int64_t)words[k] & LOW_WORD;
            counts[last & 65535] += (float)1;
            counts[last >> 16] += (float)1;
        }
        draws -= 2 * (count - skipped);
        if (skipped != 0) {
            counts[0] -= (float)(2 * skipped);
        }
    }
    // after an odd number
    if (draws != 0) {
        counts[last >> 16] -= (float)1;
    }
    return last & 65535;
}

typedef struct {
    Vec _0;
    Vec _1;
    Vec _2;
    Vec _3;
    Vec _4;
} Tuple_Vec_x5;

INLINE Tuple_Vec_x5 with_counted(Tuple_Vec_x5 sums, Vec weight, Vec u, Vec v) {
    Vec su = sums._0;
    Vec sv = sums._1;
    Vec uu = sums._2;
    Vec vv = sums._3;
    Vec uv = sums._4;
    Vec wu = weight * u;
    Vec wv = weight * v;
    return (Tuple_Vec_x5){su + wu, sv + wv, multiply_add(wu, u, uu), multiply_add(wv, v, vv),
            multiply_add(wu, v, uv)};
}

// Around (x0, y0). Two sets of sums take turns, as each waits for its last addition.
INLINE Tuple_Vec_x5 sum_counted(float *times, double *x, double *y, int64_t rows, double x0, double
        y0) {
    Vec zero = splat(0.0);
    int64_t whole = rows - floor_modulo(rows, 2 * LANES);
    Tuple_Vec_x5 a = (Tuple_Vec_x5){zero, zero, zero, zero, zero};
    Tuple_Vec_x5 b = a;
    for (int64_t i = 0; i < whole; i += 2 * LANES) {
        int64_t j = i + LANES;
        a = with_counted(a, load_real(MIXED(times, FF_REAL), i), load(x, i) - x0, load(y, i) - y0);
        b = with_counted(b, load_real(MIXED(times, FF_REAL), j), load(x, j) - x0, load(y, j) - y0);
    }
    for (int64_t i = whole; i < rows; i += LANES) {
        Vec u = load_first(x, i, rows - i) - x0;
        Vec v = load_first(y, i, rows - i) - y0;
        a = with_counted(a, load_first_real(MIXED(times, FF_REAL), i, rows - i), u, v);
    }
    return (Tuple_Vec_x5){a._0 + b._0, a._1 + b._1, a._2 + b._2, a._3 + b._3, a._4 + b._4};
}

typedef struct {
    double _0;
    double _1;
    double _2;
    double _3;
    double _4;
    double _5;
    double _6;
} Tuple_float_x7;

// Draw columns of `pairs` with replacement, for repeats `first` to `first` + m.
//
// pairs: (2, n), finite x and y, n from 1 to 2**15. counts: float32 (n,), left holding how
// often the last repeat drew each pair. sums: (8, m), whose row 0 gives the number of draws,
// from 0 to 2**24. The others take an origin for x and y, their means less that, and the
// centred sums of xx, yy and xy, which are exactly 0 for constant values.
static void resample_pairs(int64_t key, int64_t stream, int64_t first, ff_array pairs, ff_array
        counts, ff_array sums) {
    _Alignas(8 * LANES) double stack1_[WORD_SPACE];
    double *x = (double *)row(pairs, 0);
    double *y = (double *)row(pairs, 1);
    float *times = (float *)row(counts, 0);
    int64_t rows = pairs.shape[1];
    double *space = stack1_;
    double *buffer = space;
    double x0 = x[0];
    double y0 = y[0];
    int64_t threshold = floor_modulo(shift_left(1, 32), rows * rows);
    int64_t ready = 0;
    int64_t each = 0;
    for (int64_t at = 0; at < sums.shape[1]; at++) {
        double draws = AT2(double, sums, 0, at);
        double share = draws > 0.0 ? 1.0 / draws : 0.0;
        int64_t wanted = words_for(min_int(WORD_BATCH, floor_divide((int64_t)draws + 1, 2)));
        space = space + floor_divide(each, 2);
        ready -= 1;
        if (ready <= 0 || wanted != each) {
            space = buffer;
            each = wanted;
            ready = philox_openings(space, each, key, stream, first + at);
        }
        int64_t drawn = count_draws(times, rows, threshold, (int64_t)draws, space, key, stream,
                first + at);
        // The last origin mostly serves. Where centring would cancel digits, a drawn row comes
        // next, around which a constant resample has no spread at all, and then the mean.
        for (int64_t attempt = 0; attempt < 3; attempt++) {
            Tuple_Vec_x5 s = sum_counted(times, x, y, rows, x0, y0);
            double u = total(s._0);
            double v = total(s._1);
            double uu = total(s._2);
            double vv = total(s._3);
            double mx = u * share;
            double my = v * share;
            double xx = uu - mx * u;
            double yy = vv - my * v;
            if (attempt == 2 || (8.0 * xx >= uu && 8.0 * yy >= vv)) {
                Tuple_float_x7 found = (Tuple_float_x7){x0, y0, mx, my, xx, yy, total(s._4) - mx *
                        v};
                UNROLLED for (int64_t field = 0; field < 7; field++) {
                    AT2(double, sums, 1 + field, at) = (double[]){found._0, found._1, found._2,
                            found._3, found._4, found._5, found._6}[field];
                }
                break;
            }
            Tuple_float_x2 t1_ = attempt != 0 ? (Tuple_float_x2){x0 + mx, y0 + my} :
                    (Tuple_float_x2){x[drawn], y[drawn]};
            x0 = t1_._0;
            y0 = t1_._1;
        }
    }
}

// The two middle ranks of resamples `first` to `first` + m, from counts in sorted order.
//
// blocks: (b,), rows from 1 to 2**15, n in all. ends: (b + 1, m), the running sum from 0 to n of
// the draws from each block, which are those of `resample_pairs` with the block as its stream.
// order: (n,), the rows by rank. counts: float32 (n,), scratch. out: (m, 2).
static void resample_middles(int64_t key, int64_t first, ff_array blocks, ff_array ends, ff_array
        order, ff_array counts, ff_array out) {
    _Alignas(8 * LANES) double stack1_[WORD_SPACE];
    double *space = stack1_;
    float *times = (float *)row(counts, 0);
    int64_t *ranked = (int64_t *)row(order, 0);
    int64_t n = order.shape[0];
    for (int64_t at = 0; at < out.shape[0]; at++) {
        int64_t start = 0;
        for (int64_t block = 0; block < blocks.shape[0]; block++) {
            int64_t rows = AT1(int64_t, blocks, block);
            int64_t draws = AT2(int64_t, ends, block + 1, at) - AT2(int64_t, ends, block, at);
            philox_words(space, min_int(WORD_BATCH, floor_divide(draws + 1, 2)), key, 0, block,
                    first + at);
            int64_t threshold = floor_modulo(shift_left(1, 32), rows * rows);
            count_draws(times + start, rows, threshold, draws, space, key, block, first + at);
            start += rows;
        }
        int64_t rank = 0;
        int64_t seen = rank;
        for (int64_t side = 0; side < 2; side++) {
            while (seen <= floor_divide(n - 1 + side, 2)) {
                seen += (int64_t)times[ranked[rank]];
                rank += 1;
            }
            AT2(int64_t, out, at, side) = rank - 1;
        }
    }
}

// The draws of `resample_pairs` themselves, for repeats `first` to `first` + m.
//
// values: (n,), the bits of any 8-byte values, n from 1 to 2**15. ends: (2, m). out: (m, width),
// whose row k is filled from ends[0, k] up to ends[1, k].
static void draw_values(int64_t key, int64_t stream, int64_t first, ff_array values, ff_array ends,
        ff_array out) {
    _Alignas(8 * LANES) double stack1_[WORD_SPACE];
    double *space = stack1_;
    int64_t *source = (int64_t *)row(values, 0);
    int64_t rows = values.shape[0];
    uint32_t *words = as_words(space);
    int64_t threshold = floor_modulo(shift_left(1, 32), rows * rows);
    for (int64_t at = 0; at < out.shape[0]; at++) {
        int64_t *drawn = (int64_t *)row(out, at);
        int64_t place = AT2(int64_t, ends, 0, at);
        int64_t stop = AT2(int64_t, ends, 1, at);
        int64_t position = 0;
        while (place < stop) {
            int64_t count = min_int(WORD_BATCH, floor_divide(stop - place + 1, 2));
            philox_words(space, count, key, position, stream, first + at);
            position += floor_divide(words_for(count), 4);
            for (int64_t k = 0; k < count; k++) {
                int64_t one = ((int64_t)words[k] & LOW_WORD) * rows;
                int64_t other = (one & LOW_WORD) * rows;
                if ((other & LOW_WORD) >= threshold) {
                    // After an odd number of draws, the first of the two takes the last place.
                    drawn[min_int(place + 1, stop - 1)] = source[other >> 32];
                    drawn[place] = source[one >> 32];
                    place += 2;
                }
            }
        }
    }
}
