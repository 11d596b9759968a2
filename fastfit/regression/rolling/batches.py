"""Share out the series of a batch, in any memory order, and their positions."""

import math
import operator
from itertools import product

import numpy as np

from fastfit.backends import parallel_map, thread_count
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Source, Stored
from fastfit.inputs.tiling import Tile, compact, tiles
from fastfit.regression.rolling.runs import MOST_CORE_RUNS, TASK, Cut
from fastfit.regression.rolling.sweep import Sweep, WindowOptions
from fastfit.regression.rolling.timeline import Timeline
from fastfit.typing import Floats, Integers

_SIDE_BY_SIDE = 256  # series of a task, where memory runs across them: 2 KB of each row


def laid_out(source: Source, axis: int, fields: int) -> tuple[Source, Floats, Floats]:
    """The source column by column, and room for its fields, which lie as its largest column does.

    That room comes as (fields, series, rows), and as (fields, *the user's shape).
    """
    columns, last = list[Stored](), len(source.batch)
    for column, width in zip(source.columns, source.widths, strict=True):
        if type(column) is Column and len(column.shape) > last + 1:
            columns += [column.map(operator.itemgetter((..., j))) for j in range(width)]
        else:
            columns.append(column)
    source = source._replace(columns=tuple(columns))
    strides, axes = _strides(source), list(range(last))
    order = (*sorted(axes, key=lambda k: -strides[k]), last)
    if last > 1:  # so that neighbours in the batch are neighbours in memory
        source = source.map(lambda a: a.transpose(order), tuple(source.shape[k] for k in order))
    series, n = math.prod(source.batch), source.n
    across = last > 0 and strides[order[-2]] < strides[last]
    out = np.empty((fields, n, series)).mT if across else np.empty((fields, series, n))
    axes.insert(last + 1 + axis, last)
    turn = [1 + order.index(k) for k in axes]
    return source, out, out.reshape(fields, *source.shape).transpose(0, *turn)


def fill(
    source: Source,
    options: WindowOptions,
    out: Floats,
    bounds: Integers,
    order: np.ndarray | None = None,
) -> None:
    """Write the fields (fields, series, rows) at the positions that `bounds` and `order` give."""
    timeline, series = Timeline(options.windows, bounds, order, options.kernels), out.shape[1]
    if options.is_plain_line:
        cut = Cut.for_lines(timeline.longest(), bounds, series)
    else:
        cut = Cut.for_fits(timeline.longest(), bounds, len(source.columns), options.windows)
    width = max(TASK // source.n, _SIDE_BY_SIDE if out.strides[1] < out.strides[2] else 1)
    width = min(width, max(1, MOST_CORE_RUNS * cut.run // (cut.core or 1)), series)
    if not all(type(column) is Column for column in source.columns):
        width = series  # a frame is converted with all its columns
    tasks = list(product(tiles(source.batch, width), cut.chunks(width)))
    few = len(tasks) == 1 or len(tasks) < thread_count()  # then the threads share each task

    def run(task: tuple[Tile, slice]) -> None:
        (part, flat), positions = task
        shape = np.broadcast_to(0, source.shape)[part].shape if width < series else None
        members = source.map(operator.itemgetter(part), shape) if shape else source
        Sweep(members, out[:, flat], timeline, cut, options, few).fill(positions)

    list(map(run, tasks)) if few else parallel_map(run, tasks)


def _strides(source: Source) -> list[int]:
    """Of the column that holds the most values. A frame's columns lie one after another."""
    arrays = [column.values for column in source.columns if type(column) is Column]
    if len(arrays) < len(source.columns) or not source.batch:
        return list(range(len(source.shape), 0, -1))
    return list(map(abs, max(arrays[::-1], key=lambda array: compact(array).size).strides))
