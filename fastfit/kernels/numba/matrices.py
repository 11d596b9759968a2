"""Kernels for matrices."""

from fastfit.kernels.numba.discriminating import discriminate
from fastfit.kernels.numba.jacobi import decompose, orient
from fastfit.kernels.numba.krylov import extend_basis
from fastfit.kernels.numba.merging import absorb, resolves
from fastfit.kernels.numba.posteriors import largest_places, softmax
from fastfit.kernels.numba.products import project
from fastfit.kernels.numba.reflecting import triangulate
from fastfit.kernels.numba.scattering import scatter
from fastfit.kernels.numba.short import scatter_short
from fastfit.kernels.numba.tridiagonal import largest_eigenpairs
from fastfit.kernels.numba.wide import wide_products
from fastfit.kernels.numba.within import scatter_within

__all__ = [
    "absorb",
    "decompose",
    "discriminate",
    "extend_basis",
    "largest_eigenpairs",
    "largest_places",
    "orient",
    "project",
    "resolves",
    "scatter",
    "scatter_short",
    "scatter_within",
    "softmax",
    "triangulate",
    "wide_products",
]
