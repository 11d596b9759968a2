"""The two models of the study, and their scores."""

from typing import Literal

import numpy as np

from fastfit.backends import select
from fastfit.inputs.checks import check_choice, real_number
from fastfit.kernels.constants import METRICS
from fastfit.typing import Floats

Metric = Literal["grid", "l1", "ks"]


def checked_models(sigma_guess: float, sigma: float, metric: Metric) -> tuple[float, float]:
    """`sigma_guess` and `sigma`, as floats."""
    check_choice(metric, "metric", METRICS)
    guess = real_number(sigma_guess, "sigma_guess", above=0)
    sigma = real_number(sigma, "sigma", above=1e-200, below=1e200)
    real_number(guess / sigma, "sigma_guess / sigma", above=1e-100, below=1e100)
    return guess, sigma


def score(metric: Metric, means: Floats, deviations: Floats | float) -> Floats:
    """The score of each N(mean, deviation) against N(0, 1): as of the fit to a sample of two."""
    shape = np.broadcast_shapes(means.shape, np.shape(deviations))
    scores = np.empty((3, *shape))
    scores[0], scores[1] = means, np.square(deviations)
    select(0).score_fits(METRICS.index(metric), np.array([2]), 1.0, 1.0, scores.reshape(3, 1, -1))
    return np.asarray(scores[1])
