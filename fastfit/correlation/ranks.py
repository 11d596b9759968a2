"""The ranks of a table's columns, for Spearman's r."""

import numpy as np

from fastfit.backends import parallel_map, select, split
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels.constants import PRESENT, SHARED
from fastfit.states.pairwise_pass import Tile
from fastfit.typing import Floats, Integers

_EXACT_HALVES = 1 << 23  # ranks that float32 holds
_RERANKED = 1 << 22  # rows of pairs in a task


def ranked(source: Source) -> Source:
    """A table of each column's ranks from 1, ties averaged; NaN for gaps, or a spoilt column."""
    if source.nan_policy == "raise":
        source.refuse_nonfinite(infinity=False)
    ranks = np.empty((source.p, source.n), np.float32 if source.n < _EXACT_HALVES else np.float64)

    def fill(span: slice) -> bool:
        (column,) = source.picked(span).chunk().columns
        return _rank(column, source.nan_policy == "omit", ranks[span])

    width = max(CHUNK // max(source.n, 1), 1) if len(source.columns) == 1 else 1
    gappy = source.n > 0 and any(parallel_map(fill, split(source.p, width)))
    return source._replace(
        columns=(Column(ranks.T),), titles=("X",), nan_policy="omit" if gappy else "propagate"
    )


def _rank(column: Column, omit: bool, out: np.ndarray) -> bool:
    """Fill `out` (columns, n), and tell whether there are gaps."""
    column = column.map(lambda a: np.ascontiguousarray(a.T).reshape(out.shape))
    gaps, n = np.isnan(column.reals()), out.shape[1]
    spoilt = not omit and (gaps if column.masked is None else gaps & ~column.masked).any(axis=1)
    gaps = gaps if column.masked is None else gaps | column.masked
    # Values are compared in their own type. Complex numbers sort by their real parts first.
    keys = column.values if column.low is None else column.values + 1j * column.low
    if gappy := gaps.any():  # NumPy sorts NaN slowly, and integers have none
        order = np.argsort(np.where(gaps, keys.dtype.type(0), keys))
        last = np.argsort(np.take_along_axis(gaps, order, 1), kind="stable")
        order = np.take_along_axis(order, last, 1)
    else:
        order = np.argsort(keys)
    order += np.arange(0, out.size, n)[:, None]
    rising, starts = keys.take(order), np.ones(out.shape, bool)
    np.not_equal(rising[:, 1:], rising[:, :-1], out=starts[:, 1:])
    if gappy:
        starts |= gaps.take(order)
    ranks: np.ndarray = np.arange(1, n + 1, dtype=out.dtype)
    if not starts.all():
        firsts = np.flatnonzero(starts)
        lengths = np.diff(firsts, append=out.size)
        ranks = np.repeat(firsts % n + (lengths + 1) / 2, lengths).reshape(out.shape)
    out.reshape(-1)[order] = ranks
    out[gaps], out[spoilt] = np.nan, np.nan
    return bool(gappy and (omit or column.masked is not None))


def reranked(tile: Tile, out: Floats, least: int) -> tuple[Integers, Integers, Floats]:
    """The pairs in which a column loses rows to its partner, and their fields by new ranks."""
    x, y, sums = tile
    shared, (_, p, q) = out[SHARED], out.shape
    losing = shared < np.maximum.outer(sums.x_totals[PRESENT, :p], sums.y_totals[PRESENT, :q])
    i, j = tile.places(losing & (shared >= least))
    xs, ys = (band.source.chunk().columns[0].values.T for band in (x, y))
    found, n = np.empty((3, len(i))), x.source.n

    def fill(some: slice) -> None:
        room = np.zeros(2 * n + 2, np.int64), np.empty(2 * n + 2)
        select(n * len(i)).rerank_pairs(xs, ys, i[some], j[some], found[:, some], *room)

    parallel_map(fill, split(len(i), max(_RERANKED // max(n, 1), 1)))
    return i, j, found
