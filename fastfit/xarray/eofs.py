"""Empirical orthogonal functions: the principal components of a field over time."""

import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from fastfit.backends import parallel_fold, parallel_map, use
from fastfit.backends.blas import LARGEST, serial_blas
from fastfit.inputs.checks import whole_number
from fastfit.inputs.columns import Column
from fastfit.inputs.tiling import tiles
from fastfit.projection import eofs
from fastfit.states.moments import Moments
from fastfit.states.scatter_matrices import check_size
from fastfit.typing import Data, Floats
from fastfit.xarray.layout import aligned, check_dimensions, check_free, resolved

_BLOCK = 1 << 18  # values converted at a time: they stay in cache
_LEAST_COLUMNS = 1536  # of a block, whose products then outweigh adding them to the sum


def pca(
    data: xr.DataArray, dim: Hashable, n_components: int, *, weights: Data | None = None
) -> xr.Dataset:
    """Find the leading patterns (EOFs) of a field that varies along `dim`.

    Parameters
    ----------
    data : DataArray
        Each place in the other dimensions is a cell. One that is NaN throughout, such as land in
        an ocean field, stays NaN; any other gap is an error. On Dask the result is lazy.
    dim : name
        The dimension of the samples, usually time.
    n_components : int
        The number of modes.
    weights : DataArray or name of a coordinate, optional
        What each cell's variance counts for: its area, such as the cosine of its latitude. The
        anomalies are multiplied by the square root of it.

    Returns
    -------
    Dataset
        `components` (mode, ...), orthonormal over the cells; `scores` (dim, mode);
        `explained_variance` and `explained_variance_ratio` (mode); and each cell's `mean`. Modes
        count from 1, and have the signs of `fastfit.pca`.

    Examples
    --------
    >>> field = xr.DataArray([[0, 0, np.nan], [3, 4, np.nan]], dims=("time", "site"))
    >>> pca(field, "time", 1).components.values.round(6)
    array([[0.6, 0.8, nan]])
    """
    check_dimensions(data, [dim], "data")
    space = [one for one in data.dims if one != dim]
    if data.dtype.kind not in "biuf":
        raise TypeError(f"data must hold real numbers, not {data.dtype}")
    if not space or data.sizes[dim] < 2 or not data.size:
        raise ValueError(
            f"data needs two or more steps along {dim!r}, and cells in other dimensions, but has "
            f"the sizes {dict(data.sizes)}"
        )
    origin: xr.Variable | float = 0.0
    if data.dtype in (np.int64, np.uint64):  # float64 may round these, and their means
        origin = data.variable.isel({dim: 0}).astype(np.float64)
        data = xr.apply_ufunc(_less, data, origin, dask="parallelized", output_dtypes=[np.float64])
    values = data.transpose(dim, ...).data
    steps, shape = values.shape[0], values.shape[1:]
    k = whole_number(n_components, "n_components", 1, short := min(steps, math.prod(shape)))
    check_size(1, 1, short)
    dims = eofs.Modes(["mode", *space], [dim, "mode"], ["mode"], ["mode"], space)  # type: ignore[arg-type]
    check_free(["mode", *dims._fields], [*data.dims, *data.coords])
    areas, wide = _areas(weights, data, dim, space), short == steps
    fields: Sequence[Any]
    if data.chunks is None:
        fields = _modes(np.asarray(values), np.asarray(areas), k, wide)
    else:
        from fastfit.dask.eofs import lazy_modes

        fields = lazy_modes(values, areas, k, wide)
    found = xr.Dataset(dict(zip(dims._fields, zip(dims, fields, strict=True), strict=True)))
    found["mean"] = found["mean"].variable + origin
    return found.assign_coords(data.coords).assign_coords(mode=np.arange(1, k + 1))


def _less(values: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return Column(values).reals(origin)


def _areas(weights: Data | None, data: xr.DataArray, dim: Hashable, space: list[Hashable]) -> Any:
    """The weight of each cell."""
    given = resolved(1.0 if weights is None else weights, "weights", data, space)
    areas = (
        given if isinstance(given, xr.DataArray) else xr.DataArray(np.asanyarray(given), dims=space)
    )
    if not set(areas.dims) <= set(space):
        raise ValueError(f"weights must vary only over the cells, {space}, not along {areas.dims}")
    aligned({"data": data, "weights": given}, space)
    lacking = {one: data.sizes[one] for one in space if one not in areas.dims}
    return areas.reset_coords(drop=True).expand_dims(lacking).transpose(*space).data.astype(float)


def _modes(values: np.ndarray, weights: np.ndarray, k: int, wide: bool) -> eofs.Modes:
    steps, short = len(values), min(len(values), weights.size)
    state = Moments(nan_policy="omit").update(np.arange(steps), values)
    cells = eofs.cells_of(state, weights, steps, k)
    length = max(_BLOCK // short, _LEAST_COLUMNS)
    if wide:
        blocks = [(values[:, *tile.part], tile.part) for tile in tiles(weights.shape, length)]
    else:
        blocks = [(values[tile.part], ()) for tile in tiles((steps,), length)]

    def columns(block: tuple[np.ndarray, tuple[slice, ...]]) -> Floats:
        return eofs.columns(block[0], cells, block[1], wide)

    # Threads convert and multiply a block each, unless the products are large enough for BLAS' own.
    with serial_blas(short), use(threads=1 if short > LARGEST else None):
        gram = parallel_fold(lambda block: eofs.products(columns(block)), blocks, operator.iadd)
    with serial_blas(min(short, LARGEST)):
        mixes = eofs.leading(gram, k)
        parts = parallel_map(lambda block: eofs.mixed(columns(block), mixes), blocks)
    return eofs.modes(parts, [where for _, where in blocks], cells, gram, mixes, k, wide)
