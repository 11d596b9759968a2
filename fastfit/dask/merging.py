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


def merged_tiles(states: da.Array, axes: tuple[int, ...]) -> da.Array:
    """The merged state of each tile of the batch; the summed axes remain, with length 1."""
    name = f"merge-{tokenize(states.name, axes)}"
    levels: dict[tuple[int, ...], list[Any]] = {}
    for place in np.ndindex(states.numblocks):
        tile = tuple(0 if k in axes else at for k, at in enumerate(place))
        levels.setdefault(tile, []).append((states.name, *place))
    tasks: dict[Any, Any] = {}
    for tile, level in levels.items():
        while len(level) > _FAN_IN:
            parts = [level[some] for some in split(len(level), _FAN_IN)]
            level = [(f"partial-{name}", len(tasks) + k) for k in range(len(parts))]
            tasks.update({key: (_summed, part) for key, part in zip(level, parts, strict=True)})
        tasks[name, *tile] = (_summed, level)
    graph = HighLevelGraph.from_collections(name, tasks, [states])
    chunks = [(1,) * (1 if k in axes else count) for k, count in enumerate(states.numblocks)]
    return da.Array(graph, name, chunks, meta=states._meta)


def delayed_state(states: da.Array, axes: tuple[int, ...] | None = None) -> Delayed:
    """One state from those of all blocks, by default of a table's rows and columns."""
    axes = axes or tuple(range(states.ndim))[-2:]
    tiles = merged_tiles(states, axes)
    grid = tuple(count for k, count in enumerate(tiles.numblocks) if k not in axes)
    name, keys = f"whole-{tiles.name}", [(tiles.name, *at) for at in np.ndindex(tiles.numblocks)]
    task: Any = partial(assembled, grid=grid), keys
    graph = HighLevelGraph.from_collections(name, {name: task}, [tiles])
    # Steps on one block are joined all the same; this second fusion would add an alias to each.
    with dask.config.set({"optimization.fuse.active": False}):
        return Delayed(name, dict(states.__dask_optimize__(graph, [name])))


def delayed_sum(terms: list[Delayed]) -> Delayed:
    """Of large terms, few of which should wait at a time."""
    while len(terms) > 1:
        terms = [delayed(reduce)(add, terms[some]) for some in split(len(terms), 4)]
    return terms[0]


def _summed(states: list[np.ndarray]) -> np.ndarray:
    with use(threads=1):
        return boxed(reduce(add, [state.item() for state in states]), states[0].ndim)
