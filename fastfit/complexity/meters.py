"""Read the time, or the peak memory, of one call of a Python function."""

import gc
import hashlib
import math
import operator
import pickle
import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from itertools import islice, pairwise
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

Input = TypeVar("Input")

# Faster calls are looped, but no more than the clock needs: a processor that sees one instance
# again and again learns its branches, and sorts it three times as fast.
SHORTEST_READING = 2e-6  # seconds
TICKS_PER_READING = 25
LONGEST_BUILD = 5e-3  # seconds spent on one loop's inputs, which also bounds their memory
MAX_LOOPS = 2**16
QUICK = 30e-6  # seconds; slower calls hardly notice a few misses of the cache
ONE_OFF = 3  # a first call this many times as slow as a second did work that the second skips
LARGEST_ARRAY = 2**28  # bytes; a larger one may be a mapped file, and is not read through


class Stopwatch(Generic[Input]):
    """Times `func` on a fresh input and, as long as that is the same work, on a used one."""

    def __init__(
        self,
        func: Callable[[Input], object],
        build: Callable[[int, int], Input],
        smallest: int,
        clock: Callable[[], float],
    ) -> None:
        self._func, self._build, self._smallest, self._clock = func, build, smallest, clock
        self._tick = _tick(clock)
        self._cost = min(b - a for a, b in pairwise([clock() for _ in range(100)]))  # of a reading
        self._shortest = max(SHORTEST_READING, TICKS_PER_READING * self._tick)
        self._loops: dict[int, int] = {}
        self._starts_quick = self._reusable = True
        self._one_offs: Counter[int] = Counter()  # by size: votes for, less votes against

    def cold(self, n: int, seed: int) -> float:
        """Seconds per call, over enough fresh inputs for the clock to resolve."""
        loops = self._loops.get(n, 1)
        while True:
            start = self._clock()
            inputs = [self._build(n, seed) for _ in range(loops)]
            building = self._clock() - start
            if n != self._smallest:
                self._rehearse(seed)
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
            self._starts_quick = elapsed / loops < QUICK
        return elapsed / loops

    def warm(self, n: int, seed: int) -> float:
        """Seconds per call with all that it reads in the cache; NaN once that cannot be had.

        The digests show whether `func` changed its input. Each also reads the whole input, so
        the two calls after them are equally cold, and differ only by work that is done once.
        """
        if not (self._reusable and self._starts_quick):
            self._reusable = False
            return math.nan
        inputs = [self._build(n, seed)]
        before = _digest(inputs)
        self._rehearse(seed)
        first = self._read(inputs)
        self._reusable = before is not None and before == _digest(inputs)
        if self._reusable:
            self._rehearse(seed)
            second = self._read(inputs)
            self._one_offs[n] += 1 if first > ONE_OFF * (second + self._tick) else -1
            self._reusable = min(first, second) < QUICK
        if not self._reusable:
            return math.nan
        while (elapsed := self._read(inputs)) < self._shortest and len(inputs) < MAX_LOOPS:
            inputs *= 2
        return min(elapsed, self._read(inputs)) / len(inputs)

    @property
    def warm_is_valid(self) -> bool:
        """Whether every warm reading was of a quick call that did a first call's work."""
        return self._reusable and self._one_offs[max(self._one_offs, default=0)] <= 0

    def _rehearse(self, seed: int) -> None:
        """Bring back the function's code, which a large input pushes out of the caches."""
        if self._starts_quick:
            self._read([self._build(self._smallest, seed)])

    def _read(self, inputs: list[Input]) -> float:
        """The time of one call per input. Inputs and results are freed outside the clock."""
        func, clock = self._func, self._clock
        results: list[object] = []
        keep = results.append
        collecting = gc.isenabled()
        gc.disable()  # a collection's cost depends on the whole process, not on func
        try:
            before = _usage()
            start = clock()
            for each in inputs:
                keep(func(each))
            elapsed = clock() - start
            busy, sleeps, preemptions = map(operator.sub, _usage(), before)
        finally:
            if collecting:
                gc.enable()
        _refuse_lazy(results[0], "timed")
        if clock is not time.perf_counter:
            return elapsed
        # A call that never slept, and had to give way to other processes, took its CPU time.
        return min(elapsed, busy) if preemptions and not sleeps else elapsed - self._cost


def peak_bytes(func: Callable[[Input], object], given: Input) -> float:
    """The most that the call holds at once, its result included, as tracemalloc sees it."""
    gc.collect()  # empties Python's free lists, whose objects would count for nothing
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        before = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        result = func(given)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        if not was_tracing:
            tracemalloc.stop()
    _refuse_lazy(result, "measured")
    return max(0, peak - before)


def _refuse_lazy(result: object, done: str) -> None:
    if isinstance(result, Iterator | AsyncIterator | Awaitable):
        if isinstance(result, Coroutine):
            result.close()  # or Python would warn that it was never awaited
        raise TypeError(
            f"func returned a {type(result).__name__}, whose work would not be {done}: "
            "wrap the call in list() or asyncio.run()"
        )


def _usage() -> tuple[float, float, float]:
    """The process's CPU time, sleeps and preemptions, where the system tells these apart."""
    if sys.platform != "linux":
        return 0, 0, 0
    import resource

    usage = resource.getrusage(resource.RUSAGE_SELF)
    return time.process_time(), usage.ru_nvcsw, usage.ru_nivcsw


def _tick(clock: Callable[[], float]) -> float:
    """The clock's smallest step; 0 if it stands still for as long as the coarsest would take."""
    readings = (clock() for _ in range(300_000))
    return min(islice((b - a for a, b in pairwise(readings) if b > a), 1000), default=0)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray) and value.nbytes > LARGEST_ARRAY:
            raise pickle.PicklingError
        return NotImplemented


def _digest(value: object) -> bytes | None:
    """A hash of the value's pickle, or None if it has none."""
    digest = hashlib.sha256()
    try:
        _Pickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception:  # a __reduce__ may raise anything
        return None
    return digest.digest()
