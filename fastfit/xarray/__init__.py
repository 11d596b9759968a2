"""Statistics along a named dimension of a DataArray, lazy where it is backed by Dask."""

from fastfit.xarray.eofs import pca
from fastfit.xarray.pairs import fit

__all__ = ["fit", "pca"]
