/* Pairs to lines, for series that lie along rows, across rows, or mixed under labels. */
#include "sums.h"

#define BLOCK 2048 /* pairs summed at a time: few roundings, and still in cache for a second pass */
#define AHEAD 512  /* pairs between a prefetch and its use */
#define STRIP 64   /* vectors of series that cross the rows together */
#define VISIT 16   /* rows added to a vector of series while its sums are in registers */

#define CACHED_GROUPS 4096 /* a table of more groups is prefetched */

/* Prefetch a place that may lie outside its array, where C has no pointer. */
INLINE void prefetch_at(const void *base, uint64_t index, ptrdiff_t size) {
    prefetch((const void *)((uintptr_t)base + (uintptr_t)index * (uintptr_t)size));
}

typedef struct {
    const ff_array *x, *y, *w;
    int64_t skip_nan;
} pair_input;

/* Sum the pairs start..stop of one series into lane 0 of a table. */
INLINE void sum_series(pair_input in, ptrdiff_t series, ptrdiff_t start, ptrdiff_t stop,
                       int first_pass, double *table, int weighted, int64_t skip_nan) {
    const void *x = row(in.x, series), *y = row(in.y, series), *w = weighted ? row(in.w, series) : x;
    ptrdiff_t x_size = in.x->itemsize, y_size = in.y->itemsize;
    ptrdiff_t w_size = weighted ? in.w->itemsize : x_size;
    for (; first_pass && start < stop; start++) {
        double x0 = real_at(x, x_size, start), y0 = real_at(y, y_size, start);
        if (is_kept(x0, y0, weighted ? real_at(w, w_size, start) : 1, skip_nan)) {
            table[FF_AIM_X * LANES] = x0, table[FF_AIM_Y * LANES] = y0;
            break;
        }
    }
    aim a = {splat(table[FF_AIM_X * LANES]), splat(table[FF_AIM_Y * LANES]),
             splat(table[FF_AIM_TILT * LANES])};
    pair_sums s = no_sums();
    ptrdiff_t i = start;
    for (; i + LANES <= stop; i += LANES) {
        prefetch_at(x, i + AHEAD, x_size);
        prefetch_at(y, i + AHEAD, y_size);
        vec xs = load_real(x, x_size, i), ys = load_real(y, y_size, i);
        vec ws = weighted ? load_real(w, w_size, i) : xs;
        mask kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan);
        s = with_pairs(s, a, kept, xs, ys, ws, weighted);
    }
    if (i < stop) {
        vec xs = load_real_first(x, x_size, i, stop - i);
        vec ys = load_real_first(y, y_size, i, stop - i);
        vec ws = weighted ? load_real_first(w, w_size, i, stop - i) : xs;
        mask kept = kept_lanes(first_lanes(stop - i), xs, ys, ws, weighted, skip_nan);
        s = with_pairs(s, a, kept, xs, ys, ws, weighted);
    }
    table[FF_SUM_1 * LANES] = weighted || skip_nan ? total(s.count) : (double)(stop - start);
    table[FF_SUM_W * LANES] = weighted ? total(s.w) : 0;
    table[FF_SUM_U * LANES] = total(s.u);
    table[FF_SUM_V * LANES] = total(s.v);
    table[FF_SUM_UU * LANES] = total(s.uu);
    table[FF_SUM_UV * LANES] = total(s.uv);
    table[FF_SUM_VV * LANES] = total(s.vv);
}

static int64_t fold_along(const ff_array *x, const ff_array *y, const ff_array *weights,
                          int64_t skip_nan, const ff_array *lines) {
    pair_input in = {x, y, weights, skip_nan};
    ptrdiff_t series = y->shape[0], pairs = y->shape[1];
    int64_t verdict = 0;
    for (ptrdiff_t first = 0; first < series; first += LANES) {
        ptrdiff_t count = least(LANES, series - first);
        line running = load_line(lines, first, count);
        for (ptrdiff_t start = 0; start < pairs; start += BLOCK) {
            ptrdiff_t stop = least(start + BLOCK, pairs);
            double table[TABLE];
            store_aim(table, (aim){splat(0), splat(0), splat(0)});
            store_sums(table, no_sums());
            unsigned pending = (1u << count) - 1;
            line block = running;
            for (int pass = 0; pending && pass < MOST_PASSES; pass++) {
                for (int lane = 0; lane < count; lane++) {
                    if (!(pending >> lane & 1)) continue;
                    if (weights) /* constant flags give each case a loop of its own */
                        sum_series(in, first + lane, start, stop, !pass, table + lane, 1, skip_nan);
                    else if (skip_nan)
                        sum_series(in, first + lane, start, stop, !pass, table + lane, 0, 1);
                    else
                        sum_series(in, first + lane, start, stop, !pass, table + lane, 0, 0);
                }
                block = settle(table, &pending);
            }
            running = lane_bits(less(splat(0), running.count)) ? merged_line(running, block) : block;
        }
        verdict |= store_line(lines, first, count, running);
    }
    return verdict;
}

/* Row i of count series, which may all share one value. */
INLINE vec load_across(const ff_array *array, ptrdiff_t i, ptrdiff_t first, ptrdiff_t count) {
    const void *values = row(array, i);
    if (!array->strides[1]) return splat(real_at(values, array->itemsize, 0));
    prefetch_at((const char *)values + first * array->itemsize, VISIT, array->strides[0]);
    return count >= LANES ? load_real(values, array->itemsize, first)
                          : load_real_first(values, array->itemsize, first, count);
}

/* Add the rows start..stop of one vector of series to its table. */
INLINE void sum_rows(pair_input in, ptrdiff_t first, ptrdiff_t start, ptrdiff_t stop,
                     int aiming, double *table, int weighted) {
    ptrdiff_t count = in.y->shape[1] - first;
    aim a = load_aim(table);
    pair_sums s = load_sums(table);
    aiming = aiming && lane_bits(equal(s.count, splat(0)));
    for (ptrdiff_t i = start; i < stop; i++) {
        vec xs = load_across(in.x, i, first, count), ys = load_across(in.y, i, first, count);
        vec ws = weighted ? load_across(in.w, i, first, count) : xs;
        mask kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, in.skip_nan);
        if (aiming) {
            mask empty = equal(s.count, splat(0));
            a.x = where(empty, xs, a.x), a.y = where(empty, ys, a.y);
        }
        s = with_pairs(s, a, kept, xs, ys, ws, weighted);
    }
    store_aim(table, a);
    store_sums(table, s);
}

static int64_t fold_across(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t skip_nan, const ff_array *lines) {
    pair_input in = {x, y, weights, skip_nan};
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
                            sum_rows(in, first, i, end, !pass, tables + k * TABLE, 1);
                        else
                            sum_rows(in, first, i, end, !pass, tables + k * TABLE, 0);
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
                    line both = merged_line(load_line(lines, first, count), block);
                    verdict |= store_line(lines, first, count, both);
                }
            }
        }
    }
    return verdict;
}

INLINE uint64_t group_at(ff_array codes, ptrdiff_t i, int64_t offset) {
    int64_t code = codes.itemsize == 4 ? ((const int32_t *)codes.data)[i]
                                       : ((const int64_t *)codes.data)[i];
    return (uint64_t)code - (uint64_t)offset;
}

INLINE void add_to_groups(ff_array x, ff_array y, const ff_array *weights, int64_t skip_nan,
                          ff_array codes, int64_t offset, int64_t first_pass, ff_array sums) {
    const ff_array ws = weights ? *weights : x;
    const uint64_t groups = (uint64_t)sums.shape[0];
    const ptrdiff_t prefetched = groups > CACHED_GROUPS ? codes.shape[0] - 16 : 0;
    for (ptrdiff_t i = 0; i < codes.shape[0]; i++) {
        if (i < prefetched) {
            uint64_t soon = group_at(codes, i + 16, offset) * FF_SUM_FIELDS;
            prefetch_at(sums.data, soon, sizeof(double));
            prefetch_at(sums.data, soon + FF_SUM_VV, sizeof(double));
        }
        uint64_t group = group_at(codes, i, offset);
        if (group >= groups) continue;
        double *s = (double *)sums.data + group * FF_SUM_FIELDS;
        double xi = real_at(x.data, x.itemsize, i), yi = real_at(y.data, y.itemsize, i);
        double w = weights ? real_at(ws.data, ws.itemsize, i) : 1;
        int kept = is_kept(xi, yi, w, skip_nan);
        if (first_pass && !(s[FF_SUM_1] > 0)) s[FF_AIM_X] = kept ? xi : NAN, s[FF_AIM_Y] = yi;
        if (!kept) continue;
        double u = xi - s[FF_AIM_X], v = yi - s[FF_AIM_Y];
        if (!first_pass) v -= s[FF_AIM_TILT] * u;
        if (weights) s[FF_SUM_W] += w;
        s[FF_SUM_1] += 1;
        s[FF_SUM_U] += w * u;
        s[FF_SUM_V] += w * v;
        s[FF_SUM_UU] += w * u * u;
        s[FF_SUM_UV] += w * u * v;
        s[FF_SUM_VV] += w * v * v;
    }
}

static void sum_groups(const ff_array *x, const ff_array *y, const ff_array *weights,
                       int64_t skip_nan, const ff_array *codes, int64_t offset, int64_t first_pass,
                       const ff_array *sums) {
    /* Constant arguments give the usual case a loop without their branches. */
    if (!weights && first_pass && x->itemsize == 8 && y->itemsize == 8) {
        ff_array xs = {.data = x->data, .itemsize = 8}, ys = {.data = y->data, .itemsize = 8};
        add_to_groups(xs, ys, NULL, skip_nan, *codes, offset, 1, *sums);
    } else {
        add_to_groups(*x, *y, weights, skip_nan, *codes, offset, first_pass, *sums);
    }
}

static int64_t settle_groups(const ff_array *sums, const ff_array *lines) {
    int64_t verdict = 0;
    for (ptrdiff_t first = 0; first < sums->shape[0]; first += LANES) {
        ptrdiff_t count = least(LANES, sums->shape[0] - first);
        double table[TABLE] = {0}, *groups = row(sums, first);
        for (ptrdiff_t lane = 0; lane < count; lane++)
            for (int k = 0; k < FF_SUM_FIELDS; k++)
                table[k * LANES + lane] = groups[lane * FF_SUM_FIELDS + k];
        unsigned unsettled;
        verdict |= store_line(lines, first, count, settle(table, &unsettled));
        if (!unsettled) continue;
        verdict |= FF_UNSETTLED;
        for (ptrdiff_t lane = 0; lane < count; lane++)
            for (int k = 0; k < FF_SUM_1; k++)
                groups[lane * FF_SUM_FIELDS + k] = table[k * LANES + lane];
    }
    return verdict;
}
