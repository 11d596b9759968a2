"""The modes of a field in a Dask array, by the steps of `fastfit.projection.eofs`."""

import dask.array as da
import numpy as np
from dask.array.core import slices_from_chunks
from dask.delayed import Delayed, delayed

from fastfit.dask import moments
from fastfit.dask.merging import delayed_sum
from fastfit.dask.passes import blocks_after
from fastfit.projection import eofs


def lazy_modes(
    values: da.Array, weights: np.ndarray | da.Array, k: int, wide: bool
) -> list[da.Array]:
    """The fields of `Modes` for values (steps, ...). Each block spans the shorter side."""
    steps, shape = len(values), weights.shape
    state = moments(np.arange(steps), values, nan_policy="omit")
    cells = delayed(eofs.cells_of)(state, weights, steps, k)
    whole = [0] if wide else range(1, values.ndim)
    if any(values.numblocks[axis] > 1 for axis in whole):
        values = values.rechunk([-1 if axis in whole else "auto" for axis in range(values.ndim)])
    places = [place[1:] for place in slices_from_chunks(values.chunks)]

    def columns(after: Delayed) -> list[Delayed]:
        blocks = zip(blocks_after(values, after), places, strict=True)
        return [delayed(eofs.columns)(block, cells, where, wide) for block, where in blocks]

    gram = delayed_sum([delayed(eofs.products)(part) for part in columns(cells)])
    mixes = delayed(eofs.leading)(gram, k)
    parts = [delayed(eofs.mixed)(part, mixes) for part in columns(mixes)]
    modes = delayed(eofs.modes)(parts, places, cells, gram, mixes, k, wide)
    shapes = (k, *shape), (steps, k), (k,), (k,), shape
    return [da.from_delayed(modes[field], own, float) for field, own in enumerate(shapes)]
