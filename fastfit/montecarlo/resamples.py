"""The bootstrap distribution, without building a resample.

A long sample is resampled block by block: binomial draws share each resample's n rows out among the
blocks, which gives the same law as drawing them from the whole.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastfit.kernels import select
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import Budget, feed
from fastfit.montecarlo.sums import COUNT, FIELDS, merged

BUDGET = Budget(1 << 18, 1 << 22)  # in draws
OVERHEAD = 40  # the draws that take as long as starting and finishing a resample


def fill_distribution(sample: Sample, statistic: str, key: int, out: np.ndarray) -> None:
    """Fill `out` with the statistic of one resample each."""
    kernels, last = select(sample.n * len(out)), len(sample.counts) - 1
    generator = np.random.default_rng(key % 2**64) if last else None
    running: list[np.ndarray] = []

    def tasks() -> Iterator[tuple[slice, int, Any]]:
        for span in BUDGET.spans(max(sample.counts) + OVERHEAD, len(out)):
            draws_left: Any = sample.n
            rows_left, resamples = sample.n, span.stop - span.start
            for block, rows in enumerate(sample.counts):
                draws = draws_left
                if generator and block < last:
                    draws = generator.binomial(draws_left, rows / rows_left, resamples)
                yield span, block, draws
                draws_left, rows_left = draws_left - draws, rows_left - rows

    def resample(task: tuple[slice, int, Any]) -> tuple[slice, int, np.ndarray]:
        span, block, draws = task
        pairs, sums = sample.block(block), np.empty((FIELDS, span.stop - span.start))
        sums[COUNT] = draws
        counts = np.empty(pairs.shape[1], np.float32)
        kernels.resample_pairs(key, block, span.start, pairs, counts, sums)
        return span, block, sums

    def absorb(done: tuple[slice, int, np.ndarray]) -> None:
        span, block, sums = done
        running.append(merged(running.pop(), sums) if block else sums)
        if block == last:
            out[span] = sample.statistic(statistic, running.pop())

    feed(resample, tasks(), absorb)
