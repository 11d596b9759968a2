"""The products of regressors with each other and with targets. See csrc/kernels/crossing.h."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastfit.kernels.constants import LOW, MEAN, PRODUCT_ROWS, SQUARES, TOTALS
from fastfit.kernels.numba.columns import Array, exact_sum, load_columns, load_rows, rounded_once
from fastfit.kernels.numba.compiling import called, inline, kernel
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import advance, either, load, prefetch, row, stack, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, moved
from fastfit.kernels.numba.vector import (
    INT32,
    INT64,
    REALS,
    Typing,
    Vec,
    call_llvm,
    first_lanes,
    intrinsic,
    magnitude,
    multiply_add,
    root,
    splat,
    total,
    where,
)

__all__ = ["sum_products"]

ROWS, TARGETS, SAMPLE, DOTS = 128, 8, 16, 8 * LANES
PITCH, RUN = ROWS + 8, 16 * ROWS
# x and ys: the pointer, the item size, and the strides in values from row to row and from column
# to column. weights: the pointer, the stride, and whether there are any.
Columns = tuple[Vec, int, int, int]
Weights = tuple[Vec, int, bool]


@inline
def _chebyshev_columns(panel: Vec, count: int, p: int, middle: float, scale: float) -> None:
    """Turn x, in the first column, into T[1] to T[p] of (x - middle) * scale."""
    for r in range(0, count, LANES):
        t = (load(panel, r) - middle) * scale
        value, before = t, splat(1.0)
        for j in range(p):
            store(panel, j * PITCH + r, value)
            value, before = multiply_add(t + t, value, -before), value


@inline
def _started(own: Vec, constant: float, bound: Vec) -> tuple[Vec, Vec]:
    first = bound + own
    return first + constant, ((bound - first) + own) + ((first - (first + constant)) + constant)


@inline
def _mixed(running: tuple[Vec, Vec], factor: float, value: Vec) -> tuple[Vec, Vec]:
    after = rounded_once(factor, value, running[0])
    return after, running[1] + rounded_once(factor, value, running[0] - after)


@inline
def _mix_column(column: Vec, panel: Vec, count: int, mix: Vec, used: int, p: int) -> None:
    """column += mix[p] + the first `used` columns times mix, rounded once."""
    for r in range(0, count, 2 * LANES):
        one, two = load(column, r), load(column, r + LANES)
        a, b = magnitude(one) + abs(mix[p]), magnitude(two) + abs(mix[p])
        for i in range(used):
            a = multiply_add(abs(mix[i]), magnitude(load(panel, i * PITCH + r)), a)
            b = multiply_add(abs(mix[i]), magnitude(load(panel, i * PITCH + r + LANES)), b)
        first, second = _started(one, mix[p], 4.0 * a), _started(two, mix[p], 4.0 * b)
        for i in range(used):
            first = _mixed(first, mix[i], load(panel, i * PITCH + r))
            second = _mixed(second, mix[i], load(panel, i * PITCH + r + LANES))
        store(column, r, (first[0] - 4.0 * a) + first[1])
        store(column, r + LANES, (second[0] - 4.0 * b) + second[1])


@inline
def _column_centre(column: Vec, roots: Vec, vectors: int, share: float) -> float:
    """The weighted mean, which is exact for a constant column; 0 without any weight."""
    origin, summed = column[0] if roots[0] != 0 else 0.0, splat(0.0)
    for v in range(vectors):
        w = load(roots, v * LANES) * load(roots, v * LANES)
        summed += where(w != 0.0, (load(column, v * LANES) - origin) * w, 0.0)
    return origin + total(summed) * share  # type: ignore[no-any-return]


@inline
def _weigh_column(column: Vec, roots: Vec, vectors: int, centre: float) -> Vec:
    """Centre and weigh a column. Returns its squares."""
    squares = splat(0.0)
    for v in range(vectors):
        factor = load(roots, v * LANES)
        value = where(factor != 0.0, (load(column, v * LANES) - centre) * factor, 0.0)
        store(column, v * LANES, value)
        squares += value * value
    return squares


@intrinsic
def dot_columns(typing: Any, left: Any, right: Any, vectors: Any, dots: Any) -> Typing:
    """Vector 4 * j + i of `dots` = left[i] . right[j] in each lane, for four columns and two."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def vector(start: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(start, REALS.llvm.as_pointer()), [index])

        sums = [cgutils.alloca_once_value(builder, REALS.llvm(None)) for _ in range(8)]
        with cgutils.for_range(builder, values[2]) as loop:
            lefts, rights = (
                [
                    builder.load(vector(one, loop.index), align=8)
                    for one in cgutils.unpack_tuple(builder, side)
                ]
                for side in values[:2]
            )
            for k, place in enumerate(sums):
                terms = lefts[k % 4], rights[k // 4], builder.load(place)
                builder.store(
                    call_llvm(builder, f"llvm.fmuladd.v{LANES}f64", REALS.llvm, *terms), place
                )
        for k, place in enumerate(sums):
            builder.store(builder.load(place), vector(values[3], INT64(k)))

    return types.void(left, right, types.intp, dots), generate


@intrinsic
def _lane_totals(typing: Any, place: Any) -> Typing:
    """Lane i is the sum over the lanes of the i-th vector from `place` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.bitcast(values[0], REALS.llvm.as_pointer())
        tile = [builder.load(builder.gep(start, [INT64(i)])) for i in range(LANES)]
        for bit in (1 << stage for stage in range(LANES.bit_length() - 1)):
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            both = [ir.VectorType(INT32, LANES)([at + up for at in low]) for up in (0, bit)]
            pairs = zip(tile[::2], tile[1::2], strict=True)
            tile = [
                builder.fadd(*(builder.shuffle_vector(*pair, one) for one in both))
                for pair in pairs
            ]
        return tile[0]

    return REALS(place), generate


@inline
def _fetch_lines(start: Vec, gap: int, bits: int, tile: int, share: int, lines: int) -> None:
    """Fetch a tile's share of the cache lines of columns that have 2**bits lines each."""
    for line in range(tile * share, min((tile + 1) * share, lines)):
        prefetch(moved(advance(start, (line >> bits) * gap), (line & ((1 << bits) - 1)) * 64), 0)


@inline
def _load_roots(
    weights: Vec, down: int, weighted: bool, count: int, roots: Vec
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
def _carry_sums(sums: Vec, length: int, is_first: bool) -> None:
    """Move the sums of a run of rows into those after them, and leave what that rounds off.

    Rounding would otherwise grow with the number of rows, fastest where they repeat.
    """
    for i in range(0, length, LANES):
        high, low = exact_sum(splat(0.0) if is_first else load(sums, length + i), load(sums, i))
        store(sums, length + i, high)
        store(sums, i, low)


@called
def cross_member(
    x: Columns, ys: Columns, weights: Weights, shape: tuple[int, int, int], interval: Any,
    mixes: Any, out: Vec, down: int, scratch: Vec,
) -> None:  # fmt: skip
    """Fill the table of `sum_products`. If a centre proves far from its mean, all is summed again.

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
    x_bits, y_bits = 3 if x[1] == 4 else 4, 3 if ys[1] == 4 else 4
    x_lines, x_gap = (
        (min(x[2], 2 * stored) << x_bits, ROWS) if x[2] > 1 else (stored << x_bits, x[3])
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
            given, vectors = advance(weights[0], at * weights[1]), (count + LANES - 1) // LANES
            kept, weight = _load_roots(given, step * weights[1], weights[2], count, roots)
            load_columns(advance(x[0], at * x[2]), step * x[2], x[3], count, stored, panel, PITCH)
            if interval[0]:
                _chebyshev_columns(panel, count, p, interval[1], interval[2])
            first, next_x = 0, advance(x[0], (at + count) * x[2])
            while first < every:  # columns, a few targets at a time
                target, stop = max(first, p + 1), min(every, max(first, fixed) + TARGETS)
                own = advance(panel, (min(first, fixed) - first) * PITCH)  # as if of column 0
                source = advance(ys[0], (target - p - 1) * ys[3] + at * ys[2])
                into = advance(own, target * PITCH)
                load_columns(source, step * ys[2], ys[3], count, stop - target, into, PITCH)
                if mixes is not None:
                    for m in range(mixes.shape[0] - 1, -1, -1):
                        j, mix = int(mixes[m, p + 1]), row(mixes, m)
                        _mix_column(advance(panel, (j + (j == p)) * PITCH), panel, count, mix, j, p)
                for j in range(first, stop):
                    column = advance(own, j * PITCH)
                    if choosing and j != p:
                        centres[j] = _column_centre(
                            column, roots, vectors, 1 / weight if kept else 0.0
                        )
                    if start >= 0 and j < p:
                        _weigh_column(column, roots, vectors, centres[j])
                    elif start >= 0 and j > p:
                        squares[j] += total(_weigh_column(column, roots, vectors, centres[j]))
                ahead = (stop - p - 1) * ys[3] + at * ys[2] if stop < every else (at + ROWS) * ys[2]
                tile, next_ys, lines = 0, advance(ys[0], ahead), 0 if first else x_lines
                for block in range(0 if start < 0 else blocks):
                    left = four_columns(panel, PITCH, 4 * block, p)
                    for pair in range(max(first >> 1, 2 * block), (stop + 1) >> 1):
                        _fetch_lines(next_x, x_gap, x_bits, tile, x_share, lines)
                        _fetch_lines(next_ys, ys[3], y_bits, tile, y_share, TARGETS << y_bits)
                        second = advance(own, min(2 * pair + 1, stop - 1) * PITCH)
                        dot_columns(left, (advance(own, 2 * pair * PITCH), second), vectors, dots)
                        into, tile = advance(sums, block * width + 8 * pair), tile + 1
                        for v in range(8 // LANES):
                            added = _lane_totals(advance(dots, v * LANES * LANES))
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
                sum_error(centres[j], shift, mean),
            )
            centres[j], near = mean, near and not far
        if near:
            break


@inline
def four_columns(panel: Vec, pitch: int, i: int, last: int) -> Any:
    return (
        advance(panel, i * pitch),
        advance(panel, min(i + 1, last) * pitch),
        advance(panel, min(i + 2, last) * pitch),
        advance(panel, min(i + 3, last) * pitch),
    )


@kernel
def sum_products(
    x: Array,
    ys: Array,
    weights: Array | None,
    interval: Array | None,
    mixes: Array | None,
    sums: Array,
    scratch: Array,
) -> None:
    given, ends = either(weights, scratch), either(interval, scratch)
    cross_member(
        (advance(x, 0), x.itemsize, x.strides[0] // x.itemsize, x.strides[1] // x.itemsize),
        (advance(ys, 0), ys.itemsize, ys.strides[1] // ys.itemsize, ys.strides[0] // ys.itemsize),
        (advance(given, 0), given.strides[0] >> 3, bool(weights is not None)),
        (x.shape[0], sums.shape[0] - PRODUCT_ROWS, ys.shape[0]),
        (bool(interval is not None), ends[0], ends[1]),
        mixes,
        advance(sums, 0),
        sums.strides[0] >> 3,
        first_cache_line(scratch),
    )
