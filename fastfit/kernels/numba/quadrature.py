"""The expected scores: in a sample of n, m is N(0, 1 / n) and (n - 1) s^2 is chi-squared."""

import math

import numpy as np

from fastfit.kernels.constants import GRID_POINTS, GRID_STEP
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import load_first, row
from fastfit.kernels.numba.scores import GRID_SCORE, crossing_score, normal_density, normal_share
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_numbers, root, splat, total, where

_REACH = 7.0  # standard errors, beyond which a law has no weight to speak of


@inline
def _balance(w: Vec, centre: Vec, precision: float) -> Vec:
    """The chance that a normal value lies within w of 0, less the chance that it does not."""
    upper, lower, zero = (w - centre) * precision, (-w - centre) * precision, splat(0.0)
    return 2.0 * (normal_share(upper, zero) - normal_share(lower, zero)) - 1.0


@inline
def _mean_grid_score(n: float, s: float) -> float:
    """The expectation over m, in closed form: no rule in m could follow a narrow density.

    At a point x the fit g exceeds the truth t just when |m - x| < w, so |g - t| is g - t inside
    and t - g outside. And g times the law of m is again a normal law in m, of total weight E g.
    """
    variance, logarithm, sums = s * s + 1 / n, 2 * math.log(s), splat(0.0)
    inverse = 1 / math.sqrt(variance)
    for at in range(0, GRID_POINTS // 2, LANES):
        x = (lane_numbers() + (at + 0.5)) * GRID_STEP
        square = x * x - logarithm
        w = s * root(where(square < 0.0, 0.0, square))
        fit = _balance(w, x * (s * s / variance), math.sqrt(n * variance) / s)
        truth = _balance(w, x, math.sqrt(n))
        gaps = normal_density(x * inverse) * inverse * fit - normal_density(x) * truth
        sums += where(first_lanes(GRID_POINTS // 2 - at), gaps, 0.0)
    return float(total(sums)) / (GRID_POINTS // 2)


@inline
def _mean_score(metric: int, n: float, s: float, rule: np.ndarray) -> float:
    """The expectation over m. The score is even in m, and bends sharply near 0 if s is extreme,
    so the nodes are squared."""
    if metric == GRID_SCORE:
        return _mean_grid_score(n, s)
    sums, count = splat(0.0), rule.shape[1]
    for at in range(0, count, LANES):
        node = load_first(row(rule, 0), at, count - at)
        z = _REACH * node * node
        weight = load_first(row(rule, 1), at, count - at) * node * normal_density(z)
        sums += weight * crossing_score(metric, z * (1 / math.sqrt(n)), splat(s))
    return 4 * _REACH * float(total(sums))


@kernel
def expect_scores(metric: int, n: float, guess: float, rule: np.ndarray, out: np.ndarray) -> None:
    """The score has a kink where the fit is perfect, so the rule for s lies on each side of 1."""
    reach, sums, shares = _REACH / math.sqrt(2 * (n - 1)), 0.0, 0.0
    for width in (-min(reach, 1.0), reach):
        for k in range(rule.shape[1]):
            error = width * rule[0, k]
            density = math.exp((n - 2) * math.log1p(error) - (n - 1) * error * (1 + error / 2))
            share = abs(width) * rule[1, k] * density
            sums += share * _mean_score(metric, n, 1 + error, rule)
            shares += share
    out[0], out[1] = _mean_score(metric, n, guess, rule), sums / shares
