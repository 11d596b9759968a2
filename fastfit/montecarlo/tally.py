"""Tallies: the first four moments of values that come in chunks."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from fastfit.typing import Floats

# Along a tally's first axis. Central moments have the divisor SIZE and are in units of SCALE, so
# that no power leaves the range.
SIZE, MEAN, SCALE, SECOND, THIRD, FOURTH = range(6)
_CHUNK = 1 << 15  # values, whose temporaries stay in cache
_BATCH = 128  # tallies in hand at a time


@np.errstate(all="ignore")
def tally(values: Floats) -> Floats:
    """The tally (6, ...) of `values` (..., m). NaN is left out, and infinity makes all but SIZE
    NaN."""
    size, first = values.shape[-1], values[..., :1]
    if size > _CHUNK:
        return pooled(tally(values[..., k : k + _CHUNK]) for k in range(0, size, _CHUNK))
    gaps = values - first  # exactly 0 for a constant
    squares = np.abs(gaps)
    scale = np.maximum(squares.max(axis=-1, keepdims=True), 2.0**-1022)
    gaps *= 1 / scale
    offset = gaps.sum(axis=-1, keepdims=True) / size
    gaps -= offset
    np.square(gaps, out=squares)
    found = np.empty((6, *values.shape[:-1]))
    found[SIZE], found[MEAN], found[SCALE] = size, (first + offset * scale)[..., 0], scale[..., 0]
    found[SECOND] = squares.sum(axis=-1)
    found[THIRD], found[FOURTH] = (np.einsum("...i,...i", squares, f) for f in (gaps, squares))
    found[SECOND:] /= size
    if np.isnan(scale).any():
        for at in map(tuple, np.argwhere(np.isnan(values).any(axis=-1))):
            rest = values[at][~np.isnan(values[at])]
            found[:, *at] = tally(rest) if rest.size else [0, *[np.nan] * 5]
    return found


def stderr_of(found: Floats) -> Floats:
    """The standard error of the mean; 0 / 0 for a single value."""
    return np.asarray(found[SCALE] * np.sqrt(found[SECOND] / (found[SIZE] - 1)))


def pooled(tallies: Iterable[Floats]) -> Floats:
    """The tally of all the values, from at least one tally."""
    rest = iter(tallies)
    total = next(rest)
    while batch := list(islice(rest, _BATCH)):
        total = _pooled(np.stack([total, *batch], axis=1))
    return total


@np.errstate(all="ignore")
def _pooled(stacked: Floats) -> Floats:
    """By the binomial expansion around the common mean."""
    size = stacked[SIZE]
    if not size.all():  # an empty tally takes the figures of another, without any weight
        stacked = np.where(
            size, stacked, np.take_along_axis(stacked, size.argmax(0)[None, None], 1)
        )
    _, means, scales, second, third, fourth = stacked
    share = size / size.sum(0)
    mean = means[0] + (share * (means - means[0])).sum(0)
    scale = np.maximum(scales, np.abs(means - mean)).max(0)
    gap, unit = (means - mean) / scale, scales / scale
    second, third, fourth = second * unit**2, third * unit**3, fourth * unit**4
    moments = (
        second + gap**2,
        third + gap * (3 * second + gap**2),
        fourth + gap * (4 * third + gap * (6 * second + gap**2)),
    )
    return np.array([size.sum(0), mean, scale, *(share * moments).sum(1)])
