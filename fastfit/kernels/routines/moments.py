"""A running state of pairs, and its line.

The state has MOMENTS_FIELDS numbers: a `Line`, and the units of x and y. A block is summed as it
is, in units of 1, and again in those of its peaks if its sums are out of range.
"""

import math

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import MOST_PASSES, SUM_FIELDS, TINY_SQUARES, X_UNIT, Y_UNIT
from fastfit.kernels.pairs.batches import BLOCK, Pairs, sum_run
from fastfit.kernels.pairs.line import Line, derived_fields, is_suspect, line_syy, merged_line
from fastfit.kernels.pairs.series import shifted_line
from fastfit.kernels.pairs.student import student_tail
from fastfit.kernels.pairs.sums import TABLE, finalize
from fastfit.kernels.routines.units import in_units, unit_of
from fastfit.kernels.simd.compiling import called, inline, kernel, unrolled
from fastfit.kernels.simd.lanes import clear
from fastfit.kernels.simd.memory import as_floats, row, stack
from fastfit.kernels.simd.types import Float1D, FloatPtr, Real1D
from fastfit.kernels.simd.vector import first_value, lane_bits, splat, where


@inline
def _line_at(state: FloatPtr) -> Line:
    x, x_low = splat(state[field.X]), splat(state[field.X_LOW])
    y, y_low = splat(state[field.Y]), splat(state[field.Y_LOW])
    pairs, sxx = splat(state[field.COUNT]), splat(state[field.SXX])
    slope, rss = splat(state[field.RAW_SLOPE]), splat(state[field.RSS])
    return Line(pairs, pairs, x, x_low, y, y_low, sxx, slope, rss)


@inline
def _put_line(state: FloatPtr, line: Line, x_unit: float, y_unit: float) -> None:
    for k in unrolled(len(line)):
        state[k] = first_value(line[k])
    state[X_UNIT], state[Y_UNIT] = x_unit, y_unit


@inline
def _line_in(state: FloatPtr, x_unit: float, y_unit: float) -> Line:
    """The line in units no smaller than its own. If x's spread vanishes, all of y's is residual."""
    line, a, b = _line_at(state), state[X_UNIT] / x_unit, state[Y_UNIT] / y_unit
    sxx = line.sxx * a * a
    slope = where(sxx < TINY_SQUARES, 0.0 * line.slope, line.slope * (b / max(a, TINY_SQUARES)))
    rss = where(sxx < TINY_SQUARES, line_syy(line), line.rss) * b * b
    x, x_low, y, y_low = line.x * a, line.x_low * a, line.y * b, line.y_low * b
    return Line(line.pairs, line.weight, x, x_low, y, y_low, sxx, slope, rss)


@called
def _merge_states(state: FloatPtr, other: FloatPtr) -> None:
    x_unit, y_unit = max(state[X_UNIT], other[X_UNIT]), max(state[Y_UNIT], other[Y_UNIT])
    both = merged_line(_line_in(state, x_unit, y_unit), _line_in(other, x_unit, y_unit))
    _put_line(state, both, x_unit, y_unit)


@inline
def _block_in(values: Real1D, start: int, count: int, unit: float, room: FloatPtr) -> FloatPtr:
    """Some values as contiguous doubles, in a unit."""
    if unit == 1.0 and values.itemsize == 8 and values.strides[0] == 8:
        return as_floats(row(values, start))
    factor = 1.0 / unit
    for i in range(count):
        room[i] = row(values, start + i)[0] * factor
    return room


@called
def _peak_unit(values: FloatPtr, count: int, origin: float) -> float:
    peak = abs(origin)
    for i in range(count):
        peak = max(peak, abs(values[i]))
    return first_value(unit_of(splat(peak)))


@kernel
def moments_add(state: Float1D, x: Real1D, y: Real1D, x0: float, y0: float) -> None:
    """Add the pairs (x0 + x, y0 + y). The origins let long integers keep their digits."""
    x_room, y_room, table, block = stack(BLOCK), stack(BLOCK), stack(TABLE), stack(16)
    clear(table, SUM_FIELDS)
    for start in range(0, x.shape[0], BLOCK):
        count, x_unit, y_unit = min(BLOCK, x.shape[0] - start), 1.0, 1.0
        passes, is_scaled = 0, False
        xs = _block_in(x, start, count, 1.0, x_room)
        ys = _block_in(y, start, count, 1.0, y_room)
        while True:
            sum_run(Pairs(xs, ys, xs, False, False), 0, count, passes == 0, table)
            line, pending = finalize(table)
            passes += 1
            if pending and passes < MOST_PASSES:
                continue
            if is_scaled or not lane_bits(is_suspect(line)):
                break
            x_unit, y_unit = _peak_unit(xs, count, x0), _peak_unit(ys, count, y0)
            xs = _block_in(x, start, count, x_unit, x_room)
            ys = _block_in(y, start, count, y_unit, y_room)
            passes, is_scaled = 0, True
            clear(table, SUM_FIELDS)
        if x0 != 0 or y0 != 0:
            line = shifted_line(line, splat(x0 / x_unit), splat(y0 / y_unit))
        is_first = row(state, 0)[field.COUNT] == 0
        _put_line(row(state, 0) if is_first else block, line, x_unit, y_unit)
        if not is_first:
            _merge_states(row(state, 0), block)


@kernel
def moments_merge(state: Float1D, other: Float1D) -> None:
    """Add the pairs of another state."""
    if other[field.COUNT] > 0:
        _merge_states(row(state, 0), row(other, 0))


@inline
def line_estimates(state: Float1D) -> tuple[float, float, float]:
    """Slope, intercept and r."""
    slope, intercept, r = derived_fields(_line_at(row(state, 0)))
    steepness = in_units(first_value(slope), state[Y_UNIT], state[X_UNIT])
    return steepness, first_value(intercept) * state[Y_UNIT], first_value(r)


@kernel
def moments_line(state: Float1D, out: Float1D) -> None:
    """out (8,): slope, intercept, rvalue, pvalue, stderr, intercept_stderr, r2, residual_std."""
    slope, intercept, r = line_estimates(state)
    n, sxx, mean = state[field.COUNT], state[field.SXX], state[field.X]
    sigma = math.sqrt(state[field.RSS] / (n - 2)) if n > 2 and slope == slope else np.nan
    error = sigma / math.sqrt(sxx) + 0.0 * r  # NaN for constant y, as in SciPy
    out[0], out[1], out[2] = slope, intercept, r
    out[3] = first_value(student_tail(splat(state[field.RAW_SLOPE] / error), splat(n - 2), 0))
    out[4] = in_units(error, state[Y_UNIT], state[X_UNIT])
    out[5] = error * math.sqrt(sxx / n + mean * mean) * state[Y_UNIT]
    out[6], out[7] = r * r, sigma * state[Y_UNIT]
