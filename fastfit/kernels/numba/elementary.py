"""exp, log, sine and cosine of vectors, by Taylor series, good to a few roundings."""

import math
from collections.abc import Callable
from typing import Any

from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import (
    REALS,
    WORDS,
    Vec,
    call_llvm,
    multiply_add,
    operation,
    where,
)

BITS_OF_ONE = 0x3FF0000000000000
_BITS_OF_ROOT_OF_HALF = 0x3FE6A09E667F3BCD
_LOG_2 = math.log(2)
_LOG_2_HIGH, _LOG_2_LOW = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits

bits_of = operation(WORDS, (REALS,), lambda builder, value: builder.bitcast(value, WORDS.llvm))
from_bits = operation(REALS, (WORDS,), lambda builder, bits: builder.bitcast(bits, REALS.llvm))


def power_series(terms: list[float]) -> Callable[..., Any]:
    """The operation terms[0] + terms[1] x + ..."""

    def emit(builder: Any, x: Any) -> Any:
        value, *others = (REALS.llvm([term] * LANES) for term in reversed(terms))
        for term in others:
            value = call_llvm(builder, f"llvm.fmuladd.v{LANES}f64", REALS.llvm, value, x, term)
        return value

    return operation(REALS, (REALS,), emit)


_exp_series = power_series([1 / math.factorial(k) for k in range(14)])
_log_series = power_series([2 / (2 * k + 1) for k in range(10)])
_sine_series = power_series([(-1) ** k / math.factorial(2 * k + 1) for k in range(8)])
_wide_sine_series = power_series([(-1) ** k / math.factorial(2 * k + 1) for k in range(11)])
_cosine_series = power_series([(-1) ** k / math.factorial(2 * k) for k in range(9)])


@inline
def vector_exp(x: Vec) -> Vec:
    """exp(max(x, -700)) for x up to 700, as 2^k exp(x - k log 2)."""
    x = where(x < -700.0, -700.0, x)
    shifted = multiply_add(x, 1 / _LOG_2, _ROUNDER)
    k = shifted - _ROUNDER
    rest = multiply_add(k, -_LOG_2_LOW, multiply_add(k, -_LOG_2_HIGH, x))
    return _exp_series(rest) * from_bits((bits_of(shifted) << 52) + BITS_OF_ONE)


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
    return multiply_add(z, _log_series(z * z), e * _LOG_2)


@inline
def vector_sine(x: Vec) -> Vec:
    """For |x| up to pi / 4."""
    return x * _sine_series(x * x)


@inline
def wide_sine(x: Vec) -> Vec:
    """For |x| up to pi / 2."""
    return x * _wide_sine_series(x * x)


@inline
def vector_cosine(x: Vec) -> Vec:
    """For |x| up to pi / 4."""
    return _cosine_series(x * x)
