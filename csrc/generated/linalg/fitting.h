// Generated from fastfit/kernels/linalg/fitting.py by csrc/translate.py. Do not edit.
// Whole fits in one call, made of the other kernels for least squares.

typedef struct {
    int64_t _0;
} Tuple_int_x1;

// Refine one member. Its table of products ends where the steps start.
CALLED void refine(ff_array x, ff_array y, ff_array weights, bool is_polynomial, double *steps,
        int64_t q, double *summed, ff_array scratch) {
    double *mean = steps + FF_MEAN * q;
    double *inverse = steps + FF_STEP_ROWS * q;
    double *model = inverse + q * q;
    double *offsets = summed + 2 * (q + 1);
    Tuple_int_x3 rows = (Tuple_int_x3){0, q, 1};
    // A polynomial's columns are counted from 0, and others from their means.
    for (int64_t j = 0; j < q; j++) {
        model[j] = steps[FF_COEF * q + j];
        model[q + j] = 0.0;
        Tuple_float_x2 t1_ = is_polynomial ? (Tuple_float_x2){0.0, mean[j]} :
                (Tuple_float_x2){mean[j], mean[q + j]};
        offsets[j] = t1_._0;
        offsets[q + j] = t1_._1;
    }
    if (!is_polynomial) {
        double t2_ = mean[2 * q - 1];
        model[q - 1] = mean[q - 1];
        model[2 * q - 1] = t2_;
    }
    ff_array centres = view(MIXED(is_polynomial ? model + (2 * q + 4) : mean, FF_REAL),
            (int64_t[4]){1, 1}, (int64_t[4]){0, 1});
    ff_array scales = view(MIXED(model + (2 * q + 5), FF_REAL), (int64_t[4]){1}, (int64_t[4]){1});
    ff_array sums = view(MIXED(summed, FF_REAL), (int64_t[4]){1, 2, q + 1}, (int64_t[4]){0, q + 1,
            1});
    ff_array models = view(MIXED(model, FF_REAL), (int64_t[4]){1, 2, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array origins = view(MIXED(offsets, FF_REAL), (int64_t[4]){1, 2, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array inverses = view(MIXED(inverse, FF_REAL), (int64_t[4]){1, q, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array totals = view(MIXED(steps + FF_TOTALS * q, FF_REAL), (int64_t[4]){1, 1},
            (int64_t[4]){0, 1});
    ff_array table = view(MIXED(steps, FF_REAL), (int64_t[4]){1, FF_STEP_ROWS, q},
            (int64_t[4]){rows._0, rows._1, rows._2});
    for (int64_t _ = 0; _ < FF_MOST_REFINEMENTS; _++) {
        residual_sums(x, y, weights, ABSENT, centres, is_polynomial, scales, models, sums, scratch);
        if (!(correct_models(sums, origins, totals, inverses, false, models, table, scratch) != 0))
                {
            break;
        }
    }
}

INLINE bool within(double value, double limit) {
    return (1.0 / limit < value) & (value < limit);
}

// The middle and the scale of x over the rows that count.
INLINE Tuple_float_x2 span(Columns x, Weights weights, int64_t n) {
    _Alignas(8 * LANES) double stack1_[PAIR];
    Vec lowest = splat((double)INFINITY);
    Vec highest = splat(-((double)INFINITY));
    double *lanes = stack1_;
    for (int64_t r = 0; r < n; r += LANES) {
        Vec values = load_rows(advance_mixed(x.data, r * x.down), x.down, n - r);
        Mask kept = first_lanes(n - r);
        if (weights.given) {
            kept &= unequal(load_rows(MIXED(weights.data + r * weights.down, FF_REAL), weights.down,
                    n - r), splat(0.0));
        }
        lowest = where(kept & less(values, lowest), values, lowest);
        highest = where(kept & less(highest, values), values, highest);
    }
    store(lanes, 0, lowest);
    store(lanes, LANES, highest);
    double low = (double)INFINITY;
    double high = -((double)INFINITY);
    for (int64_t lane = 0; lane < LANES; lane++) {
        low = min_float(low, lanes[lane]);
        high = max_float(high, lanes[LANES + lane]);
    }
    return (Tuple_float_x2){low + (high / 2.0 - low / 2.0), 1.0 / (high / 2.0 - low / 2.0)};
}

// Without an intercept, count a table from 0. Spoil one whose weight is out of range.
INLINE void set_origin(double *products, int64_t q, bool intercept) {
    double *steps = products + (q - 1 + FF_PRODUCT_ROWS) * q;
    double *means = steps + FF_MEAN * q;
    double weight = steps[FF_TOTALS * q];
    if (!intercept) {
        for (int64_t j = 0; j < q; j++) {
            for (int64_t i = 0; i < q - 1; i++) {
                products[i * q + j] += weight * means[i] * means[j];
            }
            steps[FF_SQUARES * q + j] += weight * means[j] * means[j];
        }
        for (int64_t j = 0; j < 2 * q; j++) {
            means[j] = 0.0;
        }
        steps[FF_TOTALS * q] = (double)INFINITY;
    }
    if (!within(weight, 0x1p200)) {
        steps[FF_SQUARES * q] = (double)NAN;
    }
}

// The inverse follows the steps.
INLINE void write_factor(double *steps, int64_t q, double *factor) {
    for (int64_t k = 0; k < q * q; k++) {
        factor[k] = steps[FF_STEP_ROWS * q + k];
    }
    for (int64_t j = 0; j < q - 1; j++) {
        factor[j * q + j] = steps[FF_PIVOT * q + j];
    }
    factor[q * q - 1] = steps[FF_TOTALS * q];
}

// 0 for a member to decline, 1 if it needs refinement, and 2 if its steps are good as they are.
//
// Its table of products ends where the steps start.
INLINE int64_t grade(double *steps, int64_t q) {
    double *sizes = steps + FF_SIZE * q;
    double *pivots = steps + FF_PIVOT * q;
    bool posed = within(steps[FF_SQUARES * q + q - 1], 0x1p380);
    bool settled = sizes[q - 1] <= MOST_CANCELLATION * pivots[q - 1];
    for (int64_t j = 0; j < q - 1; j++) {
        posed &= within(steps[FF_SQUARES * q + j], 0x1p380);
        posed &= (sizes[j] < MOST_CANCELLATION * pivots[j]);
        settled &= (sizes[j] < LITTLE_CANCELLATION * pivots[j]);
    }
    return (int64_t)posed + (int64_t)(posed & settled);
}

// Write the start of a record. Returns whether its terms are in range.
INLINE bool write_terms(double *steps, int64_t q, double *record, int64_t apart) {
    double rss = steps[FF_PIVOT * q + q - 1];
    double explained = steps[FF_EXPLAINED * q + q - 1];
    bool sound = true;
    record[FF_RESIDUAL * apart] = rss;
    record[FF_MODELLED * apart] = explained;
    for (int64_t j = 0; j < q; j++) {
        int64_t at = (j != 0 ? j : q) - 1;
        double coef = steps[FF_COEF * q + at];
        double variance = steps[FF_VARIANCE * q + at];
        if (rss == 0.0 && fabs(coef) < sqrt(0x1p-150 * explained) * sqrt(variance)) {
            // only rounding
            coef = 0.0;
        }
        record[(FF_TERMS + j) * apart] = coef;
        record[(FF_TERMS + q + j) * apart] = variance;
        // there is no intercept
        bool is_exact = (j == 0) & (steps[FF_TOTALS * q] == (double)INFINITY);
        sound &= ((is_exact | within(variance, 0x1p600)) & (fabs(coef) < (double)INFINITY));
    }
    return sound;
}

typedef struct {
    int64_t _0;
    int64_t _1;
    int64_t _2;
    int64_t _3;
} Tuple_int_x4;

// Whole fits: products, solution and refinement, while a member is cached.
//
// x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides.
// degree: if not 0, x is (b, n, 1), and the fit is a polynomial in x, which is always refined.
// records: (b, record_length), out, with free strides.
// factors: None or (b, q, q), out: the inverses of `ldl_solve`, with the regressors' pivots and
//     then the total weight, which is infinite without an intercept, on the diagonal.
//
// Returns the number of members that it declines, whose USED is NaN: those that are not sound,
// or have a regressor past MOST_CANCELLATION.
static int64_t fit_members(ff_array x, ff_array y, ff_array weights, int64_t degree, bool intercept,
        ff_array records, ff_array factors, ff_array scratch) {
    _Alignas(8 * LANES) double stack1_[LANES];
    int64_t members = x.shape[0];
    int64_t n = x.shape[1];
    int64_t p = degree != 0 ? degree : x.shape[2];
    int64_t q = p + 1;
    ff_array given = either(weights, records);
    bool weighted = is_given(weights);
    int64_t gap = q * (2 * q + 10) + 8;
    double *products = (double *)row(scratch, 4 * q + 2);
    double *grades = stack1_;
    double *steps = products + (p + FF_PRODUCT_ROWS) * q;
    Tuple_int_x3 rows = (Tuple_int_x3){gap, q, 1};
    double *means = steps + FF_MEAN * q;
    double *totals = steps + FF_TOTALS * q;
    double *inverses = steps + FF_STEP_ROWS * q;
    double *models = steps + (FF_STEP_ROWS + q) * q;
    ff_array rest = view(MIXED(products + min_int(members, LANES) * gap, FF_REAL), (int64_t[4]){1},
            (int64_t[4]){1});
    int64_t down = floor_divide(x.strides[1], x.itemsize);
    int64_t across = floor_divide(x.strides[2], x.itemsize);
    int64_t y_down = floor_divide(y.strides[1], y.itemsize);
    int64_t weights_down = given.strides[1] >> 3;
    bool per_lane = members >= 8 && !(degree != 0) && (0 < n * (p + 2) && n * (p + 2) <=
            FF_PER_LANE_VALUES);
    int64_t declined = 0;
    double *panel = first_cache_line(rest);
    // as `ldl_solve` and `to_powers` work
    for (int64_t first = 0; first < members; first += LANES) {
        int64_t b = min_int(LANES, members - first);
        for (int64_t m = 0; m < (per_lane ? 1 : b); m++) {
            Columns xs = (Columns){row_mixed(x, first + m), x.itemsize, down, across};
            Columns ys = (Columns){row_mixed(y, first + m), y.itemsize, y_down, y_down};
            Weights ws = (Weights){(double *)row(given, first + m), weights_down, weighted};
            double middle = 0.0;
            double scale = 0.0;
            // after the model come its map to powers and its interval
            if (degree > 0) {
                Tuple_float_x2 t1_ = span(xs, ws, n);
                middle = t1_._0;
                scale = t1_._1;
                double *line = models + (m * gap + 2 * q);
                line[0] = scale;
                line[1] = -middle * scale;
                line[2] = 0.0;
                line[3] = first_value(rounded_once(splat(-middle), splat(scale), splat(middle *
                        scale)));
                line[4] = middle;
                line[5] = scale;
            }
            if (!per_lane) {
                Tuple_bool_float_float interval = (Tuple_bool_float_float){degree > 0, middle,
                        scale};
                double *out = products + m * gap;
                cross_member(xs, ys, ws, (Tuple_int_x3){n, p, q - p}, interval, ABSENT, out, q,
                        panel);
            } else {
                Tuple_int_x3 apart = (Tuple_int_x3){floor_divide(x.strides[0], x.itemsize),
                        floor_divide(y.strides[0], y.itemsize), given.strides[0] >> 3};
                cross_per_lane(xs, ys, ws, apart, (Tuple_int_x3){b, n, p}, products, gap, panel);
            }
        }
        for (int64_t m = 0; m < b; m++) {
            set_origin(products + m * gap, q, intercept);
        }
        ff_array matrices = view(MIXED(products, FF_REAL), (int64_t[4]){b, 1, q, q},
                (int64_t[4]){gap, 0, q, 1});
        ff_array all_steps = view(MIXED(steps, FF_REAL), (int64_t[4]){b, FF_STEP_ROWS, q},
                (int64_t[4]){rows._0, rows._1, rows._2});
        ff_array all_inverses = view(MIXED(inverses, FF_REAL), (int64_t[4]){b, q, q},
                (int64_t[4]){rows._0, rows._1, rows._2});
        ff_array all_means = view(MIXED(means, FF_REAL), (int64_t[4]){b, 2, q},
                (int64_t[4]){rows._0, rows._1, rows._2});
        ff_array all_totals = view(MIXED(totals, FF_REAL), (int64_t[4]){b, 1}, (int64_t[4]){gap,
                1});
        ldl_solve(matrices, false, all_totals, all_means, all_steps, all_inverses, rest);
        for (int64_t m = 0; m < b; m++) {
            int64_t t2_ = grade(steps + m * gap, q);
            grades[m] = (double)t2_;
            int64_t grade_ = t2_;
            if (grade_ == 1 || (grade_ != 0 && degree > 0)) {
                refine(view(row_mixed(x, first + m), (int64_t[4]){1, n, x.shape[2]}, (int64_t[4]){0,
                        down, across}), view(row_mixed(y, first + m), (int64_t[4]){1, n},
                        (int64_t[4]){0, y_down}), if_given(weights, view(MIXED((double *)row(given,
                        first + m), FF_REAL), (int64_t[4]){1, n}, (int64_t[4]){0, weights_down})),
                        degree > 0, steps + m * gap, q, (double *)row(scratch, 0), rest);
            }
        }
        if (degree > 0) {
            ff_array series = view(MIXED(models, FF_REAL), (int64_t[4]){b, 2, q},
                    (int64_t[4]){rows._0, rows._1, rows._2});
            ff_array maps = view(MIXED(models + 2 * q, FF_REAL), (int64_t[4]){b, 2, 2},
                    (int64_t[4]){gap, 2, 1});
            to_powers(series, maps, all_means, all_totals, all_inverses, all_steps, rest);
        }
        for (int64_t m = 0; m < b; m++) {
            int64_t at = m * gap;
            double *record = (double *)row(records, first + m);
            int64_t skip = records.strides[1] >> 3;
            bool sound = grades[m] > 0.0 && write_terms(steps + at, q, record, skip);
            record[FF_USED] = sound ? totals[at + 1] : (double)NAN;
            declined += !sound;
            if (is_given(factors)) {
                write_factor(steps + at, q, (double *)row(factors, first + m));
            }
            ff_array end = view(MIXED(record + (FF_TERMS + 2 * q) * skip, FF_REAL), (int64_t[4]){2 *
                    q + 2}, (int64_t[4]){skip});
            for (int64_t j = 0; j < (degree == 0 ? 2 * q : q); j++) {
                AT1(double, end, j) = (degree == 0 ? means : models)[at + j];
            }
            if (degree > 0) {
                AT1(double, end, q) = models[at + 2 * q + 4];
                AT1(double, end, q + 1) = 0.0;
                AT1(double, end, q + 2) = models[at + 2 * q + 5];
                AT1(double, end, q + 3) = 1.0;
            }
        }
    }
    return declined;
}
