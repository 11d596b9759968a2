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
TURNS = LANES // 2 + 1

# Memory to fetch evenly during the products: COUNT spans of 1024 bytes from START on, which lie GAP
# bytes apart or at OFFSETS. Each row of a block of products moves on by PACE bytes.
START, COUNT, GAP, PACE, DONE, OFFSETS, SPAN_FIELDS = range(7)


@inline
def set_spans(spans: Vec, start: int, count: int, gap: int, offsets: int, pace: int) -> None:
    """Fill SPAN_FIELDS integers. `offsets` is an address, or 0."""
    spans[START], spans[COUNT], spans[GAP], spans[OFFSETS] = start, count, gap, offsets
    spans[PACE], spans[DONE] = min(pace, 64), 0


def _take_span(builder: Any, spans: Any, width: int, rows: Any) -> tuple[Any, Any]:
    """Emit the address at which so many rows of `width` blocks start to fetch, and their pace."""
    fields = [builder.gep(spans, [INT64(field)]) for field in range(SPAN_FIELDS)]
    start, count, gap, pace, done, offsets = map(builder.load, fields)
    pace = call_llvm(builder, "llvm.smin.i64", INT64, builder.mul(pace, INT64(width)), INT64(64))
    builder.store(builder.add(done, builder.mul(rows, pace)), fields[DONE])
    span, ahead = builder.lshr(done, INT64(10)), cgutils.alloca_once_value(builder, start)
    with builder.if_then(builder.icmp_signed("<", span, count)):
        first = builder.add(start, builder.and_(done, INT64(1023)))
        builder.store(builder.add(first, builder.mul(span, gap)), ahead)
        with builder.if_then(builder.icmp_signed("!=", offsets, INT64(0))):
            offset = builder.load(builder.gep(builder.inttoptr(offsets, spans.type), [span]))
            builder.store(builder.add(first, offset), ahead)
    return builder.inttoptr(builder.load(ahead), cgutils.voidptr_t), pace


@intrinsic
def take_span(typing: Any, spans: Any, rows: Any) -> Typing:
    """The same, for one block."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ahead = _take_span(builder, values[0], 1, values[1])[0]
        return builder.bitcast(ahead, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(spans, types.intp), generate


@intrinsic
def add_turned_products(typing: Any, block: Any, pitch: Any, left: Any, right: Any) -> Typing:
    """block[k * pitch + i] += left[i] * right[i + k mod LANES], for k < TURNS.

    That is how a diagonal block of symmetric sums is held, with half the products.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block, pitch, left, right = values
        for k in range(TURNS):
            order = ir.VectorType(INT32, LANES)([(lane + k) % LANES for lane in range(LANES)])
            to = builder.gep(block, [builder.mul(INT64(k), pitch)])
            to = builder.bitcast(to, REALS.llvm.as_pointer())
            terms = left, builder.shuffle_vector(right, right, order), builder.load(to, align=8)
            added = call_llvm(builder, f"llvm.fmuladd.v{LANES}f64", REALS.llvm, *terms)
            builder.store(added, to, align=8)

    return types.void(block, types.intp, REALS, REALS), generate


def _tile(width: int) -> Callable[..., Any]:
    """out[i * pitch + v * LANES + lane] += the sum over r < depth of
    a[r * a_step + i * a_gap] * b[r * LANES + v * b_gap + lane], for i < LANES and v < width.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, a_step, a_gap, b, b_gap, depth, out, pitch, spans = values

        def place(start: Any, *steps: tuple[Any, Any]) -> Any:
            for index, step in steps:
                start = builder.gep(start, [builder.mul(index, step)])
            return start

        def vector(start: Any, *steps: tuple[Any, Any]) -> Any:
            return builder.bitcast(place(start, *steps), REALS.llvm.as_pointer())

        cells = list(product(range(LANES), range(width)))
        sums = {cell: cgutils.alloca_once_value(builder, REALS.llvm(None)) for cell in cells}
        lanes = INT64(LANES)

        def add_row(r: Any, line: Any) -> None:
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

        with cgutils.for_range_slice(builder, INT64(0), depth, INT64(16)) as (first, _):
            rows = call_llvm(builder, "llvm.smin.i64", INT64, builder.sub(depth, first), INT64(16))
            ahead, pace = _take_span(builder, spans, width, rows)
            with cgutils.for_range(builder, rows) as loop:
                add_row(builder.add(first, loop.index), place(ahead, (loop.index, pace)))
        for i, v in cells:
            to = vector(out, (INT64(i), pitch), (INT64(v), lanes))
            added = builder.fadd(builder.load(to, align=8), builder.load(sums[i, v]))
            builder.store(added, to, align=8)

    def add_tile(
        typing: Any, a: Any, a_step: Any, a_gap: Any, b: Any, b_gap: Any, depth: Any, out: Any,
        pitch: Any, spans: Any,
    ) -> Typing:  # fmt: skip
        whole = types.intp
        return types.void(a, whole, whole, b, whole, whole, out, whole, spans), generate

    return intrinsic(add_tile)


_add_widest, _add_two, add_one_tile = _tile(TILE_VECTORS), _tile(2), _tile(1)


@inline
def add_tiles(
    width: int, a: Vec, a_step: int, a_gap: int, b: Vec, b_gap: int, depth: int, out: Vec,
    pitch: int, spans: Any,
) -> None:  # fmt: skip
    """A tile of any width."""
    v = 0
    while v < width:
        right, to = advance(b, v * b_gap), advance(out, v * LANES)
        if width - v >= TILE_VECTORS:
            _add_widest(a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += TILE_VECTORS
        elif width - v >= 2:
            _add_two(a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += 2
        else:
            add_one_tile(a, a_step, a_gap, right, b_gap, depth, to, pitch, spans)
            v += 1
