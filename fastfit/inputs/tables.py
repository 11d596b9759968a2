"""Make a checked table of X, an array (..., n, p) or a frame, and of what goes with its rows."""

from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.labels import Labels
from fastfit.inputs.rows import Names, Table, per_row

_SLAB = 1 << 22  # values


def as_table(
    X: Any,
    *,
    weights: Any = None,
    frequencies: Any = None,
    by: Any = None,
    nan_policy: str = "raise",
    title: str = "X",
    by_title: str = "by",
) -> Table:
    """Check X, and what is given per row: 1-D, or with batch axes that broadcast to X's.

    A table is returned as it is.
    """
    if isinstance(X, Table):
        return X
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    parts, names = ((as_column(X, title),), None) if type(X) is np.ndarray else _parts(X, title)
    shape = parts[0].values.shape
    if len(shape) < 2 or not shape[-1]:
        remedy = f"; for one column, pass {title}[:, None]" if len(shape) == 1 else ""
        raise ValueError(
            f"{title} must have rows and at least one column, as in (..., n, p), "
            f"but has shape {shape}{remedy}"
        )
    batch, n = shape[:-2], shape[-2]
    if weights is not None:
        weights = per_row(as_column(weights, "weights"), "weights", batch, n)
    if frequencies is not None:
        frequencies = per_row(as_column(frequencies, "frequencies"), "frequencies", batch, n)
    labels = None if by is None else Labels(by, by_title, n)
    p = shape[-1] * len(parts)
    return Table(parts, p, names, weights, frequencies, labels, nan_policy, title)


def _parts(X: Any, title: str) -> tuple[tuple[Column, ...], Names]:
    from fastfit.inputs.frames import frame_block, frame_columns

    if block := frame_block(X, title):
        return (block[0],), block[1]
    columns = frame_columns(X, title)
    if columns is None:
        return (as_column(X, title),), None
    return tuple(c.map(lambda array: array[:, None]) for c in columns.values()), tuple(columns)


def frame_slabs(X: Any, *columns: Any) -> list[slice] | None:
    """Slabs of rows, for a long frame that would otherwise be copied whole."""
    if type(X) is np.ndarray or len(getattr(X, "shape", ())) != 2 or not hasattr(type(X), "schema"):
        return None
    from fastfit.inputs.slabs import SHORTEST, has_rows, row_slabs

    (n, p), most = X.shape, _SLAB // max(X.shape[1], 1)
    if n * p <= _SLAB or n <= p or not all(has_rows(column, n) for column in columns):
        return None
    slabs = row_slabs([X], min(SHORTEST, most // 2))
    return slabs and [
        slice(slab.start + part.start, slab.start + part.stop)
        for slab in slabs
        for part in split(slab.stop - slab.start, max(most, p))
    ]
