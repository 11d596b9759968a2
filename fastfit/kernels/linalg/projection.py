"""Centred rows times a matrix: one for a block of rows, or each row's own."""

from fastfit.kernels.constants import PROJECT_ROWS
from fastfit.kernels.linalg.tiles import (
    DONE,
    PACE,
    SPAN_FIELDS,
    START,
    TILE_VECTORS,
    add_tiles,
    set_spans,
)
from fastfit.kernels.simd.compiling import inline, kernel, specialised
from fastfit.kernels.simd.lanes import clear, first_cache_line, inner_row, whole_vectors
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
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Codes,
    Float1D,
    Float2D,
    Float3D,
    Float4D,
    FloatPtr,
    IntPtr,
    Real3D,
    RealPtr,
)
from fastfit.kernels.simd.vector import lane_bits, splat


@specialised("start")
@inline
def _centre_columns(
    x: Real3D, start: RealPtr, count: int, high: FloatPtr, low: FloatPtr, rows: FloatPtr, pitch: int
) -> None:
    """rows[i * pitch + j] = (x[i, j] - high[j]) - low[j], for `count` rows from `start` on."""
    down = x.strides[1]
    for j in range(x.shape[2]):
        column, own_high, own_low = moved(start, j * x.strides[2]), high[j], low[j]
        for i in range(0, count, 8):
            prefetch(moved(column, (i + 2 * PROJECT_ROWS) * down), 0)
        for i in range(count):
            rows[i * pitch + j] = (moved(column, i * down)[0] - own_high) - own_low


@specialised("start")
@inline
def _centre_rows(
    x: Real3D, start: RealPtr, count: int, high: FloatPtr, low: FloatPtr, rows: FloatPtr,
    pitch: int, spans: IntPtr,
) -> None:  # fmt: skip
    """The same for contiguous rows, by whole vectors."""
    p, down = x.shape[2], x.strides[1]
    for j in range(0, p, LANES):
        highs, lows = load_first(high, j, p - j), load_first(low, j, p - j)
        ahead, pace = bytes_at(spans[START] + spans[DONE]), spans[PACE] >> 1
        spans[DONE] += count * pace
        for i in range(count):
            prefetch(ahead, i * pace)
            values = load_first(moved(start, i * down), j, p - j)
            store(rows, i * pitch + j, (values - highs) - lows)


@kernel
def project(
    x: Real3D, y: Float3D, centres: Float3D, axes: Float3D, offsets: Float2D, out: Float3D,
    scratch: Float1D,
) -> int:  # fmt: skip
    """out = ((rows - high) - low) @ axes + offsets. Returns 1 if the product is finite, else 0.

    x, y: (b, n, p - q) and (b, n, q), the columns, and axes: (b, p, k), all with free strides.
    centres: (b, 2, p), the high and low parts. offsets: (b, k). out: (b, n, k).
    """
    n, own, p, k = x.shape[1], x.shape[2], axes.shape[1], out.shape[2]
    pitch, strips = whole_vectors(p) * LANES, whole_vectors(k)
    rows, width, broken = first_cache_line(scratch), strips * LANES, 0
    sums, packed = (
        advance(rows, PROJECT_ROWS * pitch),
        advance(rows, PROJECT_ROWS * (pitch + width)),
    )
    clear(rows, (PROJECT_ROWS * (pitch + width) + p * width) // LANES)
    spans = integer_stack(SPAN_FIELDS)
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
            if x.strides[2] == x.itemsize:
                _centre_rows(x, start, count, high, low, rows, pitch, spans)
            else:
                _centre_columns(x, start, count, high, low, rows, pitch)
            _centre_columns(
                y, inner_row(y, member, first), count, advance(high, own), advance(low, own),
                advance(rows, own), pitch,
            )  # fmt: skip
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


@inline
def _dot(
    x: Real3D, member: int, i: int, high: FloatPtr, low: FloatPtr, axis: FloatPtr, step: int
) -> float:
    """((x[member, i] - high) - low) @ an axis whose values lie `step` bytes apart."""
    values, score = moved(row(x, member), i * x.strides[1]), 0.0
    for j in range(x.shape[2]):
        gap = (moved(values, j * x.strides[2])[0] - high[j]) - low[j]
        score += gap * moved(axis, j * step)[0]
    return score


@specialised("x")
@kernel
def project_groups(
    x: Real3D, y: Float3D, places: Codes, centres: Float4D, axes: Float4D, offsets: Float3D,
    out: Float3D,
) -> int:  # fmt: skip
    """`project` with g maps for each member, along their axis 1, of which row i takes places[i].

    A negative place counts as 0.
    """
    own, step, poison = x.shape[2], axes.strides[2], 0.0
    for member in range(x.shape[0]):
        for c in range(out.shape[2]):
            for i in range(x.shape[1]):
                g = max(int(places[i]), 0)
                high = inner_row(centres, member, g)
                low = moved(high, centres.strides[2])
                axis = moved(inner_row(axes, member, g), c * axes.strides[3])
                score = _dot(x, member, i, high, low, axis, step)
                high, low, axis = advance(high, own), advance(low, own), moved(axis, own * step)
                score += _dot(y, member, i, high, low, axis, step)
                poison += score - score
                inner_row(out, member, i)[c] = score + inner_row(offsets, member, g)[c]
    return int(poison == 0)
