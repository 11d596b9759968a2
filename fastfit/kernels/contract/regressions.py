"""Kernels for least squares in several variables, on a batch of b members.

Of the q = p + 1 columns, the last is y and the others are regressors. A table of steps is
(b, STEP_ROWS, q), and tells what is left of each column after regressing it on those before.
"""

from typing import Protocol

import numpy as np

PIVOT, EXPLAINED = 0, 1  # the column's residual sum of squares, and the rest of its squares
SIZE = 2  # the squares of all the terms that cancel to give the residual
COEF = 3  # y's coefficients, and last its intercept
VARIANCE = 4  # theirs, for a residual variance of 1
STEP_ROWS = 5

# A pivot from sums of products is good to 2**-52 * SIZE. SIZE / PIVOT must stay below this
# for 12 digits, and a regressor's below the second limit for the coefficients to have as many.
MOST_CANCELLATION, LITTLE_CANCELLATION = 2.0**12, 2.0**8


def eliminate_scratch(q: int) -> np.ndarray:
    return np.empty(8 * (q * (q + STEP_ROWS + 4) + 1))


def residual_scratch(q: int) -> np.ndarray:
    return np.empty(8 * (4 * q + 1))


class RegressionKernels(Protocol):
    def eliminate(
        self,
        matrices: np.ndarray,
        factored: bool,
        totals: np.ndarray,
        means: np.ndarray,
        steps: np.ndarray,
        inverses: np.ndarray | None,
        scratch: np.ndarray,
    ) -> int:
        """Fill a table of steps. Returns whether it is finite and all pivots keep their limits.

        matrices: (b, 1, q, q), the scatter S, or if `factored` an upper triangular R with R'R = S.
        totals: (b, 1), the weights. means: (b, 1, 2, q), high and low parts.
        inverses: None or (b, q, q), out: lower triangular with a diagonal of ones. Row j combines
            the columns into the residual of column j.

        A regressor's pivot of 0 spoils the later columns of its member, and nothing else.
        """

    def sum_residuals(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        centres: np.ndarray,
        scales: np.ndarray | None,
        models: np.ndarray,
        sums: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Sums of the residuals r = y - model @ (columns, 1), all in double-double.

        x: real (b, n, p); y and weights: (b, n); all with free strides. Weight 0 skips a row.
        centres: (b, p); the columns are x - centres.
        scales: None, or (b,). Then x is (b, n, 1), centres are (b, 1), and the columns are the
            Chebyshev polynomials 1 to p of (x - centres) * scales.
        models: (b, 2, q), high and low parts.
        sums: (b, 2, q + 1), out: high and low parts of the sums of w r column, w r and w r r.
        """
