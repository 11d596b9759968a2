"""Primitives on vectors. csrc/vector.h has them for C."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fastfit.kernels.simd.lowering import (
    BITS,
    INT32,
    INT64,
    VEC,
    emit_first_lanes,
    emit_multiply_add,
    on_lanes,
    primitive,
    repeated,
    shuffled,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Bits, Mask, Vec


@primitive(lambda builder, value: value)
def splat(value: float | Vec) -> Vec:
    """The value in every lane."""


@primitive(lambda builder: VEC.llvm(list(map(float, range(LANES)))))
def lane_numbers() -> Vec:
    """0, 1, 2, ..."""


@primitive(emit_first_lanes)
def first_lanes(count: int) -> Mask:
    """The lanes below `count`, which is at least 0 and may pass LANES."""


@primitive(lambda builder, a, b: builder.fcmp_ordered("ord", a, b))
def ordered(a: Vec, b: Vec) -> Mask:
    """The lanes where neither is NaN."""


@primitive(lambda builder, mask: builder.zext(builder.bitcast(mask, ir.IntType(LANES)), INT64))
def lane_bits(chosen: Mask) -> int:
    """Bit k tells whether lane k is chosen."""


@primitive(lambda builder, *values: builder.select(*values))
def where(chosen: Mask, a: Vec | float, b: Vec | float) -> Vec:
    """a in the chosen lanes, b in the others."""


@primitive(emit_multiply_add)
def multiply_add(a: Vec | float, b: Vec | float, c: Vec | float) -> Vec:
    """a * b + c, rounded once where the instruction set can."""


@primitive(on_lanes("fma"))
def rounded_once(a: Vec | float, b: Vec | float, c: Vec | float) -> Vec:
    """a * b + c, rounded once on any CPU."""


@primitive(on_lanes("sqrt"))
def root(a: Vec) -> Vec: ...


@primitive(on_lanes("fabs"))
def magnitude(a: Vec) -> Vec: ...


@primitive(lambda builder, value: value)
def in_register(a: Vec) -> Vec:
    """The same vector, which gcc must not load again for each use."""


def _total(builder: Any, value: Any) -> Any:
    for half in (1 << step for step in reversed(range(LANES.bit_length() - 1))):
        partners = shuffled(builder, value, value, [lane ^ half for lane in range(LANES)])
        value = builder.fadd(value, partners)
    return builder.extract_element(value, INT32(0))


@primitive(_total)
def total(a: Vec) -> float:
    """The sum over the lanes: the upper half is added to the lower, again and again."""


@primitive(lambda builder, values: builder.extract_element(values, INT32(0)))
def first_value(a: Vec) -> float:
    """Lane 0."""


def _horner(builder: Any, x: Any, terms: Any) -> Any:
    value, *others = (repeated(builder, one) for one in cgutils.unpack_tuple(builder, terms)[::-1])
    for term in others:
        value = emit_multiply_add(builder, value, x, term)
    return value


@primitive(_horner)
def polynomial(x: Vec, terms: tuple[float, ...]) -> Vec:
    """terms[0] + terms[1] x + ..., for a global tuple."""


@primitive(lambda builder, value: builder.bitcast(value, BITS.llvm))
def bits_of(value: Vec | float) -> Bits: ...


@primitive(lambda builder, bits: builder.bitcast(bits, VEC.llvm))
def from_bits(bits: Bits) -> Vec: ...


@primitive(lambda builder, value: value)
def splat_bits(value: int | Bits) -> Bits:
    """The value in every lane."""


@primitive(lambda builder, first: builder.add(repeated(builder, first), BITS.llvm([*range(LANES)])))
def counting_from(first: int) -> Bits:
    """first, first + 1, ..."""


def _widening_product(builder: Any, *values: Any) -> Any:
    return builder.mul(*(builder.and_(one, BITS.llvm([0xFFFFFFFF] * LANES)) for one in values))


@primitive(_widening_product)
def widening_product(a: Bits, b: Bits | int) -> Bits:
    """The product of the low 32 bits of each."""
