"""Least squares in several variables: the solution of a scatter matrix, and its residuals."""

from typing import Any

import numpy as np

from fastfit.kernels.contract import regressions as step
from fastfit.kernels.contract.regressions import LITTLE_CANCELLATION, MOST_CANCELLATION, STEP_ROWS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import advance, load, load_first, prefetch, row, stack, store
from fastfit.kernels.numba.runs import load_lanes
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, integers, moved
from fastfit.kernels.numba.vector import (
    REALS,
    Vec,
    call_llvm,
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    operation,
    splat,
    total,
    where,
)

__all__ = ["eliminate", "sum_residuals"]

PAIR = 2 * LANES
Array = np.ndarray
# A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
# the dot product of Ogita, Rump and Oishi (2005).
Doubled = tuple[Vec, Vec]

_fused = operation(  # a * b + c, rounded once on any CPU
    REALS,
    (REALS,) * 3,
    lambda builder, *values: call_llvm(builder, f"llvm.fma.v{LANES}f64", REALS.llvm, *values),
)


@inline
def inner_row(array: Array, i: int, j: int) -> Vec:
    """The pointer to the start of array[i, j]."""
    return moved(row(array, i), j * array.strides[1])


@inline
def _load_spaced(place: Vec, stride: int, count: int) -> Vec:
    """Values `stride` apart; the last of `count` repeats."""
    offsets = integers(stack(LANES))
    for lane in range(LANES):
        offsets[lane] = min(lane, count - 1) * stride
    return load_lanes(place, offsets)


@inline
def load_members(array: Array, first: int, index: int) -> Vec:
    """The value at `index` in each of the members from `first` on."""
    place = advance(row(array, first), index)
    return _load_spaced(place, array.strides[0] >> 3, array.shape[0] - first)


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
        level_variance = 1.0 / load_members(totals, first, 0)
        for j in range(q):
            own, at = advance(inverse, j * pitch), j * LANES
            for i in range(j + 1):
                index = i * (matrices.strides[2] >> 3) + j
                store(column, i * LANES, load_members(matrices, first, index))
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
            store(mean, at, load_members(means, first, j))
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
def doubled_sum(a: Doubled, b: Doubled) -> Doubled:
    high = a[0] + b[0]
    return high, a[1] + (b[1] + sum_error(a[0], b[0], high))


@inline
def doubled_product(a: Doubled, b: Doubled) -> Doubled:
    high = a[0] * b[0]
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], _fused(a[0], b[0], -high)))


@inline
def exact_sum(a: Vec, b: Vec) -> Doubled:
    return a + b, sum_error(a, b, a + b)


@inline
def load_doubled(place: Vec, index: int) -> Doubled:
    return load(place, index * PAIR), load(place, index * PAIR + LANES)


@inline
def store_doubled(place: Vec, index: int, value: Doubled) -> None:
    store(place, index * PAIR, value[0])
    store(place, index * PAIR + LANES, value[1])


@inline
def load_rows(place: Vec, stride: int, count: int) -> Vec:
    return load_first(place, 0, count) if stride == 1 else _load_spaced(place, stride, count)


@inline
def _total(place: Vec) -> Any:
    """The high and low parts of the sum over the lanes."""
    high, low = 0.0, total(load(place, LANES))
    for lane in range(LANES):
        high, low = doubled_sum((high, low), (place[lane], 0.0))
    return exact_sum(high, low)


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
    products = advance(columns, p * PAIR)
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
            ys = where(kept, load_rows(inner_row(y, member, i), y.strides[1] >> 3, n - i), 0.0)
            r = doubled_sum((ys, zero), (splat(-high[p]), splat(-low[p])))
            value = before = twice = one, zero
            for j in range(p):
                if scales is not None and j > 0:  # T[j + 1] = 2 t T[j] - T[j - 1]
                    after = doubled_sum(doubled_product(twice, value), (-before[0], -before[1]))
                    before, value = value, exact_sum(after[0], after[1])
                else:
                    prefetch(rows, ((j & (LANES - 1)) + 4 * LANES) * down + j * across)
                    values = load_rows(advance(rows, j * across), down, n - i)
                    value = exact_sum(where(kept, values, centre[j]), splat(-centre[j]))
                    if scales is not None:
                        value = doubled_product(value, (splat(scales[member]), zero))
                        twice = 2.0 * value[0], 2.0 * value[1]
                store_doubled(columns, j, value)
                r = doubled_sum(r, doubled_product(value, (splat(-high[j]), splat(-low[j]))))
            r = exact_sum(where(kept, r[0], 0.0), where(kept, r[1], 0.0))
            weighted = r if weights is None else doubled_product(r, (w, zero))
            for j in range(p + 2):
                value = load_doubled(columns, j) if j < p else (one, zero) if j == p else r
                term = doubled_product(value, weighted)
                store_doubled(products, j, doubled_sum(load_doubled(products, j), term))
        for j in range(p + 2):
            sums[member, 0, j], sums[member, 1, j] = _total(advance(products, j * PAIR))
