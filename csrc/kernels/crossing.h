/* The sums of products of regressors with each other and with any number of targets.
 *
 * A panel holds some rows in columns: the p regressors, then the roots of the weights, then a few
 * targets at a time. All columns are counted from centres near their means and times those roots,
 * so the products with column p are the sums that lead to the means. */
#include "columns.h"

enum { CROSS_SQUARES, CROSS_MEAN, CROSS_LOW, CROSS_TOTALS, CROSS_ROWS }; /* after the products */
enum { CROSS_PANEL = 128, CROSS_TARGETS = 8, CROSS_SAMPLE = 16, CROSS_RUN = 16 * CROSS_PANEL };

/* Turn x, in the first column, into T[1] to T[p] of (x - middle) * scale. */
INLINE void chebyshev_columns(double *panel, ptrdiff_t pitch, ptrdiff_t count, ptrdiff_t p,
                              const double *interval) {
    const double middle = interval[0], scale = interval[1];
    for (ptrdiff_t r = 0; r < count; r += LANES) {
        vec t = (load(panel + r) - middle) * scale, value = t, before = splat(1);
        for (ptrdiff_t j = 0; j < p; j++) {
            store(panel + j * pitch + r, value);
            vec next = multiply_add(t + t, value, -before);
            before = value, value = next;
        }
    }
}

/* column += mix[p] + the first `used` columns times mix, rounded once. Each running sum starts from
 * a bound above all its terms, so the difference of two steps is exact and gives the rounding. */
INLINE void mix_column(double *column, const double *panel, ptrdiff_t pitch, ptrdiff_t count,
                       const double *mix, ptrdiff_t used, ptrdiff_t p) {
    for (ptrdiff_t r = 0; r < count; r += 4 * LANES) {
        vec bounds[4], sums[4], lows[4];
        WHOLE_LOOP for (int v = 0; v < 4; v++)
            bounds[v] = magnitude(load(column + r + v * LANES)) + fabs(mix[p]);
        for (ptrdiff_t i = 0; i < used; i++)
            WHOLE_LOOP for (int v = 0; v < 4; v++)
                bounds[v] =
                    multiply_add(splat(fabs(mix[i])),
                                 magnitude(load(panel + i * pitch + r + v * LANES)), bounds[v]);
        WHOLE_LOOP for (int v = 0; v < 4; v++) {
            vec own = load(column + r + v * LANES), bound = bounds[v] *= 4.0, first = bound + own;
            sums[v] = first + mix[p];
            lows[v] = ((bound - first) + own) + ((first - sums[v]) + mix[p]);
        }
        for (ptrdiff_t i = 0; i < used; i++)
            WHOLE_LOOP for (int v = 0; v < 4; v++) {
                vec value = load(panel + i * pitch + r + v * LANES),
                    next = rounded_once(splat(mix[i]), value, sums[v]);
                lows[v] += rounded_once(splat(mix[i]), value, sums[v] - next);
                sums[v] = next;
            }
        WHOLE_LOOP for (int v = 0; v < 4; v++)
            store(column + r + v * LANES, (sums[v] - bounds[v]) + lows[v]);
    }
}

/* The weighted mean, which is exact for a constant column; 0 without any weight. */
INLINE double column_centre(const double *column, const double *roots, ptrdiff_t count, double share) {
    const double origin = roots[0] != 0 ? column[0] : 0;
    vec sum = splat(0);
    for (ptrdiff_t r = 0; r < count; r += LANES) {
        vec w = load(roots + r) * load(roots + r);
        sum += only(~equal(w, splat(0)), (load(column + r) - origin) * w);
    }
    return origin + total(sum) * share;
}

/* Centre and weigh a column. Returns its squares. */
INLINE vec weigh_column(double *column, const double *roots, ptrdiff_t count, double centre) {
    vec squares = splat(0);
    for (ptrdiff_t r = 0; r < count; r += LANES) {
        vec factor = load(roots + r),
            value = only(~equal(factor, splat(0)), (load(column + r) - centre) * factor);
        store(column + r, value);
        squares += value * value;
    }
    return squares;
}

/* A load that GCC does not repeat for each use. */
INLINE vec load_once(const double *from) {
    vec value = load(from);
#if LANES > 2
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* dots[4 * j + i] = left[i] . right[j] in each lane, for four columns and two. */
INLINE void dot_columns(const double *const left[4], const double *const right[2], ptrdiff_t count,
                        vec dots[8]) {
    WHOLE_LOOP for (int k = 0; k < 8; k++) dots[k] = splat(0);
    for (ptrdiff_t r = 0; r < count; r += LANES) {
        const vec first = load_once(right[0] + r), second = load_once(right[1] + r);
        WHOLE_LOOP for (int i = 0; i < 4; i++) {
            const vec value = load_once(left[i] + r);
            dots[i] = multiply_add(value, first, dots[i]),
            dots[4 + i] = multiply_add(value, second, dots[4 + i]);
        }
    }
}

/* Lane i is the sum over the lanes of vector i. */
INLINE vec lane_totals(vec tile[LANES]) {
#if LANES == 8 /* adding between the stages of a transposition halves the later ones */
    WHOLE_LOOP for (int k = 0; k < 4; k++)
        tile[k] = _mm512_unpacklo_pd(tile[2 * k], tile[2 * k + 1]) +
                  _mm512_unpackhi_pd(tile[2 * k], tile[2 * k + 1]);
    WHOLE_LOOP for (int left = 2; left > 0; left--)
        WHOLE_LOOP for (int k = 0; k < left; k++)
            tile[k] = _mm512_shuffle_f64x2(tile[2 * k], tile[2 * k + 1], 0x88) +
                      _mm512_shuffle_f64x2(tile[2 * k], tile[2 * k + 1], 0xdd);
#else
    transpose_tile(tile);
    WHOLE_LOOP for (int i = 1; i < LANES; i++) tile[0] += tile[i];
#endif
    return tile[0];
}

/* Fetch some cache lines of columns that are `gap` apart and have 2^bits lines each. */
INLINE void fetch_lines(uintptr_t start, ptrdiff_t gap, int bits, ptrdiff_t first, ptrdiff_t stop) {
    for (ptrdiff_t line = first; line < stop; line++)
        prefetch((const void *)(start + (uintptr_t)((line >> bits) * gap +
                                                    (line & ((1 << bits) - 1)) * 64)));
}

/* Move the sums of a run of rows into `carried`, and leave in their place what that rounds off.
 * Rounding would otherwise grow with the number of rows, fastest where they repeat. */
INLINE void carry_sums(double *sums, double *carried, int is_first) {
    for (ptrdiff_t i = 0; i < carried - sums; i += LANES) {
        const doubled sum = exact_sum(is_first ? splat(0) : load(carried + i), load(sums + i));
        store(carried + i, sum.high), store(sums + i, sum.low);
    }
}

/* The rows of one fit. */
typedef struct {
    const char *x, *ys, *weights;
    ptrdiff_t n, p, k, x_size, x_down, x_across, y_size, y_down, y_across, weights_down;
    const double *interval;
    const ff_array *mixes;
} fit_source;

/* Fill the panel's roots, with zeros after the last row. Returns the number of rows that count. */
INLINE double load_roots(const char *weights, ptrdiff_t down, ptrdiff_t count, double *roots) {
    vec kept = splat(0);
    for (ptrdiff_t r = 0; r < count; r += LANES) {
        vec factor = weights ? root(load_rows(weights + r * down, 8, down, count - r)) : splat(1);
        if (weights) prefetch((const void *)((uintptr_t)weights + (uintptr_t)((r + 256) * down)));
        factor = only(first_lanes(count - r), factor);
        store(roots + r, factor);
        kept += only(~equal(factor, splat(0)), splat(1));
    }
    return total(kept);
}

/* Add the products of all rows to `sums`, by blocks of four columns, and the squares to `squares`.
 * If `choosing`, first find `centres` from a few rows. Returns the number of rows that count. */
static double add_crossed(const fit_source *from, int choosing, double *centres, double *squares,
                          double *sums, double *carried, double *panel) {
    const ptrdiff_t n = from->n, p = from->p, all = p + 1 + from->k, fixed = (p + 2) & -2;
    const ptrdiff_t rows = CROSS_PANEL, pitch = rows + 8, width = 4 * ((all + 1) & -2);
    double *roots = panel + p * pitch, counted = 0;
    /* What comes next is fetched evenly during the products. Rows in one piece count as columns. */
    const int x_bits = from->x_size == 4 ? 3 : 4, y_bits = from->y_size == 4 ? 3 : 4;
    const ptrdiff_t stored = from->interval ? 1 : p, in_rows = from->x_down > from->x_size;
    const ptrdiff_t x_lines =
        in_rows ? least(from->x_down >> (x_bits - 1), 2 * stored) << x_bits : stored << x_bits;
    const ptrdiff_t x_gap = in_rows ? rows * from->x_size : from->x_across, blocks = p / 4 + 1;
    const ptrdiff_t x_share = x_lines / (blocks * (least(all, fixed + CROSS_TARGETS) / 2 - p / 4)) + 1;
    const ptrdiff_t y_share = from->k > 1 ? (2 << y_bits) / blocks + 1 : 0;
    for (ptrdiff_t start = choosing && n > rows ? -rows : 0; start < n; start += rows, choosing = 0) {
        const int sampling = start < 0;
        const ptrdiff_t step = sampling ? n / CROSS_SAMPLE : 1, at = sampling ? step / 2 : start;
        const ptrdiff_t count = sampling ? CROSS_SAMPLE : least(rows, n - start);
        const char *x = from->x + at * from->x_down,
                   *weights = from->weights ? from->weights + at * from->weights_down : NULL;
        const double kept = load_roots(weights, step * from->weights_down, count, roots);
        double share = 0;
        if (choosing && kept) {
            vec weight = splat(0);
            for (ptrdiff_t r = 0; r < count; r += LANES) weight += load(roots + r) * load(roots + r);
            share = 1 / total(weight);
        }
        load_columns(x, from->x_size, step * from->x_down, from->x_across, count, stored, panel, pitch);
        if (from->interval) chebyshev_columns(panel, pitch, count, p, from->interval);
        /* The columns, with a few targets at a time. */
        for (ptrdiff_t first = 0, stop; first < all; first = stop) {
            const ptrdiff_t target = first ? first : p + 1;
            stop = least(all, (first ? first : fixed) + CROSS_TARGETS);
            double *own = panel + (first ? fixed : 0) * pitch; /* where column `first` is */
            load_columns(from->ys + (target - p - 1) * from->y_across + at * from->y_down,
                         from->y_size, step * from->y_down, from->y_across, count, stop - target,
                         own + (target - first) * pitch, pitch);
            for (ptrdiff_t m = from->mixes ? from->mixes->shape[0] : 0; m--;) {
                const double *mix = row(from->mixes, m);
                const ptrdiff_t j = (ptrdiff_t)mix[p + 1];
                mix_column(panel + (j + (j == p)) * pitch, panel, pitch, count, mix, j, p);
            }
            for (ptrdiff_t j = first; j < stop; j++) {
                double *column = own + (j - first) * pitch;
                if (choosing && j != p) centres[j] = column_centre(column, roots, count, share);
                if (sampling || j == p) continue;
                if (j < p)
                    weigh_column(column, roots, count, centres[j]);
                else
                    squares[j] += total(weigh_column(column, roots, count, centres[j]));
            }
            const uintptr_t next_x = (uintptr_t)x + (uintptr_t)(count * from->x_down);
            const uintptr_t next_ys =
                (uintptr_t)from->ys +
                (uintptr_t)(stop < all ? (stop - p - 1) * from->y_across + at * from->y_down
                                       : (at + rows) * from->y_down);
            for (ptrdiff_t i = 0, tile = 0; i <= p && !sampling; i += 4) {
                const double *left[4];
                for (int v = 0; v < 4; v++) left[v] = panel + least(i + v, p) * pitch;
                for (ptrdiff_t j = first ? first : i; j < stop; j += 2, tile++) {
                    const double *right[2] = {own + (j - first) * pitch,
                                              own + (least(j + 1, stop - 1) - first) * pitch};
                    double *into = sums + i / 4 * width + 4 * j;
                    vec dots[8];
                    if (!first)
                        fetch_lines(next_x, x_gap, x_bits, tile * x_share,
                                    least((tile + 1) * x_share, x_lines));
                    fetch_lines(next_ys, from->y_across, y_bits, tile * y_share,
                                least((tile + 1) * y_share, CROSS_TARGETS << y_bits));
                    dot_columns(left, right, count, dots);
                    WHOLE_LOOP for (int k = 0; k < 8; k += LANES)
                        store(into + k, load(into + k) + lane_totals(dots + k));
                }
            }
        }
        if (!sampling) counted += kept;
        if ((start + rows) % CROSS_RUN == 0 && !sampling)
            carry_sums(squares, carried, start < CROSS_RUN);
    }
    for (ptrdiff_t i = 0; n > CROSS_RUN - rows && i < carried - squares; i += LANES)
        store(squares + i, load(squares + i) + load(carried + i));
    return counted;
}

/* Fill the table of `sum_products`. If a centre proves far from its mean, all is summed again. */
static void cross_member(const fit_source *from, double *out, ptrdiff_t down, double *scratch) {
    const ptrdiff_t p = from->p, all = p + 1 + from->k, width = 4 * ((all + 1) & -2),
                    padded = (all + 7) & -8;
    double *centres = scratch, *squares = centres + padded, *sums = squares + padded;
    double *carried = sums + (p / 4 + 1) * width, *panel = carried + (carried - squares),
           *rest = out + p * down;
#define CROSSED(i, j) sums[(i) / 4 * width + 4 * (j) + (i) % 4]
    for (int pass = 0, near = 0; pass < 2 && !near; pass++) {
        for (double *at = squares; at < carried; at += LANES) store_first(at, splat(0), LANES);
        rest[CROSS_TOTALS * down + 1] =
            add_crossed(from, !pass, centres, squares, sums, carried, panel);
        const double weight = rest[CROSS_TOTALS * down] = CROSSED(p, p),
                     share = weight == 0 ? 0 : 1 / weight;
        near = 1;
        for (ptrdiff_t j = 0; j < all; j++) {
            if (j == p) continue;
            const ptrdiff_t place = j - (j > p);
            const double sum = j < p ? CROSSED(j, p) : CROSSED(p, j), shift = sum * share;
            const double raw = j < p ? CROSSED(j, j) : squares[j], mean = centres[j] + shift;
            for (ptrdiff_t i = 0; i < least(j + 1, p); i++) {
                out[i * down + place] = CROSSED(i, j) - CROSSED(i, p) * shift;
                if (j < p) out[j * down + i] = out[i * down + place];
            }
            const int far = raw < 2 * sum * shift;
            rest[CROSS_SQUARES * down + place] = far ? NAN : raw - sum * shift;
            rest[CROSS_MEAN * down + place] = mean;
            rest[CROSS_LOW * down + place] =
                leading_value(exact_sum(splat(centres[j]), splat(shift)).low);
            centres[j] = mean, near &= !far;
        }
    }
#undef CROSSED
}

static void sum_products(const ff_array *x, const ff_array *ys, const ff_array *weights,
                         const ff_array *interval, const ff_array *mixes, const ff_array *sums,
                         const ff_array *scratch) {
    const fit_source from = {
        x->data, ys->data, weights ? weights->data : NULL,
        x->shape[0], sums->shape[0] - CROSS_ROWS, ys->shape[0],
        x->itemsize, x->strides[0], x->strides[1], ys->itemsize, ys->strides[1], ys->strides[0],
        weights ? weights->strides[0] : 0, interval ? interval->data : NULL, mixes,
    };
    cross_member(&from, sums->data, sums->strides[0] / 8, first_cache_line(scratch));
}
