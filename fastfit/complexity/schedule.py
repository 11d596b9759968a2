"""The order of an experiment's runs, their seeds and its time budget."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from fastfit.complexity.metrics import WORDS, Metric
from fastfit.complexity.timings import MAX_CELLS, MAX_SIZES, Timings
from fastfit.inputs.checks import check_choice

Seed = int | np.random.Generator | None


class Experiment:
    """Reads every instance of every size `repeats` times, and keeps each instance's least.

    A round visits each size once. The first climbs from the smallest size, to learn how many fit
    the budget; the others are shuffled, so that a machine's drift does not look like growth. The
    repeats of one instance lie far apart, where one disturbance cannot reach them all.
    """

    def __init__(
        self,
        sizes: Iterable[float],
        instances: int,
        repeats: int,
        budget: float | None,
        rng: Seed,
        metric: Metric = "time",
    ) -> None:
        if isinstance(sizes, str) or not np.iterable(sizes):
            raise TypeError(f"sizes must be a sequence such as [100, 1000, 10000], not {sizes!r}")
        self._asked = sorted({_count(n, "each size") for n in sizes})
        self._instances = _count(instances, "instances")
        self._rounds = self._instances * _count(repeats, "repeats")
        if not 0 < len(self._asked) <= MAX_SIZES or len(self._asked) * instances > MAX_CELLS:
            raise ValueError(
                f"sizes holds {len(self._asked):,} sizes of {instances:,} instances: give 1 to "
                f"{MAX_SIZES:,} sizes and at most {MAX_CELLS:,} instances in all"
            )
        if budget is not None and not (isinstance(budget, Real) and budget > 0):
            raise ValueError(f"budget must be a positive number of seconds, not {budget!r}")
        self._budget = math.inf if budget is None else budget
        check_choice(metric, "metric", WORDS)
        self._metric = metric
        self._generator = np.random.default_rng(rng)
        self._root = int(self._generator.integers(2**63))
        self._least: dict[int, dict[int, np.ndarray]] = {}
        self._failed: list[int] = []
        self.sizes = list(self._asked)
        self.done = 0

    @property
    def planned(self) -> int:
        """The number of runs, which shrinks when the budget drops sizes."""
        return len(self.sizes) * self._rounds

    def run(self, read: Callable[[int, int], ArrayLike], clock: Callable[[], float]) -> None:
        """Collect `read(n, seed)`, one number or an array. All that was read survives an error."""
        deadline = clock() + self._budget
        read(self.sizes[0], self._seed(self.sizes[0], self._instances))  # warm-up
        for n, instance in self._visits(clock, deadline):
            try:
                reading = read(n, self._seed(n, instance))
            except Exception:
                self._failed.append(n)
                raise
            row = self._least.get(n, {})
            row[instance] = np.minimum(reading, row.get(instance, math.inf))
            self._least[n] = row
            self.done += 1
        self._tell_what_was_cut()

    def timings(self, index: tuple[int, ...] = ()) -> Timings:
        """The readings so far, at `index`. Sizes that failed or were not reached are `dropped`."""
        rows = [[reading[index] for reading in row.values()] for row in self._least.values()]
        dropped = [n for n in self._asked if n not in self._least] + self._failed
        return Timings(list(self._least), rows, dropped=dropped, metric=self._metric)

    def _seed(self, n: int, instance: int) -> int:
        """A positive 31-bit number, which does not depend on the other sizes."""
        state = np.random.SeedSequence([self._root, n, instance]).generate_state(1)
        return int(state[0]) % (2**31 - 1) + 1

    def _visits(self, clock: Callable[[], float], deadline: float) -> Iterator[tuple[int, int]]:
        costs: list[float] = []  # of one visit to each size, with the building of its input
        for n in self._asked:
            later = (self._rounds - 1) * sum(costs)
            if costs and self._rounds * self._forecast(costs) > deadline - clock() - later:
                break
            start = clock()
            yield n, 0
            cost = clock() - start
            if costs and (self._rounds - 1) * cost > deadline - clock() - later:
                del self._least[n]
                self.done -= 1
                break
            costs.append(cost)
        del self.sizes[len(costs) :]

        for turn in range(1, self._rounds):
            if clock() > deadline:
                return
            for index in self._generator.permutation(len(self.sizes)):
                yield self.sizes[index], turn % self._instances

    def _forecast(self, costs: list[float]) -> float:
        """A low guess at the next size's cost, from the power through the last two."""
        if len(costs) < 2 or min(costs[-2:]) <= 0:
            return costs[-1]
        before, last, following = self._asked[len(costs) - 2 : len(costs) + 1]
        stretch = math.log(following / last) / math.log1p((last - before) / before)
        # Half the guess, and no far extrapolation: one slow visit must not cost a size.
        return float(costs[-1] * max(1, (costs[-1] / costs[-2]) ** min(stretch, 2) / 2))

    def _tell_what_was_cut(self) -> None:
        cuts = []
        if dropped := self._asked[len(self.sizes) :]:
            cuts.append(f"dropped the sizes {', '.join(map(str, dropped))}")
        if self.done < self.planned:
            cuts.append(f"allowed only {self.done} of {self.planned} runs")
        if cuts:
            warnings.warn(f"the budget of {self._budget:g} s {' and '.join(cuts)}", stacklevel=4)


def _count(value: object, name: str) -> int:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = float(value)
    if not (1 <= number < 2**53 and number.is_integer()):
        raise ValueError(f"{name} must be a whole number from 1 to 2**53, not {value}")
    return int(number)
