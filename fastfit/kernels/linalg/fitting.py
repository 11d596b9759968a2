"""Whole fits in one call, made of the other kernels for least squares."""

import math

import numpy as np

from fastfit.kernels import constants as step
from fastfit.kernels.constants import COEF, EXPLAINED, PIVOT, SIZE, STEP_ROWS, TERMS, VARIANCE
from fastfit.kernels.linalg.iterative_refinement import correct_models, to_powers
from fastfit.kernels.linalg.least_squares import ldl_solve, residual_sums
from fastfit.kernels.scatter.columns import Columns, Weights, load_rows
from fastfit.kernels.scatter.cross_products import cross_member
from fastfit.kernels.scatter.per_lane import cross_per_lane
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.double_double import PAIR
from fastfit.kernels.simd.lanes import first_cache_line
from fastfit.kernels.simd.memory import advance, either, if_given, row, stack, store, view
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, Real2D, Real3D
from fastfit.kernels.simd.vector import first_lanes, first_value, rounded_once, splat, where


@called
def _refine(
    x: Real3D, y: Real2D, weights: Float2D | None, is_polynomial: bool, steps: FloatPtr, q: int,
    summed: FloatPtr, scratch: Float1D,
) -> None:  # fmt: skip
    """Refine one member. Its table of products ends where the steps start."""
    mean, inverse = advance(steps, step.MEAN * q), advance(steps, STEP_ROWS * q)
    model, offsets, rows = advance(inverse, q * q), advance(summed, 2 * (q + 1)), (0, q, 1)
    # A polynomial's columns are counted from 0, and others from their means.
    for j in range(q):
        model[j], model[q + j] = steps[COEF * q + j], 0.0
        offsets[j], offsets[q + j] = (0.0, mean[j]) if is_polynomial else (mean[j], mean[q + j])
    if not is_polynomial:
        model[q - 1], model[2 * q - 1] = mean[q - 1], mean[2 * q - 1]
    centres = view(advance(model, 2 * q + 4) if is_polynomial else mean, (1, 1), (0, 1))
    scales = view(advance(model, 2 * q + 5), (1,), (1,))
    sums, models = view(summed, (1, 2, q + 1), (0, q + 1, 1)), view(model, (1, 2, q), rows)
    origins, inverses = view(offsets, (1, 2, q), rows), view(inverse, (1, q, q), rows)
    totals = view(advance(steps, step.TOTALS * q), (1, 1), (0, 1))
    table = view(steps, (1, STEP_ROWS, q), rows)
    for _ in range(step.MOST_REFINEMENTS):
        residual_sums(x, y, weights, None, centres, is_polynomial, scales, models, sums, scratch)
        if not correct_models(sums, origins, totals, inverses, False, models, table, scratch):
            break


@inline
def _within(value: float, limit: float) -> bool:
    return (1 / limit < value) & (value < limit)


@inline
def _span(x: Columns, weights: Weights, n: int) -> tuple[float, float]:
    """The middle and the scale of x over the rows that count."""
    lowest, highest, lanes = splat(np.inf), splat(-np.inf), stack(PAIR)
    for r in range(0, n, LANES):
        values, kept = load_rows(advance(x.data, r * x.down), x.down, n - r), first_lanes(n - r)
        if weights.given:
            kept &= load_rows(advance(weights.data, r * weights.down), weights.down, n - r) != 0.0
        lowest = where(kept & (values < lowest), values, lowest)
        highest = where(kept & (highest < values), values, highest)
    store(lanes, 0, lowest)
    store(lanes, LANES, highest)
    low, high = np.inf, -np.inf
    for lane in range(LANES):
        low, high = min(low, lanes[lane]), max(high, lanes[LANES + lane])
    return low + (high / 2 - low / 2), 1 / (high / 2 - low / 2)


@inline
def _set_origin(products: FloatPtr, q: int, intercept: bool) -> None:
    """Without an intercept, count a table from 0. Spoil one whose weight is out of range."""
    steps = advance(products, (q - 1 + step.PRODUCT_ROWS) * q)
    means, weight = advance(steps, step.MEAN * q), steps[step.TOTALS * q]
    if not intercept:
        for j in range(q):
            for i in range(q - 1):
                products[i * q + j] += weight * means[i] * means[j]
            steps[step.SQUARES * q + j] += weight * means[j] * means[j]
        for j in range(2 * q):
            means[j] = 0.0
        steps[step.TOTALS * q] = np.inf
    if not _within(weight, 2.0**200):
        steps[step.SQUARES * q] = np.nan


@inline
def _write_factor(steps: FloatPtr, q: int, factor: FloatPtr) -> None:
    """The inverse follows the steps."""
    for k in range(q * q):
        factor[k] = steps[STEP_ROWS * q + k]
    for j in range(q - 1):
        factor[j * q + j] = steps[PIVOT * q + j]
    factor[q * q - 1] = steps[step.TOTALS * q]


@inline
def _grade(steps: FloatPtr, q: int) -> int:
    """0 for a member to decline, 1 if it needs refinement, and 2 if its steps are good as they are.

    Its table of products ends where the steps start.
    """
    sizes, pivots = advance(steps, SIZE * q), advance(steps, PIVOT * q)
    posed = _within(steps[step.SQUARES * q + q - 1], 2.0**380)
    settled = sizes[q - 1] <= step.MOST_CANCELLATION * pivots[q - 1]
    for j in range(q - 1):
        posed &= _within(steps[step.SQUARES * q + j], 2.0**380)
        posed &= sizes[j] < step.MOST_CANCELLATION * pivots[j]
        settled &= sizes[j] < step.LITTLE_CANCELLATION * pivots[j]
    return int(posed) + int(posed & settled)


@inline
def _write_terms(steps: FloatPtr, q: int, record: FloatPtr, apart: int) -> bool:
    """Write the start of a record. Returns whether its terms are in range."""
    rss, explained, sound = steps[PIVOT * q + q - 1], steps[EXPLAINED * q + q - 1], True
    record[step.RESIDUAL * apart], record[step.MODELLED * apart] = rss, explained
    for j in range(q):
        at = (j if j else q) - 1
        coef, variance = steps[COEF * q + at], steps[VARIANCE * q + at]
        if rss == 0 and abs(coef) < math.sqrt(2.0**-150 * explained) * math.sqrt(variance):
            coef = 0.0  # only rounding
        record[(TERMS + j) * apart], record[(TERMS + q + j) * apart] = coef, variance
        is_exact = (j == 0) & (steps[step.TOTALS * q] == np.inf)  # there is no intercept
        sound &= (is_exact | _within(variance, 2.0**600)) & (abs(coef) < np.inf)
    return sound


@kernel
def fit_members(
    x: Real3D, y: Real2D, weights: Float2D | None, degree: int, intercept: bool, records: Float2D,
    factors: Float3D | None, scratch: Float1D,
) -> int:  # fmt: skip
    """Whole fits: products, solution and refinement, while a member is cached.

    x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides.
    degree: if not 0, x is (b, n, 1), and the fit is a polynomial in x, which is always refined.
    records: (b, record_length), out, with free strides.
    factors: None or (b, q, q), out: the inverses of `ldl_solve`, with the regressors' pivots and
        then the total weight, which is infinite without an intercept, on the diagonal.

    Returns the number of members that it declines, whose USED is NaN: those that are not sound,
    or have a regressor past MOST_CANCELLATION.
    """
    members, n, p = x.shape[0], x.shape[1], degree if degree else x.shape[2]
    q, given, weighted = p + 1, either(weights, records), weights is not None
    gap, products, grades = q * (2 * q + 10) + 8, row(scratch, 4 * q + 2), stack(LANES)
    steps, rows = advance(products, (p + step.PRODUCT_ROWS) * q), (gap, q, 1)
    means, totals = advance(steps, step.MEAN * q), advance(steps, step.TOTALS * q)
    inverses, models = advance(steps, STEP_ROWS * q), advance(steps, (STEP_ROWS + q) * q)
    rest = view(advance(products, min(members, LANES) * gap), (1,), (1,))
    down, across = x.strides[1] // x.itemsize, x.strides[2] // x.itemsize
    y_down, weights_down = y.strides[1] // y.itemsize, given.strides[1] >> 3
    per_lane = members >= 8 and not degree and 0 < n * (p + 2) <= step.PER_LANE_VALUES
    declined, panel = 0, first_cache_line(rest)
    for first in range(0, members, LANES):  # as `ldl_solve` and `to_powers` work
        b = min(LANES, members - first)
        for m in range(1 if per_lane else b):
            xs = Columns(row(x, first + m), x.itemsize, down, across)
            ys = Columns(row(y, first + m), y.itemsize, y_down, y_down)
            ws, middle, scale = Weights(row(given, first + m), weights_down, weighted), 0.0, 0.0
            if degree > 0:  # after the model come its map to powers and its interval
                middle, scale = _span(xs, ws, n)
                line = advance(models, m * gap + 2 * q)
                line[0], line[1], line[2] = scale, -middle * scale, 0.0
                line[3] = first_value(rounded_once(-middle, scale, middle * scale))
                line[4], line[5] = middle, scale
            if not per_lane:
                interval, out = (
                    (degree > 0, middle, scale),
                    advance(products, m * gap),
                )
                cross_member(xs, ys, ws, (n, p, q - p), interval, None, out, q, panel)
            else:
                apart = (
                    x.strides[0] // x.itemsize,
                    y.strides[0] // y.itemsize,
                    given.strides[0] >> 3,
                )
                cross_per_lane(xs, ys, ws, apart, (b, n, p), products, gap, panel)
        for m in range(b):
            _set_origin(advance(products, m * gap), q, intercept)
        matrices = view(products, (b, 1, q, q), (gap, 0, q, 1))
        all_steps = view(steps, (b, STEP_ROWS, q), rows)
        all_inverses, all_means = view(inverses, (b, q, q), rows), view(means, (b, 2, q), rows)
        all_totals = view(totals, (b, 1), (gap, 1))
        ldl_solve(matrices, False, all_totals, all_means, all_steps, all_inverses, rest)
        for m in range(b):
            grades[m] = grade = _grade(advance(steps, m * gap), q)
            if grade == 1 or (grade and degree > 0):
                _refine(
                    view(row(x, first + m), (1, n, x.shape[2]), (0, down, across)),
                    view(row(y, first + m), (1, n), (0, y_down)),
                    if_given(weights, view(row(given, first + m), (1, n), (0, weights_down))),
                    degree > 0,
                    advance(steps, m * gap),
                    q,
                    row(scratch, 0),
                    rest,
                )
        if degree > 0:
            series = view(models, (b, 2, q), rows)
            maps = view(advance(models, 2 * q), (b, 2, 2), (gap, 2, 1))
            to_powers(series, maps, all_means, all_totals, all_inverses, all_steps, rest)
        for m in range(b):
            at, record, skip = m * gap, row(records, first + m), records.strides[1] >> 3
            sound = grades[m] > 0 and _write_terms(advance(steps, at), q, record, skip)
            record[step.USED] = totals[at + 1] if sound else np.nan
            declined += not sound
            if factors is not None:
                _write_factor(advance(steps, at), q, row(factors, first + m))
            end = view(advance(record, (TERMS + 2 * q) * skip), (2 * q + 2,), (skip,))
            for j in range(2 * q if degree == 0 else q):
                end[j] = (means if degree == 0 else models)[at + j]
            if degree > 0:
                end[q], end[q + 1] = models[at + 2 * q + 4], 0.0
                end[q + 2], end[q + 3] = models[at + 2 * q + 5], 1.0
    return declined
