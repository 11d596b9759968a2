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

/* What an array holds. Dates count as signed integers. */
enum { FF_REAL, FF_SIGNED, FF_UNSIGNED };

/* An array of up to four axes, with strides in bytes. An absent array is NULL. */
typedef struct {
    void *data;
    ptrdiff_t itemsize;
    ptrdiff_t shape[4];
    ptrdiff_t strides[4];
    int kind;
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

/* The passes of sum_groups. */
enum { FF_LATER_PASS, FF_FIRST_PASS, FF_RESUMED_PASS };

/* The options of fold_series: skip NaN; take logarithms; read the least int64 as NaN. */
enum { FF_SKIP_NAN = 1, FF_LOG_X = 2, FF_LOG_Y = 4, FF_TIME_X = 8, FF_TIME_Y = 16 };

/* The field of a window after those of a line; and the verdicts of the window kernels. */
enum { FF_STDERR = FF_LINE_FIELDS };
enum { FF_EXTREME = 1, FF_ROUNDED = 2 };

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
                       int64_t skip_nan, const ff_array *codes, int64_t offset, int64_t which_pass,
                       const ff_array *sums);
    /* Turn the sums of groups into a table of lines. */
    int64_t (*settle_groups)(const ff_array *sums, const ff_array *lines);
    /* Merge the table others into the table lines. */
    void (*merge_lines)(const ff_array *lines, const ff_array *others);
    /* Fold one series of floats or integers, or of their logarithms, into a line, if it is ordinary. */
    int64_t (*fold_series)(const ff_array *x, const ff_array *y, const ff_array *weights,
                           int64_t options, const ff_array *line);
    /* Tail probabilities of Student's t. */
    void (*student_tails)(const ff_array *t, const ff_array *dof, int64_t side, const ff_array *tails);

    /* ---- Curves ---- */
    /* The pairs whose line is a Gauss-Newton step toward an exponential curve. */
    void (*linearise)(const ff_array *u, const ff_array *y, const ff_array *weights,
                      const ff_array *curves, const ff_array *moving, const ff_array *out);
    /* Judge each curve by its step, and choose the next; returns how many still move. */
    int64_t (*descend)(const ff_array *steps, const ff_array *moving, const ff_array *curves,
                       const ff_array *lines);
    /* Fit run times to overhead + coefficient * term, for each of many terms. */
    void (*fit_terms)(const ff_array *times, const ff_array *terms, double noise, double floor,
                      const ff_array *fits, const ff_array *scratch);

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
    /* Find where each row goes in a sort by group that leaves a gap before each group. */
    void (*place_rows)(const ff_array *codes, int64_t offset, int64_t gap, const ff_array *ends,
                       const ff_array *places);

    /* ---- Regressions ---- */
    /* Take one step of iterative refinement. */
    int64_t (*correct_models)(const ff_array *sums, const ff_array *means, const ff_array *totals,
                              const ff_array *inverses, int64_t factored, const ff_array *models,
                              const ff_array *steps, const ff_array *scratch);
    /* Turn a fit in Chebyshev's basis into one in powers. */
    void (*to_powers)(const ff_array *series, const ff_array *maps, const ff_array *means,
                      const ff_array *totals, const ff_array *inverses, const ff_array *steps,
                      const ff_array *scratch);
    /* Sum, solve and refine each well-posed fit of a batch. */
    int64_t (*fit_members)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t degree,
                           const ff_array *records, const ff_array *scratch);
    /* Sum the products of regressors with each other and with many targets. */
    void (*sum_products)(const ff_array *x, const ff_array *ys, const ff_array *weights,
                         const ff_array *interval, const ff_array *mixes, const ff_array *sums,
                         const ff_array *scratch);
    /* Regress each column of a scatter matrix on those before it. */
    int64_t (*eliminate)(const ff_array *matrices, int64_t factored, const ff_array *totals,
                         const ff_array *means, const ff_array *steps, const ff_array *inverses,
                         const ff_array *scratch);
    /* The pivots and the inverse of one wide scatter matrix. */
    void (*orthogonalise)(const ff_array *matrix, const ff_array *inverse, const ff_array *steps);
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
    /* The same for text with a 32-bit number for each letter. */
    int64_t (*number_letters)(const ff_array *letters, const ff_array *known, const ff_array *used,
                              const ff_array *slots, int64_t seed, const ff_array *codes);
    /* The same for text as Arrow holds it. */
    int64_t (*number_text)(const ff_array *records, const ff_array *buffers, const ff_array *nulls,
                           const ff_array *known, const ff_array *used, const ff_array *slots,
                           int64_t seed, const ff_array *codes);
    /* Replace codes by their entries in a table. */
    void (*renumber)(const ff_array *codes, int64_t offset, const ff_array *table,
                     const ff_array *out);

    /* ---- Matrices ---- */
    /* Means and centred sums of products (or their triangular factor), by member and group. */
    int64_t (*scatter)(const ff_array *x, const ff_array *y, const ff_array *weights,
                       const ff_array *order, const ff_array *starts, int64_t mode,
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
    /* Means by group, and the sums of products within all groups, from unsorted rows. */
    int64_t (*scatter_within)(const ff_array *x, const ff_array *weights, const ff_array *codes,
                              int64_t offset, const ff_array *totals, const ff_array *means,
                              const ff_array *matrices, const ff_array *scratch,
                              const ff_array *offsets);
    /* Merge means and sums of products into others. */
    int64_t (*absorb)(const ff_array *totals, const ff_array *means, const ff_array *matrices,
                      const ff_array *more_totals, const ff_array *more_means,
                      const ff_array *more_matrices, const ff_array *scratch);
    /* Whether small scatter matrices are far enough from singular. */
    int64_t (*resolves)(const ff_array *matrices, double share, const ff_array *scratch);
    /* Fisher's discriminants of small, regular problems. */
    int64_t (*discriminate)(const ff_array *counts, const ff_array *weights, const ff_array *means,
                            const ff_array *matrices, double shrinkage, double ddof,
                            const ff_array *priors, const ff_array *n, const ff_array *centres,
                            const ff_array *axes, const ff_array *scores, const ff_array *lengths,
                            const ff_array *scratch);
    /* The place of each row's largest logit. */
    void (*largest_places)(const ff_array *logits, const ff_array *places);
    /* Logits become probabilities. */
    void (*softmax)(const ff_array *logits, const ff_array *scratch);
    /* Centred columns of few rows: their products row by row, or mixes of the rows. */
    int64_t (*wide_products)(const ff_array *x, const ff_array *weights, const ff_array *mixes,
                             const ff_array *means, const ff_array *lengths, const ff_array *out,
                             const ff_array *scratch);
    /* Steps of Lanczos' method, with two vectors at a time. */
    int64_t (*extend_basis)(const ff_array *matrix, int64_t start, int64_t stop,
                            const ff_array *basis, const ff_array *terms);
    /* Means and sums of products of many short, narrow members. */
    int64_t (*scatter_short)(const ff_array *x, const ff_array *means, const ff_array *matrices,
                             const ff_array *scratch);
    /* The triangular factor of rows as they are. */
    void (*triangulate)(const ff_array *rows, const ff_array *factors, const ff_array *scratch);

    /* ---- Random numbers ---- */
    /* Philox4x32-10 of consecutive counters. */
    void (*philox)(int64_t key, int64_t position, int64_t stream, int64_t repeat, const ff_array *out);
    /* The mean and centred sum of squares of samples of standard normals. */
    void (*draw_normals)(int64_t key, const ff_array *sizes, int64_t first, int64_t start, int64_t stop,
                         const ff_array *out);
    /* Standard normals. */
    void (*fill_normals)(int64_t key, const ff_array *out);
    /* The state that NumPy's SeedSequence makes of a seed. */
    void (*mix_seed)(int64_t count, const ff_array *state);
    /* The distances of fitted normal laws from the standard one. */
    void (*score_fits)(int64_t metric, const ff_array *sizes, double guess, double unit,
                       const ff_array *scores);
    /* Their expectations over all samples of one size. */
    void (*expect_scores)(int64_t metric, double n, double guess, const ff_array *rule, const ff_array *out);
    /* The centred sums of pairs drawn with replacement. */
    void (*resample_pairs)(int64_t key, int64_t stream, int64_t first, const ff_array *pairs,
                           const ff_array *counts, const ff_array *sums);
    /* The products of x with shuffles of a pool. */
    void (*shuffle_products)(int64_t key, int64_t stream, int64_t first, const ff_array *x,
                             const ff_array *pool, const ff_array *out);
    /* How many correlations are at most, and at least, a bound. */
    void (*count_tails)(const ff_array *values, double low, double high, const ff_array *out);
    /* The largest magnitude, or NaN if a value is not finite. */
    double (*largest_magnitude)(const ff_array *values);
    /* (values 2^exponent - origin - mean) factor. */
    void (*rescale_values)(const ff_array *values, int64_t exponent, double origin, double mean,
                           double factor, const ff_array *out);
    /* The centred sums of pairs. */
    void (*centre_pairs)(const ff_array *pairs, const ff_array *sums);
    /* Those sums without each pair in turn. */
    int64_t (*leave_each_out)(const ff_array *pairs, const ff_array *sums, const ff_array *out);
    /* The mean and central moments of each series. */
    void (*tally_values)(const ff_array *values, const ff_array *out);
} ff_kernels;

/* The variants that this CPU can run, the fastest at rank 0; NULL past the last. */
const ff_kernels *ff_variant(int rank);

/* END DECLARATIONS */

#ifdef __cplusplus
}
#endif
#endif
