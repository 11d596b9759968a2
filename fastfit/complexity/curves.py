"""Fit time = overhead + coefficient * term, for many terms at once, and search for a rate."""

import math
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.complexity.series import Series
from fastfit.kernels.constants import RESIDUALS, SCORE
from fastfit.pickles import versioned
from fastfit.typing import Floats

USUAL_NOISE = 0.04  # assumed until the residuals say otherwise, where no run was repeated
LEAST_NOISE = 0.005
GRID = np.linspace(0, 1, 41)
ZOOMS = 3
ALIKE = 0.04  # in score: such rates are within a fifth of a standard error


@versioned
class Curve(NamedTuple):
    """One fit. A lower score is better: -2 log(likelihood)."""

    overhead: float
    coefficient: float
    residuals: Floats
    scale: float
    score: float

    @classmethod
    def of(cls, fit: Floats) -> "Curve":
        """From a column of the kernel's table."""
        overhead, coefficient, scale, score = fit[:RESIDUALS].tolist()
        return cls(overhead, coefficient, fit[RESIDUALS:], scale, score)


def fit_terms(series: Series, terms: Floats) -> Floats:
    """The kernel's table, with a fit for each column of `terms`."""
    sizes, count = terms.shape
    noise = max(LEAST_NOISE, USUAL_NOISE if series.noise is None else series.noise)
    fits, floor = np.empty((RESIDUALS + sizes, count)), noise if series.noise else 0.0
    select(0).fit_terms(series.times, terms, noise, floor, fits, np.empty((sizes, 32)))
    return fits


class Family(NamedTuple):
    """The curves whose term is exp(rate * x), for rates from `low` to `high`.

    With x = log(n / largest n) these are the powers, and with n - largest n the exponentials.
    """

    series: Series
    x: Floats
    low: float
    high: float

    def fit(self, rates: Floats) -> Floats:
        return fit_terms(self.series, np.exp(self.x[:, None] * rates))

    def best(self) -> tuple[float, Curve]:
        """The best rate and its curve, from ever finer grids."""
        low, high = self.low, self.high
        for _ in range(ZOOMS + 1):
            fits = self.fit(rates := _between(low, high))
            scores = fits[SCORE]
            index = int(scores.argmin())
            left, right = max(index - 1, 0), min(index + 1, len(GRID) - 1)
            if rates[index] == self.low or max(scores[left], scores[right]) < scores[index] + ALIKE:
                break
            low, high = rates[left], rates[right]
        return float(rates[index]), Curve.of(fits[:, index])

    def interval(self, rate: float, score: float) -> tuple[float, float]:
        """The rates around `rate` that stay within `score`; 0 or infinity at an open end."""
        low, high = (self._edge(rate, end, score) for end in (self.low, self.high))
        return low or 0.0, high or np.inf

    def _edge(self, inside: float, outside: float, score: float) -> float | None:
        """The first rate beyond the last that fits, on the way out; None if `outside` fits."""
        for _ in range(ZOOMS):
            rates = _between(inside, outside)
            last = int(np.flatnonzero(self.fit(rates)[SCORE] <= score).max(initial=0))
            if last == len(GRID) - 1:
                return None
            inside, outside = rates[last], rates[last + 1]
        return float(outside)


def _between(low: float, high: float) -> Floats:
    return low * np.exp(math.log(high / low) * GRID)
