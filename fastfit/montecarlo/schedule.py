"""Cut repeats into tasks for the threads. Tasks are made as they are needed, so that memory does
not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import TypeVar

import numpy as np

from fastfit.backends import parallel_map
from fastfit.inputs.checks import whole_number
from fastfit.montecarlo.tally import pooled, tally
from fastfit.typing import Floats

Item = TypeVar("Item")
Value = TypeVar("Value")
Sizes = int | Iterable[int]

MOST_REPEATS = 10**15
LARGEST_SAMPLE = 2**32 - 1  # a size is one word of the generator's counter
CHUNK = 1 << 17  # values of the resamples that are built at once, which stay in cache
_OVERHEAD = 40  # the draws that take as long as starting and finishing a resample
_BATCH = 128  # tasks in hand at a time


def spans(cost: int, repeats: int, least: int, most: int) -> Iterator[slice]:
    """Tasks for repeats that each take `cost`: eight, if each then has the `least` work that repays
    its overhead, and at `most` what caches or Ctrl-C allow."""
    longest = max(min(max(-(-repeats // 8), least // cost), most // cost), 1)
    count = -(-repeats // longest)
    if count < 16:  # a power of two shares out evenly among threads
        count = min(1 << (count - 1).bit_length(), repeats)
    return (slice(repeats * k // count, repeats * (k + 1) // count) for k in range(count))


def resampling_spans(n: int, count: int, most: int = 1 << 22) -> Iterator[slice]:
    """Tasks of `most` draws at most, for so many resamples of n rows."""
    return spans(n + _OVERHEAD, count, 1 << 18, most)


def checked_sizes(sizes: Sizes, least: int) -> list[int]:
    """One sample size or several, as a list."""
    if isinstance(sizes, np.ndarray):
        sizes = sizes.tolist()
    given = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    checked = [whole_number(n, "each of sizes", least, LARGEST_SAMPLE) for n in given]
    if not checked:
        raise ValueError(f"sizes must hold at least one sample size, not {sizes!r}")
    return checked


def in_parallel(task: Callable[[Item], Value], items: Iterator[Item]) -> Iterator[Value]:
    """`map` on all threads, for items that are made on the way."""
    while batch := list(islice(items, _BATCH)):
        yield from parallel_map(task, batch)


def run_all(task: Callable[[Item], None], items: Iterator[Item], serial: bool = False) -> None:
    """Do the task for each item, on all threads or on this one."""
    for _ in map(task, items) if serial else in_parallel(task, items):
        pass


def tally_repeats(
    evaluate: Callable[[slice, slice], Floats],
    costs: Sequence[int],
    repeats: int,
    budget: tuple[int, int],
    alone: Callable[[int], bool],
    progress: Callable[[float], object] | None = None,
) -> Floats:
    """Tally `evaluate(rows, span)`, of shape (quantities, rows, repeats), over all repeats.

    One repeat of row k takes `costs[k]`, and `budget` is the least and the most work of a task.
    Rows for which `alone(cost)` holds are evaluated on the calling thread, which hears Ctrl-C, and
    may use the others itself.
    """

    def blocks() -> Iterator[tuple[slice, slice]]:
        """Cheap rows share a task, and a costly one takes several."""
        start = cost = 0
        for stop, own in enumerate(costs, 1):
            cost += own
            if stop == len(costs) or (cost + costs[stop]) * repeats > budget[0]:
                yield from ((slice(start, stop), span) for span in spans(cost, repeats, *budget))
                start, cost = stop, 0

    def task(block: tuple[slice, slice]) -> tuple[slice, slice, Floats]:
        return *block, tally(evaluate(*block))

    def tallies() -> Iterator[tuple[int, Floats]]:
        work = sum(costs) * repeats
        for is_alone, run in groupby(blocks(), lambda block: alone(costs[block[0].start])):
            for rows, span, found in map(task, run) if is_alone else in_parallel(task, run):
                if progress:
                    progress(sum(costs[rows]) * (span.stop - span.start) / work)
                yield rows.start, found

    by_rows = groupby(tallies(), itemgetter(0))
    return np.concatenate([pooled(found for _, found in run) for _, run in by_rows], axis=-1)
