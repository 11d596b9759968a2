"""A panel: up to PANEL_ROWS rows, centred, in strips that are each one vector wide.

A panel that outweighs the rows before it is centred on its own mean. One more row,
sqrt(wa wb / (wa + wb)) (mean b - mean a), links it to them (Chan, Golub and LeVeque, 1979), so
nothing cancels. Other panels are centred on the mean so far, which saves a pass. That mean is
brought up to date before the weight has doubled, which takes off at most half of their products.
"""

import math
from typing import NamedTuple

from fastfit.kernels.constants import RANGE
from fastfit.kernels.linalg.tiles import PACE, TILE_VECTORS, add_tiles, take_span
from fastfit.kernels.scatter.gathering import STRIP
from fastfit.kernels.simd.compiling import called, inline, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.lanes import clear, whole_vectors
from fastfit.kernels.simd.memory import (
    advance,
    load,
    load_first,
    moved,
    prefetch,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.shuffles import TURNS, add_turned_products
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, IntPtr, Vec
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, splat

SMALLEST, LARGEST = 2.0**-RANGE, 2.0**RANGE
TURNED = TURNS * LANES


class Rows(NamedTuple):
    length: int
    heaviest: int  # its place
    weight: float
    weights: FloatPtr
    roots: FloatPtr


class Source(NamedTuple):
    """Row r of a strip has `width` values from start + numbers[r] * step bytes on."""

    start: FloatPtr
    numbers: IntPtr
    step: int
    width: int


class Joint(NamedTuple):
    """How a panel of some weight joins the rows before it."""

    weight: float
    before: float
    link: float
    pull: float


@inline
def joint(weight: float, before: float) -> Joint:
    both = before + weight
    pull = (-before if weight > before else weight) / both
    return Joint(weight, before, math.sqrt(before * (weight / both)), pull)


@inline
def move_means(
    join: Joint, high: Vec, low: Vec, highs: FloatPtr, lows: FloatPtr, count: int
) -> Vec:
    """Move `count` means toward the panel's high + low, from the heavier side. Returns the link."""
    weight, before, link, pull = join
    gap = splat(0.0)
    if before > 0:
        old_high, old_low = load_first(highs, 0, count), load_first(lows, 0, count)
        gap = (high - old_high) + (low - old_low)
        base = high if weight > before else old_high
        step = (low if weight > before else old_low) + gap * pull
        high, low = base + step, sum_error(base, step, base + step)
    store_first(highs, 0, high, count)
    store_first(lows, 0, low, count)
    return gap * link


@inline
def out_of_range(size: Vec) -> int:
    return lane_bits(~((size < LARGEST) & ((size > SMALLEST) | (size == 0.0))))


@inline
def _strip_row(source: Source, r: int) -> Vec:
    return load_first(moved(source.start, source.numbers[r] * source.step), 0, source.width)


@inline
def strip_mean(source: Source, rows: Rows) -> tuple[Vec, Vec]:
    """Its high and low parts."""
    count, heaviest, weight, weights, _ = rows
    origin = _strip_row(source, heaviest)
    a = b = splat(0.0)
    for pair in range((count + 1) >> 1):
        a = multiply_add(weights[2 * pair], _strip_row(source, 2 * pair) - origin, a)
        b = multiply_add(weights[2 * pair + 1], _strip_row(source, 2 * pair + 1) - origin, b)
    shift = (a + b) / weight
    return origin + shift, sum_error(origin, shift, origin + shift)


@inline
def centre_strip(
    source: Source, count: int, roots: FloatPtr, high: Vec, low: Vec, link: Vec, strip: FloatPtr,
    block: FloatPtr, pitch: int, spans: IntPtr,
) -> tuple[Vec, int]:  # fmt: skip
    """strip[r] = ((row r - high) - low) * roots[r], and then the link.

    Adds their products to `block`, unless `pitch` is 0. Returns the weighted sum of the deviations,
    and flags those out of range.
    """
    even, odd, pace = stack(TURNED), stack(TURNED), spans[PACE]
    for k in unrolled(TURNS):
        store(even, k * LANES, splat(0.0))
        store(odd, k * LANES, splat(0.0))
    add_turned_products(even, LANES, link, link)
    first_sum, second_sum, reach = splat(0.0), splat(0.0), magnitude(link)
    for chunk in range((count + 15) >> 4):
        some = min(count - 16 * chunk, 16)
        ahead = take_span(spans, pace, some)
        for pair in range((some + 1) >> 1):
            r = 16 * chunk + 2 * pair
            prefetch(ahead, 2 * pair * pace)
            prefetch(ahead, (2 * pair + 1) * pace)
            first_root, second_root = splat(roots[r]), splat(roots[r + 1])
            first = ((_strip_row(source, r) - high) - low) * first_root
            second = ((_strip_row(source, r + 1) - high) - low) * second_root
            store(strip, r * LANES, first)
            store(strip, (r + 1) * LANES, second)
            first_sum = multiply_add(first, first_root, first_sum)
            second_sum = multiply_add(second, second_root, second_sum)
            reach += magnitude(first) + magnitude(second)
            add_turned_products(even, LANES, first, first)
            add_turned_products(odd, LANES, second, second)
    store(strip, count * LANES, link)
    if pitch:
        for k in unrolled(TURNS):
            added = load(even, k * LANES) + load(odd, k * LANES)
            store(block, k * pitch, load(block, k * pitch) + added)
    return first_sum + second_sum, out_of_range(reach)


@called
def add_outer_blocks(
    panel: FloatPtr, strips: int, depth: int, sums: FloatPtr, spans: IntPtr
) -> None:
    """sums += panel' panel, in the blocks above the diagonal."""
    pitch = strips * LANES
    for stop in range(strips, 1, -TILE_VECTORS):
        for s in range(stop - 1):
            first = max(s + 1, stop - TILE_VECTORS)
            left, right = advance(panel, s * STRIP), advance(panel, first * STRIP)
            to = advance(sums, (s * pitch + first) * LANES)
            add_tiles(stop - first, left, LANES, 1, right, STRIP, depth, to, pitch, spans)


@called
def add_products(
    panel: FloatPtr, strips: int, count: int, places: IntPtr, roots: FloatPtr, sums: FloatPtr,
    spans: IntPtr,
) -> int:  # fmt: skip
    """sums += panel' panel, for rows that only need their roots. Flags those out of range."""
    pitch, zero, outside = strips * LANES, splat(0.0), 0
    for s in range(strips):
        strip, block = advance(panel, s * STRIP), advance(sums, s * LANES * (pitch + 1))
        store(strip, count * LANES, zero)
        source = Source(strip, places, 8 * LANES, LANES)
        _, flags = centre_strip(source, count, roots, zero, zero, zero, strip, block, pitch, spans)
        outside |= flags
    add_outer_blocks(panel, strips, count, sums, spans)
    return outside


@called
def emit(sums: FloatPtr, p: int, factored: bool, out: FloatPtr, step: int) -> None:
    """Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it."""
    strips, pitch = whole_vectors(p), whole_vectors(p) * LANES
    for first in range(0, p, LANES):  # in bands, which stay in the cache
        band = advance(sums, first * pitch)
        for j in range(first, p):
            for i in range(first, min(first + LANES, j + 1)):
                at, k = (i - first) * pitch + j, j - i
                if not factored and j < first + LANES:
                    at = k * pitch + i if k < TURNS else (LANES - k) * pitch + j
                moved(out, j * step)[i] = 0.0 if factored else band[at]
                moved(out, i * step)[j] = band[at]
    clear(sums, max(p, pitch - LANES + TURNS) * strips)
