/* A panel: up to PANEL_ROWS rows, centred, in strips that are each one vector wide.
 *
 * A panel that outweighs the rows before it is centred on its own mean. One more row,
 * sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to them (Chan, Golub and LeVeque, 1979), so
 * nothing cancels. Other panels are centred on the mean so far, which saves a pass. That mean is
 * brought up to date before the weight has doubled, which takes off at most half of their products.
 */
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

/* Row r of a strip has `count` values, from start + numbers[r] * step on. */
typedef struct {
    const char *start;
    const ptrdiff_t *numbers;
    ptrdiff_t step, count;
    int integers;
} strip_source;

INLINE strip_source own_strip(const double *strip, const panel_rows *rows) {
    return (strip_source){(const char *)strip, rows->places, 8 * LANES, LANES, 0};
}

INLINE vec strip_row(strip_source from, ptrdiff_t itemsize, ptrdiff_t r) {
    vec value = load_real_first(from.start + from.numbers[r] * from.step, itemsize, 0, from.count);
    return itemsize == 8 && from.integers ? from_integers(value) : value;
}

/* The weighted sum of a strip's rows minus `origin`. */
INLINE vec strip_sum(strip_source from, ptrdiff_t itemsize, const panel_rows *rows, vec origin) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (ptrdiff_t r = 0; r < rows->count; r += 4)
        WHOLE_LOOP for (int i = 0; i < 4; i++)
            sums[i] = multiply_add(splat(rows->weights[r + i]),
                                   strip_row(from, itemsize, r + i) - origin, sums[i]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The products within a strip are symmetric, so half as many do: row k of a diagonal block of the
 * sums holds, in lane i, the entry (i, i + k mod LANES). */
#define TURNS (LANES / 2 + 1)

INLINE void add_turned_products(vec sums[TURNS], vec left, vec right) {
    WHOLE_LOOP for (int k = 0; k < TURNS; k++)
        sums[k] = multiply_add(left, k ? rotated(right, k) : right, sums[k]);
}

/* strip[r] = ((row r - high) - low) * roots[r], and then the link. Adds their products to `block`,
 * unless that is NULL. Returns the weighted sum of the deviations, and flags those out of range. */
INLINE vec centre_strip(strip_source from, ptrdiff_t itemsize, const panel_rows *rows, vec high,
                        vec low, vec link, double *strip, double *block, ptrdiff_t pitch,
                        spans *next, unsigned *outside) {
    vec products[2][TURNS], sums[2] = {splat(0), splat(0)}, reach = magnitude(link);
    ptrdiff_t count = rows->count;
    WHOLE_LOOP for (int k = 0; k < TURNS; k++) products[0][k] = products[1][k] = splat(0);
    add_turned_products(products[0], link, link);
    for (ptrdiff_t first = 0; first < count; first += 16) {
        uintptr_t ahead = take_span(next, 1, count - first), pace = (uintptr_t)next->pace;
        for (ptrdiff_t r = first; r < least(first + 16, count); r += 2) {
            vec sizes = splat(0);
            WHOLE_LOOP for (int i = 0; i < 2; i++, ahead += pace) {
                vec weight = splat(rows->roots[r + i]);
                vec deviation = ((strip_row(from, itemsize, r + i) - high) - low) * weight;
                prefetch((const void *)ahead);
                store(strip + (r + i) * LANES, deviation);
                sums[i] = multiply_add(deviation, weight, sums[i]);
                sizes = i ? sizes + magnitude(deviation) : magnitude(deviation);
                add_turned_products(products[i], deviation, deviation);
            }
            reach += sizes;
        }
    }
    store(strip + count * LANES, link);
    WHOLE_LOOP for (int k = 0; k < TURNS; k++)
        if (block)
            store(block + k * pitch, load(block + k * pitch) + (products[0][k] + products[1][k]));
    *outside |= out_of_range(reach);
    return sums[0] + sums[1];
}

/* sums += panel' panel, in the blocks above the diagonal. */
static void add_outer_blocks(const double *panel, ptrdiff_t strips, ptrdiff_t depth, double *sums,
                             spans *next) {
    ptrdiff_t pitch = strips * LANES;
    for (ptrdiff_t stop = strips; stop > 1; stop -= TILE_VECTORS)
        for (ptrdiff_t s = 0; s < stop - 1; s++) {
            ptrdiff_t first = s + 1 > stop - TILE_VECTORS ? s + 1 : stop - TILE_VECTORS;
            add_tiles(stop - first, panel + s * PANEL_STRIP, LANES, 1, panel + first * PANEL_STRIP,
                      PANEL_STRIP, depth, sums + (s * pitch + first) * LANES, pitch, next);
        }
}

/* sums += panel' panel, for rows that only need their roots. Returns whether they are in range. */
static int add_panel_products(double *panel, ptrdiff_t strips, const panel_rows *rows, double *sums,
                              spans next) {
    ptrdiff_t pitch = strips * LANES;
    unsigned outside = 0;
    for (ptrdiff_t s = 0; s < strips; s++) {
        double *strip = panel + s * PANEL_STRIP;
        store(strip + rows->count * LANES, splat(0));
        centre_strip(own_strip(strip, rows), 8, rows, splat(0), splat(0), splat(0), strip,
                     sums + s * LANES * (pitch + 1), pitch, &next, &outside);
    }
    add_outer_blocks(panel, strips, rows->count, sums, &next);
    return !outside;
}

/* Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it. */
static void emit_matrix(double *sums, ptrdiff_t p, int factored, char *out, ptrdiff_t step) {
    ptrdiff_t pitch = whole_vectors(p) * LANES;
    for (ptrdiff_t first = 0; first < p; first += LANES) { /* in bands, which stay in the cache */
        const double *band = sums + first * pitch;
        for (ptrdiff_t j = first; j < p; j++)
            for (ptrdiff_t i = first; i < least(first + LANES, j + 1); i++) {
                ptrdiff_t at = (i - first) * pitch + j, k = j - i;
                if (!factored && j < first + LANES)
                    at = k < TURNS ? k * pitch + i : (LANES - k) * pitch + j;
                ((double *)(out + j * step))[i] = factored ? 0 : band[at];
                ((double *)(out + i * step))[j] = band[at];
            }
    }
    ptrdiff_t used = p > pitch - LANES + TURNS ? p : pitch - LANES + TURNS;
    for (ptrdiff_t at = 0; at < used * pitch; at += LANES) store_first(sums + at, splat(0), LANES);
}
