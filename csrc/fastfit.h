/* fastfit's kernels: serial, free of allocation and of global state, and safe in any thread.
 *
 * Every kernel fills buffers that the caller owns. fastfit/kernels/contract gives the shapes and
 * the meaning of each argument, edges included. */
#ifndef FASTFIT_H
#define FASTFIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* BEGIN DECLARATIONS (setup.py hands this part to cffi) */

/* An array of up to four axes, with strides in bytes. An absent array is NULL. */
typedef struct {
    void *data;
    ptrdiff_t itemsize;
    ptrdiff_t shape[4];
    ptrdiff_t strides[4];
} ff_array;

/* The rows of a table of lines, which has one column per series. */
enum {
    FF_COUNT, FF_WEIGHT, FF_X, FF_X_LOW, FF_Y, FF_Y_LOW, FF_SXX, FF_TILT, FF_RSS,
    FF_SLOPE, FF_INTERCEPT, FF_RVALUE, FF_LINE_FIELDS
};

/* The sums of one group of pairs: the line that they are taken around, then the sums. */
enum {
    FF_AIM_X, FF_AIM_Y, FF_AIM_TILT,
    FF_SUM_1, FF_SUM_W, FF_SUM_U, FF_SUM_V, FF_SUM_UU, FF_SUM_UV, FF_SUM_VV, FF_SUM_FIELDS
};

/* The bits of a verdict: sums may be out of range; some group must be summed again. */
enum { FF_SUSPECT = 1, FF_UNSETTLED = 2 };

/* The kernels, compiled for one instruction set. */
typedef struct {
    const char *name;

    /* ---- Pairs ---- */
    /* Fold the pairs of each row of x and y into a table of lines. */
    int64_t (*fold_along)(const ff_array *x, const ff_array *y, const ff_array *weights,
                          int64_t skip_nan, const ff_array *lines);
    /* The same for each column. */
    int64_t (*fold_across)(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t skip_nan, const ff_array *lines);
    /* Add each pair to the sums of its group. */
    void (*sum_groups)(const ff_array *x, const ff_array *y, const ff_array *weights,
                       int64_t skip_nan, const ff_array *codes, int64_t offset, int64_t first_pass,
                       const ff_array *sums);
    /* Turn the sums of groups into a table of lines. */
    int64_t (*settle_groups)(const ff_array *sums, const ff_array *lines);
    /* Merge the table others into the table lines. */
    void (*merge_lines)(const ff_array *lines, const ff_array *others);

    /* ---- Windows ---- */
    /* Fit a line to the trailing window of each position in some runs. */
    int64_t (*roll)(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array *runs,
                    int64_t span, int64_t lag, const ff_array *cores, int64_t min_count,
                    int64_t fields, const ff_array *out, const ff_array *scratch);
    /* Fit one line to each run. */
    int64_t (*sum_runs)(const ff_array *x, const ff_array *y, const ff_array *lows,
                        const ff_array *runs, const ff_array *lines, const ff_array *scratch);
    /* Merge the lines of the runs that come before each run. */
    void (*roll_lines)(const ff_array *lines, const ff_array *firsts, const ff_array *cores);
    /* Sort row numbers by their group. */
    void (*sort_rows)(const ff_array *codes, int64_t offset, const ff_array *bounds,
                      const ff_array *order);

    /* ---- Regressions ---- */
    /* Take one step of iterative refinement. */
    int64_t (*correct_models)(const ff_array *sums, const ff_array *means, const ff_array *totals,
                              const ff_array *inverses, int64_t factored, const ff_array *models,
                              const ff_array *steps, const ff_array *scratch);
    /* Turn a fit in Chebyshev's basis into one in powers. */
    void (*to_powers)(const ff_array *series, const ff_array *maps, const ff_array *means,
                      const ff_array *totals, const ff_array *inverses, const ff_array *steps,
                      const ff_array *scratch);
    /* Sum, solve and refine one well-posed fit. */
    int64_t (*fit_rows)(const ff_array *x, const ff_array *y, const ff_array *weights, double middle,
                        const ff_array *scales, const ff_array *table, const ff_array *scratch);
    /* Regress each column of a scatter matrix on those before it. */
    int64_t (*eliminate)(const ff_array *matrices, int64_t factored, const ff_array *totals,
                         const ff_array *means, const ff_array *steps, const ff_array *inverses,
                         const ff_array *scratch);
    /* Sum a model's residuals, and their products with the columns, in double-double. */
    void (*sum_residuals)(const ff_array *x, const ff_array *y, const ff_array *weights,
                          const ff_array *centres, const ff_array *scales, const ff_array *models,
                          const ff_array *sums, const ff_array *scratch);

    /* ---- Labels ---- */
    /* The least and the greatest of some integers. */
    void (*integer_range)(const ff_array *values, const ff_array *ends);
    /* Number keys in the order of their first appearance; returns how many found room. */
    int64_t (*number_keys)(const ff_array *keys, const ff_array *known, const ff_array *used,
                           const ff_array *slots, int64_t seed, const ff_array *codes);
    /* Cut text into pieces and pad each to one width. */
    void (*pad_text)(const ff_array *text, const ff_array *lengths, const ff_array *filler,
                     const ff_array *keys);

    /* ---- Matrices ---- */
    /* Means and centred sums of products (or their triangular factor), by member and group. */
    int64_t (*scatter)(const ff_array *x, const ff_array *y, const ff_array *weights,
                       const ff_array *order, const ff_array *starts, int64_t factored,
                       const ff_array *totals, const ff_array *means, const ff_array *matrices,
                       const ff_array *scratch, const ff_array *offsets);
    /* Eigenvalues and eigenvectors of many small scatter matrices. */
    void (*decompose)(const ff_array *matrices, int64_t factored, const ff_array *values,
                      const ff_array *vectors, const ff_array *scratch);
    /* The largest eigenvalues of symmetric matrices, with their eigenvectors. */
    int64_t (*largest_eigenpairs)(const ff_array *matrices, const ff_array *values,
                                  const ff_array *vectors, const ff_array *scratch);
    /* The sign rule of principal axes. */
    void (*orient)(const ff_array *vectors);
    /* Centred rows times a matrix. */
    int64_t (*project)(const ff_array *x, const ff_array *centres, const ff_array *axes,
                       const ff_array *offsets, const ff_array *out, const ff_array *scratch);

    /* ---- Random numbers ---- */
    /* Philox4x32-10 of consecutive counters. */
    void (*philox)(int64_t key, int64_t position, int64_t stream, int64_t repeat, const ff_array *out);
    /* The mean and centred sum of squares of samples of standard normals. */
    void (*draw_normals)(int64_t key, const ff_array *sizes, int64_t first, int64_t start, int64_t stop,
                         const ff_array *out);
    /* The summed absolute difference between normal densities and the truth, on a grid. */
    void (*grid_distances)(const ff_array *means, const ff_array *deviations, const ff_array *truth,
                           double step, const ff_array *out);
    /* The centred sums of pairs drawn with replacement. */
    void (*resample_pairs)(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
                           const ff_array *counts, const ff_array *sums);
    /* The products of x with shuffles of a pool. */
    void (*shuffle_products)(int64_t key, int64_t stream, int64_t first, const ff_array *x,
                             const ff_array *pool, const ff_array *out);
} ff_kernels;

/* The variants that this CPU can run, the fastest at rank 0; NULL past the last. */
const ff_kernels *ff_variant(int rank);

/* END DECLARATIONS */

#ifdef __cplusplus
}
#endif
#endif
