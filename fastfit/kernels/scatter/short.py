"""Many short, narrow members, one per vector lane: each alone would leave most lanes empty."""

from fastfit.kernels.linalg.jacobi import lanewise_dot
from fastfit.kernels.scatter.panels import out_of_range
from fastfit.kernels.simd.compiling import kernel, specialised
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.lanes import first_cache_line, to_members
from fastfit.kernels.simd.memory import advance, load, load_lanes, moved, prefetch, row, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, FloatND, Real3D
from fastfit.kernels.simd.vector import magnitude, splat


@specialised("x")
@kernel
def scatter_per_lane(x: Real3D, means: FloatND, matrices: FloatND, scratch: Float1D) -> int:
    """As `scatter` gives the products of one group of n > 0 rows, into C-contiguous arrays."""
    (members, n, p), step = x.shape, x.strides[0]
    columns, outside = first_cache_line(scratch), 0
    for first in range(0, members, LANES):
        for j in range(p):
            source, own = moved(row(x, first), j * x.strides[2]), advance(columns, j * n * LANES)
            ahead = moved(row(x, first), LANES * (step + 8 * j * n))
            origin, added, reach = load_lanes(source, step, members - first), splat(0.0), splat(0.0)
            for r in range(n):
                value = load_lanes(moved(source, r * x.strides[1]), step, members - first)
                prefetch(moved(ahead, 8 * LANES * r), 0)
                store(own, r * LANES, value)
                added += value - origin
            high, low = origin + added / n, sum_error(origin, added / n, origin + added / n)
            for r in range(n):
                deviation = (load(own, r * LANES) - high) - low
                store(own, r * LANES, deviation)
                reach += magnitude(deviation)
            outside |= out_of_range(reach)
            to_members(means, first, j, high)
            to_members(means, first, p + j, low)
            for i in range(j + 1):
                product = lanewise_dot(advance(columns, i * n * LANES), own, n)
                to_members(matrices, first, i * p + j, product)
                if i < j:
                    to_members(matrices, first, j * p + i, product)
    return int(outside == 0)
