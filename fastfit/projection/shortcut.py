"""A small, plain array goes straight to the kernels: planning would cost more than its fit.

Each function gives None if the data need any more care, or an error.
"""

from typing import Any

import numpy as np

from fastfit.backends import select
from fastfit.projection.classifier import LDAResult
from fastfit.projection.components import PCAResult
from fastfit.projection.separation import plain_solution
from fastfit.states.scatter_chunks import NO_WEIGHTS
from fastfit.states.scatter_shortcut import SCRATCH, is_small, small_sums
from fastfit.states.scatter_sums import FIT_RESOLUTION, Sums

_SORTED, _CLASSES = 2048, 200  # the most labels that are sorted; the most that the scratch holds


def small_pca(X: Any, k: int | None, whiten: bool, nan_policy: str) -> PCAResult | None:
    if not is_small(X):
        return None
    n, p = X.shape
    if not (k := k or p) <= p < n:
        return None
    kernels, scratch = select(n * p), np.empty(SCRATCH)
    if not (sums := small_sums(X, kernels, scratch)):
        return None
    matrices, values, axes = sums[2][0], np.empty((1, k)), np.empty((1, k, p))
    solved = kernels.largest_eigenpairs(matrices, values, axes, scratch)
    if not (solved and values.item(-1) > FIT_RESOLUTION * values.item(0)):
        return None
    kernels.orient(components := axes[0])
    total = sum(matrices.ravel()[:: p + 1].tolist())
    return PCAResult(
        components=components, explained_variance=values[0] / (n - 1), whiten=whiten,
        _nan_policy=nan_policy, _n=np.float64(n), _centres=sums[1][0, 0],
        _lengths=np.sqrt(values[0]), _unit=np.float64((n - 1) ** -0.5),
        _total=np.float64(total**0.5),
    )  # fmt: skip


def small_lda(
    X: Any, y: Any, count: int | None, shrinkage: float | str, ddof: float, nan_policy: str
) -> LDAResult | None:
    if not (is_small(X) and type(y) is np.ndarray and y.dtype.kind in "iubU" and y.dtype.isnative):
        return None
    n, p = X.shape
    if y.shape != (n,) or n > _SORTED:
        return None
    ordered, firsts = y.copy(), np.empty(n, bool)
    ordered.sort()
    firsts[0] = True
    np.not_equal(ordered[1:], ordered[:-1], firsts[1:])
    classes = ordered[firsts]
    most = min((g := len(classes)) - 1, p)
    if not ((count or 1) <= most and g <= _CLASSES):
        return None
    kernels, scratch, codes = select(n * p), np.empty(SCRATCH), classes.searchsorted(y)
    totals, means, matrices = np.empty((1, g)), np.empty((1, g, 2, p)), np.empty((1, 1, p, p))
    sums = Sums(totals, totals, means, matrices, None, False, classes, True)
    if not (
        kernels.scatter_within(X[None], NO_WEIGHTS, codes, 0, *sums[1:4], scratch, None)
        and kernels.resolves(matrices[0], FIT_RESOLUTION, scratch)
        and (fields := plain_solution(sums, None, shrinkage, ddof, kernels))
    ):
        return None
    return LDAResult(
        classes=classes, _count=count or most, _sums=sums, _nan_policy=nan_policy, _fields=fields
    )
