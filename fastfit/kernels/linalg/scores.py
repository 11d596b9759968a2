"""The middle of a sandwich estimator: sums of the scores of least-squares fits.

A panel holds some rows in columns: the regressors, y, and the roots of the weights.
"""

import numpy as np

from fastfit.kernels.constants import FULL_LEVERAGE
from fastfit.kernels.linalg.least_squares import rows_of_member
from fastfit.kernels.scatter.columns import load_columns, turn_tile
from fastfit.kernels.scatter.cross_products import (
    DOTS,
    PITCH,
    ROWS,
    dot_columns,
    four_columns,
    load_roots,
    with_products,
)
from fastfit.kernels.simd.compiling import inline, kernel, unrolled
from fastfit.kernels.simd.lanes import SQUARE, clear, first_cache_line, whole_vectors
from fastfit.kernels.simd.memory import (
    advance,
    either,
    load,
    load_first,
    prefetch,
    row,
    stack,
    store,
    store_first,
)
from fastfit.kernels.simd.shuffles import lane_totals
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import (
    Float1D,
    Float2D,
    Float3D,
    FloatPtr,
    Int1D,
    Real2D,
    Real3D,
    RealPtr,
)
from fastfit.kernels.simd.vector import multiply_add, root, splat, where


@inline
def _whiten(
    panel: FloatPtr, q: int, count: int, means: FloatPtr, transform: FloatPtr, ahead: RealPtr
) -> None:
    """A row becomes root * transform @ (row - mean): in place, as the last columns go first.

    The next rows are fetched from `ahead` bit by bit: the CPU drops most of a burst of requests.
    """
    roots, zero = advance(panel, q * PITCH), splat(0.0)
    for r in range(0, count, 4 * LANES):
        rows = advance(panel, r)
        for j in range(q):
            high, low = splat(means[j]), splat(means[q + j])
            for v in unrolled(4):
                prefetch(ahead, r * (q - 1) + (4 * j + v) * LANES)
                at, factor = j * PITCH + v * LANES, load(roots, r + v * LANES)
                store(rows, at, where(factor != 0.0, ((load(rows, at) - high) - low) * factor, 0.0))
        for j in range(q - 1, -1, -2):
            k = max(j - 1, 0)
            first = second = zero, zero, zero, zero
            for i in range(j + 1):
                own = advance(rows, i * PITCH)
                values = load(own, 0), load(own, LANES), load(own, 2 * LANES), load(own, 3 * LANES)
                first = with_products(first, values, splat(transform[j * q + i]))
                second = with_products(second, values, splat(transform[k * q + i]))
            for v in unrolled(4):
                store(rows, j * PITCH + v * LANES, first[v])
                store(rows, k * PITCH + v * LANES, second[v])


@inline
def _score_rows(panel: FloatPtr, p: int, count: int, level: float, power: int) -> None:
    """The regressors, and the constant in the residual's place, are multiplied by the residual."""
    for r in range(0, count, LANES):
        residual, constant = load(panel, p * PITCH + r), load(panel, (p + 1) * PITCH + r) * level
        if power:
            leverage = constant * constant
            for j in range(p):
                value = load(panel, j * PITCH + r)
                leverage = multiply_add(value, value, leverage)
            left = where(1.0 - leverage > FULL_LEVERAGE, 1.0 - leverage, np.nan)
            residual = residual / (left if power == 2 else root(left))
        for j in range(p):
            store(panel, j * PITCH + r, load(panel, j * PITCH + r) * residual)
        store(panel, p * PITCH + r, constant * residual)


@inline
def _sum_windows(panel: FloatPtr, q: int, count: int, ring: FloatPtr, span: int, seen: int) -> None:
    """Each score becomes the sum of the last `span`: a difference of two running sums."""
    slot = seen % span
    for r in range(count):
        if panel[q * PITCH + r] != 0:
            latest, slot = advance(ring, slot * q), 0 if slot + 1 == span else slot + 1
            oldest = advance(ring, slot * q)
            for j in range(q):
                running = latest[j] + panel[j * PITCH + r]
                panel[j * PITCH + r] = running - oldest[j]
                oldest[j] = running


@inline
def _add_outer_products(panel: FloatPtr, q: int, count: int, sums: FloatPtr) -> None:
    dots, tile = stack(DOTS), stack(8)
    for i in range(0, q, 4):
        left = four_columns(panel, PITCH, i, q - 1)
        for j in range(i, q, 2):
            right = advance(panel, j * PITCH), advance(panel, min(j + 1, q - 1) * PITCH)
            dot_columns(left, right, whole_vectors(count), dots)
            for v in unrolled(8 // LANES):
                store(tile, v * LANES, lane_totals(advance(dots, v * LANES * LANES)))
            for b in range(min(2, q - j)):
                for a in range(min(4, j + b + 1 - i)):
                    sums[(j + b) * q + i + a] += tile[4 * b + a]


@inline
def _add_to_clusters(
    panel: FloatPtr, width: int, count: int, clusters: Int1D, at: int, sums: FloatPtr
) -> None:
    tile = stack(SQUARE)
    for r in range(0, count, LANES):
        for j in range(0, width, LANES):
            turn_tile(advance(panel, j * PITCH + r), PITCH, width - j, LANES, tile, LANES)
            for lane in range(min(LANES, count - r)):
                if clusters[at + r + lane] >= 0:
                    place = clusters[at + r + lane] * width + j
                    added = load_first(sums, place, width - j) + load(tile, lane * LANES)
                    store_first(sums, place, added, width - j)


@kernel
def sum_scores(
    x: Real3D, y: Real2D, weights: Float2D | None, starts: Int1D | None, means: Float3D,
    transforms: Float3D, levels: Float1D, power: int, lags: Int1D, rings: Float3D,
    clusters: Int1D | None, counts: Float1D, sums: Float3D, scratch: Float1D,
) -> None:  # fmt: skip
    """Add up the scores s = w e (z, level) / (1 - h)**(power / 2) of more rows of b members.

    (z, e) = transform @ ((x, y) - mean), and h = w |(z, level)|**2 is the leverage.

    x: real (b, n, p); y: real (b, n); weights: (b, n); with free strides. Weight 0 skips a row.
    starts: None, or int64 (b + 1,). Then the members are runs of the rows of x[0].
    means: (b, 2, q), high and low parts. transforms: (b, q, q), lower triangular. levels: (b,).
    lags: int64 (b,). With lags, s is replaced by the sum of the last lags + 1 scores.
    rings: (b, more than the lags, q), at first zeros. The sum of a member's first k scores is
        kept in place k % (lags + 1).
    clusters: None, or int64 (n,): for each row a place in `sums`, or -1.
    counts: (b,), which grow by the rows that count.
    sums: (b, q, q), whose lower triangles grow by s s'. With clusters (len(x), k, q + 1), where
        the place of a row grows by s and sqrt(w).
    """
    p, given, panel = x.shape[2], either(weights, scratch), first_cache_line(scratch)
    q, roots = p + 1, advance(panel, (p + 1) * PITCH)
    down, across = x.strides[1] // x.itemsize, x.strides[2] // x.itemsize
    y_down, weights_down = y.strides[1] // y.itemsize, 0
    if weights is not None:
        weights_down = weights.strides[1] >> 3
    for member in range(means.shape[0]):
        own, first, stop = rows_of_member(starts, member, x.shape[1])
        for at in range(first, stop, ROWS):
            count, rows = min(ROWS, stop - at), advance(row(x, own), at * down)
            clear(roots, ROWS // LANES)
            factors = advance(row(given, own), at * weights_down)
            kept = load_roots(factors, weights_down, weights is not None, count, roots)[0]
            load_columns(rows, down, across, count, p, panel, PITCH)
            ys = advance(row(y, own), at * y_down)
            load_columns(ys, y_down, y_down, count, 1, advance(panel, p * PITCH), PITCH)
            ahead = advance(rows, count * down)
            _whiten(panel, q, count, row(means, member), row(transforms, member), ahead)
            _score_rows(panel, p, count, levels[member], power)
            if lags[member] > 0:
                ring, seen = row(rings, member), int(counts[member])
                _sum_windows(panel, q, count, ring, lags[member] + 1, seen)
            counts[member] += kept
            if clusters is None:
                _add_outer_products(panel, q, count, row(sums, member))
            else:
                _add_to_clusters(panel, q + 1, count, clusters, at, row(sums, own))
