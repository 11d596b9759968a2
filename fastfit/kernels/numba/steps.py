"""A line per lane that grows by one pair at a time, and the window that two of them make up."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.contract.pairs import COUNT, INTERCEPT, RVALUE, SLOPE
from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.line import TINY_SQUARES, Line, finished, merged_line
from fastfit.kernels.numba.memory import advance, load, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, magnitude, multiply_add, ordered, root, splat, where


class Part(NamedTuple):
    """Slope, intercept and r need only sxy and syy. Errors need the line's tilt and rss, which cost
    twice the time. Each loop is compiled for one of the two, and the other falls away unused."""

    line: Line
    sxy: Vec
    syy: Vec


class Planes(NamedTuple):
    """x, then y and their low parts, each `pitch` further on. History lies at negative steps."""

    x: Vec
    pitch: int
    has_lows: bool


@inline
def no_line() -> Line:
    zero = splat(0.0)
    return Line(zero, zero, zero, zero, zero, zero, zero, zero, zero)


@inline
def part_of(line: Line) -> Part:
    return Part(line, line.sxx * line.tilt, line.sxx * line.tilt * line.tilt + line.rss)


@inline
def line_of(part: Part) -> Line:
    """The line of sxy and syy. Its rss is only as good as syy."""
    pairs, weight, x, x_low, y, y_low, sxx, _, _ = part.line
    tilt = where(sxx < TINY_SQUARES, 0.0 * part.sxy, part.sxy / sxx)
    rss = magnitude(multiply_add(-tilt, part.sxy, part.syy))
    return Line(pairs, weight, x, x_low, y, y_low, sxx, tilt, rss)


@inline
def with_step(old: Part, planes: Planes, step: int) -> Part:
    """With the pair at one step added: Welford's update, and for tilt and rss a Givens rotation
    without square roots (Gentleman, 1973)."""
    pairs, _, mean_x, low_x, mean_y, low_y, old_sxx, tilt, rss = old.line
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
    sxx, miss = multiply_add(pull_x, dx, old_sxx), multiply_add(-tilt, dx, dy)
    inverse = where(sxx < TINY_SQUARES, 0.0, 1.0 / sxx)
    old_share = where(sxx == old_sxx, 1.0, old_sxx * inverse)
    tilt = multiply_add(old_share, tilt, pull_x * inverse * dy)
    rss = multiply_add(old_share * miss, pull * miss, rss)
    grown = Line(pairs, pairs, x, step_x - (x - mean_x), y, step_y - (y - mean_y), sxx, tilt, rss)
    return Part(grown, multiply_add(pull_x, dy, old.sxy), multiply_add(pull * dy, dy, old.syy))


@inline
def keep_part(to: Vec, part: Part, errors: bool) -> None:
    line = part.line
    store(to, 0, line.pairs)
    store(to, LANES, line.x)
    store(to, 2 * LANES, line.x_low)
    store(to, 3 * LANES, line.y)
    store(to, 4 * LANES, line.y_low)
    store(to, 5 * LANES, line.sxx)
    store(to, 6 * LANES, line.tilt if errors else part.sxy)
    store(to, 7 * LANES, line.rss if errors else part.syy)


@inline
def kept_part(place: Vec) -> Part:
    pairs, x, x_low = load(place, 0), load(place, LANES), load(place, 2 * LANES)
    y, y_low, sxx = load(place, 3 * LANES), load(place, 4 * LANES), load(place, 5 * LANES)
    cross, rest = load(place, 6 * LANES), load(place, 7 * LANES)
    return Part(Line(pairs, pairs, x, x_low, y, y_low, sxx, cross, rest), cross, rest)


@inline
def _put(fields: int, field: int, values: Vec, to: Vec, pitch: int) -> Vec:
    """Write a field if it is chosen, and give the place of the next."""
    if fields >> field & 1:
        store(to, 0, values)
        return advance(to, pitch)
    return to


@inline
def put_line(a: Line, b: Line, min_count: float, fields: int, to: Vec, pitch: int) -> None:
    """Write the chosen fields of the window a + b, each `pitch` after the one before."""
    pairs, weight, x, x_low, y, y_low, sxx, tilt, rss = merged_line(a, b)
    unless_few = where(pairs >= min_count, 1.0, np.nan)
    pairs, tilt, rss = pairs * unless_few, tilt * unless_few, rss * unless_few
    line = Line(pairs, weight, x, x_low, y, y_low, sxx, tilt, rss)
    for k in range(SLOPE):
        to = _put(fields, k, line[k], to, pitch)
    slope, intercept, rvalue = finished(line)
    to = _put(fields, SLOPE, slope, to, pitch)
    _put(fields, RVALUE, rvalue, _put(fields, INTERCEPT, intercept, to, pitch), pitch)


@inline
def put_sums(older: Part, newer: Part, min_count: float, fields: int, to: Vec, pitch: int) -> None:
    """The same from sxy and syy, for the count and the derived fields."""
    a, b = older.line, newer.line
    pairs = where(a.pairs + b.pairs >= min_count, a.pairs + b.pairs, np.nan)
    share = b.pairs / pairs
    pull = a.pairs * share
    dx, dy = (b.x - a.x) + (b.x_low - a.x_low), (b.y - a.y) + (b.y_low - a.y_low)
    sxx = multiply_add(pull * dx, dx, a.sxx + b.sxx)
    sxy = multiply_add(pull * dx, dy, older.sxy + newer.sxy)
    to = _put(fields, COUNT, pairs, to, pitch)
    if fields >> SLOPE & 3:
        x_low, y_low = multiply_add(share, dx, a.x_low), multiply_add(share, dy, a.y_low)
        line = Line(pairs, pairs, a.x, x_low, a.y, y_low, sxx, sxy / sxx, a.rss)
        slope, intercept, _ = finished(line)
        to = _put(fields, INTERCEPT, intercept, _put(fields, SLOPE, slope, to, pitch), pitch)
    if fields >> RVALUE & 1:  # clipping makes it exactly 1 or -1 for two pairs
        syy = multiply_add(pull * dy, dy, older.syy + newer.syy)
        r = where(pairs == 2.0, sxy + sxy, sxy) / root(sxx * syy)
        store(to, 0, where(r > 1.0, 1.0, where(r < -1.0, -1.0, r)))
