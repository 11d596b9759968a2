"""Bias, variance and mean squared error of a user's own estimators."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastfit.inputs.checks import real_number, whole_number
from fastfit.montecarlo.schedule import MOST_REPEATS, Budget, Sizes, checked_sizes, tally_repeats
from fastfit.montecarlo.seeds import Seed, chunk_generator, draw_key
from fastfit.montecarlo.tally import MEAN, SCALE, SECOND, stderr_of
from fastfit.results import Result, lazy, stored
from fastfit.typing import Floats, Integers

Sampler = Callable[[np.random.Generator, tuple[int, int]], ArrayLike]

_BUDGET = Budget(1 << 16, 1 << 17)  # in values: a chunk and its temporaries stay in cache
_FEW = 1 << 14  # values of one size, for which threads would only wait for the GIL


class Performance(Result):
    """One estimator's errors per sample size: mse = bias^2 + variance."""

    _shown = ("bias", "bias_stderr", "variance", "variance_stderr", "mse", "mse_stderr")
    _errors: Floats  # their tally

    @stored
    def bias(self) -> Floats:
        return np.asarray(self._errors[MEAN])

    @lazy
    def bias_stderr(self) -> Floats:
        return stderr_of(self._errors)

    @lazy
    def variance(self) -> Floats:
        return np.asarray(self._errors[SECOND] * self._errors[SCALE] * self._errors[SCALE])

    @lazy
    def variance_stderr(self) -> Floats:
        return self._stderr_of_squares(0.0)

    @lazy
    def mse(self) -> Floats:
        return self.bias * self.bias + self.variance

    @lazy
    def mse_stderr(self) -> Floats:
        return self._stderr_of_squares(self.bias)

    def _stderr_of_squares(self, offset: Floats | float) -> Floats:
        """Of the mean of (offset + d)^2, for the centred errors d."""
        size, _, scale, second, third, fourth = self._errors
        # Var (b + d)^2 = Var d^2 + 4 b E d^3 + 4 b^2 E d^2, in a unit that holds both b and d
        unit = np.maximum(scale, np.abs(offset))
        b, d = 2 * offset / unit, scale / unit
        spread = d * d * np.maximum(fourth - second * second, 0) + b * (2 * d * third + b * second)
        return np.asarray(np.sqrt(np.maximum(spread, 0) / (size - 1)) * scale * unit)


class SimulationResult(Result, Mapping[Any, Performance]):
    """Maps each estimator's name to its performance."""

    _shown = ("sizes", "repeats")
    repeats: int
    _sizes: list[int]
    _estimators: dict[Any, Performance]

    @stored
    def sizes(self) -> Integers:
        return np.array(self._sizes, np.int64)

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
    estimators: Mapping[Any, Callable[..., ArrayLike]],
    sampler: Sampler,
    sizes: Sizes,
    repeats: int,
    *,
    truth: float | Mapping[Any, float],
    rng: Seed = None,
) -> SimulationResult:
    """Apply each estimator to `repeats` samples of each size, and compare it with `truth`.

    `sampler(generator, (repeats_in_chunk, n))` draws samples, and each estimator is called as
    `f(samples, axis=-1)`; both run on several threads at once. `truth` is one number, or one per
    name.
    """
    _check_functions(estimators, sampler)
    named = [(name, estimators[name], _truth_of(name, truth)) for name in estimators]
    listed = checked_sizes(sizes, least=1)
    repeats = whole_number(repeats, "repeats", most=MOST_REPEATS)
    key = draw_key(rng)

    def evaluate(rows: slice, span: slice) -> Floats:
        count = span.stop - span.start
        errors = np.empty((len(named), rows.stop - rows.start, count))
        for row, n in enumerate(listed[rows]):
            samples = _samples(sampler, chunk_generator(key, n, span.start), (count, n))
            for place, (name, estimator, true_value) in enumerate(named):
                errors[place, row] = _checked(estimator(samples, axis=-1), name, count)
                if true_value:
                    errors[place, row] -= true_value
        return errors

    found = tally_repeats(evaluate, listed, repeats, _BUDGET, alone=lambda n: n * repeats < _FEW)
    by_name = {name: Performance(_errors=found[:, k]) for k, name in enumerate(estimators)}
    return SimulationResult(repeats=repeats, _sizes=listed, _estimators=by_name)


def _check_functions(estimators: object, sampler: object) -> None:
    if not (isinstance(estimators, Mapping) and all(map(callable, estimators.values()))):
        raise TypeError(
            f"estimators must be a dict of functions, like {{'mean': np.mean}}, not {estimators!r}"
        )
    if not estimators:
        raise ValueError("estimators is empty: give at least one, like {'mean': np.mean}")
    if not callable(sampler):
        raise TypeError(f"sampler must be a function of (generator, shape), not {sampler!r}")


def _truth_of(name: object, truth: float | Mapping[Any, float]) -> float:
    if not isinstance(truth, Mapping):
        return real_number(truth, "truth")
    if name not in truth:
        raise ValueError(f"truth has no value for the estimator {name!r}: add one")
    return real_number(truth[name], f"truth[{name!r}]")


def _samples(
    sampler: Sampler, generator: np.random.Generator, shape: tuple[int, int]
) -> np.ndarray:
    samples = np.asanyarray(sampler(generator, shape)).view()
    if samples.shape[-2:] != shape:
        raise ValueError(
            f"sampler returned the shape {samples.shape}, which does not end in {shape}: "
            "pass its second argument on as size="
        )
    samples.setflags(write=False)  # no estimator may change what the next one sees
    return samples


def _checked(estimates: ArrayLike, name: object, count: int) -> np.ndarray:
    values = np.asanyarray(estimates)
    if values.shape != (count,):
        raise ValueError(
            f"estimators[{name!r}] returned the shape {values.shape} for {count} samples: "
            "it must give one number per sample, reducing along its argument axis"
        )
    if values.dtype.kind not in "fiub":
        raise TypeError(f"estimators[{name!r}] must return real numbers, not {values.dtype}")
    return np.where(values.mask, np.nan, values) if hasattr(values, "mask") else values
