/* The public functions: each checks its arguments, finds memory, and calls a routine of
 * fastfit/kernels/routines. */
#include "fastfit.h"

#include <stdlib.h>

#include "platform.h"

#define MOST_COLUMNS 65536 /* so that no size of scratch overflows */
#define MOST_VALUES (PTRDIFF_MAX / sizeof(double))
#define KERNELS ff_variant(0)

_Static_assert(sizeof(ff_moments) == FF_MOMENTS_FIELDS * sizeof(double), "a state of pairs");

const char *ff_strerror(int code) {
    switch (code) {
    case FF_OK: return "no error";
    case FF_NOT_FINITE: return "the data hold NaN or infinity: leave those rows out";
    case FF_TOO_FEW_ROWS: return "too few rows: ols needs p + 1, and pca needs k and at least 2";
    case FF_COLLINEAR: return "X is collinear: drop the column that is constant or follows from others";
    case FF_OUT_OF_RANGE: return "a double cannot hold the coefficients: scale X up or y down";
    case FF_NULL_POINTER: return "a pointer is NULL, or a state is not initialised";
    case FF_BAD_SIZE: return "a stride or size is 0 or too large, or sizes do not match";
    case FF_NO_MEMORY: return "out of memory";
    default: return "unknown error code";
    }
}

/* ---- Arrays for the kernels, which only read those that are const here ---- */

static ff_array table(const double *data, size_t n, size_t p, size_t down, size_t across) {
    return (ff_array){(void *)data, 8, {(ptrdiff_t)n, (ptrdiff_t)p},
                      {(ptrdiff_t)(8 * down), (ptrdiff_t)(8 * across)}, FF_REAL};
}

static ff_array series(const double *data, size_t n, size_t stride) {
    return table(data, n, 1, stride, 1);
}

static ff_array factor_of(const ff_scatter *state) {
    return table(state->opaque, FF_FACTOR + state->p, state->p, state->p, 1);
}

static int check_series(const double *data, size_t n, size_t stride) {
    if (n && !data) return FF_NULL_POINTER;
    return stride && stride <= MOST_VALUES / (n ? n : 1) ? FF_OK : FF_BAD_SIZE;
}

static int check_table(const double *data, size_t n, size_t p, size_t down, size_t across) {
    if (!p || p > MOST_COLUMNS || !across || across > MOST_VALUES / p) return FF_BAD_SIZE;
    return check_series(data, n, down);
}

/* `extra` doubles for a routine's results, and then its scratch. The caller frees it. */
static double *workspace(size_t p, bool solving, uint64_t extra, ff_array *scratch) {
    uint64_t length = (uint64_t)KERNELS->work_length((int64_t)p, solving);
    double *memory = extra + length <= MOST_VALUES ? malloc(8 * (size_t)(extra + length)) : NULL;
    if (memory) *scratch = series(memory + extra, (size_t)length, 1);
    return memory;
}

static void hand_over(double *wanted, const double *found, size_t count) {
    if (wanted) memcpy(wanted, found, count * sizeof *found);
}

/* ---- Lines ---- */

int ff_moments_init(ff_moments *state) {
    if (!state) return FF_NULL_POINTER;
    *state = (ff_moments){{0}};
    return FF_OK;
}

int ff_moments_add(ff_moments *state, const double *x, size_t xstride, const double *y,
                   size_t ystride, size_t n) {
    int code = state ? check_series(x, n, xstride) : FF_NULL_POINTER;
    if (code || (code = check_series(y, n, ystride))) return code;
    ff_array own = series(state->opaque, FF_MOMENTS_FIELDS, 1);
    ff_array xs = series(x, n, xstride), ys = series(y, n, ystride);
    KERNELS->moments_add(&own, &xs, &ys, 0, 0);
    return FF_OK;
}

int ff_moments_merge(ff_moments *state, const ff_moments *other) {
    if (!state || !other) return FF_NULL_POINTER;
    ff_array own = series(state->opaque, FF_MOMENTS_FIELDS, 1);
    ff_array added = series(other->opaque, FF_MOMENTS_FIELDS, 1);
    KERNELS->moments_merge(&own, &added);
    return FF_OK;
}

int ff_moments_line(const ff_moments *state, ff_line *out) {
    if (!state || !out) return FF_NULL_POINTER;
    double f[8];
    ff_array own = series(state->opaque, FF_MOMENTS_FIELDS, 1), fields = series(f, 8, 1);
    KERNELS->moments_line(&own, &fields);
    *out = (ff_line){.slope = f[0], .intercept = f[1], .rvalue = f[2], .pvalue = f[3],
                     .slope_stderr = f[4], .intercept_stderr = f[5], .r2 = f[6],
                     .residual_std = f[7], .n = (size_t)state->opaque[FF_COUNT]};
    return FF_OK;
}

int ff_linregress(const double *x, size_t xstride, const double *y, size_t ystride, size_t n,
                  ff_line *out) {
    ff_moments state = {{0}};
    int code = ff_moments_add(&state, x, xstride, y, ystride, n);
    return code ? code : ff_moments_line(&state, out);
}

/* ---- Tables ---- */

int ff_scatter_init(ff_scatter *state, size_t p) {
    if (!state) return FF_NULL_POINTER;
    *state = (ff_scatter){0};
    if (!p || p > MOST_COLUMNS) return FF_BAD_SIZE;
    *state = (ff_scatter){p, calloc(FF_FACTOR + p, p * sizeof(double))};
    return state->opaque ? FF_OK : FF_NO_MEMORY;
}

void ff_scatter_free(ff_scatter *state) {
    if (!state) return;
    free(state->opaque);
    *state = (ff_scatter){0};
}

static bool is_ready(const ff_scatter *state) { return state && state->opaque; }

static int add_rows(ff_scatter *state, ff_array x, const ff_array *y) {
    ff_array own = factor_of(state), scratch;
    double *memory = workspace(state->p, false, 0, &scratch);
    int code = memory ? (int)KERNELS->factor_add(&own, &x, y, &scratch) : FF_NO_MEMORY;
    free(memory);
    return code;
}

int ff_scatter_add(ff_scatter *state, const double *X, size_t row_stride, size_t column_stride,
                   size_t n) {
    if (!is_ready(state)) return FF_NULL_POINTER;
    int code = check_table(X, n, state->p, row_stride, column_stride);
    return code ? code : add_rows(state, table(X, n, state->p, row_stride, column_stride), NULL);
}

int ff_scatter_merge(ff_scatter *state, const ff_scatter *other) {
    if (!is_ready(state) || !is_ready(other)) return FF_NULL_POINTER;
    if (state->p != other->p) return FF_BAD_SIZE;
    ff_array own = factor_of(state), added = factor_of(other), scratch;
    double *memory = workspace(state->p, false, 0, &scratch);
    if (!memory) return FF_NO_MEMORY;
    KERNELS->factor_merge(&own, &added, &scratch);
    free(memory);
    return FF_OK;
}

/* The fit of a state, refined on its rows x and y if there are any. */
static int solve(const ff_scatter *state, ff_array x, ff_array y, ff_model *out) {
    size_t q = state->p, p = q - 1;
    ff_array own = factor_of(state), scratch;
    double last[2], *found = workspace(q, true, 3 * q, &scratch);
    if (!found) return FF_NO_MEMORY;
    ff_array terms = table(found, 3, q, q, 1), quality = series(last, 2, 1);
    int code = (int)KERNELS->factor_ols(&own, &x, &y, &terms, &quality, &scratch);
    if (!code) {
        hand_over(out->coef, found, p);
        hand_over(out->coef_stderr, found + q, p);
        hand_over(out->pvalue, found + 2 * q, p);
        out->intercept = found[p], out->intercept_stderr = found[q + p];
        out->r2 = last[0], out->residual_std = last[1], out->n = (size_t)state->opaque[0];
    }
    free(found);
    return code;
}

int ff_scatter_ols(const ff_scatter *state, ff_model *out) {
    if (!is_ready(state) || !out) return FF_NULL_POINTER;
    return state->p < 2 ? FF_BAD_SIZE : solve(state, series(NULL, 0, 1), series(NULL, 0, 1), out);
}

int ff_scatter_pca(const ff_scatter *state, size_t k, ff_components *out) {
    if (!is_ready(state) || !out) return FF_NULL_POINTER;
    size_t p = state->p;
    if (!k || k > p) return FF_BAD_SIZE;
    ff_array own = factor_of(state), scratch;
    double *found = workspace(p, true, (uint64_t)(4 + k) * p, &scratch);
    if (!found) return FF_NO_MEMORY;
    ff_array fields = table(found, 4, p, p, 1), components = table(found + 4 * p, k, p, p, 1);
    int code = (int)KERNELS->factor_pca(&own, &fields, &components, &scratch);
    if (!code) {
        hand_over(out->mean, found, p);
        hand_over(out->explained_variance, found + p, k);
        hand_over(out->explained_variance_ratio, found + 2 * p, k);
        hand_over(out->singular_values, found + 3 * p, k);
        hand_over(out->components, found + 4 * p, k * p);
        out->n = (size_t)state->opaque[0];
    }
    free(found);
    return code;
}

int ff_ols(const double *X, size_t row_stride, size_t column_stride, const double *y,
           size_t ystride, size_t n, size_t p, ff_model *out) {
    int code = out ? check_table(X, n, p, row_stride, column_stride) : FF_NULL_POINTER;
    if (code || (code = check_series(y, n, ystride))) return code;
    ff_array xs = table(X, n, p, row_stride, column_stride), ys = series(y, n, ystride);
    ff_scatter state;
    code = ff_scatter_init(&state, p + 1);
    if (!code) code = add_rows(&state, xs, &ys);
    if (!code) code = solve(&state, xs, ys, out);
    ff_scatter_free(&state);
    return code;
}

int ff_pca(const double *X, size_t row_stride, size_t column_stride, size_t n, size_t p, size_t k,
           ff_components *out) {
    ff_scatter state;
    int code = ff_scatter_init(&state, p);
    if (!code) code = ff_scatter_add(&state, X, row_stride, column_stride, n);
    if (!code) code = ff_scatter_pca(&state, k, out);
    ff_scatter_free(&state);
    return code;
}
