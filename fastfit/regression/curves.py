"""Exponential and power laws: lines through logarithms, refined on y itself on request."""

import math
from typing import ClassVar, Literal, Self, get_args

import numpy as np

from fastfit.inputs.checks import check_choice, real_number
from fastfit.regression.gauss_newton import gauss_newton
from fastfit.regression.inference import t_interval
from fastfit.regression.lines import LineFit
from fastfit.regression.paired import Pairs
from fastfit.results import ConfidenceInterval, Result, lazy
from fastfit.states.moments import Moments
from fastfit.states.pairs import FitOptions
from fastfit.typing import (
    Axis,
    Count,
    Data,
    Field,
    Flags,
    NanPolicy,
    Nonpositive,
    TimeUnit,
)

Method = Literal["log", "nls"]


class CurveFit(Result):
    """A law y = a * exp(rate * u), with u = x or log x."""

    converged: np.bool_ | Flags | None = None  # for method="nls": whether a minimum was reached
    _logs: LineFit  # the line through the logarithms
    _line: LineFit  # the same, or the refined one
    _unit = 1.0  # rate / exponent
    _log: ClassVar[str]

    @classmethod
    def _fitted(cls, pairs: Pairs, options: FitOptions, method: Method, **fields: float) -> Self:
        check_choice(method, "method", get_args(Method))
        if method == "nls" and isinstance(pairs.x, Moments):
            raise ValueError("method='nls' needs the data themselves: a state holds only sums")
        logs = LineFit._fitted(pairs, options, "two-sided")
        if method == "log":
            return cls(_logs=logs, _line=logs, **fields)
        source, axes = pairs.source(options)
        state, converged = gauss_newton(source, len(axes), options, logs._state)
        line = LineFit(**vars(logs) | {"_state": state})
        return cls(_logs=logs, _line=line, converged=converged, **fields)

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, for a fit with `by`."""
        return self._logs.groups

    @property
    def n(self) -> Count:
        """The number of pairs that were used."""
        return self._logs.n

    @property
    def rvalue(self) -> Field:
        """Pearson's r of the logarithms."""
        return self._logs.rvalue

    @property
    def log_a(self) -> Field:
        """The natural logarithm of `a`."""
        return self._line.intercept

    @lazy
    def a(self) -> Field:
        """The factor; NaN where float64 cannot hold it, as with x in years."""
        a = np.exp(self.log_a)
        return np.where((a >= np.finfo(float).tiny) & (a < np.inf), a, np.nan)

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

    def predict(self, x: Data) -> Field:
        """The law at x, worked out from the centre of the data, so that `a` need not exist."""
        return self._line._curve(x, None, self._log)[0]

    def predict_interval(self, x: Data, confidence_level: float = 0.95) -> ConfidenceInterval:
        """The confidence band of the law at x, symmetric in log y."""
        return ConfidenceInterval(*self._line._curve(x, confidence_level, self._log))


class ExponentialFit(CurveFit):
    """y = a * base**(b * x)."""

    _shown = ("groups", "a", "b", "log_a", "stderr", "rvalue", "n", "converged")
    _log = "y"
    base: float

    @property
    def b(self) -> Field:
        """The exponent per unit of x."""
        return self._exponent


class PowerFit(CurveFit):
    """y = a * x**k."""

    _shown = ("groups", "a", "k", "log_a", "stderr", "rvalue", "n", "converged")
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
    method: Method = "log",
    nonpositive: Nonpositive = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> ExponentialFit:
    """Fit y = a * base**(b * x) to data, or to a `Moments(log="y")` state.

    `method="log"` fits a line to log y, which weighs relative errors alike; "nls" refines that by
    least squares on y itself. Weights are 1 / variance of what is fitted. A y <= 0 is an error
    unless `nonpositive` is "omit". The other options are those of `linregress`.
    """
    if (base := real_number(base, "base", above=0)) == 1:
        raise ValueError("base must not be 1, whose powers are all 1")
    options = FitOptions("y", nan_policy, nonpositive, time_unit).checked()
    pairs = Pairs(x, y, weights, by, axis, keepdims)
    return ExponentialFit._fitted(pairs, options, method, _unit=math.log(base), base=base)


def powerfit(
    x: Data | Moments,
    y: Data | None = None,
    *,
    method: Method = "log",
    nonpositive: Nonpositive = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    weights: Data | None = None,
    by: Data | None = None,
    time_unit: TimeUnit = "s",
) -> PowerFit:
    """Fit y = a * x**k to data, or to a `Moments(log="xy")` state. The options are `expfit`'s."""
    options = FitOptions("xy", nan_policy, nonpositive, time_unit).checked()
    return PowerFit._fitted(Pairs(x, y, weights, by, axis, keepdims), options, method)
