"""Bytes, and words at any alignment, for Numba kernels. C has these in the language."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastfit.kernels.numba.memory import emit_address
from fastfit.kernels.numba.vector import Typing, intrinsic


@intrinsic
def address_of(typing: Any, pointer: Any) -> Typing:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], ir.IntType(64))

    return types.int64(pointer), generate


@intrinsic
def bytes_at(typing: Any, address: Any) -> Typing:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], ir.IntType(8).as_pointer())

    return types.CPointer(types.uint8)(types.int64), generate


def _word_address(context: Any, builder: Any, key: Any, values: Any) -> Any:
    address = emit_address(context, builder, key, *values[:2])
    return builder.bitcast(address, ir.IntType(64).as_pointer())


@intrinsic
def word_at(typing: Any, key: Any, at: Any) -> Typing:
    """The eight bytes from key[at] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_word_address(context, builder, key, values), align=1)

    return types.uint64(key, types.intp), generate


@intrinsic
def set_word(typing: Any, key: Any, at: Any, word: Any) -> Typing:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _word_address(context, builder, key, values), align=1)

    return types.void(key, types.intp, types.uint64), generate


@intrinsic
def copy_bytes(typing: Any, target: Any, source: Any, count: Any) -> Typing:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cgutils.raw_memcpy(builder, values[0], values[1], values[2], 1)

    return types.void(target, source, types.intp), generate


@intrinsic
def folded(typing: Any, a: Any, b: Any) -> Typing:
    """The two halves of the product, one on the other."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        high = builder.trunc(builder.lshr(product, wide(64)), word)
        return builder.xor(builder.trunc(product, word), high)

    return types.uint64(types.uint64, types.uint64), generate
