"""exp, log, sine and cosine of vectors, by Taylor series, good to a few roundings."""

import math

from fastfit.kernels.simd.compiling import inline
from fastfit.kernels.simd.types import Vec
from fastfit.kernels.simd.vector import bits_of, from_bits, multiply_add, polynomial, where

BITS_OF_ONE = 0x3FF0000000000000
_BITS_OF_ROOT_OF_HALF = 0x3FE6A09E667F3BCD
_LOG_2 = math.log(2)
_LOG_2_HIGH, _LOG_2_LOW = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits


_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(14))
_LOG_SERIES = tuple(2 / (2 * k + 1) for k in range(10))
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_WIDE_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11))
_EVEN_TERMS = (0.666666666666667, 0.28571428625975487, 0.18182889125261723, 0.14616449685043406)
_ODD_TERMS = (0.39999999999899505, 0.2222221113479508, 0.15331721600556042)
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(9))


@inline
def vector_exp(x: Vec) -> Vec:
    """exp(max(x, -700)) for x up to 700, as 2^k exp(x - k log 2)."""
    x = where(x < -700.0, -700.0, x)
    shifted = multiply_add(x, 1 / _LOG_2, _ROUNDER)
    k = shifted - _ROUNDER
    rest = multiply_add(k, -_LOG_2_LOW, multiply_add(k, -_LOG_2_HIGH, x))
    return polynomial(rest, _EXP_SERIES) * from_bits((bits_of(shifted) << 52) + BITS_OF_ONE)


@inline
def binary_parts(x: Vec) -> tuple[Vec, Vec]:
    """m and e of a positive, normal x = 2^e m, with m within sqrt 2 of 1."""
    biased = (bits_of(x) + (BITS_OF_ONE - _BITS_OF_ROOT_OF_HALF)) >> 52
    m = from_bits(bits_of(x) + BITS_OF_ONE - (biased << 52))
    return m, from_bits(biased | bits_of(2.0**52)) - (2.0**52 + 1023)


@inline
def vector_log(x: Vec) -> Vec:
    """For a positive, normal x = 2^e m: e log 2 + 2 atanh((m - 1) / (m + 1))."""
    m, e = binary_parts(x)
    z = (m - 1.0) / (m + 1.0)
    return multiply_add(z, polynomial(z * z, _LOG_SERIES), e * _LOG_2)


@inline
def faithful_log(x: Vec, exponent: float) -> Vec:
    """log(x 2^exponent) within an ulp, for a normal x = 2^e (1 + f), 1 + f within sqrt 2 of 1.

    With s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - s^2 P(s^2)); P is a Chebyshev fit.
    """
    m, e = binary_parts(x)
    f, e = m - 1.0, e + exponent
    s = f / (2.0 + f)
    z = s * s
    p = multiply_add(z, polynomial(z * z, _ODD_TERMS), polynomial(z * z, _EVEN_TERMS))
    low = multiply_add(s, multiply_add(z, p, -f), e * _LOG_2_LOW)
    return multiply_add(e, _LOG_2_HIGH, f + low)


@inline
def vector_sine(x: Vec) -> Vec:
    """For |x| up to pi / 4."""
    return x * polynomial(x * x, _SINE_SERIES)


@inline
def wide_sine(x: Vec) -> Vec:
    """For |x| up to pi / 2."""
    return x * polynomial(x * x, _WIDE_SINE_SERIES)


@inline
def vector_cosine(x: Vec) -> Vec:
    """For |x| up to pi / 4."""
    return polynomial(x * x, _COSINE_SERIES)
