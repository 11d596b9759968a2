"""A small, plain array goes straight to the kernels: planning would cost more than its sums."""

from typing import Any, TypeGuard

import numpy as np

from fastfit.backends import Kernels, select
from fastfit.inputs.columns import KERNEL_TYPES
from fastfit.inputs.rows import Chunk
from fastfit.kernels.constants import eigenpairs_scratch, scatter_scratch
from fastfit.states.scatter_chunks import IN_SEQUENCE, NO_WEIGHTS
from fastfit.states.scatter_sums import STREAM_RESOLUTION, Sums

COLUMNS, _VALUES = 32, 1 << 19
SCRATCH = eigenpairs_scratch(COLUMNS, COLUMNS).size + scatter_scratch(COLUMNS, 200).size  # for any
_NO_COLUMNS = Chunk._field_defaults["y"]


def is_small(X: Any) -> TypeGuard[np.ndarray]:
    if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype in KERNEL_TYPES and X.flags.aligned):
        return False
    n, p = X.shape
    return bool(p <= COLUMNS and n * p > 0 and n * (p + 8) <= _VALUES)


def small_sums(X: np.ndarray, kernels: Kernels, scratch: np.ndarray) -> Any:
    """The totals, means and products of all rows, or None if they need more care."""
    n, p = X.shape
    totals, means, matrices = np.empty((1, 1)), np.empty((1, 1, 2, p)), np.empty((1, 1, p, p))
    starts = np.zeros(2, np.int64)
    starts[1] = n
    sound = kernels.scatter(
        X[None], _NO_COLUMNS, NO_WEIGHTS, IN_SEQUENCE, starts, 0, totals, means, matrices, scratch,
        None,
    )  # fmt: skip
    return (totals, means, matrices) if sound else None


def extended(sums: Sums, X: Any) -> Sums | None:
    """The sums of one member with the rows of X too, or None if they need more care."""
    plain = sums.exponents is None and sums.groups is None and not sums.factored
    if not (plain and is_small(X) and X.shape[1] == sums.means.shape[3]):
        return None
    kernels, scratch = select(X.size), np.empty(SCRATCH)
    if not (
        (new := small_sums(X, kernels, scratch))
        and kernels.absorb(*[*new, *map(np.ascontiguousarray, sums[1:4]), scratch])
        and kernels.resolves(new[2][0], STREAM_RESOLUTION, scratch)
    ):
        return None
    return Sums(new[0] if sums.counts is sums.weights else sums.counts + len(X), *new)
