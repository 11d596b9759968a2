"""Data with fewer rows than columns, which are read a band of columns at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit.doubled import two_sum
from fastfit.inputs.tables import Table
from fastfit.kernels import Kernels, parallel_fold, parallel_map, split
from fastfit.kernels.contract.matrices import RANGE, project_scratch
from fastfit.projection.spectra import (
    Spectrum,
    completed,
    graded_svd,
    of_products,
    without_noise,
)
from fastfit.states.scatter_reading import plain_sums
from fastfit.states.scatter_sums import squared_lengths, triangular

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
    return lengths  # type: ignore[no-any-return]


class Centring(NamedTuple):
    """Reads columns as sqrt(weight) * (value - mean)."""

    table: Table
    weights: np.ndarray  # (b, rows)
    rows: Any = slice(None)  # or their numbers

    def bands(self, order: np.ndarray | None = None) -> Iterator[Any]:
        for band in split(self.table.p, max(BAND // self.weights.size, self.table.n)):
            yield band if order is None else order[band]

    def minus(self, columns: Any, origin: np.ndarray) -> np.ndarray:
        """The values (b, rows, q) minus an origin (b, 1, q), and 0 in rows that are skipped."""
        deviations = self.table.columns(columns).values(self.rows, origin).joined()
        if not self.weights.all():
            deviations[self.weights == 0] = 0
        return deviations

    def read(self, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The deviations (b, rows, q), and the means (b, 2, q)."""
        band, weights = self.table.columns(columns), self.weights
        heaviest = np.arange(len(weights)), weights.argmax(axis=1), None
        values = band.values(self.rows).joined()
        origin = values[heaviest].astype(np.float64, copy=False)
        deviations, rest = self.minus(columns, origin), np.zeros(1)
        if band.long_integers() is not None:  # so that a constant column is exactly 0
            deviations -= (rest := deviations[heaviest])
        shift = (weights / weights.sum(axis=1, keepdims=True))[:, None] @ deviations
        if self.table.nan_policy == "raise" and not np.isfinite(shift).all():
            for member, row, place in np.argwhere(~np.isfinite(values) & (weights > 0)[..., None]):
                column = np.arange(self.table.p)[columns][place]
                number = np.arange(self.table.n)[self.rows][row]
                self.table.refuse(values[member, row, place], number, column)
        deviations -= shift
        if (weights != 1).any():
            deviations *= np.sqrt(weights)[..., None]
        return deviations, np.concatenate(two_sum(origin, shift + rest), axis=1)


class WideFit(NamedTuple):
    spectrum: Spectrum
    means: np.ndarray  # (b, 2, p)
    total: np.ndarray  # (b,): the length of all deviations
    columns: np.ndarray | None  # (b, p): the columns' lengths, if they were standardised


def wide_fit(centring: Centring, k: int, standardize: bool, kernels: Kernels) -> WideFit:
    """From the n x n Gram matrix: with C C' = U diag(length**2) U', the axes are U'C / length."""
    (b, n), p = centring.weights.shape, centring.table.p
    means, columns = np.empty((b, 2, p)), np.empty((b, p)) if standardize else None

    def gram(band: slice) -> Any:
        deviations, means[..., band] = centring.read(band)
        if columns is not None:
            columns[:, band] = column_lengths(deviations)
            deviations /= _nonzero(columns[:, None, band])
        return _gram(deviations, kernels)

    grams = parallel_fold(gram, list(centring.bands()), np.add)
    ranks = np.count_nonzero(centring.weights, axis=1) - 1
    found, total = max(1, min(k, ranks.max())), np.sqrt(np.einsum("bii->b", grams))
    in_range = ((total > 2.0**-RANGE) & (total < 2.0**RANGE)).all()
    small = of_products(grams, found, kernels) if in_range else None
    lengths, axes = np.zeros((b, k)), np.zeros((b, k, p))
    if small is not None and small.lengths.all():
        lengths[:, :found], mixes = small.lengths, small.axes / small.lengths[..., None]
        # The mixes add up to 0, so what the high parts leave of the means drops out.
        mixes *= np.sqrt(centring.weights)[:, None]

        def mix(band: slice) -> None:
            turned = centring.minus(band, means[:, :1, band]).mT
            mixed, origin = np.empty((*turned.shape[:2], found)), np.zeros((b, 2, n))
            kernels.project(
                turned, origin, mixes.mT, np.zeros((b, found)), mixed, project_scratch(n, found)
            )
            axes[:, :found, band] = mixed.mT

        parallel_map(mix, list(centring.bands()))
        if columns is not None:
            axes /= np.where(columns == 0, np.inf, columns)[:, None]
        return WideFit(completed(Spectrum(lengths, axes)), means, total, columns)
    for member, index in enumerate(np.ndindex(centring.table.batch)):
        table = centring.table.members(tuple(slice(i, i + 1) for i in index))
        own = Centring(table, centring.weights[member][None])
        sizes = np.concatenate([column_lengths(own.read(band)[0])[0] for band in own.bands()])
        rank, longest = min(k, ranks[member]), 1 if standardize else sizes.max()
        total[member] = np.hypot.reduce(np.sign(sizes) if standardize else sizes)
        if rank > 0 and 0 < total[member] < np.inf:
            careful = _careful(own, rank, _nonzero(sizes) if standardize else longest, sizes)
            lengths[member, :rank], axes[member, :rank] = careful.lengths * longest, careful.axes
    return WideFit(completed(Spectrum(lengths, axes)), means, total, columns)


def _gram(deviations: np.ndarray, kernels: Kernels) -> Any:
    """deviations @ deviations.mT; BLAS is slow at this shape, and cannot run beside other tasks."""
    sums = plain_sums(deviations.mT, kernels)
    return sums.matrices[:, 0] + sums.means[:, :, 0].mT * sums.means[:, :, 0] * deviations.shape[2]


def _nonzero(lengths: np.ndarray) -> np.ndarray:
    return np.where(lengths == 0, 1, lengths)


def _careful(centring: Centring, k: int, units: Any, columns: np.ndarray) -> Spectrum:
    """One member's spectrum without squaring: a QR of C', with the longest columns first."""
    units = np.broadcast_to(units, columns.shape)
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
