"""Kernels for random."""

from typing import Protocol


class RandomKernels(Protocol):
    pass
