"""Exponential and power laws: lines through logarithms, refined on y itself on request."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from fastfit.inputs.checks import check_choice, real_number
from fastfit.inputs.pairs import Axis
from fastfit.regression.inference import t_interval
from fastfit.regression.lines import LineFit
from fastfit.regression.refinement import refined
from fastfit.results import ConfidenceInterval, Result, lazy
from fastfit.states.coordinates import Recipe
from fastfit.states.moments import Moments
from fastfit.states.summing import plan, recipe_for


class CurveFit(Result):
    """A law y = a * exp(rate * u), with u = x or log x."""

    converged: Any = None  # for method="nls": whether the iteration reached a minimum
    _logs: LineFit  # the line through the logarithms
    _line: LineFit  # the same, or the refined one
    _unit = 1.0  # rate / exponent
    _log: ClassVar[str]

    @classmethod
    def _fitted(
        cls,
        data: tuple[Any, Any, Any, Any, Axis],
        keepdims: bool,
        method: str,
        recipe: Recipe,
        **fields: Any,
    ) -> Self:
        """`data` is x, y, weights, by and axis."""
        check_choice(method, "method", ("log", "nls"))
        x, y, weights, by, axis = data
        if method == "nls" and isinstance(x, Moments):
            raise ValueError("method='nls' needs the data themselves: a state holds only sums")
        line = logs = LineFit._fitted(x, y, weights, by, axis, keepdims, recipe)
        result = cls.__new__(cls)
        if method == "nls":
            lines, converged = refined(plan(*data, recipe), logs._lines, logs.groups)
            line = LineFit.__new__(LineFit)
            vars(line).update(vars(logs), _lines=lines)
            Result.__init__(result, converged=converged)
        vars(result).update(fields, _logs=logs, _line=line)
        return result

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, for a fit with `by`."""
        return self._logs.groups

    @property
    def n(self) -> Any:
        """The number of pairs that were used."""
        return self._logs.n

    @property
    def rvalue(self) -> Any:
        """Pearson's r of the logarithms."""
        return self._logs.rvalue

    @property
    def log_a(self) -> Any:
        """The natural logarithm of `a`."""
        return self._line.intercept

    @lazy
    def a(self) -> Any:
        """The factor; NaN where float64 cannot hold it, as with x in years."""
        a = np.exp(self.log_a)
        return np.where((a >= np.finfo(float).tiny) & (a < np.inf), a, np.nan)

    @lazy
    def _exponent(self) -> Any:
        return self._line.slope / self._unit

    @lazy
    def stderr(self) -> Any:
        """The standard error of the exponent."""
        return self._line.stderr / abs(self._unit)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of the exponent."""
        return t_interval(self._exponent, self.stderr, self._line._dof, confidence_level)

    def predict(self, x: Any) -> Any:
        """The law at x, worked out from the centre of the data, so that `a` need not exist."""
        return self._line._curve(x, None, self._log)[0]

    def predict_interval(self, x: Any, confidence_level: float = 0.95) -> ConfidenceInterval:
        """The confidence band of the law at x, symmetric in log y."""
        return ConfidenceInterval(*self._line._curve(x, confidence_level, self._log))


class ExponentialFit(CurveFit):
    """y = a * base**(b * x)."""

    _shown = ("groups", "a", "b", "log_a", "stderr", "rvalue", "n", "converged")
    _log = "y"
    base: float

    @property
    def b(self) -> Any:
        """The exponent per unit of x."""
        return self._exponent


class PowerFit(CurveFit):
    """y = a * x**k."""

    _shown = ("groups", "a", "k", "log_a", "stderr", "rvalue", "n", "converged")
    _log = "xy"

    @property
    def k(self) -> Any:
        """The exponent."""
        return self._line.slope


def expfit(
    x: Any,
    y: Any = None,
    *,
    base: float = 2,
    method: str = "log",
    nonpositive: str = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    weights: Any = None,
    by: Any = None,
    time_unit: str = "s",
) -> ExponentialFit:
    """Fit y = a * base**(b * x) to data, or to a `Moments(log="y")` state.

    `method="log"` fits a line to log y, which weighs relative errors alike; "nls" refines that by
    least squares on y itself. Weights are 1 / variance of what is fitted. A y <= 0 is an error
    unless `nonpositive` is "omit". The other options are those of `linregress`.
    """
    if (base := real_number(base, "base", above=0)) == 1:
        raise ValueError("base must not be 1, whose powers are all 1")
    recipe = recipe_for("y", nan_policy, nonpositive, time_unit)
    data = x, y, weights, by, axis
    return ExponentialFit._fitted(data, keepdims, method, recipe, _unit=math.log(base), base=base)


def powerfit(
    x: Any,
    y: Any = None,
    *,
    method: str = "log",
    nonpositive: str = "raise",
    axis: Axis = 0,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    weights: Any = None,
    by: Any = None,
    time_unit: str = "s",
) -> PowerFit:
    """Fit y = a * x**k to data, or to a `Moments(log="xy")` state. The options are `expfit`'s."""
    recipe = recipe_for("xy", nan_policy, nonpositive, time_unit)
    return PowerFit._fitted((x, y, weights, by, axis), keepdims, method, recipe)
