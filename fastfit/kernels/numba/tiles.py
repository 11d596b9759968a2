"""Addresses, and vectors whose lanes lie apart."""

from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import cgutils

from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.memory import advance, row, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.transpose import emit_transposed
from fastfit.kernels.numba.vector import (
    INT32,
    INT64,
    REALS,
    Typing,
    Vec,
    call_llvm,
    emit_first_lanes,
    intrinsic,
    splat,
)


@intrinsic
def moved(typing: Any, pointer: Any, offset: Any) -> Typing:
    """The pointer `offset` bytes further on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.bitcast(values[0], cgutils.voidptr_t)
        return builder.bitcast(builder.gep(start, [values[1]]), values[0].type)

    return pointer(pointer, types.intp), generate


@intrinsic
def address(typing: Any, pointer: Any) -> Typing:
    """A pointer as a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], INT64)

    return types.intp(pointer), generate


@intrinsic
def integers(typing: Any, pointer: Any) -> Typing:
    """The same memory, holding int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], INT64.as_pointer())

    return types.CPointer(types.int64)(pointer), generate


def _lane_places(builder: Any, pointer: Any, step: Any, count: Any) -> Iterator[Any]:
    start, last = builder.bitcast(pointer, cgutils.voidptr_t), builder.sub(count, INT64(1))
    for lane in range(LANES):
        index = call_llvm(builder, "llvm.smin.i64", INT64, INT64(lane), last) if lane else INT64(0)
        yield builder.bitcast(builder.gep(start, [builder.mul(index, step)]), pointer.type)


@intrinsic
def load_lanes(typing: Any, pointer: Any, step: Any, count: Any) -> Typing:
    """The values that lie `step` bytes apart. Lanes past `count` repeat the last one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = REALS.llvm(None)
        for lane, place in enumerate(_lane_places(builder, *values)):
            value = context.cast(builder, builder.load(place), pointer.dtype, types.float64)
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    return REALS(pointer, types.intp, types.intp), generate


@intrinsic
def store_lanes(typing: Any, pointer: Any, step: Any, value: Any, count: Any) -> Typing:
    """The reverse, for a value whose lanes past `count` repeat the last one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for lane, place in enumerate(_lane_places(builder, values[0], values[1], values[3])):
            builder.store(builder.extract_element(values[2], INT32(lane)), place)

    return types.void(pointer, types.intp, REALS, types.intp), generate


@intrinsic
def store_turned(typing: Any, to: Any, square: Any, count: Any) -> Typing:
    """Write a square of LANES vectors transposed, with zeros for the vectors past `count`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, square = (builder.bitcast(value, REALS.llvm.as_pointer()) for value in values[:2])
        tile = [builder.load(builder.gep(square, [INT64(i)]), align=8) for i in range(LANES)]
        kept, zeros = emit_first_lanes(builder, values[2]), REALS.llvm(None)
        for i, vector in enumerate(emit_transposed(builder, tile)):
            builder.store(builder.select(kept, vector, zeros), builder.gep(to, [INT64(i)]), align=8)

    return types.void(to, square, types.intp), generate


@inline
def load_apart(pointer: Vec, step: int) -> Vec:
    return load_lanes(pointer, step, LANES)


@inline
def of_members(array: Any, first: int, index: int) -> Vec:
    """array[first + lane].flat[index], where each member lies in one piece."""
    return load_lanes(advance(row(array, first), index), array.strides[0], array.shape[0] - first)


@inline
def to_members(array: Any, first: int, index: int, value: Vec) -> None:
    store_lanes(advance(row(array, first), index), array.strides[0], value, array.shape[0] - first)


@inline
def clear(start: Vec, vectors: int) -> None:
    for v in range(vectors):
        store(start, v * LANES, splat(0.0))


@inline
def whole_vectors(length: int) -> int:
    return (length + LANES - 1) // LANES


@inline
def first_cache_line(scratch: Any) -> Vec:
    start = advance(scratch, 0)
    return moved(start, -address(start) & 63)
