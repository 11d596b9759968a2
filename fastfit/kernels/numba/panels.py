"""Panels of rows, centred on their own mean. csrc/kernels/panel.h explains them."""

import math
from typing import Any

from fastfit.kernels.contract.matrices import RANGE
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.gathering import COLUMN, STRIP
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import (
    advance,
    load,
    load_first,
    stack,
    store,
    store_first,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import (
    Vec,
    first_lanes,
    lane_bits,
    lane_numbers,
    magnitude,
    multiply_add,
    splat,
    total,
    where,
)

SMALLEST, LARGEST = 2.0**-RANGE, 2.0**RANGE

Rows = tuple[int, int, Vec, Vec]  # their count, the place of the heaviest, weights and their roots
Joint = tuple[float, float, float, float]


@inline
def weighted_sum(weights: Vec, step: int, strip: Vec, origin: Vec, depth: int) -> Vec:
    """The sum over r < depth of weights[r * step] * (the strip's row r - origin)."""
    a = b = c = d = splat(0.0)
    for quad in range(depth >> 2):
        r = 4 * quad
        a = multiply_add(weights[r * step], load(strip, r * LANES) - origin, a)
        b = multiply_add(weights[(r + 1) * step], load(strip, (r + 1) * LANES) - origin, b)
        c = multiply_add(weights[(r + 2) * step], load(strip, (r + 2) * LANES) - origin, c)
        d = multiply_add(weights[(r + 3) * step], load(strip, (r + 3) * LANES) - origin, d)
    for r in range(depth & -4, depth):
        a = multiply_add(weights[r * step], load(strip, r * LANES) - origin, a)
    return (a + b) + (c + d)


@inline
def _deviate(strip: Vec, r: int, high: Vec, low: Vec, roots: Vec) -> Vec:
    deviation = ((load(strip, r * LANES) - high) - low) * roots[r]
    store(strip, r * LANES, deviation)
    return magnitude(deviation)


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
def in_strips(panel: Vec, p: int, rows: Rows, join: Joint, highs: Vec, lows: Vec) -> bool:
    """Centre and weigh a panel in strips, append the link, and move the means.

    Returns whether all deviations are in range.
    """
    count, heaviest, weights, roots = rows
    outside = 0
    for j in range(0, p, LANES):
        strip = advance(panel, j // LANES * STRIP)
        origin, size = load(strip, heaviest * LANES), splat(0.0)
        shift = weighted_sum(weights, 1, strip, origin, (count + 3) & -4) / join[0]
        high, low = origin + shift, sum_error(origin, shift, origin + shift)
        for quad in range((count + 3) >> 2):
            r = 4 * quad
            half = _deviate(strip, r, high, low, roots) + _deviate(strip, r + 1, high, low, roots)
            half += _deviate(strip, r + 2, high, low, roots)
            size += half + _deviate(strip, r + 3, high, low, roots)
        link = move_means(join, high, low, advance(highs, j), advance(lows, j), p - j)
        store(strip, count * LANES, link)
        outside |= out_of_range(size + magnitude(link))
    return outside == 0


@inline
def in_columns(panel: Vec, p: int, rows: Rows, join: Joint, highs: Vec, lows: Vec) -> bool:
    """The same, column after column, each filled up to whole vectors with zeros."""
    count, heaviest, weights, roots = rows
    vectors, end, outside = count // LANES, count - count % LANES, 0
    tail, at_end = first_lanes(count - end), lane_numbers() == count - end
    tail_weights = load_first(weights, end, count - end)
    tail_roots = load_first(roots, end, count - end)
    high, low, link = stack(LANES), stack(LANES), stack(LANES)
    for first in range(0, p, LANES):
        some = min(LANES, p - first)
        origins = sums = splat(0.0)  # a lane per column
        for j in range(some):
            column = advance(panel, (first + j) * COLUMN)
            origin = splat(column[heaviest])
            added = where(tail, tail_weights * (load(column, end) - origin), 0.0)
            for v in range(vectors):
                added += load(weights, v * LANES) * (load(column, v * LANES) - origin)
            own = lane_numbers() == j
            origins, sums = where(own, origin, origins), where(own, total(added), sums)
        shift = sums / join[0]
        mean, rest = origins + shift, sum_error(origins, shift, origins + shift)
        store(high, 0, mean)
        store(low, 0, rest)
        own_highs, own_lows = advance(highs, first), advance(lows, first)
        store(link, 0, move_means(join, mean, rest, own_highs, own_lows, some))
        for j in range(some):
            column = advance(panel, (first + j) * COLUMN)
            last = ((load(column, end) - high[j]) - low[j]) * tail_roots
            last = where(tail, last, where(at_end, link[j], 0.0))
            store(column, end, last)
            size = magnitude(last)
            for v in range(vectors):
                deviation = ((load(column, v * LANES) - high[j]) - low[j]) * load(roots, v * LANES)
                store(column, v * LANES, deviation)
                size += magnitude(deviation)
            outside |= out_of_range(size)
    return outside == 0
