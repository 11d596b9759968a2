"""The largest eigenpairs of a symmetric matrix. csrc/kernels/tridiagonal.h explains the method."""

import math
from typing import Any

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.jacobi import lanewise_dot, rotate_columns
from fastfit.kernels.numba.memory import advance, load, load_first, row, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line, moved, whole_vectors
from fastfit.kernels.numba.vector import Vec, first_lanes, multiply_add, splat, total, where


@inline
def add_multiple(to: Vec, factor: float, source: Vec, vectors: int) -> None:
    for s in range(vectors):
        store(to, s * LANES, multiply_add(factor, load(source, s * LANES), load(to, s * LANES)))


@inline
def _tridiagonalise(lower: Vec, p: int, diagonal: Vec, beside: Vec, w: Vec, dots: Vec) -> None:
    """`lower` holds a lower triangle with zeros above it. Its row m becomes the v of I - v v'."""
    pitch = whole_vectors(p) * LANES
    for m in range(p - 1, 0, -1):
        v, strips = advance(lower, m * pitch), whole_vectors(m)
        last = v[m - 1]
        diagonal[m], beside[m - 1] = v[m], last
        v[m] = v[m - 1] = 0.0
        rest = total(lanewise_dot(v, v, strips))
        length = -math.copysign(math.sqrt(rest + last * last), last)
        scale = 1 / math.sqrt(length * (length - last)) if rest > 2.0**-140 else 0.0
        v[m - 1] = last - length
        for s in range(strips):
            store(v, s * LANES, load(v, s * LANES) * scale)
            store(w, s * LANES, splat(0.0))
        if scale == 0:
            continue
        beside[m - 1] = length
        for i in range(m):  # w = A v
            own, dot, vi = advance(lower, i * pitch), splat(0.0), splat(v[i])
            for s in range(i // LANES + 1):
                j = s * LANES
                dot = multiply_add(load(own, j), load(v, j), dot)
                store(w, j, multiply_add(load(own, j), vi, load(w, j)))
            dots[i] = total(dot) - own[i] * v[i]
        for i in range(m):
            w[i] += dots[i]
        half = total(lanewise_dot(v, w, strips)) / 2
        for s in range(strips):
            store(w, s * LANES, load(v, s * LANES) * half - load(w, s * LANES))
        for i in range(m):  # A += v w' + w v'
            own, vi, wi, value = advance(lower, i * pitch), splat(v[i]), splat(w[i]), splat(0.0)
            for s in range(i // LANES + 1):
                j = s * LANES
                value = multiply_add(vi, load(w, j), multiply_add(wi, load(v, j), load(own, j)))
                store(own, j, value)
            store(own, i - i % LANES, where(first_lanes(i % LANES + 1), value, 0.0))
    diagonal[0] = lower[0]


@inline
def _diagonalise(diagonal: Vec, beside: Vec, p: int, turns: Vec, room: int) -> int:
    """Logs each rotation as (place, cosine, sine). Returns their count, or -1 without room."""
    count, high = 0, p - 1
    beside[high] = 0.0
    while high > 0:
        low = high
        while low > 0 and abs(beside[low - 1]) > 2.0**-52 * (0.25 + abs(diagonal[low])):
            low -= 1
        if low == high:
            high -= 1
            continue
        if count + high - low > room:
            return -1
        half, square = (diagonal[high - 1] - diagonal[high]) / 2, beside[high - 1] ** 2
        reach = half + math.copysign(math.sqrt(half * half + square), half)
        a, link = diagonal[low], beside[low]
        x, z = a - (diagonal[high] - square / reach), link
        for i in range(low, high):
            length = math.sqrt(x * x + z * z)
            cosine, sine = x / length, z / length
            t = sine * (diagonal[i + 1] - a) + cosine * (2 * link)
            if i > low:
                beside[i - 1] = length
            diagonal[i], a = a + sine * t, diagonal[i + 1] - sine * t
            x, z, link = cosine * t - link, sine * beside[i + 1], cosine * beside[i + 1]
            turns[3 * count], turns[3 * count + 1], turns[3 * count + 2] = i, cosine, sine
            count += 1
        diagonal[high], beside[high - 1] = a, x
    return count


@kernel
def largest_eigenpairs(matrices: Any, values: Any, vectors: Any, scratch: Any) -> int:
    p, k = matrices.shape[1], values.shape[1]
    strips, pitch = whole_vectors(k), whole_vectors(p) * LANES
    width, lower = strips * LANES, first_cache_line(scratch)
    found, w = advance(lower, p * pitch), advance(lower, p * (pitch + width))
    dots, diagonal = advance(w, pitch), advance(w, 2 * pitch)
    beside, turns = advance(diagonal, p), advance(diagonal, 2 * p)
    for member in range(matrices.shape[0]):
        unit = 2.0**-1000
        for i in range(p):
            unit = max(unit, matrices[member, i, i])
        for s in range(p * (pitch + width) // LANES):
            store(lower, s * LANES, splat(0.0))
        for i in range(p):
            source = moved(row(matrices, member), i * matrices.strides[1])
            for j in range(0, i + 1, LANES):
                store(lower, i * pitch + j, load_first(source, j, i + 1 - j) / unit)
        _tridiagonalise(lower, p, diagonal, beside, w, dots)
        count = _diagonalise(diagonal, beside, p, turns, 2 * p * p + 64)
        if count < 0:
            return 0
        for c in range(k):
            best = 0
            for i in range(1, p):
                best = i if diagonal[i] > diagonal[best] else best
            row(values, member)[c] = diagonal[best] * unit
            diagonal[best] = -math.inf
            found[best * width + c] = 1.0
        for at in range(3 * count - 3, -1, -3):
            upper = advance(found, int(turns[at]) * width)
            cosine, sine = splat(turns[at + 1]), splat(turns[at + 2])
            rotate_columns(upper, advance(upper, width), strips, cosine, sine)
        for m in range(1, p):
            v = advance(lower, m * pitch)
            for s in range(strips):
                store(dots, s * LANES, splat(0.0))
            for i in range(m):
                add_multiple(dots, v[i], advance(found, i * width), strips)
            for i in range(m):
                add_multiple(advance(found, i * width), -v[i], dots, strips)
        for c in range(k):
            for i in range(p):
                moved(row(vectors, member), c * vectors.strides[1])[i] = found[i * width + c]
    return 1
