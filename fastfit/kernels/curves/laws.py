"""y = factor * exp(rate * u) + offset, by variable projection (Golub and Pereyra, 1973).

For a given rate, the factor and the offset are a linear fit, so only the rate is searched for:
first on a grid that doubles up to what the spacing of u resolves, and then by Levenberg and
Marquardt's method. u is measured in its span, from the end where the exponential is 1 and greatest.
"""

import math
from typing import NamedTuple

from fastfit.kernels import constants as field
from fastfit.kernels.constants import CURVE_BLOCK, LAW_FIELDS, LAW_ROOT, SEARCH_FIELDS
from fastfit.kernels.curves.marquardt import ULP, Search, judge, outcome, propose, search_at
from fastfit.kernels.curves.models import measure
from fastfit.kernels.curves.triangles import append_rows, column_length, regress, set_zero
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.elementary import vector_exp
from fastfit.kernels.simd.lanes import clear
from fastfit.kernels.simd.memory import advance, load, load_first, row, stack, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, FloatPtr
from fastfit.kernels.simd.vector import multiply_add, total, where

_SETTLED = 1e-20  # the search's tolerance: exact derivatives allow a tight one
_SLOWEST, _MOST_RATES = 0.75, 40  # of the grid, on each side of 0; a rate is per span
_GRID_SUMS = 3 * _MOST_RATES * LANES
_RESOLVED = 6.0  # rate * spacing: beyond it, the curve is hardly more than its one highest point
_BLOCKS, _SQUARE, _STATE, _WORK = 4 * CURVE_BLOCK, 16, SEARCH_FIELDS + 12, 64


class Series(NamedTuple):
    u: FloatPtr
    y: FloatPtr
    roots: FloatPtr
    n: int
    linear: int  # the linear parameters: the factor, after the offset if there is one
    unit: float
    low: float
    high: float


@inline
def _anchor(c: Series, rate: float) -> float:
    return c.high if rate > 0 else c.low


@called
def _triangle(c: Series, rate: float, found: FloatPtr) -> None:
    """Of the columns 1 (for an offset), exp, its derivative, and y."""
    block, zeros, q = stack(_BLOCKS), stack(_SQUARE), c.linear + 2
    anchor, per_span = _anchor(c, rate), 1 / (c.high - c.low)
    set_zero(found, q * q)
    set_zero(zeros, q)
    for start in range(0, c.n, CURVE_BLOCK):
        stop = min(start + CURVE_BLOCK, c.n)
        for at in range(start, stop, LANES):
            w, to = load_first(c.roots, at, c.n - at), advance(block, at - start)
            t = (load_first(c.u, at, c.n - at) - anchor) * per_span
            log = rate * t
            is_zero = (w == 0.0) | (log < -700.0)
            curve = w * vector_exp(where(log > 700.0, 700.0, log))
            y = w * c.unit * load_first(c.y, at, c.n - at)
            store(to, 0, w)
            store(to, (c.linear - 1) * CURVE_BLOCK, where(is_zero, 0.0, curve))
            store(to, c.linear * CURVE_BLOCK, where(is_zero, 0.0, curve * t))
            store(to, (q - 1) * CURVE_BLOCK, where(w == 0.0, w, y))
        append_rows(found, q, block, CURVE_BLOCK, stop - start, zeros)


@called
def _sum_rates(c: Series, rate: float, count: int, level: float, sums: FloatPtr) -> None:
    """For each of `count` doubling rates, the vectors of sums of w e, w e e and w e (y - level)."""
    anchor, per_span = _anchor(c, rate), 1 / (c.high - c.low)
    clear(sums, 3 * count)
    for at in range(0, c.n, LANES):
        root = load_first(c.roots, at, c.n - at)
        log = rate * (load_first(c.u, at, c.n - at) - anchor) * per_span
        e = where(root == 0.0, root, vector_exp(where(log > 700.0, 700.0, log)))
        y = where(root == 0.0, root, root * c.unit * (load_first(c.y, at, c.n - at) - level))
        for k in range(count):
            e, to = where(e < 1e-70, 0.0, e), advance(sums, 3 * k * LANES)  # no subnormal squares
            curve = root * e
            store(to, 0, multiply_add(curve, root, load(to, 0)))
            store(to, LANES, multiply_add(curve, curve, load(to, LANES)))
            store(to, 2 * LANES, multiply_add(curve, y, load(to, 2 * LANES)))
            e *= e


@called
def _best_on_grid(c: Series) -> float:
    """The rate whose linear fit explains the most of y."""
    sums, span = stack(_GRID_SUMS), c.high - c.low
    above_low, below_high, weight, level = span, span, 0.0, 0.0  # from each end to the next u
    for i in range(c.n):
        if c.roots[i] != 0:
            w, u = c.roots[i] * c.roots[i], c.u[i]
            weight, level = weight + w, level + w * c.y[i] * c.unit
            if c.low < u and u < c.high:
                above_low, below_high = min(above_low, u - c.low), min(below_high, c.high - u)
    level = level / weight / c.unit if c.linear > 1 else 0.0
    best, most = _SLOWEST, 0.0
    for side in range(2):
        rate, count = -_SLOWEST if side else _SLOWEST, 0
        reach = _SLOWEST * (above_low if side else below_high) / span
        while reach < _RESOLVED and count < _MOST_RATES:
            reach, count = 2 * reach, count + 1
        _sum_rates(c, rate, count, level, sums)
        for k in range(0, 3 * count, 3):
            mass, squares = total(load(sums, k * LANES)), total(load(sums, (k + 1) * LANES))
            product = total(load(sums, (k + 2) * LANES))
            squares -= mass * mass / weight if c.linear > 1 else 0.0
            if product * product / squares > most:
                best, most = rate, product * product / squares
            rate *= 2
    return best


@called
def _project(c: Series, rate: float, found: FloatPtr, linear: FloatPtr) -> float:
    """Fill the triangle and the linear fit. Returns the factor; 0 if it is only rounding."""
    q, k = c.linear + 2, c.linear - 1
    _triangle(c, rate, found)
    linear[k] = found[k * q + q - 1] / found[k * q + k]
    if abs(found[k * q + q - 1]) <= 8 * ULP * column_length(found, q, q - 1):
        linear[k] = 0.0
    if k:
        linear[0] = (found[q - 1] - found[1] * linear[1]) / found[0]
    return linear[k]


@called
def _descend(c: Series, s: Search) -> int:
    """The search for the rate, with Kaufman's Jacobian: the derivative less its linear fit."""
    found, linear, reduced, one = stack(_SQUARE), stack(_SQUARE), stack(_SQUARE), stack(_SQUARE)
    q, k, ending = c.linear + 2, c.linear, 0
    one[0], reduced[2] = 1.0, 0.0
    while ending == 0:
        factor = _project(c, s.trial[0], found, linear)
        reduced[0], reduced[1] = factor * found[k * q + k], found[k * q + k + 1]
        reduced[3] = found[q * q - 1]
        is_better = judge(s, reduced, one)
        if not math.isfinite(s.state[field.COST]):
            return field.STOPPED
        propose(s)
        ending = outcome(s, is_better, _SETTLED)
    return ending


@called
def _finalize(c: Series, rate: float, points: float, out: FloatPtr) -> None:
    found, linear, change = stack(_SQUARE), stack(_SQUARE), stack(_SQUARE)
    q, k, span = c.linear + 2, c.linear, c.high - c.low
    factor = _project(c, rate, found, linear)
    freedom = points - float(q - 1)
    missed, rest = found[k * q + k + 1], found[q * q - 1]
    spread = math.sqrt((missed * missed + rest * rest) / freedom) if freedom > 0 else math.nan
    out[field.LAW_SPAN], out[field.LAW_ANCHOR] = span, _anchor(c, rate)
    out[field.LAW_FACTOR], out[field.LAW_RATE] = factor / c.unit, rate / span
    out[field.LAW_OFFSET] = linear[0] / c.unit if k > 1 else 0.0
    set_zero(advance(out, LAW_ROOT), LAW_FIELDS - LAW_ROOT)
    for j in range(k + 1):  # the columns of spread / R
        set_zero(change, q)
        regress(found, q, j, change)
        change[j], size, to = -1.0, spread / found[j * q + j], advance(out, LAW_ROOT + 3 * j)
        to[0] = size * change[k - 1] / c.unit
        if j == k:
            to[1] = size / factor / span if factor != 0 else math.inf
            to[1] *= change[k]
        if k > 1:
            to[2] = size * change[0] / c.unit


@kernel
def fit_laws(u: Float2D, y: Float2D, roots: Float2D, has_offset: bool, out: Float2D) -> None:
    """Fit each row of u and y (m, n), into a row of `out` (m, LAW_FIELDS).

    The roots of the weights are at most 1, and 0 for a point to skip. At u = -inf, the logarithm
    of 0, the curve is its offset.
    """
    state, work, bounds = stack(_STATE), stack(_WORK), stack(_SQUARE)
    bounds[0], bounds[1] = -math.inf, math.inf
    s, n = search_at(state, 1, bounds, advance(bounds, 1), work), y.shape[1]
    for curve in range(len(out)):
        us, ys, ws, to = row(u, curve), row(y, curve), row(roots, curve), row(out, curve)
        set_zero(state, _STATE)
        measure(ys, ws, n, state)
        low, high, points = math.inf, -math.inf, state[field.POINTS]
        for i in range(n):
            if ws[i] != 0 and us[i] > -math.inf:
                low, high = min(low, us[i]), max(high, us[i])
        for i in range(LAW_FIELDS):
            to[i] = math.nan
        to[field.LAW_POINTS], to[field.LAW_CONVERGED] = points, 0.0
        c = Series(us, ys, ws, n, 1 + int(has_offset), state[field.RESIDUAL_UNIT], low, high)
        if points > c.linear and low < high and math.isfinite(high - low + state[field.Y_LENGTH]):
            start = _best_on_grid(c)
            s.trial[0] = start
            ending = _descend(c, s)
            is_converged = ending == field.CONVERGED
            if math.isfinite(state[field.COST]):
                _finalize(c, s.trial[0] if is_converged else s.best[0], points, to)
                to[field.LAW_CONVERGED] = 1.0 if is_converged else 0.0
