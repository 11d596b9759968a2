"""Small, plain arrays go straight to a kernel: planning would cost ten times their sums."""

from typing import Any

import numpy as np

from fastfit.backends import select
from fastfit.inputs.columns import EXACT_INTEGERS, KERNEL_TYPES, as_column
from fastfit.inputs.labels import Labels
from fastfit.inputs.pairs import Axis
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels.constants import LINE_FIELDS, SUM_FIELDS, WEIGHT, X, Y
from fastfit.states.coordinates import Recipe, is_narrow
from fastfit.states.groups import settle_rows, with_rows
from fastfit.states.lines import Lines, Summary
from fastfit.states.series import add_series

SHORT = 4 * CHUNK  # pairs that are summed before a second thread would wake


def as_array(value: Any, name: str) -> Any:
    """An array in place of a list or a frame's column, if that says all about it."""
    column = as_column(value, name, dates=name != "weights")
    return column.values if column.masked is column.nulls is None else value


def is_column(value: Any) -> bool:
    """Whether it is one of the usual 1-D containers of the frame libraries."""
    kind = type(value)
    named = kind.__name__.endswith(("Series", "Array"))
    return named and kind.__module__.startswith(("pandas", "polars", "pyarrow"))


def if_short(value: Any, name: str) -> Any:
    """`as_array` for a list, or for a frame's column that is short enough to copy."""
    kind = type(value)
    if kind is np.ndarray:
        return value
    if kind in (list, tuple, range) or (is_column(value) and len(value) <= 2 * CHUNK):
        return as_array(value, name)
    return value


def short_length(y: Any, axis: Axis) -> int:
    """The length of a 1-D array that is one series and too short for threads; else 0."""
    if type(y) is np.ndarray and y.ndim == 1 and type(axis) is int and -1 <= axis <= 0:
        return len(y) if 2 <= len(y) <= SHORT else 0
    return 0


def plain_summary(
    x: Any, y: Any, weights: Any, by: Any, axis: Axis, recipe: Recipe
) -> Summary | None:
    """The lines of a 2-D batch, or of groups, of ordinary numbers.

    None for anything that needs more care, or an error.
    """
    if type(y) is not np.ndarray or type(axis) is not int:
        return None
    shape, log, skip_nan = y.shape, recipe.log, recipe.nan_policy == "omit"
    if not -len(shape) <= axis < len(shape) == (2 if by is None else 1):
        return None
    if shape[axis] < 2 or not 0 < y.size <= (2 * SHORT if by is None else SHORT):
        return None
    along, kernels = axis in (-1, len(shape) - 1), select(y.size)
    if by is None and shape[not along] == 1 and weights is None:  # a batch of one
        table = np.zeros((LINE_FIELDS, 1))
        one = x.ravel() if type(x) is np.ndarray and x.shape == shape else x
        if add_series(table[:, 0], one, y.ravel(), None, recipe, kernels):
            return Summary(Lines(table))
    xs, ys = _floats(x, shape, along, log == "xy"), _floats(y, shape, along, log != "")
    ws = None if weights is None else _floats(weights, shape, along, False)
    if xs is None or ys is None or (weights is not None and (ws is None or not ws.min() >= 0)):
        return None

    if by is None:
        lines = Lines(np.zeros((LINE_FIELDS, shape[not along])))
        fold = kernels.fold_along if along else kernels.fold_across
        verdict, summary = fold(xs, ys, ws, skip_nan, lines.table), Summary(lines)
    else:
        codes, offset, labels = Labels(by, "by", len(y)).encode(slice(0, len(y)), kernels)
        lines = Lines(np.empty((LINE_FIELDS, len(labels))))
        sums = np.zeros((len(labels), SUM_FIELDS))
        verdict = settle_rows((xs, ys, ws, skip_nan, codes, offset), sums, lines.table, kernels)
        summary = with_rows(lines, labels, sums)
    exact = not log and xs is x and ys is y
    return None if verdict or not (exact or _is_sharp(lines, x, y, log)) else summary


def _is_sharp(lines: Lines, x: np.ndarray, y: np.ndarray, log: str) -> bool:
    """Whether no rounding of logarithms or of long integers shows in the lines."""
    table = lines.table
    for axis, (mean, values) in enumerate(((X, x), (Y, y))):
        if "xy"[axis] in log:
            if is_narrow(table[mean], lines.squares(axis), table[WEIGHT]).any():
                return False
        elif values.dtype.kind != "f" and (abs(table[mean]) >= EXACT_INTEGERS / 2).any():
            return False
    return True


def _floats(values: Any, shape: tuple[int, ...], along: bool, log: bool) -> np.ndarray | None:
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
        return values  # type: ignore[no-any-return]
    if len(shape) == 2 and values.shape == (shape[along],):
        strides = (0, values.itemsize) if along else (values.itemsize, 0)
        return np.ndarray(shape, values.dtype, values, 0, strides)
    return None
