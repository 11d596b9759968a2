"""Pairs to lines, for series that lie mixed under labels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastfit.kernels import constants as field
from fastfit.kernels.constants import SUM_1, SUM_FIELDS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.line import store_line
from fastfit.kernels.numba.memory import advance, either, prefetch, row, stack
from fastfit.kernels.numba.pairs import AHEAD, BLOCK, sum_run
from fastfit.kernels.numba.sums import TABLE, is_kept, settle
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import clear, integers
from fastfit.kernels.numba.vector import INT32, Typing, Vec, call_llvm, intrinsic

__all__ = ["settle_groups", "sum_groups"]

CACHED_GROUPS = 4096  # the sums of more groups are prefetched
TALLIED_GROUPS = 1024  # the sums of no more groups are tallied on the stack
FOURS, TWOS = 4 * TALLIED_GROUPS, 2 * TALLIED_GROUPS
TALLIED_ROWS = 1 << 16  # rows that one tally adds up: its rounding grows with them
STRETCH = 512  # rows between two looks for a run of one group
SHORTEST_RUN = 16
SOON = 24  # rows between the prefetch of a group and its use

Array = np.ndarray


@inline
def _add_pair(given: Any, i: int, s: Vec, aiming: bool, tilted: bool) -> None:
    (xs, ys, ws), weighted, skip_nan = given
    x, y, w = np.float64(xs[i]), np.float64(ys[i]), np.float64(ws[i]) if weighted else 1.0
    kept = is_kept(x, y, w, skip_nan)
    if aiming and s[SUM_1] == 0:
        s[field.AIM_X], s[field.AIM_Y] = x if kept else np.nan, y
    if not kept:
        return
    u, v = x - s[field.AIM_X], y - s[field.AIM_Y]
    if tilted:
        v -= s[field.AIM_TILT] * u
    if weighted:
        s[field.SUM_W] += w
    s[SUM_1] += 1.0
    s[field.SUM_U] += w * u
    s[field.SUM_V] += w * v
    s[field.SUM_UU] += w * u * u
    s[field.SUM_UV] += w * u * v
    s[field.SUM_VV] += w * v * v


@inline
def _prefetch_rows(given: Any, codes: Vec, i: int) -> None:
    prefetch(codes, i + AHEAD)
    prefetch(given[0][0], i + AHEAD)
    prefetch(given[0][1], i + AHEAD)


@intrinsic
def _tally(typing: Any, x: Any, y: Any, aim: Any, tilted: Any, four: Any, two: Any) -> Typing:
    """Add u, v, u u and v v at `four`, and 1 and u v at `two`: two additions in place of six."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        x, y, aim, tilted, four, two = values
        duo, quad = (ir.VectorType(ir.DoubleType(), count) for count in (2, 4))

        def mixed(a: Any, b: Any, *lanes: int) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(lanes))(lanes))

        def spread(value: Any) -> Any:
            return mixed(
                builder.insert_element(quad(None), value, INT32(0)), quad(None), 0, 0, 0, 0
            )

        def fused(a: Any, b: Any, c: Any) -> Any:
            return call_llvm(builder, f"llvm.fmuladd.v{a.type.count}f64", a.type, a, b, c)

        point, one = builder.load(builder.bitcast(aim, duo.as_pointer()), align=8), quad([1.0] * 4)
        d = builder.fsub(mixed(spread(x), spread(y), 0, 5, 2, 7), mixed(point, point, 0, 1, 0, 1))
        tilt = spread(builder.load(builder.gep(aim, [INT32(field.AIM_TILT)])))
        turned = fused(builder.fneg(tilt), mixed(d, d, 0, 0, 2, 2), d)
        d = builder.select(tilted, mixed(d, turned, 0, 5, 2, 7), d)
        for place, a, b in (
            (four, d, mixed(one, d, 0, 1, 6, 7)),
            (two, mixed(one, d, 0, 5), mixed(one, d, 0, 4)),
        ):
            address = builder.bitcast(place, a.type.as_pointer())
            builder.store(fused(a, b, builder.load(address)), address)

    return types.void(types.float64, types.float64, aim, types.boolean, four, two), generate


@inline
def _tally_stretch(
    given: Any, places: Any, tally: Any, start: int, aiming: bool, tilted: bool
) -> None:
    """For pairs without weights."""
    ((xs, ys, _), _, skip_nan), (codes, offset, sums, groups) = given, places
    for first in range(start, start + STRETCH, 4):
        _prefetch_rows(given, codes, first)
        for k in range(4):
            i = first + k
            group, x, y = codes[i] - offset, xs[i], ys[i]
            if np.uint64(group) >= groups:
                continue
            s = advance(sums, group * SUM_FIELDS)
            if integers(s)[SUM_1] == 0 or (skip_nan and (x != x or y != y)):
                _add_pair(given, i, s, aiming, tilted)
            else:
                _tally(x, y, s, tilted, advance(tally[0], 4 * group), advance(tally[1], 2 * group))


@inline
def _prefetch_group(places: Any, i: int) -> None:
    codes, offset, sums, _ = places
    prefetch(sums, (codes[i] - offset) * SUM_FIELDS)
    prefetch(sums, (codes[i] - offset) * SUM_FIELDS + field.SUM_VV)


@inline
def _add_to_groups(given: Any, places: Any, rows: Any, aiming: bool, tilted: bool) -> None:
    (codes, offset, sums, groups), (start, stop, prefetched) = places, rows
    for i in range(start, stop):
        if not i & 7:
            _prefetch_rows(given, codes, i)
        if i < prefetched:
            _prefetch_group(places, i + SOON)
        if np.uint64(codes[i] - offset) < groups:
            _add_pair(given, i, advance(sums, (codes[i] - offset) * SUM_FIELDS), aiming, tilted)


@inline
def _add_to_share(given: Any, places: Any, start: int, stop: int, aiming: bool) -> None:
    """Threads share out this table, so many rows are another's. List ours without a branch."""
    codes, offset, sums, groups = places
    rows, count = integers(stack(STRETCH)), 0
    for i in range(start, stop):
        rows[count] = i
        count += np.uint64(codes[i] - offset) < groups
    for k in range(-SOON, count):
        if k + SOON < count:
            _prefetch_group(places, rows[k + SOON])
            _prefetch_rows(given, codes, rows[k + SOON])
        if k >= 0:
            s = advance(sums, (codes[rows[k]] - offset) * SUM_FIELDS)
            _add_pair(given, rows[k], s, aiming, True)


@inline
def _end_of_run(codes: Vec, start: int, stop: int) -> int:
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
def _add_run(given: Any, start: int, stop: int, s: Vec, aiming: bool) -> None:
    table = stack(TABLE)
    aiming = aiming and s[SUM_1] == 0
    if aiming:
        s[field.AIM_X] = np.nan
    for k in range(SUM_1):
        table[k * LANES] = s[k]
    sum_run(given[0], given[1], given[2], start, stop, aiming, table)
    for k in range(SUM_FIELDS):
        s[k] = table[k * LANES] + (0.0 if k < SUM_1 else s[k])


@inline
def _empty_tally(fours: Vec, twos: Vec, sums: Array) -> None:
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
    x: Array,
    y: Array,
    weights: Array | None,
    skip_nan: bool,
    codes: Array,
    offset: int,
    which_pass: int,
    sums: Array,
) -> None:
    inputs = advance(x, 0), advance(y, 0), advance(either(weights, x), 0)
    given, aiming = (inputs, weights is not None, skip_nan), which_pass != field.LATER_PASS
    labels, groups, length = advance(codes, 0), np.uint64(sums.shape[0]), codes.shape[0]
    places, start, emptied = (labels, offset, advance(sums, 0), groups), 0, 0
    fours, twos = stack(FOURS), stack(TWOS)
    tallied = weights is None and groups <= TALLIED_GROUPS and length > 8 * sums.shape[0]
    for k in range(4 * sums.shape[0] if tallied else 0):
        fours[k] = twos[k >> 1] = 0.0
    while start < length:
        stop = _end_of_run(labels, start, min(start + BLOCK, length))
        if stop - start >= SHORTEST_RUN:
            if np.uint64(labels[start] - offset) < groups:
                _add_run(given, start, stop, row(sums, labels[start] - offset), aiming)
        else:
            stop = min(start + STRETCH, length)
            large, shared = groups > CACHED_GROUPS, False
            for i in range(start, min(start + 8, stop) if large else start):
                shared |= bool(np.uint64(labels[i] - offset) >= groups)
            if shared:
                _add_to_share(given, places, start, stop, aiming)
            elif not tallied or stop - start < STRETCH:
                rows = start, stop, length - SOON if large else 0
                _add_to_groups(given, places, rows, aiming, which_pass != field.FIRST_PASS)
            elif which_pass == field.FIRST_PASS:
                _tally_stretch(given, places, (fours, twos), start, True, False)
            else:
                _tally_stretch(given, places, (fours, twos), start, aiming, True)
        start = stop
        if tallied and (start - emptied >= TALLIED_ROWS or start == length):
            _empty_tally(fours, twos, sums)
            emptied = start


@kernel
def settle_groups(sums: Array, lines: Array) -> int:
    table, verdict = stack(TABLE), 0
    for first in range(0, sums.shape[0], LANES):
        count, groups = min(LANES, sums.shape[0] - first), row(sums, first)
        clear(table, SUM_FIELDS)
        for lane in range(count):
            for k in range(SUM_FIELDS):
                table[k * LANES + lane] = groups[lane * SUM_FIELDS + k]
        for k in range(SUM_FIELDS):
            prefetch(groups, AHEAD + k * LANES)
        line, unsettled = settle(table)
        verdict |= store_line(lines, first, count, line)
        if unsettled:
            verdict |= field.UNSETTLED
            for lane in range(count):
                if unsettled >> lane & 1:
                    row(lines, field.COUNT)[first + lane] *= -1.0
                    for k in range(SUM_1):
                        groups[lane * SUM_FIELDS + k] = table[k * LANES + lane]
    return verdict
