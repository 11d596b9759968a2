"""What comes before and after the drawing: a sample's scale and sums, and moments of results."""

import math

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import load, load_first, row, stack, store
from fastfit.kernels.numba.resampling import with_counted
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import (
    Vec,
    first_lanes,
    magnitude,
    multiply_add,
    splat,
    total,
    where,
)

_SHORT_SUM = 32 * LANES  # values that are summed apart, so that roundings do not pile up


@inline
def _centred(values: Vec, at: int, count: int, origin: float, factor: float, offset: float) -> Vec:
    """(value - origin) factor - offset, and 0 past the end. A masked load is not prefetched."""
    if count - at >= LANES:
        return (load(values, at) - origin) * factor - offset
    centred = (load_first(values, at, count - at) - origin) * factor - offset
    return where(first_lanes(count - at), centred, 0.0)


@inline
def _farthest_from(origin: float, values: Vec, count: int) -> float:
    """The largest |value - origin|, or NaN if one is not finite."""
    largest = zero = splat(0.0)
    for at in range(0, count, LANES):
        gap = magnitude(_centred(values, at, count, origin, 1.0, 0.0))
        largest = where(largest < gap, gap, largest)
        zero += gap - gap
    lanes, found = stack(LANES), 0.0
    store(lanes, 0, largest)
    for lane in range(LANES):
        found = max(found, lanes[lane])
    return found + float(total(zero))


@inline
def _mean_from(origin: float, factor: float, values: Vec, count: int) -> float:
    """The mean of (value - origin) factor."""
    sums = splat(0.0)
    for at in range(0, count, LANES):
        sums += _centred(values, at, count, origin, factor, 0.0)
    return float(total(sums)) / count


@kernel
def largest_magnitude(values: np.ndarray) -> float:
    return _farthest_from(0.0, row(values, 0), len(values))


@kernel
def rescale_values(
    values: np.ndarray, exponent: int, origin: float, mean: float, factor: float, out: np.ndarray
) -> None:
    half, rest = math.ldexp(1.0, exponent // 2), math.ldexp(1.0, exponent - exponent // 2)
    source, to = row(values, 0), row(out, 0)
    for at in range(len(out)):
        to[at] = (source[at] * half * rest - origin - mean) * factor


@kernel
def centre_pairs(pairs: np.ndarray, sums: np.ndarray) -> None:
    x, y, rows, zero = row(pairs, 0), row(pairs, 1), pairs.shape[1], splat(0.0)
    x0, y0 = x[0] + _mean_from(x[0], 1.0, x, rows), y[0] + _mean_from(y[0], 1.0, y, rows)
    su = sv = uu = vv = uv = 0.0
    for start in range(0, rows, _SHORT_SUM):
        s = zero, zero, zero, zero, zero
        for at in range(start, min(start + _SHORT_SUM, rows), LANES):
            u, v = _centred(x, at, rows, x0, 1.0, 0.0), _centred(y, at, rows, y0, 1.0, 0.0)
            s = with_counted(s, splat(1.0), u, v)
        su, sv = su + total(s[0]), sv + total(s[1])
        uu, vv, uv = uu + total(s[2]), vv + total(s[3]), uv + total(s[4])
    mx, my = su / rows, sv / rows
    found = float(rows), x0, y0, mx, my, uu - mx * su, vv - my * sv, uv - mx * sv
    for field in range(8):
        sums[field, 0] = found[field]


@kernel
def leave_each_out(pairs: np.ndarray, sums: np.ndarray, out: np.ndarray) -> int:
    x, y, s, doubts = row(pairs, 0), row(pairs, 1), sums[:, 0], False
    n, x0, y0, mx, my, xx, yy, xy = s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
    share = 1 / (n - 1)
    for at in range(pairs.shape[1]):
        u, v = x[at] - x0 - mx, y[at] - y0 - my
        du, dv = u * share, v * share
        found = n - 1, x0, y0, mx - du, my - dv, xx - n * du * u, yy - n * dv * v, xy - n * du * v
        for field in range(8):
            row(out, field)[at] = found[field]
        doubts |= (found[5] < xx / 64) | (found[6] < yy / 64)
    return int(doubts)


@kernel
def tally_values(values: np.ndarray, out: np.ndarray) -> None:
    count = values.shape[2]
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            series = row(values[i], j)
            origin = series[0]
            scale = _farthest_from(origin, series, count)  # 0 for a constant
            scale = 2.0**-1022 if scale < 2.0**-1022 else scale
            factor = 1 / scale
            offset = _mean_from(origin, factor, series, count)
            first = second = third = fourth = splat(0.0)
            for at in range(0, count, LANES):
                gap = _centred(series, at, count, origin, factor, offset)
                square = gap * gap
                first, second = first + gap, second + square
                third = multiply_add(square, gap, third)
                fourth = multiply_add(square, square, fourth)
            out[0, i, j], out[2, i, j] = count, scale
            out[1, i, j] = origin + (offset + total(first) / count) * scale
            out[3, i, j], out[4, i, j] = total(second) / count, total(third) / count
            out[5, i, j] = total(fourth) / count
