"""The least-squares solution of the smallest norm, for any rank and several targets."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fastfit.inputs.rows import Table
from fastfit.projection.wide import Centring, row_weights
from fastfit.regression.multiple.solving import rounding_of, through_origin
from fastfit.states.scatter_sums import Sums, quietly, squared_lengths, triangular

_GRAM_RESOLUTION = 2.0**-16  # the smallest eigenvalue's share of the largest


class Model(NamedTuple):
    """targets - their means = (X - its means) @ coef."""

    coef: np.ndarray  # (p, k)
    intercept: np.ndarray  # (k,)
    means: np.ndarray  # (2, p + k), high and low parts; 0 without an intercept
    rank: int
    singular: np.ndarray

    @classmethod
    def through(cls, means: np.ndarray, coef: np.ndarray, rank: int, singular: Any) -> "Model":
        intercept = (means[:, len(coef) :] - means[:, : len(coef)] @ coef).sum(axis=0)
        return cls(coef, intercept, means, rank, singular)


@quietly
def of_sums(sums: Sums, p: int, intercept: bool, precisions: Any) -> Model:
    """Of one member whose first p columns are regressors. The rank does not depend on units."""
    sums = sums.as_factors() if intercept else through_origin(sums.as_factors())
    factor, means = sums.matrices[0, 0, :p], sums.means[0, 0]
    exponents = np.zeros(factor.shape[1], int) if sums.exponents is None else sums.exponents[0, 0]
    scaled_means = np.ldexp(means[0, :p], -exponents[:p])
    squares = rounding_of(squared_lengths(factor[:, :p]), sums.weights[0], scaled_means, precisions)
    units = np.sqrt(np.where(squares > 0, squares, 1))[:, None]

    # In units of its rounding, a column is independent if more than 1 is left of it.
    q, r, order = linalg.qr(factor[:, :p] / units.T, pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(r.diagonal()) > 1))
    inverse = np.linalg.inv(r[:rank, :rank])
    coef, null = np.zeros((p, factor.shape[1] - p)), np.zeros((p, p - rank))
    coef[order[:rank]] = inverse @ (q[:, :rank].T @ factor[:, p:])
    coef = np.ldexp(coef / units, exponents[p:] - exponents[:p, None])
    if rank < p:
        # A share within rounding would drag in a column of quite other units.
        shares = inverse @ r[:rank, rank:]
        shares[np.abs(shares) <= np.linalg.norm(inverse, axis=1, keepdims=True)] = 0
        null[order] = np.concatenate([-shares, np.eye(p - rank)])
        null = np.ldexp(null / units, -exponents[:p, None])
        null /= np.abs(null).max(axis=0)
        basis, triangle = np.linalg.qr(null)
        coef -= null @ np.linalg.solve(triangle, basis.T @ coef)
    singular = np.linalg.svdvals(np.ldexp(factor[:, :p], exponents[:p]))
    return Model.through(means, coef, rank, singular)


@quietly
def of_wide_rows(table: Table, targets: Table, intercept: bool) -> Model:
    """coef = C' inv(C C') targets for the centred rows C, a band of columns at a time."""
    weights = row_weights(table) * (row_weights(targets) > 0)
    centring, means = Centring(table, weights), np.empty((2, table.p + targets.p))

    def read(source: Centring, band: Any, into: np.ndarray) -> Any:
        deviations, centre = (part[0] for part in source.read(band))
        into[:, band] = centre * intercept
        return deviations if intercept else deviations + np.sqrt(weights.T) * centre[0]

    def bands() -> Any:
        return ((band, read(centring, band, means)) for band in centring.bands())

    rank = int(np.count_nonzero(weights)) - intercept
    squares, axes = np.linalg.eigh(
        np.nan_to_num(sum(c @ c.T for _, c in bands()), posinf=0, neginf=0)
    )
    singular, axes = np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]
    if not (rank and 2.0**-900 < _GRAM_RESOLUTION * squares[-1] < squares[-rank] < 2.0**900):
        factor = np.zeros((0, table.n))
        for _, columns in bands():
            factor = triangular(np.concatenate([factor, columns.T]))
        axes, singular, _ = np.linalg.svd(factor.T)
        rank = min(rank, int(np.count_nonzero(singular > 2.0**-44 * singular[0])))
    axes, kept, longest = axes[:, :rank], singular[:rank, None], singular[0] or 1
    values = read(Centring(targets, weights), slice(0, targets.p), means[:, table.p :])
    mixes = axes @ (axes.T @ values / kept * (longest / kept))
    coef = np.empty((table.p, targets.p))
    for band, columns in bands():
        coef[band] = columns.T @ mixes / longest
    return Model.through(means, coef, rank, singular)
