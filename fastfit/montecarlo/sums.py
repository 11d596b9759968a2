"""The centred sums of pairs, as the resampling kernel writes them, and what is read off them."""

from typing import Any

import numpy as np

# Along the first axis: the count; then for x and y, an origin, the mean less that origin and the
# sum of squares; and the sum of products.
FIELDS = 8
COUNT, ORIGINS, MEANS, SQUARES, PRODUCTS = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7


def sums_of(pairs: np.ndarray) -> np.ndarray:
    """The sums (FIELDS, 1) of pairs (2, n)."""
    sums = np.empty((FIELDS, 1))
    sums[COUNT] = pairs.shape[1]
    # The rounded mean of a constant may miss it.
    sums[ORIGINS, 0] = (pairs.sum(1) / pairs.shape[1]).clip(pairs.min(1), pairs.max(1))
    centred = pairs - sums[ORIGINS]
    sums[MEANS] = centred.sum(1, keepdims=True) / pairs.shape[1]
    centred -= sums[MEANS]
    sums[SQUARES, 0], sums[PRODUCTS] = (centred * centred).sum(1), (centred[0] * centred[1]).sum()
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


def without_each(sums: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The sums of all but one pair, for each of `pairs`, by subtraction."""
    left = np.repeat(sums, pairs.shape[1], axis=1)
    centred = pairs - sums[ORIGINS] - sums[MEANS]
    step = centred / (sums[COUNT] - 1)
    left[COUNT] -= 1
    left[MEANS] -= step
    left[SQUARES] -= sums[COUNT] * step * centred
    left[PRODUCTS] -= sums[COUNT] * step[0] * centred[1]
    return left


@np.errstate(all="ignore")
def statistic_of(sums: np.ndarray, statistic: str, x_anchor: float = 0) -> Any:
    """The slope, the rvalue, or the intercept at x = -`x_anchor`; NaN where there is none."""
    xx, yy = sums[SQUARES]
    if statistic == "rvalue":
        return (sums[PRODUCTS] / (np.sqrt(xx) * np.sqrt(yy))).clip(-1, 1)
    slope = sums[PRODUCTS] / xx
    if statistic == "slope":
        return slope
    (x0, y0), (mx, my) = sums[ORIGINS], sums[MEANS]
    return (y0 - slope * (x0 + x_anchor)) + (my - slope * mx)
