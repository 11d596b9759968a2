"""Sums of pairs around an aim, and the line that follows from them.

An aim is a line through a point: u = x - x0, v = y - y0 - tilt * u. The first aim is level, through
the first pair. Where centring the sums would cancel too many digits, they are taken again around
the line just found, so results are as good as from two passes or from QR.

A table of sums holds SUM_FIELDS vectors in a row, one series per lane.
"""

from typing import NamedTuple

from fastfit.kernels.constants import AIM_TILT, AIM_X, AIM_Y, SUM_1, SUM_FIELDS, TINY_SQUARES
from fastfit.kernels.pairs.line import Line
from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Mask, Vec
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, ordered, splat, where

TABLE = SUM_FIELDS * LANES


class Aim(NamedTuple):
    x: Vec
    y: Vec
    tilt: Vec


class Sums(NamedTuple):
    pairs: Vec
    w: Vec
    u: Vec
    v: Vec
    uu: Vec
    uv: Vec
    vv: Vec


@inline
def load_aim(table: FloatPtr) -> Aim:
    return Aim(
        load(table, AIM_X * LANES), load(table, AIM_Y * LANES), load(table, AIM_TILT * LANES)
    )


@inline
def load_sums(table: FloatPtr) -> Sums:
    at = advance(table, SUM_1 * LANES)
    u, v = load(at, 2 * LANES), load(at, 3 * LANES)
    uu, uv, vv = load(at, 4 * LANES), load(at, 5 * LANES), load(at, 6 * LANES)
    return Sums(load(at, 0), load(at, LANES), u, v, uu, uv, vv)


@inline
def store_aim(table: FloatPtr, aim: Aim) -> None:
    store(table, AIM_X * LANES, aim.x)
    store(table, AIM_Y * LANES, aim.y)
    store(table, AIM_TILT * LANES, aim.tilt)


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
def aimed_if_empty(aim: Aim, s: Sums, x: Vec, y: Vec) -> Aim:
    """Aim the lanes that have no pair yet at this one."""
    empty = s.pairs == 0.0
    return Aim(where(empty, x, aim.x), where(empty, y, aim.y), aim.tilt)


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
def with_pairs(s: Sums, aim: Aim, kept: Mask, x: Vec, y: Vec, w: Vec, weighted: bool) -> Sums:
    u = where(kept, x - aim.x, 0.0)
    v = multiply_add(-aim.tilt, u, where(kept, y - aim.y, 0.0))
    return with_offsets(s, kept, u, v, w, weighted)


@inline
def settle(table: FloatPtr) -> tuple[Line, int]:
    """The line of a table of sums, and the bits of the lanes that lost too many digits.

    Those lanes get a better aim.
    """
    aim, s = load_aim(table), load_sums(table)
    filled = s.pairs > 0.0
    weight = where(s.w == 0.0, s.pairs, s.w)
    mean_u, mean_v = where(filled, s.u / weight, 0.0), where(filled, s.v / weight, 0.0)
    sxx, suv = multiply_add(-mean_u, s.u, s.uu), multiply_add(-mean_u, s.v, s.uv)
    level = sxx < TINY_SQUARES
    turn = where(level, 0.0, suv / sxx)
    rss = multiply_add(-turn, suv, multiply_add(-mean_v, s.v, s.vv))
    tilt = aim.tilt + turn + 0.0 * rss  # NaN if any sum is not finite
    exact = (s.pairs <= 2.0) & ~level
    rss = where((rss < 0.0) | exact, 0.0 * magnitude(rss), rss)
    sxx = where(sxx < 0.0, 0.0, sxx)

    x0, y0 = where(filled, aim.x, 0.0), where(filled, aim.y, 0.0)
    mean_y = multiply_add(aim.tilt, mean_u, mean_v)
    x, y = x0 + mean_u, y0 + mean_y
    x_low, y_low = sum_error(x0, mean_u, x), sum_error(y0, mean_y, y)

    # Centring may cost 5 bits, and taking out the slope 10.
    syy = sxx * tilt * tilt + rss
    off_centre = (32.0 * sxx < s.uu) | (32.0 * syy < weight * mean_y * mean_y)
    # A tilted aim may have been a guess. It is final once only its own rounding is left in v.
    rounding = 2.0**-70 * syy + 2.0**-100 * weight * (y0 * y0 + (tilt * x0) * (tilt * x0))
    flat = aim.tilt == 0.0
    tight = (1024.0 * rss < s.vv) & ((flat & ~exact) | (~flat & (rounding < s.vv)))
    again = off_centre | tight
    if lane_bits(again):
        next_tilt = where(off_centre, 0.0, where(tight, tilt, aim.tilt))
        store_aim(table, Aim(where(again, x, aim.x), where(again, y, aim.y), next_tilt))
    return Line(s.pairs, weight, x, x_low, y, y_low, sxx, tilt, rss), lane_bits(again)
