"""One time per size, and how far it can be trusted."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from fastfit.complexity.timings import Timings
from fastfit.inputs.checks import check_choice
from fastfit.pickles import versioned
from fastfit.typing import Floats

Case = Literal["best", "average", "worst"]

FEWEST_SIZES = 4
CLEAR = 3  # standard errors that make a difference clear
ODD_SPREADS = 4  # a run is odd this many standard deviations above its size's median...
ODD_FACTOR = 1.25  # ...if it is also this many times as slow
MAD_TO_SIGMA = 1.4826
ROUNDING = 1e-12  # less noise than this comes from rounding the mean of equal runs


@versioned
class Series(NamedTuple):
    sizes: Floats
    times: Floats
    noise: float | None  # relative standard error of a time; None without repeated runs
    confirmed: np.ndarray  # per size: enough runs agree that the time is no accident


def can_be_fitted(timings: Timings) -> bool:
    return len(timings.sizes[(timings.sizes > 0) & timings.resolved]) >= FEWEST_SIZES


def check_arguments(timings: object, case: object, name: str = "timings") -> None:
    if not isinstance(timings, Timings):
        hint = ": pick one of its values" if isinstance(timings, dict) else ""
        raise TypeError(f"{name} must be a Timings, not a {type(timings).__name__}{hint}")
    check_choice(case, "case", get_args(Case))
    if not timings.resolved.any():
        raise ValueError(f"there are no times to judge: {'; '.join(timings.gaps())}")


def series_to_fit(timings: Timings, case: Case) -> Series:
    series = summarize(timings, case)
    if len(series.sizes) < FEWEST_SIZES:
        advice = (
            "; ".join(timings.gaps()) or "measure five or more, over a factor of 100 if you can"
        )
        raise ValueError(
            f"timings has {len(series.sizes)} positive sizes with readings, and a growth law needs "
            f"at least {FEWEST_SIZES}: {advice}"
        )
    return series


def summarize(timings: Timings, case: Case) -> Series:
    """The times of `case`, without size 0, which has no place on a logarithmic axis."""
    check_arguments(timings, case)
    if not timings.best.all():
        # A reading of 0 counts as the least that did show.
        shown = timings.times[timings.times > 0]
        least, resolved = shown.min() if shown.size else 1, timings.resolved
        timings = Timings(timings.sizes[resolved], np.maximum(timings.times[resolved], least))
    sized = slice(int(timings.sizes[0] == 0), None)
    runs, counts = timings.times[sized], timings.instances[sized]
    means = timings.average[sized]
    if case == "average" and (odd := odd_runs(runs, counts)) is not None:
        runs, counts = np.where(odd, np.nan, runs), counts - odd.sum(1)
        means = np.nanmean(runs, axis=1)
    noise = None
    if np.count_nonzero(repeated := counts > 1):
        squares = np.fmax((runs / means[:, None] - 1) ** 2, 0).sum(1)  # fmax makes NaN 0
        # An extreme is about as uncertain as one run; a mean gains from all of them.
        divisors = (counts - 1) * (counts if case == "average" else 2)
        noise = math.sqrt(_median(squares[repeated] / divisors[repeated]))
        noise = noise if noise > ROUNDING else 0.0
    times = means if case == "average" else getattr(timings, case)[sized]
    agreeing = (runs > times[:, None] / 2).sum(1)
    return Series(timings.sizes[sized].astype(float), times, noise, agreeing >= 3)


def odd_runs(runs: Floats, counts: np.ndarray) -> np.ndarray | None:
    """The runs that are far slower than their size's others; None if none is, or that is usual."""
    logs = np.log(runs)
    excess = logs - np.sort(logs)[np.arange(len(logs)), (counts - 1) // 2, None]  # lower median
    if not np.count_nonzero(odd := excess > math.log(ODD_FACTOR)):
        return None
    others = np.abs(excess[np.abs(excess) > 0])
    if 2 * others.size > len(runs):
        odd &= excess > ODD_SPREADS * MAD_TO_SIGMA * _median(others)
    return None if odd[-3:].any(axis=1).all() else odd  # hard instances belong in the average


def _median(values: Floats) -> float:
    """np.median, whose overhead would be a tenth of a whole fit."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
