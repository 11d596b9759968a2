"""The strongest pairs of columns, found without holding the matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.correlation.matrix import corr
from fastfit.correlation.tables import Method, Tables, pair_keys, pvalues
from fastfit.inputs.checks import real_number, whole_number
from fastfit.inputs.source import Names
from fastfit.kernels.constants import PRESENT, SHARED, R
from fastfit.memory import check_room, reserve
from fastfit.results import Result, lazy
from fastfit.states.pairwise import Pairwise
from fastfit.states.pairwise_pass import Tile, feed_tiles
from fastfit.tidy import Keys, Origin
from fastfit.typing import Data, Floats, Integers, NanPolicy

_Pairs = tuple[Integers, Integers, Floats, Floats]  # row, column, r and n
_ROUNDING = 1e-13  # of r: a column and its copy must reach a threshold of 1


class TopCorrelations(Result):
    """Pairs as flat arrays: by `row`, and within a row from the strongest down."""

    _shown = ("columns", "y_columns", "row", "column", "r", "n", "pvalue")

    row: Integers  # the number of a column of X
    column: Integers  # that of its partner, in Y or in X
    r: Floats
    n: Integers
    columns: Names  # the names that `row` counts
    y_columns: Names  # and those that `column` does

    @lazy
    def pvalue(self) -> Floats:
        """Of the two-sided t test that r is 0. It does not allow for the search."""
        return pvalues(self.r, self.n)

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        keys = pair_keys((self.row, self.column), self.columns, self.y_columns)
        return [keys], {"r": self.r, "n": self.n, "pvalue": self.pvalue}


class _Block(NamedTuple):
    """Part of the matrix, from row `top` and column `left` on."""

    r: Floats
    n: Floats
    top: int = 0
    left: int = 0


class _Best:
    """A heap of the k strongest partners so far, for each of p columns."""

    def __init__(self, p: int, k: int, threshold: float, mutual: bool) -> None:
        what = f"finding {k:,} partners for each of {p:,} columns"
        self.heaps = reserve((3, p, k), what, "lower k", copies=4)
        self.heaps[2] = np.inf
        self.floors, self.mutual = np.full(p, threshold), mutual

    def add(self, block: _Block) -> None:
        if self.heaps.size:
            select(block.r.size).keep_strongest(*block, self.mutual, self.heaps, self.floors)

    def pairs(self) -> _Pairs:
        order = np.lexsort((self.heaps[2], -np.abs(self.heaps[0])))
        r, n, partners = np.take_along_axis(self.heaps, order[None], -1)
        found = partners < np.inf
        return np.nonzero(found)[0], partners[found].astype(np.int64), r[found], n[found]


class _Reaching:
    """All pairs so far that reach a threshold."""

    def __init__(self, threshold: float, mutual: bool) -> None:
        self.threshold, self.mutual = threshold, mutual
        self.parts: list[_Pairs] = []
        self.count = 0

    def add(self, block: _Block) -> None:
        r, n, top, left = block
        strong = (r >= self.threshold) | (r <= -self.threshold)
        strong = np.triu(strong, 1) if self.mutual and top == left else strong
        i, j = np.divmod(np.flatnonzero(strong), r.shape[1])
        self.parts.append((i + top, j + left, r[i, j], n[i, j]))
        self.count += len(i)
        what = f"listing the {self.count:,} pairs so far that reach {self.threshold:g}"
        check_room(10 * self.count, what, "raise the threshold, or give k")

    def pairs(self) -> _Pairs:
        rows, columns, r, n = map(np.concatenate, zip(*self.parts, strict=True))
        self.parts.clear()
        order = np.lexsort((-np.abs(r), rows))  # a row's columns are in order already
        return rows[order], columns[order], r[order], n[order]


def top_corr(
    X: Data | Pairwise,
    Y: Data | None = None,
    *,
    k: int | None = None,
    threshold: float | None = None,
    method: Method = "pearson",
    nan_policy: NanPolicy = "propagate",
    min_count: int = 2,
) -> TopCorrelations:
    """The pairs of largest |r| among those of `corr`, in memory for the result alone.

    Parameters
    ----------
    X, Y, method, nan_policy, min_count
        As in `corr`. A pair whose r is NaN is never listed.
    k : int, optional
        Each column of X gets so many partners, never itself; fewer if it has no more.
    threshold : float from 0 to 1, optional
        The least |r|. Without `k`, every pair that reaches it is listed once.

    Returns
    -------
    TopCorrelations
        With the flat arrays `row`, `column`, `r`, `n` and `pvalue`.

    Examples
    --------
    >>> found = top_corr([[0, 1, 9], [1, 3, 7], [2, 2, 6], [3, 5, 3]], k=1)
    >>> found.column.tolist(), found.r.round(2).tolist()
    ([2, 2, 0], [-0.98, -0.92, -0.98])
    """
    return strongest(X, Y, k, threshold, method, nan_policy, min_count, bool)


def strongest(
    X: Data | Pairwise, Y: Data | None, k: int | None, threshold: float | None, method: Method,
    nan_policy: NanPolicy, min_count: int, advance: Callable[[int], object],
) -> TopCorrelations:  # fmt: skip
    """`top_corr`, which tells `advance` of each number of distinct pairs that it has done."""
    if k is None and threshold is None:
        raise TypeError("top_corr needs k, threshold or both; corr gives every pair")
    floor, mutual = 0.0 if threshold is None else real_number(threshold, "threshold"), Y is None
    if not 0 <= floor <= 1:
        raise ValueError(f"threshold is the least |r|, from 0 to 1, not {threshold!r}")
    floor *= 1 - _ROUNDING

    def collector(p: int, q: int) -> _Best | _Reaching:
        if k is None:
            return _Reaching(floor, mutual)
        return _Best(p, min(whole_number(k, "k"), q - mutual), floor, mutual)

    def finished(tile: Tile) -> _Block:
        x, y, sums = tile
        shape = len(x.shifts), len(y.shifts)
        fields = (
            np.zeros((3, *shape)) if tables.gappy else sums.products[None, : shape[0], : shape[1]]
        )
        tables.finish(tile, fields)
        n = fields[SHARED] if tables.gappy else np.broadcast_to(sums.x_totals[PRESENT, 0], shape)
        return _Block(fields[R], n, x.span.start, y.span.start)

    def add(block: _Block) -> None:
        found.add(block)
        p, q = block.r.shape
        advance(p * (p - 1) // 2 if mutual and block.top == block.left else p * q)

    if isinstance(X, Pairwise):
        whole = corr(X, Y, method=method, min_count=min_count)
        found, names, origin = collector(*whole.r.shape), (X.columns, X.columns), Origin()
        add(_Block(whole.r, whole._fields[SHARED]))
    else:
        tables = Tables.checked(X, Y, method, nan_policy, min_count)
        x, y, *_ = tables
        found, names, origin = collector(x.p, y.p), (x.names, y.names), tables.origin
        tables = tables.scored()
        feed_tiles(tables.x, tables.y, finished, add)
    rows, columns, r, n = found.pairs()
    return TopCorrelations(
        row=rows, column=columns, r=r, n=n.astype(np.int64), columns=names[0], y_columns=names[1],
        _origin=origin,
    )  # fmt: skip
