// Generated from fastfit/kernels/routines/moments.py by csrc/translate.py. Do not edit.
// A running state of pairs, and its line.
//
// The state has MOMENTS_FIELDS numbers: a `Line`, and the units of x and y. A block is summed as it
// is, in units of 1, and again in those of its peaks if its sums are out of range.

INLINE Line line_at(double *state) {
    Vec x = splat(state[FF_X]);
    Vec x_low = splat(state[FF_X_LOW]);
    Vec y = splat(state[FF_Y]);
    Vec y_low = splat(state[FF_Y_LOW]);
    Vec pairs = splat(state[FF_COUNT]);
    Vec sxx = splat(state[FF_SXX]);
    Vec slope = splat(state[FF_RAW_SLOPE]);
    Vec rss = splat(state[FF_RSS]);
    return (Line){pairs, pairs, x, x_low, y, y_low, sxx, slope, rss};
}

INLINE void moments_put_line(double *state, Line line, double x_unit, double y_unit) {
    UNROLLED for (int64_t k = 0; k < 9; k++) {
        state[k] = first_value((Vec[]){line.pairs, line.weight, line.x, line.x_low, line.y,
                line.y_low, line.sxx, line.slope, line.rss}[k]);
    }
    state[FF_X_UNIT] = x_unit;
    state[FF_Y_UNIT] = y_unit;
}

// The line in units no smaller than its own. If x's spread vanishes, all of y's is residual.
INLINE Line line_in(double *state, double x_unit, double y_unit) {
    Line line = line_at(state);
    double a = state[FF_X_UNIT] / x_unit;
    double b = state[FF_Y_UNIT] / y_unit;
    Vec sxx = line.sxx * a * a;
    Vec slope = where(less(sxx, splat(TINY_SQUARES)), 0.0 * line.slope, line.slope * (b /
            max_float(a, TINY_SQUARES)));
    Vec rss = where(less(sxx, splat(TINY_SQUARES)), line_syy(line), line.rss) * b * b;
    Vec x = line.x * a;
    Vec x_low = line.x_low * a;
    Vec y = line.y * b;
    Vec y_low = line.y_low * b;
    return (Line){line.pairs, line.weight, x, x_low, y, y_low, sxx, slope, rss};
}

CALLED void merge_states(double *state, double *other) {
    double x_unit = max_float(state[FF_X_UNIT], other[FF_X_UNIT]);
    double y_unit = max_float(state[FF_Y_UNIT], other[FF_Y_UNIT]);
    Line both = merged_line(line_in(state, x_unit, y_unit), line_in(other, x_unit, y_unit));
    moments_put_line(state, both, x_unit, y_unit);
}

// Some values as contiguous doubles, in a unit.
INLINE double *block_in(ff_array values, int64_t start, int64_t count, double unit, double *room) {
    if (unit == 1.0 && values.itemsize == 8 && values.strides[0] == 8) {
        return as_floats_mixed(row_mixed(values, start));
    }
    double factor = 1.0 / unit;
    for (int64_t i = 0; i < count; i++) {
        room[i] = real_at(row_mixed(values, start + i), 0) * factor;
    }
    return room;
}

CALLED double peak_unit(double *values, int64_t count, double origin) {
    double peak = fabs(origin);
    for (int64_t i = 0; i < count; i++) {
        peak = max_float(peak, fabs(values[i]));
    }
    return first_value(unit_of(splat(peak)));
}

// Add the pairs (x0 + x, y0 + y). The origins let long integers keep their digits.
static void moments_add(ff_array state, ff_array x, ff_array y, double x0, double y0) {
    _Alignas(8 * LANES) double stack1_[BATCHES_BLOCK];
    _Alignas(8 * LANES) double stack2_[BATCHES_BLOCK];
    _Alignas(8 * LANES) double stack3_[TABLE];
    _Alignas(8 * LANES) double stack4_[16];
    Line line = {0};
    double *x_room = stack1_;
    double *y_room = stack2_;
    double *table = stack3_;
    double *block = stack4_;
    clear(table, FF_SUM_FIELDS);
    for (int64_t start = 0; start < x.shape[0]; start += BATCHES_BLOCK) {
        int64_t count = min_int(BATCHES_BLOCK, x.shape[0] - start);
        double x_unit = 1.0;
        double y_unit = 1.0;
        int64_t passes = 0;
        bool is_scaled = false;
        double *xs = block_in(x, start, count, 1.0, x_room);
        double *ys = block_in(y, start, count, 1.0, y_room);
        while (true) {
            sum_run((Pairs){MIXED(xs, FF_REAL), MIXED(ys, FF_REAL), MIXED(xs, FF_REAL), false,
                    false}, 0, count, passes == 0, table);
            Tuple_Line_int t1_ = sums_finalize(table);
            line = t1_._0;
            int64_t pending = t1_._1;
            passes += 1;
            if (pending != 0 && passes < FF_MOST_PASSES) {
                continue;
            }
            if (is_scaled || !(lane_bits(is_suspect(line)) != 0)) {
                break;
            }
            x_unit = peak_unit(xs, count, x0);
            y_unit = peak_unit(ys, count, y0);
            xs = block_in(x, start, count, x_unit, x_room);
            ys = block_in(y, start, count, y_unit, y_room);
            passes = 0;
            is_scaled = true;
            clear(table, FF_SUM_FIELDS);
        }
        if (x0 != 0.0 || y0 != 0.0) {
            line = shifted_line(line, splat(x0 / x_unit), splat(y0 / y_unit));
        }
        bool is_first = ((double *)row(state, 0))[FF_COUNT] == 0.0;
        moments_put_line(is_first ? (double *)row(state, 0) : block, line, x_unit, y_unit);
        if (!is_first) {
            merge_states((double *)row(state, 0), block);
        }
    }
}

// Add the pairs of another state.
static void moments_merge(ff_array state, ff_array other) {
    if (AT1(double, other, FF_COUNT) > 0.0) {
        merge_states((double *)row(state, 0), (double *)row(other, 0));
    }
}

typedef struct {
    double _0;
    double _1;
    double _2;
} Tuple_float_x3;

// Slope, intercept and r.
INLINE Tuple_float_x3 line_estimates(ff_array state) {
    Tuple_Vec_x3 t1_ = derived_fields(line_at((double *)row(state, 0)));
    Vec slope = t1_._0;
    Vec intercept = t1_._1;
    Vec r = t1_._2;
    double steepness = in_units(first_value(slope), AT1(double, state, FF_Y_UNIT), AT1(double,
            state, FF_X_UNIT));
    return (Tuple_float_x3){steepness, first_value(intercept) * AT1(double, state, FF_Y_UNIT),
            first_value(r)};
}

// out (8,): slope, intercept, rvalue, pvalue, stderr, intercept_stderr, r2, residual_std.
static void moments_line(ff_array state, ff_array out) {
    Tuple_float_x3 t1_ = line_estimates(state);
    double slope = t1_._0;
    double intercept = t1_._1;
    double r = t1_._2;
    double n = AT1(double, state, FF_COUNT);
    double sxx = AT1(double, state, FF_SXX);
    double mean = AT1(double, state, FF_X);
    double sigma = n > 2.0 && slope == slope ? sqrt(AT1(double, state, FF_RSS) / (n - 2.0)) :
            (double)NAN;
    // NaN for constant y, as in SciPy
    double error = sigma / sqrt(sxx) + 0.0 * r;
    AT1(double, out, 0) = slope;
    AT1(double, out, 1) = intercept;
    AT1(double, out, 2) = r;
    AT1(double, out, 3) = first_value(student_tail(splat(AT1(double, state, FF_RAW_SLOPE) / error),
            splat(n - 2.0), 0));
    AT1(double, out, 4) = in_units(error, AT1(double, state, FF_Y_UNIT), AT1(double, state,
            FF_X_UNIT));
    AT1(double, out, 5) = error * sqrt(sxx / n + mean * mean) * AT1(double, state, FF_Y_UNIT);
    double t2_ = sigma * AT1(double, state, FF_Y_UNIT);
    AT1(double, out, 6) = r * r;
    AT1(double, out, 7) = t2_;
}
