"""One run of positions per lane, copied between arrays and planes.

A plane holds one vector per step, so that the lanes walk along their runs together.
"""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import HISTORY, LENGTH, START
from fastfit.kernels.simd.compiling import called, inline, specialised, unrolled
from fastfit.kernels.simd.lanes import SQUARE
from fastfit.kernels.simd.memory import (
    address,
    advance,
    as_floats,
    bytes_at,
    integer_stack,
    load,
    prefetch,
    row,
    stack,
    store,
)
from fastfit.kernels.simd.shuffles import transpose
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import BytePtr, FloatPtr, Int2D, IntPtr, Number2D, NumberPtr
from fastfit.kernels.simd.vector import splat

LANE_TABLE = 4 * LANES


class LaneRuns(NamedTuple):
    series: IntPtr  # these four have a value per lane
    start: IntPtr
    length: IntPtr
    history: IntPtr
    longest: int
    deepest: int
    adjacent: bool  # whether they are one run of successive series


class Strided(NamedTuple):
    """An array of (series, positions), with its strides in values."""

    data: NumberPtr
    across: int
    along: int


@inline
def _copy_turned(source: NumberPtr, starts: IntPtr, target: FloatPtr, places: IntPtr) -> None:
    """Read the vectors at source[starts[k]], and write their transpose to target[places[k]]."""
    tile = stack(SQUARE)
    for k in unrolled(LANES):
        store(tile, k * LANES, load(source, starts[k]))
    transpose(tile)
    for k in unrolled(LANES - 1, -1, -1):
        store(target, places[k], load(tile, k * LANES))


@inline
def strided(array: Number2D) -> Strided:
    size = array.itemsize
    return Strided(row(array, 0), array.strides[0] // size, array.strides[1] // size)


@inline
def take_runs(table: IntPtr, runs: Int2D, series: int, first: int) -> LaneRuns:
    """The items from `first` on, kept in `table`. Lanes past the last item repeat it."""
    item = min(first, runs.shape[0] * series - 1)
    r, s = item // series, item % series
    adjacent = s + LANES <= series
    start, length = advance(table, LANES), advance(table, 2 * LANES)
    history = advance(table, 3 * LANES)
    longest = deepest = 0
    for lane in range(LANES):
        run = row(runs, r)
        table[lane], start[lane] = s, run[START]
        length[lane], history[lane] = run[LENGTH], run[HISTORY]
        longest, deepest = max(longest, run[LENGTH]), max(deepest, run[HISTORY])
        if s + 1 < series:
            s += 1
        elif r + 1 < runs.shape[0]:
            r, s = r + 1, 0
    return LaneRuns(table, start, length, history, longest, deepest, adjacent)


@inline
def _offset(array: Strided, lanes: LaneRuns, lane: int, shift: int) -> int:
    """The index of the position `shift` after the start of a lane's run."""
    return lanes.series[lane] * array.across + (lanes.start[lane] + shift) * array.along


@inline
def _lies_across(array: Strided, lanes: LaneRuns) -> bool:
    """Whether the values of one step lie side by side."""
    return lanes.adjacent and array.across == 1


@inline
def _laid_out(
    array: Strided, lanes: LaneRuns, shift: int, counts: IntPtr, offsets: IntPtr, steps: IntPtr
) -> int:
    """Fill in where the lanes start and where a tile's steps lie in a plane.

    Gives how many steps of every lane can be copied as whole vectors.
    """
    shared = counts[0]
    for lane in range(LANES):
        offsets[lane], steps[lane] = _offset(array, lanes, lane, shift), lane * LANES
        shared = min(shared, counts[lane])
    return shared if _lies_across(array, lanes) or (array.along == 1 and shared >= LANES) else 0


@specialised("array.data")
@called
def read_plane(array: Strided, lanes: LaneRuns, lead: int, lag: int, plane: FloatPtr) -> None:
    """Copy the runs, `lead` rows on, and before them the history that ends `lag` rows earlier.

    A lane that is shorter than others is filled up with NaN.
    """
    offsets, steps = integer_stack(LANES), integer_stack(LANES)
    for back in range(1 + (lanes.deepest > 0)):
        counts = lanes.history if back else lanes.length
        shared = _laid_out(array, lanes, lead - back * lag, counts, offsets, steps)
        first = -back * shared
        last = first + shared
        if _lies_across(array, lanes):
            start = advance(array.data, offsets[0])
            for i in range(first, last):
                store(plane, i * LANES, load(start, i * array.along))
        else:
            for step in range(first, last, LANES):
                i = min(step, last - LANES)  # the last tile overlaps the one before
                _copy_turned(advance(array.data, i), offsets, advance(plane, i * LANES), steps)
        for i in range(-lanes.deepest if back else last, first if back else lanes.longest):
            store(plane, i * LANES, splat(np.nan))
        for lane in range(LANES):
            start, to = advance(array.data, offsets[lane]), advance(plane, lane)
            for i in range(-counts[lane] if back else last, first if back else counts[lane]):
                to[i * LANES] = start[i * array.along]


@called
def write_plane(array: Strided, lanes: LaneRuns, plane: FloatPtr) -> None:
    """The last lane goes first: one that repeats an item has no core, and must be overwritten."""
    offsets, steps = integer_stack(LANES), integer_stack(LANES)
    out = as_floats(array.data)
    shared = _laid_out(array, lanes, 0, lanes.length, offsets, steps)
    if _lies_across(array, lanes):
        start = advance(out, offsets[0])
        for i in range(shared):
            store(start, i * array.along, load(plane, i * LANES))
    else:
        for step in range(0, shared, LANES):
            i = min(step, shared - LANES)
            _copy_turned(advance(plane, i * LANES), steps, advance(out, i), offsets)
    for lane in range(LANES - 1, -1, -1):
        start = advance(out, offsets[lane])
        for i in range(shared, lanes.length[lane]):
            start[i * array.along] = plane[i * LANES + lane]


class FetchPlan(NamedTuple):
    """The memory of some runs. At each step one lane, in turn, asks for a cache line."""

    start: BytePtr
    per_step: int  # in bytes
    per_lane: int


@inline
def plan_fetches(array: Strided, lanes: LaneRuns, shift: int) -> FetchPlan:
    across = _lies_across(array, lanes)  # then only the last lane's cache line can be new
    start = advance(array.data, _offset(array, lanes, LANES - 1 if across else 0, shift))
    size = address(advance(start, 1)) - address(start)
    if not lanes.adjacent:  # most often in a row
        return FetchPlan(bytes_at(address(start)), LANES * size, 0)
    return FetchPlan(
        bytes_at(address(start)), array.along * size, 0 if across else array.across * size
    )


@inline
def fetch_step(plan: FetchPlan, step: int) -> None:
    prefetch(plan.start, step * plan.per_step + (step & LANES - 1) * plan.per_lane)
