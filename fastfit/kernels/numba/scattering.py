"""Centred sums of products, or their triangular factor, one panel of rows at a time."""

import math
from typing import Any

from fastfit.kernels.contract.matrices import PANEL_ROWS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, load, row, stack, store
from fastfit.kernels.numba.panels import (
    COLUMN,
    FEW_COLUMNS,
    STRIP,
    choose_rows,
    copy_columns,
    copy_rows,
    in_columns,
    in_strips,
    joint,
    weighted_sum,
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
from fastfit.kernels.numba.vector import Vec, first_lanes, multiply_add, splat, total, where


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
def _add_column_products(panel: Vec, p: int, depth: int, sums: Vec) -> None:
    """The same for a panel in columns, two by two; a column past the last is never written out."""
    pitch = whole_vectors(p) * LANES
    for i in range(0, p, 2):
        for j in range(i, p, 2):
            left, right = advance(panel, i * COLUMN), advance(panel, j * COLUMN)
            ac = ad = bc = bd = splat(0.0)
            for v in range(whole_vectors(depth)):
                a, b = load(left, v * LANES), load(left, v * LANES + COLUMN)
                c, d = load(right, v * LANES), load(right, v * LANES + COLUMN)
                ac, ad = multiply_add(a, c, ac), multiply_add(a, d, ad)
                bc, bd = multiply_add(b, c, bc), multiply_add(b, d, bd)
            to = advance(sums, i * pitch + j)
            to[0] += total(ac)
            to[1] += total(ad)
            to[pitch] += total(bc)
            to[pitch + 1] += total(bd)


@inline
def _reflect(panel: Vec, p: int, depth: int, factor: Vec) -> None:
    """factor = the R of QR([factor; panel]), by Householder reflections."""
    strips, own_dots = whole_vectors(p), stack(LANES)
    for j in range(p):
        own, lane = j // LANES, j % LANES
        column, top = advance(panel, own * STRIP + lane), advance(factor, j * strips * LANES)
        dots = weighted_sum(column, LANES, advance(panel, own * STRIP), splat(0.0), depth)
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
                dots = weighted_sum(column, LANES, strip, splat(0.0), depth)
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
    sums, bounds = advance(panel, strips * LANES * COLUMN), advance(starts, 0)
    numbers, weights, roots = integers(stack(PANEL_ROWS)), stack(PANEL_ROWS), stack(PANEL_ROWS)
    in_sequence = order.shape[0] == 0 and x.strides[1] == x.shape[2] * x.itemsize
    by_column = not factored and p <= (FEW_COLUMNS if x.strides[1] == x.itemsize else 3)
    sound = True
    for at in range(strips * (COLUMN + strips * LANES)):
        store(panel, at * LANES, splat(0.0))
    for member in range(x.shape[0]):
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            lows, before = moved(highs, means.strides[2]), 0.0
            at, stop = bounds[group], bounds[group + 1]
            while at < stop:
                at, count, heaviest, weight = choose_rows(
                    given, member, order, at, stop, numbers, weights, roots
                )
                if count == 0:
                    break
                whole = order.shape[0] == 0 and numbers[count - 1] - numbers[0] < count
                if x.strides[2] == x.itemsize and not by_column:
                    copy_rows(x, member, numbers, (count + 3) & -4, panel)
                else:
                    copy_columns(x, member, numbers, count, whole, panel, 0, by_column)
                copy_columns(y, member, numbers, count, whole, panel, x.shape[2], by_column)
                rows, join = (count, heaviest, weights, roots), joint(weight, before)
                before += weight
                if by_column:
                    sound &= in_columns(panel, p, rows, join, highs, lows)
                    _add_column_products(panel, p, count + 1, sums)
                    continue
                sound &= in_strips(panel, p, rows, join, highs, lows)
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
