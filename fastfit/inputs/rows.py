"""A table of rows by columns, read chunk by chunk."""

import math
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, KERNEL_TYPES, Column
from fastfit.inputs.labels import Labels
from fastfit.inputs.tiling import compact, expanded

Names = tuple[str, ...] | None

_BARE_TYPES = (*KERNEL_TYPES, np.dtype(np.int64))


class Chunk(NamedTuple):
    """Some rows of b members, as floats. The columns are those of x, then those of y."""

    x: np.ndarray  # (b, rows, p - q), float32 or float64
    y: np.ndarray = np.empty((0, 0, 0))  # (b, rows, q), float64, or empty
    weights: np.ndarray | None = None  # (b, rows): weight times frequency, 0 for a skipped row
    counts: np.ndarray | None = None  # (b, rows): the frequency, 0 for a skipped row

    def joined(self) -> np.ndarray:
        return np.concatenate([self.x, self.y], axis=-1) if self.y.size else self.x


class Table(NamedTuple):
    """Checked rows with all that belongs to them. Nothing is copied or converted yet."""

    parts: tuple[Column, ...]  # each (*batch, n, some columns), side by side
    p: int
    names: Names = None
    weights: Column | None = None  # (*batch, n, 1)
    frequencies: Column | None = None  # likewise
    labels: Labels | None = None
    nan_policy: str = "raise"
    title: str = "X"  # for messages
    first_row: int = 0  # likewise: where a slab starts
    picks: tuple[Any, ...] = ()  # likewise: the batch shapes and indices that led to these members

    @property
    def batch(self) -> tuple[int, ...]:
        return self.parts[0].values.shape[:-2]

    @property
    def n(self) -> int:
        return int(self.parts[0].values.shape[-2])

    @property
    def is_direct(self) -> bool:
        """Whether kernels read it where it lies."""
        return len(self.parts) <= 2 and self.parts[0].is_real

    @property
    def is_bare(self) -> bool:
        """Whether it is one array of floats or int64, with nothing else to its rows."""
        nothing = self.weights is self.frequencies is None and self.labels is None
        values, masked, nulls = self.parts[0][:3]
        one = len(self.parts) == 1 and masked is None and nulls is None and values.flags.aligned
        return nothing and one and values.dtype in _BARE_TYPES

    @property
    def is_pair(self) -> bool:
        """Whether it is two separate columns of float64, with nothing else to their rows."""
        return len(self.parts) == 2 and self.labels is None and self._is_columns(np.dtype(float))

    @property
    def lies_apart(self) -> bool:
        """Whether it is long columns of one float type, which kernels read where each one lies."""
        return len(self.parts) > 2 and self._is_columns(self.parts[0].values.dtype)

    def _is_columns(self, dtype: np.dtype) -> bool:
        if self.n < 4096 or self.batch or self.nan_policy == "omit":
            return False
        return self.weights is self.frequencies is None and all(
            part.is_real
            and part.masked is None
            and (part.values.dtype, part.values.shape[1]) == (dtype, 1)
            and part.values.flags.c_contiguous
            for part in self.parts
        )

    def long_integers(self) -> np.ndarray | None:
        """Which columns float64 could round, if any: 64-bit integers, and long doubles too."""
        flags = [p.values.itemsize >= (8 if p.values.dtype.kind in "iu" else 9) for p in self.parts]
        return np.repeat(flags, self._widths()) if any(flags) else None

    def needs_anchor(self, means: np.ndarray) -> np.ndarray | None:
        """Where means (..., p) must come off the values before those are rounded, if anywhere."""
        if (long := self.long_integers()) is None:
            return None
        if all(part.values.itemsize <= 8 for part in self.parts):
            long = long & (np.abs(means) >= EXACT_INTEGERS / 2)
        return long if long.any() else None

    def _widths(self) -> list[int]:
        return [part.values.shape[-1] for part in self.parts]

    def _mapped(self, view: Any, *pick: Any) -> "Table":
        weights, frequencies = (c and c.map(view) for c in (self.weights, self.frequencies))
        parts = tuple(part.map(view) for part in self.parts)
        return Table(
            parts, self.p, self.names, weights, frequencies, *self[5:-1], self.picks + pick
        )

    def members(self, index: tuple[slice, ...]) -> "Table":
        """A part of the batch."""
        if not index:
            return self
        return self._mapped(lambda array: array[index], (self.batch, index))

    def broadcast(self, batch: tuple[int, ...]) -> "Table":
        if batch == self.batch:
            return self
        return self._mapped(lambda array: expanded(array, batch + array.shape[-2:]))

    def beside(self, column: Column, title: str) -> "Table":
        """With one more column (..., n) at the end; the batches broadcast. Names are dropped."""
        table = self.broadcast(np.broadcast_shapes(self.batch, column.values.shape[:-1]))
        parts = (*table.parts, per_row(column, title, table.batch, table.n))
        both = f"{self.title} or {title}"
        return table._replace(parts=parts, p=self.p + 1, names=None, title=both)

    def columns(self, chosen: Any) -> "Table":
        """The columns at a slice or at an array of positions, of an array or of a frame."""
        if len(self.parts) == 1:
            part = self.parts[0].map(lambda array: array[..., chosen])
            return self._replace(parts=(part,), p=part.values.shape[-1], names=None)
        parts = tuple(self.parts[j] for j in np.arange(self.p)[chosen])
        return self._replace(parts=parts, p=len(parts), names=None)

    def matched(self, names: Names, p: int) -> "Table":
        """With the columns that a fit or a state has, by name if both sides have names."""
        if names is None or self.names is None or names == self.names:
            if self.p != p:
                raise ValueError(f"{self.title} must have the same {p} columns, but has {self.p}")
            return self
        return self.columns(positions(self.names, names, self.title))._replace(names=names)

    def cut(self, column: Column, rows: slice) -> Column:
        """Some rows of one of its columns, with a flat batch."""

        def view(array: np.ndarray) -> np.ndarray:
            part = array[..., rows, :]
            return part.reshape(math.prod(part.shape[:-2]), *part.shape[-2:])

        return column.map(view)

    def values(self, rows: slice, anchors: np.ndarray | None = None) -> Chunk:
        """The values alone, minus `anchors` (b, rows or 1, p). Masks are not applied."""
        many = len(self.parts) > 2 and not self.batch and anchors is None
        if many and all(part.nulls is None for part in self.parts):  # the usual frame
            columns = [part.values[rows].T for part in self.parts]
            return Chunk(np.concatenate(columns, dtype=np.float64).T[None])
        parts = [self.cut(part, rows) for part in self.parts]
        if anchors is None:
            floats = (part.reals() for part in parts)
        else:
            ends = pairwise(accumulate(self._widths(), initial=0))
            floats = (c.reals(anchors[..., a:b]) for c, (a, b) in zip(parts, ends, strict=True))
        if len(parts) == 1:
            return Chunk(next(floats))
        if len(parts) == 2:
            return Chunk(next(floats), next(floats).astype(np.float64, copy=False))
        stacked = np.concatenate([part.mT for part in floats], axis=1, dtype=np.float64)
        return Chunk(stacked.mT)

    def masked(self, rows: slice) -> np.ndarray | None:
        """The rows (b, rows) with a masked entry, if anything has a mask."""
        found = None
        for column in (*self.parts, self.weights, self.frequencies):
            if column is not None and column.masked is not None:
                flags = _flagged_rows(self.cut(Column(column.masked), rows).values)
                found = flags if found is None else found | flags
        return found

    def read(self, rows: slice) -> Chunk:
        """The values with the weight and count of each row."""
        chunk, skipped = self.values(rows), self.masked(rows)
        for values in chunk[:2] if self.nan_policy == "omit" else ():
            if values.size and (flags := np.isnan(values)).any():
                flags = _flagged_rows(flags)
                skipped = flags if skipped is None else skipped | flags
        if self.weights is None and self.frequencies is None:
            if skipped is None:
                return chunk
            kept = (~skipped).astype(np.float64)
            return Chunk(chunk.x, chunk.y, kept, kept)
        weights, counts = (
            self._factors(name, rows, skipped) for name in ("weights", "frequencies")
        )
        if counts is not None:
            weights = counts if weights is None else weights * counts
        if weights is not None and weights is not counts:
            counts = (weights != 0) * (1.0 if counts is None else counts)
        return Chunk(chunk.x, chunk.y, weights, counts)

    def _factors(self, name: str, rows: slice, skipped: np.ndarray | None) -> np.ndarray | None:
        if (column := getattr(self, name)) is None:
            return None
        factors = self.cut(column, rows).reals()[..., 0].astype(np.float64, copy=False)
        if skipped is not None:
            factors = np.where(skipped, 0.0, factors)
        own = compact(factors)
        if own.size and not (own.min() >= 0 and own.max() < np.inf):
            if self.nan_policy == "omit":
                factors = np.where(np.isnan(factors), 0.0, factors)
            if (bad := ~(factors >= 0) | np.isinf(factors)).any():
                member, row = np.argwhere(bad)[0]
                place = self.place(member, (rows.start or 0) + row)
                raise ValueError(
                    f"{name} must be finite and not negative, but {place} "
                    f"has {factors[member, row]}: use 0 to leave a row out"
                )
        return factors

    def place(self, member: int, row: int) -> str:
        """A row of a member in the flat batch, as the user counts them."""
        batch = self.picks[0][0] if self.picks else self.batch
        numbers = np.arange(math.prod(batch)).reshape(batch)
        for shape, index in self.picks:
            numbers = expanded(numbers, shape)[index]
        where = tuple(map(int, np.unravel_index(expanded(numbers, self.batch).flat[member], batch)))
        named = f"member {where if len(where) > 1 else where[0]}, " if where else ""
        return f"{named}row {self.first_row + row}"

    def refuse(self, value: Any, member: int, row: int, column: int) -> NoReturn:
        """Raise the error for a value that is not finite."""
        name = self.names[column] if self.names else int(column)
        place = f"{self.place(member, row)}, column {name!r}"
        found, remedy = "infinity", "remove that row"
        if np.isnan(value):
            found, remedy = "NaN", "remove that row, or pass nan_policy='omit' to skip such rows"
        raise ValueError(f"{self.title} contains {found} ({place}): {remedy}")


def per_row(column: Column, title: str, batch: tuple[int, ...], n: int) -> Column:
    shape = column.values.shape
    lengths = zip(reversed(shape[:-1]), reversed(batch), strict=False)
    if (
        shape[-1:] != (n,)
        or len(shape) > len(batch) + 1
        or any(a not in (1, b) for a, b in lengths)
    ):
        allowed = f"({n},)" + (f" or {(*batch, n)}" if batch else "")
        raise ValueError(f"{title} must hold one value per row, with shape {allowed}, not {shape}")
    return column.map(lambda array: expanded(array, (*batch, n))[..., None])


def _flagged_rows(flags: np.ndarray) -> np.ndarray:
    """flags.any(axis=-1), which is slow along short contiguous rows."""
    if not flags.flags.c_contiguous:
        return np.asarray(flags.any(axis=-1))
    rows = np.zeros(flags.shape[:-1], bool)
    rows.reshape(-1)[np.flatnonzero(flags) // flags.shape[-1]] = True
    return rows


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
