"""BCa's acceleration from the leave-one-out statistics, in time linear in n."""

import math

import numpy as np

from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.sums import FIELDS, SQUARES, joined, sums_of
from fastfit.montecarlo.tally import MEAN, pooled, tally_series


def acceleration(sample: Sample, statistic: str) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), d being the mean of the leave-one-out values less each.

    Efron and Tibshirani, "An Introduction to the Bootstrap" (1993), equation 14.15. A row without
    which the statistic does not exist has no say.
    """
    kernels, tallies = sample.kernels, []
    for block, rows in enumerate(sample.counts):
        left = np.empty((FIELDS, rows))
        # Subtraction loses the rest beside a row that holds nearly all the spread; few rows can.
        if kernels.leave_each_out(sample.block(block), sample.sums, left):
            for row in np.flatnonzero((left[SQUARES] < sample.sums[SQUARES] / 64).any(0)).tolist():
                left[:, row : row + 1] = _sums_without(sample, block, row)
        values = sample.statistic(statistic, left)
        found = tally_series(kernels, values)
        if not math.isnan(found.item(MEAN)):
            tallies.append(found)
        elif (values := values[~np.isnan(values)]).size:
            tallies.append(tally_series(kernels, values))
    if not tallies:
        return 0.0
    size, _, _, second, third, _ = pooled(tallies).ravel().tolist()
    return float(-third / (6 * math.sqrt(size * second**3))) if second else 0.0


def _sums_without(sample: Sample, block: int, row: int) -> np.ndarray:
    parts = (
        np.delete(sample.block(k), row, axis=1) if k == block else sample.block(k)
        for k in range(len(sample.counts))
    )
    return joined(sums_of(sample.kernels, part) for part in parts if part.size)
