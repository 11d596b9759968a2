"""Points with their fitted curve and its confidence band."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from fastfit.inputs.checks import real_number
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.times import tick_length
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, axes, label, legend
from fastfit.regression.curves import CurveFit, ExponentialFit, PowerFit
from fastfit.regression.lines import LineFit

_STEPS = 64


def fit(
    result: LineFit | CurveFit,
    x: Any,
    y: Any,
    *,
    by: Any = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw x and y with the result of `linregress`, `expfit` or `powerfit`.

    The band holds the true curve at each x with probability `confidence_level`. Growth laws get
    the log axes that make them straight. A fit of groups needs its labels again, as `by`.
    """
    xs, ys = _checked(result, x, y, by)
    real_number(confidence_level, "confidence_level", 0, 1)
    count, kind = len(xs.values), xs.values.dtype.kind
    log_x, log_y = isinstance(result, PowerFit), isinstance(result, CurveFit)
    # Matplotlib counts dates in days from an epoch of its own.
    tick = tick_length(xs.values.dtype, "D" if kind == "M" else "s")[0]
    origin = dates.date2num(np.datetime64(0, "D")) if kind == "M" else 0.0  # type: ignore[no-untyped-call]

    def shown(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        across, up = _plottable(xs, rows, log_x), _plottable(ys, rows, log_y)
        return np.where(np.isnan(up), np.nan, across), up

    def positions(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        across, up = shown(rows)
        return origin + across * tick, up

    names, places = (
        ([None], np.broadcast_to(0, count)) if by is None else points.members(by, count, "by")
    )
    ends = np.full((2, len(names)), np.nan)
    for rows in points.chunks(count):
        across = shown(rows)[0]
        for place in range(len(names)):
            mine = places[rows] == place
            for side, extreme in enumerate((np.fmin, np.fmax)):
                ends[side, place] = extreme.reduce(across, where=mine, initial=ends[side, place])

    ax = axes(ax)
    if log_x and kind != "M":
        ax.set_xscale("log")
    if log_y:
        ax.set_yscale("log")
    if by is None:
        points.cloud(ax, positions, count)
        entries = {}
    else:
        entries = points.coloured(ax, positions, names, places)
    for place, grid, curve, (low, high) in _curves(result, xs, names, ends, confidence_level):
        colour = "C1" if by is None else f"C{place}"
        (line,) = ax.plot(origin + grid * tick, curve, color=colour)
        area = ax.fill_between(
            origin + grid * tick, low, high, color=colour, alpha=0.22, linewidth=0
        )
        if by is None:
            entries = {_summary(result): line, f"{100 * confidence_level:g}% confidence": area}
    if by is not None:
        legend(ax, entries, **BESIDE)
    elif entries:
        legend(
            ax, entries, loc="upper right" if result.rvalue < 0 else "upper left", fontsize="small"
        )
    if kind == "M":
        ax.xaxis_date()
        ticks = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        ax.xaxis.set(major_locator=ticks, major_formatter=dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    if kind == "m":
        ax.xaxis.set_major_formatter(EngFormatter("s"))
    label(ax, x=getattr(x, "name", None), y=getattr(y, "name", None))
    return ax


def _checked(result: Any, x: Any, y: Any, by: Any) -> tuple[Column, Column]:
    if not isinstance(result, LineFit | CurveFit):
        raise TypeError(
            f"result must come from linregress, expfit or powerfit, not be {type(result).__name__}:"
            " call plot.fit(result, x, y)"
        )
    if (result.groups is None) != (by is None):
        raise ValueError("by must be given for a fit of groups, and only for one")
    xs, ys = as_column(x, "x", dates=True), as_column(y, "y")
    if by is None and np.ndim(result.n):
        raise ValueError(f"result is a batch of shape {result.n.shape}: fit and plot one series")
    if xs.values.ndim != 1 or xs.values.shape != ys.values.shape:
        shapes = f"{xs.values.shape} and {ys.values.shape}"
        raise ValueError(f"x and y must be 1-D and of one length, not of shapes {shapes}")
    if xs.values.dtype.kind == "M" and np.datetime_data(xs.values.dtype)[0] in "YM":
        xs = xs._replace(values=xs.values.astype("datetime64[D]"))
    return xs, ys


def _plottable(column: Column, rows: Any, log: bool) -> np.ndarray:
    part = column.map(lambda array: array[rows])
    values = part.reals().astype(np.float64, copy=False)
    good = np.isfinite(values) & (values > 0 if log else True)
    return np.where(good if part.masked is None else good & ~part.masked, values, np.nan)


def _curves(
    result: Any, xs: Column, names: list[Any], ends: np.ndarray, level: float
) -> list[tuple[int, np.ndarray, np.ndarray, list[np.ndarray]]]:
    """Each label's place, and its x, curve and band between the `ends` of its own points."""
    groups = [None] if result.groups is None else list(result.groups)
    index = {group: k for k, group in enumerate(groups)}
    drawn = {
        place: index[name]
        for place, name in enumerate(names)
        if name in index and not np.isnan(ends[0, place])
    }
    grid = np.ones((_STEPS, len(groups)))
    for place, k in drawn.items():
        space = np.geomspace if isinstance(result, PowerFit) else np.linspace
        grid[:, k] = space(ends[0, place], ends[1, place], _STEPS)
    at = grid
    if xs.values.dtype.kind in "mM":
        grid = grid.round()
        at = grid.astype(np.int64).astype(xs.values.dtype)
    curve, band = result.predict(at), result.predict_interval(at, level)
    return [
        (place, grid[:, k], curve[:, k], [side[:, k] for side in band])
        for place, k in drawn.items()
    ]


def _summary(result: Any) -> str:
    if isinstance(result, PowerFit):
        law = f"k = {result.k:.4g}"
    elif isinstance(result, ExponentialFit):
        law = f"b = {result.b:.4g}"
    else:
        law = f"slope {result.slope:.4g}"
    return f"{law} \xb1 {result.stderr:.2g}"
