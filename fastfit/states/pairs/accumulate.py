"""From a source of pairs to their state: the one pass behind every fit of a line."""

from collections.abc import Callable

import numpy as np

from fastfit.backends import select
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.inputs.times import tick_length, ticks
from fastfit.kernels import constants as flag
from fastfit.kernels.constants import COUNT, LINE_FIELDS, RAW_SLOPE
from fastfit.states.pairs.batches import SHORT_CHUNK, BatchTask, fold_batch
from fastfit.states.pairs.coordinates import Coordinates, FitOptions, Task
from fastfit.states.pairs.groups import fold_groups
from fastfit.states.pairs.state import PairState

_NUMBERS = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_LOGS = {"": 0, "y": flag.LOG_Y, "xy": flag.LOG_X | flag.LOG_Y}


def accumulate(source: Source, summed: int, options: FitOptions, finite: bool = False) -> PairState:
    """The state of the series that span the last `summed` axes of a source, or of its groups.

    NaN is an error if the policy says so, and with `finite` so is infinity.
    """

    def work(task: Task) -> PairState:
        if isinstance(task, BatchTask) and (state := _converted_by_kernel(task, options)):
            return state
        return Coordinates(task, options).accumulate()

    table, exponents, groups, _ = fold(source, summed, work)
    if options.nan_policy == "raise" or (finite and options.nan_policy == "omit"):  # noqa: SIM102
        if (np.isnan(table[RAW_SLOPE]) & (table[COUNT] > 0)).any():
            source.refuse_nonfinite(infinity=finite)
    return PairState(table, exponents, groups, source.kinds)


def fold(source: Source, summed: int, work: Callable[[Task], PairState]) -> PairState:
    """The states that `work` makes of each thread's tasks, joined."""
    return fold_batch(source, summed, work) if source.labels is None else fold_groups(source, work)


def plain_pair(
    x: object, y: object, weights: object, by: object, axis: object, options: FitOptions
) -> PairState | None:
    """The one early exit: two plain 1-D arrays that are too short for threads, and need no care."""
    if not (type(x) is np.ndarray and type(y) is np.ndarray and weights is by is None):
        return None
    if not (x.ndim == 1 and x.shape == y.shape and type(axis) is int and -1 <= axis <= 0):
        return None
    if not (2 <= len(x) <= SHORT_CHUNK and _is_readable(x) and _is_readable(y)):
        return None
    line, flags = np.zeros(LINE_FIELDS), _LOGS[options.log] | (options.nan_policy == "omit")
    done = select(len(x)).fold_series(x, y, None, flags, line)
    return PairState(line, None, None, ("numbers", "numbers")) if done else None


def _is_readable(values: np.ndarray) -> bool:
    return values.dtype in _NUMBERS and values.flags.aligned


def _converted_by_kernel(task: BatchTask, options: FitOptions) -> PairState | None:
    """One series of any stride, whose integers, dates and logarithms a kernel converts as it sums.

    None for other tasks, and where the kernel finds that the values need care.
    """
    chunk, flags = task.chunk, _LOGS[options.log] | (options.nan_policy == "omit")
    given = [column for column in (*chunk.columns, chunk.weights) if column is not None]
    if task.table.shape[1] != 1 or not all(map(_is_bare, given)):
        return None
    arrays, units = [column.values.reshape(-1) for column in given], {}
    for axis, values in enumerate(arrays):
        if values.dtype.kind in "mM" and "xy"[axis] not in options.log:
            arrays[axis], units[axis] = ticks(values), tick_length(values.dtype, options.time_unit)
            flags |= (flag.TIME_X, flag.TIME_Y)[axis]
    line, weights = np.zeros(LINE_FIELDS), arrays[2] if len(arrays) > 2 else None
    if not all(map(_is_readable, arrays)):
        return None
    if not task.kernels.fold_series(arrays[0], arrays[1], weights, flags, line):
        return None
    state = PairState(line)
    for axis, unit in units.items():
        state.transform(axis, (0.0, 0.0), unit)
    return (state.refreshed() if units else state).reshaped((1,))


def _is_bare(column: Column) -> bool:
    return column.masked is None and column.nulls is None and column.low is None
