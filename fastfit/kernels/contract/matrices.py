"""Kernels for matrices. Each works through a batch of b members, with n rows and p columns."""

from typing import Protocol

import numpy as np

PANEL_ROWS = 128  # the rows that are centred and summed at a time
PROJECT_ROWS = 32  # and those that are projected at a time
# Sums of magnitudes within 2**-RANGE and 2**RANGE can be raised to the fourth power.
RANGE = 190


def padded(length: int) -> int:
    """A length in whole vectors of the widest kind."""
    return (length + 7) & -8


def scatter_scratch(p: int) -> np.ndarray:
    return np.empty(padded(p) * (padded(p) + PANEL_ROWS + 8) + 8)


def decompose_scratch(p: int) -> np.ndarray:
    return np.empty(8 * (2 * p * p + 2 * p + 1))


def eigenpairs_scratch(p: int, k: int) -> np.ndarray:
    return np.empty(padded(p) * (7 * p + padded(k) + 4) + 200)


def project_scratch(p: int, k: int) -> np.ndarray:
    return np.empty((padded(p) + PROJECT_ROWS) * (padded(k) + PROJECT_ROWS))


class MatrixKernels(Protocol):
    def scatter(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        order: np.ndarray,
        starts: np.ndarray,
        factored: bool,
        totals: np.ndarray,
        means: np.ndarray,
        matrices: np.ndarray,
        scratch: np.ndarray,
        offsets: np.ndarray | None,
    ) -> int:
        """Weighted means and centred sums of products of the columns of x and y, by group.

        x: real (b, n, p - q) and y: (b, n, q), both with free strides; q may be 0.
        weights: (b, n) with free strides, or (0, 0) for ones. A row of weight 0 is not read.
        order: int64 row numbers, or empty for 0, 1, 2, ...
        starts: int64 (g + 1); group j has the rows order[starts[j] : starts[j + 1]].
        totals: (b, g), out: the weight of each group.
        means: (b, g, 2, p), out: high and low parts, zeros for a group without weight.
        matrices: (b, g, p, p), or (b, 1, p, p) to pool the groups, out: the symmetric sums S, or
            if `factored` an upper triangular R with R'R = S, found without squaring.
        offsets: int64 (p), for columns that lie apart: column j starts so many bytes after x does.
            Then q and the last stride of x are 0.

        A constant column gives exact zeros. Returns 0 if a value was not finite, or if some
        deviations were out of RANGE, and else 1.
        """

    def decompose(
        self,
        matrices: np.ndarray,
        factored: bool,
        values: np.ndarray,
        vectors: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Eigenvalues and eigenvectors of S, each as accurate as the units of S's columns allow.

        matrices: (b, p, p): S, or if `factored` any F with F'F = S.
        values: (b, p), out, falling. vectors: (b, k, p), out: the first k, as orthonormal rows.

        A member is NaN if it holds NaN, and if it is an S that is not positive definite, rows and
        columns of zeros aside.
        """

    def largest_eigenpairs(
        self, matrices: np.ndarray, values: np.ndarray, vectors: np.ndarray, scratch: np.ndarray
    ) -> int:
        """The k largest eigenvalues of each S, to about 2**-52 of the first, and their vectors.

        matrices: (b, p, p), finite. values: (b, k), out, falling. vectors: (b, k, p), out.
        Returns 0 if the iteration ran out of steps, and else 1.
        """

    def orient(self, vectors: np.ndarray) -> None:
        """Make the leading entry of each row of `vectors` (m, p) positive, in place.

        That is the first one within a share of 2**-20 of the largest magnitude.
        """

    def project(
        self,
        x: np.ndarray,
        centres: np.ndarray,
        axes: np.ndarray,
        offsets: np.ndarray,
        out: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """out = ((x - high) - low) @ axes + offsets. Returns 1 if the product is finite, else 0.

        x: real (b, n, p) and axes: (b, p, k), both with free strides.
        centres: (b, 2, p), the high and low parts. offsets: (b, k). out: (b, n, k).
        """
