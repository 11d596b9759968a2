"""The Monte Carlo kernels."""

from fastfit.kernels.numba.generator import philox
from fastfit.kernels.numba.normals import draw_normals, fill_normals
from fastfit.kernels.numba.quadrature import expect_scores
from fastfit.kernels.numba.resampling import resample_pairs
from fastfit.kernels.numba.scores import score_fits
from fastfit.kernels.numba.seeding import mix_seed
from fastfit.kernels.numba.shuffling import count_tails, shuffle_products
from fastfit.kernels.numba.summaries import (
    centre_pairs,
    largest_magnitude,
    leave_each_out,
    rescale_values,
    tally_values,
)

__all__ = [
    "centre_pairs",
    "count_tails",
    "draw_normals",
    "expect_scores",
    "fill_normals",
    "largest_magnitude",
    "leave_each_out",
    "mix_seed",
    "philox",
    "resample_pairs",
    "rescale_values",
    "score_fits",
    "shuffle_products",
    "tally_values",
]
