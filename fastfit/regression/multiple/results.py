"""The fields of a least-squares fit in several variables."""

from typing import Any, Self

import numpy as np

from fastfit.inputs.tables import Names
from fastfit.kernels.contract.regressions import COEF, EXPLAINED, PIVOT, VARIANCE
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.regression.multiple.solving import Solution
from fastfit.results import ConfidenceInterval, Result, lazy, stored
from fastfit.states.applying import Map


class LinearModel(Result):
    """Reads its fields off a solution, each when it is first asked for."""

    _shown = (
        *("groups", "columns", "coef", "stderr", "pvalue", "intercept", "intercept_stderr"),
        *("r2", "residual_std", "n"),
    )
    groups: np.ndarray | None = None
    columns: Names = None
    _solution: Solution
    _batch: tuple[int, ...] = ()
    _has_intercept = True
    _nan_policy = "raise"

    @classmethod
    def _of(cls, solution: Solution, **fields: Any) -> Self:
        result = cls.__new__(cls)
        result.__dict__.update(fields, _solution=solution)
        return result

    def _terms(self, values: np.ndarray) -> Any:
        """What belongs to `coef` in a row of the steps."""
        return values[:, :-1]

    def _shaped(self, array: np.ndarray) -> Any:
        return array.reshape(self._batch + array.shape[1:]) if self._batch else array[0]

    @stored
    def _dof(self) -> Any:
        parameters = self._solution.steps.shape[2] - (not self._has_intercept)
        return np.maximum(self._solution.counts - parameters, 0)

    def _variance(self) -> Any:
        """(b, 1): of a residual of weight 1."""
        return self._solution.steps[:, PIVOT, -1:] / np.where(self._dof, self._dof, np.nan)

    @lazy
    def _errors(self) -> Any:
        return np.sqrt(self._variance()) * np.sqrt(self._solution.steps[:, VARIANCE])

    @stored
    def coef(self) -> Any:
        """The coefficients, in the last axis."""
        return self._shaped(self._terms(self._solution.unscaled(self._solution.steps[:, COEF])))

    @stored
    def intercept(self) -> Any:
        """The fit where all regressors are 0."""
        return self._shaped(self._solution.unscaled(self._solution.steps[:, COEF])[:, -1])

    @stored
    def stderr(self) -> Any:
        """The standard errors of `coef`; NaN without degrees of freedom."""
        return self._shaped(self._terms(self._solution.unscaled(self._errors)))

    @stored
    def intercept_stderr(self) -> Any:
        return self._shaped(self._solution.unscaled(self._errors)[:, -1])

    @lazy
    def pvalue(self) -> Any:
        """Of the two-sided t tests that each of `coef` is 0."""
        t = self._solution.steps[:, COEF] / self._errors
        return self._shaped(t_pvalue(self._terms(t), self._dof))

    @lazy
    def r2(self) -> Any:
        """The explained share of y's squares: around its mean, or around 0 without an intercept."""
        solution = self._solution
        return self._shaped(solution.steps[:, EXPLAINED, -1] / solution.squares[:, -1])

    @lazy
    def residual_std(self) -> Any:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        return self._shaped(
            self._solution.unscaled(np.sqrt(self._variance()) + 0 * self._errors)[:, -1]
        )

    @stored
    def n(self) -> Any:
        """The number of rows that were used; whole, unless a state's frequencies are not."""
        counts = self._solution.counts[:, 0]
        return self._shaped(counts if (counts % 1).any() else counts.astype(np.int64))

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of each of `coef`."""
        return t_interval(self.coef, self.stderr, self._shaped(self._dof), confidence_level)


class OLSFit(LinearModel):
    """y = intercept + X @ coef."""

    def predict(self, X: Any) -> Any:
        """The fit (..., n) at the rows of X. A frame's columns are matched by name."""
        means, coef = self._shaped(self._solution.means[:, 0]), self.coef[..., None]
        return predicted(X, means, coef, self.columns, self._nan_policy)[..., 0][()]


def predicted(
    X: Any, means: np.ndarray, coef: np.ndarray, names: Names = None, nan_policy: str = "raise"
) -> np.ndarray:
    """(X - its means) @ coef + the means of y, for means (..., 2, p + k) and coef (..., p, k)."""
    p = coef.shape[-2]
    centres, levels = np.ascontiguousarray(means[..., :p]), means[..., p:].sum(axis=-2)
    return Map(centres, coef, names, nan_policy, offsets=levels)(X)
