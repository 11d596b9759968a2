"""How the arguments of an update lie against each other, as Dask arrays."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
import numpy as np

from fastfit.backends import select
from fastfit.dask.blocks import Blocks, Indices, packed, partition_outcomes, unpacked
from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.arguments import pair_source, reduced_axes, table_source
from fastfit.inputs.columns import as_column
from fastfit.inputs.frames import is_a
from fastfit.inputs.labels import Labels
from fastfit.typing import Axis, Data, NanPolicy

Arguments = Mapping[str, Data | None]

_LABELS = ("by", "cluster")
_OF_PAIRS = ("x", "y", "weights", "by")  # further terms are laid out by xarray


def pair_blocks(data: Arguments, axis: Axis, nan_policy: NanPolicy) -> Blocks:
    """The blocks of x, y, weights and by. Their shapes, types and labels are checked now."""
    arrays = _as_arrays(data, nan_policy)
    like = {name: one for name, one in _stand_ins(arrays).items() if name in _OF_PAIRS}
    ndim = len(pair_source(**like, axis=axis).shape)
    axes = reduced_axes(axis, ndim)
    if axis is None:  # arrays of one size pair up in C order
        most = max(arrays.values(), key=np.ndim)
        arrays = {k: a.reshape(most.shape) if a.size == most.size else a for k, a in arrays.items()}
    indices = {
        name: axes if array.ndim == len(axes) == 1 else tuple(range(ndim - array.ndim, ndim))
        for name, array in arrays.items()
    }
    _check_labels(data, indices)
    return Blocks.aligned(arrays, indices, axes).thickened()


def row_outcomes(work: Callable[..., object], data: Arguments, nan_policy: NanPolicy) -> Any:
    """work(**data) for each partition or block of X, with all columns, and what goes with it."""
    if has_frames(data):
        return partition_outcomes(work, data)
    arrays = _as_arrays(data, nan_policy)
    like, last = _stand_ins(arrays), arrays["X"].ndim - 1
    table_source(**{name: one for name, one in like.items() if name != "cluster"})
    indices = {name: tuple(range(last - array.ndim, last)) for name, array in arrays.items()}
    indices["X"] = tuple(range(last + 1))
    _check_labels(data, indices)
    return Blocks.aligned(arrays, indices, (last - 1, last)).unsplit((last,)).outcomes(work)


def has_frames(data: Arguments) -> bool:
    return any(is_a(v, "dask.dataframe", "DataFrame", "Series", "Index") for v in data.values())


def _check_labels(data: Arguments, indices: Indices) -> None:
    check_aligned({name: (data[name], axes[0]) for name, axes in indices.items() if axes})


def _as_arrays(data: Arguments, nan_policy: NanPolicy) -> dict[str, da.Array]:
    arrays = {
        name: _as_array(value, name, nan_policy)
        for name, value in data.items()
        if value is not None or name in ("x", "y", "X")
    }
    unknown = [name for name, array in arrays.items() if math.isnan(array.size)]
    if 0 < len(unknown) < len(arrays):
        raise ValueError(
            f"{unknown[0]} has chunks of unknown length, and other arguments do not: "
            f"call {unknown[0]}.compute_chunk_sizes() first"
        )
    return arrays if unknown else {name: _without_empty_chunks(a) for name, a in arrays.items()}


def _without_empty_chunks(array: da.Array) -> Any:
    """Dask cannot broadcast an axis whose chunks are (0, 1)."""
    return array.rechunk([tuple(filter(None, cuts)) or (0,) for cuts in array.chunks])


def _as_array(value: Any, name: str, nan_policy: NanPolicy) -> Any:
    """A Dask array. What is in memory becomes one chunk, to be cut like the others."""
    if is_a(value, "xarray", "DataArray", "Variable"):
        value = getattr(value, "variable", value) if value.chunks is None else value.data
    if isinstance(value, da.Array):
        return value
    if name not in _LABELS:
        value = packed(as_column(value, name, dates=True))
    elif not isinstance(value, np.ndarray):
        key = value[0] if isinstance(value, tuple) and np.ndim(value[0]) else value
        found = Labels(value, name, len(key), nan_policy == "raise").encode(slice(None), select(0))
        places = found.places()
        labels = found.labels[places] if len(found.labels) else np.zeros(len(places))
        value = np.ma.masked_array(labels, places < 0)
    return da.from_array(value, chunks=-1, asarray=False)


def _stand_ins(arrays: dict[str, da.Array]) -> dict[str, Any]:
    """Arrays of these shapes and types that take no memory; an unknown length counts as 2."""
    return {
        name: unpacked(
            np.broadcast_to(
                np.ones((), float if name in _LABELS or array.dtype == object else array.dtype),
                [2 if math.isnan(length) else int(length) for length in array.shape],
            )
        )
        for name, array in arrays.items()
    }
