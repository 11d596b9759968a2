"""Pairs to lines, for series that lie mixed under labels."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import SUM_1, SUM_FIELDS
from fastfit.kernels.pairs.batches import AHEAD, BLOCK, Pairs, sum_long_run
from fastfit.kernels.pairs.line import store_line
from fastfit.kernels.pairs.sums import TABLE, finalize, is_kept
from fastfit.kernels.simd.compiling import inline, kernel, specialised, unrolled
from fastfit.kernels.simd.lanes import clear, group_of, signed
from fastfit.kernels.simd.memory import (
    advance,
    either,
    integer_stack,
    prefetch,
    row,
    stack,
    word_at,
)
from fastfit.kernels.simd.shuffles import tally_pair
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, FloatPtr, Integer1D, IntegerPtr, Real1D

CACHED_GROUPS = 4096  # the sums of more groups are prefetched
TALLIED_GROUPS = 1024  # the sums of no more groups are tallied on the stack
FOURS, TALLY = 4 * TALLIED_GROUPS, 6 * TALLIED_GROUPS  # four sums of each group, then two more
TALLIED_ROWS = 1 << 16  # rows that one tally adds up: its rounding grows with them
STRETCH = 512  # rows between two looks for a run of one group
SHORTEST_RUN = 16
SOON = 24  # rows between the prefetch of a group and its use


class Groups(NamedTuple):
    """Pair i is added to the sums of group codes[i] - offset, if that is below `size`."""

    codes: IntegerPtr
    offset: int
    sums: FloatPtr
    size: np.uint64


@inline
def _add_pair(pairs: Pairs, i: int, s: FloatPtr, choosing: bool, sloped: bool) -> None:
    xs, ys, ws, weighted, skip_nan = pairs
    x, y, w = np.float64(xs[i]), np.float64(ys[i]), np.float64(ws[i]) if weighted else 1.0
    kept = is_kept(x, y, w, skip_nan)
    if choosing and s[SUM_1] == 0:
        s[field.SHIFT_X], s[field.SHIFT_Y] = x if kept else np.nan, y
    if not kept:
        return
    u, v = x - s[field.SHIFT_X], y - s[field.SHIFT_Y]
    if sloped:
        v -= s[field.SHIFT_SLOPE] * u
    if weighted:
        s[field.SUM_W] += w
    s[SUM_1] += 1.0
    s[field.SUM_U] += w * u
    s[field.SUM_V] += w * v
    s[field.SUM_UU] += w * u * u
    s[field.SUM_UV] += w * u * v
    s[field.SUM_VV] += w * v * v


@inline
def _prefetch_rows(pairs: Pairs, codes: IntegerPtr, i: int) -> None:
    prefetch(codes, i + AHEAD)
    prefetch(pairs.x, i + AHEAD)
    prefetch(pairs.y, i + AHEAD)


@specialised("given.x, given.y", "groups.codes", "plain")
@inline
def _tally_stretch(
    given: Pairs, groups: Groups, tally: FloatPtr, start: int, choosing: bool, plain: bool
) -> None:
    """For pairs without weights. `plain` means level shifts, and no NaN to skip."""
    pairs = Pairs(given.x, given.y, given.w, False, given.skip_nan)
    for first in range(start, start + STRETCH, 4):
        _prefetch_rows(pairs, groups.codes, first)
        for k in unrolled(4):
            i = first + k
            place = group_of(groups.codes[i], groups.offset)
            if place >= groups.size:
                continue
            group, x, y = signed(place), np.float64(pairs.x[i]), np.float64(pairs.y[i])
            s = advance(groups.sums, group * SUM_FIELDS)
            if not word_at(s, SUM_1) or (not plain and (x != x or y != y)):
                _add_pair(pairs, i, s, choosing, not plain)
            else:
                four, two = advance(tally, 4 * group), advance(tally, FOURS + 2 * group)
                tally_pair(x, y, s, not plain, four, two)


@inline
def _prefetch_group(groups: Groups, i: int) -> None:
    start = signed(group_of(groups.codes[i], groups.offset) * np.uint64(SUM_FIELDS))
    prefetch(groups.sums, start)
    prefetch(advance(groups.sums, field.SUM_VV), start)


@specialised("pairs.x, pairs.y", "groups.codes", "pairs.weighted")
@inline
def _add_to_groups(
    pairs: Pairs, groups: Groups, start: int, stop: int, prefetched: int, choosing: bool,
    sloped: bool,
) -> None:  # fmt: skip
    for i in range(start, stop):
        if not i & 7:
            _prefetch_rows(pairs, groups.codes, i)
        if i < prefetched:
            _prefetch_group(groups, i + SOON)
        group = group_of(groups.codes[i], groups.offset)
        if group < groups.size:
            _add_pair(pairs, i, advance(groups.sums, signed(group) * SUM_FIELDS), choosing, sloped)


@specialised("pairs.x, pairs.y", "groups.codes")
@inline
def _add_to_share(pairs: Pairs, groups: Groups, start: int, stop: int, choosing: bool) -> None:
    """Threads share out this table, so many rows are another's. List ours without a branch."""
    codes, offset, sums, size = groups
    rows, count = integer_stack(STRETCH), 0
    for i in range(start, stop):
        rows[count] = i
        count += bool(group_of(codes[i], offset) < size)
    for k in range(-SOON, count):
        if k + SOON < count:
            _prefetch_group(groups, rows[k + SOON])
            _prefetch_rows(pairs, codes, rows[k + SOON])
        if k >= 0:
            s = advance(sums, (codes[rows[k]] - offset) * SUM_FIELDS)
            _add_pair(pairs, rows[k], s, choosing, True)


@specialised("codes")
@inline
def _end_of_run(codes: IntegerPtr, start: int, stop: int) -> int:
    """Where the rows from `start` on stop being of one group, or `stop`."""
    code, i = codes[start], start
    while i + SHORTEST_RUN <= stop:
        differences = 0
        prefetch(codes, i + AHEAD)
        prefetch(codes, i + AHEAD + 8)
        for k in range(SHORTEST_RUN):
            differences |= codes[i + k] ^ code
        if differences:
            break
        i += SHORTEST_RUN
    while i < stop and codes[i] == code:
        i += 1
    return i


@inline
def _add_run(pairs: Pairs, start: int, stop: int, s: FloatPtr, choosing: bool) -> None:
    table = stack(TABLE)
    choosing = choosing and s[SUM_1] == 0
    if choosing:
        s[field.SHIFT_X] = np.nan
    for k in range(SUM_1):
        table[k * LANES] = s[k]
    sum_long_run(pairs, start, stop, choosing, table)
    for k in range(SUM_FIELDS):
        s[k] = table[k * LANES] + (0.0 if k < SUM_1 else s[k])


@inline
def _empty_tally(fours: FloatPtr, twos: FloatPtr, sums: Float2D) -> None:
    """Move the tally to the sums."""
    for group in range(sums.shape[0]):
        s, four, two = row(sums, group), advance(fours, 4 * group), advance(twos, 2 * group)
        s[field.SUM_U] += four[0]
        s[field.SUM_V] += four[1]
        s[field.SUM_UU] += four[2]
        s[field.SUM_VV] += four[3]
        s[SUM_1] += two[0]
        s[field.SUM_UV] += two[1]
        four[0] = four[1] = four[2] = four[3] = two[0] = two[1] = 0.0


@kernel
def sum_groups(
    x: Real1D, y: Real1D, weights: Real1D | None, skip_nan: bool, codes: Integer1D, offset: int,
    which_pass: int, sums: Float2D,
) -> None:  # fmt: skip
    """Add pair i to sums[codes[i] - offset], if there is such a row.

    Inputs are real and 1-D, `codes` is int32 or int64, and `sums` is contiguous, (groups,
    SUM_FIELDS). The first pass starts from zeros and shifts a group by its first pair; a group
    whose pairs were all skipped has NaN in SHIFT_X. A later pass keeps all shifts. A resumed pass
    goes on from sums that were final, and shifts only the groups that have no pair yet. SUM_W
    stays 0 without weights.
    """
    pairs = Pairs(row(x, 0), row(y, 0), row(either(weights, x), 0), weights is not None, skip_nan)
    labels, length, choosing = row(codes, 0), codes.shape[0], which_pass != field.LATER_PASS
    groups, start, emptied = Groups(labels, offset, row(sums, 0), np.uint64(len(sums))), 0, 0
    tally, sloped = stack(TALLY), which_pass != field.FIRST_PASS
    tallied = weights is None and len(sums) <= TALLIED_GROUPS and length > 8 * sums.shape[0]
    for k in range(4 * sums.shape[0] if tallied else 0):
        tally[k] = tally[FOURS + (k >> 1)] = 0.0
    while start < length:
        stop = _end_of_run(labels, start, min(start + BLOCK, length))
        if stop - start >= SHORTEST_RUN:
            if group_of(labels[start], offset) < groups.size:
                _add_run(pairs, start, stop, row(sums, labels[start] - offset), choosing)
        else:
            stop = min(start + STRETCH, length)
            large, shared = len(sums) > CACHED_GROUPS, False
            for i in range(start, min(start + 8, stop) if large else start):
                shared |= bool(group_of(labels[i], offset) >= groups.size)
            if shared:
                _add_to_share(pairs, groups, start, stop, choosing)
            elif not tallied or stop - start < STRETCH:
                prefetched = length - SOON if large else 0
                _add_to_groups(pairs, groups, start, stop, prefetched, choosing, sloped)
            elif sloped or skip_nan:
                _tally_stretch(pairs, groups, tally, start, choosing, False)
            else:
                _tally_stretch(pairs, groups, tally, start, True, True)
        start = stop
        if tallied and (start - emptied >= TALLIED_ROWS or start == length):
            _empty_tally(tally, advance(tally, FOURS), sums)
            emptied = start


@kernel
def finalize_groups(sums: Float2D, lines: Float2D) -> int:
    """Overwrite `lines` from `sums`, and give the status.

    An UNSETTLED group gets a new shift, and its COUNT is negative until it has settled.
    """
    table, status = stack(TABLE), 0
    for first in range(0, sums.shape[0], LANES):
        count, groups = min(LANES, sums.shape[0] - first), row(sums, first)
        clear(table, SUM_FIELDS)
        for lane in range(count):
            for k in range(SUM_FIELDS):
                table[k * LANES + lane] = groups[lane * SUM_FIELDS + k]
        for k in range(SUM_FIELDS):
            prefetch(groups, AHEAD + k * LANES)
        line, unsettled = finalize(table)
        status |= store_line(lines, first, count, line)
        if unsettled:
            status |= field.UNSETTLED
            for lane in range(count):
                if unsettled >> lane & 1:
                    row(lines, field.COUNT)[first + lane] *= -1.0
                    for k in range(SUM_1):
                        groups[lane * SUM_FIELDS + k] = table[k * LANES + lane]
    return status
