"""Measure Python functions."""

import random
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypedDict, TypeVar, Unpack, overload

import numpy as np

from fastfit.complexity.meters import Input, Stopwatch, peak_bytes
from fastfit.complexity.metrics import Metric
from fastfit.complexity.schedule import Experiment, Seed
from fastfit.complexity.timings import Timings

Name = TypeVar("Name", bound=Hashable)
Function = Callable[[Input], object]
Named = Mapping[Name, Function[Input]]
Sizes = Iterable[int]
Maker = Callable[[int, np.random.Generator], Input]

COLD, WARM = 0, 1  # a function's two readings; a peak of memory is the first


class _Options(TypedDict, total=False):
    instances: int
    budget: float | None
    rng: Seed
    repeats: int
    clock: Callable[[], float] | None
    metric: Metric


@overload
def measure(
    func: Function[Input], make_input: Maker[Input], sizes: Sizes, **options: Unpack[_Options]
) -> Timings: ...
@overload
def measure(
    func: Named[Name, Input], make_input: Maker[Input], sizes: Sizes, **options: Unpack[_Options]
) -> dict[Name, Timings]: ...
def measure(
    func: Function[Input] | Named[Name, Input],
    make_input: Maker[Input],
    sizes: Sizes,
    *,
    instances: int = 10,
    budget: float | None = None,
    rng: Seed = None,
    repeats: int = 3,
    clock: Callable[[], float] | None = None,
    metric: Metric = "time",
) -> Timings | dict[Name, Timings]:
    """Time `func(make_input(n, generator))` on different inputs of each size.

    An error or Ctrl-C carries the runs so far as `timings`.

    Parameters
    ----------
    func : function or dict of functions
        A dict of functions takes turns on the same instances, and gives a dict.
    make_input : function
        It runs outside the clock. `func` may change an input, and never sees one that it changed.
    sizes : sequence of int
        The values of n.
    instances : int
        Inputs of each size.
    budget : float, optional
        Seconds in all. It drops the largest sizes with a warning, and never interrupts a call.
    rng : int or Generator, optional
        The seed of the inputs and of their order.
    repeats : int
        An instance's time is the fastest of so many.
    clock : function, optional
        It replaces `time.perf_counter`.
    metric : {"time", "memory"}
        Seconds, or a call's peak bytes.

    Examples
    --------
    >>> from fastfit import complexity
    >>> timings = complexity.measure(sorted, lambda n, rng: rng.random(n), [10, 100], instances=3)
    >>> timings.times.shape
    (2, 3)
    """
    functions = list(func.values()) if isinstance(func, Mapping) else [func]
    if not functions:
        raise ValueError("func is an empty dict: give at least one function")
    for name, given in [*(("func", each) for each in functions), ("make_input", make_input)]:
        if not callable(given):
            raise TypeError(f"{name} must be a function, not a {type(given).__name__}")
    clock = clock or time.perf_counter
    experiment = Experiment(sizes, instances, repeats, budget, rng, metric)

    def build(n: int, seed: int) -> Input:
        return make_input(n, np.random.default_rng(seed))

    watches = [Stopwatch(each, build, experiment.sizes[0], clock) for each in functions]
    turns = random.Random(0)

    def visit(n: int, seed: int) -> np.ndarray:
        readings = np.full((len(functions), 2), np.nan)
        for k in turns.sample(range(len(functions)), len(functions)):
            if metric == "memory":
                readings[k, COLD] = peak_bytes(functions[k], build(n, seed))
            else:
                readings[k] = watches[k].cold(n, seed), watches[k].warm(n, seed)
        return readings

    def collected() -> Timings | dict[Name, Timings]:
        # Warm at every size and for every function, or for none: times must be comparable.
        kind = WARM if metric == "time" and all(each.warm_is_valid for each in watches) else COLD
        timings = [experiment.timings((k, kind)) for k in range(len(functions))]
        return dict(zip(func, timings, strict=True)) if isinstance(func, Mapping) else timings[0]

    try:
        experiment.run(visit, clock)
    except BaseException as error:
        vars(error).setdefault("timings", collected())
        raise
    return collected()
