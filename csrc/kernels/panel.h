/* A panel: up to PANEL_ROWS rows, copied and centred on their own mean. One more row,
 * sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to the rows before (Chan, Golub and LeVeque,
 * 1979). So a panel's products are only ever added, and nothing cancels.
 *
 * It lies in strips, each one vector wide, or, with few columns, column after column. */
#include "line.h"

#define PANEL_ROWS 128
#define PANEL_STRIP ((PANEL_ROWS + 1) * LANES)
#define PANEL_COLUMN (PANEL_ROWS + 8)

/* The rows of a panel. Rows of weight 0 pad them to a multiple of 4. */
typedef struct {
    _Alignas(64) double weights[PANEL_ROWS];
    double roots[PANEL_ROWS];
    ptrdiff_t numbers[PANEL_ROWS], count, heaviest;
    double weight;
    int in_sequence; /* the numbers rise in steps of 1 */
    const int64_t *offsets; /* in bytes, of columns that lie apart; else NULL */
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
    rows->in_sequence = !sorted && count && rows->numbers[count - 1] - rows->numbers[0] < count;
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
        store(panel + last * PANEL_STRIP + r * LANES,
              load_real_first(from, itemsize, last * LANES, rest));
    }
}

/* to[r * gap] = x[member, numbers[r], j], with any strides. */
INLINE void gather_column(const ff_array *x, ptrdiff_t itemsize, ptrdiff_t member, ptrdiff_t j,
                          const panel_rows *rows, double *to, ptrdiff_t gap) {
    ptrdiff_t offset = rows->offsets ? (ptrdiff_t)rows->offsets[j] : j * x->strides[2];
    const char *from = (const char *)((uintptr_t)row(x, member) + (uintptr_t)offset);
    ptrdiff_t step = x->strides[1], count = rows->count, first = rows->numbers[0];
    uintptr_t ahead = (uintptr_t)from + (uintptr_t)(PANEL_ROWS * step);
    if (gap == 1 && step == itemsize && rows->in_sequence) {
        for (ptrdiff_t r = 0; r < count; r += LANES) {
            prefetch((const void *)(ahead + (uintptr_t)((first + r) * step)));
            store(to + r, load_real_first(from, itemsize, first + r, count - r));
        }
        return;
    }
    ptrdiff_t r = 0;
    for (; gap == 1 && LANES >= 4 && rows->in_sequence && r + LANES <= count; r += LANES) {
        const char *start = from + (first + r) * step;
        vec value = splat(0);
        WHOLE_LOOP for (int lane = 0; lane < LANES; lane++)
            LANE(value, lane) = real_at(start + lane * step, itemsize, 0);
        prefetch((const void *)(ahead + (uintptr_t)((first + r) * step + 64 * j)));
        store(to + r, value);
    }
    for (; r < count; r += 4) {
        prefetch((const void *)(ahead + (uintptr_t)(rows->numbers[r] * step)));
        WHOLE_LOOP for (int i = 0; i < 4; i++)
            to[(r + i) * gap] = real_at(from + rows->numbers[r + i] * step, itemsize, 0);
    }
}

/* Copy column j of x and y side by side. */
INLINE void copy_panel_column(const ff_array *x, const ff_array *y, ptrdiff_t member, ptrdiff_t j,
                              const panel_rows *rows, double *to, ptrdiff_t gap) {
    ptrdiff_t own = x->shape[2];
    if (j < own && x->itemsize == 4)
        gather_column(x, 4, member, j, rows, to, gap);
    else
        gather_column(j < own ? x : y, 8, member, j < own ? j : j - own, rows, to, gap);
}

/* How a panel of some weight joins the rows before it. */
typedef struct {
    double weight, before, link, pull;
} joint;

INLINE joint panel_joint(double weight, double before) {
    double all = before + weight;
    return (joint){weight, before, sqrt(before * (weight / all)),
                   (weight > before ? -before : weight) / all};
}

/* Move `count` means toward the panel's high + low, from the heavier side. Returns the link. */
INLINE vec move_means(joint join, vec high, vec low, double *highs, double *lows, ptrdiff_t count) {
    vec gap = splat(0);
    if (join.before > 0) {
        vec old_high = load_first(highs, count), old_low = load_first(lows, count);
        gap = (high - old_high) + (low - old_low);
        vec base = join.weight > join.before ? high : old_high;
        vec step = (join.weight > join.before ? low : old_low) + gap * join.pull;
        high = base + step, low = sum_error(base, step, high);
    }
    store_first(highs, high, count);
    store_first(lows, low, count);
    return gap * join.link;
}

/* The lanes whose sum of magnitudes is not finite, or cannot be raised to the fourth power. */
INLINE unsigned out_of_range(vec size) {
    mask fine = less(size, splat(0x1p190)) & (less(splat(0x1p-190), size) | equal(size, splat(0)));
    return lane_bits((mask)~fine);
}

/* Make the panel in strips, and move the means. Returns whether all deviations are in range. */
static int panel_in_strips(const ff_array *x, const ff_array *y, ptrdiff_t member, ptrdiff_t p,
                           const panel_rows *rows, joint join, double *panel, double *highs,
                           double *lows) {
    ptrdiff_t count = rows->count, copied = x->strides[2] == x->itemsize ? x->shape[2] : 0;
    if (copied && x->itemsize == 4)
        copy_panel_rows(x, 4, member, rows->numbers, (count + 3) & -4, panel);
    else if (copied)
        copy_panel_rows(x, 8, member, rows->numbers, (count + 3) & -4, panel);
    for (ptrdiff_t j = copied; j < p; j++)
        copy_panel_column(x, y, member, j, rows, panel + j / LANES * PANEL_STRIP + j % LANES,
                          LANES);
    unsigned outside = 0;
    for (ptrdiff_t j = 0; j < p; j += LANES) {
        double *strip = panel + j / LANES * PANEL_STRIP;
        vec origin = load(strip + rows->heaviest * LANES), sums[4], reach[4];
        WHOLE_LOOP for (int i = 0; i < 4; i++) sums[i] = reach[i] = splat(0);
        for (ptrdiff_t r = 0; r < count; r += 4)
            WHOLE_LOOP for (int i = 0; i < 4; i++)
                sums[i] = multiply_add(splat(rows->weights[r + i]),
                                       load(strip + (r + i) * LANES) - origin, sums[i]);
        vec shift = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / join.weight;
        vec high = origin + shift, low = sum_error(origin, shift, high);
        for (ptrdiff_t r = 0; r < count; r += 4)
            WHOLE_LOOP for (int i = 0; i < 4; i++) {
                vec deviation = ((load(strip + (r + i) * LANES) - high) - low) * rows->roots[r + i];
                store(strip + (r + i) * LANES, deviation);
                reach[i] += magnitude(deviation);
            }
        vec link = move_means(join, high, low, highs + j, lows + j, p - j);
        store(strip + count * LANES, link);
        outside |= out_of_range((reach[0] + reach[1]) + (reach[2] + reach[3]) + magnitude(link));
    }
    return !outside;
}

/* The same, column after column, each filled up to whole vectors with zeros. */
static int panel_in_columns(const ff_array *x, const ff_array *y, ptrdiff_t member, ptrdiff_t p,
                            const panel_rows *rows, joint join, double *panel, double *highs,
                            double *lows) {
    ptrdiff_t count = rows->count, end = count / LANES * LANES;
    mask tail = first_lanes(count - end);
    vec tail_weights = load_first(rows->weights + end, count - end);
    vec tail_roots = load_first(rows->roots + end, count - end);
    mask at_end = equal(lane_numbers(), splat((double)(count - end)));
    unsigned outside = 0;
    for (ptrdiff_t j = 0; j < p; j++)
        copy_panel_column(x, y, member, j, rows, panel + j * PANEL_COLUMN, 1);
    for (ptrdiff_t first = 0; first < p; first += LANES) {
        ptrdiff_t some = least(LANES, p - first);
        vec origins = splat(0), sums = splat(0); /* a lane per column */
        for (ptrdiff_t j = 0; j < some; j++) {
            double *column = panel + (first + j) * PANEL_COLUMN;
            vec origin = splat(column[rows->heaviest]);
            vec sum = only(tail, tail_weights * (load(column + end) - origin));
            for (ptrdiff_t r = 0; r < end; r += LANES)
                sum += load(rows->weights + r) * (load(column + r) - origin);
            mask own = equal(lane_numbers(), splat((double)j));
            origins = where(own, origin, origins), sums = where(own, splat(total(sum)), sums);
        }
        vec shift = sums / join.weight, mean = origins + shift,
            rest = sum_error(origins, shift, mean);
        double high[LANES], low[LANES], link[LANES];
        store(high, mean);
        store(low, rest);
        store(link, move_means(join, mean, rest, highs + first, lows + first, some));
        for (ptrdiff_t j = 0; j < some; j++) {
            double *column = panel + (first + j) * PANEL_COLUMN;
            vec last = ((load(column + end) - high[j]) - low[j]) * tail_roots;
            last = where(tail, last, only(at_end, splat(link[j])));
            store(column + end, last);
            vec reach = magnitude(last);
            for (ptrdiff_t r = 0; r < end; r += LANES) {
                vec deviation = ((load(column + r) - high[j]) - low[j]) * load(rows->roots + r);
                store(column + r, deviation);
                reach += magnitude(deviation);
            }
            outside |= out_of_range(reach);
        }
    }
    return !outside;
}
