"""Points with their fitted curve and its confidence band."""

from copy import copy
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastfit.inputs.checks import real_number
from fastfit.inputs.columns import Column, as_column
from fastfit.kernels.constants import Y
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, axes, label, legend
from fastfit.plot.scales import Scale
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
    count = len(xs.values)
    across = Scale(xs, isinstance(result, PowerFit))
    up = Scale(ys, isinstance(result, CurveFit), may_anchor=type(result) is LineFit)

    def shown(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        heights = up.offsets(rows)
        return np.where(np.isnan(heights), np.nan, across.offsets(rows)), heights

    def positions(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        offsets, heights = shown(rows)
        return across.positions(offsets), heights

    names, places = (
        ([None], np.broadcast_to(0, count)) if by is None else points.members(by, count, "by")
    )
    ends = np.full((2, len(names)), np.nan)
    for rows in points.chunks(count):
        offsets = shown(rows)[0]
        for place in range(len(names)):
            mine = places[rows] == place
            for side, extreme in enumerate((np.fmin, np.fmax)):
                ends[side, place] = extreme.reduce(offsets, where=mine, initial=ends[side, place])

    ax = axes(ax)
    if across.is_log:
        ax.set_xscale("log")
    if up.is_log:
        ax.set_yscale("log")
    if by is None:
        points.cloud(ax, positions, count)
        entries = {}
    else:
        entries = points.coloured(ax, positions, names, places)
    drawn = _lowered(result, up.anchor) if up.anchor else result
    for place, grid, curve, (low, high) in _curves(drawn, across, names, ends, confidence_level):
        colour = "C1" if by is None else f"C{place}"
        (line,) = ax.plot(grid, curve, color=colour)
        area = ax.fill_between(grid, low, high, color=colour, alpha=0.22, linewidth=0)
        if by is None:
            entries = {_summary(result): line, f"{100 * confidence_level:g}% confidence": area}
    if by is not None:
        legend(ax, entries, **BESIDE)
    elif entries:
        legend(
            ax, entries, loc="upper right" if result.rvalue < 0 else "upper left", fontsize="small"
        )
    across.format_times(ax)
    label(ax, x=across.title(getattr(x, "name", None)), y=up.title(getattr(y, "name", None)))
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


def _lowered(line: Any, anchor: float) -> Any:
    """The line of y - anchor. Taken off its predictions, the anchor would leave their rounding."""
    lines, lowered = line._lines.copy(), copy(line)
    lines.table[Y] -= lines.unscaled(anchor, y=-1)
    vars(lowered)["_lines"] = lines
    return lowered


def _curves(
    result: Any, across: Scale, names: list[Any], ends: np.ndarray, level: float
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
        space = np.geomspace if across.is_log else np.linspace
        grid[:, k] = space(ends[0, place], ends[1, place], _STEPS)
    at, grid = across.nearest_values(grid)
    curve, band = result.predict(at), result.predict_interval(at, level)
    return [
        (place, across.positions(grid[:, k]), curve[:, k], [side[:, k] for side in band])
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
