"""Windows along the series of a batch, in any memory order."""

import math
from typing import NamedTuple

import numpy as np

from fastfit.backends import parallel_map
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import compact, tiles
from fastfit.regression.rolling.runs import MOST_CORE_RUNS, TASK, Cut
from fastfit.regression.rolling.sweep import Sweep, WindowOptions
from fastfit.regression.rolling.values import Pairs, is_readable
from fastfit.typing import Floats

_SIDE_BY_SIDE = 256  # series of a task, where memory runs across them: 2 KB of each row


class Members(NamedTuple):
    """Some series of a batch. A position is a row."""

    source: Source
    members: tuple[slice, ...]
    flat: slice
    out: Floats  # (fields, series, rows)
    is_view: bool

    def read(self, positions: slice) -> Pairs:
        chunk = self.source.chunk(Place(self.members, self.flat, positions))
        return tuple([c.map(lambda a: a.reshape(-1, a.shape[-1])) for c in chunk.columns])

    def rows_at(self, positions: slice) -> slice:
        return positions


def roll_batch(source: Source, options: WindowOptions) -> Floats:
    """The fields, (fields, *the user's shape). They lie in memory as the larger of x and y does."""
    assert source.axes is not None
    strides, last = _strides(source), len(source.batch)
    order = (*sorted(range(last), key=lambda axis: -strides[axis]), last)
    axes = [source.axes[axis] for axis in order]
    if last > 1:  # so that neighbours in the batch are neighbours in memory
        source = source.map(lambda a: a.transpose(order), tuple(source.shape[k] for k in order))
    fields, series, n = len(options.request.formulas), math.prod(source.batch), source.n
    across = last > 0 and strides[order[-2]] < strides[last]
    out = np.empty((fields, n, series)).mT if across else np.empty((fields, series, n))
    if out.size:
        _fill(source, options, out, across)
    return out.reshape(fields, *source.shape).transpose(
        0, *[1 + axes.index(axis) for axis in range(last + 1)]
    )


def _fill(source: Source, options: WindowOptions, out: Floats, across: bool) -> None:
    _, series, n = out.shape
    cut = Cut.of(options.window, np.array([0, n]), series)
    width = max(TASK // n, _SIDE_BY_SIDE if across else 1)
    width = min(width, max(1, MOST_CORE_RUNS * cut.run // (cut.core or 1)), series)
    arrays = [column for column in source.columns if type(column) is Column]
    is_view = len(arrays) == 2 and all(map(is_readable, arrays))
    if len(arrays) < 2:
        width = series  # a frame is converted with all its columns
    sweeps = [
        Sweep(Members(source, part, flat, out[:, flat], is_view), cut, options)
        for part, flat in tiles(source.batch, width)
    ]
    chunks = cut.chunks(width)
    parallel_map(lambda task: task[0].fill(task[1]), [(s, c) for s in sweeps for c in chunks])


def _strides(source: Source) -> list[int]:
    """Of the one among x and y that holds more values. A frame's columns lie one after another."""
    arrays = [column.values for column in source.columns if type(column) is Column]
    if len(arrays) < 2 or not source.batch:
        return list(range(len(source.shape), 0, -1))
    return list(map(abs, max(arrays[::-1], key=lambda array: compact(array).size).strides))
