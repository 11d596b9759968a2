"""The principal axes of scatter matrices, by the cheapest method that is accurate enough."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.kernels.constants import decompose_scratch, eigenpairs_scratch
from fastfit.states.scatter_sums import FIT_RESOLUTION, diagonals, resolves, squared_lengths

_NOISE = 2.0**-46  # a length below this share of its columns' lengths is rounding alone
_GRADED = 2.0**-10  # columns whose lengths differ by more need a method that ignores units
_REFLECTED = 640  # columns up to which the kernel is quicker than LAPACK

Pairs = tuple[np.ndarray, np.ndarray]  # eigenvalues (b, k) and their vectors (b, k, p)


class Spectrum(NamedTuple):
    """The first k axes of b members, and the data's length along each: sqrt(sum of squares)."""

    lengths: np.ndarray  # (b, k), falling
    axes: np.ndarray  # (b, k, p), orthonormal rows


def _suits_lanes(members: int, p: int) -> bool:
    """Whether Jacobi's method, with a matrix per vector lane, beats LAPACK."""
    return p <= (24 if members >= 4 else 6)


def _jacobi(matrices: np.ndarray, factored: bool, k: int, kernels: Kernels) -> tuple[Any, Any]:
    b, p, _ = matrices.shape
    values, axes = np.empty((b, p)), np.empty((b, k, p))
    kernels.decompose(np.ascontiguousarray(matrices), factored, values, axes, decompose_scratch(p))
    return values, axes


def of_products(matrices: np.ndarray, k: int, kernels: Kernels) -> Spectrum | None:
    """From finite sums of products (b, p, p), or None if they cannot give the first k axes."""
    b, p, _ = matrices.shape
    if _suits_lanes(b, p):
        values, axes = _jacobi(matrices, False, k, kernels)
        clear = values[:, k - 1] >= FIT_RESOLUTION * values[:, 0]
        if not clear.all() and not resolves(matrices[~clear], FIT_RESOLUTION):
            return None
        return Spectrum(np.sqrt(values[:, :k]), axes)
    squares = np.sort(diagonals(matrices), axis=1)
    bound = squares[:, : p - k + 1].sum(axis=1)  # no less than the k-th eigenvalue
    if ((bound > 0) & (bound < FIT_RESOLUTION * squares[:, -1])).any():
        return None
    if k == p > 48 and not resolves(matrices, FIT_RESOLUTION):  # at a tenth of the cost
        return None
    values, axes = _largest(matrices, k, kernels)
    if (values[:, -1] > FIT_RESOLUTION * values[:, 0]).all():
        return Spectrum(np.sqrt(values), axes)
    null = np.arange(k) >= np.count_nonzero(squares, axis=1)[:, None]
    if not (null | (values > FIT_RESOLUTION * values[:, :1])).all():
        return None
    return completed(Spectrum(np.sqrt(np.where(null, 0, values)), axes))


def _largest(matrices: np.ndarray, k: int, kernels: Kernels) -> Pairs:
    """The k largest eigenvalues, with an error of 2**-52 of the first, and their vectors."""
    b, p, _ = matrices.shape
    matrices, found = np.ascontiguousarray(matrices), None
    if b == 1 and p >= max(256, 32 * k):
        found = _by_lanczos(matrices[0], k, kernels)
    if found is None and p <= _REFLECTED and p * p * k <= 1 << 23:
        found = _by_reflections(matrices, k, kernels)
    if found is not None:
        return found
    if k <= p // 8:
        from scipy.linalg import eigh

        pairs = [eigh(m, subset_by_index=(p - k, p - 1), check_finite=False) for m in matrices]
        values, vectors = map(np.stack, zip(*pairs, strict=True))
    else:
        values, vectors = np.linalg.eigh(matrices)
    return values[:, : -k - 1 : -1], np.ascontiguousarray(vectors.mT[:, : -k - 1 : -1])


def _by_reflections(matrices: np.ndarray, k: int, kernels: Kernels) -> Pairs | None:
    b, p, _ = matrices.shape
    values, vectors = np.empty((b, k)), np.empty((b, k, p))
    solved = kernels.largest_eigenpairs(matrices, values, vectors, eigenpairs_scratch(p, k))
    return (values, vectors) if solved else None


def _by_lanczos(matrix: np.ndarray, k: int, kernels: Kernels) -> Pairs | None:
    """None if it is slow to converge, or if eigenvalues tie.

    From two vectors it finds a repeated eigenvalue twice, but might miss a third copy.
    """
    p, done, size = len(matrix), 0, 2 * k + 24
    most = min(p // 2, _REFLECTED)
    basis, terms = np.zeros((most + 2, (p + 31) & -32)), np.zeros((most + 2, most + 2))
    basis[:2, :p] = _start_vectors(matrix)
    while size <= most and kernels.extend_basis(matrix, done, size + 2, basis, terms):
        lower = np.tril(terms[2 : size + 2, :size])
        if (found := _by_reflections((lower + np.tril(lower, -1).T)[None], k, kernels)) is None:
            break
        (values,), (mixes,) = found
        if (
            np.abs(mixes[:, -2:] @ terms[size : size + 2, size : size + 2]).max()
            <= 2.0**-52 * values[0]
        ):
            if (values[:-1] - values[1:] <= 2.0**-20 * values[:-1]).any():
                break
            return found[0], np.einsum("km,mp->kp", mixes, basis[:size, :p])[None]
        done, size = size + 2, size + size // 8 * 2
    return None


def _start_vectors(matrix: np.ndarray) -> np.ndarray:
    """Two, seeded by the data: fixed ones would hide a component that is orthogonal to both."""
    squares = matrix.diagonal()
    generator = np.random.default_rng(zlib.crc32(matrix[squares.argmax()]))
    return generator.uniform(-1, 1, (2, len(matrix))) * (squares > 0)


def of_factors(factors: np.ndarray, k: int, kernels: Kernels, extreme: bool = False) -> Spectrum:
    """From finite factors (b, p, p). If `extreme`, their entries may be too large to square."""
    p = factors.shape[-1]
    columns = np.hypot.reduce(factors, axis=1) if extreme else np.sqrt(squared_lengths(factors))
    if _suits_lanes(len(factors), p) and not extreme:
        values, axes = _jacobi(factors, True, p, kernels)
        lengths = np.sqrt(values)
    else:
        _, lengths, axes = np.linalg.svd(factors)
        shortest = np.where(columns > 0, columns, np.inf).min(axis=1)
        ranks = np.count_nonzero(columns, axis=1)
        last = lengths[np.arange(len(ranks)), np.minimum(ranks, k) - 1]
        unclear = last < FIT_RESOLUTION * lengths[:, 0]
        lengths[lengths <= _NOISE * lengths[:, :1]] = 0
        for member in np.flatnonzero(unclear & (shortest < _GRADED * columns.max(axis=1))):
            _, lengths[member], axes[member] = graded_svd(factors[member])
        lengths[np.arange(p) >= ranks[:, None]] = 0
    lengths, axes = without_noise(Spectrum(lengths, axes), columns)
    return completed(Spectrum(lengths[:, :k], np.ascontiguousarray(axes[:, :k])))


def graded_svd(matrix: np.ndarray, left: bool = False) -> tuple[Any, np.ndarray, np.ndarray]:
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


def without_noise(spectrum: Spectrum, columns: np.ndarray) -> Spectrum:
    """With 0 for each length that is only the rounding of its columns' lengths (b, p)."""
    lengths, axes = spectrum
    noise = lengths <= _NOISE * np.einsum("bkp,bp->bk", np.abs(axes), columns)
    if not noise.any():
        return spectrum
    lengths = np.where(noise, 0, lengths)
    if (lengths[:, 1:] <= lengths[:, :-1]).all():
        return Spectrum(lengths, axes)
    order = np.arange(len(lengths))[:, None], np.argsort(-lengths, axis=1, kind="stable")
    return Spectrum(lengths[order], axes[order])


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
        column = (shares <= shares.min(axis=1, keepdims=True) + 2.0**-20).argmax(axis=1)
        axis = -(before[each, :, column][:, None] @ before)[:, 0]
        axis[each, column] += 1
        axis /= np.sqrt(np.vecdot(axis, axis))[:, None]
        axes[members, place] = axis
        explained[members] += axis * axis
    return spectrum
