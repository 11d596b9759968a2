"""The first four moments of values that come in chunks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

_SMALLEST = np.finfo(np.float64).smallest_normal


class Tally(NamedTuple):
    """Central moments (divisor `size`) in units of `scale`, so that no power leaves the range."""

    size: Any
    mean: Any
    scale: Any
    second: Any
    third: Any
    fourth: Any

    @property
    def stderr(self) -> Any:
        """Of the mean; NaN for a single value."""
        with np.errstate(all="ignore"):
            return self.scale * np.sqrt(self.second / (self.size - 1))


@np.errstate(all="ignore")
def tally(values: np.ndarray) -> np.ndarray:
    """The fields of a Tally along a new first axis, over the last axis of `values`."""
    size = values.shape[-1]
    centred = values - values[..., :1]  # constant values have no spread at all
    scale = np.abs(centred).max(-1, initial=_SMALLEST)
    centred /= scale[..., None]
    offset = centred.sum(-1) / size
    centred -= offset[..., None]
    squares = centred * centred
    fields = np.empty((6, *values.shape[:-1]))
    fields[0], fields[1], fields[2] = size, values[..., 0] + offset * scale, scale
    fields[3:] = squares.sum(-1), (squares * centred).sum(-1), (squares * squares).sum(-1)
    fields[3:] /= size
    return fields


@np.errstate(all="ignore")
def pooled(tallies: Sequence[np.ndarray]) -> np.ndarray:
    """The tally of all the values, by the binomial expansion around the common mean."""
    if len(tallies) == 1:
        return tallies[0]
    size, means, scales, second, third, fourth = np.stack(tallies, axis=1)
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
