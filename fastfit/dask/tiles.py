"""Put the states of a batch's tiles side by side. No sum changes."""

from copy import copy

import numpy as np

from fastfit.states.moments import Moments
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_state import concatenated


def assembled(tiles: np.ndarray) -> Moments | Scatter:
    """The state of the whole batch, from an array of states with the batch's axes."""
    whole: Moments | Scatter = copy(tiles.flat[0])
    if tiles.size == 1:
        return whole
    if isinstance(whole, Moments):
        states = [tile._state for tile in tiles.flat]
        table, exponents = _block([state.table for state in states], tiles.shape), None
        if any(state.exponents is not None for state in states):
            exponents = _block([state.all_exponents() for state in states], tiles.shape)
        whole._state = whole._state._replace(table=table, exponents=exponents)
    else:
        held = [tile._contents for tile in tiles.flat]
        owners = _block([np.full(one.batch, k) for k, one in enumerate(held)], tiles.shape)
        places = np.argsort(owners, axis=None, kind="stable")  # of the members, tile by tile
        state = concatenated([one.state for one in held]).picked(np.argsort(places))
        gaps = frozenset[str]() if state.counts.any() else held[0].gaps
        whole._contents = held[0]._replace(state=state, batch=owners.shape, gaps=gaps)
    return whole


def _block(arrays: list[np.ndarray], grid: tuple[int, ...]) -> np.ndarray:
    """Arrays in the flat order of a grid, joined along their last axes."""
    nested = np.fromiter(arrays, object, len(arrays)).reshape(grid).tolist()
    return np.ascontiguousarray(np.block(nested))
