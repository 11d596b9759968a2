"""A least-squares line per lane: how it merges, and what is read off it.

A table of lines has the rows COUNT to RVALUE, and one column per series. A column whose COUNT is 0
is empty, whatever else it holds.
"""

from typing import NamedTuple

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import TINY_SQUARES
from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.memory import load_first, prefetch, row, store_first
from fastfit.kernels.simd.types import FloatND, Mask, Vec
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, root, splat, where


class Line(NamedTuple):
    pairs: Vec
    weight: Vec
    x: Vec
    x_low: Vec
    y: Vec
    y_low: Vec
    sxx: Vec
    slope: Vec
    rss: Vec


@inline
def load_line(lines: FloatND, first: int, count: int) -> Line:
    pairs = load_first(row(lines, field.COUNT), first, count)
    if not lane_bits(pairs > 0.0):
        return Line(pairs, pairs, pairs, pairs, pairs, pairs, pairs, pairs, pairs)
    filled = pairs > 0.0
    return Line(
        pairs,
        where(filled, load_first(row(lines, field.WEIGHT), first, count), 0.0),
        where(filled, load_first(row(lines, field.X), first, count), 0.0),
        where(filled, load_first(row(lines, field.X_LOW), first, count), 0.0),
        where(filled, load_first(row(lines, field.Y), first, count), 0.0),
        where(filled, load_first(row(lines, field.Y_LOW), first, count), 0.0),
        where(filled, load_first(row(lines, field.SXX), first, count), 0.0),
        where(filled, load_first(row(lines, field.RAW_SLOPE), first, count), 0.0),
        where(filled, load_first(row(lines, field.RSS), first, count), 0.0),
    )


@inline
def merged_line(a: Line, b: Line) -> Line:
    """The line of both sets of pairs (after Chan, Golub and LeVeque, 1983).

    The residual sum grows by the squared distances of both lines, and of the gap between their
    means, from the new line: every term is positive, so nothing cancels however good the fit.
    """
    pairs, weight = a.pairs + b.pairs, a.weight + b.weight
    dx, dy = (b.x - a.x) + (b.x_low - a.x_low), (b.y - a.y) + (b.y_low - a.y_low)
    # Step from the heavier mean, so that the step and its rounding are small.
    from_b = a.weight < b.weight
    share = where(pairs > 0.0, where(from_b, -a.weight, b.weight) / weight, 0.0)
    x, step_x = where(from_b, b.x, a.x), where(from_b, b.x_low, a.x_low) + share * dx
    y, step_y = where(from_b, b.y, a.y), where(from_b, b.y_low, a.y_low) + share * dy
    pull = magnitude(share) * where(from_b, b.weight, a.weight)  # wa wb / (wa + wb)

    sxx = a.sxx + b.sxx + pull * dx * dx
    sxy = a.sxx * a.slope + b.sxx * b.slope + pull * dx * dy
    slope = where(sxx < TINY_SQUARES, 0.0 * sxy, sxy / sxx)
    ea, eb, gap = a.slope - slope, b.slope - slope, multiply_add(-slope, dx, dy)
    rss = a.rss + b.rss + (a.sxx * ea * ea + b.sxx * eb * eb + pull * gap * gap)
    x_low, y_low = sum_error(x, step_x, x + step_x), sum_error(y, step_y, y + step_y)
    return Line(pairs, weight, x + step_x, x_low, y + step_y, y_low, sxx, slope, rss)


@inline
def joined_line(a: Line, b: Line) -> Line:
    """The same, without the work where `a` is empty."""
    return merged_line(a, b) if lane_bits(a.pairs > 0.0) else b


@inline
def line_syy(line: Line) -> Vec:
    """The centred sum of squares of y."""
    return line.sxx * line.slope * line.slope + line.rss


@inline
def derived_fields(line: Line) -> tuple[Vec, Vec, Vec]:
    """Slope, intercept and r."""
    slope = where(line.sxx >= TINY_SQUARES, line.slope, np.nan)
    intercept = multiply_add(-slope, line.x, line.y) + multiply_add(-slope, line.x_low, line.y_low)
    # r = t / sqrt(t^2 + rss) with t^2 the explained sum of squares, so |r| <= 1 after rounding too
    t = slope * root(line.sxx)
    return slope, intercept, t / root(t * t + line.rss)


@inline
def _is_ordinary(squares: Vec, weight: Vec) -> Mask:
    return (2.0**-400 * weight < squares) & (squares < 2.0**400 * weight)


@inline
def is_suspect(line: Line) -> Mask:
    """The lanes whose sums may have left the range of float64."""
    weight = line.weight
    xx = weight * line.x * line.x + line.sxx
    yy = weight * line.y * line.y + line_syy(line)
    ordinary = _is_ordinary(xx, weight) & _is_ordinary(yy, weight)
    return (line.pairs > 0.0) & ~(ordinary & _is_ordinary(weight * weight, splat(1.0)))


@inline
def store_line(lines: FloatND, first: int, count: int, line: Line) -> int:
    """Write `count` lanes with their derived fields, and give the status on them."""
    for k in range(field.LINE_FIELDS):  # too many streams for the CPU to see
        prefetch(row(lines, k), first + 64)
    for k in unrolled(len(line)):
        store_first(row(lines, k), first, line[k], count)
    derived = derived_fields(line)
    for k in unrolled(len(derived)):
        store_first(row(lines, field.SLOPE + k), first, derived[k], count)
    return field.SUSPECT if lane_bits(is_suspect(line)) else 0
