/* How far a normal law N(m, s) is from the standard one, one law per lane. */

enum { GRID_SCORE, L1_SCORE, KS_SCORE, GRID_POINTS = 500 };
#define GRID_STEP (16.0 / (GRID_POINTS - 1))
#define GRID_END (GRID_STEP * GRID_POINTS / 2) /* each point is the middle of a cell */
#define TRUE_TAIL 5.4e-16 /* the standard normal's share beyond an end */
#define NORMAL_PEAK 0.3989422804014327

INLINE vec within(vec x, double bound) {
    return where(less(x, splat(bound)), where(less(x, splat(-bound)), splat(-bound), x), splat(bound));
}

INLINE vec nearest_whole(vec x) { return (x + 0x1.8p52) - 0x1.8p52; }

INLINE vec normal_density(vec z) { return NORMAL_PEAK * vector_exp(-0.5 * z * z); }

/* The distribution function plus `extra` times exp(-z^2 / 2), to about 1e-16.
 * The terms are a least-squares fit of the tail, as exp(-z^2 / 2) times a series in |z| / (|z| + 4). */
INLINE vec normal_share(vec z, vec extra) {
    static const double terms[15] = {
        0.5, -1.5957691216057148, 2.4042308783909467, -2.106537769925216, 0.8719249236104755,
        0.10515951183180054, -0.2090901633475359, -0.02436004066289062, 0.05379315885374583,
        0.018997163310664, -0.014457521806813674, -0.002436719249578596, -0.012579788735793945,
        0.015967188108252976, -0.004831121936830583};
    mask above = less(splat(0), z), near = less(magnitude(z), splat(8.5));
    vec side = where(above, splat(1), splat(0));
    if (!lane_bits(near)) return side;
    vec tail = power_series(magnitude(z) / (magnitude(z) + 4), terms, 15);
    return side + where(near, vector_exp(-0.5 * z * z) * (where(above, -tail, tail) + extra), splat(0));
}

/* Where the densities cross, for m >= 0: at x with z = (x - m) / s, x^2 = z^2 + 2 log s. Each root is
 * written so that nothing cancels. As s nears 1 the far one runs off, and equal laws give NaN. */
INLINE void find_crossings(vec m, vec s, vec x[2], vec z[2]) {
    vec logarithm = 2 * vector_log(s), excess = (s - 1) * (s + 1), square = m * m;
    vec radical = root(square + excess * logarithm), for_x = m + s * radical, for_z = s * m + radical;
    x[0] = (square + s * s * logarithm) / for_x, z[0] = (logarithm - square) / for_z;
    x[1] = -for_x / excess, z[1] = -for_z / excess;
}

/* The L1 or KS distance, from the gaps of the distribution functions at the crossings. */
INLINE vec crossing_score(int64_t metric, vec m, vec s) {
    vec x[2], z[2], gaps[2];
    find_crossings(m, s, x, z);
    for (int k = 0; k < 2; k++) gaps[k] = magnitude(normal_share(x[k], splat(0)) - normal_share(z[k], splat(0)));
    return metric == L1_SCORE ? 2 * (gaps[0] + gaps[1]) : where(less(gaps[0], gaps[1]), gaps[1], gaps[0]);
}

/* `pace` times the sum of the density at z - pace / 2, z - 3 pace / 2, ..., by Euler and Maclaurin:
 * the distribution function less the density times the sum of B_2k(1/2) / (2k)! pace^2k He_2k-1(z). */
INLINE vec midpoint_share(vec z, vec pace, int count) {
    static const double terms[7] = {
        1. / 24, -7. / 5760, 31. / 967680, -127. / 154828800, 73. / 3503554560,
        -1414477. / 2678117105664000, 8191. / 612141052723200};
    vec lower = splat(0), hermite = z, power = splat(NORMAL_PEAK), sum = splat(0);
    for (int k = 0; k < count; k++) {
        vec higher = multiply_add(z * z - (4.0 * k + 3), hermite, -2.0 * k * (2 * k + 1) * lower);
        power *= pace * pace;
        sum = multiply_add(terms[k] * power, hermite, sum);
        lower = hermite, hermite = higher;
    }
    return normal_share(z, sum);
}

/* The grid score. Between crossings the fit stays on one side, so whole runs of points are summed. */
INLINE vec wide_grid_score(vec m, vec s) {
    vec x[2], z[2], inverse = 1 / s;
    find_crossings(m, s, x, z);
    for (int k = 0; k < 2; k++) x[k] = nearest_whole(within(x[k], GRID_END) * (1 / GRID_STEP)) * GRID_STEP;
    mask swap = less(x[1], x[0]);
    vec edges[4] = {splat(-GRID_END), where(swap, x[1], x[0]), where(swap, x[0], x[1]), splat(GRID_END)}, gaps[4];
    vec truth[4] = {splat(TRUE_TAIL), midpoint_share(edges[1], splat(GRID_STEP), 4),
                    midpoint_share(edges[2], splat(GRID_STEP), 4), splat(1 - TRUE_TAIL)};
    for (int k = 0; k < 4; k++) gaps[k] = midpoint_share((edges[k] - m) * inverse, GRID_STEP * inverse, 7) - truth[k];
    vec sum = magnitude(gaps[1] - gaps[0]) + magnitude(gaps[2] - gaps[1]) + magnitude(gaps[3] - gaps[2]);
    return sum * (1 / (2 * GRID_END));
}

/* The same for a fit too narrow for that series: the truth, corrected at the points near m. */
INLINE vec narrow_grid_score(vec m, vec s) {
    vec edge = nearest_whole(within(m, GRID_END) * (1 / GRID_STEP)), sum = splat(1 / GRID_STEP), inverse = 1 / s;
    for (double side = -1; side <= 1; side += 2)
        for (double k = 0.5;; k++) {
            vec x = (edge + side * k) * GRID_STEP, fit = normal_density((x - m) * inverse) * inverse;
            mask counts = less(splat(1e-17), fit) & less(magnitude(x), splat(GRID_END));
            if (!lane_bits(counts)) break;
            vec truth = normal_density(x);
            sum += where(counts, magnitude(fit - truth) - truth, splat(0));
        }
    return sum / GRID_POINTS;
}

INLINE vec fit_score(int64_t metric, vec m, vec s) {
    if (metric != GRID_SCORE) return crossing_score(metric, m, s);
    mask narrow = less(s, splat(4 * GRID_STEP));
    vec score = wide_grid_score(m, s);
    return lane_bits(narrow) ? where(narrow, narrow_grid_score(m, where(narrow, s, splat(1e-9))), score) : score;
}

static void score_fits(int64_t metric, const ff_array *sizes, double guess, double unit, const ff_array *scores) {
    for (ptrdiff_t size = 0; size < sizes->shape[0]; size++) {
        double *out[3], freedom = (double)(((const int64_t *)sizes->data)[size] - 1);
        for (int k = 0; k < 3; k++) out[k] = (double *)((char *)row(scores, k) + size * scores->strides[1]);
        for (ptrdiff_t at = 0, left = scores->shape[2]; left > 0; at += LANES, left -= LANES) {
            vec m = magnitude(load_first(out[0] + at, left)), found[2];
            vec s = where(first_lanes(left), root(load_first(out[1] + at, left) / freedom), splat(1));
            s = where(less(s, splat(1e-100)), splat(1e-100), s);
            for (int k = 0; k < 2; k++) found[k] = fit_score(metric, m, k ? s : splat(guess)) / unit;
            for (int k = 0; k < 3; k++) store_first(out[k] + at, k < 2 ? found[k] : found[1] - found[0], left);
        }
    }
}
