"""Lines of trailing windows.

A run is cut into blocks of one window's length; each window is then a suffix of one block plus a
prefix of the next (van Herk, 1992). Pairs are only ever added.
"""

from typing import Any, NamedTuple

import numpy as np

from fastfit.kernels.contract.pairs import SLOPE
from fastfit.kernels.contract.windows import LINE_SUMS, ORDINARY
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import Line, load_line, merged_line, store_line
from fastfit.kernels.numba.memory import advance, load, row, stack
from fastfit.kernels.numba.regressions import eliminate, sum_residuals
from fastfit.kernels.numba.runs import (
    LANE_TABLE,
    LaneRuns,
    Strided,
    fetch_step,
    read_plane,
    strided,
    take_runs,
    write_plane,
)
from fastfit.kernels.numba.steps import (
    Part,
    Planes,
    keep_part,
    kept_part,
    line_of,
    no_line,
    part_of,
    put_line,
    put_sums,
    with_step,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, integers
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, magnitude

__all__ = ["eliminate", "roll", "roll_lines", "sort_rows", "sum_residuals", "sum_runs"]

FIELDS_OF_ERRORS = (1 << SLOPE) - 2  # all but the count and the derived ones
PART = LINE_SUMS * LANES
LEAST, MOST = 2.0**-ORDINARY, 2.0**ORDINARY

Array = np.ndarray


class Job(NamedTuple):
    """What all the windows of one call share."""

    x: Strided
    y: Strided
    lead: int
    span: int
    lag: int
    min_count: float
    fields: int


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
def _roll_lanes(
    job: Job,
    planes: Planes,
    core: Line,
    lanes: LaneRuns,
    coming: LaneRuns,
    suffixes: Vec,
    results: Vec,
    errors: Any,
) -> None:
    span, pitch, block = job.span, lanes.longest * LANES, 0
    while block < lanes.longest:
        steps, oldest = min(span, lanes.longest - block), block + 1 - span
        suffix, prefix = part_of(core), part_of(no_line())
        # Window i begins at the step oldest + i, or where the history does.
        shortest = max(span - 1 - block - lanes.deepest, 0)
        for i in range(span - 1, shortest - 1, -1):
            keep_part(advance(suffixes, min(i - shortest, steps) * PART), suffix, errors)
            if i > shortest:
                suffix = with_step(suffix, planes, oldest + i - 1)
        for i in range(steps):
            fetch_step(job.x, coming, job.lead, block + i)
            fetch_step(job.y, coming, job.lead, block + i)
            if job.lag:
                fetch_step(job.x, coming, job.lead - job.lag - steps, i)
                fetch_step(job.y, coming, job.lead - job.lag - steps, i)
            prefix = with_step(prefix, planes, block + i)
            suffix = kept_part(advance(suffixes, max(i - shortest, 0) * PART))
            to = advance(results, (block + i) * LANES)
            if errors:
                put_line(suffix.line, prefix.line, job.min_count, job.fields, to, pitch)
            else:
                put_sums(suffix, prefix, job.min_count, job.fields, to, pitch)
        block += span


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
    job, results = Job(xs, ys, lead, span, lag, float(min_count), fields), first_cache_line(scratch)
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
        if fields & FIELDS_OF_ERRORS:
            _roll_lanes(job, planes, core, lanes, coming, suffixes, results, np.bool_(True))
        else:
            _roll_lanes(job, planes, core, lanes, coming, suffixes, results, np.bool_(False))
        for k in range(out.shape[0]):
            write_plane(strided(row(out, k), out), lanes, advance(results, k * pitch))
    return verdict


@inline
def _sum_lanes(x: Strided, y: Strided, planes: Planes, steps: int, coming: LaneRuns) -> Part:
    whole = part_of(no_line())
    for i in range(steps):
        fetch_step(x, coming, 0, i)
        fetch_step(y, coming, 0, i)
        whole = with_step(whole, planes, i)
    return whole


@kernel
def sum_runs(
    x: Array, y: Array, lows: Array | None, runs: Array, fields: int, lines: Array, scratch: Array
) -> int:
    series, verdict = y.shape[0], 0
    xs, ys, items = strided(row(x, 0), x), strided(row(y, 0), y), runs.shape[0] * series
    table, other = integers(stack(LANE_TABLE)), integers(stack(LANE_TABLE))
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming = take_runs(table, runs, series, first + LANES)
        planes, extreme = _read_pairs(xs, ys, lows, lanes, 0, 0, first_cache_line(scratch))
        verdict |= extreme
        if fields & FIELDS_OF_ERRORS:
            line = _sum_lanes(xs, ys, planes, lanes.longest, coming).line
        else:
            line = line_of(_sum_lanes(xs, ys, planes, lanes.longest, coming))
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
