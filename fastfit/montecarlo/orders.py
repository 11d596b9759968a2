"""The rearrangements of a permutation test, all of them or random ones; and its p-value."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, combinations, permutations
from typing import NamedTuple

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs.checks import whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import CHUNK, LARGEST_SAMPLE, MOST_REPEATS, resampling_spans
from fastfit.typing import Alternative, Field, Floats, Integers

Chunks = Iterator[tuple[slice, np.ndarray]]  # some of the rearrangements, and their values (m, n)

_TABLED_ROWS = 7  # whose orders come from one table


class Orders:
    """The ways to re-pair one sample of n pairs, or to deal two samples' n values out anew."""

    def __init__(self, samples: list[Sample], n_resamples: float, key: int) -> None:
        self.sizes, self.key, self._asked = [sample.n for sample in samples], key, n_resamples
        self.n = n = whole_number(sum(self.sizes), "the number of rows", 2, LARGEST_SAMPLE)
        if not (isinstance(n_resamples, float) and n_resamples == math.inf):
            n_resamples = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
        # Either is capped where it is more than can be asked for.
        ways = math.comb(n, min(*self.sizes, 30)) if samples[1:] else math.factorial(min(n, 20))
        self.exact, self.count = n_resamples >= ways, int(min(n_resamples, ways))
        # Long pairs have one copy of y, which is shuffled for a block of x at a time.
        self._blocks = [n] if samples[1:] else samples[0].counts

    def reserve(self) -> Floats:
        """A zero for each rearrangement."""
        return reserve((self.count,), f"n_resamples={self._asked:,}", "ask for fewer")

    def tasks(self, values: np.ndarray, chunk: int = CHUNK) -> Iterator[Chunks]:
        """The values rearranged, about `chunk` at a time. A task is built while it is read."""
        rows = max(chunk // self.n, 1)
        if self.exact:
            return iter([self._dealt(values, rows) if self.sizes[1:] else _permuted(values)])
        if self._blocks[1:]:
            return iter([self._shuffled(values, slice(0, self.count), 1)])
        return (self._shuffled(values, span, rows) for span in resampling_spans(self.n, self.count))

    def pvalue(
        self, less: Field | int, greater: Field | int, side: Alternative, lost: int = 0
    ) -> Floats:
        """From the numbers of orders in each tail, and in neither. Among random orders the observed
        one counts as one more, so that p is never 0."""
        tail, extra = less if side == "less" else greater, int(not self.exact)
        count = self.count - lost + extra
        if side == "two-sided":  # twice the smaller tail
            return np.asarray(np.minimum(2 * (np.minimum(less, greater) + extra) / count, 1))
        return np.asarray((tail + extra) / count)

    def _shuffled(self, values: np.ndarray, span: slice, rows: int) -> Chunks:
        """Each shuffle starts from the order that the last one left."""
        kernels, pool = select(self.n * self.count), as_words(values).copy()
        for first in range(span.start, span.stop, rows):
            out, start = np.empty((min(rows, span.stop - first), self.n), np.int64), 0
            for block, size in enumerate(self._blocks):
                into = out[:, start : start + size]
                kernels.shuffle_values(self.key, block, first, pool[start:], into)
                start += size
            yield slice(first, first + len(out)), from_words(out, values.dtype)

    def _dealt(self, values: np.ndarray, rows: int) -> Chunks:
        """Every choice of the smaller sample's values."""
        few = min(self.sizes)
        choices = chain.from_iterable(combinations(range(self.n), few))
        for span in split(self.count, rows):
            count = span.stop - span.start
            chosen = np.fromiter(choices, np.intp, count * few).reshape(count, few)
            is_y = np.full((count, self.n), few == self.sizes[0])
            np.put_along_axis(is_y, chosen, few != self.sizes[0], axis=1)
            yield span, values[is_y.argsort(kind="stable")]


class Null(NamedTuple):
    """A statistic under all the orders, on a rising scale from which `in_units` leads to it."""

    observed: float
    values: Floats
    slack: float  # how far a tie may lie from the observed value
    in_units: Callable[[Floats], Floats]

    def pvalue(self, orders: Orders, side: Alternative) -> Floats:
        """An order without a statistic has no say."""
        observed, values, slack, _ = self
        if math.isnan(observed):
            return np.array(np.nan)
        less = int(np.count_nonzero(values <= observed + slack))
        greater = int(np.count_nonzero(values >= observed - slack))
        return orders.pvalue(less, greater, side, int(np.count_nonzero(np.isnan(values))))


def as_words(values: np.ndarray) -> Integers:
    """Booleans or 8-byte values as the kernels move them."""
    return values.astype(np.int64) if values.dtype == bool else values.view(np.int64)


def from_words(words: Integers, dtype: np.dtype) -> np.ndarray:
    return words.astype(bool) if dtype.kind == "b" else words.view(dtype)


def _permuted(values: np.ndarray) -> Chunks:
    """Every order: the first values one choice at a time, and the last ones from a table."""
    n = len(values)
    table = _order_table(n)
    for k, chosen in enumerate(permutations(range(n), max(n - _TABLED_ROWS, 0))):
        start = values[[*chosen, *(row for row in range(n) if row not in chosen)]]
        yield slice(k * len(table), (k + 1) * len(table)), start.take(table)


@cache
def _order_table(n: int) -> Integers:
    fixed = max(n - _TABLED_ROWS, 0)
    return np.array([(*range(fixed), *order) for order in permutations(range(fixed, n))])
