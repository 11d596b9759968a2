"""Kernels for damped Gauss-Newton steps toward y = exp(level + rate * u).

With f the curve on trial, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing.
"""

from typing import Protocol

import numpy as np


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
