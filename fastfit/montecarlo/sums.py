"""The centred sums of pairs, as the resampling kernel writes them, and what is read off them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from fastfit.typing import Floats

LineName = Literal["slope", "intercept", "rvalue"]

# Along the first axis: the count; then for x and y, an origin, the mean less that origin and the
# sum of squares; and the sum of products.
COUNT, ORIGINS, MEANS, SQUARES, PRODUCTS = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7


def sums_of(pairs: Floats) -> Floats:
    """The sums (8, 1) of pairs (2, n), which it overwrites.

    The origin is the mean, rounded; as a step from the first value, it is exact for a constant.
    """
    count, first = pairs.shape[1], pairs[:, :1]
    origins = first + (pairs - first).sum(axis=1, keepdims=True) / count
    pairs -= origins
    u, v = pairs.sum(axis=1).tolist()
    # Summed in pairs: a running sum of many equal terms would round by more than ties allow.
    uv = float((pairs[0] * pairs[1]).sum())
    uu, vv = np.square(pairs, out=pairs).sum(axis=1).tolist()
    (x0, y0), mx, my = origins.ravel().tolist(), u / count, v / count
    return np.array([[count, x0, y0, mx, my, uu - mx * u, vv - my * v, uv - mx * v]]).T


def without_each(sums: Floats, pairs: Floats) -> Floats:
    """The sums (8, n) that are left when each of the pairs (2, n) is subtracted."""
    count, left = sums.item(COUNT), sums.repeat(pairs.shape[1], axis=1)
    gap = pairs - sums[ORIGINS] - sums[MEANS]
    step = gap / (count - 1)
    left[COUNT] -= 1
    left[MEANS] -= step
    left[SQUARES] -= count * step * gap
    left[PRODUCTS] -= count * step[0] * gap[1]
    return left


def merged(a: Floats, b: Floats) -> Floats:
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


@np.errstate(all="ignore")
def statistic_of(sums: Iterable[Floats | float], statistic: LineName, x_shift: float) -> Floats:
    """The slope, the rvalue, or the intercept at x = -`x_shift`; NaN where there is none."""
    _, x0, y0, mx, my, xx, yy, xy = sums
    if statistic == "rvalue":
        r = np.asarray(np.divide(xy, np.sqrt(xx) * np.sqrt(yy)))
        return np.asarray(np.minimum(np.maximum(r, -1, out=r), 1, out=r))
    slope = np.asarray(np.divide(xy, xx))
    return slope if statistic == "slope" else (y0 - slope * (x0 + x_shift)) + (my - slope * mx)
