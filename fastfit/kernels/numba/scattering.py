"""Centred sums of products, or their triangular factor, one panel of rows at a time."""

import math
from typing import Any

from fastfit.kernels.contract.matrices import FACTORED, INTEGERS, OMIT, PANEL_ROWS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.gathering import (
    COLUMN,
    SQUARE,
    STRIP,
    Spans,
    choose_rows,
    copy_columns,
    copy_strips,
    next_rows,
    omit_rows,
    pad_rows,
)
from fastfit.kernels.numba.memory import advance, load, prefetch, row, stack, store
from fastfit.kernels.numba.panels import in_columns, in_strips, joint, weighted_sum
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import (
    TILE_VECTORS,
    add_one_tile,
    add_tiles,
    address,
    clear,
    first_cache_line,
    integers,
    moved,
    whole_vectors,
)
from fastfit.kernels.numba.vector import Vec, first_lanes, multiply_add, splat, total, where

SPANS = PANEL_ROWS // 16 + 1


@inline
def add_products(
    panel: Vec, strips: int, depth: int, sums: Vec, ahead: Spans, offsets: Any
) -> None:
    """sums += panel' panel, on and above the diagonal; meanwhile the spans `ahead` are fetched."""
    (start, count, gap), wanted = ahead, integers(stack(SPANS))
    pitch, span = strips * LANES, 0
    for stop in range(strips, 0, -TILE_VECTORS):
        for s in range(stop):
            for i in range((depth >> 4) + 1):
                at, wanted[i] = span + i, address(panel)
                if at < count:
                    wanted[i] = start + (at * gap if offsets is None else advance(offsets, at)[0])
            span += (depth + 14) >> 4
            first = max(s, stop - TILE_VECTORS)
            left, right = advance(panel, s * STRIP), advance(panel, first * STRIP)
            to = advance(sums, (s * pitch + first) * LANES)
            add_tiles(stop - first, left, LANES, 1, right, STRIP, depth, to, pitch, wanted)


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
def _reflect_strip(
    strip: Vec, count: int, depth: int, top: Vec, pitch: int, found: Vec, ahead: Vec
) -> None:
    """Reflect the first `count` columns of a strip into the diagonal block `top`.

    The columns stay in the strip as the reflections' tails; `dots` are their products.
    """
    heads, scales, dots = found
    for j in range(count):
        own, column = advance(top, j * pitch), advance(strip, j)
        for line in range(PANEL_ROWS // 8):
            prefetch(moved(ahead, 8 * j * PANEL_ROWS + 64 * line), 0)
        store(dots, j * LANES, weighted_sum(column, LANES, strip, splat(0.0), depth))
        square, old = dots[j * LANES + j], own[j]
        heads[j] = scales[j] = 0.0
        if square <= 2.0**-120 * old * old + 2.0**-700:
            continue
        length = math.sqrt(old * old + square)
        head = heads[j] = -square / (old + length)
        scales[j] = 1 / (length * head)
        step = multiply_add(head, load(own, 0), load(dots, j * LANES)) * scales[j]
        step = where(first_lanes(j + 1), 0.0, step)
        store(own, 0, multiply_add(head, step, load(own, 0)))
        own[j] = length
        for r in range(depth if j + 1 < count else 0):
            store(strip, r * LANES, multiply_add(column[r * LANES], step, load(strip, r * LANES)))


@inline
def _reflect(panel: Vec, p: int, depth: int, factor: Vec, ahead: int) -> None:
    """factor = the R of QR([factor; panel]), by Householder reflections, a strip at a time."""
    strips, pitch = whole_vectors(p), whole_vectors(p) * LANES
    heads, scales, dots, steps = stack(LANES), stack(LANES), stack(SQUARE), stack(SQUARE)
    for own in range(strips):
        tails, top = advance(panel, own * STRIP), advance(factor, own * LANES * pitch)
        count = min(LANES, p - own * LANES)
        wanted = moved(panel, ahead - address(panel) + 8 * own * LANES * PANEL_ROWS)
        _reflect_strip(
            tails, count, depth, advance(top, own * LANES), pitch, (heads, scales, dots), wanted
        )
        for s in range(own + 1, strips):
            strip = advance(panel, s * STRIP)
            for j in range(LANES):
                store(steps, j * LANES, splat(0.0))
            add_one_tile(tails, LANES, 1, strip, 0, depth, steps, LANES, address(strip) + 8 * STRIP)
            for j in range(LANES):
                to = advance(top, j * pitch + s * LANES)
                step = multiply_add(heads[j], load(to, 0), load(steps, j * LANES))
                for i in range(j):
                    step = multiply_add(dots[j * LANES + i], load(steps, i * LANES), step)
                store(steps, j * LANES, step * scales[j])
                store(to, 0, multiply_add(heads[j], step * scales[j], load(to, 0)))
            for r in range(depth):
                value = load(strip, r * LANES)
                for j in range(LANES):
                    value = multiply_add(tails[r * LANES + j], load(steps, j * LANES), value)
                store(strip, r * LANES, value)


@inline
def emit(sums: Vec, p: int, factored: bool, out: Vec, step: int) -> None:
    """Write the upper triangle of `sums` out, mirrored unless it is a factor, and clear it."""
    strips = whole_vectors(p)
    for first in range(0, p, 8):  # in bands, which stay in the cache
        for j in range(first, p):
            for i in range(first, min(first + 8, j + 1)):
                value = sums[i * strips * LANES + j]
                moved(out, j * step)[i] = 0.0 if factored else value
                moved(out, i * step)[j] = value
    clear(sums, p * strips)


@kernel
def scatter(
    x: Any, y: Any, given: Any, order: Any, starts: Any, mode: int, totals: Any, means: Any,
    matrices: Any, scratch: Any, offsets: Any,
) -> int:  # fmt: skip
    groups, p = means.shape[1], means.shape[3]
    strips, panel = whole_vectors(p), first_cache_line(scratch)
    sums, bounds = advance(panel, strips * LANES * COLUMN), advance(starts, 0)
    numbers, weights, roots = integers(stack(PANEL_ROWS)), stack(PANEL_ROWS), stack(PANEL_ROWS)
    factored, sound = mode & FACTORED != 0, True
    by_column = mode & (FACTORED | OMIT) == 0 and p <= (8 if x.strides[1] == x.itemsize else 3)
    clear(panel, strips * (COLUMN + strips * LANES))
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
                if by_column:
                    copy_columns(x, member, numbers, count, whole, panel, 0, True, offsets)
                else:
                    copy_strips(x, member, numbers, count, whole, panel, offsets)
                copy_columns(y, member, numbers, count, whole, panel, x.shape[2], by_column, None)
                for j in range((p if by_column else strips) if mode & INTEGERS else 0):
                    values = advance(panel, j * (COLUMN if by_column else STRIP))
                    for i in range(count if by_column else ((count + 3) & -4) * LANES):
                        values[i] = integers(values)[i]
                ahead = next_rows(x, member, at, 0 if order.shape[0] else count, offsets)
                if mode & OMIT:
                    count = omit_rows(count, strips, panel)
                    weight = float(count)
                    pad_rows(count, numbers, weights, roots)
                    if count == 0:
                        continue
                rows, join = (count, heaviest, weights, roots), joint(weight, before)
                before += weight
                if by_column:
                    sound &= in_columns(panel, p, rows, join, highs, lows)
                    _add_column_products(panel, p, count + 1, sums)
                    continue
                sound &= in_strips(panel, p, rows, join, highs, lows)
                if factored:
                    in_one_piece = ahead[1] > 0 and ahead[2] == 1024
                    _reflect(
                        panel, p, count + 1, sums, ahead[0] if in_one_piece else address(panel)
                    )
                else:
                    add_products(panel, strips, count + 1, sums, ahead, offsets)
            if before == 0:
                for j in range(p):
                    highs[j] = lows[j] = 0.0
            row(totals, member)[group] = before
            if matrices.shape[1] > 1 or group == groups - 1:
                offset = min(group, matrices.shape[1] - 1) * matrices.strides[1]
                emit(sums, p, factored, moved(row(matrices, member), offset), matrices.strides[2])
    return int(sound)
