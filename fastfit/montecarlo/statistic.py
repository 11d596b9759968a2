"""A statistic for which each resample is built, such as a user's function."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from fastfit.backends import Kernels, select, split
from fastfit.montecarlo.functions import Batched
from fastfit.montecarlo.orders import Chunks, Null, Orders, as_words, from_words
from fastfit.montecarlo.rounding import spread_of, standardised, tie_slack
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import CHUNK, resampling_spans, run_all
from fastfit.typing import Floats, Integers

_FEWEST_GROUPS = 1000  # of a jackknife: the acceleration from so many has an error of about 0.0004
# A null that is narrower than these shares of the data, or of its values, may be rounding alone.
_OF_DATA, _OF_VALUES = 1e-9, 1e-4
_OF_DEVIATION = 1e-6  # a new order of the rows that moves a statistic by less only rounds otherwise
_PROBES = 16  # calls, in which a function shows how it rounds, or whether it heeds the pairing


class Statistic:
    """Of one sample, of pairs, or of two samples, whose `values` are those of x and of y.

    `of` gives the statistic of each row of chunks (m, n) of these, which it may overwrite.
    """

    _chunk = CHUNK
    _is_opaque = True  # it may heed the order of its values, and round at their offset

    def __init__(
        self, samples: list[Sample], values: list[np.ndarray], of: Callable[..., Floats]
    ) -> None:
        self.samples, self._values, self._of = samples, values, of
        self._n, self._is_paired = sum(one.n for one in samples), len(values) > len(samples)
        self._owners = [0, 0] if self._is_paired else range(len(values))  # their samples
        self.observed: float = of(*[one[None].copy() for one in values]).item()
        self._is_serial = isinstance(of, Batched) and of.is_serial

    def resample(self, key: int, out: Floats) -> None:
        """Fill `out` with the statistic of one resample each. A line draws the same rows."""
        kernels = select(self._n * len(out))
        shares = [sample.shares(key ^ k) for k, sample in enumerate(self.samples)]

        def fill(task: tuple[slice, list[Integers]]) -> None:
            span, ends = task[0], [draws.cumsum(axis=0) for draws in task[1]]
            each = enumerate(self._owners)
            out[span] = self._of(
                *[self._drawn(kernels, key ^ k, span.start, ends[k], i) for i, k in each]
            )

        spans = resampling_spans(self._n, len(out), self._chunk)
        run_all(fill, ((span, [own(span) for own in shares]) for span in spans), self._is_serial)

    def left_out(self, key: int, resamples: int) -> list[Iterable[Floats]]:
        """For each sample, the statistic without each of its rows."""
        groups = max(resamples, _FEWEST_GROUPS)
        return [[self._without_groups(k, key, groups)] for k in range(len(self.samples))]

    def null(self, orders: Orders) -> Null:
        null, (x, y) = orders.reserve(), self._values

        def fill(task: Chunks) -> None:
            for span, rows in task:
                if self._is_paired:
                    null[span] = self._of(np.tile(x, (len(rows), 1)), rows)
                else:
                    null[span] = self._of(rows[:, : len(x)], rows[:, len(x) :])

        run_all(fill, orders.tasks(y if self._is_paired else np.append(x, y)), self._is_serial)
        if self._is_paired and self._ignores_pairing(null):
            raise ValueError(
                "statistic is the same however y is paired with x, so shuffling pairs tests "
                "nothing: pass paired=False to compare two independent samples"
            )
        return Null(self.observed, null, self.slack(spread_of(null, self.observed)), self.in_units)

    def slack(self, deviation: float) -> float:
        """How far a tie may lie from the observed value. Moving the data by a share of their spread
        moves most statistics by that share of sqrt(n) deviations."""
        rows = (series.rows().map(np.atleast_2d) for one in self.samples for series in one.series)
        blurs = (standardised([row], math.ulp(1.0) * self._is_opaque)[2].item() for row in rows)
        blur = sum(filter(math.isfinite, blurs))  # a constant has none
        size = max(abs(self.observed), deviation)
        moved = blur * deviation * math.sqrt(self._n) + 4 * self._own_rounding(deviation)
        return float(tie_slack(size, moved, deviation))

    def in_units(self, values: Floats, is_spread: bool = False) -> Floats:
        """Values of the statistic, or of its spread, in the user's units."""
        return values

    def _own_rounding(self, deviation: float) -> float:
        """How far the same rows in other orders move it, unless it heeds their order.

        A difference of two deviations, say, has their rounding, however small it is itself.
        """
        moved = 0.0
        for some in split(_PROBES, max(CHUNK // self._n, 1)):
            turns = np.arange(some.start, some.stop)[:, None] + 1
            turned = (
                one.take(turns * len(one) // (_PROBES + 1) + np.arange(len(one)), mode="wrap")
                for one in self._values
            )
            with np.errstate(invalid="ignore"):
                moved = max(moved, np.abs(self._of(*turned) - self.observed).max())
        return float(moved) if moved < _OF_DEVIATION * deviation else 0.0

    def _drawn(self, kernels: Kernels, key: int, first: int, ends: Integers, i: int) -> np.ndarray:
        """Resamples of x (i = 0) or y, from the running sum of their shares of the blocks."""
        rest, blocks = as_words(self._values[i]), self.samples[self._owners[i]].counts
        drawn = np.empty((ends.shape[1], len(rest)), np.int64)
        for block, rows in enumerate(blocks):
            kernels.draw_values(key, block, first, rest[:rows], ends[block : block + 2], drawn)
            rest = rest[rows:]
        if blocks[1:] and self._is_opaque:
            for repeat, one in enumerate(drawn, first):
                kernels.shuffle_values(key, len(blocks), repeat, one, one[None])
        return from_words(drawn, self._values[i].dtype)

    def _without_groups(self, k: int, key: int, groups: int) -> Floats:
        """Leaving out each row takes time n^2, so a long sample loses random groups of rows."""
        n = self.samples[k].n
        size = -(-n // groups)
        order = np.random.default_rng([key % 2**64, k]).permutation(n) if size > 1 else slice(None)
        moved = {i: self._values[i][order] for i, owner in enumerate(self._owners) if owner == k}
        starts = np.minimum(np.arange(0, n, size), n - size)
        left = np.empty(len(starts))

        def fill(span: slice) -> None:
            is_after = np.arange(n - size) >= starts[span, None]
            chunks = [
                np.where(is_after, moved[i][size:], moved[i][:-size])
                if i in moved
                else np.tile(values, (len(is_after), 1))
                for i, values in enumerate(self._values)
            ]
            left[span] = self._of(*chunks)

        run_all(fill, iter(split(len(left), max(CHUNK // self._n, 1))), self._is_serial)
        return np.where(np.isinf(left), np.nan, left)

    @np.errstate(all="ignore")
    def _ignores_pairing(self, null: Floats) -> bool:
        """A null without spread may be due to the data: a constant, or events too rare to meet.

        It is due to the function if that varies among resamples of x and of y, while pairing them
        anew moves it no more than the rounding that a new order of the same pairs brings.
        """
        n, (x, y) = self._n, self._values
        narrow = _OF_DATA * max(abs(x).max(), abs(y).max()) + _OF_VALUES * abs(null[0])
        if n < 3 or not np.ptp(null) <= narrow:
            return False
        generator, probes = np.random.default_rng(0), []
        for _ in range(_PROBES):
            a, b = np.sort(generator.choice(x, n)), np.sort(generator.choice(y, n))
            if a[0] < a[-1] and b[0] < b[-1]:
                order = generator.permutation(n)
                pairings = (a, b), (a[order], b[order]), (a, b[order]), (a, b[::-1])
                probes.append([self._of(np.array([u]), np.array([v])).item() for u, v in pairings])
        if not (probes := [values for values in probes if np.isfinite(values).all()]):
            return False
        base, reordered, *repaired = np.transpose(probes)
        moved, rounding = np.abs(repaired - base).max(), np.abs(reordered - base).max()
        return bool(moved <= 8 * (rounding + np.spacing(abs(base).max())) < np.ptp(base) / 100)
