"""The sums of every pair of columns over the rows that both have.

With zeros for gaps, one matrix product gives the sums of products. A column's other sums depend on
its partner: they are its totals less the few rows that the partner lacks. Where those are many, or
hold most of the totals, the partner's own rows are summed instead, so little ever cancels.
"""

import math
from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import (
    COLUMN_TOTALS,
    FIRST,
    MASS,
    PAIR_ROWS,
    PRESENT,
    REACH,
    SECOND,
)
from fastfit.kernels.linalg.tiles import SPAN_FIELDS, add_tiles, set_spans
from fastfit.kernels.scatter.panels import LARGEST, SMALLEST
from fastfit.kernels.simd.compiling import called, inline, kernel, specialised, unrolled
from fastfit.kernels.simd.lanes import clear, first_cache_line, inner_row, whole_vectors
from fastfit.kernels.simd.memory import (
    address,
    advance,
    integer_stack,
    load,
    load_first,
    load_lanes,
    moved,
    prefetch,
    row,
    stack,
    store,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, IntPtr, Real2D
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, ordered, splat, where

BLOCK = 240 // LANES  # strips of the right factor that stay in the L2 cache
STREAMS = 16  # rows that are read side by side, where each lies in one piece
GROUP = 3  # strips that go down a list of rows together
GROUP_SUMS = 4 * GROUP * LANES
LISTED = 32  # columns whose lists are made at a time
LISTS = LISTED * (PAIR_ROWS + 1)
SOON = 4  # columns between the prefetch of their shared sums and their turn
LEAST_LEFT = 1 / 8  # of the totals, after subtracting


class Panel(NamedTuple):
    """Some rows of some columns, in strips one vector wide that lie `pitch` values apart."""

    weighed: FloatPtr  # sqrt(w) d, and 0 for a gap
    deviations: FloatPtr  # d, and NaN for a gap; only if there may be gaps
    totals: FloatPtr  # COLUMN_TOTALS vectors for each strip
    columns: int
    pitch: int


class Weighting(NamedTuple):
    rows: int
    given: bool
    weights: FloatPtr
    roots: FloatPtr


@specialised("x", "gappy")
@called
def _pack(
    x: Real2D, start: int, shifts: Float1D, w: Weighting, gappy: bool, panel: Panel, totals: Float2D
) -> None:
    """Fill the panel with the rows from `start` on, and add its totals to `totals`."""
    across, strips = x.strides[1], whole_vectors(x.shape[1])
    band = STREAMS if across == x.itemsize else w.rows
    clear(panel.totals, COLUMN_TOTALS * strips)
    top = 0
    while top < w.rows:
        for s in range(strips):
            count, at = x.shape[1] - s * LANES, s * panel.pitch
            shift = load_first(row(shifts, 0), s * LANES, count)
            first = second = present = mass = reach = splat(0.0)
            for r in range(top, min(top + band, w.rows)):
                source = moved(row(x, start + r), s * LANES * across)
                if across == x.itemsize:
                    prefetch(moved(source, STREAMS * x.strides[0]), 0)
                    d = load_first(source, 0, count) - shift
                else:
                    d = load_lanes(source, across, count) - shift
                kept = splat(w.weights[r]) > 0.0
                if gappy:
                    store(panel.deviations, at + r * LANES, where(kept, d, np.nan))
                    kept &= ordered(d, d)
                d = where(kept, d, 0.0)
                z = d * w.roots[r]
                store(panel.weighed, at + r * LANES, z)
                first, second = multiply_add(z, w.roots[r], first), multiply_add(z, z, second)
                present += where(kept, 1.0, 0.0)
                mass += where(kept, w.weights[r], 0.0)
                reach += where((magnitude(z) < SMALLEST) & (d != 0.0), LARGEST, magnitude(z))
            own = advance(panel.totals, s * COLUMN_TOTALS * LANES)
            store(own, FIRST * LANES, load(own, FIRST * LANES) + first)
            store(own, SECOND * LANES, load(own, SECOND * LANES) + second)
            store(own, PRESENT * LANES, load(own, PRESENT * LANES) + present)
            store(own, MASS * LANES, load(own, MASS * LANES) + mass)
            store(own, REACH * LANES, load(own, REACH * LANES) + reach)
        top += band
    for s in range(strips):
        for field in range(COLUMN_TOTALS):
            added = load(panel.totals, (s * COLUMN_TOTALS + field) * LANES)
            if field == REACH:
                added = where(added >= LARGEST, np.inf, added)
            store(row(totals, field), s * LANES, load(row(totals, field), s * LANES) + added)


@called
def _add_products(x: Panel, y: Panel, rows: int, upper: bool, products: Float2D) -> None:
    """products += x' y; if `upper`, only in the squares on and above the diagonal."""
    idle, pitch, strips = (
        integer_stack(SPAN_FIELDS),
        products.strides[0] >> 3,
        whole_vectors(y.columns),
    )
    set_spans(idle, address(x.totals), 0, 0, 0, 0)
    for block in range(0, strips, BLOCK):
        stop = min(block + BLOCK, strips)
        for s in range(stop if upper else whole_vectors(x.columns)):
            first = max(block, s) if upper else block
            left, right = advance(x.weighed, s * x.pitch), advance(y.weighed, first * y.pitch)
            to = advance(row(products, s * LANES), first * LANES)
            add_tiles(stop - first, left, LANES, 1, right, y.pitch, rows, to, pitch, idle)


@inline
def _list_rows(panel: Panel, column: int, rows: int, gaps: bool, listed: IntPtr) -> None:
    """How many rows are gaps in the column, or how many are not; and then their numbers."""
    own, count = advance(panel.deviations, column // LANES * panel.pitch + column % LANES), 1
    for r in range(rows):
        listed[count] = r
        count += (own[r * LANES] != own[r * LANES]) == gaps
    listed[0] = count - 1


@inline
def _add_listed(
    width: int, weighted: bool, y: Panel, s: int, listed: IntPtr, gaps: bool, weights: FloatPtr,
    out: FloatPtr, apart: int,
) -> bool:  # fmt: skip
    """Add the sums of `width` strips over the listed rows or, for `gaps`, over all the others.

    Returns False, with nothing added, if that would cancel. The first two arguments are constants.
    """
    sums, strips = stack(GROUP_SUMS), advance(y.deviations, s * y.pitch)
    for k in unrolled(4 * width):
        store(sums, k * LANES, splat(0.0))
    for k in range(listed[0]):
        r = listed[k + 1]
        for v in unrolled(width):
            own, d = advance(sums, 4 * v * LANES), load(strips, v * y.pitch + r * LANES)
            kept, wd = ordered(d, d), d * weights[r] if weighted else d
            old = load(own, FIRST * LANES)
            store(own, FIRST * LANES, where(kept, old + wd, old))
            old = load(own, SECOND * LANES)
            store(own, SECOND * LANES, where(kept, multiply_add(wd, d, old), old))
            old = load(own, PRESENT * LANES)
            store(own, PRESENT * LANES, where(kept, old + 1.0, old))
            if weighted:
                old = load(own, MASS * LANES)
                store(own, MASS * LANES, where(kept, old + weights[r], old))
    if gaps:
        lost = 0
        for v in unrolled(width):
            for field in unrolled(4):
                whole = load(y.totals, ((s + v) * COLUMN_TOTALS + field) * LANES)
                left = whole - load(sums, (4 * v + field) * LANES)
                store(sums, (4 * v + field) * LANES, left)
                if field == SECOND or (field == MASS and weighted):
                    lost |= lane_bits(left < LEAST_LEFT * whole)
        if lost:
            return False
    for field in unrolled(4):
        if field != MASS or weighted:
            for v in unrolled(width):
                at = field * apart + (s + v) * LANES
                store(out, at, load(out, at) + load(sums, (4 * v + field) * LANES))
    return True


@inline
def _add_group(
    y: Panel, s: int, is_whole: bool, listed: IntPtr, gaps: bool, w: Weighting, out: FloatPtr,
    apart: int,
) -> bool:  # fmt: skip
    if is_whole and not w.given:
        return _add_listed(GROUP, False, y, s, listed, gaps, w.weights, out, apart)
    if is_whole:
        return _add_listed(GROUP, True, y, s, listed, gaps, w.weights, out, apart)
    if not w.given:
        return _add_listed(1, False, y, s, listed, gaps, w.weights, out, apart)
    return _add_listed(1, True, y, s, listed, gaps, w.weights, out, apart)


@inline
def _has_few_gaps(panel: Panel, column: int, rows: int) -> bool:
    present = panel.totals[(column // LANES * COLUMN_TOTALS + PRESENT) * LANES + column % LANES]
    return 2 * present > rows


@called
def _add_shared(x: Panel, y: Panel, w: Weighting, shared: Float3D) -> None:
    """shared[:, i, j] += the sums of column j of y over the rows that column i of x has."""
    lists, spare, strips = integer_stack(LISTS), integer_stack(LISTS), whole_vectors(y.columns)
    for first in range(0, x.columns, LISTED):
        stop, s = min(first + LISTED, x.columns), 0
        for i in range(first, stop):
            listed = advance(lists, (i - first) * (PAIR_ROWS + 1))
            _list_rows(x, i, w.rows, _has_few_gaps(x, i, w.rows), listed)
            spare[(i - first) * (PAIR_ROWS + 1)] = -1  # the list of its own rows is not made yet
        while s < strips:
            is_whole = s + GROUP <= strips
            for i in range(first, stop):
                at, out = (i - first) * (PAIR_ROWS + 1), inner_row(shared, 0, i)
                listed, gaps = advance(lists, at), _has_few_gaps(x, i, w.rows)
                coming = advance(inner_row(shared, 0, i + SOON), s * LANES)
                for field in unrolled(MASS):
                    for line in unrolled((GROUP * LANES + 7) // 8):
                        prefetch(moved(coming, field * shared.strides[0]), 8 * line)
                while not _add_group(y, s, is_whole, listed, gaps, w, out, shared.strides[0] >> 3):
                    listed, gaps = advance(spare, at), False
                    if listed[0] < 0:
                        _list_rows(x, i, w.rows, False, listed)
            s += GROUP if is_whole else 1


@inline
def _panel(room: FloatPtr, columns: int, rows: int, gappy: bool) -> Panel:
    strips, pitch = whole_vectors(columns), (min(rows, PAIR_ROWS) + 1) * LANES
    totals = advance(room, (2 if gappy else 1) * strips * pitch)
    return Panel(room, advance(room, strips * pitch), totals, columns, pitch)


@kernel
def sum_pairs(
    x: Real2D, y: Real2D, weights: Float1D, x_shifts: Float1D, y_shifts: Float1D, same: bool,
    x_totals: Float2D, y_totals: Float2D, products: Float2D, of_x: Float3D, of_y: Float3D,
    scratch: Float1D,
) -> None:  # fmt: skip
    """Add up the deviations d of x (n, p) and y (n, q), with free strides, from their shifts.

    weights: (n,) or, for none, (0,). Weight 0 skips a row. The sums are padded and contiguous:
    x_totals (COLUMN_TOTALS, p), y_totals (COLUMN_TOTALS, q): of each column over its own rows.
    products (p, q): of w d d.
    of_x (fields, q, p), of_y (fields, p, q): FIRST to PRESENT, or with weights to MASS, of the
        columns in the last axis, over the rows of their partners. With no fields, NaN is no gap.

    If x is the `same` as y, its totals and of_x are not touched, nor the lower squares of products.
    """
    n, gappy, given = x.shape[0], of_y.shape[0] > 0, weights.shape[0] > 0
    left = right = _panel(first_cache_line(scratch), y.shape[1], n, gappy)
    if not same:
        room = advance(right.totals, whole_vectors(y.shape[1]) * COLUMN_TOTALS * LANES)
        left = _panel(room, x.shape[1], n, gappy)
    factors, roots = stack(PAIR_ROWS), stack(PAIR_ROWS)
    for start in range(0, n, PAIR_ROWS):
        w = Weighting(min(PAIR_ROWS, n - start), given, factors, roots)
        for r in range(w.rows if given or start == 0 else 0):
            factors[r] = weights[start + r] if given else 1.0
            roots[r] = math.sqrt(factors[r])
        _pack(y, start, y_shifts, w, gappy, right, y_totals)
        if not same:
            _pack(x, start, x_shifts, w, gappy, left, x_totals)
        _add_products(left, right, w.rows, same, products)
        if gappy:
            _add_shared(left, right, w, of_y)
        if gappy and not same:
            _add_shared(right, left, w, of_x)
