"""The least-squares line, y = intercept + slope * x."""

import numpy as np

from fastfit.double_double import DoubleDouble
from fastfit.inputs.checks import ALTERNATIVES, check_choice
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COUNT, RAW_SLOPE, RSS, SXX, WEIGHT, X, Y
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.regression.paired import PairResult, Pairs, Unpackable
from fastfit.results import ConfidenceInterval, lazy, stored
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions
from fastfit.states.scale import unscaled
from fastfit.typing import (
    Alternative,
    Axis,
    Data,
    Field,
    Floats,
    NanPolicy,
    TimeUnit,
)


class LineFit(PairResult, Unpackable):
    """A fitted line. It unpacks as (slope, intercept, rvalue, pvalue, stderr), as SciPy's does.

    Private fields are in the scale of the state's table, so that no square leaves float64's range.
    """

    _fields = ("slope", "intercept", "rvalue", "pvalue", "stderr")
    _shown = ("groups", *_fields, "intercept_stderr", "r2", "residual_std", "n")

    @property
    def _slope(self) -> Floats:
        return self._row(row.SLOPE)

    @property
    def _sxx(self) -> Floats:
        return self._row(SXX)

    @property
    def _rss(self) -> Floats:
        return self._row(RSS)

    @lazy
    def _dof(self) -> Floats:
        return np.maximum(self._row(COUNT) - self._parameters, 0)

    @lazy
    def _sigma(self) -> Floats:
        return np.sqrt(self._rss / self._dof) + 0 * self._slope / self._dof  # NaN without either

    @lazy
    def _stderr(self) -> Floats:
        return self._sigma / np.sqrt(self._sxx) + 0 * self.rvalue  # NaN for constant y, as in SciPy

    @stored
    def slope(self) -> Field:
        """NaN where x is constant."""
        return self._state.unscaled(self._slope, x=-1, y=1)

    @stored
    def intercept(self) -> Field:
        """The line at x = 0; for dates, at the Unix epoch."""
        return self._state.unscaled(self._row(row.INTERCEPT), y=1)

    @stored
    def rvalue(self) -> Field:
        """Pearson's r; NaN where x or y is constant."""
        return self._row(row.RVALUE)

    @lazy
    def r2(self) -> Field:
        """The share of the variation of y that the line explains."""
        return self.rvalue**2

    @lazy
    def residual_std(self) -> Field:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        if self._state.exponents is None:
            return self._sigma
        half, odd = np.divmod(self._state.exponents[2], 2)  # of the weights' scale
        sigma: Floats = self._sigma * np.sqrt(1.0 + odd)
        return unscaled(sigma, self._state.exponents[1] + half)

    @lazy
    def stderr(self) -> Field:
        """The standard error of the slope."""
        return self._state.unscaled(self._stderr, x=-1, y=1)

    @lazy
    def _centre_stderr(self) -> Field:
        """Of the line at its centre, where it is independent of the slope."""
        return self._state.unscaled(self._stderr * np.sqrt(self._sxx / self._row(WEIGHT)), y=1)

    @lazy
    def intercept_stderr(self) -> Field:
        """The standard error of the intercept."""
        squares = self._sxx / self._row(WEIGHT) + self._row(X) ** 2  # the mean of x^2
        return self._state.unscaled(self._stderr * np.sqrt(squares), y=1)

    @lazy
    def pvalue(self) -> Field:
        """Of the t test that the slope is 0."""
        return t_pvalue(self._slope / self._stderr, self._dof, self._alternative)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of the slope; one-sided if the alternative is."""
        return t_interval(self.slope, self.stderr, self._dof, confidence_level, self._alternative)

    def predict(self, x: Data) -> Field:
        """The line at x, which may be dates. For a batch, a 1-D x lies along the fit's axis."""
        (line,) = self._curve(x)
        return line

    def predict_interval(self, x: Data, confidence_level: float = 0.95) -> ConfidenceInterval:
        """The confidence band of the line at x: of the mean of y there, not of one new y."""
        return ConfidenceInterval(*self._curve(x, confidence_level))

    def _curve(self, x: Data, confidence_level: float | None = None, log: str = "") -> list[Floats]:
        """The line at x, or the two edges of its band; undone from the logarithms in `log`."""
        fields = [*self._centre(1), self.slope]
        if confidence_level is not None:
            errors = np.array([self._centre_stderr, self.stderr])
            fields += list(np.asarray(t_interval(0.0, errors, self._dof, confidence_level).high))

        def at(
            offsets: Floats, high: Floats, low: Floats, slope: Floats, *margins: Floats
        ) -> list[Floats]:
            lines = [high + (low + slope * offsets)]
            if margins:
                margin = np.hypot(margins[0], margins[1] * offsets)
                lines = [lines[0] - margin, lines[0] + margin]
            return list(map(np.exp, lines)) if log else lines

        return list(self._along_x(x, "x" in log, at, *fields))


class OriginFit(LineFit):
    """A line through the origin. Its sums of squares, and so r, are around 0 and not the means."""

    _parameters = 1

    @lazy
    def _sxx(self) -> Floats:
        return self._row(SXX) + self._row(WEIGHT) * self._row(X) ** 2

    @lazy
    def _slope(self) -> Floats:
        sxy = self._row(SXX) * self._row(RAW_SLOPE) + self._row(WEIGHT) * self._row(X) * self._row(
            Y
        )
        return sxy / self._sxx

    @lazy
    def _rss(self) -> Floats:
        # The free line's residuals, plus its distance from this one in slope and at the mean.
        turn, gap = self._row(RAW_SLOPE) - self._slope, self._row(Y) - self._slope * self._row(X)
        return self._row(RSS) + self._row(SXX) * turn * turn + self._row(WEIGHT) * gap * gap

    @lazy
    def rvalue(self) -> Field:
        explained = self._slope * np.sqrt(self._sxx)
        return explained / np.hypot(explained, np.sqrt(self._rss))

    @lazy
    def intercept(self) -> Field:
        return np.abs(0 * self._slope)

    @lazy
    def intercept_stderr(self) -> Field:
        return 0 * self._stderr

    @property
    def _centre_stderr(self) -> Field:
        return self.intercept_stderr

    def _centre(self, axis: int) -> DoubleDouble:
        return self.intercept, self.intercept


def linregress(
    x: Data | Moments,
    y: Data | None = None,
    alternative: Alternative = "two-sided",
    *,
    intercept: bool = True,
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> LineFit:
    """Fit a line to each series along `axis`, to each group in `by`, or to a `Moments` state.

    x and y hold numbers or dates, measured in `time_unit`. A 1-D x, y or `weights` beside a larger
    array lies along `axis`. Weights are 1 / variance; a pair that has weight 0 or is masked is
    skipped, and so is one with NaN if `nan_policy` is "omit". With `intercept=False` the line goes
    through the origin.
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    options = FitOptions("", nan_policy, "raise", time_unit).checked()
    kind = LineFit if intercept else OriginFit
    return kind._fitted(Pairs(x, y, weights, by, axis, keepdims), options, alternative)
