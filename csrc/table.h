/* The private table of kernels: serial, free of allocation and of global state, and safe in any thread.
 *
 * generated/api.h lists them, each with its shapes and the meaning of its arguments. A kernel fills
 * buffers that its caller owns, and checks nothing. Arrays are aligned and in native byte order.
 * Their last axis is contiguous unless stated; other strides may be anything, also 0 or negative.
 * "real" means float32 or float64, "integer" int32 or int64, and "number" any of the four.
 * fastfit/kernels/constants.py gives the sizes of scratch. */
#ifndef FF_TABLE_H
#define FF_TABLE_H

#include <stddef.h>
#include <stdint.h>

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

#include "generated/api.h"

/* The variants that this CPU can run, the fastest at rank 0; NULL past the last. */
const ff_kernels *ff_variant(int rank);

#endif
