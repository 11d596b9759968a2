"""LDA as a scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from fastfit.inputs.labels import join_labels
from fastfit.projection import lda
from fastfit.projection.wide import is_wide
from fastfit.sklearn.streaming import Fitted, Projection, field
from fastfit.states.applying import Map
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_reading import source_of
from fastfit.states.scatter_sums import diagonals


def _per_decision(terms: np.ndarray) -> np.ndarray:
    """Terms per class in the last axis; two classes have one decision, for the second."""
    return np.diff(terms) if terms.shape[-1] == 2 else terms


def _decisions(fit: Any) -> Map:
    return fit._map(*map(_per_decision, fit._linear))  # type: ignore[no-any-return]


def _intercept(fit: Any) -> np.ndarray:
    return _decisions(fit)(np.zeros(fit._axes.shape[0]))


def _covariance(fit: Any) -> Any:
    matrix = fit.within * ((1 - fit.shrinkage) / fit.n)
    diagonals(matrix)[...] = diagonals(fit.within) / fit.n
    return matrix


def _checked_labels(y: Any) -> Any:
    if y is None:
        raise ValueError("LDA requires y to be passed, but the target y is None")
    y = column_or_1d(y, warn=True)
    if y.dtype.kind not in "iubUS":  # these are always labels, and the check would sort them
        assert_all_finite(y, input_name="y")
        check_classification_targets(y[:1] if len(y) and isinstance(y[0], str) else y)
    return y


class LinearDiscriminantAnalysis(ClassifierMixin, Projection):  # type: ignore[misc]
    """Linear discriminant analysis; see `fastfit.lda`, here with ddof=0 as in scikit-learn.

    `sample_weight` counts rows.
    """

    means_ = field(lambda fit: fit.means)
    priors_ = field(lambda fit: fit.priors)
    xbar_ = field(lambda fit: fit._fields.centres[0, 0])
    scalings_ = field(lambda fit: fit._unscaled(fit._axes))
    covariance_ = field(_covariance)
    explained_variance_ratio_ = field(lambda fit: fit.explained_variance_ratio)
    coef_ = field(lambda fit: fit._unscaled(_per_decision(fit._linear[0])).T)
    intercept_ = field(_intercept)
    _n_features_out = field(lambda fit: len(fit.eigenvalues))
    _declared: np.ndarray | None

    def __init__(
        self, n_components: int | None = None, *, priors: Any = None, shrinkage: Any = None
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.shrinkage = shrinkage

    def _solver(self, rows: Any) -> Any:
        options = {"priors": self.priors, "shrinkage": self.shrinkage, "ddof": 0}
        return partial(lda, rows, n_components=self.n_components, **options)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows alone."""
        table = self._table(X, _checked_labels(y), sample_weight, reset=True)
        state = None if is_wide(table) else self._updated(table)
        self._solved(Fitted(state, self._solver(state or source_of(table))), table)
        self.classes_, self._declared = self._result.classes.copy(), None
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far.

        New classes may appear at any time, unless `classes` has named them all. A named class
        without rows has the probability 0.
        """
        first, y = not self.__sklearn_is_fitted__(), _checked_labels(y)
        state = self._updated(self._table(X, y, sample_weight, first))
        declared = None if first else self._declared
        if classes is not None:
            if declared is not None and not np.array_equal(declared, np.unique(classes)):
                raise ValueError(f"classes must stay {declared.tolist()}, not {classes!r}")
            declared = np.unique(classes)
        if declared is not None:
            _declare(state, declared)
        self._fitted = Fitted(state, self._solver(state))
        self.classes_, self._declared = state.groups, declared
        return self

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        return self._result.predict(self._checked(X))

    def predict_proba(self, X: Any) -> Any:
        """The probability (n, K) of each class."""
        return self._result.predict_proba(self._checked(X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return self._result.predict_log_proba(self._checked(X))

    def decision_function(self, X: Any) -> Any:
        """X @ coef_.T + intercept_, but accurate at an offset; (n,) for two classes.

        Where a distant class would round the others' terms away, each row has its largest near 0.
        """
        if len(self._result._anchors) > 1:
            decisions = _per_decision(self.predict_log_proba(X))
        else:
            decisions = _decisions(self._result)(self._checked(X))
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions


def _declare(state: Scatter, classes: np.ndarray) -> None:
    """Give the state a group for each class."""
    sums = state._contents.state
    assert sums.groups is not None
    groups, seen, named = join_labels(sums.groups, classes)
    if len(groups) > len(classes):
        extra = np.delete(groups, named).tolist()
        raise ValueError(f"y has the labels {extra[:10]}, which are not among the given classes")
    state._contents = state._contents._replace(state=sums.with_groups(groups, seen))
