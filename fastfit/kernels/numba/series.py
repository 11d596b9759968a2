"""One series of any stride, of floats, integers or their logarithms, converted block by block."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastfit.kernels import constants as field
from fastfit.kernels.constants import MOST_PASSES, SUM_FIELDS
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.elementary import binary_parts, bits_of, from_bits, power_series
from fastfit.kernels.numba.line import (
    Line,
    is_suspect,
    joined_line,
    line_syy,
    load_line,
    store_line,
    sum_error,
)
from fastfit.kernels.numba.memory import (
    advance,
    either,
    load,
    load_first,
    prefetch,
    row,
    stack,
    store,
)
from fastfit.kernels.numba.pairs import AHEAD, BLOCK, sum_run
from fastfit.kernels.numba.sums import TABLE, settle
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import clear
from fastfit.kernels.numba.vector import (
    INT32,
    INT64,
    REALS,
    Typing,
    Vec,
    first_lanes,
    intrinsic,
    lane_bits,
    magnitude,
    multiply_add,
    splat,
    where,
)

__all__ = ["fold_series"]

Array = np.ndarray

_LOG_2_HIGH, _LOG_2_LOW = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
_even_terms = power_series(
    [0.666666666666667, 0.28571428625975487, 0.18182889125261723, 0.14616449685043406]
)
_odd_terms = power_series([0.39999999999899505, 0.2222221113479508, 0.15331721600556042])


@inline
def faithful_log(x: Vec, exponent: float) -> Vec:
    """log(x 2^exponent) within an ulp, for a normal x = 2^e (1 + f), 1 + f within sqrt 2 of 1.

    With s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - s^2 P(s^2)); P is a Chebyshev fit.
    """
    m, e = binary_parts(x)
    f, e = m - 1.0, e + exponent
    s = f / (2.0 + f)
    z = s * s
    p = multiply_add(z, _odd_terms(z * z), _even_terms(z * z))
    low = multiply_add(s, multiply_add(z, p, -f), e * _LOG_2_LOW)
    return multiply_add(e, _LOG_2_HIGH, f + low)


@intrinsic
def _read(typing: Any, pointer: Any, stride: Any, last: Any) -> Typing:
    """Values that lie `stride` bytes apart; lanes after `last` repeat it. int64 keeps its bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.bitcast(values[0], ir.IntType(8).as_pointer())
        vector = ir.VectorType(values[0].type.pointee, LANES)(None)
        for lane in map(INT64, range(LANES)):
            step = builder.select(builder.icmp_signed("<", lane, values[2]), lane, values[2])
            place = builder.gep(start, [builder.mul(step, values[1])])
            value = builder.load(builder.bitcast(place, values[0].type))
            vector = builder.insert_element(vector, value, INT32(lane.constant))
        widen = {types.float32: builder.fpext, types.int32: builder.sitofp}
        return widen.get(pointer.dtype, builder.bitcast)(vector, REALS.llvm)

    return REALS(pointer, types.intp, types.intp), generate


@intrinsic
def _kind(typing: Any, array: Any) -> Typing:
    """Whether an array holds reals, whether it holds int64, and its item size, as constants."""
    dtype, kind = array.dtype, types.Tuple([types.boolean, types.boolean, types.intp])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = map(ir.IntType(1), (isinstance(dtype, types.Float), dtype == types.int64))
        return context.make_tuple(builder, kind, [*flags, INT64(dtype.bitwidth // 8)])

    return kind(array), generate


def _retyped(pointer: Any, dtype: Any) -> Typing:
    kind = types.CPointer(dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return kind(pointer), generate


# These let a branch compile for the types that never take it.
@intrinsic
def _doubles(typing: Any, pointer: Any) -> Typing:
    return _retyped(pointer, types.float64)


@intrinsic
def _reals(typing: Any, pointer: Any) -> Typing:
    return _retyped(pointer, types.float32 if pointer.dtype == types.float32 else types.float64)


@inline
def _offsets(longs: Vec, origin: float, is_time: bool) -> Vec:
    """The bits of int64 minus the origin, in two halves that float64 holds exactly."""
    bits = bits_of(longs)
    high = from_bits((bits >> 32) ^ bits_of(2.0**84 + 2.0**63)) - (2.0**84 + 2.0**63)
    low = from_bits((bits & 0xFFFFFFFF) | bits_of(2.0**52)) - 2.0**52
    offsets = (high - origin) + low
    return where((high == -(2.0**63)) & (low == 0.0), np.nan, offsets) if is_time else offsets


@inline
def _keep(to: Vec, i: int, values: Vec, is_long: bool, origin: float, is_time: bool) -> None:
    store(to, i, _offsets(values, origin, is_time) if is_long else values)


@inline
def _stage_logs(values: Vec, count: int, to: Vec) -> bool:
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
def _stage_block(array: Array, start: int, count: int, is_log: bool, is_time: bool, to: Vec) -> Any:
    """A block as contiguous doubles: the pointer to its values, or logarithms, minus an origin;
    that origin; and whether all had a logarithm."""
    stride, (is_real, is_long, size) = array.strides[0], _kind(array)
    origin, values = 0.0, to
    if is_long and not is_log:  # the first value that is not NaT, if it is long
        i = start
        while i + 1 < start + count and row(array, i)[0] == -(2**63):
            i += 1
        origin = np.float64(row(array, i)[0])
        origin = origin if abs(origin) >= 2.0**53 else 0.0
    if is_real and size == stride == 8:
        values = _doubles(row(array, start))
    else:
        first, whole = row(array, start), count & -LANES
        if stride == size:
            for i in range(0, whole, LANES):
                prefetch(first, i + AHEAD)
                _keep(to, i, _read(advance(first, i), size, LANES), is_long, origin, is_time)
        else:
            for i in range(0, whole, LANES):
                for k in range(0, LANES, 2):
                    prefetch(row(array, start + i + k + AHEAD), 0)
                _keep(to, i, _read(row(array, start + i), stride, LANES), is_long, origin, is_time)
        if whole < count:
            rest = _read(row(array, start + whole), stride, count - whole - 1)
            _keep(to, whole, rest, is_long, origin, is_time)
    if is_log:
        return to, origin, _stage_logs(values, count, to)
    return values, origin, True


@inline
def _has_negatives(values: Vec, count: int) -> Any:
    found = first_lanes(0)
    for i in range(0, count, LANES):
        found |= load_first(values, i, count - i) < 0.0
    return lane_bits(found) != 0


@inline
def _spread_is_lost(mean: Vec, squares: Vec, weight: Vec, ratio: float) -> Any:
    """Whether the spread is below 1 / sqrt(ratio) of the mean."""
    return lane_bits(ratio * squares < mean * mean * weight) & 1 != 0


@inline
def _is_coarse(array: Array, mean: Vec, squares: Vec, weight: Vec) -> Any:
    """Whether long integers lay so far from their origin that rounding shows in their spread."""
    far = _kind(array)[1] and lane_bits(magnitude(mean) >= 2.0**52) != 0
    return far and _spread_is_lost(mean, squares, weight, 16.0)


@inline
def _is_ready(array: Array) -> Any:
    return _kind(array)[0] and array.strides[0] == array.itemsize


@inline
def _shifted(line: Line, x0: Vec, y0: Vec) -> Line:
    x, y = line.x + x0, line.y + y0
    x_low, y_low = line.x_low + sum_error(line.x, x0, x), line.y_low + sum_error(line.y, y0, y)
    return Line(line.pairs, line.weight, x, x_low, y, y_low, line.sxx, line.tilt, line.rss)


@kernel
def fold_series(x: Array, y: Array, weights: Array | None, options: int, line: Array) -> int:
    w, weighted = either(weights, x), weights is not None
    log_x, log_y = options & field.LOG_X != 0, options & field.LOG_Y != 0
    time_x, time_y = options & field.TIME_X != 0, options & field.TIME_Y != 0
    skip_nan = options & field.SKIP_NAN != 0
    # float32 is summed where it lies, if all else can be too.
    in_place = (_kind(x)[2] == 4 or _kind(y)[2] == 4) and not (log_x or log_y or weighted)
    in_place = in_place and _is_ready(x) and _is_ready(y)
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
        # The tilt of the block before stays in the table, so a tight fit needs one pass.
        pending, passes = 1, 0
        while pending and passes < MOST_PASSES:
            if in_place:
                inputs = _reals(row(x, start)), _reals(row(y, start)), _reals(row(x, start))
                sum_run(inputs, weighted, skip_nan, 0, count, passes == 0, table)
            else:
                sum_run(
                    (xs, ys, ws if weighted else xs),
                    weighted,
                    skip_nan,
                    0,
                    count,
                    passes == 0,
                    table,
                )
            block, pending = settle(table)
            passes += 1
        if (
            lane_bits(block.tilt != block.tilt)
            or (weighted and _has_negatives(ws, count))
            or _is_coarse(x, block.x, block.sxx, block.weight)
            or _is_coarse(y, block.y, line_syy(block), block.weight)
        ):
            return 0
        if lane_bits(block.pairs > 0.0):
            running = joined_line(running, _shifted(block, splat(x0), splat(y0)))
    if (
        lane_bits(is_suspect(running))
        or (log_x and _spread_is_lost(running.x, running.sxx, running.weight, 2.0**32))
        or (log_y and _spread_is_lost(running.y, line_syy(running), running.weight, 2.0**32))
    ):
        return 0
    store_line(line, 0, 1, running)
    return 1
