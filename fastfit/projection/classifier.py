"""The result of a linear discriminant analysis: its fields, scores and predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit.inputs.rows import Names
from fastfit.kernels.constants import softmax_scratch
from fastfit.projection.anchors import Anchor, anchors, distant_logits, from_nearest
from fastfit.projection.separation import Fields
from fastfit.results import Result, lazy, stored
from fastfit.states.applying import Map, Piece
from fastfit.states.scatter_sums import Sums, as_counts, check_size, quietly, scaled

_FAR = 1e3  # classes this many deviations off the centre would round linear discriminants
_LARGEST_SHOWN = 2000  # columns; to_dict() and the summary leave out larger scatter matrices


class LDAResult(Result):
    """Linear discriminants of K classes. For a batch, its axes come first."""

    classes: np.ndarray  # (K,), sorted
    columns: Names = None
    _batch: tuple[int, ...] = ()
    _count: int
    _sums: Sums
    _fields: Fields
    _nan_policy: str

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state if "_fields" in state else _from_first_release(state))

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        matrices = ("within", "between") if self._axes.shape[-2] <= _LARGEST_SHOWN else ()
        return (
            "columns", "classes", "n", "priors", "means", *matrices, "shrinkage", "scalings",
            "eigenvalues", "explained_variance_ratio",
        )  # fmt: skip

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(self._batch + array.shape[1:])

    @stored
    def n(self) -> Any:
        """The number of rows."""
        return as_counts(self._shaped(self._fields.n))

    @stored
    def priors(self) -> np.ndarray:
        """(K,)"""
        return self._shaped(self._fields.priors)

    @stored
    def shrinkage(self) -> Any:
        """As given, or as "oas" chose it."""
        return self._shaped(self._fields.shrinkage)

    @stored
    def _axes(self) -> np.ndarray:
        return self._shaped(self._fields.axes)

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
    def _exponents(self) -> np.ndarray | None:
        exponents = self._fields.exponents
        return self._shaped(exponents) if exponents.any() else None

    @quietly
    def _unscaled(self, axes: np.ndarray) -> np.ndarray:
        """Axes in the units of the data."""
        return axes if self._exponents is None else np.ldexp(axes, -self._exponents[..., None])

    @stored
    def scalings(self) -> np.ndarray:
        """(p, k): the directions, which turn the pooled covariance into the identity."""
        return self._unscaled(self._axes[..., : self._count])

    @lazy
    def eigenvalues(self) -> np.ndarray:
        """(k,): Fisher's criterion, the scatter between over that within, per direction."""
        return self._shaped(np.square(self._fields.lengths[:, : self._count]))

    @lazy
    def explained_variance_ratio(self) -> np.ndarray:
        """(k,): each direction's share of the criterion of all directions."""
        lengths = self._fields.lengths
        total = np.hypot.reduce(lengths, axis=1, keepdims=True)
        return self._shaped(np.square(lengths[:, : self._count] / total))

    def _map(self, axes: np.ndarray, offsets: np.ndarray | None = None) -> Map:
        centres, policy = self._shaped(self._fields.centres), self._nan_policy
        return Map(centres, axes, self.columns, policy, "X", offsets, self._exponents, True)

    @lazy
    def _linear(self) -> tuple[np.ndarray, np.ndarray]:
        """Up to a constant per row, log posterior = _map(slopes, offsets)(x)."""
        scores = self._shaped(self._fields.scores)
        return self._axes @ scores.mT, np.log(self.priors) - np.vecdot(scores, scores) / 2

    @lazy
    def _anchors(self) -> list[Anchor]:
        """Points to measure rows from, if the centre is too far from some class."""
        if not (np.abs(self._fields.scores) > _FAR).any():
            return []
        means, scores = self._shaped(self._sums.means), self._shaped(self._fields.scores)
        return anchors(self._map(self._axes), means, self.priors, scores)

    def transform(self, X: Any) -> np.ndarray:
        """The scores (..., n, k) of the rows of X, around the mean of the classes by priors."""
        if len(self._anchors) < 2:
            return self._map(self._axes[..., : self._count])(X)

        def score(piece: Piece, out: np.ndarray) -> None:
            scores, nearest = from_nearest(piece, self._anchors)
            bases = np.stack([piece.own(anchor.score) for anchor in self._anchors], axis=1)
            out[...] = (scores + np.take_along_axis(bases, nearest[..., None], 1))[
                ..., : self._count
            ]

        return self._map(self._axes).fill(X, score, self._count, [np.float64])[0]

    def _decide(self, X: Any, task: Callable[..., object], width: int, *dtypes: Any) -> Any:
        """Fill arrays by task(piece, *parts), where _logits(piece) may be called."""
        model = self._map(self._axes) if self._anchors else self._map(*self._linear)
        return model.fill(X, task, width, dtypes)

    def _logits(self, piece: Piece, out: np.ndarray | None = None) -> np.ndarray:
        """The log posteriors (b, rows, K), up to a constant per row."""
        if self._anchors:
            return distant_logits(piece, self._anchors, self.priors, out)
        return piece.scores(out)

    def predict(self, X: Any) -> Any:
        """The most probable class of each row (..., n).

        A masked array, if some row or member has no prediction.
        """

        def choose(piece: Piece, labels: np.ndarray, missing: np.ndarray) -> None:
            logits = self._logits(piece)
            places = np.empty(logits.shape[:2], np.int64)
            piece.kernels.largest_places(logits, places)
            self.classes.take(places, out=labels[..., 0], mode="clip")
            np.less(places, 0, out=missing[..., 0])

        labels, missing = (a[..., 0] for a in self._decide(X, choose, 1, self.classes.dtype, bool))
        return np.ma.masked_array(labels, missing) if missing.any() else labels[()]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posterior probability (..., n, K) of each class."""

        def softmax(piece: Piece, out: np.ndarray) -> None:
            piece.kernels.softmax(self._logits(piece, out), softmax_scratch(out.shape[-1]))

        return self._decide(X, softmax, len(self.classes), np.float64)[0]  # type: ignore[no-any-return]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`, also where that rounds to 0."""

        def log_softmax(piece: Piece, out: np.ndarray) -> None:
            logs = self._logits(piece).mT
            logs = logs.copy() if logs.shape[1] < 32 else logs  # NumPy is slow along a short axis
            logs -= logs.max(axis=1, keepdims=True)
            out[...] = (logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))).mT

        return self._decide(X, log_softmax, len(self.classes), np.float64)[0]  # type: ignore[no-any-return]


def _from_first_release(state: dict[str, Any]) -> dict[str, Any]:
    """Its pickles hold each of the `Fields` on its own, in the batch's shape and data's units."""
    batch = np.shape(state["_n"])
    names = "priors", "_n", "_centres", "_scalings", "_class_scores", "_eigenvalues", "shrinkage"
    arrays = (np.asarray(state[name]) for name in names)
    priors, n, centres, axes, scores, eigenvalues, shrinkage = (
        array.reshape(-1, *array.shape[len(batch) :]) for array in arrays
    )
    exponents = np.zeros(axes.shape[:2], np.int32)
    fields = Fields(priors, n, centres, axes, scores, np.sqrt(eigenvalues), shrinkage, exponents)
    kept = {name: state[name] for name in ("classes", "columns", "_count", "_sums", "_nan_policy")}
    return kept | {"_batch": batch, "_fields": fields}
