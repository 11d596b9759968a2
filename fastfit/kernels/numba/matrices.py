"""Kernels for matrices."""

from fastfit.kernels.numba.jacobi import decompose, orient
from fastfit.kernels.numba.products import project
from fastfit.kernels.numba.scattering import scatter
from fastfit.kernels.numba.tridiagonal import largest_eigenpairs

__all__ = ["decompose", "largest_eigenpairs", "orient", "project", "scatter"]
