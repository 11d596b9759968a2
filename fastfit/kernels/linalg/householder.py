"""The triangular factor of sums of products, found without squaring."""

import math

from fastfit.kernels.constants import PANEL_ROWS
from fastfit.kernels.linalg.tiles import SPAN_FIELDS, TILE, TILE_VECTORS, add_tile, set_spans
from fastfit.kernels.scatter.gathering import COLUMN, STRIP
from fastfit.kernels.scatter.panels import emit
from fastfit.kernels.simd.compiling import called, inline, kernel, unrolled
from fastfit.kernels.simd.lanes import SQUARE, clear, first_cache_line, whole_vectors
from fastfit.kernels.simd.memory import (
    address,
    advance,
    bytes_at,
    integer_stack,
    load,
    load_first,
    moved,
    prefetch,
    row,
    stack,
    store,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import BytePtr, Float1D, Float3D, FloatPtr, IntPtr, Vec
from fastfit.kernels.simd.vector import first_lanes, multiply_add, splat, where

TILE_ROW = TILE_VECTORS * LANES
Reflections = tuple[FloatPtr, FloatPtr, FloatPtr]  # of a strip: heads, scales and dots


@inline
def _column_times_strip(column: FloatPtr, strip: FloatPtr, depth: int) -> Vec:
    a = b = c = d = splat(0.0)
    for quad in range(depth >> 2):
        at = 4 * quad * LANES
        a = multiply_add(column[at], load(strip, at), a)
        b = multiply_add(column[at + LANES], load(strip, at + LANES), b)
        c = multiply_add(column[at + 2 * LANES], load(strip, at + 2 * LANES), c)
        d = multiply_add(column[at + 3 * LANES], load(strip, at + 3 * LANES), d)
    for r in range(depth & -4, depth):
        a = multiply_add(column[r * LANES], load(strip, r * LANES), a)
    return (a + b) + (c + d)


@inline
def _reflect_strip(
    strip: FloatPtr, count: int, depth: int, top: FloatPtr, pitch: int, found: Reflections,
    ahead: BytePtr,
) -> None:  # fmt: skip
    """Reflect the first `count` columns of a strip into the diagonal block `top`.

    The columns stay in the strip as the reflections' tails; `dots` are their products.
    """
    heads, scales, dots = found
    for j in range(count):
        own, column = advance(top, j * pitch), advance(strip, j)
        for line in range(PANEL_ROWS // 8):
            prefetch(ahead, 8 * j * PANEL_ROWS + 64 * line)
        store(dots, j * LANES, _column_times_strip(column, strip, depth))
        square, old = dots[j * LANES + j], own[j]
        heads[j] = scales[j] = 0.0
        if square <= 2.0**-120 * old * old + 2.0**-700:
            continue
        length = math.sqrt(old * old + square)
        head = heads[j] = -square / (old + length)
        scales[j] = 1 / (length * head)
        step = multiply_add(head, load(own, 0), load(dots, j * LANES)) * scales[j]
        step = where(first_lanes(j + 1), 0.0, step)
        store(own, 0, multiply_add(head, step, load(own, 0)))
        own[j] = length
        for r in range(depth if j + 1 < count else 0):
            store(strip, r * LANES, multiply_add(column[r * LANES], step, load(strip, r * LANES)))


@inline
def _apply_reflections(
    width: int, tails: FloatPtr, found: Reflections, strips: FloatPtr, depth: int, top: FloatPtr,
    pitch: int, idle: IntPtr,
) -> None:  # fmt: skip
    """Apply those of one strip to `width` others, and to the rows `top` of the factor above them.

    `width` is a constant, so that the steps stay in registers.
    """
    (heads, scales, dots), steps, across = found, stack(TILE), width * LANES
    clear(steps, across)
    add_tile(width, tails, LANES, 1, strips, STRIP, depth, steps, across, idle)
    for j in range(LANES):
        for v in unrolled(width):
            to, own = advance(top, j * pitch + v * LANES), advance(steps, v * LANES)
            step = multiply_add(heads[j], load(to, 0), load(own, j * across))
            for i in range(j):
                step = multiply_add(dots[j * LANES + i], load(own, i * across), step)
            store(own, j * across, step * scales[j])
            store(to, 0, multiply_add(heads[j], step * scales[j], load(to, 0)))
    values = stack(TILE_ROW)
    for r in range(depth):
        for v in unrolled(width):
            store(values, v * LANES, load(strips, v * STRIP + r * LANES))
        for j in unrolled(LANES):
            tail = splat(tails[r * LANES + j])
            for v in unrolled(width):
                step = load(steps, j * across + v * LANES)
                store(values, v * LANES, multiply_add(tail, step, load(values, v * LANES)))
        for v in unrolled(width):
            store(strips, v * STRIP + r * LANES, load(values, v * LANES))


@called
def reflect(panel: FloatPtr, p: int, depth: int, factor: FloatPtr, ahead: int) -> None:
    """factor = the R of QR([factor; panel]), by Householder reflections, a strip at a time."""
    strips, pitch = whole_vectors(p), whole_vectors(p) * LANES
    heads, scales, dots = stack(LANES), stack(LANES), stack(SQUARE)
    found, idle = (heads, scales, dots), integer_stack(SPAN_FIELDS)
    clear(heads, 1)
    clear(scales, 1)
    set_spans(idle, address(panel), 0, 0, 0, 0)
    for own in range(strips):
        tails, top = advance(panel, own * STRIP), advance(factor, own * LANES * pitch)
        count = min(LANES, p - own * LANES)
        wanted = bytes_at(ahead + 8 * own * LANES * PANEL_ROWS)
        _reflect_strip(tails, count, depth, advance(top, own * LANES), pitch, found, wanted)
        s = own + 1
        while s < strips:
            strip, beside = advance(panel, s * STRIP), advance(top, s * LANES)
            if strips - s >= TILE_VECTORS:
                _apply_reflections(TILE_VECTORS, tails, found, strip, depth, beside, pitch, idle)
                s += TILE_VECTORS
            else:
                _apply_reflections(1, tails, found, strip, depth, beside, pitch, idle)
                s += 1


@kernel
def tsqr_update(rows: Float3D, factors: Float3D, scratch: Float1D) -> None:
    """factors (b, p, p): upper triangular, with R'R = rows' rows for (b, n, p) in RANGE."""
    n, p, strips = rows.shape[1], rows.shape[2], whole_vectors(rows.shape[2])
    panel = first_cache_line(scratch)
    factor = advance(panel, strips * LANES * COLUMN)
    clear(factor, strips * strips * LANES)
    for member in range(rows.shape[0]):
        for first in range(0, n, PANEL_ROWS):
            count = min(PANEL_ROWS, n - first)
            for r in range(count):
                source = moved(row(rows, member), (first + r) * rows.strides[1])
                for s in range(strips):
                    store(
                        panel, s * STRIP + r * LANES, load_first(source, s * LANES, p - s * LANES)
                    )
            reflect(panel, p, count, factor, address(panel))
        emit(factor, p, True, row(factors, member), factors.strides[1])
