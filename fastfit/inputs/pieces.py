"""Long frame columns that NumPy cannot view whole. They become arrays a chunk of rows at a time.

A frame that was read from a file lies in many pieces, and a null has no NaN in its place.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs import frames
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.series import series_column

SHORT_PIECE = 4096  # rows: with fewer, handling a piece of a column costs more than reading it
CHEAP_COPY = 1 << 18  # values: a frame with no more is converted whole


class LazyColumn:
    """A frame's column (n,), or a whole frame as a batch of columns (k, n)."""

    def __init__(self, native: Any, title: str, dates: bool) -> None:
        self._native, self._title, self._dates = native, title, dates
        first = as_column(frames.rows_of(native, slice(0, 1)), title, dates=dates)
        self.kind, self.shape = first.kind, (*first.shape[1:], len(native))
        pieces = [native]
        if not frames.is_table(native) and frames.piece_count(native) > 1:
            pieces = native.chunks if frames.is_arrow(native) else native.get_chunks()
        self.starts = [0, *accumulate(map(len, pieces))]  # and then its length
        # Slicing arrays takes a tenth of the time, where long pieces can be viewed as such.
        self._views: list[Column] = []
        if 1 < len(pieces) <= len(native) / SHORT_PIECE and _can_view(native):
            self._views = [Column(piece.to_numpy(), zoned=first.zoned) for piece in pieces]

    def rows(self, rows: slice) -> Column:
        """At least one row: a view if they lie in one piece without nulls, else a copy."""
        if not self._views or rows.step:
            part = frames.rows_of(self._native, rows)
            return as_column(part, self._title, dates=self._dates).map(np.transpose)
        views, starts = self._views, self.starts
        parts = [
            views[k].values[max(rows.start - starts[k], 0) : rows.stop - starts[k]]
            for k in range(bisect_right(starts, rows.start) - 1, bisect_left(starts, rows.stop))
        ]
        return views[0]._replace(values=parts[0] if len(parts) == 1 else np.concatenate(parts))

    def at(self, index: tuple[slice, ...]) -> Column:
        """As for a `Column`, but always with all its members."""
        return self.rows(index[-1])

    def map(self, view: Callable[[np.ndarray], np.ndarray]) -> Column:
        """As for a `Column`, which it first becomes, whole."""
        return self.rows(slice(0, self.starts[-1])).map(view)


def column_or_lazy(
    value: Any, title: str, dates: bool = False, width: int = 1
) -> Column | LazyColumn:
    """`value` as a column, unless that would copy much. It is one of `width` in a table."""
    if type(value) is np.ndarray:
        return as_column(value, title, dates=dates)
    if frames.is_table(value):
        is_copy = _is_long(value, value.shape[1]) and not frames.is_one_block(value)
        if is_copy and not _may_be_exact(*frames.column_types(value)):
            return LazyColumn(value, title, dates)
    elif (native := frames.native_column(value, title)) is not None:
        is_copy = _is_long(native, width) and _needs_copy(native)
        if is_copy and not _may_be_exact(frames.type_of(native)):
            return LazyColumn(native, title, dates)
        value = series_column(native, title)
    return as_column(value, title, dates=dates)


def _needs_copy(column: frames.Native) -> bool:
    if isinstance(column, np.ndarray):
        return False
    if frames.is_a(column, "pandas.api.extensions", "ExtensionArray"):
        return frames.content_of(column) != "times"  # counting the nulls would take a pass
    return frames.piece_count(column) > 1 or not _can_view(column)


def _can_view(column: frames.Native) -> bool:
    """Whether NumPy can view each piece of a column of Polars or Arrow."""
    is_plain = frames.content_of(column) in ("floats", "integers", "times")
    return is_plain and not frames.null_count(column)


def _is_long(value: Any, width: int) -> bool:
    return len(value) > SHORT_PIECE and len(value) * width > CHEAP_COPY


def _may_be_exact(*types: object) -> bool:
    """Whether there are decimals or objects: only all their rows tell if float64 rounds any."""
    names = " ".join(map(str, types)).lower()
    return any(word in names for word in ("decimal", "int128", "object"))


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
