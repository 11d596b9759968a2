"""Range: a state counts each column in a unit that is a power of two, which costs no digit."""

import numpy as np

from fastfit.kernels.simd.compiling import inline
from fastfit.kernels.simd.types import Vec
from fastfit.kernels.simd.vector import bits_of, from_bits, where

LEAST_UNIT = 2.0**-1022


@inline
def unit_of(peak: Vec) -> Vec:
    """The power of two at or below `peak`, kept where its reciprocal is a normal number too."""
    unit = from_bits(bits_of(peak) & 0x7FF0000000000000)
    return where(unit < LEAST_UNIT, LEAST_UNIT, where(unit > 2.0**1022, 2.0**1022, unit))


@inline
def in_units(value: float, times: float, over: float) -> float:
    """value * times / over, also where float64 cannot hold the ratio of the two units."""
    ratio = times / over
    return value * ratio if 0.0 < ratio < np.inf else value * times / over
