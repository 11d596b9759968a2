"""Choose up to PANEL_ROWS rows and copy them into a panel, whatever their layout."""

from fastfit.kernels.constants import PANEL_ROWS
from fastfit.kernels.linalg.tiles import set_spans
from fastfit.kernels.simd.compiling import inline, specialised, unrolled
from fastfit.kernels.simd.lanes import SQUARE, store_turned, whole_vectors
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
    set_word,
    stack,
    store,
    word_at,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, FloatPtr, Int1D, IntPtr, Real3D, RealPtr
from fastfit.kernels.simd.vector import (
    first_lanes,
    lane_bits,
    lane_numbers,
    ordered,
    root,
    splat,
    total,
    where,
)

STRIP = (PANEL_ROWS + 1) * LANES
COLUMN = PANEL_ROWS + 8  # the room for each column of a panel


@inline
def count_up(places: IntPtr) -> None:
    """0, 1, 2, ... for the rows of a panel."""
    for r in range(PANEL_ROWS):
        places[r] = r


@inline
def pad_rows(count: int, numbers: IntPtr, weights: FloatPtr, roots: FloatPtr) -> None:
    """Up to a multiple of 4, with rows of weight 0."""
    for r in range(count, (count + 3) & -4):
        numbers[r], weights[r], roots[r] = numbers[0], 0.0, 0.0


@inline
def choose_rows(
    given: Float2D, member: int, at: int, stop: int, numbers: IntPtr, weights: FloatPtr,
    roots: FloatPtr,
) -> tuple[int, int, int, float]:  # fmt: skip
    """Choose the next rows of weight above 0.

    Returns the position after them, their count, the place of the heaviest and their weight.
    """
    count = heaviest = 0
    if given.shape[0]:
        source = row(given, member)
        while at < stop and count < PANEL_ROWS:
            bits = word_at(moved(source, at * given.strides[1]), 0)  # integers compare sooner
            numbers[count] = at
            set_word(weights, count, bits)
            count += bool(bits << 1)
            at += 1
        added = most = places = splat(0.0)
        for v in range(whole_vectors(count)):
            own = load_first(weights, v * LANES, count - v * LANES)
            store(roots, v * LANES, root(own))
            places = where(most < own, lane_numbers() + v * LANES, places)
            most, added = where(most < own, own, most), added + own
        best, weight = stack(LANES), total(added)
        store(best, 0, places)
        for lane in range(LANES):
            heaviest = int(best[lane]) if weights[int(best[lane])] > weights[heaviest] else heaviest
    else:
        count = min(stop - at, PANEL_ROWS)
        for r in range(count):
            numbers[r] = at + r
        for v in range(whole_vectors(count)):
            store(weights, v * LANES, splat(1.0))
            store(roots, v * LANES, splat(1.0))
        weight = float(count)
        at += count
    pad_rows(count, numbers, weights, roots)
    return at, count, heaviest, weight


@inline
def column_of(x: Real3D, member: int, j: int, offsets: Int1D | None) -> RealPtr:
    return moved(row(x, member), j * x.strides[2] if offsets is None else row(offsets, j)[0])


@inline
def plan_spans(
    x: Real3D, member: int, at: int, count: int, offsets: Int1D | None, strips: int, to: IntPtr
) -> None:
    """Set the spans of `count` rows from `at` on: in one piece, or in one for each column."""
    step, p, apart = (
        x.strides[1],
        x.shape[2],
        0 if offsets is None else address(row(offsets, 0)),
    )
    spans, gap, size = (count * step + 1023) >> 10, 1024, step
    if step == x.itemsize and count:
        spans, gap, size = p, x.strides[2], 8 * p
    elif not (count and 0 < step <= 64 + 2 * p * x.itemsize and apart == 0):
        spans, size = 0, 0
    start = address(row(x, member)) + at * step
    blocks = strips * (strips + 1) >> 1
    set_spans(to, start, spans, gap, apart, (size + blocks - 1) // blocks)


@specialised("x")
@inline
def gather_columns(
    x: Real3D, member: int, numbers: IntPtr, count: int, panel: FloatPtr, first: int,
    offsets: Int1D | None,
) -> None:  # fmt: skip
    """Copy columns with any strides into the panel's columns from `first` on."""
    for j in range(x.shape[2]):
        source, place, step = column_of(x, member, j, offsets), first + j, x.strides[1]
        to = advance(panel, place // LANES * STRIP + place % LANES)
        for quad in range((count + 3) >> 2):
            r = 4 * quad
            prefetch(moved(source, (numbers[r] + PANEL_ROWS) * step), 0)
            for i in unrolled(4):
                to[(r + i) * LANES] = moved(source, numbers[r + i] * step)[0]


@specialised("x")
@inline
def _copy_rows(x: Real3D, member: int, numbers: IntPtr, count: int, panel: FloatPtr) -> None:
    across, last = x.strides[2], (x.shape[2] - 1) // LANES
    rest = x.shape[2] - last * LANES
    for r in range((count + 3) & -4):
        source, to = moved(row(x, member), numbers[r] * x.strides[1]), advance(panel, r * LANES)
        if across == x.itemsize:
            for s in range(last):
                store(to, s * STRIP, load(source, s * LANES))
            store(to, last * STRIP, load_first(source, last * LANES, rest))
            continue
        for s in range(last):
            store(to, s * STRIP, load_lanes(moved(source, s * LANES * across), across, LANES))
        tail = load_lanes(moved(source, last * LANES * across), across, rest)
        store(to, last * STRIP, where(first_lanes(rest), tail, 0.0))


@specialised("x")
@inline
def _turn_columns(
    x: Real3D, member: int, first: int, count: int, panel: FloatPtr, offsets: Int1D | None
) -> None:
    """Copy runs of each column, turning a square at a time."""
    p, start, gaps, tile = x.shape[2], row(x, member), integer_stack(LANES), stack(SQUARE)
    for s in range(whole_vectors(p)):
        for i in range(LANES):
            gaps[i] = address(column_of(x, member, min(s * LANES + i, p - 1), offsets)) - address(
                start
            )
        for v in range(whole_vectors((count + 3) & -4)):
            r = v * LANES
            for i in unrolled(LANES):
                store(tile, i * LANES, load_first(moved(start, gaps[i]), first + r, count - r))
            store_turned(advance(panel, s * STRIP + r * LANES), tile, p - s * LANES)


@inline
def copy_strips(
    x: Real3D, member: int, numbers: IntPtr, count: int, in_sequence: bool, panel: FloatPtr,
    offsets: Int1D | None,
) -> None:  # fmt: skip
    """Copy the rows of x into strips; the last one is filled up with zeros."""
    if x.strides[1] == x.itemsize and in_sequence:
        _turn_columns(x, member, numbers[0], count, panel, offsets)
    elif offsets is None:
        _copy_rows(x, member, numbers, count, panel)
    else:
        gather_columns(x, member, numbers, count, panel, 0, offsets)


@inline
def omit_rows(count: int, strips: int, panel: FloatPtr) -> int:
    """Take the rows with a NaN out of a panel in strips. Returns the count of the others."""
    missing, found = integer_stack(PANEL_ROWS), 0
    for r in range(count):
        own = advance(panel, r * LANES)
        whole = ordered(load(own, 0), load(own, (strips - 1) * STRIP))
        for pair in range((strips - 1) >> 1):
            s = 2 * pair + 1
            whole &= ordered(load(own, s * STRIP), load(own, (s + 1) * STRIP))
        missing[found] = r
        found += lane_bits(~whole) != 0
    for s in range(strips):
        strip = advance(panel, s * STRIP)
        for taken in range(1, found + 1):  # the last row takes its place
            store(strip, missing[found - taken] * LANES, load(strip, (count - taken) * LANES))
        for r in range(count - found, (count - found + 3) & -4):
            store(strip, r * LANES, splat(0.0))
    return count - found
