"""Matrix products in register tiles of LANES rows by a few vectors."""

from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.lanes import SQUARE, signed
from fastfit.kernels.simd.memory import advance, bytes_at, load, prefetch, stack, store, word_at
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import BytePtr, FloatPtr, IntPtr
from fastfit.kernels.simd.vector import multiply_add, splat

TILE_VECTORS = 3 if LANES > 2 else 6  # the widest tile that fits the registers
TILE = TILE_VECTORS * SQUARE

# Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
# bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
START, COUNT, GAP, PACE, DONE, OFFSETS, SPAN_FIELDS = range(7)


@inline
def set_spans(spans: IntPtr, start: int, count: int, gap: int, offsets: int, pace: int) -> None:
    """Fill SPAN_FIELDS integers. `offsets` is an address, or 0."""
    spans[START], spans[COUNT], spans[GAP], spans[OFFSETS] = start, count, gap, offsets
    spans[PACE], spans[DONE] = min(pace, 64), 0


@inline
def take_span(spans: IntPtr, pace: int, rows: int) -> BytePtr:
    """Where so many rows start to fetch, if each moves on by `pace` bytes."""
    done, span = spans[DONE], spans[DONE] >> 10
    spans[DONE] += rows * pace
    if span >= spans[COUNT]:
        return bytes_at(spans[START])
    offsets = bytes_at(spans[OFFSETS])
    offset = signed(word_at(offsets, 8 * span)) if spans[OFFSETS] else span * spans[GAP]
    return bytes_at(spans[START] + offset + (done & 1023))


@inline
def add_tile(
    width: int, a: FloatPtr, a_step: int, a_gap: int, b: FloatPtr, b_gap: int, depth: int,
    out: FloatPtr, pitch: int, spans: IntPtr,
) -> None:  # fmt: skip
    """out[i * pitch + v * LANES + lane] += the sum over r < depth of
    a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width.

    `width` is a constant, so that the sums stay in registers.
    """
    sums, pace = stack(TILE), min(width * spans[PACE], 64)
    for v in unrolled(width):
        for i in unrolled(LANES):
            store(sums, v * SQUARE + i * LANES, splat(0.0))
    for first in range(0, depth, 16):
        rows = min(depth - first, 16)
        ahead = take_span(spans, pace, rows)
        for r in range(first, first + rows):
            prefetch(ahead, (r - first) * pace)
            for i in unrolled(LANES):
                left = splat(a[r * a_step + i * a_gap])
                for v in unrolled(width):
                    at, right = v * SQUARE + i * LANES, load(b, r * LANES + v * b_gap)
                    store(sums, at, multiply_add(left, right, load(sums, at)))
    for i in unrolled(LANES):
        for v in unrolled(width):
            to = advance(out, i * pitch + v * LANES)
            store(to, 0, load(to, 0) + load(sums, v * SQUARE + i * LANES))


@inline
def add_tiles(
    width: int, a: FloatPtr, a_step: int, a_gap: int, b: FloatPtr, b_gap: int, depth: int,
    out: FloatPtr, pitch: int, spans: IntPtr,
) -> None:  # fmt: skip
    """A tile of any width."""
    v = 0
    while v < width:
        right, to = advance(b, v * b_gap), advance(out, v * LANES)
        if width - v >= TILE_VECTORS:
            add_tile(TILE_VECTORS, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += TILE_VECTORS
        elif width - v >= 2:
            add_tile(2, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += 2
        else:
            add_tile(1, a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += 1
