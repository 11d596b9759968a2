"""Put the states of a batch's tiles side by side. No sum changes."""

from copy import copy
from functools import reduce
from typing import Any

import numpy as np

from fastfit.inputs.labels import join_labels
from fastfit.states.moments import Moments
from fastfit.states.pairs import PairState
from fastfit.states.scatter import Contents
from fastfit.states.scatter_sums import Sums


def assembled(tiles: np.ndarray, summed: tuple[int, ...]) -> Any:
    """The state of the whole batch, from an array of states that has length 1 along `summed`."""
    tiles = tiles.squeeze(summed)
    state = copy(tiles.flat[0])
    if tiles.size > 1 and isinstance(state, Moments):
        state._state = _joined_lines([t._state for t in tiles.flat], tiles.shape)
    elif tiles.size > 1:
        state._contents = _joined_contents([t._contents for t in tiles.flat], tiles.shape)
    return state


def _joined_lines(tiles: list[PairState], grid: tuple[int, ...]) -> PairState:
    table = _block([tile.table for tile in tiles], grid)
    if all(tile.exponents is None for tile in tiles):
        return PairState(table, kinds=tiles[0].kinds)
    return PairState(
        table, _block([tile.all_exponents() for tile in tiles], grid), kinds=tiles[0].kinds
    )


def _joined_contents(tiles: list[Contents], grid: tuple[int, ...]) -> Contents:
    factored = any(tile.state.factored for tile in tiles)
    parts = [tile.state.as_factors() if factored else tile.state for tile in tiles]
    labels = [part.groups for part in parts if part.groups is not None]
    groups = reduce(lambda a, b: join_labels(a, b)[0], labels) if labels else None
    owners = _block([np.full(tile.batch, k) for k, tile in enumerate(tiles)], grid)
    members = np.argsort(owners, axis=None, kind="stable")  # tile by tile, each in its own order
    shape, p = (owners.size, 1 if groups is None else len(groups)), tiles[0].p
    arrays: list[Any] = [np.zeros(shape + tail) for tail in [(), (), (2, p), (p, p)]]
    exponents, start = np.zeros((*shape, p), np.int32), 0
    for part in parts:
        places = [0] if groups is None else join_labels(groups, part.groups)[2]  # type: ignore[arg-type]
        index = members[start : start + len(part.counts), None], places
        for whole, own in zip([*arrays, exponents], part[:5], strict=True):
            whole[index] = 0 if own is None else own
        start += len(part.counts)
    counts, weights, means, matrices = arrays
    scales = exponents if exponents.any() else None
    return Contents(Sums(counts, weights, means, matrices, scales, factored, groups), owners.shape)


def _block(arrays: list[np.ndarray], grid: tuple[int, ...]) -> np.ndarray:
    """Arrays in the flat order of a grid, joined along their last axes."""
    nested = np.fromiter(arrays, object, len(arrays)).reshape(grid).tolist()
    return np.ascontiguousarray(np.block(nested))
