"""Sums of pairs around a shift, and the line that follows from them.

A shift is a line through a point: u = x - x0, v = y - y0 - slope * u. The first shift is level,
through the first pair. Where centring the sums would cancel too many digits, they are taken again
around the line just found, so results are as good as from two passes or from QR.

A table of sums holds SUM_FIELDS vectors in a row, one series per lane.
"""

from typing import NamedTuple

from fastfit.kernels.constants import SHIFT_SLOPE, SHIFT_X, SHIFT_Y, SUM_1, SUM_FIELDS, TINY_SQUARES
from fastfit.kernels.pairs.line import Line
from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Mask, Vec
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, ordered, splat, where

TABLE = SUM_FIELDS * LANES


class Shift(NamedTuple):
    x: Vec
    y: Vec
    slope: Vec


class Sums(NamedTuple):
    pairs: Vec
    w: Vec
    u: Vec
    v: Vec
    uu: Vec
    uv: Vec
    vv: Vec


@inline
def load_shift(table: FloatPtr) -> Shift:
    return Shift(
        load(table, SHIFT_X * LANES), load(table, SHIFT_Y * LANES), load(table, SHIFT_SLOPE * LANES)
    )


@inline
def load_sums(table: FloatPtr) -> Sums:
    at = advance(table, SUM_1 * LANES)
    u, v = load(at, 2 * LANES), load(at, 3 * LANES)
    uu, uv, vv = load(at, 4 * LANES), load(at, 5 * LANES), load(at, 6 * LANES)
    return Sums(load(at, 0), load(at, LANES), u, v, uu, uv, vv)


@inline
def store_shift(table: FloatPtr, shift: Shift) -> None:
    store(table, SHIFT_X * LANES, shift.x)
    store(table, SHIFT_Y * LANES, shift.y)
    store(table, SHIFT_SLOPE * LANES, shift.slope)


@inline
def store_sums(table: FloatPtr, sums: Sums) -> None:
    for k in unrolled(len(sums)):
        store(table, (SUM_1 + k) * LANES, sums[k])


@inline
def is_kept(x: float, y: float, w: float, skip_nan: bool) -> bool:
    return w != 0 and not (skip_nan and (x != x or y != y or w != w))


@inline
def kept_lanes(kept: Mask, x: Vec, y: Vec, w: Vec, weighted: bool, skip_nan: bool) -> Mask:
    if weighted:
        kept &= ((w < 0.0) | (w > 0.0)) if skip_nan else w != 0.0
    return kept & ordered(x, y) if skip_nan else kept


@inline
def no_sums() -> Sums:
    zero = splat(0.0)
    return Sums(zero, zero, zero, zero, zero, zero, zero)


@inline
def shifted_if_empty(shift: Shift, s: Sums, x: Vec, y: Vec) -> Shift:
    """The lanes that have no pair yet take this one as their shift."""
    empty = s.pairs == 0.0
    return Shift(where(empty, x, shift.x), where(empty, y, shift.y), shift.slope)


@inline
def with_offsets(s: Sums, kept: Mask, u: Vec, v: Vec, w: Vec, weighted: bool) -> Sums:
    """u and v are 0 in the lanes that are not kept."""
    wu, wv, weight = u, v, s.w
    if weighted:
        share = where(kept, w, 0.0)
        wu, wv, weight = share * u, share * v, s.w + share
    uu, uv, vv = multiply_add(wu, u, s.uu), multiply_add(wu, v, s.uv), multiply_add(wv, v, s.vv)
    return Sums(s.pairs + where(kept, 1.0, 0.0), weight, s.u + wu, s.v + wv, uu, uv, vv)


@inline
def with_pairs(s: Sums, shift: Shift, kept: Mask, x: Vec, y: Vec, w: Vec, weighted: bool) -> Sums:
    u = where(kept, x - shift.x, 0.0)
    v = multiply_add(-shift.slope, u, where(kept, y - shift.y, 0.0))
    return with_offsets(s, kept, u, v, w, weighted)


@inline
def finalize(table: FloatPtr) -> tuple[Line, int]:
    """The line of a table of sums, and the bits of the lanes that lost too many digits.

    Those lanes get a better shift.
    """
    shift, s = load_shift(table), load_sums(table)
    filled = s.pairs > 0.0
    weight = where(s.w == 0.0, s.pairs, s.w)
    mean_u, mean_v = where(filled, s.u / weight, 0.0), where(filled, s.v / weight, 0.0)
    sxx, suv = multiply_add(-mean_u, s.u, s.uu), multiply_add(-mean_u, s.v, s.uv)
    level = sxx < TINY_SQUARES
    turn = where(level, 0.0, suv / sxx)
    rss = multiply_add(-turn, suv, multiply_add(-mean_v, s.v, s.vv))
    slope = shift.slope + turn + 0.0 * rss  # NaN if any sum is not finite
    exact = (s.pairs <= 2.0) & ~level
    rss = where((rss < 0.0) | exact, 0.0 * magnitude(rss), rss)
    sxx = where(sxx < 0.0, 0.0, sxx)

    x0, y0 = where(filled, shift.x, 0.0), where(filled, shift.y, 0.0)
    mean_y = multiply_add(shift.slope, mean_u, mean_v)
    x, y = x0 + mean_u, y0 + mean_y
    x_low, y_low = sum_error(x0, mean_u, x), sum_error(y0, mean_y, y)

    # Centring may cost 5 bits, and taking out the slope 10.
    syy = sxx * slope * slope + rss
    off_centre = (32.0 * sxx < s.uu) | (32.0 * syy < weight * mean_y * mean_y)
    # A sloped shift may have been a guess. It is final once only its own rounding is left in v.
    rounding = 2.0**-70 * syy + 2.0**-100 * weight * (y0 * y0 + (slope * x0) * (slope * x0))
    flat = shift.slope == 0.0
    tight = (1024.0 * rss < s.vv) & ((flat & ~exact) | (~flat & (rounding < s.vv)))
    again = off_centre | tight
    if lane_bits(again):
        next_slope = where(off_centre, 0.0, where(tight, slope, shift.slope))
        store_shift(table, Shift(where(again, x, shift.x), where(again, y, shift.y), next_slope))
    return Line(s.pairs, weight, x, x_low, y, y_low, sxx, slope, rss), lane_bits(again)
