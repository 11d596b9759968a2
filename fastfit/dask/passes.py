"""A further pass over an array, whose blocks Dask would otherwise hold from the one before.

`dask.graph_manipulation.bind` is meant for this, but does not look inside `Task` objects: a slice
of the array still keeps every block alive.
"""

from typing import Any

import dask
import dask.array as da
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import key_split


def blocks_after(array: da.Array, step: Delayed) -> list[Delayed]:
    """Its blocks in C order, made again by copies of their tasks once `step` is done."""
    with dask.config.set({"optimization.fuse.active": True}):  # it turns all tasks into objects
        blocks: list[Delayed] = list(array.to_delayed().flat)
    graph: dict[Any, Any] = dict(blocks[0].dask)
    if any("barrier" in key_split(key) for key in graph):  # a shuffle can be run only once
        return blocks
    token = tokenize(array.name, step.key)
    made = (key for key, node in graph.items() if not isinstance(node, DataNode))
    copies: dict[Any, Any] = {key: (f"{key_split(key)}-{token}", k) for k, key in enumerate(made)}
    tasks = {key: value for key, value in graph.items() if key not in copies}
    for old, new in copies.items():
        tasks[new] = graph[old].substitute(copies, key=new)
        if not any(key in copies for key in graph[old].dependencies):
            tasks[new] = Task(new, _first, graph[old], TaskRef(step.key))
    name = f"again-{token}"
    whole = HighLevelGraph.from_collections(name, tasks, [step])
    return [Delayed(copies.get(block.key, block.key), whole, layer=name) for block in blocks]


def _first(value: object, _: object) -> object:
    return value
