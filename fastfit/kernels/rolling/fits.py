"""Least squares in trailing windows of any length, with weights that may decay.

Runs, items, `lows` and the status are as for `roll`, but x is (regressors, series, rows). A table
of factors is (factor_length, items). Before each row, the weights of older ones are multiplied by
`decay`, or by that row's entry of `decays`.
"""

from typing import NamedTuple

from fastfit.kernels.constants import EXTREME, LAG, ROUNDED
from fastfit.kernels.rolling.factor import (
    Fitting,
    Wanted,
    add_older_row,
    add_row,
    age_factor,
    clear_factor,
    copy_factor,
    factor_vectors,
    merge_older,
    put_fit,
)
from fastfit.kernels.rolling.ranges import has_long_steps
from fastfit.kernels.rolling.runs import (
    LANE_TABLE,
    FetchPlan,
    LaneRuns,
    Strided,
    fetch_step,
    plan_fetches,
    read_plane,
    strided,
    take_runs,
    write_plane,
)
from fastfit.kernels.rolling.steps import Planes
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.lanes import first_cache_line, inner_row
from fastfit.kernels.simd.memory import (
    advance,
    integer_stack,
    load,
    load_first,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float3D,
    FloatPtr,
    Int1D,
    Int2D,
    Mask,
    Number2D,
    Number3D,
)
from fastfit.kernels.simd.vector import first_lanes, first_value, lane_bits, splat, where

_LINE = 11 * LANES  # a factor of two columns: on the stack, it can stay in registers
_LINE_WORK = 8 * LANES


class LaneRows(NamedTuple):
    """The rows of some runs and their history, with what is to be fetched meanwhile."""

    planes: Planes
    decays: FloatPtr
    decay_pitch: int  # 0 if there is one decay for all steps
    fades: bool
    deepest: int
    longest: int
    plans: tuple[FetchPlan, FetchPlan]
    written: FetchPlan


class LaneWindows(NamedTuple):
    suffixes: FloatPtr  # factor d is the core with d rows of history; one more is for gathering
    depths: FloatPtr
    histories: FloatPtr  # one vector
    results: FloatPtr


@inline
def _read_with_history(
    array: Strided, lanes: LaneRuns, past: LaneRuns, lead: int, plane: FloatPtr
) -> None:
    """`lanes` has no history, and `past` nothing else."""
    read_plane(array, lanes, lead, 0, plane)
    if past.deepest:
        read_plane(array, past, lead, 0, plane)


@inline
def _read_rows(
    x: Number3D, y: Number2D, lows: Float3D | None, decays: Float2D | None, decay: float,
    lanes: LaneRuns, past: LaneRuns, coming: LaneRuns, lead: int, written: FetchPlan,
    space: FloatPtr,
) -> tuple[LaneRows, bool]:  # fmt: skip
    """They take 2 q + 1 planes. Also tells whether integers have been rounded."""
    p, steps, rounded = x.shape[0], past.deepest + lanes.longest, False
    first, pitch = advance(space, past.deepest * LANES), steps * LANES
    for k in range(p):
        _read_with_history(strided(x[k]), lanes, past, lead, advance(first, k * pitch))
        rounded |= has_long_steps(x[k], advance(space, k * pitch), steps)
    _read_with_history(strided(y), lanes, past, lead, advance(first, p * pitch))
    rounded |= has_long_steps(y, advance(space, p * pitch), steps)
    if lows is not None:
        for k in range(p + 1):
            plane = advance(first, (p + 1 + k) * pitch)
            _read_with_history(strided(lows[k]), lanes, past, lead, plane)
    plane = advance(first, (2 * p + 2) * pitch)
    store(plane, 0, splat(decay))
    if decays is not None:
        _read_with_history(strided(decays), lanes, past, lead, plane)
    plans = plan_fetches(strided(x[0]), coming, lead), plan_fetches(strided(y), coming, lead)
    rows = LaneRows(
        Planes(first, pitch, lows is not None), plane, 0 if decays is None else LANES,
        decays is not None or decay != 1.0, past.deepest, lanes.longest, plans, written,
    )  # fmt: skip
    return rows, rounded


@inline
def _advance_factor(f: FloatPtr, m: Fitting, rows: LaneRows, step: int) -> Mask:
    fetch_step(rows.plans[0], step)
    fetch_step(rows.plans[1], step)
    if rows.fades:
        age_factor(f, m.q, load(rows.decays, step * rows.decay_pitch))
    return add_row(f, m, rows.planes, step, splat(1.0))


@inline
def _sum_steps(f: FloatPtr, m: Fitting, rows: LaneRows, to: FloatPtr) -> int:
    extreme = first_lanes(0)
    clear_factor(f, m.q)
    for i in range(rows.longest):
        extreme |= _advance_factor(f, m, rows, i)
    copy_factor(to, f, m.q)
    return EXTREME if lane_bits(extreme) else 0


@inline
def _suffix_of(w: LaneWindows, q: int, deepest: int, step: int) -> FloatPtr:
    """Each lane's part of the window that lies before its run."""
    depths, most, size = load(w.depths, step * LANES), load(w.histories, 0), factor_vectors(q)
    depths = where(depths > 0.0, where(depths < most, depths, most), 0.0)
    if not lane_bits(depths != first_value(depths)):
        return advance(w.suffixes, int(first_value(depths)) * size * LANES)
    gathered = advance(w.suffixes, (deepest + 1) * size * LANES)
    store(w.depths, step * LANES, depths)
    for lane in range(LANES):
        suffix = advance(w.suffixes, int(w.depths[step * LANES + lane]) * size * LANES)
        for k in range(size):
            gathered[k * LANES + lane] = suffix[k * LANES + lane]
    return gathered


@inline
def _roll_steps(
    f: FloatPtr, window: FloatPtr, m: Fitting, rows: LaneRows, w: LaneWindows, wanted: Wanted
) -> int:
    """Without history, the run goes on from its core; with it, suffixes merge with a prefix."""
    q, pitch, extreme = m.q, rows.longest * LANES, first_lanes(0)
    copy_factor(f, w.suffixes, q)
    if not rows.deepest:
        for i in range(rows.longest):
            fetch_step(rows.written, i)
            extreme |= _advance_factor(f, m, rows, i)
            put_fit(f, m, wanted, rows.planes, i, advance(w.results, i * LANES), pitch)
        return EXTREME if lane_bits(extreme) else 0
    for depth in range(1, rows.deepest + 1):
        decay = load(rows.decays, -depth * rows.decay_pitch)
        extreme |= add_older_row(f, m, rows.planes, -depth, decay)
        copy_factor(advance(w.suffixes, depth * factor_vectors(q) * LANES), f, q)
    clear_factor(f, q)
    for i in range(rows.longest):
        fetch_step(rows.written, i)
        extreme |= _advance_factor(f, m, rows, i)
        copy_factor(window, f, q)
        merge_older(window, m, _suffix_of(w, q, rows.deepest, i))
        put_fit(window, m, wanted, rows.planes, i, advance(w.results, i * LANES), pitch)
    return EXTREME if lane_bits(extreme) else 0


@called
def _roll_lanes(m: Fitting, rows: LaneRows, w: LaneWindows, wanted: Wanted, two: FloatPtr) -> int:
    """`two` is room for two factors."""
    if m.q == 2 and m.intercept:
        line = Fitting(2, True, stack(_LINE_WORK))
        return _roll_steps(stack(_LINE), stack(_LINE), line, rows, w, wanted)
    return _roll_steps(two, advance(two, factor_vectors(m.q) * LANES), m, rows, w, wanted)


@kernel
def roll_fits(
    x: Number3D, y: Number2D, lows: Float3D | None, decays: Float2D | None, decay: float,
    intercept: bool, parts: Int2D, depths: Int2D, cores: Float2D | None, min_count: int,
    fields: int, flat_error: float, precisions: Float1D, out: Float3D, scratch: Float1D,
) -> int:  # fmt: skip
    """Fit the window that ends at each position, and give the status.

    parts, depths: from `split_runs`. `depths` and `decays` are (series, positions or rows).
    out: as for `roll`, with RESIDUAL_ROW too, and a row for each regressor in SLOPE and STDERR.
        WEIGHT is the effective count, to which SXX and RSS are scaled. RVALUE is the root of r2.
    """
    q, series, lead, status = x.shape[0] + 1, y.shape[0], y.shape[1] - out.shape[2], 0
    items, size = parts.shape[0] * series, factor_vectors(q) * LANES
    m = Fitting(q, intercept, first_cache_line(scratch))
    wanted = Wanted(fields, float(min_count), flat_error, row(precisions, 0))
    two, histories = advance(m.work, 4 * q * LANES), stack(LANES)
    table, other = integer_stack(LANE_TABLE), integer_stack(LANE_TABLE)
    zeros, ends = integer_stack(LANES), integer_stack(LANES)
    for back in range(0, items, LANES):  # a part overwrites the start of the next
        first = (items - 1) // LANES * LANES - back
        own = take_runs(table, parts, series, first)
        coming = take_runs(other, parts, series, max(first - LANES, 0))
        for lane in range(LANES):
            part = row(parts, min(first + lane, items - 1) // series)
            zeros[lane], ends[lane] = 0, own.start[lane] - part[LAG]
            histories[lane] = float(own.history[lane])
        lanes = LaneRuns(own.series, own.start, own.length, zeros, own.longest, 0, own.adjacent)
        past = LaneRuns(own.series, ends, zeros, own.history, 0, own.deepest, own.adjacent)
        pitch, suffixes = own.longest * LANES, advance(two, 2 * size)
        plane = advance(suffixes, (own.deepest + 2) * size)
        w = LaneWindows(suffixes, plane, histories, advance(plane, pitch))
        rows, rounded = _read_rows(
            x, y, lows, decays, decay, lanes, past, coming, lead,
            plan_fetches(strided(out[0]), lanes, 0), advance(w.results, out.shape[0] * pitch),
        )  # fmt: skip
        if rounded:
            return ROUNDED
        if own.deepest:
            read_plane(strided(depths), lanes, 0, 0, w.depths)
        clear_factor(suffixes, q)
        if cores is not None:
            for k in range(factor_vectors(q)):
                store(suffixes, k * LANES, load_first(row(cores, k), first, items - first))
        status |= _roll_lanes(m, rows, w, wanted, two)
        for k in range(out.shape[0]):
            write_plane(strided(out[k]), lanes, advance(w.results, k * pitch))
    return status


@kernel
def sum_runs(
    x: Number3D, y: Number2D, lows: Float3D | None, decays: Float2D | None, decay: float,
    intercept: bool, runs: Int2D, factors: Float2D, scratch: Float1D,
) -> int:  # fmt: skip
    """Write the factor of each item to a table, and give the status. Runs have no history."""
    q, series, status = x.shape[0] + 1, y.shape[0], 0
    items, m = runs.shape[0] * series, Fitting(q, intercept, first_cache_line(scratch))
    f = advance(m.work, 4 * q * LANES)
    table, other = integer_stack(LANE_TABLE), integer_stack(LANE_TABLE)
    for first in range(0, items, LANES):
        lanes = take_runs(table, runs, series, first)
        coming = take_runs(other, runs, series, first + LANES)
        rows, rounded = _read_rows(
            x, y, lows, decays, decay, lanes, lanes, coming, 0, plan_fetches(strided(y), lanes, 0),
            advance(f, factor_vectors(q) * LANES),
        )  # fmt: skip
        if rounded:
            return ROUNDED
        if q == 2 and intercept:
            status |= _sum_steps(stack(_LINE), Fitting(2, True, stack(_LINE_WORK)), rows, f)
        else:
            status |= _sum_steps(f, m, rows, f)
        for k in range(factor_vectors(q)):
            store_first(row(factors, k), first, load(f, k * LANES), items - first)
    return status


@kernel
def join_runs(
    tree: Float3D, q: int, intercept: bool, firsts: Int1D, stops: Int1D, factors: Float2D,
    scratch: Float1D,
) -> None:  # fmt: skip
    """factors[item r] = the merged factors of the runs firsts[r] to stops[r] - 1.

    tree: (nodes, series, factor_length). Node 2 a + n - 1 stands for the n runs from a on, where n
        is a power of two that divides a. Only a single run is read as one node, so this also
        builds the tree.
    """
    items, size = factors.shape[1], factor_vectors(q)
    series, m = tree.shape[1], Fitting(q, intercept, first_cache_line(scratch))
    f, ends = advance(m.work, 4 * q * LANES), integer_stack(LANES)
    older, runs = advance(f, size * LANES), integer_stack(LANES)
    for first in range(0, items, LANES):
        lanes, more = min(LANES, items - first), True
        for lane in range(LANES):
            runs[lane] = min(first + lane, items - 1) // series
            ends[lane] = stops[runs[lane]]
        clear_factor(f, q)
        while more:
            clear_factor(older, q)
            more = False
            for lane in range(lanes):
                r, end = runs[lane], ends[lane]
                if end > firsts[r]:
                    n = end & -end
                    while n > 1 and (n > end - firsts[r] or n == stops[r] - firsts[r]):
                        n >>= 1
                    node = inner_row(tree, 2 * end - n - 1, first + lane - r * series)
                    for k in range(size):
                        older[k * LANES + lane] = node[k]
                    ends[lane], more = end - n, more or end - n > firsts[r]
            merge_older(f, m, older)
        for k in range(size):
            store_first(row(factors, k), first, load(f, k * LANES), lanes)
