"""The products of short members, one in each lane, so that nothing is added across lanes."""

import numpy as np

from fastfit.kernels.constants import LOW, MEAN, PRODUCT_ROWS, SQUARES, TOTALS
from fastfit.kernels.scatter.columns import Columns, Weights, load_columns
from fastfit.kernels.scatter.cross_products import DOTS, dot_columns, four_columns
from fastfit.kernels.simd.compiling import called
from fastfit.kernels.simd.double_double import two_sum
from fastfit.kernels.simd.memory import advance, load, prefetch, stack, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr
from fastfit.kernels.simd.vector import root, splat, where


@called
def cross_per_lane(
    x: Columns, y: Columns, weights: Weights, members: tuple[int, int, int],
    shape: tuple[int, int, int], out: FloatPtr, gap: int, table: FloatPtr,
) -> None:  # fmt: skip
    """Write the tables of `cross_products`, `gap` apart, of b members that are `members` apart.

    Only the upper triangle is filled, and up to LANES - 1 values after each table are spoilt.
    """
    (b, n, p), dots = shape, stack(DOTS)
    q, pitch, in_rows = p + 1, n * LANES, x.down == p * x.across
    sums = advance(table, (p + PRODUCT_ROWS) * q * LANES)  # the table's last rows count from here
    roots, columns = advance(sums, q * LANES), advance(sums, q * LANES + pitch)
    rows, weight, counted = advance(columns, q * pitch), splat(0.0), splat(0.0)
    if weights.given:
        load_columns(weights.data, members[2], weights.down, b, n, roots, LANES)
    for r in range(n):
        factor = root(load(roots, r * LANES)) if weights.given else splat(1.0)
        store(roots, r * LANES, factor)
        weight, counted = weight + factor * factor, counted + where(factor != 0.0, 1.0, 0.0)
    for j in range(1 if in_rows else p):
        step, count, to = (
            (x.across, n * p, rows) if in_rows else (x.down, n, advance(columns, j * pitch))
        )
        load_columns(advance(x.data, j * x.across), members[0], step, b, count, to, LANES)
    load_columns(y.data, members[1], y.down, b, n, advance(columns, p * pitch), LANES)
    share = 1.0 / weight
    for j in range(q):
        column, summed = advance(columns, j * pitch), splat(0.0)
        values, step = (
            (advance(rows, j * LANES), p * LANES) if in_rows and j < p else (column, LANES)
        )
        for r in range(n):
            factor = load(roots, r * LANES)
            summed += where(factor != 0.0, load(values, r * step) * (factor * factor), 0.0)
        centre, summed = summed * share, splat(0.0)
        for r in range(n):
            factor = load(roots, r * LANES)
            value = where(factor != 0.0, (load(values, r * step) - centre) * factor, 0.0)
            if j < p:
                prefetch(x.data, LANES * (members[0] + j * n + r))
            else:
                prefetch(y.data, LANES * (members[1] + r))
            store(column, r * LANES, value)
            summed += value * factor
        high, low = two_sum(centre, summed * share)
        store(sums, j * LANES, summed)
        store(sums, (MEAN * q + j) * LANES, high)
        store(sums, (LOW * q + j) * LANES, low)
    for i in range(0, q, 4):
        for j in range(i, q, 2):
            right = advance(columns, j * pitch), advance(columns, min(j + 1, p) * pitch)
            dot_columns(four_columns(columns, pitch, i, p), right, n, dots)
            for k in range(8):
                a, c, raw = i + (k & 3), j + (k >> 2), load(dots, k * LANES)
                if a <= c <= p:
                    taken = load(sums, a * LANES) * (load(sums, c * LANES) * share)
                    store(table, (a * q + c) * LANES, raw - taken)
                    if a == c:
                        checked = where(raw < 2.0 * taken, np.nan, raw - taken)
                        store(sums, (SQUARES * q + c) * LANES, checked)
    store(sums, TOTALS * q * LANES, weight)
    store(sums, (TOTALS * q + 1) * LANES, counted)
    load_columns(table, LANES, 1, (p + PRODUCT_ROWS) * q, b, out, gap)
