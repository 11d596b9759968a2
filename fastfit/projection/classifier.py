"""The result of a linear discriminant analysis: its fields, scores and predictions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from fastfit.inputs.source import Names
from fastfit.kernels.constants import softmax_scratch
from fastfit.projection.anchors import Anchor, anchors, distant_logits, from_nearest
from fastfit.projection.components import with_directions
from fastfit.projection.separation import Fields
from fastfit.results import Result, lazy, stored
from fastfit.states.applying import Map, MapChunk
from fastfit.states.scale import scaled
from fastfit.states.scatter_matrices import check_size
from fastfit.states.scatter_state import ScatterState, as_counts
from fastfit.tidy import Keys
from fastfit.typing import Count, Data, Exponents, Field, Floats, NanPolicy

_FAR = 1e3  # classes this many deviations off the centre would round linear discriminants
_LARGEST_SHOWN = 2000  # columns; to_dict() and the summary leave out larger scatter matrices


class LDAResult(Result):
    """Linear discriminants of K classes. For a batch, its axes come first."""

    classes: np.ndarray  # (K,), sorted
    columns: Names = None
    _batch: tuple[int, ...] = ()
    _count: int
    _state: ScatterState
    _fields: Fields
    _nan_policy: NanPolicy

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
    def n(self) -> Count | Field:
        """The number of rows."""
        return as_counts(self._shaped(self._fields.n))

    @stored
    def priors(self) -> Floats:
        """(K,)"""
        return self._shaped(self._fields.priors)

    @stored
    def shrinkage(self) -> Field:
        """As given, or as "oas" chose it."""
        return self._shaped(self._fields.shrinkage)

    @stored
    def _axes(self) -> Floats:
        return self._shaped(self._fields.axes)

    @stored
    def means(self) -> Floats:
        """(K, p)"""
        state = self._state
        return self._shaped(np.where(state.weights[..., None] > 0, state.means[:, :, 0], np.nan))

    @lazy
    def within(self) -> Floats:
        """(p, p): the sums of products around the class means, before any shrinkage."""
        check_size(len(self._state.means), 1, self._state.p)
        return self._shaped(self._state.covariances(np.ones((1, 1)))[:, 0])

    @lazy
    def between(self) -> Floats:
        """(p, p): those of the class means around the mean of all rows, whatever the priors."""
        check_size(len(self._state.means), 1, self._state.p)
        weights = self._state.weights
        gaps = self._state.deviations(weights / weights.sum(axis=1, keepdims=True))[1]
        rows = np.sqrt(weights)[..., None] * gaps
        return self._shaped(rows.mT @ rows)

    @stored
    def _exponents(self) -> Exponents | None:
        exponents = self._fields.exponents
        return self._shaped(exponents) if exponents.any() else None

    def _unscaled(self, axes: Floats) -> Floats:
        """Axes in the units of the data."""
        return axes if self._exponents is None else scaled(axes, self._exponents[..., None])

    @stored
    def scalings(self) -> Floats:
        """(p, k): the directions, which turn the pooled covariance into the identity."""
        return self._unscaled(self._axes[..., : self._count])

    @lazy
    def eigenvalues(self) -> Floats:
        """(k,): Fisher's criterion, the scatter between over that within, per direction."""
        return self._shaped(np.square(self._fields.lengths[:, : self._count]))

    @lazy
    def explained_variance_ratio(self) -> Floats:
        """(k,): each direction's share of the criterion of all directions."""
        lengths = self._fields.lengths
        total = np.hypot.reduce(lengths, axis=1, keepdims=True)
        return self._shaped(np.square(lengths[:, : self._count] / total))

    def _map(self, axes: Floats, offsets: Floats | None = None) -> Map:
        centres, policy = self._shaped(self._fields.centres), self._nan_policy
        return Map(centres, axes, self.columns, policy, "X", offsets, self._exponents, True)

    @lazy
    def _linear(self) -> tuple[Floats, Floats]:
        """Up to a constant per row, log posterior = _map(slopes, offsets)(x)."""
        scores = self._shaped(self._fields.scores)
        return self._axes @ scores.mT, np.log(self.priors) - np.vecdot(scores, scores) / 2

    @lazy
    def _anchors(self) -> list[Anchor]:
        """Points to measure rows from, if the centre is too far from some class."""
        if not (np.abs(self._fields.scores) > _FAR).any():
            return []
        means, scores = self._shaped(self._state.means), self._shaped(self._fields.scores)
        return anchors(self._map(self._axes), means, self.priors, scores)

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """A row for each direction, with its scalings under the names of the columns."""
        names = ("n", "eigenvalues", "explained_variance_ratio")
        fields = {name: getattr(self, name) for name in names}
        axes = self._origin.axes(self._batch, None)
        return with_directions(axes, fields, "direction", self.scalings.mT, self.columns)

    def transform(self, X: Data) -> Floats:
        """The scores (..., n, k) of the rows of X, around the mean of the classes by priors."""
        if len(self._anchors) < 2:
            return self._map(self._axes[..., : self._count])(X)

        def score(chunk: MapChunk, out: np.ndarray) -> None:
            scores, nearest = from_nearest(chunk, self._anchors)
            bases = np.stack([chunk.own(anchor.score) for anchor in self._anchors], axis=1)
            out[...] = (scores + np.take_along_axis(bases, nearest[..., None], 1))[
                ..., : self._count
            ]

        return self._map(self._axes).fill(X, score, self._count, [np.float64])[0]

    def _decide(
        self, X: Data, task: Callable[..., object], width: int, *dtypes: DTypeLike
    ) -> list[np.ndarray]:
        """Fill arrays by task(chunk, *parts), where _logits(chunk) may be called."""
        model = self._map(self._axes) if self._anchors else self._map(*self._linear)
        return model.fill(X, task, width, dtypes)

    def _logits(self, chunk: MapChunk, out: Floats | None = None) -> Floats:
        """The log posteriors (b, rows, K), up to a constant per row."""
        if self._anchors:
            return distant_logits(chunk, self._anchors, self.priors, out)
        return chunk.scores(out)

    def predict(self, X: Data) -> np.ndarray:
        """The most probable class of each row (..., n).

        A masked array, if some row or member has no prediction.
        """

        def choose(chunk: MapChunk, labels: np.ndarray, missing: np.ndarray) -> None:
            logits = self._logits(chunk)
            places = np.empty(logits.shape[:2], np.int64)
            chunk.kernels.largest_places(logits, places)
            self.classes.take(places, out=labels[..., 0], mode="clip")
            np.less(places, 0, out=missing[..., 0])

        labels, missing = (a[..., 0] for a in self._decide(X, choose, 1, self.classes.dtype, bool))
        return np.ma.masked_array(labels, missing) if missing.any() else labels[()]

    def predict_proba(self, X: Data) -> Floats:
        """The posterior probability (..., n, K) of each class."""

        def softmax(chunk: MapChunk, out: np.ndarray) -> None:
            chunk.kernels.softmax(self._logits(chunk, out), softmax_scratch(out.shape[-1]))

        return self._decide(X, softmax, len(self.classes), np.float64)[0]

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, also where that rounds to 0."""

        def log_softmax(chunk: MapChunk, out: np.ndarray) -> None:
            logs = self._logits(chunk).mT
            logs = logs.copy() if logs.shape[1] < 32 else logs  # NumPy is slow along a short axis
            logs -= logs.max(axis=1, keepdims=True)
            out[...] = (logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))).mT

        return self._decide(X, log_softmax, len(self.classes), np.float64)[0]
