"""Principal components of wide data through their small side, without a copy of the data."""

import math
from operator import add
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_fold, parallel_map, split
from fastfit.inputs.source import Place, Source
from fastfit.kernels.constants import wide_scratch
from fastfit.projection.spectra import Spectrum, choose_solver, completed
from fastfit.states.scatter_chunks import may_round, reals, row_factors
from fastfit.typing import Floats

_BAND = 1 << 19  # values that a task converts and multiplies


class GramFit(NamedTuple):
    spectrum: Spectrum
    n: Floats  # (b,)
    means: Floats  # (b, 2, p)
    total: Floats  # (b,): the length of all deviations
    columns: Floats | None  # (b, p): the columns' lengths, if they were divided out


def gram_fit(
    source: Source, place: Place, k: int, standardize: bool, kernels: Kernels
) -> GramFit | None:
    """For the centred rows C, C C' = U diag(length**2) U', and the axes are U'C / length.

    Two passes, a band of columns at a time. None if some value needs care, or if the products do
    not resolve k axes.
    """
    weights, p = _frequencies(source, place), source.p
    (b, n), bands = weights.shape, split(p, max(_BAND // weights.size, source.n), 8)
    means, columns = np.empty((b, 2, p)), np.empty((b, p)) if standardize else None

    def multiply(band: slice, mixes: Floats | None, out: Floats) -> Floats:
        chunk, lengths = (
            source.picked(band).chunk(place),
            None if columns is None else columns[:, band],
        )
        own = means[..., band]
        sound = kernels.wide_products(
            reals(chunk), weights, mixes, own, lengths, out, wide_scratch(n)
        )
        return out if sound and not may_round(chunk, own[:, 0]) else np.full(out.shape, np.nan)

    grams = parallel_fold(lambda band: multiply(band, None, np.empty((b, n, n))), bands, add)
    rank = max(1, min(int(np.count_nonzero(weights, axis=1).max()) - 1, k))
    if np.isnan(grams).any():
        return None
    small = choose_solver(grams.shape, factored=False)(grams, rank, kernels)
    if small is None or not small.lengths.all():
        return None
    lengths, axes = np.zeros((b, k)), np.zeros((b, k, p))
    lengths[:, :rank], mixes = small.lengths, small.axes / small.lengths[..., None]
    parallel_map(lambda band: multiply(band, mixes, axes[:, :rank, band]), bands)
    total = np.sqrt(np.einsum("bii->b", grams))
    return GramFit(completed(Spectrum(lengths, axes)), weights.sum(axis=1), means, total, columns)


def _frequencies(source: Source, place: Place) -> Floats:
    """(b, n): 0 for a row that is skipped."""
    found = np.ones((place.flat.stop - place.flat.start, source.n))
    for rows in split(source.n, math.ceil(8 * _BAND / (len(found) * source.p))):
        chunk = source.chunk(place._replace(rows=rows))
        if (given := row_factors(chunk, source.nan_policy == "omit")[0]) is not None:
            found[:, rows] = given
    return found
