/* Least squares in several variables: the solution of a scatter matrix, and its residuals. */
#include "columns.h"

enum { STEP_PIVOT, STEP_EXPLAINED, STEP_SIZE, STEP_COEF, STEP_VARIANCE, STEP_ROWS };

/* Gram and Schmidt's method in the inner product S, with one member per lane. */
static int64_t eliminate(const ff_array *matrices, int64_t factored, const ff_array *totals,
                         const ff_array *means, const ff_array *steps, const ff_array *inverses,
                         const ff_array *scratch) {
    ptrdiff_t members = steps->shape[0], q = steps->shape[2], p = q - 1, pitch = q * LANES;
    double *table = first_cache_line(scratch), *column = table + STEP_ROWS * pitch;
    double *mean = column + pitch, *reciprocal = mean + pitch, *squares = reciprocal + pitch;
    double *inverse = squares + pitch, *pivots = table + STEP_PIVOT * pitch;
    double *coefs = table + STEP_COEF * pitch, *variances = table + STEP_VARIANCE * pitch;
    mask settled = first_lanes(LANES);
    for (ptrdiff_t first = 0; first < members; first += LANES) {
        vec level_variance = 1.0 / of_members(totals, first, 0);
        for (ptrdiff_t j = 0; j < q; j++) {
            double *own = inverse + j * pitch;
            for (ptrdiff_t i = 0; i <= j; i++) {
                store(column + i * LANES,
                      of_members(matrices, first, i * (matrices->strides[2] >> 3) + j));
                store(own + i * LANES, splat(i == j));
            }
            vec explained = splat(0), diagonal = load(column + j * LANES);
            for (ptrdiff_t k = 0; k < j; k++) {
                const double *earlier = inverse + k * pitch;
                vec product = load(column + k * LANES);
                for (ptrdiff_t i = 0; i < k && !factored; i++)
                    product =
                        multiply_add(load(earlier + i * LANES), load(column + i * LANES), product);
                vec share = product * load(reciprocal + k * LANES);
                explained = multiply_add(product, factored ? product : share, explained);
                for (ptrdiff_t i = 0; i <= k; i++)
                    store(own + i * LANES,
                          multiply_add(-share, load(earlier + i * LANES), load(own + i * LANES)));
            }
            vec pivot = factored ? diagonal * diagonal : diagonal - explained;
            store(reciprocal + j * LANES, 1.0 / (factored ? diagonal : pivot));
            store(squares + j * LANES, pivot + explained);
            store(mean + j * LANES, of_members(means, first, j));
            store(variances + j * LANES, splat(0));
            vec size = splat(0), level = splat(0), weight = j < p ? 1.0 / pivot : splat(0);
            for (ptrdiff_t i = 0; i <= j; i++) {
                vec factor = load(own + i * LANES), square = factor * factor;
                size = multiply_add(square, load(squares + i * LANES), size);
                level = multiply_add(factor, load(mean + i * LANES), level);
                store(variances + i * LANES, multiply_add(square, weight, load(variances + i * LANES)));
                store(coefs + i * LANES, 0.0 - factor);
            }
            if (j < p) level_variance = multiply_add(level * weight, level, level_variance);
            store(coefs + j * LANES, level); /* the last column's values stay */
            store(pivots + j * LANES, pivot);
            store(table + STEP_EXPLAINED * pitch + j * LANES, explained);
            store(table + STEP_SIZE * pitch + j * LANES, size);
            settled &= at_most(size, (j < p ? 0x1p8 : 0x1p12) * pivot) &
                       less(magnitude(level), splat(INFINITY));
        }
        store(variances + p * LANES, level_variance);
        for (ptrdiff_t lane = 0; lane < least(LANES, members - first); lane++) {
            for (ptrdiff_t k = 0; k < STEP_ROWS; k++)
                for (ptrdiff_t j = 0; j < q; j++)
                    ((double *)inner_row(steps, first + lane, k))[j] =
                        table[k * pitch + j * LANES + lane];
            for (ptrdiff_t j = 0; inverses && j < q; j++)
                for (ptrdiff_t i = 0; i < q; i++)
                    ((double *)inner_row(inverses, first + lane, j))[i] =
                        i <= j ? inverse[j * pitch + i * LANES + lane] : 0;
        }
    }
    return lane_bits(settled) == (1u << LANES) - 1;
}

/* The same for one wide matrix, with the lanes along its rows. */
static void orthogonalise(const ff_array *matrix, const ff_array *inverse, const ff_array *steps) {
    double *pivots = row(steps, STEP_PIVOT), *explained = row(steps, STEP_EXPLAINED);
    for (ptrdiff_t j = 0; j < matrix->shape[0]; j++) {
        const double *column = row(matrix, j);
        double *own = row(inverse, j), taken = 0;
        for (ptrdiff_t k = 0; k < j; k++) {
            const double *earlier = row(inverse, k);
            const ptrdiff_t end = (k + 1) / LANES * LANES, rest = k + 1 - end;
            vec dots = load_first(earlier + end, rest) * load_first(column + end, rest);
            for (ptrdiff_t i = 0; i < end; i += LANES) dots += load(earlier + i) * load(column + i);
            const double product = total(dots), share = product / pivots[k];
            for (ptrdiff_t i = 0; i <= k; i += LANES)
                store(own + i, load(own + i) - share * load(earlier + i));
            taken += product * share;
        }
        own[j] = 1, explained[j] = taken, pivots[j] = column[j] - taken;
    }
}

/* Write the sums over the lanes of `count` double-doubles. */
INLINE void put_totals(const double *from, ptrdiff_t count, double *highs, double *lows) {
    for (ptrdiff_t j = 0; j < count; j += LANES) {
        vec high[LANES], low[LANES];
        WHOLE_LOOP for (int i = 0; i < LANES; i++) {
            doubled value = load_doubled(from + least(j + i, count - 1) * 2 * LANES);
            high[i] = value.high, low[i] = value.low;
        }
        transpose_tile(high), transpose_tile(low);
        doubled sum = {high[0], low[0]};
        WHOLE_LOOP for (int i = 1; i < LANES; i++) sum = doubled_sum(sum, (doubled){high[i], low[i]});
        sum = exact_sum(sum.high, sum.low);
        store_first(highs + j, sum.high, count - j), store_first(lows + j, sum.low, count - j);
    }
}

INLINE void add_doubled(double *sum, doubled term) {
    store_doubled(sum, doubled_sum(load_doubled(sum), term));
}

/* One row per lane. */
static void sum_residuals(const ff_array *x, const ff_array *y, const ff_array *weights,
                          const ff_array *centres, const ff_array *scales, const ff_array *models,
                          const ff_array *sums, const ff_array *scratch) {
    const ptrdiff_t n = x->shape[1], p = models->shape[2] - 1, pair = 2 * LANES;
    const ptrdiff_t itemsize = x->itemsize, down = x->strides[1], across = x->strides[2];
    double *columns = first_cache_line(scratch), *products = columns + p * pair;
    const vec zero = splat(0);
    for (ptrdiff_t member = 0; member < x->shape[0]; member++) {
        const double *centre = row(centres, member);
        const double *high = inner_row(models, member, 0), *low = inner_row(models, member, 1);
        memset(products, 0, sizeof(double) * (size_t)((p + 2) * pair));
        for (ptrdiff_t i = 0; i < n; i += LANES) {
            const char *rows = inner_row(x, member, i);
            vec w = weights
                        ? load_rows(inner_row(weights, member, i), 8, weights->strides[1], n - i)
                        : splat(1);
            mask kept = first_lanes(n - i) & ~equal(w, zero);
            vec ys = only(kept, load_rows(inner_row(y, member, i), y->itemsize, y->strides[1], n - i));
            doubled r = doubled_sum((doubled){ys, zero}, (doubled){splat(-high[p]), splat(-low[p])});
            doubled value = {splat(1), zero}, before = value, twice = value;
            load_columns(rows, itemsize, down, across, least(LANES, n - i), x->shape[2], columns, pair);
            for (ptrdiff_t j = 0; j < p; j++) {
                if (scales && j) { /* T[j + 1] = 2 t T[j] - T[j - 1] */
                    doubled next = doubled_sum(doubled_product(twice, value),
                                               (doubled){-before.high, -before.low});
                    before = value, value = exact_sum(next.high, next.low);
                } else {
                    prefetch(
                        (const void *)((uintptr_t)rows +
                                       (uintptr_t)((j % LANES + 4 * LANES) * down + j * across)));
                    value = exact_sum(where(kept, load(columns + j * pair), splat(centre[j])),
                                      splat(-centre[j]));
                    if (scales) {
                        value = doubled_product(
                            value, (doubled){splat(*(double *)row(scales, member)), zero});
                        twice = (doubled){2.0 * value.high, 2.0 * value.low};
                    }
                }
                store_doubled(columns + j * pair, value);
                r = doubled_sum(r, doubled_product(value, (doubled){splat(-high[j]), splat(-low[j])}));
            }
            r = exact_sum(only(kept, r.high), only(kept, r.low));
            doubled weighted = weights ? doubled_product(r, (doubled){w, zero}) : r;
            for (ptrdiff_t j = 0; j < p; j++)
                add_doubled(products + j * pair,
                            doubled_product(load_doubled(columns + j * pair), weighted));
            add_doubled(products + p * pair, weighted);
            add_doubled(products + (p + 1) * pair, doubled_product(r, weighted));
        }
        put_totals(products, p + 2, inner_row(sums, member, 0), inner_row(sums, member, 1));
    }
}
