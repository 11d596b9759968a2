"""The passes of scatter_pass.py, for a Table."""

import math
from collections.abc import Callable
from typing import TypeVar, cast

from fastfit.backends import Kernels, select
from fastfit.inputs.rows import Table
from fastfit.inputs.source import Source
from fastfit.states.scatter_pass import accumulate, map_members
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import NanPolicy

Value = TypeVar("Value")


def source_of(table: Table) -> Source:
    weights, counts = (c and c.map(lambda a: a[..., 0]) for c in (table.weights, table.frequencies))
    titles, shape = (table.title,) * len(table.parts), (*table.batch, table.n)
    policy = cast(NanPolicy, table.nan_policy)
    return Source(table.parts, shape, titles, table.names, weights, counts, table.labels, policy)


def kernels_for(table: Table) -> Kernels:
    return select(math.prod(table.batch) * table.n * table.p)


def map_blocks(table: Table, task: Callable[[Table, slice], Value]) -> list[Value]:
    return map_members(source_of(table), lambda at: task(table.members(at[0].members), at[0].flat))


def read_block(table: Table, kernels: Kernels, factored: bool = False) -> ScatterState:
    return accumulate(source_of(table), factored=factored)
