"""The pairs to resample: checked once, and converted block by block."""

import math
from functools import reduce
from typing import Any

import numpy as np

from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column
from fastfit.inputs.pairs import as_pairs, refuse
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.kernels import split
from fastfit.montecarlo.sums import merged, statistic_of, sums_of

_BLOCK = 1 << 14  # rows, which stay in cache while they are resampled
# The largest magnitude is scaled to 2^470. No sum of squares overflows then, and a resample that
# misses a wild outlier still has 290 orders of magnitude before its own squares underflow.
_TOP_EXPONENT = 470


class Sample:
    """x and y without their masked rows, each less an anchor and times a power of two."""

    def __init__(self, x: Any, y: Any, time_unit: str = "s") -> None:
        check_choice(time_unit, "time_unit", TIME_UNITS)
        self._pairs = as_pairs(x, y)[0]
        if len(self._pairs.shape) != 1:
            raise ValueError(f"x and y must be 1-D, not {self._pairs.shape}: pass one series")
        self._columns = self._pairs.columns
        self._has_mask = any(column.masked is not None for column in self._columns)
        self._ticks = [tick_length(one.values.dtype, time_unit)[0] for one in self._columns]
        spans = split(self._pairs.shape[0], _BLOCK)
        counted = [(span, self._count(span)) for span in spans]
        self._spans = [span for span, count in counted if count]
        self.counts = [count for _, count in counted if count]  # of the rows in each block
        self.n = sum(self.counts)
        if self.n < 2:
            raise ValueError(f"x and y must hold at least 2 unmasked pairs, not {self.n}")
        self._anchors = [self._anchor(one) for one in self._columns]
        self._exponents = [self._exponent(axis) for axis in (0, 1)]
        self._only_block: np.ndarray | None = None
        if len(self.counts) == 1:
            self._only_block = self.block(0)
        self.sums = reduce(merged, (sums_of(self.block(k)) for k in range(len(self.counts))))

    def column(self, axis: int, block: int) -> np.ndarray:
        """One block of x (axis 0) or y (axis 1), as a new array."""
        values = self._reals(self._columns[axis], self._spans[block], self._anchors[axis])
        scaled: np.ndarray = np.ldexp(values, self._exponents[axis], dtype=np.float64)
        return scaled

    def block(self, block: int) -> np.ndarray:
        """One block of pairs, (2, rows), which must not be changed."""
        if self._only_block is not None:
            return self._only_block
        return np.array([self.column(0, block), self.column(1, block)])

    def statistic(self, name: str, sums: np.ndarray) -> Any:
        """The statistic of sums of the scaled values."""
        return statistic_of(sums, name, np.ldexp(self._anchors[0] or 0.0, self._exponents[0]))

    def in_units(self, name: str, values: np.ndarray, *, spread: bool = False) -> np.ndarray:
        """Turn values of a statistic, or of its spread, into the user's units, in place."""
        (x_exponent, y_exponent), (x_tick, y_tick) = self._exponents, self._ticks
        with np.errstate(over="ignore"):
            if name == "slope":
                values *= y_tick / x_tick
                np.ldexp(values, x_exponent - y_exponent, out=values)
            elif name == "intercept":
                np.ldexp(values, -y_exponent, out=values)
                values += 0.0 if spread else self._anchors[1] or 0.0
                values *= y_tick
        return values

    def _kept(self, span: slice) -> np.ndarray:
        return self._pairs.part(span).kept(skip_nan=False)

    def _count(self, span: slice) -> int:
        return int(np.count_nonzero(self._kept(span)) if self._has_mask else span.stop - span.start)

    def _reals(self, column: Column, span: slice, anchor: float | None) -> np.ndarray:
        values = column.map(lambda part: part[span]).reals(anchor)
        return values[self._kept(span)] if self._has_mask else values

    def _anchor(self, column: Column) -> float | None:
        """A typical value of a type that float64 would round; an outlier would not do."""
        dtype = column.values.dtype
        if dtype.itemsize < 8 or (dtype.kind, dtype.itemsize) == ("f", 8):
            return None
        values = self._reals(column, self._spans[0], None)
        middle = float(np.partition(values, len(values) // 2)[len(values) // 2])
        return middle if math.isfinite(middle) else None

    def _exponent(self, axis: int) -> int:
        largest = 0.0
        for span in self._spans:
            peak = np.abs(self._reals(self._columns[axis], span, self._anchors[axis])).max()
            if not math.isfinite(peak):
                remedy = "drop such rows, or mask them as np.ma.masked_invalid does"
                refuse(self._pairs, "xy", lambda v: ~np.isfinite(v), "missing or infinite", remedy)
            largest = max(largest, float(peak))
        return _TOP_EXPONENT - math.frexp(largest)[1] if largest else 0
