"""Kernels for windows."""

from typing import Protocol


class WindowKernels(Protocol):
    pass
