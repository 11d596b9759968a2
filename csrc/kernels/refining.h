/* What follows a pass over the residuals, with one member per lane. It builds on regressions.h. */
#include "regressions.h"

INLINE void store_members(const ff_array *array, ptrdiff_t first, ptrdiff_t offset, vec values) {
    for (int lane = 0; lane < least(LANES, array->shape[0] - first); lane++)
        *(double *)((char *)row(array, first + lane) + offset) = LANE(values, lane);
}

/* array[:, i, j] of the members from `first` on. */
INLINE vec load_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t i, ptrdiff_t j) {
    return load_members(array, first, i * array->strides[1] + j * 8);
}

INLINE void store_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t i, ptrdiff_t j, vec values) {
    store_members(array, first, i * array->strides[1] + j * 8, values);
}

INLINE doubled doubled_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t j) {
    return (doubled){load_entry(array, first, 0, j), load_entry(array, first, 1, j)};
}

static int64_t correct_models(const ff_array *sums, const ff_array *means, const ff_array *totals,
                              const ff_array *inverses, int64_t factored, const ff_array *models,
                              const ff_array *steps, const ff_array *scratch) {
    const ptrdiff_t p = steps->shape[2] - 1;
    double *products = first_cache_line(scratch), *changes = products + p * LANES;
    const vec zero = splat(0);
    mask moving = first_lanes(0);
    for (ptrdiff_t first = 0; first < steps->shape[0]; first += LANES) {
        vec sum = load_entry(sums, first, 0, p), before = load_entry(sums, first, 0, p + 1);
        vec level = sum / load_members(totals, first, 0), gain = level * sum, worst = splat(1);
        for (ptrdiff_t j = 0; j < p; j++) {
            store(products + j * LANES, load_entry(sums, first, 0, j) - sum * load_entry(means, first, 1, j));
            store(changes + j * LANES, zero);
            vec pull = zero, pivot = load_entry(steps, first, STEP_PIVOT, j);
            for (ptrdiff_t i = 0; i <= j; i++) pull += load_entry(inverses, first, j, i) * load(products + i * LANES);
            vec share = pull / pivot, cancellation = load_entry(steps, first, STEP_SIZE, j) / pivot;
            for (ptrdiff_t i = 0; i <= j; i++)
                store(changes + i * LANES, load(changes + i * LANES) + load_entry(inverses, first, j, i) * share);
            gain += pull * share;
            worst = where(less(worst, cancellation), cancellation, worst);
        }
        doubled intercept = {zero, zero};
        for (ptrdiff_t j = 0; j <= p; j++) {
            vec change = j < p ? load(changes + j * LANES) : level;
            doubled term = doubled_sum(doubled_entry(models, first, j), (doubled){change, zero});
            term = exact_sum(term.high, term.low);
            store_entry(models, first, 0, j, term.high);
            store_entry(models, first, 1, j, term.low);
            if (j < p) {
                level -= change * load_entry(means, first, 1, j);
                store_entry(steps, first, STEP_COEF, j, term.high);
                term = doubled_product(term, (doubled){-load_entry(means, first, 0, j), zero});
            }
            intercept = doubled_sum(intercept, term);
        }
        store_entry(steps, first, STEP_COEF, p, intercept.high + intercept.low);
        vec tss = load_entry(steps, first, STEP_PIVOT, p) + load_entry(steps, first, STEP_EXPLAINED, p);
        vec rss = before - gain, rounding = 0x1p-160 * tss;
        store_entry(steps, first, STEP_PIVOT, p, where(at_most(rss, rounding) | equal(tss, zero), zero, rss));
        vec left = 0x1p-100 * (factored ? worst : worst * worst) * gain;
        moving |= less(0x1p-180 * tss, left) & (less(0x1p-90 * rss, left) | less(0x1p-124 * tss, left));
        moving |= less(0x1p8 * rss, gain) & less(rounding, before);
    }
    return lane_bits(moving) != 0;
}

/* One power at a time: `column` holds its coefficient in each of T[0] to T[p]. */
static void to_powers(const ff_array *series, const ff_array *maps, const ff_array *means,
                      const ff_array *totals, const ff_array *inverses, const ff_array *steps,
                      const ff_array *scratch) {
    const ptrdiff_t p = steps->shape[2] - 1, pair = 2 * LANES;
    double *column = first_cache_line(scratch);
    const doubled nothing = {splat(0), splat(0)};
    for (ptrdiff_t first = 0; first < steps->shape[0]; first += LANES) {
        doubled slope = doubled_entry(maps, first, 0), shift = doubled_entry(maps, first, 1);
        for (ptrdiff_t k = 0; k <= p; k++) {
            doubled value = {splat(k == 0), splat(0)}, before = nothing, coef = nothing;
            for (ptrdiff_t j = 0; j <= p; j++) { /* T[j + 1] = 2 t T[j] - T[j - 1] */
                doubled lower = k ? load_doubled(column + j * pair) : nothing;
                store_doubled(column + j * pair, value);
                coef = doubled_sum(coef, doubled_product(value, doubled_entry(series, first, j ? j - 1 : p)));
                doubled next = doubled_sum(doubled_product(slope, lower), doubled_product(shift, value));
                if (j) next = doubled_sum((doubled){2.0 * next.high, 2.0 * next.low}, (doubled){-before.high, -before.low});
                before = value, value = exact_sum(next.high, next.low);
            }
            vec variance = k ? splat(0) : 1.0 / load_members(totals, first, 0);
            for (ptrdiff_t j = 0; j < p; j++) {
                double *own = column + (p + 1) * pair;
                store(own + j * LANES, load(column + (j + 1) * pair) - (k ? splat(0) : load_entry(means, first, 0, j)));
                vec term = splat(0);
                for (ptrdiff_t i = 0; i <= j; i++) term += load_entry(inverses, first, j, i) * load(own + i * LANES);
                variance += term * (term / load_entry(steps, first, STEP_PIVOT, j));
            }
            store_entry(steps, first, STEP_COEF, k ? k - 1 : p, coef.high + coef.low);
            store_entry(steps, first, STEP_VARIANCE, k ? k - 1 : p, variance);
        }
    }
}
