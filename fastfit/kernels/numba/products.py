"""Centred rows times a matrix, LANES rows at a time."""

from typing import Any

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import (
    advance,
    load,
    load_first,
    prefetch,
    row,
    store,
    store_first,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import add_tiles, address, first_cache_line, moved, whole_vectors
from fastfit.kernels.numba.vector import Vec, splat, total


@inline
def _centre_rows(x: Any, start: Vec, count: int, high: Vec, low: Vec, rows: Vec) -> None:
    """rows[i] = (the row of x that is i after `start` - high) - low, for i < count."""
    p, down, across = x.shape[2], x.strides[1], x.strides[2]
    pitch = whole_vectors(p) * LANES
    if across == x.itemsize:
        for j in range(0, p, LANES):
            highs, lows = load_first(high, j, p - j), load_first(low, j, p - j)
            for i in range(count):
                values = load_first(moved(start, i * down), j, p - j)
                store(rows, i * pitch + j, (values - highs) - lows)
        return
    for j in range(p):
        prefetch(moved(start, j * across + 32 * down), 0)
        for i in range(count):
            rows[i * pitch + j] = (moved(start, i * down + j * across)[0] - high[j]) - low[j]


@kernel
def project(x: Any, centres: Any, axes: Any, out: Any, scratch: Any) -> int:
    n, p, k = x.shape[1], x.shape[2], out.shape[2]
    pitch, strips = whole_vectors(p) * LANES, whole_vectors(k)
    rows = first_cache_line(scratch)
    sums = advance(rows, LANES * pitch)
    packed = advance(sums, LANES * strips * LANES)
    poison = splat(0.0)
    for at in range(pitch + strips * (LANES + p)):
        store(rows, at * LANES, splat(0.0))
    for member in range(x.shape[0]):
        for j in range(p):
            for c in range(k):
                packed[(c // LANES * p + j) * LANES + c % LANES] = axes[member, j, c]
        high = row(centres, member)
        low = moved(high, centres.strides[1])
        for first in range(0, n, LANES):
            count, start = min(LANES, n - first), moved(row(x, member), first * x.strides[1])
            _centre_rows(x, start, count, high, low, rows)
            ahead = address(start) + 16 * x.strides[1]
            add_tiles(strips, rows, 1, pitch, packed, p * LANES, p, sums, strips * LANES, ahead)
            for i in range(LANES):
                to = moved(row(out, member), (first + i) * out.strides[1])
                for c in range(0, k, LANES):
                    value = load(sums, i * strips * LANES + c)
                    store(sums, i * strips * LANES + c, splat(0.0))
                    if i < count:
                        poison += value - value
                        store_first(to, c, value, k - c)
    return int(total(poison) == 0)
