// Generated from fastfit/kernels/pairs/curves.py by csrc/translate.py. Do not edit.
// Damped Gauss-Newton steps toward y = exp(level + rate * u).
//
// With f the curve on trial, a step is the weighted line through z = y / f - 1 with weights w * f**2,
// and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing.

// Write u, z and w * f**2 of series moving[k] to out[:, k]. A weight of 0 stays 0.
//
// Inputs are (series, pairs), `moving` is int64, and `out` is (3, series, pairs). For a
// single series, `out` may be the inputs themselves.
static void linearise(ff_array u, ff_array y, ff_array weights, ff_array curves, ff_array moving,
        ff_array out) {
    for (int64_t k = 0; k < moving.shape[0]; k++) {
        int64_t series = AT1(int64_t, moving, k);
        double level = AT2(double, curves, series, FF_LEVEL);
        double rate = AT2(double, curves, series, FF_RATE);
        for (int64_t at = 0; at < u.shape[1]; at += LANES) {
            int64_t count = u.shape[1] - at;
            Vec offset = load_first((double *)row(u, series), at, count);
            Vec log_ = multiply_add(splat(rate), offset, splat(level));
            Vec f = vector_exp(where(less(log_, splat(LOWEST)), splat(LOWEST),
                    where(less(splat(700.0), log_), splat(700.0), log_)));
            Vec z = load_first((double *)row(y, series), at, count) / f - 1.0;
            Vec pull = f * f;
            if (is_given(weights)) {
                Vec weight = load_first((double *)row(weights, series), at, count);
                pull = where(equal(weight, splat(0.0)), weight, weight * pull);
            }
            store_first(inner_row(out, 0, k), at, offset, count);
            store_first(inner_row(out, 1, k), at, z, count);
            store_first(inner_row(out, 2, k), at, pull, count);
        }
    }
}

// Judge the curve of series moving[k] by column k of `steps`, and choose its next trial.
//
// Both are tables of lines. The best curve so far is kept in `lines`: WEIGHT and SXX of its
// step, the cost in RSS, the rate in RAW_SLOPE, and its height at CENTRE in Y_LOW. The series that
// still move go to the front of `moving`, and their number is returned.
static int64_t descend(ff_array steps, ff_array moving, ff_array curves, ff_array lines) {
    int64_t still = 0;
    for (int64_t k = 0; k < moving.shape[0]; k++) {
        int64_t series = AT1(int64_t, moving, k);
        ff_array step = view(MIXED((double *)row(steps, 0) + k, FF_REAL),
                (int64_t[4]){steps.shape[0]}, (int64_t[4]){steps.strides[0] >> 3});
        ff_array best = view(MIXED((double *)row(lines, 0) + series, FF_REAL),
                (int64_t[4]){lines.shape[0]}, (int64_t[4]){lines.strides[0] >> 3});
        ff_array curve = subarray(curves, series);
        double gain = AT1(double, step, FF_SXX) * AT1(double, step, FF_RAW_SLOPE) * AT1(double,
                step, FF_RAW_SLOPE) + AT1(double, step, FF_WEIGHT) * AT1(double, step, FF_Y) *
                AT1(double, step, FF_Y);
        double cost = AT1(double, step, FF_RSS) + gain;
        bool first = AT1(double, curve, FF_DAMPING) == 0.0;
        if (first || cost <= AT1(double, best, FF_RSS) * (1.0 + 1e-12) + ROUNDING * AT1(double,
                best, FF_WEIGHT)) {
            double wanted = AT1(double, step, FF_RAW_SLOPE) / (1.0 + AT1(double, step, FF_Y));
            // The stretch that would have left nothing to turn.
            double secant = fabs((AT1(double, curve, FF_RATE) - AT1(double, best, FF_RAW_SLOPE)) /
                    (AT1(double, curve, FF_WANTED) - wanted));
            AT1(double, curve, FF_STRETCH) = first ? 1.0 : fmin(secant, 4.0 * AT1(double, curve,
                    FF_STRETCH));
            double t1_ = AT1(double, step, FF_X);
            AT1(double, curve, FF_BEST_LEVEL) = AT1(double, curve, FF_LEVEL);
            AT1(double, curve, FF_CENTRE) = t1_;
            AT1(double, curve, FF_DAMPING) = 1.0;
            AT1(double, curve, FF_GROWTH) = log1p(AT1(double, step, FF_Y));
            AT1(double, curve, FF_WANTED) = wanted;
            double t2_ = AT1(double, step, FF_SXX);
            AT1(double, best, FF_WEIGHT) = AT1(double, step, FF_WEIGHT);
            AT1(double, best, FF_SXX) = t2_;
            AT1(double, best, FF_RSS) = cost;
            double t3_ = AT1(double, curve, FF_LEVEL) + AT1(double, curve, FF_RATE) * AT1(double,
                    step, FF_X);
            AT1(double, best, FF_RAW_SLOPE) = AT1(double, curve, FF_RATE);
            AT1(double, best, FF_Y_LOW) = t3_;
            if (!(gain > SETTLED * AT1(double, step, FF_RSS) + ROUNDING * AT1(double, step,
                    FF_WEIGHT))) {
                AT1(double, curve, FF_CONVERGED) = (double)(isfinite(cost + AT1(double, curve,
                        FF_RATE)) != 0);
                continue;
            }
        } else {
            AT1(double, curve, FF_DAMPING) /= 4.0;
        }
        if (AT1(double, curve, FF_DAMPING) > 1e-09) {
            // Scale the curve by 1 + mean z, and turn it around its weighted centre.
            double turn = AT1(double, curve, FF_DAMPING) * AT1(double, curve, FF_STRETCH) *
                    AT1(double, curve, FF_WANTED);
            double rise = AT1(double, curve, FF_DAMPING) * AT1(double, curve, FF_GROWTH) - turn *
                    AT1(double, curve, FF_CENTRE);
            double t4_ = AT1(double, best, FF_RAW_SLOPE) + turn;
            AT1(double, curve, FF_LEVEL) = AT1(double, curve, FF_BEST_LEVEL) + rise;
            AT1(double, curve, FF_RATE) = t4_;
            AT1(int64_t, moving, still) = series;
            still += 1;
        }
    }
    return still;
}
