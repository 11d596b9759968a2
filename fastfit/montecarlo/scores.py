"""How far a normal law is from the standard one. Everything here is in units of the true sigma."""

import math
from typing import Any

import numpy as np

from fastfit.inputs.checks import check_choice, real_number
from fastfit.kernels import Kernels

METRICS = ("grid", "l1", "ks")
GRID_POINTS = 500
GRID_STEP = 16 / (GRID_POINTS - 1)
HALF_GRID = (np.arange(GRID_POINTS // 2) + 0.5) * GRID_STEP  # the points above 0
ROOT_OF_2_PI = math.sqrt(2 * math.pi)
TRUE_DENSITY = np.exp(-0.5 * HALF_GRID**2) / ROOT_OF_2_PI


def checked_models(sigma_guess: Any, sigma: Any, metric: Any) -> tuple[float, float]:
    """`sigma_guess` and `sigma`, as floats."""
    check_choice(metric, "metric", METRICS)
    guess = real_number(sigma_guess, "sigma_guess", above=0)
    sigma = real_number(sigma, "sigma", above=1e-200, below=1e200)
    real_number(guess / sigma, "sigma_guess / sigma", above=1e-100, below=1e100)
    return guess, sigma


def distances(
    kernels: Kernels, metric: str, means: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """The score of N(mean, deviation), for contiguous arrays of one shape."""
    if metric != "grid":
        return crossing_distances(metric, means, deviations)
    sums = np.empty(means.shape)
    kernels.grid_distances(means.ravel(), deviations.ravel(), TRUE_DENSITY, GRID_STEP, sums.ravel())
    return sums / GRID_POINTS


def crossing_distances(metric: str, means: Any, deviations: Any) -> np.ndarray:
    """The L1 or KS distance, from the gaps of the distribution functions where the densities cross.

    At a crossing x, with z = (x - m) / s, x^2 = z^2 + 2 log s. Each root is written so that nothing
    cancels; as s nears 1 the far one runs off to infinity, where the gap is 0.
    """
    from scipy.special import ndtr

    m, s = np.abs(means), deviations
    with np.errstate(divide="ignore", invalid="ignore"):
        log, excess, square = 2 * np.log(s), (s - 1) * (s + 1), m * m
        root = np.sqrt(square + excess * log)
        for_x, for_z = m + s * root, s * m + root
        near = np.abs(ndtr((square + s * s * log) / for_x) - ndtr((log - square) / for_z))
        far = np.abs(ndtr(-for_x / np.abs(excess)) - ndtr(-for_z / np.abs(excess)))
    distance = 2 * (near + far) if metric == "l1" else np.maximum(near, far)
    return np.where(root == 0, 0.0, distance)
