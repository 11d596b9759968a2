"""Data with fewer rows than columns, which are read a band of columns at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit.doubled import two_sum
from fastfit.inputs.tables import Table
from fastfit.kernels import Kernels, split
from fastfit.kernels.contract.matrices import RANGE
from fastfit.projection.spectra import (
    Spectrum,
    completed,
    graded_svd,
    of_products,
    without_noise,
)
from fastfit.states.scatter_sums import squared_lengths, triangular

BAND = 1 << 17  # values


def is_wide(table: Table) -> bool:
    return table.p > max(table.n, 32) and table.n > 0 and all(table.batch)


def row_weights(table: Table) -> np.ndarray:
    """(b, n): the frequency of each row, and 0 for one that is skipped."""
    members = math.prod(table.batch)
    weights = np.ones((members, table.n))
    masks = any(part.masked is not None for part in table.parts)
    if masks or table.frequencies is not None or table.nan_policy == "omit":
        for rows in split(table.n, max(1, 8 * BAND // (members * table.p))):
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
    return lengths  # type: ignore[no-any-return]


class Centring(NamedTuple):
    """Reads columns as sqrt(weight) * (value - mean)."""

    table: Table
    weights: np.ndarray  # (b, rows)
    rows: Any = slice(None)  # or their numbers

    def bands(self, order: np.ndarray | None = None) -> Iterator[Any]:
        for band in split(self.table.p, max(BAND // self.weights.size, self.table.n)):
            yield band if order is None else order[band]

    def read(self, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The deviations (b, n, q), and the means (b, 2, q)."""
        band, weights = self.table.columns(columns), self.weights
        values = band.values(self.rows).joined()
        origin = values[np.arange(len(values)), weights.argmax(axis=1)][:, None].astype(np.float64)
        if band.long_integers() is None:
            deviations = np.subtract(values, origin)
        else:
            deviations = band.values(self.rows, origin).joined()
            exact = deviations[np.arange(len(values)), weights.argmax(axis=1)][:, None]
            deviations -= exact  # so that a constant column is exactly 0
        plain = (weights == 1).all()
        if not plain:
            deviations[weights == 0] = 0
        shift = (weights / weights.sum(axis=1, keepdims=True))[:, None] @ deviations
        if self.table.nan_policy == "raise" and not np.isfinite(shift).all():
            for member, row, place in np.argwhere(~np.isfinite(values) & (weights > 0)[..., None]):
                column = np.arange(self.table.p)[columns][place]
                number = np.arange(self.table.n)[self.rows][row]
                self.table.refuse(values[member, row, place], number, column)
        deviations -= shift
        if not plain:
            deviations *= np.sqrt(weights)[..., None]
        if band.long_integers() is not None:
            shift += exact
        return deviations, np.concatenate(two_sum(origin, shift), axis=1)


def wide_spectrum(
    centring: Centring, k: int, standardize: bool, kernels: Kernels
) -> tuple[Spectrum, np.ndarray, np.ndarray]:
    """The spectrum from the n x n Gram matrix, the means (b, 2, p) and the columns' lengths.

    With C C' = U diag(length**2) U', the axes are U'C / length.
    """
    (b, n), p = centring.weights.shape, centring.table.p
    means, columns, grams = np.empty((b, 2, p)), np.empty((b, p)), np.zeros((b, n, n))

    def in_units(deviations: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        if standardize:
            deviations /= np.where(lengths == 0, 1, lengths)[:, None]
        return deviations

    for band in centring.bands():
        deviations, means[..., band] = centring.read(band)
        columns[:, band] = column_lengths(deviations)
        deviations = in_units(deviations, columns[:, band])
        grams += deviations @ deviations.mT
    ranks = np.count_nonzero(centring.weights, axis=1) - 1
    found = max(1, min(k, ranks.max()))
    sizes = np.sign(columns) if standardize else columns
    longest = sizes.max(axis=1)
    small = None
    if ((longest > 2.0**-RANGE) & (longest < 2.0**RANGE)).all():
        small = of_products(grams, found, kernels)
    lengths, axes = np.zeros((b, k)), np.zeros((b, k, p))
    if small is not None and small.lengths.all():
        lengths[:, :found], mixes = small.lengths, small.axes / small.lengths[..., None]
        for band in centring.bands():
            deviations = in_units(centring.read(band)[0], columns[:, band])
            np.matmul(mixes, deviations, out=axes[:, :found, band])
        return completed(Spectrum(lengths, axes)), means, columns
    for member, index in enumerate(np.ndindex(centring.table.batch)):
        rank, own = min(k, ranks[member]), slice(member, member + 1)
        if rank > 0 and 0 < longest[member] < np.inf:
            table = centring.table.members(tuple(slice(i, i + 1) for i in index))
            units = columns[member] if standardize else np.full(p, longest[member])
            units = np.where(units == 0, 1, units)
            careful = _careful(Centring(table, centring.weights[own]), rank, units, columns[member])
            lengths[own, :rank] = careful.lengths * (1 if standardize else longest[member])
            axes[own, :rank] = careful.axes
    return completed(Spectrum(lengths, axes)), means, columns


def _careful(centring: Centring, k: int, units: np.ndarray, columns: np.ndarray) -> Spectrum:
    """One member's spectrum without squaring: a QR of C', with the longest columns first."""
    order = np.argsort(-columns / units, kind="stable")
    factor = np.zeros((0, centring.table.n))
    for band in centring.bands(order):
        rows = (centring.read(band)[0][0] / units[band]).T
        factor = triangular(np.concatenate([factor, rows]))
    lengths, mixes = graded_svd(factor)
    axes = np.empty((k, centring.table.p))
    for band in centring.bands():
        axes[:, band] = mixes[:k] @ (centring.read(band)[0][0] / units[band])
    # A short axis has picked up the rounding of the long ones.
    axes[:, order] = np.linalg.qr(axes[:, order].T)[0].T
    return without_noise(Spectrum(lengths[None, :k], axes[None]), (columns / units)[None])
