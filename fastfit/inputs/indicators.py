"""A frame's text and categorical columns as indicators, which are made a chunk at a time."""

from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs.columns import Column
from fastfit.inputs.frames import as_series, is_a, is_table, named_columns
from fastfit.inputs.labels import NO_LABEL, UNKNOWN_LABEL, Labels, join_labels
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


def indicator_names(name: str, levels: np.ndarray) -> list[str]:
    return [f"{name}[{level}]" for level in levels[1:]]


def find_levels(X: object, within: Source | None = None, title: str = "X") -> Levels:
    """The levels that occur, sorted, or in the order that their type declares.

    Given a source made of X, only in the rows that count in it.
    """
    found = {}
    for name, column in (named_columns(X, title) or {} if _may_hold_text(X) else {}).items():
        if (declared := _declared_levels(column)) is not None and len(column):
            labels = Labels(column, f"column {name!r} of {title}", len(column))
            parts = (_present(labels, *rows) for rows in _counted_rows(within, len(column)))
            levels = reduce(lambda a, b: join_labels(a, b)[0], parts)
            if len(levels) < 2:
                raise ValueError(
                    f"column {name!r} of {title} has {'only one' if len(levels) else 'no'} level"
                    f"{' in the rows that count' * (within is not None)}: drop it"
                )
            if len(declared):
                order = Labels(declared, name, len(declared)).among(levels, slice(None))
                levels = levels[order[order >= 0]]
            found[name] = levels
    return found


def _may_hold_text(X: object) -> bool:
    """Cheaply, as most frames hold only numbers."""
    if is_a(X, "pandas", "DataFrame"):
        return any(dtype.kind not in "fiub" for dtype in set(X.dtypes.array))  # type: ignore[attr-defined]
    if is_a(X, "polars", "DataFrame"):
        return not all(dtype.is_numeric() for dtype in X.dtypes)  # type: ignore[attr-defined]
    return is_table(X)


def _declared_levels(column: object) -> np.ndarray | list[object] | None:
    """None for a column of numbers; empty if its type has no order of its own."""
    import narwhals.stable.v2 as nw

    dtype = getattr(column, "dtype", None)
    if is_a(dtype, "pandas", "CategoricalDtype"):
        return column.dtype.categories.to_series().astype(dtype)  # type: ignore[attr-defined, no-any-return]
    if is_a(dtype, "polars", "Enum"):
        return list(column.dtype.categories)  # type: ignore[attr-defined]
    series = as_series(column)
    return [] if series is not None and series.dtype in (nw.String, nw.Categorical) else None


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
