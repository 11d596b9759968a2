/* fastfit for C and C++: lines, least squares and principal components.
 *
 * Results are those of the Python functions under their default options, and have their names.
 * Offsets, outliers, extreme sizes and near-perfect fits need no care from the caller.
 *
 * A function returns 0, or an error code and then changes no state and no result. Strides count
 * doubles and are at least 1. Nothing is global: any thread may call anything, as long as no two
 * change the same state at once. Each call uses the best instruction set that the CPU has. */
#ifndef FASTFIT_H
#define FASTFIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FF_OK,
    FF_NOT_FINITE,
    FF_TOO_FEW_ROWS,
    FF_COLLINEAR,
    FF_OUT_OF_RANGE,
    FF_NULL_POINTER,
    FF_BAD_SIZE,
    FF_NO_MEMORY
};

/* What a code means, and the remedy. The text is static. */
const char *ff_strerror(int code);

/* ---- Lines. NaN spreads, and a field that the data do not define is NaN. ---- */

typedef struct {
    double slope, intercept, rvalue, pvalue;
#ifdef __GLIBC__ /* elsewhere <stdio.h> may make `stderr` a macro that no field can be named */
    union {
        double slope_stderr, stderr;
    };
#else
    double slope_stderr;
#endif
    double intercept_stderr, r2, residual_std;
    size_t n;
} ff_line;

int ff_linregress(const double *x, size_t xstride, const double *y, size_t ystride, size_t n,
                  ff_line *out);

/* A running state of pairs. It owns no memory, and may be copied. */
typedef struct {
    double opaque[11];
} ff_moments;

int ff_moments_init(ff_moments *state);
int ff_moments_add(ff_moments *state, const double *x, size_t xstride, const double *y,
                   size_t ystride, size_t n);
int ff_moments_merge(ff_moments *state, const ff_moments *other);
int ff_moments_line(const ff_moments *state, ff_line *out);

/* ---- Tables of n rows and p columns: row i, column j is X[i * row_stride + j * column_stride].
 * Point the arrays of a result at your own memory. One that is NULL is not written. ---- */

typedef struct {
    double *coef, *coef_stderr, *pvalue; /* p each */
    double intercept, intercept_stderr, r2, residual_std;
    size_t n;
} ff_model;

typedef struct {
    double *components; /* k rows of p */
    double *explained_variance, *explained_variance_ratio, *singular_values; /* k each */
    double *mean;                                                            /* p */
    size_t n;
} ff_components;

/* y = intercept + X coef. */
int ff_ols(const double *X, size_t row_stride, size_t column_stride, const double *y,
           size_t ystride, size_t n, size_t p, ff_model *out);

/* The first k principal components. */
int ff_pca(const double *X, size_t row_stride, size_t column_stride, size_t n, size_t p, size_t k,
           ff_components *out);

/* A running state of rows. It owns memory from ff_scatter_init until ff_scatter_free. */
typedef struct {
    size_t p;
    double *opaque;
} ff_scatter;

int ff_scatter_init(ff_scatter *state, size_t p);
int ff_scatter_add(ff_scatter *state, const double *X, size_t row_stride, size_t column_stride,
                   size_t n);
int ff_scatter_merge(ff_scatter *state, const ff_scatter *other);
int ff_scatter_ols(const ff_scatter *state, ff_model *out); /* of the last column on the others */
int ff_scatter_pca(const ff_scatter *state, size_t k, ff_components *out);
void ff_scatter_free(ff_scatter *state);

#ifdef __cplusplus
}
#endif
#endif
