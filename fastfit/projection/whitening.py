"""The map that turns the scatter within classes into the identity, also where it is singular."""

import numpy as np

from fastfit.states.scatter_matrices import cholesky, diagonals, squared_lengths, triangular
from fastfit.typing import Floats

_SINGULAR = 1e-12  # a length below this share of the total is taken for 0
_FLOOR = 1e-6  # the share of its total length that a separating direction is then given


def oas(within: Floats, freedom: Floats) -> Floats:
    """The oracle approximating shrinkage of the correlation matrix of a factor (b, r, p).

    Chen, Wiesel, Eldar and Hero (2010), equation 23, without its 2 / p terms as in scikit-learn.
    """
    lengths = np.sqrt(squared_lengths(within))
    unit = within / np.where(lengths == 0, 1, lengths)[:, None]
    gram = unit @ unit.mT  # has the correlation matrix's eigenvalues, and is small for wide data
    squares, p = np.einsum("bij,bij->b", gram, gram), np.count_nonzero(lengths, axis=1)
    spread = (freedom + 1) * (squares - p)
    return np.where(spread > squares + p * p, (squares + p * p) / spread, 1.0)


def whitening(within: Floats, between: Floats, shrinkage: Floats, resolved: bool) -> Floats:
    """A (b, p, r) with A'WA = I, for W = within' within pulled toward its diagonal.

    `within` (b, rows, p) and `between` (b, classes, p) are factors of the two scatter matrices.
    If `resolved`, the first is a Cholesky factor that is regular but for columns of zeros.
    """
    inner = squared_lengths(within)
    total = np.sqrt(inner + squared_lengths(between))
    shares = np.sqrt(inner) / total
    # Without shrinkage, a direction is judged against the total scatter.
    pull = shrinkage[:, None]
    units = np.where(pull > 0, np.where(shares < _SINGULAR, _FLOOR, shares), 1) * total
    units = np.where(total > 0, 1 / units, 0)
    within, between = within * units[:, None], between * units[:, None]
    if resolved and not (shares < _SINGULAR).any():
        if shrinkage.any():
            shrunk = (1 - pull[..., None]) * (within.mT @ within)
            diagonals(shrunk)[...] += pull
            within = cholesky(shrunk)
        diagonals(within)[total == 0] = 1
        return np.asarray(units[..., None] * np.linalg.inv(within))
    basis, lengths, _ = np.linalg.svd(np.concatenate([within, between], 1).mT, full_matrices=False)
    kept = lengths > _SINGULAR * lengths[:, :1]  # the others are constant over all rows
    stretch = np.where(pull > 0, 1, np.where(kept, 1 / lengths, 0))
    basis *= stretch[:, None]
    _, found, turn = np.linalg.svd(within @ basis)
    shares = np.zeros(lengths.shape)
    shares[:, : found.shape[1]] = found
    shares = np.sqrt((1 - pull) * shares**2 + pull)
    singular = (shares < _SINGULAR) & (pull == 0)
    # One floor for all would tie the separating directions, and rounding would choose among them.
    # So those that need larger coefficients get up to twice the variance.
    sizes = stretch[..., None] * turn.mT * singular[:, None]
    sizes /= np.maximum(np.linalg.norm(sizes, axis=(1, 2), keepdims=True), 1e-300)
    floored = np.where(singular, _FLOOR, shares)[:, None] * np.eye(shares.shape[1])
    inverse = np.linalg.inv(triangular(np.concatenate([floored, _FLOOR * sizes], axis=1)))
    return np.asarray(units[..., None] * (basis @ (turn.mT @ inverse)))
