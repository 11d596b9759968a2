"""Points with their fitted curve and its confidence band."""

from copy import copy

import numpy as np
from matplotlib.axes import Axes

from fastfit.inputs.arguments import pair_source
from fastfit.inputs.checks import real_number
from fastfit.inputs.source import Source
from fastfit.kernels.constants import Y
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, axes, label, legend
from fastfit.plot.scales import Scale
from fastfit.regression.curves import CurveFit, ExponentialFit, PowerFit
from fastfit.regression.lines import LineFit
from fastfit.typing import Data, Floats

_STEPS = 64  # points on a curve


def fit(
    result: LineFit | CurveFit,
    x: Data,
    y: Data,
    *,
    by: Data | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw x and y with the result of `linregress`, `expfit` or `powerfit`.

    The band holds the true curve at each x with probability `confidence_level`. Growth laws get
    the log axes that make them straight. A fit of groups needs its labels again, as `by`.
    """
    source = _checked(result, x, y, by)
    real_number(confidence_level, "confidence_level", 0, 1)
    xs, ys = source.chunk().columns
    across = Scale(xs, isinstance(result, PowerFit))
    up = Scale(ys, isinstance(result, CurveFit), may_anchor=type(result) is LineFit)
    members = points.members(source)

    # A curve spans the points of its group. Those of groups that are not drawn stay at 1.
    groups: list[object] = [None] if result.groups is None else points.names_of(result.groups)
    grid, drawn = np.ones((_STEPS, len(groups))), {}
    for place, name in enumerate(members.names):
        low, high = across.ends((members.places == place) & up.shown)
        if name in groups and not np.isnan(low):
            drawn[place] = k = groups.index(name)
            grid[:, k] = (np.geomspace if across.is_log else np.linspace)(low, high, _STEPS)
    at, grid = across.nearest_values(grid)
    lowered = _lowered(result, up.anchor) if isinstance(result, LineFit) and up.anchor else result
    curve, lows, highs = np.stack(
        [lowered.predict(at), *lowered.predict_interval(at, confidence_level)]
    )

    def positions(rows: points.Rows) -> tuple[Floats, Floats]:
        return across.positions(across.offsets(rows)), up.offsets(rows)

    ax = axes(ax)
    if across.is_log:
        ax.set_xscale("log")
    if up.is_log:
        ax.set_yscale("log")
    entries = points.draw(ax, positions, members)
    for place, k in drawn.items():
        colour, along = "C1" if by is None else f"C{place}", across.positions(grid[:, k])
        (line,) = ax.plot(along, curve[:, k], color=colour)
        area = ax.fill_between(along, lows[:, k], highs[:, k], color=colour, alpha=0.22, lw=0)
        if by is None:
            entries = {_summary(result): line, f"{100 * confidence_level:g}% confidence": area}
            corner = "upper right" if result.rvalue < 0 else "upper left"
            legend(ax, entries, loc=corner, fontsize="small")
    if by is not None:
        legend(ax, entries, **BESIDE)
    across.format_times(ax)
    label(ax, x=across.title(getattr(x, "name", None)), y=up.title(getattr(y, "name", None)))
    return ax


def _checked(result: object, x: Data, y: Data, by: Data | None) -> Source:
    if not isinstance(result, LineFit | CurveFit):
        raise TypeError(
            f"result must come from linregress, expfit or powerfit, not be {type(result).__name__}:"
            " call plot.fit(result, x, y)"
        )
    if (result.groups is None) != (by is None):
        raise ValueError("by must be given for a fit of groups, and only for one")
    source = pair_source(x, y, by=by)
    if source.batch or (by is None and np.ndim(result.n)):
        raise ValueError("a batch cannot be drawn: fit and plot one series, with 1-D x and y")
    if source.kinds[1] != "numbers":
        raise TypeError(f"y must hold real numbers, not {source.kinds[1]}: convert it first")
    return source


def _lowered(line: LineFit, anchor: float) -> LineFit:
    """The line of y - anchor. Taken off its predictions, the anchor would leave their rounding."""
    lines, lowered = line._state.copy(), copy(line)
    lines.table[Y] -= lines.unscaled(anchor, y=-1)
    vars(lowered)["_state"] = lines
    return lowered


def _summary(result: LineFit | CurveFit) -> str:
    if isinstance(result, LineFit):
        law = f"slope {result.slope:.4g}"
    elif isinstance(result, PowerFit):
        law = f"k = {result.k:.4g}"
    else:
        assert isinstance(result, ExponentialFit)
        law = f"b = {result.b:.4g}"
    return f"{law} \xb1 {result.stderr:.2g}"
