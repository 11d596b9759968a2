"""The corrected seminormal equations (Björck, 1987).

Each pass finds the residuals and their products with the regressors in double-double, and solves
for a correction with the factors at hand.
"""

import numpy as np

from fastfit.double_double import two_sum
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COEF, EXPLAINED, MODELLED, PIVOT, RESIDUAL, TERMS
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.solving import Records, Solution
from fastfit.typing import Floats

_ROUNDED_TOTAL = 2.0**-46  # of y's squares


def refine(design: Design, solution: Solution, factored: bool) -> Records:
    """The fits with corrected coefficients and residual squares. It overwrites the steps."""
    steps, scratch = solution.steps, row.residual_scratch(design.width)
    if not np.isfinite(solution.squares[:, -1]).any():
        return design.records(solution)
    centres, mean_y = design.centres(solution), solution.scaled(solution.means)[..., -1]
    models = np.stack([steps[:, COEF], np.zeros_like(steps[:, COEF])], axis=1)
    lift = mean_y[:, 1] - np.vecdot(steps[:, COEF, :-1], centres[:, 1])
    models[:, 0, -1], models[:, 1, -1] = two_sum(mean_y[:, 0], lift)
    rough = steps[:, PIVOT, -1].copy()
    fixed = centres, solution.weights, solution.inverses, factored
    for _ in range(row.MOST_REFINEMENTS):
        sums = design.residual_sums(solution, models)
        if not design.kernels.correct_models(sums, *fixed, models, steps, scratch):
            break
    _share_out(steps, rough)
    records = design.records(solution, models)
    _clear_noise(records.values, design.width)
    return records


def _share_out(steps: Floats, rough: Floats) -> None:
    """y's squares were right in total, so the error of the `rough` residual ones is EXPLAINED's.

    One that is only the rounding of that total is left alone: it would drown a small r2.
    """
    explained, error = steps[:, EXPLAINED, -1], rough - steps[:, PIVOT, -1]
    real = np.abs(error) > _ROUNDED_TOTAL * (explained + rough)
    explained[real] = np.maximum(explained + error, 0)[real]


def _clear_noise(records: Floats, q: int) -> None:
    """In a perfect fit, a coefficient within the rounding of double-double is 0."""
    coef, variances = records[:, TERMS : TERMS + q], records[:, TERMS + q : TERMS + 2 * q]
    noise = np.sqrt(2.0**10 * row.PERFECT * records[:, MODELLED, None]) * np.sqrt(variances)
    coef[(records[:, RESIDUAL, None] == 0) & (np.abs(coef) < noise) & (noise < np.inf)] = 0
