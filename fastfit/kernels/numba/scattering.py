"""Centred sums of products, or their triangular factor, one panel of rows at a time."""

import math
from typing import Any

from fastfit.kernels.constants import FACTORED, INTEGERS, OMIT, PANEL_ROWS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.gathering import (
    COLUMN,
    STRIP,
    aim_ahead,
    choose_rows,
    copy_strips,
    count_up,
    gather_columns,
    omit_rows,
    pad_rows,
)
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import advance, load, load_first, row, stack, store, store_first
from fastfit.kernels.numba.multiplying import COUNT, GAP, SPAN_FIELDS, START, add_turned_products
from fastfit.kernels.numba.panels import (
    Rows,
    add_outer_blocks,
    centre_strip,
    emit,
    joint,
    move_means,
    strip_mean,
)
from fastfit.kernels.numba.reflecting import reflect
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import (
    address,
    clear,
    first_cache_line,
    integers,
    moved,
    whole_vectors,
)
from fastfit.kernels.numba.vector import Vec, multiply_add, splat

# The two parts of the mean of the settled rows, and the weighted sum of the others' deviations.
Mean = tuple[Vec, Vec, Vec]


@inline
def _settle(mean: Mean, weight: float, p: int, sums: Vec) -> None:
    """Move the mean to that of all rows, and take drift drift' / weight off the products."""
    (highs, lows, drift), pitch, unit = mean, whole_vectors(p) * LANES, 1 / math.sqrt(weight)
    for j in range(0, p, LANES):
        own, high = load(drift, j) * unit, load_first(highs, j, p - j)
        step = multiply_add(own, unit, load_first(lows, j, p - j))
        store_first(highs, j, high + step, p - j)
        store_first(lows, j, sum_error(high, step, high + step), p - j)
        store(drift, j, own)
        for i in range(j):
            store(sums, i * pitch + j, multiply_add(-drift[i], own, load(sums, i * pitch + j)))
        add_turned_products(advance(sums, j * (pitch + 1)), pitch, -own, own)
    clear(drift, whole_vectors(p))


@inline
def _centre(
    origin: tuple[Vec, Vec, int, int, bool], p: int, rows: Rows, mean: Mean, settled: float,
    apart: bool, panel: Vec, sums: Vec, pitch: int, spans: Vec,
) -> int:  # fmt: skip
    """Centre the rows into the panel, `apart` or on the mean so far. Flags those out of range.

    `origin` is like a Source, with the bytes from strip to strip for its count.
    """
    (start, numbers, step, across, holds_integers), (highs, lows, drift) = origin, mean
    outside = 0
    for s in range(whole_vectors(p)):
        j, link = s * LANES, splat(0.0)
        source = moved(start, s * across), numbers, step, p - j, holds_integers
        if apart:
            high, low = strip_mean(source, rows)
            join = joint(rows[2], settled)
            link = move_means(join, high, low, advance(highs, j), advance(lows, j), p - j)
        else:
            high, low = load_first(highs, j, p - j), load_first(lows, j, p - j)
        strip, block = advance(panel, s * STRIP), advance(sums, j * (pitch + 1))
        added, flags = centre_strip(
            source, rows[0], rows[4], high, low, link, strip, block, pitch, spans
        )
        if not apart:
            store(drift, j, load(drift, j) + added)
        outside |= flags
    return outside


@kernel
def scatter(
    x: Any, y: Any, given: Any, order: Any, starts: Any, mode: int, totals: Any, means: Any,
    matrices: Any, scratch: Any, offsets: Any,
) -> int:  # fmt: skip
    groups, p = means.shape[1], means.shape[3]
    strips, panel = whole_vectors(p), first_cache_line(scratch)
    places, spans = integers(stack(PANEL_ROWS)), integers(stack(SPAN_FIELDS))
    count_up(places)
    sums, bounds = advance(panel, strips * LANES * COLUMN), advance(starts, 0)
    numbers, weights, roots = integers(stack(PANEL_ROWS)), stack(PANEL_ROWS), stack(PANEL_ROWS)
    factored, holds_integers, outside = mode & FACTORED != 0, mode & INTEGERS != 0, 0
    direct = x.strides[2] == x.itemsize == 8 and x.shape[2] == p <= 64 and mode & OMIT == 0
    clear(panel, strips * (COLUMN + strips * LANES))
    for member in range(x.shape[0]):
        origin = panel, places, 8 * LANES, 8 * STRIP, holds_integers
        if direct:
            start = moved(panel, address(row(x, member)) - address(panel))
            origin = start, numbers, x.strides[1], 8 * LANES, holds_integers
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            mean = highs, moved(highs, means.strides[2]), advance(panel, strips * STRIP)
            at, stop, settled, pending = bounds[group], bounds[group + 1], 0.0, 0.0
            while True:
                at, count, heaviest, weight = choose_rows(
                    given, member, order, at, stop, numbers, weights, roots
                )
                aim_ahead(x, member, at, 0 if order.shape[0] else count, offsets, strips, spans)
                if count and not direct:
                    in_sequence = order.shape[0] == 0 and numbers[count - 1] - numbers[0] < count
                    copy_strips(x, member, numbers, count, in_sequence, panel, offsets)
                    gather_columns(y, member, numbers, count, panel, x.shape[2], None)
                if count and mode & OMIT:
                    count = omit_rows(count, strips, panel)
                    if count == 0:
                        continue
                    weight = float(count)
                    pad_rows(count, numbers, weights, roots)
                if pending > 0 and (count == 0 or pending + weight > settled):
                    settled, pending = settled + pending, 0.0
                    _settle(mean, settled, p, sums)
                if count == 0:
                    break
                apart, ahead = factored or weight > settled, address(panel)
                if factored and spans[COUNT] and spans[GAP] == 1024:
                    ahead, spans[COUNT] = spans[START], 0
                rows, pitch = (
                    (count, heaviest, weight, weights, roots),
                    0 if factored else strips * LANES,
                )
                outside |= _centre(origin, p, rows, mean, settled, apart, panel, sums, pitch, spans)
                settled, pending = (
                    (settled + weight, pending) if apart else (settled, pending + weight)
                )
                if factored:
                    reflect(panel, p, count + 1, sums, ahead)
                else:
                    add_outer_blocks(panel, strips, count + apart, sums, spans)
            for j in range(p if settled == 0 else 0):
                highs[j] = mean[1][j] = 0.0
            row(totals, member)[group] = settled
            if matrices.shape[1] > 1 or group == groups - 1:
                offset = min(group, matrices.shape[1] - 1) * matrices.strides[1]
                emit(sums, p, factored, moved(row(matrices, member), offset), matrices.strides[2])
    return int(outside == 0)
