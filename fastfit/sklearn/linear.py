"""Least squares as a scikit-learn estimator."""

from functools import partial
from typing import Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from fastfit.inputs.columns import as_column
from fastfit.inputs.source import Source
from fastfit.kernels.constants import TERMS
from fastfit.regression.multiple.collinearity import precisions_of
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.iterative_refinement import refine
from fastfit.regression.multiple.predicting import predicted
from fastfit.regression.multiple.solving import solve
from fastfit.sklearn.shortest import Model, nonnegative, of_state, of_wide_rows
from fastfit.sklearn.streaming import Fitted, Streaming, field
from fastfit.states.scale import unscaled
from fastfit.states.scatter_pass import centred_rows, is_wide, kernels_for
from fastfit.states.scatter_state import ScatterState, quietly
from fastfit.typing import Data, Field, Floats


class LinearRegression(MultiOutputMixin, RegressorMixin, Streaming):  # type: ignore[misc]
    """Least squares; see `fastfit.ols`. Collinear columns get the solution of the smallest norm.

    `copy_X`, `tol` and `n_jobs` are accepted as in scikit-learn, and change nothing: X is never
    overwritten, the rank follows from the rounding of X, and `fastfit.use` sets the threads.

    Examples
    --------
    >>> from fastfit.sklearn import LinearRegression
    >>> print(LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_.round(3))
    [2.]
    """

    rank_ = field(lambda model: model.rank)
    singular_ = field(lambda model: model.singular)
    _targets: tuple[int, ...]  # the shape of y after its rows
    _precisions: Floats  # of the coarsest values that each column has had

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept, self.positive = fit_intercept, positive
        self.copy_X, self.tol, self.n_jobs = copy_X, tol, n_jobs

    @property
    def coef_(self) -> Floats:
        coef: Floats = self._result.coef.T
        return coef if self._targets else coef[0]

    @property
    def intercept_(self) -> Field:
        intercept: Floats = self._result.intercept
        return intercept.reshape(self._targets)[()]

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit these rows alone. y is (n,) or (n, targets)."""
        source, p = self._with_targets(X, y, sample_weight, reset=True), len(self._precisions)
        if is_wide(source._replace(columns=source.columns[:-1])) and not self.positive:
            state = _weighed(centred_rows(source))
            fitted = Fitted(None, partial(of_wide_rows, state, p, bool(self.fit_intercept)))
        else:
            fitted = self._with_rows(source, refines=source.p == p + 1)
        _ = fitted.result  # solve now, so that a fault is raised here and the rows are let go
        self._fitted = fitted
        return self

    def partial_fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far."""
        source = self._with_targets(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())
        self._fitted = self._with_rows(source, refines=False)
        return self

    def predict(self, X: Data) -> Floats:
        """The fit at the rows of X."""
        model = self._result
        values = predicted(self._checked(X), model.means, model.coef)
        return values if self._targets else values[:, 0]

    def _with_targets(self, X: Data, y: Data | None, weights: Data | None, reset: bool) -> Source:
        """The columns of X, and then those of y."""
        for name in "fit_intercept", "positive":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}")
        if y is None:
            raise ValueError("LinearRegression requires y to be passed, but the target y is None")
        source = self._source(X, None, weights, reset)
        if isinstance(y, np.ndarray) and y.dtype.kind in "fiub" and y.ndim in (1, 2):
            targets = as_column(y, "y")
        else:
            checked = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
            targets = as_column(checked, "y")
        n, *rest = targets.shape
        if n != source.n or not (reset or tuple(rest) == self._targets):
            wanted = (source.n, *(rest if reset else self._targets))
            raise ValueError(
                f"y must have shape {wanted} here, with a row for each of X's, not {targets.shape}"
            )
        if reset:
            self._targets, self._precisions = tuple(rest), np.zeros(source.p)
        return source._replace(columns=(*source.columns, targets), titles=(*source.titles, "y"))

    def _with_rows(self, source: Source, refines: bool) -> Fitted:
        """The state with these rows. If there are no others, it `refines` against them."""
        scatter, p = self._updated(source), len(self._precisions)
        self._precisions = np.maximum(self._precisions, precisions_of(source)[:p])
        options = bool(self.fit_intercept), self._precisions, source if refines else None
        return Fitted(scatter, partial(_solved, scatter._contents.state, *options, self.positive))


def _weighed(state: ScatterState) -> ScatterState:
    if not state.weights.any():
        raise ValueError("sample_weight is zero for every row: give some row a weight")
    return state


@quietly
def _solved(
    state: ScatterState,
    intercept: bool,
    precisions: Floats,
    rows: Source | None,
    positive: bool = False,
) -> Model:
    p = len(precisions)
    model = of_state(_weighed(state), p, intercept, precisions)
    if positive and (model.coef < 0).any():
        return nonnegative(state, p, intercept, model)
    if rows is None or model.rank < p or positive:
        return model
    design = Design(rows, intercept, kernels_for(rows))
    solution = solve(state, intercept, design.kernels)
    if solution.is_settled()[0]:
        return model
    values, powers = refine(design, solution, state.factored)
    terms = unscaled(values[:, TERMS : TERMS + p + 1], powers[:, :-1])
    return model._replace(coef=terms.T[1:], intercept=terms[:, 0])
