"""Tallies: the first four moments of values that come in chunks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfit.backends import Kernels

# Along a tally's first axis. Central moments have the divisor SIZE and are in units of SCALE, so
# that no power leaves the range.
SIZE, MEAN, SCALE, SECOND, THIRD, FOURTH = range(6)
_CHUNK = 1 << 16


def tally(kernels: Kernels, values: np.ndarray) -> np.ndarray:
    """The tally (6, j, k) of `values` (j, k, m)."""
    found = np.empty((6, *values.shape[:2]))
    kernels.tally_values(values, found)
    return found


def tally_series(kernels: Kernels, values: np.ndarray) -> np.ndarray:
    """The tally (6, 1, 1) of one series of any length."""
    if len(values) <= _CHUNK:
        return tally(kernels, values[None, None])
    starts = range(0, len(values), _CHUNK)
    return pooled([tally_series(kernels, values[start : start + _CHUNK]) for start in starts])


def stderr_of(found: np.ndarray) -> Any:
    """The standard error of the mean; 0 / 0 for a single value."""
    return found[SCALE] * np.sqrt(found[SECOND] / (found[SIZE] - 1))


def pooled(tallies: Sequence[np.ndarray]) -> np.ndarray:
    """The tally of all the values."""
    return tallies[0] if len(tallies) == 1 else _pooled(np.array(tallies).swapaxes(0, 1))


@np.errstate(all="ignore")
def _pooled(stacked: np.ndarray) -> np.ndarray:
    """By the binomial expansion around the common mean."""
    size, means, scales, second, third, fourth = stacked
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
