"""Statistics along a named dimension of a DataArray, lazy where it is backed by Dask."""

from fastfit.xarray.eofs import pca
from fastfit.xarray.multiple import ols
from fastfit.xarray.pairs import fit
from fastfit.xarray.trends import detrend

__all__ = ["detrend", "fit", "ols", "pca"]
