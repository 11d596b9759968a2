"""`linregress` for use inside your own `@numba.njit` functions, on fastfit's kernel."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from fastfit.kernels import constants as field
from fastfit.kernels.pairs.batches import fold_along
from fastfit.kernels.simd.compiling import inline
from fastfit.kernels.simd.memory import row, stack, view

_FIELDS = field.LINE_FIELDS


@numba.njit(nogil=True)
def linregress(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """(slope, intercept, rvalue) of two 1-D arrays of real numbers, as `fastfit.linregress` gives.

    Contiguous float arrays are read in place. NaN spreads.
    """
    if x.ndim != 1 or y.ndim != 1 or x.size != y.size:
        raise ValueError("x and y must be 1-D arrays of the same length")
    (xs, x0), (ys, y0) = _floats(x), _floats(y)
    table = view(stack(_FIELDS), (_FIELDS, 1), (1, 1))
    ex = ey = 0
    if _fit(xs, ys, table) & field.SUSPECT:  # bring the values near 1, and their squares in range
        ex, ey = _peak_exponent(xs), _peak_exponent(ys)
        _fit(_scaled(xs, ex), _scaled(ys, ey), table)
    slope = math.ldexp(table[field.SLOPE, 0], ey - ex)
    intercept = math.ldexp(table[field.INTERCEPT, 0], ey)
    return slope, intercept + (y0 - slope * x0), table[field.RVALUE, 0]


@inline
def _fit(x: np.ndarray, y: np.ndarray, table: np.ndarray) -> int:
    table[field.COUNT, 0] = 0
    xs, ys = view(row(x, 0), (1, len(x)), (0, 1)), view(row(y, 0), (1, len(y)), (0, 1))
    return fold_along(xs, ys, None, False, table)


@numba.njit
def _peak_exponent(values: np.ndarray) -> int:
    peak = 0.0
    for value in values:
        peak = max(peak, abs(value))
    return math.frexp(peak)[1]


@numba.njit
def _scaled(values: np.ndarray, exponent: int) -> np.ndarray:
    return np.array([math.ldexp(float(value), -exponent) for value in values])


def _floats(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Contiguous floats, and the origin that was taken off before long integers were rounded."""
    raise NotImplementedError("only in compiled code")


@overload(_floats, strict=False)
def _floats_for(values: Any) -> Callable[[Any], Any]:
    if not isinstance(values, numba.types.Array) or not isinstance(
        values.dtype, numba.types.Float | numba.types.Integer | numba.types.Boolean
    ):
        raise numba.TypingError(f"x and y must be arrays of real numbers, not {values}")
    if isinstance(values.dtype, numba.types.Float):
        return lambda values: (np.ascontiguousarray(values), 0.0)
    if getattr(values.dtype, "bitwidth", 8) < 64:
        return lambda values: (values.astype(np.float64), 0.0)

    def from_least(values: Any) -> Any:
        least = values.min() if values.size else values.dtype.type(0)
        least = least >> 11 << 11  # which float64 holds exactly
        return (values - least).astype(np.uint64).astype(np.float64), float(least)

    return from_least
