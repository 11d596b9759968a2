"""Merge sums of products, and judge how much they resolve."""

from typing import Any

from fastfit.kernels.numba.compiling import kernel
from fastfit.kernels.numba.jacobi import gather_triangle, lanewise_cholesky
from fastfit.kernels.numba.memory import advance, load, load_first, row, store, store_first
from fastfit.kernels.numba.panels import joint, move_means, out_of_range
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, whole_vectors
from fastfit.kernels.numba.vector import lane_bits, magnitude, multiply_add, ordered, splat


@kernel
def absorb(
    totals: Any, means: Any, matrices: Any, more_totals: Any, more_means: Any, more_matrices: Any,
    scratch: Any,
) -> int:  # fmt: skip
    groups, p, own = means.shape[1], means.shape[3], matrices.shape[1]
    link, outside = first_cache_line(scratch), 0
    for member in range(means.shape[0]):
        for group in range(groups):
            weight, added = advance(row(totals, member), group), row(more_totals, member)[group]
            sums = advance(row(matrices, member), min(group, own - 1) * p * p)
            if group < own:
                terms = advance(row(more_matrices, member), group * p * p)
                for at in range(p * p):
                    sums[at] += terms[at]
            if added == 0:
                continue
            join = joint(added, weight[0])
            weight[0] += added
            outside |= int(not weight[0] < 2.0**900)
            for s in range(whole_vectors(p)):
                j = s * LANES
                highs = advance(row(means, member), 2 * group * p + j)
                more = advance(row(more_means, member), 2 * group * p + j)
                high, low = load_first(more, 0, p - j), load_first(more, p, p - j)
                store(link, j, move_means(join, high, low, highs, advance(highs, p), p - j))
                outside |= out_of_range(magnitude(load(link, j)))
            for i in range(p):
                for s in range(whole_vectors(p)):
                    j = s * LANES
                    value = multiply_add(link[i], load(link, j), load_first(sums, i * p + j, p - j))
                    store_first(sums, i * p + j, value, p - j)
    return int(outside == 0)


@kernel
def resolves(matrices: Any, share: float, scratch: Any) -> int:
    p, factor = matrices.shape[1], first_cache_line(scratch)
    squares = advance(factor, p * p * LANES)
    for first in range(0, matrices.shape[0], LANES):
        gather_triangle(matrices, first, p, 1.0, 1 - share, factor)
        poison = splat(0.0)
        for j in range(p):
            square = load(factor, j * (p + 1) * LANES)
            store(squares, j * LANES, square)
            poison += square - square
        lanewise_cholesky(factor, p)
        for j in range(p):
            fine = (load(factor, j * (p + 1) * LANES) > 0.0) | (load(squares, j * LANES) == 0.0)
            if lane_bits(~fine & ordered(poison, poison)):
                return 0
    return 1
