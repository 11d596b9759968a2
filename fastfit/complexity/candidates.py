"""Fit every law to a series, and rank them.

No machine follows a law exactly: its caches slow the large sizes, and lower-order terms the small
ones. So each named law is fitted plain and under each of a few such bends. Its score is that of the
best of these: -2 log(likelihood), plus a price for the law and one for the bend.
"""

import math
from typing import NamedTuple

import numpy as np

from fastfit.complexity.curves import Curve, Family, fit_terms
from fastfit.complexity.laws import EXPONENTIAL, FACTORIAL, NAMED, POWER, named_terms
from fastfit.complexity.series import CLEAR, Series
from fastfit.kernels.constants import SCORE
from fastfit.pickles import versioned
from fastfit.typing import Floats

# In score, so that 2 stands for odds of e to 1: rare laws and free rates need more evidence.
PRICES = {
    "1": 0,
    "log n": 2,
    "sqrt n": 6,
    "n": 2,
    "n log n": 5,
    "n^2": 4,
    "n^3": 5,
    FACTORIAL: 7,
    POWER: 14,
    EXPONENTIAL: 10,
}
PRICE_OF_BEND = 2
HIGHEST_POWER = 7  # no algorithm that can be timed has a higher one
CACHE_POWER = 0.35  # the most that caches add to a power

# Caches multiply a term by (largest n / smallest n) ** (strength * shape), where a shape rises from
# 0 to 1 along log n: ever more steeply, or in one step.
_U = np.linspace(0, 1, 101)[:, None]
SHAPES = np.hstack([_U ** np.array([2, 4, 12]), np.clip((_U - np.array([0.2, 0.45])) / 0.25, 0, 1)])
STRENGTHS = np.array([0.05, 0.11, 0.25])
_BENDS = np.hstack([strength * SHAPES for strength in STRENGTHS])
# A lower-order term, and how many times the leading one it is at the smallest size: this, or a
# third of it. With any more of n, n log n would fit every line that bends a little.
LOWER = {"n log n": ("n", 0.5), "n^2": ("n", 1.5), "n^3": ("n^2", 1.5)}
SHARES = np.outer([LOWER.get(law, (law, 0))[1] for law in NAMED], [1 / 3, 1])
_LOWER_COLUMNS = np.array([list(NAMED).index(LOWER.get(law, (law, 0))[0]) for law in NAMED])
# A law's first columns: plain, with a lower order, and with the weakest caches.
MILD = 1 + SHARES.shape[1] + SHAPES.shape[1]
_PRICES = np.add.outer(
    [PRICES[law] for law in NAMED],
    [0] + [PRICE_OF_BEND] * (SHARES.shape[1] + _BENDS.shape[1]),
)


@versioned
class Candidate(NamedTuple):
    """A law fitted to a series. Its term is scaled to 1 at the largest size, against overflow."""

    law: str
    series: Series
    curve: Curve
    rate: float = 0.0  # k of n**k, or log(base) of an exponential
    score: float = 0.0  # with mild bends: the lowest gives its name
    least_score: float = 0.0  # with any bend: a low one casts doubt on another law

    def fitted(self, index: int) -> float:
        """The time at one of the sizes."""
        return self.series.times.item(index) * math.exp(-self.curve.residuals.item(index))

    @property
    def rise(self) -> float:
        """How many times the fit grows, without a last size that may be one slow run."""
        return self.fitted(-1 if self.series.confirmed[-1] else -2) / self.fitted(0)

    @property
    def misfit(self) -> float:
        """The mean square of the relative error, without one size that may be a slow run."""
        residuals = self.curve.residuals
        slowest = residuals.argmax()
        if residuals[slowest] > CLEAR * self.curve.scale and not self.series.confirmed[slowest]:
            residuals = np.delete(residuals, slowest)
        return float(residuals.dot(residuals)) / len(residuals)

    def growing_part(self, n: Floats) -> Floats:
        """The fitted time at n, less the overhead."""
        largest = np.asarray(self.series.sizes[-1])
        term: Floats
        if self.law == EXPONENTIAL:
            term = np.exp(self.rate * (n - largest))
        elif self.law == POWER:
            term = (n / largest) ** self.rate
        else:
            term = np.exp(NAMED[self.law].log_at(n) - NAMED[self.law].log_at(largest))
        return self.curve.coefficient * term


def contest(series: Series) -> dict[str, Candidate]:
    """Every law, as overhead + coefficient * term."""
    terms = _bent_terms(series.sizes)
    fits = fit_terms(series, terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])
    scores = fits[SCORE] + _PRICES
    named = zip(
        NAMED,
        fits[:, :, 0].T,
        scores[:, :MILD].min(1).tolist(),
        scores.min(1).tolist(),
        strict=True,
    )
    laws = {law: Candidate(law, series, Curve.of(fit), 0.0, *both) for law, fit, *both in named}
    for law, family in ((POWER, powers(series)), (EXPONENTIAL, _exponentials(series))):
        rate, curve = family.best()
        implausible = law == POWER and rate > HIGHEST_POWER
        score = curve.score + PRICES[law] * (1 + implausible)
        laws[law] = Candidate(law, series, curve, rate, score, score)
    return laws


def powers(series: Series) -> Family:
    x = np.log(series.sizes / series.sizes[-1])
    return Family(series, x, 0.01, min(40, 300 / -x[0]))


def _exponentials(series: Series) -> Family:
    """From a term that grows e**2-fold: any less is a straight line."""
    x = series.sizes - series.sizes[-1]
    return Family(series, x, 2 / -x[0], 300 / -x[0])


def _bent_terms(n: Floats) -> Floats:
    """Sizes by named laws by bends, of which the first is none."""
    plain = named_terms(n)
    x = np.log(n / n[0])
    along = (x * ((len(_BENDS) - 1) / x[-1]) + 0.5).astype(int)
    caches = np.exp(x[-1] * _BENDS[along])[:, None]
    lower = plain[:, _LOWER_COLUMNS]
    lower *= plain[0] / np.maximum(lower[0], 1e-300)  # n! underflows
    plain, lower = plain[:, :, None], lower[:, :, None]
    terms = np.concatenate([plain, plain + lower * SHARES, plain * caches], axis=2)
    # Trying every order takes n n! steps, or (n - 1)!, as often as n!.
    terms[:, -1, 1] = terms[:, -1, 0] * n
    terms[:, -1, 2] = terms[:, -1, 0] / n
    return terms
