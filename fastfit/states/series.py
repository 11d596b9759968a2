"""One series of plain arrays needs no plan: a kernel converts it as it sums."""

from typing import Any

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.times import tick_length, ticks
from fastfit.kernels.constants import LINE_FIELDS, LOG_X, LOG_Y, TIME_X, TIME_Y
from fastfit.states.coordinates import Recipe
from fastfit.states.lines import Lines

_NUMBERS = frozenset(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_LOGS = {"": 0, "y": LOG_Y, "xy": LOG_X | LOG_Y}


def is_readable(values: Any, shape: tuple[int, ...], dates: bool = False) -> bool:
    """Whether it is an array of this shape that the kernel can read."""
    return (
        type(values) is np.ndarray
        and values.shape == shape
        and (values.dtype in _NUMBERS or (dates and values.dtype.kind in "mM"))
        and values.flags.aligned
    )


def add_series(
    table: np.ndarray, x: Any, y: np.ndarray, weights: Any, recipe: Recipe, kernels: Kernels
) -> int:
    """Merge the pairs of a 1-D y into the table of one line. If they need more care, or raise an
    error, leave the table alone and give 0."""
    shape, options = y.shape, _LOGS[recipe.log] | (recipe.nan_policy == "omit")
    if weights is not None and not is_readable(weights := _widened(weights), shape):
        return 0
    # is_readable, written out: in a stream of small chunks each call shows
    usual = type(x) is np.ndarray and x.dtype in _NUMBERS and y.dtype in _NUMBERS
    if usual and x.shape == shape and x.flags.aligned and y.flags.aligned:
        return kernels.fold_series(x, y, weights, options, table)

    given, lengths = [_widened(x), _widened(y)], [(1.0, 0.0)] * 2
    for axis, values in enumerate(given):
        if not is_readable(values, shape, dates="xy"[axis] not in recipe.log):
            return 0
        if values.dtype.kind in "mM":
            given[axis], lengths[axis] = ticks(values), tick_length(values.dtype, recipe.time_unit)
            options |= (TIME_X, TIME_Y)[axis]
    if lengths[0][0] == lengths[1][0] == 1:
        return kernels.fold_series(given[0], given[1], weights, options, table)
    lines = Lines(np.zeros(LINE_FIELDS))
    if done := kernels.fold_series(given[0], given[1], weights, options, lines.table):
        for axis, length in enumerate(lengths):
            if length[0] != 1:
                lines.transform(axis, (0.0, 0.0), length)
        kernels.merge_lines(table[:, None], lines.table[:, None])
    return done


def _widened(values: Any) -> Any:
    """Short numbers of the types that the kernel lacks, as float64."""
    if type(values) is not np.ndarray or values.dtype in _NUMBERS or values.size > 1 << 16:
        return values
    return values.astype("f8") if values.dtype.kind in "fiub" and values.itemsize < 8 else values
