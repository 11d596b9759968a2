"""Compare two implementations, or two versions of one."""

import math
from typing import Literal

import numpy as np

from fastfit.complexity.curves import USUAL_NOISE
from fastfit.complexity.series import CLEAR, Case, Series, summarize
from fastfit.complexity.timings import Floats, Timings
from fastfit.results import Result


class Comparison(Result):
    """`ratio` is a's time over b's at each of `sizes`: above 1, b is faster.

    `crossover` is the size at which the lead last changes hands, or None. `faster` is "a" or "b",
    whichever leads at the largest size with a clear lead, or None if noise hides every lead.
    `dropped` holds the sizes that either lacks runs of, or is None.
    """

    _shown = ("sizes", "ratio", "crossover", "faster", "dropped")

    sizes: Floats
    ratio: Floats
    crossover: np.float64 | None
    faster: Literal["a", "b"] | None
    dropped: tuple[float, ...] | None = None


def compare(a: Timings, b: Timings, *, case: Case = "average") -> Comparison:
    """Compare over the range that both cover, interpolating a size that only one of them has."""
    first, second = summarize(a, case), summarize(b, case)
    sizes = np.union1d(first.sizes, second.sizes)
    for series in (first, second):
        sizes = sizes[sizes >= series.sizes.min(initial=np.inf)]
        sizes = sizes[sizes <= series.sizes.max(initial=0)]
    if not len(sizes):
        raise ValueError(
            f"a covers the sizes {a.sizes[0]} to {a.sizes[-1]} and b {b.sizes[0]} to "
            f"{b.sizes[-1]}: time both over a common range"
        )
    lead = _log_times(first, sizes) - _log_times(second, sizes)
    noise = math.hypot(*(USUAL_NOISE if s.noise is None else s.noise for s in (first, second)))
    clear = lead[np.abs(lead) > CLEAR * noise + 1e-12]

    crossover = faster = None
    if len(clear):
        faster = "b" if clear[-1] > 0 else "a"
        ahead = lead * np.sign(clear[-1])
        if (clear * clear[-1] < 0).any():
            end = np.flatnonzero(lead == clear[-1])[-1]
            i = np.flatnonzero(ahead[:end] < 0)[-1]
            crossover = np.exp(np.interp(0, ahead[i : i + 2], np.log(sizes[i : i + 2])))
    dropped = tuple(sorted({*a.dropped, *b.dropped})) or None
    return Comparison(
        sizes=sizes, ratio=np.exp(lead), crossover=crossover, faster=faster, dropped=dropped
    )


def _log_times(series: Series, sizes: Floats) -> Floats:
    return np.asarray(np.interp(np.log(sizes), np.log(series.sizes), np.log(series.times)))
