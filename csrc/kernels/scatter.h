/* Centred sums of products, or their triangular factor, one panel of rows at a time. */
#include "panel.h"

#include "reflecting.h"

enum { SCATTER_FACTORED = 1, SCATTER_OMIT = 2, SCATTER_INTEGERS = 4 };

/* The rows of a group so far: the mean of those that are settled, and the weighted sum of the
 * others' deviations from it. */
typedef struct {
    double settled, pending, *highs, *lows, *drift;
} group_mean;

/* Move the mean to that of all rows, and take drift drift' / weight off the products. */
static void settle_mean(group_mean *mean, ptrdiff_t p, double *sums) {
    if (mean->pending == 0) return;
    mean->settled += mean->pending, mean->pending = 0;
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    double unit = 1 / sqrt(mean->settled), *drift = mean->drift;
    for (ptrdiff_t j = 0; j < p; j += LANES) {
        vec own = load(drift + j) * unit, high = load_first(mean->highs + j, p - j), block[TURNS];
        vec step = multiply_add(own, splat(unit), load_first(mean->lows + j, p - j));
        store_first(mean->highs + j, high + step, p - j);
        store_first(mean->lows + j, sum_error(high, step, high + step), p - j);
        store(drift + j, own);
        for (double *to = sums + j, *from = drift; from < drift + j; to += pitch, from++)
            store(to, multiply_add(splat(-*from), own, load(to)));
        for (int k = 0; k < TURNS; k++) block[k] = load(sums + (j + k) * pitch + j);
        add_turned_products(block, -own, own);
        for (int k = 0; k < TURNS; k++) store(sums + (j + k) * pitch + j, block[k]);
    }
    memset(drift, 0, sizeof(double) * (size_t)pitch);
}

/* Centre the rows, which are at `direct` or else in the panel, and add them to the sums. */
INLINE int add_panel(const ff_array *x, ptrdiff_t itemsize, const char *direct, ptrdiff_t p,
                     const panel_rows *rows, int64_t mode, group_mean *mean, double *panel,
                     double *sums, spans next) {
    if (mean->pending + rows->weight > mean->settled) settle_mean(mean, p, sums);
    int factored = mode & SCATTER_FACTORED, apart = factored || rows->weight > mean->settled;
    ptrdiff_t strips = whole_vectors(p), pitch = strips * LANES;
    joint join = apart ? panel_joint(rows->weight, mean->settled) : (joint){0, 0, 0, 0};
    uintptr_t ahead = next.gap == 1024 && next.count ? next.start : (uintptr_t)panel;
    unsigned outside = 0;
    if (factored) next = no_spans(panel);
    for (ptrdiff_t j = 0; j < p; j += LANES) {
        double *strip = panel + j / LANES * PANEL_STRIP;
        strip_source from = own_strip(strip, rows);
        if (direct)
            from = (strip_source){direct + j * itemsize, rows->numbers, x->strides[1], p - j, 0};
        from.integers = (mode & SCATTER_INTEGERS) != 0;
        vec high, low, link = splat(0);
        if (apart) {
            vec origin = strip_row(from, itemsize, rows->heaviest);
            vec shift = strip_sum(from, itemsize, rows, origin) / rows->weight;
            high = origin + shift, low = sum_error(origin, shift, high);
            link = move_means(join, high, low, mean->highs + j, mean->lows + j, p - j);
        } else {
            high = load_first(mean->highs + j, p - j), low = load_first(mean->lows + j, p - j);
        }
        vec drift = centre_strip(from, itemsize, rows, high, low, link, strip,
                                 factored ? NULL : sums + j * (pitch + 1), pitch, &next, &outside);
        if (!apart) store(mean->drift + j, load(mean->drift + j) + drift);
    }
    *(apart ? &mean->settled : &mean->pending) += rows->weight;
    if (factored)
        reflect_panel(panel, p, rows->count + 1, sums, ahead);
    else
        add_outer_blocks(panel, strips, rows->count + apart, sums, &next);
    return !outside;
}

static int64_t scatter(const ff_array *x, const ff_array *y, const ff_array *weights,
                       const ff_array *order, const ff_array *starts, int64_t mode,
                       const ff_array *totals, const ff_array *means, const ff_array *matrices,
                       const ff_array *scratch, const ff_array *offsets) {
    ptrdiff_t p = means->shape[3], groups = means->shape[1], strips = whole_vectors(p);
    double *panel = first_cache_line(scratch), *sums = panel + strips * LANES * PANEL_COLUMN;
    const int64_t *bounds = starts->data;
    int factored = mode & SCATTER_FACTORED, sound = 1;
    int direct =
        x->strides[2] == x->itemsize && x->shape[2] == p && p <= 64 && !(mode & SCATTER_OMIT);
    panel_rows rows;
    open_rows(&rows, offsets);
    memset(panel, 0, sizeof(double) * (size_t)(strips * LANES * (PANEL_COLUMN + strips * LANES)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++)
        for (ptrdiff_t group = 0; group < groups; group++) {
            double *highs = inner_row(means, member, group);
            double *lows = (double *)((char *)highs + means->strides[2]);
            group_mean mean = {0, 0, highs, lows, panel + strips * PANEL_STRIP};
            for (ptrdiff_t at = bounds[group]; at < bounds[group + 1];) {
                at = choose_rows(&rows, weights, member, order, at, bounds[group + 1]);
                if (!rows.count) break;
                if (!direct) copy_strips(x, member, &rows, panel);
                for (ptrdiff_t j = x->shape[2]; j < p; j++)
                    gather_column(y, member, j - x->shape[2], &rows, panel, j);
                spans next = next_rows(x, member, at, &rows, strips);
                if (mode & SCATTER_OMIT) omit_rows(&rows, strips, panel);
                if (!rows.count) continue;
                const char *from = direct ? row(x, member) : NULL;
                sound &= direct && x->itemsize == 4
                             ? add_panel(x, 4, from, p, &rows, mode, &mean, panel, sums, next)
                             : add_panel(x, 8, from, p, &rows, mode, &mean, panel, sums, next);
            }
            settle_mean(&mean, p, sums);
            if (mean.settled == 0)
                for (ptrdiff_t j = 0; j < p; j++) highs[j] = lows[j] = 0;
            *(double *)inner_row(totals, member, group) = mean.settled;
            if (matrices->shape[1] > 1 || group == groups - 1)
                emit_matrix(sums, p, factored,
                            inner_row(matrices, member, least(group, matrices->shape[1] - 1)),
                            matrices->strides[2]);
        }
    return sound;
}
