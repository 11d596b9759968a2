"""Robust fits of run times to overhead + coefficient * term, one term per lane.

The error is relative, r = log(time / fit). Its loss is quadratic for small r and logarithmic for a
time far above the curve (the upper tail of Student's t), since disturbances only ever slow a run.
The minimum is found by reweighted straight lines of time against term.
"""

import math

import numpy as np

from fastfit.kernels.constants import PRIOR_SIZES, RESIDUALS, REWEIGHTINGS, TAIL
from fastfit.kernels.simd.compiling import inline, kernel, unrolled
from fastfit.kernels.simd.elementary import vector_log
from fastfit.kernels.simd.memory import load, load_first, row, store, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Vec
from fastfit.kernels.simd.vector import root, splat, where

_TERM, _WEIGHT, _TRUST, _ERROR = 0, LANES, 2 * LANES, 3 * LANES  # in a size's row of scratch


@inline
def _log(x: Vec) -> Vec:
    """NaN for NaN and infinity."""
    return vector_log(x) + 0.0 * x


@inline
def _rising_line(times: Float1D, unit: float, sizes: Float2D) -> tuple[Vec, Vec]:
    """The intercept and slope of the best line that has neither negative."""
    weight = x = y = sxx = sxy = splat(0.0)
    for i in range(len(times)):
        time = times[i]
        w = load(row(sizes, i), _WEIGHT)
        weight, x, y = weight + w, x + w * load(row(sizes, i), _TERM), y + w * (time / unit)
    x, y = x / weight, y / weight
    for i in range(len(times)):
        time = times[i]
        w, dx = load(row(sizes, i), _WEIGHT), load(row(sizes, i), _TERM) - x
        sxx, sxy = sxx + w * dx * dx, sxy + w * dx * (time / unit - y)
    slope = where(sxy / sxx > 0.0, sxy / sxx, 0.0)  # that of a constant term is NaN
    below, through_origin = y < slope * x, (sxy + weight * x * y) / (sxx + weight * x * x)
    return where(below, 0.0, y - slope * x), where(below, through_origin, slope)


@kernel
def fit_terms(
    times: Float1D, terms: Float2D, noise: float, floor: float, fits: Float2D, scratch: Float2D
) -> None:
    """Fit each column of `terms`, which is (sizes, terms) and holds 0 to 1.

    The scale is pulled toward `noise`, and is at least `floor`. `scratch` is (sizes, 32).
    """
    prior, count = PRIOR_SIZES * noise * noise, len(times) + PRIOR_SIZES
    unit = math.sqrt(times[0]) * math.sqrt(times[len(times) - 1])
    overhead = coefficient = variance = splat(0.0)
    for at in range(0, terms.shape[1], LANES):
        left = terms.shape[1] - at
        for i in range(len(times)):
            time = times[i]
            store(row(scratch, i), _TERM, load_first(row(terms, i), at, left))
            store(row(scratch, i), _WEIGHT, splat(unit / time * (unit / time)))
            store(row(scratch, i), _TRUST, splat(1.0))
        for _ in range(REWEIGHTINGS):
            overhead, coefficient = _rising_line(times, unit, scratch)
            squares = splat(prior)
            for i in range(len(times)):
                time = times[i]
                size = row(scratch, i)
                inverse = 1.0 / (overhead + coefficient * load(size, _TERM))
                ratio = time / unit * inverse
                r = _log(ratio)
                squares += load(size, _TRUST) * r * r
                store(size, _ERROR, r)
                # With these weights, the line's normal equations are the loss's gradient.
                store(size, _WEIGHT, where(r == 0.0, 1.0, r / (ratio - 1.0)) * inverse * inverse)
            variance = where(squares < count * floor * floor, floor * floor, squares / count)
            for i in range(len(times)):
                size = row(scratch, i)
                r = load(size, _ERROR)
                trust = (TAIL + 1) * variance / (TAIL * variance + where(r > 0.0, r * r, 0.0))
                weight = trust * load(size, _WEIGHT)
                store(size, _TRUST, trust)
                store(size, _WEIGHT, where(weight < np.inf, weight, 0.0))
        score = prior / variance + count * _log(variance)
        for i in range(len(times)):
            r = load(row(scratch, i), _ERROR)
            share = r * r / (TAIL * variance)
            score += (TAIL + 1) * where(r > 0.0, _log(1.0 + share), share)
            store_first(row(fits, RESIDUALS + i), at, r, left)
        score = where(score < np.inf, score, np.inf)
        found = overhead * unit, coefficient * unit, root(variance), score
        for k in unrolled(len(found)):
            store_first(row(fits, k), at, found[k], left)
