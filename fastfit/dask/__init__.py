"""States of Dask arrays and data frames: one per block, merged in a tree.

state = fastfit.dask.moments(frame.x, frame.y, by=frame.city).compute()
fastfit.linregress(state)
"""

from typing import Literal

from dask.delayed import Delayed

from fastfit.dask.blocks import partition_states
from fastfit.dask.layouts import Arguments, pair_blocks, row_blocks
from fastfit.dask.merging import delayed_state
from fastfit.inputs.frames import is_a
from fastfit.states.moments import Moments
from fastfit.states.pairwise import Pairwise
from fastfit.states.scatter import Scatter
from fastfit.typing import Axis, Data, NanPolicy, Nonpositive, TimeUnit

__all__ = ["moments", "pairwise", "scatter"]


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
    """
    empty = Moments(
        log=log, axis=axis, nan_policy=nan_policy, nonpositive=nonpositive, time_unit=time_unit
    )
    data = {"x": x, "y": y, "weights": weights, "by": by}
    if _has_frames(data):
        if axis not in (0, -1, None) or any(getattr(v, "ndim", 1) != 1 for v in data.values()):
            raise ValueError(
                "Dask frames are fitted column against column, along axis=0: pass single "
                "columns, or arrays from .to_dask_array(lengths=True)"
            )
        return delayed_state(partition_states(empty, data))
    blocks = pair_blocks(data, axis, nan_policy)
    return delayed_state(blocks.states(empty), blocks.axes)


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
    """
    empty = Scatter(nan_policy=nan_policy)
    data = {"X": X, "weights": weights, "frequencies": frequencies, "by": by}
    if _has_frames(data):
        return delayed_state(partition_states(empty, data))
    blocks = row_blocks(data, nan_policy)
    return delayed_state(blocks.states(empty), blocks.axes)


def pairwise(X: Data, *, weights: Data | None = None) -> Delayed:
    """`Pairwise().update(X, weights=weights)`, delayed, for `corr` and `top_corr`.

    X is a Dask data frame, with one of its columns for the weights, or a Dask array (n, p).
    """
    data = {"X": X, "weights": weights}
    if _has_frames(data):
        return delayed_state(partition_states(Pairwise(), data))
    blocks = row_blocks(data, "omit")
    if len(blocks.chunks) != 2:
        raise ValueError(f"X must be one table of rows by columns, not {len(blocks.chunks)}-D")
    return delayed_state(blocks.states(Pairwise()), blocks.axes)


def _has_frames(data: Arguments) -> bool:
    return any(is_a(v, "dask.dataframe", "DataFrame", "Series", "Index") for v in data.values())
