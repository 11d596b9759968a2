"""method="nls": from the line through the logarithms to least squares on y itself."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit.backends import parallel_map, select
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import CHUNK, Tile, compact, tiles
from fastfit.inputs.times import tick_length
from fastfit.kernels import constants as field
from fastfit.kernels import constants as search
from fastfit.kernels.constants import LINE_FIELDS, SXX, TILT, WEIGHT, X, Y
from fastfit.regression.centres import deviations, has_narrow_x, log_deviations
from fastfit.states.coordinates import Chunk, Floats
from fastfit.states.lines import Lines
from fastfit.states.plans import Plan
from fastfit.states.spans import Span

MOST_STEPS = 200

# From the curves and the numbers of those that still move, to the lines of their steps.
Stepper = Callable[[np.ndarray, np.ndarray], np.ndarray]


@np.errstate(all="ignore")
def refined(plan: Plan, start: Lines, groups: np.ndarray | None) -> tuple[Lines, Any]:
    """Lines of log y whose curves minimise the squared error of y, and which of them converged.

    Their centre and sums are those of the last step, so they give the standard errors.
    """
    lines, (axis, *more) = start.copy(), plan.axes
    length, members = plan.pairs.shape[axis], lines.reshaped((start.table.size // LINE_FIELDS,))
    curves = _first_curves(members.table)
    if groups is not None or more or length > CHUNK:
        _descend(members.table, curves, _in_passes(plan, members.copy(), groups))
    elif len(curves) == 1:  # scalars are several times faster than arrays of one
        prepared = _prepared(plan, plan.pairs.map(np.ravel), members.part(0), lambda value: value)
        _descend(members.table, curves, _in_cache(plan, prepared, (length,)))
    else:
        pairs = plan.pairs.map(lambda array: np.moveaxis(array, axis, -1))

        def improve(tile: Tile) -> None:
            mine, part = members.part(tile.flat), pairs.part(tile.part)
            prepared = _prepared(plan, part, mine, lambda row: row.reshape(*part.shape[:-1], 1))
            _descend(mine.table, curves[tile.flat], _in_cache(plan, prepared, part.shape))

        parallel_map(improve, list(tiles(pairs.shape[:-1], CHUNK // max(length, 1))))
    members.table[field.X_LOW] += curves[:, search.CENTRE]
    return lines.refreshed(), curves[:, search.CONVERGED].astype(bool).reshape(start.shape)


def _first_curves(table: np.ndarray) -> np.ndarray:
    """The search starts at the line through the logarithms.

    y is measured in about its largest value, so that its squares stay in range. The logarithm of
    that unit takes the place of Y.
    """
    curves = np.zeros((table.shape[1], search.CURVE_FIELDS))
    line = table[:, 0] if len(curves) == 1 else table
    unit = np.fmin(line[Y] + 1.75 * abs(line[TILT]) * (line[SXX] / line[WEIGHT]) ** 0.5, 709.0)
    curves[:, search.LEVEL], curves[:, search.RATE] = line[Y] - unit, line[field.SLOPE]
    line[Y] = unit
    return curves


def _descend(table: np.ndarray, curves: np.ndarray, steps_of: Stepper) -> None:
    descend, moving = select(0).descend, np.arange(len(curves))
    for _ in range(1 + MOST_STEPS):
        if not len(moving):
            break
        moving = moving[: descend(steps_of(curves, moving), moving, curves, table)]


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
    return u, y / spread(np.exp(lines.table[Y]) / y_tick[0]), w


def _as_rows(values: Any, shape: tuple[int, ...]) -> Any:
    """One contiguous row per series, from what broadcasts to `shape`."""
    if values is None:
        return None
    rows = np.empty(shape)
    rows[...] = values
    return rows.reshape(math.prod(shape[:-1]), shape[-1])


def _in_cache(plan: Plan, prepared: Floats, shape: tuple[int, ...]) -> Stepper:
    """For short series (*batch, pairs), which are prepared once."""
    u, y, w = (_as_rows(one, shape) for one in prepared)
    kernels, skip_nan = select(0), plan.recipe.nan_policy == "omit"
    out = np.empty((3, *u.shape))

    def steps_of(curves: np.ndarray, moving: np.ndarray) -> np.ndarray:
        kernels.linearise(u, y, w, curves, moving, out)
        steps, filled = np.zeros((LINE_FIELDS, len(moving))), out[:, : len(moving)]
        kernels.fold_along(filled[0], filled[1], filled[2], skip_nan, steps)
        return steps

    return steps_of


def _in_passes(plan: Plan, start: Lines, groups: np.ndarray | None) -> Stepper:
    """For long series and groups: each step is one pass over all the pairs."""
    # The pairs of a chunk belong to many curves. As a function of its own logarithm, each is exp.
    exp, only = np.zeros((1, search.CURVE_FIELDS)), np.zeros(1, np.int64)
    exp[0, search.RATE] = 1

    def steps_of(curves: np.ndarray, moving: np.ndarray) -> np.ndarray:
        def work(span: Span) -> Lines:
            keys = span.keys()
            places = (
                keys if groups is None else np.searchsorted(groups, keys).clip(0, len(groups) - 1)
            )
            mine = start.part(places)
            levels, rates = curves[places, search.LEVEL], curves[places, search.RATE]

            def floats(chunk: Chunk) -> Floats:
                u, y, w = _prepared(plan, chunk.pairs, mine, chunk.spread)
                parts = np.empty((3, *chunk.pairs.shape))
                parts[1], parts[2] = y, 1.0 if w is None else w
                del y, w  # every thread holds a chunk's arrays
                np.multiply(chunk.spread(rates), u, out=parts[0])
                parts[0] += chunk.spread(levels)
                rows = parts.reshape(3, 1, -1)
                span.kernels.linearise(rows[0], rows[1], rows[2], exp, only, rows)
                return u, parts[1], parts[2]

            span.fold(floats)
            return Lines(span.table)

        return plan.run(work).lines.table.reshape(LINE_FIELDS, -1).take(moving, axis=1)

    return steps_of
