/* Lines of trailing windows. A run is cut into blocks of one window's length; each window is then a
 * suffix of one block plus a prefix of the next (van Herk, 1992). Pairs are only ever added.
 * Sums around the block's first pair are tried first; lines take over where they lose digits. */
#include "runs.h"
#include "steps.h"

#define FIELDS_OF_ERRORS ((1 << FF_SLOPE) - 2) /* all but the count and the derived ones */

INLINE int64_t has_extreme_steps(const double *plane, ptrdiff_t steps) {
    mask extreme = first_lanes(0);
    for (ptrdiff_t i = 0; i < steps; i++) {
        vec size = magnitude(load(plane + i * LANES));
        extreme |= less(splat(0x1p150), size) & less(size, splat(INFINITY));
        extreme |= less(splat(0), size) & less(size, splat(0x1p-150));
    }
    return lane_bits(extreme) != 0;
}

/* Copy the runs, `lead` rows on, and the history that ends `lag` rows before them. */
static pair_planes read_pairs(const ff_array *x, const ff_array *y, const ff_array *lows,
                              const lane_runs *lanes, ptrdiff_t lead, ptrdiff_t lag, double *space,
                              int64_t *verdict) {
    double *planes[4] = {0};
    ptrdiff_t steps = lanes->deepest + lanes->longest;
    for (int k = 0; k < (lows ? 4 : 2); k++) {
        ff_array source = k < 2 ? *(k ? y : x) : layer_of(lows, k - 2);
        planes[k] = space + (k * steps + lanes->deepest) * LANES;
        read_plane(&source, lanes, lead, 1, lanes->length, lanes->longest, planes[k]);
        read_plane(&source, lanes, lead - lag - 1, -1, lanes->history, lanes->deepest, planes[k] - LANES);
    }
    *verdict |= has_extreme_steps(space, 2 * steps);
    return (pair_planes){planes[0], planes[1], planes[2], planes[3]};
}

/* One block of windows. Window i is the steps start + 1 - span + i to start + i, as far as they exist. */
typedef struct {
    ptrdiff_t start, steps, span;
    ptrdiff_t shortest; /* the windows before this one begin where it does, with the history */
    int64_t fields;
    double min_count, *suffixes, *results;
    ptrdiff_t pitch;
} window_block;

/* The place of window i's suffix. Those past the block's last window share one. */
INLINE double *suffix_of(window_block b, ptrdiff_t i) {
    return b.suffixes + (i < b.shortest ? 0 : least(i - b.shortest, b.steps)) * LINE_SUMS * LANES;
}

static void roll_lines_of_block(window_block b, pair_planes p, line core, const fetch_plan *plan) {
    line l = core;
    for (ptrdiff_t i = b.span - 1; i > b.shortest; i--) {
        keep_line(suffix_of(b, i), l);
        l = line_with_step(l, p, b.start - b.span + i);
    }
    keep_line(b.suffixes, l);
    l = no_line();
    for (ptrdiff_t i = 0; i < b.steps; i++) {
        fetch_step(plan, b.start + i);
        l = line_with_step(l, p, b.start + i);
        put_line(kept_line(suffix_of(b, i)), l, splat(b.min_count), b.fields,
                 b.results + (b.start + i) * LANES, b.pitch);
    }
}

/* Returns whether the sums were good enough. */
INLINE int roll_sums_of_block(window_block b, pair_planes p, line core, const fetch_plan *plan) {
    anchor a = first_pairs(p, b.start, b.start + b.steps);
    pair_sums s = sums_of_line(core, a);
    for (ptrdiff_t i = b.span - 1; i > b.shortest; i--) {
        keep_sums(suffix_of(b, i), s);
        s = sums_with_step(s, a, p, b.start - b.span + i);
    }
    keep_sums(b.suffixes, s);
    s = no_sums();
    mask rough = first_lanes(0);
    for (ptrdiff_t i = 0; i < b.steps; i++) {
        fetch_step(plan, b.start + i);
        s = sums_with_step(s, a, p, b.start + i);
        rough |= put_sums(suffix_of(b, i), s, a, splat(b.min_count), b.fields,
                          b.results + (b.start + i) * LANES, b.pitch);
    }
    return !lane_bits(rough);
}

static int64_t roll(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array *runs,
                    int64_t span, int64_t lag, const ff_array *cores, int64_t min_count,
                    int64_t fields, const ff_array *out, const ff_array *scratch) {
    ptrdiff_t series = y->shape[0], items = runs->shape[0] * series;
    ptrdiff_t lead = y->shape[1] - out->shape[2];
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        ptrdiff_t pitch = lanes.longest * LANES;
        double *results = first_cache_line(scratch), *suffixes = results + out->shape[0] * pitch;
        double *space = suffixes + (least(span, lanes.longest) + 1) * LINE_SUMS * LANES;
        pair_planes p = read_pairs(x, y, lows, &lanes, lead, lag, space, &verdict);
        line core = cores ? load_line(cores, first, items - first) : no_line();
        fetch_plan plan = plan_fetches(x, y, &coming, lead, lag);
        for (ptrdiff_t start = 0; start < lanes.longest; start += span) {
            window_block b = {start,  least(span, lanes.longest - start),
                              span,   span - 1 - least(span - 1, start + lanes.deepest),
                              fields, (double)min_count, suffixes, results, pitch};
            if (fields & FIELDS_OF_ERRORS || !roll_sums_of_block(b, p, core, &plan))
                roll_lines_of_block(b, p, core, &plan);
        }
        for (ptrdiff_t k = 0; k < out->shape[0]; k++) {
            ff_array field = layer_of(out, k);
            write_plane(&field, &lanes, results + k * pitch);
        }
    }
    return verdict;
}

INLINE line line_of_steps(pair_planes p, ptrdiff_t steps, const fetch_plan *plan) {
    anchor a = first_pairs(p, 0, steps);
    pair_sums s = no_sums();
    for (ptrdiff_t i = 0; i < steps; i++) {
        fetch_step(plan, i);
        s = sums_with_step(s, a, p, i);
    }
    double table[TABLE];
    unsigned unsettled;
    store_aim(table, (aim){a.x, a.y, splat(0)});
    store_sums(table, s);
    line l = settle(table, &unsettled);
    l.x_low += a.x_low, l.y_low += a.y_low;
    if (!unsettled) return l;
    l = no_line();
    for (ptrdiff_t i = 0; i < steps; i++) l = line_with_step(l, p, i);
    return l;
}

static int64_t sum_runs(const ff_array *x, const ff_array *y, const ff_array *lows,
                        const ff_array *runs, const ff_array *lines, const ff_array *scratch) {
    ptrdiff_t series = y->shape[0], items = runs->shape[0] * series;
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        pair_planes p = read_pairs(x, y, lows, &lanes, 0, 0, first_cache_line(scratch), &verdict);
        fetch_plan plan = plan_fetches(x, y, &coming, 0, 0);
        line l = line_of_steps(p, lanes.longest, &plan);
        store_line(lines, first, items - first, merged_line(no_line(), l));
    }
    return verdict;
}

/* The same scheme over lines: suffixes before a pivot, stored in place, and a prefix after it. */
static void roll_lines(const ff_array *lines, const ff_array *firsts, const ff_array *cores) {
    const int64_t *first = firsts->data;
    ptrdiff_t runs = firsts->shape[0], series = runs ? lines->shape[1] / runs : 0;
    for (ptrdiff_t s = 0; s < series; s += LANES) {
        ptrdiff_t pivot = 0, count = series - s;
        line prefix = no_line();
        for (ptrdiff_t r = 0; r < runs; r++) {
            if (first[r] > pivot) {
                line suffix = prefix = no_line();
                pivot = r;
                for (ptrdiff_t k = r - 1; k >= first[r]; k--) {
                    suffix = merged_line(load_line(lines, k * series + s, count), suffix);
                    store_line(lines, k * series + s, count, suffix);
                }
            }
            line older = first[r] < pivot ? load_line(lines, first[r] * series + s, count) : no_line();
            store_line(cores, r * series + s, count, merged_line(older, prefix));
            prefix = merged_line(prefix, load_line(lines, r * series + s, count));
        }
    }
}

INLINE uint64_t group_of_row(ff_array codes, int64_t offset, ptrdiff_t i) {
    int64_t code = codes.itemsize == 4 ? ((const int32_t *)codes.data)[i] : ((const int64_t *)codes.data)[i];
    return (uint64_t)code - (uint64_t)offset;
}

static void sort_rows(const ff_array *codes, int64_t offset, const ff_array *bounds,
                      const ff_array *order) {
    const ff_array labels = *codes, sorted = *order;
    const uint64_t groups = (uint64_t)bounds->shape[0] - 2;
    int64_t *next = (int64_t *)bounds->data + 1; /* next[g] ends as the start of group g + 1 */
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        if (group < groups) next[group + 1]++;
    }
    for (uint64_t group = 0; group < groups; group++) next[group + 1] += next[group];
    for (ptrdiff_t i = 0; i < labels.shape[0]; i++) {
        uint64_t group = group_of_row(labels, offset, i);
        if (group >= groups) continue;
        if (sorted.itemsize == 4)
            ((int32_t *)sorted.data)[next[group]++] = (int32_t)i;
        else
            ((int64_t *)sorted.data)[next[group]++] = i;
    }
}
