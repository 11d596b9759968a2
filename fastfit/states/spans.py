"""A span is one thread's share of the pairs. It feeds them to the kernels chunk by chunk."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfit.backends import Kernels, split
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import CHUNK, compact, expanded, tiles
from fastfit.kernels import constants as field
from fastfit.states.coordinates import Chunk, Floats

Convert = Callable[[Chunk], Floats]

PIECE = 4 * CHUNK  # with shorter ones, threads spend their time waiting for the GIL
STRIP = 512  # series that a piece should hold when they lie side by side in memory


@dataclass
class Span(ABC):
    pairs: Pairs
    kernels: Kernels
    skip_nan: bool
    table: np.ndarray  # the lines of the span's series
    direct: bool  # whether the kernels can read the pairs without a copy
    keys: Callable[[], np.ndarray]  # for each series its label, or its flat place in the result

    @abstractmethod
    def chunks(self, whole: bool = False) -> Iterator[Chunk]:
        """The pairs in pieces whose copies stay in cache, or in one piece."""

    @abstractmethod
    def fold(self, convert: Convert, whole: bool = False) -> int:
        """Overwrite `table` with the lines of the converted pairs, and give the verdict."""


def lies_across(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether neighbours in memory belong to different series, in arrays (..., series, pairs)."""
    if y.ndim < 2 or y.shape[-2] < 2:
        return False
    series, pairs = map(abs, (y if y.strides[-2] else x).strides[-2:])
    return 0 < series < pairs


def tile_shape(pairs: Pairs, size: int) -> tuple[int, int]:
    """How many series, and how many pairs of each, make a piece of `size` that reads well."""
    *batch, length = pairs.shape
    side_by_side = min(batch[-1], STRIP) if lies_across(pairs.x.values, pairs.y.values) else 1
    rows = max(1, min(length, size // side_by_side))
    return size // rows, rows


class DenseSpan(Span):
    """Pairs of shape (*batch, pairs): a series is one place in the flattened batch."""

    def chunks(self, whole: bool = False) -> Iterator[Chunk]:
        size = PIECE if len(self.pairs.shape) == 2 else CHUNK  # more axes may mean a second copy
        if whole or self.pairs.y.values.size <= size:
            yield Chunk(self.pairs, slice(0, self.table.shape[1]))
            return
        series, length = tile_shape(self.pairs, size)
        for part, members in tiles(self.pairs.shape[:-1], series):
            for rows in split(self.pairs.shape[-1], length):
                yield Chunk(self.pairs.part((*part, rows)), members)

    def fold(self, convert: Convert, whole: bool = False) -> int:
        self.table[field.COUNT] = verdict = 0
        for chunk in self.chunks(whole):
            table, shape = self.table[:, chunk.members], chunk.pairs.shape
            # Sheets of a batch whose axes do not chain in memory are read where they lie.
            sheets = math.prod(shape[:-2]) if whole else 1
            form = sheets, table.shape[1] // max(sheets, 1), shape[-1]
            arrays: list[Any] = [
                None if one is None else expanded(one, shape).reshape(form)
                for one in convert(chunk)
            ]
            across = lies_across(*arrays[:2])
            fold = self.kernels.fold_across if across else self.kernels.fold_along
            x, y, w = (readable(one, form, across) for one in arrays)
            for k, lines in enumerate(table.reshape(len(table), *form[:2]).swapaxes(0, 1)):
                verdict |= fold(x[k], y[k], None if w is None else w[k], self.skip_nan, lines)
        return verdict


def readable(values: np.ndarray | None, shape: tuple[int, ...], across: bool = False) -> Any:
    """As a kernel takes it: the last axis is contiguous or, across series, may repeat a value."""
    if values is None:
        return None
    values = expanded(values, shape)
    values = values.swapaxes(-1, -2) if across else values
    stride = values.strides[-1]
    if stride == values.itemsize or values.shape[-1] < 2 or (across and not stride):
        return values
    return expanded(np.ascontiguousarray(compact(values) if stride else values), values.shape)
