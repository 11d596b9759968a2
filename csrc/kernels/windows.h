/* Lines of trailing windows. A run is cut into blocks of one window's length; each window is then a
 * suffix of one block plus a prefix of the next (van Herk, 1992). Pairs are only ever added. */
#include "regressions.h"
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

/* What all the windows of one call share. */
typedef struct {
    const ff_array *x, *y;
    ptrdiff_t lead, span, lag;
    int64_t min_count, fields;
} window_job;

INLINE void roll_lanes(window_job job, pair_planes p, line core, const lane_runs *lanes,
                       const lane_runs *coming, double *suffixes, double *results, int errors) {
    ptrdiff_t longest = lanes->longest, deepest = lanes->deepest, pitch = longest * LANES;
    vec min_count = splat((double)job.min_count);
    for (ptrdiff_t block = 0; block < longest; block += job.span) {
        ptrdiff_t steps = least(job.span, longest - block), oldest = block + 1 - job.span;
        part suffix = part_of(core), prefix = part_of(no_line());
        /* Window i begins at the step oldest + i, or where the history does. */
        ptrdiff_t shortest = job.span - 1 - least(job.span - 1, block + deepest);
        for (ptrdiff_t i = job.span - 1; i >= shortest; i--) {
            keep_part(suffixes + (least(i, steps + shortest) - shortest) * LINE_SUMS * LANES, suffix, errors);
            if (i > shortest) suffix = with_step(suffix, p, oldest + i - 1);
        }
        for (ptrdiff_t i = 0; i < steps; i++) {
            fetch_step(job.x, coming, job.lead, block + i);
            fetch_step(job.y, coming, job.lead, block + i);
            if (job.lag) {
                fetch_step(job.x, coming, job.lead - job.lag - steps, i);
                fetch_step(job.y, coming, job.lead - job.lag - steps, i);
            }
            prefix = with_step(prefix, p, block + i);
            suffix = kept_part(suffixes + (i - least(i, shortest)) * LINE_SUMS * LANES);
            double *to = results + (block + i) * LANES;
            if (errors)
                put_line(suffix.l, prefix.l, min_count, job.fields, to, pitch);
            else
                put_sums(suffix, prefix, min_count, job.fields, to, pitch);
        }
    }
}

static int64_t roll(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array *runs,
                    int64_t span, int64_t lag, const ff_array *cores, int64_t min_count,
                    int64_t fields, const ff_array *out, const ff_array *scratch) {
    ptrdiff_t series = y->shape[0], items = runs->shape[0] * series;
    window_job job = {x, y, y->shape[1] - out->shape[2], span, lag, min_count, fields};
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        ptrdiff_t pitch = lanes.longest * LANES;
        double *results = first_cache_line(scratch), *suffixes = results + out->shape[0] * pitch;
        double *space = suffixes + (least(span, lanes.longest) + 1) * LINE_SUMS * LANES;
        pair_planes p = read_pairs(x, y, lows, &lanes, job.lead, lag, space, &verdict);
        line core = cores ? load_line(cores, first, items - first) : no_line();
        if (fields & FIELDS_OF_ERRORS)
            roll_lanes(job, p, core, &lanes, &coming, suffixes, results, 1);
        else
            roll_lanes(job, p, core, &lanes, &coming, suffixes, results, 0);
        for (ptrdiff_t k = 0; k < out->shape[0]; k++) {
            ff_array field = layer_of(out, k);
            write_plane(&field, &lanes, results + k * pitch);
        }
    }
    return verdict;
}

INLINE part sum_lanes(const ff_array *x, const ff_array *y, pair_planes p, ptrdiff_t steps,
                      const lane_runs *coming) {
    part whole = part_of(no_line());
    for (ptrdiff_t i = 0; i < steps; i++) {
        fetch_step(x, coming, 0, i);
        fetch_step(y, coming, 0, i);
        whole = with_step(whole, p, i);
    }
    return whole;
}

static int64_t sum_runs(const ff_array *x, const ff_array *y, const ff_array *lows,
                        const ff_array *runs, int64_t fields, const ff_array *lines,
                        const ff_array *scratch) {
    ptrdiff_t series = y->shape[0], items = runs->shape[0] * series;
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        pair_planes p = read_pairs(x, y, lows, &lanes, 0, 0, first_cache_line(scratch), &verdict);
        line l = fields & FIELDS_OF_ERRORS ? sum_lanes(x, y, p, lanes.longest, &coming).l
                                           : line_of(sum_lanes(x, y, p, lanes.longest, &coming));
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
