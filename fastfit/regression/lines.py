"""The least-squares line, y = intercept + slope * x."""

import math
from typing import Literal, Self

import numpy as np

from fastfit.double_double import DoubleDouble, divide
from fastfit.inputs.checks import ALTERNATIVES, check_choice
from fastfit.inputs.times import tick_length
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COUNT, RAW_SLOPE, RSS, SXX, WEIGHT, X, Y
from fastfit.regression.inference import INTERVAL_KINDS, t_interval, t_pvalue
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.scores import Errors, Whitening, meat_of
from fastfit.regression.paired import PairResult, Pairs, Unpackable
from fastfit.results import ConfidenceInterval, lazy, stored, without_caches
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions
from fastfit.states.scale import hypot, unscaled
from fastfit.states.scatter_pass import kernels_for
from fastfit.states.scatter_state import quietly
from fastfit.typing import (
    Alternative,
    Axis,
    CovType,
    Data,
    Field,
    Floats,
    IntervalKind,
    NanPolicy,
    TimeUnit,
)


class LineFit(PairResult, Unpackable):
    """A fitted line. It unpacks as (slope, intercept, rvalue, pvalue, stderr), as SciPy's does.

    Private fields are in the scale of the state's table, so that no square leaves float64's range.
    """

    _fields = ("slope", "intercept", "rvalue", "pvalue", "stderr")
    _shown = ("groups", *_fields, "intercept_stderr", "r2", "residual_std", "n")
    cov_type: CovType = "classical"
    _meat: Floats | None = None  # (*batch, 2, 2), of robust errors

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

    @property
    def _level(self) -> Floats:
        """The error of the centre's y, for a residual variance of 1."""
        return 1 / np.sqrt(self._row(WEIGHT))

    @lazy
    def _stderr(self) -> Floats:
        classical = self._classical_stderr
        return classical if self._meat is None else classical * np.sqrt(self._meat[..., 0, 0])

    @lazy
    def _classical_stderr(self) -> Floats:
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
    def _error_terms(self) -> tuple[Floats, Floats, Floats]:
        """a, b and c: the line's error at d from its centre is hypot(a + b * d, c * d)."""
        level = self._classical_stderr * np.sqrt(self._sxx) * self._level
        if self._meat is None:
            return level, 0 * level, self._stderr
        # Cholesky's factor of the meat, which has the constant last.
        own = np.sqrt(self._meat[..., 1, 1])
        shared = np.where(own == 0, 0, self._meat[..., 0, 1] / own)
        rest = np.sqrt(np.maximum(self._meat[..., 0, 0] - shared**2, 0))
        return level * own, self._classical_stderr * shared, self._classical_stderr * rest

    @lazy
    def intercept_stderr(self) -> Field:
        """The standard error of the intercept."""
        (a, b, c), d = self._error_terms, -self._row(X) * (self._level != 0)
        errors: Floats = np.hypot(a + b * d, c * d)
        return self._state.unscaled(errors, y=1)

    @lazy
    def tvalue(self) -> Field:
        """slope / stderr."""
        return self._slope / self._stderr

    @lazy
    def pvalue(self) -> Field:
        """Of the t test that the slope is 0."""
        return t_pvalue(self.tvalue, self._dof, self._alternative)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of the slope; one-sided if the alternative is."""
        return t_interval(self.slope, self.stderr, self._dof, confidence_level, self._alternative)

    def predict(self, x: Data, by: Data | None = None) -> Field:
        """The line at x, which may be dates. For a batch, a 1-D x lies along the fit's axis.

        With `by`, each row gets the line of its own group; without, the groups count as a batch.
        """
        (line,) = self._curve(x, by=by)
        return line

    def residuals(self, x: Data, y: Data, by: Data | None = None) -> Field:
        """y - predict(x, by), laid out as y. Offsets come off first, so they cost no digits."""
        if y is None:
            raise TypeError("y must be an array, not None")
        return self._residuals(x, y, by, np.float64)

    def _residuals(self, x: Data, y: Data, by: Data | None, dtype: type) -> Field:
        def at(out: list[Floats], u: Floats, v: Floats, slope: Floats) -> None:
            np.subtract(v, u * slope, out=out[0])

        (found,) = self._along_x(x, False, at, self.slope, by=by, y=y, dtype=dtype)
        return found  # type: ignore[no-any-return]

    def predict_interval(
        self,
        x: Data,
        confidence_level: float = 0.95,
        *,
        kind: IntervalKind = "mean",
        by: Data | None = None,
    ) -> ConfidenceInterval:
        """Around `predict`: for the "mean" of y at x, or a new "observation" of weight 1."""
        check_choice(kind, "kind", INTERVAL_KINDS)
        return ConfidenceInterval(*self._curve(x, confidence_level, "", kind, by))

    def _curve(
        self, x: Data, confidence_level: float | None = None, log: str = "",
        kind: IntervalKind = "mean", by: Data | None = None,
    ) -> list[Floats]:  # fmt: skip
        """The line at x, or the two edges of its band; undone from the logarithms in `log`."""
        fields = [*self._centre(1), self.slope]
        if confidence_level is not None:
            (a, *slopes), unscale = self._error_terms, self._state.unscaled
            errors = [unscale(a, y=1), *(unscale(one, x=-1, y=1) for one in slopes)]
            errors += [np.asarray(self.residual_std)] * (kind == "observation")
            fields += list(
                np.asarray(t_interval(0.0, np.array(errors), self._dof, confidence_level).high)
            )

        def at(
            out: list[Floats], d: Floats, high: Floats, low: Floats, slope: Floats, *errors: Floats
        ) -> None:
            line = np.multiply(d, slope, out=out[0])
            line += low
            line += high
            if errors:
                a, b, c, *noise = errors
                margin = hypot(a + b * d, c * d, *noise)
                np.add(line, margin, out=out[1])
                line -= margin
            for edge in out if log else ():
                np.exp(edge, out=edge)

        answers = 1 if confidence_level is None else 2
        return list(self._along_x(x, "x" in log, at, *fields, answers=answers, by=by))

    @quietly
    def _with_errors(self, pairs: Pairs, options: FitOptions, errors: Errors) -> Self:
        """By a second pass over the pairs."""
        source, axes = pairs.source(options)
        if len(axes) > 1 and errors.cov_type == "HAC":
            raise ValueError("cov_type='HAC' needs the pairs in order: give a single axis")
        if len(source.shape) > 1:
            shape = (*source.shape[: -len(axes)], math.prod(source.shape[-len(axes) :]))
            source = source.map(lambda array: array.reshape(shape), shape)
        design = Design(source, True, kernels_for(source))
        ticks = [tick_length(column.values.dtype, self._time_unit) for column in design.types]
        meat, _ = meat_of(design, self._whitening(ticks), errors, self.groups)
        robust = {"cov_type": errors.cov_type, "_meat": meat.reshape(*self._state.shape, 2, 2)}
        return type(self)(**without_caches(self) | robust)

    def _whitening(self, ticks: list[DoubleDouble]) -> Whitening:
        """For x and y as they are stored, where dates count ticks."""
        b, powers = math.prod(self._state.shape), self._state.exponents
        powers = np.zeros((b, 3), np.int32) if powers is None else powers.reshape(3, b).T
        halves, odd = np.divmod(powers[:, 2:], 2)
        means, transforms = np.empty((b, 2, 2)), np.zeros((b, 2, 2))
        for k, tick in enumerate(ticks):
            centre = self._centre(k) if tick[0] == 1 else divide(self._centre(k), tick)
            means[:, 0, k], means[:, 1, k] = map(np.ravel, centre)
        unit = np.where(self._sigma == 0, 0, 1 / self._sigma)
        transforms[:, 0, 0] = np.ravel(ticks[0][0] / np.sqrt(self._sxx))
        transforms[:, 1, 0] = np.ravel(-ticks[0][0] * self._slope * unit)
        transforms[:, 1, 1] = np.ravel(ticks[1][0] * unit)
        roots = np.sqrt(1.0 + odd)  # of what the weights keep of their scale
        return Whitening(
            means, transforms / roots[..., None], np.ravel(self._level) / roots[:, 0],
            powers[:, :2], halves, np.ravel(self._row(COUNT)), np.ravel(self._dof),
        )  # fmt: skip


class OriginFit(LineFit):
    """A line through the origin. Its sums of squares, and so r, are around 0 and not the means."""

    _parameters = 1

    @lazy
    def _sxx(self) -> Floats:
        return self._row(SXX) + self._row(WEIGHT) * self._row(X) ** 2

    @lazy
    def _slope(self) -> Floats:
        of_means = self._row(WEIGHT) * self._row(X) * self._row(Y)
        return (self._row(SXX) * self._row(RAW_SLOPE) + of_means) / self._sxx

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

    @property
    def _level(self) -> Floats:
        return np.zeros(self._state.shape)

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
    cov_type: Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC"] = "classical",
    lags: int | None = None,
) -> LineFit:
    """Fit a line to each series along `axis`, to each group in `by`, or to a `Moments` state.

    Parameters
    ----------
    x, y : array or column
        Numbers or dates. A 1-D x, y or `weights` beside a larger array lies along `axis`.
    alternative : {"two-sided", "less", "greater"}
        Of the test that the slope is 0.
    intercept : bool
        If false, the line goes through the origin.
    axis : int, tuple of them or None
        Where a series runs. The other axes form a batch.
    keepdims : bool
        Keep `axis` in the fields, with length 1.
    nan_policy : {"propagate", "omit", "raise"}
        What NaN in a pair does. Masked pairs are always skipped.
    weights : array, optional
        1 / variance. A pair of weight 0 is skipped.
    by : column, frame or tuple of columns, optional
        A label for each pair of 1-D data, for one line per group.
    time_unit : str
        The unit of dates and durations.
    cov_type : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC"}
        The standard errors, as in `ols`.
    lags : int, optional
        For "HAC"; by default floor(4 * (n / 100) ** (2 / 9)).

    Returns
    -------
    LineFit
        It unpacks as (slope, intercept, rvalue, pvalue, stderr).

    Examples
    --------
    >>> import fastfit as ff
    >>> fit = ff.linregress([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])
    >>> print(round(fit.slope, 3), round(fit.predict(10), 3))
    0.8 9.4
    """
    check_choice(alternative, "alternative", ALTERNATIVES)
    options = FitOptions("", nan_policy, "raise", time_unit).checked()
    kind, pairs = LineFit if intercept else OriginFit, Pairs(x, y, weights, by, axis, keepdims)
    if cov_type == "classical" and lags is None:
        return kind._fitted(pairs, options, alternative)
    errors = Errors(cov_type, lags).checked()
    if errors.cov_type == "cluster":
        raise ValueError("clustered errors are for ols: call ols(x[:, None], y, ...)")
    if isinstance(x, Moments):
        errors.refuse_state()
    return kind._fitted(pairs, options, alternative)._with_errors(pairs, options, errors)
