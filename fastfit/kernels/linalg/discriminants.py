"""Fisher's discriminants of small problems, one per vector lane. The scatter between classes is
built up as a factor, whitened by the Cholesky factor of that within, and made orthogonal."""

import math

from fastfit.kernels.constants import FAR
from fastfit.kernels.linalg.jacobi import (
    SWEEPS,
    gather_triangle,
    jacobi_sweep,
    lanewise_cholesky,
    lanewise_dot,
    rotate_columns,
)
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.double_double import sum_error
from fastfit.kernels.simd.lanes import clear, first_cache_line, of_members, to_members
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, Float4D, FloatND, FloatPtr
from fastfit.kernels.simd.vector import lane_bits, magnitude, multiply_add, root, splat, where


@inline
def _gaps(
    means: Float4D, first: int, group: int, origin: FloatPtr, shift: FloatPtr, gaps: FloatPtr
) -> None:
    """The mean of a class minus that of the first, and minus `shift`."""
    p = means.shape[3]
    for j in range(p):
        high = of_members(means, first, 2 * group * p + j) - load(origin, j * LANES)
        low = of_members(means, first, (2 * group + 1) * p + j) - load(origin, (p + j) * LANES)
        store(gaps, j * LANES, (high + low) - load(shift, j * LANES))


@inline
def _rotate_into(triangle: FloatPtr, count: int, p: int, link: FloatPtr) -> None:
    """Rotate `link` into the first `count` rows of an upper triangle."""
    for i in range(count):
        own = advance(triangle, (i * p + i) * LANES)
        a, b = load(own, 0), load(link, i * LANES)
        length = root(multiply_add(a, a, b * b))
        cosine, sine = where(length > 0.0, a / length, 1.0), where(length > 0.0, -b / length, 0.0)
        rotate_columns(own, advance(link, i * LANES), p - i, cosine, sine)


@inline
def _sort(rows: FloatPtr, squares: FloatPtr, count: int, p: int) -> None:
    """Order `count` rows by their falling squares."""
    for i in range(count):
        for j in range(i + 1, count):
            a, b = load(squares, i * LANES), load(squares, j * LANES)
            store(squares, i * LANES, where(a < b, b, a))
            store(squares, j * LANES, where(a < b, a, b))
            upper, lower = advance(rows, i * p * LANES), advance(rows, j * p * LANES)
            rotate_columns(upper, lower, p, where(a < b, 0.0, 1.0), where(a < b, 1.0, 0.0))


@inline
def _write_signed(rows: FloatPtr, first: int, axes: Float3D, scores: Float3D) -> None:
    """Going backward, the first class is the last one that is not lost beside the others."""
    classes, p, k = scores.shape[1], axes.shape[1], axes.shape[2]
    for d in range(k):
        most = lead = splat(0.0)
        for c in range(classes - 1, -1, -1):
            score = of_members(scores, first, c * k + d)
            most = where(most < magnitude(score), magnitude(score), most)
            lead = where(most * 2.0**-20 <= magnitude(score), score, lead)
        sign = where(lead < 0.0, -1.0, 1.0)
        for c in range(classes):
            to_members(scores, first, c * k + d, of_members(scores, first, c * k + d) * sign)
        for j in range(p):
            to_members(axes, first, j * k + d, load(rows, (d * p + j) * LANES) * sign)


@kernel
def discriminate(
    counts: Float2D, weights: Float2D, means: Float4D, matrices: FloatND, shrinkage: float,
    ddof: float, priors: Float2D, n: Float1D, centres: Float3D, axes: Float3D, scores: Float3D,
    lengths: Float2D, scratch: Float1D,
) -> int:  # fmt: skip
    """The k = min(g - 1, p) discriminants of g classes, with the conventions of `lda`.

    counts, weights: (b, g). means, matrices: pooled products, as from `scatter`.
    priors: (b, g), which are scaled to a sum of 1 in place. n: (b), out: the rows.
    centres: (b, 2, p), out. axes: (b, p, k), out. scores: (b, g, k), out: those of the means.
    lengths: (b, k), out: the roots of Fisher's criterion. All arrays are C-contiguous.

    Returns 0 if a member has an empty class, a prior of 0, too few rows or directions, a
    value that is not finite or classes that are FAR apart; else 1.
    """
    classes, p, k = means.shape[1], means.shape[3], lengths.shape[1]
    size, factor = p * LANES, first_cache_line(scratch)
    origin, shift = advance(factor, p * size), advance(factor, (p + 2) * size)
    inverses, squares, rows = (
        advance(shift, size),
        advance(shift, 2 * size),
        advance(shift, 3 * size),
    )
    gaps = advance(rows, k * size)
    for first in range(0, means.shape[0], LANES):
        count = weight = shares = before = splat(0.0)
        for c in range(classes):
            count += of_members(counts, first, c)
            weight += of_members(weights, first, c)
            shares += of_members(priors, first, c)
        freedom = count - ddof * classes
        scale, fine = root(freedom * (weight / count)), freedom > 0.5
        to_members(n, first, 0, count)
        gather_triangle(matrices, first, p, 1 - shrinkage, 1.0, factor)
        for j in range(2 * p):
            store(origin, j * LANES, of_members(means, first, j))
        for j in range(p):  # for now, the bounds on the gaps
            store(
                inverses, j * LANES, root(load(factor, j * (size + LANES))) * (FAR / root(weight))
            )
        clear(shift, p)
        for c in range(classes):
            prior = of_members(priors, first, c) / shares
            pull, own = prior / (before + prior), advance(rows, min(max(c - 1, 0), k) * size)
            link = root(before * pull * weight)
            fine &= (prior > 0.0) & (of_members(weights, first, c) > 0.0)
            to_members(priors, first, c, prior)
            before += prior
            _gaps(means, first, c, origin, shift, own)
            for j in range(p):
                gap = load(own, j * LANES)
                fine &= magnitude(gap) <= load(inverses, j * LANES)
                store(shift, j * LANES, multiply_add(gap, pull, load(shift, j * LANES)))
                store(own, j * LANES, gap * link)
            _rotate_into(rows, min(c - 1, k) if classes > p + 1 else 0, p, own)
        lanewise_cholesky(factor, p)
        for j in range(p):
            pivot, high = load(factor, j * (size + LANES)), load(origin, j * LANES)
            inverse = where(pivot == 0.0, 0.0, 1.0 / pivot)
            low = load(origin, size + j * LANES) + load(shift, j * LANES)
            to_members(centres, first, j, high + low)
            to_members(centres, first, p + j, sum_error(high, low, high + low))
            store(inverses, j * LANES, inverse)
            for d in range(k):  # whiten: R' u = own
                own = advance(rows, d * size)
                rest = load(own, j * LANES) - lanewise_dot(advance(factor, j * size), own, j)
                store(own, j * LANES, rest * inverse)
        for _ in range(SWEEPS):
            if not jacobi_sweep(rows, k, p, rows, 0, splat(2.0**-400)):
                break
        for d in range(k):
            square = lanewise_dot(advance(rows, d * size), advance(rows, d * size), p)
            fine &= (square > 2.0**-300) & (square < math.inf)
            store(squares, d * LANES, square)
        _sort(rows, squares, k, p)
        if lane_bits(~(fine & (load(squares, 0) * 2.0**-60 < load(squares, (k - 1) * LANES)))):
            return 0
        for d in range(k):
            own, length = advance(rows, d * size), root(load(squares, d * LANES))
            to_members(lengths, first, d, length)
            for j in range(p - 1, -1, -1):  # R axis = own
                value = load(own, j * LANES) * load(inverses, j * LANES)
                for i in range(j):
                    entry = load(factor, j * size + i * LANES)
                    store(own, i * LANES, multiply_add(-value, entry, load(own, i * LANES)))
                store(own, j * LANES, value * (scale / length))
        for c in range(classes):
            _gaps(means, first, c, origin, shift, gaps)
            for d in range(k):
                to_members(scores, first, c * k + d, lanewise_dot(gaps, advance(rows, d * size), p))
        _write_signed(rows, first, axes, scores)
    return 1
