"""A line or a curve for each series of a DataArray."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column
from fastfit.regression.curves import expfit, powerfit
from fastfit.regression.lines import linregress
from fastfit.regression.nonlinear.fitting import curve_fit
from fastfit.regression.nonlinear.models import Function, parameter_names
from fastfit.results import Result
from fastfit.states.moments import Moments
from fastfit.typing import Data, NanPolicy, TimeUnit
from fastfit.xarray.layout import (
    aligned,
    check_free,
    kept_coordinates,
    laid_out,
    resolved,
    summed_dimensions,
)

# Each model's function, the logarithms that it takes, and the options that it alone has.
_MODELS: dict[str, tuple[Callable[..., Result], Literal["y", "xy"] | None, tuple[str, ...]]] = {
    "linear": (linregress, None, ("intercept", "alternative")),
    "exponential": (expfit, "y", ("base", "method", "offset", "nonpositive")),
    "power": (powerfit, "xy", ("method", "offset", "nonpositive")),
}
_PARAMETERS = ("param", "param_2")  # the dimensions of a function's parameters, and of `cov`


def fit(
    y: xr.DataArray,
    dim: Hashable | Iterable[Hashable],
    x: Data | None = None,
    *,
    model: Literal["linear", "exponential", "power"] | Function = "linear",
    weights: Data | None = None,
    nan_policy: NanPolicy = "omit",
    time_unit: TimeUnit = "s",
    **options: Any,
) -> xr.Dataset:
    """Fit y against x along `dim`, one name or several, for each place in the other dimensions.

    x defaults to the coordinate of `dim`; dates are measured in `time_unit`. x and `weights` are
    DataArrays with y's indexes, names of coordinates, or 1-D arrays along `dim`. `model` is
    "linear", "exponential", "power" or a function, and `options` go to `linregress`, `expfit`,
    `powerfit` or `curve_fit`. The Dataset holds that fit's fields, on the coordinates that do not
    depend on `dim`. A function's parameters lie along the dimension "param".

    Examples
    --------
    >>> import xarray as xr
    >>> from fastfit.xarray import fit
    >>> y = xr.DataArray([[1, 3, 5], [9, 8, 7]], {"site": ["a", "b"], "year": [2020, 2021, 2022]})
    >>> print(fit(y, "year").slope.values.round(3))
    [ 2. -1.]
    """
    if not callable(model):
        check_choice(model, "model", _MODELS)
    function, log, allowed = (
        (partial(curve_fit, model), None, ("p0", "bounds")) if callable(model) else _MODELS[model]
    )
    if unknown := [name for name in options if name not in allowed]:
        raise TypeError(f"model={model!r} has the options {allowed}, and no {unknown[0]}=")
    summed = summed_dimensions(y, dim)
    if x is None and len(summed) > 1:
        raise ValueError(f"x must be given to fit along several dimensions, {summed}")
    given = {"y": y, "x": y[summed[0]] if x is None else x, "weights": weights}
    named = {k: resolved(value, k, y, summed) for k, value in given.items() if value is not None}
    arrays = aligned(named, summed)
    dims = list(dict.fromkeys(name for array in arrays for name in array.dims))
    kept = [name for name in dims if name not in summed]
    data = {name: laid_out(value, name, dims, summed) for name, value in named.items()}

    summing: dict[str, Any] = {"nan_policy": nan_policy, "time_unit": time_unit}
    if "nonpositive" in options:
        summing["nonpositive"] = options.pop("nonpositive")
    is_lazy = not all(isinstance(one, Column) for one in data.values())
    coords = kept_coordinates(arrays, summed)
    if options.get("p0") is not None:
        options["p0"] = _start(options["p0"], coords, kept, is_lazy)
    finish = partial(function, **options)
    if callable(model):
        p0 = options.get("p0")
        names = parameter_names(model, None if p0 is None else p0.shape[-1])
        check_free(_PARAMETERS, [*kept, *coords])
        sample, coords = _sample(len(names)), coords.assign({dim: [*names] for dim in _PARAMETERS})
    else:
        sample = finish([1, 2, 3], [1, 2, 4], **summing).to_dict()  # checks the options, too
    attrs = {"model": getattr(model, "__name__", str(model))}
    attrs |= {"base": options.get("base", 2)} if log == "y" else {}
    if any(getattr(one, "values", one).dtype.kind in "mM" for one in data.values()):
        attrs["time_unit"] = time_unit

    summing["axis"] = axes = tuple(map(dims.index, summed))
    fields: Mapping[str, Data]
    if is_lazy:
        from fastfit.dask.fits import lazy_fields

        # A search goes over the data again and again, so no state can stand in for them.
        empty = None if "converged" in sample else Moments(log=log, **summing)
        fields = lazy_fields(data, axes, partial(finish, **summing), finish, empty, sample)
    else:
        result = finish(**data, **summing)
        fields = {name: np.array(getattr(result, name)) for name in sample}
    check_free(fields, [*kept, *coords])
    own = {name: [*kept, *_PARAMETERS[: np.ndim(sample[name])]] for name in fields}
    return xr.Dataset({name: (own[name], values) for name, values in fields.items()}, coords, attrs)


def _sample(p: int) -> dict[str, Any]:
    """The shapes and types of the fields of `curve_fit` for one series."""
    arrays = {"params": np.zeros(p), "stderr": np.zeros(p), "cov": np.zeros((p, p))}
    return arrays | {"residual_std": 0.0, "n": np.int64(0), "converged": False}


def _start(p0: Any, coords: xr.Coordinates, kept: list[Hashable], is_lazy: bool) -> np.ndarray:
    """One start, or from a DataArray with the dimension "param" one for each series."""
    if isinstance(p0, xr.DataArray) and p0.ndim > 1:
        xr.align(p0, coords.to_dataset(), join="exact")
        p0 = p0.expand_dims([name for name in kept if name not in p0.dims]).transpose(
            *kept, "param"
        )
    if np.ndim(p0) > 1 and is_lazy:
        raise ValueError("with Dask, p0 must be one start for all series: call .compute() first")
    return np.atleast_1d(p0)
