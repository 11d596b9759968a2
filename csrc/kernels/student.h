/* Tail probabilities of Student's t. With a = dof / 2, q = t^2 / dof and y = q / (1 + q), both tails
 * hold I(1 - y; a, 1/2). Every term below is positive, so nothing cancels for any dof. */

#define STUDENT_STEPS 30 /* pairs of terms */

/* 1 / B(a, 1/2) = Gamma(a + 1/2) / (Gamma(a) sqrt pi), from Stirling's series at a + 16. */
INLINE vec inverse_beta(vec a) {
    static const double terms[6] = {-1. / 8,      1. / 192,     -1. / 640,
                                    17. / 14336, -31. / 18432, 691. / 180224};
    vec top = splat(1), bottom = top;
    if (lane_bits(less(a, splat(16))))
        for (int k = 0; k < 16; k++) {
            mask low = less(a, splat(16));
            top = where(low, top * a, top), bottom = where(low, bottom * (a + 0.5), bottom);
            a += only(low, splat(1));
        }
    vec r = 1 / a;
    return top / bottom * root(a * 0.3183098861837907) * vector_exp(r * power_series(r * r, terms, 6));
}

INLINE vec student_tail(vec t, vec dof, int64_t side) {
    vec size = where(less(splat(1e150), magnitude(t)), splat(1e150), magnitude(t)); /* t^2 must fit */
    vec a = 0.5 * dof, q = size * size / dof, base = 1 + q, y = q / base;
    vec log_base = faithful_log(base, splat(0)) + (q - (base - 1)) / base;
    if (lane_bits(less(size, magnitude(t))))
        log_base += only(less(size, magnitude(t)), 2 * faithful_log(magnitude(t) / size, splat(0)));
    vec half = vector_exp(-0.5 * a * log_base); /* its square may be subnormal */
    vec front = root(y) * inverse_beta(a) * half;

    /* Near 0: 1 - 2 front F(a + 1/2, 1; 3/2; y), a power series.
     * Further out: front F(1/2, 1; a + 1; -1 / q) / (a y), by Gauss's continued fraction. */
    vec series = splat(1), top = series, bottom = splat(0);
    vec unit = 1 / (a + 1), z = unit * unit / q;
    for (int m = STUDENT_STEPS; m > 0; m--) {
        series = multiply_add((a + (2 * m - 0.5)) * (1 / (2 * m + 0.5)) * y, series, splat(1));
        series = multiply_add((a + (2 * m - 1.5)) * (1 / (2 * m - 0.5)) * y, series, splat(1));
        bottom = multiply_add((a + 2.0 * m) * unit, top, (m + 0.5) * z * (a + (double)m) * bottom);
        top = multiply_add((a + (2.0 * m - 1)) * unit, bottom, (double)m * z * (a + (m - 0.5)) * top);
    }
    vec fraction = top / (top + 0.5 * unit / q * bottom);
    mask far = less(splat(2.5), size) | less(splat(0.5), q);
    vec both = where(far, front * fraction / (a * y) * half, 1 - 2 * front * half * series);
    both = where(equal(magnitude(t), splat(INFINITY)), splat(0), both);
    if (side) both = where(less((double)side * t, splat(0)), 1 - 0.5 * both, 0.5 * both);
    return where(less(splat(0), dof) & equal(t, t), both, splat(NAN));
}

static void student_tails(const ff_array *t, const ff_array *dof, int64_t side, const ff_array *tails) {
    for (ptrdiff_t i = 0, count; (count = t->shape[0] - i) > 0; i += LANES) {
        vec found = student_tail(load_first(row(t, i), count), load_first(row(dof, i), count), side);
        store_first(row(tails, i), found, count);
    }
}
