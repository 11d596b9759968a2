"""BCa's acceleration from the leave-one-out statistics, in time linear in n."""

import math
from functools import reduce

import numpy as np

from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.sums import SQUARES, merged, sums_of, without_each
from fastfit.montecarlo.tally import Tally, pooled, tally


def acceleration(sample: Sample, statistic: str) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), d being the mean of the leave-one-out values less each.

    Efron and Tibshirani, "An Introduction to the Bootstrap" (1993), equation 14.15. A row without
    which the statistic does not exist has no say.
    """
    tallies = []
    for block in range(len(sample.counts)):
        left = without_each(sample.sums, sample.block(block))
        # Subtraction loses the rest beside a row that holds nearly all the spread; few rows can.
        for row in np.flatnonzero((left[SQUARES] < sample.sums[SQUARES] / 64).any(0)).tolist():
            left[:, row : row + 1] = _sums_without(sample, block, row)
        values = sample.statistic(statistic, left)
        if (values := values[~np.isnan(values)]).size:
            tallies.append(tally(values))
    if not tallies:
        return 0.0
    found = Tally(*pooled(tallies).tolist())
    return -found.third / (6 * math.sqrt(found.size * found.second**3)) if found.second else 0.0


def _sums_without(sample: Sample, block: int, row: int) -> np.ndarray:
    parts = (
        np.delete(sample.block(k), row, axis=1) if k == block else sample.block(k)
        for k in range(len(sample.counts))
    )
    return reduce(merged, (sums_of(part) for part in parts if part.size))
