"""Pairs to lines, for series that lie along rows or across rows."""

from typing import Any

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import MOST_PASSES, SUM_1, SUM_FIELDS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import joined_line, load_line, merged_line, store_line
from fastfit.kernels.numba.memory import advance, either, load, load_first, prefetch, row, stack
from fastfit.kernels.numba.sums import (
    TABLE,
    Aim,
    Sums,
    aimed_if_empty,
    is_kept,
    kept_lanes,
    load_aim,
    load_sums,
    no_sums,
    settle,
    store_aim,
    store_sums,
    with_offsets,
    with_pairs,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import clear, load_apart
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, splat, total, where

__all__ = ["fold_across", "fold_along", "merge_lines"]

BLOCK = 2048  # pairs summed at a time: few roundings, and still in cache for a second pass
AHEAD = 512  # pairs between a prefetch and its use
STRIP = 64  # vectors of series that cross the rows together
VISIT = 16  # rows added to a vector of series while its sums are in registers
SHORT_SERIES = 12  # shorter rows take a lane each: totals would cost more than sums
STRIP_TABLES = STRIP * TABLE

Array = np.ndarray


@inline
def _with_vector(s: Sums, aim: Aim, inputs: Any, i: int, weighted: bool, skip_nan: bool) -> Sums:
    x, y, w = inputs
    prefetch(x, i + AHEAD)
    prefetch(y, i + AHEAD)
    if weighted:
        prefetch(w, i + AHEAD)
    xs, ys, ws = load(x, i), load(y, i), load(w, i)
    kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan)
    return with_pairs(s, aim, kept, xs, ys, ws, weighted)


@inline
def sum_run(
    inputs: Any, weighted: bool, skip_nan: bool, start: int, stop: int, aiming: bool, table: Vec
) -> None:
    """Sum the pairs start..stop at the pointers `inputs` into lane 0 of a table; if `aiming`,
    around the first that is kept."""
    x, y, w = inputs
    while aiming and start < stop:
        x0, y0 = np.float64(x[start]), np.float64(y[start])
        if is_kept(x0, y0, w[start] if weighted else 1.0, skip_nan):
            table[field.AIM_X * LANES], table[field.AIM_Y * LANES] = x0, y0
            break
        start += 1
    x0, y0 = splat(table[field.AIM_X * LANES]), splat(table[field.AIM_Y * LANES])
    aim = Aim(x0, y0, splat(table[field.AIM_TILT * LANES]))
    s = t = no_sums()
    i = start
    if weighted or skip_nan:
        while i + LANES <= stop:
            s = _with_vector(s, aim, inputs, i, weighted, skip_nan)
            i += LANES
    else:  # an addition waits for the one before, so two take turns
        while i + 2 * LANES <= stop:
            s = _with_vector(s, aim, inputs, i, weighted, skip_nan)
            t = _with_vector(t, aim, inputs, i + LANES, weighted, skip_nan)
            i += 2 * LANES
    while i < stop:
        rest = stop - i
        xs, ys, ws = load_first(x, i, rest), load_first(y, i, rest), load_first(w, i, rest)
        kept = kept_lanes(first_lanes(rest), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, ws, weighted)
        i += LANES
    table[SUM_1 * LANES] = total(s.pairs) if weighted or skip_nan else stop - start
    table[field.SUM_W * LANES] = total(s.w) if weighted else 0.0
    table[field.SUM_U * LANES] = total(s.u + t.u)
    table[field.SUM_V * LANES] = total(s.v + t.v)
    table[field.SUM_UU * LANES] = total(s.uu + t.uu)
    table[field.SUM_UV * LANES] = total(s.uv + t.uv)
    table[field.SUM_VV * LANES] = total(s.vv + t.vv)


@inline
def _load_down(array: Array, first: int, i: int) -> Vec:
    """Column i of the LANES rows from `first` on."""
    prefetch(row(array, first + 16 * LANES + (i & LANES - 1)), 0)
    return load_apart(advance(row(array, first), i), array.strides[0])


@inline
def _sum_short_rows(x: Array, y: Array, skip_nan: bool, first: int, table: Vec) -> None:
    """Sum LANES whole rows without weights into a table."""
    aim, s = load_aim(table), no_sums()
    for i in range(y.shape[1]):
        xs, ys = _load_down(x, first, i), _load_down(y, first, i)
        if i == 0 or skip_nan:
            aim = aimed_if_empty(aim, s, xs, ys)
        kept = kept_lanes(first_lanes(LANES), xs, ys, xs, False, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, xs, False)
    store_aim(table, aim)
    store_sums(table, s)


@kernel
def fold_along(x: Array, y: Array, weights: Array | None, skip_nan: bool, lines: Array) -> int:
    series, pairs = y.shape
    w, weighted = either(weights, x), weights is not None
    table, verdict = stack(TABLE), 0
    for first in range(0, series, LANES):
        count = min(LANES, series - first)
        block = running = load_line(lines, first, count)
        for start in range(0, pairs, BLOCK):
            stop = min(start + BLOCK, pairs)
            clear(table, SUM_FIELDS)
            pending, passes = (1 << count) - 1, 0
            while pending and passes < MOST_PASSES:
                if passes == 0 and pairs < SHORT_SERIES and count == LANES and not weighted:
                    _sum_short_rows(x, y, skip_nan, first, table)
                else:
                    for lane in range(count):
                        if pending >> lane & 1:
                            at, into = first + lane, advance(table, lane)
                            inputs = row(x, at), row(y, at), row(w, at)
                            sum_run(inputs, weighted, skip_nan, start, stop, passes == 0, into)
                block, pending = settle(table)
                passes += 1
            running = joined_line(running, block)
        verdict |= store_line(lines, first, count, running)
    return verdict


@inline
def _load_across(array: Array, i: int, first: int, count: int) -> Vec:
    """Row i of `count` series, which may all share one value."""
    values = row(array, i)
    if array.strides[1] == 0:
        return splat(values[0])
    prefetch(row(array, i + VISIT), first)
    return load(values, first) if count >= LANES else load_first(values, first, count)


@inline
def _with_plain_rows(s: Sums, aim: Aim, inputs: Any, first: int, rows: Any, skip_nan: bool) -> Sums:
    """The usual visit: a whole vector of series with level aims and no weights."""
    x, y, _ = inputs
    shared_x = x.strides[1] == 0
    for i in range(rows[0], rows[1]):
        if not shared_x:
            prefetch(row(x, i + VISIT), first)
        prefetch(row(y, i + VISIT), first)
        xs, ys = splat(row(x, i)[0]) if shared_x else load(row(x, i), first), load(row(y, i), first)
        kept = kept_lanes(first_lanes(LANES), xs, ys, xs, False, skip_nan)
        u, v = where(kept, xs - aim.x, 0.0), where(kept, ys - aim.y, 0.0)
        s = with_offsets(s, kept, u, v, xs, False)
    return s


@inline
def _sum_rows(
    inputs: Any, weighted: bool, skip_nan: bool, first: int, rows: Any, first_pass: bool, table: Vec
) -> None:
    """Add the rows rows[0]..rows[1] of one vector of series to its table."""
    x, y, w = inputs
    count = y.shape[1] - first
    aim, s = load_aim(table), load_sums(table)
    aiming = first_pass and lane_bits((s.pairs == 0.0) & first_lanes(count)) != 0
    plain = first_pass and not weighted and count >= LANES and y.strides[1] != 0
    i, stop = rows
    while i < stop and (aiming or not plain):
        xs, ys = _load_across(x, i, first, count), _load_across(y, i, first, count)
        ws = _load_across(w, i, first, count) if weighted else xs
        if aiming:
            aim = aimed_if_empty(aim, s, xs, ys)
        kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, ws, weighted)
        aiming = aiming and lane_bits((s.pairs == 0.0) & first_lanes(count)) != 0
        i += 1
    s = _with_plain_rows(s, aim, inputs, first, (i, stop), skip_nan)
    store_aim(table, aim)
    store_sums(table, s)


@kernel
def fold_across(x: Array, y: Array, weights: Array | None, skip_nan: bool, lines: Array) -> int:
    pairs, series = y.shape
    inputs, weighted = (x, y, either(weights, x)), weights is not None
    tables, verdict = stack(STRIP_TABLES), 0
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
                            _sum_rows(inputs, weighted, skip_nan, first, rows, passes == 0, table)
                passes += 1
                for k in range(vectors):
                    if not pending >> k & 1:
                        continue
                    first, table = strip + k * LANES, advance(tables, k * TABLE)
                    block, unsettled = settle(table)
                    if unsettled and passes < MOST_PASSES:
                        clear(advance(table, SUM_1 * LANES), SUM_FIELDS - SUM_1)
                        continue
                    pending ^= 1 << k
                    both = joined_line(load_line(lines, first, series - first), block)
                    verdict |= store_line(lines, first, series - first, both)
    return verdict


@kernel
def merge_lines(lines: Array, others: Array) -> None:
    for first in range(0, lines.shape[1], LANES):
        count = lines.shape[1] - first
        both = merged_line(load_line(lines, first, count), load_line(others, first, count))
        store_line(lines, first, count, both)
