"""Addresses in arrays, and vectors whose lanes lie apart."""

import numpy as np

from fastfit.kernels.simd.compiling import inline, unrolled
from fastfit.kernels.simd.memory import (
    address,
    advance,
    load,
    load_lanes,
    moved,
    row,
    stack,
    store,
    store_lanes,
)
from fastfit.kernels.simd.shuffles import transpose
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatND, FloatPtr, Vec
from fastfit.kernels.simd.vector import first_lanes, splat, where

SQUARE = LANES * LANES


@inline
def inner_row(array: FloatND, i: int, j: int) -> FloatPtr:
    """The pointer to the start of array[i, j]."""
    return moved(row(array, i), j * array.strides[1])


@inline
def of_members(array: FloatND, first: int, index: int) -> Vec:
    """array[first + lane].flat[index], where each member lies in one piece."""
    return load_lanes(advance(row(array, first), index), array.strides[0], array.shape[0] - first)


@inline
def to_members(array: FloatND, first: int, index: int, value: Vec) -> None:
    store_lanes(advance(row(array, first), index), array.strides[0], value, array.shape[0] - first)


@inline
def clear(start: FloatPtr, vectors: int) -> None:
    for v in range(vectors):
        store(start, v * LANES, splat(0.0))


@inline
def whole_vectors(length: int) -> int:
    return (length + LANES - 1) // LANES


@inline
def first_cache_line(scratch: FloatND) -> FloatPtr:
    start = row(scratch, 0)
    return moved(start, -address(start) & 63)


@inline
def store_turned(to: FloatPtr, square: FloatPtr, count: int) -> None:
    """Write a square of LANES vectors transposed, with zeros for the vectors past `count`."""
    tile = stack(SQUARE)
    for k in unrolled(LANES):
        store(tile, k * LANES, load(square, k * LANES))
    transpose(tile)
    for k in unrolled(LANES):
        store(to, k * LANES, where(first_lanes(count), load(tile, k * LANES), 0.0))


@inline
def signed(word: np.uint64) -> int:
    return int(np.int64(word))


@inline
def group_of(code: int, offset: int) -> np.uint64:
    """code - offset, which wraps around, so that one comparison tells whether it is in range."""
    return np.uint64(code) - np.uint64(offset)
