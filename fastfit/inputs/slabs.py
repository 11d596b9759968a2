"""Long frame columns that NumPy cannot view whole, as slabs of rows that it can, or copies cheaply.

A frame read from a file lies in many pieces, and a column with nulls has no NaN in their places.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs.frames import array_viewer, is_a, is_one_block, is_table

SHORTEST, LONGEST = 1 << 16, 1 << 19  # rows: worth a call of their own; cheap to copy
SHORT_PIECE = 4096  # rows: with fewer, handling a piece of a column costs more than reading it


def row_slabs(given: Sequence[Any], shortest: int = SHORTEST) -> list[slice] | None:
    """Slabs for columns and tables of one length, or None where they are best read whole.

    Slabs end where pieces do, unless that would make them shorter than `shortest`.
    """
    ends = {end for value in given for end in _piece_ends(value)}
    length = max(ends, default=0)
    if length <= 2 * shortest or not all(has_rows(value, length) for value in given):
        return None
    cuts = [0]
    for end in sorted(ends):
        if end - cuts[-1] >= shortest or end == length:
            cuts.append(end)
    slabs, longest = [], max(LONGEST, 2 * shortest)
    for start, stop in pairwise(cuts):
        if stop - start <= longest:
            slabs.append(slice(start, stop))
        else:
            slabs += [slice(start + r.start, start + r.stop) for r in split(stop - start, longest)]
    return slabs


def table_slabs(given: Sequence[Any]) -> list[slice] | None:
    """Slabs for arguments of one length, if one is a large frame that NumPy cannot view whole."""
    frames = [one for one in given if is_table(one) and math.prod(one.shape) > 4 * LONGEST]
    if all(is_one_block(frame) for frame in frames):
        return None
    length, width = frames[0].shape
    if length <= SHORT_PIECE or not all(has_rows(value, length) for value in given):
        return None
    return split(length, max(2 * LONGEST // width, SHORT_PIECE))


def rows_of(value: Any, rows: slice) -> Any:
    """A slab of a column or table, without a copy."""
    if value is None:
        return None
    return value.iloc[rows] if hasattr(type(value), "iloc") else value[rows]


def viewed(value: Any) -> Any:
    """A stand-in for a column of numbers in pieces, whose slabs are arrays at a tenth of the cost.

    Anything else comes back as it is.
    """
    if is_a(value, "polars", "Series") and not value.null_count():
        pieces = value.get_chunks()
    elif is_a(value, "pyarrow", "ChunkedArray") and not value.null_count:
        pieces = value.chunks
    else:
        return value
    if not 0 < len(pieces) * SHORT_PIECE <= len(value):
        return value
    view = array_viewer(pieces[0])
    return value if view is None else _Pieces(list(map(view, pieces)))


class _Pieces:
    def __init__(self, arrays: list[np.ndarray]) -> None:
        self.arrays, self.starts = arrays, [0, *accumulate(map(len, arrays))]

    def __getitem__(self, rows: slice) -> np.ndarray:
        """Some rows, at least one: a view, unless they lie in several pieces."""
        arrays, starts = self.arrays, self.starts
        first = bisect_right(starts, rows.start) - 1
        if rows.stop <= starts[first + 1]:
            return arrays[first][rows.start - starts[first] : rows.stop - starts[first]]
        pieces = range(first, bisect_left(starts, rows.stop, hi=len(arrays)))
        return np.concatenate(
            [arrays[k][max(rows.start - starts[k], 0) : rows.stop - starts[k]] for k in pieces]
        )


def has_rows(value: Any, length: int) -> bool:
    """Whether it is absent, or an array or frame of so many rows."""
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return len(value) == length
    library = type(value).__module__.partition(".")[0]
    known = library in ("numpy", "pandas", "polars", "pyarrow")
    return value is None or (known and getattr(value, "shape", ())[:1] == (length,))


def _piece_ends(value: Any) -> list[int]:
    """Where the pieces of a column end, if it has several or has nulls; else nothing."""
    if value is None or type(value) is np.ndarray:
        return []
    if is_a(value, "polars", "Series"):
        lengths, nulls = value.chunk_lengths(), value.null_count()
    elif is_a(value, "pyarrow", "Array", "ChunkedArray"):
        lengths, nulls = list(map(len, getattr(value, "chunks", [value]))), value.null_count
    elif is_a(value, "pandas", "Series") and hasattr(value.dtype, "numpy_dtype"):  # nullable
        lengths, nulls = [len(value)], True
    elif is_a(value, "polars", "DataFrame"):
        return [end for column in value.iter_columns() for end in _piece_ends(column)]
    elif is_a(value, "pyarrow", "Table", "RecordBatch"):
        return [end for column in value.columns for end in _piece_ends(column)]
    else:
        return []
    return list(accumulate(lengths)) if len(lengths) > 1 or nulls else []
