"""A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
the dot product of Ogita, Rump and Oishi (2005)."""

from fastfit.kernels.simd.compiling import inline
from fastfit.kernels.simd.memory import load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Vec
from fastfit.kernels.simd.vector import multiply_add, rounded_once

PAIR = 2 * LANES
DoubleDouble = tuple[Vec, Vec]


@inline
def sum_error(a: Vec, b: Vec, total: Vec) -> Vec:
    """What rounding took from total = a + b (Knuth's two-sum)."""
    part = total - a
    return (a - (total - part)) + (b - part)


@inline
def two_sum(a: Vec, b: Vec) -> DoubleDouble:
    return a + b, sum_error(a, b, a + b)


@inline
def dd_add(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high = a[0] + b[0]
    return high, a[1] + (b[1] + sum_error(a[0], b[0], high))


@inline
def dd_multiply(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high = a[0] * b[0]
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], rounded_once(a[0], b[0], -high)))


@inline
def load_dd(place: FloatPtr, index: int) -> DoubleDouble:
    return load(place, index * PAIR), load(place, index * PAIR + LANES)


@inline
def store_dd(place: FloatPtr, index: int, value: DoubleDouble) -> None:
    store(place, index * PAIR, value[0])
    store(place, index * PAIR + LANES, value[1])
