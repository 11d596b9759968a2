"""The study's expected scores without simulation, and the sample size at which they cross."""

import math
from functools import cache

import numpy as np

from fastfit.kernels.constants import GRID_POINTS, GRID_STEP
from fastfit.montecarlo.scores import Metric, checked_models, score
from fastfit.typing import Floats

_NODES = {"grid": 24, "l1": 32, "ks": 32}  # per rule, for an error below 1e-7 at every n
_FIRST_TRY = {"grid": 0.4, "l1": 0.4, "ks": 0.33}  # the crossover times log(guess)^2, near guess 1
_CLOSEST_GUESS = 1e-5
_REACH = 7.0  # standard errors, beyond which a law has no weight to speak of


def crossover(sigma_guess: float = 0.9, *, sigma: float = 1, metric: Metric = "grid") -> int | None:
    """The smallest n from which the flexible model has the lower expected score.

    None if the guess is right: the restricted model then wins at every size. The parameters are
    those of `bias_variance`.

    Examples
    --------
    >>> crossover(0.9)
    35
    """
    guess, sigma = checked_models(sigma_guess, sigma, metric)
    error = (guess - sigma) / sigma
    if error == 0:
        return None
    if abs(error) < _CLOSEST_GUESS:  # rounding would decide; here n goes as 1 / error^2
        closest = math.copysign(_CLOSEST_GUESS, error)
        return round(_first_win(1 + closest, metric) * (closest / error) ** 2)
    return _first_win(guess / sigma, metric)


def _first_win(guess: float, metric: Metric) -> int:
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


def expected_scores(n: int, guess: float, metric: Metric) -> tuple[float, float]:
    """The expected scores of the restricted and the flexible model, for sigma = 1.

    In a sample of n the mean m is N(0, 1 / n), and (n - 1) s^2 is chi-squared. The score has a kink
    where the fit is perfect, so the rule for s lies on each side of 1.
    """
    rule, reach = _gauss_legendre(_NODES[metric]), _REACH / math.sqrt(2 * (n - 1))
    widths = np.array([-min(reach, 1.0), reach])
    error = np.outer(widths, rule[0]).ravel()
    shares = np.outer(np.abs(widths), rule[1]).ravel()
    shares *= np.exp((n - 2) * np.log1p(error) - (n - 1) * error * (1 + error / 2))
    s = np.append(guess, 1 + error)[:, None]
    scores = _over_grid(float(n), s) if metric == "grid" else _over_means(metric, float(n), s, rule)
    return float(scores[0]), float((shares * scores[1:]).sum() / shares.sum())


def _over_means(metric: Metric, n: float, s: Floats, rule: Floats) -> Floats:
    """The expectation over m. The score is even in m, and bends sharply near 0 if s is extreme,
    so the nodes are squared."""
    nodes, weights = rule
    z = _REACH * nodes**2
    terms = score(metric, z / math.sqrt(n), s) * (4 * _REACH * weights * nodes * _density(z))
    return np.asarray(terms.sum(axis=1))


def _over_grid(n: float, s: Floats) -> Floats:
    """The expectation over m, in closed form: no rule in m could follow a narrow density.

    At a point x the fit g exceeds the truth t just when |m - x| < w, so |g - t| is g - t inside
    and t - g outside. And g times the law of m is again a normal law in m, of total weight E g.
    """
    x, deviation = (np.arange(GRID_POINTS // 2) + 0.5) * GRID_STEP, np.sqrt(s * s + 1 / n)
    w = s * np.sqrt(np.maximum(x * x - 2 * np.log(s), 0))
    fit = _balance(w, x * (s / deviation) ** 2, math.sqrt(n) * deviation / s)
    gaps = _density(x / deviation) / deviation * fit - _density(x) * _balance(w, x, math.sqrt(n))
    return np.asarray(gaps.mean(axis=1))


def _balance(w: Floats, centre: Floats, precision: Floats | float) -> Floats:
    """The chance that a normal value lies within w of 0, less the chance that it does not."""
    z = np.array([w - centre, w + centre]) * precision
    within = np.sign(z)
    near = np.abs(z) < _REACH
    within[near] *= score("ks", 2 * z[near], 1.0)  # which is the chance of |Z| < |z|
    return np.asarray(within.sum(axis=0) - 1)


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum(z, 30) ** 2) / math.sqrt(2 * math.pi))


@cache
def _gauss_legendre(count: int) -> Floats:
    """Nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return np.array([nodes + 1, weights]) / 2
