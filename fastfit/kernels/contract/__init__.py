"""The kernel contract: the only loops that exist twice, in Numba and in C.

A kernel is serial, releases the GIL, allocates nothing and fills buffers that its caller owns. It
checks nothing: its caller passes arrays of the stated shapes, aligned and in native byte order.
"Real" means float32 or float64; other arrays are float64 unless stated. The last axis of every
array is contiguous unless stated; the other strides are free, and may be zero or negative.
"""

from typing import Protocol

from fastfit.kernels.contract.curves import CurveKernels
from fastfit.kernels.contract.growth import GrowthKernels
from fastfit.kernels.contract.labels import LabelKernels
from fastfit.kernels.contract.matrices import MatrixKernels
from fastfit.kernels.contract.pairs import PairKernels
from fastfit.kernels.contract.random import RandomKernels
from fastfit.kernels.contract.regressions import RegressionKernels
from fastfit.kernels.contract.windows import WindowKernels


class Kernels(
    PairKernels,
    CurveKernels,
    WindowKernels,
    RegressionKernels,
    LabelKernels,
    MatrixKernels,
    RandomKernels,
    GrowthKernels,
    Protocol,
):
    """One backend, for one instruction set."""

    simd: str
