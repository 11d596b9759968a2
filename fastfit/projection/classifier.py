"""The result of a linear discriminant analysis: its fields, scores and predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit.inputs.tables import Names
from fastfit.results import Result, lazy, stored
from fastfit.states.applying import Map
from fastfit.states.scatter_sums import Sums, as_counts, check_size, scaled

_FAR = 1e3  # classes this many deviations off the centre would round linear discriminants
_LARGEST_SHOWN = 2000  # columns; to_dict() and the summary leave out larger scatter matrices


class LDAResult(Result):
    """Linear discriminants of K classes. For a batch, its axes come first."""

    classes: np.ndarray  # (K,), sorted
    columns: Names
    priors: np.ndarray  # (K,)
    shrinkage: Any  # as given, or as "oas" chose it
    _n: Any
    _count: int
    _sums: Sums
    _centres: np.ndarray
    _scalings: np.ndarray  # these three hold all min(K - 1, p) directions
    _class_scores: np.ndarray
    _eigenvalues: np.ndarray
    _nan_policy: str

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        matrices = ("within", "between") if self._scalings.shape[-2] <= _LARGEST_SHOWN else ()
        return (
            "columns", "classes", "n", "priors", "means", *matrices, "shrinkage", "scalings",
            "eigenvalues", "explained_variance_ratio",
        )  # fmt: skip

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(np.shape(self._n) + array.shape[1:])

    @stored
    def n(self) -> Any:
        """The number of rows."""
        return as_counts(self._n)

    @stored
    def means(self) -> np.ndarray:
        """(K, p)"""
        sums = self._sums
        return self._shaped(np.where(sums.weights[..., None] > 0, sums.means[:, :, 0], np.nan))

    @lazy
    def within(self) -> np.ndarray:
        """(p, p): the sums of products around the class means, before any shrinkage."""
        check_size(len(self._sums.means), 1, self._sums.means.shape[-1])
        sums = self._sums.as_products()
        return self._shaped(scaled(sums.matrices, sums.exponents)[:, 0])

    @lazy
    def between(self) -> np.ndarray:
        """(p, p): those of the class means around the mean of all rows, whatever the priors."""
        check_size(len(self._sums.means), 1, self._sums.means.shape[-1])
        weights = self._sums.weights
        gaps = self._sums.deviations(weights / weights.sum(axis=1, keepdims=True))[1]
        rows = np.sqrt(weights)[..., None] * gaps
        return self._shaped(rows.mT @ rows)

    @stored
    def scalings(self) -> np.ndarray:
        """(p, k): the directions, which turn the pooled covariance into the identity."""
        return self._scalings[..., : self._count]

    @stored
    def eigenvalues(self) -> np.ndarray:
        """(k,): Fisher's criterion, the scatter between over that within, per direction."""
        return self._eigenvalues[..., : self._count]

    @lazy
    def explained_variance_ratio(self) -> np.ndarray:
        """(k,): each direction's share of the criterion of all directions."""
        return self.eigenvalues / self._eigenvalues.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]

    def _map(self, axes: np.ndarray, offsets: np.ndarray | None = None) -> Map:
        return Map(self._centres, axes, self.columns, self._nan_policy, offsets=offsets)

    def transform(self, X: Any) -> np.ndarray:
        """The scores (..., n, k) of the rows of X, around the mean of the classes by priors."""
        return self._map(self.scalings)(X)

    @lazy
    def _linear(self) -> tuple[np.ndarray, np.ndarray]:
        """Up to a constant per row, log posterior = (x - centre) @ slopes + offsets."""
        scores = self._class_scores
        return self._scalings @ scores.mT, np.log(self.priors) - np.vecdot(scores, scores) / 2

    @stored
    def _is_far(self) -> bool:
        return bool((np.abs(self._class_scores) > _FAR).any())

    def _decide(
        self, X: Any, finish: Callable[[np.ndarray, np.ndarray], object], width: int, dtype: Any
    ) -> np.ndarray:
        """Call finish(log posteriors (b, rows, K) up to a constant per row, out) per chunk."""

        def from_distances(scores: np.ndarray, out: np.ndarray, own: Any) -> None:
            # Measured from a class near each row, no large terms cancel among its neighbours.
            centres, logs = own(self._class_scores), np.log(own(self.priors))
            logits = scores @ centres.mT + (logs - np.vecdot(centres, centres) / 2)[:, None]
            near = centres[np.arange(len(centres))[:, None], logits.argmax(axis=-1)]
            scores -= near
            for place, centre in enumerate(centres.swapaxes(0, 1)):
                steps = centre[:, None] - near
                logits[..., place] = np.einsum("bnk,bnk->bn", steps, scores - steps / 2)
            finish(logs[:, None] + logits, out)

        if self._is_far:
            return self._map(self._scalings)(X, from_distances, width, dtype)
        return self._map(*self._linear)(X, lambda logits, out, _: finish(logits, out), width, dtype)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row (..., n).

        A masked array, if some row or member has no prediction.
        """

        def choose(logits: np.ndarray, out: np.ndarray) -> None:
            places = out[..., 0]
            if logits.shape[-1] == 2:  # argmax is slow along so short an axis
                np.greater(logits[..., 1], logits[..., 0], out=places)
            else:
                places[...] = logits.argmax(axis=-1)
            places[np.isnan(logits[..., 0])] = -1

        places = self._decide(X, choose, 1, np.min_scalar_type(-len(self.classes)))[..., 0]
        labels = self.classes[places]
        return np.ma.masked_array(labels, places < 0) if places.min(initial=0) < 0 else labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior probability (..., n, K) of each class."""

        def softmax(logits: np.ndarray, out: np.ndarray) -> None:
            odds = np.exp(_below_largest(logits))
            odds /= odds.sum(axis=1, keepdims=True)
            out[...] = odds.mT

        return self._decide(X, softmax, len(self.classes), np.float64)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, also where that rounds to 0."""

        def log_softmax(logits: np.ndarray, out: np.ndarray) -> None:
            logs = _below_largest(logits)
            out[...] = (logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))).mT

        return self._decide(X, log_softmax, len(self.classes), np.float64)


def _below_largest(logits: np.ndarray) -> np.ndarray:
    """(b, K, rows): each row's logits minus their largest. NumPy is slow along a short axis."""
    turned = logits.mT.copy() if logits.shape[-1] < 32 else logits.mT
    turned -= turned.max(axis=1, keepdims=True)
    return turned
