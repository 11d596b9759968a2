"""The pairs to resample: checked once, and converted block by block."""

import math
from functools import cached_property, reduce
from operator import itemgetter

import numpy as np

from fastfit.backends import split
from fastfit.inputs.arguments import pair_source
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.montecarlo.sums import (
    MEANS,
    ORIGINS,
    SQUARES,
    Statistic,
    joined,
    statistic_of,
    sums_of,
)
from fastfit.states.scale import choose_scale, unscaled
from fastfit.typing import Data, Flags, Floats, TimeUnit

_BLOCK = 1 << 14  # rows, which stay in cache while they are resampled
# The largest magnitude is scaled to 2^470. No sum of squares overflows then, and a resample that
# misses a wild outlier may have a spread of _FINEST times that before its own squares underflow.
_TOP_EXPONENT, _FINEST = 470, 1e-290
_LEAST_SPREAD = _FINEST * 2.0**_TOP_EXPONENT
_LARGEST_FACTOR = 1000  # as an exponent: enough for the least float64, and itself in range


class Series:
    """x or y in blocks without the masked rows, less a shift and times a power of two."""

    def __init__(self, column: Column, cuts: list[tuple[slice, Flags | None]]) -> None:
        self._blocks = [(column.map(itemgetter(rows)), kept) for rows, kept in cuts]
        self._dtype, self._is_exact = column.values.dtype, column.low is not None
        self.shift: float | None = None
        self.exponent = 0
        if column.is_wide:  # a typical value is the shift; an outlier would not do
            first = self.unscaled(0)
            middle = np.partition(first, len(first) // 2)[len(first) // 2]
            self.shift = float(middle) if column.may_round(middle) and np.isfinite(middle) else None
        if column.values.dtype.kind in "iub" and column.nulls is None:
            self.largest = 2.0**64  # at most, so that they need neither a check nor a scale
            return
        peaks = (np.abs(self.unscaled(k)).max() for k in range(len(cuts)))
        self.largest = float(reduce(np.maximum, peaks))  # NaN if there is one
        if (exponent := choose_scale(np.array(self.largest), limit=0)) is not None:
            self.exponent = max(int(exponent) - _TOP_EXPONENT, -_LARGEST_FACTOR)

    def unscaled(self, block: int) -> np.ndarray:
        column, kept = self._blocks[block]
        return column.reals(self.shift) if kept is None else column.reals(self.shift)[kept]

    def fill(self, block: int, out: Floats) -> Floats:
        """Write one block to `out`."""
        np.multiply(self.unscaled(block), 2.0**-self.exponent, out=out, dtype=np.float64)
        return out

    def rounding(self) -> float:
        """A bound on the relative error of its values as given: 1013.1 is not a binary fraction."""
        if self._dtype.kind != "f" or self._is_exact:
            return 0.0
        epsilon = float(np.finfo(self._dtype).eps)
        parts = (column.values[... if kept is None else kept] for column, kept in self._blocks)
        is_small = self.largest + abs(self.shift or 0) <= 2 / epsilon
        return 0.0 if is_small and all((part == np.rint(part)).all() for part in parts) else epsilon

    @cached_property
    def is_too_fine(self) -> bool:
        """Whether two of its values are so close, beside the largest, that no scale suits both."""
        finest, blocks = _FINEST * self.largest, map(self.unscaled, range(len(self._blocks)))
        small = np.unique(np.hstack([v[np.abs(v) < np.float64(finest * 2.0**53)] for v in blocks]))
        return bool((np.diff(small) < np.float64(finest)).any())


class Sample:
    """Pairs in blocks, with the sums of them all."""

    def __init__(self, x: Data, y: Data, time_unit: TimeUnit = "s") -> None:
        check_choice(time_unit, "time_unit", TIME_UNITS)
        source = pair_source(x, y)
        if source.batch:
            shape = tuple(np.take(source.shape, np.argsort(source.axes or ())).tolist())
            raise ValueError(f"x and y must be 1-D, not {shape}: pass one series")
        whole = source.chunk()
        cuts = _blocks(source.n, whole.masked())
        # The rows of each block.
        self.counts = [r.stop - r.start if kept is None else int(kept.sum()) for r, kept in cuts]
        self.n = sum(self.counts)
        if self.n < 2:
            raise ValueError(f"x and y must hold at least 2 unmasked pairs, not {self.n}")
        self.x, self.y = (Series(column, cuts) for column in whole.columns)
        if not (math.isfinite(self.x.largest) and math.isfinite(self.y.largest)):
            remedy = "drop such rows, or mask them as np.ma.masked_invalid does"
            source.refuse(lambda values: ~np.isfinite(values), remedy)
        self._ticks = [tick_length(column.values.dtype, time_unit)[0] for column in whole.columns]
        self.sums = joined([sums_of(self.block(k)) for k in range(len(cuts))])

    def block(self, block: int) -> Floats:
        """One block of pairs, (2, rows)."""
        pairs = np.empty((2, self.counts[block]))
        self.x.fill(block, pairs[0])
        self.y.fill(block, pairs[1])
        return pairs

    def statistic(self, name: Statistic, sums: Floats) -> Floats:
        """The statistic of each of the sums, which like it are in the sample's scale."""
        if sums[SQUARES].min() < _LEAST_SPREAD**2:
            self._refuse_underflow(sums)
        return statistic_of(sums, name, self._scaled_shifts()[0])

    def in_units(self, name: Statistic, values: Floats, is_spread: bool = False) -> Floats:
        """Values of a statistic, or of its spread, in the user's units."""
        x_tick, y_tick = self._ticks
        if name == "slope":
            return unscaled(values * (y_tick / x_tick), np.array(self.y.exponent - self.x.exponent))
        if name == "intercept":
            shift = 0 if is_spread else self.y.shift or 0
            return np.asarray((unscaled(values, np.array(self.y.exponent)) + shift) * y_tick)
        return values

    def moments(self) -> list[tuple[float, float]]:
        """The mean and the standard deviation of x, and of y, in the sample's scale."""
        sums = self.sums.ravel().tolist()
        fields = zip(sums[ORIGINS], sums[MEANS], self._scaled_shifts(), sums[SQUARES], strict=True)
        return [(a + b + shift, math.sqrt(max(ss, 0) / self.n)) for a, b, shift, ss in fields]

    def blur(self) -> float:
        """How far the rounding of the inputs may have turned x and y, as centred vectors.

        For each that is |error| / |x - mean| <= rounding * |x| / |x - mean|.
        """
        return sum(
            series.rounding() * math.hypot(1, mean / deviation)
            for series, (mean, deviation) in zip((self.x, self.y), self.moments(), strict=True)
            if deviation
        )

    def _scaled_shifts(self) -> list[float]:
        return [(one.shift or 0.0) * 2.0**-one.exponent for one in (self.x, self.y)]

    def _refuse_underflow(self, sums: Floats) -> None:
        """Sums without any spread are of equal values, unless those are tiny."""
        is_tiny = np.abs(sums[ORIGINS]) < _LEAST_SPREAD * 2.0**53
        doubts = is_tiny & (sums[SQUARES] < _LEAST_SPREAD**2)
        for title, series, doubt in zip("xy", (self.x, self.y), doubts, strict=True):
            if doubt.any() and series.is_too_fine:
                raise ValueError(
                    f"{title} reaches {series.largest:.3g}, but some resamples spread over less "
                    f"than {_FINEST:g} of that: drop or mask such outliers, or take logarithms"
                )


def _blocks(length: int, masked: Flags | None) -> list[tuple[slice, Flags | None]]:
    """The rows of each block, and which of them are kept. No block is all masked."""
    if masked is None:
        return [(rows, None) for rows in split(length, _BLOCK)]
    kept = ~np.broadcast_to(masked, length)
    return [(rows, kept[rows]) for rows in split(length, _BLOCK) if kept[rows].any()]
