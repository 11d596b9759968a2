// Generated from fastfit/kernels/pairs/student.py by csrc/translate.py. Do not edit.
// Tail probabilities of Student's t.
//
// With a = dof / 2, q = t^2 / dof and y = q / (1 + q), both tails hold I(1 - y; a, 1/2). Every term
// below is positive, so nothing cancels for any dof.

static const double STIRLING[] = {-0.125, 0.005208333333333333, -0.0015625, 0.0011858258928571428,
        -0.001681857638888889, 0.0038341175426136365};

// 1 / B(a, 1/2) = Gamma(a + 1/2) / (Gamma(a) sqrt pi), from Stirling's series beyond 16.
INLINE Vec inverse_beta(Vec a) {
    Vec top = splat(1.0);
    Vec bottom = top;
    for (int64_t _ = 0, __end_ = lane_bits(less(a, splat(16.0))) != 0 ? 16 : 0; _ < __end_; _++) {
        Mask low = less(a, splat(16.0));
        top = where(low, top * a, top);
        bottom = where(low, bottom * (a + 0.5), bottom);
        a += where(low, splat(1.0), splat(0.0));
    }
    Vec r = 1.0 / a;
    return top / bottom * root(a * (1.0 / 3.141592653589793)) * vector_exp(r * polynomial(r * r,
            STIRLING, 6));
}

// pairs of terms
#define STEPS 30

INLINE Vec student_tail(Vec t, Vec dof, int64_t side) {
    // t^2 must fit
    Mask huge = less(splat(1e+150), magnitude(t));
    Vec size = where(huge, splat(1e+150), magnitude(t));
    Vec a = 0.5 * dof;
    Vec q = size * size / dof;
    Vec base = 1.0 + q;
    Vec y = q / base;
    Vec log_base = faithful_log(base, 0.0) + (q - (base - 1.0)) / base;
    if (lane_bits(huge) != 0) {
        log_base += where(huge, 2.0 * faithful_log(magnitude(t) / size, 0.0), splat(0.0));
    }
    // its square may be subnormal
    Vec half = vector_exp(-0.5 * a * log_base);
    Vec front = root(y) * inverse_beta(a) * half;
    // Near 0: 1 - 2 front F(a + 1/2, 1; 3/2; y), a power series.
    // Further out: front F(1/2, 1; a + 1; -1 / q) / (a y), by Gauss's continued fraction.
    Vec series = splat(1.0);
    Vec top = splat(1.0);
    Vec bottom = splat(0.0);
    Vec unit = 1.0 / (a + 1.0);
    Vec z = unit * unit / q;
    for (int64_t m = STEPS; m > 0; m += -1) {
        series = multiply_add((a + ((double)(2 * m) - 0.5)) * (1.0 / ((double)(2 * m) + 0.5)) * y,
                series, splat(1.0));
        series = multiply_add((a + ((double)(2 * m) - 1.5)) * (1.0 / ((double)(2 * m) - 0.5)) * y,
                series, splat(1.0));
        bottom = multiply_add((a + (double)(2 * m)) * unit, top, ((double)m + 0.5) * z * (a +
                (double)m) * bottom);
        top = multiply_add((a + (double)(2 * m - 1)) * unit, bottom, (double)m * z * (a + ((double)m
                - 0.5)) * top);
    }
    Vec fraction = top / (top + 0.5 * unit / q * bottom);
    Mask far_ = less(splat(2.5), size) | less(splat(0.5), q);
    Vec both = where(far_, front * fraction / (a * y) * half, 1.0 - 2.0 * front * half * series);
    both = where(equal(magnitude(t), splat((double)INFINITY)), splat(0.0), both);
    if (side != 0) {
        both = where(less((double)side * t, splat(0.0)), 1.0 - 0.5 * both, 0.5 * both);
    }
    return where(less(splat(0.0), dof) & equal(t, t), both, splat((double)NAN));
}

// The probability of Student's t above t (side 1), below it (-1), or beyond +-t (0).
//
// Arrays are 1-D, and `tails` may be `t`. A `dof` that is not positive gives NaN.
static void student_tails(ff_array t, ff_array dof, int64_t side, ff_array tails) {
    for (int64_t i = 0; i < t.shape[0]; i += LANES) {
        int64_t count = t.shape[0] - i;
        Vec found = student_tail(load_first((double *)row(t, 0), i, count), load_first((double
                *)row(dof, 0), i, count), side);
        store_first((double *)row(tails, 0), i, found, count);
    }
}
