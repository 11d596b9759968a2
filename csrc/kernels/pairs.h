/* Pairs to lines, for series that lie along rows or across rows. */
#include "sums.h"

#define BLOCK 2048 /* pairs summed at a time: few roundings, and still in cache for a second pass */
#define AHEAD 512  /* pairs between a prefetch and its use */
#define STRIP 64   /* vectors of series that cross the rows together */
#define VISIT 16   /* rows added to a vector of series while its sums are in registers */
#define SHORT_SERIES 12 /* shorter rows take a lane each: totals would cost more than sums */

/* Contiguous reals. Without weights, w is NULL. */
typedef struct {
    const void *x, *y, *w;
    ptrdiff_t x_size, y_size, w_size;
} pair_run;

INLINE pair_run run_of_row(const ff_array *x, const ff_array *y, const ff_array *w, ptrdiff_t i) {
    return (pair_run){row(x, i),   row(y, i),   w ? row(w, i) : NULL,
                      x->itemsize, y->itemsize, w ? w->itemsize : 0};
}

INLINE pair_sums with_vector(pair_sums s, aim a, pair_run in, ptrdiff_t i, int weighted,
                             int64_t skip_nan) {
    prefetch_at(in.x, i + AHEAD, in.x_size);
    prefetch_at(in.y, i + AHEAD, in.y_size);
    if (weighted) prefetch_at(in.w, i + AHEAD, in.w_size);
    vec xs = load_real(in.x, in.x_size, i), ys = load_real(in.y, in.y_size, i);
    vec ws = weighted ? load_real(in.w, in.w_size, i) : xs;
    mask kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan);
    return with_pairs(s, a, kept, xs, ys, ws, weighted);
}

INLINE void sum_run_as(pair_run in, ptrdiff_t start, ptrdiff_t stop, int aiming, double *table,
                       int weighted, int64_t skip_nan) {
    for (; aiming && start < stop; start++) {
        double x0 = real_at(in.x, in.x_size, start), y0 = real_at(in.y, in.y_size, start);
        if (is_kept(x0, y0, weighted ? real_at(in.w, in.w_size, start) : 1, skip_nan)) {
            table[FF_AIM_X * LANES] = x0, table[FF_AIM_Y * LANES] = y0;
            break;
        }
    }
    aim a = {splat(table[FF_AIM_X * LANES]), splat(table[FF_AIM_Y * LANES]),
             splat(table[FF_AIM_TILT * LANES])};
    pair_sums s = no_sums(), t = s; /* an addition waits for the one before, so two take turns */
    ptrdiff_t i = start;
    for (; i + 2 * LANES <= stop; i += 2 * LANES) {
        s = with_vector(s, a, in, i, weighted, skip_nan);
        if (weighted || skip_nan) /* these have enough to do, and too few registers */
            s = with_vector(s, a, in, i + LANES, weighted, skip_nan);
        else
            t = with_vector(t, a, in, i + LANES, 0, 0);
    }
    for (; i < stop; i += LANES) {
        vec xs = load_real_first(in.x, in.x_size, i, stop - i);
        vec ys = load_real_first(in.y, in.y_size, i, stop - i);
        vec ws = weighted ? load_real_first(in.w, in.w_size, i, stop - i) : xs;
        mask kept = kept_lanes(first_lanes(stop - i), xs, ys, ws, weighted, skip_nan);
        s = with_pairs(s, a, kept, xs, ys, ws, weighted);
    }
    table[FF_SUM_1 * LANES] = weighted || skip_nan ? total(s.count) : (double)(stop - start);
    table[FF_SUM_W * LANES] = weighted ? total(s.w) : 0;
    table[FF_SUM_U * LANES] = total(s.u + t.u);
    table[FF_SUM_V * LANES] = total(s.v + t.v);
    table[FF_SUM_UU * LANES] = total(s.uu + t.uu);
    table[FF_SUM_UV * LANES] = total(s.uv + t.uv);
    table[FF_SUM_VV * LANES] = total(s.vv + t.vv);
}

/* Sum the pairs start..stop into lane 0 of a table; if `aiming`, around the first that is kept. */
INLINE void sum_run(const pair_run *in, int64_t skip_nan, ptrdiff_t start, ptrdiff_t stop,
                    int aiming, double *table) {
    pair_run doubles = {in->x, in->y, NULL, 8, 8, 0};
    if (in->w) /* constant arguments give each case a loop of its own */
        sum_run_as(*in, start, stop, aiming, table, 1, skip_nan);
    else if (skip_nan)
        sum_run_as(*in, start, stop, aiming, table, 0, 1);
    else if (in->x_size == 8 && in->y_size == 8)
        sum_run_as(doubles, start, stop, aiming, table, 0, 0);
    else
        sum_run_as(*in, start, stop, aiming, table, 0, 0);
}

/* Column i of the LANES rows from `first` on. */
INLINE vec load_down(const ff_array *array, ptrdiff_t first, ptrdiff_t i) {
    vec values = splat(0);
    prefetch_at(row(array, first), (uint64_t)(16 * LANES + i % LANES), array->strides[0]);
    for (int lane = 0; lane < LANES; lane++)
        LANE(values, lane) = real_at(row(array, first + lane), array->itemsize, i);
    return values;
}

/* Sum LANES whole rows without weights into a table. */
INLINE void sum_short_rows(const ff_array *x, const ff_array *y, int64_t skip_nan, ptrdiff_t first,
                           double *table) {
    aim a = load_aim(table);
    pair_sums s = no_sums();
    for (ptrdiff_t i = 0; i < y->shape[1]; i++) {
        vec xs = load_down(x, first, i), ys = load_down(y, first, i);
        if (!i || skip_nan) a = aimed_if_empty(a, s, xs, ys);
        s = with_pairs(s, a, kept_lanes(first_lanes(LANES), xs, ys, xs, 0, skip_nan), xs, ys, xs, 0);
    }
    store_aim(table, a);
    store_sums(table, s);
}

static int64_t fold_along(const ff_array *x, const ff_array *y, const ff_array *weights,
                          int64_t skip_nan, const ff_array *lines) {
    ptrdiff_t series = y->shape[0], pairs = y->shape[1];
    int64_t verdict = 0;
    for (ptrdiff_t first = 0; first < series; first += LANES) {
        ptrdiff_t count = least(LANES, series - first);
        line running = load_line(lines, first, count);
        for (ptrdiff_t start = 0; start < pairs; start += BLOCK) {
            double table[TABLE];
            store_aim(table, (aim){splat(0), splat(0), splat(0)});
            store_sums(table, no_sums());
            unsigned pending = (1u << count) - 1;
            line block = running;
            for (int pass = 0; pending && pass < MOST_PASSES; pass++) {
                if (!pass && pairs < SHORT_SERIES && count == LANES && !weights)
                    sum_short_rows(x, y, skip_nan, first, table);
                else
                    for (int lane = 0; lane < count; lane++) {
                        if (!(pending >> lane & 1)) continue;
                        pair_run in = run_of_row(x, y, weights, first + lane);
                        sum_run(&in, skip_nan, start, least(start + BLOCK, pairs), !pass, table + lane);
                    }
                block = settle(table, &pending);
            }
            running = joined_line(running, block);
        }
        verdict |= store_line(lines, first, count, running);
    }
    return verdict;
}

typedef struct {
    const ff_array *x, *y, *w;
} pair_input;

/* Row i of count series, which may all share one value. */
INLINE vec load_across(const ff_array *array, ptrdiff_t i, ptrdiff_t first, ptrdiff_t count) {
    const void *values = row(array, i);
    if (!array->strides[1]) return splat(real_at(values, array->itemsize, 0));
    prefetch_at((const char *)values + first * array->itemsize, VISIT, array->strides[0]);
    return count >= LANES ? load_real(values, array->itemsize, first)
                          : load_real_first(values, array->itemsize, first, count);
}

/* The usual visit: a whole vector of series with level aims and no weights. `x_size` is 0 where
 * the series share their x. */
INLINE pair_sums with_plain_rows(pair_sums s, aim a, pair_input in, ptrdiff_t first, ptrdiff_t start,
                                 ptrdiff_t stop, ptrdiff_t x_size, ptrdiff_t y_size, int skip_nan) {
    for (ptrdiff_t i = start; i < stop; i++) {
        const char *x = (char *)row(in.x, i) + first * x_size, *y = (char *)row(in.y, i) + first * y_size;
        if (x_size) prefetch_at(x, VISIT, in.x->strides[0]);
        prefetch_at(y, VISIT, in.y->strides[0]);
        vec xs = x_size ? load_real(x, x_size, 0) : splat(real_at(x, in.x->itemsize, 0));
        vec ys = load_real(y, y_size, 0);
        mask kept = kept_lanes(first_lanes(LANES), xs, ys, xs, 0, skip_nan);
        s = with_offsets(s, kept, only(kept, xs - a.x), only(kept, ys - a.y), xs, 0);
    }
    return s;
}

/* Add the rows start..stop of one vector of series to its table. */
INLINE void sum_rows(pair_input in, ptrdiff_t first, ptrdiff_t start, ptrdiff_t stop,
                     int first_pass, double *table, int weighted, int skip_nan) {
    ptrdiff_t count = in.y->shape[1] - first, i = start;
    ptrdiff_t x_size = in.x->strides[1], y_size = in.y->strides[1];
    aim a = load_aim(table);
    pair_sums s = load_sums(table);
    int plain = first_pass && !weighted && count >= LANES && y_size && (!x_size || x_size == y_size);
    int aiming = first_pass && lane_bits(equal(s.count, splat(0)) & first_lanes(count));
    for (; i < stop && (aiming || !plain); i++) {
        vec xs = load_across(in.x, i, first, count), ys = load_across(in.y, i, first, count);
        vec ws = weighted ? load_across(in.w, i, first, count) : xs;
        mask kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, skip_nan);
        if (aiming) a = aimed_if_empty(a, s, xs, ys);
        s = with_pairs(s, a, kept, xs, ys, ws, weighted);
        aiming = aiming && lane_bits(equal(s.count, splat(0)) & first_lanes(count));
    }
    if (plain && y_size == 4)
        s = x_size ? with_plain_rows(s, a, in, first, i, stop, 4, 4, skip_nan)
                   : with_plain_rows(s, a, in, first, i, stop, 0, 4, skip_nan);
    else if (plain)
        s = x_size ? with_plain_rows(s, a, in, first, i, stop, 8, 8, skip_nan)
                   : with_plain_rows(s, a, in, first, i, stop, 0, 8, skip_nan);
    store_aim(table, a);
    store_sums(table, s);
}

static int64_t fold_across(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t skip_nan, const ff_array *lines) {
    const ff_array xs = *x, ys = *y; /* no store can change these copies, so they stay in registers */
    pair_input in = {&xs, &ys, weights};
    ptrdiff_t pairs = y->shape[0], series = y->shape[1];
    int64_t verdict = 0;
    double tables[STRIP * TABLE];
    for (ptrdiff_t strip = 0; strip < series; strip += STRIP * LANES) {
        ptrdiff_t vectors = least(STRIP, (series - strip + LANES - 1) / LANES);
        for (ptrdiff_t start = 0; start == 0 || start < pairs; start += BLOCK) {
            ptrdiff_t stop = least(start + BLOCK, pairs);
            memset(tables, 0, (size_t)vectors * TABLE * sizeof(double));
            uint64_t pending = UINT64_MAX >> (STRIP - vectors);
            for (int pass = 0; pending; pass++) {
                for (ptrdiff_t i = start; i < stop; i += VISIT)
                    for (ptrdiff_t k = 0; k < vectors; k++) {
                        if (!(pending >> k & 1)) continue;
                        ptrdiff_t first = strip + k * LANES, end = least(i + VISIT, stop);
                        if (weights)
                            sum_rows(in, first, i, end, !pass, tables + k * TABLE, 1, skip_nan != 0);
                        else if (skip_nan)
                            sum_rows(in, first, i, end, !pass, tables + k * TABLE, 0, 1);
                        else
                            sum_rows(in, first, i, end, !pass, tables + k * TABLE, 0, 0);
                    }
                for (ptrdiff_t k = 0; k < vectors; k++) {
                    if (!(pending >> k & 1)) continue;
                    unsigned unsettled;
                    line block = settle(tables + k * TABLE, &unsettled);
                    if (unsettled && pass + 1 < MOST_PASSES) {
                        store_sums(tables + k * TABLE, no_sums());
                        continue;
                    }
                    pending ^= (uint64_t)1 << k;
                    ptrdiff_t first = strip + k * LANES, count = series - first;
                    line both = joined_line(load_line(lines, first, count), block);
                    verdict |= store_line(lines, first, count, both);
                }
            }
        }
    }
    return verdict;
}

#include "groups.h"
