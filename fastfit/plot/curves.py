"""Points with their fitted curve and its confidence band."""

import math
from copy import copy

import numpy as np
from matplotlib.axes import Axes

from fastfit.inputs.arguments import pair_source
from fastfit.inputs.checks import real_number
from fastfit.inputs.source import Source
from fastfit.kernels.constants import Y
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, Entries, axes, label, legend
from fastfit.plot.scales import Scale
from fastfit.regression.curves import CurveFit, ExponentialFit, PowerFit
from fastfit.regression.lines import LineFit
from fastfit.regression.nonlinear.results import ModelFit
from fastfit.regression.polynomial import PolynomialFit
from fastfit.typing import Data, Field, Floats

Fit = LineFit | CurveFit | PolynomialFit | ModelFit

_STEPS = 256  # points on a curve


def fit(
    result: Fit,
    x: Data,
    y: Data,
    *,
    by: Data | None = None,
    confidence_level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw x and y with the result of `linregress`, `polyreg`, `curve_fit` or a growth law.

    The band holds the true curve at each x with probability `confidence_level`. Growth laws get
    the log axes that make them straight, if there are such. A fit of groups needs its labels again,
    as `by`.

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> x, y = [1, 2, 3, 4], [1.1, 3.9, 9.2, 15.8]
    >>> plot.fit(ff.powerfit(x, y), x, y).get_xscale()
    'log'
    """
    source = _checked(result, x, y, by)
    real_number(confidence_level, "confidence_level", 0, 1)
    xs, ys = source.chunk().columns
    is_straight = isinstance(result, CurveFit) and result._has_logs
    across = Scale(xs, is_straight and isinstance(result, PowerFit))
    up = Scale(ys, is_straight, may_anchor=type(result) is LineFit)
    members, parts = points.members(source), list(points.chunks(source.n))
    shown = np.concatenate([~np.isnan(up.offsets(rows)) for rows in parts])

    # A curve spans the points of its group. Those of groups that are not drawn stay at 1.
    groups: list[object] = [None] if result.groups is None else points.names_of(result.groups)
    grid, drawn = np.ones((_STEPS, len(groups))), {}
    for place, name in enumerate(members.names):
        chosen = (members.places == place) & shown
        low, high = points.extent(across.offsets(rows)[chosen[rows]] for rows in parts)
        if name in groups and not np.isnan(low):
            drawn[place] = k = groups.index(name)
            grid[:, k] = (np.geomspace if across.is_log else np.linspace)(low, high, _STEPS)
    at, grid = across.nearest_values(grid)
    lowered = _lowered(result, up.anchor) if isinstance(result, LineFit) and up.anchor else result
    curve = np.asarray(lowered.predict(at))
    band = None
    if not isinstance(lowered, PolynomialFit):
        band = np.array(lowered.predict_interval(at, confidence_level))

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
        own: Entries = {_summary(result): line} if by is None else {}
        if band is not None:
            area = ax.fill_between(along, *band[:, :, k], color=colour, alpha=0.22, lw=0)
            own[f"{100 * confidence_level:g}% confidence"] = area
        if by is None:
            corner = "upper right" if curve[-1, k] < curve[0, k] else "upper left"
            legend(ax, own, loc=corner, fontsize="small")
    if by is not None:
        legend(ax, entries, **BESIDE)
    across.format_times(ax)
    label(ax, x=across.title(getattr(x, "name", None)), y=up.title(getattr(y, "name", None)))
    return ax


def _checked(result: object, x: Data, y: Data, by: Data | None) -> Source:
    if not isinstance(result, Fit):
        raise TypeError(
            "result must come from linregress, polyreg, expfit, powerfit or curve_fit, not be "
            f"{type(result).__name__}: call plot.fit(result, x, y)"
        )
    if isinstance(result, ModelFit) and result._predictors:
        raise ValueError(
            "a fit of several predictors cannot be drawn: plot its predict(x) against y"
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


def _summary(result: Fit) -> str:
    """The equation, the error of its slope or exponent, and r."""
    if isinstance(result, ModelFit):
        terms = zip(result.names, result.params, result.stderr, strict=True)
        return ", ".join(f"{name} = {value:.4g} \xb1 {error:.2g}" for name, value, error in terms)
    if isinstance(result, PolynomialFit):
        return f"y = {_polynomial(result.coef)}, r = {np.sqrt(result.r2):.4g}"
    if isinstance(result, LineFit):
        law = f"({result.slope:.4g} \xb1 {result.stderr:.2g}) x{_added(result.intercept)}"
        return f"y = {law}, r = {result.rvalue:.4g}"
    if isinstance(result, ExponentialFit):
        base = "e" if result.base == math.e else f"{result.base:.4g}"
        law = f"{base}^(({result.b:.4g} \xb1 {result.stderr:.2g}) x)"
    else:
        assert isinstance(result, PowerFit)
        law = f"x^({result.k:.4g} \xb1 {result.stderr:.2g})"
    factor = f"{'-' * int(result._sign < 0)}e^{result.log_a:.6g}"
    law = f"y = {factor if np.isnan(result.a) else f'{result.a:.4g}'} \xb7 {law}{_added(result.c)}"
    return law if result.converged is not None else f"{law}, r of logs = {result.rvalue:.4g}"


def _polynomial(coef: Floats) -> str:
    terms = [_added(c) + (f" x^{k}" if k > 1 else " x") for k, c in enumerate(coef) if k and c]
    return f"{coef[0]:.4g}{''.join(terms if len(terms) < 6 else [*terms[:3], ' + ...', terms[-1]])}"


def _added(term: Field | None) -> str:
    return f" {'-' if term < 0 else '+'} {abs(term):.4g}" if term else ""
