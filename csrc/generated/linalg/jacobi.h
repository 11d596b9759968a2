// Generated from fastfit/kernels/linalg/jacobi.py by csrc/translate.py. Do not edit.
// Small eigenproblems, one per vector lane.
//
// The columns of a factor of the matrix are rotated until they are orthogonal. That keeps small
// eigenvalues whatever the columns' units (Demmel and Veselic, "Jacobi's method is more accurate than
// QR", 1992). Column j of a matrix starts at j * p * LANES.

INLINE Vec lanewise_dot(double *a, double *b, int64_t length) {
    Vec products = splat(0.0);
    for (int64_t i = 0; i < length; i++) {
        products = multiply_add(load(a, i * LANES), load(b, i * LANES), products);
    }
    return products;
}

// The upper triangles of some members, times one factor beside the diagonal and one on it.
INLINE void gather_triangle(ff_array matrices, int64_t first, int64_t p, double beside, double on,
        double *to) {
    for (int64_t j = 0; j < p; j++) {
        for (int64_t i = 0; i < j + 1; i++) {
            Vec value = of_members(matrices, first, j * p + i);
            store(to, (j * p + i) * LANES, value * (i < j ? beside : on));
        }
    }
}

// S becomes the upper triangular R with R'R = S.
INLINE void lanewise_cholesky(double *matrix, int64_t p) {
    for (int64_t i = 0; i < p; i++) {
        double *own = matrix + i * p * LANES;
        Vec diagonal = load(own, i * LANES);
        Vec pivot = root(diagonal - lanewise_dot(own, own, i));
        Vec inverse = where(equal(diagonal, splat(0.0)), splat(0.0), 1.0 / pivot);
        store(own, i * LANES, pivot);
        for (int64_t j = i + 1; j < p; j++) {
            double *other = matrix + j * p * LANES;
            store(other, i * LANES, (load(other, i * LANES) - lanewise_dot(own, other, i)) *
                    inverse);
            store(own, j * LANES, splat(0.0));
        }
    }
}

// 1 if S - share * diag(S) has a Cholesky factor for each S of C-contiguous (b, p, p), else 0.
//
// Columns with 0 on the diagonal do not count, nor does an S whose diagonal is not finite.
static int64_t are_definite(ff_array matrices, double share, ff_array scratch) {
    int64_t p = matrices.shape[1];
    double *factor = first_cache_line(scratch);
    for (int64_t first = 0; first < matrices.shape[0]; first += LANES) {
        gather_triangle(matrices, first, p, 1.0, 1.0 - share, factor);
        lanewise_cholesky(factor, p);
        Mask failed = first_lanes(0);
        Vec poison = splat(0.0);
        for (int64_t j = 0; j < p; j++) {
            Vec square = of_members(matrices, first, j * (p + 1));
            failed |= (unequal(square, splat(0.0)) & ~less(splat(0.0), load(factor, j * (p + 1) *
                    LANES)));
            poison += (square - square);
        }
        if (lane_bits(failed & equal(poison, splat(0.0))) != 0) {
            return 0;
        }
    }
    return 1;
}

INLINE void rotate_columns(double *a, double *b, int64_t p, Vec cosine, Vec sine) {
    for (int64_t i = 0; i < p; i++) {
        Vec u = load(a, i * LANES);
        Vec v = load(b, i * LANES);
        store(a, i * LANES, multiply_add(cosine, u, -sine * v));
        store(b, i * LANES, multiply_add(cosine, v, sine * u));
    }
}

// Write the cosine and sine that make two columns orthogonal, unless they are so already.
INLINE bool rotation(double *a, double *b, int64_t p, Vec negligible, double *angle) {
    Vec aa = splat(0.0);
    Vec bb = aa;
    Vec ab = aa;
    for (int64_t at = 0; at < p; at++) {
        Vec u = load(a, at * LANES);
        Vec v = load(b, at * LANES);
        aa = multiply_add(u, u, aa);
        bb = multiply_add(v, v, bb);
        ab = multiply_add(u, v, ab);
    }
    Mask skew = (less(aa * bb * (0x1p-104 * (double)p), ab * ab) & less(negligible, aa)) &
            less(negligible, bb);
    if (!(lane_bits(skew) != 0)) {
        return false;
    }
    Vec gap = bb - aa;
    Vec twice = ab + ab;
    Vec radius = root(multiply_add(gap, gap, twice * twice));
    Vec adjacent = magnitude(gap) + radius;
    Vec scale = 1.0 / root(2.0 * radius * adjacent);
    store(angle, 0, where(skew, adjacent * scale, splat(1.0)));
    store(angle, LANES, where(skew, where(less(gap, splat(0.0)), -twice, twice) * scale,
            splat(0.0)));
    return true;
}

#define ANGLES (16 * LANES)

// Rotate every pair of `count` columns of length p once, and as many `axes` of length `turned`.
//
// Returns whether any was not yet orthogonal.
CALLED bool jacobi_sweep(double *factor, int64_t count, int64_t p, double *axes, int64_t turned, Vec
        negligible) {
    _Alignas(8 * LANES) int64_t stack1_[16];
    _Alignas(8 * LANES) double stack2_[ANGLES];
    int64_t *pairs = stack1_;
    double *angles = stack2_;
    bool rotated = false;
    for (int64_t both = 1; both < count + 1; both++) {
        int64_t i = 0;
        while (i < count) {
            int64_t found = 0;
            while (i < count && found < 8) {
                int64_t j = both - i + (both < i ? count : 0);
                pairs[2 * found] = i * LANES;
                pairs[2 * found + 1] = j * LANES;
                if (i < j && j < count) {
                    double *a = factor + i * p * LANES;
                    double *b = factor + j * p * LANES;
                    found += rotation(a, b, p, negligible, angles + 2 * found * LANES);
                }
                i += 1;
            }
            for (int64_t k = 0; k < found; k++) {
                rotated = true;
                int64_t u = pairs[2 * k];
                int64_t v = pairs[2 * k + 1];
                Vec cosine = load(angles, 2 * k * LANES);
                Vec sine = load(angles, (2 * k + 1) * LANES);
                rotate_columns(factor + u * p, factor + v * p, p, cosine, sine);
                double *a = axes + u * turned;
                double *b = axes + v * turned;
                rotate_columns(a, b, turned, cosine, sine);
            }
        }
    }
    return rotated;
}

#define SWEEPS 40

// Eigenvalues and eigenvectors of S, each as accurate as the units of S's columns allow.
//
// matrices: (b, p, p): S, or if `factored` any F with F'F = S.
// values: (b, p), out, falling. vectors: (b, k, p), out: the first k, as orthonormal rows.
//
// A member is NaN if it holds NaN, and if it is an S that is not positive definite, rows and
// columns of zeros aside.
static void decompose(ff_array matrices, bool factored, ff_array values, ff_array vectors, ff_array
        scratch) {
    int64_t members = matrices.shape[0];
    int64_t p = matrices.shape[1];
    int64_t size = p * LANES;
    double *factor = first_cache_line(scratch);
    double *axes = factor + p * size;
    double *squares = factor + 2 * p * size;
    double *ranks = squares + size;
    double *given = factored ? factor : axes;
    for (int64_t first = 0; first < members; first += LANES) {
        for (int64_t i = 0; i < p; i++) {
            double *source = (double *)moved((double *)row(matrices, first), i *
                    matrices.strides[1]);
            for (int64_t j = factored ? 0 : i; j < p; j++) {
                Vec entry = load_lanes(source + j, matrices.strides[0], members - first);
                store(given, j * size + i * LANES, entry);
            }
        }
        if (!factored) {
            lanewise_cholesky(given, p);
        }
        Vec shortest = splat((double)INFINITY);
        Vec poison = splat(0.0);
        for (int64_t j = 0; j < p; j++) {
            Vec square = lanewise_dot(given + j * size, given + j * size, p);
            shortest = where(less(splat(0.0), square) & less(square, shortest), square, shortest);
            poison += (square - square);
        }
        for (int64_t j = 0; j < p; j++) {
            for (int64_t i = 0; i < p; i++) {
                if (factored) {
                    store(axes, j * size + i * LANES, poison + (i == j ? 1.0 : 0.0));
                } else {
                    // the columns of R' turn into the eigenvectors themselves
                    store(factor, j * size + i * LANES, load(given, i * size + j * LANES));
                }
            }
        }
        for (int64_t _ = 0; _ < SWEEPS; _++) {
            if (!jacobi_sweep(factor, p, p, axes, factored ? p : 0, shortest * 0x1p-112)) {
                break;
            }
        }
        for (int64_t j = 0; j < p; j++) {
            Vec square = lanewise_dot(factor + j * size, factor + j * size, p) + poison;
            Vec place = splat((double)j);
            Vec unit = 1.0 / root(square);
            for (int64_t i = 0; i < (factored ? 0 : p); i++) {
                Vec entry = load(factor, j * size + i * LANES) * unit;
                store(axes, j * size + i * LANES, where(equal(square, splat(0.0)), splat(i == j ?
                        1.0 : 0.0), entry));
            }
            for (int64_t i = 0; i < j; i++) {
                Vec passes = where(less(load(squares, i * LANES), square), splat(1.0), splat(0.0));
                store(ranks, i * LANES, load(ranks, i * LANES) + passes);
                place -= passes;
            }
            store(squares, j * LANES, square);
            store(ranks, j * LANES, place);
        }
        for (int64_t lane = 0; lane < min_int(LANES, members - first); lane++) {
            for (int64_t j = 0; j < p; j++) {
                int64_t rank = (int64_t)ranks[j * LANES + lane];
                ((double *)row(values, first + lane))[rank] = squares[j * LANES + lane];
                if (rank < vectors.shape[1]) {
                    double *to = (double *)moved((double *)row(vectors, first + lane), rank *
                            vectors.strides[1]);
                    for (int64_t i = 0; i < p; i++) {
                        to[i] = axes[j * size + i * LANES + lane];
                    }
                }
            }
        }
    }
}

// Make the leading entry of each row of `vectors` (m, p) positive, in place.
//
// That is the first one within a share of 2**-20 of the largest magnitude.
static void orient(ff_array vectors) {
    int64_t p = vectors.shape[1];
    for (int64_t i = 0; i < vectors.shape[0]; i++) {
        double *vector = (double *)row(vectors, i);
        double most = 0.0;
        double lowest = 0.0;
        for (int64_t j = 0; j < p; j++) {
            most = vector[j] > most ? vector[j] : most;
            lowest = vector[j] < lowest ? vector[j] : lowest;
        }
        double lead = most + lowest;
        // a tie between the signs
        if (fabs(lead) < 0x1p-20 * most) {
            int64_t j = 0;
            while (!(fabs(vector[j]) >= (1.0 - 0x1p-20) * most)) {
                j += 1;
            }
            lead = vector[j];
        }
        double sign = copysign(1.0, lead);
        for (int64_t j = 0; j < p; j++) {
            // no -0
            vector[j] = vector[j] * sign + 0.0;
        }
    }
}
