"""Pointers, loads and stores for Numba kernels.

A place is a pointer, or an array that stands for the pointer to its first value. Loads widen
float32 to float64. Nothing is checked, and no index wraps around.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.vector import (
    INT32,
    REALS,
    Typing,
    call_llvm,
    emit_first_lanes,
    intrinsic,
)


def emit_address(context: Any, builder: Any, kind: Any, place: Any, index: Any) -> Any:
    """Emit &place[index]."""
    if isinstance(kind, types.Array):
        place = context.make_array(kind)(context, builder, place).data
    return builder.gep(place, [index])


def _vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(emit_address(context, builder, kind, *values[:2]), vector.as_pointer())


def _widened(builder: Any, value: Any) -> Any:
    return value if value.type == REALS.llvm else builder.fpext(value, REALS.llvm)


@intrinsic
def either(typing: Any, optional: Any, stand_in: Any) -> Typing:
    """`optional` or, if that is None, `stand_in`, whose type may differ."""
    chosen = int(isinstance(optional, types.NoneType))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[chosen]

    return (optional, stand_in)[chosen](optional, stand_in), generate


@intrinsic
def row(typing: Any, array: Any, index: Any) -> Typing:
    """The pointer to the start of array[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(parts.strides, 0))
        start = builder.gep(builder.bitcast(parts.data, cgutils.voidptr_t), [offset])
        return builder.bitcast(start, parts.data.type)

    return types.CPointer(array.dtype)(array, types.intp), generate


@intrinsic
def advance(typing: Any, place: Any, index: Any) -> Typing:
    """The pointer to place[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_address(context, builder, place, *values)

    return types.CPointer(place.dtype)(place, types.intp), generate


def _stack(typing: Any, count: Any) -> Typing | None:
    """The pointer to `count` doubles on the stack, on a cache line; `count` is a constant."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(ir.DoubleType(), size=count.literal_value)
        space.align = 64
        return space

    if not isinstance(count, types.IntegerLiteral):
        return None
    return types.CPointer(types.float64)(count), generate


stack = intrinsic(_stack)


@intrinsic
def load(typing: Any, place: Any, index: Any) -> Typing:
    """The vector that starts at place[index]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _vector_address(context, builder, signature, values)
        return _widened(builder, builder.load(address, align=1))

    return REALS(place, types.intp), generate


@intrinsic
def load_first(typing: Any, place: Any, index: Any, count: Any) -> Typing:
    """The first `count` lanes from place[index] on, and zeros after them; nothing else is read."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _vector_address(context, builder, signature, values)
        vector = ir.VectorType(context.get_data_type(place.dtype), LANES)
        name = f"llvm.masked.load.v{LANES}f{place.dtype.bitwidth}.p0"
        chosen = emit_first_lanes(builder, values[2])
        loaded = call_llvm(builder, name, vector, address, INT32(1), chosen, vector(None))
        return _widened(builder, loaded)

    return REALS(place, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, place: Any, index: Any, value: Any) -> Typing:
    """Write a vector from place[index] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _vector_address(context, builder, signature, values), align=1)

    return types.void(place, types.intp, REALS), generate


@intrinsic
def store_first(typing: Any, place: Any, index: Any, value: Any, count: Any) -> Typing:
    """Write the first `count` lanes from place[index] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _vector_address(context, builder, signature, values)
        vector, count = values[2:]
        # A masked store is many times slower on AMD before AVX-512.
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
            with whole:
                builder.store(vector, address, align=1)
            with part:
                name, chosen = f"llvm.masked.store.v{LANES}f64.p0", emit_first_lanes(builder, count)
                call_llvm(builder, name, ir.VoidType(), vector, address, INT32(1), chosen)

    return types.void(place, types.intp, REALS, types.intp), generate


@intrinsic
def prefetch(typing: Any, place: Any, index: Any) -> Typing:
    """Ask for the cache line of place[index], which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(emit_address(context, builder, place, *values), cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(INT32, (0, 3, 1)))

    return types.void(place, types.intp), generate
