"""Least squares in several variables for each series of a DataArray."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import xarray as xr

from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import named_columns
from fastfit.inputs.tiling import expanded
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.regression import multiple
from fastfit.regression.multiple.scores import Errors
from fastfit.typing import CovType, Data, NanPolicy, TimeUnit
from fastfit.xarray.layout import check_dimensions, check_free, layout_of

_PER_TERM = ("coef", "stderr", "tvalue", "pvalue")
_OF_INTERCEPT = ("intercept", "intercept_stderr")
_PER_FIT = (*_OF_INTERCEPT, "r2", "r2_adjusted", "fvalue", "f_pvalue", "residual_std")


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
    check_dimensions(y, [dim], "y")
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if Errors(cov_type, lags).checked().cov_type == "cluster":
        raise ValueError("for clustered errors pass the arrays to fastfit.ols, with axis=")
    terms, labels = _terms(X, y, dim)
    given = {"y": y} | {f"x{k or ''}": term for k, term in enumerate(terms)}
    titles = ["y", *(f"the term {name!r}" for name in labels.values.tolist())]
    if weights is not None:
        given, titles = given | {"weights": weights}, [*titles, "weights"]
    layout = layout_of(given, [dim], titles)
    sample = dict.fromkeys(_PER_TERM, np.zeros(len(terms))) | dict.fromkeys(_PER_FIT, 0.0)
    check_free([*sample, "n", *labels.dims], [*layout.kept, *layout.coords])
    options = {"intercept": intercept, "nan_policy": nan_policy, "cov_type": cov_type, "lags": lags}
    fields = layout.fields(partial(_fitted, layout.axes[0], time_unit, options), sample | {"n": 0})
    own = {name: [*layout.kept, *labels.dims * (name in _PER_TERM)] for name in fields}
    found = {name: (own[name], values) for name, values in fields.items()}
    return xr.Dataset(found, {**labels.coords, **layout.coords}, {"cov_type": cov_type})


def _terms(X: Any, y: xr.DataArray, dim: Hashable) -> tuple[list[Data], xr.DataArray]:
    """Each term, and their labels."""
    if isinstance(X, xr.DataArray) and (extra := [one for one in X.dims if one not in y.dims]):
        if len(extra) > 1 or dim not in X.dims:
            raise ValueError(
                f"X must have {dim!r} and at most one dimension that y lacks, but has {X.dims}"
            )
        labels = X[extra[0]]
        return [X.isel({extra[0]: k}).drop_vars(labels.coords) for k in range(len(labels))], labels
    if not isinstance(X, Mapping):
        if named := named_columns(X, "X"):
            X = named
        elif np.ndim(X) == 2 and not isinstance(X, xr.DataArray):
            X = dict(enumerate(np.transpose(X)))
        else:
            X = {X if isinstance(X, str) else getattr(X, "name", None) or "x": X}
    if not X:
        raise ValueError("X must have at least one term")
    if any(str(getattr(term, "dtype", "")) == "category" for term in X.values()):
        raise TypeError("X must hold numbers, not categories: pass indicators, as from get_dummies")
    return list(X.values()), xr.DataArray(list(X), {"term": list(X)})


def _rows_last(block: Data, name: str, axis: int, dates: bool = False) -> Column:
    """The added axis makes a batch, in which a series without a fit is NaN and no error."""
    return as_column(block, name, dates=dates).map(lambda a: np.moveaxis(a, axis, -1)[None])


def _fitted(
    axis: int, time_unit: TimeUnit, options: dict[str, Any], y: Data,
    weights: Data | None = None, **terms: Data,
) -> SimpleNamespace:  # fmt: skip
    columns, ys = [_rows_last(x, "X", axis, True) for x in terms.values()], _rows_last(y, "y", axis)
    if weights is not None:
        factors = _rows_last(weights, "weights", axis)
        widened = partial(expanded, shape=np.broadcast_shapes(ys.shape, factors.shape))
        ys, weights = ys.map(widened), factors.map(widened)
    fit = multiple.ols(_table(columns), ys, weights=weights, **options)
    found = {name: getattr(fit, name)[0] for name in (*_PER_TERM, *_PER_FIT, "n")}
    ticks = [tick_length(column.values.dtype, time_unit)[0] for column in columns]
    return SimpleNamespace(**found | {name: found[name] / ticks for name in ("coef", "stderr")})


def _table(terms: list[Column]) -> Column:
    """Side by side, with the digits that float64 rounds off dates and long integers."""
    shape = np.broadcast_shapes(*(term.shape for term in terms))

    def joined(parts: Iterable[Any]) -> np.ndarray:
        return np.stack([np.broadcast_to(part, shape) for part in parts], axis=-1)

    highs, low, masked = [term.reals() for term in terms], None, None
    if any(term.may_round(high).any() for term, high in zip(terms, highs, strict=True)):
        low = np.nan_to_num(joined(map(Column.reals, terms, highs)))
    if any(term.masked is not None for term in terms):
        masked = joined(term.masked is not None and term.masked for term in terms)
    return Column(joined(highs), masked, low=low)
