"""The bootstrap distribution. A line needs only how often each row is drawn; any other statistic
gets the same draws as values.

A long sample is resampled block by block: binomial draws share each resample's n rows out among the
blocks, which gives the same law as drawing them from the whole.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from fastfit.backends import parallel_fold, select, split
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import Budget, run_all
from fastfit.montecarlo.statistic import Statistic
from fastfit.montecarlo.sums import COUNT, FIELDS, merged
from fastfit.typing import Floats, Integers

BUDGET = Budget(1 << 18, 1 << 22)  # in draws
OVERHEAD = 40  # the draws that take as long as starting and finishing a resample
CHUNK = 1 << 17  # values of the resamples that are built at once, which stay in cache
_MANY_BLOCKS = 16  # from here on, threads share out the blocks, and not the resamples

Share = int | Integers  # how many rows each of some resamples draws from a block


def as_words(values: np.ndarray) -> Integers:
    """Booleans or 8-byte values as the kernels move them."""
    return values.astype(np.int64) if values.dtype == bool else values.view(np.int64)


def from_words(words: Integers, dtype: np.dtype) -> np.ndarray:
    return words.astype(bool) if dtype.kind == "b" else words.view(dtype)


def fill_distribution(statistic: Sample | Statistic, key: int, out: Floats) -> None:
    """Fill `out` with the statistic of one resample each."""
    if isinstance(statistic, Sample):
        _fill_from_sums(statistic, key, out)
    else:
        _fill_from_values(statistic, key, out)


def _fill_from_values(statistic: Statistic, key: int, out: Floats) -> None:
    kernels, parts = select(statistic.n * len(out)), statistic.parts
    words, longest = [*map(as_words, statistic.values)], max(max(part.counts) for part in parts)

    def draw(sample: int, first: int, ends: Integers) -> np.ndarray:
        part = 0 if statistic.is_paired else sample
        drawn, rest = np.empty((ends.shape[1], parts[part].n), np.int64), words[sample]
        for block, rows in enumerate(parts[part].counts):
            kernels.draw_values(
                key ^ part, block, first, rest[:rows], ends[block : block + 2], drawn
            )
            rest = rest[rows:]
        if (
            block and not statistic.summary
        ):  # they lie block by block, which a function might notice
            for repeat, one in enumerate(drawn, first):
                kernels.shuffle_values(key ^ part, block + 1, repeat, one, one[None])
        return from_words(drawn, statistic.values[sample].dtype)

    def tasks() -> Iterator[tuple[slice, list[Integers]]]:
        """A few resamples, and for each sample where its blocks' shares end."""
        shared = [_shares(part, key ^ k, longest, len(out)) for k, part in enumerate(parts)]
        for each in zip(*shared, strict=True):
            span = each[0][0]
            zeros = np.zeros(span.stop - span.start, np.int64)
            ends = [np.cumsum(np.broadcast_arrays(zeros, *shares), axis=0) for _, shares in each]
            for some in split(len(zeros), max(CHUNK // statistic.n, 1)):
                into = slice(span.start + some.start, span.start + some.stop)
                yield into, [one[:, some] for one in (ends * 2)[: len(words)]]

    def fill(task: tuple[slice, list[Integers]]) -> None:
        span, ends = task
        out[span] = statistic(*[draw(k, span.start, one) for k, one in enumerate(ends)])

    run_all(fill, tasks(), statistic.is_serial)


def _fill_from_sums(sample: Sample, key: int, out: Floats) -> None:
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
        out[span] = sample.statistic(sums)

    run_all(fill, _shares(sample, key, max(sample.counts), len(out)), is_long)


def _shares(
    sample: Sample, key: int, longest: int, count: int
) -> Iterator[tuple[slice, list[Share]]]:
    """Some resamples, and their share of each block. `longest` is the most rows of a block."""
    generator = np.random.default_rng(key % 2**64)
    for span in BUDGET.spans(longest + OVERHEAD, count):
        shares: list[Share] = []
        draws_left: Share = sample.n
        rows_left = sample.n
        for rows in sample.counts[:-1]:
            shares.append(generator.binomial(draws_left, rows / rows_left, span.stop - span.start))
            draws_left, rows_left = draws_left - shares[-1], rows_left - rows
        yield span, [*shares, draws_left]
