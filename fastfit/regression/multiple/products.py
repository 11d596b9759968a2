"""Members that share their regressors: those are summed and solved once, for all the y's."""

import numpy as np

from fastfit.double_double import two_sum
from fastfit.kernels import constants as row
from fastfit.kernels.constants import LOW, MEAN, PRODUCT_ROWS, RANGE, SQUARES, TERMS, TOTALS
from fastfit.regression.multiple.design import Design, Rows
from fastfit.regression.multiple.iterative_refinement import refine
from fastfit.regression.multiple.solving import Fits, solve
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Flags, Floats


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


class SharedX:
    """The solution of the regressors, from any table of their products. It lacks only y's step."""

    def __init__(self, design: Design, table: Floats) -> None:
        q = design.width
        state = state_of(table, q - 1)
        state.matrices[..., -1] = state.matrices[..., -1, :] = np.arange(q) == q - 1  # a neutral y
        state.means[..., -1] = 0
        self.common = common = solve(state, design.intercept, design.kernels)
        is_scaled = common.exponents.any() or common.halves.any()
        self.is_posed = are_sound(table)[: q - 1].all() and common.is_posed()[0] and not is_scaled
        self.is_settled = common.is_settled()[0]
        if design.degree:  # the way to powers is linear: find it for each polynomial of the basis
            common = common.picked(np.zeros(q, np.int64))
            common.steps[:, row.COEF] = np.eye(q)
        self.records = design.records(common)

    def fit(self, design: Design, table: Floats, fits: Fits) -> Flags:
        """Fill in the records of the y's of a table. Flag those that need more care."""
        common, q, p = self.common, design.width, design.width - 1
        crossed, squares, means = table[:p, p:], table[SQUARES, p:], table[MEAN:TOTALS, p:]
        if not design.intercept:
            weight, levels = table[TOTALS, 0], table[MEAN] + table[LOW]
            crossed = crossed + weight * levels[:p, None] * levels[p:]
            squares, means = squares + weight * levels[p:] ** 2, 0 * means
        inverse, models = common.inverses[0, :p, :p], np.empty((q, len(squares)))
        pulls = inverse @ crossed
        shares = pulls / common.pivots[0, :p, None]
        coef = np.matmul(inverse.T, shares, out=models[:p])
        models[p] = means[0] - common.means[0, 0, :p] @ coef
        explained = np.einsum("jk,jk->k", pulls, shares)
        residual, sizes = squares - explained, squares + common.squares[0, :p] @ coef**2

        # All else in a record is the same for every y.
        out, (values, powers) = fits.values[design.flat].T, self.records
        out[row.USED] = values[0, row.USED]
        out[row.RESIDUAL], out[row.MODELLED] = residual, explained
        out[TERMS + q :] = values[0, TERMS + q :, None]
        if design.degree:
            np.matmul(values[:, TERMS : TERMS + q].T, models, out=out[TERMS : TERMS + q])
            out[TERMS + 2 * q : TERMS + 3 * q] = models
        else:
            out[TERMS], out[TERMS + 1 : TERMS + q] = models[p], coef
            out[TERMS + 3 * q - 1 :: q] = means
        fits.keep(design.numbers, common)

        # As `Solution.is_posed` and `is_settled` have it.
        posed: Flags = are_sound(table)[p:] & np.isfinite(residual)
        if design.is_wide:
            centres = common.centres.repeat(len(posed), axis=0)
            centres[:, p] = table[MEAN, p:]
            posed &= ~design.is_rounded(centres)
        settled = (sizes <= row.MOST_CANCELLATION * residual) & self.is_settled
        rough = ~settled | design.is_rough(out.T)
        if design.is_short and len(rough) > 1:  # their own kernel refines them faster
            posed &= ~rough
        if powers.any():
            fits.powers[design.numbers[posed]] = powers[0]
        for chosen in design.portions(posed & rough):
            own = common.picked(0 * chosen)
            own.means[..., p], own.centres[:, p] = means.T[chosen], table[MEAN, p + chosen]
            own.steps[:, row.COEF], own.steps[:, row.SIZE, p] = models.T[chosen], sizes[chosen]
            own.pivots[:, p], own.steps[:, row.EXPLAINED, p] = residual[chosen], explained[chosen]
            part = design.picked(chosen).with_basis()
            fits.put(part.flat, refine(part, own, False))
        return ~posed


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
