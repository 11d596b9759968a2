"""Whole fits in one call, made of the other kernels for least squares."""

import math
from inspect import unwrap
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from fastfit.kernels import constants as step
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    PIVOT,
    SIZE,
    STEP_ROWS,
    TERMS,
    VARIANCE,
)
from fastfit.kernels.numba import refining, regressions
from fastfit.kernels.numba.abreast import cross_abreast
from fastfit.kernels.numba.columns import PAIR, Array, first_value, load_rows, rounded_once
from fastfit.kernels.numba.compiling import called, inline, kernel
from fastfit.kernels.numba.crossing import Columns, Weights, cross_member
from fastfit.kernels.numba.memory import advance, either, row, stack, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line
from fastfit.kernels.numba.vector import INT64, Typing, Vec, first_lanes, intrinsic, splat, where

__all__ = ["fit_members"]

_eliminate = called(unwrap(regressions.eliminate))
_sum_residuals = called(unwrap(regressions.sum_residuals))
_correct_models = called(unwrap(refining.correct_models))
_to_powers = called(unwrap(refining.to_powers))


@intrinsic
def _view(typing: Any, pointer: Any, shape: Any, steps: Any) -> Typing:
    """Memory as an array, with strides in values. numba.carray would need reference counts."""
    kind, axes = types.Array(pointer.dtype, len(shape), "A"), types.UniTuple(types.intp, len(shape))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), INT64(pointer.dtype.bitwidth // 8)
        strides = [builder.mul(step, size) for step in cgutils.unpack_tuple(builder, values[2])]
        context.populate_array(
            array, data=values[0], shape=values[1], strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(pointer, axes, axes), generate


@intrinsic
def _if_given(typing: Any, optional: Any, value: Any) -> Typing:
    """`value`, or None if `optional` is."""
    given = not isinstance(optional, types.NoneType)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[int(given)]

    return (value if given else optional)(optional, value), generate


@inline
def _refine(
    x: Array, y: Array, weights: Array | None, scales: Array | None, steps: Vec, q: int,
    summed: Vec, scratch: Array,
) -> None:  # fmt: skip
    """Refine one member. Its table of products ends where the steps start."""
    mean, inverse = advance(steps, step.MEAN * q), advance(steps, STEP_ROWS * q)
    model, offsets, rows = advance(inverse, q * q), advance(summed, 2 * (q + 1)), (0, q, 1)
    # A polynomial's columns are counted from 0, and others from their means.
    for j in range(q):
        model[j], model[q + j] = steps[COEF * q + j], 0.0
        offsets[j], offsets[q + j] = (mean[j], mean[q + j]) if scales is None else (0.0, mean[j])
    if scales is None:
        model[q - 1], model[2 * q - 1] = mean[q - 1], mean[2 * q - 1]
    centres = _view(mean if scales is None else advance(model, 2 * q + 4), (1, 1), (0, 1))
    sums, models = _view(summed, (1, 2, q + 1), (0, q + 1, 1)), _view(model, (1, 2, q), rows)
    origins, inverses = _view(offsets, (1, 2, q), rows), _view(inverse, (1, q, q), rows)
    totals = _view(advance(steps, step.TOTALS * q), (1, 1), (0, 1))
    table = _view(steps, (1, STEP_ROWS, q), rows)
    for _ in range(step.MOST_REFINEMENTS):
        _sum_residuals(x, y, weights, centres, scales, models, sums, scratch)
        if not _correct_models(sums, origins, totals, inverses, False, models, table, scratch):
            break


@inline
def _within(value: float, limit: float) -> bool:
    return (1 / limit < value) & (value < limit)


@inline
def _span(x: Columns, weights: Weights, n: int) -> tuple[float, float]:
    """The middle and the scale of x over the rows that count."""
    lowest, highest, lanes = splat(np.inf), splat(-np.inf), stack(PAIR)
    for r in range(0, n, LANES):
        values, kept = load_rows(advance(x[0], r * x[2]), x[2], n - r), first_lanes(n - r)
        if weights[2]:
            kept &= load_rows(advance(weights[0], r * weights[1]), weights[1], n - r) != 0.0
        lowest = where(kept & (values < lowest), values, lowest)
        highest = where(kept & (highest < values), values, highest)
    store(lanes, 0, lowest)
    store(lanes, LANES, highest)
    low, high = np.inf, -np.inf
    for lane in range(LANES):
        low, high = min(low, lanes[lane]), max(high, lanes[LANES + lane])
    return low + (high / 2 - low / 2), 1 / (high / 2 - low / 2)


@inline
def _grade(steps: Vec, q: int) -> int:
    """0 for a member to decline, 1 if it needs refinement, and 2 if its steps are good as they are.

    Its table of products ends where the steps start.
    """
    sizes, pivots = advance(steps, SIZE * q), advance(steps, PIVOT * q)
    posed = _within(steps[step.TOTALS * q], 2.0**200) & _within(
        steps[step.SQUARES * q + q - 1], 2.0**380
    )
    settled = sizes[q - 1] <= step.MOST_CANCELLATION * pivots[q - 1]
    for j in range(q - 1):
        posed &= _within(steps[step.SQUARES * q + j], 2.0**380)
        posed &= sizes[j] < step.MOST_CANCELLATION * pivots[j]
        settled &= sizes[j] < step.LITTLE_CANCELLATION * pivots[j]
    return int(posed) + int(posed & settled)


@inline
def _write_terms(steps: Vec, q: int, record: Vec, apart: int) -> bool:
    """Write the start of a record. Returns whether its terms are in range."""
    rss, explained, sound = steps[PIVOT * q + q - 1], steps[EXPLAINED * q + q - 1], True
    record[step.RESIDUAL * apart], record[step.MODELLED * apart] = rss, explained
    for j in range(q):
        at = (j if j else q) - 1
        coef, variance = steps[COEF * q + at], steps[VARIANCE * q + at]
        if rss == 0 and abs(coef) < math.sqrt(2.0**-150 * explained) * math.sqrt(variance):
            coef = 0.0  # only rounding
        record[(TERMS + j) * apart], record[(TERMS + q + j) * apart] = coef, variance
        sound &= _within(variance, 2.0**600) & (abs(coef) < np.inf)
    return sound


def fit_members(
    x: Array, y: Array, weights: Array | None, degree: int, records: Array, scratch: Array
) -> int:
    """What a call does not need is None, and so is not compiled for it."""
    b, n, p = x.shape
    abreast = b >= 8 and not degree and 0 < n * (p + 2) <= step.ABREAST_VALUES
    return _fit_members(x, y, weights, degree or None, abreast or None, records, scratch)


@kernel
def _fit_members(
    x: Array, y: Array, weights: Array | None, degree: int | None, abreast: bool | None,
    records: Array, scratch: Array,
) -> int:  # fmt: skip
    """LANES members at a time, as `eliminate` and `to_powers` work."""
    members, n, p = x.shape[0], x.shape[1], either(degree, x.shape[2])
    q, given, weighted = p + 1, either(weights, records), bool(weights is not None)
    gap, products, grades = q * (2 * q + 10) + 8, advance(scratch, 4 * q + 2), stack(LANES)
    steps, rows = advance(products, (p + step.PRODUCT_ROWS) * q), (gap, q, 1)
    means, totals = advance(steps, step.MEAN * q), advance(steps, step.TOTALS * q)
    inverses, models = advance(steps, STEP_ROWS * q), advance(steps, (STEP_ROWS + q) * q)
    rest = _view(advance(products, min(members, LANES) * gap), (1,), (1,))
    down, across = x.strides[1] // x.itemsize, x.strides[2] // x.itemsize
    y_down, weights_down = y.strides[1] // y.itemsize, given.strides[1] >> 3
    declined, panel = 0, first_cache_line(rest)
    for first in range(0, members, LANES):
        b = min(LANES, members - first)
        for m in range(b if abreast is None else 1):
            xs = row(x, first + m), x.itemsize, down, across
            ys = row(y, first + m), y.itemsize, y_down, y_down
            ws, middle, scale = (row(given, first + m), weights_down, weighted), 0.0, 0.0
            if degree is not None:  # after the model come its map to powers and its interval
                (middle, scale), line = _span(xs, ws, n), advance(models, m * gap + 2 * q)
                line[0], line[1], line[2] = scale, -middle * scale, 0.0
                line[3] = first_value(rounded_once(-middle, scale, middle * scale))
                line[4], line[5] = middle, scale
            if abreast is None:
                interval, out = (
                    (bool(degree is not None), middle, scale),
                    advance(products, m * gap),
                )
                cross_member(xs, ys, ws, (n, p, q - p), interval, None, out, q, panel)
            else:
                apart = (
                    x.strides[0] // x.itemsize,
                    y.strides[0] // y.itemsize,
                    given.strides[0] >> 3,
                )
                cross_abreast(xs, ys, ws, apart, (b, n, p), products, gap, panel)
        matrices = _view(products, (b, 1, q, q), (gap, 0, q, 1))
        all_steps = _view(steps, (b, STEP_ROWS, q), rows)
        all_inverses, all_means = _view(inverses, (b, q, q), rows), _view(means, (b, 2, q), rows)
        all_totals = _view(totals, (b, 1), (gap, 1))
        _eliminate(matrices, False, all_totals, all_means, all_steps, all_inverses, rest)
        for m in range(b):
            grades[m] = grade = _grade(advance(steps, m * gap), q)
            if grade == 1 or (grade and degree is not None):
                _refine(
                    _view(row(x, first + m), (1, n, x.shape[2]), (0, down, across)),
                    _view(row(y, first + m), (1, n), (0, y_down)),
                    _if_given(weights, _view(row(given, first + m), (1, n), (0, weights_down))),
                    _if_given(degree, _view(advance(models, m * gap + 2 * q + 5), (1,), (1,))),
                    advance(steps, m * gap),
                    q,
                    advance(scratch, 0),
                    rest,
                )
        if degree is not None:
            series = _view(models, (b, 2, q), rows)
            maps = _view(advance(models, 2 * q), (b, 2, 2), (gap, 2, 1))
            _to_powers(series, maps, all_means, all_totals, all_inverses, all_steps, rest)
        for m in range(b):
            at, record, skip = m * gap, row(records, first + m), records.strides[1] >> 3
            sound = grades[m] > 0 and _write_terms(advance(steps, at), q, record, skip)
            record[step.USED] = totals[at + 1] if sound else np.nan
            declined += not sound
            end = _view(advance(record, (TERMS + 2 * q) * skip), (2 * q + 2,), (skip,))
            for j in range(2 * q if degree is None else q):
                end[j] = (means if degree is None else models)[at + j]
            if degree is not None:
                end[q], end[q + 1] = models[at + 2 * q + 4], 0.0
                end[q + 2], end[q + 3] = models[at + 2 * q + 5], 1.0
    return declined
