"""One run of positions per lane, copied between arrays and planes.

A plane holds one vector per step, so that the lanes walk along their runs together.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from fastfit.kernels.contract.windows import HISTORY, LENGTH, START
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.memory import (
    advance,
    emit_address,
    load,
    load_first,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import integers
from fastfit.kernels.numba.vector import INT32, REALS, Typing, Vec, intrinsic

LANE_TABLE = 4 * LANES


class LaneRuns(NamedTuple):
    series: Vec  # these four point to an integer per lane
    start: Vec
    length: Vec
    history: Vec
    longest: int
    deepest: int
    abreast: int  # the number of items if they are one run of successive series, else 0


class Strided(NamedTuple):
    """An array of (series, positions), with its strides in values."""

    data: Vec
    across: int
    along: int


@intrinsic
def load_lanes(typing: Any, place: Any, offsets: Any) -> Typing:
    """place[offsets[lane]] in each lane. Single loads beat the CPU's own gather."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = REALS.llvm(None)
        for lane in range(LANES):
            offset = builder.load(builder.gep(values[1], [INT32(lane)]))
            value = builder.load(emit_address(context, builder, place, values[0], offset))
            value = context.cast(builder, value, place.dtype, types.float64)
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    return REALS(place, offsets), generate


@inline
def strided(data: Vec, array: np.ndarray) -> Strided:
    """The last two axes of an array, from `data` on."""
    return Strided(data, array.strides[-2] // array.itemsize, array.strides[-1] // array.itemsize)


@inline
def take_runs(table: Vec, runs: np.ndarray, series: int, first: int) -> LaneRuns:
    """The items from `first` on, kept in `table`. Lanes past the last item repeat it."""
    first = min(first, runs.shape[0] * series - 1)
    (r, s), count = divmod(first, series), min(LANES, runs.shape[0] * series - first)
    abreast = count if s + count <= series else 0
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
def _read_plane(
    array: Strided, lanes: LaneRuns, shift: int, direction: int, counts: Vec, steps: int, plane: Vec
) -> None:
    """Fill `steps` vectors of a plane from `shift` on, forward (direction 1) or backward (-1).

    A lane has counts[lane] values, and NaN after them.
    """
    offsets, stride, shared = integers(stack(LANES)), direction * array.along, steps
    for lane in range(LANES):
        offsets[lane], shared = _offset(array, lanes, lane, shift), min(shared, counts[lane])
    abreast = lanes.abreast if array.across == 1 else 0
    for i in range(shared):
        place = advance(array.data, i * stride)
        values = load_first(place, offsets[0], abreast) if abreast else load_lanes(place, offsets)
        store(plane, i * direction * LANES, values)
    for i in range(shared, steps):
        for lane in range(LANES):
            value = array.data[offsets[lane] + i * stride] if i < counts[lane] else np.nan
            plane[i * direction * LANES + lane] = value


@inline
def read_plane(array: Strided, lanes: LaneRuns, lead: int, lag: int, plane: Vec) -> None:
    """Copy the runs, `lead` rows on, and before them the history that ends `lag` rows earlier."""
    for back in range(2):
        shift, counts = lead - back * (lag + 1), lanes.history if back else lanes.length
        steps = lanes.deepest if back else lanes.longest
        _read_plane(array, lanes, shift, 1 - 2 * back, counts, steps, advance(plane, -back * LANES))


@intrinsic
def _store_lanes(typing: Any, place: Any, offsets: Any, vector: Any) -> Typing:
    """place[offsets[lane]] = each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for lane in reversed(range(LANES)):
            offset = builder.load(builder.gep(values[1], [INT32(lane)]))
            value = builder.extract_element(values[2], INT32(lane))
            builder.store(value, builder.gep(values[0], [offset]))

    return types.void(place, offsets, REALS), generate


@inline
def write_plane(array: Strided, lanes: LaneRuns, plane: Vec) -> None:
    """The last lane goes first: one that repeats an item has no core, and must be overwritten."""
    offsets, shared = integers(stack(LANES)), lanes.longest
    for lane in range(LANES):
        offsets[lane], shared = _offset(array, lanes, lane, 0), min(shared, lanes.length[lane])
    abreast = lanes.abreast if array.across == 1 else 0
    for i in range(shared):
        place, values = advance(array.data, i * array.along), load(plane, i * LANES)
        if abreast:
            store_first(place, offsets[0], values, abreast)
        else:
            _store_lanes(place, offsets, values)
    for i in range(shared, lanes.longest):
        for lane in range(LANES - 1, -1, -1):
            if i < lanes.length[lane]:
                array.data[offsets[lane] + i * array.along] = plane[i * LANES + lane]


class FetchPlan(NamedTuple):
    """Where the coming runs of x and y lie, and how far before them their history does."""

    x: Strided
    y: Strided
    offsets: Vec  # for each lane, of x and of y
    lag: int


@inline
def plan_fetches(
    offsets: Vec, x: Strided, y: Strided, lanes: LaneRuns, lead: int, lag: int
) -> FetchPlan:
    for lane in range(LANES):
        offsets[2 * lane] = _offset(x, lanes, lane, lead)
        offsets[2 * lane + 1] = _offset(y, lanes, lane, lead)
    return FetchPlan(x, y, offsets, lag + lanes.longest if lag else 0)


@inline
def fetch_step(plan: FetchPlan, step: int) -> None:
    """Called at every step, this fetches the runs: each lane in turn asks for its cache line."""
    x, y, offsets = plan.x, plan.y, advance(plan.offsets, 2 * (step & (LANES - 1)))
    prefetch(x.data, offsets[0] + step * x.along)
    prefetch(y.data, offsets[1] + step * y.along)
    if plan.lag:
        prefetch(x.data, offsets[0] + (step - plan.lag) * x.along)
        prefetch(y.data, offsets[1] + (step - plan.lag) * y.along)
