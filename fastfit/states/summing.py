"""From what a user passes to the lines of it: the entry of every fit of pairs."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np

from fastfit.backends import parallel_fold, select, split
from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.labels import Labels
from fastfit.inputs.pairs import Axis, Pairs, as_pairs, refuse
from fastfit.inputs.slabs import SHORTEST, has_rows, row_slabs, rows_of, table_slabs, viewed
from fastfit.inputs.tiling import CHUNK
from fastfit.inputs.times import TIME_UNITS
from fastfit.kernels.constants import TILT
from fastfit.states.careful import careful_lines
from fastfit.states.coordinates import Recipe
from fastfit.states.lines import Lines, Summary
from fastfit.states.plans import Plan
from fastfit.states.series import add_series, is_readable
from fastfit.states.shortcut import as_array, is_column
from fastfit.states.spans import Span


def recipe_for(*settings: str) -> Recipe:
    """The checked log, nan_policy, nonpositive and time_unit."""
    try:
        return _recipe(*settings)
    except TypeError:  # one has no hash, and the checks say which
        return _recipe.__wrapped__(*settings)


@cache
def _recipe(log: str, nan_policy: str, nonpositive: str, time_unit: str) -> Recipe:
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(nonpositive, "nonpositive", ("raise", "omit"))
    check_choice(time_unit, "time_unit", TIME_UNITS)
    return Recipe(log, nan_policy, nonpositive, time_unit)


def plan(x: Any, y: Any, weights: Any, by: Any, axis: Axis, recipe: Recipe) -> Plan:
    """Check everything that can be checked without reading all the data."""
    pairs, axes = as_pairs(x, y, weights, axis)
    if by is None:
        return Plan(pairs, axes, None, recipe)
    if len(pairs.shape) != 1:
        raise ValueError(f"by labels the rows of 1-D data, but x and y have shape {pairs.shape}")
    return Plan(pairs, axes, Labels(by, "by", pairs.shape[0]), recipe)


def summarise(plan: Plan) -> Summary:
    """The lines of the pairs, or an error for the values that the recipe refuses."""
    pairs, recipe = plan.pairs, plan.recipe
    nonpositive = False

    def work(span: Span) -> Lines:
        nonlocal nonpositive
        lines, met_nonpositive = careful_lines(span, recipe)
        if met_nonpositive:
            nonpositive = True
        return lines

    summary = plan.run(work)
    nonpositive &= recipe.nonpositive == "raise"
    maybe_nan = recipe.nan_policy == "raise" and np.isnan(summary.lines.table[TILT]).any()
    if nonpositive or maybe_nan:
        pairs = _labelled_pairs(plan)
    if nonpositive:
        remedy = "only positive values have a logarithm; nonpositive='omit' skips the others"
        skip_nan = recipe.nan_policy == "omit"
        refuse(pairs, recipe.log, lambda values: values <= 0, "zero or negative", remedy, skip_nan)
    if maybe_nan:
        names = pairs._fields[: len(pairs.columns)]
        refuse(pairs, names, np.isnan, "missing (NaN)", "nan_policy='omit' skips such pairs")
        if recipe.finite:
            refuse(pairs, names, np.isinf, "infinite", "it would spoil the state, so mask it")
    return summary


def _labelled_pairs(plan: Plan) -> Pairs:
    """The pairs, with the rows that have no label masked."""
    pairs, labels = plan.pairs, plan.labels
    if labels is None:
        return pairs
    parts = split(pairs.shape[0], 16 * CHUNK)
    masked = np.concatenate([labels.encode(rows, select(0)).places() < 0 for rows in parts])
    if pairs.x.masked is not None:
        masked |= pairs.x.masked
    return pairs._replace(x=pairs.x._replace(masked=masked))


def summarise_slabs(
    x: Any, y: Any, weights: Any, by: Any, axis: Axis, recipe: Recipe
) -> Summary | None:
    """The lines, slab by slab, of one long series that a kernel can read, or of frames and their
    columns that would otherwise be copied whole. None for other input."""
    if not (axis is None or (type(axis) is int and axis in (0, -1))):
        return None
    if axis == 0 and by is None and (slabs := table_slabs([x, y, weights])):
        return _joined(lambda rows: _planned((x, y, weights, by), rows, recipe), slabs)
    slabs = row_slabs([x, y, weights], SHORTEST if by is None else 8 * SHORTEST)
    if slabs is None and by is None:
        x, y, weights = _as_arrays(x, y, weights)
        slabs = _series_slabs(x, y, weights, recipe)
    if slabs is None or not has_rows(by, slabs[-1].stop):
        return None
    if any(len(getattr(value, "shape", ())) > 1 for value in (x, y, weights)):
        return None
    kernels, (x, y, weights) = select(slabs[-1].stop), map(viewed, (x, y, weights))

    def summary_of(some: slice) -> Summary:
        plain, found = Lines.empty(), []
        for rows in slabs[some]:
            xs, ys, ws = rows_of(x, rows), rows_of(y, rows), rows_of(weights, rows)
            if not (type(xs) is type(ys) is np.ndarray and ws is None):
                xs, ys, ws = _as_arrays(xs, ys, ws)
            is_series = by is None and type(ys) is np.ndarray
            if not (is_series and add_series(plain.table, xs, ys, ws, recipe, kernels)):
                found.append(summarise(plan(xs, ys, ws, rows_of(by, rows), 0, recipe)))
                found = [reduce(Summary.absorb, found)]
        return reduce(Summary.absorb, found, Summary(plain)) if by is None else found[0]

    return _joined(summary_of, split(len(slabs), len(slabs) // 16 + 1))


def _planned(given: tuple[Any, ...], rows: slice, recipe: Recipe) -> Summary:
    x, y, weights, by = (rows_of(value, rows) for value in given)
    return summarise(plan(x, y, weights, by, 0, recipe))


def _joined(summary_of: Callable[[slice], Summary], parts: list[slice]) -> Summary | None:
    try:
        return parallel_fold(summary_of, parts, Summary.absorb)
    except ValueError:  # the whole gives the message with its right count and place
        return None


def _as_arrays(*given: Any) -> list[Any]:
    return [
        value if type(value) is np.ndarray or not is_column(value) else as_array(value, name)
        for value, name in zip(given, Pairs._fields, strict=True)
    ]


def _series_slabs(x: Any, y: Any, weights: Any, recipe: Recipe) -> list[slice] | None:
    """Enough slabs that no thread is left waiting long for the last."""
    if type(y) is not np.ndarray or y.ndim != 1 or len(y) <= 2 * CHUNK:
        return None
    if not (weights is None or is_readable(weights, y.shape)):
        return None
    if is_readable(x, y.shape, recipe.log != "xy") and is_readable(y, y.shape, not recipe.log):
        return split(len(y), min(max(len(y) // 16, 3 * CHUNK), 16 * CHUNK), 16)
    return None
