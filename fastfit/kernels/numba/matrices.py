"""Kernels for matrices."""

from fastfit.kernels.numba.jacobi import decompose, orient
from fastfit.kernels.numba.panels import scatter
from fastfit.kernels.numba.products import project

__all__ = ["decompose", "orient", "project", "scatter"]
