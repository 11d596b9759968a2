"""The scatter within groups, from rows in their own order. csrc/kernels/within.h has the method."""

from typing import Any

from fastfit.kernels.constants import PANEL_ROWS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.gathering import (
    COLUMN,
    STRIP,
    aim_ahead,
    copy_strips,
    count_up,
    pad_rows,
)
from fastfit.kernels.numba.memory import advance, load, load_first, row, stack, store, store_first
from fastfit.kernels.numba.multiplying import SPAN_FIELDS
from fastfit.kernels.numba.panels import add_products, emit
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import clear, first_cache_line, integers, moved, whole_vectors
from fastfit.kernels.numba.vector import Vec, multiply_add, root, splat, where


@inline
def _link_rows(
    panel: Vec, strips: int, count: int, owners: Vec, weights: Vec, before: Vec, centres: Vec,
    roots: Vec,
) -> None:  # fmt: skip
    """Move each row's group mean, and replace the row by their gap: the link over its root."""
    pulls = stack(PANEL_ROWS)
    for v in range(whole_vectors(count)):
        r = v * LANES
        old, weight = load_first(before, r, count - r), load_first(weights, r, count - r)
        share = where(weight > 0.0, where(old < weight, old, weight) / (old + weight), 0.0)
        store(roots, r, root(share * where(old < weight, weight, old)))
        store(pulls, r, where(old < weight, -share, share))
    for r in range(count):
        centre, own = advance(centres, 2 * owners[r] * strips * LANES), advance(panel, r * LANES)
        pull, heavier = splat(pulls[r]), before[r] < weights[r]
        for s in range(strips):
            at = 2 * s * LANES
            value, high, low = load(own, s * STRIP), load(centre, at), load(centre, at + LANES)
            gap = (value - high) - low
            if heavier:  # the mean moves from that side
                high, low = value, splat(0.0)
            step = multiply_add(gap, pull, low)
            store(centre, at, high + step)
            store(centre, at + LANES, step - ((high + step) - high))
            store(own, s * STRIP, gap)


@kernel
def scatter_within(
    x: Any, given: Any, codes: Any, offset: int, totals: Any, means: Any, matrices: Any,
    scratch: Any, offsets: Any,
) -> int:  # fmt: skip
    n, groups, p = x.shape[1], means.shape[1], means.shape[3]
    strips, pitch, panel = whole_vectors(p), whole_vectors(p) * LANES, first_cache_line(scratch)
    sums, centres = advance(panel, pitch * COLUMN), advance(panel, pitch * (COLUMN + pitch))
    numbers, owners = integers(stack(PANEL_ROWS)), integers(stack(PANEL_ROWS))
    weights, before, roots = stack(PANEL_ROWS), stack(PANEL_ROWS), stack(PANEL_ROWS)
    places, spans = integers(stack(PANEL_ROWS)), integers(stack(SPAN_FIELDS))
    count_up(places)
    outside = 0
    clear(panel, strips * (COLUMN + pitch))
    for member in range(x.shape[0]):
        held, at = row(totals, member), 0
        clear(centres, 2 * groups * strips)
        for group in range(groups):
            held[group] = 0.0
        while at < n:
            count = 0
            while at < n and count < PANEL_ROWS:
                group = advance(codes, at)[0] - offset
                own = moved(row(given, member), at * given.strides[1])[0] if given.shape[0] else 1.0
                if 0 <= group < groups and own != 0:
                    numbers[count], owners[count], weights[count] = at, group, own
                    before[count] = held[group]
                    held[group] += own
                    count += 1
                at += 1
            if count == 0:
                break
            pad_rows(count, numbers, weights, roots)
            in_sequence = numbers[count - 1] - numbers[0] < count
            copy_strips(x, member, numbers, count, in_sequence, panel, offsets)
            _link_rows(panel, strips, count, owners, weights, before, centres, roots)
            aim_ahead(x, member, at, count, offsets, strips, spans)
            outside |= add_products(panel, strips, count, places, roots, sums, spans)
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            for s in range(strips):
                j, centre = s * LANES, advance(centres, 2 * (group * pitch + s * LANES))
                store_first(highs, j, load(centre, 0), p - j)
                store_first(highs, p + j, load(centre, LANES), p - j)
        emit(sums, p, False, row(matrices, member), matrices.strides[2])
    return int(outside == 0)
