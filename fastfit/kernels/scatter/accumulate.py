"""Centred sums of products, or their triangular factor, one panel of rows at a time."""

import math

from fastfit.kernels.constants import FACTORED, OMIT, PANEL_ROWS
from fastfit.kernels.linalg.householder import reflect
from fastfit.kernels.linalg.tiles import COUNT, GAP, SPAN_FIELDS, START
from fastfit.kernels.scatter.gathering import (
    COLUMN,
    STRIP,
    choose_rows,
    copy_strips,
    count_up,
    gather_columns,
    omit_rows,
    pad_rows,
    plan_spans,
)
from fastfit.kernels.scatter.panels import (
    Rows,
    Source,
    add_outer_blocks,
    centre_strip,
    emit,
    joint,
    move_means,
    strip_mean,
)
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.lanes import clear, first_cache_line, whole_vectors
from fastfit.kernels.simd.memory import (
    address,
    advance,
    as_floats,
    integer_stack,
    load,
    load_first,
    moved,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.shuffles import add_turned_products
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float3D,
    Float4D,
    FloatPtr,
    Int1D,
    IntPtr,
    Real3D,
)
from fastfit.kernels.simd.vector import multiply_add, splat

# The two parts of the mean of the settled rows, and the weighted sum of the others' deviations.
Mean = tuple[FloatPtr, FloatPtr, FloatPtr]


@inline
def _recentre(mean: Mean, weight: float, p: int, sums: FloatPtr) -> None:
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


@called
def _centre(
    origin: Source, p: int, rows: Rows, mean: Mean, settled: float, apart: bool, panel: FloatPtr,
    sums: FloatPtr, pitch: int, spans: IntPtr,
) -> int:  # fmt: skip
    """Centre the rows into the panel, `apart` or on the mean so far. Flags those out of range.

    The width of `origin` is the bytes from strip to strip.
    """
    (start, numbers, step, across), (highs, lows, drift) = origin, mean
    outside = 0
    for s in range(whole_vectors(p)):
        j, link = s * LANES, splat(0.0)
        source = Source(moved(start, s * across), numbers, step, p - j)
        if apart:
            high, low = strip_mean(source, rows)
            join = joint(rows.weight, settled)
            link = move_means(join, high, low, advance(highs, j), advance(lows, j), p - j)
        else:
            high, low = load_first(highs, j, p - j), load_first(lows, j, p - j)
        strip, block = advance(panel, s * STRIP), advance(sums, j * (pitch + 1))
        added, flags = centre_strip(
            source, rows.length, rows.roots, high, low, link, strip, block, pitch, spans
        )
        if not apart:
            store(drift, j, load(drift, j) + added)
        outside |= flags
    return outside


@kernel
def scatter(
    x: Real3D, y: Float3D, weights: Float2D, starts: Int1D, mode: int, totals: Float2D,
    means: Float4D, matrices: Float4D, scratch: Float1D, offsets: Int1D | None,
) -> int:  # fmt: skip
    """Weighted means and centred sums of products of the columns of x and y, by group.

    x: real (b, n, p - q) and y: (b, n, q), both with free strides; q may be 0.
    weights: (b, n) with free strides, or (0, 0) for ones. A row of weight 0 is not read.
    starts: int64 (g + 1); group j has the rows from starts[j] up to starts[j + 1].
    mode: any of FACTORED; OMIT, to skip rows with a NaN, only without weights.
    totals: (b, g), out: the weight of each group.
    means: (b, g, 2, p), out: high and low parts, zeros for a group without weight.
    matrices: (b, g, p, p), or (b, 1, p, p) to pool the groups, out: the symmetric sums S, or
        if FACTORED an upper triangular R with R'R = S, found without squaring.
    offsets: int64 (p), for columns that lie apart: column j starts so many bytes after x does.
        Then q and the last stride of x are 0.

    A constant column gives exact zeros. Returns 0 if a value was not finite, or if some
    deviations were out of RANGE, and else 1.
    """
    groups, p = means.shape[1], means.shape[3]
    strips, panel = whole_vectors(p), first_cache_line(scratch)
    places, spans = integer_stack(PANEL_ROWS), integer_stack(SPAN_FIELDS)
    count_up(places)
    sums, bounds = advance(panel, strips * LANES * COLUMN), row(starts, 0)
    numbers, chosen, roots = integer_stack(PANEL_ROWS), stack(PANEL_ROWS), stack(PANEL_ROWS)
    factored, outside = mode & FACTORED != 0, 0
    direct = x.strides[2] == x.itemsize == 8 and x.shape[2] == p <= 64 and mode & OMIT == 0
    clear(panel, strips * (COLUMN + strips * LANES))
    for member in range(x.shape[0]):
        origin = Source(panel, places, 8 * LANES, 8 * STRIP)
        if direct:
            start = as_floats(row(x, member))
            origin = Source(start, numbers, x.strides[1], 8 * LANES)
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            mean = highs, moved(highs, means.strides[2]), advance(panel, strips * STRIP)
            at, stop, settled, pending = bounds[group], bounds[group + 1], 0.0, 0.0
            while True:
                at, count, heaviest, weight = choose_rows(
                    weights, member, at, stop, numbers, chosen, roots
                )
                plan_spans(x, member, at, count, offsets, strips, spans)
                if count and not direct:
                    in_sequence = numbers[count - 1] - numbers[0] < count
                    copy_strips(x, member, numbers, count, in_sequence, panel, offsets)
                    gather_columns(y, member, numbers, count, panel, x.shape[2], None)
                if count and mode & OMIT:
                    count = omit_rows(count, strips, panel)
                    if count == 0:
                        continue
                    weight = float(count)
                    pad_rows(count, numbers, chosen, roots)
                if pending > 0 and (count == 0 or pending + weight > settled):
                    settled, pending = settled + pending, 0.0
                    _recentre(mean, settled, p, sums)
                if count == 0:
                    break
                apart, ahead = factored or weight > settled, address(panel)
                if factored and spans[COUNT] and spans[GAP] == 1024:
                    ahead, spans[COUNT] = spans[START], 0
                rows = Rows(count, heaviest, weight, chosen, roots)
                pitch = 0 if factored else strips * LANES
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
