"""Bias, variance and mean squared error of a user's own estimators."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fastfit.inputs.checks import real_number, whole_number
from fastfit.montecarlo.schedule import MOST_REPEATS, Budget, checked_sizes, tally_repeats
from fastfit.montecarlo.seeds import draw_key
from fastfit.montecarlo.tally import Tally
from fastfit.results import Result

Sampler = Callable[[np.random.Generator, tuple[int, int]], Any]

_BUDGET = Budget(1 << 16, 1 << 17)  # in values: a chunk and its temporaries stay in cache


class Performance(Result):
    """One estimator's errors per sample size: mse = bias^2 + variance."""

    _shown = ("bias", "bias_stderr", "variance", "variance_stderr", "mse", "mse_stderr")
    bias: np.ndarray
    bias_stderr: np.ndarray
    variance: np.ndarray
    variance_stderr: np.ndarray
    mse: np.ndarray
    mse_stderr: np.ndarray


class SimulationResult(Result, Mapping[Any, Performance]):
    """Maps each estimator's name to its performance."""

    _shown = ("sizes", "repeats")
    sizes: np.ndarray
    repeats: int
    _estimators: dict[Any, Performance]

    def __getitem__(self, name: Any) -> Performance:
        return self._estimators[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._estimators)

    def __len__(self) -> int:
        return len(self._estimators)

    def to_dict(self) -> dict[str, Any]:
        estimators = {str(name): found.to_dict() for name, found in self.items()}
        return {**super().to_dict(), "estimators": estimators}


def simulate(
    estimators: Mapping[Any, Callable[..., Any]],
    sampler: Sampler,
    sizes: Any,
    repeats: int,
    *,
    truth: float | Mapping[Any, float],
    rng: Any = None,
) -> SimulationResult:
    """Apply each estimator to `repeats` samples of each size, and compare it with `truth`.

    `sampler(generator, (repeats_in_chunk, n))` draws samples, and each estimator is called as
    `f(samples, axis=-1)`; both run on several threads at once. `truth` is one number, or one per
    name.
    """
    _check_functions(estimators, sampler)
    truths = np.array([_truth_of(name, truth) for name in estimators])[:, None, None]
    listed = checked_sizes(sizes, least=1)
    repeats = whole_number(repeats, "repeats", most=MOST_REPEATS)
    key = draw_key(rng) % 2**64

    def evaluate(rows: slice, span: slice) -> np.ndarray:
        count = span.stop - span.start
        estimates = np.empty((len(estimators), rows.stop - rows.start, count))
        for row, n in enumerate(listed[rows]):
            seed = np.array([key, n, span.start], np.uint64).view(np.uint32)
            samples = _samples(sampler, np.random.Generator(np.random.SFC64(seed)), (count, n))
            for place, (name, estimator) in enumerate(estimators.items()):
                estimates[place, row] = _checked(estimator(samples, axis=-1), name, count)
        estimates -= truths
        return estimates

    found = _performance(tally_repeats(evaluate, listed, repeats, _BUDGET))
    by_name = {
        name: Performance(**dict(zip(Performance._shown, fields, strict=True)))
        for name, *fields in zip(estimators, *found, strict=True)
    }
    return SimulationResult(sizes=np.array(listed, np.int64), repeats=repeats, _estimators=by_name)


def _check_functions(estimators: Any, sampler: Any) -> None:
    if not (isinstance(estimators, Mapping) and all(map(callable, estimators.values()))):
        raise TypeError(
            f"estimators must be a dict of functions, like {{'mean': np.mean}}, not {estimators!r}"
        )
    if not estimators:
        raise ValueError("estimators is empty: give at least one, like {'mean': np.mean}")
    if not callable(sampler):
        raise TypeError(f"sampler must be a function of (generator, shape), not {sampler!r}")


def _truth_of(name: Any, truth: Any) -> float:
    if not isinstance(truth, Mapping):
        return real_number(truth, "truth")
    if name not in truth:
        raise ValueError(f"truth has no value for the estimator {name!r}: add one")
    return real_number(truth[name], f"truth[{name!r}]")


def _samples(sampler: Sampler, generator: np.random.Generator, shape: tuple[int, int]) -> Any:
    samples = np.asanyarray(sampler(generator, shape)).view()
    if samples.shape[-2:] != shape:
        raise ValueError(
            f"sampler returned the shape {samples.shape}, which does not end in {shape}: "
            "pass its second argument on as size="
        )
    samples.flags.writeable = False  # no estimator may change what the next one sees
    return samples


def _checked(estimates: Any, name: Any, count: int) -> Any:
    values = np.asanyarray(estimates)
    if values.shape != (count,):
        raise ValueError(
            f"estimators[{name!r}] returned the shape {values.shape} for {count} samples: "
            "it must give one number per sample, reducing along its argument axis"
        )
    if values.dtype.kind not in "fiub":
        raise TypeError(f"estimators[{name!r}] must return real numbers, not {values.dtype}")
    return np.where(values.mask, np.nan, values) if hasattr(values, "mask") else values


@np.errstate(all="ignore")
def _performance(errors: Tally) -> tuple[np.ndarray, ...]:
    """The fields of Performance, in order. Variance and mse are means of squares, and have the
    standard errors of those means."""
    size, bias, scale, second, third, fourth = errors
    variance, spread = second * scale * scale, np.maximum(fourth - second * second, 0)
    # Var (b + d)^2 = Var d^2 + 4 b E d^3 + 4 b^2 E d^2, in a unit that holds both b and d
    unit = np.maximum(scale, np.abs(bias))
    b, d = 2 * bias / unit, scale / unit
    mse_spread = np.maximum(d * d * spread + b * (2 * d * third + b * second), 0)
    return (
        *(bias, errors.stderr),
        *(variance, np.sqrt(spread / (size - 1)) * scale * scale),
        *(bias * bias + variance, np.sqrt(mse_spread / (size - 1)) * scale * unit),
    )
