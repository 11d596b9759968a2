"""Damped Gauss-Newton steps for y = exp(level + rate * u), for many series at once.

With f the current curve, a step is the weighted line through z = y / f - 1 with weights w * f**2,
and that line's sums also give the cost, sum w * (y - f)**2. So the pair kernels do all the summing.
"""

from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from fastfit.kernels.contract.pairs import RSS, SXX, TILT, WEIGHT, X, Y

MOST_STEPS = 200
SETTLED = 1e-18  # of the cost: a step that gains less moves the curve by 1e-9 of the residuals
ROUNDING = 1e-28  # of sum w * f**2: the cost cannot be known better

# From level, rate and the series that still move, to a table of the lines of their steps.
Stepper = Callable[[Any, Any, Any], np.ndarray]


class Position(NamedTuple):
    level: Any
    rate: Any
    step: np.ndarray
    cost: Any
    unsettled: Any  # whether the step would gain anything
    stretch: Any  # of the step's turn: large residuals bend the cost in a way that it ignores
    damping: Any  # below 1 after a step that went uphill


def linearised(u: Any, y: Any, level: Any, rate: Any) -> tuple[Any, Any]:
    """z and f**2. The floor keeps f**2 from underflow, which would drop a pair from the cost."""
    f = np.maximum(np.exp(level + rate * u), 1e-130)
    return y / f - 1, f * f


def descend(level: Any, rate: Any, step_from: Stepper) -> Position:
    """The minimum that is reached from a start, for one series or an array of them."""
    some = np.any if np.ndim(rate) else bool  # which is thirty times faster for one series
    step = step_from(level, rate, None)
    at = Position(level, rate, step, *_judge(step), 1.0, 1.0)
    for _ in range(MOST_STEPS):
        if not some(active := at.unsettled & (at.damping > 1e-9)):
            break
        # Scale the curve by 1 + mean z, and turn it around its weighted centre.
        wanted = _turn(at.step)
        turn = at.damping * at.stretch * wanted
        level = at.level + at.damping * np.log1p(at.step[Y]) - turn * at.step[X]
        step = step_from(level, at.rate + turn, active)
        secant = turn / (wanted - _turn(step))  # the stretch that would have left nothing to turn
        stretch = np.fmin(abs(secant), 4 * at.stretch)
        new = Position(level, at.rate + turn, step, *_judge(step), stretch, 1.0)
        downhill = new.cost <= at.cost * (1 + 1e-12) + ROUNDING * at.step[WEIGHT]
        if some(stays := ~(active & downhill)):
            old = at._replace(damping=at.damping / 4)
            new = Position(*map(np.where, repeat(stays), old, new))
        at = new
    return at


def _turn(step: np.ndarray) -> Any:
    return step[TILT] / (1 + step[Y])


def _judge(step: np.ndarray) -> tuple[Any, Any]:
    tilt, mean, weight, rss = step[TILT], step[Y], step[WEIGHT], step[RSS]
    gain = step[SXX] * tilt * tilt + weight * mean * mean
    return rss + gain, gain > SETTLED * rss + ROUNDING * weight
