"""The fields of a batch of fits as Dask arrays, which stay spread over the workers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from fastfit.dask.blocks import boxed, updated
from fastfit.dask.layouts import Arguments, pair_blocks
from fastfit.dask.merging import merged_tiles
from fastfit.states.moments import Moments


def lazy_fields(
    data: Arguments,
    axes: tuple[int, ...],
    fit: Callable[..., object],
    sample: dict[str, Any],
    by_state: tuple[Moments, Callable[[Moments], object]] | None,
) -> dict[str, da.Array]:
    """The fields that `sample` has for one series, whose axes come last.

    Each series goes to one block, unless `by_state` has an empty state and the fit of a full one.
    """
    blocks = pair_blocks(data, axes, "omit")  # there are no labels to miss
    if by_state is None:
        blocks = blocks.unsplit(axes)
        fits = blocks.outcomes(fit)
    else:
        states = merged_tiles(blocks.outcomes(partial(updated, by_state[0])), blocks.axes)
        fits = states.map_blocks(_finished, by_state[1], meta=states._meta)
    chunks = tuple(cuts for k, cuts in enumerate(blocks.chunks) if k not in axes)
    return {  # a task for each field, so that p-values cost nothing unless they are asked for
        name: fits.map_blocks(
            _field,
            name,
            chunks=chunks + np.shape(value),
            drop_axis=axes,
            new_axis=range(len(chunks), len(chunks) + np.ndim(value)),
            meta=np.empty((0,) * (len(chunks) + np.ndim(value)), np.asarray(value).dtype),
        )
        for name, value in sample.items()
    }


def _finished(state: np.ndarray, fit_state: Callable[[Moments], object]) -> np.ndarray:
    return boxed(fit_state(state.item()), state.ndim)


def _field(fit: np.ndarray, name: str) -> np.ndarray:
    return np.array(getattr(fit.item(), name))
