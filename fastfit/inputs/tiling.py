"""Walk an array of any shape in pieces of bounded size."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import split

CHUNK = 1 << 16  # values converted at a time: the copies stay in cache

# glibc gives freed memory back to the system, to be faulted in again for the next chunk at three
# times the cost of the sums, until it has seen a larger block freed. So free one, untouched.
np.empty(16 * CHUNK)


class Tile(NamedTuple):
    """array[part] holds the entries array.flat[flat]."""

    part: tuple[Any, ...]
    flat: slice

    def of(self, array: np.ndarray) -> np.ndarray:
        """Its part of an array that broadcasts to the whole; that broadcasts to the tile."""
        own = zip(self.part[len(self.part) - array.ndim :], array.shape, strict=True)
        return array[(*[part if n > 1 else slice(None) for part, n in own], ...)]


def tiles(shape: tuple[int, ...], most: int) -> Iterator[Tile]:
    """Pieces of about `most` entries at most, in C order. Each keeps all the axes."""
    cut = len(shape)
    while cut and math.prod(shape[cut - 1 :]) <= most:
        cut -= 1
    if not cut or not all(shape):
        yield Tile((slice(None),) * len(shape), slice(0, math.prod(shape)))
        return
    inner, length, whole = math.prod(shape[cut:]), shape[cut - 1], (slice(None),) * len(shape[cut:])
    for number, outer in enumerate(np.ndindex(shape[: cut - 1])):
        for part in split(length, most // inner):
            flat = slice(
                (number * length + part.start) * inner, (number * length + part.stop) * inner
            )
            yield Tile((*(slice(k, k + 1) for k in outer), part, *whole), flat)


def compact(array: np.ndarray) -> np.ndarray:
    """A view without the repeats that broadcasting made; it broadcasts back."""
    if all(array.strides):
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def expanded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """np.broadcast_to, without its cost where there is nothing to do."""
    return array if array.shape == shape else np.broadcast_to(array, shape)
