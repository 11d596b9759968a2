"""The study's expected scores without simulation, and the sample size at which they cross."""

import math
from functools import cache

import numpy as np

from fastfit.backends import select
from fastfit.kernels.constants import METRICS
from fastfit.montecarlo.scores import checked_models

_NODES = {"grid": 24, "l1": 32, "ks": 32}  # per rule, for an error below 1e-7 at every n
_FIRST_TRY = {"grid": 0.4, "l1": 0.4, "ks": 0.33}  # the crossover times log(guess)^2, near guess 1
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
    """The square of the ratio of the two scores is nearly linear in n, so secants find it soon."""
    low, high = 1, math.inf  # the restricted model wins at `low` and loses at `high`
    n, before, ratio_before = max(2, round(_FIRST_TRY[metric] / math.log(guess) ** 2)), 0, 0.5
    while True:
        restricted, flexible = expected_scores(n, guess, metric)
        low, high = (low, n) if flexible < restricted else (n, high)
        if high - low == 1:
            return int(high)
        ratio = (restricted / flexible) ** 2
        slope = (ratio - ratio_before) / (n - before)
        before, ratio_before = n, ratio
        n = math.ceil(n + (1 - ratio) / slope) if slope > 0 else 0
        if not low <= n <= min(high, 4 * before):  # rounding has bent the line
            n = int(low + min(high, 3 * low)) // 2
        n = int(min(max(n, low + 1), high - 1))


def expected_scores(n: int, guess: float, metric: str) -> tuple[float, float]:
    """The expected scores of the restricted and the flexible model, for sigma = 1."""
    scores, rule = np.empty(2), _gauss_legendre(_NODES[metric])
    select(0).expect_scores(METRICS.index(metric), float(n), float(guess), rule, scores)
    return scores.item(0), scores.item(1)


@cache
def _gauss_legendre(count: int) -> np.ndarray:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return np.array([nodes + 1, weights]) / 2
