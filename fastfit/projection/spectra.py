"""The principal axes of scatter matrices, by the cheapest method that is accurate enough."""

from typing import NamedTuple

import numpy as np

from fastfit.backends import select, split
from fastfit.backends.blas import serial_blas
from fastfit.kernels.constants import decompose_scratch
from fastfit.states.scale import column_lengths
from fastfit.states.scatter_matrices import FIT_RESOLUTION, resolves, squared_lengths, triangular
from fastfit.typing import Floats

_NOISE = 2.0**-46  # a length below this share of its columns' lengths is rounding alone
_GRADED = 2.0**-10  # columns whose lengths differ by more need a method that ignores units
_TIE = 2.0**-20  # shares that differ by less count as equal
_WORTH_SCIPY = 1 << 14  # entries: for fewer, its import outweighs all that it saves
_BAND = 1 << 18  # values of a short factor that LAPACK gets at a time


class Spectrum(NamedTuple):
    """The first k axes of b members, and the data's length along each: sqrt(sum of squares)."""

    lengths: Floats  # (b, k), falling
    axes: Floats  # (b, k, p), orthonormal rows


def decomposed(matrices: Floats, k: int, factored: bool, in_range: bool = True) -> Spectrum | None:
    """Of finite matrices (b, rows, p), whose entries can be squared if they are `in_range`.

    None if they are products that cannot give k axes.
    """
    members, rows, p = matrices.shape
    if rows < p:  # wide data: nothing of size p by p is formed
        return _of_rows(matrices, k)
    if in_range and p <= (32 if members >= 4 else 6):
        # A matrix in each vector lane beats a call of LAPACK for each, and units do not matter.
        return _jacobi(matrices, k, factored)
    # An SVD squares nothing, but takes twice as long.
    return _svd(matrices, k) if factored else _eigh(matrices, k)


def _jacobi(matrices: Floats, k: int, factored: bool) -> Spectrum | None:
    b, p, _ = matrices.shape
    values, axes = np.empty((b, p)), np.empty((b, p if factored else k, p))
    decompose = select(matrices.size * p).decompose
    decompose(np.ascontiguousarray(matrices), factored, values, axes, decompose_scratch(p))
    if factored:
        return _first(Spectrum(np.sqrt(values), axes), k, np.sqrt(squared_lengths(matrices)))
    clear = values[:, k - 1] >= FIT_RESOLUTION * values[:, 0]
    if clear.all() or resolves(matrices[~clear], FIT_RESOLUTION):
        return Spectrum(np.sqrt(values[:, :k]), axes)
    return None


def _eigh(matrices: Floats, k: int) -> Spectrum | None:
    """Each eigenvalue has an error of 2**-52 of the first."""
    p = matrices.shape[-1]
    if k == p and not resolves(matrices, FIT_RESOLUTION):  # finds out at a tenth of the cost
        return None
    if 8 * k <= p and matrices.size >= _WORTH_SCIPY:  # a few pairs take a third of the time
        from scipy.linalg.lapack import dsyevr

        with serial_blas(p):
            found = [
                dsyevr(m.T, range="I", il=p - k + 1, iu=p, lower=1, lwork=32 * p) for m in matrices
            ]
        if any(status for *_, status in found):
            return None
        values, vectors = (np.stack([own[part][..., :k] for own in found]) for part in (0, 1))
    else:
        with serial_blas(p):
            values, vectors = np.linalg.eigh(matrices)
    values, axes = values[:, : -k - 1 : -1], np.ascontiguousarray(vectors.mT[:, : -k - 1 : -1])
    null = np.arange(k) >= np.count_nonzero(squared_lengths(matrices, False), axis=1)[:, None]
    if not (null | (values > FIT_RESOLUTION * values[:, :1])).all():
        return None
    return completed(Spectrum(np.sqrt(np.where(null, 0, values)), axes))


def _svd(factors: Floats, k: int) -> Spectrum:
    """A member is solved again if its units differ widely, and a length may have drowned."""
    with serial_blas(factors.shape[-1]):
        columns, (_, lengths, axes) = column_lengths(factors), np.linalg.svd(factors)
    shortest = np.where(columns > 0, columns, np.inf).min(axis=1)
    ranks = np.count_nonzero(columns, axis=1)
    last = lengths[np.arange(len(ranks)), np.minimum(ranks, k) - 1]
    unclear = last < FIT_RESOLUTION * lengths[:, 0]
    lengths[lengths <= _NOISE * lengths[:, :1]] = 0
    for member in np.flatnonzero(unclear & (shortest < _GRADED * columns.max(axis=1))):
        _, lengths[member], axes[member] = graded_svd(factors[member])
    lengths[np.arange(factors.shape[-1]) >= ranks[:, None]] = 0
    return _first(Spectrum(lengths, axes), k, columns)


def _of_rows(factors: Floats, k: int) -> Spectrum:
    """For short factors F: a QR of F', with the longest columns first, and the SVD of its R."""
    b, n, p = factors.shape
    lengths, axes, columns = np.zeros((b, k)), np.zeros((b, k, p)), column_lengths(factors)
    for member in np.flatnonzero(columns.any(axis=1)):
        rows, own, small = factors[member], columns[member], np.zeros((0, n))
        order, some = np.argsort(-own, kind="stable"), min(k, n)
        for band in split(p, max(_BAND // n, n)):
            small = triangular(np.concatenate([small, rows[:, order[band]].T]))
        _, found, mixes = graded_svd(small)
        # A short axis has picked up the rounding of the long ones.
        axes[member, :some, order] = np.linalg.qr((mixes[:some] @ rows)[:, order].T)[0]
        lengths[member, :some] = found[:some]
    return _first(Spectrum(lengths, axes), k, columns)


def graded_svd(matrix: Floats, left: bool = False) -> tuple[Floats, Floats, Floats]:
    """U (if `left`), s and V', which no scaling of rows or columns spoils (DGEJSV)."""
    from scipy.linalg.lapack import dgejsv

    if len(matrix) < matrix.shape[1]:
        u, lengths, v = graded_svd(matrix.T, left=True)
        return v.T, lengths, u.T
    lengths, u, v, work, _, status = dgejsv(
        matrix, joba=2, jobu=0 if left else 3, jobv=0, jobr=0, jobp=0
    )
    if status:
        raise np.linalg.LinAlgError("the singular values did not converge")
    return u, lengths * (work[0] / work[1]), v.T


def _first(spectrum: Spectrum, k: int, columns: Floats) -> Spectrum:
    """k axes, with 0 for each length that is only the rounding of its columns' lengths (b, p)."""
    lengths, axes = spectrum
    noise = lengths <= _NOISE * np.einsum("bkp,bp->bk", np.abs(axes), columns)
    lengths = np.where(noise, 0, lengths)
    if (lengths[:, 1:] > lengths[:, :-1]).any():
        order = np.arange(len(lengths))[:, None], np.argsort(-lengths, axis=1, kind="stable")
        lengths, axes = lengths[order], axes[order]
    return completed(Spectrum(lengths[:, :k], np.ascontiguousarray(axes[:, :k])))


def completed(spectrum: Spectrum) -> Spectrum:
    """Give the axes of length 0 a direction that depends on the data alone, in place.

    Each is the column that the axes before it explain least, minus the part that they explain.
    """
    lengths, axes = spectrum
    null = lengths == 0
    if not null[:, -1].any():
        return spectrum
    axes[null] = 0
    explained = squared_lengths(axes)
    for place in np.flatnonzero(null.any(axis=0)):
        members = slice(None) if null[:, place].all() else np.flatnonzero(null[:, place])
        shares, before = explained[members], axes[members, :place]
        each = np.arange(len(shares))
        column = (shares <= shares.min(axis=1, keepdims=True) + _TIE).argmax(axis=1)
        axis = -(before[each, :, column][:, None] @ before)[:, 0]
        axis[each, column] += 1
        axis /= np.sqrt(np.vecdot(axis, axis))[:, None]
        axes[members, place] = axis
        explained[members] += axis * axis
    return spectrum
