"""The least-squares solution of the smallest norm, for any rank and several targets."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from fastfit.pickles import versioned
from fastfit.regression.multiple.collinearity import rounding_of
from fastfit.regression.multiple.solving import through_origin
from fastfit.states.scale import scaled, unscaled
from fastfit.states.scatter_matrices import squared_lengths, triangular
from fastfit.states.scatter_state import ScatterState, quietly
from fastfit.typing import Floats

_GRAM_RESOLUTION = 2.0**-16  # the smallest eigenvalue's share of the largest
_NEGLIGIBLE = 2.0**-44  # a singular value's share of the largest


@versioned
class Model(NamedTuple):
    """targets - their means = (X - its means) @ coef."""

    coef: Floats  # (p, k)
    intercept: Floats  # (k,)
    means: Floats  # (2, p + k), high and low parts; 0 without an intercept
    rank: int
    singular: Floats

    @classmethod
    def through(cls, means: Floats, coef: Floats, rank: int, singular: Floats) -> "Model":
        intercept = (means[:, len(coef) :] - means[:, : len(coef)] @ coef).sum(axis=0)
        return cls(coef, intercept, means, rank, singular)


@quietly
def of_state(state: ScatterState, p: int, intercept: bool, precisions: Floats) -> Model:
    """Of one member whose first p columns are regressors. The rank does not depend on units."""
    state = state.as_factors() if intercept else through_origin(state.as_factors())
    factor, means = state.matrices[0, 0, :p], state.means[0, 0]
    exponents = state.all_exponents()[0, 0]
    scaled_means = scaled(means[0, :p], exponents[:p])
    squares = rounding_of(
        squared_lengths(factor[:, :p]), state.weights[0], scaled_means, precisions
    )
    units = np.sqrt(np.where(squares > 0, squares, 1))[:, None]

    # In units of its rounding, a column is independent if more than 1 is left of it.
    q, r, order = linalg.qr(factor[:, :p] / units.T, pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(r.diagonal()) > 1))
    inverse = np.linalg.inv(r[:rank, :rank])
    coef, null = np.zeros((p, factor.shape[1] - p)), np.zeros((p, p - rank))
    coef[order[:rank]] = inverse @ (q[:, :rank].T @ factor[:, p:])
    coef = unscaled(coef / units, exponents[p:] - exponents[:p, None])
    if rank < p:
        # A share within rounding would drag in a column of quite other units.
        shares = inverse @ r[:rank, rank:]
        shares[np.abs(shares) <= np.linalg.norm(inverse, axis=1, keepdims=True)] = 0
        null[order] = np.concatenate([-shares, np.eye(p - rank)])
        null = scaled(null / units, exponents[:p, None])
        null /= np.abs(null).max(axis=0)
        basis, triangle = np.linalg.qr(null)
        coef -= null @ np.linalg.solve(triangle, basis.T @ coef)
    singular = np.linalg.svdvals(unscaled(factor[:, :p], exponents[:p]))
    return Model.through(means, coef, rank, singular)


@quietly
def of_wide_rows(state: ScatterState, p: int, intercept: bool) -> Model:
    """coef = C' inv(C C') targets, for the centred rows C that the state of wide data holds."""
    rows, means, exponents = state.matrices[0, 0], state.means[0, 0], state.all_exponents()[0, 0]
    rows = unscaled(rows, exponents) if exponents.any() else rows
    rank = max(int(np.count_nonzero(rows.any(axis=1))), 1) - intercept  # at most
    if not intercept:
        rows, means = np.vstack([np.sqrt(state.weights[0]) * means.sum(axis=0), rows]), 0 * means
    columns, targets = rows[:, :p], rows[:, p:]
    squares, axes = np.linalg.eigh(np.nan_to_num(columns @ columns.T, posinf=0, neginf=0))
    singular, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    if not (rank and 2.0**-900 < _GRAM_RESOLUTION * squares[-1] < squares[-rank] < 2.0**900):
        axes, singular, _ = np.linalg.svd(triangular(columns.T).T)
        rank = min(rank, int(np.count_nonzero(singular > _NEGLIGIBLE * singular[0])))
    axes, kept, longest = axes[:, :rank], singular[:rank, None], singular[0] or 1
    mixes = axes @ (axes.T @ targets / kept * (longest / kept))
    return Model.through(
        means, columns.T @ mixes / longest, rank, singular[: len(state.matrices[0, 0])]
    )


@quietly
def nonnegative(state: ScatterState, p: int, intercept: bool, free: Model) -> Model:
    """The best fit without a negative coefficient, by Lawson and Hanson's method on the factor."""
    state = state.as_factors() if intercept else through_origin(state.as_factors())
    factor, exponents = state.matrices[0, 0, :p], state.all_exponents()[0, 0]
    lengths = np.sqrt(squared_lengths(factor))
    lengths[lengths == 0] = 1
    unit = factor / lengths
    coef = np.column_stack([optimize.nnls(unit[:, :p], target)[0] for target in unit[:, p:].T])
    coef = unscaled(coef * lengths[p:] / lengths[:p, None], exponents[p:] - exponents[:p, None])
    return Model.through(free.means, coef, free.rank, free.singular)
