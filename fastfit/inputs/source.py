"""Source: whatever was passed, as checked rows that are handed out chunk by chunk."""

import math
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Labels
from fastfit.inputs.pieces import LazyColumn, cut_at_pieces
from fastfit.inputs.tiling import CHUNK, compact, expanded, tiles
from fastfit.inputs.times import Kind
from fastfit.tidy import Origin
from fastfit.typing import Flags, Floats, NanPolicy

Names = tuple[str, ...] | None
Stored = Column | LazyColumn


class Place(NamedTuple):
    """Where a chunk lies in its source."""

    members: tuple[slice, ...]  # one for each batch axis
    flat: slice  # the same members, counted in C order
    rows: slice


class Source(NamedTuple):
    """A batch of members with n rows each. Nothing has been copied or converted yet.

    An entry of `columns` is one column (*batch, n) or a block of them (*batch, n, k).
    """

    columns: tuple[Stored, ...]
    shape: tuple[int, ...]  # (*batch, n)
    titles: tuple[str, ...]  # for each entry of `columns`, the argument that it came from
    names: Names = None  # of a frame's columns
    weights: Stored | None = None  # (*batch, n): precisions
    frequencies: Stored | None = None  # (*batch, n): how often a row counts
    labels: Labels | None = None  # of the rows, in every member
    nan_policy: NanPolicy = "raise"
    origin: Origin = Origin()
    axes: tuple[int, ...] | None = None  # of pairs: where the user has each axis of `shape`

    @property
    def batch(self) -> tuple[int, ...]:
        return self.shape[:-1]

    @property
    def n(self) -> int:
        return self.shape[-1]

    @property
    def widths(self) -> list[int]:
        ndim = len(self.shape)
        return [shape[-1] if len(shape := column.shape) > ndim else 1 for column in self.columns]

    @property
    def p(self) -> int:
        return sum(self.widths)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple([column.kind for column in self.columns])

    def places(self, members: int, rows: int, multiple: int = 1) -> list[Place]:
        """Places of about so many members and rows at most, in C order.

        They depend on the input alone, never on the threads. Rows start at a `multiple` within
        the pieces of a frame.
        """
        if lazy := self._lazy():
            count = math.prod(self.batch)  # a frame is converted with all its columns
            cuts = cut_at_pieces(lazy, max(rows * min(members, count) // count, 256), multiple)
            members = count
        else:
            cuts = split(self.shape[-1], rows, multiple)
        return [Place(*tile, cut) for tile in tiles(self.shape[:-1], members) for cut in cuts]

    def _lazy(self) -> list[LazyColumn]:
        stored = (*self.columns, self.weights, self.frequencies)
        return [column for column in stored if isinstance(column, LazyColumn)]

    def chunk(self, place: Place | None = None) -> "Chunk":
        """The rows at a place, or all, as arrays: views, but for some columns of frames."""
        rows = slice(0, self.shape[-1]) if place is None else place.rows
        index = (slice(None),) * len(self.batch) if place is None else place.members
        index += (rows,)
        columns = tuple([column.at(index) for column in self.columns])
        weights, frequencies = self.weights, self.frequencies
        return Chunk(
            self,
            rows,
            columns[0].values.shape[: len(self.shape)],
            columns,
            None if weights is None else weights.at(index),
            None if frequencies is None else frequencies.at(index),
        )

    def sample(self) -> "Chunk":
        """A chunk that costs next to nothing, and shows the types of the columns."""
        first = Place((slice(None),) * len(self.batch), slice(None), slice(0, 1))
        return self.chunk(first if self._lazy() else None)

    def map(self, view: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> "Source":
        """With its batch axes sliced, moved, reshaped or broadcast by `view`, into `shape`."""
        weights, frequencies = (c and c.map(view) for c in (self.weights, self.frequencies))
        columns = tuple([column.map(view) for column in self.columns])
        return self._replace(
            columns=columns, shape=shape, weights=weights, frequencies=frequencies, axes=None
        )

    def broadcast(self, batch: tuple[int, ...]) -> "Source":
        """With a larger batch."""
        if batch == self.batch:
            return self
        own = len(self.batch)
        return self.map(lambda array: expanded(array, batch + array.shape[own:]), (*batch, self.n))

    def picked(self, chosen: slice | np.ndarray) -> "Source":
        """Some of the columns of one array, or of one frame."""
        if len(self.columns[0].shape) > len(self.shape):
            (block,) = self.columns
            assert isinstance(block, Column)
            return self._replace(columns=(block.map(lambda a: a[..., chosen]),), names=None)
        columns = tuple(self.columns[j] for j in np.arange(len(self.columns))[chosen])
        return self._replace(columns=columns, titles=self.titles[: len(columns)], names=None)

    def matched(self, names: Names, p: int) -> "Source":
        """With the columns that a fit or a state has, by name if both sides have names."""
        title = self.titles[0]
        if names is None or self.names is None or names == self.names:
            if self.p != p:
                raise ValueError(f"{title} must have the same {p} columns, but has {self.p}")
            return self
        return self.picked(positions(self.names, names, title))._replace(names=names)

    def refuse(
        self,
        is_bad: Callable[[np.ndarray], Flags],
        remedy: str,
        titles: Collection[str] | None = None,
    ) -> None:
        """Raise an error if rows that count have values that are bad, with the first of them.

        Passes over the data look for faults only cheaply, and leave finding the place to this.
        `titles` limits the search to some arguments.
        """
        rows, count, first = max(4 * CHUNK // self.p, 256), 0, ""
        for place in self.places(max(rows // max(self.n, 1), 1), rows):
            chunk, kept = self.chunk(place), None
            for title, start, column in chunk.titled():
                if titles is not None and title not in titles:
                    continue
                values = column.reals()
                values = values if values.ndim > len(self.shape) else values[..., None]
                if not (bad := is_bad(values)).any():
                    continue
                kept = chunk.counted() if kept is None else kept
                count += int(np.count_nonzero(bad := bad & kept[..., None]))
                if count and not first:
                    *at, j = map(int, np.unravel_index(bad.argmax(), bad.shape))
                    is_table = title == self.titles[0] and self.axes is None
                    found = str(values[*at, j]).replace("nan", "NaN").replace("inf", "infinity")
                    where = self.where(place, at, start + j if is_table else None)
                    first, titles = f"{title} contains {found} ({where})", [title]
        if count:
            raise ValueError(f"{first}{f', and {count - 1} more' * (count > 1)}: {remedy}")

    def refuse_nonfinite(self, infinity: bool = True) -> None:
        """Raise an error for NaN if the policy says so, and for infinity unless it propagates."""
        if self.nan_policy == "raise":
            self.refuse(np.isnan, "remove that row, or pass nan_policy='omit' to skip such rows")
        if infinity and self.nan_policy != "propagate":
            self.refuse(np.isinf, "remove that row, or mask it")

    def where(self, place: Place, at: Sequence[int], column: int | None = None) -> str:
        """In the user's terms, the row of the chunk at `place` that has the index `at` in it."""
        starts = [cut.start or 0 for cut in (*place.members, place.rows)]
        *member, row = map(operator.add, starts, at)
        if self.axes is not None and member:
            index = dict(zip(self.axes, (*member, row), strict=True))
            return f"index {', '.join(str(index[axis]) for axis in sorted(index))}"
        words = [f"member {tuple(member) if len(member) > 1 else member[0]}"] if member else []
        words.append(f"row {row}")
        if column is not None:
            words.append(f"column {self.names[column] if self.names else column!r}")
        return ", ".join(words)


class Chunk(NamedTuple):
    """Some rows of some members of a source, few enough to convert."""

    source: Source
    rows: slice
    shape: tuple[int, ...]  # (*some of the batch, rows)
    columns: tuple[Column, ...]
    weights: Column | None
    frequencies: Column | None

    def titled(self) -> Iterator[tuple[str, int, Column]]:
        """Each array with the name of its argument, and the number of its first column."""
        firsts = accumulate(self.source.widths, initial=0)
        yield from zip(self.source.titles, firsts, self.columns, strict=False)
        for title, column in (("weights", self.weights), ("frequencies", self.frequencies)):
            if column is not None:
                yield title, 0, column

    def masked(self) -> Flags | None:
        """The rows with a masked entry, in a shape that broadcasts, if anything has a mask."""
        masks = [
            self._by_row(compact(column.masked))
            for column in (*self.columns, self.weights, self.frequencies)
            if column is not None and column.masked is not None
        ]
        return reduce(operator.or_, masks) if masks else None

    def kept(self) -> Flags:
        """The rows that count: not masked, of a weight other than 0, and not omitted for NaN."""
        masked = self.masked()
        kept = np.ones(self.shape, bool) if masked is None else ~expanded(masked, self.shape)
        factors = [column for column in (self.weights, self.frequencies) if column is not None]
        for column in factors:
            kept &= column.reals() != 0
        for column in (*self.columns, *factors) if self.source.nan_policy == "omit" else ():
            kept &= ~self._by_row(np.isnan(column.reals()))
        return kept

    def counted(self) -> Flags:
        """The rows that are kept and, where there are groups, have a label."""
        if (labels := self.source.labels) is None:
            return self.kept()
        return self.kept() & (labels.encode(self.rows, select(0)).places() >= 0)

    def factors(self, skipped: Flags | None) -> tuple[Floats | None, Floats | None]:
        """Each row's weight times frequency, and its count; both 0 if `skipped`. None is all 1."""
        if self.weights is None and self.frequencies is None:
            kept = None if skipped is None else (~expanded(skipped, self.shape)).astype(np.float64)
            return kept, kept
        weights, counts = (self._checked(c, skipped) for c in (self.weights, self.frequencies))
        if weights is None:
            return counts, counts
        weights = weights if counts is None else weights * counts
        return weights, (weights != 0) * (1.0 if counts is None else counts)

    def _checked(self, column: Column | None, skipped: Flags | None) -> Floats | None:
        if column is None:
            return None
        factors = column.reals().astype(np.float64, copy=False)
        factors = factors if skipped is None else np.where(skipped, 0.0, factors)
        own = compact(factors)
        if own.size and not (own.min() >= 0 and own.max() < np.inf):
            if self.source.nan_policy == "omit":
                factors = np.where(np.isnan(factors), 0.0, factors)
            if (bad := _is_no_factor(factors)).any():
                remedy = "it must be finite and not negative; 0 leaves a row out"
                self.source.refuse(_is_no_factor, remedy, ("weights", "frequencies"))
                factors = np.where(bad, 0.0, factors)  # in rows that do not count
        return factors

    def _by_row(self, flags: Flags) -> Flags:
        """Whether any flag of a row is set. NumPy's `any` is slow along short contiguous rows."""
        if flags.ndim == len(self.shape):
            return flags
        if not flags.flags.c_contiguous:
            return np.asarray(flags.any(axis=-1))
        rows = np.zeros(flags.shape[:-1], bool)
        rows.reshape(-1)[np.flatnonzero(flags) // flags.shape[-1]] = True
        return rows


def _is_no_factor(values: np.ndarray) -> Flags:
    return np.asarray(~(values >= 0) | np.isinf(values))


def positions(given: tuple[str, ...], wanted: tuple[str, ...], title: str) -> np.ndarray:
    """Where each wanted name is among the given ones, which must be the same set."""
    places = {name: place for place, name in enumerate(given)}
    if places.keys() != set(wanted):
        faults = {
            "lacks": set(wanted) - places.keys(),
            "has the extra": places.keys() - set(wanted),
        }
        found = " and ".join(f"{verb} columns {sorted(s)[:10]}" for verb, s in faults.items() if s)
        raise ValueError(f"{title} {found}: select the same columns as before")
    return np.array([places[name] for name in wanted])
