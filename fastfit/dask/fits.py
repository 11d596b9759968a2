"""The fields of a batch of fits as Dask arrays, which stay spread over the workers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit.dask.blocks import boxed
from fastfit.dask.layouts import pair_blocks
from fastfit.dask.merging import merged_tiles
from fastfit.states.moments import Moments


def lazy_fields(
    data: dict[str, Any],
    axes: tuple[int, ...],
    fit_data: Callable[..., Any],
    fit_state: Callable[[Moments], Any],
    empty: Moments | None,
    sample: dict[str, Any],
) -> dict[str, Any]:
    """The fields that `sample` has. Without an `empty` state, each series goes to one block."""
    blocks = pair_blocks(data, axes, "omit")  # there are no labels to miss
    if empty is None:
        blocks = blocks.unsplit(axes)
        fits = blocks.outcomes(fit_data)
    else:
        states = merged_tiles(blocks.states(empty), blocks.axes)
        fits = states.map_blocks(_finished, fit_state, meta=states._meta)
    chunks = tuple(cuts for k, cuts in enumerate(blocks.chunks) if k not in axes)
    return {  # a task for each field, so that p-values cost nothing unless they are asked for
        name: fits.map_blocks(
            _field,
            name,
            chunks=chunks,
            drop_axis=axes,
            meta=np.empty((0,) * len(chunks), np.asarray(value).dtype),
        )
        for name, value in sample.items()
    }


def _finished(state: Any, fit_state: Callable[[Moments], Any]) -> np.ndarray:
    return boxed(fit_state(state.item()), state.ndim)


def _field(fit: Any, name: str) -> np.ndarray:
    return np.array(getattr(fit.item(), name))
