"""method="nls": from the line through the logarithms to least squares on y itself."""

import math
from collections.abc import Callable

import numpy as np

from fastfit.backends import parallel_map, select
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import CHUNK, compact
from fastfit.inputs.times import tick_length
from fastfit.kernels import constants as search
from fastfit.kernels.constants import LINE_FIELDS, RAW_SLOPE, SLOPE, SXX, WEIGHT, X_LOW, X, Y
from fastfit.regression.centres import deviations, has_narrow_x, log_deviations
from fastfit.states.pairs import FitOptions, PairState
from fastfit.states.pairs.accumulate import fold
from fastfit.states.pairs.coordinates import Block, Converted, Task
from fastfit.states.scale import scaled
from fastfit.typing import Flags, Floats, Integers

MOST_STEPS = 200

# From the curves and the numbers of those that still move, to the lines of their steps.
Stepper = Callable[[Floats, Integers], Floats]


@np.errstate(all="ignore")
def gauss_newton(
    source: Source, summed: int, options: FitOptions, start: PairState
) -> tuple[PairState, Flags]:
    """Lines of log y whose curves minimise the squared error of y, and which of them converged.

    Their centre and sums are those of the last step, so they give the standard errors.
    """
    state = start.copy()
    members = state.reshaped((math.prod(state.shape),))
    curves = _first_curves(members.table)

    def improve(place: Place) -> None:
        own, block = members.members(place.flat), Block(source.chunk(place))
        _descend(own.table, curves[place.flat], _in_cache(block, _prepared(block, options, own)))

    places = source.places(CHUNK // max(source.n, 1) or 1, CHUNK)
    if source.labels is None and summed == 1 and not places[-1].rows.start:
        parallel_map(improve, places)
    else:
        _descend(members.table, curves, _in_passes(source, summed, options, members.copy()))
    members.table[X_LOW] += curves[:, search.CENTRE]
    return state.refreshed(), curves[:, search.CONVERGED].astype(bool).reshape(start.shape)


def _first_curves(table: Floats) -> Floats:
    """The search starts at the line through the logarithms.

    y is measured in about its largest value, so that its squares stay in range. The logarithm of
    that unit takes the place of Y.
    """
    curves = np.zeros((table.shape[1], search.CURVE_FIELDS))
    unit = np.fmin(
        table[Y] + 1.75 * abs(table[RAW_SLOPE]) * (table[SXX] / table[WEIGHT]) ** 0.5, 709.0
    )
    curves[:, search.LEVEL], curves[:, search.RATE] = table[Y] - unit, table[SLOPE]
    table[Y] = unit
    return curves


def _descend(table: Floats, curves: Floats, steps_of: Stepper) -> None:
    descend, moving = select(0).descend, np.arange(len(curves))
    for _ in range(1 + MOST_STEPS):
        if not len(moving):
            break
        moving = moving[: descend(steps_of(curves, moving), moving, curves, table)]


def _prepared(block: Block, options: FitOptions, state: PairState) -> Converted:
    """x or log x from its centre, y in its unit, and weights that are 0 for a pair to skip."""
    chunk, spread, log_x = block.chunk, block.spread, "x" in options.log
    x, y = chunk.columns[0].map(compact), chunk.columns[1].reals()
    x_tick, y_tick = (tick_length(c.values.dtype, options.time_unit) for c in chunk.columns)
    high, low = (spread(state.unscaled(state.table[row], x=1)) for row in (X, X_LOW))
    if log_x:
        u = log_deviations(x, (high, low), x_tick, has_narrow_x(state))
    else:
        u = deviations(x, (high, low), x_tick)
    w = None if chunk.weights is None else chunk.weights.reals()
    if state.exponents is not None:
        u = scaled(u, spread(state.exponents[0]))
        w = None if w is None else scaled(w, spread(state.exponents[2]))
    skipped = chunk.masked()
    if options.nonpositive == "omit":
        nonpositive = (y <= 0) | (x.reals() <= 0) if log_x else y <= 0
        skipped = nonpositive if skipped is None else skipped | nonpositive
    if skipped is not None:
        w = np.where(skipped, 0.0, 1.0 if w is None else w)
    return u, y / spread(np.exp(state.table[Y]) / y_tick[0]), w


def _stacked(prepared: Converted, shape: tuple[int, ...]) -> Floats:
    """(3, series, pairs), contiguous."""
    rows = np.empty((3, *shape))
    rows[0], rows[1], rows[2] = *prepared[:2], 1.0 if prepared[2] is None else prepared[2]
    return rows.reshape(3, math.prod(shape[:-1]), shape[-1])


def _in_cache(block: Block, prepared: Converted) -> Stepper:
    """For short series, which are prepared once."""
    rows, kernels = _stacked(prepared, block.chunk.shape), select(0)
    out, skip_nan = np.empty(rows.shape), block.chunk.source.nan_policy == "omit"
    u, y, w = rows

    def steps_of(curves: Floats, moving: Integers) -> Floats:
        kernels.linearise(u, y, w, curves, moving, out)
        steps, filled = np.zeros((LINE_FIELDS, len(moving))), out[:, : len(moving)]
        kernels.fold_along(filled[0], filled[1], filled[2], skip_nan, steps)
        return steps

    return steps_of


def _in_passes(source: Source, summed: int, options: FitOptions, start: PairState) -> Stepper:
    """For long series and groups: each step is one pass over all the pairs."""
    # The pairs of a block belong to many curves. As a function of its own logarithm, each is exp.
    exp, only = np.zeros((1, search.CURVE_FIELDS)), np.zeros(1, np.int64)
    exp[0, search.RATE] = 1
    groups, kernels = start.groups, select(math.prod(source.shape))

    def steps_of(curves: Floats, moving: Integers) -> Floats:
        def work(task: Task) -> PairState:
            places = task.keys()
            if groups is not None:
                places = np.searchsorted(groups, places).clip(0, len(groups) - 1)
            own = start.members(places)
            levels, rates = curves[places, search.LEVEL], curves[places, search.RATE]

            def convert(block: Block) -> Converted:
                (u, y, w), shape = _prepared(block, options, own), block.chunk.shape
                logs = block.spread(rates) * u + block.spread(levels)
                rows = _stacked((logs, y, w), shape).reshape(3, 1, -1)
                kernels.linearise(rows[0], rows[1], rows[2], exp, only, rows)
                return u, rows[1].reshape(shape), rows[2].reshape(shape)

            task.sum(convert)
            return PairState(task.table)

        return fold(source, summed, work).table.reshape(LINE_FIELDS, -1).take(moving, axis=1)

    return steps_of
