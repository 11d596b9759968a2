// Generated from fastfit/kernels/constants.py by csrc/translate.py. Do not edit.
// What kernels and their callers agree on: rows of tables, flags, limits and sizes of scratch.

// squares about the shift over those about the mean: 5 bits may cancel
#define MOST_SHIFT 32.0

// in place of an r that must be summed again
#define DOUBTFUL 2.0

// Classes are far apart if a column's length between them is more than this times that within.
#define FAR 1024.0

// residual squares below this share of y's are the rounding of double-double
#define PERFECT 0x1p-160

// A pivot from sums of products is good to 2**-52 * SIZE. SIZE / PIVOT must stay below this
// for 12 digits, and a regressor's below the second limit for the coefficients to have as many.
#define LITTLE_CANCELLATION 256.0

// A pivot from sums of products is good to 2**-52 * SIZE. SIZE / PIVOT must stay below this
// for 12 digits, and a regressor's below the second limit for the coefficients to have as many.
#define MOST_CANCELLATION 4096.0

// 1 - leverage below this is mostly rounding, and cannot be divided by
#define FULL_LEVERAGE 0x1p-33

// a smaller SXX has lost digits to underflow, and x counts as constant
#define TINY_SQUARES 0x1p-900

#define GRID_STEP 0.03206412825651302

// of a column's squares: what QR itself may have lost
#define FACTOR_ROUNDING 0x1p-88

// spares columns whose spread is near their spacing, such as timestamps
#define MOST_ROUNDING 0x1p-20
