"""Least squares on y itself for y = exp(level + rate * u), by damped Gauss-Newton steps.

With f the current curve, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing,
for a whole batch or all groups at once. u and y are measured from the centre of the log fit.
"""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np

from fastfit.doubled import two_sum
from fastfit.inputs.tiling import CHUNK, compact
from fastfit.inputs.times import tick_length
from fastfit.kernels import select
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

Stepper = Callable[[Any, Any], np.ndarray]  # from level and rate to the table of a step's lines


def refined(start: Lines, step_from: Stepper) -> tuple[Lines, Any]:
    """Lines of log y whose curves minimise the squared error of y, and which of them converged.

    Their centre and sums are those of the last step, so they give the standard errors.
    """
    table = start.table.copy()
    some = np.any if start.shape else bool  # which is thirty times faster for one series
    with np.errstate(all="ignore"):
        level, rate, damping = 0.0, table[field.SLOPE], 1.0
        step = step_from(0 * rate, rate)
        cost, unsettled = _judge(step)
        for _ in range(MOST_STEPS):
            if not some(active := unsettled & (damping > 1e-9)):
                break
            tried = level + damping * step[field.INTERCEPT], rate + damping * step[TILT]
            trial = step_from(*tried)
            new: Any = (*tried, trial, *_judge(trial), 1.0 - (1.0 - damping) ** 2)
            # Rounding blurs the cost, and a curve that underflows drops pairs from it.
            better = new[3] <= cost * (1 + 1e-12) + ROUNDING * step[WEIGHT]
            if some(worse := ~(better & active & (trial[COUNT] >= step[COUNT]))):
                old = level, rate, step, cost, unsettled, damping / 4
                new = tuple(map(np.where, repeat(worse), old, new))
            level, rate, step, cost, unsettled, damping = new

        converged = ~unsettled & np.isfinite(cost + rate)
        table[X], table[field.X_LOW] = two_sum(table[X], table[field.X_LOW] + step[X])
        table[Y], table[field.Y_LOW] = two_sum(table[Y], level + rate * step[X])
        table[WEIGHT], table[SXX], table[TILT], table[RSS] = step[WEIGHT], step[SXX], rate, cost
    return Lines(table, start.exponents).refreshed(), converged


def _judge(step: np.ndarray) -> tuple[Any, Any]:
    """The cost before a step, and whether the step would gain anything."""
    tilt, mean, weight, rss = step[TILT], step[Y], step[WEIGHT], step[RSS]
    gain = step[SXX] * tilt * tilt + weight * mean * mean
    return rss + gain, gain > SETTLED * rss + ROUNDING * weight


def _linearised(u: Any, y: Any, level: Any, rate: Any) -> tuple[Any, Any]:
    """z and f**2."""
    f = np.exp(level + rate * u)
    return y / f - 1, f * f


def short_stepper(x: Any, y: Any, weights: Any, log: str, start: Lines) -> Stepper | None:
    """For one short series of floats, all of which count: its u and y are made only once."""
    if weights is not None or start.shape or start.exponents is not None:
        return None
    count = start.table[COUNT]
    plain = (type(v) is np.ndarray and v.dtype.kind == "f" and v.shape == (count,) for v in (x, y))
    if not all(plain) or not 0 < count <= CHUNK:
        return None
    u = np.asarray(np.log(x, dtype=float) if "x" in log else x, float)[None] - start.table[X]
    u -= start.table[field.X_LOW]
    y, fold = np.asarray(y, float)[None] / np.exp(start.table[Y]), select(0).fold_along

    def step_from(level: Any, rate: Any) -> np.ndarray:
        table = np.zeros((field.LINE_FIELDS, 1))
        fold(u, *_linearised(u, y, level, rate), False, table)
        return table[:, 0]

    return step_from


class PlanStepper:
    """For any pairs: each step is one pass over them."""

    def __init__(self, plan: Plan, start: Lines, groups: np.ndarray | None) -> None:
        self.plan, self.start, self.groups = plan, start, groups
        self.centre = [start.unscaled(start.table[row], x=1) for row in (X, field.X_LOW)]
        unit = plan.recipe.time_unit
        self.ticks = [tick_length(column.values.dtype, unit) for column in plan.pairs.columns]
        self.log_x = "x" in plan.recipe.log

    def __call__(self, level: Any, rate: Any) -> np.ndarray:
        start = self.start
        unit = np.exp(start.table[Y]) / self.ticks[1][0]
        curves = np.reshape([*self.centre, unit, level, rate], (5, -1))

        def work(span: Span) -> Lines:
            keys = span.keys()
            places = keys if self.groups is None else np.searchsorted(self.groups, keys)
            mine, exponents = curves.take(places, axis=1, mode="clip"), start.exponents
            if exponents is not None:
                exponents = exponents.reshape(3, -1).take(places, axis=1, mode="clip")
            span.fold(lambda chunk: self._floats(chunk, mine, exponents))
            return Lines(span.table)

        return self.plan.run(work).lines.reshaped(start.shape).table

    def _floats(self, chunk: Chunk, curves: np.ndarray, exponents: np.ndarray | None) -> Floats:
        pairs = chunk.pairs
        high, low, unit, level, rate = curves.take(chunk.series(), axis=1, mode="clip")
        x, y = pairs.x.map(compact), pairs.y.map(compact).reals()
        u = deviations(x, (high, low), self.ticks[0], self.log_x)
        w: Any = None if pairs.weights is None else pairs.weights.reals()
        if exponents is not None:
            u = np.ldexp(u, -chunk.spread(exponents[0]))
            w = None if w is None else np.ldexp(w, -chunk.spread(exponents[2]))
        z, weights = _linearised(u, y / unit, level, rate)
        skipped = (y <= 0) | (x.reals() <= 0) if self.log_x else y <= 0
        if w is not None:
            weights, skipped = weights * w, skipped | (w == 0)
        if (masked := pairs.masked()) is not None:
            skipped = skipped | masked
        return u, z, np.where(skipped, 0, weights) if skipped.any() else weights
