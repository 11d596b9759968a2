"""Kernels for least squares in several variables, on a batch of b members.

Of the q = p + 1 columns, the last is y and the others are regressors. A table of steps is
(b, STEP_ROWS, q), and tells what is left of each column after regressing it on those before.
"""

from functools import cache
from typing import Protocol

import numpy as np

from fastfit.kernels.contract.matrices import padded, scatter_scratch

PIVOT, EXPLAINED = 0, 1  # the column's residual sum of squares, and the rest of its squares
SIZE = 2  # the squares of all the terms that cancel to give the residual
COEF = 3  # y's coefficients, and last its intercept
VARIANCE = 4  # theirs, for a residual variance of 1
STEP_ROWS = 5
# The table of a whole fit goes on with two rows each of means and model, then weight and count.
MEANS, MODEL, TOTALS, FIT_ROWS = 5, 7, 9, 10

# A pivot from sums of products is good to 2**-52 * SIZE. SIZE / PIVOT must stay below this
# for 12 digits, and a regressor's below the second limit for the coefficients to have as many.
MOST_CANCELLATION, LITTLE_CANCELLATION = 2.0**12, 2.0**8
PERFECT = 2.0**-160  # residual squares below this share of y's are the rounding of double-double
MOST_REFINEMENTS = 12


def eliminate_scratch(q: int) -> np.ndarray:
    return np.empty(8 * (q * (q + STEP_ROWS + 4) + 1))


def residual_scratch(q: int) -> np.ndarray:
    """Also for `correct_models` and `to_powers`."""
    return np.empty(8 * (4 * q + 1))


def fit_scratch(q: int, basis_rows: int) -> np.ndarray:
    """`basis_rows` is n for a polynomial, and else 0."""
    return np.empty(_fit_length(q) + q * padded(basis_rows))


@cache
def _fit_length(q: int) -> int:
    return 2 * (q + 1) ** 2 + max(len(scatter_scratch(q)), len(eliminate_scratch(q)))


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

    def correct_models(
        self,
        sums: np.ndarray,
        means: np.ndarray,
        totals: np.ndarray,
        inverses: np.ndarray,
        factored: bool,
        models: np.ndarray,
        steps: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """One step of the corrected seminormal equations (Björck, 1987), from `sum_residuals`.

        means: (b, 2, p or more): what the columns are counted from, and their means from there.
        totals, inverses, factored: as `eliminate` had them.
        models: corrected in place. steps: gets COEF, and y's PIVOT, which is 0 if PERFECT.

        A step shrinks the error by about 2**-50 times the condition number, squared unless
        `factored`. Returns 0 once all fitted values are good to 62 bits of y's spread and 45 of
        the residuals' (or 90 of y's), and finding PIVOT has cancelled 8 bits at most; else 1.
        """

    def to_powers(
        self,
        series: np.ndarray,
        maps: np.ndarray,
        means: np.ndarray,
        totals: np.ndarray,
        inverses: np.ndarray,
        steps: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Write COEF and VARIANCE for u, u**2, ... and 1, from a fit to T[1](t) to T[p](t) and 1.

        series: (b, 2, q), its coefficients, and maps: (b, 2, 2), the slope and the shift of t as a
            line in u; both as high and low parts.
        means: (b, 2, q), of the T[j]. totals, inverses: as `eliminate` had them.
        """

    def fit_rows(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        middle: float,
        scales: np.ndarray | None,
        table: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """One fit with an intercept: `scatter` and all of the above, for the cost of one call.

        x: real (n, p); y: (n,); weights: (1, n), positive; all with free strides.
        scales: None, or (1,). Then x is float64 (n, 1), and the fit is a polynomial in x. MEANS
            and MODEL are those of Chebyshev's polynomials of (x - middle) * scales.
        table: (1, FIT_ROWS, q), out, with q > 1. Without `scales`, MODEL is only scratch.

        Returns 0 if `scatter` does, or a regressor is past MOST_CANCELLATION; else 1.
        """
