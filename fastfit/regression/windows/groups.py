"""Windows within groups, whose rows may lie anywhere among the others."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Codes, Labels
from fastfit.inputs.pairs import Pairs
from fastfit.kernels import parallel_map, select, split
from fastfit.kernels.settings import thread_count
from fastfit.regression.windows.fields import Request
from fastfit.regression.windows.passes import Sweep, blocks_of, roll_series
from fastfit.regression.windows.runs import Cut
from fastfit.states.coordinates import has_long_integers

_SLAB = 1 << 18  # rows that are sorted at a time
_MOST_AT_ONCE = 4  # slabs


def roll_groups(
    pairs: Pairs, labels: Labels, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray:
    """The fields, (fields, rows), of the windows within groups; NaN for a row without a label."""
    (length,) = pairs.shape
    codes = labels.encode(slice(None), select(length))
    few = 0 < len(codes.labels) * window <= min(length, _SLAB // 2)
    roll = _by_slabs if few and not all(map(has_long_integers, pairs.columns)) else _by_index
    return roll(pairs, codes, window, least, request, time_unit)


def _by_index(
    pairs: Pairs, codes: Codes, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray:
    """Sort all row numbers, and fetch each group's rows from wherever they lie."""
    (length,) = pairs.shape
    kernels, bounds = select(length), np.zeros(len(codes.labels) + 2, np.int64)
    order = np.empty(length, np.int32 if length < 2**31 else np.int64)
    kernels.sort_rows(codes.codes, codes.offset, bounds, order)
    bounds, shape = bounds[:-1], (len(request.names), 1, length)
    out = np.empty(shape) if bounds[-1] == length else np.full(shape, np.nan)
    if bounds[-1]:
        cut = Cut.of(window, bounds, 1)
        sweep = Sweep(pairs.part(None), order, out, cut, least, request, time_unit, kernels)
        parallel_map(sweep.settle, blocks_of(cut, 1))
    return out[:, 0]


class Slab(NamedTuple):
    """Consecutive rows, sorted by group, with room for a window of earlier rows before each group.

    No window of these rows reaches into another group, so they are rolled as one series.
    """

    rows: slice
    places: np.ndarray  # of each row; ends[-1] for one without a label
    ends: np.ndarray  # of the groups
    values: list[np.ndarray]  # x and y


def _by_slabs(
    pairs: Pairs, codes: Codes, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray:
    """Read and write in the order of the rows, which suits the caches far better."""
    (length,), groups = pairs.shape, len(codes.labels)
    out = np.empty((len(request.names), length))

    def finish(slab: Slab) -> None:
        x, y = (Column(values[: slab.ends[-1]]) for values in slab.values)
        fields = roll_series(Pairs(x, y, None), 0, window, least, request, time_unit)
        for field, into in zip(fields, out[:, slab.rows], strict=True):
            field.take(slab.places, out=into, mode="clip")
        if slab.ends[-1] < groups * window + len(slab.places):
            out[:, slab.rows][:, slab.places == slab.ends[-1]] = np.nan

    # The last rows of each group so far. NaN stands for those that it has not had.
    latest = [
        np.zeros((), column.values.dtype) if has_long_integers(column) else np.array(np.nan)
        for column in pairs.columns
    ]
    parts, at_once = split(length, _SLAB), min(thread_count(), _MOST_AT_ONCE)
    for first in range(0, len(parts), at_once):
        slabs = parallel_map(partial(_sorted, pairs, codes, window), parts[first : first + at_once])
        for slab in slabs:
            for axis, values in enumerate(slab.values):
                windows = sliding_window_view(values, window, writeable=True)
                windows[np.append(0, slab.ends[:-1])] = latest[axis]
                latest[axis] = windows[slab.ends - window]
        parallel_map(finish, slabs)
    return out


def _sorted(pairs: Pairs, codes: Codes, window: int, rows: slice) -> Slab:
    mine, ends = codes.codes[rows], np.zeros(len(codes.labels), np.int64)
    places = np.empty(len(mine), np.int64)
    select(len(mine)).place_rows(mine, codes.offset, window, ends, places)
    moved = []
    for values in _unflagged(pairs.part(rows)):
        moved.append(np.empty(ends[-1] + 1, values.dtype))
        moved[-1][places] = values
    return Slab(rows, places, ends, moved)


def _unflagged(pairs: Pairs) -> list[np.ndarray]:
    """x and y as floats, unless that might round them. NaN in the other marks a skipped pair."""
    whole = list(map(has_long_integers, pairs.columns))
    arrays = [one.values if has_long_integers(one) else one.reals() for one in pairs.columns]
    for flags in (*pairs.x[1:], *pairs.y[1:]):
        if flags is not None:
            marker = whole.index(False)
            arrays[marker] = np.where(flags, np.nan, arrays[marker])
    return arrays
