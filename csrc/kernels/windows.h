/* Lines of trailing windows, for one run of positions in each lane. */
#include "ranges.h"
#include "runs.h"
#include "steps.h"

#include "blocks.h"
#include "sorting.h"

/* Copy the runs, `lead` rows on, and the history that ends `lag` rows before them. */
INLINE pair_planes read_pairs(const ff_array *x, const ff_array *y, const ff_array *lows,
                              const lane_runs *lanes, ptrdiff_t lead, ptrdiff_t lag, double *space) {
    double *planes[4] = {0};
    for (int k = 0; k < (lows ? 4 : 2); k++) {
        ff_array source = k < 2 ? *(k ? y : x) : layer_of(lows, k - 2);
        planes[k] = space + (k * (lanes->deepest + lanes->longest) + lanes->deepest) * LANES;
        read_plane(&source, lanes, lead, lag, planes[k]);
    }
    return (pair_planes){planes[0], planes[1], planes[2], planes[3]};
}

static int64_t roll(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array *runs,
                    int64_t span, int64_t lag, const ff_array *cores, int64_t min_count,
                    int64_t fields, const ff_array *out, const ff_array *scratch) {
    const ptrdiff_t series = y->shape[0], items = runs->shape[0] * series, lead = y->shape[1] - out->shape[2];
    const ff_array first_field = layer_of(out, 0);
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        ptrdiff_t pitch = lanes.longest * LANES, steps = lanes.deepest + lanes.longest;
        double *results = first_cache_line(scratch), *suffixes = results + out->shape[0] * pitch;
        double *space = suffixes + (least(span, lanes.longest) + 1) * LINE_SUMS * LANES;
        pair_planes p = read_pairs(x, y, lows, &lanes, lead, lag, space);
        if (has_long_steps(x, space, steps) || has_long_steps(y, space + steps * LANES, steps)) return FF_ROUNDED;
        line whole_core, *core = cores ? &whole_core : NULL;
        if (cores) whole_core = load_line(cores, first, items - first);
        const ptrdiff_t before = lead - lag - coming.longest;
        const fetch_plan plans[] = {plan_fetches(&first_field, &lanes, 0),
                                    plan_fetches(x, &coming, lead), plan_fetches(y, &coming, lead),
                                    plan_fetches(x, &coming, before), plan_fetches(y, &coming, before)};
        int surveyed = is_always_ordinary(x) && is_always_ordinary(y), tight = 0;
        plane_scales scales = {.state = AS_GIVEN};
        for (ptrdiff_t start = 0; start < lanes.longest; start += span) {
            window_block b = {start,  least(span, lanes.longest - start),
                              span,   span - 1 - least(span - 1, start + lanes.deepest),
                              fields, (double)min_count, suffixes, results, pitch, plans, lag != 0};
            if (!tight && roll_sums(b, p, core, surveyed)) continue;
            if (surveyed) {
                roll_lines_of_block(b, p, core);
                tight = fields & FIELDS_OF_ERRORS; /* a close fit is likely to last */
            } else { /* look at the values' sizes, then try again */
                scales = survey_planes(space, steps, lows || cores ? 0 : widest_ratio(fields));
                if (scales.state == TOO_WIDE) verdict = FF_EXTREME;
                surveyed = 1, start = (scales.state == SCALED ? 0 : start) - span;
            }
        }
        if (scales.state == SCALED) unscale_fields(results, lanes.longest, fields, scales);
        for (ptrdiff_t k = 0; k < out->shape[0]; k++) {
            ff_array field = layer_of(out, k);
            write_plane(&field, &lanes, results + k * pitch);
        }
    }
    return verdict;
}

static int64_t sum_runs(const ff_array *x, const ff_array *y, const ff_array *lows,
                        const ff_array *runs, const ff_array *lines, const ff_array *scratch) {
    const ptrdiff_t series = y->shape[0], items = runs->shape[0] * series;
    double *space = first_cache_line(scratch), table[TABLE];
    int64_t verdict = 0;
    lane_runs lanes, coming;
    take_runs(&coming, runs, series, 0);
    for (ptrdiff_t first = 0; first < items; first += LANES) {
        lanes = coming;
        take_runs(&coming, runs, series, first + LANES);
        const ptrdiff_t steps = lanes.longest;
        pair_planes p = read_pairs(x, y, lows, &lanes, 0, 0, space);
        if (has_long_steps(x, p.x, steps) || has_long_steps(y, p.y, steps)) return FF_ROUNDED;
        const fetch_plan next_x = plan_fetches(x, &coming, 0), next_y = plan_fetches(y, &coming, 0);
        anchor a = first_pairs(p, 0, steps);
        pair_sums s = no_sums();
        for (ptrdiff_t i = 0; i < steps; i++) {
            fetch_step(next_x, i), fetch_step(next_y, i);
            s = sums_with_step(s, a, p, i);
        }
        if (!is_ordinary_anchor(a) || lane_bits(~less(s.uu + s.vv, splat(MOST_SQUARES))))
            if (survey_planes(space, steps, 0).state == TOO_WIDE) verdict = FF_EXTREME;
        unsigned unsettled;
        store_aim(table, (aim){a.x, a.y, splat(0)});
        store_sums(table, s);
        line l = settle(table, &unsettled);
        l.x_low += a.x_low, l.y_low += a.y_low;
        if (unsettled) {
            l = no_line();
            for (ptrdiff_t i = 0; i < steps; i++) l = line_with_step(l, p, i);
        }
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
