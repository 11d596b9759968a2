"""The Monte Carlo kernels."""

from fastfit.kernels.numba.generator import philox
from fastfit.kernels.numba.normals import draw_normals
from fastfit.kernels.numba.resampling import resample_pairs, shuffle_products
from fastfit.kernels.numba.scores import grid_distances

__all__ = ["draw_normals", "grid_distances", "philox", "resample_pairs", "shuffle_products"]
