"""Simulation studies of a user's own estimators, intervals and tests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastfit.inputs.checks import real_number, whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.functions import Batched, Function
from fastfit.montecarlo.performance import LEVEL, Performance, SimulationResult, study_axes
from fastfit.montecarlo.schedule import MOST_REPEATS, Budget, Sizes, checked_sizes, tally_repeats
from fastfit.montecarlo.seeds import Seed, chunk_generator, draw_key
from fastfit.montecarlo.tally import SIZE
from fastfit.typing import Floats

Functions = Mapping[Any, Function] | None
Truth = float | Mapping[Any, Any] | Callable[..., Any] | None

_BUDGET = Budget(1 << 16, 1 << 17)  # in values: a chunk and its temporaries stay in cache
_FEW = 1 << 14  # values of one size, for which threads would only wait for the GIL
# For each kind of function: the fields that keep its outputs, and those that tally their scores.
_FIELDS = {
    "estimators": (("estimates",), ("_errors",)),
    "intervals": (("low", "high"), ("_covered", "_widths")),
    "tests": (("pvalues",), ("_rejected",)),
}


class _Method(NamedTuple):
    name: object
    kind: str
    function: Batched
    slots: slice  # where its outputs lie among those of all methods
    truths: Floats  # for each condition and size

    @np.errstate(invalid="ignore")
    def score(self, outputs: Floats, rows: slice) -> None:
        """Replace its outputs (slots, rows, repeats) by their scores."""
        truths = self.truths[rows, None]
        if self.kind == "estimators":
            outputs -= truths
        elif self.kind == "intervals":
            low, high = outputs
            outputs[:] = (low <= truths) & (truths <= high), high - low
        elif ((outputs < 0) | (outputs > 1 + 1e-9)).any():
            raise ValueError(f"tests[{self.name!r}] must return p-values, from 0 to 1")
        else:
            outputs[:] = np.where(np.isnan(outputs), np.nan, outputs <= LEVEL)


def simulate(
    estimators: Functions,
    sampler: Callable[..., ArrayLike],
    sizes: Sizes,
    repeats: int,
    *,
    truth: Truth = None,
    conditions: Mapping[str, Iterable[object]] | None = None,
    intervals: Functions = None,
    tests: Functions = None,
    keep: bool = False,
    rng: Seed = None,
) -> SimulationResult:
    """Apply estimators, intervals and tests to `repeats` samples of each size and condition.

    Parameters
    ----------
    estimators, intervals, tests : dict of callable
        By name, functions that give an estimate, `(low, high)` and a p-value. One with an `axis`
        is called as `f(samples, axis=-1)`, on several threads at once; others get one sample.
    sampler : callable
        `sampler(generator, (repeats_in_chunk, n), **condition)` draws samples.
    sizes : int or sequence of int
    repeats : int
    truth : float, dict or callable
        One number, one per name, or a function of the condition. Tests need none.
    conditions : dict of sequence, optional
        The values of each keyword. Every combination is a condition.
    keep : bool
        Whether to hold what the functions returned.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    SimulationResult
        `result[name]` has `bias`, `variance` and `mse`, `coverage` and `width`, or
        `rejection_rate`, each with its `*_stderr`; the axes of `conditions` precede the sizes.

    Examples
    --------
    >>> study = simulate({"max": np.max}, np.random.Generator.random, [9], 5000, truth=1, rng=0)
    >>> study["max"].bias.round(2)
    array([-0.1])
    """
    if not callable(sampler):
        raise TypeError(f"sampler must be a function of (generator, shape), not {sampler!r}")
    grid, listed = _checked_grid(conditions), checked_sizes(sizes, least=1)
    repeats = whole_number(repeats, "repeats", most=MOST_REPEATS)
    cells = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    given = {"estimators": estimators, "intervals": intervals, "tests": tests}
    methods = _methods(given, truth, cells, len(listed))
    slots_of: dict[object, list[int]] = defaultdict(list)
    for method in methods:
        slots_of[method.name] += range(method.slots.start, method.slots.stop)
    fail_together = [own for own in slots_of.values() if own[1:]]
    settings, slots = list(product(cells, listed)), methods[-1].slots.stop
    what = f"keeping {repeats:,} repeats"
    kept = reserve((slots, len(settings), repeats), what, "pass keep=False") if keep else None
    key = draw_key(rng)

    def evaluate(rows: slice, span: slice) -> Floats:
        count = span.stop - span.start
        outputs = np.empty((slots, rows.stop - rows.start, count))
        for row, (cell, n) in enumerate(settings[rows]):
            samples = _checked(
                sampler(chunk_generator(key, n, span.start), (count, n), **cell), count, n
            )
            for method in methods:
                outputs[method.slots, row] = method.function(samples)
        if kept is not None:
            kept[:, rows, span] = outputs
        failed = [(own, np.isnan(outputs[own]).any(axis=0)) for own in fail_together]
        for method in methods:
            method.score(outputs[method.slots], rows)
        for own, repeats_lost in failed:
            outputs[own] = np.where(repeats_lost, np.nan, outputs[own])
        return outputs

    def alone(n: int) -> bool:
        return n * repeats < _FEW or any(method.function.is_serial for method in methods)

    shape = (*map(len, grid.values()), len(listed))
    found = tally_repeats(evaluate, listed * len(cells), repeats, _BUDGET, alone=alone)
    fields: dict[object, dict[str, np.ndarray]] = {name: {} for name in slots_of}
    for name, kind, _, own, _ in methods:
        for slot, (output, score) in enumerate(zip(*_FIELDS[kind], strict=True), own.start):
            fields[name][score] = found[:, slot].reshape(-1, *shape)
            if kept is not None:
                fields[name][output] = kept[slot].reshape(*shape, repeats)
        fields[name]["failures"] = repeats - found[SIZE, own.start].astype(np.int64).reshape(shape)
    axes = study_axes(grid, listed)
    by_name = {name: Performance(**own, _axes=axes) for name, own in fields.items()}
    return SimulationResult(
        repeats=repeats, conditions=grid or None, _sizes=listed, _estimators=by_name
    )


def _checked_grid(conditions: object) -> dict[str, tuple[object, ...]]:
    given = {} if conditions is None else conditions
    if not isinstance(given, Mapping) or not all(
        isinstance(key, str) and isinstance(values, Iterable) and not isinstance(values, str)
        for key, values in given.items()
    ):
        raise TypeError(
            f"conditions must be a dict of lists, like {{'df': [3, 30]}}, not {given!r}"
        )
    if not all((grid := {key: tuple(values) for key, values in given.items()}).values()):
        raise ValueError(f"conditions must give each keyword at least one value, not {grid!r}")
    return grid


def _methods(
    given: dict[str, Functions], truth: Truth, cells: list[dict[str, object]], sizes: int
) -> list[_Method]:
    methods: list[_Method] = []
    for kind, functions in given.items():
        functions = {} if functions is None else functions
        if not (isinstance(functions, Mapping) and all(map(callable, functions.values()))):
            raise TypeError(f"{kind} must be a dict of functions by name, not {functions!r}")
        for name, function in functions.items():
            start, outputs = methods[-1].slots.stop if methods else 0, len(_FIELDS[kind][0])
            title = f"{kind}[{name!r}]"
            batched = Batched(
                function, title, 1, outputs, assume_axis=True, allow_bool=kind != "tests"
            )
            truths = [0.0 if kind == "tests" else _truth_of(name, truth, cell) for cell in cells]
            slots = slice(start, start + outputs)
            methods.append(_Method(name, kind, batched, slots, np.array(truths).repeat(sizes)))
    if not methods:
        raise ValueError("estimators is empty: give at least one, like {'mean': np.mean}")
    return methods


def _truth_of(name: object, truth: Any, cell: dict[str, object]) -> float:
    if callable(truth):
        return _truth_of(name, truth(**cell), cell)
    if not isinstance(truth, Mapping):
        return real_number(truth[()] if isinstance(truth, np.ndarray) else truth, "truth")
    if name not in truth:
        raise ValueError(f"truth has no value for {name!r}: add one")
    return _truth_of(name, truth[name], cell)


def _checked(drawn: ArrayLike, count: int, n: int) -> np.ndarray:
    samples = np.asanyarray(drawn).view()
    if samples.shape[-2:] != (count, n):
        raise ValueError(
            f"sampler returned the shape {samples.shape}, which does not end in {count, n}: "
            "pass its second argument on as size="
        )
    samples.setflags(write=False)  # no estimator may change what the next one sees
    return samples
