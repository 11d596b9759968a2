/* Centred sums of products, one panel of rows at a time.
 *
 * A panel is copied into strips, each one vector wide, and centred on its own mean. One more row,
 * sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to the rows before (Chan, Golub and LeVeque,
 * 1979). So the panel's products are only ever added, and nothing cancels. */
#include "line.h"

#define PANEL_ROWS 128
#define PANEL_STRIP ((PANEL_ROWS + 1) * LANES)

/* The rows of a panel. Rows of weight 0 pad them to a multiple of 4. */
typedef struct {
    ptrdiff_t count, heaviest, numbers[PANEL_ROWS + 4];
    double weight, weights[PANEL_ROWS], roots[PANEL_ROWS];
} panel_rows;

/* Choose the next rows of weight above 0; returns the position after them. */
INLINE ptrdiff_t choose_rows(panel_rows *rows, const ff_array *weights, ptrdiff_t member,
                             const ff_array *order, ptrdiff_t at, ptrdiff_t stop) {
    const int64_t *sorted = order->shape[0] ? order->data : NULL;
    ptrdiff_t count = 0, heaviest = 0;
    if (weights->shape[0]) {
        double sum = 0, most = 0;
        for (; at < stop && count < PANEL_ROWS; at++) {
            ptrdiff_t number = sorted ? (ptrdiff_t)sorted[at] : at;
            double weight = *(const double *)inner_row(weights, member, number);
            rows->numbers[count] = number;
            rows->weights[count] = weight;
            sum += weight;
            if (weight > most) most = weight, heaviest = count;
            count += weight != 0;
        }
        for (ptrdiff_t r = 0; r < count; r += LANES)
            store(rows->roots + r, root(load_first(rows->weights + r, count - r)));
        rows->weight = sum;
    } else {
        count = least(stop - at, PANEL_ROWS);
        for (ptrdiff_t r = 0; r < count; r++) rows->numbers[r] = sorted ? sorted[at + r] : at + r;
        for (ptrdiff_t r = 0; r < count; r += LANES) {
            store(rows->weights + r, splat(1));
            store(rows->roots + r, splat(1));
        }
        rows->weight = (double)count;
        at += count;
    }
    for (ptrdiff_t r = count; r % 4; r++) {
        rows->numbers[r] = rows->numbers[0];
        rows->weights[r] = rows->roots[r] = 0;
    }
    rows->count = count;
    rows->heaviest = heaviest;
    return at;
}

/* Copy rows whose values lie side by side; the last strip is filled up with zeros. */
INLINE void copy_panel_rows(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member,
                            const ptrdiff_t *numbers, ptrdiff_t count, double *panel) {
    const char *start = row(x, member);
    ptrdiff_t step = x->strides[1], last = (x->shape[2] - 1) / LANES;
    ptrdiff_t rest = x->shape[2] - last * LANES;
    for (ptrdiff_t r = 0; r < count; r++) {
        const char *from = start + numbers[r] * step;
        for (ptrdiff_t s = 0; s < last; s++)
            store(panel + s * PANEL_STRIP + r * LANES, load_real(from, itemsize, s * LANES));
        store(panel + last * PANEL_STRIP + r * LANES, load_real_first(from, itemsize, last * LANES, rest));
    }
}

/* Copy columns with any strides into the panel's columns from `first` on. */
INLINE void copy_panel_columns(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member,
                               const ptrdiff_t *numbers, ptrdiff_t count, double *panel,
                               ptrdiff_t first) {
    ptrdiff_t step = x->strides[1];
    for (ptrdiff_t j = 0; j < x->shape[2]; j++) {
        const char *from = (const char *)row(x, member) + j * x->strides[2];
        double *to = panel + (first + j) / LANES * PANEL_STRIP + (first + j) % LANES;
        for (ptrdiff_t r = 0; r < count; r += 4) {
            prefetch((const void *)((uintptr_t)from + (uintptr_t)((numbers[r] + PANEL_ROWS) * step)));
            WHOLE_LOOP for (int i = 0; i < 4; i++)
                to[(r + i) * LANES] = real_at(from + numbers[r + i] * step, itemsize, 0);
        }
    }
}

static void fill_panel(const ff_array *x, const ff_array *y, ptrdiff_t member,
                       const panel_rows *rows, double *panel) {
    ptrdiff_t count = (rows->count + 3) & -4;
    if (x->strides[2] == x->itemsize) {
        if (x->itemsize == 4)
            copy_panel_rows(x, 4, member, rows->numbers, count, panel);
        else
            copy_panel_rows(x, 8, member, rows->numbers, count, panel);
    } else if (x->itemsize == 4) {
        copy_panel_columns(x, 4, member, rows->numbers, count, panel, 0);
    } else {
        copy_panel_columns(x, 8, member, rows->numbers, count, panel, 0);
    }
    copy_panel_columns(y, 8, member, rows->numbers, count, panel, x->shape[2]);
}

/* Centre and weigh the panel, append the link, and move the mean of the rows before, whose weight
 * is `before`. Returns whether all deviations are in range. */
INLINE int centre_panel(double *panel, const panel_rows *rows, ptrdiff_t p, double before,
                        double *highs, double *lows) {
    ptrdiff_t count = rows->count;
    double weight = rows->weight, all = before + weight, link = sqrt(before * (weight / all));
    double pull = weight > before ? -before / all : weight / all; /* from the heavier side */
    unsigned outside = 0;
    for (ptrdiff_t j = 0; j < p; j += LANES) {
        double *strip = panel + j / LANES * PANEL_STRIP;
        vec origin = load(strip + rows->heaviest * LANES), sums[4], reach[4];
        WHOLE_LOOP for (int i = 0; i < 4; i++) sums[i] = reach[i] = splat(0);
        for (ptrdiff_t r = 0; r < count; r += 4)
            WHOLE_LOOP for (int i = 0; i < 4; i++)
                sums[i] = multiply_add(splat(rows->weights[r + i]),
                                       load(strip + (r + i) * LANES) - origin, sums[i]);
        vec shift = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / weight;
        vec high = origin + shift, low = sum_error(origin, shift, high);
        for (ptrdiff_t r = 0; r < count; r += 4)
            WHOLE_LOOP for (int i = 0; i < 4; i++) {
                vec deviation = ((load(strip + (r + i) * LANES) - high) - low) * rows->roots[r + i];
                store(strip + (r + i) * LANES, deviation);
                reach[i] += magnitude(deviation);
            }
        vec gap = splat(0);
        if (before > 0) {
            vec old_high = load_first(highs + j, p - j), old_low = load_first(lows + j, p - j);
            gap = (high - old_high) + (low - old_low);
            vec base = weight > before ? high : old_high;
            vec step = (weight > before ? low : old_low) + gap * pull;
            high = base + step, low = sum_error(base, step, high);
        }
        store(strip + count * LANES, gap * link);
        store_first(highs + j, high, p - j);
        store_first(lows + j, low, p - j);
        vec size = (reach[0] + reach[1]) + (reach[2] + reach[3]) + magnitude(gap * link);
        mask fine = less(size, splat(0x1p190)) & (less(splat(0x1p-190), size) | equal(size, splat(0)));
        outside |= lane_bits((mask)~fine);
    }
    return !outside;
}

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
    double *panel = first_cache_line(scratch), *sums = panel + strips * PANEL_STRIP;
    const int64_t *bounds = starts->data;
    int in_sequence = !order->shape[0] && x->strides[1] == x->shape[2] * x->itemsize;
    int sound = 1;
    panel_rows rows;
    memset(panel, 0, sizeof(double) * (size_t)(strips * (PANEL_STRIP + strips * LANES * LANES)));
    for (ptrdiff_t member = 0; member < x->shape[0]; member++)
        for (ptrdiff_t group = 0; group < groups; group++) {
            double *highs = inner_row(means, member, group), weight = 0;
            double *lows = (double *)((char *)highs + means->strides[2]);
            for (ptrdiff_t at = bounds[group]; at < bounds[group + 1];) {
                at = choose_rows(&rows, weights, member, order, at, bounds[group + 1]);
                if (!rows.count) break;
                fill_panel(x, y, member, &rows, panel);
                sound &= centre_panel(panel, &rows, p, weight, highs, lows);
                weight += rows.weight;
                if (factored)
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
