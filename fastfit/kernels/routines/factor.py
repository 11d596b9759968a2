"""A running state of rows: their means, and a triangular R whose R'R is their scatter.

The state is (FACTOR + p, p), with the rows ROWS to FACTOR of `constants`. Each panel is centred on
its own mean, linked to the rows before it, and reflected into R, so nothing is squared. The work is
done on a copy in whole vectors, so a state that refuses some rows stays as it was.
"""

from typing import NamedTuple

from fastfit.kernels.constants import FACTOR, HIGHS, LOWS, PANEL_ROWS, ROWS, UNITS
from fastfit.kernels.linalg.householder import reflect
from fastfit.kernels.routines.units import unit_of
from fastfit.kernels.scatter.gathering import COLUMN, STRIP
from fastfit.kernels.scatter.panels import joint, move_means
from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.double_double import two_sum
from fastfit.kernels.simd.lanes import clear, first_cache_line, whole_vectors
from fastfit.kernels.simd.memory import address, advance, load, load_first, moved, row, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, FloatPtr, Real1D, Real2D, Vec
from fastfit.kernels.simd.vector import lane_bits, magnitude, splat, where

# The statuses of routines. fastfit.h has them under the same numbers.
NOT_FINITE, TOO_FEW_ROWS, COLLINEAR, OUT_OF_RANGE = 1, 2, 3, 4


class Work(NamedTuple):
    state: FloatPtr
    pitch: int  # of the state and the block
    panel: FloatPtr
    block: FloatPtr


@kernel
def work_length(p: int, solving: bool) -> int:
    """Of the scratch to add or merge rows of p columns, or also to solve their state."""
    width = (p + 7) & -8
    return width * ((18 if solving else 1) * width + 3 * COLUMN) + 64


@called
def _opened(state: Float2D, scratch: Float1D) -> Work:
    p, copy = state.shape[1], first_cache_line(scratch)
    pitch = whole_vectors(p) * LANES
    clear(copy, (FACTOR + pitch + COLUMN) * whole_vectors(p))
    for i in range(FACTOR + p):
        for j in range(0, p, LANES):
            store(copy, i * pitch + j, load_first(row(state, i), j, p - j))
    panel = advance(copy, (FACTOR + pitch) * pitch)
    return Work(copy, pitch, panel, advance(panel, COLUMN * pitch))


@called
def _close(work: Work, added: float, state: Float2D) -> None:
    work.state[ROWS] += added
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            row(state, i)[j] = work.state[i * work.pitch + j]


@inline
def _widen_units(work: Work, p: int, j: int, least: Vec) -> Vec:
    """Bring the strip from column j on into units of `least` or more, and give them."""
    old = load(work.state, UNITS * work.pitch + j)
    units = where(old < least, least, old)
    store(work.state, UNITS * work.pitch + j, units)
    for i in range(HIGHS, FACTOR + p if lane_bits(old < least) else 0):
        store(work.state, i * work.pitch + j, load(work.state, i * work.pitch + j) * (old / units))
    return units


@inline
def _link(work: Work, j: int, count: float, before: float, high: Vec, low: Vec) -> Vec:
    """Move a strip's means toward those of `count` more rows. Gives the row that links them."""
    means = advance(work.state, HIGHS * work.pitch + j)
    return move_means(joint(count, before), high, low, means, advance(means, work.pitch), LANES)


@called
def copy_block(
    x: Real2D, y: Real1D | None, first: int, count: int, block: FloatPtr, pitch: int
) -> None:
    """Some rows of x and y, side by side."""
    for r in range(count):
        for j in range(x.shape[1]):
            block[r * pitch + j] = moved(row(x, first + r), j * x.strides[1])[0]
        if y is not None:
            block[r * pitch + x.shape[1]] = row(y, first + r)[0]


@kernel
def factor_add(state: Float2D, x: Real2D, y: Real1D | None, scratch: Float1D) -> int:
    """Add the rows of x, with y as a last column. Gives 0 or NOT_FINITE."""
    p = state.shape[1]
    work = _opened(state, scratch)
    for first in range(0, x.shape[0], PANEL_ROWS):
        count = min(PANEL_ROWS, x.shape[0] - first)
        copy_block(x, y, first, count, work.block, work.pitch)
        for s in range(whole_vectors(p)):
            j, strip = s * LANES, advance(work.panel, s * STRIP)
            peak = poison = drift = splat(0.0)
            for r in range(count):
                value = load_first(work.block, r * work.pitch + j, p - j)
                store(strip, r * LANES, value)
                peak = where(peak < magnitude(value), magnitude(value), peak)
                poison += value - value
            if lane_bits(poison != 0.0):
                return NOT_FINITE
            scale = 1.0 / _widen_units(work, p, j, unit_of(peak))
            origin = load(strip, 0) * scale
            for r in range(count):
                drift += load(strip, r * LANES) * scale - origin
            high, low = two_sum(origin, drift / count)
            for r in range(count):
                store(strip, r * LANES, (load(strip, r * LANES) * scale - high) - low)
            link = _link(work, j, float(count), work.state[ROWS] + first, high, low)
            store(strip, count * LANES, link)
        factor = advance(work.state, FACTOR * work.pitch)
        reflect(work.panel, p, count + 1, factor, address(factor))
    _close(work, float(x.shape[0]), state)
    return 0


@kernel
def factor_merge(state: Float2D, other: Float2D, scratch: Float1D) -> None:
    """Add the rows of another state: those of its R stand for them."""
    p, added = state.shape[1], row(other, ROWS)[0]
    work = _opened(state, scratch)
    for first in range(0, p if added else 0, PANEL_ROWS):
        count = min(PANEL_ROWS, p - first)
        for s in range(whole_vectors(p)):
            j, strip, link = s * LANES, advance(work.panel, s * STRIP), splat(0.0)
            units = unit_of(load_first(row(other, UNITS), j, p - j))
            scale = units / _widen_units(work, p, j, units)
            for r in range(count):
                values = load_first(row(other, FACTOR + first + r), j, p - j)
                store(strip, r * LANES, values * scale)
            if first == 0:
                high = load_first(row(other, HIGHS), j, p - j) * scale
                low = load_first(row(other, LOWS), j, p - j) * scale
                link = _link(work, j, added, work.state[ROWS], high, low)
            store(strip, count * LANES, link)
        factor = advance(work.state, FACTOR * work.pitch)
        reflect(work.panel, p, count + 1, factor, address(factor))
    _close(work, added, state)
