"""Least squares in several variables: the solution of a scatter matrix, and its residuals.

Of the q = p + 1 columns, the last is y and the others are regressors. A table of steps is
(b, STEP_ROWS, q), and tells what is left of each column after regressing it on those before.
"""

import numpy as np

from fastfit.kernels import constants as step
from fastfit.kernels.constants import LITTLE_CANCELLATION, MOST_CANCELLATION, STEP_ROWS
from fastfit.kernels.scatter.columns import load_columns, load_rows, turn_tile
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.double_double import (
    PAIR,
    DoubleDouble,
    dd_add,
    dd_multiply,
    load_dd,
    store_dd,
    two_sum,
)
from fastfit.kernels.simd.lanes import SQUARE, first_cache_line, inner_row, of_members
from fastfit.kernels.simd.memory import (
    advance,
    either,
    load,
    moved,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float3D,
    Float4D,
    FloatND,
    FloatPtr,
    Int1D,
    Real2D,
    Real3D,
)
from fastfit.kernels.simd.vector import (
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    splat,
    where,
)


@kernel
def ldl_solve(
    matrices: Float4D, factored: bool, totals: Float2D, means: FloatND, steps: Float3D,
    inverses: Float3D | None, scratch: Float1D,
) -> int:  # fmt: skip
    """Fill a table of steps. Returns whether it is finite and all pivots keep their limits.

    matrices: (b, 1, q, q), the scatter S, or if `factored` an upper triangular R with R'R = S.
    totals: (b, 1), the weights. means: (b, 1, 2, q), high and low parts.
    inverses: None or (b, q, q), out: lower triangular with a diagonal of ones. Row j combines
        the columns into the residual of column j.

    A regressor's pivot of 0 spoils the later columns of its member, and nothing else.

    Gram and Schmidt's method in the inner product S, with one member per lane.
    """
    members, _, q = steps.shape
    table, pitch, settled = first_cache_line(scratch), q * LANES, first_lanes(LANES)
    coefs, variances = advance(table, step.COEF * pitch), advance(table, step.VARIANCE * pitch)
    column = advance(table, STEP_ROWS * pitch)
    mean, reciprocal = advance(column, pitch), advance(column, 2 * pitch)
    squares, inverse = advance(column, 3 * pitch), advance(column, 4 * pitch)
    for first in range(0, members, LANES):
        level_variance = 1.0 / of_members(totals, first, 0)
        for j in range(q):
            own, at = advance(inverse, j * pitch), j * LANES
            for i in range(j + 1):
                index = i * (matrices.strides[2] >> 3) + j
                store(column, i * LANES, of_members(matrices, first, index))
                store(own, i * LANES, splat(1.0 if i == j else 0.0))
            explained, diagonal = splat(0.0), load(column, at)
            for k in range(j):
                earlier, product = advance(inverse, k * pitch), load(column, k * LANES)
                for i in range(0, 0 if factored else k * LANES, LANES):
                    product = multiply_add(load(earlier, i), load(column, i), product)
                share = product * load(reciprocal, k * LANES)
                explained = multiply_add(product, product if factored else share, explained)
                for i in range(0, (k + 1) * LANES, LANES):
                    store(own, i, multiply_add(-share, load(earlier, i), load(own, i)))
            pivot = diagonal * diagonal if factored else diagonal - explained
            store(reciprocal, at, 1.0 / (diagonal if factored else pivot))
            store(squares, at, pivot + explained)
            store(mean, at, of_members(means, first, j))
            store(variances, at, splat(0.0))
            size, level, weight = splat(0.0), splat(0.0), 1.0 / pivot if j < q - 1 else splat(0.0)
            for i in range(0, at + LANES, LANES):
                factor = load(own, i)
                size = multiply_add(factor * factor, load(squares, i), size)
                level = multiply_add(factor, load(mean, i), level)
                store(variances, i, multiply_add(factor * factor, weight, load(variances, i)))
                store(coefs, i, 0.0 - factor)
            if j < q - 1:
                level_variance = multiply_add(level * weight, level, level_variance)
            store(coefs, at, level)  # the last column's values stay
            store(table, step.PIVOT * pitch + at, pivot)
            store(table, step.EXPLAINED * pitch + at, explained)
            store(table, step.SIZE * pitch + at, size)
            limit = LITTLE_CANCELLATION if j < q - 1 else MOST_CANCELLATION
            settled &= (size <= limit * pivot) & (magnitude(level) < np.inf)
        store(variances, pitch - LANES, level_variance)
        for lane in range(min(LANES, members - first)):
            for k in range(STEP_ROWS):
                into = inner_row(steps, first + lane, k)
                for j in range(q):
                    into[j] = table[k * pitch + j * LANES + lane]
            if inverses is not None:
                for j in range(q):
                    into = inner_row(inverses, first + lane, j)
                    for i in range(q):
                        into[i] = inverse[j * pitch + i * LANES + lane] if i <= j else 0.0
    return int(lane_bits(settled) == (1 << LANES) - 1)


@inline
def _put_totals(source: FloatPtr, count: int, highs: FloatPtr, lows: FloatPtr) -> None:
    """Write the sums over the lanes of `count` double-doubles."""
    high, low = stack(SQUARE), stack(SQUARE)
    for j in range(0, count, LANES):
        turn_tile(advance(source, j * PAIR), PAIR, count - j, LANES, high, LANES)
        turn_tile(advance(source, j * PAIR + LANES), PAIR, count - j, LANES, low, LANES)
        summed = load(high, 0), load(low, 0)
        for i in range(1, LANES):
            summed = dd_add(summed, (load(high, i * LANES), load(low, i * LANES)))
        summed = two_sum(summed[0], summed[1])
        store_first(highs, j, summed[0], count - j)
        store_first(lows, j, summed[1], count - j)


@inline
def _add_dd(place: FloatPtr, index: int, term: DoubleDouble) -> None:
    store_dd(place, index, dd_add(load_dd(place, index), term))


@inline
def rows_of_member(starts: Int1D | None, member: int, n: int) -> tuple[int, int, int]:
    """Its index in the first axis of the data, and where its rows start and stop."""
    if starts is not None:
        return 0, starts[member], starts[member + 1]
    return member, 0, n


@called
def residual_sums(
    x: Real3D, y: Real2D, weights: Float2D | None, starts: Int1D | None, centres: Float2D,
    is_polynomial: bool, scales: Float1D, models: Float3D, sums: Float3D, scratch: Float1D,
) -> None:  # fmt: skip
    """One row per lane. `scales` is read only for a polynomial."""
    p = models.shape[2] - 1
    down, across = x.strides[1] // x.itemsize, x.strides[2] // x.itemsize
    columns, zero, one = first_cache_line(scratch), splat(0.0), splat(1.0)
    products, y_down = advance(columns, p * PAIR), y.strides[1] // y.itemsize
    for member in range(models.shape[0]):
        centre, (own, first, n) = row(centres, member), rows_of_member(starts, member, x.shape[1])
        high, low = inner_row(models, member, 0), inner_row(models, member, 1)
        for j in range(p + 2):
            store_dd(products, j, (zero, zero))
        for i in range(first, n, LANES):
            rows, w = moved(row(x, own), i * x.strides[1]), one
            if weights is not None:
                w = load_rows(inner_row(weights, own, i), weights.strides[1] >> 3, n - i)
            kept = first_lanes(n - i) & (w != 0.0)
            ys = where(kept, load_rows(advance(row(y, own), i * y_down), y_down, n - i), 0.0)
            r = dd_add((ys, zero), (splat(-high[p]), splat(-low[p])))
            value = before = twice = one, zero
            load_columns(rows, down, across, min(LANES, n - i), x.shape[2], columns, PAIR)
            for j in range(p):
                if is_polynomial and j > 0:  # T[j + 1] = 2 t T[j] - T[j - 1]
                    after = dd_add(dd_multiply(twice, value), (-before[0], -before[1]))
                    before, value = value, two_sum(after[0], after[1])
                else:
                    prefetch(rows, ((j & (LANES - 1)) + 4 * LANES) * down + j * across)
                    values = load(columns, j * PAIR)
                    value = two_sum(where(kept, values, centre[j]), splat(-centre[j]))
                    if is_polynomial:
                        value = dd_multiply(value, (splat(scales[member]), zero))
                        twice = 2.0 * value[0], 2.0 * value[1]
                store_dd(columns, j, value)
                r = dd_add(r, dd_multiply(value, (splat(-high[j]), splat(-low[j]))))
            r = two_sum(where(kept, r[0], 0.0), where(kept, r[1], 0.0))
            weighted = r if weights is None else dd_multiply(r, (w, zero))
            for j in range(p):
                _add_dd(products, j, dd_multiply(load_dd(columns, j), weighted))
            _add_dd(products, p, weighted)
            _add_dd(products, p + 1, dd_multiply(r, weighted))
        _put_totals(products, p + 2, inner_row(sums, member, 0), inner_row(sums, member, 1))


@kernel
def sum_residuals(
    x: Real3D, y: Real2D, weights: Float2D | None, starts: Int1D | None, centres: Float2D,
    scales: Float1D | None, models: Float3D, sums: Float3D, scratch: Float1D,
) -> None:  # fmt: skip
    """Sums of the residuals r = y - model @ (columns, 1), all in double-double.

    x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
    starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
    centres: (b, p); the columns are x - centres.
    scales: None, or (b,). Then x is (b, n, 1), centres are (b, 1), and the columns are the
        Chebyshev polynomials 1 to p of (x - centres) * scales.
    models: (b, 2, q), high and low parts.
    sums: (b, 2, q + 1), out: high and low parts of the sums of w r column, w r and w r r.
    """
    factors = either(scales, scratch)
    residual_sums(
        x, y, weights, starts, centres, scales is not None, factors, models, sums, scratch
    )
