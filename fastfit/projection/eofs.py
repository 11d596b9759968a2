"""The leading singular vectors of a weighted field of anomalies, from its blocks.

The anomalies A = (values - means) * sqrt(weights) have a row for each step and a column for each
cell. C is A or A', whichever has fewer rows, and a block is some of its columns. One pass sums
C C', whose leading eigenvectors are the rows of M. A second forms M C, whose rows are the
vectors of the other side times their lengths. Where C C' cannot resolve them, an SVD of C does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from fastfit.backends import select
from fastfit.projection.spectra import graded_svd
from fastfit.states.moments import Moments
from fastfit.states.scatter_matrices import FIT_RESOLUTION
from fastfit.states.scatter_state import quietly
from fastfit.typing import Flags, Floats, Integers

_ROUNDED_WEIGHT = 2.0**-20  # of the largest: in float32, the cosine of 90 degrees is below 0
_SMALLEST_SQUARE = 2.0**-900  # below it, products have lost digits to underflow


class Cells(NamedTuple):
    """Arrays of the shape of one step."""

    used: Flags
    means: Floats
    roots: Floats  # of the weights


class Modes(NamedTuple):
    components: Floats  # (k, *cells)
    scores: Floats  # (steps, k)
    explained_variance: Floats
    explained_variance_ratio: Floats
    mean: Floats  # (*cells)


def cells_of(state: Moments, weights: Floats, steps: int, k: int) -> Cells:
    """From the state of (step, value) in each cell."""
    counts: Integers = np.asarray(state.n)
    used = counts > 0
    if gappy := np.count_nonzero(used & (counts < steps)):
        raise ValueError(
            f"data is NaN at some steps but not all in {gappy:,} of {used.size:,} cells: drop "
            'empty steps with data.dropna(dim, how="all"), fill the gaps, or mask such cells with '
            "data.where(data.notnull().all(dim))"
        )
    if k > (count := np.count_nonzero(used)):
        raise ValueError(f"n_components must be at most {count}, the cells with values, not {k}")
    own = weights[used]
    if not (0 < own.max() < np.inf and own.min() >= -_ROUNDED_WEIGHT * own.max()):
        raise ValueError(
            "weights must be finite, not negative and not all 0 where data has values, but range "
            f"from {own.min():g} to {own.max():g}"
        )
    return Cells(used, np.ascontiguousarray(state.mean[..., 1]), np.sqrt(weights.clip(0)))


@quietly
def columns(block: np.ndarray, cells: Cells, where: tuple[slice, ...], wide: bool) -> Floats:
    """Those of C in a block (steps, ...) that covers the cells `where`."""
    used = cells.used[where]
    anomalies = block.reshape(len(block), -1).compress(used.ravel(), axis=1)
    anomalies = anomalies.astype(np.float64, copy=False)
    anomalies -= cells.means[where][used]
    anomalies *= cells.roots[where][used]
    return anomalies if wide else anomalies.T


@quietly
def products(part: Floats) -> Floats:
    return part @ part.T


def leading(gram: Floats, k: int) -> Floats | None:
    """M, or None if C C' does not resolve k vectors, so that all of C is needed."""
    if not np.isfinite(gram.trace()):
        return None
    values, vectors = eigh(gram, subset_by_index=(len(gram) - k, len(gram) - 1))
    is_clear = values[0] > max(FIT_RESOLUTION * values[-1], _SMALLEST_SQUARE)
    return np.ascontiguousarray(vectors.T[::-1]) if is_clear else None


def mixed(part: Floats, mixes: Floats | None) -> Floats:
    return part if mixes is None else mixes @ part


@quietly
def modes(
    parts: Sequence[Floats], places: Sequence[tuple[slice, ...]], cells: Cells, gram: Floats,
    mixes: Floats | None, k: int, wide: bool,
) -> Modes:  # fmt: skip
    """From each block's columns of M C, and the cells that it covers."""
    rows = np.concatenate(parts, axis=1)
    if mixes is None:
        left, lengths, right = graded_svd(rows, left=True)
        left, lengths, right, total = left.T[:k], lengths[:k], right[:k], np.hypot.reduce(lengths)
    else:
        left, lengths, total = mixes, np.sqrt(np.vecdot(rows, rows)), np.sqrt(gram.trace())
        right = rows / lengths[:, None]
    in_time, in_space = (left, right) if wide else (right, left)

    numbers = np.arange(cells.used.size).reshape(cells.used.shape)
    order = [numbers[where][cells.used[where]] for where in (places if wide else places[:1])]
    maps, found = np.zeros((k, numbers.size)), np.concatenate(order)
    maps[:, found] = in_space
    select(0).orient(maps)
    scores = in_time.T * (lengths * np.sign(np.vecdot(maps[:, found], in_space)))
    maps[:, ~cells.used.ravel()] = np.nan
    variances, shares = lengths**2 / (len(scores) - 1), (lengths / total) ** 2
    return Modes(maps.reshape(k, *numbers.shape), scores, variances, shares, cells.means)
