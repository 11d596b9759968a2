"""The two models of the study, and the names of their scores."""

from typing import Any

from fastfit.inputs.checks import check_choice, real_number
from fastfit.kernels.constants import METRICS


def checked_models(sigma_guess: Any, sigma: Any, metric: Any) -> tuple[float, float]:
    """`sigma_guess` and `sigma`, as floats."""
    check_choice(metric, "metric", METRICS)
    guess = real_number(sigma_guess, "sigma_guess", above=0)
    sigma = real_number(sigma, "sigma", above=1e-200, below=1e200)
    real_number(guess / sigma, "sigma_guess / sigma", above=1e-100, below=1e100)
    return guess, sigma
