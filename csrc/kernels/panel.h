/* A panel: up to PANEL_ROWS rows, copied and centred on their own mean. One more row,
 * sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to the rows before (Chan, Golub and LeVeque,
 * 1979). So a panel's products are only ever added, and nothing cancels. */
#include "line.h"

#include "gathering.h"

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

/* Centre and weigh a panel in strips, append the link, and move the means. Returns whether all
 * deviations are in range. */
static int panel_in_strips(ptrdiff_t p, const panel_rows *rows, joint join, double *panel,
                           double *highs, double *lows) {
    ptrdiff_t count = rows->count;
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
static int panel_in_columns(ptrdiff_t p, const panel_rows *rows, joint join, double *panel,
                            double *highs, double *lows) {
    ptrdiff_t count = rows->count, end = count / LANES * LANES;
    mask tail = first_lanes(count - end);
    vec tail_weights = load_first(rows->weights + end, count - end);
    vec tail_roots = load_first(rows->roots + end, count - end);
    mask at_end = equal(lane_numbers(), splat((double)(count - end)));
    unsigned outside = 0;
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
