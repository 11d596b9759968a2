"""Some rows of a fit, copied column by column, so that each lane holds one row."""

from typing import NamedTuple

from fastfit.kernels.simd.compiling import called, inline, specialised, unrolled
from fastfit.kernels.simd.lanes import SQUARE
from fastfit.kernels.simd.memory import (
    address,
    advance,
    load,
    load_first,
    load_lanes,
    prefetch,
    stack,
    store,
)
from fastfit.kernels.simd.shuffles import transpose
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, RealPtr, Vec


class Columns(NamedTuple):
    """Strides are in values: from row to row, and from column to column."""

    data: RealPtr
    itemsize: int
    down: int
    across: int


class Weights(NamedTuple):
    data: FloatPtr
    down: int
    given: bool


@inline
def turn_tile(
    source: RealPtr, down: int, rows: int, columns: int, to: FloatPtr, pitch: int
) -> None:
    """Copy up to LANES rows, `down` apart, to up to LANES columns; the last row repeats."""
    tile = stack(SQUARE)
    for i in unrolled(LANES):
        store(tile, i * LANES, load_first(source, min(i, rows - 1) * down, columns))
    transpose(tile)
    # Columns past the last go to the last one's place, which is written after them.
    for j in unrolled(LANES - 1, -1, -1):
        store(to, min(j, columns - 1) * pitch, load(tile, j * LANES))


@inline
def load_rows(place: RealPtr, stride: int, count: int) -> Vec:
    """The value in each lane's row. Lanes past `count` are arbitrary."""
    if stride == 1:
        return load_first(place, 0, count)
    return load_lanes(place, address(advance(place, stride)) - address(place), count)


@specialised("source")
@called
def load_columns(
    source: RealPtr, down: int, across: int, count: int, p: int, to: FloatPtr, pitch: int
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
