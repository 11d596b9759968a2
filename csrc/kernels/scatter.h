/* Centred sums of products, or their triangular factor, one panel of rows at a time. */
#include "panel.h"

enum { SCATTER_FACTORED = 1, SCATTER_OMIT = 2, SCATTER_INTEGERS = 4 };

/* sums += panel' panel, in the blocks on and above the diagonal; meanwhile `next` is fetched. */
static void add_panel_products(const double *panel, ptrdiff_t strips, ptrdiff_t depth, double *sums,
                               spans next) {
    ptrdiff_t pitch = strips * LANES, span = 0;
    uintptr_t wanted[PANEL_ROWS / 16 + 1];
    for (ptrdiff_t stop = strips; stop > 0; stop -= TILE_VECTORS)
        for (ptrdiff_t s = 0; s < stop; s++) {
            ptrdiff_t first = s > stop - TILE_VECTORS ? s : stop - TILE_VECTORS;
            for (ptrdiff_t i = 0; i <= depth / 16; i++) {
                ptrdiff_t at = span + i;
                wanted[i] = at >= next.count ? (uintptr_t)panel
                                             : next.start + (uintptr_t)(next.offsets ? next.offsets[at]
                                                                                     : at * next.gap);
            }
            span += (depth + 14) / 16;
            add_tiles(stop - first, panel + s * PANEL_STRIP, LANES, 1, panel + first * PANEL_STRIP,
                      PANEL_STRIP, depth, sums + (s * pitch + first) * LANES, pitch, 0, wanted);
        }
}

/* The same for a panel in columns. */
static void add_column_products(const double *panel, ptrdiff_t p, ptrdiff_t depth, double *sums) {
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    /* Two by two; a column past the last is never written out. */
    for (ptrdiff_t i = 0; i < p; i += 2)
        for (ptrdiff_t j = i; j < p; j += 2) {
            const double *a = panel + i * PANEL_COLUMN, *b = panel + j * PANEL_COLUMN;
            vec dots[4] = {splat(0), splat(0), splat(0), splat(0)};
            for (ptrdiff_t r = 0; r < depth; r += LANES)
                WHOLE_LOOP for (int k = 0; k < 4; k++)
                    dots[k] = multiply_add(load(a + k / 2 * PANEL_COLUMN + r),
                                           load(b + k % 2 * PANEL_COLUMN + r), dots[k]);
            WHOLE_LOOP for (int k = 0; k < 4; k++)
                sums[(i + k / 2) * pitch + j + k % 2] += total(dots[k]);
        }
}

/* The sum over the rows of a panel's column times a strip. */
INLINE vec column_times_strip(const double *column, const double *strip, ptrdiff_t depth) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    ptrdiff_t r = 0;
    for (; r + 4 <= depth; r += 4)
        WHOLE_LOOP for (int i = 0; i < 4; i++) sums[i] =
            multiply_add(splat(column[(r + i) * LANES]), load(strip + (r + i) * LANES), sums[i]);
    for (; r < depth; r++)
        sums[0] = multiply_add(splat(column[r * LANES]), load(strip + r * LANES), sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The Householder reflections of one strip's columns, which stay in the strip as their tails. */
typedef struct {
    double heads[LANES], scales[LANES];
    double dots[LANES * LANES]; /* of each tail with those before */
} reflections;

/* Reflect the first `count` columns of a strip into the diagonal block `top`, which stays positive.
 */
INLINE void reflect_strip(double *strip, ptrdiff_t count, ptrdiff_t depth, double *top,
                          ptrdiff_t pitch, reflections *found, uintptr_t ahead) {
    memset(found, 0, sizeof *found);
    for (ptrdiff_t j = 0; j < count; j++, top += pitch) {
        for (int line = 0; line < PANEL_ROWS / 8; line++, ahead += 64)
            prefetch((const void *)ahead);
        vec dots = column_times_strip(strip + j, strip, depth);
        store(found->dots + j * LANES, dots);
        double square = found->dots[j * LANES + j], old = top[j];
        if (square <= 0x1p-120 * old * old + 0x1p-700) continue;
        double length = sqrt(old * old + square), head = -square / (old + length);
        found->heads[j] = head, found->scales[j] = 1 / (length * head);
        vec step = multiply_add(splat(head), load(top), dots) * found->scales[j];
        step = where(first_lanes(j + 1), splat(0), step);
        store(top, multiply_add(splat(head), step, load(top)));
        top[j] = length;
        if (j + 1 < count)
            for (ptrdiff_t r = 0; r < depth; r++)
                store(strip + r * LANES,
                      multiply_add(splat(strip[r * LANES + j]), step, load(strip + r * LANES)));
    }
}

/* factor = the R of QR([factor; panel]). The reflections of a strip reach the later strips all at
 * once (Golub and Van Loan, Matrix Computations, section 5.1). */
static void reflect_panel(double *panel, ptrdiff_t p, ptrdiff_t depth, double *factor,
                          uintptr_t ahead) {
    ptrdiff_t strips = whole_vectors(p), pitch = strips * LANES;
    reflections found;
    for (ptrdiff_t own = 0; own < strips; own++) {
        double *tails = panel + own * PANEL_STRIP, *top = factor + own * LANES * pitch;
        reflect_strip(tails, least(LANES, p - own * LANES), depth, top + own * LANES, pitch, &found,
                      ahead + (uintptr_t)(own * LANES * PANEL_ROWS * 8));
        for (ptrdiff_t s = own + 1; s < strips; s++) {
            double *strip = panel + s * PANEL_STRIP, dots[LANES * LANES] = {0};
            vec steps[LANES];
            add_tile(1, tails, LANES, 1, strip, 0, depth, dots, LANES,
                     (uintptr_t)(strip + PANEL_STRIP), NULL);
            WHOLE_LOOP for (int j = 0; j < LANES; j++) {
                double *to = top + j * pitch + s * LANES;
                vec step = multiply_add(splat(found.heads[j]), load(to), load(dots + j * LANES));
                WHOLE_LOOP for (int i = 0; i < j; i++)
                    step = multiply_add(splat(found.dots[j * LANES + i]), steps[i], step);
                steps[j] = step * found.scales[j];
                store(to, multiply_add(splat(found.heads[j]), steps[j], load(to)));
            }
            for (ptrdiff_t r = 0; r < depth; r++) {
                vec value = load(strip + r * LANES);
                WHOLE_LOOP for (int j = 0; j < LANES; j++)
                    value = multiply_add(splat(tails[r * LANES + j]), steps[j], value);
                store(strip + r * LANES, value);
            }
        }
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
                       const ff_array *order, const ff_array *starts, int64_t mode,
                       const ff_array *totals, const ff_array *means, const ff_array *matrices,
                       const ff_array *scratch, const ff_array *offsets) {
    ptrdiff_t p = means->shape[3], groups = means->shape[1], strips = whole_vectors(p);
    double *panel = first_cache_line(scratch), *sums = panel + strips * LANES * PANEL_COLUMN;
    const int64_t *bounds = starts->data;
    int factored = mode & SCATTER_FACTORED;
    int in_columns = LANES > 1 && !(mode & (SCATTER_FACTORED | SCATTER_OMIT)) &&
                     p <= (x->strides[1] == x->itemsize ? 8 : 3);
    int sound = 1;
    panel_rows rows;
    rows.offsets = offsets ? offsets->data : NULL;
    memset(panel, 0, sizeof(double) * (size_t)(strips * LANES * (PANEL_COLUMN + strips * LANES)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++)
        for (ptrdiff_t group = 0; group < groups; group++) {
            double *highs = inner_row(means, member, group), weight = 0;
            double *lows = (double *)((char *)highs + means->strides[2]);
            for (ptrdiff_t at = bounds[group]; at < bounds[group + 1];) {
                at = choose_rows(&rows, weights, member, order, at, bounds[group + 1]);
                if (!rows.count) break;
                if (!in_columns) copy_strips(x, member, &rows, panel);
                for (ptrdiff_t j = in_columns ? 0 : x->shape[2]; j < p; j++)
                    if (in_columns)
                        copy_panel_column(x, y, member, j, &rows, panel + j * PANEL_COLUMN, 1);
                    else
                        copy_panel_column(x, y, member, j, &rows,
                                          panel + j / LANES * PANEL_STRIP + j % LANES, LANES);
                for (ptrdiff_t j = 0; mode & SCATTER_INTEGERS && j < (in_columns ? p : strips); j++)
                    convert_integers(panel + j * (in_columns ? PANEL_COLUMN : PANEL_STRIP),
                                     in_columns ? whole_vectors(rows.count) : (rows.count + 3) & -4);
                spans next = next_rows(x, member, at, &rows);
                if (mode & SCATTER_OMIT) omit_rows(&rows, strips, panel);
                if (!rows.count) continue;
                sound &= (in_columns ? panel_in_columns : panel_in_strips)(
                    p, &rows, panel_joint(rows.weight, weight), panel, highs, lows);
                weight += rows.weight;
                if (in_columns)
                    add_column_products(panel, p, rows.count + 1, sums);
                else if (factored)
                    reflect_panel(panel, p, rows.count + 1, sums,
                                  next.gap == 1024 && next.count ? next.start : (uintptr_t)panel);
                else
                    add_panel_products(panel, strips, rows.count + 1, sums, next);
            }
            if (weight == 0)
                for (ptrdiff_t j = 0; j < p; j++) highs[j] = lows[j] = 0;
            *(double *)inner_row(totals, member, group) = weight;
            if (matrices->shape[1] > 1 || group == groups - 1)
                emit_matrix(sums, p, factored,
                            inner_row(matrices, member, least(group, matrices->shape[1] - 1)),
                            matrices->strides[2]);
        }
    return sound;
}
