"""Lines of trailing windows.

A run is cut into blocks of one window's length; each window is then a suffix of one block plus a
prefix of the next (van Herk, 1992). Pairs are only ever added. Sums around the block's first
pair are tried first; lines take over where they lose digits.
"""

from typing import Any, NamedTuple

import numpy as np

from fastfit.kernels.contract.pairs import SLOPE
from fastfit.kernels.contract.windows import LINE_SUMS, ORDINARY
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import Line, load_line, merged_line, store_line
from fastfit.kernels.numba.memory import advance, load, row, stack
from fastfit.kernels.numba.runs import (
    LANE_TABLE,
    FetchPlan,
    LaneRuns,
    Strided,
    fetch_step,
    plan_fetches,
    read_plane,
    strided,
    take_runs,
    write_plane,
)
from fastfit.kernels.numba.steps import (
    Planes,
    first_pairs,
    keep_line,
    keep_sums,
    kept_line,
    line_with_step,
    no_line,
    no_sums,
    put_line,
    put_sums,
    sums_of_line,
    sums_with_step,
)
from fastfit.kernels.numba.sums import TABLE, Aim, settle, store_aim, store_sums
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, integers
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, magnitude, splat

__all__ = ["roll", "roll_lines", "sort_rows", "sum_runs"]

FIELDS_OF_ERRORS = (1 << SLOPE) - 2  # all but the count and the derived ones
PART = LINE_SUMS * LANES
LEAST, MOST = 2.0**-ORDINARY, 2.0**ORDINARY

Array = np.ndarray


class Block(NamedTuple):
    """Window i is the steps start + 1 - span + i to start + i, as far as they exist."""

    start: int
    steps: int
    span: int
    shortest: int  # the windows before this one begin where it does, with the history
    fields: int
    min_count: float
    suffixes: Vec
    results: Vec
    pitch: int


@inline
def _read_pairs(
    x: Strided, y: Strided, lows: Any, lanes: LaneRuns, lead: int, lag: int, space: Vec
) -> tuple[Planes, int]:
    """The planes of the runs and their history, and the verdict on them."""
    first, pitch = advance(space, lanes.deepest * LANES), (lanes.deepest + lanes.longest) * LANES
    read_plane(x, lanes, lead, lag, first)
    read_plane(y, lanes, lead, lag, advance(first, pitch))
    if lows is not None:
        for k in range(2):
            plane = advance(first, (2 + k) * pitch)
            read_plane(strided(row(lows, k), lows), lanes, lead, lag, plane)
    extreme = first_lanes(0)
    for i in range(0, 2 * pitch, LANES):
        size = magnitude(load(space, i))
        extreme |= ((size > MOST) & (size < np.inf)) | ((size > 0.0) & (size < LEAST))
    return Planes(first, pitch, lows is not None), int(lane_bits(extreme) != 0)


@inline
def _suffix(b: Block, i: int) -> Vec:
    """The place of window i's suffix. Those past the block's last window share one."""
    return advance(b.suffixes, min(max(i - b.shortest, 0), b.steps) * PART)


@inline
def _roll_lines_of_block(b: Block, planes: Planes, line: Line, plan: FetchPlan) -> None:
    for i in range(b.span - 1, b.shortest, -1):
        keep_line(_suffix(b, i), line)
        line = line_with_step(line, planes, b.start - b.span + i)
    keep_line(b.suffixes, line)
    line = no_line()
    for i in range(b.steps):
        fetch_step(plan, b.start + i)
        line = line_with_step(line, planes, b.start + i)
        to = advance(b.results, (b.start + i) * LANES)
        put_line(kept_line(_suffix(b, i)), line, b.min_count, b.fields, to, b.pitch)


@inline
def _roll_sums_of_block(b: Block, planes: Planes, core: Line, plan: FetchPlan) -> bool:
    """Returns whether the sums were good enough."""
    anchor = first_pairs(planes, b.start, b.start + b.steps)
    sums = sums_of_line(core, anchor)
    for i in range(b.span - 1, b.shortest, -1):
        keep_sums(_suffix(b, i), sums)
        sums = sums_with_step(sums, anchor, planes, b.start - b.span + i)
    keep_sums(b.suffixes, sums)
    sums, rough = no_sums(), first_lanes(0)
    for i in range(b.steps):
        fetch_step(plan, b.start + i)
        sums = sums_with_step(sums, anchor, planes, b.start + i)
        to = advance(b.results, (b.start + i) * LANES)
        rough |= put_sums(_suffix(b, i), sums, anchor, b.min_count, b.fields, to, b.pitch)
    return not lane_bits(rough)


@kernel
def roll(
    x: Array,
    y: Array,
    lows: Array | None,
    runs: Array,
    span: int,
    lag: int,
    cores: Array | None,
    min_count: int,
    fields: int,
    out: Array,
    scratch: Array,
) -> int:
    series, lead, verdict = y.shape[0], y.shape[1] - out.shape[2], 0
    xs, ys, items = strided(row(x, 0), x), strided(row(y, 0), y), runs.shape[0] * series
    results, offsets = first_cache_line(scratch), integers(stack(LANE_TABLE))
    table, other = integers(stack(LANE_TABLE)), integers(stack(LANE_TABLE))
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming, pitch = take_runs(table, runs, series, first + LANES), lanes.longest * LANES
        suffixes = advance(results, out.shape[0] * pitch)
        space = advance(suffixes, (min(span, lanes.longest) + 1) * PART)
        planes, extreme = _read_pairs(xs, ys, lows, lanes, lead, lag, space)
        verdict |= extreme
        core = no_line() if cores is None else load_line(cores, first, items - first)
        plan, start = plan_fetches(offsets, xs, ys, coming, lead, lag), 0
        while start < lanes.longest:
            steps, shortest = (
                min(span, lanes.longest - start),
                max(span - 1 - start - lanes.deepest, 0),
            )
            b = Block(
                start, steps, span, shortest, fields, float(min_count), suffixes, results, pitch
            )
            if fields & FIELDS_OF_ERRORS or not _roll_sums_of_block(b, planes, core, plan):
                _roll_lines_of_block(b, planes, core, plan)
            start += span
        for k in range(out.shape[0]):
            write_plane(strided(row(out, k), out), lanes, advance(results, k * pitch))
    return verdict


@inline
def _line_of_steps(planes: Planes, steps: int, plan: FetchPlan) -> Line:
    anchor, sums, table = first_pairs(planes, 0, steps), no_sums(), stack(TABLE)
    for i in range(steps):
        fetch_step(plan, i)
        sums = sums_with_step(sums, anchor, planes, i)
    store_aim(table, Aim(anchor.x, anchor.y, splat(0.0)))
    store_sums(table, sums)
    (pairs, weight, x, x_low, y, y_low, sxx, tilt, rss), unsettled = settle(table)
    if not unsettled:
        return Line(pairs, weight, x, x_low + anchor.x_low, y, y_low + anchor.y_low, sxx, tilt, rss)
    line = no_line()
    for i in range(steps):
        line = line_with_step(line, planes, i)
    return line


@kernel
def sum_runs(
    x: Array, y: Array, lows: Array | None, runs: Array, lines: Array, scratch: Array
) -> int:
    series, verdict, offsets = y.shape[0], 0, integers(stack(LANE_TABLE))
    xs, ys, items = strided(row(x, 0), x), strided(row(y, 0), y), runs.shape[0] * series
    table, other = integers(stack(LANE_TABLE)), integers(stack(LANE_TABLE))
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming = take_runs(table, runs, series, first + LANES)
        planes, extreme = _read_pairs(xs, ys, lows, lanes, 0, 0, first_cache_line(scratch))
        verdict |= extreme
        line = _line_of_steps(planes, lanes.longest, plan_fetches(offsets, xs, ys, coming, 0, 0))
        store_line(lines, first, items - first, merged_line(no_line(), line))
    return verdict


@kernel
def roll_lines(lines: Array, firsts: Array, cores: Array) -> None:
    """The same scheme over lines: suffixes before a pivot, stored in place, and a prefix after."""
    runs = firsts.shape[0]
    series = lines.shape[1] // runs
    for s in range(0, series, LANES):
        pivot, count, prefix = 0, series - s, no_line()
        for r in range(runs):
            first = firsts[r]
            if first > pivot:
                pivot, suffix, prefix = r, no_line(), no_line()
                for k in range(r - 1, first - 1, -1):
                    suffix = merged_line(load_line(lines, k * series + s, count), suffix)
                    store_line(lines, k * series + s, count, suffix)
            older = load_line(lines, first * series + s, count if first < pivot else 0)
            store_line(cores, r * series + s, count, merged_line(older, prefix))
            prefix = merged_line(prefix, load_line(lines, r * series + s, count))


@kernel
def sort_rows(codes: Array, offset: int, bounds: Array, order: Array) -> None:
    labels, rows, groups = advance(codes, 0), advance(order, 0), bounds.shape[0] - 2
    places = advance(bounds, 1)  # places[g] ends as the start of group g + 1
    for i in range(codes.shape[0]):
        group = labels[i] - offset
        if np.uint64(group) < np.uint64(groups):
            places[group + 1] += 1
    for group in range(groups):
        places[group + 1] += places[group]
    for i in range(codes.shape[0]):
        group = labels[i] - offset
        if np.uint64(group) < np.uint64(groups):
            rows[places[group]] = i
            places[group] += 1
