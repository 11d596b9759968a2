"""Long frame columns that NumPy cannot view whole. They become arrays a chunk of rows at a time.

A frame that was read from a file lies in many pieces, and a null has no NaN in its place.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs import frames
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import Content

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
    if type(value) is not np.ndarray:
        native = value if frames.is_table(value) else frames.native_column(value, title)
        if native is not None and len(native) > SHORT_PIECE and _is_large_copy(native, width):
            return LazyColumn(native, title, dates)
    return as_column(value, title, dates=dates)


def _is_large_copy(native: Any, width: int) -> bool:
    """Not of decimals or objects: only all their rows tell if float64 would round any."""
    is_table = frames.is_table(native)
    size = len(native) * (native.shape[1] if is_table else width)
    if size <= CHEAP_COPY or isinstance(native, np.ndarray):
        return False
    types = frames.column_types(native) if is_table else [frames.type_of(native)]
    if re.search("decimal|int128|object", " ".join(map(str, types)).lower()):
        return False
    if is_table:
        return frames.one_block(native) is None
    return frames.piece_count(native) > 1 or not _can_view(native)


def _can_view(column: frames.Native) -> bool:
    """Whether NumPy can view each of its pieces."""
    content = frames.content_of(column)
    if frames.is_pandas(column):  # its other types have a mask, which would take a pass
        return content is Content.TIMES
    is_plain = content in (Content.FLOATS, Content.INTEGERS, Content.TIMES)
    return is_plain and not frames.null_count(column)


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
