"""Tail probabilities of Student's t.

With a = dof / 2, q = t^2 / dof and y = q / (1 + q), both tails hold I(1 - y; a, 1/2). Every term
below is positive, so nothing cancels for any dof.
"""

import numpy as np

from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.elementary import faithful_log, vector_exp
from fastfit.kernels.simd.memory import load_first, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Vec
from fastfit.kernels.simd.vector import (
    lane_bits,
    magnitude,
    multiply_add,
    polynomial,
    root,
    splat,
    where,
)

STEPS = 30  # pairs of terms

_STIRLING = (-1 / 8, 1 / 192, -1 / 640, 17 / 14336, -31 / 18432, 691 / 180224)


@inline
def _inverse_beta(a: Vec) -> Vec:
    """1 / B(a, 1/2) = Gamma(a + 1/2) / (Gamma(a) sqrt pi), from Stirling's series beyond 16."""
    top = bottom = splat(1.0)
    for _ in range(16 if lane_bits(a < 16.0) else 0):
        low = a < 16.0
        top, bottom = where(low, top * a, top), where(low, bottom * (a + 0.5), bottom)
        a += where(low, 1.0, 0.0)
    r = 1.0 / a
    return top / bottom * root(a * (1 / np.pi)) * vector_exp(r * polynomial(r * r, _STIRLING))


@inline
def student_tail(t: Vec, dof: Vec, side: int) -> Vec:
    huge = magnitude(t) > 1e150  # t^2 must fit
    size = where(huge, 1e150, magnitude(t))
    a, q = 0.5 * dof, size * size / dof
    base = 1.0 + q
    y, log_base = q / base, faithful_log(base, 0.0) + (q - (base - 1.0)) / base
    if lane_bits(huge):
        log_base += where(huge, 2.0 * faithful_log(magnitude(t) / size, 0.0), 0.0)
    half = vector_exp(-0.5 * a * log_base)  # its square may be subnormal
    front = root(y) * _inverse_beta(a) * half

    # Near 0: 1 - 2 front F(a + 1/2, 1; 3/2; y), a power series.
    # Further out: front F(1/2, 1; a + 1; -1 / q) / (a y), by Gauss's continued fraction.
    series, top, bottom, unit = splat(1.0), splat(1.0), splat(0.0), 1.0 / (a + 1.0)
    z = unit * unit / q
    for m in range(STEPS, 0, -1):
        series = multiply_add((a + (2 * m - 0.5)) * (1 / (2 * m + 0.5)) * y, series, 1.0)
        series = multiply_add((a + (2 * m - 1.5)) * (1 / (2 * m - 0.5)) * y, series, 1.0)
        bottom = multiply_add((a + 2 * m) * unit, top, (m + 0.5) * z * (a + m) * bottom)
        top = multiply_add((a + (2 * m - 1)) * unit, bottom, m * z * (a + (m - 0.5)) * top)
    fraction = top / (top + 0.5 * unit / q * bottom)
    far = (size > 2.5) | (q > 0.5)
    both = where(far, front * fraction / (a * y) * half, 1.0 - 2.0 * front * half * series)
    both = where(magnitude(t) == np.inf, 0.0, both)
    if side:
        both = where(side * t < 0.0, 1.0 - 0.5 * both, 0.5 * both)
    return where((dof > 0.0) & (t == t), both, np.nan)


@kernel
def student_tails(t: Float1D, dof: Float1D, side: int, tails: Float1D) -> None:
    """The probability of Student's t above t (side 1), below it (-1), or beyond +-t (0).

    Arrays are 1-D, and `tails` may be `t`. A `dof` that is not positive gives NaN.
    """
    for i in range(0, t.shape[0], LANES):
        count = t.shape[0] - i
        found = student_tail(load_first(t, i, count), load_first(dof, i, count), side)
        store_first(tails, i, found, count)
