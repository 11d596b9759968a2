/* The scatter within groups, from rows in their own order. Each row moves the mean of its group,
 * and adds the link between the two (Welford, 1962), so here too nothing cancels. */

/* Choose the next rows that have a group and a weight, and add those weights to the groups'
 * `totals`. Notes each row's group, and the group's weight before it. Returns the next position. */
INLINE ptrdiff_t choose_grouped_rows(panel_rows *rows, const ff_array *weights, ptrdiff_t member,
                                     const ff_array *codes, int64_t offset, ptrdiff_t groups,
                                     ptrdiff_t at, double *totals, ptrdiff_t *owners,
                                     double *before) {
    ptrdiff_t count = 0, n = codes->shape[0];
    for (; at < n && count < PANEL_ROWS; at++) {
        int64_t code = codes->itemsize == 4 ? ((const int32_t *)codes->data)[at]
                                            : ((const int64_t *)codes->data)[at];
        uint64_t group = (uint64_t)code - (uint64_t)offset;
        double weight = weights->shape[0] ? *(const double *)inner_row(weights, member, at) : 1;
        if (group >= (uint64_t)groups || weight == 0) continue;
        rows->numbers[count] = at, rows->weights[count] = weight;
        owners[count] = (ptrdiff_t)group, before[count++] = totals[group];
        totals[group] += weight;
    }
    close_rows(rows, count, 1);
    return at;
}

static int64_t scatter_within(const ff_array *x, const ff_array *weights, const ff_array *codes,
                              int64_t offset, const ff_array *totals, const ff_array *means,
                              const ff_array *matrices, const ff_array *scratch,
                              const ff_array *offsets) {
    ptrdiff_t p = means->shape[3], groups = means->shape[1], strips = whole_vectors(p);
    ptrdiff_t pitch = strips * LANES, owners[PANEL_ROWS];
    double *panel = first_cache_line(scratch), *sums = panel + pitch * PANEL_COLUMN;
    double *centres = sums + pitch * pitch, before[PANEL_ROWS], pulls[PANEL_ROWS];
    int sound = 1;
    panel_rows rows;
    open_rows(&rows, offsets);
    memset(panel, 0, sizeof(double) * (size_t)(pitch * (PANEL_COLUMN + pitch)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++) {
        memset(centres, 0, sizeof(double) * (size_t)(2 * groups * pitch));
        memset(row(totals, member), 0, sizeof(double) * (size_t)groups);
        for (ptrdiff_t at = 0; at < x->shape[1];) {
            at = choose_grouped_rows(&rows, weights, member, codes, offset, groups, at,
                                     row(totals, member), owners, before);
            if (!rows.count) break;
            copy_strips(x, member, &rows, panel);
            for (ptrdiff_t r = 0; r < rows.count; r += LANES) {
                vec old = load_first(before + r, rows.count - r);
                vec weight = load_first(rows.weights + r, rows.count - r), all = old + weight;
                mask heavier = less(old, weight);
                vec share = only(less(splat(0), all), where(heavier, old, weight) / all);
                store(rows.roots + r, root(share * where(heavier, weight, old)));
                store(pulls + r, where(heavier, -share, share));
            }
            for (ptrdiff_t r = 0; r < rows.count; r++) {
                double *centre = centres + 2 * owners[r] * pitch, *own = panel + r * LANES;
                vec pull = splat(pulls[r]);
                int heavier = before[r] < rows.weights[r]; /* the mean moves from that side */
                for (ptrdiff_t s = 0; s < strips; s++, centre += 2 * LANES, own += PANEL_STRIP) {
                    vec value = load(own), high = load(centre), low = load(centre + LANES);
                    vec gap = (value - high) - low;
                    if (heavier) high = value, low = splat(0);
                    vec step = multiply_add(gap, pull, low), moved = high + step;
                    store(centre, moved);
                    store(centre + LANES, step - (moved - high));
                    store(own, gap);
                }
            }
            spans next = next_rows(x, member, at, &rows, strips);
            sound &= add_panel_products(panel, strips, &rows, sums, next);
        }
        for (ptrdiff_t group = 0; group < groups; group++)
            for (ptrdiff_t j = 0; j < p; j += LANES)
                for (int part = 0; part < 2; part++)
                    store_first((double *)inner_row(means, member, group) + part * p + j,
                                load(centres + 2 * (group * pitch + j) + part * LANES), p - j);
        emit_matrix(sums, p, 0, row(matrices, member), matrices->strides[2]);
    }
    return sound;
}
