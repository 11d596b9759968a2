"""Small eigenproblems, one per vector lane.

The columns of a factor of the matrix are rotated until they are orthogonal. That keeps small
eigenvalues whatever the columns' units (Demmel and Veselic, "Jacobi's method is more accurate than
QR", 1992). Column j of a matrix starts at j * p * LANES.
"""

import math

from fastfit.kernels.simd.compiling import called, inline, kernel
from fastfit.kernels.simd.lanes import first_cache_line, of_members
from fastfit.kernels.simd.memory import (
    advance,
    integer_stack,
    load,
    load_lanes,
    moved,
    row,
    stack,
    store,
)
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, FloatND, FloatPtr, Vec
from fastfit.kernels.simd.vector import (
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    root,
    splat,
    where,
)

SWEEPS = 40
ANGLES = 16 * LANES


@inline
def lanewise_dot(a: FloatPtr, b: FloatPtr, length: int) -> Vec:
    products = splat(0.0)
    for i in range(length):
        products = multiply_add(load(a, i * LANES), load(b, i * LANES), products)
    return products


@inline
def gather_triangle(
    matrices: FloatND, first: int, p: int, beside: float, on: float, to: FloatPtr
) -> None:
    """The upper triangles of some members, times one factor beside the diagonal and one on it."""
    for j in range(p):
        for i in range(j + 1):
            value = of_members(matrices, first, j * p + i)
            store(to, (j * p + i) * LANES, value * (beside if i < j else on))


@inline
def lanewise_cholesky(matrix: FloatPtr, p: int) -> None:
    """S becomes the upper triangular R with R'R = S."""
    for i in range(p):
        own = advance(matrix, i * p * LANES)
        diagonal = load(own, i * LANES)
        pivot = root(diagonal - lanewise_dot(own, own, i))
        inverse = where(diagonal == 0.0, 0.0, 1.0 / pivot)
        store(own, i * LANES, pivot)
        for j in range(i + 1, p):
            other = advance(matrix, j * p * LANES)
            store(
                other, i * LANES, (load(other, i * LANES) - lanewise_dot(own, other, i)) * inverse
            )
            store(own, j * LANES, splat(0.0))


@kernel
def are_definite(matrices: Float3D, share: float, scratch: Float1D) -> int:
    """1 if S - share * diag(S) has a Cholesky factor for each S of C-contiguous (b, p, p), else 0.

    Columns with 0 on the diagonal do not count, nor does an S whose diagonal is not finite.
    """
    p, factor = matrices.shape[1], first_cache_line(scratch)
    for first in range(0, matrices.shape[0], LANES):
        gather_triangle(matrices, first, p, 1.0, 1 - share, factor)
        lanewise_cholesky(factor, p)
        failed, poison = first_lanes(0), splat(0.0)
        for j in range(p):
            square = of_members(matrices, first, j * (p + 1))
            failed |= (square != 0.0) & ~(load(factor, j * (p + 1) * LANES) > 0.0)
            poison += square - square
        if lane_bits(failed & (poison == 0.0)):
            return 0
    return 1


@inline
def rotate_columns(a: FloatPtr, b: FloatPtr, p: int, cosine: Vec, sine: Vec) -> None:
    for i in range(p):
        u, v = load(a, i * LANES), load(b, i * LANES)
        store(a, i * LANES, multiply_add(cosine, u, -sine * v))
        store(b, i * LANES, multiply_add(cosine, v, sine * u))


@inline
def _rotation(a: FloatPtr, b: FloatPtr, p: int, negligible: Vec, angle: FloatPtr) -> bool:
    """Write the cosine and sine that make two columns orthogonal, unless they are so already."""
    aa = bb = ab = splat(0.0)
    for at in range(p):
        u, v = load(a, at * LANES), load(b, at * LANES)
        aa, bb, ab = multiply_add(u, u, aa), multiply_add(v, v, bb), multiply_add(u, v, ab)
    skew = (aa * bb * (2.0**-104 * p) < ab * ab) & (negligible < aa) & (negligible < bb)
    if not lane_bits(skew):
        return False
    gap, twice = bb - aa, ab + ab
    radius = root(multiply_add(gap, gap, twice * twice))
    adjacent = magnitude(gap) + radius
    scale = 1.0 / root(2.0 * radius * adjacent)
    store(angle, 0, where(skew, adjacent * scale, 1.0))
    store(angle, LANES, where(skew, where(gap < 0.0, -twice, twice) * scale, 0.0))
    return True


@called
def jacobi_sweep(
    factor: FloatPtr, count: int, p: int, axes: FloatPtr, turned: int, negligible: Vec
) -> bool:
    """Rotate every pair of `count` columns of length p once, and as many `axes` of length `turned`.

    Returns whether any was not yet orthogonal.
    """
    pairs, angles, rotated = integer_stack(16), stack(ANGLES), False
    for both in range(1, count + 1):
        i = 0
        while i < count:
            found = 0
            while i < count and found < 8:
                j = both - i + (count if both < i else 0)
                pairs[2 * found], pairs[2 * found + 1] = i * LANES, j * LANES
                if i < j < count:
                    a, b = advance(factor, i * p * LANES), advance(factor, j * p * LANES)
                    found += _rotation(a, b, p, negligible, advance(angles, 2 * found * LANES))
                i += 1
            for k in range(found):
                rotated, u, v = True, pairs[2 * k], pairs[2 * k + 1]
                cosine, sine = load(angles, 2 * k * LANES), load(angles, (2 * k + 1) * LANES)
                rotate_columns(advance(factor, u * p), advance(factor, v * p), p, cosine, sine)
                a, b = advance(axes, u * turned), advance(axes, v * turned)
                rotate_columns(a, b, turned, cosine, sine)
    return rotated


@kernel
def decompose(
    matrices: Float3D, factored: bool, values: Float2D, vectors: Float3D, scratch: Float1D
) -> None:
    """Eigenvalues and eigenvectors of S, each as accurate as the units of S's columns allow.

    matrices: (b, p, p): S, or if `factored` any F with F'F = S.
    values: (b, p), out, falling. vectors: (b, k, p), out: the first k, as orthonormal rows.

    A member is NaN if it holds NaN, and if it is an S that is not positive definite, rows and
    columns of zeros aside.
    """
    members, p = matrices.shape[0], matrices.shape[1]
    size, factor = p * LANES, first_cache_line(scratch)
    axes, squares = advance(factor, p * size), advance(factor, 2 * p * size)
    ranks, given = advance(squares, size), factor if factored else axes
    for first in range(0, members, LANES):
        for i in range(p):
            source = moved(row(matrices, first), i * matrices.strides[1])
            for j in range(0 if factored else i, p):
                entry = load_lanes(advance(source, j), matrices.strides[0], members - first)
                store(given, j * size + i * LANES, entry)
        if not factored:
            lanewise_cholesky(given, p)
        shortest, poison = splat(math.inf), splat(0.0)
        for j in range(p):
            square = lanewise_dot(advance(given, j * size), advance(given, j * size), p)
            shortest = where((square > 0.0) & (square < shortest), square, shortest)
            poison += square - square
        for j in range(p):
            for i in range(p):
                if factored:
                    store(axes, j * size + i * LANES, poison + (1.0 if i == j else 0.0))
                else:  # the columns of R' turn into the eigenvectors themselves
                    store(factor, j * size + i * LANES, load(given, i * size + j * LANES))
        for _ in range(SWEEPS):
            if not jacobi_sweep(factor, p, p, axes, p if factored else 0, shortest * 2.0**-112):
                break
        for j in range(p):
            square = lanewise_dot(advance(factor, j * size), advance(factor, j * size), p) + poison
            place, unit = splat(j), 1.0 / root(square)
            for i in range(0 if factored else p):
                entry = load(factor, j * size + i * LANES) * unit
                store(
                    axes, j * size + i * LANES, where(square == 0.0, 1.0 if i == j else 0.0, entry)
                )
            for i in range(j):
                passes = where(load(squares, i * LANES) < square, 1.0, 0.0)
                store(ranks, i * LANES, load(ranks, i * LANES) + passes)
                place -= passes
            store(squares, j * LANES, square)
            store(ranks, j * LANES, place)
        for lane in range(min(LANES, members - first)):
            for j in range(p):
                rank = int(ranks[j * LANES + lane])
                row(values, first + lane)[rank] = squares[j * LANES + lane]
                if rank < vectors.shape[1]:
                    to = moved(row(vectors, first + lane), rank * vectors.strides[1])
                    for i in range(p):
                        to[i] = axes[j * size + i * LANES + lane]


@kernel
def orient(vectors: Float2D) -> None:
    """Make the leading entry of each row of `vectors` (m, p) positive, in place.

    That is the first one within a share of 2**-20 of the largest magnitude.
    """
    p = vectors.shape[1]
    for i in range(vectors.shape[0]):
        vector, most, lowest = row(vectors, i), 0.0, 0.0
        for j in range(p):
            most = vector[j] if vector[j] > most else most
            lowest = vector[j] if vector[j] < lowest else lowest
        lead = most + lowest
        if abs(lead) < 2.0**-20 * most:  # a tie between the signs
            j = 0
            while not abs(vector[j]) >= (1 - 2.0**-20) * most:
                j += 1
            lead = vector[j]
        sign = math.copysign(1.0, lead)
        for j in range(p):
            vector[j] = vector[j] * sign + 0.0  # no -0
