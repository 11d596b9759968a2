"""Lines in trailing windows: `rolling`, and the fields that it can give."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from fastfit.backends import parallel_map, select
from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.pairs import as_pairs
from fastfit.inputs.times import TIME_UNITS
from fastfit.kernels.constants import scratch_length
from fastfit.regression.windows.fields import Request, request_for
from fastfit.regression.windows.groups import roll_groups
from fastfit.regression.windows.passes import roll_series
from fastfit.regression.windows.runs import Cut
from fastfit.regression.windows.values import READABLE
from fastfit.states.coordinates import Recipe
from fastfit.states.summing import plan

_SMALL = 1 << 17  # values


def rolling(
    x: Any,
    y: Any,
    window: int,
    *,
    stats: str | Iterable[str] = ("slope", "intercept", "rvalue"),
    axis: int = 0,
    by: Any = None,
    min_count: int | None = None,
    time_unit: str = "s",
) -> dict[str, np.ndarray]:
    """Fit a line to the last `window` rows at every row, along `axis` or within the groups `by`.

    `stats` names fields of `linregress`; each comes back as a float64 array aligned with the input.
    A pair that is masked or has NaN is skipped. Where fewer than `min_count` pairs remain (by
    default `window`), every field is NaN. Dates are measured in `time_unit`.
    """
    if type(window) is not int or window < 1:
        window = whole_number(window, "window")
    least = window if min_count is None else whole_number(min_count, "min_count", 1, window)
    request = request_for(stats)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if type(axis) is not int and not isinstance(axis, np.integer):
        raise TypeError(f"axis must be one integer, not {axis!r}")
    out = _plain(x, y, axis, window, least, request) if by is None else None
    if out is None and by is None and axis in (0, -1):
        out = _in_slabs(x, y, window, least, request, time_unit)
    if out is None:
        pairs, (axis,), labels, _ = plan(x, y, None, by, axis, Recipe())
        if labels is None:
            out = roll_series(pairs, axis, window, least, request, time_unit)
        else:
            out = roll_groups(pairs, labels, window, least, request, time_unit)
    found = {}
    for name, place in request.places:  # quicker than a comprehension before Python 3.12
        found[name] = out[place]
    return found


def _plain(x: Any, y: Any, axis: int, window: int, least: int, request: Request) -> Any:
    """Small arrays go straight to the kernel: planning would cost far more."""
    if not (
        type(x) is type(y) is np.ndarray and request.is_plain and (shape := x.shape) == y.shape
    ):
        return None
    if not (x.dtype in READABLE and y.dtype in READABLE and x.flags.aligned and y.flags.aligned):
        return None
    if (layout := _plain_layout(shape, axis, window, len(request.rows))) is None:
        return None
    runs, stacked, scratch = layout
    out = np.empty(stacked)
    if len(shape) == 1:
        x, y, rows = x[None], y[None], out[:, None]
    else:
        x, y, rows = (x, y, out) if axis % 2 else (x.T, y.T, out.mT)
    roll = select(x.size).roll
    verdict = roll(x, y, None, runs, window, 0, None, least, request.bits, rows, np.empty(scratch))
    return None if verdict else out


def _in_slabs(
    x: Any, y: Any, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray | None:
    """Frame columns in pieces or with nulls, which would otherwise be copied whole."""
    if type(x) is type(y) is np.ndarray or any(len(getattr(v, "shape", ())) > 1 for v in (x, y)):
        return None
    from fastfit.inputs.slabs import SHORTEST, row_slabs, rows_of

    if not (slabs := row_slabs([x, y], max(SHORTEST, 4 * window))):
        return None
    out = np.empty((len(request.names), slabs[-1].stop))

    def task(rows: slice) -> None:
        wider = slice(max(0, rows.start - window + 1), rows.stop)
        pairs, _ = as_pairs(rows_of(x, wider), rows_of(y, wider))
        fields = roll_series(pairs, 0, window, least, request, time_unit)
        out[:, rows] = fields[:, rows.start - wider.start :]

    parallel_map(task, slabs)
    return out


@lru_cache(maxsize=256)
def _plain_layout(shape: tuple[int, ...], axis: int, window: int, fields: int) -> Any:
    """The runs, the result's shape and the scratch's length, for up to two axes and no cores."""
    size = math.prod(shape)
    if not (-len(shape) <= axis < len(shape) <= 2 and 0 < size <= _SMALL and window <= shape[axis]):
        return None
    length = shape[axis]
    cut = Cut.of(window, np.array([0, length]), size // length)
    runs = cut.runs(slice(0, length)).table
    return None if cut.core else (runs, (fields, *shape), scratch_length(window, cut.run, fields))
