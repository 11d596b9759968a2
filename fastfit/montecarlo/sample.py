"""The pairs to resample: checked once, and converted block by block."""

import math
from operator import itemgetter
from typing import Any

import numpy as np

from fastfit.backends import select, split
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import EXACT_INTEGERS, as_column
from fastfit.inputs.pairs import Pairs, as_pairs, refuse
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.montecarlo.sums import joined, statistic_of, sums_of

_BLOCK = 1 << 14  # rows, which stay in cache while they are resampled
# The largest magnitude is scaled to 2^470. No sum of squares overflows then, and a resample that
# misses a wild outlier still has 290 orders of magnitude before its own squares underflow.
_TOP_EXPONENT = 470


class Sample:
    """x and y without their masked rows, each less an anchor and times a power of two."""

    def __init__(self, x: Any, y: Any, time_unit: str = "s") -> None:
        check_choice(time_unit, "time_unit", TIME_UNITS)
        self._columns = first, second = as_column(x, "x", dates=True), as_column(y, "y", dates=True)
        shape = first.values.shape
        if len(shape) != 1 or second.values.shape != shape:
            shape = as_pairs(x, y)[0].shape  # which refuses what does not pair up at all
            raise ValueError(f"x and y must be 1-D, not {shape}: pass one series")
        self.kernels, self._time_unit = select(0), time_unit
        self._has_mask = first.masked is not None or second.masked is not None
        self._spans, self._is_cut = split(shape[0], _BLOCK), shape[0] > _BLOCK
        self.counts = [span.stop - span.start for span in self._spans]  # of the rows in each block
        if self._has_mask:
            counts = [int(np.count_nonzero(self._kept(span))) for span in self._spans]
            self._spans = [span for span, count in zip(self._spans, counts, strict=True) if count]
            self.counts = list(filter(None, counts))
        self.n = sum(self.counts)
        if self.n < 2:
            raise ValueError(f"x and y must hold at least 2 unmasked pairs, not {self.n}")
        self._anchors: list[float | None] = [None, None]
        self._exponents = self._anchored_exponent(0), self._anchored_exponent(1)
        self._only_block: np.ndarray | None = None
        if len(self.counts) == 1:
            self._only_block = self.block(0)
            self.sums = sums_of(self.kernels, self._only_block)
        else:
            blocks = map(self.block, range(len(self.counts)))
            self.sums = joined(sums_of(self.kernels, block) for block in blocks)

    def fill(
        self, out: np.ndarray, axis: int, block: int, shift: tuple[float, ...] = (0.0, 0.0, 1.0)
    ) -> None:
        """Write one block of x (axis 0) or y (axis 1), less shift[0] and [1], times shift[2]."""
        origin, mean, factor = shift
        values = self._reals(axis, self._spans[block])
        self.kernels.rescale_values(values, self._exponents[axis], origin, mean, factor, out)

    def block(self, block: int) -> np.ndarray:
        """One block of pairs, (2, rows), which must not be changed."""
        if self._only_block is not None:
            return self._only_block
        pairs = np.empty((2, self.counts[block]))
        self.fill(pairs[0], 0, block)
        self.fill(pairs[1], 1, block)
        return pairs

    def statistic(self, name: str, sums: np.ndarray) -> Any:
        """The statistic of sums of the scaled values."""
        anchor = self._anchors[0]
        return statistic_of(sums, name, np.ldexp(anchor, self._exponents[0]) if anchor else 0.0)

    @np.errstate(over="ignore")
    def to_units(self, name: str, values: np.ndarray) -> None:
        """Turn values of a statistic, and lastly one of its spread, into the user's units."""
        x_exponent, y_exponent = self._exponents
        if name == "slope":
            if (ticks := self._tick(1) / self._tick(0)) != 1:
                values *= ticks
            _times_power_of_two(values, x_exponent - y_exponent)
        elif name == "intercept":
            _times_power_of_two(values, -y_exponent)
            values[:-1] += self._anchors[1] or 0.0
            values *= self._tick(1)

    def _tick(self, axis: int) -> float:
        return float(tick_length(self._columns[axis].values.dtype, self._time_unit)[0])

    def _kept(self, span: slice) -> np.ndarray:
        return Pairs(*self._columns, None).part(span).kept(skip_nan=False)

    def _reals(self, axis: int, span: slice) -> np.ndarray:
        column = self._columns[axis]
        values = (column.map(itemgetter(span)) if self._is_cut else column).reals(
            self._anchors[axis]
        )
        return np.ascontiguousarray(values[self._kept(span)] if self._has_mask else values, float)

    def _anchored_exponent(self, axis: int) -> int:
        """Values that float64 would round get a typical one as anchor; an outlier would not do."""
        dtype, largest = self._columns[axis].values.dtype, self._largest(axis)
        if dtype.itemsize > 8 or (largest >= EXACT_INTEGERS and dtype.kind != "f"):
            values = self._reals(axis, self._spans[0])
            self._anchors[axis] = float(np.partition(values, len(values) // 2)[len(values) // 2])
            largest = self._largest(axis)
        return _TOP_EXPONENT - math.frexp(largest)[1] if largest else 0

    def _largest(self, axis: int) -> float:
        largest = 0.0
        for span in self._spans:
            peak = self.kernels.largest_magnitude(self._reals(axis, span))
            if math.isnan(peak):
                remedy = "drop such rows, or mask them as np.ma.masked_invalid does"
                pairs = Pairs(*self._columns, None)
                refuse(pairs, "xy", lambda v: ~np.isfinite(v), "missing or infinite", remedy)
            largest = max(largest, peak)
        return largest


def _times_power_of_two(values: np.ndarray, exponent: int) -> None:
    if abs(exponent) < 1000:  # np.ldexp is slow without AVX-512
        values *= 2.0**exponent
    else:
        np.ldexp(values, exponent, out=values)
