"""A small, plain fit goes to one kernel call: planning would cost far more than the fit."""

from typing import Any

import numpy as np

from fastfit.inputs.columns import KERNEL_TYPES
from fastfit.kernels import select
from fastfit.kernels.contract.regressions import (
    FIT_ROWS,
    MEANS,
    MODEL,
    PIVOT,
    TOTALS,
    fit_scratch,
)
from fastfit.regression.multiple.refining import clear_noise
from fastfit.regression.multiple.solving import LARGEST_FOR_KERNEL, Solution

SMALL = 1 << 17  # values


def fit_small(
    X: Any, y: Any, weights: Any, degree: int = 0, middle: float = 0.0, scales: Any = None
) -> np.ndarray | None:
    """The table of `fit_rows`, or None if the fit needs any more care."""
    if not (type(X) is type(y) is np.ndarray and X.ndim == 2 and 0 < X.size <= SMALL):
        return None
    n, q = len(X), (degree or X.shape[1]) + 1
    if y.shape != (n,) or q > LARGEST_FOR_KERNEL:
        return None
    if not (X.dtype in KERNEL_TYPES and y.dtype in KERNEL_TYPES and X.flags.aligned):
        return None
    if weights is not None:
        if not (type(weights) is np.ndarray and weights.shape == (n,) and weights.dtype == float):
            return None
        if not (weights.flags.aligned and weights[weights.argmin()] > 0):
            return None
        weights = weights[None]
    y, table = y.astype(np.float64, copy=not y.flags.aligned), np.empty((1, FIT_ROWS, q))
    scratch = fit_scratch(q, n if degree else 0)
    if not select(X.size).fit_rows(X, y, weights, middle, scales, table, scratch):
        return None
    if not table[0, PIVOT, -1]:
        clear_noise(table)
    return table


def solution_in(table: np.ndarray) -> Solution:
    counts, totals = table[:, TOTALS, 1:2], table[:, TOTALS, :1]
    return Solution(table[:, :MEANS], counts, totals, table[:, None, MEANS:MODEL], None)
