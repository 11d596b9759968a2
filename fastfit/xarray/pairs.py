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
    coords = kept_coordinates(arrays, summed)
    check_free(fields, [*kept, *coords])
    return xr.Dataset({name: (kept, values) for name, values in fields.items()}, coords, attrs)
