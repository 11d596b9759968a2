"""One run of positions per lane, copied between arrays and planes.

A plane holds one vector per step, so that the lanes walk along their runs together.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from fastfit.kernels.constants import HISTORY, LENGTH, START
from fastfit.kernels.numba.compiling import called, inline
from fastfit.kernels.numba.memory import advance, load, prefetch, row, stack, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import address, integers, moved
from fastfit.kernels.numba.transpose import emit_transposed
from fastfit.kernels.numba.vector import INT32, REALS, Typing, Vec, intrinsic, splat

LANE_TABLE = 4 * LANES


class LaneRuns(NamedTuple):
    series: Vec  # these four point to an integer per lane
    start: Vec
    length: Vec
    history: Vec
    longest: int
    deepest: int
    abreast: bool  # whether they are one run of successive series


class Strided(NamedTuple):
    """An array of (series, positions), with its strides in values."""

    data: Vec
    across: int
    along: int


def _emit_numbers(builder: Any, kind: Any, place: Any) -> Any:
    """Emit a load of LANES floats or integers, as float64."""
    vector = ir.VectorType(place.type.pointee, LANES)
    values = builder.load(builder.bitcast(place, vector.as_pointer()), align=1)
    if isinstance(kind.dtype, types.Integer):
        return builder.sitofp(values, REALS.llvm)
    return values if vector == REALS.llvm else builder.fpext(values, REALS.llvm)


@intrinsic
def _load_numbers(typing: Any, place: Any) -> Typing:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_numbers(builder, place, values[0])

    return REALS(place), generate


@intrinsic
def _copy_turned(typing: Any, source: Any, starts: Any, target: Any, places: Any) -> Typing:
    """Read the vectors at source[starts[k]], and write their transpose to target[places[k]]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sources, targets = (
            [builder.gep(data, [builder.load(builder.gep(at, [INT32(k)]))]) for k in range(LANES)]
            for data, at in (values[:2], values[2:])
        )
        tile = emit_transposed(builder, [_emit_numbers(builder, source, at) for at in sources])
        for k in reversed(range(LANES)):
            builder.store(tile[k], builder.bitcast(targets[k], REALS.llvm.as_pointer()), align=1)

    return types.void(source, starts, target, places), generate


@inline
def strided(data: Vec, array: np.ndarray) -> Strided:
    """The last two axes of an array, from `data` on."""
    return Strided(data, array.strides[-2] // array.itemsize, array.strides[-1] // array.itemsize)


@inline
def take_runs(table: Vec, runs: np.ndarray, series: int, first: int) -> LaneRuns:
    """The items from `first` on, kept in `table`. Lanes past the last item repeat it."""
    r, s = divmod(min(first, runs.shape[0] * series - 1), series)
    abreast = s + LANES <= series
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
    return LaneRuns(table, start, length, history, longest, deepest, abreast)


@inline
def _offset(array: Strided, lanes: LaneRuns, lane: int, shift: int) -> Any:
    """The index of the position `shift` after the start of a lane's run."""
    return lanes.series[lane] * array.across + (lanes.start[lane] + shift) * array.along


@inline
def _lies_across(array: Strided, lanes: LaneRuns) -> bool:
    """Whether the values of one step lie side by side."""
    return lanes.abreast and array.across == 1


@inline
def _laid_out(
    array: Strided, lanes: LaneRuns, shift: int, counts: Vec, offsets: Vec, steps: Vec
) -> int:
    """Fill in where the lanes start and where a tile's steps lie in a plane.

    Gives how many steps of every lane can be copied as whole vectors.
    """
    shared = counts[0]
    for lane in range(LANES):
        offsets[lane], steps[lane] = _offset(array, lanes, lane, shift), lane * LANES
        shared = min(shared, counts[lane])
    return shared if _lies_across(array, lanes) or (array.along == 1 and shared >= LANES) else 0


@called
def read_plane(array: Strided, lanes: LaneRuns, lead: int, lag: int, plane: Vec) -> None:
    """Copy the runs, `lead` rows on, and before them the history that ends `lag` rows earlier.

    A lane that is shorter than others is filled up with NaN.
    """
    offsets, steps = integers(stack(LANES)), integers(stack(LANES))
    for back in range(1 + (lanes.deepest > 0)):
        counts = lanes.history if back else lanes.length
        shared = _laid_out(array, lanes, lead - back * lag, counts, offsets, steps)
        first = -back * shared
        last = first + shared
        if _lies_across(array, lanes):
            start = advance(array.data, offsets[0])
            for i in range(first, last):
                store(plane, i * LANES, _load_numbers(advance(start, i * array.along)))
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
def write_plane(array: Strided, lanes: LaneRuns, plane: Vec) -> None:
    """The last lane goes first: one that repeats an item has no core, and must be overwritten."""
    offsets, steps = integers(stack(LANES)), integers(stack(LANES))
    shared = _laid_out(array, lanes, 0, lanes.length, offsets, steps)
    if _lies_across(array, lanes):
        start = advance(array.data, offsets[0])
        for i in range(shared):
            store(start, i * array.along, load(plane, i * LANES))
    else:
        for step in range(0, shared, LANES):
            i = min(step, shared - LANES)
            _copy_turned(advance(plane, i * LANES), steps, advance(array.data, i), offsets)
    for lane in range(LANES - 1, -1, -1):
        start = advance(array.data, offsets[lane])
        for i in range(shared, lanes.length[lane]):
            start[i * array.along] = plane[i * LANES + lane]


class FetchPlan(NamedTuple):
    """The memory of some runs. At each step one lane, in turn, asks for a cache line."""

    start: Vec  # of one type for all arrays, so that its users are compiled once
    per_step: int  # in bytes
    per_lane: int


@inline
def plan_fetches(array: Strided, lanes: LaneRuns, shift: int) -> FetchPlan:
    across = _lies_across(array, lanes)  # then only the last lane's cache line can be new
    start = advance(array.data, _offset(array, lanes, LANES - 1 if across else 0, shift))
    size = address(advance(start, 1)) - address(start)
    if not lanes.abreast:  # most often in a row
        return FetchPlan(integers(start), LANES * size, 0)
    return FetchPlan(integers(start), array.along * size, 0 if across else array.across * size)


@inline
def fetch_step(plan: FetchPlan, step: int) -> None:
    prefetch(moved(plan.start, step * plan.per_step + (step & LANES - 1) * plan.per_lane), 0)
