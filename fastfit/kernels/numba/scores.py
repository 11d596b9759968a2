"""The grid score, one normal density per lane."""

import numpy as np

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.elementary import vector_exp
from fastfit.kernels.numba.memory import load_first, row, store_first
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, magnitude, splat, where


@inline
def _walked_distance(centre: Vec, step: Vec, peak: Vec, truth: Vec, points: int) -> Vec:
    """From one point to the next, a normal density changes by a ratio that itself shrinks by a
    constant factor. `centre` and `step` are in deviations."""
    above, below, shrink = 0.5 * step - centre, 0.5 * step + centre, vector_exp(-step * step)
    up, down = peak * vector_exp(-0.5 * above * above), peak * vector_exp(-0.5 * below * below)
    up_ratio, down_ratio = vector_exp(step * (centre - step)), vector_exp(-step * (centre + step))
    distance = splat(0.0)
    for k in range(points):
        distance += magnitude(up - truth[k]) + magnitude(down - truth[k])
        up, up_ratio = up * up_ratio, up_ratio * shrink
        down, down_ratio = down * down_ratio, down_ratio * shrink
    return distance


@inline
def _direct_distance(centre: Vec, step: Vec, peak: Vec, truth: Vec, points: int) -> Vec:
    """The same with an exponential per point."""
    distance = splat(0.0)
    for k in range(-points, points):
        z = (k + 0.5) * step - centre
        distance += magnitude(peak * vector_exp(-0.5 * z * z) - truth[-1 - k if k < 0 else k])
    return distance


@kernel
def grid_distances(
    means: np.ndarray, deviations: np.ndarray, truth: np.ndarray, step: float, out: np.ndarray
) -> None:
    count, points = len(out), len(truth)
    for at in range(0, count, LANES):
        inverse = 1.0 / where(first_lanes(count - at), load_first(deviations, at, count - at), 1.0)
        centre = load_first(means, at, count - at) * inverse
        pace, peak = step * inverse, 0.3989422804014327 * inverse
        distance = _walked_distance(centre, pace, peak, row(truth, 0), points)
        # A narrow density underflows in the middle of the grid, where the walk starts.
        narrow = magnitude(centre) + pace > 25.0
        if lane_bits(narrow):
            direct = _direct_distance(centre, pace, peak, row(truth, 0), points)
            distance = where(narrow, direct, distance)
        store_first(out, at, distance, count - at)
