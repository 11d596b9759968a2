"""Fit time = overhead + coefficient * term, for many terms at once.

The error is relative, r = log(time / fit). Its loss is quadratic for small r and logarithmic for a
time far above the curve (the upper tail of Student's t), since disturbances only ever slow a run.
The minimum is found by reweighted straight lines of time against term.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfit.complexity.series import Series
from fastfit.complexity.timings import Floats
from fastfit.regression.lines import linregress

TAIL = 4  # degrees of freedom of the upper tail
USUAL_NOISE = 0.04  # assumed until the residuals say otherwise, where no run was repeated
LEAST_NOISE = 0.005
PRIOR_SIZES = 3  # the noise between runs counts as this many residuals
REWEIGHTINGS = 8
GRID = 41
ZOOMS = 3


class Curve(NamedTuple):
    """One fit or, along a first axis, several. A lower score is better: -2 log(likelihood)."""

    overhead: Floats
    coefficient: Floats
    residuals: Floats
    scale: Floats
    score: Floats

    def pick(self, index: int) -> "Curve":
        return Curve(*(field[index] for field in self))


def fit_curves(series: Series, terms: Floats) -> Curve:
    """Fit each row of `terms`, keeping overhead and coefficient from going negative."""
    unit = np.exp(np.log(series.times).mean())
    times = series.times / unit
    noise = max(LEAST_NOISE, USUAL_NOISE if series.noise is None else series.noise)
    weights = np.broadcast_to(times**-2.0, terms.shape)
    trust = np.ones(terms.shape)
    with np.errstate(all="ignore"):  # a hopeless term may overflow; it scores infinity
        for _ in range(REWEIGHTINGS):
            overhead, coefficient = _line(terms, times, weights)
            fitted = overhead[:, None] + coefficient[:, None] * terms
            r = np.log(times / fitted)
            variance = ((trust * r**2).sum(1) + PRIOR_SIZES * noise**2) / (len(times) + PRIOR_SIZES)
            variance = np.maximum(variance, noise**2 if series.noise else 0)
            z2 = r**2 / variance[:, None]
            trust = np.where(r > 0, (TAIL + 1) / (TAIL + z2), (TAIL + 1) / TAIL)
            # With these weights, the line's normal equations are the loss's gradient.
            weights = trust * np.where(r == 0, 1, r / np.expm1(r)) / fitted**2
            weights = np.where(np.isfinite(weights), weights, 0)
        loss = (TAIL + 1) * np.where(r > 0, np.log1p(z2 / TAIL), z2 / TAIL).sum(1)
        prior = PRIOR_SIZES * noise**2 / variance
        score = loss + prior + (len(times) + PRIOR_SIZES) * np.log(variance)
    score = np.where(np.isfinite(score), score, np.inf)
    return Curve(overhead * unit, coefficient * unit, r, np.sqrt(variance), score)


def _line(terms: Floats, times: Floats, weights: Floats) -> tuple[Floats, Floats]:
    free = linregress(terms, times, axis=1, weights=weights)
    through_origin = linregress(terms, times, axis=1, weights=weights, intercept=False)
    level = (weights * times).sum(1) / weights.sum(1)
    flat = ~(free.slope > 0)  # also a constant term, whose slope is NaN
    return (
        np.where(flat, level, np.maximum(free.intercept, 0)),
        np.where(flat, 0, np.where(free.intercept < 0, through_origin.slope, free.slope)),
    )


class Family(NamedTuple):
    """The curves whose term is exp(rate * x), for rates from `low` to `high`.

    With x = log(n / largest n) these are the powers, and with n - largest n the exponentials.
    """

    series: Series
    x: Floats
    low: float
    high: float

    def fit(self, rates: Floats) -> Curve:
        return fit_curves(self.series, np.exp(rates[:, None] * self.x))

    def best(self) -> tuple[float, Curve]:
        """The best rate and its curve, from ever finer grids."""
        low, high = self.low, self.high
        for _ in range(ZOOMS + 1):
            rates = np.geomspace(low, high, GRID)
            curves = self.fit(rates)
            index = int(curves.score.argmin())
            low, high = rates[max(index - 1, 0)], rates[min(index + 1, GRID - 1)]
        return float(rates[index]), curves.pick(index)

    def interval(self, rate: float, score: float) -> tuple[float, float]:
        """The rates around `rate` that stay within `score`; 0 or infinity at an open end."""

        def fits(rates: Floats) -> np.ndarray:
            return self.fit(rates).score <= score

        return _edge(fits, rate, self.low) or 0.0, _edge(fits, rate, self.high) or np.inf


def _edge(fits: Callable[[Floats], np.ndarray], inside: float, outside: float) -> float | None:
    """The first rate beyond the last that fits, on the way out; None if `outside` fits."""
    for _ in range(ZOOMS):
        rates = np.geomspace(inside, outside, GRID)
        last = int(np.flatnonzero(fits(rates)).max(initial=0))
        if last == GRID - 1:
            return None
        inside, outside = rates[last], rates[last + 1]
    return float(outside)
