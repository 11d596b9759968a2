// Generated from fastfit/kernels/linalg/discriminants.py by csrc/translate.py. Do not edit.
// Fisher's discriminants of small problems, one per vector lane. The scatter between classes is
// built up as a factor, whitened by the Cholesky factor of that within, and made orthogonal.

// The mean of a class minus that of the first, and minus `shift`.
INLINE void gaps(ff_array means, int64_t first, int64_t group, double *origin, double *shift, double
        *gaps_) {
    int64_t p = means.shape[3];
    for (int64_t j = 0; j < p; j++) {
        Vec high = of_members(means, first, 2 * group * p + j) - load(origin, j * LANES);
        Vec low = of_members(means, first, (2 * group + 1) * p + j) - load(origin, (p + j) * LANES);
        store(gaps_, j * LANES, high + low - load(shift, j * LANES));
    }
}

// Rotate `link` into the first `count` rows of an upper triangle.
INLINE void rotate_into(double *triangle, int64_t count, int64_t p, double *link) {
    for (int64_t i = 0; i < count; i++) {
        double *own = triangle + (i * p + i) * LANES;
        Vec a = load(own, 0);
        Vec b = load(link, i * LANES);
        Vec length = root(multiply_add(a, a, b * b));
        Vec cosine = where(less(splat(0.0), length), a / length, splat(1.0));
        Vec sine = where(less(splat(0.0), length), -b / length, splat(0.0));
        rotate_columns(own, link + i * LANES, p - i, cosine, sine);
    }
}

// Order `count` rows by their falling squares.
INLINE void sort(double *rows, double *squares, int64_t count, int64_t p) {
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = i + 1; j < count; j++) {
            Vec a = load(squares, i * LANES);
            Vec b = load(squares, j * LANES);
            store(squares, i * LANES, where(less(a, b), b, a));
            store(squares, j * LANES, where(less(a, b), a, b));
            double *upper = rows + i * p * LANES;
            double *lower = rows + j * p * LANES;
            rotate_columns(upper, lower, p, where(less(a, b), splat(0.0), splat(1.0)), where(less(a,
                    b), splat(1.0), splat(0.0)));
        }
    }
}

// Going backward, the first class is the last one that is not lost beside the others.
INLINE void write_signed(double *rows, int64_t first, ff_array axes, ff_array scores) {
    int64_t classes = scores.shape[1];
    int64_t p = axes.shape[1];
    int64_t k = axes.shape[2];
    for (int64_t d = 0; d < k; d++) {
        Vec most = splat(0.0);
        Vec lead = most;
        for (int64_t c = classes - 1; c > -1; c += -1) {
            Vec score = of_members(scores, first, c * k + d);
            most = where(less(most, magnitude(score)), magnitude(score), most);
            lead = where(at_most(most * 0x1p-20, magnitude(score)), score, lead);
        }
        Vec sign = where(less(lead, splat(0.0)), splat(-1.0), splat(1.0));
        for (int64_t c = 0; c < classes; c++) {
            to_members(scores, first, c * k + d, of_members(scores, first, c * k + d) * sign);
        }
        for (int64_t j = 0; j < p; j++) {
            to_members(axes, first, j * k + d, load(rows, (d * p + j) * LANES) * sign);
        }
    }
}

// The k = min(g - 1, p) discriminants of g classes, with the conventions of `lda`.
//
// counts, weights: (b, g). means, matrices: pooled products, as from `scatter`.
// priors: (b, g), which are scaled to a sum of 1 in place. n: (b), out: the rows.
// centres: (b, 2, p), out. axes: (b, p, k), out. scores: (b, g, k), out: those of the means.
// lengths: (b, k), out: the roots of Fisher's criterion. All arrays are C-contiguous.
//
// Returns 0 if a member has an empty class, a prior of 0, too few rows or directions, a
// value that is not finite or classes that are FAR apart; else 1.
static int64_t discriminate(ff_array counts, ff_array weights, ff_array means, ff_array matrices,
        double shrinkage, double ddof, ff_array priors, ff_array n, ff_array centres, ff_array axes,
        ff_array scores, ff_array lengths, ff_array scratch) {
    int64_t classes = means.shape[1];
    int64_t p = means.shape[3];
    int64_t k = lengths.shape[1];
    int64_t size = p * LANES;
    double *factor = first_cache_line(scratch);
    double *origin = factor + p * size;
    double *shift = factor + (p + 2) * size;
    double *inverses = shift + size;
    double *squares = shift + 2 * size;
    double *rows = shift + 3 * size;
    double *gaps_ = rows + k * size;
    for (int64_t first = 0; first < means.shape[0]; first += LANES) {
        Vec count = splat(0.0);
        Vec weight = count;
        Vec shares = count;
        Vec before = count;
        for (int64_t c = 0; c < classes; c++) {
            count += of_members(counts, first, c);
            weight += of_members(weights, first, c);
            shares += of_members(priors, first, c);
        }
        Vec freedom = count - ddof * (double)classes;
        Vec scale = root(freedom * (weight / count));
        Mask fine = less(splat(0.5), freedom);
        to_members(n, first, 0, count);
        gather_triangle(matrices, first, p, 1.0 - shrinkage, 1.0, factor);
        for (int64_t j = 0; j < 2 * p; j++) {
            store(origin, j * LANES, of_members(means, first, j));
        }
        // for now, the bounds on the gaps
        for (int64_t j = 0; j < p; j++) {
            store(inverses, j * LANES, root(load(factor, j * (size + LANES))) * (FAR /
                    root(weight)));
        }
        clear(shift, p);
        for (int64_t c = 0; c < classes; c++) {
            Vec prior = of_members(priors, first, c) / shares;
            Vec pull = prior / (before + prior);
            double *own = rows + min_int(max_int(c - 1, 0), k) * size;
            Vec link = root(before * pull * weight);
            fine &= (less(splat(0.0), prior) & less(splat(0.0), of_members(weights, first, c)));
            to_members(priors, first, c, prior);
            before += prior;
            gaps(means, first, c, origin, shift, own);
            for (int64_t j = 0; j < p; j++) {
                Vec gap = load(own, j * LANES);
                fine &= at_most(magnitude(gap), load(inverses, j * LANES));
                store(shift, j * LANES, multiply_add(gap, pull, load(shift, j * LANES)));
                store(own, j * LANES, gap * link);
            }
            rotate_into(rows, classes > p + 1 ? min_int(c - 1, k) : 0, p, own);
        }
        lanewise_cholesky(factor, p);
        for (int64_t j = 0; j < p; j++) {
            Vec pivot = load(factor, j * (size + LANES));
            Vec high = load(origin, j * LANES);
            Vec inverse = where(equal(pivot, splat(0.0)), splat(0.0), 1.0 / pivot);
            Vec low = load(origin, size + j * LANES) + load(shift, j * LANES);
            to_members(centres, first, j, high + low);
            to_members(centres, first, p + j, sum_error(high, low, high + low));
            store(inverses, j * LANES, inverse);
            // whiten: R' u = own
            for (int64_t d = 0; d < k; d++) {
                double *own = rows + d * size;
                Vec rest = load(own, j * LANES) - lanewise_dot(factor + j * size, own, j);
                store(own, j * LANES, rest * inverse);
            }
        }
        for (int64_t _ = 0; _ < SWEEPS; _++) {
            if (!jacobi_sweep(rows, k, p, rows, 0, splat(0x1p-400))) {
                break;
            }
        }
        for (int64_t d = 0; d < k; d++) {
            Vec square = lanewise_dot(rows + d * size, rows + d * size, p);
            fine &= (less(splat(0x1p-300), square) & less(square, splat((double)INFINITY)));
            store(squares, d * LANES, square);
        }
        sort(rows, squares, k, p);
        if (lane_bits(~(fine & less(load(squares, 0) * 0x1p-60, load(squares, (k - 1) * LANES)))) !=
                0) {
            return 0;
        }
        for (int64_t d = 0; d < k; d++) {
            double *own = rows + d * size;
            Vec length = root(load(squares, d * LANES));
            to_members(lengths, first, d, length);
            // R axis = own
            for (int64_t j = p - 1; j > -1; j += -1) {
                Vec value = load(own, j * LANES) * load(inverses, j * LANES);
                for (int64_t i = 0; i < j; i++) {
                    Vec entry = load(factor, j * size + i * LANES);
                    store(own, i * LANES, multiply_add(-value, entry, load(own, i * LANES)));
                }
                store(own, j * LANES, value * (scale / length));
            }
        }
        for (int64_t c = 0; c < classes; c++) {
            gaps(means, first, c, origin, shift, gaps_);
            for (int64_t d = 0; d < k; d++) {
                to_members(scores, first, c * k + d, lanewise_dot(gaps_, rows + d * size, p));
            }
        }
        write_signed(rows, first, axes, scores);
    }
    return 1;
}
