"""Fail a build when run time clearly grows faster than a law allows."""

import math
from itertools import zip_longest

import numpy as np

from fastfit.complexity.candidates import HIGHEST_POWER
from fastfit.complexity.curves import USUAL_NOISE
from fastfit.complexity.doubts import CACHE_POWER, CACHE_STEP, CACHE_STEP_SUBLINEAR, fits_well
from fastfit.complexity.laws import EXPONENTIAL, POWER, Term, parse_law
from fastfit.complexity.series import CLEAR, Case, Series, series_to_fit
from fastfit.complexity.timings import Floats, Timings
from fastfit.complexity.verdict import Growth, fit

# How far caches may raise the time per unit of work: the wider the range of sizes, the more
# levels of memory it crosses.
LEAST_SPARE = 3
MOST_SPARE = 16
SUBLINEAR_SPARE = 1.7  # times as much again
ACCIDENT = 15  # how many times too slow a disturbed run may be
NARROWEST = 8  # largest size over smallest: any less, and an extra factor of n could pass
NARROWEST_EXPONENTIAL = 2


def assert_at_most(timings: Timings, law: str, *, case: Case = "average") -> None:
    """Raise AssertionError if the times clearly grow faster than `law`.

    `law` is a named law or another power, such as "n^1.5"; "n^k" allows every polynomial. Short
    of a violation, sizes that were dropped, or too few or too close to show one, raise ValueError.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    bound = parse_law(law)
    series = series_to_fit(timings, case)
    growth = fit(timings, case=case)
    evidence = None
    if isinstance(bound, Term):
        evidence = _outgrown(series, bound, law) or _higher_power(growth, bound)
    elif bound == POWER and growth.law == EXPONENTIAL:
        rising = growth._winner.rise > CACHE_STEP
        if growth.conclusive or (rising and growth.exponent_interval[0] > HIGHEST_POWER):
            evidence = "no plausible power of n fits"
    if evidence:
        raise AssertionError(_report(series, growth, bound, law, evidence))
    if timings.dropped:
        raise ValueError(
            f"{timings.gaps()[0]}, which may hide growth faster than {law}: "
            "mend those runs, raise the budget, or leave those sizes out of the experiment"
        )
    if isinstance(bound, Term) and _ends_in_a_leap(series, bound):
        raise ValueError(
            f"the time leaps beyond {law} at the largest size, {series.sizes[-1]:.15g}, with too "
            "few runs to rule out an accident: time it three times, or add a larger size"
        )
    smallest, largest = series.sizes[[0, -1]]
    narrowest = NARROWEST if isinstance(bound, Term) else NARROWEST_EXPONENTIAL
    if largest < narrowest * smallest:
        raise ValueError(
            f"the sizes, {smallest:.15g} to {largest:.15g}, are too close to show growth faster "
            f"than {law}: make the largest at least {narrowest} times the smallest"
        )


def _beyond_spare(series: Series, bound: Term, end: int, factor: float | None = None) -> Floats:
    """The log of how much more time / law rose than noise and caches explain, from each size on."""
    n = series.sizes
    per_unit = np.log(series.times / bound.at(n))
    noise = math.sqrt(2) * (2 * USUAL_NOISE if series.noise is None else series.noise)
    if factor is None:
        factor = np.clip((n[-1] / n[0]) ** CACHE_POWER, LEAST_SPARE, MOST_SPARE)
        factor *= SUBLINEAR_SPARE if bound.power < 0.5 else 1
    spare = np.maximum(math.log(factor), CACHE_POWER * np.log(n[end] / n[:end]))
    return np.asarray(per_unit[end] - per_unit[:end] - spare - CLEAR * noise)


def _ends_in_a_leap(series: Series, bound: Term) -> bool:
    before, last = (series.times / bound.at(series.sizes))[-2:]
    return bool(last > ACCIDENT * before and _beyond_spare(series, bound, -1).max() > 0)


def _outgrown(series: Series, bound: Term, law: str) -> str | None:
    """Evidence that needs no model: time / law rises too far, and too steeply, up to the end."""
    n = series.sizes
    beyond = _beyond_spare(series, bound, -1)
    # A time that few runs confirm may be an accident, so the size before must lean the same way.
    if beyond.max() <= 0 or not (
        series.confirmed[-1] or _beyond_spare(series, bound, -2, 1).max() > 0
    ):
        return None
    start = int(beyond.argmax())
    return (
        f"from n = {n[start]:.15g} to {n[-1]:.15g} the time grew "
        f"{series.times[-1] / series.times[start]:,.1f}-fold, "
        f"where {law} allows {bound.at(n)[-1] / bound.at(n)[start]:,.1f}-fold"
    )


def _higher_power(growth: Growth, bound: Term) -> str | None:
    """Evidence that sees through a large overhead: a power well above the bound fits."""
    power = growth._power
    step = CACHE_STEP if bound.power >= 1 else CACHE_STEP_SUBLINEAR
    allowed = bound.slope(power.series.sizes) + CACHE_POWER
    if growth.exponent <= allowed or power.rise < step or not fits_well(power):
        return None
    if (low := growth.exponent_interval[0]) <= allowed:
        return None
    return f"without its overhead, the time grows at least as n^{low:.2f}"


def _report(series: Series, growth: Growth, bound: Term | str, law: str, evidence: str) -> str:
    low, high = growth.exponent_interval
    exponent = f"; exponent {low:.2f} to {high:.2f}" if growth.base is None else ""
    relative = [f"time / {law}"] if isinstance(bound, Term) else []
    if isinstance(bound, Term):
        per_unit = series.times / bound.at(series.sizes)
        relative += [f"{each:,.2f}" for each in per_unit / per_unit.min()]
    rows = zip_longest(
        ["n", *(f"{n:.15g}" for n in series.sizes)],
        ["time", *(f"{time:.3g}" for time in series.times)],
        relative,
        fillvalue="",
    )
    return "\n".join(
        [
            f"the {growth.case} time grows faster than {law}: {evidence}",
            f"best fit: {growth.verdict}{exponent}",
            *(f"{n:>12}{time:>12}{ratio:>18}".rstrip() for n, time, ratio in rows),
        ]
    )
