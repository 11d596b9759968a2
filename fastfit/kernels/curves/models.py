"""One round of the search for curves whose model is evaluated outside, with finite differences.

A step for a difference is a share of the parameter's size or, if that is near 0, of the change
that would move the whole curve. It shrinks where the model bends within it, and grows where the
difference drowns in rounding. The search ends only on two-sided differences that do neither.
"""

import math

from fastfit.kernels import constants as field
from fastfit.kernels.constants import (
    BLUR,
    CONVERGED,
    COST,
    CURVE_BLOCK,
    ONE_SIDED,
    PHASE,
    STOPPED,
    TWO_SIDED,
)
from fastfit.kernels.curves.marquardt import (
    ULP,
    Search,
    fall,
    free_all,
    judge,
    outcome,
    propose,
    search_at,
    solve,
)
from fastfit.kernels.curves.triangles import append_rows, column_length, regress, set_zero
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.lanes import first_cache_line, inner_row
from fastfit.kernels.simd.memory import advance, load_first, row, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatPtr, Int1D
from fastfit.kernels.simd.vector import magnitude, multiply_add, splat, total, where

_ONE_SIDED_STEP, _TWO_SIDED_STEP = 2.0**-26, 2.0**-17  # the square and cube roots of an ulp
_NEAR, _SETTLED = 1e-11, 1e-17  # the tolerances that end the two phases
_ENOUGH, _LEFT_OVER = 1e-13, 5e-8  # this will do, if no parameter is off by more than that share
_MOST_BEND = 1e-3  # of a difference, whose error is about the square of that
_MOST_MOVE = 1e-2  # of the curve's size, by a step
_TINY = 1e-200  # stands for the squares of a y that is all 0
_LOST = 1e-2  # a difference with more rounding than this is taken for 0
_WIDEST = 1e30  # of a parameter's size: if no step up to this shows, the parameter has no effect
_MOST_REPEATS = 16
_INVOLVED = 1e-5  # a parameter with this share in a change that has no effect is not determined


@called
def measure(y: FloatPtr, roots: FloatPtr, n: int, state: FloatPtr) -> None:
    """Count the points, and find the unit in which squares of y stay in range."""
    peaks, points, squares = splat(0.0), splat(0.0), splat(0.0)
    for at in range(0, n, LANES):
        w = load_first(roots, at, n - at)
        size = where(w == 0.0, w, magnitude(w * load_first(y, at, n - at)))
        peaks, points = where(size > peaks, size, peaks), points + where(w == 0.0, w, 1.0)
    unit = 1 / max(total(peaks), 1e-300) if total(peaks) > 0 else 1.0
    for at in range(0, n, LANES):
        w = load_first(roots, at, n - at)
        value = where(w == 0.0, w, w * unit * load_first(y, at, n - at))
        squares = multiply_add(value, value, squares)
    state[field.POINTS], state[field.RESIDUAL_UNIT] = total(points), unit
    state[field.Y_LENGTH], state[field.IS_REPEAT] = math.sqrt(total(squares) + _TINY), 1.0
    state[COST] = math.nan


@inline
def _wanted_step(s: Search, j: int, at: float) -> float:
    share = _ONE_SIDED_STEP if s.state[PHASE] == ONE_SIDED else _TWO_SIDED_STEP
    step = min(min(share * max(abs(at), s.reach[j]), s.limits[j]), (s.high[j] - s.low[j]) / 4)
    return max(step, 1e-15 * abs(at))


@called
def _place(s: Search, trials: Float3D, curve: int) -> None:
    """Write the trial, and the points beside it, which keep within the bounds."""
    p = s.p
    for j in range(p):
        at = s.trial[j]
        for k in range(2 * p + 1):
            trials[j, k, curve] = at
        step = _wanted_step(s, j, at)
        step = step if at + 2 * step <= s.high[j] else -step
        trials[j, 1 + j, curve] = at + step
        is_inside = s.low[j] <= at - step and at - step <= s.high[j]
        trials[j, 1 + p + j, curve] = at - step if is_inside else at + 2 * step


@called
def _linearise(
    values: Float3D, k: int, y: FloatPtr, roots: FloatPtr, s: Search, steps: FloatPtr,
    found: FloatPtr, bends: FloatPtr, block: FloatPtr,
) -> None:  # fmt: skip
    """The triangle of the differences and residuals, and the squares of what bends each difference.

    With two sides a difference is the slope of the parabola through three points, times the step.
    """
    p, q, n, unit = s.p, s.p + 1, values.shape[2], s.state[field.RESIDUAL_UNIT]
    centre, is_two_sided = inner_row(values, 0, k), values.shape[0] > q
    set_zero(found, q * q)
    set_zero(bends, p)
    set_zero(s.least, q)
    for start in range(0, n, CURVE_BLOCK):
        stop = min(start + CURVE_BLOCK, n)
        for j in range(p):
            near, far = inner_row(values, 1 + j, k), inner_row(values, values.shape[0] - p + j, k)
            ratio, bend = steps[p + j] / steps[j], splat(0.0)
            of_near, of_far = ratio / (ratio - 1), 1 / (ratio * (1 - ratio))
            for at in range(start, stop, LANES):
                w, f = load_first(roots, at, n - at) * unit, load_first(centre, at, n - at)
                first = where(w == 0.0, w, (load_first(near, at, n - at) - f) * w)
                difference = first
                if is_two_sided:
                    second = where(w == 0.0, w, (load_first(far, at, n - at) - f) * w)
                    difference = multiply_add(of_near, first, of_far * second)
                bend = multiply_add(first - difference, first - difference, bend)
                store(block, j * CURVE_BLOCK + at - start, difference)
            bends[j] += total(bend)
        for at in range(start, stop, LANES):
            w = load_first(roots, at, n - at) * unit
            residual = load_first(y, at, n - at) - load_first(centre, at, n - at)
            store(block, p * CURVE_BLOCK + at - start, where(w == 0.0, w, residual * w))
        append_rows(found, q, block, CURVE_BLOCK, stop - start, s.least)


@called
def _adapt_steps(s: Search, bends: FloatPtr) -> bool:
    """At a new best point, rate its differences and choose better steps. Was one far too long?"""
    state, q = s.state, s.p + 1
    size = state[field.Y_LENGTH] + math.sqrt(state[COST])
    is_accurate, is_coarse = state[PHASE] == TWO_SIDED, False
    for j in range(s.p):
        step, length = abs(s.units[j]), column_length(s.triangle, q, j)
        bend, own = math.sqrt(bends[j]), max(abs(s.best[j]), s.errors[j])
        s.noise[j] = (2 * ULP * size + min(bend, state[BLUR])) / length
        if not s.noise[j] < _LOST:
            s.noise[j], length = 1.0, 0.0
            for i in range(j + 1):
                s.triangle[i * q + j] = 0.0
        # How many times as long the step could be, before it bends or moves the curve too much.
        # The error (bend / length)**2 may match that of rounding, which a large constant raises.
        allowed = _MOST_BEND * length + 2 * math.sqrt(state[BLUR] * length) + 8 * state[BLUR]
        if length > 0:
            room = min(allowed / bend if bend > 0 else 1e4, _MOST_MOVE * size / length)
        else:
            room = 0.0 if bend > allowed else 400.0  # more would leap over the steps that serve
        if room < 1:
            s.limits[j], is_coarse = step * max(room / 8, 1e-4), True
        else:
            s.limits[j] = max(s.limits[j], step * room / 8)
        most = own if state[PHASE] == ONE_SIDED else min(1e11 * step, _WIDEST * own)
        s.reach[j] = min(0.05 * step * size / length, most) if length > 0 else most
        is_accurate = is_accurate and _wanted_step(s, j, s.best[j]) < 30 * step
    is_exact = state[PHASE] == TWO_SIDED and math.sqrt(state[COST]) <= 4 * ULP * size
    state[field.IS_ACCURATE] = 1.0 if (is_accurate or is_exact) and not is_coarse else 0.0
    return is_coarse


@called
def _finalize(s: Search, phase: int) -> None:
    """Take a last small step, and replace the triangle by a root of the covariance, s D^-1 R^-1.

    A column that was passed over gives a change of the parameters that has no effect.
    """
    state, p, q = s.state, s.p, s.p + 1
    is_small = phase == CONVERGED
    for j in range(p):
        is_small = is_small and abs(s.trial[j] - s.best[j]) <= 100 * abs(s.units[j])
    if is_small:
        state[COST] = max(state[COST] - state[field.PROMISE], 0.0)
        for j in range(p):
            s.best[j] = s.trial[j]
    free_all(s)
    solve(s, 0.0)
    freedom = state[field.POINTS]
    for j in range(p):
        freedom -= 1.0 if s.factor[j * q + j] > 0 else 0.0
    spread = math.sqrt(state[COST] / freedom) if freedom > 0 else math.nan
    set_zero(s.triangle, q * q)
    set_zero(s.errors, p)
    for j in range(p):
        regress(s.factor, q, j, s.step)
        s.step[j], pivot = -1.0, s.factor[j * q + j]
        for i in range(j + 1):
            if pivot > 0:
                s.errors[i] += (s.step[i] / pivot) * (s.step[i] / pivot)
                if s.step[i] != 0:
                    s.triangle[i * q + j] = -spread * s.step[i] / pivot / s.scales[i]
            elif abs(s.step[i]) > _INVOLVED:
                s.errors[i] = math.inf
    for j in range(p):
        if s.errors[j] < math.inf:
            s.errors[j] = spread * math.sqrt(s.errors[j]) / s.scales[j]
    state[PHASE], state[field.FREEDOM] = float(phase), freedom
    state[COST] = spread / state[field.RESIDUAL_UNIT]


@called
def _give_up(s: Search) -> None:
    for j in range(s.p):
        s.best[j], s.errors[j] = math.nan, math.nan
    for i in range((s.p + 1) * (s.p + 1)):
        s.triangle[i] = math.nan
    s.state[PHASE] = float(STOPPED)


@inline
def _tolerance(s: Search) -> float:
    if s.state[PHASE] == ONE_SIDED:
        return _NEAR
    for j in range(s.p):
        if abs(s.trial[j] - s.best[j]) * math.sqrt(fall(s)) > _LEFT_OVER * abs(s.best[j]):
            return _SETTLED
    return _ENOUGH


@called
def _advance_search(s: Search, found: FloatPtr, steps: FloatPtr, bends: FloatPtr) -> None:
    """Until the end, `errors` holds the sizes of the start."""
    state, was_repeat = s.state, s.state[field.IS_REPEAT] != 0
    is_better = judge(s, found, steps)
    is_coarse = False
    if is_better:
        is_coarse = _adapt_steps(s, bends)
    elif was_repeat or state[PHASE] == TWO_SIDED:  # a step may have left the model's domain
        broken = 0
        for j in range(s.p):
            broken += int(not math.isfinite(bends[j]))
        for j in range(s.p):
            if not math.isfinite(bends[j]) and (was_repeat or broken < s.p):
                s.limits[j], is_coarse = 1e-3 * abs(steps[j]), True
    # A repeat also resets the scales D, which would keep the slopes of coarse differences for good.
    may_repeat = was_repeat or (is_better and state[PHASE] == TWO_SIDED)
    if is_coarse and may_repeat and state[field.REPEATS] < _MOST_REPEATS:
        state[field.REPEATS], state[field.IS_REPEAT] = state[field.REPEATS] + 1, 1.0
        return
    if not math.isfinite(state[COST]):
        _give_up(s)
        return
    propose(s)
    ending = STOPPED if was_repeat and not is_better else outcome(s, is_better, _tolerance(s))
    if ending == 0:
        return
    if state[field.IS_ACCURATE] != 0:
        _finalize(s, ending)
    elif state[field.REPEATS] >= _MOST_REPEATS:
        _finalize(s, STOPPED)
    elif state[PHASE] == ONE_SIDED and ending == CONVERGED and is_better:
        state[PHASE] = float(TWO_SIDED)
    else:
        state[PHASE], state[field.IS_REPEAT] = float(TWO_SIDED), 1.0
        state[field.REPEATS] += 1
        for j in range(s.p):
            s.trial[j] = s.best[j]


@kernel
def step_curves(
    values: Float3D, curves: Int1D, y: Float2D, roots: Float2D, bounds: Float2D, searches: Float2D,
    trials: Float3D, scratch: Float1D,
) -> int:  # fmt: skip
    """Take the model's values[:, k] at trials[:, :, curves[k]], and write the next trials.

    Returns how many of these curves are still in the phase that they were in.

    y, roots: (m, n); a root of a weight is 0 for a point to skip. bounds: (2, p).
    trials: (p, 2 p + 1, m). A ONE_SIDED curve needs the values at the first p + 1, and a TWO_SIDED
        one at all. A NEW one needs none: its row of `searches` is zeros, but for its start in BEST.
    scratch: q (4 q + 6 + 2 LANES + CURVE_BLOCK) + 8 values, with q = p + 1.
    """
    p, q = trials.shape[0], trials.shape[0] + 1
    block = first_cache_line(scratch)
    found = advance(block, q * CURVE_BLOCK)
    steps, bends, work = (
        advance(found, q * q),
        advance(found, q * (q + 2)),
        advance(found, q * (q + 3)),
    )
    staying = 0
    for k in range(len(curves)):
        curve, phase = curves[k], searches[curves[k], PHASE]
        s = search_at(row(searches, curve), p, row(bounds, 0), row(bounds, 1), work)
        if phase == field.NEW:
            measure(row(y, curve), row(roots, curve), y.shape[1], s.state)
            s.state[PHASE] = float(ONE_SIDED)
            for j in range(p):
                s.trial[j], s.limits[j] = s.best[j], math.inf
                s.errors[j] = abs(s.best[j]) if s.best[j] != 0 else 1.0
                s.reach[j] = s.errors[j]
            if s.state[field.POINTS] < p or not math.isfinite(s.state[field.Y_LENGTH]):
                _give_up(s)
        else:
            for j in range(p):
                steps[j] = trials[j, 1 + j, curve] - s.trial[j]
                steps[p + j] = trials[j, q + j, curve] - s.trial[j]
            _linearise(values, k, row(y, curve), row(roots, curve), s, steps, found, bends, block)
            _advance_search(s, found, steps, bends)
        if s.state[PHASE] < STOPPED:
            _place(s, trials, curve)
        staying += int(s.state[PHASE] == phase)
    return staying
