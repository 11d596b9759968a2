"""Reduce a table to its sums: tasks, and a second look at data that need one."""

import math
from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import numpy as np

from fastfit.backends import Kernels, parallel_fold, parallel_map, select, split
from fastfit.doubled import two_sum
from fastfit.inputs.labels import Codes, join_labels
from fastfit.inputs.rows import Chunk, Table
from fastfit.inputs.tiling import Tile, tiles
from fastfit.kernels.constants import (
    INTEGERS,
    OMIT,
    PANEL_ROWS,
    padded,
)
from fastfit.states.scatter_chunks import Source, grouping_of, pair_sums, reduced, rescaled
from fastfit.states.scatter_sums import (
    STREAM_RESOLUTION,
    Sums,
    check_size,
    concatenated,
    merged,
    resolves,
)

Value = TypeVar("Value")

_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 21  # values


def kernels_for(table: Table) -> Kernels:
    return select(math.prod(table.batch) * table.n * table.p)


def summarise(table: Table, *, pooled: bool = False, resolution: float = STREAM_RESOLUTION) -> Sums:
    """The sums of all members: products if they resolve the data, else factors (a second pass)."""
    sums = read_sums(table, pooled=pooled)
    if resolves(sums.matrices, resolution):
        return sums
    return read_sums(table, pooled=pooled, factored=True)


def read_sums(table: Table, *, factored: bool = False, pooled: bool = False) -> Sums:
    """One pass over all members. Groups without any row are left out."""
    kernels, members = kernels_for(table), math.prod(table.batch)
    many = table.labels is not None and not pooled and members * table.n * table.p**2 > 1 << 24
    check_size(members, table.labels.estimate() if table.labels and many else 1, table.p)
    sums = concatenated(
        map_blocks(table, lambda block, _: read_block(block, kernels, factored, pooled))
    )
    if sums.groups is not None and not (present := sums.counts.any(axis=0)).all():
        return sums.picked(groups=present)
    return sums


def _task_rows(table: Table) -> int:
    """Enough rows to outweigh a merge; few enough to share out, and to convert in the cache."""
    if table.is_pair:
        return _LONG_TASK // 4
    in_place = table.lies_apart or (table.is_bare and not table.batch)
    width = max(table.p, 2) if table.p <= 4 and in_place else padded(table.p)
    values = math.prod(table.batch) * (table.n + table.p * bool(table.batch)) * width
    longest = _LONG_TASK if table.is_direct or in_place else _LONG_TASK // 4
    if in_place and table.labels is None and values > 8 * longest:
        longest = min(values // 8 + PANEL_ROWS * width, 4 * longest)
    return max(min(max(values // 4, _SHORT_TASK), longest) // width, min(8 * width, 4096))


def map_blocks(table: Table, task: Callable[[Table, slice], Value]) -> list[Value]:
    """task(block, its members in the flat batch), for blocks of the batch.

    Blocks of short members run in parallel. A long member is a block of its own, and
    `read_block` shares out its rows.
    """
    members = math.prod(table.batch)
    if members <= 1:
        return [task(table, slice(0, members))]

    def run(tile: Tile) -> Value:
        return task(table.members(tile.part), tile.flat)

    rows = _task_rows(table)
    blocks = list(tiles(table.batch, 1 + rows // (table.n + table.p)))
    return parallel_map(run, blocks) if table.n <= rows else list(map(run, blocks))


def read_block(
    table: Table, kernels: Kernels, factored: bool = False, pooled: bool = False
) -> Sums:
    """The sums of a block of `map_blocks`."""

    def task(rows: slice) -> Sums:
        return _read_rows(table, rows, kernels, factored, pooled)

    if (
        table.n <= PANEL_ROWS
        or math.prod(table.batch) > 1
        or table.n <= (most := _task_rows(table))
    ):
        return task(slice(0, table.n))
    return parallel_fold(task, split(table.n, most, PANEL_ROWS), merged)


def _codes(table: Table, rows: slice, kernels: Kernels) -> Codes | None:
    return None if table.labels is None else table.labels.encode(rows, kernels)


def _read_rows(table: Table, rows: slice, kernels: Kernels, factored: bool, pooled: bool) -> Sums:
    """From the values where they lie if that is possible and good enough, else from copies."""
    if (source := _in_place(table, rows)) is None:
        return _read_copies(table, rows, kernels, factored, pooled)
    sums, sound = reduced(source, _codes(table, rows, kernels), kernels, factored, pooled)
    if sound and table.needs_anchor(sums.means[:, :, 0]) is None:
        return sums
    most, first = (
        max(_LONG_TASK // 4 // (max(len(sums.means), 1) * table.p), 8 * table.p),
        rows.start,
    )
    parts = (slice(first + own.start, first + own.stop) for own in split(rows.stop - first, most))
    return reduce(merged, (_read_copies(table, part, kernels, factored, pooled) for part in parts))


def _in_place(table: Table, rows: slice) -> Source | None:
    omit = OMIT * (table.nan_policy == "omit")
    if table.lies_apart:
        first = table.parts[0].values[rows]
        starts = np.array([part.values.ctypes.data for part in table.parts], np.int64)
        columns = Chunk(np.broadcast_to(first, (1, len(first), table.p)))
        return Source(columns, 0, starts - starts[0])
    if not table.is_bare:
        return None
    x = table.cut(table.parts[0], rows).values
    return Source(Chunk(x), omit) if table.is_direct else Source(Chunk(x.view(float)), INTEGERS)


def _read_copies(table: Table, rows: slice, kernels: Kernels, factored: bool, pooled: bool) -> Sums:
    chunk, codes = table.read(rows), _codes(table, rows, kernels)
    if table.is_pair and (pair := pair_sums(chunk, kernels, factored, pooled)):
        return pair

    def summed(chunk: Chunk) -> Sums:
        sums, sound = reduced(Source(chunk), codes, kernels, factored, pooled)
        if sound:
            return sums
        return rescaled(table, rows, chunk, grouping_of(codes, chunk), kernels, factored, pooled)

    sums = summed(chunk)
    if (rounded := table.needs_anchor(sums.means[:, :, 0])) is None:
        return sums
    # Float64 has rounded these columns: read them again, minus their group's rough mean.
    anchors = np.where(rounded, sums.means[:, :, 0], 0)
    by_row = anchors
    if codes is not None and sums.groups is not None:
        by_code = np.zeros((len(anchors), len(codes.labels) + 1, table.p))
        by_code[:, join_labels(codes.labels, sums.groups)[2]] = anchors
        by_row = by_code[:, codes.places()]
    sums = summed(Chunk(*table.values(rows, by_row)[:2], chunk.weights, chunk.counts))
    high, low = two_sum(anchors, sums.means[:, :, 0])
    return sums._replace(means=np.stack([high, low + sums.means[:, :, 1]], axis=2))
