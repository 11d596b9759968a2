"""Ordinary and weighted least squares in several variables."""

from typing import Any

import numpy as np

from fastfit.backends import select
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.rows import Table
from fastfit.inputs.tables import as_table, frame_slabs
from fastfit.regression.multiple.batches import Batch, fit_small
from fastfit.regression.multiple.designs import (
    EPSILON,
    Design,
    SlabDesign,
    records_of,
    refuse_collinear,
)
from fastfit.regression.multiple.refining import fit_design
from fastfit.regression.multiple.results import LinearModel, OLSFit
from fastfit.regression.multiple.solving import solve
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_sums import Sums, check_size, quietly, triangular


def ols(
    X: Any, y: Any, *, intercept: bool = True, weights: Any = None, nan_policy: str = "raise"
) -> OLSFit:
    """Fit y = intercept + X @ coef by least squares.

    X is a frame or (..., n, p), and y is (..., n); leading axes broadcast and form a batch. Weights
    are 1 / variance, and a row of weight 0 is skipped. X may also be a `Scatter`, and y the number
    or name of the column to explain. Collinear columns are an error, or NaN in a batch.
    """
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    plain = intercept and type(X) is np.ndarray and X.ndim == 2
    if plain and (fit := fit_small(OLSFit, X[None], y, weights, 0)) is not None:
        fit.__dict__["_nan_policy"] = nan_policy
        return fit
    if isinstance(X, Scatter):
        if weights is not None or nan_policy not in ("raise", X.nan_policy):
            raise TypeError(
                "weights and nan_policy cannot be applied to a state, which holds only sums: "
                "give them to Scatter() or to its update()"
            )
        return _of_state(X, y, bool(intercept))
    return _of_rows(X, y, weights, nan_policy, bool(intercept))


def with_response(table: Table, y: Column, weights: Any) -> Table:
    """The table with y as its last column, and with weights; all batches broadcast."""
    given = {"y": y} if weights is None else {"y": y, "weights": as_column(weights, "weights")}
    shapes = {name: column.values.shape for name, column in given.items()}
    try:
        batch = np.broadcast_shapes(table.batch, *(shape[:-1] for shape in shapes.values()))
        fits = all(shape[-1:] == (table.n,) for shape in shapes.values())
    except ValueError:
        fits = False
    if not fits:
        found = " and ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(
            f"{table.title} has {table.n} rows"
            f"{f' in a batch of shape {table.batch}' if table.batch else ''}, but {found}: give "
            "one value per row in the last axis, and any batch axes before it"
        )
    table = table.broadcast(batch)
    if weights is not None:
        table = table._replace(weights=table.beside(given["weights"], "weights").parts[-1])
    return table.beside(y, "y")


@quietly
def _of_rows(X: Any, y: Any, weights: Any, nan_policy: str, intercept: bool) -> OLSFit:
    def read(X: Any, y: Any, weights: Any, first_row: int = 0) -> Table:
        given = as_table(X, nan_policy=nan_policy)
        table = with_response(given, as_column(y, "y"), weights)
        return table._replace(names=(*(given.names or range(given.p)), "y"), first_row=first_row)

    slabs = frame_slabs(X, y, weights)
    if slabs and all(len(getattr(column, "shape", ())) <= 1 for column in (y, weights)):
        from fastfit.inputs.slabs import rows_of

        def read_slab(rows: slice) -> Table:
            return read(rows_of(X, rows), rows_of(y, rows), rows_of(weights, rows), rows.start)

        table = read_slab(slice(0, 1))
        design = SlabDesign(table, intercept, select(len(X) * table.p), read_slab, slabs)
        records, powers = records_of(fit_design(design, True))
    else:
        table = read(X, y, weights)
        records, powers = _fitted(table, intercept)
    names = table.names[:-1] if table.names and isinstance(table.names[0], str) else None
    return _result(
        records,
        powers,
        table.p,
        columns=names,
        _batch=table.batch,
        _has_intercept=intercept,
        _nan_policy=nan_policy,
    )


def _result(records: np.ndarray, powers: np.ndarray | None, q: int, **fields: Any) -> OLSFit:
    fit = OLSFit._of(_records=records, _powers=powers, _q=q, **fields)
    if powers is not None:
        refuse_overflow(fit, "X")
    return fit


def refuse_overflow(fit: LinearModel, title: str) -> None:
    """A single fit must have coefficients that float64 holds."""
    if not fit._batch and (np.isinf(fit.coef).any() or np.isinf(fit.intercept)):
        raise ValueError(
            f"the fit has the intercept {fit.intercept} and the coefficients {fit.coef}, which "
            f"float64 cannot hold: scale {title} up or y down"
        )


def _fitted(table: Table, intercept: bool) -> tuple[np.ndarray, np.ndarray | None]:
    p = table.p - 1
    if table.n < p + intercept and not table.batch:
        raise ValueError(
            f"X has {table.n} rows, but {p} columns{' and an intercept' * intercept} need at "
            f"least {p + intercept}: add rows or drop columns"
        )
    check_size(1, 1, table.p)
    batch = Batch(table, None, lambda block, kernels: Design(block, intercept, kernels))
    return batch.fitted(intercept)


def with_columns(sums: Sums, places: Any) -> Sums:
    """The factors of the columns at `places`."""
    sums = sums.as_factors()
    exponents = None if sums.exponents is None else sums.exponents[..., places]
    matrices, means = triangular(sums.matrices[..., places]), sums.means[..., places]
    return sums._replace(means=means, matrices=matrices, exponents=exponents)


@quietly
def _of_state(state: Scatter, y: Any, intercept: bool) -> OLSFit:
    held = state._contents
    if held.p < 2:
        fault = "has only one column" if held.p else "is empty"
        raise ValueError(f"the state {fault}: update it with rows of the regressors and y")
    if isinstance(y, str):
        if held.names is None:
            raise ValueError(f"y is {y!r}, but the state's columns have no names: give a number")
        check_choice(y, "y, the column to explain,", held.names)
        y = held.names.index(y)
    y = whole_number(y, "y, the column to explain,", -held.p, held.p - 1) % held.p
    others = [j for j in range(held.p) if j != y]
    names = held.names and tuple(held.names[j] for j in others)
    solution = solve(with_columns(held.by_member(), [*others, y]), intercept, select(0))
    dependent = solution.dependent(EPSILON)
    if not held.shape and dependent.any():
        refuse_collinear(solution, dependent[0], intercept, names or others)
    solution.steps[dependent.any(axis=1) | np.isnan(solution.squares[:, -1])] = np.nan
    groups = state.groups
    if groups is not None:
        groups.setflags(write=False)
    return _result(
        *records_of(solution),
        held.p,
        groups=groups,
        columns=names,
        _batch=held.shape,
        _has_intercept=intercept,
        _nan_policy=state.nan_policy,
    )
