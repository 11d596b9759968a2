"""The fields of a least-squares fit in several variables."""

from typing import Any, Self

import numpy as np

from fastfit.inputs.rows import Names
from fastfit.kernels.constants import MODELLED, RESIDUAL, TERMS, USED
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.regression.multiple.solving import Solution
from fastfit.results import ConfidenceInterval, Result, lazy, stored
from fastfit.states.applying import Map


class LinearModel(Result):
    """Reads its fields off the records of its members, each when it is first asked for."""

    _shown = (
        *("groups", "columns", "coef", "stderr", "pvalue", "intercept", "intercept_stderr"),
        *("r2", "residual_std", "n"),
    )
    groups: np.ndarray | None = None
    columns: Names = None
    _records: np.ndarray  # (b, record_length)
    _q: int  # the terms, with the intercept
    _first = 1  # the term at which `coef` starts
    _powers: np.ndarray | None = None  # (b, q + 1): the exponents of the terms and of a residual
    _batch: tuple[int, ...] = ()
    _has_intercept = True
    _nan_policy = "raise"

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        result = cls.__new__(cls)
        result.__dict__.update(fields)
        return result

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "_solution" in fields:  # pickled by version 0.1.0
            solution = Solution(*fields.pop("_solution")[:5])
            fields.pop("_errors", None)
            b, _, q = solution.steps.shape
            rest = [solution.means.reshape(b, 2 * q)]
            if "_series" in fields:
                rest = [fields.pop("_series"), fields.pop("_interval"), np.ones((b, 1))]
            records = np.hstack([solution.terms(), *rest])
            fields.update(_records=records, _powers=solution.powers(), _q=q)
        super().__setstate__(fields)

    def _shaped(self, array: np.ndarray) -> Any:
        return array.reshape(self._batch + array.shape[1:]) if self._batch else array[0]

    def _unscaled(self, values: np.ndarray, start: int) -> Any:
        """Values (b, ...) of the terms from `start` on, in the data's units and shape."""
        if self._powers is not None:
            with np.errstate(all="ignore"):
                values = np.ldexp(values, self._powers[:, start : start + values.shape[1]])
        return self._shaped(values)

    @stored
    def _dof(self) -> Any:
        dof = self._records[:, USED, None] - (self._q - (not self._has_intercept))
        return np.maximum(dof, 0, out=dof)

    @lazy
    def _spread(self) -> Any:
        """(b, 1): of a residual of weight 1."""
        variances = self._records[:, RESIDUAL, None] / self._dof
        variances[self._dof == 0] = np.nan
        return np.sqrt(variances, out=variances)

    def _errors(self, start: int, stop: int) -> Any:
        variances = self._records[:, TERMS + self._q :]
        errors = np.sqrt(variances[:, start:stop])
        errors *= self._spread
        return errors

    @stored
    def coef(self) -> Any:
        """The coefficients, in the last axis."""
        return self._unscaled(self._records[:, TERMS + self._first : TERMS + self._q], self._first)

    @stored
    def intercept(self) -> Any:
        """The fit where all regressors are 0."""
        return self._unscaled(self._records[:, TERMS, None], 0)[..., 0]

    @lazy
    def stderr(self) -> Any:
        """The standard errors of `coef`; NaN without degrees of freedom."""
        return self._unscaled(self._errors(self._first, self._q), self._first)

    @lazy
    def intercept_stderr(self) -> Any:
        return self._unscaled(self._errors(0, 1), 0)[..., 0]

    @lazy
    def pvalue(self) -> Any:
        """Of the two-sided t tests that each of `coef` is 0."""
        coef = self._records[:, TERMS + self._first : TERMS + self._q]
        return self._shaped(
            np.asarray(t_pvalue(coef / self._errors(self._first, self._q), self._dof))
        )

    @lazy
    def r2(self) -> Any:
        """The explained share of y's squares: around its mean, or around 0 without an intercept."""
        explained = self._records[:, MODELLED]
        return self._shaped(explained / (explained + self._records[:, RESIDUAL]))

    @lazy
    def residual_std(self) -> Any:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        return self._unscaled(self._spread, self._q)[..., 0]

    @stored
    def n(self) -> Any:
        """The number of rows that were used; whole, unless a state's frequencies are not."""
        counts = self._records[:, USED]
        return self._shaped(counts if (counts % 1).any() else counts.astype(np.int64))

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of each of `coef`."""
        return t_interval(self.coef, self.stderr, self._shaped(self._dof), confidence_level)


class OLSFit(LinearModel):
    """y = intercept + X @ coef."""

    def predict(self, X: Any) -> Any:
        """The fit (..., n) at the rows of X. A frame's columns are matched by name."""
        means = self._records[:, TERMS + 2 * self._q :].reshape(*self._batch, 2, self._q)
        return predicted(X, means, self.coef[..., None], self.columns, self._nan_policy)[..., 0][()]


def predicted(
    X: Any, means: np.ndarray, coef: np.ndarray, names: Names = None, nan_policy: str = "raise"
) -> np.ndarray:
    """(X - its means) @ coef + the means of y, for means (..., 2, p + k) and coef (..., p, k)."""
    p = coef.shape[-2]
    centres, levels = (
        np.ascontiguousarray(means[..., :p]),
        np.ascontiguousarray(means[..., p:].sum(axis=-2)),
    )
    return Map(centres, coef, names, nan_policy, offsets=levels)(X)  # type: ignore[arg-type]
