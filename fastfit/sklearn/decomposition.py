"""PCA as a scikit-learn estimator."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Literal, Self, get_args

import numpy as np
from sklearn.utils.validation import check_array

from fastfit.inputs.checks import check_choice
from fastfit.inputs.source import Source
from fastfit.projection import pca
from fastfit.projection.components import PCAResult
from fastfit.sklearn.streaming import Fitted, Projection, field
from fastfit.states.scatter import Contents, Scatter
from fastfit.states.scatter_matrices import FIT_RESOLUTION, STREAM_RESOLUTION, resolves
from fastfit.states.scatter_pass import accumulate, is_wide
from fastfit.typing import Data, Floats

Solver = Literal["auto", "full", "covariance_eigh", "arpack", "randomized"]


def _noise_variance(fit: PCAResult) -> float:
    """The mean variance of the components that were left out."""
    left = min(float(fit.n), len(fit.mean)) - len(fit.components)
    rest = float((fit._total * fit._unit) ** 2 - fit.explained_variance.sum())
    return max(rest, 0) / left if left > 0 else 0.0


class PCA(Projection):
    """Principal component analysis; see `fastfit.pca`. `sample_weight` counts rows.

    The options from `copy` on tell scikit-learn how to approach the exact components. Here every
    fit gives those, and leaves X as it is.

    Examples
    --------
    >>> from fastfit.sklearn import PCA
    >>> print(PCA(1).fit([[0, 0], [3, 4], [6, 8]]).components_.round(3))
    [[0.6 0.8]]
    """

    components_ = field(lambda fit: fit.components)
    explained_variance_ = field(lambda fit: fit.explained_variance)
    explained_variance_ratio_ = field(lambda fit: fit.explained_variance_ratio)
    singular_values_ = field(lambda fit: fit._deviations * np.sqrt(fit.n - 1))
    mean_ = field(lambda fit: fit.mean)
    scale_ = field(lambda fit: fit.scale)
    noise_variance_ = field(_noise_variance)
    n_components_ = _n_features_out = field(lambda fit: len(fit.components))
    n_samples_ = n_samples_seen_ = field(lambda fit: fit.n.item())
    # The `n_components` and `standardize` of a fit whose sums resolve no more than those asked for.
    _limit: tuple[float, bool] | None = None

    def __init__(
        self,
        n_components: float | None = None,
        *,
        whiten: bool = False,
        standardize: bool = False,
        copy: bool = True,
        svd_solver: Solver = "auto",
        tol: float = 0.0,
        iterated_power: int | Literal["auto"] = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Literal["auto", "QR", "LU", "none"] = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components, self.whiten, self.standardize = n_components, whiten, standardize
        self.copy, self.svd_solver, self.tol = copy, svd_solver, tol
        self.iterated_power, self.n_oversamples = iterated_power, n_oversamples
        self.power_iteration_normalizer, self.random_state = (
            power_iteration_normalizer,
            random_state,
        )

    def _solver(self, rows: Source | Scatter) -> Callable[[], PCAResult]:
        check_choice(self.svd_solver, "svd_solver", get_args(Solver))
        if self.svd_solver == "arpack" and self.n_components is None:
            raise ValueError("svd_solver='arpack' would drop one component: give n_components")
        return partial(
            pca, rows, self.n_components, whiten=self.whiten, standardize=self.standardize
        )

    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Fit these rows alone. y is ignored."""
        source, self._limit = self._source(X, None, sample_weight, reset=True), None
        if self.n_components is not None and not is_wide(source):
            # Collinear columns need no second pass if plain sums resolve the wanted components.
            plain = Scatter()
            plain._contents = Contents(accumulate(source))
            self._solved(Fitted(plain, self._solver(plain)), source)
            if self.explained_variance_ratio_[-1] > FIT_RESOLUTION:
                if not resolves(plain._contents.state.matrices, STREAM_RESOLUTION):
                    self._limit = self.n_components, self.standardize
                return self
            del self._fitted
        state = None if is_wide(source) else self._updated(source)
        self._solved(Fitted(state, self._solver(state or source)), source)
        return self

    def partial_fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Add rows, however few. The model is that of one `fit` of all rows so far."""
        first = not self.__sklearn_is_fitted__()
        if first:
            self._limit = None
        elif self._limit is not None:
            (fitted, standardize), wanted = self._limit, self.n_components
            is_fewer = isinstance(wanted, Integral) and int(wanted) <= fitted
            if not (is_fewer or wanted == fitted) or standardize != self.standardize:
                raise ValueError(
                    f"X was nearly collinear, and fit resolved only n_components={fitted} with "
                    f"standardize={standardize}: keep those, fit again, or start with partial_fit"
                )
        state = self._updated(self._source(X, None, sample_weight, first))
        self._fitted = Fitted(state, self._solver(state))
        return self

    def inverse_transform(self, X: Data) -> Floats:
        """The rows that the scores X stand for."""
        fit: PCAResult = self._result
        return fit.inverse_transform(check_array(X, ensure_all_finite=False))

    def get_covariance(self) -> Floats:
        """The covariance of probabilistic PCA: the components, and even noise across the rest."""
        fit, noise = self._result, self.noise_variance_
        matrix: Floats = (fit.components.T * (fit.explained_variance - noise)) @ fit.components
        matrix[np.diag_indices_from(matrix)] += noise
        return matrix if fit.scale is None else matrix * np.outer(fit.scale, fit.scale)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`."""
        return np.linalg.inv(self.get_covariance()).astype(np.float64, copy=False)

    def score_samples(self, X: Data) -> Floats:
        """The log-likelihood of each row under probabilistic PCA (Tipping and Bishop, 1999)."""
        fit, noise, X = self._result, self.noise_variance_, self._checked(X)
        (k, p), scores = fit.components.shape, fit.transform(X)
        if not fit.explained_variance.all() or (k < p and not noise):
            return np.full(len(scores), -np.inf)
        scale = np.ones(p) if fit.scale is None else fit.scale
        terms: Floats = np.square(scores) @ (
            np.ones(k) if fit.whiten else 1 / fit.explained_variance
        )
        terms += np.log(fit.explained_variance).sum() + np.log(2 * np.pi * scale**2).sum()
        if k < p:
            rest = (np.asarray(X) - fit.inverse_transform(scores)) / scale
            terms += np.vecdot(rest, rest) / noise + (p - k) * np.log(noise)
        return -terms / 2

    def score(self, X: Data, y: object = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())
