"""Stacks (..., p, p) of scatter matrices S, as sums of products or as factors F with F'F = S."""

import math
from collections.abc import Sequence

import numpy as np

from fastfit.backends import select
from fastfit.backends.blas import serial_blas
from fastfit.kernels.constants import RANGE, decompose_scratch, scatter_scratch
from fastfit.memory import available_bytes
from fastfit.states.scale import common_scale, difference, peaks, scaled, unscaled
from fastfit.typing import Exponents, Floats

# Sums of products resolve the data while the smallest eigenvalue of their correlation matrix is
# above a share: rounding then costs any direction about 2**-52 / share of its variance.
STREAM_RESOLUTION = 2.0**-14  # leaves room for the rounding of many merges
FIT_RESOLUTION = 2.0**-23
_PER_LANE = 32  # columns up to which a matrix in each vector lane beats a call of LAPACK for each
_SURELY_FITS = 1 << 22  # bytes that need no question to the system

Scaled = tuple[Floats, Exponents | None]  # matrices, and the exponents of their columns


def diagonals(matrices: Floats) -> Floats:
    """A view that may be written if the matrices may."""
    view: Floats = np.einsum("...ii->...i", matrices)
    return view


def squared_lengths(matrices: Floats, factored: bool = True) -> Floats:
    """The diagonal of S."""
    return np.einsum("...ij,...ij->...j", matrices, matrices) if factored else diagonals(matrices)


def rescaled(matrices: Floats, exponents: Exponents | None, factored: bool = False) -> Floats:
    """The matrices of data whose columns are multiplied by 2**exponents."""
    if exponents is None:
        return matrices
    columns = exponents[..., None, :]
    return unscaled(matrices, columns if factored else columns + exponents[..., None])


def triangular(rows: Floats) -> Floats:
    """The upper triangular R with R'R = rows' rows. It has fewer rows than columns if they do."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def cholesky(matrices: Floats, share: float = 0.0) -> Floats:
    """The upper factor of S - share * diag(S). Constant columns stay 0, and NaN stays NaN."""
    shifted = matrices.copy()
    diagonal = diagonals(shifted)
    diagonal *= 1 - share
    if 0 < diagonal.min(initial=1.0) <= diagonal.max(initial=1.0) < np.inf:
        return np.asarray(np.linalg.cholesky(shifted).mT)
    broken, constant = ~np.isfinite(diagonal).all(axis=-1), diagonal == 0
    shifted[broken] = 0
    diagonal[diagonal == 0] = 1
    factors: Floats = np.linalg.cholesky(shifted).mT * ~constant[..., None]
    factors[broken] = np.nan
    return factors


def factors_of(matrices: Floats) -> Floats:
    """Upper triangular factors of sums of products, also where rounding leaves those singular."""
    try:
        return cholesky(matrices)
    except np.linalg.LinAlgError:
        lengths = np.sqrt(diagonals(matrices))[..., None, :]
        units = np.where(lengths > 0, lengths, 1)
        values, vectors = np.linalg.eigh(matrices / units / units.mT)
        return triangular(np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * lengths)


def resolves(matrices: Floats, share: float) -> bool:
    """Whether every eigenvalue of each correlation matrix is above `share`.

    Constant columns do not count, nor do matrices with NaN.
    """
    p = matrices.shape[-1]
    if 0 < p <= _PER_LANE:
        flat = np.ascontiguousarray(matrices).reshape(-1, p, p)
        return bool(select(flat.size).are_definite(flat, share, decompose_scratch(p)))
    try:
        with serial_blas(p):
            cholesky(matrices, share)
    except np.linalg.LinAlgError:
        return False
    return True


def added(terms: Sequence[Scaled], rows: Floats, factored: bool) -> Scaled:
    """The sum of scatter matrices and of rows' rows, for rows (..., r, p) in the data's units.

    Factors are stacked, and from p rows on reflected into a triangle: nothing is squared.
    """
    matrices, rows, exponents = in_common_scale(terms, rows, factored)
    if not factored:
        total = np.einsum("...ri,...rj", rows, rows) if rows.shape[-2] == 1 else rows.mT @ rows
        for term in matrices:
            total += term
        return total, exponents
    rows = np.ascontiguousarray(np.concatenate([*matrices, rows], axis=-2))
    *shape, n, p = rows.shape
    if n < p:
        return rows, exponents
    # LAPACK would leave its threads spinning beside the tasks whose results are merged.
    factors = np.empty((math.prod(shape), p, p))
    select(rows.size).tsqr_update(rows.reshape(len(factors), n, p), factors, scatter_scratch(p))
    return factors.reshape(*shape, p, p), exponents


def in_common_scale(
    terms: Sequence[Scaled], rows: Floats, factored: bool
) -> tuple[list[Floats], Floats, Exponents | None]:
    """Matrices, and rows (..., r, p) in the data's units, in one scale; and its exponents."""
    if all(own is None for _, own in terms) and abs(np.frexp(rows)[1]).max(initial=0) < RANGE:
        return [matrices for matrices, _ in terms], rows, None
    sizes = ((np.sqrt(squared_lengths(matrices, factored)), own) for matrices, own in terms)
    common = common_scale((peaks(rows, axis=-2), None), *sizes)
    if common is None:
        common = np.zeros((*rows.shape[:-2], rows.shape[-1]), np.int32)
    moved = [rescaled(matrices, difference(own, common), factored) for matrices, own in terms]
    return moved, scaled(rows, common[..., None, :]), common


def check_size(members: int, groups: int, p: int) -> None:
    """Refuse matrices that would not fit into memory along with their working copies."""
    size = 8 * members * groups * p * p
    if size > _SURELY_FITS and size > (available := available_bytes()) / 8:
        count = f"{members * groups:,} matrices" if members * groups > 1 else "a matrix"
        raise ValueError(
            f"the scatter of these data is {count} of {p:,} x {p:,} values, {size / 1e9:,.1f} GB, "
            f"and at most an eighth of the available {available / 1e9:,.1f} GB is allowed: use "
            "fewer columns or groups, or give wide data to pca or lda in one call"
        )
