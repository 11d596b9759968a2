"""Cut repeats into tasks for the threads. Tasks are made as they are needed, so that memory does
not grow with their number."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastfit.backends import Kernels, parallel_feed, split
from fastfit.inputs.checks import whole_number
from fastfit.montecarlo.tally import pooled, tally

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_REPEATS = 10**15
LARGEST_SAMPLE = 2**32 - 1  # a size is one word of the generator's counter
_BATCH = 128  # tasks or tallies in hand at a time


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

    def run(self, task: Callable[[slice], object], cost: int, repeats: int) -> None:
        """Call `task` on each of those slices."""
        if cost * repeats <= self.least:
            task(slice(0, repeats))
        else:
            feed(task, self.spans(cost, repeats), lambda _: None)


def checked_sizes(sizes: Any, least: int) -> list[int]:
    """One sample size or several, as a list."""
    if isinstance(sizes, np.ndarray):
        sizes = sizes.tolist()
    given = sizes if hasattr(sizes, "__iter__") and not isinstance(sizes, str) else [sizes]
    checked = [whole_number(n, "each of sizes", least, LARGEST_SAMPLE) for n in given]
    if not checked:
        raise ValueError(f"sizes must hold at least one sample size, not {sizes!r}")
    return checked


def feed(
    task: Callable[[Item], Value], items: Iterator[Item], consume: Callable[[Value], object]
) -> None:
    """`parallel_feed` for items that are made on the way."""
    while batch := list(islice(items, _BATCH)):
        parallel_feed(task, batch, consume)


def tally_repeats(
    kernels: Kernels,
    evaluate: Callable[[slice, slice], np.ndarray],
    costs: Sequence[int],
    repeats: int,
    budget: Budget,
    *,
    alone: Callable[[int], bool],
    progress: Callable[[float], object] | None = None,
) -> np.ndarray:
    """Tally `evaluate(rows, span)`, of shape (quantities, rows, repeats), over all repeats.

    One repeat of row k takes `costs[k]`. Rows for which `alone(cost)` holds are evaluated on the
    calling thread, which hears Ctrl-C, and may use the others itself.
    """
    work = sum(costs) * repeats
    if work <= budget.least and not progress:
        return tally(kernels, evaluate(slice(0, len(costs)), slice(0, repeats)))
    parts: dict[int, list[np.ndarray]] = {}

    def task(block: tuple[slice, slice]) -> tuple[slice, slice, np.ndarray]:
        return *block, tally(kernels, evaluate(*block))

    def absorb(done: tuple[slice, slice, np.ndarray]) -> None:
        rows, span, found = done
        waiting = parts.setdefault(rows.start, [])
        waiting.append(found)
        if span.stop == repeats or len(waiting) == _BATCH:
            waiting[:] = [pooled(waiting)]
        if progress:
            progress(sum(costs[rows]) * (span.stop - span.start) / work)

    blocks = _blocks(costs, repeats, budget)
    for is_alone, run in groupby(blocks, lambda block: alone(costs[block[0].start])):
        if is_alone:
            for block in run:
                absorb(task(block))
        else:
            feed(task, run, absorb)
    return np.concatenate([found for (found,) in parts.values()], axis=-1)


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
