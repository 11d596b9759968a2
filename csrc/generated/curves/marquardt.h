// Generated from fastfit/kernels/curves/marquardt.py by csrc/translate.py. Do not edit.
// Levenberg and Marquardt's method as a trust region (Moré, 1978), within bounds.
//
// It knows a curve only by the triangle R of [J, r], the Jacobian and the residuals at a trial point.
// `judge` compares that point with the best one, and `propose` chooses the next: the step that
// minimises |r - J step| with |D step| within the radius. D has the greatest length that each column
// of J has had, so nothing depends on the units of the parameters.

// A row of `searches`, and room to work in.
typedef struct {
    int64_t p;
    double *state;
    double *best;
    double *errors;
    double *trial;
    double *scales;
    double *units;
    double *noise;
    double *reach;
    double *limits;
    double *triangle;
    double *low;
    double *high;
    double *step;
    double *least;
    double *spare;
    double *factor;
    double *columns;
} Search;

// `work` has room for q (3 q + 3 + 2 LANES) values, with q = p + 1.
CALLED Search search_at(double *state, int64_t p, double *low, double *high, double *work) {
    double *first = state + FF_SEARCH_FIELDS;
    int64_t q = p + 1;
    return (Search){p, state, first, first + p, first + 2 * p, first + 3 * p, first + 4 * p, first +
            5 * p, first + 6 * p, first + 7 * p, first + 8 * p, low, high, work, work + q, work + 2
            * q, work + 3 * q, work + q * (3 + q)};
}

// How much of the cost may be rounding.
INLINE double cost_blur(Search s) {
    return s.state[FF_BLUR] * (sqrt(s.state[FF_COST]) + s.state[FF_BLUR]);
}

#define ULP 0x1p-52

// Whether the trial, whose triangle was `found`, becomes the best point. Adapts the radius.
CALLED bool judge(Search s, double *found, double *units) {
    double *state = s.state;
    int64_t p = s.p;
    int64_t q = s.p + 1;
    state[FF_TRIALS] += 1.0;
    double cost = column_squares(found, q, p);
    bool is_repeat = state[FF_IS_REPEAT] != 0.0;
    bool is_better = (isfinite(cost) != 0);
    if (!is_repeat) {
        double drop = state[FF_COST] - cost;
        double blur = cost_blur(s);
        double ratio = drop / state[FF_PROMISE];
        bool is_slight = state[FF_GAIN] <= blur || (state[FF_IS_CUT] != 0.0 && state[FF_PROMISE] <=
                blur);
        // the cost cannot tell, and the Jacobian can
        if (is_slight && drop >= -blur) {
            ratio = 1.0;
        }
        if (!(ratio > 0.25)) {
            state[FF_RADIUS] = state[FF_STEP_LENGTH] * (ratio > -1.0 ? 0.5 : 0.25);
        } else if (ratio > 0.75) {
            double growth = fabs(ratio - 1.0) < 0.01 ? 8.0 : 2.0;
            state[FF_RADIUS] = max_float(state[FF_RADIUS], growth * state[FF_STEP_LENGTH]);
        }
        is_better = ratio > 0.0001;
    }
    if (!is_better) {
        return false;
    }
    double t1_ = state[FF_IS_CUT];
    state[FF_COST] = cost;
    state[FF_WAS_CUT] = t1_;
    state[FF_IS_REPEAT] = 0.0;
    state[FF_LAST_GAIN] = is_repeat ? (double)INFINITY : state[FF_GAIN];
    for (int64_t i = 0; i < q * q; i++) {
        s.triangle[i] = found[i];
    }
    double length = sqrt(cost);
    double terms = state[FF_Y_LENGTH] + length;
    double extent = 0.0;
    for (int64_t j = 0; j < p; j++) {
        double slope = column_length(found, q, j) / fabs(units[j]);
        double t2_ = units[j];
        s.best[j] = s.trial[j];
        s.units[j] = t2_;
        s.scales[j] = is_repeat ? slope : max_float(s.scales[j], slope);
        terms += slope * fabs(s.best[j]);
        extent = max_float(extent, slope * fabs(s.best[j]));
    }
    state[FF_BLUR] = 2.0 * ULP * terms;
    if (is_repeat) {
        state[FF_RADIUS] = extent > 0.0 ? max_float(extent, 1e-06 * length) : length;
    }
    return true;
}

// Copy R / D into `factor`, with positive pivots. Is that final, with no column passed over?
INLINE bool is_triangular(Search s) {
    int64_t p = s.p;
    int64_t q = s.p + 1;
    for (int64_t j = 0; j < p; j++) {
        s.spare[j] = 1.0 / (s.units[j] * s.scales[j]);
    }
    for (int64_t i = 0; i < p; i++) {
        double sign = copysign(1.0, s.units[i]);
        for (int64_t j = i; j < p; j++) {
            s.factor[i * q + j] = sign * s.triangle[i * q + j] * s.spare[j];
        }
        s.factor[i * q + p] = sign * s.triangle[i * q + p];
        if (!(s.factor[i * q + i] > s.least[i])) {
            return false;
        }
    }
    s.factor[q * q - 1] = 0.0;
    return true;
}

// The triangle of [R / D, r] on top of sqrt(damping) I, without the columns that are held.
CALLED void triangulate(Search s, double damping) {
    int64_t p = s.p;
    int64_t q = s.p + 1;
    int64_t length = damping > 0.0 ? 2 * p : p;
    int64_t pitch = whole_vectors(length) * LANES;
    clear(s.factor, whole_vectors(q * (q + pitch)));
    for (int64_t j = 0; j < p; j++) {
        if (s.least[j] < (double)INFINITY) {
            double inverse = 1.0 / (s.units[j] * s.scales[j]);
            for (int64_t i = 0; i < j + 1; i++) {
                s.columns[j * pitch + i] = s.triangle[i * q + j] * inverse;
            }
            if (damping > 0.0) {
                s.columns[j * pitch + p + j] = sqrt(damping);
            }
        }
        s.columns[p * pitch + j] = s.triangle[j * q + p];
    }
    append_rows(s.factor, q, s.columns, pitch, length, s.least);
}

// Minimise |r - J step|**2 + damping |D step|**2, and return |D step|.
CALLED double solve(Search s, double damping) {
    bool is_ready = is_triangular(s);
    if (damping > 0.0 || !is_ready) {
        triangulate(s, damping);
    }
    regress(s.factor, s.p + 1, s.p, s.step);
    double squares = 0.0;
    for (int64_t j = 0; j < s.p; j++) {
        squares += s.step[j] * s.step[j];
    }
    return sqrt(squares);
}

// of a column's length: if less is left of it, differences cannot tell it from 0
#define DEPENDENT 1e-08

// Hold only the parameters that do not change the curve.
CALLED void free_all(Search s) {
    for (int64_t j = 0; j < s.p; j++) {
        double length = column_length(s.triangle, s.p + 1, j) / (fabs(s.units[j]) * s.scales[j]);
        s.least[j] = length > 0.0 ? (DEPENDENT + 4.0 * s.noise[j]) * length : (double)INFINITY;
    }
    s.least[s.p] = (double)INFINITY;
}

// Hold a parameter that lies on a bound and would cross it.
INLINE bool hold_at_bound(Search s, int64_t j, double direction) {
    bool is_held = (direction < 0.0 && s.best[j] <= s.low[j]) || (direction > 0.0 && s.best[j] >=
            s.high[j]);
    if (is_held) {
        s.least[j] = (double)INFINITY;
    }
    return is_held;
}

// Damp the undamped step until it fits the radius: Newton's method on 1 / |D step|.
CALLED double into_region(Search s, double length) {
    int64_t q = s.p + 1;
    double damping = 0.0;
    double radius = s.state[FF_RADIUS];
    for (int64_t _ = 0; _ < 12; _++) {
        if (!(length > 1.1 * radius)) {
            break;
        }
        double squares = 0.0;
        for (int64_t j = 0; j < s.p; j++) {
            double rest = s.step[j] / length;
            for (int64_t i = 0; i < j; i++) {
                rest -= s.factor[i * q + j] * s.spare[i];
            }
            s.spare[j] = s.factor[j * q + j] > 0.0 ? rest / s.factor[j * q + j] : 0.0;
            squares += s.spare[j] * s.spare[j];
        }
        damping += (length / radius - 1.0) / squares;
        length = solve(s, damping);
    }
    return length;
}

// of the way to a bound, at first: on it, models often lose a parameter
#define APPROACH 0.9

// Set the next trial, what it should gain, and what a whole Gauss-Newton step would.
CALLED void propose(Search s) {
    double *state = s.state;
    int64_t p = s.p;
    int64_t q = s.p + 1;
    free_all(s);
    for (int64_t j = 0; j < p; j++) {
        double downhill = 0.0;
        for (int64_t i = 0; i < j + 1; i++) {
            downhill += s.triangle[i * q + j] * s.triangle[i * q + p];
        }
        hold_at_bound(s, j, s.units[j] > 0.0 ? downhill : -downhill);
    }
    double length = solve(s, 0.0);
    state[FF_GAIN] = column_squares(s.factor, q, p);
    for (int64_t _ = 0; _ < p; _++) {
        length = into_region(s, length);
        int64_t held = 0;
        for (int64_t j = 0; j < p; j++) {
            bool is_held = hold_at_bound(s, j, s.step[j]);
            held += (int64_t)is_held;
        }
        if (held == 0) {
            break;
        }
        length = solve(s, 0.0);
    }
    double share = 1.0;
    int64_t blocked = -1;
    for (int64_t j = 0; j < p; j++) {
        if (s.step[j] != 0.0) {
            s.step[j] /= s.scales[j];
            double room = ((s.step[j] > 0.0 ? s.high[j] : s.low[j]) - s.best[j]) / s.step[j];
            if (room < share) {
                share = room;
                blocked = j;
            }
        }
    }
    bool is_on_bound = blocked >= 0 && state[FF_WAS_CUT] != 0.0;
    if (blocked >= 0 && !is_on_bound) {
        share *= APPROACH;
    }
    for (int64_t j = 0; j < p; j++) {
        s.trial[j] = min_float(max_float(s.best[j] + share * s.step[j], s.low[j]), s.high[j]);
    }
    if (is_on_bound) {
        s.trial[blocked] = s.step[blocked] > 0.0 ? s.high[blocked] : s.low[blocked];
    }
    double promise = 0.0;
    for (int64_t i = 0; i < p; i++) {
        double change = 0.0;
        for (int64_t j = i; j < p; j++) {
            change += s.triangle[i * q + j] * (share * s.step[j] / s.units[j]);
        }
        promise += change * (2.0 * s.triangle[i * q + p] - change);
    }
    state[FF_PROMISE] = promise;
    state[FF_STEP_LENGTH] = share * length;
    state[FF_IS_CUT] = blocked >= 0 ? 1.0 : 0.0;
}

// The share of the gain that the next step will leave, going by the last one.
INLINE double fall(Search s) {
    double last = s.state[FF_LAST_GAIN];
    return last < (double)INFINITY ? min_float(max_float(s.state[FF_GAIN] / last, 0.0001), 1.0) :
            1.0;
}

// likewise: what is left is more than the error of a two-sided difference
#define REAL 1e-10

// Whether the search slid toward infinity until a column seemed to depend on the others.
//
// What is left of such a column is more than its noise, and explains much of the residuals.
CALLED bool has_run_off(Search s) {
    int64_t q = s.p + 1;
    double much = s.state[FF_COST] * min_float(16.0 / s.state[FF_POINTS], 0.5);
    for (int64_t j = 0; j < s.p; j++) {
        double length = column_length(s.triangle, q, j);
        double left = fabs(s.triangle[j * q + j]);
        bool is_dropped = s.least[j] < (double)INFINITY && left <= (DEPENDENT + 4.0 * s.noise[j]) *
                length;
        double along = s.triangle[j * q + s.p];
        if (is_dropped && left > REAL * length && along * along > much + 16.0 * cost_blur(s)) {
            return true;
        }
    }
    return false;
}

// where no step helps, one of up to 1e-3 standard errors may still be wanted
#define STALLED 1e-06

#define MOST_TRIALS 2000

// After `propose`: CONVERGED, STOPPED, or 0 to go on.
//
// The gain over the cost is Bates and Watts' relative offset, squared. A point is stationary
// if that will be below `tolerance` after one more step, or if rounding keeps it from falling.
CALLED int64_t outcome(Search s, bool is_better, double tolerance) {
    double *state = s.state;
    double blur = cost_blur(s);
    double gain = state[FF_GAIN];
    double cost = state[FF_COST];
    double last = state[FF_LAST_GAIN];
    int64_t end = has_run_off(s) ? FF_STOPPED : FF_CONVERGED;
    if (is_better) {
        if (gain * fall(s) <= tolerance * cost || gain <= state[FF_BLUR] * state[FF_BLUR] / 16.0) {
            return end;
        }
        if (last <= gain && gain <= blur) {
            return end;
        }
    } else if (!(state[FF_PROMISE] > blur / 16.0)) {
        bool is_near = gain <= STALLED * cost / state[FF_POINTS] + 16.0 * blur;
        return is_near ? end : FF_STOPPED;
    }
    return state[FF_TRIALS] < (double)MOST_TRIALS ? 0 : FF_STOPPED;
}
