"""Kernels for damped Gauss-Newton steps toward y = exp(level + rate * u).

With f the curve on trial, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing.
"""

from typing import Protocol

import numpy as np

# A row of `curves` is one series' search. It starts as zeros, but for LEVEL and RATE.
LEVEL, RATE = 0, 1  # the curve on trial
BEST_LEVEL, CENTRE, GROWTH, WANTED = 2, 3, 4, 5  # the best curve, and the step that it asks for
STRETCH = 6  # of the step's turn: large residuals bend the cost in a way that the step ignores
DAMPING = 7  # below 1 after a step that went uphill
CONVERGED = 8  # 1 or 0
CURVE_FIELDS = 9

SETTLED = 1e-18  # of the cost: a step that gains less moves the curve by 1e-9 of the residuals
ROUNDING = 1e-28  # of sum w * f**2: the cost cannot be known better
LOWEST = -299.0  # of log f: were f**2 to underflow, it would drop a pair from the cost


class CurveKernels(Protocol):
    def linearise(
        self,
        u: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        curves: np.ndarray,
        moving: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Write u, z and w * f**2 of series moving[k] to out[:, k]. A weight of 0 stays 0.

        Inputs are (series, pairs), `moving` is int64, and `out` is (3, series, pairs). For a
        single series, `out` may be the inputs themselves.
        """

    def descend(
        self, steps: np.ndarray, moving: np.ndarray, curves: np.ndarray, lines: np.ndarray
    ) -> int:
        """Judge the curve of series moving[k] by column k of `steps`, and choose its next trial.

        Both are tables of lines. The best curve so far is kept in `lines`: WEIGHT and SXX of its
        step, the cost in RSS, the rate in TILT, and its height at CENTRE in Y_LOW. The series that
        still move go to the front of `moving`, and their number is returned.
        """
