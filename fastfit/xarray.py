"""Fits along a named dimension of a DataArray, lazy where it is backed by Dask."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fastfit.inputs.checks import check_choice
from fastfit.inputs.frames import numbers_in_numpy
from fastfit.regression.curves import expfit, powerfit
from fastfit.regression.lines import linregress
from fastfit.states.moments import Moments

__all__ = ["fit"]

# Each model's function, the logarithms that it takes, and the options that it alone has.
_MODELS: dict[str, tuple[Callable[..., Any], Any, tuple[str, ...]]] = {
    "linear": (linregress, None, ("intercept", "alternative")),
    "exponential": (expfit, "y", ("base", "method", "nonpositive")),
    "power": (powerfit, "xy", ("method", "nonpositive")),
}


def fit(
    y: xr.DataArray,
    dim: Hashable | Iterable[Hashable],
    x: Any = None,
    *,
    model: str = "linear",
    weights: Any = None,
    nan_policy: str = "omit",
    time_unit: str = "s",
    **options: Any,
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
    named = _aligned(y, summed, x, weights)
    dims = list(dict.fromkeys(name for array in named.values() for name in array.dims))
    kept = [name for name in dims if name not in summed]
    data = {name: _laid_out(array, name, dims) for name, array in named.items()}

    summing = {"nan_policy": nan_policy, "time_unit": time_unit}
    if "nonpositive" in options:
        summing["nonpositive"] = options.pop("nonpositive")
    finish = partial(function, **options)
    sample = finish([1, 2, 3], [1, 2, 4], **summing).to_dict()  # checks the options, too
    attrs = {"model": model, **({"base": options.get("base", 2)} if log == "y" else {})}
    if any(values.dtype.kind in "mM" for values in data.values()):
        attrs["time_unit"] = time_unit

    summing["axis"] = axes = tuple(map(dims.index, summed))  # type: ignore[assignment]
    if any(array.chunks is not None for array in named.values()):
        from fastfit.dask.fits import lazy_fields

        # The refinement goes over the data again and again, so no state can stand in for them.
        empty = None if "converged" in sample else Moments(log=log, **summing)  # type: ignore[arg-type]
        fields = lazy_fields(data, axes, partial(finish, **summing), finish, empty, sample)
    else:
        result = finish(**data, **summing)
        fields = {name: np.array(getattr(result, name)) for name in sample}
    coords = _kept_coordinates(named.values(), summed)
    if taken := [name for name in fields if name in kept or name in coords]:
        raise ValueError(f"{taken[0]!r} names both a field of the fit and a coordinate: rename it")
    return xr.Dataset({name: (kept, values) for name, values in fields.items()}, coords, attrs)


def _summed_dimensions(y: Any, dim: Any) -> list[Hashable]:
    if not isinstance(y, xr.DataArray):
        raise TypeError(f"y must be a DataArray, such as dataset['name'], not {type(y).__name__}")
    summed = list(dim) if isinstance(dim, list | tuple | set) and dim not in y.dims else [dim]
    if not summed or not set(summed) <= set(y.dims):
        raise ValueError(f"dim must name dimensions of y, which has {y.dims}, not {dim!r}")
    return summed


def _aligned(y: xr.DataArray, summed: list[Hashable], x: Any, weights: Any) -> dict[str, Any]:
    """y, x and any weights as DataArrays whose indexes agree."""
    if x is None and len(summed) > 1:
        raise ValueError(f"x must be given to fit along several dimensions, {summed}")
    named = {"y": y, "x": y[summed[0]] if x is None else _data_array(x, "x", y, summed)}
    if not set(named["x"].dims) & set(summed):
        raise ValueError(f"x must vary along {summed}, but has the dimensions {named['x'].dims}")
    if weights is not None:
        named["weights"] = _data_array(weights, "weights", y, summed)
    elif x is None or isinstance(x, str):  # y's own coordinate
        return named
    try:
        return dict(zip(named, xr.align(*named.values(), join="exact", copy=False), strict=True))
    except ValueError as error:
        remedy = "select the same labels in each, or use xarray.align"
        raise ValueError(
            f"{', '.join(named)} differ in their indexes: {remedy} ({error})"
        ) from None


def _data_array(value: Any, name: str, y: xr.DataArray, summed: list[Hashable]) -> xr.DataArray:
    if isinstance(value, xr.DataArray | xr.Variable):
        return value if isinstance(value, xr.DataArray) else xr.DataArray(value)
    if isinstance(value, str):
        if value not in y.coords:
            raise ValueError(f"{name}={value!r} is not among y's coordinates, {list(y.coords)}")
        return y[value]
    if np.isscalar(value) and name == "weights":
        return xr.DataArray(value)
    if len(summed) > 1 or np.shape(value) != (y.sizes[summed[0]],):
        raise ValueError(
            f"{name} has shape {np.shape(value)} and no named dimensions: pass a DataArray, or "
            "one value for each step along a single dim"
        )
    values = value if hasattr(value, "__dask_graph__") else _plain(value, name)
    return xr.DataArray(xr.Variable(summed, values))


def _laid_out(array: xr.DataArray, name: str, dims: list[Hashable]) -> Any:
    """The values with an axis for each of `dims`, of length 1 where the array has none."""
    values = array.data if array.chunks is not None else _plain(array.data, name)
    order = [array.dims.index(one) for one in dims if one in array.dims]
    return values.transpose(order)[tuple(slice(None) if d in array.dims else None for d in dims)]


def _plain(values: Any, name: str) -> Any:
    """Values in NumPy. A climate model's dates become the time since 1970 in their calendar."""
    if type(values) is np.ndarray:
        if not (values.size and hasattr(values.flat[0], "calendar")):
            return values
        day = values.flat[0].replace(hour=0, minute=0, second=0, microsecond=0)
        return (values - day.replace(year=1970, month=1, day=1)).astype("m8[us]")
    return numbers_in_numpy(values, name)


def _kept_coordinates(arrays: Iterable[xr.DataArray], summed: list[Hashable]) -> Any:
    """The coordinates that do not depend on the summed dimensions; y's win over the others'."""
    kept: list[xr.Dataset] = []
    for array in arrays:  # merging is slow, so leave out the arrays that add nothing
        names = [k for k, one in array.coords.variables.items() if set(one.dims).isdisjoint(summed)]
        if set(names).difference(*(one.coords for one in kept)):
            kept.append(array.coords.to_dataset().drop_dims(summed, errors="ignore"))
    return (kept[0] if len(kept) == 1 else xr.merge(kept, "override", "override")).coords
