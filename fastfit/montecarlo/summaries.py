"""The mean, median and standard deviation: of one sample, or that of x less that of y."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.columns import Column
from fastfit.montecarlo.rounding import measured
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.statistic import Statistic
from fastfit.states.scale import column_lengths, scaled, unscaled
from fastfit.typing import Floats, Integers, TimeUnit

SummaryName = Literal["mean", "median", "std"]
_HEADROOM = 960  # as an exponent: within it, no sum leaves the range


class Summary(Statistic):
    """Its values are less a shift, and times a power of two."""

    _is_opaque = False

    def __init__(
        self, samples: list[Sample], name: SummaryName, unit: TimeUnit, shuffled: bool
    ) -> None:
        columns, (of_rows, self._without_each) = (
            [one.series[0].rows() for one in samples],
            _FORMULAS[name],
        )
        values, shift = _shifted(columns, unit)
        if name == "std" and not shuffled:  # each may have an offset of its own
            values = [_shifted([column], unit)[0][0] for column in columns]
        self._shift = 0.0 if name == "std" or samples[1:] else shift
        power = math.frexp(max(one.series[0].largest for one in samples))[1]
        self._exponent = np.array(power - _HEADROOM, np.int32) if abs(power) > _HEADROOM else None
        values = [scaled(one, self._exponent) for one in values]
        self._by_rank = [one.argsort() for one in values if name == "median" and not shuffled]
        self._chunk *= 8 if self._by_rank else 1  # as no resample is built
        of: Callable[..., Floats] = (
            (lambda x, y: of_rows(x) - of_rows(y)) if samples[1:] else of_rows
        )
        super().__init__(samples, values, of)

    def left_out(self, key: int, resamples: int) -> list[Iterable[Floats]]:
        """In any order, up to a constant, and in time n log n."""
        return [[(-1) ** k * self._without_each(values)] for k, values in enumerate(self._values)]

    def in_units(self, values: Floats, is_spread: bool = False) -> Floats:
        values = unscaled(values, self._exponent)
        return values + self._shift if self._shift and not is_spread else values

    def _drawn(self, kernels: Kernels, key: int, first: int, ends: Integers, i: int) -> np.ndarray:
        """For a median only the two middle values, which follow from counts in sorted order."""
        if not self._by_rank:
            return super()._drawn(kernels, key, first, ends, i)
        order, blocks = self._by_rank[i], np.array(self.samples[i].counts)
        ranks, counts = np.empty((ends.shape[1], 2), np.int64), np.empty(len(order), np.float32)
        kernels.resample_middles(key, first, blocks, ends, order, counts, ranks)
        return np.asarray(self._values[i][order[ranks]])


def _shifted(columns: list[Column], unit: TimeUnit) -> tuple[list[Floats], float]:
    """Values within a factor of 2 of each other lose their offset too, as that is exact."""
    values, shift = measured(columns, unit)
    low, high = min(float(one.min()) for one in values), max(float(one.max()) for one in values)
    near = low if high - low <= min(abs(low), abs(high)) else 0.0
    return [np.subtract(one, near, out=one) for one in values], np.add(shift, near).item()


def _median(rows: Floats) -> Floats:
    """NumPy partitions with vector instructions, but only if it is around a single place."""
    half, is_odd = divmod(rows.shape[1], 2)
    if rows.shape[1] == 2:
        return (rows[:, 0] + rows[:, 1]) / 2
    rows.partition(half)
    return rows[:, half] if is_odd else (rows[:, :half].max(axis=1) + rows[:, half]) / 2


def _median_without_each(values: Floats) -> Floats:
    """Without the value of rank i, that of rank k is the next one if i <= k."""
    ordered, n = np.sort(values), len(values)
    below, above = (ordered[k + (np.arange(n) <= k)] for k in ((n - 2) // 2, (n - 1) // 2))
    return np.asarray((below + above) / 2)


def _std(rows: Floats) -> Floats:
    rows -= rows[:, :1].copy()  # exactly 0 for a constant
    rows -= rows.mean(axis=1, keepdims=True)
    return np.asarray(column_lengths(rows.T) / np.sqrt(rows.shape[1] - 1))


@np.errstate(all="ignore")
def _std_without_each(values: Floats) -> Floats:
    gaps, n = values - values.mean(), len(values)
    length = column_lengths(gaps[:, None])
    share = np.maximum(1 - n / (n - 1) * (gaps / length) ** 2, 0)  # of the sum of squares
    return np.asarray(length * np.sqrt(share / (n - 2)))


# Of each row of a chunk, which it may overwrite; and of one sample without each of its values.
_FORMULAS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "mean": (lambda rows: rows.sum(axis=1) / rows.shape[1], lambda x: x / (1 - len(x))),
    "median": (_median, _median_without_each),
    "std": (_std, _std_without_each),
}
