"""Range: where squares would overflow or underflow, a column is divided by a power of two.

That is exact, so it costs no digit. A pass that finds its sums out of range goes again:

    exponents = choose_scale(peaks(values, kept, axis))
    state = accumulate(scaled(values, exponents))    # and it keeps the exponents
    result = unscaled(finalize(state), exponents)

Two states merge in their `common_scale`. Exponents are int32, and None stands for zeros.
"""

from functools import reduce

import numpy as np

from fastfit.kernels.constants import RANGE
from fastfit.typing import Exponents, Flags, Floats

_NO_SIZE = np.int32(-(1 << 20))  # the exponent of 0: below that of any number in any scale


def peaks(values: np.ndarray, kept: Flags | None = None, axis: int = -1) -> Floats:
    """The largest finite magnitude along `axis` among the `kept` values, or 0."""
    return np.asarray(_magnitudes(values, kept).max(axis=axis, initial=0))


def group_peaks(values: np.ndarray, kept: Flags | None, places: np.ndarray, groups: int) -> Floats:
    """`peaks` (groups, ...) of rows (n, ...). Row i is in group places[i], or in none for -1."""
    found = np.zeros((groups + 1, *values.shape[1:]))
    np.maximum.at(found, places, _magnitudes(values, kept))
    return found[:-1]


def _magnitudes(values: np.ndarray, kept: Flags | None) -> Floats:
    sizes = np.abs(values, dtype=np.float64)
    return np.where(sizes < np.inf if kept is None else (sizes < np.inf) & kept, sizes, 0.0)


def choose_scale(
    sizes: Floats, exponents: Exponents | None = None, limit: int = RANGE
) -> Exponents | None:
    """The exponents that bring `sizes`, which are in the scale `exponents`, into [1/2, 1).

    A size within 2**-limit and 2**limit, or that is 0 or not finite, gets 0.
    """
    return common_scale((sizes, exponents), limit=limit)


def common_scale(*terms: tuple[Floats, Exponents | None], limit: int = RANGE) -> Exponents | None:
    """`choose_scale` for the largest of several sizes, each given with the exponents it is in."""
    largest = reduce(np.maximum, (_binary_exponents(*term) for term in terms))
    extreme = (np.abs(largest) >= limit) & (largest != _NO_SIZE)
    return np.where(extreme, largest, np.int32(0)) if extreme.any() else None


def _binary_exponents(sizes: Floats, exponents: Exponents | None) -> Exponents:
    fractions, powers = np.frexp(np.abs(sizes))
    powers = powers if exponents is None else powers + exponents
    return np.where((fractions > 0) & (fractions < 1), powers, _NO_SIZE)


def scaled(values: np.ndarray, exponents: Exponents | None) -> np.ndarray:
    """values / 2**exponents: from the units of the data into a scale."""
    return values if exponents is None else unscaled(values, -exponents)


def unscaled(values: np.ndarray, exponents: Exponents | None) -> np.ndarray:
    """values * 2**exponents, or infinity or 0 where float64 cannot hold that."""
    if exponents is None:
        return values
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.ldexp(values, exponents, dtype=np.float64))


def difference(old: Exponents | None, new: Exponents | None) -> Exponents | None:
    """old - new: `unscaled` by these takes values from the old scale into the new one."""
    return old if new is None else -new if old is None else old - new


def hypot(*parts: Floats) -> Floats:
    """np.hypot of any number of arrays, at a tenth of its cost where squares are in range."""
    with np.errstate(over="ignore", under="ignore"):
        lengths = np.asarray(np.sqrt(reduce(np.add, map(np.square, parts))))
    if (extreme := (lengths <= 2.0**-RANGE) | (lengths >= 2.0**RANGE)).any():
        lengths[extreme] = np.hypot.reduce([a[extreme] for a in np.broadcast_arrays(*parts)])
    return lengths


def column_lengths(values: np.ndarray) -> Floats:
    """The Euclidean length of each column of (..., n, p), also where its square is out of range."""
    with np.errstate(over="ignore", under="ignore"):
        lengths: Floats = np.sqrt(np.einsum("...ij,...ij->...j", values, values))
    if (extreme := (lengths <= 2.0**-RANGE) | (lengths >= 2.0**RANGE)).any():
        columns = values.mT[extreme]
        exponents = np.frexp(peaks(columns))[1]
        tame = scaled(columns, exponents[:, None])
        lengths[extreme] = unscaled(np.sqrt(np.vecdot(tame, tame)), exponents)
    return lengths
