"""Fit rows: from their sums of products if those are good enough, else by QR and refinement.

Refinement is that of the corrected seminormal equations (Björck, 1987), with the residuals and
their products with the columns in double-double.
"""

from typing import Any

import numpy as np

from fastfit import doubled
from fastfit.kernels.contract.regressions import COEF, PIVOT, SIZE, VARIANCE
from fastfit.regression.multiple_designs import EPSILON, Design
from fastfit.regression.multiple_solving import Solution, solve

_MOST_PASSES = 12
_PERFECT = 2.0**-160  # residual squares below this share of y's are the rounding of double-double


def fit_design(design: Design, single: bool) -> Solution:
    """The solution of a block. Collinear regressors are an error for a `single` fit, else NaN."""
    first = solve(design.sums(False), design.intercept, design.kernels)
    solution = first._replace(steps=first.steps.copy())
    rough, solution = design.finish(solution), solution._replace(inverses=None)
    if first.settled and not np.any(rough):
        return solution
    broken, posed = np.isnan(first.means).any(axis=(1, 2, 3)), first.is_posed()
    solution.steps[broken] = np.nan
    if (tight := ~broken & posed & (rough | ~first.is_settled())).any():
        part = _picked(first, tight)
        refine(design.members(tight), part, 2)
        solution = solution.with_members(tight, part)
    if (hard := ~broken & ~posed).any():
        rows = design.members(hard)
        part = solve(rows.sums(True), design.intercept, design.kernels)
        dependent = part.dependent(rows.precisions())
        if single and dependent.any():
            rows.refuse(part, dependent[0])
        part.steps[dependent.any(axis=1)] = np.nan
        refine(rows, part, 1)
        solution = solution.with_members(hard, part)
    return solution


def _picked(solution: Solution, chosen: np.ndarray) -> Solution:
    arrays: list[Any] = [None if array is None else array[chosen] for array in solution[:-1]]
    return Solution(*arrays)


def refine(design: Design, solution: Solution, power: int) -> None:
    """Correct the coefficients and the residual squares, in place.

    A pass shrinks the error by about EPSILON * condition**power: 1 after QR, 2 after Cholesky.
    """
    assert solution.inverses is not None
    steps, weights, inverses = solution.steps, solution.weights, solution.inverses[:, :-1, :-1]
    pivots, tss = steps[:, PIVOT, :-1], solution.squares[:, -1]
    if not np.isfinite(tss).any():
        return
    rate = 4 * EPSILON * (steps[:, SIZE, :-1] / pivots).max(axis=1, initial=1) ** (power / 2)
    offsets, mean_y = design.centres(solution)[1], solution.scaled_means[:, 0, :, -1]
    model = steps[:, COEF].copy(), np.zeros_like(steps[:, COEF])
    lift = mean_y[:, 1] - np.vecdot(model[0][:, :-1], offsets)
    model[0][:, -1], model[1][:, -1] = doubled.two_sum(mean_y[:, 0], lift)
    for _ in range(_MOST_PASSES):
        sums = design.residual_sums(solution, model)[0]
        level, before = sums[:, -2:-1] / weights, sums[:, -1]
        pulls = np.matvec(inverses, sums[:, :-2] - sums[:, -2:-1] * offsets)
        change = np.vecmat(pulls / pivots, inverses)
        gain = np.vecdot(pulls, pulls / pivots) + level[:, 0] * sums[:, -2]
        level -= np.vecdot(change, offsets)[:, None]
        model = doubled.add(model, (np.concatenate([change, level], axis=1), 0.0))
        rss = before - gain
        # Go on until the fitted values are good to 62 bits of y's spread and 45 of the residuals'.
        moving = rate**2 * gain > np.clip(2.0**-90 * rss, 2.0**-180 * tss, 2.0**-124 * tss)
        if not (moving | ((gain > 2.0**8 * rss) & (before > _PERFECT * tss))).any():
            break
    perfect = (rss <= _PERFECT * tss) | (tss == 0)
    steps[:, PIVOT, -1] = np.where(perfect, 0, rss)
    design.finish(solution, model)
    # In a perfect fit, a coefficient within the rounding of double-double is 0.
    noise = np.sqrt(2.0**10 * _PERFECT * tss[:, None]) * np.sqrt(steps[:, VARIANCE])
    steps[:, COEF][perfect[:, None] & (np.abs(steps[:, COEF]) < noise)] = 0
