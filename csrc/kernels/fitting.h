/* A whole fit in one call, made of other kernels. It builds on scatter.h and regressions.h. */
#include "refining.h"

enum { FIT_MEANS = STEP_ROWS, FIT_MODEL = FIT_MEANS + 2, FIT_TOTALS = FIT_MODEL + 2, MOST_REFINEMENTS = 12 };

/* Packed doubles as one member, (1, rows, columns). */
INLINE ff_array one_member(double *data, ptrdiff_t rows, ptrdiff_t columns) {
    return (ff_array){data, 8, {1, rows, columns}, {0, 8 * columns, 8}};
}

/* array[None], with ones for the axes that it lacks. */
INLINE ff_array as_member(const ff_array *array, ptrdiff_t columns, ptrdiff_t across) {
    return (ff_array){array->data, array->itemsize, {1, array->shape[0], columns}, {0, array->strides[0], across}};
}

/* T[1] to T[p] of (x - middle) * scale, each `pitch` after the one before. */
INLINE void chebyshev_columns(const ff_array *x, double middle, double scale, ptrdiff_t p, double *to, ptrdiff_t pitch) {
    for (ptrdiff_t i = 0; i < x->shape[0]; i += LANES) {
        vec t = (load_rows(row(x, i), 8, x->strides[0], x->shape[0] - i) - middle) * scale;
        vec value = t, before = splat(1);
        for (ptrdiff_t j = 0; j < p; j++) {
            store(to + j * pitch + i, value);
            vec next = (t + t) * value - before;
            before = value, value = next;
        }
    }
}

static int64_t fit_rows(const ff_array *x, const ff_array *y, const ff_array *weights, double middle,
                        const ff_array *scales, const ff_array *table, const ff_array *scratch) {
    const ptrdiff_t n = x->shape[0], q = table->shape[2], p = q - 1, pitch = (n + 7) & -8;
    double *out = table->data, *mean = out + FIT_MEANS * q, *model = out + FIT_MODEL * q;
    double *matrix = scratch->data, *inverse = matrix + q * q, *sum = inverse + q * q;
    double *offset = sum + 2 * (q + 1), *basis = offset + 2 * q;
    int64_t bounds[2] = {0, n};
    const ff_array none = {0}, starts = {bounds, 8, {2}, {8}}, rest = one_member(basis + (scales ? p * pitch : 0), 1, 1);
    const ff_array rows = as_member(x, x->shape[1], x->strides[1]), ys = as_member(y, 1, 8);
    const ff_array steps = one_member(out, STEP_ROWS, q), totals = one_member(out + FIT_TOTALS * q, 1, 1);
    const ff_array means = {mean, 8, {1, 1, 2, q}, {0, 0, 8 * q, 8}}, matrices = {matrix, 8, {1, 1, q, q}, {0, 0, 8 * q, 8}};
    const ff_array inverses = one_member(inverse, q, q), models = one_member(model, 2, q), sums = one_member(sum, 2, q + 1);
    const ff_array plain_means = one_member(mean, 2, q), origins = scales ? one_member(offset, 2, q) : plain_means;
    const ff_array columns = scales ? (ff_array){basis, 8, {1, n, p}, {0, 8, 8 * pitch}} : rows;
    const ff_array centres = one_member(scales ? &middle : mean, 1, 1);
    const double scale = scales ? *(double *)scales->data : 0;

    if (scales) chebyshev_columns(x, middle, scale, p, basis, pitch);
    if (!scatter(&columns, &ys, weights ? weights : &none, &none, &starts, 0, &totals, &means,
                 &matrices, &rest, NULL))
        return 0;
    out[FIT_TOTALS * q + 1] = (double)n;
    if (eliminate(&matrices, 0, &totals, &means, &steps, &inverses, &rest) && !scales) return 1;
    for (ptrdiff_t j = 0; j < p; j++) {
        if (!(out[STEP_SIZE * q + j] < 0x1p12 * out[STEP_PIVOT * q + j])) return 0;
        model[j] = out[STEP_COEF * q + j], model[q + j] = 0;
        offset[j] = 0, offset[q + j] = mean[j];
    }
    model[p] = scales ? out[STEP_COEF * q + p] : mean[p], model[q + p] = mean[q + p];
    for (int pass = 0; pass < MOST_REFINEMENTS; pass++) {
        sum_residuals(&rows, &ys, weights, &centres, scales, &models, &sums, &rest);
        if (!correct_models(&sums, &origins, &totals, &inverses, 0, &models, &steps, &rest)) break;
    }
    if (scales) {
        doubled shift = doubled_product((doubled){splat(-middle), splat(0)}, (doubled){splat(scale), splat(0)});
        double map[4] = {scale, LANE(shift.high, 0), 0, LANE(shift.low, 0)};
        const ff_array maps = one_member(map, 2, 2);
        to_powers(&models, &maps, &plain_means, &totals, &inverses, &steps, &rest);
    }
    return fabs(out[STEP_COEF * q + p]) < INFINITY;
}
