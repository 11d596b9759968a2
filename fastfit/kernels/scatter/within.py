"""The scatter within groups, from rows in their own order. Each row moves the mean of its group,
and adds the link between the two (Welford, 1962), so here too nothing cancels."""

from fastfit.kernels.constants import PANEL_ROWS
from fastfit.kernels.linalg.tiles import SPAN_FIELDS
from fastfit.kernels.scatter.gathering import (
    COLUMN,
    STRIP,
    copy_strips,
    count_up,
    pad_rows,
    plan_spans,
)
from fastfit.kernels.scatter.panels import add_products, emit
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.lanes import clear, first_cache_line, group_of, signed, whole_vectors
from fastfit.kernels.simd.memory import (
    advance,
    integer_stack,
    load,
    load_first,
    moved,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float4D,
    FloatPtr,
    Int1D,
    Integer1D,
    IntPtr,
    Real3D,
)
from fastfit.kernels.simd.vector import multiply_add, root, splat, where


@inline
def _link_rows(
    panel: FloatPtr, strips: int, count: int, owners: IntPtr, weights: FloatPtr, before: FloatPtr,
    centres: FloatPtr, roots: FloatPtr,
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
    x: Real3D, weights: Float2D, codes: Integer1D, offset: int, totals: Float2D, means: Float4D,
    matrices: Float4D, scratch: Float1D, offsets: Int1D | None,
) -> int:  # fmt: skip
    """As `scatter` gives pooled products, but row i is in group codes[i] - offset.

    codes: int32 or int64 (n). A row whose group is not among the g is not read.
    """
    n, groups, p = x.shape[1], means.shape[1], means.shape[3]
    strips, pitch, panel = whole_vectors(p), whole_vectors(p) * LANES, first_cache_line(scratch)
    sums, centres = advance(panel, pitch * COLUMN), advance(panel, pitch * (COLUMN + pitch))
    numbers, owners = integer_stack(PANEL_ROWS), integer_stack(PANEL_ROWS)
    chosen, before, roots = stack(PANEL_ROWS), stack(PANEL_ROWS), stack(PANEL_ROWS)
    places, spans = integer_stack(PANEL_ROWS), integer_stack(SPAN_FIELDS)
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
                group = signed(group_of(row(codes, at)[0], offset))
                own = (
                    moved(row(weights, member), at * weights.strides[1])[0]
                    if weights.shape[0]
                    else 1.0
                )
                if 0 <= group < groups and own != 0:
                    numbers[count], owners[count], chosen[count] = at, group, own
                    before[count] = held[group]
                    held[group] += own
                    count += 1
                at += 1
            if count == 0:
                break
            pad_rows(count, numbers, chosen, roots)
            in_sequence = numbers[count - 1] - numbers[0] < count
            copy_strips(x, member, numbers, count, in_sequence, panel, offsets)
            _link_rows(panel, strips, count, owners, chosen, before, centres, roots)
            plan_spans(x, member, at, count, offsets, strips, spans)
            outside |= add_products(panel, strips, count, places, roots, sums, spans)
        for group in range(groups):
            highs = moved(row(means, member), group * means.strides[1])
            for s in range(strips):
                j, centre = s * LANES, advance(centres, 2 * (group * pitch + s * LANES))
                store_first(highs, j, load(centre, 0), p - j)
                store_first(highs, p + j, load(centre, LANES), p - j)
        emit(sums, p, False, row(matrices, member), matrices.strides[2])
    return int(outside == 0)
