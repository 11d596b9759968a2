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
from fastfit.montecarlo.schedule import MOST_REPEATS, Sizes, checked_sizes, tally_repeats
from fastfit.montecarlo.seeds import Seed, chunk_generator, draw_key
from fastfit.montecarlo.tally import SIZE
from fastfit.typing import Floats

Functions = Mapping[Any, Function] | None
Truth = float | Mapping[Any, Any] | Callable[..., Any] | None

_BUDGET = 1 << 16, 1 << 17  # in values: a chunk and its temporaries stay in cache
_FEW = 1 << 14  # values of one size, for which threads would only wait for the GIL
# For each kind of function: the fields that keep its outputs, and those that tally their scores.
_FIELDS = {
    "estimators": [("estimates", "_errors")],
    "intervals": [("low", "_covered"), ("high", "_widths")],
    "tests": [("pvalues", "_rejected")],
}


class _Slot(NamedTuple):
    """One output of one function."""

    name: object
    kept: str
    tallied: str
    truths: Floats  # for each condition and size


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
    settings, slots = list(product(cells, listed)), list[_Slot]()
    functions: list[tuple[slice, Batched]] = []  # each with the place of its slots
    for kind, named in {"estimators": estimators, "intervals": intervals, "tests": tests}.items():
        for name, function in _checked_functions(named, kind).items():
            place = slice(len(slots), len(slots) + len(_FIELDS[kind]))
            functions.append((place, Batched(function, f"{kind}[{name!r}]", kind=kind)))
            truths = [0.0 if kind == "tests" else _truth_of(name, truth, cell) for cell in cells]
            by_setting = np.array(truths).repeat(len(listed))
            slots += [_Slot(name, *fields, by_setting) for fields in _FIELDS[kind]]
    if not slots:
        raise ValueError("estimators is empty: give at least one, like {'mean': np.mean}")
    what = f"keeping {repeats:,} repeats"
    kept = reserve((len(slots), len(settings), repeats), what, "pass keep=False") if keep else None
    key = draw_key(rng)

    def evaluate(rows: slice, span: slice) -> Floats:
        count = span.stop - span.start
        outputs = np.empty((len(slots), rows.stop - rows.start, count))
        for row, (cell, n) in enumerate(settings[rows]):
            drawn = sampler(chunk_generator(key, n, span.start), (count, n), **cell)
            samples = _checked(drawn, count, n)
            for place, function in functions:
                outputs[place, row] = function(samples)
        if kept is not None:
            kept[:, rows, span] = outputs
        return _scored(outputs, slots, rows)

    def alone(n: int) -> bool:
        return n * repeats < _FEW or any(function.is_serial for _, function in functions)

    shape = (*map(len, grid.values()), len(listed))
    found = tally_repeats(evaluate, listed * len(cells), repeats, _BUDGET, alone)
    fields: dict[object, dict[str, np.ndarray]] = defaultdict(dict)
    for k, slot in enumerate(slots):
        own = fields[slot.name]
        own[slot.tallied] = found[:, k].reshape(-1, *shape)
        own.setdefault("failures", repeats - own[slot.tallied][SIZE].astype(np.int64))
        if kept is not None:
            own[slot.kept] = kept[k].reshape(*shape, repeats)
    axes = study_axes(grid, listed)
    by_name = {name: Performance(**own, _axes=axes) for name, own in fields.items()}
    return SimulationResult(
        repeats=repeats, conditions=grid or None, _sizes=listed, _estimators=by_name
    )


@np.errstate(invalid="ignore")
def _scored(outputs: Floats, slots: list[_Slot], rows: slice) -> Floats:
    """Replace the outputs (slots, rows, repeats) by their scores. A repeat that gives NaN is lost
    to all the functions of that name."""
    failed = np.isnan(outputs)
    for k, (name, field, _, truths) in enumerate(slots):
        own, truth = outputs[k], truths[rows, None]
        if field == "estimates":
            own -= truth
        elif field == "low":
            outputs[k : k + 2] = (own <= truth) & (truth <= outputs[k + 1]), outputs[k + 1] - own
        elif field == "pvalues":
            if ((own < 0) | (own > 1 + 1e-9)).any():
                raise ValueError(f"tests[{name!r}] must return p-values, from 0 to 1")
            own[...] = own <= LEVEL
    for own, slot in zip(outputs, slots, strict=True) if failed.any() else ():
        own[failed[[other.name == slot.name for other in slots]].any(axis=0)] = np.nan
    return outputs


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


def _checked_functions(functions: Functions, kind: str) -> Mapping[Any, Function]:
    functions = {} if functions is None else functions
    if not (isinstance(functions, Mapping) and all(map(callable, functions.values()))):
        raise TypeError(f"{kind} must be a dict of functions by name, not {functions!r}")
    return functions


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
