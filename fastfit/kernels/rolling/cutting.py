"""Where windows start, and the runs that follow from that."""

import numpy as np

from fastfit.kernels.constants import HISTORY, LAG, LENGTH, START
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.memory import as_floats, row, word_at
from fastfit.kernels.simd.types import Int1D, Int2D, Integer1D


@inline
def _row_at(order: Integer1D | None, position: int) -> int:
    return position if order is None else int(row(order, position)[0])


@inline
def _has_left(times: Int1D, then: int, now: int, duration: float, ticks: int) -> bool:
    if ticks:
        return bool(word_at(row(times, now), 0) - word_at(row(times, then), 0) >= np.uint64(ticks))
    return bool(as_floats(row(times, now))[0] - as_floats(row(times, then))[0] >= duration)


@kernel
def count_within(
    times: Int1D, order: Integer1D | None, bounds: Int1D, start: int, step: int,
    duration: float, ticks: int, counts: Int1D,
) -> None:  # fmt: skip
    """Count the rows of the window that ends at every `step`-th position from `start` on.

    times: integers, whose windows last `ticks`; if that is 0, the bits of floats, for `duration`.
    order: the row at each position, if that is another.
    bounds: the positions at which groups start, from that of `start` on, and then their end.
    """
    first, beyond, group = bounds[0], start, 0
    while first < beyond:
        middle = (first + beyond) >> 1
        if _has_left(times, _row_at(order, middle), _row_at(order, start), duration, ticks):
            first = middle + 1
        else:
            beyond = middle
    for k in range(len(counts)):
        i = start + k * step
        while bounds[group] <= i:
            first, group = max(first, bounds[group]), group + 1
        now = _row_at(order, i)
        while first < i and _has_left(times, _row_at(order, first), now, duration, ticks):
            first += 1
        counts[k] = i - first + 1


@inline
def _first(counts: Int1D | None, window: int, origin: int, position: int) -> int:
    """The position at which a window starts, in a group that starts at `origin`."""
    return int(max(origin, position + 1 - (window if counts is None else counts[position])))


@kernel
def split_runs(
    runs: Int2D, ages: Int1D, window: int, counts: Int1D | None, whole: int, parts: Int2D,
    depths: Int1D,
) -> int:  # fmt: skip
    """Split runs into parts, whose windows each begin in the part's history, and count these.

    runs: from position 0 on. `ages` tells how many rows of its group come before each.
    window, counts: the rows in a window; for each position, if they differ.
    whole: the length of a whole run, or 0 for no cores. A part's core is its LAG rows before it:
        the whole runs that all its windows hold.
    parts: (enough, 4). Where too many rows leave the window for one history, the next part
        starts at the same position, and holds good only past the end of the former.
    depths: (positions,), how many rows of its history each window holds, if there is any.
    """
    found = 0
    for r in range(runs.shape[0]):
        start = i = runs[r, START]
        origin, end = start - ages[r], start + runs[r, LENGTH]
        while i < end:
            oldest = _first(counts, window, origin, i)
            start = i if oldest > start else start
            limit, stop, beyond = min(start, oldest + whole) if whole else start, i + 1, end
            while stop < beyond:  # bisect for the first window that starts past the limit
                middle = (stop + beyond) >> 1
                if _first(counts, window, origin, middle) > limit:
                    beyond = middle
                else:
                    stop = middle + 1
            shared = start - _first(counts, window, origin, stop - 1)
            lag = shared // whole * whole if whole else 0
            part = row(parts, found)
            part[START], part[LENGTH], part[HISTORY] = start, stop - start, start - lag - oldest
            part[LAG] = lag
            if oldest < start - lag:
                for k in range(i, stop):
                    depths[k] = start - lag - _first(counts, window, origin, k)
            found, i = found + 1, stop
    return found
