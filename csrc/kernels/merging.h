/* Merge sums of products, and judge how much they resolve. */

static int64_t absorb(const ff_array *totals, const ff_array *means, const ff_array *matrices,
                      const ff_array *more_totals, const ff_array *more_means,
                      const ff_array *more_matrices, const ff_array *scratch) {
    ptrdiff_t groups = means->shape[1], p = means->shape[3], own = matrices->shape[1];
    double *link = first_cache_line(scratch);
    unsigned outside = 0;
    for (ptrdiff_t member = 0; member < means->shape[0]; member++)
        for (ptrdiff_t group = 0; group < groups; group++) {
            double *weight = inner_row(totals, member, group),
                   *highs = inner_row(means, member, group);
            double *sums = inner_row(matrices, member, least(group, own - 1));
            const double *more = inner_row(more_means, member, group);
            double added = *(const double *)inner_row(more_totals, member, group);
            if (group < own) {
                const double *terms = inner_row(more_matrices, member, group);
                for (ptrdiff_t at = 0; at < p * p; at++) sums[at] += terms[at];
            }
            if (added == 0) continue;
            joint join = panel_joint(added, *weight);
            *weight += added;
            outside |= !(*weight < 0x1p900);
            for (ptrdiff_t j = 0; j < p; j += LANES) {
                vec high = load_first(more + j, p - j), low = load_first(more + p + j, p - j);
                store(link + j, move_means(join, high, low, highs + j, highs + p + j, p - j));
                outside |= out_of_range(magnitude(load(link + j)));
            }
            for (ptrdiff_t i = 0; i < p; i++, sums += p)
                for (ptrdiff_t j = 0; j < p; j += LANES)
                    store_first(
                        sums + j,
                        multiply_add(splat(link[i]), load(link + j), load_first(sums + j, p - j)),
                        p - j);
        }
    return !outside;
}

static int64_t resolves(const ff_array *matrices, double share, const ff_array *scratch) {
    ptrdiff_t p = matrices->shape[1];
    double *factor = first_cache_line(scratch), *squares = factor + p * p * LANES;
    for (ptrdiff_t first = 0; first < matrices->shape[0]; first += LANES) {
        gather_triangle(matrices, first, p, 1, 1 - share, factor);
        vec poison = splat(0);
        for (ptrdiff_t j = 0; j < p; j++) {
            vec square = load(factor + j * (p + 1) * LANES);
            store(squares + j * LANES, square);
            poison += square - square;
        }
        lanewise_cholesky(factor, p);
        for (ptrdiff_t j = 0; j < p; j++) {
            mask fine = less(splat(0), load(factor + j * (p + 1) * LANES)) |
                        equal(load(squares + j * LANES), splat(0));
            if (lane_bits((mask)~fine & ordered(poison, poison))) return 0;
        }
    }
    return 1;
}
