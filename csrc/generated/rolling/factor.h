// Generated from fastfit/kernels/rolling/factor.py by csrc/translate.py. Do not edit.
// A weighted least-squares fit per lane, which grows by rows and by merging.
//
// A factor of q columns, with y the last, is `factor_length(q)` vectors: the count, the weight, each
// column's mean in double-double, and the centred squares as R' D R, with R unit upper triangular. Row
// k of R starts with D[k] in place of its 1, so the last D is the residual sum of squares. Then come
// the squared weights' sum, and the fade: what the time that its rows span leaves of an older weight.
// With q = 2 it starts as a line does.
//
// Rows enter by Givens rotations without square roots (Gentleman, 1973), so no digits cancel.

INLINE Vec get(double *vectors, int64_t k) {
    return load(vectors, k * LANES);
}

INLINE void set(double *vectors, int64_t k, Vec value) {
    store(vectors, k * LANES, value);
}

// The place of R[k, j], or of D[k] if j is k.
INLINE int64_t at(int64_t q, int64_t k, int64_t j) {
    return FF_X + 2 * q + k * q - ((k * (k + 1)) >> 1) + j;
}

INLINE int64_t squared_weights(int64_t q) {
    return at(q, q, q);
}

INLINE int64_t fade(int64_t q) {
    return at(q, q, q) + 1;
}

INLINE int64_t factor_vectors(int64_t q) {
    return at(q, q, q) + 2;
}

// Subnormal numbers would be slow, and have too few digits.
INLINE Vec faded(Vec value, Vec decay) {
    return where(less(value * decay, splat(TINY_SQUARES)), splat(0.0), value * decay);
}

INLINE void clear_factor(double *f, int64_t q) {
    clear(f, fade(q));
    set(f, fade(q), splat(1.0));
}

INLINE void copy_factor(double *f, double *source, int64_t q) {
    for (int64_t k = 0, k_end_ = factor_vectors(q); k < k_end_; k++) {
        set(f, k, get(source, k));
    }
}

typedef struct {
    int64_t q;
    bool intercept;
    double *work;
} Fitting;

// Add the row in `work`, which is 0 before the column `first`.
INLINE void rotate_in(double *f, Fitting m, int64_t first, Vec weight) {
    int64_t q = m.q;
    double *z = m.work;
    for (int64_t k = first; k < q - 1; k++) {
        Vec x = get(z, k);
        Vec old = get(f, at(q, k, k));
        Vec pull = weight * x;
        Vec new = multiply_add(pull, x, old);
        Vec inverse = where(less(new, splat(TINY_SQUARES)), splat(0.0), 1.0 / new);
        Vec cosine = where(equal(new, old) | less(new, splat(TINY_SQUARES)), splat(1.0), old *
                inverse);
        Vec sine = pull * inverse;
        set(f, at(q, k, k), new);
        weight *= cosine;
        for (int64_t j = k + 1; j < q; j++) {
            Vec r = get(f, at(q, k, j));
            Vec value = get(z, j);
            set(z, j, multiply_add(-x, r, value));
            set(f, at(q, k, j), multiply_add(cosine, r, sine * value));
        }
    }
    int64_t last = at(q, q - 1, q - 1);
    Vec miss = get(z, q - 1);
    set(f, last, multiply_add(weight * miss, miss, get(f, last)));
}

// Welford's update with the point in `work`, whose low parts follow it.
//
// The mean steps from the heavier side, so that the step and its rounding are small.
INLINE void add_point(double *f, Fitting m, Vec weight) {
    int64_t q = m.q;
    double *z = m.work;
    Vec own = get(f, FF_WEIGHT);
    Mask counts = less(splat(0.0), weight);
    Mask from_point = less(own, weight);
    Vec total = own + weight;
    Vec share = where(counts, where(from_point, -own, weight) / total, splat(0.0));
    set(f, FF_WEIGHT, total);
    for (int64_t j = 0; j < q; j++) {
        Vec x = get(z, j);
        Vec x_low = get(z, q + j);
        Vec mean = get(f, FF_X + 2 * j);
        Vec low = get(f, FF_X_LOW + 2 * j);
        Vec gap = where(counts, x - mean + (x_low - low), splat(0.0));
        set(z, j, gap);
        if (m.intercept) {
            Vec start = where(from_point, x, mean);
            Vec step = multiply_add(share, gap, where(from_point, x_low, low));
            set(f, FF_X + 2 * j, start + step);
            set(f, FF_X_LOW + 2 * j, step - (start + step - start));
        }
    }
    Vec pull = magnitude(share) * where(from_point, weight, own);
    rotate_in(f, m, 0, m.intercept ? pull : weight);
}

// Gives the lanes with a value out of range. A row with NaN is skipped.
INLINE Mask add_row(double *f, Fitting m, Planes planes, int64_t step, Vec weight) {
    int64_t q = m.q;
    double *values = planes.x + step * LANES;
    Mask kept = first_lanes(LANES);
    Mask extreme = first_lanes(0);
    for (int64_t j = 0; j < q; j++) {
        Vec x = load(values, j * planes.pitch);
        kept &= ordered(x, x);
        extreme |= is_extreme(x);
        set(m.work, j, x);
        set(m.work, q + j, planes.has_lows ? load(values, (q + j) * planes.pitch) : splat(0.0));
    }
    weight = where(kept, weight, splat(0.0));
    set(f, FF_COUNT, get(f, FF_COUNT) + where(kept, splat(1.0), splat(0.0)));
    set(f, squared_weights(q), multiply_add(weight, weight, get(f, squared_weights(q))));
    add_point(f, m, weight);
    return extreme;
}

// Multiply all weights by `decay`.
INLINE void age_factor(double *f, int64_t q, Vec decay) {
    set(f, FF_WEIGHT, faded(get(f, FF_WEIGHT), decay));
    for (int64_t k = 0; k < q; k++) {
        set(f, at(q, k, k), faded(get(f, at(q, k, k)), decay));
    }
    set(f, squared_weights(q), faded(get(f, squared_weights(q)), decay * decay));
    set(f, fade(q), faded(get(f, fade(q)), decay));
}

// `decay` is that from the row before this one.
INLINE Mask add_older_row(double *f, Fitting m, Planes planes, int64_t step, Vec decay) {
    Vec fade_ = get(f, fade(m.q));
    set(f, fade(m.q), faded(fade_, decay));
    return add_row(f, m, planes, step, fade_);
}

// Add the factor of the rows before: its mean as a point, and then each row of its R.
INLINE void merge_older(double *f, Fitting m, double *older) {
    int64_t q = m.q;
    Vec fade_ = get(f, fade(m.q));
    int64_t squares = squared_weights(m.q);
    set(f, FF_COUNT, get(f, FF_COUNT) + get(older, FF_COUNT));
    set(f, squares, get(f, squares) + faded(get(older, squares), fade_ * fade_));
    set(f, fade(q), faded(get(older, fade(q)), fade_));
    for (int64_t j = 0; j < q; j++) {
        set(m.work, j, get(older, FF_X + 2 * j));
        set(m.work, q + j, get(older, FF_X_LOW + 2 * j));
    }
    add_point(f, m, faded(get(older, FF_WEIGHT), fade_));
    for (int64_t k = 0; k < q; k++) {
        set(m.work, k, splat(1.0));
        for (int64_t j = k + 1; j < q; j++) {
            set(m.work, j, get(older, at(q, k, j)));
        }
        rotate_in(f, m, k, faded(get(older, at(q, k, k)), fade_));
    }
}

// The coefficients of column j on those before it, by back substitution.
INLINE void invert_column(double *f, int64_t q, int64_t j, double *to) {
    for (int64_t back = 0; back < j; back++) {
        int64_t k = j - 1 - back;
        Vec value = get(f, at(q, k, j));
        for (int64_t i = k + 1; i < j; i++) {
            value = multiply_add(-get(f, at(q, k, i)), get(to, i), value);
        }
        set(to, k, value);
    }
}

// The squares of column j that those before it account for.
INLINE Vec explained(double *f, int64_t q, int64_t j) {
    Vec total = splat(0.0);
    for (int64_t k = 0; k < j; k++) {
        Vec r = get(f, at(q, k, j));
        total = multiply_add(get(f, at(q, k, k)) * r, r, total);
    }
    return total;
}

typedef struct {
    int64_t fields;
    double min_count;
    double flat_error;
    double *precisions;
} Wanted;

// 1, or NaN where all that the others leave of a regressor is rounding, by the rule of `ols`.
//
// If errors are wanted, `work` gets the diagonal of (R' D R)^-1 from its vector 2 q on.
INLINE Vec unless_collinear(double *f, Fitting m, Wanted wanted) {
    int64_t q = m.q;
    double *coef = m.work;
    Mask defined = first_lanes(LANES);
    double *roundings = coef + q * LANES;
    double *variances = coef + 2 * q * LANES;
    for (int64_t j = 0; j < q - 1; j++) {
        Vec pivot = get(f, at(q, j, j));
        Vec noise = splat(0.0);
        invert_column(f, q, j, coef);
        if (q > 2) {
            Vec squares = pivot + explained(f, q, j);
            Vec mean = get(f, FF_X + 2 * j);
            double spacing = 2.0 * wanted.precisions[j];
            noise = spacing * spacing * multiply_add(get(f, FF_WEIGHT) * mean, mean, squares);
            Vec least = FACTOR_ROUNDING * squares;
            Vec most = MOST_ROUNDING * squares;
            noise = where(less(noise, least), least, where(less(most, noise), most, noise));
            set(roundings, j, noise);
        }
        for (int64_t k = 0; k < j; k++) {
            noise = multiply_add(get(roundings, k) * get(coef, k), get(coef, k), noise);
        }
        defined &= (less(noise, pivot) & at_most(splat(TINY_SQUARES), pivot));
        if (((wanted.fields >> FF_STDERR) & 1) != 0) {
            Vec inverse = 1.0 / pivot;
            set(variances, j, inverse);
            for (int64_t k = 0; k < j; k++) {
                Vec term = inverse * get(coef, k);
                set(variances, k, multiply_add(term, get(coef, k), get(variances, k)));
            }
        }
    }
    return where(defined, splat(1.0), splat((double)NAN));
}

// with less, some squares may have faded to nothing and others not
#define LEAST_WEIGHT 0x1p-300

// Write the wanted rows of the window that ends at a step, each `pitch` after the last.
INLINE void put_fit(double *f, Fitting m, Wanted wanted, Planes planes, int64_t step, double *to,
        int64_t pitch) {
    int64_t q = m.q;
    int64_t p = m.q - 1;
    double *coef = m.work;
    int64_t fields = wanted.fields;
    Vec count = get(f, FF_COUNT);
    Vec weight = get(f, FF_WEIGHT);
    Vec rss = get(f, at(q, p, p));
    Vec unless_few = where(at_most(splat(wanted.min_count), count), splat(1.0), splat((double)NAN));
    rss = where(less(rss, splat((double)INFINITY)), rss * unless_few, splat((double)NAN));
    Vec defined = where(ordered(rss, rss) & less(splat(LEAST_WEIGHT), weight), splat(1.0),
            splat((double)NAN));
    defined *= unless_collinear(f, m, wanted);
    invert_column(f, q, p, coef);
    to = put_field(fields, FF_COUNT, count * unless_few, to, pitch);
    // of the weights, so that they add up to the effective count (Kish, 1965)
    Vec scale = splat(1.0);
    if ((fields & (shift_left(1, FF_WEIGHT) | shift_left(1, FF_STDERR))) != 0) {
        scale = weight / get(f, squared_weights(q));
    }
    if ((fields & (shift_left(1, FF_SLOPE) - 2)) != 0) {
        to = put_field(fields, FF_WEIGHT, weight * scale, to, pitch);
        to = put_field(fields, FF_X, get(f, FF_X), to, pitch);
        to = put_field(fields, FF_SXX, get(f, at(q, 0, 0)) * scale, to, pitch);
        to = put_field(fields, FF_RSS, rss * scale, to, pitch);
    }
    for (int64_t k = 0; k < p; k++) {
        to = put_field(fields, FF_SLOPE, get(coef, k) * defined, to, pitch);
    }
    if (((fields >> FF_INTERCEPT) & 1) != 0) {
        Vec high = get(f, FF_X + 2 * p);
        Vec low = get(f, FF_X_LOW + 2 * p);
        for (int64_t k = 0; k < p; k++) {
            high = multiply_add(-get(coef, k), get(f, FF_X + 2 * k), high);
            low = multiply_add(-get(coef, k), get(f, FF_X_LOW + 2 * k), low);
        }
        to = put_field(fields, FF_INTERCEPT, (high + low) * defined, to, pitch);
    }
    Vec explained_ = explained(f, q, p);
    Mask varies = at_most(splat(TINY_SQUARES), explained_ + rss);
    if (((fields >> FF_RVALUE) & 1) != 0) {
        Vec r = root(explained_ / (explained_ + rss)) * where(varies, defined, splat((double)NAN));
        to = put_field(fields, FF_RVALUE, where(less(get(coef, 0), splat(0.0)), -r, r), to, pitch);
    }
    if (((fields >> FF_STDERR) & 1) != 0) {
        Vec freedom = weight * scale - (double)(m.intercept ? q : p);
        Vec variance = where(varies, rss, splat(wanted.flat_error)) / where(less(splat(0.0),
                freedom), freedom, splat((double)NAN));
        for (int64_t k = 0; k < p; k++) {
            Vec error = root(variance * get(coef, 2 * q + k)) * defined;
            to = put_field(fields, FF_STDERR, error, to, pitch);
        }
    }
    if (((fields >> FF_RESIDUAL_ROW) & 1) != 0) {
        double *values = planes.x + step * LANES;
        Vec residual = splat(0.0);
        set(coef, p, splat(-1.0));
        for (int64_t k = 0; k < q; k++) {
            Vec gap = load(values, k * planes.pitch) - get(f, FF_X + 2 * k) - get(f, FF_X_LOW + 2 *
                    k);
            if (planes.has_lows) {
                gap += load(values, (q + k) * planes.pitch);
            }
            residual = multiply_add(-get(coef, k), gap, residual);
        }
        store(to, 0, residual * defined);
    }
}
