"""Pairs to lines, for series that lie along rows, across rows, or mixed under labels."""

from typing import Any

import numpy as np

from fastfit.kernels.contract import pairs as field
from fastfit.kernels.contract.pairs import MOST_PASSES, SUM_1, SUM_FIELDS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import load_line, merged_line, store_line
from fastfit.kernels.numba.memory import advance, either, load, load_first, prefetch, row, stack
from fastfit.kernels.numba.sums import (
    TABLE,
    Aim,
    Sums,
    clear,
    is_kept,
    kept_lanes,
    load_aim,
    load_sums,
    settle,
    store_aim,
    store_sums,
    with_pairs,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, splat, total, where

__all__ = ["fold_across", "fold_along", "merge_lines", "settle_groups", "sum_groups"]

BLOCK = 2048  # pairs summed at a time: few roundings, and still in cache for a second pass
AHEAD = 512  # pairs between a prefetch and its use
STRIP = 64  # vectors of series that cross the rows together
VISIT = 16  # rows added to a vector of series while its sums are in registers
CACHED_GROUPS = 4096  # a table of more groups is prefetched
STRIP_TABLES = STRIP * TABLE

Array = np.ndarray


@inline
def _sum_series(
    inputs: Any, weighted: bool, skip_nan: bool, start: int, stop: int, first_pass: bool, table: Vec
) -> None:
    """Sum the pairs start..stop of one series, at the pointers `inputs`, into lane 0 of a table."""
    x, y, w = inputs
    while first_pass and start < stop:
        x0, y0 = np.float64(x[start]), np.float64(y[start])
        if is_kept(x0, y0, w[start] if weighted else 1.0, skip_nan):
            table[field.AIM_X * LANES], table[field.AIM_Y * LANES] = x0, y0
            break
        start += 1
    x0, y0 = splat(table[field.AIM_X * LANES]), splat(table[field.AIM_Y * LANES])
    aim, zero = Aim(x0, y0, splat(table[field.AIM_TILT * LANES])), splat(0.0)
    s = Sums(zero, zero, zero, zero, zero, zero, zero)
    i = start
    while i + LANES <= stop:
        prefetch(x, i + AHEAD)
        prefetch(y, i + AHEAD)
        xs, ys, ws = load(x, i), load(y, i), load(w, i)
        kept = kept_lanes(first_lanes(LANES), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, ws, weighted)
        i += LANES
    if i < stop:
        rest = stop - i
        xs, ys, ws = load_first(x, i, rest), load_first(y, i, rest), load_first(w, i, rest)
        kept = kept_lanes(first_lanes(rest), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, ws, weighted)
    table[SUM_1 * LANES] = total(s.pairs) if weighted or skip_nan else stop - start
    table[field.SUM_W * LANES] = total(s.w) if weighted else 0.0
    table[field.SUM_U * LANES] = total(s.u)
    table[field.SUM_V * LANES] = total(s.v)
    table[field.SUM_UU * LANES] = total(s.uu)
    table[field.SUM_UV * LANES] = total(s.uv)
    table[field.SUM_VV * LANES] = total(s.vv)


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
            clear(table, 0, SUM_FIELDS)
            pending, passes = (1 << count) - 1, 0
            while pending and passes < MOST_PASSES:
                for lane in range(count):
                    if pending >> lane & 1:
                        at, into = first + lane, advance(table, lane)
                        inputs = row(x, at), row(y, at), row(w, at)
                        _sum_series(inputs, weighted, skip_nan, start, stop, passes == 0, into)
                block, pending = settle(table)
                passes += 1
            running = merged_line(running, block) if lane_bits(running.pairs > 0.0) else block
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
def _sum_rows(
    inputs: Any, weighted: bool, skip_nan: bool, first: int, rows: Any, aiming: bool, table: Vec
) -> None:
    """Add the rows rows[0]..rows[1] of one vector of series to its table."""
    x, y, w = inputs
    count = y.shape[1] - first
    aim, s = load_aim(table), load_sums(table)
    aiming &= lane_bits(s.pairs == 0.0) != 0
    for i in range(rows[0], rows[1]):
        xs, ys = _load_across(x, i, first, count), _load_across(y, i, first, count)
        ws = _load_across(w, i, first, count) if weighted else xs
        if aiming:
            empty = s.pairs == 0.0
            aim = Aim(where(empty, xs, aim.x), where(empty, ys, aim.y), aim.tilt)
        kept = kept_lanes(first_lanes(count), xs, ys, ws, weighted, skip_nan)
        s = with_pairs(s, aim, kept, xs, ys, ws, weighted)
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
            clear(tables, 0, vectors * SUM_FIELDS)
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
                        clear(table, SUM_1, SUM_FIELDS)
                        continue
                    pending ^= 1 << k
                    both = merged_line(load_line(lines, first, series - first), block)
                    verdict |= store_line(lines, first, series - first, both)
    return verdict


@kernel
def sum_groups(
    x: Array,
    y: Array,
    weights: Array | None,
    skip_nan: bool,
    codes: Array,
    offset: int,
    first_pass: bool,
    sums: Array,
) -> None:
    xs, ys, ws = advance(x, 0), advance(y, 0), advance(either(weights, x), 0)
    labels, pairs, large = advance(codes, 0), codes.shape[0], sums.shape[0] > CACHED_GROUPS
    for i in range(pairs):
        if large and i + 16 < pairs:
            prefetch(sums, (labels[i + 16] - offset) * SUM_FIELDS)
            prefetch(sums, (labels[i + 16] - offset) * SUM_FIELDS + field.SUM_VV)
        group = labels[i] - offset
        if np.uint64(group) >= np.uint64(sums.shape[0]):
            continue
        s = advance(sums, group * SUM_FIELDS)
        xi, yi = np.float64(xs[i]), np.float64(ys[i])
        w = 1.0 if weights is None else np.float64(ws[i])
        kept = is_kept(xi, yi, w, skip_nan)
        if first_pass and s[SUM_1] == 0:
            s[field.AIM_X], s[field.AIM_Y] = xi if kept else np.nan, yi
        if not kept:
            continue
        u, v = xi - s[field.AIM_X], yi - s[field.AIM_Y]
        if not first_pass:
            v -= s[field.AIM_TILT] * u
        if weights is not None:
            s[field.SUM_W] += w
        s[SUM_1] += 1.0
        s[field.SUM_U] += w * u
        s[field.SUM_V] += w * v
        s[field.SUM_UU] += w * u * u
        s[field.SUM_UV] += w * u * v
        s[field.SUM_VV] += w * v * v


@kernel
def settle_groups(sums: Array, lines: Array) -> int:
    table, verdict = stack(TABLE), 0
    for first in range(0, sums.shape[0], LANES):
        count, groups = min(LANES, sums.shape[0] - first), row(sums, first)
        clear(table, 0, SUM_FIELDS)
        for lane in range(count):
            for k in range(SUM_FIELDS):
                table[k * LANES + lane] = groups[lane * SUM_FIELDS + k]
        line, unsettled = settle(table)
        verdict |= store_line(lines, first, count, line)
        if unsettled:
            verdict |= field.UNSETTLED
            for lane in range(count):
                for k in range(SUM_1):
                    groups[lane * SUM_FIELDS + k] = table[k * LANES + lane]
    return verdict


@kernel
def merge_lines(lines: Array, others: Array) -> None:
    for first in range(0, lines.shape[1], LANES):
        count = lines.shape[1] - first
        both = merged_line(load_line(lines, first, count), load_line(others, first, count))
        store_line(lines, first, count, both)
