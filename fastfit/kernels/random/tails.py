"""Where the statistics of many columns fall, under many orders."""

from fastfit.kernels.simd.compiling import kernel
from fastfit.kernels.simd.memory import load_first, row, stack, store, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D
from fastfit.kernels.simd.vector import first_lanes, magnitude, splat, where


@kernel
def count_tails(
    values: Float2D, bounds: Float2D, sign: float, tails: Float2D, largest: Float1D
) -> None:
    """Count each column's values in both tails, and find each row's largest score.

    values: (m, q), finite. bounds: (2, q). tails: (2, q), whose row 0 gains the number of values at
    most bounds[0], and row 1 of those at least bounds[1]. largest: (m,), raised to `sign` times
    each value of the row, or for a sign of 0 to its magnitude.
    """
    q, lanes, less, greater = values.shape[1], stack(LANES), row(tails, 0), row(tails, 1)
    for i in range(values.shape[0]):
        best = splat(largest[i])
        for j in range(0, q, LANES):
            value = load_first(row(values, i), j, q - j)
            below = where(value <= load_first(row(bounds, 0), j, q - j), 1.0, 0.0)
            above = where(value >= load_first(row(bounds, 1), j, q - j), 1.0, 0.0)
            store_first(less, j, load_first(less, j, q - j) + below, q - j)
            store_first(greater, j, load_first(greater, j, q - j) + above, q - j)
            score = value * sign if sign else magnitude(value)
            best = where(first_lanes(q - j) & (score > best), score, best)
        store(lanes, 0, best)
        for lane in range(LANES):
            largest[i] = max(largest[i], lanes[lane])
