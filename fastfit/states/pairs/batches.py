"""The lines of a batch: each member is a series. A single series is a batch of one."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fastfit.backends import Kernels, parallel_feed, select
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Chunk, Place, Source
from fastfit.inputs.tiling import compact, expanded
from fastfit.kernels.constants import COUNT, LINE_FIELDS
from fastfit.states.pairs.coordinates import Block, Converted, Coordinates, FitOptions
from fastfit.states.pairs.series import fold_series
from fastfit.states.pairs.state import PairState
from fastfit.typing import Floats

# Pairs in a chunk. With fewer, threads wait for the GIL; with more, copies take too much memory.
SHORT_CHUNK, LONG_CHUNK = 1 << 18, 1 << 20
STRIP = 512  # series that a chunk should hold when they lie side by side in memory
SHEET = 1 << 12  # values that are worth a call of a kernel


@dataclass
class BatchTask:
    """Some rows of some members."""

    chunk: Chunk
    kernels: Kernels
    table: Floats

    def accumulate(self, options: FitOptions) -> PairState:
        given = [column for column in (*self.chunk.columns, self.chunk.weights) if column]
        if self.table.shape[1] == 1 and all(map(_is_bare, given)):
            arrays = [column.values.reshape(-1) for column in given]
            if state := fold_series(arrays, options, self.kernels):
                return PairState(state.table[:, None])
        return Coordinates(self, options).accumulate()

    def blocks(self) -> list[Block]:
        return [Block(self.chunk)]

    def sum(self, convert: Callable[[Block], Converted]) -> int:
        shape, table = self.chunk.shape, self.table
        skip_nan = self.chunk.source.nan_policy == "omit"
        # Batch axes that do not chain in memory make sheets, which are read where they lie.
        sheets = math.prod(shape[:-2]) if math.prod(shape[-2:]) >= SHEET else 1
        series = table.shape[1] // max(sheets, 1)

        def in_sheets(values: np.ndarray) -> np.ndarray:
            return expanded(values, shape).reshape(sheets, series, shape[-1])

        x, y, w = convert(Block(self.chunk))
        x, y, w = in_sheets(x), in_sheets(y), None if w is None else in_sheets(w)
        across = _lies_across(x, y)
        kernel = self.kernels.fold_across if across else self.kernels.fold_along
        x, y, w = readable(x, across), readable(y, across), w if w is None else readable(w, across)
        table[COUNT] = status = 0
        for k in range(sheets):
            lines = table[:, k * series : (k + 1) * series]
            status |= kernel(x[k], y[k], None if w is None else w[k], skip_nan, lines)
        return status


def fold_batch(source: Source, summed: int, options: FitOptions) -> PairState:
    """The state of each series, which spans the last `summed` axes: those of the tasks, joined."""
    if summed == len(source.shape) > 1 and source.axes:
        with suppress(ValueError):  # whole arrays that are contiguous are one plain series
            users, size = np.argsort(source.axes), math.prod(source.shape)
            source = source.map(lambda a: a.transpose(users).reshape(size, copy=False), (size,))
            summed = 1
    batch, count = source.batch, math.prod(source.batch)
    kept = batch[: len(batch) + 1 - summed]
    source, order = _in_memory_order(source)
    total, kernels = PairState(np.empty((LINE_FIELDS, count))), select(count * source.n)
    table = total.table

    def accumulate(place: Place) -> tuple[Place, PairState]:
        own = table[:, place.flat]  # the first rows of its members are summed in place
        own = np.empty(own.shape) if place.rows.start else own
        return place, BatchTask(source.chunk(place), kernels, own).accumulate(options)

    def merge(done: tuple[Place, PairState]) -> None:
        nonlocal total
        (_, members, rows), state = done
        if rows.start and state.shape == total.shape:
            total = total.merge(state)
        else:
            state = total.members(members).merge(state) if rows.start else state
            total = total.with_members(members, state)

    parallel_feed(accumulate, _places(source), merge)
    if len(batch) == 1 == summed:
        return total
    back = [1 + order.index(k) for k in (*range(len(kept), len(batch)), *range(len(kept)))]
    total = total.reshaped(tuple([batch[k] for k in order])).map(lambda a: a.transpose(0, *back))
    if summed == 1:
        return total
    return total.reshaped((math.prod(batch[len(kept) :]), *kept)).collapsed()


def _is_bare(column: Column) -> bool:
    return column.masked is None and column.nulls is None and column.low is None


def _in_memory_order(source: Source) -> tuple[Source, list[int]]:
    """With the batch axes sorted by their strides, and as one axis if they chain."""
    order = list(range(len(source.batch)))
    if len(order) < 2:
        return source, order
    arrays = (column.values for column in source.columns[::-1] if isinstance(column, Column))
    strides = max(arrays, key=lambda values: compact(values).size).strides
    order.sort(key=lambda k: -abs(strides[k]))
    shape = tuple([source.shape[k] for k in (*order, -1)])
    source = source.map(lambda array: array.transpose(*order, -1), shape)
    with suppress(ValueError):
        flat = math.prod(source.batch), source.n
        source = source.map(lambda array: array.reshape(flat, copy=False), flat)
    return source, order


def _places(source: Source) -> list[Place]:
    """Enough chunks to share out, each in a shape that reads well."""
    size = min(max(math.prod(source.shape) // 16, SHORT_CHUNK), LONG_CHUNK)
    x, y = source.columns
    across = isinstance(x, Column) and isinstance(y, Column) and _lies_across(x.values, y.values)
    rows = max(1, min(source.n, size // min(source.shape[-2], STRIP) if across else size))
    return source.places(size // rows, rows, 16 if rows > 256 else 1)


def _lies_across(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether neighbours in memory belong to different series, in arrays (..., series, pairs)."""
    if y.ndim < 2 or y.shape[-2] < 2:
        return False
    series, pairs = (y if y.strides[-2] else x).strides[-2:]
    return 0 < abs(series) < abs(pairs)


def readable(values: np.ndarray, across: bool = False) -> np.ndarray:
    """As a kernel takes it: the last axis is contiguous or, across series, may repeat a value."""
    values = values.swapaxes(-1, -2) if across else values
    stride = values.strides[-1]
    if stride == values.itemsize or values.shape[-1] < 2 or (across and not stride):
        return values
    return expanded(np.ascontiguousarray(compact(values) if stride else values), values.shape)
