"""Fit rows: from their sums of products if those are good enough, else by QR and refinement.

Refinement is that of the corrected seminormal equations (Björck, 1987), with the residuals and
their products with the columns in double-double.
"""

from typing import Any

import numpy as np

from fastfit import doubled
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    MOST_REFINEMENTS,
    PERFECT,
    PIVOT,
    VARIANCE,
    residual_scratch,
)
from fastfit.regression.multiple.designs import Design
from fastfit.regression.multiple.guiding import guided
from fastfit.regression.multiple.solving import Solution, solve
from fastfit.states.scatter_sums import quietly


def fit_design(design: Design, single: bool) -> Solution:
    """The solution of a block. Collinear regressors are an error for a `single` fit, else NaN."""
    if found := guided(design):
        return _from_factors(design, single, *found)
    first = solve(design.sums(False), design.intercept, design.kernels)
    solution = first._replace(steps=first.steps.copy())
    rough, solution = design.finish(solution), solution._replace(inverses=None)
    if first.settled and not np.any(rough):
        return solution
    broken, posed = np.isnan(first.means).any(axis=(1, 2, 3)), first.is_posed()
    solution.steps[broken] = np.nan
    if (tight := ~broken & posed & (rough | ~first.is_settled())).any():
        part = _picked(first, tight)
        refine(design.members(tight), part, False)
        solution = solution.with_members(tight, part)
    if (hard := ~broken & ~posed).any():
        rows = design.members(hard)
        part = solve(rows.sums(True), design.intercept, design.kernels)
        solution = solution.with_members(hard, _from_factors(rows, single, part))
    return solution


def _from_factors(
    design: Design, single: bool, solution: Solution, final: bool = False
) -> Solution:
    dependent = solution.dependent(design.precisions())
    if single and dependent.any():
        design.refuse(solution, dependent[0])
    solution.steps[dependent.any(axis=1)] = np.nan
    if not final:
        refine(design, solution, True)
    return solution


def _picked(solution: Solution, chosen: np.ndarray) -> Solution:
    arrays: list[Any] = [None if array is None else array[chosen] for array in solution[:-1]]
    return Solution(*arrays)


def refine(design: Design, solution: Solution, factored: bool) -> None:
    """Correct the coefficients and the residual squares, in place."""
    assert solution.inverses is not None
    steps, scratch = solution.steps, residual_scratch(design.width)
    if not np.isfinite(solution.squares[:, -1]).any():
        return
    centres, mean_y = design.centres(solution), solution.scaled_means[:, 0, :, -1]
    models = np.stack([steps[:, COEF], np.zeros_like(steps[:, COEF])], axis=1)
    lift = mean_y[:, 1] - np.vecdot(steps[:, COEF, :-1], centres[:, 1])
    models[:, 0, -1], models[:, 1, -1] = doubled.two_sum(mean_y[:, 0], lift)
    rough = steps[:, PIVOT, -1].copy()
    first = centres, solution.weights, solution.inverses, factored
    for _ in range(MOST_REFINEMENTS):
        sums = np.stack(design.residual_sums(solution, models), axis=1)
        if not design.kernels.correct_models(sums, *first, models, steps, scratch):
            break
    _share_out(steps, rough)
    design.finish(solution, models)
    _clear_noise(steps)


def _share_out(steps: np.ndarray, rough: np.ndarray) -> None:
    """y's squares were right in total, so the error of the `rough` residual ones is EXPLAINED's.

    One that is only the rounding of that total is left alone: it would drown a small r2.
    """
    explained, error = steps[:, EXPLAINED, -1], rough - steps[:, PIVOT, -1]
    real = np.abs(error) > 2.0**-46 * (explained + rough)
    explained[real] = np.maximum(explained + error, 0)[real]


@quietly
def _clear_noise(steps: np.ndarray) -> None:
    """In a perfect fit, a coefficient within the rounding of double-double is 0."""
    noise = np.sqrt(2.0**10 * PERFECT * steps[:, EXPLAINED, -1:]) * np.sqrt(steps[:, VARIANCE])
    perfect = (steps[:, PIVOT, -1:] == 0) & (noise < np.inf)
    steps[:, COEF][perfect & (np.abs(steps[:, COEF]) < noise)] = 0
