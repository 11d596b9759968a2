"""Copy rows group by group. Fetching them from where they lie misses the cache in each array."""

from fastfit.kernels.scatter.gathering import column_of
from fastfit.kernels.simd.compiling import inline, kernel, specialised
from fastfit.kernels.simd.memory import advance, load, moved, prefetch, row, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float3D, FloatPtr, Int1D, IntPtr, Real3D

AHEAD = 4096  # bytes
BLOCK = 32  # rows, whose places stay in the cache while each column is written


@specialised("x")
@inline
def _place_rows(
    x: Real3D, offsets: Int1D | None, member: int, first: int, stop: int, places: IntPtr,
    to: FloatPtr, pitch: int,
) -> None:  # fmt: skip
    p, step = x.shape[2], x.strides[1]
    if x.strides[2] == x.itemsize:
        for r in range(first, stop if p else first):
            source, place = moved(row(x, member), r * step), advance(to, places[r] * pitch)
            for j in range(0, p - LANES + 1, LANES):
                prefetch(moved(source, AHEAD), j)
                store(place, j, load(source, j))
            prefetch(moved(source, AHEAD), p - 1)
            for j in range(p & -LANES, p):
                place[j] = source[j]
        return
    for j in range(p):
        source = column_of(x, member, j, offsets)
        for r in range(first, stop):
            prefetch(moved(source, (r + 2 * BLOCK) * step), 0)
            to[places[r] * pitch + j] = moved(source, r * step)[0]


@kernel
def arrange_rows(
    x: Real3D, y: Float3D, weights: Float3D, offsets: Int1D | None, places: Int1D, out: Float3D
) -> None:
    """out[:, places[i]] = the values of x[:, i], y[:, i] and weights[:, i], side by side.

    x, y, offsets: as for `scatter`. weights: (b, n, 1) or (0, 0, 0). `out` is C-contiguous.
    """
    n, pitch, to_rows = x.shape[1], out.shape[2], row(places, 0)
    for member in range(x.shape[0]):
        to = row(out, member)
        for first in range(0, n, BLOCK):
            stop = min(first + BLOCK, n)
            for r in range(stop, min(stop + BLOCK, n)):
                prefetch(to, to_rows[r] * pitch + pitch - 1)
            _place_rows(x, offsets, member, first, stop, to_rows, to, pitch)
            _place_rows(y, None, member, first, stop, to_rows, advance(to, x.shape[2]), pitch)
            _place_rows(weights, None, member, first, stop, to_rows, advance(to, pitch - 1), pitch)
