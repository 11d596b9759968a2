/* Lanczos' method with two vectors at a time, each made orthogonal to all before it
 * (Golub and Van Loan, Matrix Computations, section 10.3). */

/* The two rows of `out`, which start as zeros, become S times those of `in`. It reads the lower
 * triangle, two rows at a time. */
INLINE void times_symmetric(const ff_array *matrix, const double *in, double *out,
                            ptrdiff_t pitch) {
    ptrdiff_t p = matrix->shape[0];
    for (ptrdiff_t i = 0; i < p; i += 2) {
        const double *rows[2] = {row(matrix, i), row(matrix, least(i + 1, p - 1))};
        vec dots[4], factors[4];
        WHOLE_LOOP for (int k = 0; k < 4; k++)
            dots[k] = splat(0), factors[k] = splat(in[k / 2 * pitch + i + k % 2]);
        for (ptrdiff_t j = 0; j < i; j += LANES) {
            vec a = j + LANES > i ? load_first(rows[0] + j, i - j) : load(rows[0] + j);
            vec b = j + LANES > i ? load_first(rows[1] + j, i - j) : load(rows[1] + j);
            WHOLE_LOOP for (int v = 0; v < 2; v++) {
                vec own = load(in + v * pitch + j);
                double *to = out + v * pitch + j;
                dots[2 * v] = multiply_add(a, own, dots[2 * v]);
                dots[2 * v + 1] = multiply_add(b, own, dots[2 * v + 1]);
                store(to, multiply_add(a, factors[2 * v],
                                       multiply_add(b, factors[2 * v + 1], load(to))));
            }
        }
        WHOLE_LOOP for (int k = 0; k < 4; k++) {
            const double *own = in + k / 2 * pitch + i, *entries = rows[k % 2] + i;
            double corner = entries[0] * own[0] + (i + 1 < p ? entries[1] * own[1] : 0);
            if (i + k % 2 < p) out[k / 2 * pitch + i + k % 2] += total(dots[k]) + corner;
        }
    }
}

/* For a length that is a multiple of 4 * LANES. */
INLINE double long_dot(const double *a, const double *b, ptrdiff_t length) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (ptrdiff_t at = 0; at < length; at += 4 * LANES)
        WHOLE_LOOP for (int k = 0; k < 4; k++)
            sums[k] = multiply_add(load(a + at + k * LANES), load(b + at + k * LANES), sums[k]);
    return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static int64_t extend_basis(const ff_array *matrix, int64_t start, int64_t stop,
                            const ff_array *basis, const ff_array *terms) {
    ptrdiff_t pitch = basis->shape[1];
    for (ptrdiff_t t = (ptrdiff_t)start; t < stop; t++) {
        double *own = row(basis, t), *parts = row(terms, t), square = INFINITY;
        if (t >= 2 && t % 2 == 0) times_symmetric(matrix, own - 2 * pitch, own, pitch);
        for (int round = 0;; round++) { /* the last four, then all until little is taken off */
            double before = square;
            for (ptrdiff_t i = round || t < 4 ? 0 : t - 4; i < t; i++) {
                double part = long_dot(own, row(basis, i), pitch);
                add_multiple(own, -part, row(basis, i), pitch / LANES);
                parts[i] += part;
            }
            square = long_dot(own, own, pitch);
            if (square > before / 2 && square > 0x1p-900) break;
            if (round == 3) return 0;
        }
        parts[t] = sqrt(square);
        for (ptrdiff_t j = 0; j < pitch; j += LANES) store(own + j, load(own + j) / parts[t]);
    }
    return 1;
}
