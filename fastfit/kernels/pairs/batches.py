"""Pairs to lines, for series that lie along rows or across rows.

A pair is skipped if its weight is 0 or, with `skip_nan`, if x, y or the weight is NaN; otherwise
NaN or infinity makes the series' RAW_SLOPE and RSS NaN.
"""

from typing import NamedTuple

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import MOST_PASSES, SUM_1, SUM_FIELDS
from fastfit.kernels.pairs.line import joined_line, load_line, merged_line, store_line
from fastfit.kernels.pairs.sums import (
    TABLE,
    Shift,
    Sums,
    finalize,
    is_kept,
    kept_lanes,
    load_shift,
    load_sums,
    no_sums,
    shifted_if_empty,
    store_shift,
    store_sums,
    with_offsets,
    with_pairs,
)
from fastfit.kernels.simd.compiling import inline, kernel, specialised
from fastfit.kernels.simd.lanes import clear
from fastfit.kernels.simd.memory import (
    advance,
    either,
    load,
    load_first,
    load_lanes,
    prefetch,
    row,
    stack,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, FloatPtr, Real2D, RealPtr, Vec
from fastfit.kernels.simd.vector import first_lanes, lane_bits, splat, total, where

BLOCK = 2048  # pairs summed at a time: few roundings, and still in cache for a second pass
AHEAD = 512  # pairs between a prefetch and its use
STRIP = 64  # vectors of series that cross the rows together
VISIT = 16  # rows added to a vector of series while its sums are in registers
SHORT_SERIES = 12  # shorter rows take a lane each: totals would cost more than sums
STRIP_TABLES = STRIP * TABLE

Range = tuple[int, int]


class Pairs(NamedTuple):
    """Contiguous values. Without weights, w is any of the others."""

    x: RealPtr
    y: RealPtr
    w: RealPtr
    weighted: bool
    skip_nan: bool


@inline
def _with_vector(s: Sums, shift: Shift, pairs: Pairs, i: int) -> Sums:
    x, y, w, weighted, skip_nan = pairs
    prefetch(x, i + AHEAD)
    prefetch(y, i + AHEAD)
    if weighted:
        prefetch(w, i + AHEAD)
    xs, ys, ws = load(x, i), load(y, i), load(w, i)
    kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan)
    return with_pairs(s, shift, kept, xs, ys, ws, weighted)


@inline
def sum_run(pairs: Pairs, start: int, stop: int, choosing: bool, table: FloatPtr) -> None:
    """Sum the pairs start..stop into lane 0 of a table; if `choosing`, around the first kept."""
    x, y, w, weighted, skip_nan = pairs
    while choosing and start < stop:
        x0, y0 = np.float64(x[start]), np.float64(y[start])
        if is_kept(x0, y0, np.float64(w[start]) if weighted else 1.0, skip_nan):
            table[field.SHIFT_X * LANES], table[field.SHIFT_Y * LANES] = x0, y0
            break
        start += 1
    shift_x, shift_y = splat(table[field.SHIFT_X * LANES]), splat(table[field.SHIFT_Y * LANES])
    shift = Shift(shift_x, shift_y, splat(table[field.SHIFT_SLOPE * LANES]))
    s = t = no_sums()
    i = start
    if weighted or skip_nan:
        while i + LANES <= stop:
            s = _with_vector(s, shift, pairs, i)
            i += LANES
    else:  # an addition waits for the one before, so two take turns
        while i + 2 * LANES <= stop:
            s = _with_vector(s, shift, pairs, i)
            t = _with_vector(t, shift, pairs, i + LANES)
            i += 2 * LANES
    while i < stop:
        rest = stop - i
        xs, ys, ws = load_first(x, i, rest), load_first(y, i, rest), load_first(w, i, rest)
        kept = kept_lanes(first_lanes(rest), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, shift, kept, xs, ys, ws, weighted)
        i += LANES
    table[SUM_1 * LANES] = total(s.pairs) if weighted or skip_nan else stop - start
    table[field.SUM_W * LANES] = total(s.w) if weighted else 0.0
    table[field.SUM_U * LANES] = total(s.u + t.u)
    table[field.SUM_V * LANES] = total(s.v + t.v)
    table[field.SUM_UU * LANES] = total(s.uu + t.uu)
    table[field.SUM_UV * LANES] = total(s.uv + t.uv)
    table[field.SUM_VV * LANES] = total(s.vv + t.vv)


@inline
def _load_down(array: Real2D, first: int, i: int) -> Vec:
    """Column i of the LANES rows from `first` on."""
    prefetch(row(array, first + 16 * LANES + (i & LANES - 1)), 0)
    return load_lanes(advance(row(array, first), i), array.strides[0], LANES)


@specialised("x, y")
@inline
def _sum_short_rows(x: Real2D, y: Real2D, skip_nan: bool, first: int, table: FloatPtr) -> None:
    """Sum LANES whole rows without weights into a table."""
    shift, s = load_shift(table), no_sums()
    for i in range(y.shape[1]):
        xs, ys = _load_down(x, first, i), _load_down(y, first, i)
        if i == 0 or skip_nan:
            shift = shifted_if_empty(shift, s, xs, ys)
        kept = kept_lanes(first_lanes(LANES), xs, ys, xs, False, skip_nan)
        s = with_pairs(s, shift, kept, xs, ys, xs, False)
    store_shift(table, shift)
    store_sums(table, s)


@specialised("x, y", "weighted", "skip_nan")
@inline
def _sum_long_rows(
    x: Real2D, y: Real2D, w: Real2D, weighted: bool, skip_nan: bool, first: int, pending: int,
    part: Range, choosing: bool, table: FloatPtr,
) -> None:  # fmt: skip
    """Sum a part of each pending row, from `first` on, into its lane of a table."""
    for lane in range(LANES):
        if pending >> lane & 1:
            at = first + lane
            pairs = Pairs(row(x, at), row(y, at), row(w, at), weighted, skip_nan)
            sum_run(pairs, part[0], part[1], choosing, advance(table, lane))


@specialised("pairs.x, pairs.y", "pairs.weighted", "pairs.skip_nan")
@inline
def sum_long_run(pairs: Pairs, start: int, stop: int, choosing: bool, table: FloatPtr) -> None:
    sum_run(pairs, start, stop, choosing, table)


@kernel
def fold_along(x: Real2D, y: Real2D, weights: Real2D | None, skip_nan: bool, lines: Float2D) -> int:
    """Merge the pairs into `lines` and give the status. Inputs are real, (series, pairs)."""
    series, pairs = y.shape
    w, weighted = either(weights, x), weights is not None
    table, status = stack(TABLE), 0
    for first in range(0, series, LANES):
        count = min(LANES, series - first)
        block = running = load_line(lines, first, count)
        for start in range(0, pairs, BLOCK):
            rows = start, min(start + BLOCK, pairs)
            clear(table, SUM_FIELDS)
            pending, passes = (1 << count) - 1, 0
            while pending and passes < MOST_PASSES:
                if passes == 0 and pairs < SHORT_SERIES and count == LANES and not weighted:
                    _sum_short_rows(x, y, skip_nan, first, table)
                else:
                    _sum_long_rows(
                        x, y, w, weighted, skip_nan, first, pending, rows, passes == 0, table
                    )
                block, pending = finalize(table)
                passes += 1
            running = joined_line(running, block)
        status |= store_line(lines, first, count, running)
    return status


@inline
def _load_across(array: Real2D, i: int, first: int, count: int) -> Vec:
    """Row i of `count` series, which may all share one value."""
    values = row(array, i)
    if array.strides[1] == 0:
        return splat(values[0])
    prefetch(row(array, i + VISIT), first)
    return load(values, first) if count >= LANES else load_first(values, first, count)


@inline
def _with_plain_rows(
    s: Sums, shift: Shift, x: Real2D, y: Real2D, first: int, rows: Range, skip_nan: bool
) -> Sums:
    """The usual visit: a whole vector of series with level shifts and no weights."""
    shared_x = x.strides[1] == 0
    for i in range(rows[0], rows[1]):
        if not shared_x:
            prefetch(row(x, i + VISIT), first)
        prefetch(row(y, i + VISIT), first)
        xs, ys = splat(row(x, i)[0]) if shared_x else load(row(x, i), first), load(row(y, i), first)
        kept = kept_lanes(first_lanes(LANES), xs, ys, xs, False, skip_nan)
        u, v = where(kept, xs - shift.x, 0.0), where(kept, ys - shift.y, 0.0)
        s = with_offsets(s, kept, u, v, xs, False)
    return s


@inline
def _sum_rows(
    x: Real2D, y: Real2D, weights: Real2D | None, skip_nan: bool, first: int, rows: Range,
    first_pass: bool, table: FloatPtr,
) -> None:  # fmt: skip
    """Add the rows rows[0]..rows[1] of one vector of series to its table."""
    w, weighted = either(weights, x), weights is not None
    count = y.shape[1] - first
    shift, s = load_shift(table), load_sums(table)
    choosing = first_pass and lane_bits((s.pairs == 0.0) & first_lanes(count)) != 0
    plain = first_pass and not weighted and count >= LANES and y.strides[1] != 0
    i, stop = rows
    while i < stop and (choosing or not plain):
        xs, ys = _load_across(x, i, first, count), _load_across(y, i, first, count)
        ws = _load_across(w, i, first, count) if weighted else xs
        if choosing:
            shift = shifted_if_empty(shift, s, xs, ys)
        kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, shift, kept, xs, ys, ws, weighted)
        choosing = choosing and lane_bits((s.pairs == 0.0) & first_lanes(count)) != 0
        i += 1
    s = _with_plain_rows(s, shift, x, y, first, (i, stop), skip_nan)
    store_shift(table, shift)
    store_sums(table, s)


@specialised("y", "skip_nan")
@kernel
def fold_across(
    x: Real2D, y: Real2D, weights: Real2D | None, skip_nan: bool, lines: Float2D
) -> int:
    """The same for inputs of shape (pairs, series), whose last stride may also be 0."""
    pairs, series = y.shape
    tables, status = stack(STRIP_TABLES), 0
    for strip in range(0, series, STRIP * LANES):
        vectors = min(STRIP, (series - strip + LANES - 1) // LANES)
        for start in range(0, max(pairs, 1), BLOCK):
            stop = min(start + BLOCK, pairs)
            clear(tables, vectors * SUM_FIELDS)
            pending, passes = ~(-2 << (vectors - 1)), 0
            while pending:
                for i in range(start, stop, VISIT):
                    rows = i, min(i + VISIT, stop)
                    for k in range(vectors):
                        if pending >> k & 1:
                            first, table = strip + k * LANES, advance(tables, k * TABLE)
                            _sum_rows(x, y, weights, skip_nan, first, rows, passes == 0, table)
                passes += 1
                for k in range(vectors):
                    if not pending >> k & 1:
                        continue
                    first, table = strip + k * LANES, advance(tables, k * TABLE)
                    block, unsettled = finalize(table)
                    if unsettled and passes < MOST_PASSES:
                        clear(advance(table, SUM_1 * LANES), SUM_FIELDS - SUM_1)
                        continue
                    pending ^= 1 << k
                    both = joined_line(load_line(lines, first, series - first), block)
                    status |= store_line(lines, first, series - first, both)
    return status


@kernel
def merge_lines(lines: Float2D, others: Float2D) -> None:
    """Merge each column of `others` into that of `lines`."""
    for first in range(0, lines.shape[1], LANES):
        count = lines.shape[1] - first
        both = merged_line(load_line(lines, first, count), load_line(others, first, count))
        store_line(lines, first, count, both)
