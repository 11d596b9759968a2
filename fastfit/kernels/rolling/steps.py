"""Add the pairs of one step to a line or to sums, and write the window that two of them make."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import COUNT, INTERCEPT, RVALUE, SLOPE, STDERR, TINY_SQUARES, WEIGHT
from fastfit.kernels.pairs.line import Line, derived_fields, merged_line
from fastfit.kernels.pairs.sums import Sums
from fastfit.kernels.rolling.ranges import LEAST, MOST, TABLE_ROWS
from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Mask, Vec
from fastfit.kernels.simd.vector import (
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    ordered,
    root,
    splat,
    where,
)

FIELDS_OF_ERRORS = TABLE_ROWS | 1 << STDERR


class PointShift(NamedTuple):
    """The point that sums are taken around."""

    x: Vec
    y: Vec
    x_low: Vec
    y_low: Vec


class Planes(NamedTuple):
    """x, then y and their low parts, each `pitch` further on. History lies at negative steps."""

    x: FloatPtr
    pitch: int
    has_lows: bool


@inline
def no_line() -> Line:
    zero = splat(0.0)
    return Line(zero, zero, zero, zero, zero, zero, zero, zero, zero)


@inline
def line_with_step(old: Line, planes: Planes, step: int) -> Line:
    """With the pair at one step added: Welford's update, and for slope and rss a Givens rotation
    without square roots (Gentleman, 1973)."""
    pairs, _, mean_x, low_x, mean_y, low_y, old_sxx, slope, rss = old
    pair, pitch = advance(planes.x, step * LANES), planes.pitch
    x, y, gap_x, gap_y = load(pair, 0), load(pair, pitch), low_x, low_y
    kept = ordered(x, y)
    if planes.has_lows:  # start at the first pair, or its low part would be rounded away
        first = kept & (pairs == 0.0)
        mean_x, mean_y = where(first, x, mean_x), where(first, y, mean_y)
        gap_x, gap_y = low_x - load(pair, 2 * pitch), low_y - load(pair, 3 * pitch)
    dx, dy = where(kept, (x - mean_x) - gap_x, 0.0), where(kept, (y - mean_y) - gap_y, 0.0)
    share = 1.0 / (pairs + 1.0)
    pull = pairs * share
    pull_x, step_x, step_y = (
        pull * dx,
        multiply_add(share, dx, low_x),
        multiply_add(share, dy, low_y),
    )
    x, y, pairs = mean_x + step_x, mean_y + step_y, pairs + where(kept, 1.0, 0.0)
    sxx, miss = multiply_add(pull_x, dx, old_sxx), multiply_add(-slope, dx, dy)
    inverse = where(sxx < TINY_SQUARES, 0.0, 1.0 / sxx)
    old_share = where(sxx == old_sxx, 1.0, old_sxx * inverse)
    slope = multiply_add(old_share, slope, pull_x * inverse * dy)
    rss = multiply_add(old_share * miss, pull * miss, rss)
    return Line(pairs, pairs, x, step_x - (x - mean_x), y, step_y - (y - mean_y), sxx, slope, rss)


@inline
def keep_line(to: FloatPtr, line: Line) -> None:
    store(to, 0, line.pairs)
    store(to, LANES, line.x)
    store(to, 2 * LANES, line.x_low)
    store(to, 3 * LANES, line.y)
    store(to, 4 * LANES, line.y_low)
    store(to, 5 * LANES, line.sxx)
    store(to, 6 * LANES, line.slope)
    store(to, 7 * LANES, line.rss)


@inline
def kept_line(place: FloatPtr) -> Line:
    pairs, x, x_low = load(place, 0), load(place, LANES), load(place, 2 * LANES)
    y, y_low, sxx = load(place, 3 * LANES), load(place, 4 * LANES), load(place, 5 * LANES)
    slope, rss = load(place, 6 * LANES), load(place, 7 * LANES)
    return Line(pairs, pairs, x, x_low, y, y_low, sxx, slope, rss)


@inline
def put_field(fields: int, field: int, values: Vec, to: FloatPtr, pitch: int) -> FloatPtr:
    """Write a field if it is chosen, and give the place of the next."""
    if fields >> field & 1:
        store(to, 0, values)
        return advance(to, pitch)
    return to


@inline
def _stderr(line: Line, spread: Vec) -> Vec:
    """The slope's standard error. `spread` is 0 where y is constant."""
    defined = (line.pairs > 2.0) & (line.sxx >= TINY_SQUARES) & (spread > 0.0)
    return where(defined, root(line.rss / ((line.pairs - 2.0) * line.sxx)), np.nan)


@inline
def _put_table_rows(line: Line, fields: int, to: FloatPtr, pitch: int) -> FloatPtr:
    """Write the chosen rows after the count and before the slope, and give the next place."""
    for k in unrolled(WEIGHT, SLOPE):
        to = put_field(fields, k, line[k], to, pitch)
    return to


@inline
def put_line(a: Line, b: Line, min_count: float, fields: int, to: FloatPtr, pitch: int) -> None:
    """Write the chosen fields of the window a + b, each `pitch` after the one before."""
    pairs, weight, x, x_low, y, y_low, sxx, slope, rss = merged_line(a, b)
    unless_few = where(pairs >= min_count, 1.0, np.nan)
    pairs, slope, rss = pairs * unless_few, slope * unless_few, rss * unless_few
    line = Line(pairs, weight, x, x_low, y, y_low, sxx, slope, rss)
    to = put_field(fields, COUNT, pairs, to, pitch)
    if fields & TABLE_ROWS:
        to = _put_table_rows(line, fields, to, pitch)
    defined_slope, intercept, rvalue = derived_fields(line)
    to = put_field(
        fields, INTERCEPT, intercept, put_field(fields, SLOPE, defined_slope, to, pitch), pitch
    )
    to = put_field(fields, RVALUE, rvalue, to, pitch)
    if fields >> STDERR & 1:
        store(to, 0, _stderr(line, magnitude(slope) + rss))


@inline
def first_pairs(planes: Planes, start: int, stop: int) -> PointShift:
    """The first pair of each lane in the steps start to stop - 1; 0 where there is none."""
    x = y = x_low = y_low = splat(0.0)
    missing, pitch = first_lanes(LANES), planes.pitch
    while start < stop and lane_bits(missing):
        pair = advance(planes.x, start * LANES)
        found = missing & ordered(load(pair, 0), load(pair, pitch))
        x, y = where(found, load(pair, 0), x), where(found, load(pair, pitch), y)
        if planes.has_lows:
            x_low = where(found, load(pair, 2 * pitch), x_low)
            y_low = where(found, load(pair, 3 * pitch), y_low)
        missing, start = missing & ~found, start + 1
    return PointShift(x, y, x_low, y_low)


@inline
def is_ordinary_shift(shift: PointShift) -> bool:
    """Every other value lies at such a shift or so far from it that no square underflows."""
    x, y = magnitude(shift.x), magnitude(shift.y)
    return not lane_bits((x < LEAST) | (y < LEAST) | (x + y > MOST))


@inline
def sums_with_step(s: Sums, shift: PointShift, planes: Planes, step: int) -> Sums:
    pair, pitch = advance(planes.x, step * LANES), planes.pitch
    x, y = load(pair, 0), load(pair, pitch)
    u, v, kept = x - shift.x, y - shift.y, ordered(x, y)
    if planes.has_lows:
        u, v = (
            u + (load(pair, 2 * pitch) - shift.x_low),
            v + (load(pair, 3 * pitch) - shift.y_low),
        )
    u, v = where(kept, u, 0.0), where(kept, v, 0.0)
    uu, uv, vv = multiply_add(u, u, s.uu), multiply_add(u, v, s.uv), multiply_add(v, v, s.vv)
    return Sums(s.pairs + where(kept, 1.0, 0.0), s.w, s.u + u, s.v + v, uu, uv, vv)


@inline
def sums_of_line(line: Line, shift: PointShift) -> Sums:
    n, _, x, x_low, y, y_low, sxx, slope, rss = line
    u, v = (x - shift.x) + (x_low - shift.x_low), (y - shift.y) + (y_low - shift.y_low)
    uv, vv = n * u * v + sxx * slope, n * v * v + (sxx * slope * slope + rss)
    return Sums(n, splat(0.0), n * u, n * v, n * u * u + sxx, uv, vv)


@inline
def keep_sums(to: FloatPtr, s: Sums) -> None:
    store(to, 0, s.pairs)
    store(to, LANES, s.u)
    store(to, 2 * LANES, s.v)
    store(to, 3 * LANES, s.uu)
    store(to, 4 * LANES, s.uv)
    store(to, 5 * LANES, s.vv)


@inline
def put_sums(
    kept: FloatPtr, s: Sums, shift: PointShift, min_count: float, fields: int, to: FloatPtr,
    pitch: int,
) -> Mask:  # fmt: skip
    """put_line for kept sums plus s. Gives the lanes in which centring cost over 6 bits or, if the
    residuals are needed, taking out the slope over 10."""
    pairs, u, v = s.pairs + load(kept, 0), s.u + load(kept, LANES), s.v + load(kept, 2 * LANES)
    pairs = where(pairs >= min_count, pairs, np.nan)
    # The centred sums times the count need no division.
    uu, vv = pairs * (s.uu + load(kept, 3 * LANES)), pairs * (s.vv + load(kept, 5 * LANES))
    sxx, syy = multiply_add(-u, u, uu), multiply_add(-v, v, vv)
    sxy = multiply_add(-u, v, pairs * (s.uv + load(kept, 4 * LANES)))
    rough = (uu > 64.0 * sxx) | (vv > 64.0 * syy)
    to = put_field(fields, COUNT, pairs, to, pitch)
    if fields & ~(1 << COUNT | 1 << RVALUE):
        slope, rss = where(sxx < TINY_SQUARES, 0.0, sxy / sxx), syy
        if fields & FIELDS_OF_ERRORS:
            rss = multiply_add(-slope, sxy, syy)
            rough |= multiply_add(slope * slope, uu, vv) > 1024.0 * rss
        x, y, dx, dy = shift
        if fields & (TABLE_ROWS | 1 << INTERCEPT):
            share = 1.0 / pairs
            dx, dy = dx + u * share, dy + v * share
            if fields & TABLE_ROWS:
                x_low, y_low = sum_error(x, dx, x + dx), sum_error(y, dy, y + dy)
                line = Line(
                    pairs, pairs, x + dx, x_low, y + dy, y_low, sxx * share, slope, rss * share
                )
                to = _put_table_rows(line, fields, to, pitch)
        line = Line(pairs, pairs, x, dx, y, dy, sxx, slope, rss)
        defined_slope, intercept, _ = derived_fields(line)
        to = put_field(
            fields, INTERCEPT, intercept, put_field(fields, SLOPE, defined_slope, to, pitch), pitch
        )
        if fields >> STDERR & 1:
            store(to, (fields >> RVALUE & 1) * pitch, _stderr(line, syy))
    if fields >> RVALUE & 1:  # within 1 and -1, and exactly one of them for two pairs
        norm, size = root(sxx * syy), magnitude(sxy)
        store(to, 0, sxy / where((norm < size) | (pairs == 2.0), size, norm))
    return rough
