"""Exponential and power laws: lines through logarithms, or least squares on y itself."""

import math
from typing import TYPE_CHECKING, ClassVar, Literal, Self, get_args

import numpy as np

from fastfit.inputs.checks import check_choice, real_number
from fastfit.regression.inference import t_interval
from fastfit.regression.lines import LineFit
from fastfit.regression.paired import Pairs
from fastfit.results import ConfidenceInterval, Result, lazy
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions
from fastfit.typing import Axis, Count, Data, Field, Flags, NanPolicy, Nonpositive, TimeUnit

if TYPE_CHECKING:
    from fastfit.regression.nonlinear.laws import Law

Method = Literal["log", "nls"]


class CurveFit(Result):
    """A law y = a * exp(rate * u) + c, with u = x or log x."""

    converged: np.bool_ | Flags | None = None  # for method="nls": whether a minimum was reached
    c: Field | None = None  # the offset, if there is one
    c_stderr: Field | None = None
    _logs: LineFit  # the line through the logarithms
    _line: "LineFit | Law"  # the same, or the fit of y itself
    _sign: float | Field = 1.0  # of a
    _unit = 1.0  # rate / exponent
    _log: ClassVar[str]

    @classmethod
    def _fitted(
        cls,
        pairs: Pairs,
        options: FitOptions,
        method: Method | None,
        offset: bool,
        **fields: object,
    ) -> Self:
        check_choice(method, "method", (*get_args(Method), None))
        if not isinstance(offset, bool | np.bool_):
            raise TypeError(
                f"offset must be True or False, not {offset!r}: subtract a known one from y"
            )
        if method == "log" and offset:
            raise ValueError("logarithms cannot fit an offset: leave method out, or pass 'nls'")
        if method != "nls" and not offset:
            logs = LineFit._fitted(pairs, options, "two-sided")
            return cls(_logs=logs, _line=logs, _origin=logs._origin, **fields)
        if isinstance(pairs.x, Moments):
            raise ValueError("method='nls' needs the data themselves: a state holds only sums")
        from fastfit.regression.nonlinear.laws import Law

        logs = LineFit._fitted(pairs, options._replace(nonpositive="omit"), "two-sided")
        law = Law.fitted(pairs, options, bool(offset))
        if offset:
            fields |= {"c": law.offset, "c_stderr": law.offset_stderr}
        fields |= {"converged": law.converged, "_sign": np.sign(law.factor)}
        return cls(_logs=logs, _line=law, _origin=logs._origin, **fields)

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, for a fit with `by`."""
        return self._line.groups

    @property
    def n(self) -> Count:
        """The number of pairs that were used."""
        return self._line.n

    @lazy
    def rvalue(self) -> Field:
        """Pearson's r of the logarithms; NaN if a pair that was used has none."""
        if self._line is self._logs:
            return self._logs.rvalue
        return np.where(self._logs.n == self.n, self._logs.rvalue, np.nan)

    @property
    def _has_logs(self) -> bool:
        """Whether logarithms make the law straight, and keep every pair."""
        return self.c is None and bool(np.all(self._logs.n == self.n))

    @property
    def log_a(self) -> Field:
        """The natural logarithm of |a|."""
        return self._line.intercept

    @lazy
    def a(self) -> Field:
        """The factor; NaN where float64 cannot hold it, as with x in years."""
        a = np.exp(self.log_a)
        is_held = (a >= np.finfo(float).tiny) & (a < np.inf) | (self._sign == 0)
        return np.where(is_held, self._sign * a, np.nan)

    @lazy
    def _exponent(self) -> Field:
        return self._line.slope / self._unit

    @lazy
    def stderr(self) -> Field:
        """The standard error of the exponent."""
        return self._line.stderr / abs(self._unit)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of the exponent."""
        return t_interval(self._exponent, self.stderr, self._line._dof, confidence_level)

    def predict(self, x: Data, by: Data | None = None) -> Field:
        """The law at x, worked out from the centre of the data, so that `a` need not exist.

        With `by`, each row gets the law of its own group; without, the groups count as a batch.
        """
        return self._line._curve(x, None, self._log, by=by)[0]

    def predict_interval(
        self, x: Data, confidence_level: float = 0.95, *, by: Data | None = None
    ) -> ConfidenceInterval:
        """The confidence band of the law at x; without an offset, symmetric in log y."""
        return ConfidenceInterval(*self._line._curve(x, confidence_level, self._log, by=by))


class ExponentialFit(CurveFit):
    """y = a * base**(b * x), plus c with an offset."""

    _shown = ("groups", "a", "b", "c", "log_a", "stderr", "c_stderr", "rvalue", "n", "converged")
    _log = "y"
    base: float

    @property
    def b(self) -> Field:
        """The exponent per unit of x."""
        return self._exponent


class PowerFit(CurveFit):
    """y = a * x**k, plus c with an offset."""

    _shown = ("groups", "a", "k", "c", "log_a", "stderr", "c_stderr", "rvalue", "n", "converged")
    _log = "xy"

    @property
    def k(self) -> Field:
        """The exponent."""
        return self._line.slope


def expfit(
    x: Data | Moments,
    y: Data | None = None,
    *,
    base: float = 2,
    method: Method | None = None,
    offset: bool = False,
    nonpositive: Nonpositive = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> ExponentialFit:
    """Fit y = a * base**(b * x) to data, or to a `Moments(log="y")` state.

    Parameters
    ----------
    method
        "log", the default, fits a line to log y, which weighs relative errors alike. "nls" is least
        squares on y itself, which may have any sign. Weights are 1 / variance of what is fitted.
    offset
        Add a constant `c` to the law. This implies "nls".
    nonpositive
        "omit" skips the pairs that have no logarithm. Otherwise "log" refuses them.
    axis, keepdims, nan_policy, weights, by, time_unit
        As in `linregress`.

    Examples
    --------
    >>> fit = expfit([0, 1, 2, 3], [13, 9, 7, 6], offset=True)
    >>> print(f"{fit.a:.3f} * 2**({fit.b:.3f} x) + {fit.c:.3f}")
    8.000 * 2**(-1.000 x) + 5.000
    """
    if (base := real_number(base, "base", above=0)) == 1:
        raise ValueError("base must not be 1, whose powers are all 1")
    options = FitOptions("y", nan_policy, nonpositive, time_unit).checked()
    pairs = Pairs(x, y, weights, by, axis, keepdims)
    return ExponentialFit._fitted(pairs, options, method, offset, _unit=math.log(base), base=base)


def powerfit(
    x: Data | Moments,
    y: Data | None = None,
    *,
    method: Method | None = None,
    offset: bool = False,
    nonpositive: Nonpositive = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> PowerFit:
    """Fit y = a * x**k to data, or to a `Moments(log="xy")` state. The options are `expfit`'s.

    With "nls" or an offset, x may be 0.

    Examples
    --------
    >>> fit = powerfit([0, 1, 2, 3], [1, 3, 9, 19], offset=True)
    >>> print(f"{fit.a:.3f} * x**{fit.k:.3f} + {fit.c:.3f}")
    2.000 * x**2.000 + 1.000
    """
    options = FitOptions("xy", nan_policy, nonpositive, time_unit).checked()
    return PowerFit._fitted(Pairs(x, y, weights, by, axis, keepdims), options, method, offset)
