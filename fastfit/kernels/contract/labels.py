"""Kernels for labels."""

from typing import Protocol


class LabelKernels(Protocol):
    pass
