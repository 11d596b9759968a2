"""Windows within groups, whose rows may lie anywhere among the others."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from fastfit.backends import parallel_map, select, split, thread_count, use
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Codes, Labels
from fastfit.inputs.pairs import Pairs
from fastfit.regression.windows.fields import Request
from fastfit.regression.windows.pages import fill_parts
from fastfit.regression.windows.passes import Sweep, blocks_of, roll_series
from fastfit.regression.windows.runs import Cut
from fastfit.states.coordinates import has_long_integers

_SLAB = 5 << 18  # numbers in a slab: for each of its rows a place, x, y and the fields
_MOST_SLABS = 4  # at work at a time


def roll_groups(
    pairs: Pairs, labels: Labels, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray:
    """The fields, (fields, rows), of the windows within groups; NaN for a row without a label."""
    (length,) = pairs.shape
    codes = labels.encode(slice(None), select(length))
    room, handed_on = _SLAB // (3 + len(request.names)), len(codes.labels) * window
    if not 0 < handed_on <= min(length, room * 2 // 5) or all(
        map(has_long_integers, pairs.columns)
    ):
        return _by_index(pairs, codes, window, least, request, time_unit)
    with use(threads=min(thread_count(), _MOST_SLABS)):
        return _by_slabs(Relay(pairs, codes, window, room - handed_on), least, request, time_unit)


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

    places: np.ndarray  # of each row; ends[-1] for one without a label
    ends: np.ndarray  # of the groups
    values: list[np.ndarray]  # x and y


class Relay:
    """Sorts slabs in any thread, and hands each group's last window on from slab to slab."""

    def __init__(self, pairs: Pairs, codes: Codes, window: int, rows: int) -> None:
        self.pairs, self.codes, self.window = pairs, codes, window
        self.parts = split(pairs.shape[0], rows)
        self.locks, self.prepared = [Lock() for _ in self.parts], 0
        self.slabs: dict[int, Slab] = {}
        self.dtypes = [
            one.values.dtype if has_long_integers(one) else np.dtype(float) for one in pairs.columns
        ]
        self.latest = [  # NaN stands for the rows before a group's first
            _as_windows(np.full(window, np.nan if dtype.kind == "f" else 0, dtype), window)
            for dtype in self.dtypes
        ]

    def take(self, number: int) -> Slab:
        self._prepare(number)
        return self.slabs.pop(number)

    def _prepare(self, number: int) -> None:
        """Whoever needs a slab first makes it, so that nobody waits for a task that has failed."""
        with self.locks[number]:
            if number < self.prepared:
                return
            slab = self._sorted(self.parts[number])
            if number:
                self._prepare(number - 1)
            for axis, values in enumerate(slab.values):
                windows = _as_windows(values, self.window)
                windows[np.append(0, slab.ends[:-1])] = self.latest[axis]
                self.latest[axis] = windows[slab.ends - self.window]
            self.slabs[number], self.prepared = slab, number + 1

    @np.errstate(all="ignore")  # casts of long doubles and of signalling NaN
    def _sorted(self, rows: slice) -> Slab:
        codes, offset, labels = self.codes
        places, ends = np.empty(rows.stop - rows.start, np.int64), np.zeros(len(labels), np.int64)
        select(len(codes)).place_rows(codes[rows], offset, self.window, ends, places)
        slab = Slab(places, ends, [])
        for values, dtype in zip(_unflagged(self.pairs.part(rows)), self.dtypes, strict=True):
            slab.values.append(np.empty(ends[-1] + 1, dtype))
            slab.values[-1][places] = values
        return slab


def _by_slabs(relay: Relay, least: int, request: Request, time_unit: str) -> np.ndarray:
    """Read and write in the order of the rows, which suits the caches far better."""
    window, out = relay.window, np.empty((len(request.names), *relay.pairs.shape))

    def task(number: int) -> None:
        (places, ends, values), mine = relay.take(number), out[:, relay.parts[number]]
        x, y = (Column(one[:-1]) for one in values)
        fields = roll_series(Pairs(x, y, None), 0, window, least, request, time_unit)
        for field, into in zip(fields, mine, strict=True):
            field.take(places, out=into, mode="clip")
        if ends[-1] < len(ends) * window + len(places):
            mine[:, places == ends[-1]] = np.nan

    fill_parts(task, [out[:, rows] for rows in relay.parts])
    return out


def _as_windows(values: np.ndarray, window: int) -> np.ndarray:
    """A view with each window as one item, which NumPy copies faster than a row."""
    size = values.itemsize
    return np.ndarray(len(values) - window + 1, f"V{window * size}", values.view("u1"), 0, size)


def _unflagged(pairs: Pairs) -> list[np.ndarray]:
    """x and y as floats, unless that might round them. NaN in the other marks a skipped pair."""
    whole = list(map(has_long_integers, pairs.columns))
    arrays = [one.values if has_long_integers(one) else one.reals() for one in pairs.columns]
    for flags in (*pairs.x[1:], *pairs.y[1:]):
        if flags is not None:
            marker = whole.index(False)
            arrays[marker] = np.where(flags, np.nan, arrays[marker])
    return arrays
