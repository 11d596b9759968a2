/* Damped Gauss-Newton steps toward y = exp(level + rate * u). */

typedef struct {
    double level, rate, best_level, centre, growth, wanted, stretch, damping, converged;
} curve_search;

#define CURVE_SETTLED 1e-18
#define CURVE_ROUNDING 1e-28

static void linearise(const ff_array *u, const ff_array *y, const ff_array *weights,
                      const ff_array *curves, const ff_array *moving, const ff_array *out) {
    const vec lowest = splat(-299), highest = splat(700);
    for (ptrdiff_t k = 0; k < moving->shape[0]; k++) {
        ptrdiff_t series = ((const int64_t *)moving->data)[k];
        const curve_search *curve = row(curves, series);
        for (ptrdiff_t at = 0; at < u->shape[1]; at += LANES) {
            ptrdiff_t count = u->shape[1] - at;
            vec offset = load_first((double *)row(u, series) + at, count);
            vec power = multiply_add(splat(curve->rate), offset, splat(curve->level));
            power = where(less(power, lowest), lowest, where(less(highest, power), highest, power));
            vec f = vector_exp(power), pull = f * f;
            if (weights) {
                vec weight = load_first((double *)row(weights, series) + at, count);
                pull = where(equal(weight, splat(0)), weight, weight * pull);
            }
            vec parts[3] = {offset, load_first((double *)row(y, series) + at, count) / f - 1, pull};
            for (int part = 0; part < 3; part++)
                store_first((double *)((char *)row(out, part) + k * out->strides[1]) + at, parts[part], count);
        }
    }
}

static int64_t descend(const ff_array *steps, const ff_array *moving, const ff_array *curves,
                       const ff_array *lines) {
    int64_t *numbers = moving->data, still = 0;
    for (ptrdiff_t k = 0; k < moving->shape[0]; k++) {
        curve_search *curve = row(curves, numbers[k]);
        double step[FF_SLOPE], *best[FF_SLOPE];
        for (int field = 0; field < FF_SLOPE; field++) {
            step[field] = ((double *)row(steps, field))[k];
            best[field] = (double *)row(lines, field) + numbers[k];
        }
        double tilt = step[FF_TILT], mean = step[FF_Y], weight = step[FF_WEIGHT];
        double gain = step[FF_SXX] * tilt * tilt + weight * mean * mean, cost = step[FF_RSS] + gain;
        int first = curve->damping == 0;
        if (first || cost <= *best[FF_RSS] * (1 + 1e-12) + CURVE_ROUNDING * *best[FF_WEIGHT]) {
            double wanted = tilt / (1 + mean);
            /* The stretch that would have left nothing to turn. */
            double secant = fabs((curve->rate - *best[FF_TILT]) / (curve->wanted - wanted));
            curve->stretch = first ? 1 : fmin(secant, 4 * curve->stretch);
            curve->best_level = curve->level, curve->centre = step[FF_X], curve->damping = 1;
            curve->growth = log1p(mean), curve->wanted = wanted;
            *best[FF_WEIGHT] = weight, *best[FF_SXX] = step[FF_SXX], *best[FF_RSS] = cost;
            *best[FF_TILT] = curve->rate, *best[FF_Y_LOW] = curve->level + curve->rate * step[FF_X];
            if (!(gain > CURVE_SETTLED * step[FF_RSS] + CURVE_ROUNDING * weight)) {
                curve->converged = isfinite(cost + curve->rate) != 0;
                continue;
            }
        } else {
            curve->damping /= 4;
        }
        if (curve->damping > 1e-9) {
            /* Scale the curve by 1 + mean z, and turn it around its weighted centre. */
            double turn = curve->damping * curve->stretch * curve->wanted;
            curve->level = curve->best_level + (curve->damping * curve->growth - turn * curve->centre);
            curve->rate = *best[FF_TILT] + turn;
            numbers[still++] = numbers[k];
        }
    }
    return still;
}
