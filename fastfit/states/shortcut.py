"""Small, plain arrays go straight to a kernel: planning would cost ten times their sums."""

from typing import Any

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, KERNEL_TYPES, as_column
from fastfit.inputs.pairs import Axis
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels import select
from fastfit.kernels.contract.pairs import LINE_FIELDS, WEIGHT, X, Y
from fastfit.states.coordinates import Recipe, is_narrow
from fastfit.states.lines import Lines


def as_array(value: Any, name: str) -> Any:
    """An array in place of a list or a frame's column, if that says all about it."""
    column = as_column(value, name, dates=True)
    return column.values if column.masked is column.nulls is None else value


def if_short(value: Any, name: str) -> Any:
    """`as_array` for a list, or for a frame's column that is short enough to copy."""
    kind = type(value)
    if kind is np.ndarray:
        return value
    is_column = kind.__name__ == "Series" and kind.__module__.startswith(("pandas", "polars"))
    if kind in (list, tuple, range) or (is_column and len(value) <= 2 * CHUNK):
        return as_array(value, name)
    return value


def plain_lines(
    x: Any, y: Any, weights: Any, axis: Axis, recipe: Recipe, held: Lines | None = None
) -> Lines | None:
    """The lines of 1-D or 2-D arrays of ordinary numbers, merged with a copy of `held`.

    None for anything that needs more care, or an error.
    """
    if type(y) is not np.ndarray or type(axis) is not int or not -y.ndim <= axis < y.ndim <= 2:
        return None
    shape, log = y.shape, recipe.log
    along = axis in (-1, len(shape) - 1)
    batch = shape[:-1] if along else shape[1:]
    if shape[axis] < 2 or not 0 < y.size <= 8 * CHUNK:
        return None
    xs, ys = _matrix(x, shape, along, log == "xy"), _matrix(y, shape, along, log != "")
    ws = None if weights is None else _matrix(weights, shape, along, False)
    if xs is None or ys is None or (weights is not None and (ws is None or not ws.min() >= 0)):
        return None
    if held is not None and (held.exponents is not None or held.table.shape[1:] != batch):
        return None

    table = np.zeros((LINE_FIELDS, *batch)) if held is None else held.table.copy()
    kernels = select(y.size)
    fold = kernels.fold_along if along else kernels.fold_across
    if fold(xs, ys, ws, recipe.nan_policy == "omit", table if batch else table[:, None]):
        return None
    lines = Lines(table)
    if log or x.dtype.kind != "f" or y.dtype.kind != "f":
        for variable, mean in enumerate((table[X], table[Y])):
            if "xy"[variable] in log:
                rounded = is_narrow(mean, lines.squares(variable), table[WEIGHT])
            else:
                rounded = abs(mean) >= EXACT_INTEGERS / 2
            if rounded.any() if batch else rounded:
                return None
    return lines


def _matrix(values: Any, shape: tuple[int, ...], along: bool, log: bool) -> np.ndarray | None:
    """As the kernel takes it, if it has this shape or lies along the axis of pairs."""
    if type(values) is not np.ndarray:
        return None
    flags = values.flags
    if log or not (values.dtype in KERNEL_TYPES and flags.c_contiguous and flags.aligned):
        if values.dtype.kind not in "fiub" or values.itemsize > 8 or not 0 < values.size <= CHUNK:
            return None
        if log and not values.flat[values.argmin()] > 0:  # argmin has a fifth of min's overhead
            return None
        values = np.log(values, dtype="f8", order="C") if log else values.astype("f8", order="C")
    if values.shape == shape:
        return values if len(shape) == 2 else values[None]  # type: ignore[no-any-return]
    if len(shape) == 2 and values.shape == (shape[along],):
        strides = (0, values.itemsize) if along else (values.itemsize, 0)
        return np.ndarray(shape, values.dtype, values, 0, strides)
    return None
