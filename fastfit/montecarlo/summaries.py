"""The mean, median and standard deviation: of a chunk of samples, and without each value."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from fastfit.states.scale import column_lengths
from fastfit.typing import Floats

SummaryName = Literal["mean", "median", "std"]


class Summary(NamedTuple):
    of_rows: Callable[[Floats], Floats]  # may overwrite them
    without_each: Callable[[Floats], Floats]  # in any order, up to a constant, in time n log n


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


SUMMARIES = {
    "mean": Summary(
        lambda rows: rows.sum(axis=1) / rows.shape[1], lambda values: values / (1 - len(values))
    ),
    "median": Summary(_median, _median_without_each),
    "std": Summary(_std, _std_without_each),
}
