"""Ordinary and weighted least squares in several variables."""

from functools import partial

import numpy as np

from fastfit.backends import select
from fastfit.inputs.arguments import row_axis, table_source
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.indicators import find_levels
from fastfit.regression.multiple import collinearity
from fastfit.regression.multiple.design import Design
from fastfit.regression.multiple.fitting import fit, fit_groups
from fastfit.regression.multiple.results import OLSFit
from fastfit.regression.multiple.sandwich import cluster_labels
from fastfit.regression.multiple.scores import Errors, meat_of
from fastfit.regression.multiple.solving import Fits, solve
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_matrices import check_size
from fastfit.states.scatter_pass import kernels_for, refuse_gaps
from fastfit.states.scatter_state import quietly
from fastfit.tidy import Origin
from fastfit.typing import CovType, Data, NanPolicy


def ols(
    X: Data | Scatter,
    y: Data | int | str,
    *,
    intercept: bool = True,
    weights: Data | None = None,
    nan_policy: NanPolicy = "raise",
    by: Data | None = None,
    axis: int = -1,
    cov_type: CovType = "classical",
    lags: int | None = None,
    cluster: Data | None = None,
) -> OLSFit:
    """Fit y = intercept + X @ coef by least squares.

    Parameters
    ----------
    X : array (..., n, p), frame or Scatter
        A frame's text and categorical columns become indicators, without their first level.
        Collinear columns are an error, or NaN in a batch or a group.
    y : array (..., n) or frame
        Its other axes and those of X broadcast, and form a batch. For a `Scatter`, the number or
        name of the column to explain.
    intercept : bool
        If false, the fit goes through the origin.
    weights : array (..., n), optional
        1 / variance. A row of weight 0 is skipped.
    nan_policy : {"raise", "omit", "propagate"}
        What NaN in a row does.
    by : column, frame or tuple of columns, optional
        A label for each row, for one fit per group.
    axis : int
        Where the rows of y lie; a frame's always run down. Weights, and X before its columns,
        have the axes of y or only that of the rows.
    cov_type : {"classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"}
        The standard errors, as statsmodels defines them.
    lags : int, optional
        For "HAC"; by default floor(4 * (n / 100) ** (2 / 9)).
    cluster : column, optional
        For "cluster": a label for each row.

    Returns
    -------
    OLSFit
        With `coef`, `stderr`, `pvalue`, `intercept`, `r2`, `predict`, `residuals` and more.

    Examples
    --------
    >>> import fastfit as ff
    >>> fit = ff.ols([[0], [1], [2], [3], [4]], [1, 3, 2, 5, 4], cov_type="HC1")
    >>> print(fit.coef.round(3), fit.stderr.round(3))
    [0.8] [0.263]
    """
    intercept, errors = bool(intercept), Errors(cov_type, lags).checked()
    if isinstance(X, Scatter):
        check_choice(nan_policy, "nan_policy", NAN_POLICIES)
        errors.refuse_state()
        given = {"weights": weights is not None, "by": by is not None, "axis": axis != -1}
        given |= {
            "cluster": cluster is not None,
            "nan_policy": nan_policy not in ("raise", X.nan_policy),
        }
        if names := [name for name, is_given in given.items() if is_given]:
            raise TypeError(
                f"{' and '.join(names)} cannot be applied to a state, which holds only sums: "
                "give such options to Scatter() or to its update()"
            )
        return _of_state(X, y, intercept)
    if y is None:
        raise TypeError("y must be an array, not None")
    levels, axis = find_levels(X), row_axis(y, axis)
    rows = partial(table_source, X, y, weights=weights, by=by, nan_policy=nan_policy, axis=axis)
    source = rows(levels=levels)
    design = Design(source, intercept, kernels_for(source))
    if source.n < (p := design.width - 1) + intercept:
        where = f" along its axis -2, in a batch of shape {source.batch}" if source.batch else ""
        raise ValueError(collinearity.too_few_rows(f"{source.n} rows{where}", p, intercept))
    check_size(1, 1, p + 1)
    clusters = cluster_labels(errors, cluster, X, y, weights, by, axis, levels)
    skips_rows = nan_policy == "omit" or weights is not None or by is not None
    if levels and (skips_rows or np.ma.is_masked(y)):
        levels = find_levels(X, source)  # a level may have lost all its rows
        source = rows(levels=levels, new_levels=True)
        design = Design(source, intercept, design.kernels)
    fits, groups = (fit(design), None) if by is None else fit_groups(design)
    batch = source.batch if groups is None else (*source.batch, len(groups))
    result = _result(
        fits, batch, intercept, nan_policy, columns=source.names, groups=groups, _axis=axis,
        _levels=levels, _origin=source.origin,
    )  # fmt: skip
    if cov_type == "classical":
        return result
    meat, dof = meat_of(design, result._whitening, errors, groups, clusters)
    return result._with_errors(cov_type, meat, dof)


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
    dependent = collinearity.dependent_columns(solution, np.full(len(others), collinearity.EPSILON))
    if not held.shape and not solution.counts.any():
        refuse_gaps(held.gaps)
    if not held.shape and dependent.any():
        collinearity.refuse_collinear(solution, dependent[0], intercept, names or others)
    solution.steps[dependent.any(axis=1) | np.isnan(solution.squares[:, -1])] = np.nan
    fits = Fits(*solution.records(), [(np.arange(len(dependent)), solution.factors())])
    labels = {"columns": names, "groups": scatter.groups, "_origin": Origin(key=scatter.label)}
    return _result(fits, held.shape, intercept, scatter.nan_policy, **labels)


def _result(
    fits: Fits, batch: tuple[int, ...], intercept: bool, policy: NanPolicy, **labels: object
) -> OLSFit:
    options = {"_batch": batch, "_has_intercept": intercept, "_nan_policy": policy}
    result = OLSFit(**fits.fields(), _factors=fits.factors, **options, **labels)
    if result._powers is not None:
        result._refuse_overflow("X")
    return result
