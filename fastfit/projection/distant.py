"""Classes so far apart that their common centre would round away the gaps among neighbours."""

from typing import NamedTuple

import numpy as np

from fastfit.kernels.constants import FAR
from fastfit.projection.spectra import graded_svd
from fastfit.states.scatter_matrices import triangular
from fastfit.typing import Floats


class Contrasts(NamedTuple):
    """The K class means minus their centre, times the roots of their weights, are mixes @ rows.

    The K - 1 rows run from the longest to the shortest, and each is accurate in itself.
    """

    mixes: Floats
    rows: Floats


def contrasts(means: Floats, weights: Floats, units: Floats) -> Contrasts:
    """From the steps of a minimum spanning tree over the means (K, 2, p), after Prim.

    Distances count in `units` (p,), and classes of weight 0 stay outside the tree.
    """
    classes, last = len(means), int(weights.argmax())
    paths, steps = np.zeros((classes, classes - 1)), np.zeros((classes - 1, means.shape[-1]))
    parents, distances, waiting = np.full(classes, last), np.full(classes, np.inf), weights > 0
    for edge in range(np.count_nonzero(waiting) - 1):
        waiting[last] = False
        found = np.abs((means - means[last]).sum(axis=1) / units).max(axis=1)
        parents[found < distances], distances = last, np.minimum(found, distances)
        last = int(np.where(waiting, distances, np.inf).argmin())
        steps[edge], paths[last] = (means[last] - means[parents[last]]).sum(0), paths[parents[last]]
        paths[last, edge] = 1
    order = np.argsort(-np.abs(steps / units).max(axis=1), kind="stable")
    centred = np.sqrt(weights)[:, None] * (paths - weights @ paths / weights.sum())
    mixes, upper = np.linalg.qr(centred[:, order])  # a step adds only to those that are longer
    return Contrasts(mixes, upper @ steps[order])


def shortened(rows: Floats, units: Floats) -> Floats:
    """Rows with the same span, none of which is more than FAR units long in any column."""
    return rows / np.maximum(np.abs(rows / units).max(axis=1, keepdims=True) / FAR, 1)  # type: ignore[no-any-return]


def directions(found: Contrasts, white: Floats, units: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and white @ V, for the decomposition mixes @ rows @ white = U diag(s) V'."""
    # Turned to a triangle, the whitening keeps the distant columns out of the other coordinates.
    order = np.argsort(-np.abs(found.rows / units).max(axis=0), kind="stable")
    white = triangular(white[order].T).T[np.argsort(order)]
    left, lengths, right = graded_svd(found.rows @ white, left=True)
    return found.mixes @ left, lengths, white @ right.T
