"""Apply a fitted map to new rows, chunk by chunk."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastfit.backends import Kernels, parallel_map, select
from fastfit.inputs.arguments import table_source
from fastfit.inputs.source import Names, Place, Source
from fastfit.inputs.tiling import expanded
from fastfit.kernels.constants import padded, project_scratch
from fastfit.states.scale import scaled, unscaled
from fastfit.states.scatter_chunks import NO_COLUMNS, in_two_parts, may_round, reals
from fastfit.states.scatter_state import quietly
from fastfit.typing import Data, Exponents, Flags, Floats, NanPolicy

# The values that a task reads and writes: enough to outweigh it, and few enough for the cache.
_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 20
_LARGEST_FOR_KERNEL = 1 << 18  # entries of a map; BLAS is faster for more
_HEADROOM = np.full((1, 1, 1), 512, np.int32)  # bits that come off a row whose sums overflow


class Map(NamedTuple):
    """rows -> (rows - centre) / 2**exponents @ axes + offsets, for one model or a batch of them."""

    centres: Floats  # (*batch, 2, p): high and low parts
    axes: Floats  # (*batch, p, k)
    names: Names = None
    nan_policy: NanPolicy = "raise"
    title: str = "X"
    offsets: Floats | None = None  # (*batch, k)
    exponents: Exponents | None = None  # (*batch, p)
    bounded: bool = False  # a score that float64 cannot hold is an error, not infinity
    groups: np.ndarray | None = None  # of the last batch axis, if each row gets its label's map

    def __call__(self, X: Data) -> Floats:
        """The scores (..., n, k). A 1-D X is one row."""
        return self.fill(X, MapChunk.scores, self.axes.shape[-1], [np.float64])[0]

    @quietly
    def fill(
        self, X: Data, task: Callable[..., object], width: int, dtypes: Sequence[DTypeLike]
    ) -> list[np.ndarray]:
        """An array (..., n, width) of each type, which task(chunk, *parts) writes part by part."""
        source, single = self._rows(X)
        members, (p, k) = math.prod(source.batch), self.axes.shape[-2:]
        outs = [np.empty((members, source.n, width), dtype) for dtype in dtypes]
        kernels, row = select(members * source.n * p), padded(p) + k

        def run(place: Place) -> None:
            parts = (out[place.flat, place.rows] for out in outs)
            task(MapChunk(self, source, place, kernels), *parts)

        if outs[0].size:
            values = min(max(members * source.n * row // 4, _SHORT_TASK), _LONG_TASK)
            rows = max((_LONG_TASK if self.needs_blas else values) // row, 1)
            rows = rows if self.groups is None else max(rows, len(self.groups))
            places = source.places(max(rows // source.n, 1), rows)
            list(map(run, places)) if self.needs_blas else parallel_map(run, places)
        return [out.reshape(*(source.batch if single else source.shape), width) for out in outs]

    @property
    def batch(self) -> tuple[int, ...]:
        return self.axes.shape[: -2 if self.groups is None else -3]

    @property
    def needs_blas(self) -> bool:
        """Whether BLAS multiplies, on threads of its own."""
        p, k = self.axes.shape[-2:]
        return self.groups is None and p * padded(k) > _LARGEST_FOR_KERNEL

    def _rows(self, X: Data) -> tuple[Source, bool]:
        """With the model's columns and a batch that covers its own; and whether X is one row."""
        single, batch = False, self.batch
        if isinstance(X, Source):
            source = X
        else:
            X, single = as_table(X, self.title)
            source = table_source(X, nan_policy=self.nan_policy, title=self.title)
        source = source.matched(self.names, self.axes.shape[-2])
        try:
            common = np.broadcast_shapes(source.batch, batch) if batch else source.batch
        except ValueError:
            raise ValueError(
                f"{self.title} has the batch shape {source.batch}, which does not broadcast with "
                f"the fit's {batch}: pass rows for each member, or one table for all"
            ) from None
        return source.broadcast(common), single


def as_table(X: Data, title: str) -> tuple[Data, bool]:
    """X with an axis of rows, and whether it is one row that had none."""
    if isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 0:
        return [X], True
    if len(getattr(X, "shape", ())) != 1:
        return X, False
    if not isinstance(X, np.ndarray):
        raise ValueError(
            f"{title} is a {type(X).__name__}, which may be a row or a column: pass a frame, such "
            f"as frame.iloc[[i]] for one row, or np.asarray({title}) as a row"
        )
    return X[None], True


class MapChunk:
    """Some rows of b members, to be mapped."""

    def __init__(self, model: Map, source: Source, place: Place, kernels: Kernels) -> None:
        self.kernels, self._model, self._source, self._place = kernels, model, source, place
        self._chunk, self._places = source.chunk(place), None
        if model.groups is not None and source.labels:
            self._places = source.labels.fitted(model.groups, place.rows, source.nan_policy)

    def own(self, array: np.ndarray) -> np.ndarray:
        """Its part (b, ...) of an array over the model's batch."""
        inner = array.shape[len(self._model.batch) :]
        whole = expanded(np.asarray(array), self._source.batch + inner)  # it may be a memory map
        return whole[self._place.members].reshape(-1, *inner)

    def scores(self, out: Floats | None = None, model: Map | None = None) -> Floats:
        """(b, rows, k), by its own model or one of the same shape. NaN for missing rows."""
        model, chunk = model or self._model, self._chunk
        if out is None:
            out = np.empty((math.prod(chunk.shape[:-1]), chunk.shape[-1], model.axes.shape[-1]))
        if model.groups is not None and not len(model.groups):
            out.fill(np.nan)
            return out
        centres, axes = self._of_groups(model.centres), self._of_groups(model.axes)
        if may_round(chunk, centres):  # the high part comes off before the values are rounded
            parts, centres = [reals(chunk, self._each(centres[:, :, 0]))], centres * [[0], [1]]
        else:
            parts = in_two_parts(chunk)
        powers = None if model.exponents is None else self._of_groups(model.exponents)
        zeros = np.zeros((*axes.shape[:2], axes.shape[-1]))
        offsets = zeros if model.offsets is None else self._of_groups(model.offsets)
        skipped = self._skipped()
        if not self._project(parts, centres, powers, axes, offsets, out):
            lost = ~np.isfinite(out) & self._each(np.isfinite(axes).all(axis=2))
            skipped = self._with_gaps(parts, ~np.isfinite(out[..., 0]), skipped)
            if (lost := lost & ~skipped[..., None]).any():  # terms that overflow may yet cancel
                small = np.empty(out.shape)
                powers = _HEADROOM if powers is None else _HEADROOM + powers
                self._project(parts, centres, powers, axes, zeros, small)
                again = unscaled(small, _HEADROOM)
                if model.bounded:
                    self.refuse((lost & ~np.isfinite(again)).any(axis=-1))
                np.add(again, self._each(offsets), out=out, where=lost)
        if skipped is not None:
            out[skipped] = np.nan
        return out

    def _of_groups(self, array: np.ndarray) -> np.ndarray:
        """Its part (b, g, ...) of a model's array. Without groups, g is 1."""
        return self.own(array)[:, None] if self._places is None else self.own(array)

    def _each(self, of_groups: np.ndarray) -> np.ndarray:
        """So that it broadcasts against (b, rows, ...)."""
        return of_groups if self._places is None else of_groups.take(self._places, 1, mode="clip")

    def _project(
        self, parts: list[np.ndarray], centres: Floats, powers: Exponents | None, axes: Floats,
        offsets: Floats, out: Floats,
    ) -> bool:  # fmt: skip
        """Returns whether the product is finite."""
        if powers is not None:
            parts = [scaled(np.concatenate(parts, axis=2), powers)]
            centres = scaled(centres, powers[:, :, None])
        x, y = parts[0], parts[1] if parts[1:] else NO_COLUMNS
        if (places := self._places) is not None:
            return bool(self.kernels.project_groups(x, y, places, centres, axes, offsets, out))
        centres, axes, offsets = centres[:, 0], axes[:, 0], offsets[:, 0]
        if not self._model.needs_blas:
            scratch = project_scratch(*axes.shape[1:])
            return bool(self.kernels.project(x, y, centres, axes, offsets, out, scratch))
        deviations = (np.concatenate(parts, axis=2) if parts[1:] else x) - centres[:, :1]
        deviations -= centres[:, 1:]
        finite = np.isfinite(np.matmul(deviations, axes, out=out)).all()
        out += offsets[:, None]
        return bool(finite)

    def _skipped(self) -> Flags | None:
        """The rows (b, rows) that are masked or have no group, if there may be any."""
        flags, shape = self._chunk.masked(), self._chunk.shape
        if self._places is not None and self._places.min() < 0:
            flags = self._places < 0 if flags is None else flags | (self._places < 0)
        return None if flags is None else expanded(flags, shape).reshape(-1, shape[-1])

    def _with_gaps(self, parts: list[np.ndarray], suspects: Flags, skipped: Flags | None) -> Flags:
        """Those, and the suspects that are not finite, if the policy allows that."""
        gaps = suspects if skipped is None else suspects & ~skipped
        gaps[gaps] = ~np.isfinite(np.hstack([part[gaps] for part in parts])).all(axis=1)
        if self._source.nan_policy == "raise" and gaps.any():
            self._source.refuse_nonfinite()
        return gaps if skipped is None else gaps | skipped

    def refuse(self, distant: Flags) -> None:
        """Raise an error if any rows (b, rows) are flagged for an overflow."""
        for at in np.argwhere(distant.reshape(self._chunk.shape)):
            raise ValueError(
                f"{self._model.title} lies so far from the fitted data "
                f"({self._source.where(self._place, at.tolist())}) that float64 cannot hold its "
                "result: remove that row, or mask it if it holds a fill value"
            )
