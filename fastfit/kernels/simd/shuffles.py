"""Primitives that move values between lanes. csrc/shuffles.h has them for C."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from fastfit.kernels.simd.lowering import (
    DOUBLE,
    INT64,
    emit_multiply_add,
    primitive,
    repeated,
    shuffled,
    vector_at,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Vec

TURNS = LANES // 2 + 1


def _square(builder: Any, place: Any) -> list[Any]:
    return [vector_at(builder, place, INT64(k * LANES)) for k in range(LANES)]


def _stages() -> Iterator[tuple[int, list[int], list[int]]]:
    """Each swaps one bit of the lane with that of the vector: the bit, and two vectors' lanes."""
    for bit in (1 << stage for stage in range(LANES.bit_length() - 1)):
        low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
        yield bit, low, [lane + bit for lane in low]


def _transpose(builder: Any, place: Any) -> None:
    tile = [builder.load(at, align=8) for at in _square(builder, place)]
    for bit, *lanes in _stages():
        for k in (k for k in range(LANES) if not k & bit):
            tile[k], tile[k + bit] = (
                shuffled(builder, tile[k], tile[k + bit], one) for one in lanes
            )
    for vector, at in zip(tile, _square(builder, place), strict=True):
        builder.store(vector, at, align=8)


@primitive(_transpose)
def transpose(square: FloatPtr) -> None:
    """Lane j of vector i becomes lane i of vector j. A square on the stack stays in registers."""


def _lane_totals(builder: Any, place: Any) -> Any:
    tile = [builder.load(at, align=8) for at in _square(builder, place)]
    for _, *lanes in _stages():
        pairs = zip(tile[::2], tile[1::2], strict=True)
        tile = [builder.fadd(*(shuffled(builder, *pair, one) for one in lanes)) for pair in pairs]
    return tile[0]


@primitive(_lane_totals)
def lane_totals(square: FloatPtr) -> Vec:
    """Lane i is the sum over the lanes of vector i, with neighbours added first."""


def _add_turned_products(builder: Any, block: Any, pitch: Any, left: Any, right: Any) -> None:
    for k in range(TURNS):
        to = vector_at(builder, block, builder.mul(INT64(k), pitch))
        turned = shuffled(builder, right, right, [(lane + k) % LANES for lane in range(LANES)])
        added = emit_multiply_add(builder, left, turned, builder.load(to, align=8))
        builder.store(added, to, align=8)


@primitive(_add_turned_products)
def add_turned_products(block: FloatPtr, pitch: int, left: Vec, right: Vec) -> None:
    """block[k * pitch + i] += left[i] * right[i + k mod LANES], for k < TURNS.

    That is how a diagonal block of symmetric sums is held, with half the products.
    """


def _tally_pair(builder: Any, x: Any, y: Any, shift: Any, sloped: Any, four: Any, two: Any) -> None:
    def mixed(a: Any, b: Any, *lanes: int) -> Any:
        return shuffled(builder, a, b, list(lanes))

    point = builder.load(vector_at(builder, shift, INT64(0), 2), align=8)
    slope = builder.load(builder.gep(shift, [INT64(2)]))
    x, y, slope = (repeated(builder, value, 4) for value in (x, y, slope))
    d = builder.fsub(mixed(x, y, 0, 5, 2, 7), mixed(point, point, 0, 1, 0, 1))
    turned = emit_multiply_add(builder, builder.fneg(slope), mixed(d, d, 0, 0, 2, 2), d)
    d = builder.select(sloped, mixed(d, turned, 0, 5, 2, 7), d)  # u, v, u, v
    one = ir.VectorType(DOUBLE, 4)([1.0] * 4)
    for place, a, b in (
        (four, d, mixed(one, d, 0, 1, 6, 7)),
        (two, mixed(one, d, 0, 5), mixed(one, d, 0, 4)),
    ):
        to = vector_at(builder, place, INT64(0), a.type.count)
        builder.store(emit_multiply_add(builder, a, b, builder.load(to, align=8)), to, align=8)


@primitive(_tally_pair)
def tally_pair(
    x: float, y: float, shift: FloatPtr, sloped: bool, four: FloatPtr, two: FloatPtr
) -> None:
    """Add u, v, u u and v v at `four`, and 1 and u v at `two`: two additions in place of six.

    u = x - shift[0], and v = y - shift[1], less shift[2] u if `sloped`.
    """
