"""Lanczos' method with two vectors at a time. csrc/kernels/krylov.h explains it."""

import math
from typing import Any

from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, load, load_first, row, store
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import whole_vectors
from fastfit.kernels.numba.tridiagonal import add_multiple
from fastfit.kernels.numba.vector import Vec, multiply_add, splat, total


@inline
def _times_symmetric(matrix: Any, u: Vec, su: Vec, pitch: int) -> None:
    """Two rows from `su` on, which start as zeros, become S times those from `u` on."""
    p, v, sv = matrix.shape[0], advance(u, pitch), advance(su, pitch)
    for i in range(0, p, 2):
        upper, lower = row(matrix, i), row(matrix, min(i + 1, p - 1))
        au = bu = av = bv = splat(0.0)
        u0, u1, v0, v1 = u[i], u[i + 1], v[i], v[i + 1]
        for s in range(whole_vectors(i)):
            j = s * LANES
            if j + LANES > i:
                a, b = load_first(upper, j, i - j), load_first(lower, j, i - j)
            else:
                a, b = load(upper, j), load(lower, j)
            au, bu = multiply_add(a, load(u, j), au), multiply_add(b, load(u, j), bu)
            av, bv = multiply_add(a, load(v, j), av), multiply_add(b, load(v, j), bv)
            store(su, j, multiply_add(a, u0, multiply_add(b, u1, load(su, j))))
            store(sv, j, multiply_add(a, v0, multiply_add(b, v1, load(sv, j))))
        beside = lower[i] if i + 1 < p else 0.0
        su[i] += total(au) + (upper[i] * u0 + beside * u1)
        sv[i] += total(av) + (upper[i] * v0 + beside * v1)
        if i + 1 < p:
            su[i + 1] += total(bu) + (beside * u0 + lower[i + 1] * u1)
            sv[i + 1] += total(bv) + (beside * v0 + lower[i + 1] * v1)


@inline
def _dot(u: Vec, v: Vec, length: int) -> float:
    """For a length that is a multiple of 4 * LANES."""
    a = b = c = d = splat(0.0)
    for quad in range(length // (4 * LANES)):
        at = 4 * quad * LANES
        a = multiply_add(load(u, at), load(v, at), a)
        b = multiply_add(load(u, at + LANES), load(v, at + LANES), b)
        c = multiply_add(load(u, at + 2 * LANES), load(v, at + 2 * LANES), c)
        d = multiply_add(load(u, at + 3 * LANES), load(v, at + 3 * LANES), d)
    return float(total((a + b) + (c + d)))


@kernel
def extend_basis(matrix: Any, start: int, stop: int, basis: Any, terms: Any) -> int:
    pitch = basis.shape[1]
    for t in range(start, stop):
        own, parts, square = row(basis, t), row(terms, t), math.inf
        if t >= 2 and t % 2 == 0:
            _times_symmetric(matrix, row(basis, t - 2), own, pitch)
        for turn in range(4):  # the last four, then all until little is taken off
            before = square
            for i in range(0 if turn else max(t - 4, 0), t):
                part = _dot(own, row(basis, i), pitch)
                add_multiple(own, -part, row(basis, i), pitch // LANES)
                parts[i] += part
            square = _dot(own, own, pitch)
            if square > before / 2 and square > 2.0**-900:
                break
            if turn == 3:
                return 0
        parts[t] = math.sqrt(square)
        for s in range(pitch // LANES):
            store(own, s * LANES, load(own, s * LANES) / parts[t])
    return 1
