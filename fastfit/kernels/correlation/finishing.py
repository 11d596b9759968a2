"""From the sums of pairs to r, a square of LANES by LANES pairs at a time."""

import numpy as np

from fastfit.kernels.constants import (
    DOUBTFUL,
    FIRST,
    MASS,
    MOST_SHIFT,
    PRESENT,
    REACH,
    SECOND,
    SHARED,
    SPREAD,
    R,
)
from fastfit.kernels.simd.compiling import inline, kernel, specialised, unrolled
from fastfit.kernels.simd.lanes import SQUARE, inner_row, store_turned
from fastfit.kernels.simd.memory import (
    advance,
    load,
    moved,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float2D, Float3D, FloatPtr, Vec
from fastfit.kernels.simd.vector import first_lanes, lane_bits, root, splat, where

SQUARES = 3 * SQUARE
AHEAD = 16  # pairs: the squares lie in too many rows for the CPU to foresee them


@inline
def _centred(sums: FloatPtr, apart: int, mass: int, reach: Vec) -> tuple[Vec, Vec]:
    """sum(w d) / sqrt(sum w), and 1 / sqrt(the centred squares): -1 if those cannot be trusted."""
    weight, second = load(sums, mass * apart), load(sums, SECOND * apart)
    offset = load(sums, FIRST * apart) / root(weight)
    squares = second - offset * offset
    doubtful = (second > MOST_SHIFT * squares) | (reach == np.inf) | (weight == np.inf)
    return offset, where(doubtful, -1.0, 1.0 / root(squares))


@inline
def _store_square(square: FloatPtr, out: Float3D, field: int, i: int, j: int, ahead: int) -> None:
    """The square that comes soon after lies so many bytes ahead."""
    for k in range(min(LANES, out.shape[1] - i)):
        to = advance(inner_row(out, field, i + k), j)
        prefetch(moved(to, ahead), LANES - 1)
        store_first(to, 0, load(square, k * LANES), out.shape[2] - j)


@specialised("gappy")
@inline
def _finish(
    x_totals: Float2D, y_totals: Float2D, products: Float2D, of_x: Float3D, of_y: Float3D,
    gappy: bool, same: bool, least: float, out: Float3D, mirror: Float3D,
) -> int:  # fmt: skip
    offsets, units, found, turned = stack(SQUARE), stack(SQUARE), stack(SQUARES), stack(SQUARE)
    doubts, last, apart = 0, of_y.shape[0] - 1, of_y.strides[0] >> 3
    for i in range(0, out.shape[1], LANES):
        x_reach = load(row(x_totals, REACH), i)
        a, u = _centred(advance(row(x_totals, 0), i), x_totals.strides[0] >> 3, MASS, x_reach)
        store(offsets, 0, a)
        store(units, 0, u)
        for j in range(i if same else 0, out.shape[2], LANES):
            y_reach, n = load(row(y_totals, REACH), j), load(row(y_totals, PRESENT), j)
            b, v = _centred(advance(row(y_totals, 0), j), y_totals.strides[0] >> 3, MASS, y_reach)
            for k in range(LANES if gappy else 0):
                sums = advance(inner_row(of_x, 0, j + k), i)
                for field in range(last + 1):
                    prefetch(moved(sums, AHEAD * of_x.strides[1]), field * apart + LANES - 1)
                a, u = _centred(sums, apart, last, x_reach)
                store(offsets, k * LANES, a)
                store(units, k * LANES, u)
            if gappy:
                store_turned(offsets, offsets, LANES)
                store_turned(units, units, LANES)
            for k in range(min(LANES, out.shape[1] - i)):
                a, u, weight = splat(offsets[k]), splat(units[k]), n
                if gappy:
                    a, u = load(offsets, k * LANES), load(units, k * LANES)
                    sums = advance(inner_row(of_y, 0, i + k), j)
                    for field in range(last + 1):
                        prefetch(sums, field * apart + AHEAD)
                    b, v = _centred(sums, apart, last, y_reach)
                    n, weight = load(sums, PRESENT * apart), load(sums, last * apart)
                prefetch(row(products, i + k), j + AHEAD)
                r = (load(row(products, i + k), j) - a * b) * (u * v)
                if same and i == j:
                    r = where(first_lanes(k + 1) & (r > 0.0), 1.0, r)
                r = where(r > 1.0, 1.0, where(r < -1.0, -1.0, r))
                r = where(n < least, np.nan, where((u < 0.0) | (v < 0.0), DOUBTFUL, r))
                doubts |= lane_bits((r == DOUBTFUL) & first_lanes(out.shape[2] - j))
                store(found, R * SQUARE + k * LANES, r)
                if gappy:
                    spread = where(n < least, np.nan, n / (n - 1.0) / (u * v) / weight)
                    store(found, SHARED * SQUARE + k * LANES, n)
                    store(found, SPREAD * SQUARE + k * LANES, spread)
            for field in range(out.shape[0]):
                square = advance(found, field * SQUARE)
                if mirror.shape[0]:
                    store_turned(turned, square, LANES)
                    if same and i == j:
                        for k in unrolled(LANES):
                            upper, lower = load(square, k * LANES), load(turned, k * LANES)
                            store(square, k * LANES, where(first_lanes(k), lower, upper))
                    else:
                        _store_square(turned, mirror, field, j, i, AHEAD * mirror.strides[1])
                _store_square(square, out, field, i, j, AHEAD * 8)
    return int(doubts != 0)


@kernel
def finish_pairs(
    x_totals: Float2D, y_totals: Float2D, products: Float2D, of_x: Float3D, of_y: Float3D,
    same: bool, least: float, out: Float3D, mirror: Float3D,
) -> int:  # fmt: skip
    """R of each pair from the sums of `sum_pairs` and, if those have gaps, SHARED and SPREAD.

    out: (1 or 3, p, q), with contiguous rows. r is NaN for fewer than `least` rows.
    mirror: gets the transposes, unless it has no fields. It is `out` if x is the `same` as y.
    Returns 1 if some r is DOUBTFUL.
    """
    gappy = of_y.shape[0] > 0
    return _finish(x_totals, y_totals, products, of_x, of_y, gappy, same, least, out, mirror)
