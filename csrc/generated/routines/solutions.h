// Generated from fastfit/kernels/routines/solutions.py by csrc/translate.py. Do not edit.
// Least squares and principal components, from a running state of rows.

// Whether all that the regressors before one leave of it is their rounding.
INLINE bool is_collinear(ff_array state, double *steps, double *inverse, double precision) {
    int64_t q = state.shape[1];
    double n = ((double *)row(state, FF_ROWS))[0];
    for (int64_t j = 0; j < q - 1; j++) {
        double noise = 0.0;
        for (int64_t i = 0; i < j + 1; i++) {
            double squares = steps[FF_PIVOT * q + i] + steps[FF_EXPLAINED * q + i];
            double mean = ((double *)row(state, FF_HIGHS))[i];
            double share = inverse[j * q + i];
            double stored = 4.0 * precision * precision * (squares + n * mean * mean);
            double rounding = max_float(stored, FACTOR_ROUNDING * squares);
            noise += share * share * min_float(rounding, MOST_ROUNDING * squares);
        }
        if (!(steps[FF_PIVOT * q + j] > noise)) {
            return true;
        }
    }
    return false;
}

// `residual_sums` in the state's units, a block at a time.
INLINE void sum_scaled_residuals(ff_array state, ff_array x, ff_array y, ff_array models, double
        *sums, double *room) {
    int64_t q = state.shape[1];
    double *units = (double *)row(state, FF_UNITS);
    ff_array part = view(MIXED(room, FF_REAL), (int64_t[4]){1, 2, q + 1}, (int64_t[4]){0, q + 1,
            1});
    double *block = room + (2 * q + 2);
    ff_array rest = view(MIXED(block + FF_PANEL_ROWS * q, FF_REAL), (int64_t[4]){1},
            (int64_t[4]){1});
    ff_array centres = view(MIXED((double *)row(state, FF_HIGHS), FF_REAL), (int64_t[4]){1, q},
            (int64_t[4]){0, 1});
    double *lows = sums + (q + 1);
    for (int64_t j = 0; j < 2 * q + 2; j++) {
        sums[j] = 0.0;
    }
    for (int64_t first = 0; first < x.shape[0]; first += FF_PANEL_ROWS) {
        int64_t count = min_int(FF_PANEL_ROWS, x.shape[0] - first);
        copy_block(x, y, first, count, block, q);
        for (int64_t j = 0; j < q; j++) {
            double scale = 1.0 / units[j];
            for (int64_t r = 0; r < count; r++) {
                block[r * q + j] *= scale;
            }
        }
        ff_array xs = view(MIXED(block, FF_REAL), (int64_t[4]){1, count, q - 1}, (int64_t[4]){0, q,
                1});
        ff_array ys = view(MIXED(block + (q - 1), FF_REAL), (int64_t[4]){1, count}, (int64_t[4]){0,
                q});
        residual_sums(xs, ys, ABSENT, ABSENT, centres, false, rest, models, part, rest);
        for (int64_t j = 0; j < q + 1; j += LANES) {
            int64_t left = q + 1 - j;
            Tuple_Vec_x2 added = (Tuple_Vec_x2){load_first(room, j, left), load_first(room, q + 1 +
                    j, left)};
            Tuple_Vec_x2 t1_ = dd_add((Tuple_Vec_x2){load_first(sums, j, left), load_first(lows, j,
                    left)}, added);
            Vec high = t1_._0;
            Vec low = t1_._1;
            store_first(sums, j, high + low, left);
            store_first(lows, j, low - (high + low - high), left);
        }
    }
}

INLINE int64_t write_fit(ff_array state, double *steps, ff_array terms, ff_array quality) {
    int64_t q = state.shape[1];
    double *units = (double *)row(state, FF_UNITS);
    int64_t status = 0;
    double rss = steps[FF_PIVOT * q + q - 1];
    double explained = steps[FF_EXPLAINED * q + q - 1];
    double dof = ((double *)row(state, FF_ROWS))[0] - (double)q;
    double sigma = dof > 0.0 ? sqrt(rss / dof) : (double)NAN;
    for (int64_t j = 0; j < q; j++) {
        double coef = steps[FF_COEF * q + j];
        double spread = sqrt(steps[FF_VARIANCE * q + j]);
        if (rss == 0.0 && fabs(coef) < sqrt(1024.0 * PERFECT * explained) * spread) {
            // only rounding
            coef = 0.0;
        }
        double unit = j < q - 1 ? units[j] : 1.0;
        ((double *)row(terms, 0))[j] = in_units(coef, units[q - 1], unit);
        ((double *)row(terms, 1))[j] = in_units(sigma * spread, units[q - 1], unit);
        ((double *)row(terms, 2))[j] = first_value(student_tail(splat(coef / (sigma * spread)),
                splat(dof), 0));
        status = (isfinite(((double *)row(terms, 0))[j]) != 0) ? status : OUT_OF_RANGE;
    }
    double t1_ = sigma * units[q - 1];
    AT1(double, quality, 0) = explained / (explained + rss);
    AT1(double, quality, 1) = t1_;
    return status;
}

// Regress the last of the q columns on the others and an intercept. Gives a status.
//
// x, y: the state's rows, for iterative refinement; or no rows, to do without.
// terms: (3, q), out: coefficients, standard errors and p-values, each with the intercept last.
// quality: (2,), out: r2 and residual_std.
static int64_t factor_ols(ff_array state, ff_array x, ff_array y, ff_array terms, ff_array quality,
        ff_array scratch) {
    int64_t q = state.shape[1];
    double *steps = (double *)row(scratch, 0);
    double *means = (double *)row(state, FF_HIGHS);
    if (((double *)row(state, FF_ROWS))[0] < (double)q) {
        return TOO_FEW_ROWS;
    }
    double *inverse = steps + FF_STEP_ROWS * q;
    Tuple_int_x3 rows = (Tuple_int_x3){0, q, 1};
    double *model = inverse + q * q;
    double *sums = model + 2 * q;
    double *room = model + (4 * q + 2);
    ff_array table = view(MIXED(steps, FF_REAL), (int64_t[4]){1, FF_STEP_ROWS, q},
            (int64_t[4]){rows._0, rows._1, rows._2});
    ff_array inverses = view(MIXED(inverse, FF_REAL), (int64_t[4]){1, q, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array totals = view(MIXED((double *)row(state, FF_ROWS), FF_REAL), (int64_t[4]){1, 1},
            (int64_t[4]){0, 1});
    ff_array centres = view(MIXED(means, FF_REAL), (int64_t[4]){1, 2, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array factor = view(MIXED((double *)row(state, FF_FACTOR), FF_REAL), (int64_t[4]){1, 1, q,
            q}, (int64_t[4]){0, 0, q, 1});
    ff_array rest = view(MIXED(room, FF_REAL), (int64_t[4]){1}, (int64_t[4]){1});
    ldl_solve(factor, true, totals, centres, table, inverses, rest);
    if (is_collinear(state, steps, inverse, x.itemsize == 8 ? 0x1p-52 : 0x1p-23)) {
        return COLLINEAR;
    }
    // the model of the centred regressors
    for (int64_t j = 0; j < q; j++) {
        model[j] = steps[FF_COEF * q + j];
        model[q + j] = 0.0;
    }
    double t1_ = means[2 * q - 1];
    model[q - 1] = means[q - 1];
    model[2 * q - 1] = t1_;
    ff_array models = view(MIXED(model, FF_REAL), (int64_t[4]){1, 2, q}, (int64_t[4]){rows._0,
            rows._1, rows._2});
    ff_array summed = view(MIXED(sums, FF_REAL), (int64_t[4]){1, 2, q + 1}, (int64_t[4]){0, q + 1,
            1});
    for (int64_t _ = 0; _ < (x.shape[0] != 0 ? FF_MOST_REFINEMENTS : 0); _++) {
        sum_scaled_residuals(state, x, y, models, sums, room);
        if (!(correct_models(summed, centres, totals, inverses, true, models, table, rest) != 0)) {
            break;
        }
    }
    return write_fit(state, steps, terms, quality);
}

// the size of R's largest entry in Jacobi's method, which takes fourth powers
#define HEADROOM 0x1p200

// The singular value decomposition of R, in one unit for all columns. Gives a status.
//
// fields: (4, p), out: mean, explained_variance, its ratio, and singular_values.
// components: (k, p), out: the first k, in one piece.
static int64_t factor_pca(ff_array state, ff_array fields, ff_array components, ff_array scratch) {
    int64_t k = components.shape[0];
    int64_t p = components.shape[1];
    double n = ((double *)row(state, FF_ROWS))[0];
    double *units = (double *)row(state, FF_UNITS);
    if (n < (double)max_int(k, 2)) {
        return TOO_FEW_ROWS;
    }
    double peak = LEAST_UNIT;
    double whole = 0.0;
    double *matrix = (double *)row(scratch, 0);
    for (int64_t i = 0; i < p; i++) {
        for (int64_t j = 0; j < p; j++) {
            peak = max_float(peak, fabs(((double *)row(state, FF_FACTOR + i))[j]) * units[j]);
        }
    }
    double unit = first_value(unit_of(splat(peak / HEADROOM)));
    for (int64_t i = 0; i < p; i++) {
        for (int64_t j = 0; j < p; j++) {
            matrix[i * p + j] = in_units(((double *)row(state, FF_FACTOR + i))[j], units[j], unit);
            whole += matrix[i * p + j] * matrix[i * p + j];
        }
    }
    ff_array squares = view(MIXED(matrix + p * p, FF_REAL), (int64_t[4]){1, p}, (int64_t[4]){0, 1});
    Tuple_int_x3 rows = (Tuple_int_x3){0, p, 1};
    ff_array vectors = view(MIXED((double *)row(components, 0), FF_REAL), (int64_t[4]){1, k, p},
            (int64_t[4]){rows._0, rows._1, rows._2});
    double *rest = matrix + (p * p + p);
    decompose(view(MIXED(matrix, FF_REAL), (int64_t[4]){1, p, p}, (int64_t[4]){rows._0, rows._1,
            rows._2}), true, squares, vectors, view(MIXED(rest, FF_REAL), (int64_t[4]){1},
            (int64_t[4]){1}));
    orient(components);
    for (int64_t j = 0; j < p; j++) {
        double square = matrix[p * p + j];
        ((double *)row(fields, 0))[j] = (((double *)row(state, FF_HIGHS))[j] + ((double *)row(state,
                FF_LOWS))[j]) * units[j];
        ((double *)row(fields, 1))[j] = square / (n - 1.0) * unit * unit;
        double t1_ = sqrt(square) * unit;
        ((double *)row(fields, 2))[j] = square / whole;
        ((double *)row(fields, 3))[j] = t1_;
    }
    return 0;
}
