"""One series of any stride, of floats, integers or their logarithms, converted block by block."""

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import MOST_PASSES, SUM_FIELDS
from fastfit.kernels.pairs.batches import AHEAD, BLOCK, Pairs, sum_long_run
from fastfit.kernels.pairs.line import (
    Line,
    is_suspect,
    joined_line,
    line_syy,
    load_line,
    store_line,
)
from fastfit.kernels.pairs.sums import TABLE, finalize
from fastfit.kernels.simd.compiling import called, inline, kernel, specialised, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.elementary import faithful_log
from fastfit.kernels.simd.lanes import clear
from fastfit.kernels.simd.memory import (
    as_floats,
    as_reals,
    either,
    holds_integers,
    load,
    load_first,
    load_lanes,
    prefetch,
    row,
    stack,
    store,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, FloatPtr, Number1D, Vec
from fastfit.kernels.simd.vector import (
    bits_of,
    first_lanes,
    from_bits,
    lane_bits,
    magnitude,
    splat,
    where,
)


@inline
def _offsets(longs: Vec, origin: float, is_time: bool) -> Vec:
    """The bits of int64 minus the origin, in two halves that float64 holds exactly."""
    bits = bits_of(longs)
    high = from_bits((bits >> 32) ^ bits_of(2.0**84 + 2.0**63)) - (2.0**84 + 2.0**63)
    low = from_bits((bits & 0xFFFFFFFF) | bits_of(2.0**52)) - 2.0**52
    offsets = (high - origin) + low
    return where((high == -(2.0**63)) & (low == 0.0), np.nan, offsets) if is_time else offsets


@called
def _stage_logs(values: FloatPtr, count: int, to: FloatPtr) -> bool:
    """Tell whether no value is 0 or negative. NaN and infinity stay as they are."""
    for i in range(0, count, LANES):
        prefetch(values, i + AHEAD)
        if i + LANES <= count:
            x = load(values, i)
        else:
            x = where(first_lanes(count - i), load_first(values, i, count - i), 1.0)
        logs, small = faithful_log(x, 0.0), x < 2.0**-1022
        if lane_bits(small):
            if lane_bits(x <= 0.0):
                return False
            logs = where(small, faithful_log(x * 2.0**54, -54.0), logs)
        store(to, i, where(x < np.inf, logs, x))
    return True


@inline
def _is_long(array: Number1D) -> bool:
    return holds_integers(array) and array.itemsize == 8


@inline
def _is_ready(array: Number1D) -> bool:
    return not holds_integers(array) and array.strides[0] == array.itemsize


@inline
def _read(array: Number1D, at: int, count: int, origin: float, is_time: bool) -> Vec:
    if _is_long(array):
        return _offsets(
            load_lanes(as_floats(row(array, at)), array.strides[0], count), origin, is_time
        )
    return load_lanes(row(array, at), array.strides[0], count)


@specialised("array")
@called
def _stage_block(
    array: Number1D, start: int, count: int, is_log: bool, is_time: bool, to: FloatPtr
) -> tuple[FloatPtr, float, bool]:
    """A block as contiguous doubles: the pointer to its values, or logarithms, minus an origin;
    that origin; and whether all had a logarithm."""
    stride, origin, values = array.strides[0], 0.0, to
    if _is_long(array) and not is_log:  # the first value that is not NaT, if it is long
        at = start
        while at + 1 < start + count and np.float64(row(array, at)[0]) == -(2.0**63):
            at += 1
        origin = np.float64(row(array, at)[0])
        origin = origin if abs(origin) >= 2.0**53 else 0.0
    if _is_ready(array) and stride == 8:
        values = as_floats(row(array, start))
    else:
        whole = count & -LANES
        if stride == array.itemsize:
            for i in range(0, whole, LANES):
                prefetch(row(array, start + i), AHEAD)
                if _is_long(array):
                    longs = load(as_floats(row(array, start)), i)
                    store(to, i, _offsets(longs, origin, is_time))
                else:
                    store(to, i, load(row(array, start), i))
        else:
            for i in range(0, whole, LANES):
                for k in unrolled(0, LANES, 2):
                    prefetch(row(array, start + i + k + AHEAD), 0)
                store(to, i, _read(array, start + i, LANES, origin, is_time))
        if whole < count:
            store(to, whole, _read(array, start + whole, count - whole, origin, is_time))
    if is_log:
        return to, origin, _stage_logs(values, count, to)
    return values, origin, True


@inline
def _has_negatives(values: FloatPtr, count: int) -> bool:
    found = first_lanes(0)
    for i in range(0, count, LANES):
        found |= load_first(values, i, count - i) < 0.0
    return lane_bits(found) != 0


@inline
def _spread_is_lost(mean: Vec, squares: Vec, weight: Vec, ratio: float) -> bool:
    """Whether the spread is below 1 / sqrt(ratio) of the mean."""
    return lane_bits(ratio * squares < mean * mean * weight) & 1 != 0


@inline
def _is_coarse(array: Number1D, mean: Vec, squares: Vec, weight: Vec) -> bool:
    """Whether long integers lay so far from their origin that rounding shows in their spread."""
    far = _is_long(array) and lane_bits(magnitude(mean) >= 2.0**52) != 0
    return far and _spread_is_lost(mean, squares, weight, 16.0)


@inline
def shifted_line(line: Line, x0: Vec, y0: Vec) -> Line:
    x, y = line.x + x0, line.y + y0
    x_low, y_low = line.x_low + sum_error(line.x, x0, x), line.y_low + sum_error(line.y, y0, y)
    return Line(line.pairs, line.weight, x, x_low, y, y_low, line.sxx, line.slope, line.rss)


@kernel
def fold_series(
    x: Number1D, y: Number1D, weights: Number1D | None, options: int, line: Float1D
) -> int:
    """Merge one series into `line`, of shape (LINE_FIELDS,), and give 1.

    Inputs are 1-D with any stride, and real, int32 or int64. Integers beyond 2**53 lose an
    origin before they are rounded. The kernel gives 0 and leaves `line` alone if the result
    would be SUSPECT, a weight is negative, a value has no logarithm, or the rounding of
    logarithms or integers would show in their spread.
    """
    w, weighted = either(weights, x), weights is not None
    log_x, log_y = options & field.LOG_X != 0, options & field.LOG_Y != 0
    time_x, time_y = options & field.TIME_X != 0, options & field.TIME_Y != 0
    skip_nan = options & field.SKIP_NAN != 0
    # Floats are summed where they lie, if both can be.
    in_place = _is_ready(x) and _is_ready(y) and not (log_x or log_y or weighted)
    xs, ys, ws, table = stack(BLOCK), stack(BLOCK), stack(BLOCK), stack(TABLE)
    x_buffer, y_buffer, w_buffer, x0, y0 = xs, ys, ws, 0.0, 0.0
    clear(table, SUM_FIELDS)
    block = running = load_line(line, 0, 1)
    for start in range(0, y.shape[0], BLOCK):
        count = min(BLOCK, y.shape[0] - start)
        if not in_place:
            xs, x0, x_is_fine = _stage_block(x, start, count, log_x, time_x, x_buffer)
            ys, y0, y_is_fine = _stage_block(y, start, count, log_y, time_y, y_buffer)
            if not (x_is_fine and y_is_fine):
                return 0
        if weights is not None:
            ws, w0, _ = _stage_block(w, start, count, False, False, w_buffer)
            if w0 != 0:
                return 0
        # The slope of the block before stays in the table, so a tight fit needs one pass.
        pending, passes = 1, 0
        while pending and passes < MOST_PASSES:
            if in_place:
                x_start, y_start = as_reals(row(x, start)), as_reals(row(y, start))
                given = Pairs(x_start, y_start, x_start, False, skip_nan)
                sum_long_run(given, 0, count, passes == 0, table)
            else:
                sum_long_run(Pairs(xs, ys, ws, weighted, skip_nan), 0, count, passes == 0, table)
            block, pending = finalize(table)
            passes += 1
        if (
            lane_bits(block.slope != block.slope)
            or (weighted and _has_negatives(ws, count))
            or _is_coarse(x, block.x, block.sxx, block.weight)
            or _is_coarse(y, block.y, line_syy(block), block.weight)
        ):
            return 0
        if lane_bits(block.pairs > 0.0):
            running = joined_line(running, shifted_line(block, splat(x0), splat(y0)))
    if (
        lane_bits(is_suspect(running))
        or (log_x and _spread_is_lost(running.x, running.sxx, running.weight, 2.0**32))
        or (log_y and _spread_is_lost(running.y, line_syy(running), running.weight, 2.0**32))
    ):
        return 0
    store_line(line, 0, 1, running)
    return 1
