// Generated from fastfit/kernels/curves/laws.py by csrc/translate.py. Do not edit.
// y = factor * exp(rate * u) + offset, by variable projection (Golub and Pereyra, 1973).
//
// For a given rate, the factor and the offset are a linear fit, so only the rate is searched for:
// first on a grid that doubles up to what the spacing of u resolves, and then by Levenberg and
// Marquardt's method. u is measured in its span, from the end where the exponential is 1 and greatest.

typedef struct {
    double *u;
    double *y;
    double *roots;
    int64_t n;
    int64_t linear;
    double unit;
    double low;
    double high;
} Series;

INLINE double anchor(Series c, double rate) {
    return rate > 0.0 ? c.high : c.low;
}

#define BLOCKS 512

#define LAWS_SQUARE 16

// Of the columns 1 (for an offset), exp, its derivative, and y.
CALLED void triangle(Series c, double rate, double *found) {
    _Alignas(8 * LANES) double stack1_[BLOCKS];
    _Alignas(8 * LANES) double stack2_[LAWS_SQUARE];
    double *block = stack1_;
    double *zeros = stack2_;
    int64_t q = c.linear + 2;
    double anchor_ = anchor(c, rate);
    double per_span = 1.0 / (c.high - c.low);
    set_zero(found, q * q);
    set_zero(zeros, q);
    for (int64_t start = 0; start < c.n; start += FF_CURVE_BLOCK) {
        int64_t stop = min_int(start + FF_CURVE_BLOCK, c.n);
        for (int64_t at = start; at < stop; at += LANES) {
            Vec w = load_first(c.roots, at, c.n - at);
            double *to = block + (at - start);
            Vec t = (load_first(c.u, at, c.n - at) - anchor_) * per_span;
            Vec log_ = rate * t;
            Mask is_zero = equal(w, splat(0.0)) | less(log_, splat(-700.0));
            Vec curve = w * vector_exp(where(less(splat(700.0), log_), splat(700.0), log_));
            Vec y = w * c.unit * load_first(c.y, at, c.n - at);
            store(to, 0, w);
            store(to, (c.linear - 1) * FF_CURVE_BLOCK, where(is_zero, splat(0.0), curve));
            store(to, c.linear * FF_CURVE_BLOCK, where(is_zero, splat(0.0), curve * t));
            store(to, (q - 1) * FF_CURVE_BLOCK, where(equal(w, splat(0.0)), w, y));
        }
        append_rows(found, q, block, FF_CURVE_BLOCK, stop - start, zeros);
    }
}

// For each of `count` doubling rates, the vectors of sums of w e, w e e and w e (y - level).
CALLED void sum_rates(Series c, double rate, int64_t count, double level, double *sums) {
    double anchor_ = anchor(c, rate);
    double per_span = 1.0 / (c.high - c.low);
    clear(sums, 3 * count);
    for (int64_t at = 0; at < c.n; at += LANES) {
        Vec root = load_first(c.roots, at, c.n - at);
        Vec log_ = rate * (load_first(c.u, at, c.n - at) - anchor_) * per_span;
        Vec e = where(equal(root, splat(0.0)), root, vector_exp(where(less(splat(700.0), log_),
                splat(700.0), log_)));
        Vec y = where(equal(root, splat(0.0)), root, root * c.unit * (load_first(c.y, at, c.n - at)
                - level));
        for (int64_t k = 0; k < count; k++) {
            // no subnormal squares
            e = where(less(e, splat(1e-70)), splat(0.0), e);
            double *to = sums + 3 * k * LANES;
            Vec curve = root * e;
            store(to, 0, multiply_add(curve, root, load(to, 0)));
            store(to, LANES, multiply_add(curve, curve, load(to, LANES)));
            store(to, 2 * LANES, multiply_add(curve, y, load(to, 2 * LANES)));
            e *= e;
        }
    }
}

// of the grid, on each side of 0; a rate is per span
#define MOST_RATES 40

#define GRID_SUMS (3 * MOST_RATES * LANES)

// of the grid, on each side of 0; a rate is per span
#define SLOWEST 0.75

// rate * spacing: beyond it, the curve is hardly more than its one highest point
#define RESOLVED 6.0

// The rate whose linear fit explains the most of y.
CALLED double best_on_grid(Series c) {
    _Alignas(8 * LANES) double stack1_[GRID_SUMS];
    double *sums = stack1_;
    double span = c.high - c.low;
    // from each end to the next u
    double above_low = span;
    double below_high = span;
    double weight = 0.0;
    double level = 0.0;
    for (int64_t i = 0; i < c.n; i++) {
        if (c.roots[i] != 0.0) {
            double w = c.roots[i] * c.roots[i];
            double u = c.u[i];
            weight += w;
            level += w * c.y[i] * c.unit;
            if (c.low < u && u < c.high) {
                above_low = min_float(above_low, u - c.low);
                below_high = min_float(below_high, c.high - u);
            }
        }
    }
    level = c.linear > 1 ? level / weight / c.unit : 0.0;
    double best = SLOWEST;
    double most = 0.0;
    for (int64_t side = 0; side < 2; side++) {
        double rate = side != 0 ? -SLOWEST : SLOWEST;
        int64_t count = 0;
        double reach = SLOWEST * (side != 0 ? above_low : below_high) / span;
        while (reach < RESOLVED && count < MOST_RATES) {
            reach = 2.0 * reach;
            count += 1;
        }
        sum_rates(c, rate, count, level, sums);
        for (int64_t k = 0; k < 3 * count; k += 3) {
            double mass = total(load(sums, k * LANES));
            double squares = total(load(sums, (k + 1) * LANES));
            double product = total(load(sums, (k + 2) * LANES));
            squares -= (c.linear > 1 ? mass * mass / weight : 0.0);
            if (product * product / squares > most) {
                best = rate;
                most = product * product / squares;
            }
            rate *= 2.0;
        }
    }
    return best;
}

// Fill the triangle and the linear fit. Returns the factor; 0 if it is only rounding.
CALLED double project(Series c, double rate, double *found, double *linear) {
    int64_t q = c.linear + 2;
    int64_t k = c.linear - 1;
    triangle(c, rate, found);
    linear[k] = found[k * q + q - 1] / found[k * q + k];
    if (fabs(found[k * q + q - 1]) <= 8.0 * ULP * column_length(found, q, q - 1)) {
        linear[k] = 0.0;
    }
    if (k != 0) {
        linear[0] = (found[q - 1] - found[1] * linear[1]) / found[0];
    }
    return linear[k];
}

// the search's tolerance: exact derivatives allow a tight one
#define LAWS_SETTLED 1e-20

// The search for the rate, with Kaufman's Jacobian: the derivative less its linear fit.
CALLED int64_t descend(Series c, Search s) {
    _Alignas(8 * LANES) double stack1_[LAWS_SQUARE];
    _Alignas(8 * LANES) double stack2_[LAWS_SQUARE];
    _Alignas(8 * LANES) double stack3_[LAWS_SQUARE];
    _Alignas(8 * LANES) double stack4_[LAWS_SQUARE];
    double *found = stack1_;
    double *linear = stack2_;
    double *reduced = stack3_;
    double *one = stack4_;
    int64_t q = c.linear + 2;
    int64_t k = c.linear;
    int64_t ending = 0;
    one[0] = 1.0;
    reduced[2] = 0.0;
    while (ending == 0) {
        double factor = project(c, s.trial[0], found, linear);
        double t1_ = found[k * q + k + 1];
        reduced[0] = factor * found[k * q + k];
        reduced[1] = t1_;
        reduced[3] = found[q * q - 1];
        bool is_better = judge(s, reduced, one);
        if (!(isfinite(s.state[FF_COST]) != 0)) {
            return FF_STOPPED;
        }
        propose(s);
        ending = outcome(s, is_better, LAWS_SETTLED);
    }
    return ending;
}

CALLED void laws_finalize(Series c, double rate, double points, double *out) {
    _Alignas(8 * LANES) double stack1_[LAWS_SQUARE];
    _Alignas(8 * LANES) double stack2_[LAWS_SQUARE];
    _Alignas(8 * LANES) double stack3_[LAWS_SQUARE];
    double *found = stack1_;
    double *linear = stack2_;
    double *change = stack3_;
    int64_t q = c.linear + 2;
    int64_t k = c.linear;
    double span = c.high - c.low;
    double factor = project(c, rate, found, linear);
    double freedom = points - (double)(q - 1);
    double missed = found[k * q + k + 1];
    double rest = found[q * q - 1];
    double spread = freedom > 0.0 ? sqrt((missed * missed + rest * rest) / freedom) : (double)NAN;
    double t1_ = anchor(c, rate);
    out[FF_LAW_SPAN] = span;
    out[FF_LAW_ANCHOR] = t1_;
    out[FF_LAW_FACTOR] = factor / c.unit;
    out[FF_LAW_RATE] = rate / span;
    out[FF_LAW_OFFSET] = k > 1 ? linear[0] / c.unit : 0.0;
    set_zero(out + FF_LAW_ROOT, FF_LAW_FIELDS - FF_LAW_ROOT);
    // the columns of spread / R
    for (int64_t j = 0; j < k + 1; j++) {
        set_zero(change, q);
        regress(found, q, j, change);
        double t2_ = spread / found[j * q + j];
        double *t3_ = out + (FF_LAW_ROOT + 3 * j);
        change[j] = -1.0;
        double size = t2_;
        double *to = t3_;
        to[0] = size * change[k - 1] / c.unit;
        if (j == k) {
            to[1] = factor != 0.0 ? size / factor / span : (double)INFINITY;
            to[1] *= change[k];
        }
        if (k > 1) {
            to[2] = size * change[0] / c.unit;
        }
    }
}

#define STATE 30

#define WORK 64

// Fit each row of u and y (m, n), into a row of `out` (m, LAW_FIELDS).
//
// The roots of the weights are at most 1, and 0 for a point to skip. At u = -inf, the logarithm
// of 0, the curve is its offset.
static void fit_laws(ff_array u, ff_array y, ff_array roots, bool has_offset, ff_array out) {
    _Alignas(8 * LANES) double stack1_[STATE];
    _Alignas(8 * LANES) double stack2_[WORK];
    _Alignas(8 * LANES) double stack3_[LAWS_SQUARE];
    double *state = stack1_;
    double *work = stack2_;
    double *bounds = stack3_;
    bounds[0] = -((double)INFINITY);
    bounds[1] = (double)INFINITY;
    Search s = search_at(state, 1, bounds, bounds + 1, work);
    int64_t n = y.shape[1];
    for (int64_t curve = 0; curve < out.shape[0]; curve++) {
        double *us = (double *)row(u, curve);
        double *ys = (double *)row(y, curve);
        double *ws = (double *)row(roots, curve);
        double *to = (double *)row(out, curve);
        set_zero(state, STATE);
        measure(ys, ws, n, state);
        double low = (double)INFINITY;
        double high = -((double)INFINITY);
        double points = state[FF_POINTS];
        for (int64_t i = 0; i < n; i++) {
            if (ws[i] != 0.0 && us[i] > -((double)INFINITY)) {
                low = min_float(low, us[i]);
                high = max_float(high, us[i]);
            }
        }
        for (int64_t i = 0; i < FF_LAW_FIELDS; i++) {
            to[i] = (double)NAN;
        }
        to[FF_LAW_POINTS] = points;
        to[FF_LAW_CONVERGED] = 0.0;
        Series c = (Series){us, ys, ws, n, 1 + (int64_t)has_offset, state[FF_RESIDUAL_UNIT], low,
                high};
        if (points > (double)c.linear && low < high && (isfinite(high - low + state[FF_Y_LENGTH]) !=
                0)) {
            double start = best_on_grid(c);
            s.trial[0] = start;
            int64_t ending = descend(c, s);
            bool is_converged = ending == FF_CONVERGED;
            if ((isfinite(state[FF_COST]) != 0)) {
                laws_finalize(c, is_converged ? s.trial[0] : s.best[0], points, to);
                to[FF_LAW_CONVERGED] = is_converged ? 1.0 : 0.0;
            }
        }
    }
}
