"""Merge the states of blocks in a tree.

Dask's own reduction makes twice the tasks, and a task costs more than a merge: 400 blocks of 5,000
rows take twice as long that way.
"""

from functools import partial, reduce
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph

from fastfit.backends import split, use
from fastfit.dask.blocks import boxed
from fastfit.dask.tiles import assembled

_FAN_IN = 16  # states that one task merges


def merged_tiles(states: Any, axes: tuple[int, ...]) -> da.Array:
    """The merged state of each tile of the batch; the summed axes remain, with length 1."""
    name, tasks, grid = _tree(states, axes)
    graph = HighLevelGraph.from_collections(name, tasks, [states])
    return da.Array(graph, name, [(1,) * count for count in grid], meta=states._meta)


def delayed_state(states: Any, axes: tuple[int, ...] = (0,)) -> Delayed:
    """One state from those of all blocks."""
    name, tasks, grid = _tree(states, axes)
    tiles: list[Any] = [(name, *place) for place in np.ndindex(grid)]
    if len(tiles) == 1:  # its last merge needs no task of its own
        tiles = [tasks.pop(tiles[0])]
    tasks[name] = (partial(_whole, grid, axes), tiles)
    graph = HighLevelGraph.from_collections(name, tasks, [states])
    # Steps on one block are joined all the same; this second fusion would add an alias to each.
    with dask.config.set({"optimization.fuse.active": False}):
        tasks = dict(states.__dask_optimize__(graph, [name]))
    return Delayed(name, tasks)


def delayed_sum(terms: list[Delayed]) -> Delayed:
    """Of large terms, few of which should wait at a time."""
    while len(terms) > 1:
        terms = [delayed(reduce)(add, terms[some]) for some in split(len(terms), 4)]
    return terms[0]


def _tree(states: da.Array, axes: tuple[int, ...]) -> tuple[str, dict[Any, Any], tuple[int, ...]]:
    """A name, the tasks that give each tile's state under it, and the grid of tiles."""
    name, blocks = f"merge-{tokenize(states.name, axes)}", states.numblocks
    grid = tuple(1 if k in axes else count for k, count in enumerate(blocks))
    keys: dict[tuple[int, ...], list[Any]] = {tile: [] for tile in np.ndindex(grid)}
    for place in np.ndindex(blocks):
        tile = tuple(0 if k in axes else at for k, at in enumerate(place))
        keys[tile].append((states.name, *place))
    tasks: dict[Any, Any] = {}
    for tile, level in keys.items():
        while len(level) > _FAN_IN:
            parts = [level[some] for some in split(len(level), _FAN_IN)]
            level = [(f"partial-{name}", len(tasks) + k) for k in range(len(parts))]
            tasks.update({key: (_summed, part) for key, part in zip(level, parts, strict=True)})
        tasks[name, *tile] = (_summed, level)
    return name, tasks, grid


def _summed(states: list[np.ndarray]) -> np.ndarray:
    with use(threads=1):
        return boxed(reduce(add, [state.item() for state in states]), states[0].ndim)


def _whole(grid: tuple[int, ...], axes: tuple[int, ...], tiles: list[np.ndarray]) -> object:
    return assembled(np.reshape(tiles, grid).squeeze(axes))
