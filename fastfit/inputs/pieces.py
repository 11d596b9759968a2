"""Long frame columns that NumPy cannot view whole. They become arrays a chunk of rows at a time.

A frame that was read from a file lies in many pieces, and a null has no NaN in its place.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import array_viewer, is_a, is_one_block, is_table

SHORT_PIECE = 4096  # rows: with fewer, handling a piece of a column costs more than reading it
CHEAP_COPY = 1 << 18  # values: a frame with no more is converted whole


class LazyColumn:
    """A frame's column (n,), or a whole frame as a batch of columns (k, n)."""

    def __init__(self, native: Any, title: str, dates: bool, starts: list[int]) -> None:
        self._native, self._title, self._dates = native, title, dates
        self.starts = starts  # of its pieces, and then its length
        as_column(rows_of(native, slice(0, 1)), title, dates=dates)  # checks the type
        self._views = _views(native)
        first = self.rows(slice(0, 1))
        self.kind = first.kind
        self.shape = (*first.shape[:-1], len(native))

    def rows(self, rows: slice) -> Column:
        """At least one row: a view if they lie in one piece without nulls, else a copy."""
        if self._views is None or rows.step:
            column = as_column(rows_of(self._native, rows), self._title, dates=self._dates)
            return column.map(np.transpose)
        views, starts = self._views, self.starts
        parts = [
            views[k].values[max(rows.start - starts[k], 0) : rows.stop - starts[k]]
            for k in range(bisect_right(starts, rows.start) - 1, bisect_left(starts, rows.stop))
        ]
        return views[0]._replace(values=parts[0] if len(parts) == 1 else np.concatenate(parts))


def column_or_lazy(
    value: object, title: str, *, dates: bool = False, width: int = 1
) -> Column | LazyColumn:
    """`value` as a column, unless that would copy much. It is one of `width` in a table."""
    if type(value) is not np.ndarray and (starts := _piece_starts(value)):
        size = width * starts[-1] * math.prod(getattr(value, "shape", ())[1:])
        if starts[-1] > SHORT_PIECE and size > CHEAP_COPY and not _may_be_exact(value):
            return LazyColumn(value, title, dates, starts)
    return as_column(value, title, dates=dates)


def rows_of(native: Any, rows: slice) -> Any:
    """Some rows of a frame or of its column, without a copy."""
    return native.iloc[rows] if hasattr(type(native), "iloc") else native[rows]


def cut_at_pieces(columns: Iterable[LazyColumn], most: int, multiple: int) -> list[slice]:
    """Slices of about `most` rows at most, which end where pieces do unless those are short."""
    *inner, length = sorted({start for column in columns for start in column.starts})
    cuts = [0]
    for start in inner:
        if start - cuts[-1] >= max(min(most, CHEAP_COPY) // 4, 1):
            cuts.append(start)
    return [
        slice(start + part.start, start + part.stop)
        for start, stop in pairwise([*cuts, length])
        for part in split(stop - start, most, multiple)
    ]


def _may_be_exact(value: Any) -> bool:
    """Whether it holds decimals or objects: only all their rows tell if float64 would round any."""
    if is_table(value):
        types = (
            value.schema.types if is_a(value, "pyarrow", "Table", "RecordBatch") else value.dtypes
        )
    else:
        types = [value.type if is_a(value, "pyarrow", "Array", "ChunkedArray") else value.dtype]
    names = " ".join(map(str, set(types))).lower()
    return any(word in names for word in ("decimal", "int128", "object"))


def _pieces(value: Any) -> tuple[list[Any], int] | None:
    """The pieces of a Polars or Arrow column, and its number of nulls."""
    if is_a(value, "polars", "Series"):
        return value.get_chunks() if value.n_chunks() > 1 else [value], value.null_count()
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return getattr(value, "chunks", [value]), value.null_count
    return None


def _piece_starts(value: Any) -> list[int]:
    """Where its pieces start, and its length; nothing if NumPy can view it whole."""
    if is_table(value):
        return [] if is_one_block(value) else [0, len(value)]
    if is_a(value, "pandas", "Series"):
        return [] if array_viewer(value) else [0, len(value)]
    if (found := _pieces(value)) is None:
        return []
    pieces, nulls = found
    if len(pieces) == 1 and not nulls and array_viewer(value):
        return []
    return [0, *accumulate(map(len, pieces))]


def _views(native: Any) -> list[Column] | None:
    """Each piece as an array, if that needs no copy: slicing those takes a tenth of the time."""
    pieces, nulls = _pieces(native) or ([], 0)
    if nulls or not 0 < len(pieces) * SHORT_PIECE <= len(native):
        return None
    if (view := array_viewer(native)) is None:
        return None
    zoned = as_column(pieces[0], "", dates=True).zoned
    return [Column(view(piece), zoned=zoned) for piece in pieces]
