"""A small, plain array goes straight to the kernels: planning would cost more than its fit."""

import math
from typing import Any

import numpy as np

from fastfit.inputs.columns import KERNEL_TYPES
from fastfit.inputs.tables import Chunk
from fastfit.kernels import select
from fastfit.kernels.contract.matrices import eigenpairs_scratch, scatter_scratch
from fastfit.states.scatter_reading import IN_SEQUENCE, NO_WEIGHTS
from fastfit.states.scatter_sums import FIT_RESOLUTION

_ROWS, _COLUMNS = 4096, 32
_SCRATCH = max(scatter_scratch(_COLUMNS).size, eigenpairs_scratch(_COLUMNS, _COLUMNS).size)
_NO_COLUMNS = Chunk._field_defaults["y"]


def small_fit(X: Any, k: int | None) -> dict[str, Any] | None:
    """The fields of the PCA's result; None if it needs any more care, or an error."""
    if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype in KERNEL_TYPES and X.flags.aligned):
        return None
    n, p = X.shape
    k = k or p
    if not (0 < k <= p <= _COLUMNS and p < n <= _ROWS):
        return None
    kernels, scratch = select(n * p), np.empty(_SCRATCH)
    values, axes = np.empty((1, k)), np.empty((1, k, p))
    totals, means, matrices = np.empty((1, 1)), np.empty((1, 1, 2, p)), np.empty((1, 1, p, p))
    rows = NO_WEIGHTS, IN_SEQUENCE, np.array([0, n], np.int64)
    if not (
        kernels.scatter(X[None], _NO_COLUMNS, *rows, False, totals, means, matrices, scratch, None)
        and kernels.largest_eigenpairs(matrices[0], values, axes, scratch)
        and values.item(-1) > FIT_RESOLUTION * values.item(0)
    ):
        return None
    kernels.orient(components := axes[0])
    return {
        "components": components,
        "_n": np.float64(n),
        "_centres": means[0, 0],
        "_lengths": np.sqrt(values[0]),
        "_total": np.float64(math.sqrt(sum(matrices.ravel()[:: p + 1].tolist()))),
        "_unit": np.float64((n - 1) ** -0.5),
    }
