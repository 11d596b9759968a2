"""Panels of rows, centred and multiplied. csrc/kernels/panel.h explains them."""

import math
from typing import Any

from fastfit.kernels.constants import RANGE
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.gathering import STRIP, from_integers
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import (
    advance,
    load,
    load_first,
    prefetch,
    stack,
    store,
    store_first,
)
from fastfit.kernels.numba.multiplying import (
    PACE,
    TILE_VECTORS,
    TURNS,
    add_tiles,
    add_turned_products,
    take_span,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import clear, moved, whole_vectors
from fastfit.kernels.numba.vector import Vec, lane_bits, magnitude, multiply_add, splat

SMALLEST, LARGEST = 2.0**-RANGE, 2.0**RANGE
TURNED = TURNS * LANES

# Their count, the place of the heaviest, their weight, the weights and their roots.
Rows = tuple[int, int, float, Vec, Vec]
# Row r of a strip has `count` values from start + numbers[r] * step on, which may be integers.
Source = tuple[Vec, Vec, int, int, bool]
Joint = tuple[float, float, float, float]


@inline
def joint(weight: float, before: float) -> Joint:
    """How a panel of some weight joins the rows before it."""
    both = before + weight
    link, pull = (
        math.sqrt(before * (weight / both)),
        (-before if weight > before else weight) / both,
    )
    return weight, before, link, pull


@inline
def move_means(join: Joint, high: Vec, low: Vec, highs: Vec, lows: Vec, count: int) -> Vec:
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
def out_of_range(size: Vec) -> Any:
    return lane_bits(~((size < LARGEST) & ((size > SMALLEST) | (size == 0.0))))


@inline
def _strip_row(source: Source, r: int) -> Vec:
    start, numbers, step, count, holds_integers = source
    value = load_first(moved(start, numbers[r] * step), 0, count)
    return from_integers(value) if holds_integers else value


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
    source: Source, count: int, roots: Vec, high: Vec, low: Vec, link: Vec, strip: Vec, block: Vec,
    pitch: int, spans: Vec,
) -> tuple[Vec, int]:  # fmt: skip
    """strip[r] = ((row r - high) - low) * roots[r], and then the link.

    Adds their products to `block`, unless `pitch` is 0. Returns the weighted sum of the deviations,
    and flags those out of range.
    """
    even, odd, pace = stack(TURNED), stack(TURNED), spans[PACE]
    for k in range(TURNS):
        store(even, k * LANES, splat(0.0))
        store(odd, k * LANES, splat(0.0))
    add_turned_products(even, LANES, link, link)
    first_sum, second_sum, reach = splat(0.0), splat(0.0), magnitude(link)
    for chunk in range((count + 15) >> 4):
        some = min(count - 16 * chunk, 16)
        ahead = take_span(spans, some)
        for pair in range((some + 1) >> 1):
            r = 16 * chunk + 2 * pair
            prefetch(moved(ahead, 2 * pair * pace), 0)
            prefetch(moved(ahead, (2 * pair + 1) * pace), 0)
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
        for k in range(TURNS):
            added = load(even, k * LANES) + load(odd, k * LANES)
            store(block, k * pitch, load(block, k * pitch) + added)
    return first_sum + second_sum, out_of_range(reach)


@inline
def add_outer_blocks(panel: Vec, strips: int, depth: int, sums: Vec, spans: Vec) -> None:
    """sums += panel' panel, in the blocks above the diagonal."""
    pitch = strips * LANES
    for stop in range(strips, 1, -TILE_VECTORS):
        for s in range(stop - 1):
            first = max(s + 1, stop - TILE_VECTORS)
            left, right = advance(panel, s * STRIP), advance(panel, first * STRIP)
            to = advance(sums, (s * pitch + first) * LANES)
            add_tiles(stop - first, left, LANES, 1, right, STRIP, depth, to, pitch, spans)


@inline
def add_products(
    panel: Vec, strips: int, count: int, places: Vec, roots: Vec, sums: Vec, spans: Vec
) -> int:
    """sums += panel' panel, for rows that only need their roots. Flags those out of range."""
    pitch, zero, outside = strips * LANES, splat(0.0), 0
    for s in range(strips):
        strip, block = advance(panel, s * STRIP), advance(sums, s * LANES * (pitch + 1))
        store(strip, count * LANES, zero)
        source = strip, places, 8 * LANES, LANES, False
        outside |= centre_strip(source, count, roots, zero, zero, zero, strip, block, pitch, spans)[
            1
        ]
    add_outer_blocks(panel, strips, count, sums, spans)
    return outside


@inline
def emit(sums: Vec, p: int, factored: bool, out: Vec, step: int) -> None:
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
