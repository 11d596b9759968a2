"""The x of a model: one column or several, as floats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit.inputs.columns import Column
from fastfit.inputs.frames import is_table, named_columns
from fastfit.inputs.tiling import compact, expanded
from fastfit.inputs.times import tick_length
from fastfit.typing import Axis, Data, Floats, TimeUnit


def predictors_of(x: Data, y: Data, axis: Axis) -> tuple[list[Data], int | None]:
    """The columns, and their number if the model takes several.

    A 2-D x of y's own shape is one predictor, with a series for each member.
    """
    if isinstance(x, Column):
        return [x], None
    is_nested = isinstance(x, tuple | list) and len(x) and np.ndim(x[0])
    own = (len(x), *np.shape(x[0])) if is_nested else np.shape(x)  # type: ignore[arg-type, index]
    if len(own) < 2:
        return [x], None
    shape = np.shape(y)  # type: ignore[arg-type]
    along = shape[axis:][:1] if isinstance(axis, int) else shape
    if len(shape) == 1 and not is_table(x) and own[1:] != shape:
        raise ValueError(
            f"x has shape {own}, and y {shape}: the predictors must be x[0], x[1], ..., as in x.T"
        )
    is_rows = own[1:] == shape or (own[1:] == along and own != shape and own[0] > 1)
    if len(shape) == 1 or isinstance(x, tuple) or (is_rows and not is_table(x)):
        columns = several(x)
        return columns, len(columns)
    return [x], None


def several(x: Any) -> list[Data]:
    """A frame's columns, or the first axis of anything else."""
    return list((named_columns(x, "x") or {}).values() if is_table(x) else x)


def in_units(column: Column, time_unit: TimeUnit) -> np.ndarray:
    """The values as floats; dates and durations count `time_unit`."""
    if column.is_real:
        return column.values
    tick = tick_length(column.values.dtype, time_unit)[0]
    return expanded(column.map(compact).reals() * tick, column.shape)


def stacked(columns: Sequence[Column], time_unit: TimeUnit) -> Floats:
    """A copy (predictors, curves, points), which holds the points once if all curves share them."""
    parts = [in_units(column, time_unit) for column in columns]
    curves = slice(None if any(part.strides[0] for part in parts) else 1)
    x = np.array([part[curves] for part in parts], np.float64, order="C")
    return expanded(x, (len(parts), *parts[0].shape))
