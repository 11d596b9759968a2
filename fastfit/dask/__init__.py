"""States of Dask arrays and data frames: one per block, merged in a tree.

state = fastfit.dask.moments(frame.x, frame.y, by=frame.city).compute()
fastfit.linregress(state)
"""

from functools import partial
from typing import Literal

from dask.delayed import Delayed

from fastfit.dask.blocks import partition_outcomes, updated
from fastfit.dask.layouts import has_frames, pair_blocks, row_outcomes
from fastfit.dask.merging import delayed_state
from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.states.moments import Moments
from fastfit.states.pairwise import Pairwise
from fastfit.states.scatter import Scatter
from fastfit.typing import Axis, CovType, Data, NanPolicy, Nonpositive, TimeUnit

__all__ = ["moments", "ols", "pairwise", "scatter"]


def moments(
    x: Data,
    y: Data,
    *,
    weights: Data | None = None,
    by: Data | None = None,
    log: Literal["y", "xy"] | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "raise",
    nonpositive: Nonpositive = "raise",
    time_unit: TimeUnit = "s",
) -> Delayed:
    """`Moments(...).update(x, y, weights=weights, by=by)`, delayed.

    The data are columns of one Dask data frame, or Dask arrays with any chunks. Beside a Dask
    array, the other arguments may be in memory.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastfit as ff
    >>> import fastfit.dask
    >>> x = da.arange(100, chunks=25)
    >>> print(round(ff.linregress(ff.dask.moments(x, 2 * x).compute()).slope, 3))
    2.0
    """
    empty = Moments(
        log=log, axis=axis, nan_policy=nan_policy, nonpositive=nonpositive, time_unit=time_unit
    )
    data = {"x": x, "y": y, "weights": weights, "by": by}
    if has_frames(data):
        if axis not in (0, -1, None) or any(getattr(v, "ndim", 1) != 1 for v in (x, y, weights)):
            raise ValueError(
                "Dask frames are fitted column against column, along axis=0: pass single "
                "columns, or arrays from .to_dask_array(lengths=True)"
            )
        return delayed_state(partition_outcomes(partial(updated, empty), data))
    blocks = pair_blocks(data, axis, nan_policy)
    return delayed_state(blocks.outcomes(partial(updated, empty)), blocks.axes)


def scatter(
    X: Data,
    *,
    weights: Data | None = None,
    frequencies: Data | None = None,
    by: Data | None = None,
    nan_policy: NanPolicy = "raise",
) -> Delayed:
    """`Scatter(...).update(X, weights=weights, frequencies=frequencies, by=by)`, delayed.

    X is a Dask data frame, with columns of the same frame for the other arguments, or a Dask array
    of shape (..., n, p) with any chunks.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastfit as ff
    >>> import fastfit.dask
    >>> X = da.from_array([[0, 0], [3, 4], [6, 8]], chunks=2)
    >>> print(ff.pca(ff.dask.scatter(X).compute(), 1).components.round(3))
    [[0.6 0.8]]
    """
    work = partial(updated, Scatter(nan_policy=nan_policy))
    data = {"X": X, "weights": weights, "frequencies": frequencies, "by": by}
    return delayed_state(row_outcomes(work, data, nan_policy))


def pairwise(X: Data, *, weights: Data | None = None) -> Delayed:
    """`Pairwise().update(X, weights=weights)`, delayed, for `corr` and `top_corr`.

    X is a Dask data frame, with one of its columns for the weights, or a Dask array (n, p).

    Examples
    --------
    >>> import dask.array as da
    >>> import fastfit as ff
    >>> import fastfit.dask
    >>> X = da.from_array([[0, 0], [3, 4], [6, 8]], chunks=2)
    >>> print(ff.corr(ff.dask.pairwise(X).compute()).r[0].round(3))
    [1. 1.]
    """
    states = row_outcomes(partial(updated, Pairwise()), {"X": X, "weights": weights}, "omit")
    if states.ndim > 2:
        raise ValueError(f"X must be one table of rows by columns, not {states.ndim}-D")
    return delayed_state(states)


def ols(
    X: Data,
    y: Data,
    *,
    intercept: bool = True,
    weights: Data | None = None,
    by: Data | None = None,
    nan_policy: NanPolicy = "raise",
    cov_type: CovType = "classical",
    lags: int | None = None,
    cluster: Data | None = None,
) -> Delayed:
    """`fastfit.ols`, delayed. Errors other than "classical" take a second pass over the blocks.

    X is a Dask data frame of numbers, with columns of the same frame for the other arguments, or a
    Dask array (n, p).

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.arange(5, chunks=2)[:, None]
    >>> ols(X, [1, 3, 2, 5, 4], cov_type="HC1").compute().coef.round(3)
    array([0.8])
    """
    from fastfit.dask.multiple import delayed_fit
    from fastfit.regression.multiple.scores import Errors

    errors = Errors(cov_type, lags).checked()
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    if (cluster is None) == (cov_type == "cluster"):
        raise ValueError("cov_type='cluster' and cluster= go together: pass both")
    data = {"X": X, "y": y, "weights": weights, "by": by, "cluster": cluster}
    if (getattr(X, "ndim", 2), getattr(y, "ndim", 1)) != (2, 1):
        raise ValueError(
            "X must be one table and y one column; for a batch, use fastfit.xarray.ols"
        )
    if any(str(dtype) == "category" for dtype in getattr(X, "dtypes", ())):
        raise TypeError("X must hold numbers, not categories: pass indicators, as from get_dummies")
    return delayed_fit(row_outcomes(dict, data, nan_policy), bool(intercept), nan_policy, errors)
