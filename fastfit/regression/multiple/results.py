"""The fields of a least-squares fit in several variables."""

import numpy as np

from fastfit.inputs.source import Names
from fastfit.kernels.constants import MODELLED, RESIDUAL, TERMS, USED
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.results import ConfidenceInterval, Result, lazy, stored
from fastfit.states.applying import Map
from fastfit.states.scale import unscaled
from fastfit.states.scatter_state import as_counts
from fastfit.typing import Count, Data, Exponents, Field, Floats, NanPolicy


class LinearModel(Result):
    """Reads its fields off the records of its members, each when it is first asked for."""

    _shown = (
        *("groups", "columns", "coef", "stderr", "pvalue", "intercept", "intercept_stderr"),
        *("r2", "residual_std", "n"),
    )
    groups: np.ndarray | None = None
    columns: Names = None
    _records: Floats  # (b, record_length)
    _q: int  # the terms, with the intercept
    _first = 1  # the term at which `coef` starts
    _powers: Exponents | None = None  # (b, q + 1): the exponents of the terms and of a residual
    _batch: tuple[int, ...] = ()
    _has_intercept = True
    _nan_policy: NanPolicy = "raise"

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(self._batch + array.shape[1:])

    def _unscaled(self, values: Floats, start: int) -> Floats:
        """Values (b, ...) of the terms from `start` on, in the data's units and shape."""
        if self._powers is not None:
            values = unscaled(values, self._powers[:, start : start + values.shape[1]])
        return self._shaped(values)

    @stored
    def _dof(self) -> Floats:
        dof = self._records[:, USED, None] - (self._q - (not self._has_intercept))
        return np.maximum(dof, 0, out=dof)

    @lazy
    def _spread(self) -> Floats:
        """(b, 1): of a residual of weight 1."""
        variances = self._records[:, RESIDUAL, None] / self._dof
        variances[self._dof == 0] = np.nan
        return np.sqrt(variances, out=variances)

    def _errors(self, start: int, stop: int) -> Floats:
        variances = self._records[:, TERMS + self._q :]
        errors = np.sqrt(variances[:, start:stop])
        errors *= self._spread
        return errors

    @stored
    def coef(self) -> Floats:
        """The coefficients, in the last axis."""
        return self._unscaled(self._records[:, TERMS + self._first : TERMS + self._q], self._first)

    @stored
    def intercept(self) -> Field:
        """The fit where all regressors are 0."""
        return self._unscaled(self._records[:, TERMS, None], 0)[..., 0]

    @lazy
    def stderr(self) -> Floats:
        """The standard errors of `coef`; NaN without degrees of freedom."""
        return self._unscaled(self._errors(self._first, self._q), self._first)

    @lazy
    def intercept_stderr(self) -> Field:
        return self._unscaled(self._errors(0, 1), 0)[..., 0]

    @lazy
    def pvalue(self) -> Floats:
        """Of the two-sided t tests that each of `coef` is 0."""
        coef = self._records[:, TERMS + self._first : TERMS + self._q]
        return self._shaped(
            np.asarray(t_pvalue(coef / self._errors(self._first, self._q), self._dof))
        )

    @lazy
    def r2(self) -> Field:
        """The explained share of y's squares: around its mean, or around 0 without an intercept."""
        explained = self._records[:, MODELLED]
        return self._shaped(explained / (explained + self._records[:, RESIDUAL]))

    @lazy
    def residual_std(self) -> Field:
        """sqrt(sum(w * residual**2) / degrees of freedom)."""
        return self._unscaled(self._spread, self._q)[..., 0]

    @stored
    def n(self) -> Count | Field:
        """The number of rows that were used; whole, unless a state's frequencies are not."""
        return self._shaped(as_counts(self._records[:, USED]))

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Of each of `coef`."""
        return t_interval(self.coef, self.stderr, self._shaped(self._dof), confidence_level)

    def _refuse_overflow(self, title: str) -> None:
        """A single fit must have coefficients that float64 holds."""
        if not self._batch and (np.isinf(self.coef).any() or np.isinf(self.intercept)):
            raise ValueError(
                f"the fit has the intercept {self.intercept} and the coefficients {self.coef}, "
                f"which float64 cannot hold: scale {title} up or y down"
            )


class OLSFit(LinearModel):
    """y = intercept + X @ coef."""

    def predict(self, X: Data) -> Field:
        """The fit (..., n) at the rows of X. A frame's columns are matched by name."""
        means = self._records[:, TERMS + 2 * self._q :].reshape(*self._batch, 2, self._q)
        return predicted(X, means, self.coef[..., None], self.columns, self._nan_policy)[..., 0][()]


def predicted(
    X: Data, means: Floats, coef: Floats, names: Names = None, nan_policy: NanPolicy = "raise"
) -> Floats:
    """(X - its means) @ coef + the means of y, for means (..., 2, p + k) and coef (..., p, k)."""
    p = coef.shape[-2]
    centres, levels = (
        np.ascontiguousarray(means[..., :p]),
        np.ascontiguousarray(means[..., p:].sum(axis=-2)),
    )
    return Map(centres, coef, names, nan_policy, offsets=levels)(X)
