"""The slope, intercept or r of pairs. They are read off sums, so no resample is built."""

import math
from collections.abc import Iterable
from functools import cached_property, reduce

import numpy as np

from fastfit.backends import parallel_fold, select
from fastfit.memory import reserve
from fastfit.montecarlo.orders import Null, Orders
from fastfit.montecarlo.rounding import ROUNDINGS, rounding_of, tie_slack
from fastfit.montecarlo.sample import FINEST, TOP_EXPONENT, Sample
from fastfit.montecarlo.schedule import resampling_spans, run_all
from fastfit.montecarlo.sums import (
    COUNT,
    MEANS,
    ORIGINS,
    SQUARES,
    LineName,
    merged,
    statistic_of,
    sums_of,
    without_each,
)
from fastfit.typing import Floats, Integers

_LEAST_SPREAD = FINEST * 2.0**TOP_EXPONENT
_MANY_BLOCKS = 16  # from here on, threads share out the blocks, and not the resamples


class Line:
    """Its sums and statistics are those of x and y less a shift, and times a power of two."""

    def __init__(self, sample: Sample, name: LineName) -> None:
        self.samples, self._sample, self._name = [sample], sample, name
        self._x, self._y = sample.series
        self._sums = reduce(merged, (sums_of(self._pairs(block)) for block in sample.blocks))

    @property
    def observed(self) -> float:
        return self._statistic(self._sums).item()

    def resample(self, key: int, out: Floats) -> None:
        """Fill `out` with the statistic of one resample each, from how often it draws each row."""
        sample, shares = self._sample, self._sample.shares(key)
        kernels, is_long = select(sample.n * len(out)), len(sample.blocks) >= _MANY_BLOCKS

        def fill(task: tuple[slice, Integers]) -> None:
            span, draws = task

            def summed(block: int) -> Floats:
                sums, pairs = np.empty((len(self._sums), draws.shape[1])), self._pairs(block)
                sums[COUNT], counts = draws[1 + block], np.empty(pairs.shape[1], np.float32)
                kernels.resample_pairs(key, block, span.start, pairs, counts, sums)
                return sums

            if is_long:
                out[span] = self._statistic(parallel_fold(summed, sample.blocks, merged))
            else:
                out[span] = self._statistic(reduce(merged, map(summed, sample.blocks)))

        spans = resampling_spans(max(sample.counts), len(out))
        run_all(fill, ((span, shares(span)) for span in spans), is_long)

    def left_out(self, key: int, resamples: int) -> list[Iterable[Floats]]:
        """The statistic without each row, a block at a time."""
        return [map(self._without_each, self._sample.blocks)]

    def null(self, orders: Orders) -> Null:
        """Only the sum of products changes. r and the slope rise with it, and the intercept falls
        where the mean of x is positive."""
        *rest, xx, yy, xy = self._sums.ravel().tolist()
        lengths, products = math.sqrt(xx) * math.sqrt(yy), self._products(orders)
        sign = -np.sign(self._moments[0][0]) if self._name == "intercept" else 1.0
        # By r's range and not by r itself: ties at r = 0 are ties too.
        slack = lengths * tie_slack(1.0, self._blur(), 1 / math.sqrt(orders.n - 1))
        is_defined = lengths if self._name == "rvalue" else xx

        def in_units(values: Floats) -> Floats:
            sums: list[Floats | float] = [*rest, xx, yy, values if sign > 0 else -values]
            return self.in_units(statistic_of(sums, self._name, self._x.origin))

        values = products if sign > 0 else sign * products
        return Null(sign * xy if is_defined else math.nan, values, float(slack), in_units)

    def slack(self, deviation: float) -> float:
        """How far a tie may lie from the observed value: r's, times what a change of r is worth."""
        (mean_x, sx), (_, sy) = self._moments
        worth = {"rvalue": 1, "slope": sy / sx, "intercept": sy * (1 + abs(mean_x) / sx)}
        moved = (self._blur() + ROUNDINGS) * worth[self._name]
        return float(tie_slack(self.observed, moved, deviation))

    def in_units(self, values: Floats, is_spread: bool = False) -> Floats:
        """Values of the statistic, or of its spread, in the user's units."""
        if self._name == "rvalue":
            return values
        x, y = self._x, self._y
        with np.errstate(over="ignore", under="ignore"):
            if self._name == "intercept":
                shift = 0 if is_spread else y.shift or 0
                return np.asarray((values * 2.0**y.exponent + shift) * y.tick)
            half, odd = divmod(y.exponent - x.exponent, 2)  # the whole power may be out of range
            return np.asarray(values * (y.tick / x.tick * 2.0**odd) * 2.0**half * 2.0**half)

    def _pairs(self, block: int) -> Floats:
        pairs = np.empty((2, self._sample.counts[block]))
        self._x.fill(block, pairs[0])
        self._y.fill(block, pairs[1])
        return pairs

    def _statistic(self, sums: Floats) -> Floats:
        """Sums without any spread are of equal values, unless those are tiny."""
        if sums[SQUARES].min() < _LEAST_SPREAD**2:
            is_tiny = np.abs(sums[ORIGINS]) < _LEAST_SPREAD * 2.0**53
            doubts = is_tiny & (sums[SQUARES] < _LEAST_SPREAD**2)
            for title, series, doubt in zip("xy", self._sample.series, doubts, strict=True):
                if doubt.any() and series.is_too_fine:
                    raise ValueError(
                        f"{title} reaches {series.largest:.3g}, but some resamples spread over "
                        f"under {FINEST:g} of that: drop or mask such outliers, or take logarithms"
                    )
        return statistic_of(sums, self._name, self._x.origin)

    def _without_each(self, block: int) -> Floats:
        """Subtraction fails for a row that holds nearly all the spread; few rows can."""
        left = without_each(self._sums, self._pairs(block))
        for row in np.flatnonzero((left[SQUARES] < self._sums[SQUARES] / 64).any(0)).tolist():
            rest = (np.delete(self._pairs(k), [row] * (k == block), 1) for k in self._sample.blocks)
            left[:, row : row + 1] = reduce(merged, (sums_of(some) for some in rest if some.size))
        return self._statistic(left)

    def _products(self, orders: Orders) -> Floats:
        """Of the centred x with each order of the centred y."""
        kernels, sample, out = select(orders.n * orders.count), self._sample, orders.reserve()
        y = self._centred(1)
        if sample.blocks[1:] and not orders.exact:  # no more memory than an order takes
            space = np.empty(max(sample.counts))
            for repeat in range(orders.count):
                rest, product = y, out[repeat : repeat + 1]
                for block, rows in enumerate(sample.counts):
                    self._x.fill(block, x := space[:rows])
                    x -= self._sums.item(ORIGINS.start)  # the mean's rest adds 0, as y sums to 0
                    kernels.shuffle_products(orders.key, block, repeat, x, rest, product)
                    rest = rest[rows:]
            return out
        x = self._centred(0)

        def shuffle(span: slice) -> None:
            kernels.shuffle_products(orders.key, 0, span.start, x, y.copy(), out[span])

        if orders.exact:
            for span, rows_of_y in next(orders.tasks(y)):
                out[span] = rows_of_y @ x
        else:
            run_all(shuffle, resampling_spans(orders.n, orders.count))
        return out

    def _centred(self, axis: int) -> Floats:
        """All of x (axis 0) or y (axis 1), less its mean."""
        whole, start = reserve((self._sample.n,), "shuffling the pairs", "test a part of them"), 0
        for block, rows in enumerate(self._sample.counts):
            self._sample.series[axis].fill(block, part := whole[start : (start := start + rows)])
            part -= self._sums.item(ORIGINS.start + axis)
            part -= self._sums.item(MEANS.start + axis)
        return whole

    @cached_property
    def _moments(self) -> list[tuple[float, float]]:
        """The mean and the standard deviation of x, and of y."""
        sums, n = self._sums.ravel().tolist(), self._sample.n
        fields = zip(self._sample.series, sums[ORIGINS], sums[MEANS], sums[SQUARES], strict=True)
        return [(a + b + one.origin, math.sqrt(max(ss, 0) / n)) for one, a, b, ss in fields]

    def _blur(self) -> float:
        """That of x plus that of y, as `standardised` has it."""
        return sum(
            float(next(filter(None, map(rounding_of, one.blocks())), 0)) * math.hypot(1, mean / sd)
            for one, (mean, sd) in zip(self._sample.series, self._moments, strict=True)
            if sd
        )
