"""Kernels for matrices."""

from typing import Protocol


class MatrixKernels(Protocol):
    pass
