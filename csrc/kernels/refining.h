/* What follows a pass over the residuals. It builds on regressions.h. */
#include "regressions.h"

/* array[:, i, j] of the members from `first` on. */
INLINE vec load_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t i, ptrdiff_t j) {
    return of_members(array, first, i * (array->strides[1] >> 3) + j);
}

INLINE void store_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t i, ptrdiff_t j, vec values) {
    to_members(array, first, i * (array->strides[1] >> 3) + j, values);
}

INLINE doubled doubled_entry(const ff_array *array, ptrdiff_t first, ptrdiff_t j) {
    return (doubled){load_entry(array, first, 0, j), load_entry(array, first, 1, j)};
}

static int64_t correct_models(const ff_array *sums, const ff_array *means, const ff_array *totals,
                              const ff_array *inverses, int64_t factored, const ff_array *models,
                              const ff_array *steps, const ff_array *scratch) {
    const ptrdiff_t p = steps->shape[2] - 1;
    double *products = first_cache_line(scratch), *changes = products + p + 1;
    const vec zero = splat(0);
    int moving = 0;
    for (ptrdiff_t member = 0; member < steps->shape[0]; member++) {
        const double *summed = row(sums, member), *origins = row(means, member),
                     *shifts = inner_row(means, member, 1);
        const double *sizes = inner_row(steps, member, STEP_SIZE), sum = summed[p],
                     before = summed[p + 1];
        double *pivots = inner_row(steps, member, STEP_PIVOT),
               *coefs = inner_row(steps, member, STEP_COEF);
        double *highs = row(models, member), *lows = inner_row(models, member, 1);
        double level = sum / *(double *)row(totals, member), gain = level * sum, worst = 1;
        for (ptrdiff_t j = 0; j < p; j++) products[j] = summed[j] - sum * shifts[j];
        for (ptrdiff_t j = 0; j < p; j += LANES) store(changes + j, zero);
        for (ptrdiff_t j = 0; j < p; j++) {
            const double *inverse = inner_row(inverses, member, j);
            vec pulls = zero;
            for (ptrdiff_t i = 0; i <= j; i += LANES)
                pulls += load_first(inverse + i, j + 1 - i) * load_first(products + i, p - i);
            const double pull = total(pulls), share = pull / pivots[j],
                         cancellation = sizes[j] / pivots[j];
            for (ptrdiff_t i = 0; i <= j; i += LANES)
                store(changes + i, load(changes + i) + load_first(inverse + i, j + 1 - i) * share);
            gain += pull * share, worst = worst < cancellation ? cancellation : worst;
        }
        doubled lifts = {zero, zero};
        for (ptrdiff_t j = 0; j < p; j += LANES) {
            vec change = load_first(changes + j, p - j);
            doubled term =
                doubled_sum((doubled){load_first(highs + j, p - j), load_first(lows + j, p - j)},
                            (doubled){change, zero});
            term = exact_sum(term.high, term.low);
            store_first(highs + j, term.high, p - j), store_first(lows + j, term.low, p - j),
                store_first(coefs + j, term.high, p - j);
            level -= total(change * load_first(shifts + j, p - j));
            lifts = doubled_sum(
                lifts, doubled_product(term, (doubled){-load_first(origins + j, p - j), zero}));
        }
        doubled intercept =
            doubled_sum((doubled){splat(highs[p]), splat(lows[p])}, (doubled){splat(level), zero});
        intercept = exact_sum(intercept.high, intercept.low);
        highs[p] = LANE(intercept.high, 0), lows[p] = LANE(intercept.low, 0);
        for (int lane = 0; lane < LANES; lane++)
            intercept = doubled_sum(
                intercept, (doubled){splat(LANE(lifts.high, lane)), splat(LANE(lifts.low, lane))});
        coefs[p] = leading_value(intercept.high + intercept.low);
        const double tss = pivots[p] + ((double *)inner_row(steps, member, STEP_EXPLAINED))[p];
        const double rss = before - gain, rounding = 0x1p-160 * tss,
                     left = 0x1p-100 * (factored ? worst : worst * worst) * gain;
        pivots[p] = rss <= rounding || tss == 0 ? 0 : rss;
        moving |= 0x1p-180 * tss < left && (0x1p-90 * rss < left || 0x1p-124 * tss < left);
        moving |= 0x1p8 * rss < gain && rounding < before;
    }
    return moving;
}

/* One member per lane, and one power at a time: `column` holds its coefficient in each of
 * T[0] to T[p]. */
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
                coef = doubled_sum(
                    coef, doubled_product(value, doubled_entry(series, first, j ? j - 1 : p)));
                doubled next =
                    doubled_sum(doubled_product(slope, lower), doubled_product(shift, value));
                if (j)
                    next = doubled_sum((doubled){2.0 * next.high, 2.0 * next.low},
                                       (doubled){-before.high, -before.low});
                before = value, value = exact_sum(next.high, next.low);
            }
            vec variance = k ? splat(0) : 1.0 / of_members(totals, first, 0);
            for (ptrdiff_t j = 0; j < p; j++) {
                double *own = column + (p + 1) * pair;
                store(own + j * LANES, load(column + (j + 1) * pair) -
                                           (k ? splat(0) : load_entry(means, first, 0, j)));
                vec term = splat(0);
                for (ptrdiff_t i = 0; i <= j; i++)
                    term += load_entry(inverses, first, j, i) * load(own + i * LANES);
                variance += term * (term / load_entry(steps, first, STEP_PIVOT, j));
            }
            store_entry(steps, first, STEP_COEF, k ? k - 1 : p, coef.high + coef.low);
            store_entry(steps, first, STEP_VARIANCE, k ? k - 1 : p, variance);
        }
    }
}
