"""PCA as a scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array

from fastfit.projection import pca
from fastfit.projection.wide import is_wide
from fastfit.sklearn.streaming import Fitted, Projection, field
from fastfit.states.scatter import Contents, Scatter
from fastfit.states.scatter_pass import accumulate
from fastfit.states.scatter_reading import source_of
from fastfit.states.scatter_sums import FIT_RESOLUTION


def _noise_variance(fit: Any) -> float:
    """The mean variance of the components that were left out."""
    left = min(fit.n, len(fit.mean)) - len(fit.components)
    return (
        max(float((fit._total * fit._unit) ** 2 - fit.explained_variance.sum()), 0) / left
        if left > 0
        else 0.0
    )


class PCA(Projection):
    """Principal component analysis; see `fastfit.pca`. `sample_weight` counts rows."""

    components_ = field(lambda fit: fit.components)
    explained_variance_ = field(lambda fit: fit.explained_variance)
    explained_variance_ratio_ = field(lambda fit: fit.explained_variance_ratio)
    singular_values_ = field(lambda fit: fit._deviations * np.sqrt(fit.n - 1))
    mean_ = field(lambda fit: fit.mean)
    scale_ = field(lambda fit: fit.scale)
    noise_variance_ = field(_noise_variance)
    n_components_ = _n_features_out = field(lambda fit: len(fit.components))
    n_samples_ = n_samples_seen_ = field(lambda fit: fit.n.item())

    def __init__(
        self, n_components: float | None = None, *, whiten: bool = False, standardize: bool = False
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.standardize = standardize

    def _solver(self, rows: Any) -> Any:
        return partial(
            pca, rows, self.n_components, whiten=self.whiten, standardize=self.standardize
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit these rows alone. y is ignored."""
        table = self._table(X, None, sample_weight, reset=True)
        if is_wide(table):
            self._solved(Fitted(None, self._solver(source_of(table))), table)
            return self
        if self.n_components is not None:
            # Collinear columns need no second pass if plain sums resolve the wanted components.
            state = Scatter()
            state._contents = Contents(accumulate(source_of(table)))
            self._solved(Fitted(state, self._solver(state)), table)
            if self.explained_variance_ratio_[-1] > FIT_RESOLUTION:
                return self
            del self._fitted
        state = self._updated(table)
        self._solved(Fitted(state, self._solver(state)), table)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far."""
        first = not self.__sklearn_is_fitted__()
        state = self._updated(self._table(X, None, sample_weight, first))
        self._fitted = Fitted(state, self._solver(state))
        return self

    def inverse_transform(self, X: Any) -> Any:
        """The rows that the scores X stand for."""
        return self._result.inverse_transform(check_array(X, ensure_all_finite=False))

    def get_covariance(self) -> Any:
        """The covariance of probabilistic PCA: the components, and even noise across the rest."""
        fit, noise = self._result, self.noise_variance_
        matrix = (fit.components.T * (fit.explained_variance - noise)) @ fit.components
        matrix[np.diag_indices_from(matrix)] += noise
        return matrix if fit.scale is None else matrix * np.outer(fit.scale, fit.scale)

    def get_precision(self) -> Any:
        """The inverse of `get_covariance()`."""
        return np.linalg.inv(self.get_covariance())

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row under probabilistic PCA (Tipping and Bishop, 1999)."""
        fit, noise, X = self._result, self.noise_variance_, self._checked(X)
        (k, p), scores = fit.components.shape, fit.transform(X)
        if not fit.explained_variance.all() or (k < p and not noise):
            return np.full(len(scores), -np.inf)
        scale = np.ones(p) if fit.scale is None else fit.scale
        terms = np.square(scores) @ (np.ones(k) if fit.whiten else 1 / fit.explained_variance)
        terms += np.log(fit.explained_variance).sum() + np.log(2 * np.pi * scale**2).sum()
        if k < p:
            rest = (np.asarray(X) - fit.inverse_transform(scores)) / scale
            terms += np.vecdot(rest, rest) / noise + (p - k) * np.log(noise)
        return -terms / 2

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())
