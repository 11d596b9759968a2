"""Small upper triangles R, held row by row as q x q, and the QR factorisation that fills them."""

import math

from fastfit.kernels.simd.compiling import called, inline
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr
from fastfit.kernels.simd.vector import multiply_add, splat, total


@called
def set_zero(values: FloatPtr, count: int) -> None:
    for i in range(count):
        values[i] = 0.0


@inline
def _inner_product(a: FloatPtr, b: FloatPtr, length: int) -> float:
    products = splat(0.0)
    for at in range(0, length, LANES):
        products = multiply_add(load(a, at), load(b, at), products)
    return total(products)


@called
def append_rows(
    triangle: FloatPtr, q: int, columns: FloatPtr, pitch: int, length: int, least: FloatPtr
) -> None:
    """Make R that of itself on top of q columns, by Householder's reflections.

    The columns lie `pitch` apart, are filled with zeros to whole vectors, and are overwritten.
    Column j is passed over if no more than least[j] is left of it; its row of R stays as it was.
    """
    for j in range(q):
        if least[j] == math.inf:
            continue
        own, top = advance(columns, j * pitch), advance(triangle, j * q)
        norm = math.sqrt(top[j] * top[j] + _inner_product(own, own, length))
        if norm <= least[j]:
            continue
        head = top[j] + norm
        inverse, top[j] = 1 / (norm * head), norm
        for k in range(j + 1, q):
            other = advance(columns, k * pitch)
            share = (head * top[k] + _inner_product(own, other, length)) * inverse
            top[k] = share * head - top[k]
            for at in range(0, length, LANES):
                store(other, at, multiply_add(-share, load(own, at), load(other, at)))


@inline
def column_squares(triangle: FloatPtr, q: int, j: int) -> float:
    squares = 0.0
    for i in range(j + 1):
        squares += triangle[i * q + j] * triangle[i * q + j]
    return squares


@inline
def column_length(triangle: FloatPtr, q: int, j: int) -> float:
    return math.sqrt(column_squares(triangle, q, j))


@inline
def regress(triangle: FloatPtr, q: int, j: int, out: FloatPtr) -> None:
    """The coefficients of column j on those before it; 0 for one that was passed over."""
    for i in range(j - 1, -1, -1):
        rest, pivot = triangle[i * q + j], triangle[i * q + i]
        for k in range(i + 1, j):
            rest -= triangle[i * q + k] * out[k]
        out[i] = 0.0 if pivot == 0 else rest / pivot
