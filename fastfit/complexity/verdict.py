"""Name the growth law of a series of timings."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastfit.complexity.candidates import Candidate, contest, powers
from fastfit.complexity.doubts import doubt, fitting_as_well
from fastfit.complexity.laws import EXPONENTIAL, NAMED, POWER
from fastfit.complexity.series import Case, series_to_fit
from fastfit.complexity.timings import Floats, Timings
from fastfit.results import Result, lazy

NEIGHBOUR = 0.25  # a named law this near a free power takes its place, if it fits about as well


class Growth(Result):
    """The law that fits best: time = overhead + coefficient * law(n).

    `conclusive` is False when the data cannot separate two laws or none fits; `reason` then says
    which. `ranking` lists the laws, best first. `exponent` and its 95% `exponent_interval` belong
    to overhead + a * n**k, whatever the law. `base` is None unless the law is exponential.
    `error` is the fit's root-mean-square relative error. Logarithms in laws are to base 2.
    `dropped` repeats that of the timings, or is None: the law does not vouch for those sizes.
    """

    _shown = (
        "law",
        "conclusive",
        "reason",
        "ranking",
        "overhead",
        "coefficient",
        "exponent",
        "exponent_interval",
        "base",
        "error",
        "case",
        "dropped",
    )

    law: str
    conclusive: bool
    reason: str | None
    ranking: tuple[str, ...]
    overhead: np.float64
    coefficient: np.float64
    exponent: np.float64
    base: np.float64 | None
    error: np.float64
    case: Case
    dropped: tuple[float, ...] | None = None
    _winner: Candidate
    _power: Candidate

    @lazy
    def exponent_interval(self) -> tuple[float, float]:
        """The powers that the data allow, by profile likelihood; (0, inf) if nothing grows."""
        from scipy.special import stdtrit

        if self.law == "1":
            return 0.0, math.inf
        m = len(self._power.series.sizes)
        t = stdtrit(m - 3, 0.975)
        allowed = self._power.curve.score + m * math.log1p(t**2 / (m - 3))
        return powers(self._power.series).interval(self._power.rate, allowed)

    @property
    def verdict(self) -> str:
        """The law in a few words, such as "n^1.58" or "n log n (inconclusive)"."""
        text = f"n^{self.exponent:.2f}" if self.law == POWER else self.law
        if self.base is not None:
            text += f", base {self.base:#.{3 if self.base > 1.1 else 7}g}"
        return text if self.conclusive else f"{text} (inconclusive)"

    def predict(self, n: ArrayLike) -> Floats:
        """The fitted time at size `n`."""
        sizes = np.asarray(n, dtype=np.float64)
        if (negative := sizes[sizes < 0]).size:
            raise ValueError(f"n must not be negative, but holds {negative[0]:g}")
        with np.errstate(over="ignore"):
            return self.overhead + self._winner.growing_part(sizes)


def fit(timings: Timings, *, case: Case = "average") -> Growth:
    """The growth law of the "best", "average" or "worst" times. Needs four sizes or more."""
    fits, ranked, rivals = contest(series_to_fit(timings, case))
    if (best := ranked[0]).law == POWER:
        for rival in fitting_as_well(rivals, best):
            if rival.law in NAMED and abs(NAMED[rival.law].power - best.rate) < NEIGHBOUR:
                ranked, rivals = [rival, *ranked], [best]
                break
    law = ranked[0].law
    winner = fits[law]
    reason = doubt(ranked[0], winner, rivals)
    others = sorted(fits.values(), key=lambda each: each.score)
    # Every term is 1 at n = 1, and an exponential at n = 0, where it may underflow.
    coefficient = winner.growing_part(np.asarray(law != EXPONENTIAL, np.float64))
    residuals = winner.curve.residuals
    return Growth(
        law=law,
        conclusive=reason is None,
        reason=reason,
        ranking=tuple(dict.fromkeys(each.law for each in ranked + others)),
        overhead=np.float64(winner.curve.overhead),
        coefficient=coefficient if coefficient or law == "1" else np.float64(np.nan),
        exponent=np.float64(0 if law == "1" else fits[POWER].rate),
        base=np.exp(winner.rate) if law == EXPONENTIAL else None,
        error=np.sqrt(residuals.dot(residuals) / len(residuals)),
        case=case,
        dropped=timings.dropped or None,
        _winner=winner,
        _power=fits[POWER],
    )
