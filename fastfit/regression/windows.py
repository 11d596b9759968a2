"""Lines in trailing windows: `rolling`, and the fields that it can give."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.columns import KERNEL_TYPES
from fastfit.inputs.labels import Labels
from fastfit.inputs.pairs import as_pairs
from fastfit.inputs.times import TIME_UNITS
from fastfit.kernels import parallel_map, select
from fastfit.kernels.contract.windows import scratch_length
from fastfit.regression.windows_fields import Request, request_for
from fastfit.regression.windows_passes import roll_groups, roll_series
from fastfit.regression.windows_runs import LONGEST_SPAN, Cut

_SHORT_SERIES = 1 << 16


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
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer):
        raise TypeError(f"axis must be one integer, not {axis!r}")
    out = _plain(x, y, window, least, request) if by is None and axis in (0, -1) else None
    if out is None and by is None and axis in (0, -1):
        out = _in_slabs(x, y, window, least, request, time_unit)
    if out is None:
        pairs, (axis,) = as_pairs(x, y, None, axis)
        if by is None:
            out = roll_series(pairs, axis, window, least, request, time_unit)
        elif len(pairs.shape) == 1:
            labels = Labels(by, "by", pairs.shape[0])
            out = roll_groups(pairs, labels, window, least, request, time_unit)
        else:
            shape = pairs.shape
            raise ValueError(f"by labels the rows of 1-D data, but x and y have shape {shape}")
    return {name: out[place] for name, place in request.places}


def _plain(x: Any, y: Any, window: int, least: int, request: Request) -> np.ndarray | None:
    """One short series of floats goes straight to the kernel: planning would cost far more."""
    if not (type(x) is type(y) is np.ndarray and x.ndim == 1 and x.shape == y.shape):
        return None
    length = len(x)
    if not (window <= length <= _SHORT_SERIES and window <= LONGEST_SPAN and request.is_plain):
        return None
    if not (x.dtype in KERNEL_TYPES and y.dtype in KERNEL_TYPES):
        return None
    if not (x.flags.aligned and y.flags.aligned):
        return None
    count = len(request.rows)
    runs, scratch = _plain_runs(length, window, count)
    out = np.empty((count, 1, length))
    extreme = select(length).roll(
        x[None], y[None], None, runs, window, 0, None, least, request.bits, out, np.empty(scratch)
    )
    return None if extreme else out[:, 0]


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
def _plain_runs(length: int, window: int, fields: int) -> tuple[np.ndarray, int]:
    cut = Cut.of(window, np.array([0, length]), 1)
    return cut.runs(slice(0, length)).table, scratch_length(window, cut.run, fields)
