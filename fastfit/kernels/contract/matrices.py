"""Kernels for matrices. Each works through a batch of b members, with n rows and p columns."""

from typing import Protocol

import numpy as np


class MatrixKernels(Protocol):
    def scatter(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        order: np.ndarray,
        starts: np.ndarray,
        mode: int,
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
        mode: any of FACTORED; OMIT, to skip rows with a NaN, only without weights; and INTEGERS,
            if x is a float64 view of int64 and q is 0.
        totals: (b, g), out: the weight of each group.
        means: (b, g, 2, p), out: high and low parts, zeros for a group without weight.
        matrices: (b, g, p, p), or (b, 1, p, p) to pool the groups, out: the symmetric sums S, or
            if FACTORED an upper triangular R with R'R = S, found without squaring.
        offsets: int64 (p), for columns that lie apart: column j starts so many bytes after x does.
            Then q and the last stride of x are 0.

        A constant column gives exact zeros. Returns 0 if a value was not finite, or if some
        deviations were out of RANGE, and else 1.
        """

    def scatter_short(
        self, x: np.ndarray, means: np.ndarray, matrices: np.ndarray, scratch: np.ndarray
    ) -> int:
        """As `scatter` gives the products of one group of n > 0 rows, into C-contiguous arrays."""

    def scatter_within(
        self,
        x: np.ndarray,
        weights: np.ndarray,
        codes: np.ndarray,
        offset: int,
        totals: np.ndarray,
        means: np.ndarray,
        matrices: np.ndarray,
        scratch: np.ndarray,
        offsets: np.ndarray | None,
    ) -> int:
        """As `scatter` gives pooled products, but row i is in group codes[i] - offset.

        codes: int32 or int64 (n). A row whose group is not among the g is not read.
        """

    def wide_products(
        self,
        x: np.ndarray,
        weights: np.ndarray,
        mixes: np.ndarray | None,
        means: np.ndarray,
        lengths: np.ndarray | None,
        out: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """out = C C' (b, n, n) or, given mixes (b, k <= n, n), mixes @ C (b, k, p).

        C = sqrt(weights) * (x - mean), for real x (b, n, p) with free strides and weights (b, n).
        means: (b, 2, p), out. lengths: (b, p), out, if C is to be divided by them, where not 0.
        Rows of weight 0 and the return value are as for `scatter`.
        """

    def absorb(
        self,
        totals: np.ndarray,
        means: np.ndarray,
        matrices: np.ndarray,
        more_totals: np.ndarray,
        more_means: np.ndarray,
        more_matrices: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """Merge more results of `scatter`, as products and C-contiguous, into the first three.

        Returns 0 if a weight or a gap between means was not finite or out of RANGE, and else 1.
        """

    def triangulate(self, rows: np.ndarray, factors: np.ndarray, scratch: np.ndarray) -> None:
        """factors (b, p, p): upper triangular, with R'R = rows' rows for (b, n, p) in RANGE."""

    def resolves(self, matrices: np.ndarray, share: float, scratch: np.ndarray) -> int:
        """1 if each S - share * diag(S) in (b, p, p) is positive definite, and else 0.

        Columns of zeros do not count, nor do members whose diagonal is not finite.
        """

    def discriminate(
        self,
        counts: np.ndarray,
        weights: np.ndarray,
        means: np.ndarray,
        matrices: np.ndarray,
        shrinkage: float,
        ddof: float,
        priors: np.ndarray,
        n: np.ndarray,
        centres: np.ndarray,
        axes: np.ndarray,
        scores: np.ndarray,
        lengths: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """The k = min(g - 1, p) discriminants of g classes, with the conventions of `lda`.

        counts, weights: (b, g). means, matrices: pooled products, as from `scatter`.
        priors: (b, g), which are scaled to a sum of 1 in place. n: (b), out: the rows.
        centres: (b, 2, p), out. axes: (b, p, k), out. scores: (b, g, k), out: those of the means.
        lengths: (b, k), out: the roots of Fisher's criterion. All arrays are C-contiguous.

        Returns 0 if a member has an empty class, a prior of 0, too few rows or directions, a
        value that is not finite or classes that are FAR apart; else 1.
        """

    def largest_places(self, logits: np.ndarray, places: np.ndarray) -> None:
        """places, int64 (b, n): the first largest of each row (b, n, g), or -1 for a row of NaN."""

    def softmax(self, logits: np.ndarray, scratch: np.ndarray) -> None:
        """Each row of (b, n, g) becomes exp(row) / sum(exp(row)), with 0 below exp(-700)."""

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

    def extend_basis(
        self, matrix: np.ndarray, start: int, stop: int, basis: np.ndarray, terms: np.ndarray
    ) -> int:
        """Make the rows of `basis` from `start` to `stop`, both even, orthonormal to those before.

        matrix: a finite, symmetric S (p, p). basis: (m, p rounded up to a multiple of 32),
        C-contiguous; it starts as zeros, but for the first p values of two rows. terms: (m, m),
        zeros at first. Afterwards S @ basis[t - 2] = terms[t] @ basis, for t from 2 on.
        Returns 0 if there is no further direction, and else 1.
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
