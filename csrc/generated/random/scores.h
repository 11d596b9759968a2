// Generated from fastfit/kernels/random/scores.py by csrc/translate.py. Do not edit.
// How far a normal law N(m, s) is from the standard one, one law per lane.

#define PEAK 0.3989422804014327

INLINE Vec normal_density(Vec z) {
    return PEAK * vector_exp(-0.5 * z * z);
}

// A least-squares fit of the tail, as exp(-z^2 / 2) times a series in |z| / (|z| + 4).
static const double TAIL_SERIES[] = {0.5, -1.5957691216057148, 2.4042308783909467,
        -2.106537769925216, 0.8719249236104755, 0.10515951183180054, -0.2090901633475359,
        -0.02436004066289062, 0.05379315885374583, 0.018997163310664, -0.014457521806813674,
        -0.002436719249578596, -0.012579788735793945, 0.015967188108252976, -0.004831121936830583};

// The distribution function plus `extra` times exp(-z^2 / 2), to about 1e-16.
INLINE Vec normal_share(Vec z, Vec extra) {
    Mask above = less(splat(0.0), z);
    Mask near_ = less(magnitude(z), splat(8.5));
    Vec side = where(above, splat(1.0), splat(0.0));
    if (!(lane_bits(near_) != 0)) {
        return side;
    }
    Vec tail = polynomial(magnitude(z) / (magnitude(z) + 4.0), TAIL_SERIES, 15);
    return side + where(near_, vector_exp(-0.5 * z * z) * (where(above, -tail, tail) + extra),
            splat(0.0));
}

// Where the densities cross, for m >= 0: at x with z = (x - m) / s, x^2 = z^2 + 2 log s.
//
// Each root is written so that nothing cancels. As s nears 1 the far one runs off, and equal laws
// give NaN. Returns x and z of the near one, and of the far one.
INLINE Tuple_Vec_x4 crossings(Vec m, Vec s) {
    Vec logarithm = 2.0 * vector_log(s);
    Vec excess = (s - 1.0) * (s + 1.0);
    Vec square = m * m;
    Vec radical = root(square + excess * logarithm);
    Vec for_x = m + s * radical;
    Vec for_z = s * m + radical;
    Vec near_x = (square + s * s * logarithm) / for_x;
    Vec near_z = (logarithm - square) / for_z;
    return (Tuple_Vec_x4){near_x, near_z, -for_x / excess, -for_z / excess};
}

#define L1_SCORE 1

// The L1 or KS distance, from the gaps of the distribution functions at the crossings.
INLINE Vec crossing_score(int64_t metric, Vec m, Vec s) {
    Tuple_Vec_x4 t1_ = crossings(m, s);
    Vec near_x = t1_._0;
    Vec near_z = t1_._1;
    Vec far_x = t1_._2;
    Vec far_z = t1_._3;
    Vec zero = splat(0.0);
    Vec near_ = magnitude(normal_share(near_x, zero) - normal_share(near_z, zero));
    Vec far_ = magnitude(normal_share(far_x, zero) - normal_share(far_z, zero));
    return metric == L1_SCORE ? 2.0 * (near_ + far_) : where(less(near_, far_), far_, near_);
}

// each point is the middle of a cell
#define GRID_END 8.016032064128256

// In steps from 0.
INLINE Vec nearest_edge(Vec x) {
    x = where(less(x, splat(GRID_END)), where(less(x, splat(-GRID_END)), splat(-GRID_END), x),
            splat(GRID_END));
    return x * (1.0 / GRID_STEP) + 1.5 * 0x1p52 - 1.5 * 0x1p52;
}

static const double MIDPOINT_TERMS[] = {0.041666666666666664, -0.0012152777777777778,
        3.2035383597883595e-05, -8.202608300264551e-07, 2.0835982071876168e-08,
        -5.281609967721337e-10, 1.3380902920268335e-11};

// `pace` times the sum of the density at z - pace / 2, z - 3 pace / 2, ...
//
// By Euler and Maclaurin, that is the distribution function less the density times the sum of
// B_2k(1/2) / (2k)! pace^2k He_2k-1(z).
INLINE Vec midpoint_share(Vec z, Vec pace, int64_t count) {
    Vec lower = splat(0.0);
    Vec hermite = z;
    Vec power = splat(PEAK);
    Vec series = splat(0.0);
    UNROLLED for (int64_t k = 0; k < count; k++) {
        Vec higher = multiply_add(z * z - (4.0 * (double)k + 3.0), hermite, -2.0 * (double)k *
                (double)(2 * k + 1) * lower);
        power *= (pace * pace);
        series = multiply_add(MIDPOINT_TERMS[k] * power, hermite, series);
        lower = hermite;
        hermite = higher;
    }
    return normal_share(z, series);
}

// the standard normal's share beyond an end
#define TRUE_TAIL 5.4e-16

// Between crossings the fit stays on one side, so whole runs of points are summed.
INLINE Vec wide_grid_score(Vec m, Vec s) {
    Tuple_Vec_x4 t1_ = crossings(m, s);
    Vec near_ = t1_._0;
    Vec far_ = t1_._2;
    near_ = nearest_edge(near_) * GRID_STEP;
    far_ = nearest_edge(far_) * GRID_STEP;
    Vec inverse = 1.0 / s;
    Vec low = where(less(far_, near_), far_, near_);
    Vec high = where(less(far_, near_), near_, far_);
    Vec pace = GRID_STEP * inverse;
    Vec step = splat(GRID_STEP);
    Vec a = midpoint_share((-GRID_END - m) * inverse, pace, 7) - TRUE_TAIL;
    Vec b = midpoint_share((low - m) * inverse, pace, 7) - midpoint_share(low, step, 4);
    Vec c = midpoint_share((high - m) * inverse, pace, 7) - midpoint_share(high, step, 4);
    Vec d = midpoint_share((GRID_END - m) * inverse, pace, 7) - (1.0 - TRUE_TAIL);
    return (magnitude(b - a) + magnitude(c - b) + magnitude(d - c)) * (1.0 / (2.0 * GRID_END));
}

// The same for a fit too narrow for that series: the truth, corrected at the points near m.
INLINE Vec narrow_grid_score(Vec m, Vec s) {
    Vec edge = nearest_edge(m);
    Vec sums = splat(1.0 / GRID_STEP);
    Vec inverse = 1.0 / s;
    for (int64_t side = -1; side < 2; side += 2) {
        for (int64_t k = 0; k < FF_GRID_POINTS; k++) {
            Vec x = (edge + (double)side * ((double)k + 0.5)) * GRID_STEP;
            Vec fit = normal_density((x - m) * inverse) * inverse;
            Mask counts = less(splat(1e-17), fit) & less(magnitude(x), splat(GRID_END));
            if (!(lane_bits(counts) != 0)) {
                break;
            }
            Vec truth = normal_density(x);
            sums += where(counts, magnitude(fit - truth) - truth, splat(0.0));
        }
    }
    return sums / (double)FF_GRID_POINTS;
}

#define GRID_SCORE 0

INLINE Vec score(int64_t metric, Vec m, Vec s) {
    if (metric != GRID_SCORE) {
        return crossing_score(metric, m, s);
    }
    Mask narrow = less(s, splat(4.0 * GRID_STEP));
    Vec score_ = wide_grid_score(m, s);
    if (lane_bits(narrow) != 0) {
        return where(narrow, narrow_grid_score(m, where(narrow, s, splat(1e-09))), score_);
    }
    return score_;
}

// Score N(mean, guess) and N(mean, the sample's deviation) against N(0, 1), over `unit`.
//
// sizes: int64 (k,), at least 2. scores: (3, k, m), whose first two rows come from
// `draw_normals`; they take the two scores, and the third takes the second less the first.
// Deviations are from 1e-100 to 1e100. No score depends on its neighbours.
static void score_fits(int64_t metric, ff_array sizes, double guess, double unit, ff_array scores) {
    for (int64_t size = 0; size < sizes.shape[0]; size++) {
        double *first = inner_row(scores, 0, size);
        double *second = inner_row(scores, 1, size);
        double *third = inner_row(scores, 2, size);
        for (int64_t at = 0; at < scores.shape[2]; at += LANES) {
            int64_t left = scores.shape[2] - at;
            Vec m = magnitude(load_first(first, at, left));
            Vec s = where(first_lanes(left), root(load_first(second, at, left) /
                    (double)(AT1(int64_t, sizes, size) - 1)), splat(1.0));
            s = where(less(s, splat(1e-100)), splat(1e-100), s);
            Vec restricted = s;
            Vec flexible = restricted;
            for (int64_t k = 0; k < 2; k++) {
                restricted = flexible;
                flexible = score(metric, m, k != 0 ? s : splat(guess)) / unit;
            }
            store_first(first, at, restricted, left);
            store_first(second, at, flexible, left);
            store_first(third, at, flexible - restricted, left);
        }
    }
}
