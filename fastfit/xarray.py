"""Fits along a named dimension of a DataArray, lazy where it is backed by Dask."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column, as_column
from fastfit.regression.curves import expfit, powerfit
from fastfit.regression.lines import linregress
from fastfit.results import Result
from fastfit.states.moments import Moments
from fastfit.typing import Data, NanPolicy, TimeUnit

__all__ = ["fit"]

# Each model's function, the logarithms that it takes, and the options that it alone has.
_MODELS: dict[str, tuple[Callable[..., Result], Literal["y", "xy"] | None, tuple[str, ...]]] = {
    "linear": (linregress, None, ("intercept", "alternative")),
    "exponential": (expfit, "y", ("base", "method", "nonpositive")),
    "power": (powerfit, "xy", ("method", "nonpositive")),
}


def fit(
    y: xr.DataArray,
    dim: Hashable | Iterable[Hashable],
    x: Data | None = None,
    *,
    model: Literal["linear", "exponential", "power"] = "linear",
    weights: Data | None = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit = "s",
    **options: str | float,
) -> xr.Dataset:
    """Fit y against x along `dim`, one name or several, for each place in the other dimensions.

    x defaults to the coordinate of `dim`; dates are measured in `time_unit`. x and `weights` are
    DataArrays with y's indexes, names of coordinates, or 1-D arrays along `dim`. `model` is
    "linear", "exponential" or "power", and `options` go to `linregress`, `expfit` or `powerfit`.
    The Dataset holds that fit's fields, on the coordinates that do not depend on `dim`.
    """
    check_choice(model, "model", _MODELS)
    function, log, allowed = _MODELS[model]
    if unknown := [name for name in options if name not in allowed]:
        raise TypeError(f"model={model!r} has the options {allowed}, and no {unknown[0]}=")
    summed = _summed_dimensions(y, dim)
    if x is None and len(summed) > 1:
        raise ValueError(f"x must be given to fit along several dimensions, {summed}")
    given = {"y": y, "x": y[summed[0]] if x is None else x, "weights": weights}
    named = {k: _resolved(value, k, y, summed) for k, value in given.items() if value is not None}
    arrays = _aligned(named, summed)
    dims = list(dict.fromkeys(name for array in arrays for name in array.dims))
    kept = [name for name in dims if name not in summed]
    data = {name: _laid_out(value, name, dims, summed) for name, value in named.items()}

    summing: dict[str, Any] = {"nan_policy": nan_policy, "time_unit": time_unit}
    if "nonpositive" in options:
        summing["nonpositive"] = options.pop("nonpositive")
    finish = partial(function, **options)
    sample = finish([1, 2, 3], [1, 2, 4], **summing).to_dict()  # checks the options, too
    attrs = {"model": model, **({"base": options.get("base", 2)} if log == "y" else {})}
    if any(getattr(one, "values", one).dtype.kind in "mM" for one in data.values()):
        attrs["time_unit"] = time_unit

    summing["axis"] = axes = tuple(map(dims.index, summed))
    fields: Mapping[str, Data]
    if not all(isinstance(one, Column) for one in data.values()):
        from fastfit.dask.fits import lazy_fields

        # The refinement goes over the data again and again, so no state can stand in for them.
        empty = None if "converged" in sample else Moments(log=log, **summing)
        fields = lazy_fields(data, axes, partial(finish, **summing), finish, empty, sample)
    else:
        result = finish(**data, **summing)
        fields = {name: np.array(getattr(result, name)) for name in sample}
    coords = _kept_coordinates(arrays, summed)
    if taken := [name for name in fields if name in kept or name in coords]:
        raise ValueError(f"{taken[0]!r} names both a field of the fit and a coordinate: rename it")
    return xr.Dataset({name: (kept, values) for name, values in fields.items()}, coords, attrs)


def _summed_dimensions(y: object, dim: object) -> list[Hashable]:
    if not isinstance(y, xr.DataArray):
        raise TypeError(f"y must be a DataArray, such as dataset['name'], not {type(y).__name__}")
    summed = list(dim) if isinstance(dim, list | tuple | set) and dim not in y.dims else [dim]
    if not summed or not set(summed) <= set(y.dims):
        raise ValueError(f"dim must name dimensions of y, which has {y.dims}, not {dim!r}")
    return summed


def _resolved(value: Any, name: str, y: xr.DataArray, summed: list[Hashable]) -> Data:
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
    elif name == "x" and set(value.dims).isdisjoint(summed):
        raise ValueError(f"x must vary along {summed}, but has the dimensions {value.dims}")
    return value  # type: ignore[no-any-return]


def _aligned(named: dict[str, Data], summed: list[Hashable]) -> list[xr.DataArray]:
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
        check_aligned({"y": (arrays[0][summed[0]], 0)} | others)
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
    return _column(value, name).map(lambda array: array.transpose(order)[index])


def _column(value: Any, name: str) -> Column:
    """A climate model's dates become the time since 1970 in their calendar."""
    if getattr(value, "dtype", None) == np.dtype(object) and value.size:
        dates = np.asarray(value)
        if hasattr(dates.flat[0], "calendar"):
            day = dates.flat[0].replace(hour=0, minute=0, second=0, microsecond=0)
            value = (dates - day.replace(year=1970, month=1, day=1)).astype("m8[us]")
    return as_column(value, name, dates=True)


def _kept_coordinates(arrays: Iterable[xr.DataArray], summed: list[Hashable]) -> xr.Coordinates:
    """The coordinates that do not depend on the summed dimensions; y's win over the others'."""
    kept: list[xr.Dataset] = []
    for array in arrays:  # merging is slow, so leave out the arrays that add nothing
        names = [k for k, one in array.coords.variables.items() if set(one.dims).isdisjoint(summed)]
        if set(names).difference(*(one.coords for one in kept)):
            kept.append(array.coords.to_dataset().drop_dims(summed, errors="ignore"))
    return (kept[0] if len(kept) == 1 else xr.merge(kept, "override", "override")).coords
