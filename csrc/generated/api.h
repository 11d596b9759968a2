// Generated from fastfit/kernels by csrc/translate.py. Do not edit.
// Part of table.h.

enum {
    // pairs, and the sum of their weights
    FF_COUNT = 0, FF_WEIGHT = 1,
    // the means, in double-double
    FF_X = 2, FF_X_LOW = 3, FF_Y = 4, FF_Y_LOW = 5,
    // sum w (x - mean)^2, the slope (0 for constant x), sum w residual^2
    FF_SXX = 6, FF_RAW_SLOPE = 7, FF_RSS = 8,
    // derived from the rows above; NaN where undefined
    FF_SLOPE = 9, FF_INTERCEPT = 10, FF_RVALUE = 11,
    FF_LINE_FIELDS = 12,
    // The sums of one series: its shift, then the sums of 1, w, w u, w v, w u u, w u v and w v v.
    FF_SHIFT_X = 0, FF_SHIFT_Y = 1, FF_SHIFT_SLOPE = 2, FF_SUM_1 = 3, FF_SUM_W = 4, FF_SUM_U = 5,
            FF_SUM_V = 6, FF_SUM_UU = 7, FF_SUM_UV = 8, FF_SUM_VV = 9,
    FF_SUM_FIELDS = 10,
    // Bits of a kernel's status.
    // some x, y or weight is NaN, all zero, or of a size beyond 2**+-200
    FF_SUSPECT = 1,
    // some group must be summed again
    FF_UNSETTLED = 2,
    // The passes of sum_groups.
    FF_LATER_PASS = 0, FF_FIRST_PASS = 1, FF_RESUMED_PASS = 2,
    // The options of fold_series: skip NaN; take logarithms; read the least int64 (NaT) as NaN.
    FF_SKIP_NAN = 1, FF_LOG_X = 2, FF_LOG_Y = 4, FF_TIME_X = 8, FF_TIME_Y = 16,
    // each pass gains 15 digits, so this spans the range of float64
    FF_MOST_PASSES = 24,
    // A row of `searches` is one curve's search: these numbers, vectors of p values, and a triangle.
    FF_PHASE = 0,
    // that count
    FF_POINTS = 1,
    // the sum of squares at the best point; at the end, the residual standard deviation
    FF_COST = 2,
    // at the end: the points less the parameters that they determine
    FF_FREEDOM = 3,
    // residuals are multiplied by the first, and y then has this length
    FF_RESIDUAL_UNIT = 4, FF_Y_LENGTH = 5,
    // of the trust region, and of the step on trial
    FF_RADIUS = 6, FF_STEP_LENGTH = 7,
    // by how much that step should lower the cost
    FF_PROMISE = 8,
    // the same for a whole Gauss-Newton step, from here and from the last point
    FF_GAIN = 9, FF_LAST_GAIN = 10,
    // the length of the residuals' rounding errors
    FF_BLUR = 11,
    // how often the model was linearised, and how often in one place
    FF_TRIALS = 12, FF_REPEATS = 13,
    // whether a bound shortened the step on trial, and the last one taken
    FF_IS_CUT = 14, FF_WAS_CUT = 15,
    // whether the trial is the best point itself
    FF_IS_REPEAT = 16,
    // whether the best point's Jacobian is good enough to end on
    FF_IS_ACCURATE = 17,
    FF_SEARCH_FIELDS = 18,
    // two of the vectors: the parameters and, at the end, their standard errors
    FF_BEST = 0, FF_ERRORS = 1,
    FF_SEARCH_VECTORS = 8,
    // The phases. Differences are first taken to one side, and near the end to two.
    FF_NEW = 0, FF_ONE_SIDED = 1, FF_TWO_SIDED = 2, FF_STOPPED = 3, FF_CONVERGED = 4,
    // points whose Jacobian is held at a time
    FF_CURVE_BLOCK = 128,
    // What fit_laws finds of y = factor * exp(rate * (u - anchor)) + offset, and the root of its
    // covariance: three changes of (factor, rate, offset) whose outer products add up to it.
    FF_LAW_POINTS = 0, FF_LAW_CONVERGED = 1, FF_LAW_SPAN = 2, FF_LAW_ANCHOR = 3,
    FF_LAW_FACTOR = 4, FF_LAW_RATE = 5, FF_LAW_OFFSET = 6, FF_LAW_ROOT = 7,
    FF_LAW_FIELDS = 16,
    FF_START = 0, FF_LENGTH = 1, FF_HISTORY = 2, FF_LAG = 3,
    // A window's further rows: the standard error of the slope, and the residual of its last row.
    FF_STDERR = 12, FF_RESIDUAL_ROW = 13,
    // lines may be wrong that hold a finite value other than 0 beyond 2**+-ORDINARY
    FF_EXTREME = 1,
    // the kernel stopped at an integer of 2**53 or more in size
    FF_ROUNDED = 2,
    FF_ORDINARY = 150,
    // the numbers that stand for a line of unweighted pairs
    FF_LINE_SUMS = 8,
    // bytes, of a key that a kernel makes from text
    FF_WIDEST_KEY = 64,
    // the rows that are centred and summed at a time
    FF_PANEL_ROWS = 128,
    // and those that are projected at a time
    FF_PROJECT_ROWS = 32,
    FF_SOFTMAX_ROWS = 64,
    // Sums of magnitudes within 2**-RANGE and 2**RANGE can be raised to the fourth power.
    FF_RANGE = 190,
    // the bits of the mode of `scatter`
    FF_FACTORED = 1, FF_OMIT = 2,
    // Of a column's deviations d from its shift, over some rows: the sums of w d, w d d, 1 and w.
    // A table of them may end before MASS, if there are no weights.
    FF_FIRST = 0, FF_SECOND = 1, FF_PRESENT = 2, FF_MASS = 3,
    // the sum of sqrt(w) |d|; infinity if some term is out of range
    FF_REACH = 4, FF_COLUMN_TOTALS = 5,
    // of a pair: r, its rows, and the product of its standard deviations
    FF_R = 0, FF_SHARED = 1, FF_SPREAD = 2,
    // that are packed at a time: a few strips of them stay in the L1 cache
    FF_PAIR_ROWS = 208,
    // the column's residual sum of squares, and the rest of its squares
    FF_PIVOT = 0, FF_EXPLAINED = 1,
    // the squares of all the terms that cancel to give the residual
    FF_SIZE = 2,
    // y's coefficients, and last its intercept
    FF_COEF = 3,
    // theirs, for a residual variance of 1
    FF_VARIANCE = 4,
    FF_STEP_ROWS = 5,
    // A table of products has a row for each regressor, and then these.
    FF_SQUARES = -4, FF_MEAN = -3, FF_LOW = -2, FF_TOTALS = -1, FF_PRODUCT_ROWS = 4,
    // The record of a finished fit: the rows used, y's PIVOT and EXPLAINED, and from TERMS on COEF and
    // then VARIANCE, each with the intercept first. It ends with the high and the low parts of the
    // means; or, for a polynomial, with its series in T[1] to T[p] and 1, and the INTERVAL numbers of
    // t = (x - high - low) * scale * boost.
    FF_USED = 0, FF_RESIDUAL = 1, FF_MODELLED = 2, FF_TERMS = 3,
    FF_INTERVAL = 4,
    FF_MOST_REFINEMENTS = 12,
    // the most in a member, with y and the weights, that gets only one lane
    FF_PER_LANE_VALUES = 1024,
    // a running state of pairs has these after RSS
    FF_X_UNIT = 9, FF_Y_UNIT = 10, FF_MOMENTS_FIELDS = 11,
    // The rows of a running state of rows: their count, and of each column its unit, its mean in two
    // parts, and from FACTOR on its part of R.
    FF_ROWS = 0, FF_UNITS = 1, FF_HIGHS = 2, FF_LOWS = 3, FF_FACTOR = 4,
    FF_GRID_POINTS = 500,
    // degrees of freedom of the upper tail
    FF_TAIL = 4,
    // the noise between runs counts as this many residuals
    FF_PRIOR_SIZES = 3,
    FF_REWEIGHTINGS = 8,
    // The rows of a table of fits, which has one column per term.
    // neither is negative
    FF_OVERHEAD = 0, FF_COEFFICIENT = 1,
    // of r
    FF_SCALE = 2,
    // -2 log(likelihood); infinity for a hopeless term
    FF_SCORE = 3,
    // r, one row per size
    FF_RESIDUALS = 4,
};

// The kernels, compiled for one instruction set.
typedef struct {
    const char *name;

    // R of each pair from the sums of `sum_pairs` and, if those have gaps, SHARED and SPREAD.
    //
    // out: (1 or 3, p, q), with contiguous rows. r is NaN for fewer than `least` rows.
    // mirror: gets the transposes, unless it has no fields. It is `out` if x is the `same` as y.
    // Returns 1 if some r is DOUBTFUL.
    // x_totals: float64; y_totals: float64; products: float64; of_x: float64; of_y: float64; out:
    // float64; mirror: float64
    int64_t (*finish_pairs)(const ff_array *x_totals, const ff_array *y_totals, const ff_array
            *products, const ff_array *of_x, const ff_array *of_y, int64_t same, double least, const
            ff_array *out, const ff_array *mirror);

    // out (3, pairs) = R, SHARED and SPREAD of the ranks that x[first] and y[second] have within
    // their common rows. Counting the rows at each rank takes the place of sorting.
    //
    // x (p, n), y (q, n): ranks from 1, ties averaged, and NaN for a gap; with contiguous rows.
    // counts: 2 n + 2 zeros. scratch: as long.
    // x: real; y: real; firsts: int64; seconds: int64; out: float64; counts: int64; scratch: float64
    void (*rerank_pairs)(const ff_array *x, const ff_array *y, const ff_array *firsts, const
            ff_array *seconds, const ff_array *out, const ff_array *counts, const ff_array
            *scratch);

    // Offer a tile of a matrix, from row `top` and column `left` on, to the heaps of its rows.
    //
    // r: with contiguous rows. If `mutual`, only pairs above the diagonal count, for both members.
    // heaps: (3, p, k), the r, n and number of each partner; 0, 0 and infinity where there is none.
    // floors: (p,), the least |r| that a heap takes. Of equal partners the first is the stronger.
    // r: float64; n: float64; heaps: float64; floors: float64
    void (*keep_strongest)(const ff_array *r, const ff_array *n, int64_t top, int64_t left, int64_t
            mutual, const ff_array *heaps, const ff_array *floors);

    // Add up the deviations d of x (n, p) and y (n, q), with free strides, from their shifts.
    //
    // weights: (n,) or, for none, (0,). Weight 0 skips a row. The sums are padded and contiguous:
    // x_totals (COLUMN_TOTALS, p), y_totals (COLUMN_TOTALS, q): of each column over its own rows.
    // products (p, q): of w d d.
    // of_x (fields, q, p), of_y (fields, p, q): FIRST to PRESENT, or with weights to MASS, of the
    //     columns in the last axis, over the rows of their partners. With no fields, NaN is no gap.
    //
    // If x is the `same` as y, its totals and of_x are not touched, nor the lower squares of products.
    // x: real; y: real; weights: float64; x_shifts: float64; y_shifts: float64; x_totals: float64;
    // y_totals: float64; products: float64; of_x: float64; of_y: float64; scratch: float64
    void (*sum_pairs)(const ff_array *x, const ff_array *y, const ff_array *weights, const ff_array
            *x_shifts, const ff_array *y_shifts, int64_t same, const ff_array *x_totals, const
            ff_array *y_totals, const ff_array *products, const ff_array *of_x, const ff_array
            *of_y, const ff_array *scratch);

    // Fit each row of u and y (m, n), into a row of `out` (m, LAW_FIELDS).
    //
    // The roots of the weights are at most 1, and 0 for a point to skip. At u = -inf, the logarithm
    // of 0, the curve is its offset.
    // u: float64; y: float64; roots: float64; out: float64
    void (*fit_laws)(const ff_array *u, const ff_array *y, const ff_array *roots, int64_t
            has_offset, const ff_array *out);

    // Take the model's values[:, k] at trials[:, :, curves[k]], and write the next trials.
    //
    // Returns how many of these curves are still in the phase that they were in.
    //
    // y, roots: (m, n); a root of a weight is 0 for a point to skip. bounds: (2, p).
    // trials: (p, 2 p + 1, m). A ONE_SIDED curve needs the values at the first p + 1, and a TWO_SIDED
    //     one at all. A NEW one needs none: its row of `searches` is zeros, but for its start in BEST.
    // scratch: q (4 q + 6 + 2 LANES + CURVE_BLOCK) + 8 values, with q = p + 1.
    // values: float64; curves: int64; y: float64; roots: float64; bounds: float64; searches: float64;
    // trials: float64; scratch: float64
    int64_t (*step_curves)(const ff_array *values, const ff_array *curves, const ff_array *y, const
            ff_array *roots, const ff_array *bounds, const ff_array *searches, const ff_array
            *trials, const ff_array *scratch);

    // ends[:] = the least and the greatest of the values.
    //
    // values: (n,) int32 or int64, n >= 1. ends: (2,) int64.
    // values: integer; ends: int64
    void (*integer_range)(const ff_array *values, const ff_array *ends);

    // out[i] = table[codes[i] - offset], or table[-1] where that index is out of range.
    //
    // codes: (n,) int32 or int64. table: (at least 1,) int32. out: (n,) int32; may be `codes`.
    // codes: integer; table: int32; out: int32
    void (*renumber)(const ff_array *codes, int64_t offset, const ff_array *table, const ff_array
            *out);

    // Number keys in the order of their first appearance, through a hash table.
    //
    // codes[i] becomes the row of `known` that equals keys[i]; a new key is appended to `known`.
    // Returns how many keys were numbered: all, or those before the first that found no room.
    // A table serves any number of calls with one seed, and the codes do not depend on the seed.
    //
    // keys: (n, width), width >= 8, at any alignment. Or (n, 4 width), contiguous and with a width of
    //     WIDEST_KEY at most: the bytes of uint32 letters, each of which gives a byte of the key. The
    //     kernel then also stops at, or somewhat before, the first row with a letter above 0xFF.
    // known: (room, width) uint8, contiguous, room >= 1.
    // used: (1,) int64, how many rows of `known` are filled; 0 for a new table.
    // slots: (2**k,) int32, room < 2**k <= 2**32; zeros for a new table.
    // codes: (at least n,) int32.
    // keys: uint8; known: uint8; used: int64; slots: int32; codes: int32
    int64_t (*number_keys)(const ff_array *keys, const ff_array *known, const ff_array *used, const
            ff_array *slots, int64_t seed, const ff_array *codes);

    // As number_keys, for text in one of Arrow's layouts. A key is a text filled up with 0xFF.
    //
    // Also stops at the first text that is longer than the keys. A null counts as an empty text.
    //
    // records: contiguous; (n + 1, 1) int32 or int64, offsets into the first buffer; or (n, 4)
    //     int32, views: a length, then up to 12 bytes, or else a prefix, a buffer and an offset.
    // buffers: (at least 1, 2) int64, contiguous, the address and size of each buffer of text.
    //     Before those of views comes the buffer in which the views themselves lie.
    // nulls: (n,) uint8, contiguous, not 0 for a null.
    // known: (room, width) uint8, width a multiple of 8 up to WIDEST_KEY.
    // codes: (n,) int32.
    // records: integer; buffers: int64; nulls: uint8 or NULL; known: uint8; used: int64; slots: int32;
    // codes: int32
    int64_t (*number_text)(const ff_array *records, const ff_array *buffers, const ff_array *nulls,
            const ff_array *known, const ff_array *used, const ff_array *slots, int64_t seed, const
            ff_array *codes);

    // Sort rows by their group codes[i] - offset, with `gap` free places before each group.
    //
    // ends: (groups,), zeros. It gets the place after each group's last row.
    // out: (n,), the place of each row; one outside the groups gets the place after all. Or, if
    //     `as_order` and without a gap, the row at each place; one outside the groups is left out.
    // codes: integer; ends: int64; out: integer
    void (*sort_rows)(const ff_array *codes, int64_t offset, int64_t gap, int64_t as_order, const
            ff_array *ends, const ff_array *out);

    // The k = min(g - 1, p) discriminants of g classes, with the conventions of `lda`.
    //
    // counts, weights: (b, g). means, matrices: pooled products, as from `scatter`.
    // priors: (b, g), which are scaled to a sum of 1 in place. n: (b), out: the rows.
    // centres: (b, 2, p), out. axes: (b, p, k), out. scores: (b, g, k), out: those of the means.
    // lengths: (b, k), out: the roots of Fisher's criterion. All arrays are C-contiguous.
    //
    // Returns 0 if a member has an empty class, a prior of 0, too few rows or directions, a
    // value that is not finite or classes that are FAR apart; else 1.
    // counts: float64; weights: float64; means: float64; matrices: float64; priors: float64; n:
    // float64; centres: float64; axes: float64; scores: float64; lengths: float64; scratch:
    // float64
    int64_t (*discriminate)(const ff_array *counts, const ff_array *weights, const ff_array *means,
            const ff_array *matrices, double shrinkage, double ddof, const ff_array *priors, const
            ff_array *n, const ff_array *centres, const ff_array *axes, const ff_array *scores,
            const ff_array *lengths, const ff_array *scratch);

    // Whole fits: products, solution and refinement, while a member is cached.
    //
    // x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides.
    // degree: if not 0, x is (b, n, 1), and the fit is a polynomial in x, which is always refined.
    // records: (b, record_length), out, with free strides.
    // factors: None or (b, q, q), out: the inverses of `ldl_solve`, with the regressors' pivots and
    //     then the total weight, which is infinite without an intercept, on the diagonal.
    //
    // Returns the number of members that it declines, whose USED is NaN: those that are not sound,
    // or have a regressor past MOST_CANCELLATION.
    // x: real; y: real; weights: float64 or NULL; records: float64; factors: float64 or NULL; scratch:
    // float64
    int64_t (*fit_members)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
            degree, int64_t intercept, const ff_array *records, const ff_array *factors, const
            ff_array *scratch);

    // factors (b, p, p): upper triangular, with R'R = rows' rows for (b, n, p) in RANGE.
    // rows: float64; factors: float64; scratch: float64
    void (*tsqr_update)(const ff_array *rows, const ff_array *factors, const ff_array *scratch);

    // One step of the corrected seminormal equations (Björck, 1987), from `sum_residuals`.
    //
    // means: (b, 2, p or more): what the columns are counted from, and their means from there.
    // totals, inverses, factored: as `ldl_solve` had them.
    // models: corrected in place. steps: gets COEF, and y's PIVOT, which is 0 if PERFECT.
    //
    // A step shrinks the error by about 2**-50 times the condition number, squared unless
    // `factored`. Returns 0 once all fitted values are good to 62 bits of y's spread and 45 of
    // the residuals' (or 90 of y's), and finding PIVOT has cancelled 8 bits at most; else 1.
    // sums: float64; means: float64; totals: float64; inverses: float64; models: float64; steps:
    // float64; scratch: float64
    int64_t (*correct_models)(const ff_array *sums, const ff_array *means, const ff_array *totals,
            const ff_array *inverses, int64_t factored, const ff_array *models, const ff_array
            *steps, const ff_array *scratch);

    // Write COEF and VARIANCE for u, u**2, ... and 1, from a fit to T[1](t) to T[p](t) and 1.
    //
    // series: (b, 2, q), its coefficients, and maps: (b, 2, 2), the slope and the shift of t as a
    //     line in u; both as high and low parts.
    // means: (b, 2, q), of the T[j]. totals, inverses: as `ldl_solve` had them.
    //
    // Strides are free.
    //
    // One member per lane, and one power at a time: `column` has its share in T[0] to T[p].
    // series: float64; maps: float64; means: float64; totals: float64; inverses: float64; steps:
    // float64; scratch: float64
    void (*to_powers)(const ff_array *series, const ff_array *maps, const ff_array *means, const
            ff_array *totals, const ff_array *inverses, const ff_array *steps, const ff_array
            *scratch);

    // 1 if S - share * diag(S) has a Cholesky factor for each S of C-contiguous (b, p, p), else 0.
    //
    // Columns with 0 on the diagonal do not count, nor does an S whose diagonal is not finite.
    // matrices: float64; scratch: float64
    int64_t (*are_definite)(const ff_array *matrices, double share, const ff_array *scratch);

    // Eigenvalues and eigenvectors of S, each as accurate as the units of S's columns allow.
    //
    // matrices: (b, p, p): S, or if `factored` any F with F'F = S.
    // values: (b, p), out, falling. vectors: (b, k, p), out: the first k, as orthonormal rows.
    //
    // A member is NaN if it holds NaN, and if it is an S that is not positive definite, rows and
    // columns of zeros aside.
    // matrices: float64; values: float64; vectors: float64; scratch: float64
    void (*decompose)(const ff_array *matrices, int64_t factored, const ff_array *values, const
            ff_array *vectors, const ff_array *scratch);

    // Make the leading entry of each row of `vectors` (m, p) positive, in place.
    //
    // That is the first one within a share of 2**-20 of the largest magnitude.
    // vectors: float64
    void (*orient)(const ff_array *vectors);

    // Fill a table of steps. Returns whether it is finite and all pivots keep their limits.
    //
    // matrices: (b, 1, q, q), the scatter S, or if `factored` an upper triangular R with R'R = S.
    // totals: (b, 1), the weights. means: (b, 1, 2, q), high and low parts.
    // inverses: None or (b, q, q), out: lower triangular with a diagonal of ones. Row j combines
    //     the columns into the residual of column j.
    //
    // A regressor's pivot of 0 spoils the later columns of its member, and nothing else.
    //
    // Gram and Schmidt's method in the inner product S, with one member per lane.
    // matrices: float64; totals: float64; means: float64; steps: float64; inverses: float64 or NULL;
    // scratch: float64
    int64_t (*ldl_solve)(const ff_array *matrices, int64_t factored, const ff_array *totals, const
            ff_array *means, const ff_array *steps, const ff_array *inverses, const ff_array
            *scratch);

    // Sums of the residuals r = y - model @ (columns, 1), all in double-double.
    //
    // x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
    // starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
    // centres: (b, p); the columns are x - centres.
    // scales: None, or (b,). Then x is (b, n, 1), centres are (b, 1), and the columns are the
    //     Chebyshev polynomials 1 to p of (x - centres) * scales.
    // models: (b, 2, q), high and low parts.
    // sums: (b, 2, q + 1), out: high and low parts of the sums of w r column, w r and w r r.
    // x: real; y: real; weights: float64 or NULL; starts: int64 or NULL; centres: float64; scales:
    // float64 or NULL; models: float64; sums: float64; scratch: float64
    void (*sum_residuals)(const ff_array *x, const ff_array *y, const ff_array *weights, const
            ff_array *starts, const ff_array *centres, const ff_array *scales, const ff_array
            *models, const ff_array *sums, const ff_array *scratch);

    // places, int64 (b, n): the first largest of each row (b, n, g), or -1 for a row of NaN.
    // logits: float64; places: int64
    void (*largest_places)(const ff_array *logits, const ff_array *places);

    // Each row of (b, n, g) becomes exp(row) / sum(exp(row)), with 0 below exp(-700).
    // logits: float64; scratch: float64
    void (*softmax)(const ff_array *logits, const ff_array *scratch);

    // out = ((rows - high) - low) @ axes + offsets. Returns 1 if the product is finite, else 0.
    //
    // x, y: (b, n, p - q) and (b, n, q), the columns, and axes: (b, p, k), all with free strides.
    // centres: (b, 2, p), the high and low parts. offsets: (b, k). out: (b, n, k).
    // x: real; y: float64; centres: float64; axes: float64; offsets: float64; out: float64; scratch:
    // float64
    int64_t (*project)(const ff_array *x, const ff_array *y, const ff_array *centres, const ff_array
            *axes, const ff_array *offsets, const ff_array *out, const ff_array *scratch);

    // `project` with g maps for each member, along their axis 1, of which row i takes places[i].
    //
    // A negative place counts as 0.
    // x: real; y: float64; places: int32; centres: float64; axes: float64; offsets: float64; out:
    // float64
    int64_t (*project_groups)(const ff_array *x, const ff_array *y, const ff_array *places, const
            ff_array *centres, const ff_array *axes, const ff_array *offsets, const ff_array *out);

    // Add up the scores s = w e (z, level) / (1 - h)**(power / 2) of more rows of b members.
    //
    // (z, e) = transform @ ((x, y) - mean), and h = w |(z, level)|**2 is the leverage.
    //
    // x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
    // starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
    // means: (b, 2, q), high and low parts. transforms: (b, q, q), lower triangular. levels: (b,).
    // lags: int64 (b,). With lags, s is replaced by the sum of the last lags + 1 scores.
    // rings: (b, more than the lags, q), at first zeros. The sum of a member's first k scores is
    //     kept in place k % (lags + 1).
    // clusters: None, or int64 (n,): for each row a place in `sums`, or -1.
    // counts: (b,), which grow by the rows that count.
    // sums: (b, q, q), whose lower triangles grow by s s'. With clusters (len(x), k, q + 1), where
    //     the place of a row grows by s and sqrt(w).
    // x: real; y: real; weights: float64 or NULL; starts: int64 or NULL; means: float64; transforms:
    // float64; levels: float64; lags: int64; rings: float64; clusters: int64 or NULL; counts:
    // float64; sums: float64; scratch: float64
    void (*sum_scores)(const ff_array *x, const ff_array *y, const ff_array *weights, const ff_array
            *starts, const ff_array *means, const ff_array *transforms, const ff_array *levels,
            int64_t power, const ff_array *lags, const ff_array *rings, const ff_array *clusters,
            const ff_array *counts, const ff_array *sums, const ff_array *scratch);

    // Merge the pairs into `lines` and give the status. Inputs are real, (series, pairs).
    // x: real; y: real; weights: real or NULL; lines: float64
    int64_t (*fold_along)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
            skip_nan, const ff_array *lines);

    // The same for inputs of shape (pairs, series), whose last stride may also be 0.
    // x: real; y: real; weights: real or NULL; lines: float64
    int64_t (*fold_across)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
            skip_nan, const ff_array *lines);

    // Merge each column of `others` into that of `lines`.
    // lines: float64; others: float64
    void (*merge_lines)(const ff_array *lines, const ff_array *others);

    // Add pair i to sums[codes[i] - offset], if there is such a row.
    //
    // Inputs are real and 1-D, `codes` is int32 or int64, and `sums` is contiguous, (groups,
    // SUM_FIELDS). The first pass starts from zeros and shifts a group by its first pair; a group
    // whose pairs were all skipped has NaN in SHIFT_X. A later pass keeps all shifts. A resumed pass
    // goes on from sums that were final, and shifts only the groups that have no pair yet. SUM_W
    // stays 0 without weights.
    // x: real; y: real; weights: real or NULL; codes: integer; sums: float64
    void (*sum_groups)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
            skip_nan, const ff_array *codes, int64_t offset, int64_t which_pass, const ff_array
            *sums);

    // Overwrite `lines` from `sums`, and give the status.
    //
    // An UNSETTLED group gets a new shift, and its COUNT is negative until it has settled.
    // sums: float64; lines: float64
    int64_t (*finalize_groups)(const ff_array *sums, const ff_array *lines);

    // Fit each column of `terms`, which is (sizes, terms) and holds 0 to 1.
    //
    // The scale is pulled toward `noise`, and is at least `floor`. `scratch` is (sizes, 32).
    // times: float64; terms: float64; fits: float64; scratch: float64
    void (*fit_terms)(const ff_array *times, const ff_array *terms, double noise, double floor,
            const ff_array *fits, const ff_array *scratch);

    // Merge one series into `line`, of shape (LINE_FIELDS,), and give 1.
    //
    // Inputs are 1-D with any stride, and real, int32 or int64. Integers beyond 2**53 lose an
    // origin before they are rounded. The kernel gives 0 and leaves `line` alone if the result
    // would be SUSPECT, a weight is negative, a value has no logarithm, or the rounding of
    // logarithms or integers would show in their spread.
    // x: number; y: number; weights: number or NULL; line: float64
    int64_t (*fold_series)(const ff_array *x, const ff_array *y, const ff_array *weights, int64_t
            options, const ff_array *line);

    // The probability of Student's t above t (side 1), below it (-1), or beyond +-t (0).
    //
    // Arrays are 1-D, and `tails` may be `t`. A `dof` that is not positive gives NaN.
    // t: float64; dof: float64; tails: float64
    void (*student_tails)(const ff_array *t, const ff_array *dof, int64_t side, const ff_array
            *tails);

    // Fill `out`, (n,), with standard normals.
    //
    // Values j and ceil(n / 2) + j come from the counter (j mod 256, 0, j div 256).
    // out: float64
    void (*fill_normals)(int64_t key, const ff_array *out);

    // Draw values `start` to min(`stop`, n) of a sample of standard normals, for each size n.
    //
    // sizes: int64 (k,), above `start` and below 2**32. `start` is even, and below `stop`.
    // out: (2, k, m), the mean and the centred sum of squares of repeats `first` to `first` + m.
    // Values 2 j and 2 j + 1 come from the counter (j, n, repeat).
    // sizes: int64; out: float64
    void (*draw_normals)(int64_t key, const ff_array *sizes, int64_t first, int64_t start, int64_t
            stop, const ff_array *out);

    // Draw columns of `pairs` with replacement, for repeats `first` to `first` + m.
    //
    // pairs: (2, n), finite x and y, n from 1 to 2**15. counts: float32 (n,), left holding how
    // often the last repeat drew each pair. sums: (8, m), whose row 0 gives the number of draws,
    // from 0 to 2**24. The others take an origin for x and y, their means less that, and the
    // centred sums of xx, yy and xy, which are exactly 0 for constant values.
    // pairs: float64; counts: float32; sums: float64
    void (*resample_pairs)(int64_t key, int64_t stream, int64_t first, const ff_array *pairs, const
            ff_array *counts, const ff_array *sums);

    // The two middle ranks of resamples `first` to `first` + m, from counts in sorted order.
    //
    // blocks: (b,), rows from 1 to 2**15, n in all. ends: (b + 1, m), the running sum from 0 to n of
    // the draws from each block, which are those of `resample_pairs` with the block as its stream.
    // order: (n,), the rows by rank. counts: float32 (n,), scratch. out: (m, 2).
    // blocks: int64; ends: int64; order: int64; counts: float32; out: int64
    void (*resample_middles)(int64_t key, int64_t first, const ff_array *blocks, const ff_array
            *ends, const ff_array *order, const ff_array *counts, const ff_array *out);

    // The draws of `resample_pairs` themselves, for repeats `first` to `first` + m.
    //
    // values: (n,), the bits of any 8-byte values, n from 1 to 2**15. ends: (2, m). out: (m, width),
    // whose row k is filled from ends[0, k] up to ends[1, k].
    // values: int64; ends: int64; out: int64
    void (*draw_values)(int64_t key, int64_t stream, int64_t first, const ff_array *values, const
            ff_array *ends, const ff_array *out);

    // Score N(mean, guess) and N(mean, the sample's deviation) against N(0, 1), over `unit`.
    //
    // sizes: int64 (k,), at least 2. scores: (3, k, m), whose first two rows come from
    // `draw_normals`; they take the two scores, and the third takes the second less the first.
    // Deviations are from 1e-100 to 1e100. No score depends on its neighbours.
    // sizes: int64; scores: float64
    void (*score_fits)(int64_t metric, const ff_array *sizes, double guess, double unit, const
            ff_array *scores);

    // For repeats `first` to `first` + m, shuffle `pool` and add x @ pool[:n] to `out`.
    //
    // x: (n,). pool: at least n and fewer than 2**32 values; each repeat starts from the order
    // that the last one left, and fills the first n places at random. out: (m,).
    // x: float64; pool: float64; out: float64
    void (*shuffle_products)(int64_t key, int64_t stream, int64_t first, const ff_array *x, const
            ff_array *pool, const ff_array *out);

    // The orders of `shuffle_products` themselves, for repeats `first` to `first` + m.
    //
    // pool: as there, but the bits of any 8-byte values. out: (m, n), for pool[:n] after each repeat.
    // pool: int64; out: int64
    void (*shuffle_values)(int64_t key, int64_t stream, int64_t first, const ff_array *pool, const
            ff_array *out);

    // Count each column's values in both tails, and find each row's largest score.
    //
    // values: (m, q), finite. bounds: (2, q). tails: (2, q), whose row 0 gains the number of values at
    // most bounds[0], and row 1 of those at least bounds[1]. largest: (m,), raised to `sign` times
    // each value of the row, or for a sign of 0 to its magnitude.
    // values: float64; bounds: float64; tails: float64; largest: float64
    void (*count_tails)(const ff_array *values, const ff_array *bounds, double sign, const ff_array
            *tails, const ff_array *largest);

    // Count the rows of the window that ends at every `step`-th position from `start` on.
    //
    // times: integers, whose windows last `ticks`; if that is 0, the bits of floats, for `duration`.
    // order: the row at each position, if that is another.
    // bounds: the positions at which groups start, from that of `start` on, and then their end.
    // times: int64; order: integer or NULL; bounds: int64; counts: int64
    void (*count_within)(const ff_array *times, const ff_array *order, const ff_array *bounds,
            int64_t start, int64_t step, double duration, int64_t ticks, const ff_array *counts);

    // Split runs into parts, whose windows each begin in the part's history, and count these.
    //
    // runs: from position 0 on. `ages` tells how many rows of its group come before each.
    // window, counts: the rows in a window; for each position, if they differ.
    // whole: the length of a whole run, or 0 for no cores. A part's core is its LAG rows before it:
    //     the whole runs that all its windows hold.
    // parts: (enough, 4). Where too many rows leave the window for one history, the next part
    //     starts at the same position, and holds good only past the end of the former.
    // depths: (positions,), how many rows of its history each window holds, if there is any.
    // runs: int64; ages: int64; counts: int64 or NULL; parts: int64; depths: int64
    int64_t (*split_runs)(const ff_array *runs, const ff_array *ages, int64_t window, const ff_array
            *counts, int64_t whole, const ff_array *parts, const ff_array *depths);

    // Fit the window that ends at each position, and give the status.
    //
    // parts, depths: from `split_runs`. `depths` and `decays` are (series, positions or rows).
    // out: as for `roll`, with RESIDUAL_ROW too, and a row for each regressor in SLOPE and STDERR.
    //     WEIGHT is the effective count, to which SXX and RSS are scaled. RVALUE is the root of r2.
    // x: number; y: number; lows: float64 or NULL; decays: float64 or NULL; parts: int64; depths:
    // int64; cores: float64 or NULL; precisions: float64; out: float64; scratch: float64
    int64_t (*roll_fits)(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array
            *decays, double decay, int64_t intercept, const ff_array *parts, const ff_array *depths,
            const ff_array *cores, int64_t min_count, int64_t fields, double flat_error, const
            ff_array *precisions, const ff_array *out, const ff_array *scratch);

    // Write the factor of each item to a table, and give the status. Runs have no history.
    // x: number; y: number; lows: float64 or NULL; decays: float64 or NULL; runs: int64; factors:
    // float64; scratch: float64
    int64_t (*sum_runs)(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array
            *decays, double decay, int64_t intercept, const ff_array *runs, const ff_array *factors,
            const ff_array *scratch);

    // factors[item r] = the merged factors of the runs firsts[r] to stops[r] - 1.
    //
    // tree: (nodes, series, factor_length). Node 2 a + n - 1 stands for the n runs from a on, where n
    //     is a power of two that divides a. Only a single run is read as one node, so this also
    //     builds the tree.
    // tree: float64; firsts: int64; stops: int64; factors: float64; scratch: float64
    void (*join_runs)(const ff_array *tree, int64_t q, int64_t intercept, const ff_array *firsts,
            const ff_array *stops, const ff_array *factors, const ff_array *scratch);

    // Fit a line to the window that ends at each position of each run, and give the status.
    //
    // out: (fields, series, positions) with free strides. It gets the rows of a table of lines
    //     and STDERR whose bits are set in `fields`, in rising order. In a window of fewer than
    //     `min_count` pairs, COUNT, RAW_SLOPE, RSS and the derived rows are NaN, and the rest is open.
    // x, y: their last rows are the positions; any before them serve as history.
    // span, lag: a window is the last `span` rows of a run's history and the run itself. The
    //     history ends `lag` rows before the run.
    // cores: None, or a table of lines, one per item, to add to each of its windows. No run is
    //     then longer than `span`.
    // x: number; y: number; lows: float64 or NULL; runs: int64; cores: float64 or NULL; out: float64;
    // scratch: float64
    int64_t (*roll)(const ff_array *x, const ff_array *y, const ff_array *lows, const ff_array
            *runs, int64_t span, int64_t lag, const ff_array *cores, int64_t min_count, int64_t
            fields, const ff_array *out, const ff_array *scratch);

    // Of the scratch to add or merge rows of p columns, or also to solve their state.
    int64_t (*work_length)(int64_t p, int64_t solving);

    // Add the rows of x, with y as a last column. Gives 0 or NOT_FINITE.
    // state: float64; x: real; y: real or NULL; scratch: float64
    int64_t (*factor_add)(const ff_array *state, const ff_array *x, const ff_array *y, const
            ff_array *scratch);

    // Add the rows of another state: those of its R stand for them.
    // state: float64; other: float64; scratch: float64
    void (*factor_merge)(const ff_array *state, const ff_array *other, const ff_array *scratch);

    // Add the pairs (x0 + x, y0 + y). The origins let long integers keep their digits.
    // state: float64; x: real; y: real
    void (*moments_add)(const ff_array *state, const ff_array *x, const ff_array *y, double x0,
            double y0);

    // Add the pairs of another state.
    // state: float64; other: float64
    void (*moments_merge)(const ff_array *state, const ff_array *other);

    // out (8,): slope, intercept, rvalue, pvalue, stderr, intercept_stderr, r2, residual_std.
    // state: float64; out: float64
    void (*moments_line)(const ff_array *state, const ff_array *out);

    // Regress the last of the q columns on the others and an intercept. Gives a status.
    //
    // x, y: the state's rows, for iterative refinement; or no rows, to do without.
    // terms: (3, q), out: coefficients, standard errors and p-values, each with the intercept last.
    // quality: (2,), out: r2 and residual_std.
    // state: float64; x: real; y: real; terms: float64; quality: float64; scratch: float64
    int64_t (*factor_ols)(const ff_array *state, const ff_array *x, const ff_array *y, const
            ff_array *terms, const ff_array *quality, const ff_array *scratch);

    // The singular value decomposition of R, in one unit for all columns. Gives a status.
    //
    // fields: (4, p), out: mean, explained_variance, its ratio, and singular_values.
    // components: (k, p), out: the first k, in one piece.
    // state: float64; fields: float64; components: float64; scratch: float64
    int64_t (*factor_pca)(const ff_array *state, const ff_array *fields, const ff_array *components,
            const ff_array *scratch);

    // Weighted means and centred sums of products of the columns of x and y, by group.
    //
    // x: real (b, n, p - q) and y: (b, n, q), both with free strides; q may be 0.
    // weights: (b, n) with free strides, or (0, 0) for ones. A row of weight 0 is not read.
    // starts: int64 (g + 1); group j has the rows from starts[j] up to starts[j + 1].
    // mode: any of FACTORED; OMIT, to skip rows with a NaN, only without weights.
    // totals: (b, g), out: the weight of each group.
    // means: (b, g, 2, p), out: high and low parts, zeros for a group without weight.
    // matrices: (b, g, p, p), or (b, 1, p, p) to pool the groups, out: the symmetric sums S, or
    //     if FACTORED an upper triangular R with R'R = S, found without squaring.
    // offsets: int64 (p), for columns that lie apart: column j starts so many bytes after x does.
    //     Then q and the last stride of x are 0.
    //
    // A constant column gives exact zeros. Returns 0 if a value was not finite, or if some
    // deviations were out of RANGE, and else 1.
    // x: real; y: float64; weights: float64; starts: int64; totals: float64; means: float64; matrices:
    // float64; scratch: float64; offsets: int64 or NULL
    int64_t (*scatter)(const ff_array *x, const ff_array *y, const ff_array *weights, const ff_array
            *starts, int64_t mode, const ff_array *totals, const ff_array *means, const ff_array
            *matrices, const ff_array *scratch, const ff_array *offsets);

    // out[:, places[i]] = the values of x[:, i], y[:, i] and weights[:, i], side by side.
    //
    // x, y, offsets: as for `scatter`. weights: (b, n, 1) or (0, 0, 0). `out` is C-contiguous.
    // x: real; y: float64; weights: float64; offsets: int64 or NULL; places: int64; out: float64
    void (*arrange_rows)(const ff_array *x, const ff_array *y, const ff_array *weights, const
            ff_array *offsets, const ff_array *places, const ff_array *out);

    // Centred sums of products of p regressors with each other and with k targets.
    //
    // x: real (n, p); ys: real (k, n); weights: (n,); with free strides. Weight 0 skips a row.
    // interval: None, or (2,). Then x is (n, 1), and the regressors are the Chebyshev polynomials
    //     1 to p of (x - interval[0]) * interval[1].
    // mixes: None, or (m, p + 2) if k is 1. A row adds (columns before j) @ row[:j] + row[p] to
    //     column j = row[p + 1], rounding once. The j rise, and all rows see the unmixed columns.
    // sums: (p + PRODUCT_ROWS, p + k), out, with p > 0. Below the products, each column has its
    //     SQUARES and its MEAN with the LOW part; TOTALS starts with the weight and the rows used.
    //
    // Nothing is scaled: a column is sound only if its SQUARES are within 2**(+-2 RANGE), or are
    // negligible in a larger sum. A negative weight makes them NaN.
    // x: real; ys: real; weights: float64 or NULL; interval: float64 or NULL; mixes: float64 or NULL;
    // sums: float64; scratch: float64
    void (*cross_products)(const ff_array *x, const ff_array *ys, const ff_array *weights, const
            ff_array *interval, const ff_array *mixes, const ff_array *sums, const ff_array
            *scratch);

    // Move `means` of the weights `before` to those with `others`, of the weights `added`.
    //
    // means, others: (m, 2 p), high and then low parts. links: (m, p), out. Rows are contiguous.
    // before: float64; added: float64; means: float64; others: float64; links: float64
    void (*merge_means)(const ff_array *before, const ff_array *added, const ff_array *means, const
            ff_array *others, const ff_array *links);

    // As `scatter` gives the products of one group of n > 0 rows, into C-contiguous arrays.
    // x: real; means: float64; matrices: float64; scratch: float64
    int64_t (*scatter_per_lane)(const ff_array *x, const ff_array *means, const ff_array *matrices,
            const ff_array *scratch);

    // out = C C' (b, n, n) or, given mixes (b, k <= n, n), mixes @ C (b, k, p).
    //
    // C = sqrt(weights) * (x - mean), for real x (b, n, p) with free strides and weights (b, n).
    // means: (b, 2, p), out. lengths: (b, p), out, if C is to be divided by them, where not 0.
    // Rows of weight 0 and the return value are as for `scatter`.
    // x: real; weights: float64; mixes: float64 or NULL; means: float64; lengths: float64 or NULL;
    // out: float64; scratch: float64
    int64_t (*wide_products)(const ff_array *x, const ff_array *weights, const ff_array *mixes,
            const ff_array *means, const ff_array *lengths, const ff_array *out, const ff_array
            *scratch);

    // As `scatter` gives pooled products, but row i is in group codes[i] - offset.
    //
    // codes: int32 or int64 (n). A row whose group is not among the g is not read.
    // x: real; weights: float64; codes: integer; totals: float64; means: float64; matrices: float64;
    // scratch: float64; offsets: int64 or NULL
    int64_t (*scatter_within)(const ff_array *x, const ff_array *weights, const ff_array *codes,
            int64_t offset, const ff_array *totals, const ff_array *means, const ff_array *matrices,
            const ff_array *scratch, const ff_array *offsets);
} ff_kernels;
