"""Statistics along a named dimension of a DataArray, lazy where it is backed by Dask."""

from fastfit.xarray.eofs import pca
from fastfit.xarray.multiple import detrend, ols
from fastfit.xarray.pairs import fit

__all__ = ["detrend", "fit", "ols", "pca"]
