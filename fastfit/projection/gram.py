"""Principal components of wide data through their small side, without a copy of the data."""

import math
from operator import add

import numpy as np

from fastfit.backends import parallel_fold, parallel_map, split
from fastfit.inputs.source import Place, Source
from fastfit.kernels.constants import wide_scratch
from fastfit.projection.components import Fit
from fastfit.projection.spectra import Spectrum, completed, decomposed
from fastfit.states.scatter_chunks import may_round, reals, row_factors
from fastfit.states.scatter_pass import kernels_for
from fastfit.states.scatter_state import freedom
from fastfit.typing import Floats

_BAND = 1 << 19  # values that a task converts and multiplies


def gram_fit(source: Source, place: Place, k: int, standardize: bool) -> Fit | None:
    """For the centred rows C, C C' = U diag(length**2) U', and the axes are U'C / length.

    Two passes, a band of columns at a time. None if some value needs care, or if the products do
    not resolve k axes.
    """
    weights, p, kernel = _frequencies(source, place), source.p, kernels_for(source).wide_products
    (b, n), bands = weights.shape, split(p, max(_BAND // weights.size, source.n), 8)
    means, columns = np.empty((b, 2, p)), np.empty((b, p)) if standardize else None

    def multiply(band: slice, mixes: Floats | None, out: Floats) -> Floats:
        chunk, own = source.picked(band).chunk(place), means[..., band]
        lengths = None if columns is None else columns[:, band]
        sound = kernel(reals(chunk), weights, mixes, own, lengths, out, wide_scratch(n))
        return out if sound and not may_round(chunk, own[:, 0]) else np.full(out.shape, np.nan)

    grams = parallel_fold(lambda band: multiply(band, None, np.empty((b, n, n))), bands, add)
    rank = max(1, min(int(np.count_nonzero(weights, axis=1).max()) - 1, k))
    small = None if np.isnan(grams).any() else decomposed(grams, rank, factored=False)
    if small is None or not small.lengths.all():
        return None
    lengths, axes = np.zeros((b, k)), np.zeros((b, k, p))
    lengths[:, :rank], mixes = small.lengths, small.axes / small.lengths[..., None]
    parallel_map(lambda band: multiply(band, mixes, axes[:, :rank, band]), bands)
    rows, total = weights.sum(axis=1), np.sqrt(np.einsum("bii->b", grams))
    return Fit.of(completed(Spectrum(lengths, axes)), rows, means, total, freedom(rows, 1), columns)


def _frequencies(source: Source, place: Place) -> Floats:
    """(b, n): 0 for a row that is skipped."""
    found = np.ones((place.flat.stop - place.flat.start, source.n))
    for rows in split(source.n, math.ceil(8 * _BAND / (len(found) * source.p))):
        chunk = source.chunk(place._replace(rows=rows))
        if (given := row_factors(chunk, source.nan_policy == "omit")[0]) is not None:
            found[:, rows] = given
    return found
