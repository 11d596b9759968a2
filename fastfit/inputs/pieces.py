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
from fastfit.inputs.frames import array_viewer, is_a, is_one_block, is_table, type_of

SHORT_PIECE = 4096  # rows: with fewer, handling a piece of a column costs more than reading it
CHEAP_COPY = 1 << 18  # values: a frame with no more is converted whole


class LazyColumn:
    """A frame's column (n,), or a whole frame as a batch of columns (k, n)."""

    def __init__(self, native: Any, title: str, dates: bool) -> None:
        self._native, self._title, self._dates = native, title, dates
        first = as_column(rows_of(native, slice(0, 1)), title, dates=dates)
        self.kind, self.shape = first.kind, (*first.shape[1:], len(native))
        pieces = _pieces(native)
        self.starts = [0, *accumulate(map(len, pieces))]  # and then its length
        # Slicing arrays takes a tenth of the time, where long pieces can be viewed as such.
        view = None if _layout(native)[1] else array_viewer(native)
        self._views: list[Column] = []
        if view and len(pieces) * SHORT_PIECE <= len(native):
            self._views = [Column(view(piece), zoned=first.zoned) for piece in pieces]

    def rows(self, rows: slice) -> Column:
        """At least one row: a view if they lie in one piece without nulls, else a copy."""
        if not self._views or rows.step:
            column = as_column(rows_of(self._native, rows), self._title, dates=self._dates)
            return column.map(np.transpose)
        views, starts = self._views, self.starts
        parts = [
            views[k].values[max(rows.start - starts[k], 0) : rows.stop - starts[k]]
            for k in range(bisect_right(starts, rows.start) - 1, bisect_left(starts, rows.stop))
        ]
        return views[0]._replace(values=parts[0] if len(parts) == 1 else np.concatenate(parts))


def column_or_lazy(
    value: Any, title: str, *, dates: bool = False, width: int = 1
) -> Column | LazyColumn:
    """`value` as a column, unless that would copy much. It is one of `width` in a table."""
    if type(value) is not np.ndarray and _needs_copy(value) and len(value) > SHORT_PIECE:
        size = width * math.prod(getattr(value, "shape", [len(value)]))
        if size > CHEAP_COPY and not _may_be_exact(value):
            return LazyColumn(value, title, dates)
    return as_column(value, title, dates=dates)


def rows_of(native: Any, rows: slice | np.ndarray) -> Any:
    """Some rows of a frame or of its column, by position."""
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
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        types = value.schema.types
    else:
        types = value.dtypes if is_table(value) else [type_of(value)]
    names = " ".join(map(str, set(types))).lower()
    return any(word in names for word in ("decimal", "int128", "object"))


def _needs_copy(value: object) -> bool:
    """Whether it is a frame, or a column of one, that NumPy cannot view whole."""
    if is_table(value):
        return not is_one_block(value)
    pieces, nulls = _layout(value)
    is_column = pieces > 0 or is_a(value, "pandas", "Series")
    return is_column and (pieces > 1 or nulls > 0 or not array_viewer(value))


def _layout(value: Any) -> tuple[int, int]:
    """How many pieces and nulls a column of Polars or Arrow has. Anything else has none."""
    if is_a(value, "polars", "Series"):
        return value.n_chunks(), value.null_count()
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return getattr(value, "num_chunks", 1), value.null_count
    return 0, 0


def _pieces(value: Any) -> list[Any]:
    if _layout(value)[0] < 2:
        return [value]
    return list(value.get_chunks() if is_a(value, "polars", "Series") else value.chunks)
