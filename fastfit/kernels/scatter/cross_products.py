"""The sums of products of regressors with each other and with any number of targets.

A panel holds some rows in columns: the p regressors, then the roots of the weights, then a few
targets at a time. All columns are counted from centres near their means and times those roots,
so the products with column p are the sums that lead to the means.
"""

import numpy as np

from fastfit.kernels.constants import LOW, MEAN, PRODUCT_ROWS, SQUARES, TOTALS
from fastfit.kernels.scatter.columns import Columns, Weights, load_columns, load_rows
from fastfit.kernels.simd.compiling import called, inline, kernel, unrolled
from fastfit.kernels.simd.double_double import DoubleDouble, two_sum
from fastfit.kernels.simd.lanes import first_cache_line
from fastfit.kernels.simd.memory import advance, either, load, moved, prefetch, row, stack, store
from fastfit.kernels.simd.shuffles import lane_totals
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, FloatPtr, Real2D, RealPtr, Vec
from fastfit.kernels.simd.vector import (
    first_lanes,
    first_value,
    in_register,
    magnitude,
    multiply_add,
    root,
    rounded_once,
    splat,
    total,
    where,
)

ROWS, TARGETS, SAMPLE, DOTS = 128, 8, 16, 8 * LANES
PITCH, RUN = ROWS + 8, 16 * ROWS
Four = tuple[Vec, Vec, Vec, Vec]
FourColumns = tuple[FloatPtr, FloatPtr, FloatPtr, FloatPtr]


@inline
def _chebyshev_columns(panel: FloatPtr, count: int, p: int, middle: float, scale: float) -> None:
    """Turn x, in the first column, into T[1] to T[p] of (x - middle) * scale."""
    for r in range(0, count, LANES):
        t = (load(panel, r) - middle) * scale
        value, before = t, splat(1.0)
        for j in range(p):
            store(panel, j * PITCH + r, value)
            value, before = multiply_add(t + t, value, -before), value


@inline
def _with_term(running: DoubleDouble, factor: float, value: Vec) -> DoubleDouble:
    """running + factor * value, whose high part is so large that two roundings catch all."""
    after = rounded_once(factor, value, running[0])
    return after, running[1] + rounded_once(factor, value, running[0] - after)


@inline
def _mix_column(column: FloatPtr, panel: FloatPtr, count: int, mix: FloatPtr, p: int) -> None:
    """Apply one row of `mixes`. The sum starts from a bound of its terms, which then comes off."""
    j, zero, one = int(mix[p + 1]), splat(0.0), splat(1.0)
    for r in range(0, count, 2 * LANES):
        own, other = load(column, r), load(column, r + LANES)
        a, b = magnitude(own) + abs(mix[p]), magnitude(other) + abs(mix[p])
        for i in range(j):
            a = multiply_add(abs(mix[i]), magnitude(load(panel, i * PITCH + r)), a)
            b = multiply_add(abs(mix[i]), magnitude(load(panel, i * PITCH + r + LANES)), b)
        first = _with_term(_with_term((4.0 * a, zero), 1.0, own), mix[p], one)
        second = _with_term(_with_term((4.0 * b, zero), 1.0, other), mix[p], one)
        for i in range(j):
            first = _with_term(first, mix[i], load(panel, i * PITCH + r))
            second = _with_term(second, mix[i], load(panel, i * PITCH + r + LANES))
        store(column, r, (first[0] - 4.0 * a) + first[1])
        store(column, r + LANES, (second[0] - 4.0 * b) + second[1])


@inline
def _column_centre(column: FloatPtr, roots: FloatPtr, vectors: int, share: float) -> float:
    """The weighted mean, which is exact for a constant column; 0 without any weight."""
    origin, summed = column[0] if roots[0] != 0 else 0.0, splat(0.0)
    for v in range(vectors):
        w = load(roots, v * LANES) * load(roots, v * LANES)
        summed += where(w != 0.0, (load(column, v * LANES) - origin) * w, 0.0)
    return origin + total(summed) * share


@inline
def _weigh_column(column: FloatPtr, roots: FloatPtr, vectors: int, centre: float) -> Vec:
    """Centre and weigh a column. Returns its squares."""
    squares = splat(0.0)
    for v in range(vectors):
        factor = load(roots, v * LANES)
        value = where(factor != 0.0, (load(column, v * LANES) - centre) * factor, 0.0)
        store(column, v * LANES, value)
        squares += value * value
    return squares


@inline
def with_products(sums: Four, left: Four, right: Vec) -> Four:
    a, b = multiply_add(left[0], right, sums[0]), multiply_add(left[1], right, sums[1])
    return a, b, multiply_add(left[2], right, sums[2]), multiply_add(left[3], right, sums[3])


@inline
def dot_columns(
    left: FourColumns, right: tuple[FloatPtr, FloatPtr], vectors: int, dots: FloatPtr
) -> None:
    """Vector 4 * j + i of `dots` = left[i] . right[j] in each lane, for four columns and two."""
    zero = splat(0.0)
    first = second = zero, zero, zero, zero
    for r in range(0, vectors * LANES, LANES):
        a, b = in_register(load(left[0], r)), in_register(load(left[1], r))
        c, d = in_register(load(left[2], r)), in_register(load(left[3], r))
        first = with_products(first, (a, b, c, d), in_register(load(right[0], r)))
        second = with_products(second, (a, b, c, d), in_register(load(right[1], r)))
    for i in unrolled(4):
        store(dots, i * LANES, first[i])
        store(dots, (4 + i) * LANES, second[i])


@inline
def _fetch_lines(start: RealPtr, gap: int, bits: int, tile: int, share: int, lines: int) -> None:
    """Fetch a tile's share of the cache lines of columns that have 2**bits lines each."""
    for line in range(tile * share, min((tile + 1) * share, lines)):
        prefetch(moved(advance(start, (line >> bits) * gap), (line & ((1 << bits) - 1)) * 64), 0)


@inline
def load_roots(
    weights: FloatPtr, down: int, weighted: bool, count: int, roots: FloatPtr
) -> tuple[float, float]:
    """Fill the roots, with zeros after the last row. Returns the rows used and their weight."""
    kept = weight = splat(0.0)
    for r in range(0, count, LANES):
        factor = splat(1.0)
        if weighted:
            factor = root(load_rows(advance(weights, r * down), down, count - r))
            prefetch(weights, (r + 256) * down)
        factor = where(first_lanes(count - r), factor, 0.0)
        store(roots, r, factor)
        kept, weight = kept + where(factor != 0.0, 1.0, 0.0), weight + factor * factor
    return total(kept), total(weight)


@inline
def _carry_sums(sums: FloatPtr, length: int, is_first: bool) -> None:
    """Move the sums of a run of rows into those after them, and leave what that rounds off.

    Rounding would otherwise grow with the number of rows, fastest where they repeat.
    """
    for i in range(0, length, LANES):
        high, low = two_sum(splat(0.0) if is_first else load(sums, length + i), load(sums, i))
        store(sums, length + i, high)
        store(sums, i, low)


@called
def cross_member(
    x: Columns, ys: Columns, weights: Weights, shape: tuple[int, int, int],
    interval: tuple[bool, float, float], mixes: Float2D | None, out: FloatPtr, down: int,
    scratch: FloatPtr,
) -> None:  # fmt: skip
    """Fill the table of `cross_products`; twice, if a centre proves far from its mean.

    interval: whether there is one, its middle and its scale.
    """
    (n, p, k), dots = shape, stack(DOTS)
    every, fixed, blocks, stored = p + 1 + k, (p + 2) & -2, p // 4 + 1, 1 if interval[0] else p
    width, padded = 4 * ((every + 1) & -2), (every + 7) & -8
    centres, squares, sums = scratch, advance(scratch, padded), advance(scratch, 2 * padded)
    length = padded + blocks * width  # of the squares and sums, and again of what is carried
    panel, rest = advance(squares, 2 * length), advance(out, (p + PRODUCT_ROWS) * down)
    roots, own_sums = advance(panel, p * PITCH), advance(sums, (p >> 2) * width + (p & 3))
    # What comes next is fetched evenly during the products. Rows in one piece count as columns.
    x_bits, y_bits = 3 if x.itemsize == 4 else 4, 3 if ys.itemsize == 4 else 4
    x_lines, x_gap = (
        (min(x.down, 2 * stored) << x_bits, ROWS) if x.down > 1 else (stored << x_bits, x.across)
    )
    x_share = x_lines // (blocks * (min(every, fixed + TARGETS) // 2 - p // 4)) + 1
    y_share = (2 << y_bits) // blocks + 1 if k > 1 else 0
    for attempt in range(2):
        for v in range(length // LANES):
            store(squares, v * LANES, splat(0.0))
        counted, choosing = 0.0, attempt == 0
        for start in range(-ROWS if choosing and n > ROWS else 0, n, ROWS):
            step = n // SAMPLE if start < 0 else 1
            at, count = (step >> 1, SAMPLE) if start < 0 else (start, min(ROWS, n - start))
            given, vectors = advance(weights.data, at * weights.down), (count + LANES - 1) // LANES
            kept, weight = load_roots(given, step * weights.down, weights.given, count, roots)
            load_columns(
                advance(x.data, at * x.down), step * x.down, x.across, count, stored, panel, PITCH
            )
            if interval[0]:
                _chebyshev_columns(panel, count, p, interval[1], interval[2])
            first, next_x = 0, advance(x.data, (at + count) * x.down)
            while first < every:  # columns, a few targets at a time
                target, stop = max(first, p + 1), min(every, max(first, fixed) + TARGETS)
                own = advance(panel, (min(first, fixed) - first) * PITCH)  # as if of column 0
                source = advance(ys.data, (target - p - 1) * ys.across + at * ys.down)
                into = advance(own, target * PITCH)
                load_columns(source, step * ys.down, ys.across, count, stop - target, into, PITCH)
                if mixes is not None:
                    for m in range(mixes.shape[0] - 1, -1, -1):
                        mix, place = row(mixes, m), int(row(mixes, m)[p + 1])
                        mixed = advance(panel, (place + (place == p)) * PITCH)
                        _mix_column(mixed, panel, count, mix, p)
                for j in range(first, stop):
                    column = advance(own, j * PITCH)
                    if choosing and j != p:
                        centres[j] = _column_centre(
                            column, roots, vectors, 1 / weight if kept else 0.0
                        )
                    if start >= 0 and j < p:
                        _weigh_column(column, roots, vectors, centres[j])
                    elif start >= 0 and j > p:
                        weighed = _weigh_column(column, roots, vectors, centres[j])
                        squares[j] += total(weighed)
                ahead = (
                    (stop - p - 1) * ys.across + at * ys.down
                    if stop < every
                    else (at + ROWS) * ys.down
                )
                tile, next_ys, lines = 0, advance(ys.data, ahead), 0 if first else x_lines
                for block in range(0 if start < 0 else blocks):
                    left = four_columns(panel, PITCH, 4 * block, p)
                    for pair in range(max(first >> 1, 2 * block), (stop + 1) >> 1):
                        _fetch_lines(next_x, x_gap, x_bits, tile, x_share, lines)
                        _fetch_lines(next_ys, ys.across, y_bits, tile, y_share, TARGETS << y_bits)
                        second = advance(own, min(2 * pair + 1, stop - 1) * PITCH)
                        dot_columns(left, (advance(own, 2 * pair * PITCH), second), vectors, dots)
                        into, tile = advance(sums, block * width + 8 * pair), tile + 1
                        for v in unrolled(8 // LANES):
                            added = lane_totals(advance(dots, v * LANES * LANES))
                            store(into, v * LANES, load(into, v * LANES) + added)
                first = stop
            counted, choosing = counted + (kept if start >= 0 else 0.0), False
            if start >= 0 and (start + ROWS) & (RUN - 1) == 0:
                _carry_sums(squares, length, start < RUN)
        for i in range(0, length if n > RUN - ROWS else 0, LANES):
            store(squares, i, load(squares, i) + load(squares, length + i))
        weight, near = own_sums[4 * p], True
        rest[TOTALS * down], rest[TOTALS * down + 1] = weight, counted
        share = 0.0 if weight == 0 else 1 / weight
        for place in range(p + k):
            j = place + (place >= p)
            along = advance(sums, (j >> 2) * width + (j & 3))
            summed, raw = (along[4 * p], along[4 * j]) if j < p else (own_sums[4 * j], squares[j])
            shift = summed * share
            for i in range(min(j + 1, p)):
                along = advance(sums, (i >> 2) * width + (i & 3))
                out[i * down + place] = product = along[4 * j] - along[4 * p] * shift
                if j < p:
                    out[j * down + i] = product
            mean, far = centres[j] + shift, raw < 2 * summed * shift
            rest[SQUARES * down + place] = np.nan if far else raw - summed * shift
            rest[MEAN * down + place], rest[LOW * down + place] = (
                mean,
                first_value(two_sum(splat(centres[j]), splat(shift))[1]),
            )
            centres[j], near = mean, near and not far
        if near:
            break


@inline
def four_columns(panel: FloatPtr, pitch: int, i: int, last: int) -> FourColumns:
    return (
        advance(panel, i * pitch),
        advance(panel, min(i + 1, last) * pitch),
        advance(panel, min(i + 2, last) * pitch),
        advance(panel, min(i + 3, last) * pitch),
    )


@kernel
def cross_products(
    x: Real2D, ys: Real2D, weights: Float1D | None, interval: Float1D | None,
    mixes: Float2D | None, sums: Float2D, scratch: Float1D,
) -> None:  # fmt: skip
    """Centred sums of products of p regressors with each other and with k targets.

    x: real (n, p); ys: real (k, n); weights: (n,); with free strides. Weight 0 skips a row.
    interval: None, or (2,). Then x is (n, 1), and the regressors are the Chebyshev polynomials
        1 to p of (x - interval[0]) * interval[1].
    mixes: None, or (m, p + 2) if k is 1. A row adds (columns before j) @ row[:j] + row[p] to
        column j = row[p + 1], rounding once. The j rise, and all rows see the unmixed columns.
    sums: (p + PRODUCT_ROWS, p + k), out, with p > 0. Below the products, each column has its
        SQUARES and its MEAN with the LOW part; TOTALS starts with the weight and the rows used.

    Nothing is scaled: a column is sound only if its SQUARES are within 2**(+-2 RANGE), or are
    negligible in a larger sum. A negative weight makes them NaN.
    """
    given, ends = either(weights, scratch), either(interval, scratch)
    cross_member(
        Columns(row(x, 0), x.itemsize, x.strides[0] // x.itemsize, x.strides[1] // x.itemsize),
        Columns(
            row(ys, 0), ys.itemsize, ys.strides[1] // ys.itemsize, ys.strides[0] // ys.itemsize
        ),
        Weights(row(given, 0), given.strides[0] >> 3, weights is not None),
        (x.shape[0], sums.shape[0] - PRODUCT_ROWS, ys.shape[0]),
        (interval is not None, ends[0], ends[1]),
        mixes,
        row(sums, 0),
        sums.strides[0] >> 3,
        first_cache_line(scratch),
    )
