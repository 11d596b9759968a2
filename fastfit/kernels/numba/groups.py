"""Pairs to lines, for series that lie mixed under labels."""

from typing import Any

import numpy as np

from fastfit.kernels.contract import pairs as field
from fastfit.kernels.contract.pairs import SUM_1, SUM_FIELDS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import store_line
from fastfit.kernels.numba.memory import advance, either, prefetch, row, stack
from fastfit.kernels.numba.pairs import AHEAD, BLOCK, sum_run
from fastfit.kernels.numba.sums import TABLE, clear, is_kept, settle
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import integers
from fastfit.kernels.numba.vector import Vec

__all__ = ["settle_groups", "sum_groups"]

CACHED_GROUPS = 4096  # the sums of more groups are prefetched
STRETCH = 512  # rows between two looks for a run of one group
SHORTEST_RUN = 16

Array = np.ndarray


@inline
def _add_pair(given: Any, i: int, s: Vec, aiming: bool, tilted: bool) -> None:
    (xs, ys, ws), weighted, skip_nan = given
    x, y, w = np.float64(xs[i]), np.float64(ys[i]), np.float64(ws[i]) if weighted else 1.0
    kept = is_kept(x, y, w, skip_nan)
    if aiming and s[SUM_1] == 0:
        s[field.AIM_X], s[field.AIM_Y] = x if kept else np.nan, y
    if not kept:
        return
    u, v = x - s[field.AIM_X], y - s[field.AIM_Y]
    if tilted:
        v -= s[field.AIM_TILT] * u
    if weighted:
        s[field.SUM_W] += w
    s[SUM_1] += 1.0
    s[field.SUM_U] += w * u
    s[field.SUM_V] += w * v
    s[field.SUM_UU] += w * u * u
    s[field.SUM_UV] += w * u * v
    s[field.SUM_VV] += w * v * v


@inline
def _prefetch_rows(given: Any, codes: Vec, i: int) -> None:
    prefetch(codes, i + AHEAD)
    prefetch(given[0][0], i + AHEAD)
    prefetch(given[0][1], i + AHEAD)


@inline
def _add_to_few(given: Any, places: Any, start: int, stop: int, aiming: bool, tilted: bool) -> None:
    codes, offset, sums, groups = places
    for i in range(start, stop):
        if not i & 7:
            _prefetch_rows(given, codes, i)
        if np.uint64(codes[i] - offset) < groups:
            _add_pair(given, i, advance(sums, (codes[i] - offset) * SUM_FIELDS), aiming, tilted)


@inline
def _add_to_many(given: Any, places: Any, start: int, stop: int, aiming: bool) -> None:
    """Threads share out large tables, so many rows are another's. List ours without a branch."""
    codes, offset, sums, groups = places
    rows, count = integers(stack(STRETCH)), 0
    for i in range(start, stop):
        rows[count] = i
        count += np.uint64(codes[i] - offset) < groups
    for k in range(-32, count):
        if k + 32 < count:
            soon = (codes[rows[k + 32]] - offset) * SUM_FIELDS
            prefetch(sums, soon)
            prefetch(sums, soon + field.SUM_VV)
            _prefetch_rows(given, codes, rows[k + 32])
        if k >= 0:
            s = advance(sums, (codes[rows[k]] - offset) * SUM_FIELDS)
            _add_pair(given, rows[k], s, aiming, True)


@inline
def _end_of_run(codes: Vec, start: int, stop: int) -> int:
    """Where the rows from `start` on stop being of one group, or `stop`."""
    code, i = codes[start], start
    while i + SHORTEST_RUN <= stop:
        differences = 0
        prefetch(codes, i + AHEAD)
        prefetch(codes, i + AHEAD + 8)
        for k in range(SHORTEST_RUN):
            differences |= codes[i + k] ^ code
        if differences:
            break
        i += SHORTEST_RUN
    while i < stop and codes[i] == code:
        i += 1
    return i


@inline
def _add_run(given: Any, start: int, stop: int, s: Vec, aiming: bool) -> None:
    table = stack(TABLE)
    aiming = aiming and s[SUM_1] == 0
    if aiming:
        s[field.AIM_X] = np.nan
    for k in range(SUM_1):
        table[k * LANES] = s[k]
    sum_run(given[0], given[1], given[2], start, stop, aiming, table)
    for k in range(SUM_FIELDS):
        s[k] = table[k * LANES] + (0.0 if k < SUM_1 else s[k])


@kernel
def sum_groups(
    x: Array,
    y: Array,
    weights: Array | None,
    skip_nan: bool,
    codes: Array,
    offset: int,
    which_pass: int,
    sums: Array,
) -> None:
    inputs = advance(x, 0), advance(y, 0), advance(either(weights, x), 0)
    given, aiming = (inputs, weights is not None, skip_nan), which_pass != field.LATER_PASS
    labels, groups, length = advance(codes, 0), np.uint64(sums.shape[0]), codes.shape[0]
    places, start = (labels, offset, advance(sums, 0), groups), 0
    while start < length:
        stop = _end_of_run(labels, start, min(start + BLOCK, length))
        if stop - start >= SHORTEST_RUN:
            if np.uint64(labels[start] - offset) < groups:
                _add_run(given, start, stop, row(sums, labels[start] - offset), aiming)
        else:
            stop = min(start + STRETCH, length)
            if groups > CACHED_GROUPS:
                _add_to_many(given, places, start, stop, aiming)
            elif which_pass == field.FIRST_PASS:
                _add_to_few(given, places, start, stop, True, False)
            else:
                _add_to_few(given, places, start, stop, aiming, True)
        start = stop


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
