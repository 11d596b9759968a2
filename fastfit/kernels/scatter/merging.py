"""The means of two states of rows, merged as those of panels are."""

from fastfit.kernels.scatter.panels import joint, move_means
from fastfit.kernels.simd.compiling import kernel
from fastfit.kernels.simd.memory import advance, load_first, row, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D
from fastfit.kernels.simd.vector import splat


@kernel
def merge_means(
    before: Float1D, added: Float1D, means: Float2D, others: Float2D, links: Float2D
) -> None:
    """Move `means` of the weights `before` to those with `others`, of the weights `added`.

    means, others: (m, 2 p), high and then low parts. links: (m, p), out. Rows are contiguous.
    """
    p = links.shape[1]
    for k in range(len(before)):
        join, own, other = joint(added[k], before[k]), row(means, k), row(others, k)
        for j in range(0, p, LANES):
            high, low, link = (
                load_first(other, j, p - j),
                load_first(other, p + j, p - j),
                splat(0.0),
            )
            if added[k] > 0:
                link = move_means(join, high, low, advance(own, j), advance(own, p + j), p - j)
            store_first(row(links, k), j, link, p - j)
