"""Choose up to PANEL_ROWS rows and copy them into a panel, whatever their layout."""

from typing import Any

from fastfit.kernels.contract.matrices import PANEL_ROWS
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.memory import advance, load, load_first, prefetch, row, stack, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import (
    address,
    integers,
    load_lanes,
    moved,
    store_turned,
    whole_vectors,
)
from fastfit.kernels.numba.vector import (
    Vec,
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
COLUMN = PANEL_ROWS + 8
SQUARE = LANES * LANES

Spans = tuple[int, int, int]  # the start, the count and the gap of runs of 1024 bytes


@inline
def pad_rows(count: int, numbers: Vec, weights: Vec, roots: Vec) -> None:
    """Up to a multiple of 4, with rows of weight 0."""
    for r in range(count, (count + 3) & -4):
        numbers[r], weights[r], roots[r] = numbers[0], 0.0, 0.0


@inline
def choose_rows(
    given: Any, member: int, order: Any, at: int, stop: int, numbers: Vec, weights: Vec, roots: Vec
) -> tuple[int, int, int, float]:
    """Choose the next rows of weight above 0.

    Returns the position after them, their count, the place of the heaviest and their weight.
    """
    count, heaviest, sorted_rows = 0, 0, advance(order, 0)
    if given.shape[0]:
        source, copies = integers(row(given, member)), integers(weights)
        while at < stop and count < PANEL_ROWS:
            number = sorted_rows[at] if order.shape[0] else at
            bits = moved(source, number * given.strides[1])[0]  # integers compare sooner
            numbers[count], copies[count] = number, bits
            count += bits << 1 != 0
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
            numbers[r] = sorted_rows[at + r] if order.shape[0] else at + r
        for v in range(whole_vectors(count)):
            store(weights, v * LANES, splat(1.0))
            store(roots, v * LANES, splat(1.0))
        weight = float(count)
        at += count
    pad_rows(count, numbers, weights, roots)
    return at, count, heaviest, weight


@inline
def _column(x: Any, member: int, j: int, offsets: Any) -> Vec:
    return moved(row(x, member), j * x.strides[2] if offsets is None else advance(offsets, j)[0])


@inline
def next_rows(x: Any, member: int, at: int, count: int, offsets: Any) -> Spans:
    """The memory of `count` rows from `at` on: in one piece, or in one for each column."""
    step = x.strides[1]
    start = address(row(x, member)) + at * step
    if step == x.itemsize:
        return start, x.shape[2] if count else 0, x.strides[2]
    dense = 0 < step <= 64 + 2 * x.shape[2] * x.itemsize and offsets is None
    return start, (count * step + 1023) >> 10 if dense else 0, 1024


@inline
def copy_columns(
    x: Any, member: int, numbers: Vec, count: int, in_sequence: bool, panel: Vec, first: int,
    by_column: bool, offsets: Any,
) -> None:  # fmt: skip
    """Copy columns with any strides into the panel's columns from `first` on."""
    step, gap = x.strides[1], 1 if by_column else LANES
    for j in range(x.shape[2]):
        source, place = _column(x, member, j, offsets), first + j
        to = advance(panel, place * COLUMN if by_column else place // LANES * STRIP + place % LANES)
        if by_column and in_sequence and step == x.itemsize:
            source = advance(source, numbers[0])
            for v in range(whole_vectors(count)):
                prefetch(source, v * LANES + 4 * PANEL_ROWS)
                store(to, v * LANES, load_first(source, v * LANES, count - v * LANES))
            continue
        vectors = count // LANES if by_column and in_sequence and LANES >= 4 else 0
        for v in range(vectors):
            start = moved(source, (numbers[0] + v * LANES) * step)
            prefetch(moved(start, 4 * PANEL_ROWS * step + 64 * j), 0)
            store(to, v * LANES, load_lanes(start, step, LANES))
        for quad in range(vectors * LANES >> 2, (count + 3) >> 2):
            r = 4 * quad
            prefetch(moved(source, (numbers[r] + 4 * PANEL_ROWS) * step), 0)
            for i in range(4):
                to[(r + i) * gap] = moved(source, numbers[r + i] * step)[0]


@inline
def _copy_rows(x: Any, member: int, numbers: Vec, count: int, panel: Vec) -> None:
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


@inline
def _turn_columns(x: Any, member: int, first: int, count: int, panel: Vec, offsets: Any) -> None:
    """Copy runs of each column, turning a square at a time."""
    p, start, gaps, tile = x.shape[2], row(x, member), integers(stack(LANES)), stack(SQUARE)
    for s in range(whole_vectors(p)):
        for i in range(LANES):
            gaps[i] = address(_column(x, member, min(s * LANES + i, p - 1), offsets)) - address(
                start
            )
        for v in range(whole_vectors((count + 3) & -4)):
            r = v * LANES
            for i in range(LANES):
                store(tile, i * LANES, load_first(moved(start, gaps[i]), first + r, count - r))
            store_turned(advance(panel, s * STRIP + r * LANES), tile, p - s * LANES)


@inline
def copy_strips(
    x: Any, member: int, numbers: Vec, count: int, in_sequence: bool, panel: Vec, offsets: Any
) -> None:
    """Copy the rows of x into strips; the last one is filled up with zeros."""
    if x.strides[1] == x.itemsize and in_sequence:
        _turn_columns(x, member, numbers[0], count, panel, offsets)
    elif offsets is None:
        _copy_rows(x, member, numbers, count, panel)
    else:
        copy_columns(x, member, numbers, count, in_sequence, panel, 0, False, offsets)


@inline
def omit_rows(count: int, strips: int, panel: Vec) -> int:
    """Take the rows with a NaN out of a panel in strips. Returns the count of the others."""
    missing, found = integers(stack(PANEL_ROWS)), 0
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
