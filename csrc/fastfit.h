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

/* The field of a window after those of a line; and the verdicts of the window kernels. */
enum { FF_STDERR = FF_LINE_FIELDS };
enum { FF_EXTREME = 1, FF_ROUNDED = 2 };
/* The passes of sum_groups. */
enum { FF_LATER_PASS, FF_FIRST_PASS, FF_RESUMED_PASS };

/* The options of fold_series: skip NaN; take logarithms; read the least int64 as NaN. */
enum { FF_SKIP_NAN = 1, FF_LOG_X = 2, FF_LOG_Y = 4, FF_TIME_X = 8, FF_TIME_Y = 16 };

/* The kernels, compiled for one instruction set. */
typedef struct {
    const char *name;

#include "draft/pairs.members"
#include "draft/windows.members"
#include "draft/regressions.members"
#include "draft/labels.members"
#include "draft/matrices.members"
#include "draft/random.members"
#include "draft/curves.members"
} ff_kernels;

/* The variants that this CPU can run, the fastest at rank 0; NULL past the last. */
const ff_kernels *ff_variant(int rank);

/* END DECLARATIONS */

#ifdef __cplusplus
}
#endif
#endif
