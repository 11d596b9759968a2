"""What a trend leaves of each series of a DataArray."""

from collections.abc import Hashable
from functools import partial
from types import SimpleNamespace

import numpy as np
import xarray as xr

from fastfit.inputs.checks import whole_number
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.tiling import tiles
from fastfit.regression.lines import linregress
from fastfit.regression.polynomial import MOST_DEGREE, polyreg
from fastfit.states.scatter_state import quietly
from fastfit.typing import Data
from fastfit.xarray.layout import check_dimensions, layout_of

_BLOCK = 1 << 20  # values that outweigh the cost of a call


def detrend(y: xr.DataArray, dim: Hashable, degree: int = 1) -> xr.DataArray:
    """Subtract from each series along `dim` its least-squares polynomial in that coordinate.

    Parameters
    ----------
    y : DataArray
        Gaps stay gaps, and a series with no more than `degree` values becomes NaN. On Dask the
        result is lazy.
    dim : name
        Its coordinate holds numbers or dates, at any spacing; without one the steps are even.
    degree : int
        0 removes the mean, and 1 a line.

    Returns
    -------
    DataArray
        Laid out and named as y; float32 if y is, and otherwise float64.

    Examples
    --------
    >>> detrend(xr.DataArray([0, 4, 2], dims="t"), "t").values.round(6)
    array([-1.,  2., -1.])
    """
    check_dimensions(y, [dim], "y")
    degree = whole_number(degree, "degree", 0, min(MOST_DEGREE, y.sizes[dim] - 1))
    if y.dtype.kind not in "biuf":
        raise TypeError(f"y must hold real numbers, not {y.dtype}")
    layout = layout_of({"y": y, "x": y[dim]}, [dim], ["y", f"the coordinate {dim!r}"])
    dtype = np.float32 if y.dtype == np.float32 else np.float64
    work = partial(_detrended, layout.axes[0], degree, dtype)
    left = layout.fields(work, {"left": np.zeros(y.sizes[dim], dtype)})["left"]
    return y.copy(deep=False, data=np.moveaxis(left, -1, layout.axes[0])).drop_encoding()


@quietly
def _detrended(axis: int, degree: int, dtype: type, x: Data, y: Data) -> SimpleNamespace:
    """The added axis makes a batch, in which a series without a fit is NaN and no error."""
    steps, ys = as_column(x, "x", dates=True).map(np.ravel), as_column(y, "y").values[None]
    if degree == 1:  # a line takes a tenth of the time
        line = linregress(steps, ys, axis=axis + 1, nan_policy="omit")
        rest = np.asarray(line._residuals(steps, ys, None, dtype))[0]
        return SimpleNamespace(left=np.moveaxis(rest, axis, -1))
    ys = np.moveaxis(ys, axis + 1, -1)
    left: np.ndarray = np.empty_like(ys, dtype)
    for tile in tiles(ys.shape[:-1], max(_BLOCK // ys.shape[-1], 1)):  # their trends stay in cache
        top = np.fmax.reduce(ys[tile.part], -1, np.float64)
        part, known = Column(ys[tile.part]).reals(top[..., None]), ~np.isnan(top)
        part[known] -= polyreg(steps, part[known], degree, nan_policy="omit").predict(steps)
        left[tile.part] = part
    return SimpleNamespace(left=left[0])
