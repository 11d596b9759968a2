"""Least squares in trailing windows.

A series is cut into blocks of one window's length, so that each window is the end of one block plus
the start of the next. Both parts grow by adding rows, and nothing is ever subtracted.
"""

import math
from collections.abc import Iterable

import numpy as np

from fastfit.backends import select
from fastfit.inputs.arguments import pair_source, row_axis, table_source
from fastfit.inputs.checks import check_choice
from fastfit.inputs.source import Source
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.inputs.windows import Windows, checked_times, windows_of
from fastfit.regression.multiple.collinearity import precisions_of
from fastfit.regression.rolling.batches import fill, laid_out
from fastfit.regression.rolling.fields import LineStatistic, OLSStatistic, Request, request_for
from fastfit.regression.rolling.groups import fill_groups
from fastfit.regression.rolling.sweep import WindowOptions
from fastfit.typing import Data, Duration, Floats, TimeUnit


def rolling(
    x: Data,
    y: Data,
    window: float | Duration | None = None,
    *,
    times: Data | None = None,
    halflife: float | Duration | None = None,
    stats: LineStatistic | Iterable[LineStatistic] = ("slope", "intercept", "rvalue"),
    axis: int = 0,
    by: Data | None = None,
    min_count: int | None = None,
    time_unit: TimeUnit = "s",
) -> dict[str, Floats]:
    """Fit a line to the window that ends at every row.

    Parameters
    ----------
    x, y
        Several columns are separate lines; for one fit on several columns, see `rolling_ols`.
    window, times, halflife, by, min_count
        As in `rolling_ols`.
    stats
        Names of fields of `linregress`.
    axis
        Along which the window moves.
    time_unit
        That of dates and durations in `x` and `y`.

    Returns
    -------
    dict
        For each of `stats`, a float64 array aligned with the input.

    Examples
    --------
    >>> rolling([0, 1, 2, 3], [0, 1, 3, 7], 2)["slope"]
    array([nan,  1.,  2.,  4.])
    """
    request = request_for(stats, None)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if type(axis) is not int and not isinstance(axis, np.integer):
        raise TypeError(f"axis must be one integer, not {axis!r}")
    source = pair_source(x, y, by=by, axis=axis, nan_policy="omit")
    axis = int(axis) % len(source.shape) - len(source.shape)
    clock = checked_times(times, source, axis, x=x, y=y)
    windows = windows_of(window, halflife, clock, min_count, 2)
    return _roll(source, axis, windows, request, True, time_unit)


def rolling_ols(
    X: Data,
    y: Data,
    window: float | Duration | None = None,
    *,
    times: Data | None = None,
    halflife: float | Duration | None = None,
    intercept: bool = True,
    by: Data | None = None,
    axis: int = -1,
    min_count: int | None = None,
    stats: OLSStatistic | Iterable[OLSStatistic] = ("coef", "intercept"),
) -> dict[str, Floats]:
    """Regress y on the columns of X in the window that ends at every row.

    Parameters
    ----------
    X, y, intercept, axis
        As in `ols`. A row that is masked or has NaN is skipped.
    window
        A count of rows or, with `times`, a duration such as "30D", open on the left.
    times
        Each row's date, duration or number. They must never fall within a group.
    halflife
        The age at which a row has half the weight: in rows or, with `times`, a duration.
    by
        Each row's group. A window holds rows of one group only.
    min_count
        With fewer rows, every field is NaN. It is `window` for a plain count of rows, and else the
        number of coefficients.
    stats
        Out of "coef", "intercept", "stderr", "r2", "residual" (of the window's last row) and "n".

    Returns
    -------
    dict
        For each of `stats`, a float64 array aligned with `y`; "coef" and "stderr" have the columns
        as a last axis. A window whose columns are collinear gives NaN.

    Examples
    --------
    >>> rolling_ols([[0, 0], [1, 0], [0, 1], [1, 1]], [1, 3, 4, 6], 3)["coef"][-1].round(9)
    array([2., 3.])
    """
    source = table_source(X, y, by=by, axis=axis, nan_policy="omit")
    if y is None:
        raise TypeError("y must be an array, not None")
    request, axis = request_for(stats, source.p - 1), row_axis(y, axis)
    clock = checked_times(times, source, axis, X=X, y=y)
    windows = windows_of(window, halflife, clock, min_count, source.p - (not intercept))
    return _roll(source, axis, windows, request, bool(intercept), "s")


def _roll(
    source: Source, axis: int, windows: Windows, request: Request, intercept: bool, time_unit: str
) -> dict[str, Floats]:
    """`axis` is where the result has the rows, counted from its end."""
    source, out, fields = laid_out(source, axis, len(request.formulas))
    ticks = tuple([tick_length(c.values.dtype, time_unit)[0] for c in source.sample().columns])
    precisions = precisions_of(source) if len(ticks) > 2 else np.zeros(1)  # one is never collinear
    kernels = select(math.prod(source.shape) * (len(ticks) - 1))
    options = WindowOptions(windows, request, ticks, precisions, kernels, intercept)
    if out.size and source.labels is None:
        fill(source, options, out, np.array([0, source.n]))
    elif out.size:
        fill_groups(source, options, out)
    return {
        name: fields[place] if type(place) is int else np.moveaxis(fields[place], 0, -1)
        for name, place in request.places
    }
