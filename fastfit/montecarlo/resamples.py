"""The bootstrap distribution. A line needs only how often each row is drawn; any other statistic
gets the same draws as values.

A long sample is resampled block by block: binomial draws share each resample's n rows out among the
blocks, which gives the same law as drawing them from the whole.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from fastfit.backends import Kernels, parallel_fold, select, split
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import Budget, run_all
from fastfit.montecarlo.statistic import Statistic
from fastfit.montecarlo.summaries import SUMMARIES
from fastfit.montecarlo.sums import COUNT, FIELDS, merged
from fastfit.typing import Floats, Integers

BUDGET = Budget(1 << 18, 1 << 22)  # in draws
OVERHEAD = 40  # the draws that take as long as starting and finishing a resample
CHUNK = 1 << 17  # values of the resamples that are built at once, which stay in cache
_MANY_BLOCKS = 16  # from here on, threads share out the blocks, and not the resamples

# From the first of some resamples, and the running sum of their shares, to their values.
Draw = Callable[[int, Integers], np.ndarray]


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
    # The median of a resample is that of its two middle values, so none is built.
    is_median = statistic.summary is SUMMARIES["median"]
    drawer = _middles if is_median else partial(_values, mixed=not statistic.summary)
    draws = [
        drawer(kernels, key ^ k, parts[k].counts, values)
        for k, values in zip((0, len(parts) - 1), statistic.values, strict=False)
    ]

    def tasks() -> Iterator[tuple[slice, list[Integers]]]:
        longest = max(max(part.counts) for part in parts)
        shared = [_shares(part, key ^ k, longest, len(out)) for k, part in enumerate(parts)]
        for each in zip(*shared, strict=True):
            span, ends = each[0][0], [shares.cumsum(axis=0) for _, shares in each]
            rows = max(CHUNK * (8 if is_median else 1) // statistic.n, 1)
            for some in split(span.stop - span.start, rows):
                into = slice(span.start + some.start, span.start + some.stop)
                yield into, [ends[0][:, some], ends[-1][:, some]]

    def fill(task: tuple[slice, list[Integers]]) -> None:
        span, ends = task
        out[span] = statistic(
            *[draw(span.start, one) for draw, one in zip(draws, ends, strict=False)]
        )

    run_all(fill, tasks(), statistic.is_serial)


def _values(kernels: Kernels, key: int, blocks: list[int], values: np.ndarray, mixed: bool) -> Draw:
    words = as_words(values)

    def draw(first: int, ends: Integers) -> np.ndarray:
        drawn, rest = np.empty((ends.shape[1], len(words)), np.int64), words
        for block, rows in enumerate(blocks):
            kernels.draw_values(key, block, first, rest[:rows], ends[block : block + 2], drawn)
            rest = rest[rows:]
        if blocks[1:] and mixed:  # a function might notice the blocks
            for repeat, one in enumerate(drawn, first):
                kernels.shuffle_values(key, len(blocks), repeat, one, one[None])
        return from_words(drawn, values.dtype)

    return draw


def _middles(kernels: Kernels, key: int, blocks: list[int], values: np.ndarray) -> Draw:
    order = values.argsort()

    def draw(first: int, ends: Integers) -> np.ndarray:
        ranks, counts = np.empty((ends.shape[1], 2), np.int64), np.empty(len(order), np.float32)
        kernels.resample_middles(key, first, np.array(blocks), ends, order, counts, ranks)
        return np.asarray(values[order[ranks]])

    return draw


def _fill_from_sums(sample: Sample, key: int, out: Floats) -> None:
    kernels, blocks = select(sample.n * len(out)), range(len(sample.counts))
    is_long = len(blocks) >= _MANY_BLOCKS

    def fill(task: tuple[slice, Integers]) -> None:
        span, shares = task

        def resample(block: int) -> Floats:
            sums = np.empty((FIELDS, span.stop - span.start))
            sums[COUNT] = shares[block + 1]
            counts = np.empty(sample.counts[block], np.float32)
            kernels.resample_pairs(key, block, span.start, sample.block(block), counts, sums)
            return sums

        if is_long:
            sums = parallel_fold(resample, blocks, merged)
        else:
            sums = reduce(merged, map(resample, blocks))
        out[span] = sample.statistic(sums)

    run_all(fill, _shares(sample, key, max(sample.counts), len(out)), is_long)


def _shares(sample: Sample, key: int, longest: int, count: int) -> Iterator[tuple[slice, Integers]]:
    """Some resamples, and how many rows each draws from each block, after a row of zeros.

    `longest` is the most rows of a block.
    """
    generator = np.random.default_rng(key % 2**64) if sample.counts[1:] else None
    for span in BUDGET.spans(longest + OVERHEAD, count):
        shares = np.zeros((len(sample.counts) + 1, span.stop - span.start), np.int64)
        shares[-1] = rows_left = sample.n
        for block, rows in enumerate(sample.counts[:-1], 1):
            assert generator is not None
            shares[block] = generator.binomial(shares[-1], rows / rows_left)
            shares[-1] -= shares[block]
            rows_left -= rows
        yield span, shares
