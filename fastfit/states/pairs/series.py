"""One series of any stride, whose integers, dates and logarithms a kernel converts as it sums."""

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.times import tick_length, ticks
from fastfit.kernels.constants import LINE_FIELDS, LOG_X, LOG_Y, TIME_X, TIME_Y
from fastfit.states.pairs.coordinates import FitOptions
from fastfit.states.pairs.state import PairState

_NUMBERS = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_LOGS = {"": 0, "y": LOG_Y, "xy": LOG_X | LOG_Y}


def fold_series(
    arrays: list[np.ndarray], options: FitOptions, kernels: Kernels
) -> PairState | None:
    """The state of x, y and perhaps weights, all 1-D. None if their types or values need care."""
    flags, units = _LOGS[options.log] | (options.nan_policy == "omit"), {}
    for axis, values in enumerate(arrays):
        if values.dtype.kind in "mM" and "xy"[axis] not in options.log:
            arrays[axis], units[axis] = ticks(values), tick_length(values.dtype, options.time_unit)
            flags |= (TIME_X, TIME_Y)[axis]
        if arrays[axis].dtype not in _NUMBERS or not values.flags.aligned:
            return None
    state, weights = PairState(np.zeros(LINE_FIELDS)), arrays[2] if len(arrays) > 2 else None
    if not kernels.fold_series(arrays[0], arrays[1], weights, flags, state.table):
        return None
    for axis, unit in units.items():
        state.transform(axis, (0.0, 0.0), unit)
    return state.refreshed() if units else state
