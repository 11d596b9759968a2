// Generated from fastfit/kernels/curves/models.py by csrc/translate.py. Do not edit.
// One round of the search for curves whose model is evaluated outside, with finite differences.
//
// A step for a difference is a share of the parameter's size or, if that is near 0, of the change
// that would move the whole curve. It shrinks where the model bends within it, and grows where the
// difference drowns in rounding. The search ends only on two-sided differences that do neither.

// stands for the squares of a y that is all 0
#define TINY 1e-200

// Count the points, and find the unit in which squares of y stay in range.
CALLED void measure(double *y, double *roots, int64_t n, double *state) {
    Vec peaks = splat(0.0);
    Vec points = splat(0.0);
    Vec squares = splat(0.0);
    for (int64_t at = 0; at < n; at += LANES) {
        Vec w = load_first(roots, at, n - at);
        Vec size = where(equal(w, splat(0.0)), w, magnitude(w * load_first(y, at, n - at)));
        peaks = where(less(peaks, size), size, peaks);
        points += where(equal(w, splat(0.0)), w, splat(1.0));
    }
    double unit = total(peaks) > 0.0 ? 1.0 / max_float(total(peaks), 1e-300) : 1.0;
    for (int64_t at = 0; at < n; at += LANES) {
        Vec w = load_first(roots, at, n - at);
        Vec value = where(equal(w, splat(0.0)), w, w * unit * load_first(y, at, n - at));
        squares = multiply_add(value, value, squares);
    }
    state[FF_POINTS] = total(points);
    state[FF_RESIDUAL_UNIT] = unit;
    state[FF_Y_LENGTH] = sqrt(total(squares) + TINY);
    state[FF_IS_REPEAT] = 1.0;
    state[FF_COST] = (double)NAN;
}

// the square and cube roots of an ulp
#define ONE_SIDED_STEP 0x1p-26

// the square and cube roots of an ulp
#define TWO_SIDED_STEP 0x1p-17

INLINE double wanted_step(Search s, int64_t j, double at) {
    double share = s.state[FF_PHASE] == (double)FF_ONE_SIDED ? ONE_SIDED_STEP : TWO_SIDED_STEP;
    double step = min_float(min_float(share * max_float(fabs(at), s.reach[j]), s.limits[j]),
            (s.high[j] - s.low[j]) / 4.0);
    return max_float(step, 1e-15 * fabs(at));
}

// Write the trial, and the points beside it, which keep within the bounds.
CALLED void place(Search s, ff_array trials, int64_t curve) {
    int64_t p = s.p;
    for (int64_t j = 0; j < p; j++) {
        double at = s.trial[j];
        for (int64_t k = 0; k < 2 * p + 1; k++) {
            AT3(double, trials, j, k, curve) = at;
        }
        double step = wanted_step(s, j, at);
        step = at + 2.0 * step <= s.high[j] ? step : -step;
        AT3(double, trials, j, 1 + j, curve) = at + step;
        bool is_inside = s.low[j] <= at - step && at - step <= s.high[j];
        AT3(double, trials, j, 1 + p + j, curve) = is_inside ? at - step : at + 2.0 * step;
    }
}

// The triangle of the differences and residuals, and the squares of what bends each difference.
//
// With two sides a difference is the slope of the parabola through three points, times the step.
CALLED void linearise(ff_array values, int64_t k, double *y, double *roots, Search s, double *steps,
        double *found, double *bends, double *block) {
    int64_t p = s.p;
    int64_t q = s.p + 1;
    int64_t n = values.shape[2];
    double unit = s.state[FF_RESIDUAL_UNIT];
    double *centre = inner_row(values, 0, k);
    bool is_two_sided = values.shape[0] > q;
    set_zero(found, q * q);
    set_zero(bends, p);
    set_zero(s.least, q);
    for (int64_t start = 0; start < n; start += FF_CURVE_BLOCK) {
        int64_t stop = min_int(start + FF_CURVE_BLOCK, n);
        for (int64_t j = 0; j < p; j++) {
            double *near_ = inner_row(values, 1 + j, k);
            double *far_ = inner_row(values, values.shape[0] - p + j, k);
            double ratio = steps[p + j] / steps[j];
            Vec bend = splat(0.0);
            double of_near = ratio / (ratio - 1.0);
            double of_far = 1.0 / (ratio * (1.0 - ratio));
            for (int64_t at = start; at < stop; at += LANES) {
                Vec w = load_first(roots, at, n - at) * unit;
                Vec f = load_first(centre, at, n - at);
                Vec first = where(equal(w, splat(0.0)), w, (load_first(near_, at, n - at) - f) * w);
                Vec difference = first;
                if (is_two_sided) {
                    Vec second = where(equal(w, splat(0.0)), w, (load_first(far_, at, n - at) - f) *
                            w);
                    difference = multiply_add(splat(of_near), first, of_far * second);
                }
                bend = multiply_add(first - difference, first - difference, bend);
                store(block, j * FF_CURVE_BLOCK + at - start, difference);
            }
            bends[j] += total(bend);
        }
        for (int64_t at = start; at < stop; at += LANES) {
            Vec w = load_first(roots, at, n - at) * unit;
            Vec residual = load_first(y, at, n - at) - load_first(centre, at, n - at);
            store(block, p * FF_CURVE_BLOCK + at - start, where(equal(w, splat(0.0)), w, residual *
                    w));
        }
        append_rows(found, q, block, FF_CURVE_BLOCK, stop - start, s.least);
    }
}

// a difference with more rounding than this is taken for 0
#define LOST 0.01

// of a difference, whose error is about the square of that
#define MOST_BEND 0.001

// of the curve's size, by a step
#define MOST_MOVE 0.01

// of a parameter's size: if no step up to this shows, the parameter has no effect
#define WIDEST 1e+30

// At a new best point, rate its differences and choose better steps. Was one far too long?
CALLED bool adapt_steps(Search s, double *bends) {
    double room = {0};
    double *state = s.state;
    int64_t q = s.p + 1;
    double size = state[FF_Y_LENGTH] + sqrt(state[FF_COST]);
    bool is_accurate = state[FF_PHASE] == (double)FF_TWO_SIDED;
    bool is_coarse = false;
    for (int64_t j = 0; j < s.p; j++) {
        double step = fabs(s.units[j]);
        double length = column_length(s.triangle, q, j);
        double bend = sqrt(bends[j]);
        double own = max_float(fabs(s.best[j]), s.errors[j]);
        s.noise[j] = (2.0 * ULP * size + min_float(bend, state[FF_BLUR])) / length;
        if (!(s.noise[j] < LOST)) {
            s.noise[j] = 1.0;
            length = 0.0;
            for (int64_t i = 0; i < j + 1; i++) {
                s.triangle[i * q + j] = 0.0;
            }
        }
        // How many times as long the step could be, before it bends or moves the curve too much.
        // The error (bend / length)**2 may match that of rounding, which a large constant raises.
        double allowed = MOST_BEND * length + 2.0 * sqrt(state[FF_BLUR] * length) + 8.0 *
                state[FF_BLUR];
        if (length > 0.0) {
            room = min_float(bend > 0.0 ? allowed / bend : 10000.0, MOST_MOVE * size / length);
        } else {
            // more would leap over the steps that serve
            room = bend > allowed ? 0.0 : 400.0;
        }
        if (room < 1.0) {
            s.limits[j] = step * max_float(room / 8.0, 0.0001);
            is_coarse = true;
        } else {
            s.limits[j] = max_float(s.limits[j], step * room / 8.0);
        }
        double most = state[FF_PHASE] == (double)FF_ONE_SIDED ? own : min_float(100000000000.0 *
                step, WIDEST * own);
        s.reach[j] = length > 0.0 ? min_float(0.05 * step * size / length, most) : most;
        is_accurate = is_accurate && wanted_step(s, j, s.best[j]) < 30.0 * step;
    }
    bool is_exact = state[FF_PHASE] == (double)FF_TWO_SIDED && sqrt(state[FF_COST]) <= 4.0 * ULP *
            size;
    state[FF_IS_ACCURATE] = (is_accurate || is_exact) && !is_coarse ? 1.0 : 0.0;
    return is_coarse;
}

// a parameter with this share in a change that has no effect is not determined
#define INVOLVED 1e-05

// Take a last small step, and replace the triangle by a root of the covariance, s D^-1 R^-1.
//
// A column that was passed over gives a change of the parameters that has no effect.
CALLED void finalize(Search s, int64_t phase) {
    double *state = s.state;
    int64_t p = s.p;
    int64_t q = s.p + 1;
    bool is_small = phase == FF_CONVERGED;
    for (int64_t j = 0; j < p; j++) {
        is_small = is_small && fabs(s.trial[j] - s.best[j]) <= 100.0 * fabs(s.units[j]);
    }
    if (is_small) {
        state[FF_COST] = max_float(state[FF_COST] - state[FF_PROMISE], 0.0);
        for (int64_t j = 0; j < p; j++) {
            s.best[j] = s.trial[j];
        }
    }
    free_all(s);
    solve(s, 0.0);
    double freedom = state[FF_POINTS];
    for (int64_t j = 0; j < p; j++) {
        freedom -= (s.factor[j * q + j] > 0.0 ? 1.0 : 0.0);
    }
    double spread = freedom > 0.0 ? sqrt(state[FF_COST] / freedom) : (double)NAN;
    set_zero(s.triangle, q * q);
    set_zero(s.errors, p);
    for (int64_t j = 0; j < p; j++) {
        regress(s.factor, q, j, s.step);
        double t1_ = s.factor[j * q + j];
        s.step[j] = -1.0;
        double pivot = t1_;
        for (int64_t i = 0; i < j + 1; i++) {
            if (pivot > 0.0) {
                s.errors[i] += s.step[i] / pivot * (s.step[i] / pivot);
                if (s.step[i] != 0.0) {
                    s.triangle[i * q + j] = -spread * s.step[i] / pivot / s.scales[i];
                }
            } else if (fabs(s.step[i]) > INVOLVED) {
                s.errors[i] = (double)INFINITY;
            }
        }
    }
    for (int64_t j = 0; j < p; j++) {
        if (s.errors[j] < (double)INFINITY) {
            s.errors[j] = spread * sqrt(s.errors[j]) / s.scales[j];
        }
    }
    state[FF_PHASE] = (double)phase;
    state[FF_FREEDOM] = freedom;
    state[FF_COST] = spread / state[FF_RESIDUAL_UNIT];
}

CALLED void give_up(Search s) {
    for (int64_t j = 0; j < s.p; j++) {
        s.best[j] = (double)NAN;
        s.errors[j] = (double)NAN;
    }
    for (int64_t i = 0; i < (s.p + 1) * (s.p + 1); i++) {
        s.triangle[i] = (double)NAN;
    }
    s.state[FF_PHASE] = (double)FF_STOPPED;
}

// the tolerances that end the two phases
#define NEAR 1e-11

// this will do, if no parameter is off by more than that share
#define LEFT_OVER 5e-08

// the tolerances that end the two phases
#define SETTLED 1e-17

// this will do, if no parameter is off by more than that share
#define ENOUGH 1e-13

INLINE double tolerance(Search s) {
    if (s.state[FF_PHASE] == (double)FF_ONE_SIDED) {
        return NEAR;
    }
    for (int64_t j = 0; j < s.p; j++) {
        if (fabs(s.trial[j] - s.best[j]) * sqrt(fall(s)) > LEFT_OVER * fabs(s.best[j])) {
            return SETTLED;
        }
    }
    return ENOUGH;
}

#define MOST_REPEATS 16

// Until the end, `errors` holds the sizes of the start.
CALLED void advance_search(Search s, double *found, double *steps, double *bends) {
    double *state = s.state;
    bool was_repeat = s.state[FF_IS_REPEAT] != 0.0;
    bool is_better = judge(s, found, steps);
    bool is_coarse = false;
    if (is_better) {
        is_coarse = adapt_steps(s, bends);
    } else if (was_repeat || state[FF_PHASE] == (double)FF_TWO_SIDED) {
        int64_t broken = 0;
        for (int64_t j = 0; j < s.p; j++) {
            broken += (int64_t)!(isfinite(bends[j]) != 0);
        }
        for (int64_t j = 0; j < s.p; j++) {
            if (!(isfinite(bends[j]) != 0) && (was_repeat || broken < s.p)) {
                s.limits[j] = 0.001 * fabs(steps[j]);
                is_coarse = true;
            }
        }
    }
    // A repeat also resets the scales D, which would keep the slopes of coarse differences for good.
    bool may_repeat = was_repeat || (is_better && state[FF_PHASE] == (double)FF_TWO_SIDED);
    if (is_coarse && may_repeat && state[FF_REPEATS] < (double)MOST_REPEATS) {
        state[FF_REPEATS] += 1.0;
        state[FF_IS_REPEAT] = 1.0;
        return;
    }
    if (!(isfinite(state[FF_COST]) != 0)) {
        give_up(s);
        return;
    }
    propose(s);
    int64_t ending = was_repeat && !is_better ? FF_STOPPED : outcome(s, is_better, tolerance(s));
    if (ending == 0) {
        return;
    }
    if (state[FF_IS_ACCURATE] != 0.0) {
        finalize(s, ending);
    } else if (state[FF_REPEATS] >= (double)MOST_REPEATS) {
        finalize(s, FF_STOPPED);
    } else if (state[FF_PHASE] == (double)FF_ONE_SIDED && ending == FF_CONVERGED && is_better) {
        state[FF_PHASE] = (double)FF_TWO_SIDED;
    } else {
        state[FF_PHASE] = (double)FF_TWO_SIDED;
        state[FF_IS_REPEAT] = 1.0;
        state[FF_REPEATS] += 1.0;
        for (int64_t j = 0; j < s.p; j++) {
            s.trial[j] = s.best[j];
        }
    }
}

// Take the model's values[:, k] at trials[:, :, curves[k]], and write the next trials.
//
// Returns how many of these curves are still in the phase that they were in.
//
// y, roots: (m, n); a root of a weight is 0 for a point to skip. bounds: (2, p).
// trials: (p, 2 p + 1, m). A ONE_SIDED curve needs the values at the first p + 1, and a TWO_SIDED
//     one at all. A NEW one needs none: its row of `searches` is zeros, but for its start in BEST.
// scratch: q (4 q + 6 + 2 LANES + CURVE_BLOCK) + 8 values, with q = p + 1.
static int64_t step_curves(ff_array values, ff_array curves, ff_array y, ff_array roots, ff_array
        bounds, ff_array searches, ff_array trials, ff_array scratch) {
    int64_t p = trials.shape[0];
    int64_t q = trials.shape[0] + 1;
    double *block = first_cache_line(scratch);
    double *found = block + q * FF_CURVE_BLOCK;
    double *steps = found + q * q;
    double *bends = found + q * (q + 2);
    double *work = found + q * (q + 3);
    int64_t staying = 0;
    for (int64_t k = 0; k < curves.shape[0]; k++) {
        int64_t curve = AT1(int64_t, curves, k);
        double phase = AT2(double, searches, AT1(int64_t, curves, k), FF_PHASE);
        Search s = search_at((double *)row(searches, curve), p, (double *)row(bounds, 0), (double
                *)row(bounds, 1), work);
        if (phase == (double)FF_NEW) {
            measure((double *)row(y, curve), (double *)row(roots, curve), y.shape[1], s.state);
            s.state[FF_PHASE] = (double)FF_ONE_SIDED;
            for (int64_t j = 0; j < p; j++) {
                s.trial[j] = s.best[j];
                s.limits[j] = (double)INFINITY;
                s.errors[j] = s.best[j] != 0.0 ? fabs(s.best[j]) : 1.0;
                s.reach[j] = s.errors[j];
            }
            if (s.state[FF_POINTS] < (double)p || !(isfinite(s.state[FF_Y_LENGTH]) != 0)) {
                give_up(s);
            }
        } else {
            for (int64_t j = 0; j < p; j++) {
                steps[j] = AT3(double, trials, j, 1 + j, curve) - s.trial[j];
                steps[p + j] = AT3(double, trials, j, q + j, curve) - s.trial[j];
            }
            linearise(values, k, (double *)row(y, curve), (double *)row(roots, curve), s, steps,
                    found, bends, block);
            advance_search(s, found, steps, bends);
        }
        if (s.state[FF_PHASE] < (double)FF_STOPPED) {
            place(s, trials, curve);
        }
        staying += (int64_t)(s.state[FF_PHASE] == phase);
    }
    return staying;
}
