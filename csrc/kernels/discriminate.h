/* Fisher's discriminants of small problems, one per vector lane. The scatter between classes is
 * built up as a factor, whitened by the Cholesky factor of that within, and made orthogonal. */

#define FAR_CLASSES 0x1p10

/* The mean of a class minus that of the first, in column j. */
INLINE vec class_gap(const ff_array *means, ptrdiff_t first, ptrdiff_t group, ptrdiff_t j,
                     const double *origin) {
    ptrdiff_t p = means->shape[3], at = 2 * group * p + j;
    return (of_members(means, first, at) - load(origin + j * LANES)) +
           (of_members(means, first, at + p) - load(origin + (p + j) * LANES));
}

/* Rotate `link` into the first `count` rows of an upper triangle. */
INLINE void rotate_into(double *triangle, ptrdiff_t count, ptrdiff_t p, double *link) {
    for (ptrdiff_t i = 0; i < count; i++) {
        double *own = triangle + (i * p + i) * LANES;
        vec a = load(own), b = load(link + i * LANES), length = root(multiply_add(a, a, b * b));
        mask some = less(splat(0), length);
        rotate_columns(own, link + i * LANES, p - i, where(some, a / length, splat(1)),
                       only(some, -b / length));
    }
}

/* Order `count` rows by their falling squares. */
INLINE void sort_by_squares(double *rows, double *squares, ptrdiff_t count, ptrdiff_t p) {
    for (ptrdiff_t i = 0; i < count; i++)
        for (ptrdiff_t j = i + 1; j < count; j++) {
            vec a = load(squares + i * LANES), b = load(squares + j * LANES);
            mask swap = less(a, b);
            store(squares + i * LANES, where(swap, b, a));
            store(squares + j * LANES, where(swap, a, b));
            rotate_columns(rows + i * p * LANES, rows + j * p * LANES, p,
                           where(swap, splat(0), splat(1)), only(swap, splat(1)));
        }
}

static int64_t discriminate(const ff_array *counts, const ff_array *weights, const ff_array *means,
                            const ff_array *matrices, double shrinkage, double ddof,
                            const ff_array *priors, const ff_array *n, const ff_array *centres,
                            const ff_array *axes, const ff_array *scores, const ff_array *lengths,
                            const ff_array *scratch) {
    ptrdiff_t classes = means->shape[1], p = means->shape[3], k = lengths->shape[1];
    ptrdiff_t size = p * LANES;
    double *factor = first_cache_line(scratch), *origin = factor + p * size;
    double *shift = origin + 2 * size, *inverses = shift + size, *squares = inverses + size;
    double *rows = squares + size, *gaps = rows + k * size;
    for (ptrdiff_t first = 0; first < means->shape[0]; first += LANES) {
        vec count = splat(0), weight = count, all = count, before = count;
        for (ptrdiff_t c = 0; c < classes; c++) {
            count += of_members(counts, first, c), weight += of_members(weights, first, c);
            all += of_members(priors, first, c);
        }
        vec freedom = count - ddof * (double)classes, scale = root(freedom * (weight / count));
        mask fine = less(splat(0.5), freedom);
        to_members(n, first, 0, count);
        gather_triangle(matrices, first, p, 1 - shrinkage, 1, factor);
        for (ptrdiff_t j = 0; j < 2 * p; j++)
            store(origin + j * LANES, of_members(means, first, j));
        memset(shift, 0, sizeof(double) * (size_t)size);
        for (ptrdiff_t c = 0; c < classes; c++) {
            vec prior = of_members(priors, first, c) / all, pull = prior / (before + prior);
            vec link = root(before * pull * weight), bound = FAR_CLASSES / root(weight);
            double *own = rows + least(c ? c - 1 : 0, k) * size;
            fine &= less(splat(0), prior) & less(splat(0), of_members(weights, first, c));
            to_members(priors, first, c, prior);
            before += prior;
            for (ptrdiff_t j = 0; j < p; j++) {
                vec gap = class_gap(means, first, c, j, origin) - load(shift + j * LANES);
                if (!c)
                    store(inverses + j * LANES, root(load(factor + j * (size + LANES))) * bound);
                fine &= at_most(magnitude(gap), load(inverses + j * LANES));
                store(shift + j * LANES, multiply_add(gap, pull, load(shift + j * LANES)));
                store(own + j * LANES, gap * link);
            }
            if (classes > p + 1) rotate_into(rows, least(c - 1, k), p, own);
        }
        lanewise_cholesky(factor, p);
        for (ptrdiff_t j = 0; j < p; j++) {
            vec pivot = load(factor + j * (size + LANES)), high = load(origin + j * LANES);
            vec inverse = where(equal(pivot, splat(0)), pivot, 1 / pivot);
            vec low = load(origin + size + j * LANES) + load(shift + j * LANES);
            to_members(centres, first, j, high + low);
            to_members(centres, first, p + j, sum_error(high, low, high + low));
            store(inverses + j * LANES, inverse);
            for (double *own = rows; own < gaps; own += size) /* whiten: R' u = own */
                store(own + j * LANES,
                      (load(own + j * LANES) - lanewise_dot(factor + j * size, own, j)) * inverse);
        }
        for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++)
            if (!jacobi_sweep(rows, k, p, rows, 0, splat(0x1p-400))) break;
        for (ptrdiff_t d = 0; d < k; d++) {
            vec square = lanewise_dot(rows + d * size, rows + d * size, p);
            fine &= less(splat(0x1p-300), square) & less(square, splat(INFINITY));
            store(squares + d * LANES, square);
        }
        sort_by_squares(rows, squares, k, p);
        fine &= less(load(squares) * 0x1p-60, load(squares + (k - 1) * LANES));
        if (lane_bits((mask)~fine)) return 0;
        for (ptrdiff_t d = 0; d < k; d++) {
            double *own = rows + d * size;
            vec length = root(load(squares + d * LANES)), stretch = scale / length;
            to_members(lengths, first, d, length);
            for (ptrdiff_t j = p - 1; j >= 0; j--) { /* R axis = own */
                vec value = load(own + j * LANES) * load(inverses + j * LANES);
                for (ptrdiff_t at = 0; at < j * LANES; at += LANES)
                    store(own + at,
                          multiply_add(-value, load(factor + j * size + at), load(own + at)));
                store(own + j * LANES, value * stretch);
            }
        }
        for (ptrdiff_t c = 0; c < classes; c++) {
            for (ptrdiff_t j = 0; j < p; j++)
                store(gaps + j * LANES,
                      class_gap(means, first, c, j, origin) - load(shift + j * LANES));
            for (ptrdiff_t d = 0; d < k; d++)
                to_members(scores, first, c * k + d, lanewise_dot(gaps, rows + d * size, p));
        }
        for (ptrdiff_t d = 0; d < k; d++) {
            /* Going backward, the first class is the last one that is not lost beside the others.
             */
            vec most = splat(0), lead = most;
            for (ptrdiff_t c = classes - 1; c >= 0; c--) {
                vec score = of_members(scores, first, c * k + d);
                most = where(less(most, magnitude(score)), magnitude(score), most);
                lead = where(at_most(most * 0x1p-20, magnitude(score)), score, lead);
            }
            vec sign = where(less(lead, splat(0)), splat(-1), splat(1));
            for (ptrdiff_t c = 0; c < classes; c++)
                to_members(scores, first, c * k + d, of_members(scores, first, c * k + d) * sign);
            for (ptrdiff_t j = 0; j < p; j++)
                to_members(axes, first, j * k + d, load(rows + d * size + j * LANES) * sign);
        }
    }
    return 1;
}
