/* The expected scores: in a sample of n, m is N(0, 1 / n) and (n - 1) s^2 is chi-squared. */

#define LAW_REACH 7.0 /* standard errors, beyond which a law has no weight to speak of */

/* The chance that a normal value lies within w of 0, less the chance that it does not. */
INLINE vec normal_balance(vec w, vec centre, vec precision) {
    return 2 * (normal_share((w - centre) * precision, splat(0)) - normal_share((-w - centre) * precision, splat(0))) - 1;
}

/* The grid score's expectation over m, in closed form: no rule in m could follow a narrow density.
 * At a point x the fit g exceeds the truth t just when |m - x| < w, so |g - t| is g - t inside and
 * t - g outside. And g times the law of m is again a normal law in m, of total weight E g. */
INLINE double mean_grid_score(double n, double s) {
    double variance = s * s + 1 / n, inverse = 1 / sqrt(variance), logarithm = 2 * log(s);
    vec sum = splat(0);
    for (ptrdiff_t at = 0, left = GRID_POINTS / 2; left > 0; at += LANES, left -= LANES) {
        vec x = (lane_numbers() + ((double)at + 0.5)) * GRID_STEP, square = x * x - logarithm;
        vec w = s * root(where(less(square, splat(0)), splat(0), square));
        vec fit = normal_balance(w, x * (s * s / variance), splat(sqrt(n * variance) / s));
        vec truth = normal_balance(w, x, splat(sqrt(n)));
        sum += where(first_lanes(left), normal_density(x * inverse) * inverse * fit - normal_density(x) * truth, splat(0));
    }
    return total(sum) / (GRID_POINTS / 2);
}

/* The score's expectation over m. It is even in m, and bends sharply near 0 if s is extreme, so the
 * nodes are squared. */
INLINE double mean_score(int64_t metric, double n, double s, const ff_array *rule) {
    if (metric == GRID_SCORE) return mean_grid_score(n, s);
    vec sum = splat(0);
    for (ptrdiff_t at = 0, left = rule->shape[1]; left > 0; at += LANES, left -= LANES) {
        vec node = load_first((const double *)row(rule, 0) + at, left), z = LAW_REACH * node * node;
        vec weight = load_first((const double *)row(rule, 1) + at, left) * node * normal_density(z);
        sum += weight * crossing_score(metric, z * (1 / sqrt(n)), splat(s));
    }
    return 4 * LAW_REACH * total(sum);
}

/* The score has a kink where the fit is perfect, so the rule for s is laid on each side of 1. */
static void expect_scores(int64_t metric, double n, double guess, const ff_array *rule, const ff_array *out) {
    const double *nodes = row(rule, 0), *weights = row(rule, 1);
    double reach = LAW_REACH / sqrt(2 * (n - 1)), sum = 0, shares = 0;
    for (int side = 0; side < 2; side++)
        for (ptrdiff_t k = 0; k < rule->shape[1]; k++) {
            double width = side ? reach : reach < 1 ? -reach : -1, error = width * nodes[k];
            double share = fabs(width) * weights[k] * exp((n - 2) * log1p(error) - (n - 1) * error * (1 + error / 2));
            sum += share * mean_score(metric, n, 1 + error, rule), shares += share;
        }
    ((double *)out->data)[0] = mean_score(metric, n, guess, rule), ((double *)out->data)[1] = sum / shares;
}
