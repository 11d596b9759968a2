"""Keep the squares of a plane's values within the range of float64."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import INTERCEPT, ORDINARY, SLOPE, STDERR
from fastfit.kernels.simd.compiling import called, inline
from fastfit.kernels.simd.memory import advance, holds_integers, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Mask, Number2D, Vec
from fastfit.kernels.simd.vector import first_lanes, lane_bits, magnitude, splat, where

LEAST, MOST, MOST_SQUARES = 2.0**-ORDINARY, 2.0**ORDINARY, 4.0**ORDINARY
AS_GIVEN, SCALED, TOO_WIDE = range(3)
TABLE_ROWS = (1 << SLOPE) - 2  # all but the count and the derived ones


class Scales(NamedTuple):
    state: int
    x: Vec  # if scaled: the planes have been multiplied by the squares of these
    y: Vec


@inline
def is_always_ordinary(array: Number2D) -> bool:
    return holds_integers(array) or array.itemsize == 4


@inline
def _range_of_plane(plane: FloatPtr, steps: int) -> tuple[Vec, Vec]:
    """Each lane's extreme magnitudes among the finite values other than 0."""
    smallest, largest = splat(np.inf), splat(0.0)
    for i in range(steps):
        size = magnitude(load(plane, i * LANES))
        smallest = where((size < smallest) & (size > 0.0), size, smallest)
        largest = where((size > largest) & (size < np.inf), size, largest)
    return smallest, largest


@inline
def _extreme_lanes(ends: tuple[Vec, Vec], half: Vec) -> int:
    """Those whose values are not all ordinary once multiplied by half**2."""
    return lane_bits((ends[0] * half * half < LEAST) | (ends[1] * half * half > MOST))


@inline
def is_extreme(values: Vec) -> Mask:
    size = magnitude(values)
    return ((size < LEAST) & (size > 0.0)) | ((size > MOST) & (size < np.inf))


@inline
def _half_scale(size: Vec) -> Vec:
    """The power of two whose square, maybe out of range, brings a size into 2**-50 to 2**128."""
    half = splat(1.0)
    for _ in range(8):
        scaled = size * half * half
        half *= where(scaled > 2.0**128, 2.0**-64, 1.0)
        half *= where((scaled > 0.0) & (scaled < 1.0), 2.0**64, 1.0)
    return half


@inline
def _scale_plane(plane: FloatPtr, steps: int, half: Vec) -> None:
    for i in range(steps):
        store(plane, i * LANES, load(plane, i * LANES) * half * half)


@inline
def widest_ratio(fields: int) -> float:
    """How far the scales of x and y may lie apart for these fields; 0 if they cannot be scaled.

    A slope and its error must stay well within range: p-values and other units derive from them.
    """
    if fields & TABLE_ROWS:
        return 0.0
    return 2.0**256 if fields & (1 << SLOPE | 1 << STDERR) else np.inf


@called
def survey_planes(planes: FloatPtr, steps: int, widest: float) -> Scales:
    """Look at the adjoining planes of x and y. Scale them if that may be done and helps."""
    one, second = splat(1.0), advance(planes, steps * LANES)
    x, y = _range_of_plane(planes, steps), _range_of_plane(second, steps)
    if not _extreme_lanes(x, one) | _extreme_lanes(y, one):
        return Scales(AS_GIVEN, one, one)
    half_x, half_y = _half_scale(x[1]), _half_scale(y[1])
    apart = (half_y > widest * half_x) | (half_x > widest * half_y)
    if lane_bits(apart) | _extreme_lanes(x, half_x) | _extreme_lanes(y, half_y):
        return Scales(TOO_WIDE, one, one)
    _scale_plane(planes, steps, half_x)
    _scale_plane(second, steps, half_y)
    return Scales(SCALED, half_x, half_y)


@inline
def unscale_fields(results: FloatPtr, steps: int, fields: int, scales: Scales) -> None:
    """Give the planes of results, none of which is a sum, the units of the data."""
    for k in range(STDERR + 1):
        if fields >> k & 1:
            if (1 << SLOPE | 1 << INTERCEPT | 1 << STDERR) >> k & 1:
                half_x = splat(1.0) if k == INTERCEPT else scales.x
                _scale_plane(results, steps, half_x / scales.y)
            results = advance(results, steps * LANES)


@inline
def has_long_steps(array: Number2D, plane: FloatPtr, steps: int) -> bool:
    """Whether a plane of integers may have been rounded."""
    found = first_lanes(0)
    if holds_integers(array) and array.itemsize == 8:
        for i in range(steps):
            found |= magnitude(load(plane, i * LANES)) >= 2.0**53
    return bool(lane_bits(found))
