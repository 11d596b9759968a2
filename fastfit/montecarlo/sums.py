"""The centred sums of pairs, as the resampling kernel writes them, and what is read off them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastfit.backends import Kernels

# Along the first axis: the count; then for x and y, an origin, the mean less that origin and the
# sum of squares; and the sum of products.
FIELDS = 8
COUNT, ORIGINS, MEANS, SQUARES, PRODUCTS = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7


def sums_of(kernels: Kernels, pairs: np.ndarray) -> np.ndarray:
    """The sums (FIELDS, 1) of pairs (2, n)."""
    sums = np.empty((FIELDS, 1))
    kernels.centre_pairs(pairs, sums)
    return sums


def merged(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sums of both parts, around the origin of the larger; one of them may be empty."""
    swap = a[COUNT] < b[COUNT]
    sums, other = np.where(swap, b, a), np.where(swap, a, b)
    gap = (other[ORIGINS] - sums[ORIGINS]) + (other[MEANS] - sums[MEANS])
    step = gap * (other[COUNT] / np.maximum(sums[COUNT] + other[COUNT], 1))
    sums[SQUARES] += other[SQUARES] + sums[COUNT] * step * gap
    sums[PRODUCTS] += other[PRODUCTS] + sums[COUNT] * step[0] * gap[1]
    sums[MEANS] += step
    sums[COUNT] += other[COUNT]
    return sums


def joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    """The sums (FIELDS, 1) of all the parts, merged in pairs."""
    sums = np.hstack(list(parts))
    while half := sums.shape[1] // 2:
        sums = np.hstack([merged(sums[:, :half], sums[:, -half:]), sums[:, half:-half]])
    return sums


@np.errstate(all="ignore")
def statistic_of(sums: np.ndarray, statistic: str, x_anchor: float = 0) -> Any:
    """The slope, the rvalue, or the intercept at x = -`x_anchor`; NaN where there is none."""
    if statistic == "rvalue":
        roots = np.sqrt(sums[SQUARES])
        return np.maximum(np.minimum(sums[PRODUCTS] / (roots[0] * roots[1]), 1.0), -1.0)
    slope = sums[PRODUCTS] / sums[SQUARES.start]
    if statistic == "slope":
        return slope
    (x0, y0), (mx, my) = sums[ORIGINS], sums[MEANS]
    return (y0 - slope * (x0 + x_anchor)) + (my - slope * mx)
