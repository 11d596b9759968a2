"""BCa's acceleration from the leave-one-out statistics."""

from collections.abc import Iterator

import numpy as np

from fastfit.backends import split
from fastfit.montecarlo.resamples import CHUNK
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import run_all
from fastfit.montecarlo.statistic import Statistic
from fastfit.montecarlo.sums import SQUARES, joined, sums_of, without_each
from fastfit.montecarlo.tally import SCALE, pooled, tally
from fastfit.typing import Floats

_FEWEST_GROUPS = 1000  # the acceleration from so many has an error of about 0.0004


def acceleration(statistic: Sample | Statistic, key: int, resamples: int) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), d being the mean of the leave-one-out values less each.

    Efron and Tibshirani, "An Introduction to the Bootstrap" (1993), equation 14.15. Two samples add
    their sums, with d times (n - 1) / n. A row without which there is no statistic has no say.
    """
    if isinstance(statistic, Sample):
        tallies = [pooled(map(tally, _of_line(statistic)))]
    else:
        tallies = list(map(tally, _of_parts(statistic, key, max(resamples, _FEWEST_GROUPS))))
    tallies = [found for found in tallies if found[SCALE] > 0]
    squares = cubes = 0.0
    for size, _, scale, second, third, _ in tallies:
        unit = scale / max(found[SCALE] for found in tallies) * (size - 1) / size
        squares, cubes = squares + size * second * unit**2, cubes - size * third * unit**3
    return float(cubes / (6 * squares**1.5)) if squares > 0 else 0.0


def _of_parts(statistic: Statistic, key: int, groups: int) -> Iterator[Floats]:
    for k in range(len(statistic.parts)):
        if statistic.summary:
            yield (-1) ** k * statistic.summary.without_each(statistic.values[k])
        else:
            yield _of_function(statistic, k, key, groups)


def _of_function(statistic: Statistic, part: int, key: int, groups: int) -> Floats:
    """Leaving out each of n rows takes time n^2, so a long sample loses random groups of rows."""
    n = statistic.parts[part].n
    size = -(-n // groups)
    order = np.random.default_rng([key % 2**64, part]).permutation(n) if size > 1 else slice(None)
    moved = {
        k: v[order] for k, v in enumerate(statistic.values) if statistic.is_paired or k == part
    }
    starts = np.minimum(np.arange(0, n, size), n - size)
    left = np.empty(len(starts))

    def fill(span: slice) -> None:
        is_after = np.arange(n - size) >= starts[span, None]
        left[span] = statistic(
            *[
                np.where(is_after, moved[k][size:], moved[k][:-size])
                if k in moved
                else np.tile(values, (len(is_after), 1))
                for k, values in enumerate(statistic.values)
            ]
        )

    run_all(fill, iter(split(len(left), max(CHUNK // statistic.n, 1))), statistic.is_serial)
    return np.where(np.isinf(left), np.nan, left)


def _of_line(sample: Sample) -> Iterator[Floats]:
    """A block at a time, by subtraction from the sums."""
    for block in range(len(sample.counts)):
        left = without_each(sample.sums, sample.block(block))
        # Subtraction loses the rest beside a row that holds nearly all the spread; few rows can.
        for row in np.flatnonzero((left[SQUARES] < sample.sums[SQUARES] / 64).any(0)).tolist():
            left[:, row : row + 1] = _sums_without(sample, block, row)
        yield sample.statistic(left)


def _sums_without(sample: Sample, block: int, row: int) -> Floats:
    parts = (
        np.delete(sample.block(k), row, axis=1) if k == block else sample.block(k)
        for k in range(len(sample.counts))
    )
    return joined([sums_of(part) for part in parts if part.size])
