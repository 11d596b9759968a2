"""What kernels and their callers agree on: rows of tables, flags, limits and sizes of scratch."""

from functools import cache

import numpy as np

# ---- Pairs ----

COUNT, WEIGHT = 0, 1  # pairs, and the sum of their weights
X, X_LOW, Y, Y_LOW = 2, 3, 4, 5  # the means, in double-double
SXX, RAW_SLOPE, RSS = 6, 7, 8  # sum w (x - mean)^2, the slope (0 for constant x), sum w residual^2
SLOPE, INTERCEPT, RVALUE = 9, 10, 11  # derived from the rows above; NaN where undefined
LINE_FIELDS = 12

# The sums of one series: its shift, then the sums of 1, w, w u, w v, w u u, w u v and w v v.
SHIFT_X, SHIFT_Y, SHIFT_SLOPE, SUM_1, SUM_W, SUM_U, SUM_V, SUM_UU, SUM_UV, SUM_VV = range(10)
SUM_FIELDS = 10

# Bits of a kernel's status.
SUSPECT = 1  # some x, y or weight is NaN, all zero, or of a size beyond 2**+-200
UNSETTLED = 2  # some group must be summed again

# The passes of sum_groups.
LATER_PASS, FIRST_PASS, RESUMED_PASS = range(3)

# The options of fold_series: skip NaN; take logarithms; read the least int64 (NaT) as NaN.
SKIP_NAN, LOG_X, LOG_Y, TIME_X, TIME_Y = 1, 2, 4, 8, 16

TINY_SQUARES = 2.0**-900  # a smaller SXX has lost digits to underflow, and x counts as constant
MOST_PASSES = 24  # each pass gains 15 digits, so this spans the range of float64


# ---- Curves ----

# A row of `searches` is one curve's search: these numbers, vectors of p values, and a triangle.
PHASE = 0
POINTS = 1  # that count
COST = 2  # the sum of squares at the best point; at the end, the residual standard deviation
FREEDOM = 3  # at the end: the points less the parameters that they determine
RESIDUAL_UNIT, Y_LENGTH = 4, 5  # residuals are multiplied by the first, and y then has this length
RADIUS, STEP_LENGTH = 6, 7  # of the trust region, and of the step on trial
PROMISE = 8  # by how much that step should lower the cost
GAIN, LAST_GAIN = 9, 10  # the same for a whole Gauss-Newton step, from here and from the last point
BLUR = 11  # the length of the residuals' rounding errors
TRIALS, REPEATS = 12, 13  # how often the model was linearised, and how often in one place
IS_CUT, WAS_CUT = 14, 15  # whether a bound shortened the step on trial, and the last one taken
IS_REPEAT = 16  # whether the trial is the best point itself
IS_ACCURATE = 17  # whether the best point's Jacobian is good enough to end on
SEARCH_FIELDS = 18
BEST, ERRORS = 0, 1  # two of the vectors: the parameters and, at the end, their standard errors
SEARCH_VECTORS = 8

# The phases. Differences are first taken to one side, and near the end to two.
NEW, ONE_SIDED, TWO_SIDED, STOPPED, CONVERGED = range(5)

CURVE_BLOCK = 128  # points whose Jacobian is held at a time

# What fit_laws finds of y = factor * exp(rate * (u - anchor)) + offset, and the root of its
# covariance: three changes of (factor, rate, offset) whose outer products add up to it.
LAW_POINTS, LAW_CONVERGED, LAW_SPAN, LAW_ANCHOR = range(4)
LAW_FACTOR, LAW_RATE, LAW_OFFSET, LAW_ROOT = range(4, 8)
LAW_FIELDS = LAW_ROOT + 9


# ---- Rolling windows ----

START, LENGTH, HISTORY, LAG = range(4)
# A window's further rows: the standard error of the slope, and the residual of its last row.
STDERR, RESIDUAL_ROW = LINE_FIELDS, LINE_FIELDS + 1

EXTREME = 1  # lines may be wrong that hold a finite value other than 0 beyond 2**+-ORDINARY
ROUNDED = 2  # the kernel stopped at an integer of 2**53 or more in size
ORDINARY = 150

LINE_SUMS = 8  # the numbers that stand for a line of unweighted pairs


def scratch_length(span: int, longest: int, fields: int) -> int:
    """For windows of `span` rows, runs of `longest` positions at most, and so many fields."""
    return 8 * (4 * (span + longest) + LINE_SUMS * (min(span, longest) + 2) + fields * longest)


def factor_length(q: int) -> int:
    """The numbers that stand for a weighted fit of q columns, y included."""
    return 4 + 2 * q + q * (q + 1) // 2


def factor_scratch(q: int, deepest: int, longest: int, fields: int) -> np.ndarray:
    """For runs with so much history and so many positions at most, and so many rows of results."""
    planes = (2 * q + 1) * (deepest + longest) + (fields + 1) * longest
    return np.empty(8 * (4 * q + (deepest + 4) * factor_length(q) + planes + 1))


# ---- Labels ----

WIDEST_KEY = 64  # bytes, of a key that a kernel makes from text


# ---- Matrices ----

PANEL_ROWS = 128  # the rows that are centred and summed at a time
PROJECT_ROWS = 32  # and those that are projected at a time
SOFTMAX_ROWS = 64
# Sums of magnitudes within 2**-RANGE and 2**RANGE can be raised to the fourth power.
RANGE = 190
# Classes are far apart if a column's length between them is more than this times that within.
FAR = 2.0**10
FACTORED, OMIT = 1, 2  # the bits of the mode of `scatter`


def padded(length: int) -> int:
    """A length in whole vectors of the widest kind."""
    return (length + 7) & -8


def scatter_scratch(p: int, groups: int = 0) -> np.ndarray:
    """Also for `tsqr_update`; `scatter_within` needs room for its groups."""
    width = padded(p)
    return np.empty(width * (width + PANEL_ROWS + 8 + 2 * groups) + 8)


def per_lane_scratch(n: int, p: int) -> np.ndarray:
    return np.empty(8 * (n * p + 1))


def wide_scratch(n: int) -> np.ndarray:
    return np.empty(padded(n) * (padded(n) + 2 * PANEL_ROWS + 10) + 8)


def decompose_scratch(p: int) -> np.ndarray:
    return np.empty(8 * (2 * p * p + 2 * p + 1))


def discriminate_scratch(p: int) -> np.ndarray:
    return np.empty(8 * (2 * p * p + 6 * p + 1))


def softmax_scratch(classes: int) -> np.ndarray:
    return np.empty(SOFTMAX_ROWS * classes + 8)


def project_scratch(p: int, k: int) -> np.ndarray:
    return np.empty((padded(p) + PROJECT_ROWS) * (padded(k) + PROJECT_ROWS))


# ---- Correlation matrices ----

# Of a column's deviations d from its shift, over some rows: the sums of w d, w d d, 1 and w.
# A table of them may end before MASS, if there are no weights.
FIRST, SECOND, PRESENT, MASS = range(4)
REACH, COLUMN_TOTALS = 4, 5  # the sum of sqrt(w) |d|; infinity if some term is out of range
R, SHARED, SPREAD = range(3)  # of a pair: r, its rows, and the product of its standard deviations
DOUBTFUL = 2.0  # in place of an r that must be summed again
MOST_SHIFT = 32.0  # squares about the shift over those about the mean: 5 bits may cancel
PAIR_ROWS = 208  # that are packed at a time: a few strips of them stay in the L1 cache


def pairs_scratch(n: int, columns: int, gappy: bool) -> np.ndarray:
    """For `sum_pairs`, with so many padded columns in x and y together."""
    return np.empty(columns * ((1 + gappy) * (min(n, PAIR_ROWS) + 1) + COLUMN_TOTALS) + 8)


# ---- Least squares in several variables ----

PIVOT, EXPLAINED = 0, 1  # the column's residual sum of squares, and the rest of its squares
SIZE = 2  # the squares of all the terms that cancel to give the residual
COEF = 3  # y's coefficients, and last its intercept
VARIANCE = 4  # theirs, for a residual variance of 1
STEP_ROWS = 5
# A table of products has a row for each regressor, and then these.
SQUARES, MEAN, LOW, TOTALS, PRODUCT_ROWS = -4, -3, -2, -1, 4
# The record of a finished fit: the rows used, y's PIVOT and EXPLAINED, and from TERMS on COEF and
# then VARIANCE, each with the intercept first. It ends with the high and the low parts of the
# means; or, for a polynomial, with its series in T[1] to T[p] and 1, and the INTERVAL numbers of
# t = (x - high - low) * scale * boost.
USED, RESIDUAL, MODELLED, TERMS = 0, 1, 2, 3
INTERVAL = 4

# A pivot from sums of products is good to 2**-52 * SIZE. SIZE / PIVOT must stay below this
# for 12 digits, and a regressor's below the second limit for the coefficients to have as many.
MOST_CANCELLATION, LITTLE_CANCELLATION = 2.0**12, 2.0**8
PERFECT = 2.0**-160  # residual squares below this share of y's are the rounding of double-double
FACTOR_ROUNDING = 2.0**-88  # of a column's squares: what QR itself may have lost
MOST_ROUNDING = 2.0**-20  # spares columns whose spread is near their spacing, such as timestamps
MOST_REFINEMENTS = 12
FULL_LEVERAGE = 2.0**-33  # 1 - leverage below this is mostly rounding, and cannot be divided by
PER_LANE_VALUES = 1024  # the most in a member, with y and the weights, that gets only one lane


def ldl_scratch(q: int) -> np.ndarray:
    return np.empty(8 * (q * (q + STEP_ROWS + 4) + 1))


def residual_scratch(q: int) -> np.ndarray:
    """Also for `correct_models` and `to_powers`."""
    return np.empty(8 * (4 * q + 1))


def scores_scratch(q: int) -> np.ndarray:
    return np.empty((q + 1) * 136 + 8)


def products_length(p: int, k: int) -> int:
    """Of the scratch for `cross_products`."""
    return padded(p + k + 1) * (2 * p + 11) + (p + 10) * 136 + 8


@cache
def fit_length(q: int, b: int) -> int:
    """Of the scratch for `fit_members`. It is the same for any b from 8 on."""
    shared = max(products_length(q - 1, 1), len(ldl_scratch(q)))
    if b >= 8:
        shared = max(shared, 8 * (q * (q + 4) + 2 * PER_LANE_VALUES + 1))
    return shared + 4 * q + 2 + min(b, 8) * (q * (2 * q + 10) + 8)


def record_length(q: int, is_polynomial: int) -> int:
    return TERMS + (3 * q + INTERVAL if is_polynomial else 4 * q)


# ---- Routines ----

X_UNIT, Y_UNIT, MOMENTS_FIELDS = 9, 10, 11  # a running state of pairs has these after RSS
# The rows of a running state of rows: their count, and of each column its unit, its mean in two
# parts, and from FACTOR on its part of R.
ROWS, UNITS, HIGHS, LOWS, FACTOR = range(5)


# ---- Monte Carlo ----

METRICS = ("grid", "l1", "ks")  # a kernel takes a metric's place in this list
GRID_POINTS, GRID_STEP = 500, 16 / 499


# ---- Growth laws ----

TAIL = 4  # degrees of freedom of the upper tail
PRIOR_SIZES = 3  # the noise between runs counts as this many residuals
REWEIGHTINGS = 8


# The rows of a table of fits, which has one column per term.
OVERHEAD, COEFFICIENT = 0, 1  # neither is negative
SCALE = 2  # of r
SCORE = 3  # -2 log(likelihood); infinity for a hopeless term
RESIDUALS = 4  # r, one row per size
