"""The fields that the results of `ols` and `polyreg` share, and their table."""

import numpy as np

from fastfit.inputs.source import Names
from fastfit.kernels.constants import MODELLED, RESIDUAL, TERMS, USED
from fastfit.regression.inference import t_interval, t_pvalue
from fastfit.results import ConfidenceInterval, Result, lazy, stored
from fastfit.states.scale import unscaled
from fastfit.states.scatter_state import as_counts
from fastfit.text import printable
from fastfit.tidy import Keys, unused
from fastfit.typing import Count, CovType, Exponents, Field, Floats, NanPolicy

_OF_TERMS = ("coef", "stderr", "tvalue", "pvalue")
_OF_FITS = ("r2", "r2_adjusted", "fvalue", "f_pvalue", "residual_std", "n")


class LinearModel(Result):
    """Reads its fields off the records of its members, each when it is first asked for."""

    _shown = ("groups", "columns", *_OF_TERMS, "intercept", "intercept_stderr", *_OF_FITS)
    groups: np.ndarray | None = None
    columns: Names = None
    cov_type: CovType = "classical"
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

    @property
    def _test_dof(self) -> Floats:
        """(b, 1): of t and F."""
        return self._dof

    @stored
    def _variances(self) -> Floats:
        """(b, q): of the terms, for a residual variance of 1."""
        return self._records[:, TERMS + self._q : TERMS + 2 * self._q]

    @lazy
    def _spread(self) -> Floats:
        """(b, 1): of a residual of weight 1."""
        variances = self._records[:, RESIDUAL, None] / self._dof
        variances[self._dof == 0] = np.nan
        return np.sqrt(variances, out=variances)

    def _errors(self, start: int, stop: int) -> Floats:
        errors = np.sqrt(self._variances[:, start:stop])
        errors *= self._spread
        return errors

    def _ratios(self, start: int, stop: int) -> Floats:
        return self._records[:, TERMS + start : TERMS + stop] / self._errors(start, stop)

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
    def tvalue(self) -> Floats:
        """coef / stderr."""
        return self._shaped(self._ratios(self._first, self._q))

    @lazy
    def intercept_tvalue(self) -> Field:
        return self._shaped(self._ratios(0, 1)[:, 0])

    @lazy
    def pvalue(self) -> Floats:
        """Of the two-sided t tests that each of `coef` is 0."""
        return np.asarray(t_pvalue(self.tvalue, self._shaped(self._test_dof)))

    @lazy
    def intercept_pvalue(self) -> Field:
        return t_pvalue(self.intercept_tvalue, self._shaped(self._test_dof[:, 0]))

    @lazy
    def r2(self) -> Field:
        """The explained share of y's squares: around its mean, or around 0 without an intercept."""
        explained = self._records[:, MODELLED]
        return self._shaped(explained / (explained + self._records[:, RESIDUAL]))

    @lazy
    def r2_adjusted(self) -> Field:
        """1 - the variance of the residuals over that of y, each with its degrees of freedom."""
        total = self._records[:, MODELLED] + self._records[:, RESIDUAL]
        return self._shaped(1 - self._spread[:, 0] ** 2 / total * (self._dof[:, 0] + self._q - 1))

    @lazy
    def fvalue(self) -> Field:
        """Of the test that all terms but the intercept are 0; Wald's, for robust errors."""
        return self._shaped(
            self._wald() / (self._q - 1) if self._q > 1 else self._dof[:, 0] * np.nan
        )

    def _wald(self) -> Floats:
        return self._records[:, MODELLED] / self._spread[:, 0] ** 2

    @lazy
    def f_pvalue(self) -> Field:
        from scipy.special import fdtrc

        return np.asarray(fdtrc(self._q - 1, self._shaped(self._test_dof[:, 0]), self.fvalue))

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
        return t_interval(self.coef, self.stderr, self._shaped(self._test_dof), confidence_level)

    def _term_names(self) -> list[str]:
        """Of `coef`."""
        return list(self.columns or (f"x{j}" for j in range(self._q - 1)))

    def _terms(self) -> tuple[list[str], dict[str, Floats]]:
        """The names and the fields of all terms, with any intercept first."""
        names, fields = self._term_names(), {name: getattr(self, name) for name in _OF_TERMS}
        if not (self._first and self._has_intercept):
            return names, fields
        for name in _OF_TERMS:
            own = getattr(self, f"intercept_{name}".removesuffix("_coef"))
            fields[name] = np.concatenate([np.asarray(own)[..., None], fields[name]], axis=-1)
        return [unused("intercept", names), *names], fields

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        names, fields = self._terms()
        axes = [*self._origin.axes(self._batch, self.groups), {"term": names}]
        return axes, {**fields, **{name: getattr(self, name) for name in _OF_FITS}}

    def __repr__(self) -> str:
        if self._batch:
            return super().__repr__()
        (names, fields), dof = self._terms(), self._test_dof[0, 0]
        low, high = t_interval(fields["coef"], fields["stderr"], dof, 0.95)
        columns = [["", *map(printable, names)]]
        for title, values in (fields | {"[0.025": low, "0.975]": high}).items():
            digits = 3 if title == "pvalue" else 4 if title == "tvalue" else 6
            columns.append([title, *(f"{value:.{digits}g}" for value in np.asarray(values))])
        widths = [max(map(len, column)) for column in columns]
        rows = (
            "  ".join(["", name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in zip(*columns, strict=True)
        )
        clusters = f", {dof + 1:.0f} clusters" * (self.cov_type == "cluster")
        return "\n".join([
            f"{type(self).__name__}: n {self.n}, {self.cov_type} errors{clusters}", *rows,
            f"  r2 {self.r2:.6g}, r2_adjusted {self.r2_adjusted:.6g}, "
            f"residual_std {self.residual_std:.6g}",
            f"  F({self._q - 1}, {dof:.10g}) {self.fvalue:.6g}, f_pvalue {self.f_pvalue:.3g}",
        ])  # fmt: skip

    def _refuse_overflow(self, title: str) -> None:
        """A single fit must have coefficients that float64 holds."""
        if not self._batch and (np.isinf(self.coef).any() or np.isinf(self.intercept)):
            raise ValueError(
                f"the fit has the intercept {self.intercept} and the coefficients {self.coef}, "
                f"which float64 cannot hold: scale {title} up or y down"
            )
