"""Cut repeats into tasks for the threads. Tasks are made as they are needed, so that memory does
not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from fastfit.backends import parallel_map, split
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


class Budget(NamedTuple):
    """The work of one task: enough to repay its overhead, no more than caches or Ctrl-C allow."""

    least: int
    most: int

    def spans(self, cost: int, repeats: int) -> Iterator[slice]:
        """Slices of the repeats, each of which takes `cost`."""
        longest = max(1, min(max(cost * repeats // 8, self.least), self.most) // cost)
        for start in range(0, repeats, _BATCH * longest):
            for span in split(min(_BATCH * longest, repeats - start), longest):
                if span.stop > span.start:
                    yield slice(start + span.start, start + span.stop)


def resampling_spans(n: int, count: int, most: int = 1 << 22) -> Iterator[slice]:
    """Tasks of `most` draws at most, for so many resamples of n rows."""
    return Budget(1 << 18, most).spans(n + _OVERHEAD, count)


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
    budget: Budget,
    *,
    alone: Callable[[int], bool],
    progress: Callable[[float], object] | None = None,
) -> Floats:
    """Tally `evaluate(rows, span)`, of shape (quantities, rows, repeats), over all repeats.

    One repeat of row k takes `costs[k]`. Rows for which `alone(cost)` holds are evaluated on the
    calling thread, which hears Ctrl-C, and may use the others itself.
    """
    work = sum(costs) * repeats

    def task(block: tuple[slice, slice]) -> tuple[slice, slice, Floats]:
        return *block, tally(evaluate(*block))

    def tallies() -> Iterator[tuple[int, Floats]]:
        blocks = _blocks(costs, repeats, budget)
        for is_alone, run in groupby(blocks, lambda block: alone(costs[block[0].start])):
            for rows, span, found in map(task, run) if is_alone else in_parallel(task, run):
                if progress:
                    progress(sum(costs[rows]) * (span.stop - span.start) / work)
                yield rows.start, found

    by_rows = groupby(tallies(), itemgetter(0))
    return np.concatenate([pooled(found for _, found in run) for _, run in by_rows], axis=-1)


def _blocks(costs: Sequence[int], repeats: int, budget: Budget) -> Iterator[tuple[slice, slice]]:
    """Rows and repeats per task: cheap rows share a task, and a costly one takes several."""
    start = 0
    while start < len(costs):
        stop, cost = start + 1, costs[start]
        while stop < len(costs) and (cost + costs[stop]) * repeats <= budget.least:
            stop, cost = stop + 1, cost + costs[stop]
        for span in budget.spans(cost, repeats):
            yield slice(start, stop), span
        start = stop
