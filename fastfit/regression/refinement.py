"""method="nls": from the line through the logarithms to least squares on y itself."""

from functools import partial
from typing import Any

import numpy as np

from fastfit.doubled import two_sum
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import CHUNK, Tile, compact, expanded, tiles
from fastfit.inputs.times import tick_length
from fastfit.kernels import parallel_map, select
from fastfit.kernels.contract import pairs as field
from fastfit.kernels.contract.pairs import LINE_FIELDS, RSS, SXX, TILT, WEIGHT, X, Y
from fastfit.regression.centres import deviations, has_narrow_x, log_deviations
from fastfit.regression.descent import Stepper, descend, linearised
from fastfit.states.coordinates import Chunk, Floats
from fastfit.states.lines import Lines
from fastfit.states.plans import Plan
from fastfit.states.spans import Span


def refined(plan: Plan, start: Lines, groups: np.ndarray | None) -> tuple[Lines, Any]:
    """Lines of log y whose curves minimise the squared error of y, and which of them converged.

    Their centre and sums are those of the last step, so they give the standard errors.
    """
    lines, (axis, *more) = start.copy(), plan.axes
    length, members = plan.pairs.shape[axis], lines.reshaped((start.table[0].size,))
    with np.errstate(all="ignore"):
        if groups is not None or more or length > CHUNK:
            converged = _improve(members, _in_passes(plan, members, groups))
        elif members.shape == (1,):  # scalars are several times faster than arrays of one
            one = members.part(0)
            converged = _improve(one, _in_cache(plan, plan.pairs.map(np.ravel), one))
        else:
            pairs = plan.pairs.map(lambda array: np.moveaxis(array, axis, -1))

            def improve(tile: Tile) -> Any:
                mine = members.part(tile.flat)
                return _improve(mine, _in_cache(plan, pairs.part(tile.part), mine))

            parts = list(tiles(pairs.shape[:-1], CHUNK // max(length, 1)))
            converged = np.concatenate(parallel_map(improve, parts))
    return lines.refreshed(), converged.reshape(start.shape)


def _log_unit(lines: Lines) -> Any:
    """y is measured in about its largest value, so that its squares stay in range."""
    table = lines.table
    return np.fmin(table[Y] + 1.75 * abs(table[TILT]) * (table[SXX] / table[WEIGHT]) ** 0.5, 709)


def _improve(lines: Lines, step_from: Stepper) -> Any:
    """Overwrite the lines, and tell which converged."""
    table, log_unit = lines.table, _log_unit(lines)
    level, rate, step, cost, unsettled, *_ = descend(
        table[Y] - log_unit, table[field.SLOPE], step_from
    )
    converged = ~unsettled & np.isfinite(cost + rate)
    table[X], table[field.X_LOW] = two_sum(table[X], table[field.X_LOW] + step[X])
    table[Y], table[field.Y_LOW] = two_sum(log_unit, level + rate * step[X])
    table[WEIGHT], table[SXX], table[TILT], table[RSS] = step[WEIGHT], step[SXX], rate, cost
    return converged


def _prepared(plan: Plan, pairs: Pairs, lines: Lines, spread: Any) -> Floats:
    """u, y and weights, 0 for a pair to skip. `spread` gives each pair its series' value."""
    x, log_x = pairs.x.map(compact), "x" in plan.recipe.log
    x_tick, y_tick = (tick_length(c.values.dtype, plan.recipe.time_unit) for c in (x, pairs.y))
    high, low = (spread(lines.unscaled(lines.table[row], x=1)) for row in (X, field.X_LOW))
    if log_x:
        u = log_deviations(x, (high, low), x_tick, has_narrow_x(lines))
    else:
        u = deviations(x, (high, low), x_tick)
    y = pairs.y.reals()
    w: Any = None if pairs.weights is None else pairs.weights.reals()
    if lines.exponents is not None:
        u = np.ldexp(u, -spread(lines.exponents[0]))
        w = None if w is None else np.ldexp(w, -spread(lines.exponents[2]))
    skipped = pairs.masked()
    if plan.recipe.nonpositive == "omit":
        nonpositive = (y <= 0) | (x.reals() <= 0) if log_x else y <= 0
        skipped = nonpositive if skipped is None else skipped | nonpositive
    if skipped is not None:
        w = np.where(skipped, 0.0, 1.0 if w is None else w)
    return u, y / spread(np.exp(_log_unit(lines)) / y_tick[0]), w


def _step_pairs(u: Any, y: Any, w: Any, level: Any, rate: Any) -> Floats:
    z, weights = linearised(u, y, level, rate)
    return u, z, weights if w is None else np.where(w == 0, 0.0, w * weights)


def _in_cache(plan: Plan, pairs: Pairs, lines: Lines) -> Stepper:
    """For short series (*batch, pairs): they are prepared once, and settled ones are left out."""
    *batch, length = shape = pairs.shape
    count, skip_nan = lines.table[0].size, plan.recipe.nan_policy == "omit"
    spread = partial(np.reshape, shape=(*batch, 1)) if batch else lambda value: value
    prepared = [
        None if one is None else np.ascontiguousarray(expanded(one, shape)).reshape(count, length)
        for one in _prepared(plan, pairs, lines, spread)
    ]
    fold = select(0).fold_along

    def steps(u: Any, y: Any, w: Any, level: Any, rate: Any) -> np.ndarray:
        table = np.zeros((LINE_FIELDS, len(u)))
        fold(*_step_pairs(u, y, w, level, rate), skip_nan, table)
        return table

    def step_from(level: Any, rate: Any, active: Any) -> np.ndarray:
        if not batch:
            return steps(*prepared, level, rate)[:, 0]  # type: ignore[call-arg]
        moving = slice(None) if active is None or active.all() else np.flatnonzero(active)
        table = np.zeros((LINE_FIELDS, count))
        given = (*prepared, level[:, None], rate[:, None])
        table[:, moving] = steps(*(None if one is None else one[moving] for one in given))
        return table

    return step_from


def _in_passes(plan: Plan, lines: Lines, groups: np.ndarray | None) -> Stepper:
    """For long series and groups: each step is one pass over all the pairs."""

    def step_from(level: Any, rate: Any, active: Any) -> np.ndarray:
        def work(span: Span) -> Lines:
            keys = span.keys()
            places = (
                keys if groups is None else np.searchsorted(groups, keys).clip(0, len(groups) - 1)
            )
            mine, curve = lines.part(places), (level[places], rate[places])

            def floats(chunk: Chunk) -> Floats:
                u, y, w = _prepared(plan, chunk.pairs, mine, chunk.spread)
                return _step_pairs(u, y, w, *map(chunk.spread, curve))

            span.fold(floats)
            return Lines(span.table)

        if not lines.shape[0]:
            return lines.table
        return plan.run(work).lines.table.reshape(LINE_FIELDS, -1)

    return step_from
