"""Least squares in several variables: the solution of a scatter matrix, and its residuals."""

import numpy as np

from fastfit.kernels import constants as step
from fastfit.kernels.constants import LITTLE_CANCELLATION, MOST_CANCELLATION, STEP_ROWS
from fastfit.kernels.numba.columns import (
    PAIR,
    TILE,
    Array,
    Doubled,
    doubled_product,
    doubled_sum,
    exact_sum,
    inner_row,
    load_columns,
    load_doubled,
    load_rows,
    store_doubled,
    turn_tile,
)
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import (
    advance,
    load,
    load_first,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, of_members
from fastfit.kernels.numba.vector import (
    Vec,
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    splat,
    total,
    where,
)

__all__ = ["eliminate", "orthogonalise", "sum_residuals"]


@kernel
def eliminate(
    matrices: Array,
    factored: bool,
    totals: Array,
    means: Array,
    steps: Array,
    inverses: Array | None,
    scratch: Array,
) -> int:
    """Gram and Schmidt's method in the inner product S, with one member per lane."""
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


@kernel
def orthogonalise(matrix: Array, inverse: Array, steps: Array) -> None:
    """The same for one wide matrix, with the lanes along its rows."""
    pivots, explained = row(steps, step.PIVOT), row(steps, step.EXPLAINED)
    for j in range(matrix.shape[0]):
        column, own, taken = row(matrix, j), row(inverse, j), 0.0
        for k in range(j):
            earlier, whole = row(inverse, k), (k + 1) // LANES
            end, rest = whole * LANES, k + 1 - whole * LANES
            dots = load_first(earlier, end, rest) * load_first(column, end, rest)
            for v in range(whole):
                dots += load(earlier, v * LANES) * load(column, v * LANES)
            product = total(dots)
            share = product / pivots[k]
            for v in range(k // LANES + 1):
                store(own, v * LANES, load(own, v * LANES) - share * load(earlier, v * LANES))
            taken += product * share
        own[j], explained[j], pivots[j] = 1.0, taken, column[j] - taken


@inline
def _put_totals(source: Vec, count: int, highs: Vec, lows: Vec) -> None:
    """Write the sums over the lanes of `count` double-doubles."""
    high, low = stack(TILE), stack(TILE)
    for j in range(0, count, LANES):
        turn_tile(advance(source, j * PAIR), PAIR, count - j, LANES, high, LANES)
        turn_tile(advance(source, j * PAIR + LANES), PAIR, count - j, LANES, low, LANES)
        summed = load(high, 0), load(low, 0)
        for i in range(1, LANES):
            summed = doubled_sum(summed, (load(high, i * LANES), load(low, i * LANES)))
        summed = exact_sum(summed[0], summed[1])
        store_first(highs, j, summed[0], count - j)
        store_first(lows, j, summed[1], count - j)


@inline
def _add_doubled(place: Vec, index: int, term: Doubled) -> None:
    store_doubled(place, index, doubled_sum(load_doubled(place, index), term))


@kernel
def sum_residuals(
    x: Array,
    y: Array,
    weights: Array | None,
    centres: Array,
    scales: Array | None,
    models: Array,
    sums: Array,
    scratch: Array,
) -> None:
    """One row per lane."""
    n, p = x.shape[1], models.shape[2] - 1
    down, across = x.strides[1] // x.itemsize, x.strides[2] // x.itemsize
    columns, zero, one = first_cache_line(scratch), splat(0.0), splat(1.0)
    products, y_down = advance(columns, p * PAIR), y.strides[1] // y.itemsize
    for member in range(x.shape[0]):
        centre = row(centres, member)
        high, low = inner_row(models, member, 0), inner_row(models, member, 1)
        for j in range(p + 2):
            store_doubled(products, j, (zero, zero))
        for i in range(0, n, LANES):
            rows, w = inner_row(x, member, i), one
            if weights is not None:
                w = load_rows(inner_row(weights, member, i), weights.strides[1] >> 3, n - i)
            kept = first_lanes(n - i) & (w != 0.0)
            ys = where(kept, load_rows(inner_row(y, member, i), y_down, n - i), 0.0)
            r = doubled_sum((ys, zero), (splat(-high[p]), splat(-low[p])))
            value = before = twice = one, zero
            load_columns(rows, down, across, min(LANES, n - i), x.shape[2], columns, PAIR)
            for j in range(p):
                if scales is not None and j > 0:  # T[j + 1] = 2 t T[j] - T[j - 1]
                    after = doubled_sum(doubled_product(twice, value), (-before[0], -before[1]))
                    before, value = value, exact_sum(after[0], after[1])
                else:
                    prefetch(rows, ((j & (LANES - 1)) + 4 * LANES) * down + j * across)
                    values = load(columns, j * PAIR)
                    value = exact_sum(where(kept, values, centre[j]), splat(-centre[j]))
                    if scales is not None:
                        value = doubled_product(value, (splat(scales[member]), zero))
                        twice = 2.0 * value[0], 2.0 * value[1]
                store_doubled(columns, j, value)
                r = doubled_sum(r, doubled_product(value, (splat(-high[j]), splat(-low[j]))))
            r = exact_sum(where(kept, r[0], 0.0), where(kept, r[1], 0.0))
            weighted = r if weights is None else doubled_product(r, (w, zero))
            for j in range(p):
                _add_doubled(products, j, doubled_product(load_doubled(columns, j), weighted))
            _add_doubled(products, p, weighted)
            _add_doubled(products, p + 1, doubled_product(r, weighted))
        _put_totals(products, p + 2, inner_row(sums, member, 0), inner_row(sums, member, 1))
