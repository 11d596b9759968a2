"""Least squares on y itself for y = exp(level + rate * u), by damped Gauss-Newton steps.

With f the current curve, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing,
for a whole batch or all groups at once.
"""

from typing import Any

import numpy as np

from fastfit.doubled import add, two_sum
from fastfit.inputs.tiling import compact
from fastfit.inputs.times import tick_length
from fastfit.kernels.contract import pairs as field
from fastfit.kernels.contract.pairs import COUNT, RSS, SXX, TILT, WEIGHT, X, Y
from fastfit.regression.paired import deviations
from fastfit.states.coordinates import Chunk, Floats
from fastfit.states.lines import Lines
from fastfit.states.plans import Plan
from fastfit.states.spans import Span

MOST_STEPS = 200
SETTLED = 1e-18  # of the cost: a step that gains less moves the curve by 1e-9 of the residuals
ROUNDING = 1e-28  # of sum w * f**2: the cost cannot be known better


def refined(plan: Plan, start: Lines, groups: np.ndarray | None) -> tuple[Lines, Any]:
    """Lines of log y whose curves minimise the squared error of y, and which of them converged.

    Their centre and sums are those of the last step, so they give the standard errors.
    """
    shape, start = start.shape, start.reshaped((start.table[COUNT].size,))
    centre = [start.unscaled(start.table[row], x=1) for row in (X, field.X_LOW)]
    exponents = start.all_exponents()

    def step_from(level: np.ndarray, rate: np.ndarray) -> np.ndarray:
        curves = np.array([*centre, start.table[Y], level, rate])
        work = _Step(plan, groups, curves, exponents)
        return plan.run(work).lines.table.reshape(field.LINE_FIELDS, -1)

    with np.errstate(all="ignore"):
        level, rate = np.zeros(start.shape), start.table[field.SLOPE].copy()
        step, damping = step_from(level, rate), np.ones(start.shape)
        for _ in range(MOST_STEPS):
            cost, converged = _judge(step)
            active = ~converged & np.isfinite(cost) & (damping > 1e-9)
            if not active.any():
                break
            new_level = level + damping * step[field.INTERCEPT]
            new_rate = rate + damping * step[TILT]
            trial = step_from(new_level, new_rate)
            # A curve that underflows drops pairs from the cost, and rounding blurs the rest.
            better = _judge(trial)[0] <= cost * (1 + 1e-12) + ROUNDING * step[WEIGHT]
            better &= active & (trial[COUNT] >= step[COUNT])
            level, rate = np.where(better, new_level, level), np.where(better, new_rate, rate)
            step = np.where(better, trial, step)
            damping = np.where(better, np.minimum(2 * damping, 1), damping / 4)

        table = start.table.copy()
        cost, converged = _judge(step)
        table[WEIGHT], table[SXX], table[TILT], table[RSS] = step[WEIGHT], step[SXX], rate, cost
        table[X], table[field.X_LOW] = add((table[X], table[field.X_LOW]), (step[X], 0.0))
        table[Y], table[field.Y_LOW] = two_sum(table[Y], level + rate * step[X])
        lines = Lines(table, start.exponents).refreshed()
        return lines.reshaped(shape), (converged & np.isfinite(rate)).reshape(shape)


def _judge(step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cost before a step, and whether the step would gain nothing."""
    gain = step[SXX] * step[TILT] ** 2 + step[WEIGHT] * step[Y] ** 2
    return step[RSS] + gain, gain <= SETTLED * step[RSS] + ROUNDING * step[WEIGHT]


class _Step:
    """The work on one span for one step."""

    def __init__(
        self, plan: Plan, groups: np.ndarray | None, curves: np.ndarray, exponents: np.ndarray
    ) -> None:
        self.groups, self.curves, self.exponents = groups, curves, exponents
        self.log_x, unit = "x" in plan.recipe.log, plan.recipe.time_unit
        self.ticks = [tick_length(column.values.dtype, unit) for column in plan.pairs.columns]

    def __call__(self, span: Span) -> Lines:
        keys = span.keys()
        places = keys if self.groups is None else np.searchsorted(self.groups, keys)
        curves = self.curves.take(places, axis=1, mode="clip")
        exponents = self.exponents.take(places, axis=1, mode="clip")
        span.fold(
            lambda chunk: self.linearised(chunk, curves, exponents if exponents.any() else None)
        )
        return Lines(span.table)

    def linearised(self, chunk: Chunk, curves: np.ndarray, exponents: np.ndarray | None) -> Floats:
        pairs = chunk.pairs
        high, low, log_unit, level, rate = curves.take(chunk.series(), axis=1, mode="clip")
        x, y = pairs.x.map(compact), pairs.y.map(compact)
        u = deviations(x, (high, low), self.ticks[0], self.log_x)
        w = 1.0 if pairs.weights is None else pairs.weights.reals()
        if exponents is not None:
            u, w = (
                np.ldexp(u, -chunk.spread(exponents[0])),
                np.ldexp(w, -chunk.spread(exponents[2])),
            )
        growth = np.exp(level + rate * u)  # f, in units of the first curve's value at the centre
        values = y.reals()
        z = values / (np.exp(log_unit) / self.ticks[1][0] * growth) - 1
        skipped = values <= 0
        if self.log_x:
            skipped = skipped | (x.reals() <= 0)
        for more in (pairs.masked(), None if pairs.weights is None else w == 0):
            skipped = skipped if more is None else skipped | more
        weights = w * growth * growth
        return u, z, np.where(skipped, 0, weights) if skipped.any() else weights
