/* Robust fits of run times, one term per lane. */

enum { GROWTH_TAIL = 4, GROWTH_PRIOR_SIZES = 3, GROWTH_REWEIGHTINGS = 8, GROWTH_RESIDUALS = 4 };
/* In a size's row of scratch. */
enum { GROWTH_TERM = 0, GROWTH_WEIGHT = LANES, GROWTH_TRUST = 2 * LANES, GROWTH_ERROR = 3 * LANES };

/* NaN for NaN and infinity. */
INLINE vec growth_log(vec x) { return vector_log(x) + 0.0 * x; }

/* The intercept and slope of the best line that has neither negative. */
INLINE void rising_line(const double *times, double unit, const ff_array *sizes, vec fit[2]) {
    vec weight = splat(0), x = weight, y = weight, sxx = weight, sxy = weight;
    for (ptrdiff_t i = 0; i < sizes->shape[0]; i++) {
        const double *size = row(sizes, i);
        vec w = load(size + GROWTH_WEIGHT);
        weight += w, x += w * load(size + GROWTH_TERM), y += w * (times[i] / unit);
    }
    x /= weight, y /= weight;
    for (ptrdiff_t i = 0; i < sizes->shape[0]; i++) {
        const double *size = row(sizes, i);
        vec w = load(size + GROWTH_WEIGHT), dx = load(size + GROWTH_TERM) - x;
        sxx += w * dx * dx, sxy += w * dx * (times[i] / unit - y);
    }
    vec slope = where(less(splat(0), sxy / sxx), sxy / sxx, splat(0)); /* that of a constant term is NaN */
    mask below = less(y, slope * x);
    fit[0] = where(below, splat(0), y - slope * x);
    fit[1] = where(below, (sxy + weight * x * y) / (sxx + weight * x * x), slope);
}

static void fit_terms(const ff_array *times, const ff_array *terms, double noise, double floor,
                      const ff_array *fits, const ff_array *scratch) {
    const ptrdiff_t sizes = times->shape[0];
    const double *time = times->data, unit = sqrt(time[0]) * sqrt(time[sizes - 1]), tail = GROWTH_TAIL;
    const double prior = GROWTH_PRIOR_SIZES * noise * noise, count = (double)sizes + GROWTH_PRIOR_SIZES;
    const vec zero = splat(0), one = splat(1), infinity = splat(INFINITY);
    for (ptrdiff_t at = 0; at < terms->shape[1]; at += LANES) {
        ptrdiff_t left = terms->shape[1] - at;
        vec fit[2] = {zero, zero}, variance = zero;
        for (ptrdiff_t i = 0; i < sizes; i++) {
            double *size = row(scratch, i);
            store(size + GROWTH_TERM, load_first((double *)row(terms, i) + at, left));
            store(size + GROWTH_WEIGHT, splat((unit / time[i]) * (unit / time[i])));
            store(size + GROWTH_TRUST, one);
        }
        for (int pass = 0; pass < GROWTH_REWEIGHTINGS; pass++) {
            rising_line(time, unit, scratch, fit);
            vec squares = splat(prior);
            for (ptrdiff_t i = 0; i < sizes; i++) {
                double *size = row(scratch, i);
                vec inverse = 1 / (fit[0] + fit[1] * load(size + GROWTH_TERM));
                vec ratio = time[i] / unit * inverse, r = growth_log(ratio);
                squares += load(size + GROWTH_TRUST) * r * r;
                store(size + GROWTH_ERROR, r);
                /* With these weights, the line's normal equations are the loss's gradient. */
                store(size + GROWTH_WEIGHT, where(equal(r, zero), one, r / (ratio - 1)) * inverse * inverse);
            }
            variance = where(less(squares, splat(count * floor * floor)), splat(floor * floor), squares / count);
            for (ptrdiff_t i = 0; i < sizes; i++) {
                double *size = row(scratch, i);
                vec r = load(size + GROWTH_ERROR);
                vec trust = (tail + 1) * variance / (tail * variance + where(less(zero, r), r * r, zero));
                vec weight = trust * load(size + GROWTH_WEIGHT);
                store(size + GROWTH_TRUST, trust);
                store(size + GROWTH_WEIGHT, where(less(weight, infinity), weight, zero));
            }
        }
        vec score = prior / variance + count * growth_log(variance);
        for (ptrdiff_t i = 0; i < sizes; i++) {
            vec r = load((double *)row(scratch, i) + GROWTH_ERROR), share = r * r / (tail * variance);
            score += (tail + 1) * where(less(zero, r), growth_log(1 + share), share);
            store_first((double *)row(fits, GROWTH_RESIDUALS + i) + at, r, left);
        }
        vec fields[] = {fit[0] * unit, fit[1] * unit, root(variance), where(less(score, infinity), score, infinity)};
        for (int k = 0; k < GROWTH_RESIDUALS; k++) store_first((double *)row(fits, k) + at, fields[k], left);
    }
}
