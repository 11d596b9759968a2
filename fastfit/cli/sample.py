"""A bounded random sample of the rows that stream past, for plots."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from fastfit.cli.reading.columns import Batch
from fastfit.cli.reading.rows import Rows

_MOST_ROWS = 400_000
_MOST_CELLS = 4_000_000


class Sample:
    """Every row is kept with the same chance, which halves whenever the sample grows too large.

    Rows that are wanted `whole` have no such limit.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows, self._chance, self._size = rows, 1.0, 0
        self._parts: list[list[np.ndarray]] = []

    def add(self, batch: Batch) -> None:
        columns = [*batch.numbers, *batch.labels]
        if self._chance < 1:
            picked = self._pick(len(columns[0]), self._chance)
            columns = [cells.take(picked) for cells in columns]
        if len(columns[0]):
            self._parts.append([cells.to_numpy(zero_copy_only=False) for cells in columns])
            self._size += len(columns[0])
        while not batch.choice.whole and self._size > min(_MOST_ROWS, _MOST_CELLS // len(columns)):
            picked = self._pick(self._size, 0.5)
            self._parts = [[column[picked] for column in self._columns()]]
            self._chance, self._size = self._chance / 2, len(picked)

    @cached_property
    def _random(self) -> "np.random.Generator":
        return np.random.default_rng(0)  # its module takes a while to load

    def _pick(self, size: int, chance: float) -> np.ndarray:
        count = self._random.binomial(size, chance)
        return np.sort(self._random.choice(size, count, replace=False))

    def _columns(self) -> list[np.ndarray]:
        return [np.concatenate(parts) for parts in zip(*self._parts, strict=True)]

    def batch(self) -> Batch:
        """All of the sample."""
        self._rows.require()
        choice, columns = self._rows.choice, list(map(pa.array, self._columns()))
        batch = Batch(choice, columns[: len(choice.numbers)], columns[len(choice.numbers) :])
        return batch.respelled(self._rows.respelled)

    def note(self) -> str:
        """What a picture should say if it does not show every row."""
        return "" if self._chance == 1 else f"drawn from a random sample of {self._size:,} rows"
