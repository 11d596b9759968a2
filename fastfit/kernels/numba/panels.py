"""Panels of rows, copied and centred. csrc/kernels/panel.h explains them."""

import math
from typing import Any

from fastfit.kernels.contract.matrices import PANEL_ROWS, RANGE
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.line import sum_error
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
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import load_apart, moved, whole_vectors
from fastfit.kernels.numba.vector import (
    Vec,
    first_lanes,
    lane_bits,
    lane_numbers,
    magnitude,
    multiply_add,
    root,
    splat,
    total,
    where,
)

STRIP = (PANEL_ROWS + 1) * LANES
COLUMN = PANEL_ROWS + 8
SMALLEST, LARGEST = 2.0**-RANGE, 2.0**RANGE

Rows = tuple[int, int, Vec, Vec]  # their count, the place of the heaviest, weights and their roots
Joint = tuple[float, float, float, float]


@inline
def choose_rows(
    given: Any, member: int, order: Any, at: int, stop: int, numbers: Vec, weights: Vec, roots: Vec
) -> tuple[int, int, int, float]:
    """Choose the next rows of weight above 0, padded to a multiple of 4 with rows of weight 0.

    Returns the position after them, their count, the place of the heaviest and their weight.
    """
    count, heaviest, weight, most = 0, 0, 0.0, 0.0
    ordered = advance(order, 0)
    if given.shape[0]:
        while at < stop and count < PANEL_ROWS:
            number = ordered[at] if order.shape[0] else at
            own = moved(row(given, member), number * given.strides[1])[0]
            numbers[count], weights[count] = number, own
            weight += own
            if own > most:
                most, heaviest = own, count
            count += own != 0
            at += 1
        for r in range(0, count, LANES):
            store(roots, r, root(load_first(weights, r, count - r)))
    else:
        count = min(stop - at, PANEL_ROWS)
        for r in range(count):
            numbers[r] = ordered[at + r] if order.shape[0] else at + r
        for r in range(0, count, LANES):
            store(weights, r, splat(1.0))
            store(roots, r, splat(1.0))
        weight = float(count)
        at += count
    for r in range(count, (count + 3) & -4):
        numbers[r], weights[r], roots[r] = numbers[0], 0.0, 0.0
    return at, count, heaviest, weight


@inline
def copy_rows(x: Any, member: int, numbers: Vec, count: int, panel: Vec) -> None:
    """Copy rows whose values lie side by side; the last strip is filled up with zeros."""
    last = (x.shape[2] - 1) // LANES
    rest = x.shape[2] - last * LANES
    for r in range(count):
        source = moved(row(x, member), numbers[r] * x.strides[1])
        for s in range(last):
            store(panel, s * STRIP + r * LANES, load(source, s * LANES))
        store(panel, last * STRIP + r * LANES, load_first(source, last * LANES, rest))


@inline
def copy_columns(
    x: Any, member: int, numbers: Vec, count: int, in_sequence: bool, panel: Vec, first: int,
    by_column: bool, offsets: Any,
) -> None:  # fmt: skip
    """Copy columns with any strides into the panel's columns from `first` on."""
    step, gap = x.strides[1], 1 if by_column else LANES
    for j in range(x.shape[2]):
        offset = j * x.strides[2] if offsets is None else advance(offsets, j)[0]
        source, place = moved(row(x, member), offset), first + j
        to = advance(panel, place * COLUMN if by_column else place // LANES * STRIP + place % LANES)
        if by_column and in_sequence and step == x.itemsize:
            source = advance(source, numbers[0])
            for v in range(whole_vectors(count)):
                prefetch(source, v * LANES + PANEL_ROWS)
                store(to, v * LANES, load_first(source, v * LANES, count - v * LANES))
            continue
        vectors = count // LANES if by_column and in_sequence and LANES >= 4 else 0
        for v in range(vectors):
            start = moved(source, (numbers[0] + v * LANES) * step)
            prefetch(moved(start, PANEL_ROWS * step + 64 * j), 0)
            store(to, v * LANES, load_apart(start, step))
        for quad in range(vectors * LANES >> 2, (count + 3) >> 2):
            r = 4 * quad
            prefetch(moved(source, (numbers[r] + PANEL_ROWS) * step), 0)
            for i in range(4):
                to[(r + i) * gap] = moved(source, numbers[r + i] * step)[0]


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
def _move_means(join: Joint, high: Vec, low: Vec, highs: Vec, lows: Vec, count: int) -> Vec:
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
def _out_of_range(size: Vec) -> Any:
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
        link = _move_means(join, high, low, advance(highs, j), advance(lows, j), p - j)
        store(strip, count * LANES, link)
        outside |= _out_of_range(size + magnitude(link))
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
        store(link, 0, _move_means(join, mean, rest, own_highs, own_lows, some))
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
            outside |= _out_of_range(size)
    return outside == 0
