/* Centred sums of products, or their triangular factor, one panel of rows at a time. */
#include "panel.h"

/* sums += panel' panel, in the blocks on and above the diagonal; fetches `lines` from `ahead`. */
static void add_panel_products(const double *panel, ptrdiff_t strips, ptrdiff_t depth, double *sums,
                               uintptr_t ahead, ptrdiff_t lines) {
    ptrdiff_t pitch = strips * LANES;
    for (ptrdiff_t stop = strips; stop > 0; stop -= TILE_VECTORS)
        for (ptrdiff_t s = 0; s < stop; s++) {
            ptrdiff_t first = s > stop - TILE_VECTORS ? s : stop - TILE_VECTORS;
            add_tiles(stop - first, panel + s * PANEL_STRIP, LANES, 1, panel + first * PANEL_STRIP, PANEL_STRIP, depth,
                      sums + (s * pitch + first) * LANES, pitch, lines > 0 ? ahead : (uintptr_t)panel);
            ahead += 64 * (uintptr_t)depth;
            lines -= depth;
        }
}

/* The same for a panel in columns. */
static void add_column_products(const double *panel, ptrdiff_t p, ptrdiff_t depth, double *sums) {
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    for (ptrdiff_t i = 0; i < p; i += 2) /* two by two; a column past the last is never written out */
        for (ptrdiff_t j = i; j < p; j += 2) {
            const double *a = panel + i * PANEL_COLUMN, *b = panel + j * PANEL_COLUMN;
            vec dots[4] = {splat(0), splat(0), splat(0), splat(0)};
            for (ptrdiff_t r = 0; r < depth; r += LANES)
                WHOLE_LOOP for (int k = 0; k < 4; k++)
                    dots[k] = multiply_add(load(a + k / 2 * PANEL_COLUMN + r),
                                           load(b + k % 2 * PANEL_COLUMN + r), dots[k]);
            WHOLE_LOOP for (int k = 0; k < 4; k++) sums[(i + k / 2) * pitch + j + k % 2] += total(dots[k]);
        }
}

/* The sum over the rows of a panel's column times a strip. */
INLINE vec column_times_strip(const double *column, const double *strip, ptrdiff_t depth) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    ptrdiff_t r = 0;
    for (; r + 4 <= depth; r += 4)
        WHOLE_LOOP for (int i = 0; i < 4; i++)
            sums[i] = multiply_add(splat(column[(r + i) * LANES]), load(strip + (r + i) * LANES), sums[i]);
    for (; r < depth; r++)
        sums[0] = multiply_add(splat(column[r * LANES]), load(strip + r * LANES), sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* factor = the R of QR([factor; panel]), by Householder reflections that keep its diagonal
 * positive (Golub and Van Loan, Matrix Computations, section 5.1). */
static void reflect_panel(double *panel, ptrdiff_t p, ptrdiff_t depth, double *factor) {
    ptrdiff_t strips = whole_vectors(p);
    for (ptrdiff_t j = 0; j < p; j++) {
        ptrdiff_t own = j / LANES;
        double *column = panel + own * PANEL_STRIP + j % LANES, *top = factor + j * strips * LANES;
        double own_dots[LANES];
        store(own_dots, column_times_strip(column, panel + own * PANEL_STRIP, depth));
        double square = own_dots[j % LANES], old = top[j];
        if (square <= 0x1p-120 * old * old + 0x1p-700) continue;
        double length = sqrt(old * old + square), head = -square / (old + length);
        double scale = 1 / (length * head);
        for (ptrdiff_t s = strips - 1; s >= own; s--) { /* the column's own strip changes last */
            double *strip = panel + s * PANEL_STRIP;
            vec dots = s == own ? load(own_dots) : column_times_strip(column, strip, depth);
            vec step = multiply_add(splat(head), load(top + s * LANES), dots) * scale;
            if (s == own) step = where(first_lanes(j % LANES + 1), splat(0), step);
            store(top + s * LANES, multiply_add(splat(head), step, load(top + s * LANES)));
            for (ptrdiff_t r = 0; r < depth; r++)
                store(strip + r * LANES,
                      multiply_add(splat(column[r * LANES]), step, load(strip + r * LANES)));
        }
        top[j] = length;
    }
}

/* Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it. */
INLINE void emit_matrix(double *sums, ptrdiff_t p, int64_t factored, char *out, ptrdiff_t step) {
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    for (ptrdiff_t first = 0; first < p; first += 8) /* in bands, which stay in the cache */
        for (ptrdiff_t j = first; j < p; j++)
            for (ptrdiff_t i = first; i < least(first + 8, j + 1); i++) {
                ((double *)(out + j * step))[i] = factored ? 0 : sums[i * pitch + j];
                ((double *)(out + i * step))[j] = sums[i * pitch + j];
            }
    for (ptrdiff_t at = 0; at < p * pitch; at += LANES) store_first(sums + at, splat(0), LANES);
}

static int64_t scatter(const ff_array *x, const ff_array *y, const ff_array *weights,
                       const ff_array *order, const ff_array *starts, int64_t factored,
                       const ff_array *totals, const ff_array *means, const ff_array *matrices,
                       const ff_array *scratch) {
    ptrdiff_t p = means->shape[3], groups = means->shape[1], strips = whole_vectors(p);
    double *panel = first_cache_line(scratch), *sums = panel + strips * LANES * PANEL_COLUMN;
    const int64_t *bounds = starts->data;
    int in_sequence = !order->shape[0] && x->strides[1] == x->shape[2] * x->itemsize;
    int in_columns = LANES > 1 && !factored && p <= (x->strides[1] == x->itemsize ? FEW_COLUMNS : 3);
    int sound = 1;
    panel_rows rows;
    memset(panel, 0, sizeof(double) * (size_t)(strips * LANES * (PANEL_COLUMN + strips * LANES)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++)
        for (ptrdiff_t group = 0; group < groups; group++) {
            double *highs = inner_row(means, member, group), weight = 0;
            double *lows = (double *)((char *)highs + means->strides[2]);
            for (ptrdiff_t at = bounds[group]; at < bounds[group + 1];) {
                at = choose_rows(&rows, weights, member, order, at, bounds[group + 1]);
                if (!rows.count) break;
                sound &= (in_columns ? panel_in_columns : panel_in_strips)(
                    x, y, member, p, &rows, panel_joint(rows.weight, weight), panel, highs, lows);
                weight += rows.weight;
                if (in_columns)
                    add_column_products(panel, p, rows.count + 1, sums);
                else if (factored)
                    reflect_panel(panel, p, rows.count + 1, sums);
                else
                    add_panel_products(panel, strips, rows.count + 1, sums,
                                       (uintptr_t)row(x, member) + (uintptr_t)(at * x->strides[1]),
                                       in_sequence * rows.count * x->strides[1] / 64);
            }
            if (weight == 0)
                for (ptrdiff_t j = 0; j < p; j++) highs[j] = lows[j] = 0;
            *(double *)inner_row(totals, member, group) = weight;
            if (matrices->shape[1] > 1 || group == groups - 1)
                emit_matrix(sums, p, factored, inner_row(matrices, member, least(group, matrices->shape[1] - 1)),
                            matrices->strides[2]);
        }
    return sound;
}
