"""Fail a build when run time clearly grows faster than a law allows."""

import math

import numpy as np

from fastfit.complexity.candidates import CACHE_POWER, HIGHEST_POWER
from fastfit.complexity.curves import USUAL_NOISE
from fastfit.complexity.laws import EXPONENTIAL, FACTORIAL, POWER, Term, parse_law
from fastfit.complexity.series import CLEAR, Case, Series, summarize
from fastfit.complexity.timings import Timings
from fastfit.complexity.verdict import Growth, fit, fits_well
from fastfit.typing import Floats

# How far caches may raise the time per unit of work: the wider the range of sizes, the more
# levels of memory it crosses.
LEAST_SPARE = 3
MOST_SPARE = 16
SUBLINEAR_SPARE = 1.7  # times as much again
CACHE_STEP = 6  # how far they may raise a time that overhead dominates
# In a handful of steps one miss outweighs all the work: it rises further, and as a higher power.
SUBLINEAR_STEP = 20
SUBLINEAR_POWER = 0.75
ACCIDENT = 15  # how many times too slow a disturbed run may be
NARROWEST = 8  # largest size over smallest: any less, and an extra factor of n could pass
NARROWEST_FAMILY = 2  # the same for n^k and exponential
SHORTEST_SPAN = 5  # largest size less smallest: any less, and 3^n could pass for 2^n


def assert_at_most(timings: Timings, law: str, *, case: Case = "average") -> None:
    """Raise AssertionError if the times, or peaks of memory, clearly grow faster than `law`.

    `law` is a named law, another power such as "n^1.5", or has a base, as "2^n"; "n^k" allows every
    polynomial. Short of a violation, sizes that were dropped, or too few or too close to show one,
    raise ValueError.

    Examples
    --------
    >>> from fastfit import complexity
    >>> sizes = [10, 30, 100, 300, 1000]
    >>> timings = complexity.Timings(sizes, [[1e-8 * n**2] for n in sizes])
    >>> complexity.assert_at_most(timings, "n^2")
    >>> complexity.assert_at_most(timings, "n log n")
    Traceback (most recent call last):
    AssertionError: the average time grows faster than n log n: ...
    """
    __tracebackhide__ = True  # pytest then points at the caller
    bound = parse_law(law)
    series = summarize(timings, case)
    growth = fit(timings, case=case)
    noun = timings.words.noun
    if isinstance(bound, Term):
        evidence = _outgrown(series, bound, law, noun) or _higher_power(growth, bound, noun)
    else:
        evidence = _higher_family(growth, bound)
    if evidence:
        text = f"the {case} {noun} grows faster than {law}: {evidence}\nbest fit: {growth.verdict}"
        if growth.law not in (EXPONENTIAL, FACTORIAL):
            text += "; exponent {:.2f} to {:.2f}".format(*growth.exponent_interval)
        raise AssertionError(f"{text}\n{_table(series, bound, law, noun)}")
    if timings.dropped:
        raise ValueError(
            f"{timings.gaps()[0]}, which may hide growth faster than {law}: "
            "mend those runs, raise the budget, or leave those sizes out of the experiment"
        )
    smallest, largest = series.sizes[[0, -1]]
    if largest < timings.sizes[-1]:
        raise ValueError(
            f"every time at the largest size, {timings.sizes[-1]:.15g}, is 0, unlike those at "
            f"{largest:.15g}: check that those runs did their work"
        )
    if isinstance(bound, Term) and _ends_in_a_leap(series, bound):
        raise ValueError(
            f"the {noun} leaps beyond {law} at the largest size, {largest:.15g}, with too few "
            "runs to rule out an accident: measure it three times, or add a larger size"
        )
    if not isinstance(bound, Term):
        needed = NARROWEST_FAMILY * smallest
    else:
        needed = NARROWEST * smallest if bound.is_polynomial else smallest + SHORTEST_SPAN
    if largest < needed:
        raise ValueError(
            f"the sizes, {smallest:.15g} to {largest:.15g}, are too close to show growth faster "
            f"than {law}: make the largest at least {needed:.15g}"
        )


def _log_per_unit(series: Series, bound: Term) -> Floats:
    return np.log(series.times) - bound.log_at(series.sizes)


def _beyond_spare(series: Series, bound: Term, end: int, factor: float | None = None) -> Floats:
    """The log of how much more time / law rose than noise and caches explain, from each size on."""
    n, per_unit = series.sizes, _log_per_unit(series, bound)
    noise = math.sqrt(2) * (2 * USUAL_NOISE if series.noise is None else series.noise)
    if factor is None:
        # The data of an exponential algorithm may grow as its work does.
        data = np.log(n) if bound.is_polynomial else bound.log_at(n)
        rise = min(CACHE_POWER * (data[-1] - data[0]), math.log(MOST_SPARE))
        factor = max(math.exp(rise), LEAST_SPARE)
        factor *= SUBLINEAR_SPARE if bound.is_polynomial and bound.power < 0.5 else 1
    spare = np.maximum(math.log(factor), CACHE_POWER * np.log(n[end] / n[:end]))
    return np.asarray(per_unit[end] - per_unit[:end] - spare - CLEAR * noise)


def _ends_in_a_leap(series: Series, bound: Term) -> bool:
    before, last = _log_per_unit(series, bound)[-2:]
    return bool(last - before > math.log(ACCIDENT) and _beyond_spare(series, bound, -1).max() > 0)


def _outgrown(series: Series, bound: Term, law: str, noun: str) -> str | None:
    """Evidence that needs no model: time / law rises too far, and too steeply, up to the end."""
    n = series.sizes
    beyond = _beyond_spare(series, bound, -1)
    # A time that few runs confirm may be an accident, so the size before must lean the same way.
    if beyond.max() <= 0 or not (
        series.confirmed[-1] or _beyond_spare(series, bound, -2, 1).max() > 0
    ):
        return None
    start, work = int(beyond.argmax()), bound.log_at(n)
    return (
        f"from n = {n[start]:.15g} to {n[-1]:.15g} the {noun} grew "
        f"{series.times[-1] / series.times[start]:,.1f}-fold, "
        f"where {law} allows {math.exp(work[-1] - work[start]):,.1f}-fold"
    )


def _higher_power(growth: Growth, bound: Term, noun: str) -> str | None:
    """Evidence that sees through a large overhead: a power well above the bound fits."""
    power = growth._power
    step = CACHE_STEP if bound.power >= 1 else SUBLINEAR_STEP
    allowed = max(bound.slope(power.series.sizes) + CACHE_POWER, SUBLINEAR_POWER)
    if not bound.is_polynomial or power.rise < step or not fits_well(power):
        return None
    if growth.exponent <= allowed or (low := growth.exponent_interval[0]) <= allowed:
        return None
    return f"without its overhead, the {noun} grows at least as n^{low:.2f}"


def _higher_family(growth: Growth, bound: str) -> str | None:
    """Evidence against every power, or against every base."""
    if bound == POWER and growth.law in (EXPONENTIAL, FACTORIAL):
        rising = growth._winner.rise > CACHE_STEP
        if growth.conclusive or (rising and growth.exponent_interval[0] > HIGHEST_POWER):
            return "no plausible power of n fits"
    return "no base fits" if growth.law == FACTORIAL and growth.conclusive else None


def _table(series: Series, bound: Term | str, law: str, noun: str) -> str:
    columns = [
        ["n", *(f"{n:.15g}" for n in series.sizes)],
        [noun, *(f"{time:.3g}" for time in series.times)],
    ]
    if isinstance(bound, Term):
        per_unit = _log_per_unit(series, bound)
        with np.errstate(over="ignore"):
            relative = np.exp(per_unit - per_unit.min())
        columns.append([f"{noun} / {law}", *(f"{each:,.2f}" for each in relative)])
    widths = [max(10, *map(len, column)) + 2 for column in columns]
    return "\n".join("".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True))
