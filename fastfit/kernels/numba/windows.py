"""Lines of trailing windows, for one run of positions in each lane."""

from typing import Any

import numpy as np

from fastfit.kernels.constants import EXTREME, ROUNDED
from fastfit.kernels.numba.blocks import PART, Block, roll_lines_of_block, roll_sums
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import Line, load_line, merged_line, store_line
from fastfit.kernels.numba.memory import advance, row, stack
from fastfit.kernels.numba.ranges import (
    AS_GIVEN,
    MOST_SQUARES,
    SCALED,
    TOO_WIDE,
    Scales,
    has_long_steps,
    is_always_ordinary,
    survey_planes,
    unscale_fields,
    widest_ratio,
)
from fastfit.kernels.numba.runs import (
    LANE_TABLE,
    LaneRuns,
    fetch_step,
    plan_fetches,
    read_plane,
    strided,
    take_runs,
    write_plane,
)
from fastfit.kernels.numba.sorting import place_rows, sort_rows
from fastfit.kernels.numba.steps import (
    FIELDS_OF_ERRORS,
    Planes,
    first_pairs,
    is_ordinary_anchor,
    line_with_step,
    no_line,
    no_sums,
    sums_with_step,
)
from fastfit.kernels.numba.sums import TABLE, Aim, settle, store_aim, store_sums
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, integers
from fastfit.kernels.numba.vector import Vec, lane_bits, splat

__all__ = ["place_rows", "roll", "roll_lines", "sort_rows", "sum_runs"]

Array = np.ndarray


@inline
def _read_pairs(
    x: Array, y: Array, lows: Any, lanes: LaneRuns, lead: int, lag: int, space: Vec
) -> tuple[Planes, bool]:
    """The planes of the runs and their history, and whether integers have been rounded."""
    first, steps = advance(space, lanes.deepest * LANES), lanes.deepest + lanes.longest
    pitch = steps * LANES
    read_plane(strided(row(x, 0), x), lanes, lead, lag, first)
    read_plane(strided(row(y, 0), y), lanes, lead, lag, advance(first, pitch))
    if lows is not None:
        for k in range(2):
            plane = advance(first, (2 + k) * pitch)
            read_plane(strided(row(lows, k), lows), lanes, lead, lag, plane)
    rounded = has_long_steps(x, space, steps) or has_long_steps(y, advance(space, pitch), steps)
    return Planes(first, pitch, lows is not None), rounded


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
    items, results = runs.shape[0] * series, first_cache_line(scratch)
    widest = widest_ratio(fields) if lows is None and cores is None else 0.0
    table, other = integers(stack(LANE_TABLE)), integers(stack(LANE_TABLE))
    xs, ys = strided(row(x, 0), x), strided(row(y, 0), y)
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming, pitch = take_runs(table, runs, series, first + LANES), lanes.longest * LANES
        suffixes = advance(results, out.shape[0] * pitch)
        space = advance(suffixes, (min(span, lanes.longest) + 1) * PART)
        planes, rounded = _read_pairs(x, y, lows, lanes, lead, lag, space)
        if rounded:
            return ROUNDED
        core = no_line() if cores is None else load_line(cores, first, items - first)
        before = lead - lag - coming.longest
        plans = (
            plan_fetches(strided(row(out, 0), out), lanes, 0),
            plan_fetches(xs, coming, lead), plan_fetches(ys, coming, lead),
            plan_fetches(xs, coming, before), plan_fetches(ys, coming, before),
        )  # fmt: skip
        surveyed, tight = is_always_ordinary(x) and is_always_ordinary(y), False
        scales, start = Scales(AS_GIVEN, splat(1.0), splat(1.0)), 0
        while start < lanes.longest:
            b = Block(
                start, min(span, lanes.longest - start), span,
                max(span - 1 - start - lanes.deepest, 0), float(min_count), suffixes, results,
                pitch, plans, lag != 0, cores is not None,
            )  # fmt: skip
            if not tight and roll_sums(b, fields, planes, core, surveyed):
                start += span
            elif surveyed:
                roll_lines_of_block(b, fields, planes, core)
                tight = fields & FIELDS_OF_ERRORS != 0  # a close fit is likely to last
                start += span
            else:  # look at the values' sizes, then try again
                scales = survey_planes(space, lanes.deepest + lanes.longest, widest)
                verdict = EXTREME if scales.state == TOO_WIDE else verdict
                surveyed, start = True, 0 if scales.state == SCALED else start
        if scales.state == SCALED:
            unscale_fields(results, lanes.longest, fields, scales)
        for k in range(out.shape[0]):
            write_plane(strided(row(out, k), out), lanes, advance(results, k * pitch))
    return verdict


@kernel
def sum_runs(
    x: Array, y: Array, lows: Array | None, runs: Array, lines: Array, scratch: Array
) -> int:
    series, verdict = y.shape[0], 0
    zero: Any = np.int64(0)  # a literal would compile the helpers anew
    items, space, aimed = runs.shape[0] * series, first_cache_line(scratch), stack(TABLE)
    table, other = integers(stack(LANE_TABLE)), integers(stack(LANE_TABLE))
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming, steps = take_runs(table, runs, series, first + LANES), lanes.longest
        planes, rounded = _read_pairs(x, y, lows, lanes, zero, zero, space)
        if rounded:
            return ROUNDED
        next_x = plan_fetches(strided(row(x, 0), x), coming, 0)
        next_y = plan_fetches(strided(row(y, 0), y), coming, 0)
        anchor, sums = first_pairs(planes, 0, steps), no_sums()
        for i in range(steps):
            fetch_step(next_x, i)
            fetch_step(next_y, i)
            sums = sums_with_step(sums, anchor, planes, i)
        in_range = is_ordinary_anchor(anchor) and not lane_bits(~(sums.uu + sums.vv < MOST_SQUARES))
        if not in_range and survey_planes(space, steps, 0.0).state == TOO_WIDE:
            verdict = EXTREME
        store_aim(aimed, Aim(anchor.x, anchor.y, splat(0.0)))
        store_sums(aimed, sums)
        (n, weight, mean_x, x_low, mean_y, y_low, sxx, tilt, rss), unsettled = settle(aimed)
        x_low, y_low = x_low + anchor.x_low, y_low + anchor.y_low
        line = Line(n, weight, mean_x, x_low, mean_y, y_low, sxx, tilt, rss)
        if unsettled:
            line = no_line()
            for i in range(steps):
                line = line_with_step(line, planes, i)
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
