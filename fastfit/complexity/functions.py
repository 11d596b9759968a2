"""Time a Python function."""

import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from itertools import islice, pairwise
from typing import Generic, TypeVar

import numpy as np

from fastfit.complexity.schedule import Experiment, Seed
from fastfit.complexity.timings import Timings

Input = TypeVar("Input")

# Faster calls are looped, but no more than the clock needs: a processor that sees one instance
# again and again learns its branches, and sorts it three times as fast.
SHORTEST_READING = 2e-6  # seconds
TICKS_PER_READING = 25
LONGEST_BUILD = 5e-3  # seconds spent on one loop's inputs, which also bounds their memory
MAX_LOOPS = 2**16
COLD_START = 20e-6  # seconds; slower calls hardly notice that their code left the caches


def measure(
    func: Callable[[Input], object],
    make_input: Callable[[int, np.random.Generator], Input],
    sizes: Iterable[int],
    *,
    instances: int = 10,
    budget: float | None = None,
    rng: Seed = None,
    repeats: int = 3,
    clock: Callable[[], float] | None = None,
) -> Timings:
    """Time `func(make_input(n, generator))` on `instances` different inputs of each size.

    Every call gets an input of its own, built outside the clock, so `func` may change it. An
    instance's time is the fastest of its `repeats`. `budget`, in seconds, drops the largest sizes
    with a warning; a running call is never interrupted. `rng` is a seed or a Generator, and
    `clock` replaces `time.perf_counter`. An error or Ctrl-C carries the runs so far as `timings`.
    """
    for name, given in (("func", func), ("make_input", make_input)):
        if not callable(given):
            raise TypeError(f"{name} must be a function, not a {type(given).__name__}")
    clock = clock or time.perf_counter
    experiment = Experiment(sizes, instances, repeats, budget, rng)
    stopwatch = _Stopwatch(func, make_input, experiment.sizes[0], clock)
    try:
        return experiment.run(stopwatch.time_once, clock)
    except BaseException as error:
        vars(error).setdefault("timings", experiment.timings())
        raise


def _tick(clock: Callable[[], float]) -> float:
    """The clock's smallest step; 0 if it stands still for as long as the coarsest would take."""
    readings = (clock() for _ in range(300_000))
    return min(islice((b - a for a, b in pairwise(readings) if b > a), 1000), default=0)


class _Stopwatch(Generic[Input]):
    def __init__(
        self,
        func: Callable[[Input], object],
        make_input: Callable[[int, np.random.Generator], Input],
        smallest: int,
        clock: Callable[[], float],
    ) -> None:
        self._func, self._make_input, self._clock = func, make_input, clock
        self._smallest = smallest
        self._shortest = max(SHORTEST_READING, TICKS_PER_READING * _tick(clock))
        self._loops: dict[int, int] = {}
        self._fast = True  # whether a call at the smallest size takes less than COLD_START

    def time_once(self, n: int, seed: int) -> float:
        """Seconds per call, over enough calls for the clock to resolve."""
        loops = self._loops.get(n, 1)
        while True:
            start = self._clock()
            inputs = [self._build(n, seed) for _ in range(loops)]
            building = self._clock() - start
            if self._fast and n != self._smallest:
                # Building a large input pushes the function's code out of the processor's
                # caches, which would look like growth. A call on a small input brings it back.
                self._read([self._build(self._smallest, seed)])
            elapsed = self._read(inputs)
            del inputs
            affordable = 2 * building < max(LONGEST_BUILD, 10 * self._shortest) or elapsed <= 0
            if elapsed >= self._shortest or not affordable or loops >= MAX_LOOPS:
                break
            loops *= 2
        if elapsed <= 0:
            raise ValueError(f"clock did not advance during {loops} calls: pass a finer one")
        self._loops[n] = loops
        if n == self._smallest:
            self._fast = elapsed / loops < COLD_START
        return elapsed / loops

    def _build(self, n: int, seed: int) -> Input:
        return self._make_input(n, np.random.default_rng(seed))

    def _read(self, inputs: list[Input]) -> float:
        """The time of one call per input. Inputs and results are freed outside the clock."""
        func, clock = self._func, self._clock
        results: list[object] = []
        keep = results.append
        collecting = gc.isenabled()
        gc.disable()  # a collection's cost depends on the whole process, not on func
        try:
            start = clock()
            for each in inputs:
                keep(func(each))
            elapsed = clock() - start
        finally:
            if collecting:
                gc.enable()
        result = results[0]
        if isinstance(result, Iterator | AsyncIterator | Awaitable):
            if isinstance(result, Coroutine):
                result.close()  # or Python would warn that it was never awaited
            raise TypeError(
                f"func returned a {type(result).__name__}, whose work would not be timed: "
                "wrap the call in list() or asyncio.run()"
            )
        return elapsed
