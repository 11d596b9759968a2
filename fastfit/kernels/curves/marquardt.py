"""Levenberg and Marquardt's method as a trust region (Moré, 1978), within bounds.

It knows a curve only by the triangle R of [J, r], the Jacobian and the residuals at a trial point.
`judge` compares that point with the best one, and `propose` chooses the next: the step that
minimises |r - J step| with |D step| within the radius. D has the greatest length that each column
of J has had, so nothing depends on the units of the parameters.
"""

import math
from typing import NamedTuple

from fastfit.kernels import constants as field
from fastfit.kernels.constants import BLUR, COST, GAIN, PROMISE, RADIUS, SEARCH_FIELDS
from fastfit.kernels.curves.triangles import append_rows, column_length, column_squares, regress
from fastfit.kernels.simd.compiling import called, inline
from fastfit.kernels.simd.lanes import clear, whole_vectors
from fastfit.kernels.simd.memory import advance
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr

MOST_TRIALS = 2000
ULP = 2.0**-52
DEPENDENT = 1e-8  # of a column's length: if less is left of it, differences cannot tell it from 0
_REAL = 1e-10  # likewise: what is left is more than the error of a two-sided difference
_STALLED = 1e-6  # where no step helps, one of up to 1e-3 standard errors may still be wanted
_APPROACH = 0.9  # of the way to a bound, at first: on it, models often lose a parameter


class Search(NamedTuple):
    """A row of `searches`, and room to work in."""

    p: int
    state: FloatPtr
    best: FloatPtr
    errors: FloatPtr
    trial: FloatPtr
    scales: FloatPtr  # D
    units: FloatPtr  # a column of the triangle is the derivative times this
    noise: FloatPtr  # the relative error of a column
    reach: FloatPtr  # for differences: the size of a parameter that happens to be near 0
    limits: FloatPtr  # for differences: steps beyond which the model bends
    triangle: FloatPtr  # at the best point
    low: FloatPtr
    high: FloatPtr
    step: FloatPtr  # times D
    least: FloatPtr  # what must be left of a column; infinite for a parameter that is held
    spare: FloatPtr
    factor: FloatPtr  # the triangle of the last damped problem
    columns: FloatPtr


@called
def search_at(state: FloatPtr, p: int, low: FloatPtr, high: FloatPtr, work: FloatPtr) -> Search:
    """`work` has room for q (3 q + 3 + 2 LANES) values, with q = p + 1."""
    first, q = advance(state, SEARCH_FIELDS), p + 1
    return Search(
        p, state, first, advance(first, p), advance(first, 2 * p), advance(first, 3 * p),
        advance(first, 4 * p), advance(first, 5 * p), advance(first, 6 * p), advance(first, 7 * p),
        advance(first, 8 * p), low, high, work, advance(work, q), advance(work, 2 * q),
        advance(work, 3 * q), advance(work, q * (3 + q)),
    )  # fmt: skip


@inline
def cost_blur(s: Search) -> float:
    """How much of the cost may be rounding."""
    return s.state[BLUR] * (math.sqrt(s.state[COST]) + s.state[BLUR])


@called
def judge(s: Search, found: FloatPtr, units: FloatPtr) -> bool:
    """Whether the trial, whose triangle was `found`, becomes the best point. Adapts the radius."""
    state, p, q = s.state, s.p, s.p + 1
    state[field.TRIALS] += 1
    cost, is_repeat = column_squares(found, q, p), state[field.IS_REPEAT] != 0
    is_better = math.isfinite(cost)
    if not is_repeat:
        drop, blur = state[COST] - cost, cost_blur(s)
        ratio = drop / state[PROMISE]
        is_slight = state[GAIN] <= blur or (state[field.IS_CUT] != 0 and state[PROMISE] <= blur)
        if is_slight and drop >= -blur:  # the cost cannot tell, and the Jacobian can
            ratio = 1.0
        if not ratio > 0.25:
            state[RADIUS] = state[field.STEP_LENGTH] * (0.5 if ratio > -1 else 0.25)
        elif ratio > 0.75:
            growth = 8.0 if abs(ratio - 1) < 1e-2 else 2.0
            state[RADIUS] = max(state[RADIUS], growth * state[field.STEP_LENGTH])
        is_better = ratio > 1e-4
    if not is_better:
        return False

    state[COST], state[field.WAS_CUT], state[field.IS_REPEAT] = cost, state[field.IS_CUT], 0.0
    state[field.LAST_GAIN] = math.inf if is_repeat else state[GAIN]
    for i in range(q * q):
        s.triangle[i] = found[i]
    length = math.sqrt(cost)
    terms, extent = state[field.Y_LENGTH] + length, 0.0
    for j in range(p):
        slope = column_length(found, q, j) / abs(units[j])
        s.best[j], s.units[j] = s.trial[j], units[j]
        s.scales[j] = slope if is_repeat else max(s.scales[j], slope)
        terms += slope * abs(s.best[j])
        extent = max(extent, slope * abs(s.best[j]))
    state[BLUR] = 2 * ULP * terms
    if is_repeat:
        state[RADIUS] = max(extent, 1e-6 * length) if extent > 0 else length
    return True


@inline
def _is_triangular(s: Search) -> bool:
    """Copy R / D into `factor`, with positive pivots. Is that final, with no column passed over?"""
    p, q = s.p, s.p + 1
    for j in range(p):
        s.spare[j] = 1 / (s.units[j] * s.scales[j])
    for i in range(p):
        sign = math.copysign(1.0, s.units[i])
        for j in range(i, p):
            s.factor[i * q + j] = sign * s.triangle[i * q + j] * s.spare[j]
        s.factor[i * q + p] = sign * s.triangle[i * q + p]
        if not s.factor[i * q + i] > s.least[i]:
            return False
    s.factor[q * q - 1] = 0.0
    return True


@called
def _triangulate(s: Search, damping: float) -> None:
    """The triangle of [R / D, r] on top of sqrt(damping) I, without the columns that are held."""
    p, q = s.p, s.p + 1
    length = 2 * p if damping > 0 else p
    pitch = whole_vectors(length) * LANES
    clear(s.factor, whole_vectors(q * (q + pitch)))
    for j in range(p):
        if s.least[j] < math.inf:
            inverse = 1 / (s.units[j] * s.scales[j])
            for i in range(j + 1):
                s.columns[j * pitch + i] = s.triangle[i * q + j] * inverse
            if damping > 0:
                s.columns[j * pitch + p + j] = math.sqrt(damping)
        s.columns[p * pitch + j] = s.triangle[j * q + p]
    append_rows(s.factor, q, s.columns, pitch, length, s.least)


@called
def solve(s: Search, damping: float) -> float:
    """Minimise |r - J step|**2 + damping |D step|**2, and return |D step|."""
    is_ready = _is_triangular(s)
    if damping > 0 or not is_ready:
        _triangulate(s, damping)
    regress(s.factor, s.p + 1, s.p, s.step)
    squares = 0.0
    for j in range(s.p):
        squares += s.step[j] * s.step[j]
    return math.sqrt(squares)


@called
def free_all(s: Search) -> None:
    """Hold only the parameters that do not change the curve."""
    for j in range(s.p):
        length = column_length(s.triangle, s.p + 1, j) / (abs(s.units[j]) * s.scales[j])
        s.least[j] = (DEPENDENT + 4 * s.noise[j]) * length if length > 0 else math.inf
    s.least[s.p] = math.inf


@inline
def _hold_at_bound(s: Search, j: int, direction: float) -> bool:
    """Hold a parameter that lies on a bound and would cross it."""
    is_held = (direction < 0 and s.best[j] <= s.low[j]) or (
        direction > 0 and s.best[j] >= s.high[j]
    )
    if is_held:
        s.least[j] = math.inf
    return is_held


@called
def _into_region(s: Search, length: float) -> float:
    """Damp the undamped step until it fits the radius: Newton's method on 1 / |D step|."""
    q, damping, radius = s.p + 1, 0.0, s.state[RADIUS]
    for _ in range(12):
        if not length > 1.1 * radius:
            break
        squares = 0.0
        for j in range(s.p):
            rest = s.step[j] / length
            for i in range(j):
                rest -= s.factor[i * q + j] * s.spare[i]
            s.spare[j] = rest / s.factor[j * q + j] if s.factor[j * q + j] > 0 else 0.0
            squares += s.spare[j] * s.spare[j]
        damping += (length / radius - 1) / squares
        length = solve(s, damping)
    return length


@called
def propose(s: Search) -> None:
    """Set the next trial, what it should gain, and what a whole Gauss-Newton step would."""
    state, p, q = s.state, s.p, s.p + 1
    free_all(s)
    for j in range(p):
        downhill = 0.0
        for i in range(j + 1):
            downhill += s.triangle[i * q + j] * s.triangle[i * q + p]
        _hold_at_bound(s, j, downhill if s.units[j] > 0 else -downhill)
    length = solve(s, 0.0)
    state[GAIN] = column_squares(s.factor, q, p)
    for _ in range(p):
        length = _into_region(s, length)
        held = 0
        for j in range(p):
            is_held = _hold_at_bound(s, j, s.step[j])
            held += int(is_held)
        if held == 0:
            break
        length = solve(s, 0.0)

    share, blocked = 1.0, -1
    for j in range(p):
        if s.step[j] != 0:
            s.step[j] /= s.scales[j]
            room = ((s.high[j] if s.step[j] > 0 else s.low[j]) - s.best[j]) / s.step[j]
            if room < share:
                share, blocked = room, j
    is_on_bound = blocked >= 0 and state[field.WAS_CUT] != 0
    if blocked >= 0 and not is_on_bound:
        share *= _APPROACH
    for j in range(p):
        s.trial[j] = min(max(s.best[j] + share * s.step[j], s.low[j]), s.high[j])
    if is_on_bound:
        s.trial[blocked] = s.high[blocked] if s.step[blocked] > 0 else s.low[blocked]
    promise = 0.0
    for i in range(p):
        change = 0.0
        for j in range(i, p):
            change += s.triangle[i * q + j] * (share * s.step[j] / s.units[j])
        promise += change * (2 * s.triangle[i * q + p] - change)
    state[PROMISE], state[field.STEP_LENGTH] = promise, share * length
    state[field.IS_CUT] = 1.0 if blocked >= 0 else 0.0


@inline
def fall(s: Search) -> float:
    """The share of the gain that the next step will leave, going by the last one."""
    last = s.state[field.LAST_GAIN]
    return min(max(s.state[GAIN] / last, 1e-4), 1.0) if last < math.inf else 1.0


@called
def _has_run_off(s: Search) -> bool:
    """Whether the search slid toward infinity until a column seemed to depend on the others.

    What is left of such a column is more than its noise, and explains much of the residuals.
    """
    q, much = s.p + 1, s.state[COST] * min(16 / s.state[field.POINTS], 0.5)
    for j in range(s.p):
        length, left = column_length(s.triangle, q, j), abs(s.triangle[j * q + j])
        is_dropped = s.least[j] < math.inf and left <= (DEPENDENT + 4 * s.noise[j]) * length
        along = s.triangle[j * q + s.p]
        if is_dropped and left > _REAL * length and along * along > much + 16 * cost_blur(s):
            return True
    return False


@called
def outcome(s: Search, is_better: bool, tolerance: float) -> int:
    """After `propose`: CONVERGED, STOPPED, or 0 to go on.

    The gain over the cost is Bates and Watts' relative offset, squared. A point is stationary
    if that will be below `tolerance` after one more step, or if rounding keeps it from falling.
    """
    state, blur = s.state, cost_blur(s)
    gain, cost, last = state[GAIN], state[COST], state[field.LAST_GAIN]
    end = field.STOPPED if _has_run_off(s) else field.CONVERGED
    if is_better:
        if gain * fall(s) <= tolerance * cost or gain <= state[BLUR] * state[BLUR] / 16:
            return end
        if last <= gain and gain <= blur:
            return end
    elif not state[PROMISE] > blur / 16:
        is_near = gain <= _STALLED * cost / state[field.POINTS] + 16 * blur
        return end if is_near else field.STOPPED
    return 0 if state[field.TRIALS] < MOST_TRIALS else field.STOPPED
