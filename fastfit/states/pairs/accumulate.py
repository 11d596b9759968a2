"""From a source of pairs to their state: the one pass behind every fit of a line."""

import numpy as np

from fastfit.backends import select
from fastfit.inputs.source import Source
from fastfit.kernels.constants import COUNT, RAW_SLOPE
from fastfit.states.pairs.batches import SHORT_CHUNK, fold_batch
from fastfit.states.pairs.coordinates import FitOptions
from fastfit.states.pairs.groups import fold_groups
from fastfit.states.pairs.series import fold_series
from fastfit.states.pairs.state import PairState


def accumulate(source: Source, summed: int, options: FitOptions, finite: bool = False) -> PairState:
    """The state of the series that span the last `summed` axes of a source, or of its groups.

    NaN is an error if the policy says so, and with `finite` so is infinity.
    """
    state = fold_groups(source, options) if source.labels else fold_batch(source, summed, options)
    refuses = options.nan_policy == "raise" or (finite and options.nan_policy == "omit")
    if refuses and (np.isnan(state.table[RAW_SLOPE]) & (state.table[COUNT] > 0)).any():
        source.refuse_nonfinite(infinity=finite)
    return state._replace(kinds=source.kinds)


def plain_pair(
    x: object, y: object, weights: object, by: object, axis: object, options: FitOptions
) -> PairState | None:
    """The one early exit: two plain 1-D arrays that are too short for threads, and need no care."""
    if not (type(x) is np.ndarray and type(y) is np.ndarray and weights is by is None):
        return None
    if not (x.ndim == 1 and x.shape == y.shape and type(axis) is int and -1 <= axis <= 0):
        return None
    if not 2 <= len(x) <= SHORT_CHUNK or x.dtype.kind in "mM" or y.dtype.kind in "mM":
        return None
    state = fold_series([x, y], options, select(len(x)))
    return state and PairState(state.table, None, None, ("numbers", "numbers"))
