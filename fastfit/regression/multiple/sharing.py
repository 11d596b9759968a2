"""One X with many y's: the products of X's columns are summed once for a group of them."""

import numpy as np

from fastfit.inputs.tables import Table
from fastfit.kernels import Kernels, split
from fastfit.states.scatter_reading import read_block
from fastfit.states.scatter_sums import Sums

_FEWEST_COLUMNS, _FEWEST_PRODUCTS = 8, 1 << 16  # in one fit; below, sharing saves nothing
_MOST_PRODUCTS = 1 << 20  # in the matrices of a group


def groups_sharing_x(table: Table) -> list[slice]:
    """The groups of members, if all have the same rows of X and that is worth using."""
    q, y = table.p, table.parts[-1]
    if len(table.batch) != 1 or table.nan_policy == "omit" or y.masked is not None:
        return []
    shared = [array for column in (*table.parts[:-1], table.weights) for array in column or ()]
    if any(isinstance(array, np.ndarray) and array.strides[0] for array in shared):
        return []
    if q <= _FEWEST_COLUMNS or table.n * q * q < _FEWEST_PRODUCTS:
        return []
    # k y's cost (p + k)**2 / k products each, which is least at k = p.
    return split(table.batch[0], max(1, min(max(q, 32), _MOST_PRODUCTS // q**2)))


def shared_sums(group: Table, kernels: Kernels) -> Sums | None:
    """The sums of each member; None if some value is not finite or needs scaling."""
    (b,), p = group.batch, group.p - 1
    first = group.members((slice(1),))
    ys = group.parts[-1].map(lambda array: array.T)
    wide = first._replace(parts=(*first.parts[:-1], ys), p=p + b, nan_policy="propagate")
    sums = read_block(wide, kernels)
    if sums.exponents is not None:
        return None
    own = np.column_stack([np.tile(np.arange(p), (b, 1)), p + np.arange(b)])
    means = np.moveaxis(sums.means[0][..., own], 2, 0)
    matrices = sums.matrices[0, 0][own[:, None, :, None], own[:, None, None]]
    return Sums(sums.counts.repeat(b, axis=0), sums.weights.repeat(b, axis=0), means, matrices)
