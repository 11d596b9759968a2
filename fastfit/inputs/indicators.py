"""A frame's text and categorical columns as indicators, which are made a chunk at a time."""

from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs import frames
from fastfit.inputs.columns import Column
from fastfit.inputs.frames import Content, Native, is_a
from fastfit.inputs.labels import NO_LABEL, UNKNOWN_LABEL, Labels, join_labels
from fastfit.inputs.objects import is_missing
from fastfit.inputs.pieces import LazyColumn
from fastfit.inputs.source import Source
from fastfit.typing import Flags

Levels = Mapping[str, np.ndarray]  # of each such column; the first level has no indicator

_ROWS = 1 << 18  # whose codes are found at a time


class Indicators(LazyColumn):
    """A block (n, levels - 1). A row without a label counts as NaN."""

    def __init__(self, native: object, title: str, levels: np.ndarray, strict: bool) -> None:
        """If `strict`, any other level is an error, and else it counts as NaN too."""
        n = len(native)  # type: ignore[arg-type]
        self.starts, self.kind, self.shape = [0, n], "numbers", (n, len(levels) - 1)
        self.labels, self._title, self._strict = Labels(native, title, n), title, strict
        self._order = np.argsort(levels, kind="stable")
        self._sorted = levels[self._order]

    def numbers(self, rows: slice) -> np.ndarray:
        """The place of each row's label among the levels; negative if it has none."""
        unknown = (
            f"{self._title} has the level {{}}, which the fit has not seen: leave that row out"
        )
        places = self.labels.among(self._sorted, rows, unknown if self._strict else None)
        return np.append(self._order, [UNKNOWN_LABEL, NO_LABEL]).take(places)

    def rows(self, rows: slice) -> Column:
        numbers = self.numbers(rows)
        values, missing = (numbers == np.arange(1, len(self._order))[:, None]).T, numbers < 0
        nulls = np.broadcast_to(missing[:, None], values.shape) if missing.any() else None
        return Column(values, nulls=nulls)


def find_levels(X: object, within: Source | None = None, title: str = "X") -> Levels:
    """The levels that occur, sorted, or in the order that their type declares.

    Given a source made of X, only in the rows that count in it.
    """
    found = {}
    for name, given in (frames.named_columns(X, title) or {} if _may_hold_text(X) else {}).items():
        column: Native = frames.native_column(given, title)
        if not _holds_levels(column):
            continue
        labels = Labels(column, own := f"column {name!r} of {title}", len(column))
        parts = (_present(labels, *rows) for rows in _counted_rows(within, len(column)))
        levels = reduce(lambda a, b: join_labels(a, b)[0], parts)
        if len(levels) < 2:
            raise ValueError(
                f"{own} has {'only one' if len(levels) else 'no'} level"
                f"{' in the rows that count' * (within is not None)}: drop it"
            )
        if is_a(frames.type_of(column), "polars", "Enum") or frames.is_pandas(column):
            declared = column.dtype.categories
            order = Labels(declared, name, len(declared)).among(levels, slice(None))
            levels = levels[order[order >= 0]]
        found[name] = levels
    return found


def _may_hold_text(X: object) -> bool:
    """Cheaply, as pandas is slow to hand out columns, and most frames hold only numbers."""
    if is_a(X, "pandas", "DataFrame"):
        return any(dtype.kind not in "fiub" for dtype in frames.column_types(X))
    return frames.is_table(X)


def _holds_levels(column: Native) -> bool:
    if isinstance(column, np.ndarray):
        labels = (label for label in column if not is_missing(label))
        return column.dtype == object and isinstance(next(labels, None), str)
    return len(column) > 0 and frames.content_of(column) in (Content.TEXT, Content.CATEGORIES)


def _counted_rows(source: Source | None, n: int) -> Iterator[tuple[slice, Flags | slice]]:
    """Slices of the rows, and which of them count in any member."""
    if source is None:
        yield from ((rows, slice(None)) for rows in split(n, _ROWS))
        return
    most = max(4 * _ROWS // source.p, 1)
    for place in source.places(max(most // n, 1), most):
        counted = source.chunk(place).counted()
        yield place.rows, np.asarray(counted.reshape(-1, counted.shape[-1]).any(axis=0))


def _present(labels: Labels, rows: slice, counted: Flags | slice) -> np.ndarray:
    codes = labels.encode(rows, select(0))
    counts = np.bincount(codes.places()[counted] + 1, minlength=len(codes.labels) + 1)
    return np.asarray(codes.labels[counts[1:] > 0])
