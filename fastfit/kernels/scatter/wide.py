"""Data with few rows and many columns. A panel is here up to PANEL_ROWS columns, each centred on
its own mean, in blocks of all rows by one vector."""

import math

from fastfit.kernels.constants import PANEL_ROWS
from fastfit.kernels.linalg.tiles import SPAN_FIELDS, add_tiles, set_spans
from fastfit.kernels.scatter.gathering import COLUMN, STRIP, count_up
from fastfit.kernels.scatter.panels import add_products, emit, out_of_range
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.lanes import SQUARE, clear, first_cache_line, store_turned, whole_vectors
from fastfit.kernels.simd.memory import (
    address,
    advance,
    either,
    integer_stack,
    load,
    load_first,
    load_lanes,
    moved,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, Real3D, RealPtr, Vec
from fastfit.kernels.simd.vector import magnitude, root, splat, where


@inline
def _centre(
    source: RealPtr, x: Real3D, count: int, rows: tuple[FloatPtr, FloatPtr, int], block: FloatPtr,
    highs: FloatPtr, lows: FloatPtr,
) -> tuple[Vec, Vec]:  # fmt: skip
    """block[i] = sqrt(weight i) * (row i - mean), for `count` columns.

    Writes the means' two parts, and returns the sums of squares and of magnitudes.
    """
    (shares, roots, heaviest), n, across = rows, x.shape[1], x.strides[2]
    shift = squares = reach = splat(0.0)
    for i in range(n):
        own = moved(source, (i if shares[i] > 0 else heaviest) * x.strides[1])
        prefetch(moved(own, 8 * LANES * across), 0)
        value = (
            load_first(own, 0, count) if across == x.itemsize else load_lanes(own, across, count)
        )
        store(block, i * LANES, value)
    origin = load(block, heaviest * LANES)
    for i in range(n):
        shift += (load(block, i * LANES) - origin) * shares[i]
    high, low = origin + shift, sum_error(origin, shift, origin + shift)
    for i in range(n):
        deviation = ((load(block, i * LANES) - high) - low) * roots[i]
        store(block, i * LANES, deviation)
        squares, reach = squares + deviation * deviation, reach + magnitude(deviation)
    store_first(highs, 0, high, count)
    store_first(lows, 0, low, count)
    return squares, reach


@kernel
def wide_products(
    x: Real3D, weights: Float2D, mixes: Float3D | None, means: Float3D, lengths: Float2D | None,
    out: Float3D, scratch: Float1D,
) -> int:  # fmt: skip
    """out = C C' (b, n, n) or, given mixes (b, k <= n, n), mixes @ C (b, k, p).

    C = sqrt(weights) * (x - mean), for real x (b, n, p) with free strides and weights (b, n).
    means: (b, 2, p), out. lengths: (b, p), out, if C is to be divided by them, where not 0.
    Rows of weight 0 and the return value are as for `scatter`.
    """
    n, p, k, strips = x.shape[1], x.shape[2], out.shape[1], whole_vectors(x.shape[1])
    pitch, blocks, outside = strips * LANES, first_cache_line(scratch), 0
    shares, roots = advance(blocks, pitch * PANEL_ROWS), advance(blocks, pitch * (PANEL_ROWS + 1))
    panel, sums = advance(roots, pitch), advance(roots, pitch * (1 + COLUMN))
    clear(blocks, strips * (PANEL_ROWS + 2 + COLUMN + pitch))
    places, ones, idle = (
        integer_stack(PANEL_ROWS),
        stack(PANEL_ROWS),
        integer_stack(SPAN_FIELDS),
    )
    count_up(places)
    set_spans(idle, address(blocks), 0, 0, 0, 0)
    for r in range(PANEL_ROWS):
        ones[r] = 1.0
    for member in range(x.shape[0]):
        given, weight, heaviest = row(weights, member), 0.0, 0
        for i in range(n):
            weight += given[i]
            heaviest = i if given[i] > given[heaviest] else heaviest
        for i in range(n):
            shares[i], roots[i] = given[i] / weight, math.sqrt(given[i])
        for c in range(0 if mixes is None else k):
            for i in range(n):
                sums[c * pitch + i] = either(mixes, out)[member, c, i]
        for first in range(0, p, PANEL_ROWS):
            count, start = min(PANEL_ROWS, p - first), moved(row(x, member), first * x.strides[2])
            for v in range(whole_vectors(count)):
                at, block = first + v * LANES, advance(blocks, v * pitch * LANES)
                source, highs = (
                    moved(start, v * LANES * x.strides[2]),
                    advance(row(means, member), at),
                )
                rows, lows = (shares, roots, heaviest), moved(highs, means.strides[1])
                squares, reach = _centre(source, x, p - at, rows, block, highs, lows)
                outside |= out_of_range(reach)
                if lengths is not None:
                    unit = where(squares > 0.0, 1.0 / root(squares), 0.0)
                    store_first(row(lengths, member), at, root(squares), p - at)
                    for i in range(n):
                        store(block, i * LANES, load(block, i * LANES) * unit)
                for s in range(strips if mixes is None else 0):
                    to = advance(panel, s * STRIP + v * SQUARE)
                    store_turned(to, advance(block, s * SQUARE), LANES)
            if mixes is None:
                add_products(panel, strips, count, places, ones, sums, idle)
                continue
            for c in range(0, k, LANES):
                clear(panel, PANEL_ROWS)
                add_tiles(
                    whole_vectors(count), advance(sums, c * pitch), 1, pitch, blocks, pitch * LANES,
                    n, panel, PANEL_ROWS, idle,
                )  # fmt: skip
                for i in range(min(LANES, k - c)):
                    to = moved(row(out, member), (c + i) * out.strides[1])
                    for j in range(0, count, LANES):
                        store_first(to, first + j, load(panel, i * PANEL_ROWS + j), count - j)
        if mixes is None:
            emit(sums, n, False, row(out, member), out.strides[1])
    return int(outside == 0)
