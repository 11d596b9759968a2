"""How arguments lie along the named dimensions of a DataArray."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.columns import Column, as_column
from fastfit.states.moments import Moments
from fastfit.typing import Data


class Layout(NamedTuple):
    """The arguments of a batch of fits, each with an axis for every dimension."""

    data: dict[str, Any]  # Columns, or Dask arrays
    axes: tuple[int, ...]  # that are summed
    kept: list[Hashable]  # the other dimensions
    coords: xr.Coordinates  # on those

    @property
    def is_lazy(self) -> bool:
        return not all(isinstance(one, Column) for one in self.data.values())

    def fields(
        self,
        fit: Callable[..., object],
        sample: dict[str, Any],
        by_state: tuple[Moments, Callable[[Moments], object]] | None = None,
    ) -> Mapping[str, Any]:
        """Those of fit(**data) that `sample` has for one series. On Dask, see `lazy_fields`."""
        if self.is_lazy:
            from fastfit.dask.fits import lazy_fields

            return lazy_fields(self.data, self.axes, fit, sample, by_state)
        result = fit(**self.data)
        return {name: np.require(getattr(result, name), requirements="W") for name in sample}


def layout_of(given: dict[str, Any], summed: list[Hashable], titles: Iterable[str] = ()) -> Layout:
    """Of y, which comes first, and what goes with it. Errors use their keys, or `titles`."""
    titled = zip(titles or given, given.values(), strict=True)
    named = {k: resolved(value, k, given["y"], summed) for k, value in titled}
    arrays = aligned(named, summed)
    dims = list(dict.fromkeys(name for array in arrays for name in array.dims))
    # A cell that was picked from a field keeps its place as scalars, which yield to the dimensions.
    arrays = [a.drop_vars({*dims} - {*a.dims}, errors="ignore") for a in arrays]
    laid = [_laid_out(value, name, dims, summed) for name, value in named.items()]
    return Layout(
        dict(zip(given, laid, strict=True)),
        tuple(map(dims.index, summed)),
        [name for name in dims if name not in summed],
        kept_coordinates(arrays, summed),
    )


def check_dimensions(array: object, dims: list[Hashable], name: str) -> None:
    if not isinstance(array, xr.DataArray):
        kind = type(array).__name__
        raise TypeError(f"{name} must be a DataArray, such as dataset['name'], not {kind}")
    if not dims or any(dim not in array.dims for dim in dims):
        given = dims[0] if len(dims) == 1 else dims
        raise ValueError(f"dim must name a dimension of {name}, {array.dims}, not {given!r}")


def check_free(fields: Iterable[Hashable], names: Collection[Hashable]) -> None:
    if taken := [name for name in fields if name in names]:
        raise ValueError(f"{taken[0]!r} names both a field of the fit and a coordinate: rename it")


def resolved(value: Any, name: str, y: xr.DataArray, summed: list[Hashable]) -> Data:
    """A DataArray, or values along the one summed dimension."""
    if isinstance(value, str):
        if value not in y.coords:
            raise ValueError(f"{name}={value!r} is not among y's coordinates, {list(y.coords)}")
        value = y[value]
    elif isinstance(value, xr.Variable) or (np.isscalar(value) and name == "weights"):
        value = xr.DataArray(value)
    if not isinstance(value, xr.DataArray):
        if len(summed) > 1 or np.shape(value) != (y.sizes[summed[0]],):
            raise ValueError(
                f"{name} has shape {np.shape(value)} and no named dimensions: pass a DataArray, or "
                "one value for each step along a single dim"
            )
    elif name not in ("y", "weights") and set(value.dims).isdisjoint(summed):
        raise ValueError(f"{name} must vary along {summed}, but has the dimensions {value.dims}")
    return value  # type: ignore[no-any-return]


def aligned(named: dict[str, Data], summed: list[Hashable]) -> list[xr.DataArray]:
    """The DataArrays. Their indexes must agree, and so must that of a pandas Series."""
    arrays = [value for value in named.values() if isinstance(value, xr.DataArray)]
    try:
        xr.align(*arrays, join="exact", copy=False)
    except ValueError as error:
        remedy = "select the same labels in each, or use xarray.align"
        raise ValueError(
            f"{', '.join(named)} differ in their indexes: {remedy} ({error})"
        ) from None
    if others := {k: (v, 0) for k, v in named.items() if not isinstance(v, xr.DataArray)}:
        own = {k: v for k, v in named.items() if isinstance(v, xr.DataArray)}
        along = {k: (v[summed[0]], 0) for k, v in own.items() if summed[0] in v.dims}
        check_aligned(along | others)
    return arrays


def _laid_out(value: Any, name: str, dims: list[Hashable], summed: list[Hashable]) -> Any:
    """A Column or a Dask array with an axis for each of `dims`, of length 1 where it has none."""
    own = summed
    if isinstance(value, xr.DataArray):
        own, value = list(value.dims), value.variable if value.chunks is None else value.data
    order = [own.index(one) for one in dims if one in own]
    index = (*(slice(None) if one in own else None for one in dims), ...)
    if hasattr(value, "numblocks"):
        return value.transpose(order)[index]
    return _time_column(value, name).map(lambda array: array.transpose(order)[index])


def _time_column(value: Any, name: str) -> Column:
    """A climate model's dates become the time since 1970 in their calendar."""
    if getattr(value, "dtype", None) == np.dtype(object) and value.size:
        dates = np.asarray(value)
        if hasattr(dates.flat[0], "calendar"):
            day = dates.flat[0].replace(hour=0, minute=0, second=0, microsecond=0)
            value = (dates - day.replace(year=1970, month=1, day=1)).astype("m8[us]")
    return as_column(value, name, dates=True)


def kept_coordinates(arrays: Iterable[xr.DataArray], summed: list[Hashable]) -> xr.Coordinates:
    """The coordinates that do not depend on the summed dimensions; y's win over the others'."""
    kept: list[xr.Dataset] = []
    for array in arrays:  # merging is slow, so leave out the arrays that add nothing
        names = [k for k, one in array.coords.variables.items() if set(one.dims).isdisjoint(summed)]
        if set(names).difference(*(one.coords for one in kept)):
            kept.append(array.coords.to_dataset().drop_dims(summed, errors="ignore"))
    return (kept[0] if len(kept) == 1 else xr.merge(kept, "override", "override")).coords
