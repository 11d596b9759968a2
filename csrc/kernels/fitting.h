/* Whole fits in one call, made of the other kernels for least squares. */
#include "abreast.h"
#include "refining.h"

enum { RECORD_USED, RECORD_RESIDUAL, RECORD_MODELLED, RECORD_TERMS, MOST_REFINEMENTS = 12 };

/* Packed rows of doubles as (members, rows, columns), with `gap` doubles from member to member. */
INLINE ff_array packed_members(double *data, ptrdiff_t members, ptrdiff_t gap, ptrdiff_t rows,
                               ptrdiff_t columns) {
    return (ff_array){data, 8, {members, rows, columns}, {8 * gap, 8 * columns, 8}, FF_REAL};
}

/* array[index : index + 1]. */
INLINE ff_array one_member(const ff_array *array, ptrdiff_t index) {
    ff_array member = *array;
    member.data = row(array, index), member.shape[0] = 1;
    return member;
}

INLINE int within_powers(double value, double limit) { return 1 / limit < value && value < limit; }

/* The middle and the scale of x over the rows that count. */
INLINE void span_member(const fit_source *from, double *interval) {
    vec lowest = splat(INFINITY), highest = -lowest;
    for (ptrdiff_t r = 0; r < from->n; r += LANES) {
        vec x = load_rows(from->x + r * from->x_down, from->x_size, from->x_down, from->n - r);
        mask kept = first_lanes(from->n - r);
        if (from->weights)
            kept &= ~equal(load_rows(from->weights + r * from->weights_down, 8, from->weights_down,
                                     from->n - r),
                           splat(0));
        lowest = where(kept & less(x, lowest), x, lowest),
        highest = where(kept & less(highest, x), x, highest);
    }
    double low = INFINITY, high = -INFINITY;
    for (int lane = 0; lane < LANES; lane++) {
        low = LANE(lowest, lane) < low ? LANE(lowest, lane) : low;
        high = LANE(highest, lane) > high ? LANE(highest, lane) : high;
    }
    interval[0] = low + (high / 2 - low / 2), interval[1] = 1 / (high / 2 - low / 2);
}

/* 0 for a member to decline, 1 if it needs refinement, and 2 if its steps are good as they are. */
INLINE int member_grade(const double *products, const double *steps, ptrdiff_t q) {
    const double *rest = products + (q - 1) * q, *sizes = steps + STEP_SIZE * q,
                 *pivots = steps + STEP_PIVOT * q;
    int posed = within_powers(rest[CROSS_TOTALS * q], 0x1p200),
        settled = sizes[q - 1] <= 0x1p12 * pivots[q - 1];
    for (ptrdiff_t j = 0; j < q; j++) posed &= within_powers(rest[CROSS_SQUARES * q + j], 0x1p380);
    for (ptrdiff_t j = 0; j < q - 1; j++)
        posed &= sizes[j] < 0x1p12 * pivots[j], settled &= sizes[j] < 0x1p8 * pivots[j];
    return posed + (posed & settled);
}

/* Write the start of a record. Returns whether its terms are in range. */
INLINE int write_terms(const double *steps, ptrdiff_t q, double *record, ptrdiff_t step) {
    const double rss = steps[STEP_PIVOT * q + q - 1], explained = steps[STEP_EXPLAINED * q + q - 1];
    int sound = 1;
    record[RECORD_RESIDUAL * step] = rss, record[RECORD_MODELLED * step] = explained;
    for (ptrdiff_t j = 0; j < q; j++) {
        double coef = steps[STEP_COEF * q + (j ? j : q) - 1],
               variance = steps[STEP_VARIANCE * q + (j ? j : q) - 1];
        if (rss == 0 && fabs(coef) < sqrt(0x1p-150 * explained) * sqrt(variance))
            coef = 0; /* only rounding */
        record[(RECORD_TERMS + j) * step] = coef, record[(RECORD_TERMS + q + j) * step] = variance;
        sound &= within_powers(variance, 0x1p600) & (fabs(coef) < INFINITY);
    }
    return sound;
}

/* LANES members at a time, as `eliminate` and `to_powers` work. */
static int64_t fit_members(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t degree, const ff_array *records, const ff_array *scratch) {
    const ptrdiff_t p = degree ? (ptrdiff_t)degree : x->shape[2], q = p + 1, gap = q * (2 * q + 10) + 8;
    double *summed = scratch->data, *offsets = summed + 2 * (q + 1), *products = offsets + 2 * q;
    double *means = products + (p + CROSS_MEAN) * q, *totals = products + (p + CROSS_TOTALS) * q;
    double *steps = totals + q, *inverses = steps + STEP_ROWS * q, *models = inverses + q * q;
    double *maps = models + 2 * q, *intervals = maps + 4;
    const ff_array rest = packed_members(products + least(x->shape[0], LANES) * gap, 1, 0, 1, 1);
    fit_source from = {
        NULL, NULL, NULL, x->shape[1], p, 1, x->itemsize, x->strides[1], x->strides[2],
        y->itemsize, y->strides[1], 0, weights ? weights->strides[1] : 0, NULL, NULL,
    };
    const int abreast =
        !degree && x->shape[0] >= 8 && x->shape[1] && x->shape[1] * (q + 1) <= ABREAST_VALUES;
    int64_t declined = 0;
    for (ptrdiff_t first = 0; first < x->shape[0]; first += LANES) {
        const ptrdiff_t b = least(LANES, x->shape[0] - first);
        const ff_array all_matrices = {products, 8, {b, 1, q, q}, {8 * gap, 0, 8 * q, 8}, FF_REAL};
        const ff_array all_means = packed_members(means, b, gap, 2, q),
                       all_totals = packed_members(totals, b, gap, 1, 1);
        const ff_array all_steps = packed_members(steps, b, gap, STEP_ROWS, q),
                       all_inverses = packed_members(inverses, b, gap, q, q);
        const ff_array all_models = packed_members(models, b, gap, 2, q),
                       all_maps = packed_members(maps, b, gap, 2, 2);
        int grades[LANES] = {0};
        if (abreast) cross_abreast(x, y, weights, first, b, products, gap, first_cache_line(&rest));
        for (ptrdiff_t m = 0, at = 0; m < b && !abreast; m++, at += gap) {
            from.x = row(x, first + m), from.ys = row(y, first + m),
            from.weights = weights ? row(weights, first + m) : NULL;
            if (degree) span_member(&from, intervals + at), from.interval = intervals + at;
            cross_member(&from, products + at, q, first_cache_line(&rest));
        }
        eliminate(&all_matrices, 0, &all_totals, &all_means, &all_steps, &all_inverses, &rest);
        for (ptrdiff_t m = 0, at = 0; m < b; m++, at += gap) {
            double *model = models + at, *mean = means + at, *interval = intervals + at;
            grades[m] = member_grade(products + at, steps + at, q);
            if (!degree && grades[m] != 1) continue;
            /* A polynomial's columns are counted from 0, and others from their means. */
            for (ptrdiff_t j = 0; j < q; j++) {
                model[j] = steps[at + STEP_COEF * q + j], model[q + j] = 0;
                offsets[j] = degree ? 0 : mean[j], offsets[q + j] = degree ? mean[j] : mean[q + j];
            }
            if (degree) {
                doubled shift = exact_product(splat(-interval[0]), splat(interval[1]));
                maps[at] = interval[1], maps[at + 1] = LANE(shift.high, 0), maps[at + 2] = 0,
                maps[at + 3] = LANE(shift.low, 0);
            } else {
                model[p] = mean[p], model[q + p] = mean[q + p];
            }
            const ff_array own_x = one_member(x, first + m), own_y = one_member(y, first + m);
            const ff_array own_weights = one_member(weights ? weights : y, first + m),
                           own_model = one_member(&all_models, m);
            const ff_array own_total = one_member(&all_totals, m),
                           own_inverse = one_member(&all_inverses, m);
            const ff_array own_steps = one_member(&all_steps, m),
                           sums = packed_members(summed, 1, 0, 2, q + 1);
            const ff_array centres = packed_members(degree ? interval : mean, 1, 0, 1, 1);
            const ff_array scale = packed_members(interval + 1, 1, 0, 1, 1),
                           origins = packed_members(offsets, 1, 0, 2, q);
            for (int pass = 0; grades[m] && pass < MOST_REFINEMENTS; pass++) {
                sum_residuals(&own_x, &own_y, weights ? &own_weights : NULL, &centres,
                              degree ? &scale : NULL, &own_model, &sums, &rest);
                if (!correct_models(&sums, &origins, &own_total, &own_inverse, 0, &own_model,
                                    &own_steps, &rest))
                    break;
            }
        }
        if (degree)
            to_powers(&all_models, &all_maps, &all_means, &all_totals, &all_inverses, &all_steps,
                      &rest);
        for (ptrdiff_t m = 0, at = 0; m < b; m++, at += gap) {
            const ptrdiff_t step = records->strides[1] / 8;
            double *record = row(records, first + m), *end = record + (RECORD_TERMS + 2 * q) * step;
            const int sound = grades[m] && write_terms(steps + at, q, record, step);
            record[RECORD_USED] = sound ? totals[at + 1] : NAN, declined += !sound;
            for (ptrdiff_t j = 0; j < (degree ? q : 2 * q); j++, end += step)
                *end = (degree ? models : means)[at + j];
            if (degree)
                end[0] = intervals[at], end[step] = 0, end[2 * step] = intervals[at + 1],
                end[3 * step] = 1;
        }
    }
    return declined;
}
