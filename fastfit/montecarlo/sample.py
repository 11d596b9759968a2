"""The pairs to resample, checked once and converted block by block; and when statistics tie."""

import math
from functools import cached_property, reduce
from operator import itemgetter

import numpy as np

from fastfit.backends import split
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.montecarlo.sums import (
    MEANS,
    ORIGINS,
    SQUARES,
    LineName,
    joined,
    statistic_of,
    sums_of,
)
from fastfit.states.scale import unscaled
from fastfit.typing import Field, Flags, Floats, TimeUnit

Cut = tuple[slice, Flags | None]  # the rows of a block, and which of them are kept

_BLOCK = 1 << 14  # rows, which stay in cache while they are resampled
# The largest magnitude is scaled to 2^470. No sum of squares overflows then, and a resample that
# misses a wild outlier may have a spread of _FINEST times that before its own squares underflow.
_TOP_EXPONENT, _FINEST = 470, 1e-290
_LEAST_SPREAD = _FINEST * 2.0**_TOP_EXPONENT
_LARGEST_FACTOR = 1000  # as an exponent: enough for the least float64, and itself in range
_ROUNDINGS = 100 * math.ulp(1.0)  # what the arithmetic may add, as SciPy has it
# The bound on the inputs' effect is for the worst case. Held to this share of the resamples'
# deviation, it moves no p-value by more than 0.004, however few digits the inputs have to spare.
_WIDEST = 0.01
NOT_FINITE = "drop such rows, or mask them as np.ma.masked_invalid does"


def tie_slack(size: float, blur: Field | float, deviation: float) -> Field:
    """How far apart two tied values of about this `size` may lie.

    `blur` is how far the rounding of the inputs may have moved either.
    """
    widest = _WIDEST * deviation if deviation > 0 else 0.0
    slack: Field = _ROUNDINGS * abs(size) + np.fmin(2 * blur, widest)
    return slack


def rounding_of(column: Column) -> Floats | float:
    """A bound on the relative error of each row (..., n) as given: 1013.1 is no binary fraction."""
    values = column.values
    if values.dtype.kind != "f" or column.low is not None:
        return 0.0
    epsilon = float(np.finfo(values.dtype).eps)
    if not any(map(float.is_integer, map(float, values[..., :1].flat))):  # the usual case
        return epsilon
    is_whole = (values == np.rint(values)) & (np.abs(values) <= 2 / epsilon)
    return np.asarray(epsilon * ~is_whole.all(axis=-1))


class Series:
    """x or y in blocks without the masked rows, less a shift and times a power of two."""

    def __init__(self, column: Column, masked: Flags | None, cuts: list[Cut]) -> None:
        self._column, self._masked = column, masked
        self._blocks = [(column.map(itemgetter(rows)), kept) for rows, kept in cuts]
        self.shift: float | None = None
        self.exponent = 0
        if column.is_wide:  # a typical value is the shift; an outlier would not do
            first = self.unscaled(0)
            middle = np.partition(first, len(first) // 2)[len(first) // 2]
            self.shift = float(middle) if column.may_round(middle) and np.isfinite(middle) else None
        if column.values.dtype.kind in "iub" and column.nulls is None:
            self.largest = 2.0**64  # at most, so that they need neither a check nor a scale
            return
        peaks = (np.abs(self.unscaled(k)).max() for k in range(len(self._blocks)))
        self.largest = float(reduce(np.maximum, peaks))  # NaN if there is one
        if 0 < self.largest < math.inf:
            self.exponent = max(math.frexp(self.largest)[1] - _TOP_EXPONENT, -_LARGEST_FACTOR)

    def unmasked(self) -> Column:
        return self._column if self._masked is None else self._column.map(itemgetter(~self._masked))

    def unscaled(self, block: int) -> np.ndarray:
        column, kept = self._blocks[block]
        return column.reals(self.shift) if kept is None else column.reals(self.shift)[kept]

    def fill(self, block: int, out: Floats) -> Floats:
        """Write one block to `out`."""
        np.multiply(self.unscaled(block), 2.0**-self.exponent, out=out, dtype=np.float64)
        return out

    def rounding(self) -> float:
        """The largest `rounding_of` a block."""
        for column, kept in self._blocks:
            if found := float(
                rounding_of(column if kept is None else column.map(itemgetter(kept)))
            ):
                break
        return found

    @cached_property
    def is_too_fine(self) -> bool:
        """Whether two of its values are so close, beside the largest, that no scale suits both."""
        finest, blocks = _FINEST * self.largest, map(self.unscaled, range(len(self._blocks)))
        small = np.unique(np.hstack([v[np.abs(v) < np.float64(finest * 2.0**53)] for v in blocks]))
        return bool((np.diff(small) < np.float64(finest)).any())


class Sample:
    """Pairs in blocks, with the sums of them all and the `name` of their line's statistic.

    A source of one column is both x and y.
    """

    def __init__(
        self, source: Source, name: LineName = "rvalue", time_unit: TimeUnit = "s"
    ) -> None:
        check_choice(time_unit, "time_unit", TIME_UNITS)
        self.name, self.titles = name, source.titles
        if source.batch:
            shape = tuple(np.take(source.shape, np.argsort(source.axes or ())).tolist())
            raise ValueError(
                f"{' and '.join(self.titles)} must be 1-D, not {shape}: pass one series"
            )
        whole = source.chunk()
        masked = whole.masked()
        masked = None if masked is None else np.broadcast_to(masked, source.n)
        cuts: list[Cut] = [(rows, None) for rows in split(source.n, _BLOCK)]
        if masked is not None:
            cuts = [(rows, ~masked[rows]) for rows, _ in cuts if not masked[rows].all()]
        # The rows of each block.
        self.counts = [r.stop - r.start if kept is None else int(kept.sum()) for r, kept in cuts]
        self.n = sum(self.counts)
        if self.n < 2:
            raise ValueError(
                f"{' and '.join(self.titles)} must hold at least 2 unmasked rows, not {self.n}"
            )
        self.x = Series(whole.columns[0], masked, cuts)
        self.y = Series(whole.columns[1], masked, cuts) if self.titles[1:] else self.x
        if not (math.isfinite(self.x.largest) and math.isfinite(self.y.largest)):
            source.refuse(lambda values: ~np.isfinite(values), NOT_FINITE)
        self._ticks = [tick_length(column.values.dtype, time_unit)[0] for column in whole.columns]
        self.sums = joined([sums_of(self.block(k)) for k in range(len(self.counts))])

    def block(self, block: int) -> Floats:
        """One block of pairs, (2, rows)."""
        pairs = np.empty((2, self.counts[block]))
        self.x.fill(block, pairs[0])
        self.y.fill(block, pairs[1])
        return pairs

    def statistic(self, sums: Floats) -> Floats:
        """The statistic of each of the sums, which like it are in the sample's scale."""
        if sums[SQUARES].min() < _LEAST_SPREAD**2:
            self._refuse_underflow(sums)
        return statistic_of(sums, self.name, self._scaled_shifts()[0])

    @property
    def observed(self) -> float:
        return self.statistic(self.sums).item()

    def in_units(self, values: Floats, is_spread: bool = False) -> Floats:
        """Values of the statistic, or of its spread, in the user's units."""
        x_tick, y_tick = self._ticks
        if self.name == "slope":
            return unscaled(values * (y_tick / x_tick), np.array(self.y.exponent - self.x.exponent))
        if self.name == "intercept":
            shift = 0 if is_spread else self.y.shift or 0
            return np.asarray((unscaled(values, np.array(self.y.exponent)) + shift) * y_tick)
        return values

    @cached_property
    def moments(self) -> list[tuple[float, float]]:
        """The mean and the standard deviation of x, and of y, in the sample's scale."""
        sums = self.sums.ravel().tolist()
        fields = zip(sums[ORIGINS], sums[MEANS], self._scaled_shifts(), sums[SQUARES], strict=True)
        return [(a + b + shift, math.sqrt(max(ss, 0) / self.n)) for a, b, shift, ss in fields]

    def blur(self, least: float = 0) -> float:
        """How far the rounding of the inputs may have turned x and y, as centred vectors.

        For each that is |error| / |x - mean| <= rounding * |x| / |x - mean|, with a rounding of
        at least `least`.
        """
        return sum(
            max(series.rounding(), least) * math.hypot(1, mean / deviation)
            for series, (mean, deviation) in zip((self.x, self.y), self.moments, strict=True)
            if deviation
        )

    def slack(self, _distribution: Floats, deviation: float) -> float:
        """How far a tie may lie from the observed value: r's, times what a change of r is worth."""
        (mean_x, sx), (_, sy) = self.moments
        worth = {"rvalue": 1, "slope": sy / sx, "intercept": sy * (1 + abs(mean_x) / sx)}
        blur = (self.blur() + _ROUNDINGS) * worth[self.name]
        return float(tie_slack(self.observed, blur, deviation))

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
