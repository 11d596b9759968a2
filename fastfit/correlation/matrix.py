"""The correlation of every pair of columns."""

import numpy as np

from fastfit.backends import parallel_map, split
from fastfit.correlation.discoveries import fdr
from fastfit.correlation.tables import (
    Method,
    Tables,
    deviations,
    least_rows,
    pair_fields,
    pair_keys,
    pvalues,
)
from fastfit.double_double import two_sum
from fastfit.inputs.source import Names
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels import constants as row
from fastfit.kernels.constants import FIRST, MASS, PRESENT, REACH, SECOND, SHARED, SPREAD, R
from fastfit.memory import reserve
from fastfit.results import Result, lazy, stored
from fastfit.states.pairs import PairState
from fastfit.states.pairwise import Pairwise, triangle_places
from fastfit.states.pairwise_pass import Band, Tile, careful_pairs, feed_tiles
from fastfit.tidy import Keys
from fastfit.typing import Data, Floats, Integers, NanPolicy

_TESTED = 1 << 18  # pairs at a time
_HIGH, _LOW, _DEVIATION, _ROWS = range(4)  # of a column: its mean in two parts, and the rest


class CorrelationMatrix(Result):
    """Entry [i, j] belongs to column i of X and column j of Y, or of X again."""

    _shown = ("columns", "y_columns", "r", "n", "pvalue")

    columns: Names  # of X
    y_columns: Names  # of Y
    method: Method
    _symmetric: bool
    _fields: Floats  # R and, if pairs may differ in their rows, SHARED and SPREAD
    _x: Floats  # (4, p): _HIGH to _ROWS, over each column's own rows
    _y: Floats
    _least: int

    @stored
    def r(self) -> Floats:
        """NaN where a pair has too few rows, or a column is constant on them."""
        return self._fields[R]  # type: ignore[no-any-return]

    @stored
    def n(self) -> Integers:
        """The number of rows that each pair has."""
        counts = self._fields[SHARED] if len(self._fields) > 1 else self._x[_ROWS, 0]
        return np.broadcast_to(counts.astype(np.int64), self.r.shape)

    @lazy
    def cov(self) -> Floats:
        """The covariances over those rows, with divisor n - 1; of the ranks, for Spearman's r."""
        if len(self._fields) > 1:
            spreads = self._fields[SPREAD]
        else:
            spreads = np.outer(self._x[_DEVIATION], self._y[_DEVIATION])
        cov: Floats = self.r * spreads
        cov[(spreads == 0) & (self.n >= self._least)] = 0
        return cov

    @lazy
    def pvalue(self) -> Floats:
        """Of the two-sided t test that r is 0."""
        found, (p, q) = np.empty(self.r.shape), self.r.shape
        for rows in split(p, max(_TESTED // q, 1)):
            columns = slice(rows.start * self._symmetric, None)
            found[rows, columns] = pvalues(self.r[rows, columns], self.n[rows, columns])
            if self._symmetric:
                found[rows.stop :, rows] = found[rows, rows.stop :].T
        return found

    @lazy
    def qvalue(self) -> Floats:
        """`fdr` of the p-values, with each distinct pair counted once. The diagonal is NaN."""
        if not self._symmetric:
            return fdr(self.pvalue)
        found, upper = np.full(self.r.shape, np.nan), ~np.tri(len(self.r), dtype=bool)
        found[upper] = found.T[upper] = fdr(self.pvalue[upper])
        return found

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        """A row for each distinct pair."""
        listed = ~np.tri(len(self.r), dtype=bool) if self._symmetric else np.ones_like(self.r, bool)
        keys = pair_keys(np.nonzero(listed), self.columns, self._partners)
        names = ("r", "cov", "n", "pvalue", "qvalue")
        return [keys], {name: getattr(self, name)[listed] for name in names}

    def _whole(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For `pca`: r with 0 for constant columns; the means (2, p), deviations and most rows."""
        if not self._symmetric:
            raise ValueError("pca needs the correlations of one table: call corr without Y")
        varying = self._x[_DEVIATION] != 0
        r = np.where(np.outer(varying, varying), self.r, 0)
        if (lacking := np.isnan(r)).any():
            worst = int(lacking.sum(axis=0).argmax())
            name = self.columns[worst] if self.columns else worst
            raise ValueError(
                f"pca needs an r for every pair, but column {name!r} "
                f"lacks {lacking[worst].sum()}: leave it out, or give corr nan_policy='omit' "
                "or a lower min_count"
            )
        means = np.array(two_sum(self._x[_HIGH], self._x[_LOW]))
        return r, means, self._x[_DEVIATION], self._x[_ROWS].max(keepdims=True)

    @property
    def _partners(self) -> Names:
        return self.columns if self._symmetric else self.y_columns


def corr(
    X: Data | Pairwise,
    Y: Data | None = None,
    *,
    method: Method = "pearson",
    nan_policy: NanPolicy = "propagate",
    min_count: int = 2,
    weights: Data | None = None,
) -> CorrelationMatrix:
    """The correlation of each column of X with each column of Y, or of X itself.

    Parameters
    ----------
    X : array (n, p), frame or `Pairwise`
    Y : array (n, q) or (n,), or frame, optional
    method : {"pearson", "spearman"}
        Spearman's r ranks the values within each pair's common rows, ties averaged.
    nan_policy : {"propagate", "omit", "raise"}
        With "omit", each pair uses the rows in which both have a value. A state always does.
    min_count : int
        A pair with fewer rows gets NaN.
    weights : array (n,), optional
        Precisions, as in `pearsonr`. Weight 0 leaves a row out.

    Returns
    -------
    CorrelationMatrix
        With `r`, `cov`, `n`, `pvalue` and `qvalue`, each (p, q), and `columns` and `y_columns`.

    Examples
    --------
    >>> X = [[0, 1], [1, 3], [2, 2], [3, 5], [4, 4], [5, float("nan")]]
    >>> found = corr(X, nan_policy="omit")
    >>> found.r.round(3).tolist(), found.n.tolist()
    ([[1.0, 0.8], [0.8, 1.0]], [[6, 5], [5, 5]])
    """
    if isinstance(X, Pairwise):
        if Y is not None or weights is not None or method != "pearson":
            raise TypeError("a state holds Pearson's sums of one table: it takes only min_count")
        return _of_state(X, least_rows(min_count))
    given = Tables.checked(X, Y, method, nan_policy, min_count, weights)
    p, q, symmetric = given.x.p, given.y.p, Y is None
    what, remedy = f"a matrix of {p:,} by {q:,} pairs", "top_corr finds the strongest without it"
    fields = reserve((3 if given.gappy else 1, p, q), what, remedy)
    tables = given.scored()
    fields = fields if tables.gappy else fields[:1]
    of_x = np.empty((4, p))
    of_y = of_x if symmetric else np.empty((4, q))

    def fill(tile: Tile) -> None:
        x, y, sums = tile
        mirror = fields[:, y.span, x.span] if symmetric else None
        tables.finish(tile, fields[:, x.span, y.span], mirror)
        if x is y or not (symmetric or y.span.start):
            of_x[:, x.span] = _columns(x, sums.x_totals)
        if not (symmetric or x.span.start):
            of_y[:, y.span] = _columns(y, sums.y_totals)

    feed_tiles(tables.x, tables.y, fill, bool)
    return CorrelationMatrix(
        columns=given.x.names, y_columns=None if symmetric else given.y.names, method=method,
        _symmetric=symmetric, _fields=fields, _x=of_x, _y=of_y, _least=tables.least,
        _origin=given.origin,
    )  # fmt: skip


@np.errstate(all="ignore")
def _columns(band: Band, totals: Floats) -> Floats:
    totals = totals[:, : len(band.shifts)]
    n, steps = totals[PRESENT], totals[FIRST] / totals[MASS]
    squares = totals[SECOND] - totals[FIRST] * steps
    found = np.array([band.shifts, steps, np.sqrt(squares / totals[MASS] * (n / (n - 1))), n])
    doubtful = (totals[SECOND] > row.MOST_SHIFT * squares) | np.isinf(totals[REACH] + totals[MASS])
    if (places := doubtful.nonzero()[0]).size:
        found[:, places] = _columns_of_pairs(careful_pairs(band, band, places, places))
    return found


def _columns_of_pairs(state: PairState) -> Floats:
    """From the pairs of each column with itself."""
    means = state.unscaled(state.table[[row.X, row.X_LOW]], x=1)
    return np.array([*means, deviations(state, 0), state.table[row.COUNT]])


def _of_state(state: Pairwise, least: int) -> CorrelationMatrix:
    if not (p := state._p):
        raise ValueError("the state is empty: update it with rows first")
    parts = [*map(state._state.members, split(state._state.shape[0], CHUNK))]
    fields = state._matrices(np.hstack(parallel_map(lambda part: pair_fields(part, least), parts)))
    each = np.arange(p)
    columns = _columns_of_pairs(state._state.members(triangle_places(each, each, p)))
    return CorrelationMatrix(
        columns=state.columns, y_columns=None, method="pearson", _symmetric=True, _fields=fields,
        _x=columns, _y=columns, _least=least,
    )  # fmt: skip
