"""Name the growth law of a series of timings."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastfit.complexity.candidates import CACHE_POWER, STRENGTHS, Candidate, contest, powers
from fastfit.complexity.laws import EXPONENTIAL, FACTORIAL, NAMED, POWER
from fastfit.complexity.metrics import Metric, Words
from fastfit.complexity.series import Case, Series, summarize
from fastfit.complexity.timings import Timings
from fastfit.results import Result, lazy
from fastfit.typing import Floats

WOBBLE = 0.015  # relative error that every machine adds to a size, and no averaging removes
MARGIN = 7  # in score, by which a conclusive law beats every other: odds of 30 to 1
WORSE = 2.5  # and how many times its mean square error, without bends, every other has
# Relative errors, as root mean squares.
LOOSEST_FIT = 0.15  # beyond the noise, of a conclusive law
LOOSEST_NAME = 0.2  # beyond the free power's, of any law that is named
CLOSE = 0.1  # beyond the free power's, of a named law that takes its place
# How many times a fit rises.
CREEP = 1.25  # a constant creeps up this far, as its numbers and tables get larger
FLAT = 1.1  # any less casts no doubt on a constant


class Growth(Result):
    """The law that fits best: time = overhead + coefficient * law(n).

    `conclusive` is False when the data cannot separate two laws or none fits; `reason` then says
    which. `ranking` lists the laws, best first. `exponent` and its 95% `exponent_interval` belong
    to overhead + a * n**k, whatever the law. `base` is None unless the law is exponential.
    `error` is the fit's root-mean-square relative error. Logarithms in laws are to base 2.
    `dropped` repeats that of the timings, or is None: the law does not vouch for those sizes.
    Where `metric` is "memory", overhead, coefficient and predictions are in bytes.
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
        "metric",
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
    metric: Metric = "time"
    _slope: float | None = None  # the power of n that a named polynomial law amounts to
    _winner: Candidate
    _power: Candidate

    @lazy
    def exponent_interval(self) -> tuple[float, float]:
        """The powers that the data allow, by profile likelihood; (0, inf) if nothing grows.

        A law is named only if, with a mild bend, it does about as well as the best power. So the
        data allow its own power too, and the interval reaches that.
        """
        from scipy.special import stdtrit

        if self.law == "1":
            return 0.0, math.inf
        m = len(self._power.series.sizes)
        t = stdtrit(m - 3, 0.975)
        allowed = self._power.curve.score + m * math.log1p(t**2 / (m - 3))
        low, high = powers(self._power.series).interval(self._power.rate, allowed)
        return (
            (low, high) if self._slope is None else (min(low, self._slope), max(high, self._slope))
        )

    @property
    def verdict(self) -> str:
        """The law in a few words, such as "n^1.58" or "n log n (inconclusive)"."""
        text = f"n^{self.exponent:.2f}" if self.law == POWER else self.law
        if self.base is not None:
            text += f", base {self.base:#.{3 if self.base > 1.1 else 7}g}"
        return text if self.conclusive else f"{text} (inconclusive)"

    @np.errstate(over="ignore")
    def predict(self, n: ArrayLike) -> Floats:
        """The fitted time, or peak memory, at size `n`."""
        sizes = np.asarray(n, dtype=np.float64)
        if (negative := sizes[sizes < 0]).size:
            raise ValueError(f"n must not be negative, but holds {negative[0]:g}")
        return self.overhead + self._winner.growing_part(sizes)


@np.errstate(over="ignore")
def fit(timings: Timings, *, case: Case = "average") -> Growth:
    """Name the growth law of run times, or of peaks of memory.

    Parameters
    ----------
    timings : Timings
        Of four sizes or more.
    case : {"average", "best", "worst"}
        Which time of each size counts.

    Returns
    -------
    Growth
        With `law`, `conclusive`, `exponent`, `predict` and more.

    Examples
    --------
    >>> from fastfit import complexity
    >>> sizes = [10, 30, 100, 300, 1000]
    >>> timings = complexity.Timings(sizes, [[1e-8 * n**2] for n in sizes])
    >>> growth = complexity.fit(timings)
    >>> print(growth.law, round(growth.predict(10_000), 2))
    n^2 1.0
    """
    series = summarize(timings, case)
    if series.noise is not None:
        series = series._replace(noise=math.hypot(series.noise, WOBBLE))
    laws = contest(series)
    power = laws[POWER]
    ranked = sorted(laws.values(), key=lambda each: each.score)
    winner = next((each for each in ranked if _deserves_name(each, laws)), power)
    law = winner.law
    reason = _doubt(winner, ranked, timings.words)
    # Every term is 1 at n = 1, and an exponential at n = 0, where it may underflow.
    coefficient = winner.growing_part(np.asarray(law != EXPONENTIAL, np.float64))
    residuals = winner.curve.residuals
    return Growth(
        law=law,
        conclusive=reason is None,
        reason=reason,
        ranking=(law, *(each.law for each in ranked if each is not winner)),
        overhead=np.float64(winner.curve.overhead),
        coefficient=coefficient if coefficient or law == "1" else np.float64(np.nan),
        exponent=np.float64(0 if law == "1" else power.rate),
        base=np.exp(winner.rate) if law == EXPONENTIAL else None,
        error=np.sqrt(residuals.dot(residuals) / len(residuals)),
        case=case,
        metric=timings.metric,
        dropped=timings.dropped or None,
        _slope=_slope(law, series),
        _winner=winner,
        _power=power,
    )


def fits_well(candidate: Candidate) -> bool:
    return candidate.misfit < (candidate.series.noise or 0) ** 2 + LOOSEST_FIT**2


def _slope(law: str, series: Series) -> float | None:
    return NAMED[law].slope(series.sizes) if law in NAMED and law != FACTORIAL else None


def _grows(candidate: Candidate) -> bool:
    """Whether the fit rises by more than a constant creeps, or than noise lifts it."""
    n = candidate.series.sizes
    creep = min(CREEP, (n.item(-1) / n.item(0)) ** STRENGTHS.item(0))
    return candidate.rise > creep * math.exp(candidate.curve.scale)


def _deserves_name(candidate: Candidate, laws: dict[str, Candidate]) -> bool:
    """Whether a law shows in the data, and predicts them without its bend."""
    power = laws[POWER]
    # Any steep law fits a flat series with one high end, so it must show a size earlier too.
    is_early = candidate.fitted(-2) >= min(FLAT, candidate.rise**0.25) * candidate.fitted(0)
    if candidate.law != "1" and not (is_early and _grows(candidate)):
        return False
    if candidate.law == "1" and not _grows(power):
        return True
    if candidate.law == POWER:
        return all(laws[law].misfit > candidate.misfit + CLOSE**2 for law in NAMED)
    return candidate.misfit < power.misfit + LOOSEST_NAME**2


def _doubt(best: Candidate, ranked: list[Candidate], words: Words) -> str | None:
    """Why `best` is not conclusive, or None."""
    if not fits_well(best):
        return f"no law fits well: the best is off by {math.sqrt(best.misfit):.0%}"
    for rival in ranked:
        if rival is not best and _casts_doubt(rival, best):
            return f"{rival.law} fits about as well"
    if best.law == POWER:
        for law, term in NAMED.items():
            if not term.logs and 0 < best.rate - term.power < CACHE_POWER:
                return f"{words.bends} can bend {law} into n^{best.rate:.2f}"
    if best.law == "1" and best.series.sizes[-1] < best.series.sizes[0] ** CREEP:
        return "the sizes are too close for log n to show"
    return None


def _casts_doubt(rival: Candidate, best: Candidate) -> bool:
    """Whether a rival comes close with a bend, or without, and is truly another law."""
    close = rival.least_score < best.score + MARGIN
    if best.law == "1":
        creeps = rival.law in ("log n", POWER) and rival.score > best.score
        return close and rival.rise > (CREEP if creeps else FLAT)
    if not close and rival.misfit > WORSE * best.misfit:
        return False
    slope = _slope(best.law, best.series)
    return rival.law != POWER or slope is None or abs(rival.rate - slope) > CACHE_POWER
