"""Some rows of a fit, copied column by column, so that each lane holds one row."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastfit.kernels.numba.compiling import called, inline
from fastfit.kernels.numba.line import sum_error
from fastfit.kernels.numba.memory import advance, load, load_first, prefetch, row, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import address, load_lanes, moved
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
    multiply_add,
    operation,
)

PAIR, TILE = 2 * LANES, LANES * LANES
Array = np.ndarray
# A double-double per lane (Dekker, 1971). The low parts are not renormalised along the way, as in
# the dot product of Ogita, Rump and Oishi (2005).
Doubled = tuple[Vec, Vec]

rounded_once = operation(  # a * b + c, on any CPU
    REALS,
    (REALS,) * 3,
    lambda builder, *values: call_llvm(builder, f"llvm.fma.v{LANES}f64", REALS.llvm, *values),
)
first_value = operation(
    types.float64, (REALS,), lambda builder, values: builder.extract_element(values, INT64(0))
)


@inline
def doubled_sum(a: Doubled, b: Doubled) -> Doubled:
    high = a[0] + b[0]
    return high, a[1] + (b[1] + sum_error(a[0], b[0], high))


@inline
def doubled_product(a: Doubled, b: Doubled) -> Doubled:
    high = a[0] * b[0]
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], rounded_once(a[0], b[0], -high)))


@inline
def exact_sum(a: Vec, b: Vec) -> Doubled:
    return a + b, sum_error(a, b, a + b)


@inline
def load_doubled(place: Vec, index: int) -> Doubled:
    return load(place, index * PAIR), load(place, index * PAIR + LANES)


@inline
def store_doubled(place: Vec, index: int, value: Doubled) -> None:
    store(place, index * PAIR, value[0])
    store(place, index * PAIR + LANES, value[1])


@inline
def inner_row(array: Array, i: int, j: int) -> Vec:
    """The pointer to the start of array[i, j]."""
    return moved(row(array, i), j * array.strides[1])


def _emit_least(builder: Any, index: int, count: Any) -> Any:
    """Emit min(index, count - 1)."""
    return call_llvm(builder, "llvm.smin.i64", INT64, INT64(index), builder.sub(count, INT64(1)))


@intrinsic
def turn_tile(
    typing: Any, source: Any, down: Any, rows: Any, columns: Any, to: Any, pitch: Any
) -> Typing:
    """Copy up to LANES rows, `down` apart, to up to LANES columns; the last row repeats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, down, rows, columns, to, pitch = values
        kind = ir.VectorType(context.get_data_type(source.dtype), LANES)
        name, tile = f"llvm.masked.load.v{LANES}f{source.dtype.bitwidth}.p0", []
        for i in range(LANES):
            place = builder.gep(start, [builder.mul(_emit_least(builder, i, rows), down)])
            place, chosen = (
                builder.bitcast(place, kind.as_pointer()),
                emit_first_lanes(builder, columns),
            )
            value = call_llvm(builder, name, kind, place, INT32(1), chosen, kind(None))
            tile.append(value if kind == REALS.llvm else builder.fpext(value, REALS.llvm))
        # Columns past the last go to the last one's place, which is written after them.
        for i, value in reversed(list(enumerate(emit_transposed(builder, tile)))):
            place = builder.gep(to, [builder.mul(_emit_least(builder, i, columns), pitch)])
            builder.store(value, builder.bitcast(place, REALS.llvm.as_pointer()), align=8)

    whole = types.intp
    return types.void(source, whole, whole, whole, to, whole), generate


@inline
def load_rows(place: Vec, stride: int, count: int) -> Vec:
    """The value in each lane's row. Lanes past `count` are arbitrary."""
    if stride == 1:
        return load_first(place, 0, count)
    return load_lanes(place, address(advance(place, stride)) - address(place), count)


@called
def load_columns(
    source: Vec, down: int, across: int, count: int, p: int, to: Vec, pitch: int
) -> None:
    """Copy `count` rows of p values, with strides `down` and `across`, to columns `pitch` apart."""
    if across == 1 and down != 1 and p > 1:
        for r in range(0, count, LANES):
            start, whole = advance(source, r * down), p // LANES if r + LANES <= count else 0
            for v in range(whole):
                j = v * LANES
                turn_tile(advance(start, j), down, LANES, LANES, advance(to, j * pitch + r), pitch)
            for j in range(whole * LANES, p, LANES):
                turn_tile(
                    advance(start, j), down, count - r, p - j, advance(to, j * pitch + r), pitch
                )
        return
    whole = count // LANES if down == 1 else 0
    for j in range(p):
        start, column = advance(source, j * across), advance(to, j * pitch)
        for v in range(whole):
            if p == 1:
                prefetch(start, v * LANES + 256)
            store(column, v * LANES, load(start, v * LANES))
        for r in range(whole * LANES, count, LANES):
            store(column, r, load_rows(advance(start, r * down), down, count - r))
