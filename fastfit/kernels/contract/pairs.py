"""Kernels for pairs."""

from typing import Protocol


class PairKernels(Protocol):
    pass
