"""Centred sums of products, one panel of rows at a time. csrc/kernels/scatter.h explains how."""

import math
from typing import Any

from fastfit.kernels.contract.matrices import PANEL_ROWS, RANGE
from fastfit.kernels.numba.compiling import inline, kernel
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
from fastfit.kernels.numba.tiles import (
    TILE_VECTORS,
    add_tiles,
    address,
    first_cache_line,
    integers,
    moved,
    whole_vectors,
)
from fastfit.kernels.numba.vector import (
    Vec,
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    root,
    splat,
    where,
)

STRIP = (PANEL_ROWS + 1) * LANES
SMALLEST, LARGEST = 2.0**-RANGE, 2.0**RANGE


@inline
def _choose_rows(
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
def _copy_rows(x: Any, member: int, numbers: Vec, count: int, panel: Vec) -> None:
    """Copy rows whose values lie side by side; the last strip is filled up with zeros."""
    last = (x.shape[2] - 1) // LANES
    rest = x.shape[2] - last * LANES
    for r in range(count):
        source = moved(row(x, member), numbers[r] * x.strides[1])
        for s in range(last):
            store(panel, s * STRIP + r * LANES, load(source, s * LANES))
        store(panel, last * STRIP + r * LANES, load_first(source, last * LANES, rest))


@inline
def _copy_columns(x: Any, member: int, numbers: Vec, count: int, panel: Vec, first: int) -> None:
    """Copy columns with any strides into the panel's columns from `first` on."""
    step = x.strides[1]
    for j in range(x.shape[2]):
        source = moved(row(x, member), j * x.strides[2])
        to = advance(panel, (first + j) // LANES * STRIP + (first + j) % LANES)
        for r in range(0, count, 4):
            prefetch(moved(source, (numbers[r] + PANEL_ROWS) * step), 0)
            for i in range(4):
                to[(r + i) * LANES] = moved(source, numbers[r + i] * step)[0]


@inline
def _weighted_sum(weights: Vec, step: int, strip: Vec, origin: Vec, depth: int) -> Vec:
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
def _centre_panel(
    panel: Vec, count: int, heaviest: int, weight: float, weights: Vec, roots: Vec, p: int,
    before: float, highs: Vec, lows: Vec,
) -> bool:  # fmt: skip
    """Centre and weigh the panel, append the link, and move the mean of the rows before, whose
    weight is `before`. Returns whether all deviations are in range."""
    both, outside = before + weight, 0
    link = math.sqrt(before * (weight / both))
    pull = -before / both if weight > before else weight / both  # from the heavier side
    for j in range(0, p, LANES):
        strip = advance(panel, j // LANES * STRIP)
        origin = load(strip, heaviest * LANES)
        shift = _weighted_sum(weights, 1, strip, origin, (count + 3) & -4) / weight
        high, low = origin + shift, sum_error(origin, shift, origin + shift)
        size = gap = splat(0.0)
        for quad in range((count + 3) >> 2):
            r = 4 * quad
            half = _deviate(strip, r, high, low, roots) + _deviate(strip, r + 1, high, low, roots)
            half += _deviate(strip, r + 2, high, low, roots)
            size += half + _deviate(strip, r + 3, high, low, roots)
        if before > 0:
            old_high, old_low = load_first(highs, j, p - j), load_first(lows, j, p - j)
            gap = (high - old_high) + (low - old_low)
            base = high if weight > before else old_high
            step = (low if weight > before else old_low) + gap * pull
            high, low = base + step, sum_error(base, step, base + step)
        store(strip, count * LANES, gap * link)
        store_first(highs, j, high, p - j)
        store_first(lows, j, low, p - j)
        size += magnitude(gap * link)
        outside |= lane_bits(~((size < LARGEST) & ((size > SMALLEST) | (size == 0.0))))
    return outside == 0


@inline
def _add_products(panel: Vec, strips: int, depth: int, sums: Vec, ahead: int, lines: int) -> None:
    """sums += panel' panel, on and above the diagonal; fetches `lines` from `ahead`."""
    pitch = strips * LANES
    for stop in range(strips, 0, -TILE_VECTORS):
        for s in range(stop):
            first = max(s, stop - TILE_VECTORS)
            left, right = advance(panel, s * STRIP), advance(panel, first * STRIP)
            to = advance(sums, (s * pitch + first) * LANES)
            wanted = ahead if lines > 0 else address(panel)
            add_tiles(stop - first, left, LANES, 1, right, STRIP, depth, to, pitch, wanted)
            ahead += 64 * depth
            lines -= depth


@inline
def _reflect(panel: Vec, p: int, depth: int, factor: Vec) -> None:
    """factor = the R of QR([factor; panel]), by Householder reflections."""
    strips, own_dots = whole_vectors(p), stack(LANES)
    for j in range(p):
        own, lane = j // LANES, j % LANES
        column, top = advance(panel, own * STRIP + lane), advance(factor, j * strips * LANES)
        dots = _weighted_sum(column, LANES, advance(panel, own * STRIP), splat(0.0), depth)
        store(own_dots, 0, dots)
        square, old = own_dots[lane], top[j]
        if square <= 2.0**-120 * old * old + 2.0**-700:
            continue
        length = math.sqrt(old * old + square)
        head = -square / (old + length)
        scale = 1 / (length * head)
        for s in range(strips - 1, own - 1, -1):  # the column's own strip changes last
            strip = advance(panel, s * STRIP)
            if s == own:
                dots = load(own_dots, 0)
            else:
                dots = _weighted_sum(column, LANES, strip, splat(0.0), depth)
            step = multiply_add(head, load(top, s * LANES), dots) * scale
            if s == own:
                step = where(first_lanes(lane + 1), 0.0, step)
            store(top, s * LANES, multiply_add(head, step, load(top, s * LANES)))
            for r in range(depth):
                store(
                    strip, r * LANES, multiply_add(column[r * LANES], step, load(strip, r * LANES))
                )
        top[j] = length


@inline
def _emit(sums: Vec, p: int, factored: bool, out: Vec, step: int) -> None:
    """Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it."""
    strips = whole_vectors(p)
    for first in range(0, p, 8):  # in bands, which stay in the cache
        for j in range(first, p):
            for i in range(first, min(first + 8, j + 1)):
                value = sums[i * strips * LANES + j]
                moved(out, j * step)[i] = 0.0 if factored else value
                moved(out, i * step)[j] = value
    for at in range(p * strips):
        store(sums, at * LANES, splat(0.0))


@kernel
def scatter(
    x: Any, y: Any, given: Any, order: Any, starts: Any, factored: bool, totals: Any, means: Any,
    matrices: Any, scratch: Any,
) -> int:  # fmt: skip
    groups, p = means.shape[1], means.shape[3]
    strips, panel = whole_vectors(p), first_cache_line(scratch)
    sums, bounds = advance(panel, strips * STRIP), advance(starts, 0)
    numbers, weights, roots = integers(stack(PANEL_ROWS)), stack(PANEL_ROWS), stack(PANEL_ROWS)
    in_sequence = order.shape[0] == 0 and x.strides[1] == x.shape[2] * x.itemsize
    sound = True
    for at in range(strips * (PANEL_ROWS + 1 + strips * LANES)):
        store(panel, at * LANES, splat(0.0))
    for member in range(x.shape[0]):
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            lows, before = moved(highs, means.strides[2]), 0.0
            at, stop = bounds[group], bounds[group + 1]
            while at < stop:
                at, count, heaviest, weight = _choose_rows(
                    given, member, order, at, stop, numbers, weights, roots
                )
                if count == 0:
                    break
                if x.strides[2] == x.itemsize:
                    _copy_rows(x, member, numbers, (count + 3) & -4, panel)
                else:
                    _copy_columns(x, member, numbers, count, panel, 0)
                _copy_columns(y, member, numbers, count, panel, x.shape[2])
                sound &= _centre_panel(
                    panel, count, heaviest, weight, weights, roots, p, before, highs, lows
                )
                before += weight
                if factored:
                    _reflect(panel, p, count + 1, sums)
                else:
                    ahead = address(row(x, member)) + at * x.strides[1]
                    lines = (in_sequence * count * x.strides[1]) >> 6
                    _add_products(panel, strips, count + 1, sums, ahead, lines)
            if before == 0:
                for j in range(p):
                    highs[j] = lows[j] = 0.0
            row(totals, member)[group] = before
            if matrices.shape[1] > 1 or group == groups - 1:
                offset = min(group, matrices.shape[1] - 1) * matrices.strides[1]
                _emit(sums, p, factored, moved(row(matrices, member), offset), matrices.strides[2])
    return int(sound)
