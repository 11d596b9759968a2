"""Primitives on memory. csrc/pointers.h has them for C.

Nothing is checked, and no index wraps around. Loads convert their values to float64.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastfit.kernels.simd.lowering import (
    DOUBLE,
    INT32,
    INT64,
    VEC,
    call_llvm,
    emit_first_lanes,
    generic,
    primitive,
    vector_at,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    BytePtr,
    FloatPtr,
    IntPtr,
    Place,
    Pointer,
    RealPtr,
    Vec,
    WordPtr,
)

Element = TypeVar("Element")
Floats = Annotated[Place, "float64"]
Reals = Annotated[Place, "real"]
Numbers = Annotated[Place, "number"]


def _pointer_to(place: Any, *_: Any) -> Any:
    return types.CPointer(place.dtype)


def _moved(builder: Any, place: Any, offset: Any) -> Any:
    start = builder.bitcast(place, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [offset]), place.type)


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    return _moved(builder, array.data, builder.mul(index, builder.extract_value(array.strides, 0)))


@generic(_pointer_to, _row)
def row(array: np.ndarray, index: int) -> Pointer[Any]:
    """The pointer to the start of array[index]."""


@primitive(lambda builder, place, index: builder.gep(place, [index]), _pointer_to)
def advance(place: Pointer[Element], index: int) -> Pointer[Element]:
    """The pointer to place[index]."""


@primitive(_moved, _pointer_to)
def moved(place: Pointer[Element], offset: int) -> Pointer[Element]:
    """The pointer `offset` bytes further on."""


@primitive(lambda builder, place: builder.ptrtoint(place, INT64))
def address(place: Place) -> int:
    """A pointer as a number."""


@primitive(lambda builder, number: builder.inttoptr(number, cgutils.voidptr_t))
def bytes_at(number: int) -> BytePtr:
    """A number as a pointer."""


@primitive(lambda builder, place: place)
def as_floats(place: Place) -> FloatPtr:
    """The same memory, for vectors to be loaded from or stored to."""


def _floats_of_its_size(place: Any) -> Any:
    return types.CPointer(types.float32 if place.dtype.bitwidth == 32 else types.float64)


@primitive(lambda builder, place: place, _floats_of_its_size)
def as_reals(place: Place) -> RealPtr:
    """The same pointer, in a branch that integers never take but must compile for."""


@primitive(lambda builder, place: place)
def as_words(place: Place) -> WordPtr:
    """The same memory as uint32. C may otherwise reach it only by whole vectors."""


def _on_stack(dtype: Any) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            size = signature.args[0].literal_value
            space = builder.alloca(context.get_data_type(dtype), size=size)
        space.align = 64
        return space

    def typer(count: Any) -> Any:
        return types.CPointer(dtype) if isinstance(count, types.IntegerLiteral) else None

    return generic(typer, generate)


@_on_stack(types.float64)
def stack(count: int) -> FloatPtr:
    """Room for a constant number of values, aligned for vectors, until the function returns."""


@_on_stack(types.int64)
def integer_stack(count: int) -> IntPtr: ...


@_on_stack(types.uint8)
def byte_stack(count: int) -> BytePtr: ...


def _choosing(if_none: int) -> Callable[..., Any]:
    """One of two arguments: this one if the first is None, and else the other."""

    def chosen(kinds: Any) -> int:
        return if_none if isinstance(kinds[0], types.NoneType) else 1 - if_none

    return generic(
        lambda *kinds: kinds[chosen(kinds)],
        lambda context, builder, signature, values: values[chosen(signature.args)],
    )


@_choosing(1)
def either(optional: np.ndarray | None, stand_in: np.ndarray) -> np.ndarray:
    """`optional` or, if that is None, `stand_in`."""


@_choosing(0)
def if_given(optional: np.ndarray | None, array: np.ndarray) -> np.ndarray | None:
    """`array`, or None if `optional` is."""


def _view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.return_type
    array, size = context.make_array(kind)(context, builder), INT64(kind.dtype.bitwidth // 8)
    shape, steps = (cgutils.unpack_tuple(builder, one) for one in values[1:])
    strides = [builder.mul(step, size) for step in steps]
    context.populate_array(
        array, data=values[0], shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


@generic(lambda place, shape, steps: types.Array(place.dtype, len(shape), "A"), _view)
def view(place: Pointer[Any], shape: tuple[int, ...], steps: tuple[int, ...]) -> np.ndarray:
    """Memory as an array, with strides in values. numba.carray would need reference counts."""


@primitive(lambda builder, place: ir.IntType(1)(isinstance(place.type.pointee, ir.IntType)))
def holds_integers(place: Place) -> bool: ...


def _widened(builder: Any, value: Any) -> Any:
    is_vector = isinstance(value.type, ir.VectorType)
    element, wide = (value.type.element, VEC.llvm) if is_vector else (value.type, DOUBLE)
    if isinstance(element, ir.IntType):
        return builder.sitofp(value, wide)
    return value if element == DOUBLE else builder.fpext(value, wide)


@primitive(lambda builder, *at: _widened(builder, builder.load(vector_at(builder, *at), align=1)))
def load(place: Numbers, index: int) -> Vec:
    """The vector that starts at place[index]."""


def _load_first(builder: Any, place: Any, index: Any, count: Any) -> Any:
    start, chosen = vector_at(builder, place, index), emit_first_lanes(builder, count)
    kind, bits = start.type.pointee, 64 if place.type.pointee == DOUBLE else 32
    name = f"llvm.masked.load.v{LANES}f{bits}.p0"
    return _widened(builder, call_llvm(builder, name, kind, start, INT32(1), chosen, kind(None)))


@primitive(_load_first)
def load_first(place: Reals, index: int, count: int) -> Vec:
    """The first `count` lanes from place[index] on, and zeros after them; nothing else is read."""


@primitive(lambda builder, to, at, value: builder.store(value, vector_at(builder, to, at), align=1))
def store(place: Floats, index: int, value: Vec) -> None:
    """Write a vector from place[index] on."""


def _store_first(builder: Any, place: Any, index: Any, value: Any, count: Any) -> None:
    start = vector_at(builder, place, index)
    # A masked store is many times slower on AMD before AVX-512.
    with builder.if_else(builder.icmp_signed(">=", count, INT64(LANES))) as (whole, part):
        with whole:
            builder.store(value, start, align=1)
        with part:
            name, chosen = f"llvm.masked.store.v{LANES}f64.p0", emit_first_lanes(builder, count)
            call_llvm(builder, name, ir.VoidType(), value, start, INT32(1), chosen)


@primitive(_store_first)
def store_first(place: Floats, index: int, value: Vec, count: int) -> None:
    """Write the first `count` lanes from place[index] on."""


def _lane_places(builder: Any, place: Any, step: Any, count: Any) -> Iterator[Any]:
    last = builder.sub(count, INT64(1))
    for lane in range(LANES):
        index = call_llvm(builder, "llvm.smin.i64", INT64, INT64(lane), last) if lane else INT64(0)
        yield _moved(builder, place, builder.mul(index, step))


def _load_lanes(builder: Any, *layout: Any) -> Any:
    vector = VEC.llvm(None)
    for lane, place in enumerate(_lane_places(builder, *layout)):
        vector = builder.insert_element(vector, _widened(builder, builder.load(place)), INT32(lane))
    return vector


@primitive(_load_lanes)
def load_lanes(place: Numbers, step: int, count: int) -> Vec:
    """The values that lie `step` bytes apart. Lanes past `count` repeat the last one."""


def _store_lanes(builder: Any, place: Any, step: Any, value: Any, count: Any) -> None:
    for lane, to in enumerate(_lane_places(builder, place, step, count)):
        builder.store(builder.extract_element(value, INT32(lane)), to)


@primitive(_store_lanes)
def store_lanes(place: Floats, step: int, value: Vec, count: int) -> None:
    """The reverse, for a value whose lanes past `count` repeat the last one."""


def _prefetch(builder: Any, place: Any, index: Any) -> None:
    line = builder.bitcast(builder.gep(place, [index]), cgutils.voidptr_t)
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(INT32, (0, 3, 1)))


@primitive(_prefetch)
def prefetch(place: Place, index: int) -> None:
    """Ask for the cache line of place[index], which need not exist."""


def _word(builder: Any, place: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(place, [index]), INT64.as_pointer())


@primitive(lambda builder, *at: builder.load(_word(builder, *at), align=1))
def word_at(place: Place, index: int) -> np.uint64:
    """The eight bytes from place[index] on, at any alignment."""


@primitive(lambda builder, to, at, word: builder.store(word, _word(builder, to, at), align=1))
def set_word(place: Place, index: int, word: np.uint64) -> None: ...


@primitive(lambda builder, to, source, count: cgutils.raw_memcpy(builder, to, source, count, 1))
def copy_bytes(target: BytePtr, source: BytePtr, count: int) -> None: ...


def _folded_product(builder: Any, *values: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(value, wide) for value in values))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), INT64)


@primitive(_folded_product)
def folded_product(a: np.uint64, b: np.uint64) -> np.uint64:
    """The two halves of the 128-bit product, one on the other."""
