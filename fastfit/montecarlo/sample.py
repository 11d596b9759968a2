"""The rows to resample, checked once and converted block by block.

A long sample is resampled block by block: a multinomial draw shares each resample's n rows out
among the blocks, which gives the same law as drawing them from the whole.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from operator import itemgetter

import numpy as np

from fastfit.backends import split
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.inputs.times import tick_length
from fastfit.montecarlo.rounding import LARGEST_FACTOR, middle_of
from fastfit.typing import Flags, Floats, Integers, TimeUnit

_BLOCK = 1 << 14  # rows, which stay in cache while they are resampled
_COPIED_ROWS = 1 << 19  # up to here, each thread shuffles a copy of all the rows
# The largest magnitude is scaled to 2^470. No sum of squares overflows then, and a resample that
# misses a wild outlier may have a spread of FINEST times that before its own squares underflow.
TOP_EXPONENT, FINEST = 470, 1e-290
NOT_FINITE = "drop such rows, or mask them as np.ma.masked_invalid does"


class Series:
    """x or y. Sums take it as (value - shift) / 2**exponent, and dates in ticks."""

    def __init__(
        self, column: Column, cuts: list[slice], kept: Flags | None, unit: TimeUnit
    ) -> None:
        self._column, self._cuts, self._kept = column, cuts, kept
        self.tick = tick_length(column.values.dtype, unit)[0]
        peaks = (np.abs(block.reals()).max() for block in self.blocks())
        self.largest = float(reduce(np.maximum, peaks))  # NaN if there is one
        self.exponent = max(math.frexp(self.largest)[1] - TOP_EXPONENT, -LARGEST_FACTOR)
        self.shift: float | None = None
        if column.is_wide and column.may_round(middle := middle_of(self.rows(cuts[0]))):
            self.shift = middle.item()
        self.origin = (self.shift or 0.0) * 2.0**-self.exponent  # the shift, scaled

    def rows(self, cut: slice = slice(None)) -> Column:
        """As they were given, but for the masked ones."""
        if self._kept is not None:
            return self._column.map(itemgetter(cut)).map(itemgetter(self._kept[cut]))
        return self._column.map(itemgetter(cut)) if len(self._cuts) > 1 else self._column

    def blocks(self) -> Iterator[Column]:
        return map(self.rows, self._cuts)

    def fill(self, block: int, out: Floats) -> None:
        values = self.rows(self._cuts[block]).reals(self.shift)
        np.multiply(values, 2.0**-self.exponent, out=out, dtype=np.float64)

    def as_given(self) -> np.ndarray:
        """For a user's function: booleans, 64-bit integers, or else float64."""
        column, dtype = self.rows(), self._column.values.dtype
        if dtype.kind not in "iub":
            return np.asarray(np.multiply(column.reals(), self.tick, dtype=np.float64))
        longest = np.uint64 if dtype.kind == "u" and dtype.itemsize == 8 else np.int64
        return column.values.astype(bool if dtype.kind == "b" else longest)

    @cached_property
    def is_too_fine(self) -> bool:
        """Whether two of its values are so close, beside the largest, that no scale suits both."""
        finest, blocks = np.float64(FINEST * self.largest), map(Column.reals, self.blocks())
        small = np.unique(np.hstack([v[np.abs(v) < finest * 2.0**53] for v in blocks]))
        return bool((np.diff(small) < finest).any())


class Sample:
    """The n unmasked rows of one series or of two, with the `counts` of those in each block."""

    def __init__(self, source: Source, shuffled: bool = True, unit: TimeUnit = "s") -> None:
        title, whole = " and ".join(source.titles), source.chunk()
        if source.batch:
            shape = tuple(np.take(source.shape, np.argsort(source.axes or ())).tolist())
            raise ValueError(f"{title} must be 1-D, not {shape}: pass one series")
        kept = None if whole.masked() is None else whole.kept()
        cuts = split(source.n, _COPIED_ROWS if shuffled and source.n <= _COPIED_ROWS else _BLOCK)
        cuts = [cut for cut in cuts if kept is None or kept[cut].any()]
        self.counts = [c.stop - c.start if kept is None else int(kept[c].sum()) for c in cuts]
        self.n, self.blocks = sum(self.counts), range(len(cuts))
        if self.n < 2:
            raise ValueError(f"{title} must hold at least 2 unmasked rows, not {self.n}")
        self.series = [Series(column, cuts, kept, unit) for column in whole.columns]
        if not all(math.isfinite(series.largest) for series in self.series):
            source.refuse(lambda values: ~np.isfinite(values), NOT_FINITE)

    def shares(self, key: int) -> Callable[[slice], Integers]:
        """For one span of m resamples after another: a row of zeros, and then how many rows each
        draws from each block, (1 + blocks, m)."""
        generator = np.random.default_rng(key % 2**64) if self.blocks[1:] else None
        chances = [rows / self.n for rows in self.counts]

        def drawn(span: slice) -> Integers:
            shares = np.zeros((1 + len(chances), m := span.stop - span.start), np.int64)
            shares[1:] = generator.multinomial(self.n, chances, m).T if generator else self.n
            return shares

        return drawn
