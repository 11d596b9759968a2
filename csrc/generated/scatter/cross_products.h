// Generated from fastfit/kernels/scatter/cross_products.py by csrc/translate.py. Do not edit.
// The sums of products of regressors with each other and with any number of targets.
//
// A panel holds some rows in columns: the p regressors, then the roots of the weights, then a few
// targets at a time. All columns are counted from centres near their means and times those roots,
// so the products with column p are the sums that lead to the means.

#define PITCH 136

// Turn x, in the first column, into T[1] to T[p] of (x - middle) * scale.
INLINE void chebyshev_columns(double *panel, int64_t count, int64_t p, double middle, double scale)
        {
    for (int64_t r = 0; r < count; r += LANES) {
        Vec t = (load(panel, r) - middle) * scale;
        Vec value = t;
        Vec before = splat(1.0);
        for (int64_t j = 0; j < p; j++) {
            store(panel, j * PITCH + r, value);
            Vec t1_ = value;
            value = multiply_add(t + t, value, -before);
            before = t1_;
        }
    }
}

// running + factor * value, whose high part is so large that two roundings catch all.
INLINE Tuple_Vec_x2 with_term(Tuple_Vec_x2 running, double factor, Vec value) {
    Vec after = rounded_once(splat(factor), value, running._0);
    return (Tuple_Vec_x2){after, running._1 + rounded_once(splat(factor), value, running._0 -
            after)};
}

// Apply one row of `mixes`. The sum starts from a bound of its terms, which then comes off.
INLINE void mix_column(double *column, double *panel, int64_t count, double *mix, int64_t p) {
    int64_t j = (int64_t)mix[p + 1];
    Vec zero = splat(0.0);
    Vec one = splat(1.0);
    for (int64_t r = 0; r < count; r += 2 * LANES) {
        Vec own = load(column, r);
        Vec other = load(column, r + LANES);
        Vec a = magnitude(own) + fabs(mix[p]);
        Vec b = magnitude(other) + fabs(mix[p]);
        for (int64_t i = 0; i < j; i++) {
            a = multiply_add(splat(fabs(mix[i])), magnitude(load(panel, i * PITCH + r)), a);
            b = multiply_add(splat(fabs(mix[i])), magnitude(load(panel, i * PITCH + r + LANES)), b);
        }
        Tuple_Vec_x2 first = with_term(with_term((Tuple_Vec_x2){4.0 * a, zero}, 1.0, own), mix[p],
                one);
        Tuple_Vec_x2 second = with_term(with_term((Tuple_Vec_x2){4.0 * b, zero}, 1.0, other),
                mix[p], one);
        for (int64_t i = 0; i < j; i++) {
            first = with_term(first, mix[i], load(panel, i * PITCH + r));
            second = with_term(second, mix[i], load(panel, i * PITCH + r + LANES));
        }
        store(column, r, first._0 - 4.0 * a + first._1);
        store(column, r + LANES, second._0 - 4.0 * b + second._1);
    }
}

// The weighted mean, which is exact for a constant column; 0 without any weight.
INLINE double column_centre(double *column, double *roots, int64_t vectors, double share) {
    double origin = roots[0] != 0.0 ? column[0] : 0.0;
    Vec summed = splat(0.0);
    for (int64_t v = 0; v < vectors; v++) {
        Vec w = load(roots, v * LANES) * load(roots, v * LANES);
        summed += where(unequal(w, splat(0.0)), (load(column, v * LANES) - origin) * w, splat(0.0));
    }
    return origin + total(summed) * share;
}

// Centre and weigh a column. Returns its squares.
INLINE Vec weigh_column(double *column, double *roots, int64_t vectors, double centre) {
    Vec squares = splat(0.0);
    for (int64_t v = 0; v < vectors; v++) {
        Vec factor = load(roots, v * LANES);
        Vec value = where(unequal(factor, splat(0.0)), (load(column, v * LANES) - centre) * factor,
                splat(0.0));
        store(column, v * LANES, value);
        squares += value * value;
    }
    return squares;
}

typedef struct {
    Vec _0;
    Vec _1;
    Vec _2;
    Vec _3;
} Tuple_Vec_x4;

INLINE Tuple_Vec_x4 with_products(Tuple_Vec_x4 sums, Tuple_Vec_x4 left, Vec right) {
    Vec a = multiply_add(left._0, right, sums._0);
    Vec b = multiply_add(left._1, right, sums._1);
    return (Tuple_Vec_x4){a, b, multiply_add(left._2, right, sums._2), multiply_add(left._3, right,
            sums._3)};
}

typedef struct {
    double *_0;
    double *_1;
    double *_2;
    double *_3;
} Tuple_float64_pointer_x4;

typedef struct {
    double *_0;
    double *_1;
} Tuple_float64_pointer_x2;

// Vector 4 * j + i of `dots` = left[i] . right[j] in each lane, for four columns and two.
INLINE void dot_columns(Tuple_float64_pointer_x4 left, Tuple_float64_pointer_x2 right, int64_t
        vectors, double *dots) {
    Vec zero = splat(0.0);
    Tuple_Vec_x4 first = (Tuple_Vec_x4){zero, zero, zero, zero};
    Tuple_Vec_x4 second = first;
    for (int64_t r = 0; r < vectors * LANES; r += LANES) {
        Vec a = in_register(load(left._0, r));
        Vec b = in_register(load(left._1, r));
        Vec c = in_register(load(left._2, r));
        Vec d = in_register(load(left._3, r));
        first = with_products(first, (Tuple_Vec_x4){a, b, c, d}, in_register(load(right._0, r)));
        second = with_products(second, (Tuple_Vec_x4){a, b, c, d}, in_register(load(right._1, r)));
    }
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        store(dots, i * LANES, (Vec[]){first._0, first._1, first._2, first._3}[i]);
        store(dots, (4 + i) * LANES, (Vec[]){second._0, second._1, second._2, second._3}[i]);
    }
}

// Fetch a tile's share of the cache lines of columns that have 2**bits lines each.
INLINE void fetch_lines(Pointer start, int64_t gap, int64_t bits, int64_t tile, int64_t share,
        int64_t lines) {
    for (int64_t line = tile * share; line < min_int((tile + 1) * share, lines); line++) {
        prefetch_mixed(moved_mixed(advance_mixed(start, (line >> bits) * gap), (line &
                (shift_left(1, bits) - 1)) * 64), 0);
    }
}

typedef struct {
    double _0;
    double _1;
} Tuple_float_x2;

// Fill the roots, with zeros after the last row. Returns the rows used and their weight.
INLINE Tuple_float_x2 load_roots(double *weights, int64_t down, bool weighted, int64_t count, double
        *roots) {
    Vec kept = splat(0.0);
    Vec weight = kept;
    for (int64_t r = 0; r < count; r += LANES) {
        Vec factor = splat(1.0);
        if (weighted) {
            factor = root(load_rows(MIXED(weights + r * down, FF_REAL), down, count - r));
            prefetch(weights, (r + 256) * down);
        }
        factor = where(first_lanes(count - r), factor, splat(0.0));
        store(roots, r, factor);
        kept += where(unequal(factor, splat(0.0)), splat(1.0), splat(0.0));
        weight += factor * factor;
    }
    return (Tuple_float_x2){total(kept), total(weight)};
}

// Move the sums of a run of rows into those after them, and leave what that rounds off.
//
// Rounding would otherwise grow with the number of rows, fastest where they repeat.
INLINE void carry_sums(double *sums, int64_t length, bool is_first) {
    for (int64_t i = 0; i < length; i += LANES) {
        Tuple_Vec_x2 t1_ = two_sum(is_first ? splat(0.0) : load(sums, length + i), load(sums, i));
        Vec high = t1_._0;
        Vec low = t1_._1;
        store(sums, length + i, high);
        store(sums, i, low);
    }
}

#define DOTS (8 * LANES)

#define ROWS 128

typedef struct {
    int64_t _0;
    int64_t _1;
} Tuple_int_x2;

#define TARGETS 8

#define SAMPLE 16

INLINE Tuple_float64_pointer_x4 four_columns(double *panel, int64_t pitch, int64_t i, int64_t last)
        {
    return (Tuple_float64_pointer_x4){panel + i * pitch, panel + min_int(i + 1, last) * pitch, panel
            + min_int(i + 2, last) * pitch, panel + min_int(i + 3, last) * pitch};
}

#define RUN 2048

// Strides are in values: from row to row, and from column to column.
typedef struct {
    Pointer data;
    int64_t itemsize;
    int64_t down;
    int64_t across;
} Columns;

typedef struct {
    double *data;
    int64_t down;
    bool given;
} Weights;

typedef struct {
    bool _0;
    double _1;
    double _2;
} Tuple_bool_float_float;

// Fill the table of `cross_products`; twice, if a centre proves far from its mean.
//
// interval: whether there is one, its middle and its scale.
CALLED void cross_member(Columns x, Columns ys, Weights weights, Tuple_int_x3 shape,
        Tuple_bool_float_float interval, ff_array mixes, double *out, int64_t down, double *scratch)
        {
    _Alignas(8 * LANES) double stack1_[DOTS];
    int64_t n = shape._0;
    int64_t p = shape._1;
    int64_t k = shape._2;
    double *dots = stack1_;
    int64_t every = p + 1 + k;
    int64_t fixed = (p + 2) & -2;
    int64_t blocks = floor_divide(p, 4) + 1;
    int64_t stored = interval._0 ? 1 : p;
    int64_t width = 4 * ((every + 1) & -2);
    int64_t padded = (every + 7) & -8;
    double *centres = scratch;
    double *squares = scratch + padded;
    double *sums = scratch + 2 * padded;
    // of the squares and sums, and again of what is carried
    int64_t length = padded + blocks * width;
    double *panel = squares + 2 * length;
    double *rest = out + (p + FF_PRODUCT_ROWS) * down;
    double *roots = panel + p * PITCH;
    double *own_sums = sums + ((p >> 2) * width + (p & 3));
    // What comes next is fetched evenly during the products. Rows in one piece count as columns.
    int64_t x_bits = x.itemsize == 4 ? 3 : 4;
    int64_t y_bits = ys.itemsize == 4 ? 3 : 4;
    Tuple_int_x2 t1_ = x.down > 1 ? (Tuple_int_x2){shift_left(min_int(x.down, 2 * stored), x_bits),
            ROWS} : (Tuple_int_x2){shift_left(stored, x_bits), x.across};
    int64_t x_lines = t1_._0;
    int64_t x_gap = t1_._1;
    int64_t x_share = floor_divide(x_lines, blocks * (floor_divide(min_int(every, fixed + TARGETS),
            2) - floor_divide(p, 4))) + 1;
    int64_t y_share = k > 1 ? floor_divide(shift_left(2, y_bits), blocks) + 1 : 0;
    for (int64_t attempt = 0; attempt < 2; attempt++) {
        for (int64_t v = 0; v < floor_divide(length, LANES); v++) {
            store(squares, v * LANES, splat(0.0));
        }
        double counted = 0.0;
        bool choosing = attempt == 0;
        for (int64_t start = choosing && n > ROWS ? -ROWS : 0; start < n; start += ROWS) {
            int64_t step = start < 0 ? floor_divide(n, SAMPLE) : 1;
            Tuple_int_x2 t2_ = start < 0 ? (Tuple_int_x2){step >> 1, SAMPLE} : (Tuple_int_x2){start,
                    min_int(ROWS, n - start)};
            int64_t at = t2_._0;
            int64_t count = t2_._1;
            double *given = weights.data + at * weights.down;
            int64_t vectors = floor_divide(count + LANES - 1, LANES);
            Tuple_float_x2 t3_ = load_roots(given, step * weights.down, weights.given, count,
                    roots);
            double kept = t3_._0;
            double weight = t3_._1;
            load_columns(advance_mixed(x.data, at * x.down), step * x.down, x.across, count, stored,
                    panel, PITCH);
            if (interval._0) {
                chebyshev_columns(panel, count, p, interval._1, interval._2);
            }
            int64_t first = 0;
            Pointer next_x = advance_mixed(x.data, (at + count) * x.down);
            // columns, a few targets at a time
            while (first < every) {
                int64_t target = max_int(first, p + 1);
                int64_t stop = min_int(every, max_int(first, fixed) + TARGETS);
                // as if of column 0
                double *own = panel + (min_int(first, fixed) - first) * PITCH;
                Pointer source = advance_mixed(ys.data, (target - p - 1) * ys.across + at *
                        ys.down);
                double *into = own + target * PITCH;
                load_columns(source, step * ys.down, ys.across, count, stop - target, into, PITCH);
                if (is_given(mixes)) {
                    for (int64_t m = mixes.shape[0] - 1; m > -1; m += -1) {
                        double *mix = (double *)row(mixes, m);
                        int64_t place = (int64_t)((double *)row(mixes, m))[p + 1];
                        double *mixed = panel + (place + (place == p)) * PITCH;
                        mix_column(mixed, panel, count, mix, p);
                    }
                }
                for (int64_t j = first; j < stop; j++) {
                    double *column = own + j * PITCH;
                    if (choosing && j != p) {
                        centres[j] = column_centre(column, roots, vectors, kept != 0 ? 1.0 / weight
                                : 0.0);
                    }
                    if (start >= 0 && j < p) {
                        weigh_column(column, roots, vectors, centres[j]);
                    } else if (start >= 0 && j > p) {
                        Vec weighed = weigh_column(column, roots, vectors, centres[j]);
                        squares[j] += total(weighed);
                    }
                }
                int64_t ahead = stop < every ? (stop - p - 1) * ys.across + at * ys.down : (at +
                        ROWS) * ys.down;
                int64_t tile = 0;
                Pointer next_ys = advance_mixed(ys.data, ahead);
                int64_t lines = first != 0 ? 0 : x_lines;
                for (int64_t block = 0; block < (start < 0 ? 0 : blocks); block++) {
                    Tuple_float64_pointer_x4 left = four_columns(panel, PITCH, 4 * block, p);
                    for (int64_t pair = max_int(first >> 1, 2 * block); pair < ((stop + 1) >> 1);
                            pair++) {
                        fetch_lines(next_x, x_gap, x_bits, tile, x_share, lines);
                        fetch_lines(next_ys, ys.across, y_bits, tile, y_share, shift_left(TARGETS,
                                y_bits));
                        double *second = own + min_int(2 * pair + 1, stop - 1) * PITCH;
                        dot_columns(left, (Tuple_float64_pointer_x2){own + 2 * pair * PITCH,
                                second}, vectors, dots);
                        into = sums + (block * width + 8 * pair);
                        tile += 1;
                        UNROLLED for (int64_t v = 0; v < 8 / LANES; v++) {
                            Vec added = lane_totals(dots + v * LANES * LANES);
                            store(into, v * LANES, load(into, v * LANES) + added);
                        }
                    }
                }
                first = stop;
            }
            counted += (start >= 0 ? kept : 0.0);
            choosing = false;
            if (start >= 0 && ((start + ROWS) & (RUN - 1)) == 0) {
                carry_sums(squares, length, start < RUN);
            }
        }
        for (int64_t i = 0; i < (n > RUN - ROWS ? length : 0); i += LANES) {
            store(squares, i, load(squares, i) + load(squares, length + i));
        }
        double weight = own_sums[4 * p];
        bool near_ = true;
        rest[FF_TOTALS * down] = weight;
        rest[FF_TOTALS * down + 1] = counted;
        double share = weight == 0.0 ? 0.0 : 1.0 / weight;
        for (int64_t place = 0; place < p + k; place++) {
            int64_t j = place + (place >= p);
            double *along = sums + ((j >> 2) * width + (j & 3));
            Tuple_float_x2 t4_ = j < p ? (Tuple_float_x2){along[4 * p], along[4 * j]} :
                    (Tuple_float_x2){own_sums[4 * j], squares[j]};
            double summed = t4_._0;
            double raw = t4_._1;
            double shift = summed * share;
            for (int64_t i = 0; i < min_int(j + 1, p); i++) {
                along = sums + ((i >> 2) * width + (i & 3));
                double t5_ = along[4 * j] - along[4 * p] * shift;
                out[i * down + place] = t5_;
                double product = t5_;
                if (j < p) {
                    out[j * down + i] = product;
                }
            }
            double mean = centres[j] + shift;
            bool far_ = raw < 2.0 * summed * shift;
            rest[FF_SQUARES * down + place] = far_ ? (double)NAN : raw - summed * shift;
            double t6_ = first_value(two_sum(splat(centres[j]), splat(shift))._1);
            rest[FF_MEAN * down + place] = mean;
            rest[FF_LOW * down + place] = t6_;
            centres[j] = mean;
            near_ = near_ && !far_;
        }
        if (near_) {
            break;
        }
    }
}

// Centred sums of products of p regressors with each other and with k targets.
//
// x: real (n, p); ys: real (k, n); weights: (n,); with free strides. Weight 0 skips a row.
// interval: None, or (2,). Then x is (n, 1), and the regressors are the Chebyshev polynomials
//     1 to p of (x - interval[0]) * interval[1].
// mixes: None, or (m, p + 2) if k is 1. A row adds (columns before j) @ row[:j] + row[p] to
//     column j = row[p + 1], rounding once. The j rise, and all rows see the unmixed columns.
// sums: (p + PRODUCT_ROWS, p + k), out, with p > 0. Below the products, each column has its
//     SQUARES and its MEAN with the LOW part; TOTALS starts with the weight and the rows used.
//
// Nothing is scaled: a column is sound only if its SQUARES are within 2**(+-2 RANGE), or are
// negligible in a larger sum. A negative weight makes them NaN.
static void cross_products(ff_array x, ff_array ys, ff_array weights, ff_array interval, ff_array
        mixes, ff_array sums, ff_array scratch) {
    ff_array given = either(weights, scratch);
    ff_array ends = either(interval, scratch);
    cross_member((Columns){row_mixed(x, 0), x.itemsize, floor_divide(x.strides[0], x.itemsize),
            floor_divide(x.strides[1], x.itemsize)}, (Columns){row_mixed(ys, 0), ys.itemsize,
            floor_divide(ys.strides[1], ys.itemsize), floor_divide(ys.strides[0], ys.itemsize)},
            (Weights){(double *)row(given, 0), given.strides[0] >> 3, is_given(weights)},
            (Tuple_int_x3){x.shape[0], sums.shape[0] - FF_PRODUCT_ROWS, ys.shape[0]},
            (Tuple_bool_float_float){is_given(interval), AT1(double, ends, 0), AT1(double, ends,
            1)}, mixes, (double *)row(sums, 0), sums.strides[0] >> 3, first_cache_line(scratch));
}
