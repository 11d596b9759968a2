"""Centred rows times a matrix, a block of rows at a time."""

from typing import Any

from fastfit.kernels.constants import PROJECT_ROWS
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
from fastfit.kernels.numba.multiplying import (
    DONE,
    PACE,
    SPAN_FIELDS,
    START,
    TILE_VECTORS,
    add_tiles,
    set_spans,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import (
    address,
    clear,
    first_cache_line,
    integers,
    moved,
    whole_vectors,
)
from fastfit.kernels.numba.vector import Vec, lane_bits, splat


@inline
def _centre_rows(
    x: Any, start: Vec, count: int, high: Vec, low: Vec, rows: Vec, spans: Vec
) -> None:
    """rows[i] = (the row of x that is i after `start` - high) - low, for i < count."""
    p, down, across = x.shape[2], x.strides[1], x.strides[2]
    pitch = whole_vectors(p) * LANES
    if across == x.itemsize:
        for j in range(0, p, LANES):
            highs, lows = load_first(high, j, p - j), load_first(low, j, p - j)
            ahead, pace = moved(rows, spans[START] + spans[DONE] - address(rows)), spans[PACE] >> 1
            spans[DONE] += count * pace
            for i in range(count):
                prefetch(moved(ahead, i * pace), 0)
                values = load_first(moved(start, i * down), j, p - j)
                store(rows, i * pitch + j, (values - highs) - lows)
        return
    for j in range(p):
        column, own_high, own_low = moved(start, j * across), high[j], low[j]
        for i in range(0, count, 8):
            prefetch(moved(column, (i + 2 * PROJECT_ROWS) * down), 0)
        for i in range(count):
            rows[i * pitch + j] = (moved(column, i * down)[0] - own_high) - own_low


@kernel
def project(x: Any, centres: Any, axes: Any, offsets: Any, out: Any, scratch: Any) -> int:
    n, p, k = x.shape[1], x.shape[2], out.shape[2]
    pitch, strips = whole_vectors(p) * LANES, whole_vectors(k)
    rows, width, broken = first_cache_line(scratch), strips * LANES, 0
    sums, packed = (
        advance(rows, PROJECT_ROWS * pitch),
        advance(rows, PROJECT_ROWS * (pitch + width)),
    )
    clear(rows, (PROJECT_ROWS * (pitch + width) + p * width) // LANES)
    spans = integers(stack(SPAN_FIELDS))
    for member in range(x.shape[0]):
        for j in range(p):
            for c in range(k):
                packed[(c // LANES * p + j) * LANES + c % LANES] = axes[member, j, c]
        high = row(centres, member)
        low = moved(high, centres.strides[1])
        for first in range(0, n, PROJECT_ROWS):
            count, start = min(PROJECT_ROWS, n - first), moved(row(x, member), first * x.strides[1])
            step = max(x.strides[1], 0) if x.strides[2] == x.itemsize else 0
            ahead, runs = address(start) + 2 * PROJECT_ROWS * step, (count * step + 1023) >> 10
            set_spans(
                spans, ahead, runs, 1024, 0, -(-2 * LANES * step // max(2 * p * strips + pitch, 1))
            )
            _centre_rows(x, start, count, high, low, rows, spans)
            for s in range(0, strips, TILE_VECTORS):
                for i in range(0, count, LANES):
                    left, right = advance(rows, i * pitch), advance(packed, s * p * LANES)
                    some, into = min(TILE_VECTORS, strips - s), advance(sums, i * width + s * LANES)
                    add_tiles(some, left, 1, pitch, right, p * LANES, p, into, width, spans)
            to = moved(row(out, member), first * out.strides[1])
            for c in range(0, k, LANES):
                offset, poison = load_first(row(offsets, member), c, k - c), splat(0.0)
                for i in range(count):
                    value = load(sums, i * width + c)
                    poison += value - value
                    store_first(moved(to, i * out.strides[1]), c, value + offset, k - c)
                broken |= lane_bits(poison != poison)
            clear(sums, whole_vectors(count) * width)
    return int(broken == 0)
