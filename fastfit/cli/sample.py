"""A bounded random sample of the rows that stream past, for plots."""

from functools import cached_property

import numpy as np

from fastfit.cli.reading.columns import Batch

_MOST_ROWS = 400_000
_MOST_CELLS = 4_000_000


class Sample:
    """Every row is kept with the same chance, which halves whenever the sample grows too large.

    A `whole` sample has no such limit.
    """

    def __init__(self, whole: bool = False) -> None:
        self._chance, self._whole = 1.0, whole
        self._parts: list[list[np.ndarray]] = []
        self._size = 0

    @cached_property
    def _random(self) -> "np.random.Generator":
        return np.random.default_rng(0)  # its module takes a while to load

    def add(self, batch: Batch) -> None:
        picked = self._pick(len(batch.values[0]), self._chance)
        if not len(picked):
            return
        columns = [*batch.values, *batch.labels]
        self._parts.append([cells.take(picked).to_numpy(zero_copy_only=False) for cells in columns])
        self._size += len(picked)
        while not self._whole and self._size > min(_MOST_ROWS, _MOST_CELLS // len(columns)):
            picked = self._pick(self._size, 0.5)
            self._parts = [[column[picked] for column in self.columns()]]
            self._chance, self._size = self._chance / 2, len(picked)

    def _pick(self, size: int, chance: float) -> np.ndarray:
        if chance == 1:
            return np.arange(size)
        count = self._random.binomial(size, chance)
        return np.sort(self._random.choice(size, count, replace=False))

    def columns(self) -> list[np.ndarray]:
        """The values' columns, then those of the labels."""
        return [np.concatenate(parts) for parts in zip(*self._parts, strict=True)]

    def note(self) -> str:
        """What a picture should say if it does not show every row."""
        return "" if self._chance == 1 else f"drawn from a random sample of {self._size:,} rows"
