/* The products of short members, one in each lane, so that nothing is added across lanes. */
#include "crossing.h"

enum { ABREAST_VALUES = 1024 }; /* the most in a member, with y and the weights */

/* Write the tables of `sum_products`, `gap` apart, of b members from `first` on. Only the upper
 * triangle of the products is filled, and up to LANES - 1 values after each table are spoilt. */
static void cross_abreast(const ff_array *x, const ff_array *y, const ff_array *weights,
                          ptrdiff_t first, ptrdiff_t b, double *out, ptrdiff_t gap,
                          double *scratch) {
    const ptrdiff_t n = x->shape[1], p = x->shape[2], q = p + 1, pitch = n * LANES;
    const int in_rows = x->strides[1] == p * x->strides[2];
    double *table = scratch, *rest = table + p * q * LANES, *sums = rest + CROSS_ROWS * q * LANES;
    double *roots = sums + q * LANES, *columns = roots + pitch, *rows = columns + q * pitch;
    const vec zero = splat(0);
    vec weight = zero, counted = zero;
    if (weights)
        load_columns(row(weights, first), 8, weights->strides[0], weights->strides[1], b, n, roots,
                     LANES);
    for (ptrdiff_t r = 0; r < pitch; r += LANES) {
        vec factor = weights ? root(load(roots + r)) : splat(1);
        store(roots + r, factor);
        weight += factor * factor, counted += only(~equal(factor, zero), splat(1));
    }
    if (in_rows)
        load_columns(row(x, first), x->itemsize, x->strides[0], x->strides[2], b, n * p, rows,
                     LANES);
    for (ptrdiff_t j = in_rows ? p : 0; j < q; j++) {
        const ff_array *from = j < p ? x : y;
        const char *start = (const char *)row(from, first) + (j < p ? j * x->strides[2] : 0);
        load_columns(start, from->itemsize, from->strides[0], from->strides[1], b, n,
                     columns + j * pitch, LANES);
    }
    const vec share = 1.0 / weight;
    for (ptrdiff_t j = 0; j < q; j++) {
        double *column = columns + j * pitch;
        const double *values = in_rows && j < p ? rows + j * LANES : column;
        const ptrdiff_t step = in_rows && j < p ? p : 1;
        const uintptr_t next =
            j < p ? (uintptr_t)row(x, first) +
                        (uintptr_t)(LANES * x->strides[0] + j * pitch * x->itemsize)
                  : (uintptr_t)row(y, first) + (uintptr_t)(LANES * y->strides[0]);
        const ptrdiff_t size = j < p ? x->itemsize : y->itemsize;
        vec sum = zero;
        for (ptrdiff_t r = 0; r < pitch; r += LANES) {
            vec factor = load(roots + r);
            sum += only(~equal(factor, zero), load(values + r * step) * (factor * factor));
        }
        const vec centre = sum * share;
        sum = zero;
        for (ptrdiff_t r = 0; r < pitch; r += LANES) {
            vec factor = load(roots + r),
                value = only(~equal(factor, zero), (load(values + r * step) - centre) * factor);
            prefetch((const void *)(next + (uintptr_t)(r * size)));
            store(column + r, value);
            sum += value * factor;
        }
        const doubled mean = exact_sum(centre, sum * share);
        store(sums + j * LANES, sum);
        store(rest + (CROSS_MEAN * q + j) * LANES, mean.high),
            store(rest + (CROSS_LOW * q + j) * LANES, mean.low);
    }
    for (ptrdiff_t i = 0; i < q; i += 4) {
        const double *left[4];
        for (int v = 0; v < 4; v++) left[v] = columns + least(i + v, p) * pitch;
        for (ptrdiff_t j = i; j < q; j += 2) {
            const double *right[2] = {columns + j * pitch, columns + least(j + 1, p) * pitch};
            vec dots[8];
            dot_columns(left, right, pitch, dots);
            WHOLE_LOOP for (int k = 0; k < 8; k++) {
                const ptrdiff_t a = i + k % 4, c = j + k / 4;
                if (a > c || c > p) continue;
                const vec taken = load(sums + a * LANES) * (load(sums + c * LANES) * share);
                store(table + (a * q + c) * LANES, dots[k] - taken);
                if (a == c)
                    store(rest + c * LANES,
                          where(less(dots[k], 2.0 * taken), splat(NAN), dots[k] - taken));
            }
        }
    }
    store(rest + CROSS_TOTALS * q * LANES, weight),
        store(rest + (CROSS_TOTALS * q + 1) * LANES, counted);
    load_columns((const char *)table, 8, 8 * LANES, 8, (p + CROSS_ROWS) * q, b, out, gap);
}
