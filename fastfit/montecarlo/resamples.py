"""The bootstrap distribution, without building a resample.

A long sample is resampled block by block: binomial draws share each resample's n rows out among the
blocks, which gives the same law as drawing them from the whole.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastfit.backends import select
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import Budget, feed
from fastfit.montecarlo.sums import COUNT, FIELDS, merged

BUDGET = Budget(1 << 18, 1 << 22)  # in draws
OVERHEAD = 40  # the draws that take as long as starting and finishing a resample


def fill_distribution(sample: Sample, statistic: str, key: int, out: np.ndarray) -> None:
    """Fill `out` with the statistic of one resample each."""
    kernels, last = select(sample.n * len(out)), len(sample.counts) - 1

    def resample(span: slice, block: int, draws: Any) -> np.ndarray:
        sums = np.empty((FIELDS, span.stop - span.start))
        sums[COUNT] = draws
        counts = np.empty(sample.counts[block], np.float32)
        kernels.resample_pairs(key, block, span.start, sample.block(block), counts, sums)
        return sums

    def resample_whole(span: slice) -> None:
        out[span] = sample.statistic(statistic, resample(span, 0, sample.n))

    if not last:
        BUDGET.run(resample_whole, sample.n + OVERHEAD, len(out))
        return
    running: list[np.ndarray] = []

    def absorb(done: tuple[slice, int, np.ndarray]) -> None:
        span, block, sums = done
        running.append(merged(running.pop(), sums) if block else sums)
        if block == last:
            out[span] = sample.statistic(statistic, running.pop())

    feed(lambda task: (*task[:2], resample(*task)), _shares(sample, key, len(out)), absorb)


def _shares(sample: Sample, key: int, count: int) -> Iterator[tuple[slice, int, Any]]:
    """Some resamples, a block, and how many rows each of them draws from it."""
    generator = np.random.default_rng(key % 2**64)
    for span in BUDGET.spans(max(sample.counts) + OVERHEAD, count):
        draws_left: Any = sample.n
        rows_left = sample.n
        for block, rows in enumerate(sample.counts):
            draws = draws_left
            if rows < rows_left:
                draws = generator.binomial(draws_left, rows / rows_left, span.stop - span.start)
            yield span, block, draws
            draws_left, rows_left = draws_left - draws, rows_left - rows
