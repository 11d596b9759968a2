"""Pairwise: the state of a stream of rows with gaps."""

import copy
import math
from typing import Self

import numpy as np

from fastfit.backends import split
from fastfit.inputs.arguments import table_source
from fastfit.inputs.labels import pack_labels, unpack_labels
from fastfit.inputs.source import Names, Source, positions
from fastfit.kernels import constants as row
from fastfit.memory import reserve
from fastfit.pickles import versioned
from fastfit.states.archive import FilePath, write_state
from fastfit.states.pairs import PairState
from fastfit.states.pairs.state import MERGED_GROUPS
from fastfit.states.pairwise_pass import Tile, careful_pairs, feed_tiles, refuse
from fastfit.states.scale import choose_scale
from fastfit.typing import Data, Integers, NanPolicy


def one_table(X: Data, weights: Data | None, nan_policy: NanPolicy, title: str = "X") -> Source:
    if isinstance(X, Source):
        return X
    source = table_source(X, weights=weights, nan_policy=nan_policy, title=title)
    if source.batch:
        raise ValueError(
            f"{title} must be one table of rows by columns, but is a batch of shape {source.batch}"
        )
    return source


def triangle_places(i: Integers, j: Integers, p: int) -> Integers:
    """Where the pairs with i <= j come in the upper triangle, row by row."""
    return i * (2 * p - i - 1) // 2 + j


@versioned
class Pairwise:
    """For every pair of columns, the means and centred sums over the rows that both have.

    `update` adds a chunk of rows, in which NaN is a gap, and `a + b` merges two states. `corr` and
    `top_corr` take a state in place of the data. It holds 48 p**2 bytes for p columns.

    Examples
    --------
    >>> state = Pairwise().update([[1, 2], [2, float("nan")]]).update([[3, 5], [4, 4]])
    >>> state.n.tolist()
    [[4, 3], [3, 3]]
    """

    columns: Names = None  # their names, if the state has seen a frame
    _state = PairState.empty(0)  # of the upper triangle; it is never changed in place

    @property
    def _p(self) -> int:
        return math.isqrt(2 * self._state.shape[0])

    def update(self, X: Data, *, weights: Data | None = None) -> Self:
        """Add rows (n, p), and return this state. After an error the state is as it was."""
        source = one_table(X, weights, "omit")
        source = source.matched(self.columns, self._p) if self._p else source
        p, remedy = source.p, "use fewer columns, or corr or top_corr of the data"
        shape = row.LINE_FIELDS, p * (p + 1) // 2
        state = PairState(table := reserve(shape, f"a Pairwise state of {p:,} columns", remedy))

        def summed(tile: Tile) -> tuple[Integers, PairState]:
            """Write the tile's pairs, and return those that need more care."""
            x, y, sums = tile
            if x is y:  # infinity would spoil the stream for good
                refuse(x, sums.x_totals, np.isinf, "remove it, or make it NaN")
            r = np.zeros((1, len(x.shifts), len(y.shifts)))
            tile.finish(1, r)
            i, j = tile.places(np.ones(r.shape[1:], bool))
            places = triangle_places(i + x.span.start, j + y.span.start, p)
            doubtful = r.take(i * r.shape[2] + j) == row.DOUBTFUL
            for some in split(len(i), MERGED_GROUPS):
                found = tile.state(i[some], j[some])
                if (extreme := choose_scale(found.table[[row.X, row.Y, row.WEIGHT]])) is not None:
                    doubtful[some] |= extreme.any(axis=0)  # a later merge would leave the range
                table[:, places[some]] = found.table
            if not doubtful.any():
                return places[:0], PairState.empty(0)
            return places[doubtful], careful_pairs(x, y, i[doubtful], j[doubtful])

        def keep(found: tuple[Integers, PairState]) -> None:
            nonlocal state
            state = state.with_members(*found)

        feed_tiles(source, source, summed, keep)
        self._state = state.merge(self._state) if self._p else state
        self.columns = self.columns or source.names
        return self

    def __add__(self, other: "Pairwise") -> "Pairwise":
        if not isinstance(other, Pairwise):
            return NotImplemented
        if not self._p or not other._p:
            return copy.copy(self if self._p else other)
        if self.columns and other.columns and self.columns != other.columns:
            added = other._reordered(positions(other.columns, self.columns, "the second state"))
        elif self._p != other._p:
            raise ValueError(f"cannot merge states of {self._p} and {other._p} columns")
        else:
            added = other._state.copy()
        both = copy.copy(self)
        both._state, both.columns = added.merge(self._state), self.columns or other.columns
        return both

    def __radd__(self, zero: int) -> "Pairwise":
        """So that sum(states) works."""
        return copy.copy(self) if isinstance(zero, int) and zero == 0 else NotImplemented

    @np.errstate(all="ignore")
    def _reordered(self, order: Integers) -> PairState:
        """A copy with the columns in this order. In some pairs, x and y change places."""
        i, j = (order[places] for places in np.triu_indices(self._p))
        state = self._state.members(triangle_places(np.minimum(i, j), np.maximum(i, j), self._p))
        turned = state.members(places := np.flatnonzero(i > j))
        table, syy = turned.table, turned.squares(1)
        table[[row.X, row.X_LOW, row.Y, row.Y_LOW]] = table[[row.Y, row.Y_LOW, row.X, row.X_LOW]]
        table[row.RSS] = np.where(syy > 0, table[row.RSS] / syy, 1) * table[row.SXX]
        table[row.RAW_SLOPE] = np.where(syy > 0, table[row.RAW_SLOPE] * table[row.SXX] / syy, 0)
        table[row.SXX] = syy
        exponents = None if turned.exponents is None else turned.exponents[[1, 0, 2]]
        return state.with_members(places, PairState(table, exponents))

    def _matrices(self, triangles: np.ndarray) -> np.ndarray:
        """Symmetric (..., p, p), from values for its pairs."""
        matrices, stop = np.empty((*triangles.shape[:-1], p := self._p, p), triangles.dtype), 0
        for i in range(p):
            own = triangles[..., stop : (stop := stop + p - i)]
            matrices[..., i, i:] = matrices[..., i:, i] = own
        return matrices

    @property
    def n(self) -> Integers:
        """(p, p): the number of rows that each pair has."""
        return self._matrices(self._state.table[row.COUNT].astype(np.int64))

    def __repr__(self) -> str:
        return f"<Pairwise: {f'{self._p} columns' if self._p else 'empty'}>"

    def save(self, path: FilePath) -> None:
        """Write the state to `path`, whole or not at all. `fastfit.load` reads it."""
        names = pack_labels(np.array(self.columns, object), "columns") if self.columns else {}
        table, exponents, *_ = self._state
        write_state(path, "Pairwise", {"table": table, "exponents": exponents, **names})

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Pairwise":
        loaded, exponents, names = cls(), arrays.get("exponents"), unpack_labels(arrays, "columns")
        loaded.columns = None if names is None else tuple(names.tolist())
        loaded._state = state = PairState(
            arrays["table"].astype(np.float64, casting="equiv", order="C"),
            None if exponents is None else exponents.astype(np.int32, casting="equiv"),
        )
        p = loaded._p if state.table.ndim == 2 else 0
        shapes = (
            state.table.shape,
            state.all_exponents().shape,
            (p,) if names is None else names.shape,
        )
        if shapes != ((row.LINE_FIELDS, p * (p + 1) // 2), (3, p * (p + 1) // 2), (p,)):
            raise ValueError("its arrays do not fit together")
        return loaded
