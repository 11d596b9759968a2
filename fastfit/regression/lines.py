"""The least-squares line, y = intercept + slope * x."""

from typing import Any

import numpy as np

from fastfit.inputs.checks import ALTERNATIVES, check_choice
from fastfit.inputs.pairs import Axis
from fastfit.kernels import constants as field
from fastfit.kernels.constants import COUNT, RSS, SXX, TILT, WEIGHT, X, Y
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.regression.paired import PairResult, Unpackable
from fastfit.results import ConfidenceInterval, lazy, stored
from fastfit.states.summing import recipe_for


class LineFit(PairResult, Unpackable):
    """A fitted line. It unpacks as (slope, intercept, rvalue, pvalue, stderr), as SciPy's does.

    Private fields are in the scale of the table of lines, so that no square leaves float64's range.
    """

    _fields = ("slope", "intercept", "rvalue", "pvalue", "stderr")
    _shown = ("groups", *_fields, "intercept_stderr", "r2", "residual_std", "n")
    _parameters = 2

    @property
    def _slope(self) -> Any:
        return self._row(field.SLOPE)

    @property
    def _sxx(self) -> Any:
        return self._row(SXX)

    @property
    def _rss(self) -> Any:
        return self._row(RSS)

    @lazy
    def _dof(self) -> Any:
        return np.maximum(self._row(COUNT) - self._parameters, 0)

    @lazy
    def _sigma(self) -> Any:
        return np.sqrt(self._rss / self._dof) + 0 * self._slope / self._dof  # NaN without either

    @lazy
    def _stderr(self) -> Any:
        return self._sigma / np.sqrt(self._sxx) + 0 * self.rvalue  # NaN for constant y, as in SciPy

    @stored
    def slope(self) -> Any:
        """NaN where x is constant."""
        lines = self._lines
        return self._slope if lines.exponents is None else lines.unscaled(self._slope, x=-1, y=1)

    @stored
    def intercept(self) -> Any:
        """The line at x = 0; for dates, at the Unix epoch."""
        return self._lines.unscaled(self._row(field.INTERCEPT), y=1)

    @stored
    def rvalue(self) -> Any:
        """Pearson's r; NaN where x or y is constant."""
        return self._row(field.RVALUE)

    @lazy
    def r2(self) -> Any:
        """The share of the variation of y that the line explains."""
        return self.rvalue**2

    @lazy
    def residual_std(self) -> Any:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        if self._lines.exponents is None:
            return self._sigma
        half, odd = np.divmod(self._lines.exponents[2], 2)  # of the weights' scale
        return np.ldexp(self._lines.unscaled(self._sigma * np.sqrt(1.0 + odd), y=1), half)

    @lazy
    def stderr(self) -> Any:
        """The standard error of the slope."""
        return self._lines.unscaled(self._stderr, x=-1, y=1)

    @lazy
    def _centre_stderr(self) -> Any:
        """Of the line at its centre, where it is independent of the slope."""
        return self._lines.unscaled(self._stderr * np.sqrt(self._sxx / self._row(WEIGHT)), y=1)

    @lazy
    def intercept_stderr(self) -> Any:
        """The standard error of the intercept."""
        squares = self._sxx / self._row(WEIGHT) + self._row(X) ** 2  # the mean of x^2
        return self._lines.unscaled(self._stderr * np.sqrt(squares), y=1)

    @lazy
    def pvalue(self) -> Any:
        """Of the t test that the slope is 0."""
        return t_pvalue(self._slope / self._stderr, self._dof, self._alternative)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of the slope; one-sided if the alternative is."""
        return t_interval(self.slope, self.stderr, self._dof, confidence_level, self._alternative)

    def predict(self, x: Any) -> Any:
        """The line at x, which may be dates. For a batch, a 1-D x lies along the fit's axis."""
        return self._curve(x)[0]

    def predict_interval(self, x: Any, confidence_level: float = 0.95) -> ConfidenceInterval:
        """The confidence band of the line at x: of the mean of y there, not of one new y."""
        return ConfidenceInterval(*self._curve(x, confidence_level))

    def _curve(self, x: Any, confidence_level: float | None = None, log: str = "") -> Any:
        """The line at x, or the two edges of its band; undone from the logarithms in `log`."""
        fields = [*self._centre(1), self.slope]
        if confidence_level is not None:
            errors = np.array([self._centre_stderr, self.stderr])
            fields += list(t_interval(0.0, errors, self._dof, confidence_level).high)

        def at(offsets: Any, high: Any, low: Any, slope: Any, *margins: Any) -> list[Any]:
            lines = [high + (low + slope * offsets)]
            if margins:
                margin = np.hypot(margins[0], margins[1] * offsets)
                lines = [lines[0] - margin, lines[0] + margin]
            return list(map(np.exp, lines)) if log else lines

        return self._along_x(x, "x" in log, at, *fields)


class OriginFit(LineFit):
    """A line through the origin. Its sums of squares, and so r, are around 0 and not the means."""

    _parameters = 1

    @lazy
    def _sxx(self) -> Any:
        return self._row(SXX) + self._row(WEIGHT) * self._row(X) ** 2

    @lazy
    def _slope(self) -> Any:
        sxy = self._row(SXX) * self._row(TILT) + self._row(WEIGHT) * self._row(X) * self._row(Y)
        return sxy / self._sxx

    @lazy
    def _rss(self) -> Any:
        # The free line's residuals, plus its distance from this one in slope and at the mean.
        turn, gap = self._row(TILT) - self._slope, self._row(Y) - self._slope * self._row(X)
        return self._row(RSS) + self._row(SXX) * turn * turn + self._row(WEIGHT) * gap * gap

    @lazy
    def rvalue(self) -> Any:
        explained = self._slope * np.sqrt(self._sxx)
        return explained / np.hypot(explained, np.sqrt(self._rss))

    @lazy
    def intercept(self) -> Any:
        return np.abs(0 * self._slope)

    @lazy
    def intercept_stderr(self) -> Any:
        return 0 * self._stderr

    @property
    def _centre_stderr(self) -> Any:
        return self.intercept_stderr

    def _centre(self, axis: int) -> tuple[Any, Any]:
        return self.intercept, self.intercept


def linregress(
    x: Any,
    y: Any = None,
    alternative: str = "two-sided",
    *,
    intercept: bool = True,
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    weights: Any = None,
    by: Any = None,
    time_unit: str = "s",
) -> LineFit:
    """Fit a line to each series along `axis`, to each group in `by`, or to a `Moments` state.

    x and y hold numbers or dates, measured in `time_unit`. A 1-D x, y or `weights` beside a larger
    array lies along `axis`. Weights are 1 / variance; a pair that has weight 0 or is masked is
    skipped, and so is one with NaN if `nan_policy` is "omit". With `intercept=False` the line goes
    through the origin.
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    recipe = recipe_for("", nan_policy, "raise", time_unit)
    kind = LineFit if intercept else OriginFit
    return kind._fitted(x, y, weights, by, axis, keepdims, recipe, alternative)
