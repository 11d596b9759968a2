"""Least squares as a scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from fastfit.inputs.rows import Table
from fastfit.inputs.tables import as_table
from fastfit.kernels.constants import COEF
from fastfit.projection.wide import is_wide, row_weights
from fastfit.regression.multiple.designs import Design, precisions_of
from fastfit.regression.multiple.refining import refine
from fastfit.regression.multiple.results import predicted
from fastfit.regression.multiple.solving import solve
from fastfit.sklearn.shortest import Model, of_sums, of_wide_rows
from fastfit.sklearn.streaming import Fitted, Streaming, field
from fastfit.states.scatter_reading import kernels_for
from fastfit.states.scatter_sums import Sums, quietly

_NO_WEIGHT = "sample_weight is zero for every row: give some row a weight"


class LinearRegression(MultiOutputMixin, RegressorMixin, Streaming):  # type: ignore[misc]
    """Least squares; see `fastfit.ols`. Collinear columns get the solution of the smallest norm."""

    rank_ = field(lambda model: model.rank)
    singular_ = field(lambda model: model.singular)
    _targets: tuple[int, ...]  # the shape of y after its rows
    _precisions: np.ndarray  # of the coarsest values that each column has had

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    @property
    def coef_(self) -> Any:
        coef = self._result.coef.T
        return coef if self._targets else coef[0]

    @property
    def intercept_(self) -> Any:
        return self._result.intercept.reshape(self._targets)[()]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows alone. y is (n,) or (n, targets)."""
        table, targets = self._tables(X, y, sample_weight, reset=True)
        if is_wide(table):
            if not (row_weights(table) * row_weights(targets)).any():
                raise ValueError(_NO_WEIGHT)
            fitted = Fitted(None, partial(of_wide_rows, table, targets, bool(self.fit_intercept)))
        else:
            fitted = self._with_rows(table, targets, keep=True)
        _ = fitted.result  # solve now, so that a fault is raised here and the rows are let go
        self._fitted = fitted
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far."""
        tables = self._tables(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())
        self._fitted = self._with_rows(*tables, keep=False)
        return self

    def predict(self, X: Any) -> Any:
        """The fit at the rows of X."""
        model = self._result
        values = predicted(self._checked(X), model.means, model.coef)
        return values if self._targets else values[:, 0]

    def _tables(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Table, Table]:
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        if y is None:
            raise ValueError("LinearRegression requires y to be passed, but the target y is None")
        table = self._table(X, None, sample_weight, reset)
        if not (isinstance(y, np.ndarray) and y.dtype.kind in "fiub" and y.ndim in (1, 2)):
            y = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
        if len(y) != table.n or not (reset or y.shape[1:] == self._targets):
            wanted = (table.n, *(y.shape[1:] if reset else self._targets))
            raise ValueError(
                f"y must have shape {wanted} here, with a row for each of X's, not {y.shape}"
            )
        if reset:
            self._targets, self._precisions = y.shape[1:], np.zeros(table.p)
        return table, as_table(y if y.ndim > 1 else y[:, None], title="y")

    def _with_rows(self, table: Table, targets: Table, keep: bool) -> Fitted:
        """The state with these rows. If there are no others, `keep` them for refinement."""
        parts, p = (*table.parts, *targets.parts), table.p + targets.p
        both = table._replace(parts=parts, p=p, title="X or y")
        state = self._updated(both)
        self._precisions = np.maximum(self._precisions, precisions_of(table))
        intercept, rows = bool(self.fit_intercept), both if keep and targets.p == 1 else None
        return Fitted(
            state, partial(_solved, state._contents.state, intercept, self._precisions, rows)
        )


@quietly
def _solved(sums: Sums, intercept: bool, precisions: np.ndarray, rows: Table | None) -> Model:
    if not sums.weights.any():
        raise ValueError(_NO_WEIGHT)
    model = of_sums(sums, len(precisions), intercept, precisions)
    if rows is None or model.rank < len(precisions):
        return model
    design = Design(rows, intercept, kernels_for(rows))
    design.means[...] = sums.means[:, :, 0]
    solution = solve(sums, intercept, design.kernels)
    if solution.is_settled()[0]:
        return model
    refine(design, solution, sums.factored)
    terms = np.roll(solution.steps[:, COEF], 1, axis=1)
    if (powers := solution.powers()) is not None:
        terms = np.ldexp(terms, powers[:, :-1])
    return model._replace(coef=terms.T[1:], intercept=terms[:, 0])
