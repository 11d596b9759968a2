"""The study's expected scores without simulation, and the sample size at which they cross.

In units of sigma, a sample's mean m is N(0, 1/n), and independently of it (n - 1) s^2 is
chi-squared with n - 1 degrees of freedom.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from fastfit.montecarlo.scores import (
    HALF_GRID,
    ROOT_OF_2_PI,
    TRUE_DENSITY,
    checked_models,
    crossing_distances,
)

_REACH = 7.0  # standard errors, beyond which a law has no weight to speak of
_NODES = {"grid": 24, "l1": 32, "ks": 32}  # per rule, for an error below 1e-7 at every n
_CLOSEST_GUESS = 1e-5


def crossover(sigma_guess: float = 0.9, *, sigma: float = 1, metric: str = "grid") -> int | None:
    """The smallest n from which the flexible model has the lower expected score.

    None if the guess is right: the restricted model then wins at every size.
    """
    guess, sigma = checked_models(sigma_guess, sigma, metric)
    error = (guess - sigma) / sigma
    if error == 0:
        return None
    if abs(error) < _CLOSEST_GUESS:  # rounding would decide; here n goes as 1 / error^2
        closest = math.copysign(_CLOSEST_GUESS, error)
        return round(_first_win(1 + closest, metric) * (closest / error) ** 2)
    return _first_win(guess / sigma, metric)


def _first_win(guess: float, metric: str) -> int:
    @cache
    def lead(n: int) -> float:
        restricted, flexible = expected_scores(n, guess, metric)
        return restricted - flexible

    # The restricted model wins at `low` and loses at `high`, both close to this estimate.
    low = high = max(2, round(0.4 / math.log(guess) ** 2))
    while lead(high) <= 0:
        low, high = high, high + high // 4 + 1
    while lead(low) > 0:
        if low == 2:
            return 2
        low, high = low - low // 8 - 1, low
    while high - low > 1:  # by false position
        root = low + (high - low) * lead(low) / (lead(low) - lead(high))
        middle = min(max(round(root), low + 1), high - 1)
        low, high = (low, middle) if lead(middle) > 0 else (middle, high)
    return high


def expected_scores(n: int, guess: float, metric: str) -> tuple[float, float]:
    """The expected scores of the restricted and the flexible model, for sigma = 1."""
    nodes, weights = _gauss_legendre(_NODES[metric])
    # The score has a kink where the fit is perfect, so the rule is split at s = 1.
    reach = _REACH / math.sqrt(2 * (n - 1))
    widths = np.array([[-min(reach, 1.0)], [reach]])
    errors = (widths * nodes).ravel()
    density = np.exp((n - 2) * np.log1p(errors) - (n - 1) * errors * (1 + errors / 2))
    shares = (np.abs(widths) * weights).ravel() * density
    deviations = np.append(1 + errors, guess)[:, None]
    if metric == "grid":
        scores = _expected_grid_scores(n, deviations)
    else:  # the score is even in m
        z = _REACH * nodes**2  # closer near 0, where it bends sharply if the guess is extreme
        halves = 4 * _REACH * nodes * weights * np.exp(-0.5 * z * z) / ROOT_OF_2_PI
        scores = crossing_distances(metric, z / math.sqrt(n), deviations) @ halves
    return float(scores[-1]), float(scores[:-1] @ shares / shares.sum())


def _expected_grid_scores(n: int, s: np.ndarray) -> Any:
    """The expectation over m, in closed form: no rule in m could follow a narrow density's spikes.

    At a point x the fit g exceeds the truth t just when |m - x| < w, so |g - t| is g - t inside
    and t - g outside. And g times the law of m is again a normal law in m, of total weight E g.
    """
    from scipy.special import ndtr

    x, variance = HALF_GRID, s * s + 1 / n
    w = s * np.sqrt(np.maximum(x * x - 2 * np.log(s), 0))
    mean_fit = np.exp(-0.5 * x * x / variance) / (ROOT_OF_2_PI * np.sqrt(variance))

    def balance(centre: Any, precision: Any) -> Any:
        """The chance that a normal value lies within w of 0, less the chance that it does not."""
        return 2 * (ndtr((w - centre) * precision) - ndtr((-w - centre) * precision)) - 1

    weighted = balance(x * (s * s / variance), np.sqrt(n * variance) / s)
    return (mean_fit * weighted - TRUE_DENSITY * balance(x, math.sqrt(n))).mean(axis=-1)


@cache
def _gauss_legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2
