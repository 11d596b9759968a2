// Generated from fastfit/kernels/scatter/per_lane.py by csrc/translate.py. Do not edit.
// The products of short members, one in each lane, so that nothing is added across lanes.

typedef struct {
    int64_t _0;
    int64_t _1;
    double *_2;
} Tuple_int_int_float64_pointer;

typedef struct {
    double *_0;
    int64_t _1;
} Tuple_float64_pointer_int;

// Write the tables of `cross_products`, `gap` apart, of b members that are `members` apart.
//
// Only the upper triangle is filled, and up to LANES - 1 values after each table are spoilt.
CALLED void cross_per_lane(Columns x, Columns y, Weights weights, Tuple_int_x3 members, Tuple_int_x3
        shape, double *out, int64_t gap, double *table) {
    _Alignas(8 * LANES) double stack1_[DOTS];
    int64_t b = shape._0;
    int64_t n = shape._1;
    int64_t p = shape._2;
    double *dots = stack1_;
    int64_t q = p + 1;
    int64_t pitch = n * LANES;
    bool in_rows = x.down == p * x.across;
    // the table's last rows count from here
    double *sums = table + (p + FF_PRODUCT_ROWS) * q * LANES;
    double *roots = sums + q * LANES;
    double *columns = sums + (q * LANES + pitch);
    double *rows = columns + q * pitch;
    Vec weight = splat(0.0);
    Vec counted = splat(0.0);
    if (weights.given) {
        load_columns(MIXED(weights.data, FF_REAL), members._2, weights.down, b, n, roots, LANES);
    }
    for (int64_t r = 0; r < n; r++) {
        Vec factor = weights.given ? root(load(roots, r * LANES)) : splat(1.0);
        store(roots, r * LANES, factor);
        weight += factor * factor;
        counted += where(unequal(factor, splat(0.0)), splat(1.0), splat(0.0));
    }
    for (int64_t j = 0; j < (in_rows ? 1 : p); j++) {
        Tuple_int_int_float64_pointer t1_ = in_rows ? (Tuple_int_int_float64_pointer){x.across, n *
                p, rows} : (Tuple_int_int_float64_pointer){x.down, n, columns + j * pitch};
        int64_t step = t1_._0;
        int64_t count = t1_._1;
        double *to = t1_._2;
        load_columns(advance_mixed(x.data, j * x.across), members._0, step, b, count, to, LANES);
    }
    load_columns(y.data, members._1, y.down, b, n, columns + p * pitch, LANES);
    Vec share = 1.0 / weight;
    for (int64_t j = 0; j < q; j++) {
        double *column = columns + j * pitch;
        Vec summed = splat(0.0);
        Tuple_float64_pointer_int t2_ = in_rows && j < p ? (Tuple_float64_pointer_int){rows + j *
                LANES, p * LANES} : (Tuple_float64_pointer_int){column, LANES};
        double *values = t2_._0;
        int64_t step = t2_._1;
        for (int64_t r = 0; r < n; r++) {
            Vec factor = load(roots, r * LANES);
            summed += where(unequal(factor, splat(0.0)), load(values, r * step) * (factor * factor),
                    splat(0.0));
        }
        Vec centre = summed * share;
        summed = splat(0.0);
        for (int64_t r = 0; r < n; r++) {
            Vec factor = load(roots, r * LANES);
            Vec value = where(unequal(factor, splat(0.0)), (load(values, r * step) - centre) *
                    factor, splat(0.0));
            if (j < p) {
                prefetch_mixed(x.data, LANES * (members._0 + j * n + r));
            } else {
                prefetch_mixed(y.data, LANES * (members._1 + r));
            }
            store(column, r * LANES, value);
            summed += value * factor;
        }
        Tuple_Vec_x2 t3_ = two_sum(centre, summed * share);
        Vec high = t3_._0;
        Vec low = t3_._1;
        store(sums, j * LANES, summed);
        store(sums, (FF_MEAN * q + j) * LANES, high);
        store(sums, (FF_LOW * q + j) * LANES, low);
    }
    for (int64_t i = 0; i < q; i += 4) {
        for (int64_t j = i; j < q; j += 2) {
            Tuple_float64_pointer_x2 right = (Tuple_float64_pointer_x2){columns + j * pitch, columns
                    + min_int(j + 1, p) * pitch};
            dot_columns(four_columns(columns, pitch, i, p), right, n, dots);
            for (int64_t k = 0; k < 8; k++) {
                int64_t a = i + (k & 3);
                int64_t c = j + (k >> 2);
                Vec raw = load(dots, k * LANES);
                if (a <= c && c <= p) {
                    Vec taken = load(sums, a * LANES) * (load(sums, c * LANES) * share);
                    store(table, (a * q + c) * LANES, raw - taken);
                    if (a == c) {
                        Vec checked = where(less(raw, 2.0 * taken), splat((double)NAN), raw -
                                taken);
                        store(sums, (FF_SQUARES * q + c) * LANES, checked);
                    }
                }
            }
        }
    }
    store(sums, FF_TOTALS * q * LANES, weight);
    store(sums, (FF_TOTALS * q + 1) * LANES, counted);
    load_columns(MIXED(table, FF_REAL), LANES, 1, (p + FF_PRODUCT_ROWS) * q, b, out, gap);
}
