"""The bootstrap distribution, without building a resample.

A long sample is resampled block by block: binomial draws share each resample's n rows out among the
blocks, which gives the same law as drawing them from the whole.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from fastfit.backends import parallel_fold, select
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import Budget, in_parallel
from fastfit.montecarlo.sums import COUNT, FIELDS, Statistic, merged
from fastfit.typing import Floats, Integers

BUDGET = Budget(1 << 18, 1 << 22)  # in draws
OVERHEAD = 40  # the draws that take as long as starting and finishing a resample
_MANY_BLOCKS = 16  # from here on, threads share out the blocks, and not the resamples

Share = int | Integers  # how many rows each of some resamples draws from a block


def fill_distribution(sample: Sample, statistic: Statistic, key: int, out: Floats) -> None:
    """Fill `out` with the statistic of one resample each."""
    kernels, blocks = select(sample.n * len(out)), range(len(sample.counts))
    is_long = len(blocks) >= _MANY_BLOCKS

    def fill(task: tuple[slice, list[Share]]) -> None:
        span, shares = task

        def resample(block: int) -> Floats:
            sums = np.empty((FIELDS, span.stop - span.start))
            sums[COUNT] = shares[block]
            counts = np.empty(sample.counts[block], np.float32)
            kernels.resample_pairs(key, block, span.start, sample.block(block), counts, sums)
            return sums

        if is_long:
            sums = parallel_fold(resample, blocks, merged)
        else:
            sums = reduce(merged, map(resample, blocks))
        out[span] = sample.statistic(statistic, sums)

    for _ in (map if is_long else in_parallel)(fill, _shares(sample, key, len(out))):
        pass


def _shares(sample: Sample, key: int, count: int) -> Iterator[tuple[slice, list[Share]]]:
    """Some resamples, and their share of each block."""
    generator = np.random.default_rng(key % 2**64)
    for span in BUDGET.spans(max(sample.counts) + OVERHEAD, count):
        shares: list[Share] = []
        draws_left: Share = sample.n
        rows_left = sample.n
        for rows in sample.counts[:-1]:
            shares.append(generator.binomial(draws_left, rows / rows_left, span.stop - span.start))
            draws_left, rows_left = draws_left - shares[-1], rows_left - rows
        yield span, [*shares, draws_left]
