"""Run fastfit on each block of Dask collections.

The outcomes form a Dask array of objects, with one element for each block.
"""

import math
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from fastfit.backends import settings, use
from fastfit.inputs.columns import Column
from fastfit.states.moments import Moments
from fastfit.states.pairwise import Pairwise
from fastfit.states.scatter import Scatter
from fastfit.typing import Data

State = Moments | Pairwise | Scatter
Indices = dict[str, tuple[int, ...]]  # the axes of the whole that each array spans

_DEPTH = 48  # values of each series that a block should have
_LARGEST = 1 << 24  # values that joining may put in a block


class Blocks(NamedTuple):
    """Dask arrays by argument name, cut at the same places."""

    arrays: dict[str, da.Array]
    indices: Indices
    chunks: tuple[tuple[int, ...], ...]  # of the whole
    axes: tuple[int, ...]  # the axes that are summed; the others are a batch

    @classmethod
    def aligned(
        cls, arrays: dict[str, da.Array], indices: Indices, axes: tuple[int, ...]
    ) -> "Blocks":
        chunks, cut = da.unify_chunks(*_interleaved(arrays, indices), warn=False)
        whole = tuple(chunks[k] for k in range(len(chunks)))
        return cls(dict(zip(arrays, cut, strict=True)), indices, whole, axes)

    def unsplit(self, axes: tuple[int, ...]) -> "Blocks":
        """With one chunk along each of `axes`, and the others cut so that a block fits memory."""
        if all(len(self.chunks[k]) == 1 for k in axes):
            return self
        free = "auto" if np.isfinite(sum(map(sum, self.chunks))) else None
        ndim = len(self.chunks)
        return self._recut(lambda a, k, _: -1 if k in axes else free if a.ndim == ndim else None)

    def thickened(self) -> "Blocks":
        """With thin blocks joined, as a series' state outweighs a few of its values."""
        longest = [max(cuts) for cuts in self.chunks]
        size, depth = math.prod(longest), math.prod(longest[k] for k in self.axes)
        if not size > depth > 0 or (step := min(_DEPTH // depth, _LARGEST // size)) < 2:
            return self
        axis = max(self.axes, key=lambda k: len(self.chunks[k]))
        thin = self.chunks[axis]
        thick = tuple(sum(thin[k : k + step]) for k in range(0, len(thin), step))
        return self._recut(lambda _, k, cuts: thick if (k, cuts) == (axis, thin) else cuts)

    def _recut(self, cut: Callable[[da.Array, int, tuple[int, ...]], object]) -> "Blocks":
        """cut(array, axis of the whole, its chunks there) gives the new chunks."""
        arrays = {
            name: array.rechunk(list(map(partial(cut, array), self.indices[name], array.chunks)))
            for name, array in self.arrays.items()
        }
        return self.aligned(arrays, self.indices, self.axes)

    def outcomes(self, work: Callable[..., object]) -> Any:
        """work(**arrays) for each block."""
        whole = tuple(range(len(self.chunks)))
        return da.blockwise(
            Task(partial(_on_blocks, work, list(self.arrays), len(whole))),
            whole,
            *_interleaved(self.arrays, self.indices),
            adjust_chunks=dict.fromkeys(whole, 1),
            align_arrays=False,
            meta=np.empty((0,) * len(whole), object),
            token="fastfit",
        )


def partition_outcomes(work: Callable[..., object], data: Mapping[str, Any]) -> Any:
    """work(**data) for each partition."""
    import dask.dataframe as dd

    data = {name: value for name, value in data.items() if value is not None}
    for name, value in data.items():
        if not isinstance(value, dd.DataFrame | dd.Series | dd.Index):
            raise TypeError(
                f"{name} is a {type(value).__name__} beside a Dask frame, whose partitions have "
                "unknown lengths: make it a column of that frame, or pass only arrays"
            )
    if len({value.npartitions for value in data.values()}) > 1:
        found = ", ".join(f"{name} has {value.npartitions}" for name, value in data.items())
        raise ValueError(f"the partitions differ ({found}): take all columns from one frame")
    task = Task(partial(_on_blocks, work, list(data), 1))
    # Tuning joins small partitions, and would join different ones for columns from two files.
    with dask.config.set({"optimization.tune.active": False}):
        meta = np.empty(0, object)
        return dd.map_partitions(task, *data.values(), meta=meta, enforce_metadata=False)


def packed(column: Column) -> np.ndarray:
    """As one array that Dask can cut: of records, if the values alone do not tell all."""
    parts = {
        k: part for k, part in column._asdict().items() if part is not None and part is not False
    }
    if len(parts) == 1:
        return column.values
    fields = [(name, np.result_type(part)) for name, part in parts.items()]
    return np.asarray(np.rec.fromarrays(np.broadcast_arrays(*parts.values()), fields))


def unpacked(block: Data) -> Data:
    if type(block) is not np.ndarray or "values" not in (names := block.dtype.names or ()):
        return block
    return Column(**{name: name == "zoned" or block[name] for name in names})


def boxed(value: object, ndim: int) -> np.ndarray:
    """An array whose only element is `value`."""
    box = np.empty((1,) * ndim, object)
    box[(0,) * ndim] = value
    return box


class Task:
    """The work on one block: on one thread, as Dask runs a task on each core already."""

    def __init__(self, work: Callable[..., object]) -> None:
        self.work = work
        backend = settings.backend_name()  # a worker does not see the caller's `use`
        self.backend = None if backend == "auto" else backend

    def __call__(self, *blocks: object) -> Any:
        try:
            with use(self.backend, threads=1):
                return self.work(*blocks)
        except ValueError as error:
            raise ValueError(f"within one Dask block, {error}") from error


def _on_blocks(work: Callable[..., object], names: list[str], ndim: int, *blocks: Data) -> object:
    return boxed(work(**dict(zip(names, map(unpacked, blocks), strict=True))), ndim)


def updated(empty: State, **data: Any) -> Any:
    """The state of one block."""
    return copy(empty).update(**data)


def _interleaved(arrays: dict[str, da.Array], indices: Indices) -> list[Any]:
    return [item for name, array in arrays.items() for item in (array, indices[name])]
