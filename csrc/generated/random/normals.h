// Generated from fastfit/kernels/random/normals.py by csrc/translate.py. Do not edit.
// Standard normals: stored, or summed as they are drawn.

// The top 52 bits as a number from 1 to 2.
INLINE Vec one_to_two(Bits bits) {
    return from_bits((bits >> (uint64_t)12) | (uint64_t)BITS_OF_ONE);
}

INLINE Vec squared_radius(Bits front) {
    return -2.0 * vector_log(one_to_two(front) - (1.0 - 0x1p-53));
}

INLINE Vec signed_radius(Vec square, Bits back) {
    return from_bits(bits_of(root(square)) ^ (back << (uint64_t)63));
}

// Box and Muller (1958). The angle covers half a circle, and one more bit picks the half.
INLINE Tuple_Vec_x2 two_normals(Bits front, Bits back) {
    Vec radius = signed_radius(squared_radius(front), back);
    Vec half_angle = (one_to_two(back) - 1.5) * (3.141592653589793 / 2.0);
    Vec sine = vector_sine(half_angle);
    Vec twice = sine + sine;
    return (Tuple_Vec_x2){radius * multiply_add(-twice, sine, splat(1.0)), radius * (twice *
            vector_cosine(half_angle))};
}

// Add `count` vectors of pairs without forming them: their squares make up the radius, and
// cos a + sin a = sqrt 2 sin(pi / 2 - |a - pi / 4|).
INLINE Tuple_Vec_x2 normals_with_pairs(double *front, double *back, int64_t count, Vec sums, Vec
        squares) {
    _Alignas(8 * LANES) double stack1_[BATCH];
    double *radii = stack1_;
    for (int64_t i = 0; i < LANES * count; i += LANES) {
        store(radii, i, squared_radius(bits_of(load(front, i))));
    }
    for (int64_t i = 0; i < LANES * count; i += LANES) {
        Vec square = load(radii, i);
        Bits bits = bits_of(load(back, i));
        Vec angle = (0.5 - magnitude(one_to_two(bits) - 1.75)) * 3.141592653589793;
        sums = multiply_add(signed_radius(square + square, bits), wide_sine(angle), sums);
        squares += square;
    }
    return (Tuple_Vec_x2){sums, squares};
}

// Fill `out`, (n,), with standard normals.
//
// Values j and ceil(n / 2) + j come from the counter (j mod 256, 0, j div 256).
static void fill_normals(int64_t key, ff_array out) {
    _Alignas(8 * LANES) double stack1_[BATCH];
    _Alignas(8 * LANES) double stack2_[BATCH];
    double *front = stack1_;
    double *back = stack2_;
    int64_t odds = floor_divide(out.shape[0], 2);
    int64_t evens = out.shape[0] - odds;
    for (int64_t done = 0; done < evens; done += BATCH) {
        int64_t count = floor_divide(min_int(BATCH, evens - done) + LANES - 1, LANES);
        philox_fill(front, back, count, key, counting_from(0), LANES, 0,
                splat_bits(floor_divide(done, BATCH)));
        for (int64_t i = 0; i < LANES * count; i += LANES) {
            Tuple_Vec_x2 t1_ = two_normals(bits_of(load(front, i)), bits_of(load(back, i)));
            Vec even = t1_._0;
            Vec odd = t1_._1;
            store_first((double *)row(out, 0), done + i, even, evens - done - i);
            store_first((double *)row(out, 0), evens + done + i, odd, odds - done - i);
        }
    }
}

// from this size on, the lanes share a sample
#define LONG_SAMPLE 128

// Draw values `start` to min(`stop`, n) of a sample of standard normals, for each size n.
//
// sizes: int64 (k,), above `start` and below 2**32. `start` is even, and below `stop`.
// out: (2, k, m), the mean and the centred sum of squares of repeats `first` to `first` + m.
// Values 2 j and 2 j + 1 come from the counter (j, n, repeat).
static void draw_normals(int64_t key, ff_array sizes, int64_t first, int64_t start, int64_t stop,
        ff_array out) {
    _Alignas(8 * LANES) double stack1_[BATCH];
    _Alignas(8 * LANES) double stack2_[BATCH];
    double *front = stack1_;
    double *back = stack2_;
    int64_t repeats = out.shape[2];
    for (int64_t size = 0; size < sizes.shape[0]; size++) {
        int64_t n = AT1(int64_t, sizes, size);
        int64_t draws = min_int(stop, n) - start;
        bool shared = n >= LONG_SAMPLE;
        int64_t step = shared ? LANES : 1;
        int64_t vectors = floor_divide(draws + 2 * step - 1, 2 * step);
        for (int64_t turn = 0, turn_end_ = shared ? repeats : whole_vectors(repeats); turn <
                turn_end_; turn++) {
            int64_t at = shared ? turn : turn * LANES;
            Bits position = shared ? counting_from(floor_divide(start, 2)) :
                    splat_bits(floor_divide(start, 2));
            Bits repeat = shared ? splat_bits(first + at) : counting_from(first + at);
            Vec left = (double)draws - (shared ? 2.0 * lane_numbers() : splat(0.0));
            Vec origin = splat(0.0);
            Vec sums = origin;
            Vec squares = origin;
            for (int64_t done = 0; done < vectors; done += BATCH / LANES) {
                int64_t count = min_int(BATCH / LANES, vectors - done);
                philox_fill(front, back, count, key, position + (uint64_t)(done * step), step, n,
                        repeat);
                int64_t whole = shared ? min_int(count, floor_divide(draws, 2 * LANES) - done) : 0;
                Tuple_Vec_x2 t1_ = normals_with_pairs(front, back, whole, sums, squares);
                sums = t1_._0;
                squares = t1_._1;
                left -= 2.0 * (double)step * (double)whole;
                for (int64_t k = whole; k < count; k++) {
                    int64_t i = LANES * k;
                    Tuple_Vec_x2 t2_ = two_normals(bits_of(load(front, i)), bits_of(load(back, i)));
                    Vec even = t2_._0;
                    Vec odd = t2_._1;
                    // A short sample may lie far from 0 for its spread; a long one does not.
                    if (!shared && done + k == 0) {
                        origin = even;
                    }
                    even = where(less(splat(0.0), left), even - origin, splat(0.0));
                    odd = where(less(splat(1.0), left), odd - origin, splat(0.0));
                    sums += (even + odd);
                    squares += multiply_add(even, even, odd * odd);
                    left -= 2.0 * (double)step;
                }
            }
            if (shared) {
                sums = splat(total(sums));
                squares = splat(total(squares));
            }
            Vec offset = sums / (double)draws;
            int64_t filled = shared ? 1 : repeats - at;
            store_first(inner_row(out, 0, size), at, origin + offset, filled);
            store_first(inner_row(out, 1, size), at, squares - offset * sums, filled);
        }
    }
}
