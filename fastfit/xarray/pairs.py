"""A line or a curve for each series of a DataArray."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Literal, cast

import numpy as np
import xarray as xr

from fastfit.inputs.checks import check_choice
from fastfit.regression.curves import expfit, powerfit
from fastfit.regression.lines import linregress
from fastfit.regression.nonlinear.fitting import curve_fit
from fastfit.regression.nonlinear.models import Function, parameter_names
from fastfit.results import Result
from fastfit.states.moments import Moments
from fastfit.typing import Data, NanPolicy, TimeUnit
from fastfit.xarray.layout import Layout, check_dimensions, check_free, layout_of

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
    is_several = isinstance(dim, list | tuple | set) and dim not in getattr(y, "dims", ())
    summed = list(cast(Iterable[Hashable], dim if is_several else [dim]))
    check_dimensions(y, summed, "y")
    if x is None and len(summed) > 1:
        raise ValueError(f"x must be given to fit along several dimensions, {summed}")
    given = {"y": y, "x": y[summed[0]] if x is None else x, "weights": weights}
    layout = layout_of({k: value for k, value in given.items() if value is not None}, summed)
    data, axes, kept, coords = layout

    summing: dict[str, Any] = {"nan_policy": nan_policy, "time_unit": time_unit}
    if "nonpositive" in options:
        summing["nonpositive"] = options.pop("nonpositive")
    if callable(model):
        p0 = options.get("p0")
        names = parameter_names(model, None if p0 is None else _start(p0, layout).shape[-1])
        options["p0"] = p0 if p0 is None else _start(_in_order(p0, names), layout)
        if isinstance(bounds := options.get("bounds"), tuple | list):
            options["bounds"] = [_in_order(side, names) for side in bounds]
        check_free(_PARAMETERS, [*kept, *coords])
        sample, coords = _sample(len(names)), coords.assign({dim: [*names] for dim in _PARAMETERS})
    else:
        sample = function([1, 2, 3], [1, 2, 4], **options, **summing).to_dict()  # checks them, too
    attrs = {"model": getattr(model, "__name__", str(model))}
    attrs |= {"base": options.get("base", 2)} if log == "y" else {}
    if any(getattr(one, "values", one).dtype.kind in "mM" for one in data.values()):
        attrs["time_unit"] = time_unit

    finish, summing["axis"] = partial(function, **options), axes
    # A search goes over the data again and again, so no state can stand in for them.
    by_state = None if "converged" in sample else (Moments(log=log, **summing), finish)
    fields = layout.fields(partial(finish, **summing), sample, by_state)
    check_free(fields, [*kept, *coords])
    own = {name: [*kept, *_PARAMETERS[: np.ndim(sample[name])]] for name in fields}
    return xr.Dataset({name: (own[name], values) for name, values in fields.items()}, coords, attrs)


def _sample(p: int) -> dict[str, Any]:
    """The shapes and types of the fields of `curve_fit` for one series."""
    arrays = {"params": np.zeros(p), "stderr": np.zeros(p), "cov": np.zeros((p, p))}
    return arrays | {"residual_std": 0.0, "n": np.int64(0), "converged": False}


def _in_order(values: Any, names: tuple[str, ...]) -> Any:
    """Values that are labelled along "param", in the order of the model's parameters."""
    if not isinstance(values, xr.DataArray) or "param" not in values.indexes:
        return values
    if set(labels := values.indexes["param"]) != set(names):
        raise ValueError(f"the labels of 'param' must be the parameters {names}, not {[*labels]}")
    return values.sel(param=[*names])


def _start(p0: Any, layout: Layout) -> np.ndarray:
    """One start, or from a DataArray with the dimension "param" one for each series."""
    if isinstance(p0, xr.DataArray) and p0.ndim > 1:
        xr.align(p0, layout.coords.to_dataset(), join="exact")
        p0 = p0.expand_dims([name for name in layout.kept if name not in p0.dims])
        p0 = p0.transpose(*layout.kept, "param")
    if np.ndim(p0) > 1 and layout.is_lazy:
        raise ValueError("with Dask, p0 must be one start for all series: call .compute() first")
    return np.atleast_1d(p0)
