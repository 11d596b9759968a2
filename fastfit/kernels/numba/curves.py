"""Damped Gauss-Newton steps toward y = exp(level + rate * u)."""

import math

import numpy as np

from fastfit.kernels import constants as own
from fastfit.kernels.constants import (
    CENTRE,
    DAMPING,
    LEVEL,
    RATE,
    ROUNDING,
    RSS,
    STRETCH,
    SXX,
    TILT,
    WANTED,
    WEIGHT,
    Y_LOW,
    X,
    Y,
)
from fastfit.kernels.numba.compiling import kernel
from fastfit.kernels.numba.elementary import vector_exp
from fastfit.kernels.numba.memory import load_first, row, store_first
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import multiply_add, where

__all__ = ["descend", "linearise"]


@kernel
def linearise(
    u: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    curves: np.ndarray,
    moving: np.ndarray,
    out: np.ndarray,
) -> None:
    for k, series in enumerate(moving):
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
            for part, values in enumerate((offset, z, pull)):
                store_first(row(out[part], k), at, values, count)


@kernel
def descend(steps: np.ndarray, moving: np.ndarray, curves: np.ndarray, lines: np.ndarray) -> int:
    still = 0
    for k, series in enumerate(moving):
        step, curve, best = steps[:, k], curves[series], lines[:, series]
        gain = step[SXX] * step[TILT] * step[TILT] + step[WEIGHT] * step[Y] * step[Y]
        cost, first = step[RSS] + gain, curve[DAMPING] == 0
        if first or cost <= best[RSS] * (1 + 1e-12) + ROUNDING * best[WEIGHT]:
            wanted = step[TILT] / (1 + step[Y])
            # The stretch that would have left nothing to turn.
            secant = abs((curve[RATE] - best[TILT]) / (curve[WANTED] - wanted))
            curve[STRETCH] = 1 if first else np.fmin(secant, 4 * curve[STRETCH])
            curve[own.BEST_LEVEL], curve[CENTRE], curve[DAMPING] = curve[LEVEL], step[X], 1
            curve[own.GROWTH], curve[WANTED] = math.log1p(step[Y]), wanted
            best[WEIGHT], best[SXX], best[RSS] = step[WEIGHT], step[SXX], cost
            best[TILT], best[Y_LOW] = curve[RATE], curve[LEVEL] + curve[RATE] * step[X]
            if not gain > own.SETTLED * step[RSS] + ROUNDING * step[WEIGHT]:
                curve[own.CONVERGED] = math.isfinite(cost + curve[RATE])
                continue
        else:
            curve[DAMPING] /= 4
        if curve[DAMPING] > 1e-9:
            # Scale the curve by 1 + mean z, and turn it around its weighted centre.
            turn = curve[DAMPING] * curve[STRETCH] * curve[WANTED]
            rise = curve[DAMPING] * curve[own.GROWTH] - turn * curve[CENTRE]
            curve[LEVEL], curve[RATE] = curve[own.BEST_LEVEL] + rise, best[TILT] + turn
            moving[still] = series
            still += 1
    return still
