/* Least squares in several variables: the solution of a scatter matrix, and its residuals. */
#include "line.h"

enum { STEP_PIVOT, STEP_EXPLAINED, STEP_SIZE, STEP_COEF, STEP_VARIANCE, STEP_ROWS };

/* The double at `offset` bytes in each of the members from `first` on; the last one repeats. */
INLINE vec load_members(const ff_array *array, ptrdiff_t first, ptrdiff_t offset) {
    vec values = splat(0);
    for (int lane = 0; lane < LANES; lane++)
        LANE(values, lane) = *(double *)((char *)row(array, least(first + lane, array->shape[0] - 1)) + offset);
    return values;
}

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
        vec level_variance = 1.0 / load_members(totals, first, 0);
        for (ptrdiff_t j = 0; j < q; j++) {
            double *own = inverse + j * pitch;
            for (ptrdiff_t i = 0; i <= j; i++) {
                store(column + i * LANES, load_members(matrices, first, i * matrices->strides[2] + j * 8));
                store(own + i * LANES, splat(i == j));
            }
            vec explained = splat(0), diagonal = load(column + j * LANES);
            for (ptrdiff_t k = 0; k < j; k++) {
                const double *earlier = inverse + k * pitch;
                vec product = load(column + k * LANES);
                for (ptrdiff_t i = 0; i < k && !factored; i++)
                    product = multiply_add(load(earlier + i * LANES), load(column + i * LANES), product);
                vec share = product * load(reciprocal + k * LANES);
                explained = multiply_add(product, factored ? product : share, explained);
                for (ptrdiff_t i = 0; i <= k; i++)
                    store(own + i * LANES, multiply_add(-share, load(earlier + i * LANES), load(own + i * LANES)));
            }
            vec pivot = factored ? diagonal * diagonal : diagonal - explained;
            store(reciprocal + j * LANES, 1.0 / (factored ? diagonal : pivot));
            store(squares + j * LANES, pivot + explained);
            store(mean + j * LANES, load_members(means, first, j * 8));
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
            settled &= at_most(size, (j < p ? 0x1p8 : 0x1p12) * pivot) & less(magnitude(level), splat(INFINITY));
        }
        store(variances + p * LANES, level_variance);
        for (ptrdiff_t lane = 0; lane < least(LANES, members - first); lane++) {
            for (ptrdiff_t k = 0; k < STEP_ROWS; k++)
                for (ptrdiff_t j = 0; j < q; j++)
                    ((double *)inner_row(steps, first + lane, k))[j] = table[k * pitch + j * LANES + lane];
            for (ptrdiff_t j = 0; inverses && j < q; j++)
                for (ptrdiff_t i = 0; i < q; i++)
                    ((double *)inner_row(inverses, first + lane, j))[i] =
                        i <= j ? inverse[j * pitch + i * LANES + lane] : 0;
        }
    }
    return lane_bits(settled) == (1u << LANES) - 1;
}

/* A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
 * the dot product of Ogita, Rump and Oishi (2005). */
typedef struct {
    vec high, low;
} doubled;

INLINE doubled doubled_sum(doubled a, doubled b) {
    vec high = a.high + b.high;
    return (doubled){high, a.low + (b.low + sum_error(a.high, b.high, high))};
}

INLINE doubled doubled_product(doubled a, doubled b) {
    vec high = a.high * b.high, low = high;
#if LANES > 2
    low = multiply_add(a.high, b.high, -high);
#else
    for (int lane = 0; lane < LANES; lane++)
        LANE(low, lane) = fma(LANE(a.high, lane), LANE(b.high, lane), -LANE(high, lane));
#endif
    return (doubled){high, multiply_add(a.low, b.high, multiply_add(a.high, b.low, low))};
}

INLINE doubled exact_sum(vec a, vec b) { return (doubled){a + b, sum_error(a, b, a + b)}; }

INLINE doubled load_doubled(const double *from) { return (doubled){load(from), load(from + LANES)}; }

INLINE void store_doubled(double *to, doubled value) {
    store(to, value.high);
    store(to + LANES, value.low);
}

/* The value in each lane's row, `stride` bytes per row. */
INLINE vec load_rows(const char *from, ptrdiff_t itemsize, ptrdiff_t stride, ptrdiff_t count) {
    if (stride == itemsize) return load_real_first(from, itemsize, 0, count);
    vec values = splat(0);
    if (count >= LANES && itemsize == 8)
        for (int lane = 0; lane < LANES; lane++) LANE(values, lane) = real_at(from + lane * stride, 8, 0);
    else
        for (int lane = 0; lane < LANES; lane++)
            LANE(values, lane) = real_at(from + least(lane, count - 1) * stride, itemsize, 0);
    return values;
}

/* Write the sum over the lanes. */
INLINE void put_total(const double *from, double *high, double *low) {
    doubled sum = {splat(0), splat(total(load(from + LANES)))};
    for (int lane = 0; lane < LANES; lane++) sum = doubled_sum(sum, (doubled){splat(from[lane]), splat(0)});
    sum = exact_sum(sum.high, sum.low);
    *high = LANE(sum.high, 0), *low = LANE(sum.low, 0);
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
            vec w = weights ? load_rows(inner_row(weights, member, i), 8, weights->strides[1], n - i) : splat(1);
            mask kept = first_lanes(n - i) & ~equal(w, zero);
            vec ys = only(kept, load_rows(inner_row(y, member, i), 8, y->strides[1], n - i));
            doubled r = doubled_sum((doubled){ys, zero}, (doubled){splat(-high[p]), splat(-low[p])});
            doubled value = {splat(1), zero}, before = value, twice = value;
            for (ptrdiff_t j = 0; j < p; j++) {
                if (scales && j) { /* T[j + 1] = 2 t T[j] - T[j - 1] */
                    doubled next = doubled_sum(doubled_product(twice, value), (doubled){-before.high, -before.low});
                    before = value, value = exact_sum(next.high, next.low);
                } else {
                    prefetch((const void *)((uintptr_t)rows + (uintptr_t)((j % LANES + 4 * LANES) * down + j * across)));
                    value = exact_sum(where(kept, load_rows(rows + j * across, itemsize, down, n - i), splat(centre[j])),
                                      splat(-centre[j]));
                    if (scales) {
                        value = doubled_product(value, (doubled){splat(*(double *)row(scales, member)), zero});
                        twice = (doubled){2.0 * value.high, 2.0 * value.low};
                    }
                }
                store_doubled(columns + j * pair, value);
                r = doubled_sum(r, doubled_product(value, (doubled){splat(-high[j]), splat(-low[j])}));
            }
            r = exact_sum(only(kept, r.high), only(kept, r.low));
            doubled weighted = weights ? doubled_product(r, (doubled){w, zero}) : r;
            for (ptrdiff_t j = 0; j < p + 2; j++) {
                value = j < p ? load_doubled(columns + j * pair) : j == p ? (doubled){splat(1), zero} : r;
                double *sum = products + j * pair;
                store_doubled(sum, doubled_sum(load_doubled(sum), doubled_product(value, weighted)));
            }
        }
        for (ptrdiff_t j = 0; j < p + 2; j++)
            put_total(products + j * pair, (double *)inner_row(sums, member, 0) + j,
                      (double *)inner_row(sums, member, 1) + j);
    }
}
