"""The result of `ols`: its covariance, and its answers at new rows."""

from collections.abc import Sequence

import numpy as np

from fastfit.inputs.arguments import row_axis, table_source
from fastfit.inputs.checks import check_choice
from fastfit.inputs.indicators import Levels
from fastfit.inputs.source import Source
from fastfit.kernels.constants import TERMS, USED
from fastfit.regression.inference import INTERVAL_KINDS, t_interval
from fastfit.regression.multiple.fields import LinearModel
from fastfit.regression.multiple.predicting import Reading, answers, matched
from fastfit.regression.multiple.scores import Whitening
from fastfit.regression.multiple.solving import Factors
from fastfit.regression.own_groups import check_by, check_members
from fastfit.results import ConfidenceInterval, lazy, without_caches
from fastfit.states.applying import Map, as_table
from fastfit.states.scale import scaled, unscaled
from fastfit.states.scatter_matrices import diagonals, factors_of
from fastfit.states.scatter_state import quietly
from fastfit.typing import CovType, Data, Field, Floats, IntervalKind

_SINGULAR = 2.0**-40  # of the meat's largest eigenvalue: a smaller one is rounding


class OLSFit(LinearModel):
    """y = intercept + X @ coef."""

    _factors: Factors | None = None  # 0.2.0 kept none
    _meat: Floats | None = None  # (b, q, q), of robust errors
    _meat_dof: Floats  # (b,)
    _axis = -1  # of the rows in y, counted from its end
    _levels: Levels | None = None

    @property
    def _members(self) -> tuple[int, ...]:
        """The batch without the groups."""
        return self._batch if self.groups is None else self._batch[:-1]

    @property
    def _means(self) -> Floats:
        return self._records[:, TERMS + 2 * self._q :].reshape(-1, 2, self._q)

    @lazy
    def _whitening(self) -> Whitening:
        if self._factors is None:
            raise ValueError("this fit was saved without its covariance: fit the data again")
        b, q = len(self._records), self._q
        transforms = np.empty((b, q, q))
        for numbers, factors in self._factors:
            transforms[numbers] = factors
        diagonal, spread = diagonals(transforms), self._spread
        units = 1 / np.sqrt(diagonal)
        levels = units[:, -1].copy()
        units[:, -1:], diagonal[...] = np.where(spread == 0, 0, 1 / spread), 1
        transforms[:, -1, :-1] = -self._records[:, TERMS + 1 : TERMS + q]
        transforms *= units[..., None]
        scale = np.zeros((b, q), np.int32), np.zeros((b, 1), np.int32)
        if (powers := self._powers) is not None:
            of_y = powers[:, :1]
            scale = np.hstack([of_y - powers[:, 1:q], of_y]), powers[:, q:] - of_y
        counts, dof = self._records[:, USED], self._dof[:, 0]
        return Whitening(self._means, transforms, levels, *scale, counts, dof)

    def _with_errors(self, cov_type: CovType, meat: Floats, dof: Floats) -> "OLSFit":
        if not self._batch and np.isnan(meat).any() and np.isfinite(self.stderr).all():
            raise ValueError(
                "cluster has only one label among the rows that count: give at least two"
                if cov_type == "cluster"
                else f"{cov_type} divides by 1 - leverage, and a row has leverage 1, as the only "
                "one of its level does: leave it out, or pass cov_type='HC1'"
            )
        kept = {"_whitening": self._whitening, "_spread": self._spread, "_dof": self._dof}
        robust = {"cov_type": cov_type, "_meat": meat, "_meat_dof": dof}
        return OLSFit(**without_caches(self) | kept | robust)

    @property
    def _test_dof(self) -> Floats:
        return self._dof if self._meat is None else self._meat_dof[:, None]

    def _bread(self) -> Floats:
        """(b, q, q): each term, the intercept first, as a combination of the whitened ones."""
        model = self._whitening
        bread, of_x = np.zeros(model.transforms.shape), model.transforms[:, :-1, :-1]
        means = model.means[:, 0, :-1]
        means = means if self._powers is None else scaled(means, model.exponents[:, :-1])
        bread[:, 0, :-1], bread[:, 0, -1] = -np.matvec(of_x, means), model.levels
        bread[:, 1:, :-1] = of_x.mT
        return bread

    @lazy
    def _variances(self) -> Floats:
        if self._meat is None:
            return self._records[:, TERMS + self._q : TERMS + 2 * self._q]
        bread = self._bread()
        return np.asarray(np.maximum(np.vecdot(bread @ self._meat, bread), 0))

    @lazy
    def cov(self) -> Floats:
        """The covariance matrix (..., p, p) of `coef`."""
        bread = self._bread()[:, 1:] * self._spread[..., None]
        cov = (bread if self._meat is None else bread @ self._meat) @ bread.mT
        if self._powers is not None:
            cov = unscaled(cov, self._powers[:, 1:-1, None] + self._powers[:, None, 1:-1])
        return self._shaped(cov / 2 + cov.mT / 2)

    def _wald(self) -> Floats:
        """NaN where the meat is singular, as with no more clusters than coefficients."""
        if self._meat is None:
            return super()._wald()
        transforms = self._whitening.transforms
        whitened = np.linalg.solve(transforms[:, :-1, :-1].mT, transforms[:, -1, :-1, None])[..., 0]
        values, vectors = np.linalg.eigh(np.nan_to_num(self._meat[:, :-1, :-1], posinf=0, neginf=0))
        wald = (np.vecmat(whitened, vectors) ** 2 / values).sum(axis=1)
        return np.where(values[:, 0] > _SINGULAR * values[:, -1], wald, np.nan)

    def predict(self, X: Data, by: Data | None = None) -> Field:
        """The fit at the rows of X, which run along the fit's `axis`.

        A frame's columns are matched by name. With `by`, each row gets the fit of its own group;
        without, the groups count as a batch.
        """
        means, coef = self._means, self.coef.reshape(-1, self._q - 1, 1)
        return self._answers(X, None, by, coef, means[..., -1:].sum(axis=1))[0]

    def residuals(self, X: Data, y: Data, by: Data | None = None) -> Field:
        """y - predict(X, by), laid out as y. Offsets come off first, so they cost no digits."""
        if y is None:
            raise TypeError("y must be an array, not None")
        ones = np.ones((len(self._records), 1))
        axes = np.hstack([-self.coef.reshape(-1, self._q - 1), ones])[..., None]
        return self._answers(X, y, by, axes, 0 * ones)[0]

    @quietly
    def predict_interval(
        self,
        X: Data,
        confidence_level: float = 0.95,
        *,
        kind: IntervalKind = "mean",
        by: Data | None = None,
    ) -> ConfidenceInterval:
        """Around `predict`: for the "mean" of y there, or a new "observation" of weight 1."""
        check_choice(kind, "kind", INTERVAL_KINDS)
        model, q = self._whitening, self._q
        roots = np.eye(q) if self._meat is None else factors_of(np.nan_to_num(self._meat))
        unit = unscaled(self._spread + 0 * self._variances[:, :1], model.exponents[:, -1:])
        # The scores: the fit; t * unit; and in that unit, the independent parts of its error.
        axes, offsets = np.zeros((len(unit), q - 1, q + 3)), np.zeros((len(unit), q + 3))
        axes[..., 0], offsets[:, 0] = self.coef.reshape(-1, q - 1), self._means[..., -1].sum(axis=1)
        offsets[:, 1:2] = t_interval(0.0, unit, self._test_dof, confidence_level).high
        offsets[:, 2:3] = unscaled(np.array(kind == "observation", float), model.halves)
        parts = (roots[..., :-1] @ model.transforms[:, :-1, :-1]).mT
        axes[..., 3:] = scaled(parts, model.exponents[:, :-1, None])
        offsets[:, 3:] = roots[..., -1] * model.levels[:, None]

        def ends(scores: Floats) -> Sequence[Floats]:
            margin = scores[..., 1] * np.sqrt(np.vecdot(scores[..., 2:], scores[..., 2:]))
            return scores[..., 0] - margin, scores[..., 0] + margin

        return ConfidenceInterval(*self._answers(X, None, by, axes, offsets, ends))

    def _rows(
        self, X: Data, y: Data | None, by: Data | None, weights: Data | None = None
    ) -> tuple[Source, bool]:
        """With the fit's columns, then any y; and whether X is one row."""
        check_by(by, self.groups, needed=y is not None)
        check_members(y, self._origin.members, "y")
        X, single = as_table(X, "X") if y is None and by is None else (X, False)
        source = table_source(
            X, y, weights=weights, by=by, nan_policy=self._nan_policy, axis=self._axis,
            levels=self._levels,
        )  # fmt: skip
        k = len(source.columns) - (y is not None)
        of_x = source._replace(columns=source.columns[:k], titles=source.titles[:k])
        of_x = matched(of_x, self.columns, self._q - 1)
        columns, titles = of_x.columns + source.columns[k:], of_x.titles + source.titles[k:]
        return of_x._replace(columns=columns, titles=titles), single

    def _answers(
        self, X: Data, y: Data | None, by: Data | None, axes: Floats, offsets: Floats,
        read: Reading | None = None,
    ) -> list[Field]:  # fmt: skip
        source, single = self._rows(X, y, by)
        centres = np.ascontiguousarray(self._means[..., : axes.shape[1]])
        centres, axes, offsets = map(self._shaped, (centres, axes, offsets))
        model = Map(centres, axes, nan_policy=self._nan_policy, offsets=offsets)
        found = answers(model, source, self.groups, read)
        if single:
            return [one[..., 0][()] for one in found]
        axis = self._axis if y is None else row_axis(y, self._axis)
        axis -= axis != -1 and by is None and self.groups is not None  # their axis follows y's
        return [np.moveaxis(one, -1, max(axis, -one.ndim)) for one in found]
