"""Standard normals: stored, or summed as they are drawn."""

import math

from fastfit.kernels.random.generator import BATCH, philox_fill
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.elementary import (
    BITS_OF_ONE,
    vector_cosine,
    vector_log,
    vector_sine,
    wide_sine,
)
from fastfit.kernels.simd.lanes import inner_row, whole_vectors
from fastfit.kernels.simd.memory import load, stack, store, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Bits, Float1D, Float3D, FloatPtr, Int1D, Vec
from fastfit.kernels.simd.vector import (
    bits_of,
    counting_from,
    from_bits,
    lane_numbers,
    magnitude,
    multiply_add,
    root,
    splat,
    splat_bits,
    total,
    where,
)

_LONG_SAMPLE = 128  # from this size on, the lanes share a sample


@inline
def _one_to_two(bits: Bits) -> Vec:
    """The top 52 bits as a number from 1 to 2."""
    return from_bits((bits >> 12) | BITS_OF_ONE)


@inline
def _squared_radius(front: Bits) -> Vec:
    return -2.0 * vector_log(_one_to_two(front) - (1 - 2.0**-53))


@inline
def _signed_radius(square: Vec, back: Bits) -> Vec:
    return from_bits(bits_of(root(square)) ^ (back << 63))


@inline
def _two_normals(front: Bits, back: Bits) -> tuple[Vec, Vec]:
    """Box and Muller (1958). The angle covers half a circle, and one more bit picks the half."""
    radius = _signed_radius(_squared_radius(front), back)
    half_angle = (_one_to_two(back) - 1.5) * (math.pi / 2)
    sine = vector_sine(half_angle)
    twice = sine + sine
    return radius * multiply_add(-twice, sine, 1.0), radius * (twice * vector_cosine(half_angle))


@inline
def _with_pairs(
    front: FloatPtr, back: FloatPtr, count: int, sums: Vec, squares: Vec
) -> tuple[Vec, Vec]:
    """Add `count` vectors of pairs without forming them: their squares make up the radius, and
    cos a + sin a = sqrt 2 sin(pi / 2 - |a - pi / 4|)."""
    radii = stack(BATCH)
    for i in range(0, LANES * count, LANES):
        store(radii, i, _squared_radius(bits_of(load(front, i))))
    for i in range(0, LANES * count, LANES):
        square, bits = load(radii, i), bits_of(load(back, i))
        angle = (0.5 - magnitude(_one_to_two(bits) - 1.75)) * math.pi
        sums = multiply_add(_signed_radius(square + square, bits), wide_sine(angle), sums)
        squares += square
    return sums, squares


@kernel
def fill_normals(key: int, out: Float1D) -> None:
    """Fill `out`, (n,), with standard normals.

    Values j and ceil(n / 2) + j come from the counter (j mod 256, 0, j div 256).
    """
    front, back, odds = stack(BATCH), stack(BATCH), len(out) // 2
    evens = len(out) - odds
    for done in range(0, evens, BATCH):
        count = (min(BATCH, evens - done) + LANES - 1) // LANES
        philox_fill(front, back, count, key, counting_from(0), LANES, 0, splat_bits(done // BATCH))
        for i in range(0, LANES * count, LANES):
            even, odd = _two_normals(bits_of(load(front, i)), bits_of(load(back, i)))
            store_first(out, done + i, even, evens - done - i)
            store_first(out, evens + done + i, odd, odds - done - i)


@kernel
def draw_normals(key: int, sizes: Int1D, first: int, start: int, stop: int, out: Float3D) -> None:
    """Draw values `start` to min(`stop`, n) of a sample of standard normals, for each size n.

    sizes: int64 (k,), above `start` and below 2**32. `start` is even, and below `stop`.
    out: (2, k, m), the mean and the centred sum of squares of repeats `first` to `first` + m.
    Values 2 j and 2 j + 1 come from the counter (j, n, repeat).
    """
    front, back, repeats = stack(BATCH), stack(BATCH), out.shape[2]
    for size in range(len(sizes)):
        n = sizes[size]
        draws, shared = min(stop, n) - start, n >= _LONG_SAMPLE
        step = LANES if shared else 1
        vectors = (draws + 2 * step - 1) // (2 * step)
        for turn in range(repeats if shared else whole_vectors(repeats)):
            at = turn if shared else turn * LANES
            position = counting_from(start // 2) if shared else splat_bits(start // 2)
            repeat = splat_bits(first + at) if shared else counting_from(first + at)
            left = draws - (2.0 * lane_numbers() if shared else splat(0.0))
            origin = sums = squares = splat(0.0)
            for done in range(0, vectors, BATCH // LANES):
                count = min(BATCH // LANES, vectors - done)
                philox_fill(front, back, count, key, position + done * step, step, n, repeat)
                whole = min(count, draws // (2 * LANES) - done) if shared else 0
                sums, squares = _with_pairs(front, back, whole, sums, squares)
                left -= 2.0 * step * whole
                for k in range(whole, count):
                    i = LANES * k
                    even, odd = _two_normals(bits_of(load(front, i)), bits_of(load(back, i)))
                    # A short sample may lie far from 0 for its spread; a long one does not.
                    if not shared and done + k == 0:
                        origin = even
                    even = where(left > 0.0, even - origin, 0.0)
                    odd = where(left > 1.0, odd - origin, 0.0)
                    sums += even + odd
                    squares += multiply_add(even, even, odd * odd)
                    left -= 2.0 * step
            if shared:
                sums, squares = splat(total(sums)), splat(total(squares))
            offset, filled = sums / draws, 1 if shared else repeats - at
            store_first(inner_row(out, 0, size), at, origin + offset, filled)
            store_first(inner_row(out, 1, size), at, squares - offset * sums, filled)
