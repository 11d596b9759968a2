"""How the arguments of an update lie against each other, as Dask arrays."""

import math
from typing import Any

import dask.array as da
import numpy as np

from fastfit.backends import select
from fastfit.dask.blocks import Blocks
from fastfit.inputs.columns import as_column
from fastfit.inputs.frames import is_a, numbers_in_numpy
from fastfit.inputs.labels import Labels
from fastfit.inputs.pairs import Axis, as_pairs


def is_frame(value: Any) -> bool:
    """Whether it is a Dask data frame or one of its columns."""
    return is_a(value, "dask.dataframe", "DataFrame", "Series", "Index")


def pair_blocks(data: dict[str, Any], axis: Axis) -> Blocks:
    """The blocks of x, y, weights and by. Their shapes and types are checked now."""
    arrays = _as_arrays(data)
    stand_ins = {name: _stand_in(array) for name, array in arrays.items() if name != "by"}
    pairs, axes = as_pairs(**stand_ins, axis=axis)
    ndim = len(pairs.shape)
    if "by" in arrays and (ndim != 1 or _stand_in(arrays["by"]).shape != pairs.shape):
        shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
        raise ValueError(f"by must hold one label for each row of 1-D data, but {shapes}")
    indices = {
        name: axes if array.ndim == len(axes) == 1 else tuple(range(ndim - array.ndim, ndim))
        for name, array in arrays.items()
    }
    return Blocks.aligned(arrays, indices, axes).thickened()


def row_blocks(data: dict[str, Any]) -> Blocks:
    """The blocks of X, each with all columns, and of what goes with its rows."""
    arrays = _as_arrays(data)
    X = arrays["X"]
    if X.ndim < 2:
        raise ValueError(f"X must have rows and columns, but has shape {X.shape}: use X[:, None]")
    rows, last = as_column(_stand_in(X), "X").values.shape[:-1], X.ndim - 1
    indices = {name: tuple(range(last - array.ndim, last)) for name, array in arrays.items()}
    indices["X"] = tuple(range(X.ndim))
    for name, array in arrays.items():
        sizes = zip(_stand_in(array).shape[::-1], rows[::-1], strict=False)
        fits = 0 < array.ndim <= last and _stand_in(array).shape[-1] == rows[-1]
        if name != "X" and not (fits and all(a in (b, 1) for a, b in sizes)):
            raise ValueError(
                f"{name} must hold one value for each row of X, but {name} has shape "
                f"{array.shape} and X has shape {X.shape}"
            )
    return Blocks.aligned(arrays, indices, (last - 1, last)).unsplit((last,))


def _as_arrays(data: dict[str, Any]) -> dict[str, Any]:
    arrays = {
        name: _as_array(value, name)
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


def _without_empty_chunks(array: Any) -> Any:
    """Dask cannot broadcast an axis whose chunks are (0, 1)."""
    return array.rechunk([tuple(filter(None, cuts)) or (0,) for cuts in array.chunks])


def _as_array(value: Any, name: str) -> Any:
    """A Dask array. What is in memory becomes one chunk, to be cut like the others."""
    if is_a(value, "xarray", "DataArray", "Variable"):
        value = value.data
    if isinstance(value, da.Array):
        return value
    if not isinstance(value, np.ndarray):
        value = _labels_in_numpy(value) if name == "by" else numbers_in_numpy(value, name)
    return da.from_array(value, chunks=-1, asarray=False)


def _labels_in_numpy(by: Any) -> Any:
    found = Labels(by, "by", len(by)).encode(slice(None), select(0))
    places = found.places()
    labels = found.labels[places] if len(found.labels) else np.zeros(len(places))
    return np.ma.masked_array(labels, places < 0)


def _stand_in(array: Any) -> np.ndarray:
    """An array of this shape and type that takes no memory; an unknown length counts as 2."""
    shape = [2 if math.isnan(length) else length for length in array.shape]
    return np.broadcast_to(np.ones((), float if array.dtype == object else array.dtype), shape)
