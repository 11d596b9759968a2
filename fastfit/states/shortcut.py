"""One plain series goes straight to its kernel: planning would cost ten times the sums."""

from typing import Any

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, KERNEL_TYPES
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels import select
from fastfit.kernels.contract.pairs import LINE_FIELDS, WEIGHT, X, Y
from fastfit.states.coordinates import Recipe, is_narrow
from fastfit.states.lines import Lines


def plain_lines(x: Any, y: Any, weights: Any, recipe: Recipe) -> Lines | None:
    """The line of short 1-D arrays of ordinary numbers; None for anything that needs more care."""
    if type(x) is not np.ndarray or x.ndim != 1:
        return None
    shape, log = x.shape, recipe.log
    xs, ys = _row(x, shape, log == "xy"), _row(y, shape, log != "")
    ws = None if weights is None else _row(weights, shape, False)
    if xs is None or ys is None or (weights is not None and (ws is None or not ws.min() >= 0)):
        return None
    table = np.zeros((LINE_FIELDS, 1))
    if select(shape[0]).fold_along(xs, ys, ws, recipe.nan_policy == "omit", table):
        return None
    lines = Lines(table[:, 0])
    if log or x.dtype.kind != "f" or y.dtype.kind != "f":
        for axis, mean in enumerate(lines.table[X : Y + 1 : Y - X].tolist()):
            if abs(mean) >= EXACT_INTEGERS / 2:
                return None
            if "xy"[axis] in log and is_narrow(mean, lines.squares(axis), lines.table[WEIGHT]):
                return None
    return lines


def _row(values: Any, shape: tuple[int, ...], log: bool) -> np.ndarray | None:
    if type(values) is not np.ndarray or values.shape != shape:
        return None
    if not log and values.dtype in KERNEL_TYPES and (flags := values.flags).forc and flags.aligned:
        return values[None] if 0 < shape[0] <= 8 * CHUNK else None
    if values.dtype.kind not in "fiub" or values.itemsize > 8 or not 0 < shape[0] <= 2 * CHUNK:
        return None
    if log:
        return np.log(values[None], dtype=np.float64) if values.min() > 0 else None
    return values[None].astype(np.float64)
