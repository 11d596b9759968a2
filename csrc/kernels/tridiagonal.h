/* The largest eigenpairs of a symmetric matrix: reflections make it tridiagonal, implicit QR steps
 * make that diagonal (Golub and Van Loan, Matrix Computations, section 8.3), and both are then
 * undone on the wanted vectors alone. LAPACK would leave its threads spinning on fastfit's cores.
 */

INLINE void add_multiple(double *to, double factor, const double *from, ptrdiff_t vectors) {
    for (ptrdiff_t at = 0; at < vectors * LANES; at += LANES)
        store(to + at, multiply_add(splat(factor), load(from + at), load(to + at)));
}

/* `lower` holds a lower triangle with zeros above it. Its row m becomes the v of I - v v'. */
static void tridiagonalise(double *lower, ptrdiff_t p, double *diagonal, double *beside, double *w,
                           double *dots) {
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    for (ptrdiff_t m = p - 1; m > 0; m--) {
        double *v = lower + m * pitch, last = v[m - 1];
        diagonal[m] = v[m], beside[m - 1] = last;
        v[m] = v[m - 1] = 0;
        double rest = total(lanewise_dot(v, v, whole_vectors(m)));
        double length = -copysign(sqrt(rest + last * last), last);
        double scale = rest > 0x1p-140 ? 1 / sqrt(length * (length - last)) : 0;
        v[m - 1] = last - length;
        for (ptrdiff_t j = 0; j < m; j += LANES) {
            store(v + j, load(v + j) * scale);
            store(w + j, splat(0));
        }
        if (scale == 0) continue;
        beside[m - 1] = length;
        for (ptrdiff_t i = 0; i < m; i++) { /* w = A v */
            const double *own = lower + i * pitch;
            vec dot = splat(0), factor = splat(v[i]);
            for (ptrdiff_t j = 0; j <= i; j += LANES) {
                dot = multiply_add(load(own + j), load(v + j), dot);
                store(w + j, multiply_add(load(own + j), factor, load(w + j)));
            }
            dots[i] = total(dot) - own[i] * v[i];
        }
        for (ptrdiff_t i = 0; i < m; i++) w[i] += dots[i];
        double half = total(lanewise_dot(v, w, whole_vectors(m))) / 2;
        for (ptrdiff_t j = 0; j < m; j += LANES) store(w + j, load(v + j) * half - load(w + j));
        for (ptrdiff_t i = 0; i < m; i++) { /* A += v w' + w v' */
            double *own = lower + i * pitch;
            vec vi = splat(v[i]), wi = splat(w[i]), value = vi;
            for (ptrdiff_t j = 0; j <= i; j += LANES) {
                value = multiply_add(vi, load(w + j), multiply_add(wi, load(v + j), load(own + j)));
                store(own + j, value);
            }
            store(own + i - i % LANES, where(first_lanes(i % LANES + 1), value, splat(0)));
        }
    }
    diagonal[0] = lower[0];
}

/* Logs each rotation as (place, cosine, sine). Returns their count, or -1 if `room` is too little.
 */
static ptrdiff_t diagonalise(double *diagonal, double *beside, ptrdiff_t p, double *turns,
                             ptrdiff_t room) {
    ptrdiff_t count = 0;
    beside[p - 1] = 0;
    for (ptrdiff_t high = p - 1; high > 0;) {
        ptrdiff_t low = high;
        while (low > 0 && fabs(beside[low - 1]) > 0x1p-52 * (0.25 + fabs(diagonal[low]))) low--;
        if (low == high) {
            high--;
            continue;
        }
        if (count + high - low > room) return -1;
        double half = (diagonal[high - 1] - diagonal[high]) / 2,
               square = beside[high - 1] * beside[high - 1];
        double shift =
            diagonal[high] - square / (half + copysign(sqrt(half * half + square), half));
        double x = diagonal[low] - shift, z = beside[low], a = diagonal[low], link = z;
        for (ptrdiff_t i = low; i < high; i++, count++) {
            double length = sqrt(x * x + z * z), cosine = x / length, sine = z / length;
            double t = sine * (diagonal[i + 1] - a) + cosine * (2 * link);
            if (i > low) beside[i - 1] = length;
            diagonal[i] = a + sine * t;
            a = diagonal[i + 1] - sine * t;
            x = cosine * t - link, z = sine * beside[i + 1], link = cosine * beside[i + 1];
            turns[3 * count] = (double)i, turns[3 * count + 1] = cosine,
                      turns[3 * count + 2] = sine;
        }
        diagonal[high] = a, beside[high - 1] = x;
    }
    return count;
}

static int64_t largest_eigenpairs(const ff_array *matrices, const ff_array *values,
                                  const ff_array *vectors, const ff_array *scratch) {
    ptrdiff_t p = matrices->shape[1], k = values->shape[1], strips = whole_vectors(k);
    ptrdiff_t pitch = whole_vectors(p) * LANES, width = strips * LANES;
    double *lower = first_cache_line(scratch), *found = lower + p * pitch, *w = found + p * width;
    double *dots = w + pitch, *diagonal = dots + pitch, *beside = diagonal + p, *turns = beside + p;
    for (ptrdiff_t member = 0; member < matrices->shape[0]; member++) {
        double unit = 0x1p-1000;
        for (ptrdiff_t i = 0; i < p; i++)
            unit = fmax(unit, ((double *)inner_row(matrices, member, i))[i]);
        memset(lower, 0, sizeof(double) * (size_t)(p * (pitch + width)));
        for (ptrdiff_t i = 0; i < p; i++) {
            const double *from = inner_row(matrices, member, i);
            for (ptrdiff_t j = 0; j <= i; j += LANES)
                store(lower + i * pitch + j, load_first(from + j, i + 1 - j) / unit);
        }
        tridiagonalise(lower, p, diagonal, beside, w, dots);
        ptrdiff_t count = diagonalise(diagonal, beside, p, turns, 2 * p * p + 64);
        if (count < 0) return 0;
        for (ptrdiff_t c = 0; c < k; c++) {
            ptrdiff_t best = 0;
            for (ptrdiff_t i = 1; i < p; i++) best = diagonal[i] > diagonal[best] ? i : best;
            ((double *)row(values, member))[c] = diagonal[best] * unit;
            diagonal[best] = -INFINITY;
            found[best * width + c] = 1;
        }
        for (const double *turn = turns + 3 * count; turn > turns; turn -= 3) {
            double *upper = found + (ptrdiff_t)turn[-3] * width;
            rotate_columns(upper, upper + width, strips, splat(turn[-2]), splat(turn[-1]));
        }
        for (ptrdiff_t m = 1; m < p; m++) {
            const double *v = lower + m * pitch;
            for (ptrdiff_t c = 0; c < width; c += LANES) store(dots + c, splat(0));
            for (ptrdiff_t i = 0; i < m; i++) add_multiple(dots, v[i], found + i * width, strips);
            for (ptrdiff_t i = 0; i < m; i++) add_multiple(found + i * width, -v[i], dots, strips);
        }
        for (ptrdiff_t c = 0; c < k; c++)
            for (ptrdiff_t i = 0; i < p; i++)
                ((double *)inner_row(vectors, member, c))[i] = found[i * width + c];
    }
    return 1;
}
