"""Which rows a window holds, and what they weigh: `window`, `halflife`, `times` and `min_count`."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.checks import real_number, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.source import Source
from fastfit.inputs.times import attoseconds, tick_length, ticks
from fastfit.typing import Duration


class Windows(NamedTuple):
    rows: int  # in a window, at most
    min_count: int
    duration: float | None = None  # this and the half-life are in ticks of the times, or in rows
    halflife: float | None = None
    times: np.ndarray | None = None  # int64, uint64 or float64


def checked_times(times: object, source: Source, axis: int, **others: object) -> np.ndarray | None:
    """`times` as an array with a finite value for each row. The rows lie along `axis` <= -1."""
    if times is None:
        return None
    column = as_column(times, "times", dates=True)
    if column.shape != (source.n,):
        raise ValueError(f"times must have one value per row, ({source.n},), not {column.shape}")
    ranks = {key: len(getattr(v, "shape", ())) - (key == "X") for key, v in others.items()}
    starts = {key: (others[key], axis if rank == 1 else -rank) for key, rank in ranks.items()}
    check_aligned(starts | {"times": (times, axis)})
    if column.masked is not None:
        column = column._replace(masked=None, nulls=column.masked)
    alone = Source((column,), column.shape, ("times",), labels=source.labels, axes=(0,))
    alone.refuse(lambda values: ~np.isfinite(values), "every row needs a time, so drop that row")
    return column.values


def windows_of(
    window: object, halflife: object, times: np.ndarray | None, min_count: object, terms: int
) -> Windows:
    """`terms` is the number of coefficients."""
    if window is None and halflife is None:
        raise TypeError("pass window, halflife or both")
    half = None if halflife is None else _in_ticks(halflife, "halflife", times)
    rows, duration = sys.maxsize, None
    if window is not None and (times is not None or isinstance(window, Duration)):
        duration = _in_ticks(window, "window", times)
    elif window is not None:
        rows = whole_number(window, "window")
    if min_count is None:
        least = rows if times is None and half is None else terms
    else:
        least = whole_number(min_count, "min_count", 1, math.inf if rows == sys.maxsize else rows)
    if times is not None:
        times = ticks(times) if times.dtype.kind in "mM" else times
        times = np.require(times, {"i": "i8", "u": "u8"}.get(times.dtype.kind, "f8"), "A")
    return Windows(min(rows, sys.maxsize), min(least, sys.maxsize), duration, half, times)


def _in_ticks(value: object, name: str, times: np.ndarray | None) -> float:
    """A length of time in the ticks of `times`, or in rows. A window's is rounded up."""
    has_unit = times is not None and times.dtype.kind in "mM"
    if has_unit and not isinstance(value, Duration):
        raise TypeError(
            f"with dates or durations as times, {name} must be a duration such as '30D', "
            f"not {value!r}; to count rows, leave out times"
        )
    if not isinstance(value, Duration):
        length = real_number(value, name, 0)
        return int(value) if isinstance(value, int | np.integer) else length
    if times is None or not has_unit:
        raise TypeError(f"{name}={value!r} is a duration: pass each row's date as times")
    whole, tick = attoseconds(value, name), sum(map(int, tick_length(times.dtype, "as")))
    return -(-whole // tick) if name == "window" else whole / tick
