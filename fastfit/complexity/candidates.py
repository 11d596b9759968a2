"""Fit every law to a series, and rank them."""

import math
from typing import NamedTuple

import numpy as np

from fastfit.complexity.curves import Curve, Family, fit_term, fit_terms
from fastfit.complexity.laws import EXPONENTIAL, NAMED, POWER, named_terms
from fastfit.complexity.series import Series
from fastfit.complexity.timings import Floats
from fastfit.pickles import versioned

# What a law must gain in score to pay for its freedom.
PRICE_OF_GROWTH = 4
PRICE_OF_RATE = 5
PRICE_OF_HIDING = 3  # per factor e by which the overhead hides the term more than is usual
USUAL_HIDING = 5  # overhead over term, at the smallest size
MOST_HIDING = 750  # beyond this the price stops rising

NEAR_POWER = 0.15  # a fitted power this close to a named law is that law, bent by the hardware
HIGHEST_POWER = 7  # no algorithm that can be timed has a higher one
FLAT = 1.1  # a curve that rises by less than this factor is constant


@versioned
class Candidate(NamedTuple):
    """A law fitted to a series. Its term is scaled to 1 at the largest size, against overflow."""

    law: str
    series: Series
    curve: Curve
    rate: float = 0.0  # k of n**k, or log(base) of an exponential
    price: float = 0.0

    @property
    def score(self) -> float:
        return self.curve.score + self.price

    def fitted(self, index: int) -> float:
        """The time at one of the sizes."""
        return self.series.times.item(index) * math.exp(-self.curve.residuals.item(index))

    @property
    def rise(self) -> float:
        """How many times the fit grows, without a last size that may be one slow run."""
        return self.fitted(-1 if self.series.confirmed[-1] else -2) / self.fitted(0)

    def growing_part(self, n: Floats) -> Floats:
        """The fitted time at n, less the overhead."""
        largest = self.series.sizes[-1]
        term: Floats
        if self.law == EXPONENTIAL:
            term = np.exp(self.rate * (n - largest))
        elif self.law == POWER:
            term = (n / largest) ** self.rate
        else:
            term = NAMED[self.law].at(n) / NAMED[self.law].at(largest)
        return self.curve.coefficient * term


class Contest(NamedTuple):
    fits: dict[str, Candidate]  # every law, as overhead + coefficient * term
    ranked: list[Candidate]  # those worth naming, best first, some with a lower-order term
    rivals: list[Candidate]  # what the best must clearly beat


def contest(series: Series) -> Contest:
    terms = named_terms(series.sizes)
    named = zip(NAMED, fit_terms(series, terms / terms[-1]).T, strict=True)
    entries = [Candidate(law, series, Curve.of(fit)) for law, fit in named]
    for law, family in ((POWER, powers(series)), (EXPONENTIAL, _exponentials(series))):
        rate, curve = family.best()
        entries.append(Candidate(law, series, curve, rate))
    fits = {each.law: each._replace(price=_price(each)) for each in entries}

    worthy = [each for each in fits.values() if _stands_alone(each)] + _mixtures(series)
    worthy.sort(key=lambda each: each.score)
    best = worthy[0].law
    if best == "1":
        return Contest(fits, worthy, [_pure_logarithm(series)])
    # A mixture can imitate the named law just below it, so it only contests a free rate.
    plain = [each for each in worthy if each is fits[each.law] or best not in NAMED]
    return Contest(fits, worthy, [each for each in plain if each.law != best])


def powers(series: Series) -> Family:
    x = np.log(series.sizes / series.sizes[-1])
    return Family(series, x, 0.01, min(40, 300 / -x[0]))


def _exponentials(series: Series) -> Family:
    x = series.sizes - series.sizes[-1]
    return Family(series, x, 0.5 / -x[0], 300 / -x[0])


def _price(candidate: Candidate) -> float:
    if candidate.law == "1":
        return 0
    # Any steep law fits a flat series with one high end. Believe it only on good evidence.
    overhead, first = candidate.curve.overhead, candidate.fitted(0) - candidate.curve.overhead
    hiding = overhead / first if overhead < MOST_HIDING * first else MOST_HIDING
    excess = math.log(max(1, hiding / USUAL_HIDING))
    return PRICE_OF_GROWTH + PRICE_OF_RATE * (candidate.law not in NAMED) + PRICE_OF_HIDING * excess


def _stands_alone(candidate: Candidate) -> bool:
    """Whether a law says something that no simpler one does."""
    if candidate.law == "1":
        return True
    if math.isinf(candidate.score) or candidate.fitted(-1) < FLAT * candidate.fitted(0):
        return False
    if candidate.law != POWER:
        return True
    gap = min(abs(candidate.rate - term.slope(candidate.series.sizes)) for term in NAMED.values())
    return gap > NEAR_POWER and candidate.rate < HIGHEST_POWER


def _mixtures(series: Series) -> list[Candidate]:
    """a n**2 + b n and a n**3 + b n**2, which pass for odd powers at small sizes."""
    n = series.sizes / series.sizes[-1]
    mixtures = []
    for law in ("n^2", "n^3"):
        reduced = series._replace(times=series.times / n ** (NAMED[law].power - 1))
        curve = fit_term(reduced, n)
        if curve.coefficient > 2 * curve.overhead:  # the leading term does lead
            mixtures.append(Candidate(law, series, curve, price=PRICE_OF_GROWTH))
    return mixtures


def _pure_logarithm(series: Series) -> Candidate:
    """The slowest growth that a constant can rule out: overhead may hide any law."""
    reduced = series._replace(times=series.times / NAMED["log n"].at(series.sizes))
    return Candidate("log n", series, fit_term(reduced, np.ones(len(series.sizes))))
