"""Members that share their regressors: those are summed and solved once, for all the y's."""

import numpy as np

from fastfit.double_double import two_sum
from fastfit.inputs.tiling import expanded
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    LOW,
    MEAN,
    PIVOT,
    PRODUCT_ROWS,
    RANGE,
    SIZE,
    SQUARES,
    TOTALS,
    products_length,
)
from fastfit.regression.multiple.design import Design, Rows
from fastfit.regression.multiple.solving import Solution, solve
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Flags, Floats


def cross_products(design: Design, mixes: Floats | None = None) -> Floats:
    """One pass, for the table of the kernel of this name."""
    p, k = design.width - 1, len(design.numbers)

    def task(rows: Rows) -> Floats:
        (x, ys, interval), table = design.regressors(rows), np.empty((p + PRODUCT_ROWS, p + k))
        weights, scratch = rows.weights, np.empty(products_length(p, k))
        weights = None if weights is None else weights[0]
        design.kernels.cross_products(x[0], ys, weights, interval, mixes, table, scratch)
        return table

    return design.fold(task, _merge)


def are_sound(table: Floats) -> Flags:
    """Whether each column was finite and in range."""
    squares: Floats = table[SQUARES]
    return (squares > 2.0 ** (-2 * RANGE)) & (squares < 2.0 ** (2 * RANGE))


def solve_shared(design: Design) -> Solution:
    """From sums of products. A member that needs more care than that gets NaN."""
    p, k, table = design.width - 1, len(design.numbers), cross_products(design)
    sound, state = are_sound(table), state_of(table, p)
    state.matrices[..., p] = state.matrices[..., p, :] = np.arange(p + 1) == p  # a neutral y
    state.means[..., p] = 0
    common = solve(state, design.intercept, design.kernels)
    crossed, squares, means = table[:p, p:], table[SQUARES, p:], table[MEAN:TOTALS, p:]
    if not design.intercept:
        weight, levels = table[TOTALS, 0], table[MEAN] + table[LOW]
        crossed = crossed + weight * levels[:p, None] * levels[p:]
        squares, means = squares + weight * levels[p:] ** 2, 0 * means

    # y's step of the elimination, for all members at once.
    inverse = common.inverses[0, :p, :p]
    pulls = inverse @ crossed
    shares = pulls / common.pivots[0, :p, None]
    coef, explained = inverse.T @ shares, np.einsum("jk,jk->k", pulls, shares)
    steps = _repeated(common.steps, k)
    steps[:, PIVOT, p], steps[:, EXPLAINED, p] = squares - explained, explained
    steps[:, SIZE, p] = squares + common.squares[0, :p] @ coef**2
    steps[:, COEF, :p], steps[:, COEF, p] = coef.T, means[0] - common.means[0, 0, :p] @ coef
    solution = Solution._make(expanded(array, (k, *array.shape[1:])) for array in common)
    solution = solution._replace(
        steps=steps, means=_repeated(common.means, k), centres=_repeated(common.centres, k)
    )
    solution.means[..., p], solution.centres[:, p] = means.T, table[MEAN, p:]

    is_tame = sound[:p].all() and not (common.exponents.any() or common.halves.any())
    steps[~(sound[p:] & is_tame) | design.is_rounded(solution), :, p] = np.nan
    return solution


def _repeated(array: Floats, k: int) -> Floats:
    """k copies of one member, which lie side by side: NumPy is quick along them."""
    return array.T.repeat(k, axis=-1).T


def _merge(a: Floats, b: Floats) -> Floats:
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


def state_of(table: Floats, p: int) -> ScatterState:
    """Of the regressors and the first y."""
    matrix, means, totals = (
        table[: p + 1, : p + 1].copy(),
        table[MEAN:TOTALS, : p + 1].copy(),
        table[TOTALS:],
    )
    matrix[p] = matrix[:, p]
    np.fill_diagonal(matrix, table[SQUARES, : p + 1])
    return ScatterState(totals[:, 1:2], totals[:, :1], means[None, None], matrix[None, None])
