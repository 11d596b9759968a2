// Generated from fastfit/kernels/linalg/least_squares.py by csrc/translate.py. Do not edit.
// Least squares in several variables: the solution of a scatter matrix, and its residuals.
//
// Of the q = p + 1 columns, the last is y and the others are regressors. A table of steps is
// (b, STEP_ROWS, q), and tells what is left of each column after regressing it on those before.

// Fill a table of steps. Returns whether it is finite and all pivots keep their limits.
//
// matrices: (b, 1, q, q), the scatter S, or if `factored` an upper triangular R with R'R = S.
// totals: (b, 1), the weights. means: (b, 1, 2, q), high and low parts.
// inverses: None or (b, q, q), out: lower triangular with a diagonal of ones. Row j combines
//     the columns into the residual of column j.
//
// A regressor's pivot of 0 spoils the later columns of its member, and nothing else.
//
// Gram and Schmidt's method in the inner product S, with one member per lane.
static int64_t ldl_solve(ff_array matrices, bool factored, ff_array totals, ff_array means, ff_array
        steps, ff_array inverses, ff_array scratch) {
    int64_t members = steps.shape[0];
    int64_t q = steps.shape[2];
    double *table = first_cache_line(scratch);
    int64_t pitch = q * LANES;
    Mask settled = first_lanes(LANES);
    double *coefs = table + FF_COEF * pitch;
    double *variances = table + FF_VARIANCE * pitch;
    double *column = table + FF_STEP_ROWS * pitch;
    double *mean = column + pitch;
    double *reciprocal = column + 2 * pitch;
    double *squares = column + 3 * pitch;
    double *inverse = column + 4 * pitch;
    for (int64_t first = 0; first < members; first += LANES) {
        Vec level_variance = 1.0 / of_members(totals, first, 0);
        for (int64_t j = 0; j < q; j++) {
            double *own = inverse + j * pitch;
            int64_t at = j * LANES;
            for (int64_t i = 0; i < j + 1; i++) {
                int64_t index_ = i * (matrices.strides[2] >> 3) + j;
                store(column, i * LANES, of_members(matrices, first, index_));
                store(own, i * LANES, splat(i == j ? 1.0 : 0.0));
            }
            Vec explained = splat(0.0);
            Vec diagonal = load(column, at);
            for (int64_t k = 0; k < j; k++) {
                double *earlier = inverse + k * pitch;
                Vec product = load(column, k * LANES);
                for (int64_t i = 0; i < (factored ? 0 : k * LANES); i += LANES) {
                    product = multiply_add(load(earlier, i), load(column, i), product);
                }
                Vec share = product * load(reciprocal, k * LANES);
                explained = multiply_add(product, factored ? product : share, explained);
                for (int64_t i = 0; i < (k + 1) * LANES; i += LANES) {
                    store(own, i, multiply_add(-share, load(earlier, i), load(own, i)));
                }
            }
            Vec pivot = factored ? diagonal * diagonal : diagonal - explained;
            store(reciprocal, at, 1.0 / (factored ? diagonal : pivot));
            store(squares, at, pivot + explained);
            store(mean, at, of_members(means, first, j));
            store(variances, at, splat(0.0));
            Vec size = splat(0.0);
            Vec level = splat(0.0);
            Vec weight = j < q - 1 ? 1.0 / pivot : splat(0.0);
            for (int64_t i = 0; i < at + LANES; i += LANES) {
                Vec factor = load(own, i);
                size = multiply_add(factor * factor, load(squares, i), size);
                level = multiply_add(factor, load(mean, i), level);
                store(variances, i, multiply_add(factor * factor, weight, load(variances, i)));
                store(coefs, i, 0.0 - factor);
            }
            if (j < q - 1) {
                level_variance = multiply_add(level * weight, level, level_variance);
            }
            // the last column's values stay
            store(coefs, at, level);
            store(table, FF_PIVOT * pitch + at, pivot);
            store(table, FF_EXPLAINED * pitch + at, explained);
            store(table, FF_SIZE * pitch + at, size);
            double limit = j < q - 1 ? LITTLE_CANCELLATION : MOST_CANCELLATION;
            settled &= (at_most(size, limit * pivot) & less(magnitude(level),
                    splat((double)INFINITY)));
        }
        store(variances, pitch - LANES, level_variance);
        for (int64_t lane = 0; lane < min_int(LANES, members - first); lane++) {
            for (int64_t k = 0; k < FF_STEP_ROWS; k++) {
                double *into = inner_row(steps, first + lane, k);
                for (int64_t j = 0; j < q; j++) {
                    into[j] = table[k * pitch + j * LANES + lane];
                }
            }
            if (is_given(inverses)) {
                for (int64_t j = 0; j < q; j++) {
                    double *into = inner_row(inverses, first + lane, j);
                    for (int64_t i = 0; i < q; i++) {
                        into[i] = i <= j ? inverse[j * pitch + i * LANES + lane] : 0.0;
                    }
                }
            }
        }
    }
    return (int64_t)(lane_bits(settled) == shift_left(1, LANES) - 1);
}

// Write the sums over the lanes of `count` double-doubles.
INLINE void put_totals(double *source, int64_t count, double *highs, double *lows) {
    _Alignas(8 * LANES) double stack1_[SQUARE];
    _Alignas(8 * LANES) double stack2_[SQUARE];
    double *high = stack1_;
    double *low = stack2_;
    for (int64_t j = 0; j < count; j += LANES) {
        turn_tile(MIXED(source + j * PAIR, FF_REAL), PAIR, count - j, LANES, high, LANES);
        turn_tile(MIXED(source + (j * PAIR + LANES), FF_REAL), PAIR, count - j, LANES, low, LANES);
        Tuple_Vec_x2 summed = (Tuple_Vec_x2){load(high, 0), load(low, 0)};
        for (int64_t i = 1; i < LANES; i++) {
            summed = dd_add(summed, (Tuple_Vec_x2){load(high, i * LANES), load(low, i * LANES)});
        }
        summed = two_sum(summed._0, summed._1);
        store_first(highs, j, summed._0, count - j);
        store_first(lows, j, summed._1, count - j);
    }
}

INLINE void add_dd(double *place, int64_t index_, Tuple_Vec_x2 term) {
    store_dd(place, index_, dd_add(load_dd(place, index_), term));
}

typedef struct {
    int64_t _0;
    int64_t _1;
    int64_t _2;
} Tuple_int_x3;

// Its index in the first axis of the data, and where its rows start and stop.
INLINE Tuple_int_x3 rows_of_member(ff_array starts, int64_t member, int64_t n) {
    if (is_given(starts)) {
        return (Tuple_int_x3){0, AT1(int64_t, starts, member), AT1(int64_t, starts, member + 1)};
    }
    return (Tuple_int_x3){member, 0, n};
}

// One row per lane. `scales` is read only for a polynomial.
CALLED void residual_sums(ff_array x, ff_array y, ff_array weights, ff_array starts, ff_array
        centres, bool is_polynomial, ff_array scales, ff_array models, ff_array sums, ff_array
        scratch) {
    int64_t p = models.shape[2] - 1;
    int64_t down = floor_divide(x.strides[1], x.itemsize);
    int64_t across = floor_divide(x.strides[2], x.itemsize);
    double *columns = first_cache_line(scratch);
    Vec zero = splat(0.0);
    Vec one = splat(1.0);
    double *products = columns + p * PAIR;
    int64_t y_down = floor_divide(y.strides[1], y.itemsize);
    for (int64_t member = 0; member < models.shape[0]; member++) {
        double *centre = (double *)row(centres, member);
        Tuple_int_x3 t1_ = rows_of_member(starts, member, x.shape[1]);
        int64_t own = t1_._0;
        int64_t first = t1_._1;
        int64_t n = t1_._2;
        double *high = inner_row(models, member, 0);
        double *low = inner_row(models, member, 1);
        for (int64_t j = 0; j < p + 2; j++) {
            store_dd(products, j, (Tuple_Vec_x2){zero, zero});
        }
        for (int64_t i = first; i < n; i += LANES) {
            Pointer rows = moved_mixed(row_mixed(x, own), i * x.strides[1]);
            Vec w = one;
            if (is_given(weights)) {
                w = load_rows(MIXED(inner_row(weights, own, i), FF_REAL), weights.strides[1] >> 3, n
                        - i);
            }
            Mask kept = first_lanes(n - i) & unequal(w, splat(0.0));
            Vec ys = where(kept, load_rows(advance_mixed(row_mixed(y, own), i * y_down), y_down, n -
                    i), splat(0.0));
            Tuple_Vec_x2 r = dd_add((Tuple_Vec_x2){ys, zero}, (Tuple_Vec_x2){splat(-high[p]),
                    splat(-low[p])});
            Tuple_Vec_x2 value = (Tuple_Vec_x2){one, zero};
            Tuple_Vec_x2 before = value;
            Tuple_Vec_x2 twice = value;
            load_columns(rows, down, across, min_int(LANES, n - i), x.shape[2], columns, PAIR);
            for (int64_t j = 0; j < p; j++) {
                // T[j + 1] = 2 t T[j] - T[j - 1]
                if (is_polynomial && j > 0) {
                    Tuple_Vec_x2 after = dd_add(dd_multiply(twice, value),
                            (Tuple_Vec_x2){-before._0, -before._1});
                    before = value;
                    value = two_sum(after._0, after._1);
                } else {
                    prefetch_mixed(rows, ((j & (LANES - 1)) + 4 * LANES) * down + j * across);
                    Vec values = load(columns, j * PAIR);
                    value = two_sum(where(kept, values, splat(centre[j])), splat(-centre[j]));
                    if (is_polynomial) {
                        value = dd_multiply(value, (Tuple_Vec_x2){splat(AT1(double, scales,
                                member)), zero});
                        twice = (Tuple_Vec_x2){2.0 * value._0, 2.0 * value._1};
                    }
                }
                store_dd(columns, j, value);
                r = dd_add(r, dd_multiply(value, (Tuple_Vec_x2){splat(-high[j]), splat(-low[j])}));
            }
            r = two_sum(where(kept, r._0, splat(0.0)), where(kept, r._1, splat(0.0)));
            Tuple_Vec_x2 weighted = !is_given(weights) ? r : dd_multiply(r, (Tuple_Vec_x2){w,
                    zero});
            for (int64_t j = 0; j < p; j++) {
                add_dd(products, j, dd_multiply(load_dd(columns, j), weighted));
            }
            add_dd(products, p, weighted);
            add_dd(products, p + 1, dd_multiply(r, weighted));
        }
        put_totals(products, p + 2, inner_row(sums, member, 0), inner_row(sums, member, 1));
    }
}

// Sums of the residuals r = y - model @ (columns, 1), all in double-double.
//
// x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
// starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
// centres: (b, p); the columns are x - centres.
// scales: None, or (b,). Then x is (b, n, 1), centres are (b, 1), and the columns are the
//     Chebyshev polynomials 1 to p of (x - centres) * scales.
// models: (b, 2, q), high and low parts.
// sums: (b, 2, q + 1), out: high and low parts of the sums of w r column, w r and w r r.
static void sum_residuals(ff_array x, ff_array y, ff_array weights, ff_array starts, ff_array
        centres, ff_array scales, ff_array models, ff_array sums, ff_array scratch) {
    ff_array factors = either(scales, scratch);
    residual_sums(x, y, weights, starts, centres, is_given(scales), factors, models, sums, scratch);
}
