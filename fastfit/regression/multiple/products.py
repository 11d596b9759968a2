"""Members that share their regressors: those are summed and solved once, for all the y's."""

import numpy as np

from fastfit.double_double import two_sum
from fastfit.kernels import constants as row
from fastfit.kernels.constants import LOW, MEAN, PRODUCT_ROWS, RANGE, SQUARES, TOTALS
from fastfit.regression.multiple.design import Design, Rows
from fastfit.regression.multiple.solving import Solution, solve
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Exponents, Flags, Floats, Integers


def cross_products(design: Design, mixes: Floats | None = None) -> Floats:
    """One pass, for the table of the kernel of this name."""
    p, k = design.width - 1, len(design.numbers)
    basis = None if design.basis is None else design.basis[0]

    def task(rows: Rows) -> Floats:
        (x, ys), weights = rows.reals(), None if rows.weights is None else rows.weights[0]
        table, scratch = np.empty((p + PRODUCT_ROWS, p + k)), np.empty(row.products_length(p, k))
        design.kernels.cross_products(x[0], ys, weights, basis, mixes, table, scratch)
        return table

    return design.fold(task, _merge)


def are_sound(table: Floats) -> Flags:
    """Whether each column was finite and in range."""
    squares: Floats = table[SQUARES]
    return (squares > 2.0 ** (-2 * RANGE)) & (squares < 2.0 ** (2 * RANGE))


class SharedSolution:
    """The solution of the regressors, `common`, and the last step of it for each of k y's."""

    def __init__(self, design: Design) -> None:
        p, table = design.width - 1, cross_products(design)
        sound, state = are_sound(table), state_of(table, p)
        state.matrices[..., p] = state.matrices[..., p, :] = np.arange(p + 1) == p  # a neutral y
        state.means[..., p] = 0
        self.common = common = solve(state, design.intercept, design.kernels)
        crossed, squares, self.means = table[:p, p:], table[SQUARES, p:], table[MEAN:TOTALS, p:]
        self.design, self.centres = design, table[MEAN, p:]
        if not design.intercept:
            weight, levels = table[TOTALS, 0], table[MEAN] + table[LOW]
            crossed = crossed + weight * levels[:p, None] * levels[p:]
            squares, self.means = squares + weight * levels[p:] ** 2, 0 * self.means

        inverse = common.inverses[0, :p, :p]
        pulls = inverse @ crossed
        shares = pulls / common.pivots[0, :p, None]
        self.models = np.empty((p + 1, len(squares)))  # the intercept is the last term
        coef = np.matmul(inverse.T, shares, out=self.models[:p])
        self.models[p] = self.means[0] - common.means[0, 0, :p] @ coef
        self.explained = np.einsum("jk,jk->k", pulls, shares)
        self.residual, self.sizes = (
            squares - self.explained,
            squares + common.squares[0, :p] @ coef**2,
        )

        # As `Solution.is_posed` and `is_settled` have them. Nothing may need a scale or a shift.
        is_tame = sound[:p].all() and not (common.exponents.any() or common.halves.any())
        self.posed: Flags = sound[p:] & np.isfinite(self.residual) & common.is_posed() & is_tame
        if design.is_wide:
            self.posed &= ~design.is_rounded(self._centres(slice(None)))
        self.settled = (self.sizes <= row.MOST_CANCELLATION * self.residual) & common.is_settled()

    def _centres(self, chosen: slice | Integers) -> Floats:
        centres = self.common.centres.repeat(len(own := self.centres[chosen]), axis=0)
        centres[:, -1] = own
        return centres

    def write(self, out: Floats) -> Exponents:
        """Fill the records (length, k). Returns the powers that they all have."""
        powers = self.design.write_shared(self.common, self.models, self.means, out)
        out[row.RESIDUAL], out[row.MODELLED] = self.residual, self.explained
        return powers

    def picked(self, chosen: Integers) -> Solution:
        """The whole solutions of some members."""
        solution = self.common.picked(0 * chosen)._replace(centres=self._centres(chosen))
        steps, solution.means[..., -1] = solution.steps, self.means.T[chosen]
        steps[:, row.COEF], steps[:, row.SIZE, -1] = self.models.T[chosen], self.sizes[chosen]
        steps[:, row.PIVOT, -1] = self.residual[chosen]
        steps[:, row.EXPLAINED, -1] = self.explained[chosen]
        return solution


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
    own, totals = table[:, : p + 1].copy(), table[TOTALS:]
    matrix, means = own[: p + 1].copy(), own[MEAN:TOTALS]
    matrix[p] = matrix[:, p]
    np.fill_diagonal(matrix, table[SQUARES, : p + 1])
    return ScatterState(totals[:, 1:2], totals[:, :1], means[None, None], matrix[None, None])
