"""The rearrangements of a permutation test: all of them, or random ones."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import chain, combinations, permutations

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs.checks import whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.resamples import BUDGET, OVERHEAD, as_words, from_words
from fastfit.montecarlo.schedule import LARGEST_SAMPLE, MOST_REPEATS
from fastfit.typing import Floats, Integers

Chunks = Iterator[tuple[slice, np.ndarray]]  # some of the rearrangements, and their values (m, n)

_COPIED_ROWS = 1 << 19  # up to here, each thread shuffles a copy of y
_TABLED_ROWS = 7  # whose orders come from one table


class Orders:
    """The ways to re-pair n pairs, or to deal two samples' n values out anew.

    `blocks` has the rows in each block of the pairs, or of each of the samples.
    """

    def __init__(self, blocks: list[list[int]], n_resamples: float, key: int) -> None:
        self.sizes, self.key = [sum(rows) for rows in blocks], key
        self.n = n = whole_number(sum(self.sizes), "the number of rows", 2, LARGEST_SAMPLE)
        if not (isinstance(n_resamples, float) and n_resamples == math.inf):
            n_resamples = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
        # Either is capped where it is more than can be asked for.
        ways = math.comb(n, min(*self.sizes, 30)) if blocks[1:] else math.factorial(min(n, 20))
        self.exact, self.count = n_resamples >= ways, int(min(n_resamples, ways))
        # Long pairs have one copy of y, which is shuffled for a block of x at a time.
        self.blocks = blocks[0] if n > _COPIED_ROWS and not blocks[1:] else [n]
        self._asked = n_resamples

    def reserve(self) -> Floats:
        """A zero for each rearrangement."""
        return reserve((self.count,), f"n_resamples={self._asked:,}", "ask for fewer")

    def spans(self) -> Iterator[slice]:
        """Within a span, each shuffle starts from the order that the last one left."""
        if self.blocks[1:]:
            return iter([slice(0, self.count)])
        return BUDGET.spans(self.n + OVERHEAD, self.count)

    def tasks(self, values: np.ndarray, chunk: int) -> Iterator[Chunks]:
        """The values rearranged, about `chunk` at a time. A task is built while it is read."""
        rows = max(chunk // self.n, 1)
        if self.exact:
            return iter([self._dealt(values, rows) if self.sizes[1:] else _permuted(values)])
        return (self._shuffled(values, span, rows) for span in self.spans())

    def _shuffled(self, values: np.ndarray, span: slice, rows: int) -> Chunks:
        kernels, pool = select(self.n * self.count), as_words(values).copy()
        rows = 1 if self.blocks[1:] else rows
        for first in range(span.start, span.stop, rows):
            out, start = np.empty((min(rows, span.stop - first), self.n), np.int64), 0
            for block, size in enumerate(self.blocks):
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
