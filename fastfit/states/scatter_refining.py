"""A second pass for sums of products that leave a few directions of many unresolved.

Reflections would take 2.5 times as long as the first pass. This reads only those directions again.
"""

from operator import add

import numpy as np

from fastfit.backends import Kernels, parallel_fold, split
from fastfit.backends.blas import serial_blas
from fastfit.inputs.source import Place, Source
from fastfit.states.scatter_chunks import fast_state, may_round, reals, row_factors
from fastfit.states.scatter_matrices import diagonals, factors_of, resolves, triangular
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Floats

_MANY_COLUMNS = 64  # for fewer, reflections take no longer
_FEW = 0.2  # of the directions; likewise for more
_CHUNK, _BLOCK = 1 << 20, 1 << 17  # values that are converted at a time, and that stay in the cache
# Rows per column: of a probe, and of data for which it costs next to nothing.
_PROBE, _LONG = 4, 128


def refined(source: Source, state: ScatterState, resolution: float) -> ScatterState | None:
    """The factor of one member without groups, from its products; None if reflections are due.

    In the eigenvectors V of the correlation matrix, the scatter is diagonal to rounding. The scores
    Y along those of the unresolved eigenvalues are computed from the rows, and their products with
    all scores replace that rounding. Each entry is then accurate for its row and column, as in the
    second step of CholeskyQR2, so the Cholesky factor R is too, and R V' is a factor of the data.
    """
    if not (_suits(source) and state.exponents is None and np.isfinite(state.matrices).all()):
        return None
    varying, lengths, correlations = _correlations(state.matrices[0, 0])
    with serial_blas(source.p):
        values, vectors = np.linalg.eigh(correlations)
    if (m := np.count_nonzero(values < 2 * resolution)) > _FEW * source.p:
        return None
    basis = np.zeros((source.p, len(values)))
    basis[varying] = vectors / lengths[:, None]
    crossed, squares = _products_with(source, state.means[0, 0], basis[:, :m].copy())
    turned = np.diag(values)
    turned[:m] = crossed @ basis
    turned[:, :m] = turned[:m].T
    turned[:m, :m] = squares
    factor = np.zeros((source.p, source.p))
    with serial_blas(source.p):
        factor[: len(values), varying] = factors_of(turned[::-1, ::-1]) @ vectors.T[::-1] * lengths
        return state._replace(matrices=triangular(factor)[None, None], factored=True)


def _products_with(source: Source, mean: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Y'WC and Y'WY, for the centred rows C and Y = C @ axes."""
    (p, m), (high, low) = axes.shape, mean

    def products(place: Place) -> Floats:
        chunk, found = source.chunk(place), np.zeros((m, p + m))
        exact = may_round(chunk, high)  # then the high part comes off before values are rounded
        (values,) = reals(chunk, high[None, None] if exact else None)
        weights, _ = row_factors(chunk, source.nan_policy == "omit")
        for block in split(len(values), max(_BLOCK // p, 64)):
            rows = values[block] if exact else values[block] - high
            if weights is not None:
                rows[weights[0, block] == 0] = 0
            scores = rows @ axes - low @ axes
            weighted = scores.T if weights is None else scores.T * weights[0, block]
            found[:, :p] += weighted @ rows  # the scores add up to 0, so the low part drops out
            found[:, p:] += weighted @ scores
        return found

    with serial_blas(p):
        total = parallel_fold(products, source.places(1, _CHUNK // p), add)
    return total[:, :p], total[:, p:]


def is_beyond_refining(source: Source, kernels: Kernels, resolution: float) -> bool:
    """Whether the first rows of long data foretell reflections: products would be wasted."""
    if not _suits(source) or source.n < _LONG * source.p:
        return False
    first = Place((), slice(0, 1), slice(0, _PROBE * source.p))
    probe = fast_state(source.chunk(first), kernels, False, False)
    most = source.p - int(_FEW * source.p)  # if so many columns resolve, as many directions do
    if probe is None or resolves(probe.matrices[..., :most, :most], resolution):
        return False
    with serial_blas(source.p):
        values = np.linalg.eigvalsh(_correlations(probe.matrices[0, 0])[2])
    return bool(np.count_nonzero(values < resolution) > _FEW * source.p)


def _suits(source: Source) -> bool:
    return source.p >= _MANY_COLUMNS and not source.batch and source.labels is None


def _correlations(products: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """The places of the columns that vary, their lengths, and their correlation matrix."""
    varying = np.flatnonzero(diagonals(products))
    lengths = np.sqrt(diagonals(products)[varying])
    return varying, lengths, products[np.ix_(varying, varying)] / np.outer(lengths, lengths)
