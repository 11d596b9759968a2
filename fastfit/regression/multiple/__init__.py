"""Ordinary and weighted least squares in several variables."""

import numpy as np

from fastfit.backends import select
from fastfit.inputs.arguments import table_source
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.regression.multiple.collinearity import (
    EPSILON,
    dependent_columns,
    refuse_collinear,
    too_few_rows,
)
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.fitting import fit
from fastfit.regression.multiple.results import OLSFit
from fastfit.regression.multiple.solving import Records, solve
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_matrices import check_size
from fastfit.states.scatter_pass import kernels_for, refuse_gaps
from fastfit.states.scatter_state import quietly
from fastfit.typing import Data, NanPolicy


def ols(
    X: Data | Scatter,
    y: Data | int | str,
    *,
    intercept: bool = True,
    weights: Data | None = None,
    nan_policy: NanPolicy = "raise",
) -> OLSFit:
    """Fit y = intercept + X @ coef by least squares.

    X is a frame or (..., n, p), and y is (..., n); leading axes broadcast and form a batch. Weights
    are 1 / variance, and a row of weight 0 is skipped. X may also be a `Scatter`, and y the number
    or name of the column to explain. Collinear columns are an error, or NaN in a batch.
    """
    intercept = bool(intercept)
    if isinstance(X, Scatter):
        check_choice(nan_policy, "nan_policy", NAN_POLICIES)
        if weights is not None or nan_policy not in ("raise", X.nan_policy):
            raise TypeError(
                "weights and nan_policy cannot be applied to a state, which holds only sums: "
                "give them to Scatter() or to its update()"
            )
        return _of_state(X, y, intercept)
    if y is None:
        raise TypeError("y must be an array, not None")
    source = table_source(X, y, weights=weights, nan_policy=nan_policy)
    design = Design(source, intercept, kernels_for(source))
    if source.n < (p := design.width - 1) + intercept:
        axis = f" along its axis -2, in a batch of shape {source.batch}" if source.batch else ""
        raise ValueError(too_few_rows(f"{source.n} rows{axis}", p, intercept))
    check_size(1, 1, design.width)
    return _result(fit(design), source.batch, intercept, nan_policy, columns=source.names)


@quietly
def _of_state(scatter: Scatter, y: object, intercept: bool) -> OLSFit:
    held = scatter._contents
    if held.p < 2:
        fault = "has only one column" if held.p else "is empty"
        raise ValueError(f"the state {fault}: update it with rows of the regressors and y")
    if isinstance(y, str):
        if held.names is None:
            raise ValueError(f"y is {y!r}, but the state's columns have no names: give a number")
        check_choice(y, "y, the column to explain,", held.names)
        y = held.names.index(y)
    column = whole_number(y, "y, the column to explain,", -held.p, held.p - 1) % held.p
    others = [j for j in range(held.p) if j != column]
    names = held.names and tuple(held.names[j] for j in others)
    state = held.by_member().as_factors().with_columns([*others, column])
    solution = solve(state, intercept, select(0))
    dependent = dependent_columns(solution, np.full(len(others), EPSILON))
    if not held.shape and not solution.counts.any():
        refuse_gaps(held.gaps)
    if not held.shape and dependent.any():
        refuse_collinear(solution, dependent[0], intercept, names or others)
    solution.steps[dependent.any(axis=1) | np.isnan(solution.squares[:, -1])] = np.nan
    records, policy = solution.records(), scatter.nan_policy
    return _result(records, held.shape, intercept, policy, columns=names, groups=scatter.groups)


def _result(
    records: Records, batch: tuple[int, ...], intercept: bool, policy: NanPolicy, **labels: object
) -> OLSFit:
    result = OLSFit(
        **records.fields(), _batch=batch, _has_intercept=intercept, _nan_policy=policy, **labels
    )
    if result._powers is not None:
        result._refuse_overflow("X")
    return result
