"""One X with many y's: X's products are summed and solved once for a group of them."""

from typing import Any

import numpy as np

from fastfit.backends import split
from fastfit.inputs.columns import Column
from fastfit.inputs.rows import Table
from fastfit.kernels.constants import (
    LOW,
    MEAN,
    MODELLED,
    MOST_CANCELLATION,
    PIVOT,
    RESIDUAL,
    SQUARES,
    TERMS,
    TOTALS,
    USED,
)
from fastfit.regression.multiple.designs import Design
from fastfit.regression.multiple.products import as_sums, sound_columns
from fastfit.regression.multiple.solving import solve

_FEWEST_VALUES = 1 << 17  # of X and y in all members; below, sharing saves nothing
_GROUP = 1 << 20  # values of y


def groups_sharing_x(table: Table, q: int) -> list[slice]:
    """The groups of members, if all have the same rows of X and that is worth using."""
    if len(table.batch) != 1 or table.parts[-1].masked is not None or q < 2:
        return []
    (b,), n = table.batch, table.n
    shared = [array for column in (*table.parts[:-1], table.weights) for array in column or ()]
    if any(isinstance(array, np.ndarray) and array.strides[0] for array in shared):
        return []
    if b < 2 or b * n * q < _FEWEST_VALUES:
        return []
    return split(b, max(min(_GROUP // n, _GROUP // (8 * q)), 128))


def fit_sharing(design: Design, targets: Column, records: np.ndarray) -> Any:
    """Fill records (length, k) for targets (k, n) and the design's X. Flag those left undone."""
    table, q = design.products(targets), design.width
    if table is None or not (sound := sound_columns(table))[: q - 1].all():
        return True
    p, weight = q - 1, table[TOTALS, 0]
    alone = table[:, :q].copy()  # X, with a y that it does not explain
    alone[:TOTALS, -1], alone[SQUARES, -1] = 0, 1
    solution = solve(as_sums(alone), design.intercept, design.kernels)
    if not solution.is_settled()[0]:
        return True
    assert solution.inverses is not None
    crossed, squares, means = table[:p, p:], table[SQUARES, p:], table[MEAN:TOTALS, p:]
    if not design.intercept:
        levels = table[MEAN] + table[LOW]
        crossed = crossed + weight * levels[:p, None] * levels[p:]
        squares, means = squares + weight * levels[p:] ** 2, 0 * means
    whitening = solution.inverses[0, :p, :p] / np.sqrt(solution.steps[0, PIVOT, :p, None])
    scores, terms = whitening @ crossed, records[TERMS : TERMS + q]
    terms[1:] = coef = whitening.T @ scores
    terms[0] = means[0] - solution.means[0, 0, 0, :p] @ coef
    records[USED], records[MODELLED] = table[TOTALS, 1], np.einsum("jk,jk->k", scores, scores)
    records[RESIDUAL] = squares - records[MODELLED]
    sizes = squares + solution.squares[0, :p] @ coef**2
    settled = sound[p:] & (sizes <= MOST_CANCELLATION * records[RESIDUAL])
    return (
        ~settled | design.finish_shared(solution, means, records) | (solution.exponents is not None)
    )
