"""Lines of trailing windows, for one run of positions in each lane.

Windows are found in runs: consecutive positions of one series, which one vector lane works through.
A table of runs is (runs >= 1, 3), and holds the first position, the number of positions (at least
1) and how many rows of history there are (at most `span` - 1). Every series has the same runs; run
r of series s is item r * series + s.

x and y are (series, rows), with free strides. `lows` is None, or (2, series, rows) with exact
additions to x and to y. A pair with NaN is skipped, and infinity makes RAW_SLOPE and RSS NaN.
A kernel's status is 0 if its lines are right, and else EXTREME or ROUNDED.
"""

from fastfit.kernels.constants import EXTREME, ROUNDED
from fastfit.kernels.pairs.line import load_line
from fastfit.kernels.rolling.blocks import PART, Block, roll_lines_of_block, roll_sums
from fastfit.kernels.rolling.ranges import (
    AS_GIVEN,
    SCALED,
    TOO_WIDE,
    Scales,
    has_long_steps,
    is_always_ordinary,
    survey_planes,
    unscale_fields,
    widest_ratio,
)
from fastfit.kernels.rolling.runs import (
    LANE_TABLE,
    LaneRuns,
    plan_fetches,
    read_plane,
    strided,
    take_runs,
    write_plane,
)
from fastfit.kernels.rolling.steps import (
    FIELDS_OF_ERRORS,
    Planes,
    no_line,
)
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.lanes import first_cache_line
from fastfit.kernels.simd.memory import advance, integer_stack
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, Int2D, Number2D
from fastfit.kernels.simd.vector import splat


@inline
def _read_pairs(
    x: Number2D, y: Number2D, lows: Float3D | None, lanes: LaneRuns, lead: int, lag: int,
    space: FloatPtr,
) -> tuple[Planes, bool]:  # fmt: skip
    """The planes of the runs and their history, and whether integers have been rounded."""
    first, steps = advance(space, lanes.deepest * LANES), lanes.deepest + lanes.longest
    pitch = steps * LANES
    read_plane(strided(x), lanes, lead, lag, first)
    read_plane(strided(y), lanes, lead, lag, advance(first, pitch))
    if lows is not None:
        for k in range(2):
            plane = advance(first, (2 + k) * pitch)
            read_plane(strided(lows[k]), lanes, lead, lag, plane)
    rounded = has_long_steps(x, space, steps) or has_long_steps(y, advance(space, pitch), steps)
    return Planes(first, pitch, lows is not None), rounded


@kernel
def roll(
    x: Number2D, y: Number2D, lows: Float3D | None, runs: Int2D, span: int, lag: int,
    cores: Float2D | None, min_count: int, fields: int, out: Float3D, scratch: Float1D,
) -> int:  # fmt: skip
    """Fit a line to the window that ends at each position of each run, and give the status.

    out: (fields, series, positions) with free strides. It gets the rows of a table of lines
        and STDERR whose bits are set in `fields`, in rising order. In a window of fewer than
        `min_count` pairs, COUNT, RAW_SLOPE, RSS and the derived rows are NaN, and the rest is open.
    x, y: their last rows are the positions; any before them serve as history.
    span, lag: a window is the last `span` rows of a run's history and the run itself. The
        history ends `lag` rows before the run.
    cores: None, or a table of lines, one per item, to add to each of its windows. No run is
        then longer than `span`.
    """
    series, lead, status = y.shape[0], y.shape[1] - out.shape[2], 0
    items, results = runs.shape[0] * series, first_cache_line(scratch)
    widest = widest_ratio(fields) if lows is None and cores is None else 0.0
    table, other = integer_stack(LANE_TABLE), integer_stack(LANE_TABLE)
    xs, ys = strided(x), strided(y)
    coming = take_runs(table, runs, series, 0)
    for first in range(0, items, LANES):
        table, other, lanes = other, table, coming
        coming, pitch = take_runs(table, runs, series, first + LANES), lanes.longest * LANES
        suffixes = advance(results, out.shape[0] * pitch)
        space = advance(suffixes, (min(span, lanes.longest) + 1) * PART)
        planes, rounded = _read_pairs(x, y, lows, lanes, lead, lag, space)
        if rounded:
            return ROUNDED
        core = no_line() if cores is None else load_line(cores, first, items - first)
        before = lead - lag - coming.longest
        plans = (
            plan_fetches(strided(out[0]), lanes, 0),
            plan_fetches(xs, coming, lead), plan_fetches(ys, coming, lead),
            plan_fetches(xs, coming, before), plan_fetches(ys, coming, before),
        )  # fmt: skip
        surveyed, tight = is_always_ordinary(x) and is_always_ordinary(y), False
        scales, start = Scales(AS_GIVEN, splat(1.0), splat(1.0)), 0
        while start < lanes.longest:
            b = Block(
                start, min(span, lanes.longest - start), span,
                max(span - 1 - start - lanes.deepest, 0), float(min_count), suffixes, results,
                pitch, plans, lag != 0, cores is not None,
            )  # fmt: skip
            if not tight and roll_sums(b, fields, planes, core, surveyed):
                start += span
            elif surveyed:
                roll_lines_of_block(b, fields, planes, core)
                tight = fields & FIELDS_OF_ERRORS != 0  # a close fit is likely to last
                start += span
            else:  # look at the values' sizes, then try again
                scales = survey_planes(space, lanes.deepest + lanes.longest, widest)
                status = EXTREME if scales.state == TOO_WIDE else status
                surveyed, start = True, 0 if scales.state == SCALED else start
        if scales.state == SCALED:
            unscale_fields(results, lanes.longest, fields, scales)
        for k in range(out.shape[0]):
            write_plane(strided(out[k]), lanes, advance(results, k * pitch))
    return status
