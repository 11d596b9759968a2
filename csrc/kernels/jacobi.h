/* Small eigenproblems, one per vector lane: the columns of a factor of the matrix are rotated until
 * they are orthogonal. That keeps small eigenvalues whatever the columns' units (Demmel and
 * Veselic, "Jacobi's method is more accurate than QR", 1992).
 * Column j of a matrix starts at j * p * LANES. */

#define JACOBI_SWEEPS 40

INLINE vec lanewise_dot(const double *a, const double *b, ptrdiff_t length) {
    vec sum = splat(0);
    for (ptrdiff_t i = 0; i < length; i++)
        sum = multiply_add(load(a + i * LANES), load(b + i * LANES), sum);
    return sum;
}

/* The upper triangles of some members (p, p), times one factor beside the diagonal and one on it.
 */
INLINE void gather_triangle(const ff_array *matrices, ptrdiff_t first, ptrdiff_t p, double beside,
                            double on, double *matrix) {
    for (ptrdiff_t j = 0; j < p; j++)
        for (ptrdiff_t i = 0; i <= j; i++)
            store(matrix + (j * p + i) * LANES,
                  of_members(matrices, first, j * p + i) * (i < j ? beside : on));
}

/* S becomes the upper triangular R with R'R = S. */
INLINE void lanewise_cholesky(double *matrix, ptrdiff_t p) {
    for (ptrdiff_t i = 0; i < p; i++) {
        double *own = matrix + i * p * LANES;
        vec diagonal = load(own + i * LANES), pivot = root(diagonal - lanewise_dot(own, own, i));
        vec inverse = where(equal(diagonal, splat(0)), splat(0), 1 / pivot);
        store(own + i * LANES, pivot);
        for (ptrdiff_t j = i + 1; j < p; j++) {
            double *other = matrix + j * p * LANES;
            store(other + i * LANES,
                  (load(other + i * LANES) - lanewise_dot(own, other, i)) * inverse);
            store(own + j * LANES, splat(0));
        }
    }
}

INLINE void rotate_columns(double *a, double *b, ptrdiff_t p, vec cosine, vec sine) {
    for (ptrdiff_t at = 0; at < p * LANES; at += LANES) {
        vec u = load(a + at), v = load(b + at);
        store(a + at, multiply_add(cosine, u, -sine * v));
        store(b + at, multiply_add(cosine, v, sine * u));
    }
}

/* The rotation that makes two columns orthogonal. Returns 0 if they are so already. */
INLINE int jacobi_rotation(const double *a, const double *b, ptrdiff_t p, vec negligible,
                           vec *cosine, vec *sine) {
    vec aa = splat(0), bb = aa, ab = aa;
    for (ptrdiff_t at = 0; at < p * LANES; at += LANES) {
        vec u = load(a + at), v = load(b + at);
        aa = multiply_add(u, u, aa), bb = multiply_add(v, v, bb), ab = multiply_add(u, v, ab);
    }
    mask skew = less(aa * bb * (0x1p-104 * (double)p), ab * ab) & less(negligible, aa) &
                less(negligible, bb);
    if (!lane_bits(skew)) return 0;
    vec gap = bb - aa, twice = ab + ab, radius = root(multiply_add(gap, gap, twice * twice));
    vec adjacent = magnitude(gap) + radius, scale = 1 / root(2 * radius * adjacent);
    *cosine = where(skew, adjacent * scale, splat(1));
    *sine = where(skew, where(less(gap, splat(0)), -twice, twice) * scale, splat(0));
    return 1;
}

/* Rotate every pair of `count` columns of length p once, and as many `axes` of length `turned`.
 * Returns whether any was not yet orthogonal.
 * Pairs with one sum i + j, modulo count, share no column, so their angles overlap in time. */
static int jacobi_sweep(double *factor, ptrdiff_t count, ptrdiff_t p, double *axes,
                        ptrdiff_t turned, vec negligible) {
    ptrdiff_t pairs[8][2], size = p * LANES;
    vec cosines[8], sines[8];
    int moved = 0;
    for (ptrdiff_t sum = 1; sum <= count; sum++)
        for (ptrdiff_t i = 0; i < count;) {
            int found = 0;
            for (; i < count && found < 8; i++) {
                ptrdiff_t j = sum - i + (sum < i ? count : 0);
                pairs[found][0] = i, pairs[found][1] = j;
                if (i < j && j < count)
                    found += jacobi_rotation(factor + i * size, factor + j * size, p, negligible,
                                             cosines + found, sines + found);
            }
            for (int k = 0; k < found; k++, moved = 1) {
                ptrdiff_t a = pairs[k][0] * LANES, b = pairs[k][1] * LANES;
                rotate_columns(factor + a * p, factor + b * p, p, cosines[k], sines[k]);
                rotate_columns(axes + a * turned, axes + b * turned, turned, cosines[k], sines[k]);
            }
        }
    return moved;
}

static void decompose(const ff_array *matrices, int64_t factored, const ff_array *values,
                      const ff_array *vectors, const ff_array *scratch) {
    ptrdiff_t members = matrices->shape[0], p = matrices->shape[1], size = p * LANES;
    double *factor = first_cache_line(scratch), *axes = factor + p * size;
    double *squares = axes + p * size, *ranks = squares + size;
    for (ptrdiff_t first = 0; first < members; first += LANES) {
        double *given = factored ? factor : axes;
        for (ptrdiff_t i = 0; i < p; i++)
            for (ptrdiff_t j = factored ? 0 : i; j < p; j++)
                store(given + j * size + i * LANES,
                      load_lanes((double *)inner_row(matrices, first, i) + j, 8,
                                 matrices->strides[0], members - first));
        if (!factored) lanewise_cholesky(given, p);
        vec shortest = splat(INFINITY), poison = splat(0);
        for (ptrdiff_t j = 0; j < p; j++) {
            vec square = lanewise_dot(given + j * size, given + j * size, p);
            shortest = where(less(splat(0), square) & less(square, shortest), square, shortest);
            poison += square - square;
        }
        for (ptrdiff_t j = 0; j < p; j++)
            for (ptrdiff_t i = 0; i < p; i++)
                if (factored)
                    store(axes + j * size + i * LANES, poison + (double)(i == j));
                else /* the columns of R' turn into the eigenvectors themselves */
                    store(factor + j * size + i * LANES, load(given + i * size + j * LANES));
        for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++)
            if (!jacobi_sweep(factor, p, p, axes, factored ? p : 0, shortest * 0x1p-112)) break;
        for (ptrdiff_t j = 0; j < p; j++) {
            vec square = lanewise_dot(factor + j * size, factor + j * size, p) + poison;
            vec rank = splat((double)j), unit = 1 / root(square);
            for (ptrdiff_t i = 0; i < p && !factored; i++)
                store(axes + j * size + i * LANES,
                      where(equal(square, splat(0)), splat(i == j),
                            load(factor + j * size + i * LANES) * unit));
            for (ptrdiff_t i = 0; i < j; i++) {
                vec passes = where(less(load(squares + i * LANES), square), splat(1), splat(0));
                store(ranks + i * LANES, load(ranks + i * LANES) + passes);
                rank -= passes;
            }
            store(squares + j * LANES, square);
            store(ranks + j * LANES, rank);
        }
        for (ptrdiff_t lane = 0; lane < least(LANES, members - first); lane++)
            for (ptrdiff_t j = 0; j < p; j++) {
                ptrdiff_t rank = (ptrdiff_t)ranks[j * LANES + lane];
                ((double *)row(values, first + lane))[rank] = squares[j * LANES + lane];
                if (rank >= vectors->shape[1]) continue;
                double *to = inner_row(vectors, first + lane, rank);
                for (ptrdiff_t i = 0; i < p; i++) to[i] = axes[j * size + i * LANES + lane];
            }
    }
}

static void orient(const ff_array *vectors) {
    ptrdiff_t p = vectors->shape[1];
    for (ptrdiff_t i = 0; i < vectors->shape[0]; i++) {
        double *vector = row(vectors, i), most = 0, lowest = 0;
        for (ptrdiff_t j = 0; j < p; j++) {
            most = vector[j] > most ? vector[j] : most;
            lowest = vector[j] < lowest ? vector[j] : lowest;
        }
        double lead = most + lowest;
        if (fabs(lead) < 0x1p-20 * most) { /* a tie between the signs */
            ptrdiff_t j = 0;
            while (!(fabs(vector[j]) >= (1 - 0x1p-20) * most)) j++;
            lead = vector[j];
        }
        double sign = copysign(1, lead);
        for (ptrdiff_t j = 0; j < p; j++) vector[j] = vector[j] * sign + 0.0; /* no -0 */
    }
}
