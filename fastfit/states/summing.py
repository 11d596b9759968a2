"""From what a user passes to the lines of it: the entry of every fit of pairs."""

from functools import cache
from typing import Any

import numpy as np

from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.labels import Labels
from fastfit.inputs.pairs import Axis, as_pairs, refuse
from fastfit.inputs.times import TIME_UNITS
from fastfit.states.careful import careful_lines
from fastfit.states.coordinates import Recipe
from fastfit.states.lines import Lines
from fastfit.states.plans import Plan, Summary
from fastfit.states.spans import Span


@cache
def recipe_for(log: str, nan_policy: str, nonpositive: str, time_unit: str) -> Recipe:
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
    maybe_nan = nonpositive = False

    def work(span: Span) -> Lines:
        nonlocal maybe_nan, nonpositive
        findings = careful_lines(span, recipe)
        if findings.maybe_nan:
            maybe_nan = True
        if findings.nonpositive:
            nonpositive = True
        return findings.lines

    summary = plan.run(work)
    if nonpositive and recipe.nonpositive == "raise":
        remedy = "only positive values have a logarithm; nonpositive='omit' skips the others"
        skip_nan = recipe.nan_policy == "omit"
        refuse(pairs, recipe.log, lambda values: values <= 0, "zero or negative", remedy, skip_nan)
    if maybe_nan and recipe.nan_policy == "raise":
        names = pairs._fields[: len(pairs.columns)]
        refuse(pairs, names, np.isnan, "missing (NaN)", "nan_policy='omit' skips such pairs")
    return summary
