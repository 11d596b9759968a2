"""Put the states of a batch's tiles side by side. No sum changes."""

from copy import copy

import numpy as np

from fastfit.states.moments import Moments
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_state import concatenated


def assembled(boxes: list[np.ndarray], grid: tuple[int, ...]) -> Moments | Scatter:
    """The state of the whole batch, from those in the flat order of a grid with its axes."""
    tiles = [box.item() for box in boxes]
    whole: Moments | Scatter = copy(tiles[0])
    if len(tiles) == 1:
        return whole
    if isinstance(whole, Moments):
        states = [tile._state for tile in tiles]
        table, exponents = _block([state.table for state in states], grid), None
        if any(state.exponents is not None for state in states):
            exponents = _block([state.all_exponents() for state in states], grid)
        whole._state = whole._state._replace(table=table, exponents=exponents)
    else:
        held = [tile._contents for tile in tiles]
        owners = _block([np.full(one.batch, k) for k, one in enumerate(held)], grid)
        places = np.argsort(owners, axis=None, kind="stable")  # of the members, tile by tile
        state = concatenated([one.state for one in held]).picked(np.argsort(places))
        gaps = frozenset[str]() if state.counts.any() else held[0].gaps
        whole._contents = held[0]._replace(state=state, batch=owners.shape, gaps=gaps)
    return whole


def _block(arrays: list[np.ndarray], grid: tuple[int, ...]) -> np.ndarray:
    """Arrays in the flat order of a grid, joined along their last axes."""
    nested = np.fromiter(arrays, object, len(arrays)).reshape(grid).tolist()
    return np.ascontiguousarray(np.block(nested))
