"""LDA as a scikit-learn estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn import discriminant_analysis
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from fastfit.inputs.checks import check_choice
from fastfit.inputs.labels import join_labels
from fastfit.inputs.source import Source
from fastfit.projection import lda
from fastfit.projection.classifier import LDAResult
from fastfit.sklearn.streaming import Fitted, Projection, field
from fastfit.states.applying import Map
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_matrices import diagonals
from fastfit.states.scatter_pass import is_wide
from fastfit.typing import Data, Floats

Solver = Literal["svd", "lsqr", "eigen"]

_TOL = 1e-4  # scikit-learn's default, below which it drops a direction's spread
_BY_CLASS = (
    "scikit-learn's covariance by class, which needs all rows, unweighted: leave out solver and "
    "covariance_estimator, and pass shrinkage='oas' in place of 'auto'"
)


def _per_decision(terms: np.ndarray) -> np.ndarray:
    """Terms per class in the last axis; two classes have one decision, for the second."""
    return np.diff(terms) if terms.shape[-1] == 2 else terms


def _decisions(fit: LDAResult) -> Map:
    return fit._map(*map(_per_decision, fit._linear))


def _covariance(fit: LDAResult) -> Floats:
    matrix: Floats = fit.within * ((1 - fit.shrinkage) / fit.n)
    diagonals(matrix)[...] = diagonals(fit.within) / fit.n
    return matrix


def _checked_labels(y: Data | None) -> np.ndarray:
    if y is None:
        raise ValueError("LDA requires y to be passed, but the target y is None")
    labels: np.ndarray = column_or_1d(y, warn=True)
    if isinstance(y, np.ma.MaskedArray) and y.mask.any():
        _checked_labels(y.compressed())
        return np.ma.MaskedArray(labels, y.mask.ravel())
    if labels.dtype.kind not in "iubUS":  # these are always labels, and the check would sort them
        assert_all_finite(labels, input_name="y")
        is_text = len(labels) and isinstance(labels[0], str)
        check_classification_targets(labels[:1] if is_text else labels)
    return labels


class LinearDiscriminantAnalysis(ClassifierMixin, Projection):  # type: ignore[misc]
    """Linear discriminant analysis; see `fastfit.lda`, here with ddof=0 as in scikit-learn.

    `sample_weight` counts rows. `shrinkage="auto"`, a `covariance_estimator`, and `priors` or a
    numeric `shrinkage` beside the solvers "lsqr" and "eigen" ask for scikit-learn's estimate of the
    covariance, class by class. Otherwise all solvers mean one model. `covariance_` is always there.

    Examples
    --------
    >>> from fastfit.sklearn import LinearDiscriminantAnalysis
    >>> model = LinearDiscriminantAnalysis().fit([[0], [1], [8], [9]], [0, 0, 1, 1])
    >>> print(model.predict([[3], [6]]))
    [0 1]
    """

    means_ = field(lambda fit: fit.means)
    priors_ = field(lambda fit: fit.priors)
    xbar_ = field(lambda fit: fit._fields.centres[0, 0])
    scalings_ = field(lambda fit: fit._unscaled(fit._axes))
    covariance_ = field(_covariance)
    explained_variance_ratio_ = field(lambda fit: fit.explained_variance_ratio)
    coef_ = field(lambda fit: fit._unscaled(_per_decision(fit._linear[0])).T)
    intercept_ = field(lambda fit: _decisions(fit)(np.zeros(len(fit._axes))))
    _n_features_out = field(lambda fit: len(fit.eigenvalues))
    _declared: np.ndarray | None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        priors: Data | None = None,
        shrinkage: float | Literal["oas", "auto"] | None = None,
        solver: Solver = "svd",
        store_covariance: bool = False,
        tol: float = _TOL,
        covariance_estimator: BaseEstimator | None = None,
    ) -> None:
        self.n_components, self.priors, self.shrinkage = n_components, priors, shrinkage
        self.solver, self.store_covariance, self.tol = solver, store_covariance, tol
        self.covariance_estimator = covariance_estimator

    def _is_by_class(self) -> bool:
        """Whether the options, which are checked here, ask for another covariance than `lda`'s."""
        check_choice(self.solver, "solver", get_args(Solver))
        if self.solver == "svd" and self.tol > _TOL:
            raise ValueError(
                f"tol={self.tol} would drop directions: leave it out, and use shrinkage"
            )
        if self.shrinkage == "auto" or self.covariance_estimator is not None:
            return True
        is_plain = not self.shrinkage and self.priors is None
        return not (is_plain or self.solver == "svd" or self.shrinkage == "oas")

    def _solver(self, rows: Source | Scatter) -> Callable[[], LDAResult]:
        shrinkage = None if self.shrinkage == "auto" or self._is_by_class() else self.shrinkage
        return partial(
            lda, rows, None, self.n_components, priors=self.priors, shrinkage=shrinkage, ddof=0
        )

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit these rows alone."""
        labels = _checked_labels(y)
        source = self._source(X, labels, sample_weight, reset=True)
        if not self._is_by_class():
            state = None if is_wide(source) else self._updated(source)
            self._solved(Fitted(state, self._solver(state or source)), source)
        elif sample_weight is None and not any(map(np.ma.is_masked, (X, labels))):
            self._solved(Fitted(None, self._solver(self._by_class(X, labels, source))), source)
        else:
            raise ValueError(f"sample_weight and masks cannot go with {_BY_CLASS}")
        self.classes_, self._declared = self._result.classes.copy(), None
        return self

    def _by_class(self, X: Data, labels: np.ndarray, source: Source) -> Scatter:
        """A state with the classes of the rows, and the covariance that scikit-learn gives them."""
        state = self._updated(source)
        priors = lda(state, priors=self.priors, shrinkage=1).priors  # as a list, if they had names
        theirs = discriminant_analysis.LinearDiscriminantAnalysis(
            "lsqr", self.shrinkage, priors, covariance_estimator=self.covariance_estimator
        ).fit(np.asarray(X, np.float64), labels)
        within, held = source.n * theirs.covariance_[None, None], state._contents
        shrunk = held.state._replace(matrices=within, exponents=None, factored=False)
        state._contents = held._replace(state=shrunk)
        return state

    def partial_fit(
        self, X: Data, y: Data, classes: Data | None = None, sample_weight: Data | None = None
    ) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far.

        New classes may appear at any time, unless `classes` has named them all. A named class
        without rows has the probability 0.
        """
        if self._is_by_class():
            raise ValueError(f"partial_fit cannot give {_BY_CLASS}")
        first = not self.__sklearn_is_fitted__()
        state = self._updated(self._source(X, _checked_labels(y), sample_weight, first))
        declared = None if first else self._declared
        if classes is not None:
            before, declared = declared, np.unique(np.asarray(classes))
            if before is not None and not np.array_equal(before, declared):
                raise ValueError(f"classes must stay {before.tolist()}, not {classes!r}")
        if declared is not None:
            _declare(state, declared)
        self._fitted = Fitted(state, self._solver(state))
        self.classes_, self._declared = state.groups, declared
        return self

    def predict(self, X: Data) -> Any:
        """The most probable class of each row."""
        return self._result.predict(self._checked(X))

    def predict_proba(self, X: Data) -> Any:
        """The probability (n, K) of each class."""
        return self._result.predict_proba(self._checked(X))

    def predict_log_proba(self, X: Data) -> Any:
        """The logarithm of `predict_proba`."""
        return self._result.predict_log_proba(self._checked(X))

    def decision_function(self, X: Data) -> Any:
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
    held = state._contents.state
    assert held.groups is not None
    groups, seen, named = join_labels(held.groups, classes)
    if len(groups) > len(classes):
        extra = np.delete(groups, named).tolist()
        raise ValueError(f"y has the labels {extra[:10]}, which are not among the given classes")
    state._contents = state._contents._replace(state=held.with_groups(groups, seen))
