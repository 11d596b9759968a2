"""One time per size, and how far it can be trusted."""

from typing import NamedTuple

import numpy as np

from fastfit.complexity.timings import Floats, Timings

CASES = ("best", "average", "worst")
FEWEST_SIZES = 4
CLEAR = 3  # standard errors that make a difference clear
ODD_SPREADS = 4  # a run is odd this many standard deviations above its size's median...
ODD_FACTOR = 1.25  # ...if it is also this many times as slow
MAD_TO_SIGMA = 1.4826


class Series(NamedTuple):
    sizes: Floats
    times: Floats
    noise: float | None  # relative standard error of a time; None without repeated runs
    confirmed: np.ndarray  # per size: enough runs agree that the time is no accident


def can_be_fitted(timings: Timings) -> bool:
    return len(summarize(timings, "best").sizes) >= FEWEST_SIZES


def series_to_fit(timings: Timings, case: str) -> Series:
    series = summarize(timings, case)
    if len(series.sizes) < FEWEST_SIZES:
        raise ValueError(
            f"timings has {len(series.sizes)} positive sizes, and a growth law needs at least "
            f"{FEWEST_SIZES}: time five or more, the largest 100 times the smallest if you can"
        )
    return series


def summarize(timings: Timings, case: str) -> Series:
    """The times of `case`, without size 0, which has no place on a logarithmic axis."""
    if not isinstance(timings, Timings):
        hint = ": pick one of its values" if isinstance(timings, dict) else ""
        raise TypeError(f"timings must be a Timings, not a {type(timings).__name__}{hint}")
    if case not in CASES:
        raise ValueError(f"case must be one of {', '.join(CASES)}, not {case!r}")
    positive = timings.sizes > 0
    runs = timings.times[positive]
    if case == "average":
        runs = _without_odd_runs(runs)
    counts = np.count_nonzero(~np.isnan(runs), axis=1)
    means = np.nanmean(runs, axis=1)
    noise = None
    if (repeated := counts > 1).any():
        variances = np.nanvar(runs[repeated] / means[repeated, None], axis=1, ddof=1)
        # An extreme is about as uncertain as one run; a mean gains from all of them.
        variances /= counts[repeated] if case == "average" else 2
        noise = float(np.sqrt(np.median(variances)))
    times = means if case == "average" else getattr(timings, case)[positive]
    agreeing = np.count_nonzero(runs > times[:, None] / 2, axis=1)
    return Series(timings.sizes[positive].astype(float), times, noise, agreeing >= 3)


def _without_odd_runs(runs: Floats) -> Floats:
    """Blank the runs that are far slower than their size's others, unless that is the rule."""
    if runs.shape[1] < 2 or not len(runs):
        return runs
    logs = np.log(runs)
    excess = logs - np.nanquantile(logs, 0.5, axis=1, keepdims=True, method="lower")
    others = np.abs(excess[np.abs(excess) > 0])
    spread = MAD_TO_SIGMA * np.median(others) if 2 * others.size > len(runs) else 0
    odd = excess > max(ODD_SPREADS * spread, np.log(ODD_FACTOR))
    if odd[-3:].any(axis=1).all():  # hard instances, which belong in the average
        return runs
    return np.where(odd, np.nan, runs)
