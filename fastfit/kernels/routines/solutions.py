"""Least squares and principal components, from a running state of rows."""

import math

import numpy as np

from fastfit.kernels import constants as step
from fastfit.kernels.constants import FACTOR, HIGHS, LOWS, PANEL_ROWS, ROWS, STEP_ROWS, UNITS
from fastfit.kernels.linalg.iterative_refinement import correct_models
from fastfit.kernels.linalg.jacobi import decompose, orient
from fastfit.kernels.linalg.least_squares import ldl_solve, residual_sums
from fastfit.kernels.pairs.student import student_tail
from fastfit.kernels.routines.factor import COLLINEAR, OUT_OF_RANGE, TOO_FEW_ROWS, copy_block
from fastfit.kernels.routines.units import LEAST_UNIT, in_units, unit_of
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.double_double import dd_add
from fastfit.kernels.simd.memory import advance, load_first, row, store_first, view
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, Real1D, Real2D
from fastfit.kernels.simd.vector import first_value, splat

HEADROOM = 2.0**200  # the size of R's largest entry in Jacobi's method, which takes fourth powers


@inline
def _is_collinear(state: Float2D, steps: FloatPtr, inverse: FloatPtr, precision: float) -> bool:
    """Whether all that the regressors before one leave of it is their rounding."""
    q, n = state.shape[1], row(state, ROWS)[0]
    for j in range(q - 1):
        noise = 0.0
        for i in range(j + 1):
            squares = steps[step.PIVOT * q + i] + steps[step.EXPLAINED * q + i]
            mean, share = row(state, HIGHS)[i], inverse[j * q + i]
            stored = 4 * precision * precision * (squares + n * mean * mean)
            rounding = max(stored, step.FACTOR_ROUNDING * squares)
            noise += share * share * min(rounding, step.MOST_ROUNDING * squares)
        if not steps[step.PIVOT * q + j] > noise:
            return True
    return False


@inline
def _sum_scaled_residuals(
    state: Float2D, x: Real2D, y: Real1D, models: Float3D, sums: FloatPtr, room: FloatPtr
) -> None:
    """`residual_sums` in the state's units, a block at a time."""
    q, units = state.shape[1], row(state, UNITS)
    part, block = view(room, (1, 2, q + 1), (0, q + 1, 1)), advance(room, 2 * q + 2)
    rest = view(advance(block, PANEL_ROWS * q), (1,), (1,))
    centres, lows = view(row(state, HIGHS), (1, q), (0, 1)), advance(sums, q + 1)
    for j in range(2 * q + 2):
        sums[j] = 0.0
    for first in range(0, x.shape[0], PANEL_ROWS):
        count = min(PANEL_ROWS, x.shape[0] - first)
        copy_block(x, y, first, count, block, q)
        for j in range(q):
            scale = 1.0 / units[j]
            for r in range(count):
                block[r * q + j] *= scale
        xs = view(block, (1, count, q - 1), (0, q, 1))
        ys = view(advance(block, q - 1), (1, count), (0, q))
        residual_sums(xs, ys, None, None, centres, False, rest, models, part, rest)
        for j in range(0, q + 1, LANES):
            left = q + 1 - j
            added = load_first(room, j, left), load_first(room, q + 1 + j, left)
            high, low = dd_add((load_first(sums, j, left), load_first(lows, j, left)), added)
            store_first(sums, j, high + low, left)
            store_first(lows, j, low - ((high + low) - high), left)


@inline
def _write_fit(state: Float2D, steps: FloatPtr, terms: Float2D, quality: Float1D) -> int:
    q, units, status = state.shape[1], row(state, UNITS), 0
    rss, explained = steps[step.PIVOT * q + q - 1], steps[step.EXPLAINED * q + q - 1]
    dof = row(state, ROWS)[0] - q
    sigma = math.sqrt(rss / dof) if dof > 0 else np.nan
    for j in range(q):
        coef, spread = steps[step.COEF * q + j], math.sqrt(steps[step.VARIANCE * q + j])
        if rss == 0 and abs(coef) < math.sqrt(2.0**10 * step.PERFECT * explained) * spread:
            coef = 0.0  # only rounding
        unit = units[j] if j < q - 1 else 1.0
        row(terms, 0)[j] = in_units(coef, units[q - 1], unit)
        row(terms, 1)[j] = in_units(sigma * spread, units[q - 1], unit)
        row(terms, 2)[j] = first_value(student_tail(splat(coef / (sigma * spread)), splat(dof), 0))
        status = status if math.isfinite(row(terms, 0)[j]) else OUT_OF_RANGE
    quality[0], quality[1] = explained / (explained + rss), sigma * units[q - 1]
    return status


@kernel
def factor_ols(
    state: Float2D, x: Real2D, y: Real1D, terms: Float2D, quality: Float1D, scratch: Float1D
) -> int:
    """Regress the last of the q columns on the others and an intercept. Gives a status.

    x, y: the state's rows, for iterative refinement; or no rows, to do without.
    terms: (3, q), out: coefficients, standard errors and p-values, each with the intercept last.
    quality: (2,), out: r2 and residual_std.
    """
    q, steps, means = state.shape[1], row(scratch, 0), row(state, HIGHS)
    if row(state, ROWS)[0] < q:
        return TOO_FEW_ROWS
    inverse, rows = advance(steps, STEP_ROWS * q), (0, q, 1)
    model = advance(inverse, q * q)
    sums, room = advance(model, 2 * q), advance(model, 4 * q + 2)
    table, inverses = view(steps, (1, STEP_ROWS, q), rows), view(inverse, (1, q, q), rows)
    totals, centres = view(row(state, ROWS), (1, 1), (0, 1)), view(means, (1, 2, q), rows)
    factor, rest = view(row(state, FACTOR), (1, 1, q, q), (0, 0, q, 1)), view(room, (1,), (1,))
    ldl_solve(factor, True, totals, centres, table, inverses, rest)
    if _is_collinear(state, steps, inverse, 2.0**-52 if x.itemsize == 8 else 2.0**-23):
        return COLLINEAR
    for j in range(q):  # the model of the centred regressors
        model[j], model[q + j] = steps[step.COEF * q + j], 0.0
    model[q - 1], model[2 * q - 1] = means[q - 1], means[2 * q - 1]
    models, summed = view(model, (1, 2, q), rows), view(sums, (1, 2, q + 1), (0, q + 1, 1))
    for _ in range(step.MOST_REFINEMENTS if x.shape[0] else 0):
        _sum_scaled_residuals(state, x, y, models, sums, room)
        if not correct_models(summed, centres, totals, inverses, True, models, table, rest):
            break
    return _write_fit(state, steps, terms, quality)


@kernel
def factor_pca(state: Float2D, fields: Float2D, components: Float2D, scratch: Float1D) -> int:
    """The singular value decomposition of R, in one unit for all columns. Gives a status.

    fields: (4, p), out: mean, explained_variance, its ratio, and singular_values.
    components: (k, p), out: the first k, in one piece.
    """
    (k, p), n, units = components.shape, row(state, ROWS)[0], row(state, UNITS)
    if n < max(k, 2):
        return TOO_FEW_ROWS
    peak, whole, matrix = LEAST_UNIT, 0.0, row(scratch, 0)
    for i in range(p):
        for j in range(p):
            peak = max(peak, abs(row(state, FACTOR + i)[j]) * units[j])
    unit = first_value(unit_of(splat(peak / HEADROOM)))
    for i in range(p):
        for j in range(p):
            matrix[i * p + j] = in_units(row(state, FACTOR + i)[j], units[j], unit)
            whole += matrix[i * p + j] * matrix[i * p + j]
    squares, rows = view(advance(matrix, p * p), (1, p), (0, 1)), (0, p, 1)
    vectors, rest = view(row(components, 0), (1, k, p), rows), advance(matrix, p * p + p)
    decompose(view(matrix, (1, p, p), rows), True, squares, vectors, view(rest, (1,), (1,)))
    orient(components)
    for j in range(p):
        square = matrix[p * p + j]
        row(fields, 0)[j] = (row(state, HIGHS)[j] + row(state, LOWS)[j]) * units[j]
        row(fields, 1)[j] = square / (n - 1) * unit * unit
        row(fields, 2)[j], row(fields, 3)[j] = square / whole, math.sqrt(square) * unit
    return 0
