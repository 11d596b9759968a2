"""Data with fewer rows than columns, which are read a band of columns at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import split
from fastfit.doubled import two_sum
from fastfit.inputs.rows import Table
from fastfit.kernels.constants import RANGE
from fastfit.states.scatter_sums import squared_lengths

BAND = 1 << 18  # values


def is_wide(table: Table) -> bool:
    return table.p > max(table.n, 32) and table.n > 0 and all(table.batch)


def row_weights(table: Table) -> np.ndarray:
    """(b, n): the frequency of each row, and 0 for one that is skipped."""
    members = math.prod(table.batch)
    weights = np.ones((members, table.n))
    masks = any(part.masked is not None for part in table.parts)
    if masks or table.frequencies is not None or table.nan_policy == "omit":
        for rows in split(table.n, max(1, 4 * BAND // (members * table.p))):
            if (given := table.read(rows).weights) is not None:
                weights[:, rows] = given
    return weights


def column_lengths(values: np.ndarray) -> np.ndarray:
    """The length of each column of (b, n, q), also where its square is out of range."""
    lengths = np.sqrt(squared_lengths(values))
    odd = ~((lengths > 2.0**-RANGE) & (lengths < 2.0**RANGE))
    if odd.any():
        columns = values.mT[odd]
        exponents = np.frexp(np.abs(columns).max(axis=1))[1]
        columns = np.ldexp(columns, -exponents[:, None])
        lengths[odd] = np.ldexp(np.sqrt(np.vecdot(columns, columns)), exponents)
    return lengths


class Centring(NamedTuple):
    """Reads columns as sqrt(weight) * (value - mean)."""

    table: Table
    weights: np.ndarray  # (b, rows)
    rows: Any = slice(None)  # or their numbers
    powers: np.ndarray | None = None  # (b, p): the deviations are divided by 2**powers

    def bands(self, order: np.ndarray | None = None) -> Iterator[Any]:
        for band in split(self.table.p, max(BAND // self.weights.size, self.table.n)):
            yield band if order is None else order[band]

    def member(self, number: int, index: tuple[int, ...]) -> "Centring":
        table, own = (
            self.table.members(tuple(slice(i, i + 1) for i in index)),
            slice(number, number + 1),
        )
        powers = None if self.powers is None else self.powers[own]
        return Centring(table, self.weights[own], self.rows, powers)

    def tamed(self, alike: bool = False) -> "Centring":
        """With powers that keep columns, each or all `alike`, away from the ends of float64."""
        sizes, used = np.empty((len(self.weights), self.table.p)), self.weights[..., None] > 0
        for band in self.bands():
            values = self.table.columns(band).values(self.rows).joined()
            sizes[:, band] = np.abs(values).max(axis=1, where=used, initial=0)
        if alike:
            sizes[:] = sizes.max(axis=1, keepdims=True)
        exponents = np.frexp(sizes)[1]
        powers = exponents - exponents.clip(-896, 896)
        return self._replace(powers=powers if powers.any() else None)

    def read(self, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The deviations (b, rows, q), and the means (b, 2, q)."""
        band, weights = self.table.columns(columns), self.weights
        heaviest = np.arange(len(weights)), weights.argmax(axis=1), None
        values = band.values(self.rows).joined()
        powers: Any = None if self.powers is None else self.powers[:, None, columns]
        origin, rest = values[heaviest].astype(np.float64, copy=False), np.zeros(1)
        deviations = band.values(self.rows, origin).joined()
        if powers is not None:
            scaled = np.ldexp(values, -powers, dtype=np.float64) - np.ldexp(origin, -powers)
            deviations = np.where(np.isinf(deviations), scaled, np.ldexp(deviations, -powers))
        if not weights.all():
            deviations[weights == 0] = 0
        if band.long_integers() is not None:  # so that a constant column is exactly 0
            deviations -= (rest := deviations[heaviest])
        shift = (weights / weights.sum(axis=1, keepdims=True))[:, None] @ deviations
        if self.table.nan_policy == "raise" and not np.isfinite(shift).all():
            for member, row, place in np.argwhere(~np.isfinite(values) & (weights > 0)[..., None]):
                column = np.arange(self.table.p)[columns][place]
                number = np.arange(self.table.n)[self.rows][row]
                self.table.refuse(values[member, row, place], member, number, column)
        deviations -= shift
        if (weights != 1).any():
            deviations *= np.sqrt(weights)[..., None]
        if powers is None:
            return deviations, np.concatenate(two_sum(origin, shift + rest), axis=1)
        means = np.concatenate(two_sum(np.ldexp(origin, -powers), shift + rest), axis=1)
        return deviations, np.ldexp(means, powers)
