"""Least squares in several variables for each series of a DataArray, and what a trend leaves."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.frames import named_columns
from fastfit.inputs.tiling import tiles
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.regression import multiple
from fastfit.regression.lines import linregress
from fastfit.regression.multiple.scores import Errors
from fastfit.regression.polynomial import MOST_DEGREE, polyreg
from fastfit.typing import CovType, Data, Floats, NanPolicy, TimeUnit
from fastfit.xarray.layout import aligned, check_free, other_dimensions, resolved, time_column

_BLOCK = 1 << 20  # values that outweigh the cost of a call
_PER_TERM = ("coef", "stderr", "tvalue", "pvalue")
_PER_FIT = (
    *("intercept", "intercept_stderr", "r2", "r2_adjusted", "fvalue", "f_pvalue", "residual_std"),
    "n",
)


def ols(
    y: xr.DataArray,
    dim: Hashable,
    X: Mapping[Any, Data] | Data,
    *,
    intercept: bool = True,
    weights: Data | None = None,
    nan_policy: NanPolicy = "omit",
    cov_type: CovType = "classical",
    lags: int | None = None,
    time_unit: TimeUnit = "s",
) -> xr.Dataset:
    """Regress each series of y along `dim` on the terms of X.

    Parameters
    ----------
    y : DataArray
        On Dask the result is lazy.
    dim : name
        The dimension of the rows.
    X : Dataset, dict, frame, DataArray or array (n, p)
        The terms: variables, columns, or the entries along a dimension that y lacks. A dict holds
        DataArrays, 1-D arrays or names of coordinates. A term may vary from cell to cell too.
    intercept, weights, nan_policy, cov_type, lags
        As in `fastfit.ols`, but without clusters. `weights` is given like a term.
    time_unit : str
        What a term of durations counts, or one of dates since 1970.

    Returns
    -------
    Dataset
        `coef`, `stderr`, `tvalue` and `pvalue` along the dimension "term" (or that of X); and
        `intercept`, `intercept_stderr`, `r2`, `r2_adjusted`, `fvalue`, `f_pvalue`, `residual_std`
        and `n`. A series with too few values, or collinear terms, is NaN.

    Examples
    --------
    >>> y = xr.DataArray([1, 4, 5, 8], {"t": [0, 1, 2, 3]})
    >>> ols(y, "t", {"trend": "t", "odd": [0, 1, 0, 1]}).coef.values.round(6)
    array([2., 1.])
    """
    other_dimensions(y, dim, "y")
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if Errors(cov_type, lags).checked().cov_type == "cluster":
        raise ValueError("for clustered errors pass the arrays to fastfit.ols, with axis=")
    table, term = _design(X, y, dim, time_unit)
    arrays = [y, table, *([] if weights is None else [_along(weights, "weights", y, dim)])]
    aligned(dict(zip(("y", "X", "weights"), arrays, strict=False)), [dim])
    check_free(_PER_TERM + _PER_FIT, [name for a in arrays for name in (*a.dims, *a.coords)])
    fields = _on_series(
        partial(_fields, intercept=intercept, nan_policy=nan_policy, cov_type=cov_type, lags=lags),
        arrays,
        [[dim], [dim, term], [dim]],
        [[term]] * len(_PER_TERM) + [[]] * len(_PER_FIT),
        [np.int64 if name == "n" else np.float64 for name in _PER_TERM + _PER_FIT],
    )
    named = dict(zip(_PER_TERM + _PER_FIT, fields, strict=True))
    return xr.Dataset(
        {name: one.drop_attrs(deep=False) for name, one in named.items()},
        attrs={"cov_type": cov_type},
    )


def detrend(y: xr.DataArray, dim: Hashable, degree: int = 1) -> xr.DataArray:
    """Subtract from each series along `dim` its least-squares polynomial in that coordinate.

    Parameters
    ----------
    y : DataArray
        Gaps stay gaps, and a series with no more than `degree` values becomes NaN. On Dask the
        result is lazy.
    dim : name
        Its coordinate holds numbers or dates, at any spacing; without one the steps are even.
    degree : int
        0 removes the mean, and 1 a line.

    Returns
    -------
    DataArray
        Laid out and named as y; float32 if y is, and otherwise float64.

    Examples
    --------
    >>> detrend(xr.DataArray([0, 4, 2], dims="t"), "t").values.round(6)
    array([-1.,  2., -1.])
    """
    other_dimensions(y, dim, "y")
    degree = whole_number(degree, "degree", 0, min(MOST_DEGREE, y.sizes[dim] - 1))
    if y.dtype.kind not in "biuf":
        raise TypeError(f"y must hold real numbers, not {y.dtype}")
    x = time_column(y[dim].variable, f"the coordinate {dim!r}")
    steps = x.reals(np.nanmin(x.reals(), initial=np.inf))  # an offset comes off before rounding
    dtype = np.float32 if y.dtype == np.float32 else np.float64
    work = partial(_detrended, x=steps, degree=degree, dtype=dtype)
    left: xr.DataArray = _on_series(work, [y], [[dim]], [[dim]], [dtype])
    return left.transpose(*y.dims)


def _design(
    X: Any, y: xr.DataArray, dim: Hashable, time_unit: TimeUnit
) -> tuple[xr.DataArray, Hashable]:
    """The terms as one array of numbers, and the dimension along which they lie."""
    if isinstance(X, xr.DataArray):
        extra = [one for one in X.dims if one not in y.dims]
        if len(extra) > 1 or dim not in X.dims:
            raise ValueError(
                f"X must have {dim!r} and at most one dimension that y lacks, but has {X.dims}"
            )
        if extra:
            return X, extra[0]
    if not isinstance(X, Mapping):
        if named := named_columns(X, "X"):
            X = named
        elif np.ndim(X) == 2:
            X = dict(enumerate(np.transpose(X)))
        else:
            X = {X if isinstance(X, str) else getattr(X, "name", None) or "x": X}
    if not X:
        raise ValueError("X must have at least one term")
    check_free(["term"], [*y.dims, *y.coords])
    terms = [_along(value, f"the term {name!r}", y, dim, time_unit) for name, value in X.items()]
    aligned({"y": y} | dict(zip(map(repr, X), terms, strict=True)), [dim])
    joined = xr.concat(
        xr.broadcast(*(one.reset_coords(drop=True) for one in terms)),
        "term",
        join="exact",
        coords="minimal",
        compat="override",
    )
    return joined.assign_coords(term=list(X)), "term"


def _along(
    value: Data, name: str, y: xr.DataArray, dim: Hashable, time_unit: TimeUnit | None = None
) -> xr.DataArray:
    """An argument as a DataArray of numbers that has `dim`. Dates need a `time_unit`."""
    value = resolved(value, name, y, [dim])
    if isinstance(value, xr.DataArray):
        value = value if dim in value.dims else value.expand_dims({dim: y.sizes[dim]})
        if value.dtype.kind in "biuf":
            return value
    else:
        aligned({"y": y, name: value}, [dim])
    column = time_column(value.variable if isinstance(value, xr.DataArray) else value, name)
    if column.kind != "numbers" and time_unit is None:
        raise TypeError(f"{name} must hold numbers, not {column.kind}")
    numbers = column.reals() * tick_length(column.values.dtype, time_unit or "s")[0]
    return (
        value.copy(data=numbers)
        if isinstance(value, xr.DataArray)
        else xr.DataArray(numbers, dims=[dim])
    )


def _on_series(
    work: Callable[..., object],
    arrays: list[xr.DataArray],
    whole: list[list[Hashable]],
    found: Sequence[list[Hashable]],
    dtypes: Sequence[type],
) -> Any:
    """work(*arrays), with the dimensions that each needs `whole` last; on Dask, for each block."""
    whole = whole[: len(arrays)]
    if any(array.chunks is not None for array in arrays):
        from fastfit.dask.blocks import Task

        work, arrays = Task(work), list(map(_unsplit, arrays, whole))
    return xr.apply_ufunc(
        work, *arrays, input_core_dims=whole, output_core_dims=found, keep_attrs=True,
        dask="parallelized", output_dtypes=dtypes, dask_gufunc_kwargs={"allow_rechunk": True},
    )  # fmt: skip


def _unsplit(array: xr.DataArray, whole: list[Hashable]) -> xr.DataArray:
    """With one chunk along those, and the others cut so that a block fits memory."""
    if all(len(array.variable.chunksizes.get(one, ())) < 2 for one in whole):
        return array
    return array.chunk({one: -1 if one in whole else "auto" for one in array.dims})


def _fields(
    y: np.ndarray, X: np.ndarray, weights: np.ndarray | None = None, **options: Any
) -> tuple[np.ndarray, ...]:
    """The added axis makes a batch, in which a series without a fit is NaN and no error."""
    y = y if weights is None else np.broadcast_arrays(y, weights)[0]
    fit = multiple.ols(X, y[None], weights=weights, **options)
    return tuple(np.array(getattr(fit, name)[0]) for name in _PER_TERM + _PER_FIT)


def _detrended(y: np.ndarray, x: Floats, degree: int, dtype: type) -> np.ndarray:
    """Some series at a time, so that their trends stay in cache."""
    left: np.ndarray = np.empty_like(y, dtype)
    for tile in tiles((1, *y.shape[:-1]), max(_BLOCK // len(x), 1)):
        part, out = y[None][tile.part], left[None][tile.part]
        if degree == 1:  # a line takes a tenth of the time
            out[...] = linregress(x, part, axis=-1, nan_policy="omit").residuals(x, part)
        else:
            out[...] = part - polyreg(x, part, degree, nan_policy="omit").predict(x)
    return left
