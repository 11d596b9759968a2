"""Matrix products in register tiles of LANES rows by a few vectors."""

from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastfit.kernels.numba.compiling import inline
from fastfit.kernels.numba.memory import advance
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import (
    INT32,
    INT64,
    REALS,
    Typing,
    Vec,
    call_llvm,
    intrinsic,
    repeated,
)

TILE_VECTORS = 3 if LANES > 2 else 6  # the widest tile that fits the registers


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


@intrinsic
def load_apart(typing: Any, pointer: Any, step: Any) -> Typing:
    """The vector of values that lie `step` bytes apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, vector = builder.bitcast(values[0], cgutils.voidptr_t), REALS.llvm(None)
        for lane in range(LANES):
            place = builder.gep(start, [builder.mul(INT64(lane), values[1])])
            value = builder.load(builder.bitcast(place, values[0].type))
            value = context.cast(builder, value, pointer.dtype, types.float64)
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    return REALS(pointer, types.intp), generate


@inline
def whole_vectors(length: int) -> int:
    return (length + LANES - 1) // LANES


@inline
def first_cache_line(scratch: Any) -> Vec:
    start = advance(scratch, 0)
    return moved(start, -address(start) & 63)


def _tile(width: int) -> Callable[..., Any]:
    """out[i * pitch + v * LANES + lane] += the sum over r < depth of
    a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width.

    Meanwhile `depth` cache lines are fetched, from the address `ahead` on.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, a_step, a_gap, b, b_gap, depth, out, pitch, ahead = values

        def place(start: Any, *steps: tuple[Any, Any]) -> Any:
            for index, step in steps:
                start = builder.gep(start, [builder.mul(index, step)])
            return start

        def vector(start: Any, *steps: tuple[Any, Any]) -> Any:
            return builder.bitcast(place(start, *steps), REALS.llvm.as_pointer())

        cells = list(product(range(LANES), range(width)))
        sums = {cell: cgutils.alloca_once_value(builder, REALS.llvm(None)) for cell in cells}
        lanes, ahead = INT64(LANES), builder.inttoptr(ahead, cgutils.voidptr_t)
        with cgutils.for_range(builder, depth) as loop:
            r = loop.index
            line = place(ahead, (r, INT64(64)))
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(INT32, (0, 3, 1)))
            right = [
                builder.load(vector(b, (r, lanes), (INT64(v), b_gap)), align=8)
                for v in range(width)
            ]
            for i in range(LANES):
                left = repeated(builder, builder.load(place(a, (r, a_step), (INT64(i), a_gap))))
                for v in range(width):
                    terms = left, right[v], builder.load(sums[i, v])
                    added = call_llvm(builder, f"llvm.fmuladd.v{LANES}f64", REALS.llvm, *terms)
                    builder.store(added, sums[i, v])
        for i, v in cells:
            to = vector(out, (INT64(i), pitch), (INT64(v), lanes))
            added = builder.fadd(builder.load(to, align=8), builder.load(sums[i, v]))
            builder.store(added, to, align=8)

    def add_tile(
        typing: Any, a: Any, a_step: Any, a_gap: Any, b: Any, b_gap: Any, depth: Any, out: Any,
        pitch: Any, ahead: Any,
    ) -> Typing:  # fmt: skip
        whole = types.intp
        return types.void(a, whole, whole, b, whole, whole, out, whole, whole), generate

    return intrinsic(add_tile)


_add_widest, _add_two, add_one_tile = _tile(TILE_VECTORS), _tile(2), _tile(1)


@inline
def add_tiles(
    width: int, a: Vec, a_step: int, a_gap: int, b: Vec, b_gap: int, depth: int, out: Vec,
    pitch: int, ahead: int,
) -> None:  # fmt: skip
    """A tile of any width."""
    v = 0
    while v < width:
        right, to = advance(b, v * b_gap), advance(out, v * LANES)
        if width - v >= TILE_VECTORS:
            _add_widest(a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead)
            v += TILE_VECTORS
        elif width - v >= 2:
            _add_two(a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead)
            v += 2
        else:
            add_one_tile(a, a_step, a_gap, right, b_gap, depth, to, pitch, ahead)
            v += 1
