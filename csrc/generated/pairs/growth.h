// Generated from fastfit/kernels/pairs/growth.py by csrc/translate.py. Do not edit.
// Robust fits of run times to overhead + coefficient * term, one term per lane.
//
// The error is relative, r = log(time / fit). Its loss is quadratic for small r and logarithmic for a
// time far above the curve (the upper tail of Student's t), since disturbances only ever slow a run.
// The minimum is found by reweighted straight lines of time against term.

// NaN for NaN and infinity.
INLINE Vec growth_log(Vec x) {
    return vector_log(x) + 0.0 * x;
}

// in a size's row of scratch
#define WEIGHT LANES

// in a size's row of scratch
#define TERM 0

// The intercept and slope of the best line that has neither negative.
INLINE Tuple_Vec_x2 rising_line(ff_array times, double unit, ff_array sizes) {
    Vec weight = splat(0.0);
    Vec x = weight;
    Vec y = weight;
    Vec sxx = weight;
    Vec sxy = weight;
    for (int64_t i = 0; i < times.shape[0]; i++) {
        double time = AT1(double, times, i);
        Vec w = load((double *)row(sizes, i), WEIGHT);
        weight += w;
        x += w * load((double *)row(sizes, i), TERM);
        y += w * (time / unit);
    }
    x /= weight;
    y /= weight;
    for (int64_t i = 0; i < times.shape[0]; i++) {
        double time = AT1(double, times, i);
        Vec w = load((double *)row(sizes, i), WEIGHT);
        Vec dx = load((double *)row(sizes, i), TERM) - x;
        sxx += w * dx * dx;
        sxy += w * dx * (time / unit - y);
    }
    // that of a constant term is NaN
    Vec slope = where(less(splat(0.0), sxy / sxx), sxy / sxx, splat(0.0));
    Mask below = less(y, slope * x);
    Vec through_origin = (sxy + weight * x * y) / (sxx + weight * x * x);
    return (Tuple_Vec_x2){where(below, splat(0.0), y - slope * x), where(below, through_origin,
            slope)};
}

// in a size's row of scratch
#define TRUST (2 * LANES)

// in a size's row of scratch
#define ERROR (3 * LANES)

// Fit each column of `terms`, which is (sizes, terms) and holds 0 to 1.
//
// The scale is pulled toward `noise`, and is at least `floor`. `scratch` is (sizes, 32).
static void fit_terms(ff_array times, ff_array terms, double noise, double floor_, ff_array fits,
        ff_array scratch) {
    double prior = (double)FF_PRIOR_SIZES * noise * noise;
    int64_t count = times.shape[0] + FF_PRIOR_SIZES;
    double unit = sqrt(AT1(double, times, 0)) * sqrt(AT1(double, times, times.shape[0] - 1));
    Vec overhead = splat(0.0);
    Vec coefficient = overhead;
    Vec variance = overhead;
    for (int64_t at = 0; at < terms.shape[1]; at += LANES) {
        int64_t left = terms.shape[1] - at;
        for (int64_t i = 0; i < times.shape[0]; i++) {
            double time = AT1(double, times, i);
            store((double *)row(scratch, i), TERM, load_first((double *)row(terms, i), at, left));
            store((double *)row(scratch, i), WEIGHT, splat(unit / time * (unit / time)));
            store((double *)row(scratch, i), TRUST, splat(1.0));
        }
        for (int64_t _ = 0; _ < FF_REWEIGHTINGS; _++) {
            Tuple_Vec_x2 t1_ = rising_line(times, unit, scratch);
            overhead = t1_._0;
            coefficient = t1_._1;
            Vec squares = splat(prior);
            for (int64_t i = 0; i < times.shape[0]; i++) {
                double time = AT1(double, times, i);
                double *size = (double *)row(scratch, i);
                Vec inverse = 1.0 / (overhead + coefficient * load(size, TERM));
                Vec ratio = time / unit * inverse;
                Vec r = growth_log(ratio);
                squares += load(size, TRUST) * r * r;
                store(size, ERROR, r);
                // With these weights, the line's normal equations are the loss's gradient.
                store(size, WEIGHT, where(equal(r, splat(0.0)), splat(1.0), r / (ratio - 1.0)) *
                        inverse * inverse);
            }
            variance = where(less(squares, splat((double)count * floor_ * floor_)), splat(floor_ *
                    floor_), squares / (double)count);
            for (int64_t i = 0; i < times.shape[0]; i++) {
                double *size = (double *)row(scratch, i);
                Vec r = load(size, ERROR);
                Vec trust = (double)(FF_TAIL + 1) * variance / ((double)FF_TAIL * variance +
                        where(less(splat(0.0), r), r * r, splat(0.0)));
                Vec weight = trust * load(size, WEIGHT);
                store(size, TRUST, trust);
                store(size, WEIGHT, where(less(weight, splat((double)INFINITY)), weight,
                        splat(0.0)));
            }
        }
        Vec score = prior / variance + (double)count * growth_log(variance);
        for (int64_t i = 0; i < times.shape[0]; i++) {
            Vec r = load((double *)row(scratch, i), ERROR);
            Vec share = r * r / ((double)FF_TAIL * variance);
            score += (double)(FF_TAIL + 1) * where(less(splat(0.0), r), growth_log(1.0 + share),
                    share);
            store_first((double *)row(fits, FF_RESIDUALS + i), at, r, left);
        }
        score = where(less(score, splat((double)INFINITY)), score, splat((double)INFINITY));
        Tuple_Vec_x4 found = (Tuple_Vec_x4){overhead * unit, coefficient * unit, root(variance),
                score};
        UNROLLED for (int64_t k = 0; k < 4; k++) {
            store_first((double *)row(fits, k), at, (Vec[]){found._0, found._1, found._2,
                    found._3}[k], left);
        }
    }
}
