"""Tables of products, as `sum_products` makes them: over many rows, and as the sums of a fit."""

from collections.abc import Callable

import numpy as np

from fastfit.backends import Kernels, parallel_fold, split
from fastfit.doubled import two_sum
from fastfit.kernels.constants import (
    LOW,
    MEAN,
    PRODUCT_ROWS,
    RANGE,
    SQUARES,
    TOTALS,
    products_length,
)
from fastfit.states.scatter_sums import Sums

Rows = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # x (n, p), ys (k, n) and weights (n,)

_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 22  # values
_MOST_ROWS = 1 << 18  # of a task, whose y and weights may be copied as float64


def products_of(
    read: Callable[[slice], Rows],
    shape: tuple[int, int, int],
    kernels: Kernels,
    converted: bool,
    interval: np.ndarray | None = None,
    mixes: np.ndarray | None = None,
) -> np.ndarray:
    """The table of n rows, p regressors and k targets; tasks are short if rows are `converted`."""
    n, p, k = shape
    mixes = np.empty((0, p + 2)) if mixes is None else mixes  # one kernel for Numba to compile

    def task(rows: slice) -> np.ndarray:
        table = np.empty((p + PRODUCT_ROWS, p + k))
        kernels.sum_products(*read(rows), interval, mixes, table, np.empty(products_length(p, k)))
        return table

    values = _SHORT_TASK if converted else min(max(n * (p + k) // 4, _SHORT_TASK), _LONG_TASK)
    longest = max(min(values // (p + k) + 1, _MOST_ROWS), min(8 * p, 4096))
    return parallel_fold(task, split(n, longest, 128), _joined)


def _joined(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The table of the rows of both, in place of one (Chan, Golub and LeVeque, 1979)."""
    a, b = (b, a) if b[TOTALS, 0] > a[TOTALS, 0] else (a, b)
    if b[TOTALS, 0] == 0:
        return a
    gaps = (b[MEAN] - a[MEAN]) + (b[LOW] - a[LOW])
    steps = gaps * (b[TOTALS, 0] / (a[TOTALS, 0] + b[TOTALS, 0]))
    pulls = a[TOTALS, 0] * steps
    b[:SQUARES] += gaps[: len(a) - PRODUCT_ROWS, None] * pulls
    b[SQUARES] += gaps * pulls
    a[:MEAN] += b[:MEAN]
    a[MEAN], a[LOW] = two_sum(a[MEAN], a[LOW] + steps)
    a[TOTALS, :2] += b[TOTALS, :2]
    return a


def sound_columns(table: np.ndarray) -> np.ndarray:
    """Those that are finite and not constant, and need no scaling."""
    squares, limit = table[SQUARES], 2.0 ** (2 * RANGE)
    return (1 / limit < squares) & (squares < limit) & (2.0**-RANGE < table[TOTALS, 0] < 2.0**RANGE)  # type: ignore[no-any-return]


def as_sums(table: np.ndarray) -> Sums:
    """Of a table with one target."""
    matrix = table[:MEAN].copy()
    np.fill_diagonal(matrix, table[SQUARES])
    matrix[-1] = matrix[:, -1]
    totals = table[TOTALS:]
    return Sums(totals[:, 1:2], totals[:, :1], table[None, None, MEAN:TOTALS], matrix[None, None])
