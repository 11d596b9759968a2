"""BCa's acceleration from the leave-one-out statistics, in time linear in n."""

import math

import numpy as np

from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.sums import SQUARES, Statistic, joined, sums_of, without_each
from fastfit.montecarlo.tally import pooled, tally
from fastfit.typing import Floats


def acceleration(sample: Sample, statistic: Statistic) -> float:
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
    size, _, _, second, third, _ = pooled(tallies).tolist()
    return float(-third / (6 * math.sqrt(size * second**3))) if second else 0.0


def _sums_without(sample: Sample, block: int, row: int) -> Floats:
    parts = (
        np.delete(sample.block(k), row, axis=1) if k == block else sample.block(k)
        for k in range(len(sample.counts))
    )
    return joined([sums_of(part) for part in parts if part.size])
