"""Damped Gauss-Newton steps toward y = exp(level + rate * u).

With f the curve on trial, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing.
"""

import math

import numpy as np

from fastfit.kernels import constants as own
from fastfit.kernels.constants import (
    CENTRE,
    DAMPING,
    LEVEL,
    RATE,
    RAW_SLOPE,
    ROUNDING,
    RSS,
    STRETCH,
    SXX,
    WANTED,
    WEIGHT,
    Y_LOW,
    X,
    Y,
)
from fastfit.kernels.simd.compiling import kernel
from fastfit.kernels.simd.elementary import vector_exp
from fastfit.kernels.simd.lanes import inner_row
from fastfit.kernels.simd.memory import advance, load_first, row, store_first, view
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, Float3D, Int1D
from fastfit.kernels.simd.vector import multiply_add, where


@kernel
def linearise(
    u: Float2D, y: Float2D, weights: Float2D | None, curves: Float2D, moving: Int1D, out: Float3D
) -> None:
    """Write u, z and w * f**2 of series moving[k] to out[:, k]. A weight of 0 stays 0.

    Inputs are (series, pairs), `moving` is int64, and `out` is (3, series, pairs). For a
    single series, `out` may be the inputs themselves.
    """
    for k in range(len(moving)):
        series = moving[k]
        level, rate = curves[series, LEVEL], curves[series, RATE]
        for at in range(0, u.shape[1], LANES):
            count = u.shape[1] - at
            offset = load_first(row(u, series), at, count)
            log = multiply_add(rate, offset, level)
            f = vector_exp(where(log < own.LOWEST, own.LOWEST, where(log > 700.0, 700.0, log)))
            z, pull = load_first(row(y, series), at, count) / f - 1.0, f * f
            if weights is not None:
                weight = load_first(row(weights, series), at, count)
                pull = where(weight == 0.0, weight, weight * pull)
            store_first(inner_row(out, 0, k), at, offset, count)
            store_first(inner_row(out, 1, k), at, z, count)
            store_first(inner_row(out, 2, k), at, pull, count)


@kernel
def descend(steps: Float2D, moving: Int1D, curves: Float2D, lines: Float2D) -> int:
    """Judge the curve of series moving[k] by column k of `steps`, and choose its next trial.

    Both are tables of lines. The best curve so far is kept in `lines`: WEIGHT and SXX of its
    step, the cost in RSS, the rate in RAW_SLOPE, and its height at CENTRE in Y_LOW. The series that
    still move go to the front of `moving`, and their number is returned.
    """
    still = 0
    for k in range(len(moving)):
        series = moving[k]
        step = view(advance(row(steps, 0), k), (len(steps),), (steps.strides[0] >> 3,))
        best = view(advance(row(lines, 0), series), (len(lines),), (lines.strides[0] >> 3,))
        curve = curves[series]
        gain = step[SXX] * step[RAW_SLOPE] * step[RAW_SLOPE] + step[WEIGHT] * step[Y] * step[Y]
        cost, first = step[RSS] + gain, curve[DAMPING] == 0
        if first or cost <= best[RSS] * (1 + 1e-12) + ROUNDING * best[WEIGHT]:
            wanted = step[RAW_SLOPE] / (1 + step[Y])
            # The stretch that would have left nothing to turn.
            secant = abs((curve[RATE] - best[RAW_SLOPE]) / (curve[WANTED] - wanted))
            curve[STRETCH] = 1 if first else np.fmin(secant, 4 * curve[STRETCH])
            curve[own.BEST_LEVEL], curve[CENTRE], curve[DAMPING] = curve[LEVEL], step[X], 1
            curve[own.GROWTH], curve[WANTED] = math.log1p(step[Y]), wanted
            best[WEIGHT], best[SXX], best[RSS] = step[WEIGHT], step[SXX], cost
            best[RAW_SLOPE], best[Y_LOW] = curve[RATE], curve[LEVEL] + curve[RATE] * step[X]
            if not gain > own.SETTLED * step[RSS] + ROUNDING * step[WEIGHT]:
                curve[own.CONVERGED] = math.isfinite(cost + curve[RATE])
                continue
        else:
            curve[DAMPING] /= 4
        if curve[DAMPING] > 1e-9:
            # Scale the curve by 1 + mean z, and turn it around its weighted centre.
            turn = curve[DAMPING] * curve[STRETCH] * curve[WANTED]
            rise = curve[DAMPING] * curve[own.GROWTH] - turn * curve[CENTRE]
            curve[LEVEL], curve[RATE] = curve[own.BEST_LEVEL] + rise, best[RAW_SLOPE] + turn
            moving[still] = series
            still += 1
    return still
