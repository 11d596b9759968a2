"""Kernels for least squares in several variables, on a batch of b members.

Of the q = p + 1 columns, the last is y and the others are regressors. A table of steps is
(b, STEP_ROWS, q), and tells what is left of each column after regressing it on those before.
"""

from typing import Protocol

import numpy as np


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

    def orthogonalise(self, matrix: np.ndarray, inverse: np.ndarray, steps: np.ndarray) -> None:
        """The inverse, PIVOT and EXPLAINED of `eliminate` for one wide, symmetric S (q, q).

        inverse: (q, padded(q)), zeros on entry. steps: (STEP_ROWS, q).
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

        x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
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

    def sum_products(
        self,
        x: np.ndarray,
        ys: np.ndarray,
        weights: np.ndarray | None,
        interval: np.ndarray | None,
        mixes: np.ndarray | None,
        sums: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Centred sums of products of p regressors with each other and with k targets.

        x: real (n, p); ys: real (k, n); weights: (n,); with free strides. Weight 0 skips a row.
        interval: None, or (2,). Then x is (n, 1), and the regressors are the Chebyshev polynomials
            1 to p of (x - interval[0]) * interval[1].
        mixes: None, or (m, p + 2) if k is 1. A row adds (columns before j) @ row[:j] + row[p] to
            column j = row[p + 1], rounding once. The j rise, and all rows see the unmixed columns.
        sums: (p + PRODUCT_ROWS, p + k), out, with p > 0. Below the products, each column has its
            SQUARES and its MEAN with the LOW part; TOTALS starts with the weight and the rows used.

        Nothing is scaled: a column is sound only if its SQUARES are within 2**(+-2 RANGE), or are
        negligible in a larger sum. A negative weight makes them NaN.
        """

    def fit_members(
        self,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        degree: int,
        records: np.ndarray,
        scratch: np.ndarray,
    ) -> int:
        """Whole fits with an intercept: all of the above, while each member is in the cache.

        x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides.
        degree: if not 0, x is (b, n, 1), and the fit is a polynomial in x, which is always refined.
        records: (b, record_length), out, with free strides.

        Returns the number of members that it declines, whose USED is NaN: those that are not sound,
        or have a regressor past MOST_CANCELLATION.
        """
