"""Spearman's r over the rows that a pair shares, and each column's strongest partners."""

import math

import numpy as np

from fastfit.kernels.constants import SHARED, SPREAD, R
from fastfit.kernels.simd.compiling import inline, kernel, specialised
from fastfit.kernels.simd.lanes import inner_row
from fastfit.kernels.simd.memory import advance, load_first, row
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float3D,
    FloatPtr,
    Int1D,
    IntPtr,
    Real2D,
    RealPtr,
)
from fastfit.kernels.simd.vector import first_value, lane_bits, magnitude, splat, where


@inline
def _level(ranks: RealPtr, r: int) -> int:
    """A rank rounded down, which keeps different ranks apart; 0 for a gap."""
    rank = splat(ranks[r] + 0.0)
    return int(first_value(where(rank > 0.0, rank, 0.0)))  # without a branch


@inline
def _centred_ranks(counts: IntPtr, n: int, ranks: FloatPtr) -> float:
    """Turn the counts of the levels 1 to n into their mean ranks, less the mean of all.

    counts[0] is the number of rows that are left out. Clears the counts, and returns the squares.
    """
    twice, squares = counts[0] - n, 0.0  # 2 (rows so far) - (all rows)
    ranks[0], counts[0] = 0.0, 0
    for level in range(1, n + 1):
        count = counts[level]
        rank = 0.5 * float(twice + count)
        ranks[level], counts[level] = rank, 0
        squares += float(count) * (rank * rank)
        twice += 2 * count
    return squares


@specialised("x, y")
@kernel
def rerank_pairs(
    x: Real2D, y: Real2D, firsts: Int1D, seconds: Int1D, out: Float2D, counts: Int1D,
    scratch: Float1D,
) -> None:  # fmt: skip
    """out (3, pairs) = R, SHARED and SPREAD of the ranks that x[first] and y[second] have within
    their common rows. Counting the rows at each rank takes the place of sorting.

    x (p, n), y (q, n): ranks from 1, ties averaged, and NaN for a gap; with contiguous rows.
    counts: 2 n + 2 zeros. scratch: as long.
    """
    n, x_counts, x_ranks = x.shape[1], row(counts, 0), row(scratch, 0)
    y_counts, y_ranks = advance(x_counts, n + 1), advance(x_ranks, n + 1)
    for pair in range(firsts.shape[0]):
        a, b, shared, products = row(x, firsts[pair]), row(y, seconds[pair]), 0, 0.0
        for r in range(n):
            i, j = _level(a, r), _level(b, r)
            both = int(min(i, j) > 0)
            x_counts[i] += both
            y_counts[j] += both
            shared += both
        x_counts[0] = y_counts[0] = n - shared
        x_squares = _centred_ranks(x_counts, n, x_ranks)
        y_squares = _centred_ranks(y_counts, n, y_ranks)
        spread = math.sqrt(x_squares * y_squares)
        for r in range(n):
            products += x_ranks[_level(a, r)] * y_ranks[_level(b, r)]
        out[R, pair] = max(-1.0, min(products / spread, 1.0)) if spread > 0 else np.nan
        out[SHARED, pair], out[SPREAD, pair] = float(shared), spread / float(shared - 1)


@inline
def _is_weaker(r: float, partner: float, other_r: float, other_partner: float) -> bool:
    return abs(r) < abs(other_r) or (abs(r) == abs(other_r) and partner > other_partner)


@inline
def _offer(heaps: Float3D, floors: Float1D, owner: int, r: float, n: float, partner: float) -> None:
    """Put a partner in place of the weakest, which is the root of a binary heap."""
    rs, ns = inner_row(heaps, 0, owner), inner_row(heaps, 1, owner)
    partners, k, at = inner_row(heaps, 2, owner), heaps.shape[2], 0
    if not (abs(r) >= floors[owner] and _is_weaker(rs[0], partners[0], r, partner)):
        return
    while 2 * at + 1 < k:
        child = 2 * at + 1
        if child + 1 < k:
            child += _is_weaker(rs[child + 1], partners[child + 1], rs[child], partners[child])
        if not _is_weaker(rs[child], partners[child], r, partner):
            break
        rs[at], ns[at], partners[at] = rs[child], ns[child], partners[child]
        at = child
    rs[at], ns[at], partners[at] = r, n, partner
    floors[owner] = max(floors[owner], abs(rs[0]))


@kernel
def keep_strongest(
    r: Float2D, n: Float2D, top: int, left: int, mutual: bool, heaps: Float3D, floors: Float1D
) -> None:
    """Offer a tile of a matrix, from row `top` and column `left` on, to the heaps of its rows.

    r: with contiguous rows. If `mutual`, only pairs above the diagonal count, for both members.
    heaps: (3, p, k), the r, n and number of each partner; 0, 0 and infinity where there is none.
    floors: (p,), the least |r| that a heap takes. Of equal partners the first is the stronger.
    """
    for i in range(r.shape[0]):
        j = max(top + i + 1 - left, 0) if mutual else 0
        while j < r.shape[1]:
            count = min(LANES, r.shape[1] - j)
            sizes = magnitude(load_first(row(r, i), j, count))
            strong = sizes >= splat(floors[top + i])
            if mutual:
                strong |= sizes >= load_first(row(floors, 0), left + j, count)
            lanes = lane_bits(strong)
            for c in range(j, j + count if lanes else j):
                if (lanes >> (c - j)) & 1:
                    _offer(heaps, floors, top + i, r[i, c], n[i, c], float(left + c))
                    if mutual:
                        _offer(heaps, floors, left + c, r[i, c], n[i, c], float(top + i))
            j += LANES
