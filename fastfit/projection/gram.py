"""Principal components of wide data, through their small side."""

from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_fold, parallel_map, split
from fastfit.kernels.constants import wide_scratch
from fastfit.projection.spectra import (
    Spectrum,
    completed,
    graded_svd,
    of_products,
    without_noise,
)
from fastfit.projection.wide import BAND, Centring, column_lengths
from fastfit.states.scatter_sums import triangular


class WideFit(NamedTuple):
    spectrum: Spectrum
    means: np.ndarray  # (b, 2, p)
    total: np.ndarray  # (b,): the length of all deviations
    columns: np.ndarray | None  # (b, p): the columns' lengths, if they were standardised
    powers: np.ndarray | None = None  # as in Centring: for those, or else for all lengths


def wide_fit(centring: Centring, k: int, standardize: bool, kernels: Kernels) -> WideFit:
    (b, _), p = centring.weights.shape, centring.table.p
    spectrum, columns = Spectrum(np.zeros((b, k)), np.zeros((b, k, p))), np.empty((b, p))
    fit = WideFit(spectrum, np.empty((b, 2, p)), np.empty(b), columns if standardize else None)
    ranks = np.minimum(np.count_nonzero(centring.weights, axis=1) - 1, k)
    if not _from_gram(centring, max(1, ranks.max()), fit, kernels):
        centring = centring.tamed(alike=not standardize)
        fit = fit._replace(powers=centring.powers)
        for member, index in enumerate(np.ndindex(centring.table.batch)):
            _fit_with_care(centring.member(member, index), ranks[member], fit, member)
    completed(spectrum)
    return fit


def _from_gram(centring: Centring, k: int, fit: WideFit, kernels: Kernels) -> bool:
    """Fill the fit, if C C' = U diag(length**2) U' resolves k axes: they are U'C / length."""
    table, weights, (b, n) = centring.table, centring.weights, centring.weights.shape
    most = max(table.p // 4, BAND // weights.size) if table.is_direct else 0
    bands = split(table.p, max(min(most, 8 * BAND // weights.size), BAND // weights.size, n), 8)

    def run(band: slice, mixes: np.ndarray | None, out: np.ndarray) -> Any:
        x, means = table.columns(band).values(slice(None)).joined(), fit.means[..., band]
        lengths = None if fit.columns is None else fit.columns[:, band]
        sound = kernels.wide_products(x, weights, mixes, means, lengths, out, wide_scratch(n))
        return out if sound else np.nan

    grams = parallel_fold(lambda band: run(band, None, np.empty((b, n, n))), bands, np.add)
    if np.isnan(grams).any() or table.needs_anchor(fit.means[:, 0]) is not None:
        return False
    fit.total[:] = np.sqrt(np.einsum("bii->b", grams))
    if (small := of_products(grams, k, kernels)) is None or not small.lengths.all():
        return False
    fit.spectrum.lengths[:, :k], mixes = small.lengths, small.axes / small.lengths[..., None]
    parallel_map(lambda band: run(band, mixes, fit.spectrum.axes[:, :k, band]), bands)
    return True


def _fit_with_care(centring: Centring, rank: int, fit: WideFit, member: int) -> None:
    sizes, standardize = np.empty(centring.table.p), fit.columns is not None
    for band in centring.bands():
        deviations, fit.means[member, None, :, band] = centring.read(band)
        sizes[band] = column_lengths(deviations)[0]
    if fit.columns is not None:
        fit.columns[member] = sizes
    fit.total[member] = np.hypot.reduce(np.sign(sizes) if standardize else sizes)
    if rank > 0 and 0 < fit.total[member] < np.inf:
        longest, (lengths, axes) = 1 if standardize else sizes.max(), fit.spectrum
        found = _unsquared(centring, rank, _nonzero(sizes) if standardize else longest, sizes)
        lengths[member, :rank], axes[member, :rank] = found.lengths * longest, found.axes


def _nonzero(lengths: np.ndarray) -> np.ndarray:
    return np.where(lengths == 0, 1, lengths)


def _unsquared(centring: Centring, k: int, units: Any, columns: np.ndarray) -> Spectrum:
    """One member's spectrum without squaring: a QR of C', with the longest columns first."""
    units = np.broadcast_to(units, columns.shape)
    order = np.argsort(-columns / units, kind="stable")
    factor = np.zeros((0, centring.table.n))
    for band in centring.bands(order):
        rows = (centring.read(band)[0][0] / units[band]).T
        factor = triangular(np.concatenate([factor, rows]))
    _, lengths, mixes = graded_svd(factor)
    axes = np.empty((k, centring.table.p))
    for band in centring.bands():
        axes[:, band] = mixes[:k] @ (centring.read(band)[0][0] / units[band])
    # A short axis has picked up the rounding of the long ones.
    axes[:, order] = np.linalg.qr(axes[:, order].T)[0].T
    return without_noise(Spectrum(lengths[None, :k], axes[None]), (columns / units)[None])
