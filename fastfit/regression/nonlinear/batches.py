"""The series or groups of a source, a few at a time, as the rows of rectangular arrays."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Labels
from fastfit.inputs.source import Chunk, Source
from fastfit.inputs.tiling import compact, tiles
from fastfit.typing import Flags, Floats, Integers

# Points and curves in a batch: enough that the few which converge slowly share their calls.
_MOST_POINTS, _MOST_CURVES = 1 << 17, 1 << 11


class Batch(NamedTuple):
    members: slice | Integers  # their flat places in the result
    view: Callable[[np.ndarray], np.ndarray]  # from an array of the source to (curves, points)
    lengths: Integers | None = None  # of groups, which are padded to the longest


class Curves:
    """A curve is a group, or the last `summed` axes of a member. The results have `shape`."""

    groups: np.ndarray | None = None

    def __init__(self, source: Source, summed: int) -> None:
        if source.nan_policy == "raise":
            source.refuse_nonfinite(infinity=False)
        self.whole, self.shape = source.chunk(), source.shape[:-summed]
        if source.labels is not None:
            self.groups, self.batches = _of_groups(source.labels, source.n)
            self.shape = self.groups.shape
            return
        n = math.prod(source.shape[-summed:])

        def batch(part: tuple[slice, ...], flat: slice) -> Batch:
            return Batch(flat, lambda array: array[part].reshape(flat.stop - flat.start, n))

        self.batches = [batch(*tile) for tile in tiles(self.shape, curves_of(n))]

    def read(self, batch: Batch) -> tuple[tuple[Column, ...], Flags, Floats]:
        """The columns, the points that count, and the roots of their weights; 0 for the others."""
        whole, source = self.whole, self.whole.source
        columns = tuple([column.map(batch.view) for column in whole.columns])
        weights = whole.weights and whole.weights.map(batch.view)
        kept = Chunk(source, whole.rows, columns[0].shape, columns, weights, None).kept()
        if batch.lengths is not None:
            kept &= np.arange(kept.shape[1]) < batch.lengths[:, None]
        if weights is None:
            return columns, kept, kept.astype(np.float64)
        factors = np.where(kept, as_rows(weights.reals()), 0.0)
        if (factors < 0).any():
            remedy = "a weight is 1 / variance, and cannot be negative"
            source.refuse(lambda values: values < 0, remedy, ["weights"])
        return columns, kept, np.sqrt(np.ascontiguousarray(factors))


def curves_of(points: int) -> int:
    """How many curves of this length make a batch."""
    return max(min(_MOST_POINTS // max(points, 1), _MOST_CURVES), 1)


def _of_groups(labels: Labels, n: int) -> tuple[np.ndarray, list[Batch]]:
    """The longest groups come first, and none is padded to more than twice its length."""
    kernels = select(n)
    codes = labels.encode(slice(None), kernels)
    bounds = np.zeros(len(codes.labels) + 1, np.int64)
    order: np.ndarray = np.empty(n, np.int32 if n < 2**31 else np.int64)
    kernels.sort_rows(codes.codes, codes.offset, 0, True, bounds[1:], order)
    used = np.flatnonzero(np.diff(bounds))
    starts, lengths = bounds[used], bounds[used + 1] - bounds[used]

    def batch(members: Integers) -> Batch:
        own = lengths[members]

        def view(array: np.ndarray) -> np.ndarray:
            places = starts[members, None] + np.minimum(np.arange(own[0]), own[:, None] - 1)
            return np.asarray(array[order[places]])

        return Batch(members, view, own)

    left, parts = np.argsort(-lengths, kind="stable"), []
    while len(left):
        some = left[: curves_of(lengths[left[0]])]
        some = some[2 * lengths[some] >= lengths[some[0]]]
        parts.append(batch(some))
        left = left[len(some) :]
    return codes.labels[used], parts


def as_rows(values: np.ndarray) -> Floats:
    """(curves, points) as kernels read them. A row that all curves share is held once."""
    own = compact(values)
    if own.shape[1] < values.shape[1]:
        own = values
    rows = np.ascontiguousarray(own, np.float64)
    return rows if rows.shape == values.shape else np.broadcast_to(rows, values.shape)
