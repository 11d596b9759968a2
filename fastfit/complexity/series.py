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


def summarize(timings: Timings, case: Case) -> Series:
    """The times of `case`, without size 0, which has no place on a logarithmic axis."""
    check_arguments(timings, case)
    kept = (timings.sizes > 0) & timings.resolved
    if (count := np.count_nonzero(kept)) < FEWEST_SIZES:
        gaps = "; ".join(timings.gaps())
        raise ValueError(
            f"timings has {count} positive sizes with readings, and a growth law needs at least "
            f"{FEWEST_SIZES}: {gaps or 'measure five or more, over a factor of 100 if you can'}"
        )
    runs = np.maximum(timings.times[kept], least_shown(timings))
    counts = timings.instances[kept]
    if case == "average" and (odd := odd_runs(runs, counts)) is not None:
        runs, counts = np.where(odd, np.nan, runs), counts - odd.sum(1)
    means = np.fmax(runs, 0).sum(1) / counts  # fmax makes NaN 0
    noise = None
    if np.count_nonzero(repeated := counts > 1):
        squares = np.fmax((runs / means[:, None] - 1) ** 2, 0).sum(1)
        # An extreme is about as uncertain as one run; a mean gains from all of them.
        divisors = (counts - 1) * (counts if case == "average" else 2)
        noise = math.sqrt(_median(squares[repeated] / divisors[repeated]))
        noise = noise if noise > ROUNDING else 0.0
    times = means if case == "average" else (np.fmin if case == "best" else np.fmax).reduce(runs, 1)
    agreeing = (runs > times[:, None] / 2).sum(1)
    return Series(timings.sizes[kept].astype(float), times, noise, agreeing >= 3)


def least_shown(timings: Timings) -> float:
    """What a reading of 0 counts as."""
    shown = timings.times[timings.times > 0]
    return float(shown.min()) if shown.size else 1.0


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
