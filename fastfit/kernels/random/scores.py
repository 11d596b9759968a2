"""How far a normal law N(m, s) is from the standard one, one law per lane."""

from fastfit.kernels.constants import GRID_POINTS, GRID_STEP, METRICS
from fastfit.kernels.simd.compiling import inline, kernel, unrolled
from fastfit.kernels.simd.elementary import vector_exp, vector_log
from fastfit.kernels.simd.lanes import inner_row
from fastfit.kernels.simd.memory import load_first, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float3D, Int1D, Vec
from fastfit.kernels.simd.vector import (
    first_lanes,
    lane_bits,
    magnitude,
    multiply_add,
    polynomial,
    root,
    splat,
    where,
)

_GRID_SCORE, _L1_SCORE = METRICS.index("grid"), METRICS.index("l1")
_GRID_END = GRID_STEP * GRID_POINTS / 2  # each point is the middle of a cell
_TRUE_TAIL = 5.4e-16  # the standard normal's share beyond an end
_PEAK = 0.3989422804014327
# A least-squares fit of the tail, as exp(-z^2 / 2) times a series in |z| / (|z| + 4).
_TAIL_SERIES = (
    *(0.5, -1.5957691216057148, 2.4042308783909467, -2.106537769925216, 0.8719249236104755),
    *(0.10515951183180054, -0.2090901633475359, -0.02436004066289062, 0.05379315885374583),
    *(0.018997163310664, -0.014457521806813674, -0.002436719249578596, -0.012579788735793945),
    *(0.015967188108252976, -0.004831121936830583),
)
_MIDPOINT_TERMS = (
    *(1 / 24, -7 / 5760, 31 / 967680, -127 / 154828800, 73 / 3503554560),
    *(-1414477 / 2678117105664000, 8191 / 612141052723200),
)


@inline
def _normal_density(z: Vec) -> Vec:
    return _PEAK * vector_exp(-0.5 * z * z)


@inline
def _normal_share(z: Vec, extra: Vec) -> Vec:
    """The distribution function plus `extra` times exp(-z^2 / 2), to about 1e-16."""
    above, near = z > 0.0, magnitude(z) < 8.5
    side = where(above, 1.0, 0.0)
    if not lane_bits(near):
        return side
    tail = polynomial(magnitude(z) / (magnitude(z) + 4.0), _TAIL_SERIES)
    return side + where(near, vector_exp(-0.5 * z * z) * (where(above, -tail, tail) + extra), 0.0)


@inline
def _crossings(m: Vec, s: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """Where the densities cross, for m >= 0: at x with z = (x - m) / s, x^2 = z^2 + 2 log s.

    Each root is written so that nothing cancels. As s nears 1 the far one runs off, and equal laws
    give NaN. Returns x and z of the near one, and of the far one.
    """
    logarithm, excess, square = 2.0 * vector_log(s), (s - 1.0) * (s + 1.0), m * m
    radical = root(square + excess * logarithm)
    for_x, for_z = m + s * radical, s * m + radical
    near_x, near_z = (square + s * s * logarithm) / for_x, (logarithm - square) / for_z
    return near_x, near_z, -for_x / excess, -for_z / excess


@inline
def _crossing_score(metric: int, m: Vec, s: Vec) -> Vec:
    """The L1 or KS distance, from the gaps of the distribution functions at the crossings."""
    near_x, near_z, far_x, far_z = _crossings(m, s)
    zero = splat(0.0)
    near = magnitude(_normal_share(near_x, zero) - _normal_share(near_z, zero))
    far = magnitude(_normal_share(far_x, zero) - _normal_share(far_z, zero))
    return 2.0 * (near + far) if metric == _L1_SCORE else where(near < far, far, near)


@inline
def _nearest_edge(x: Vec) -> Vec:
    """In steps from 0."""
    x = where(x < _GRID_END, where(x < -_GRID_END, -_GRID_END, x), _GRID_END)
    return (x * (1 / GRID_STEP) + 1.5 * 2.0**52) - 1.5 * 2.0**52


@inline
def _midpoint_share(z: Vec, pace: Vec, count: int) -> Vec:
    """`pace` times the sum of the density at z - pace / 2, z - 3 pace / 2, ...

    By Euler and Maclaurin, that is the distribution function less the density times the sum of
    B_2k(1/2) / (2k)! pace^2k He_2k-1(z).
    """
    lower, hermite, power, series = splat(0.0), z, splat(_PEAK), splat(0.0)
    for k in unrolled(count):
        higher = multiply_add(z * z - (4.0 * k + 3), hermite, -2.0 * k * (2 * k + 1) * lower)
        power *= pace * pace
        series = multiply_add(_MIDPOINT_TERMS[k] * power, hermite, series)
        lower, hermite = hermite, higher
    return _normal_share(z, series)


@inline
def _wide_grid_score(m: Vec, s: Vec) -> Vec:
    """Between crossings the fit stays on one side, so whole runs of points are summed."""
    near, _, far, _ = _crossings(m, s)
    near, far, inverse = _nearest_edge(near) * GRID_STEP, _nearest_edge(far) * GRID_STEP, 1.0 / s
    low, high = where(far < near, far, near), where(far < near, near, far)
    pace, step = GRID_STEP * inverse, splat(GRID_STEP)
    a = _midpoint_share((-_GRID_END - m) * inverse, pace, 7) - _TRUE_TAIL
    b = _midpoint_share((low - m) * inverse, pace, 7) - _midpoint_share(low, step, 4)
    c = _midpoint_share((high - m) * inverse, pace, 7) - _midpoint_share(high, step, 4)
    d = _midpoint_share((_GRID_END - m) * inverse, pace, 7) - (1 - _TRUE_TAIL)
    return (magnitude(b - a) + magnitude(c - b) + magnitude(d - c)) * (1 / (2 * _GRID_END))


@inline
def _narrow_grid_score(m: Vec, s: Vec) -> Vec:
    """The same for a fit too narrow for that series: the truth, corrected at the points near m."""
    edge, sums, inverse = _nearest_edge(m), splat(1 / GRID_STEP), 1.0 / s
    for side in range(-1, 2, 2):
        for k in range(GRID_POINTS):
            x = (edge + side * (k + 0.5)) * GRID_STEP
            fit = _normal_density((x - m) * inverse) * inverse
            counts = (fit > 1e-17) & (magnitude(x) < _GRID_END)
            if not lane_bits(counts):
                break
            truth = _normal_density(x)
            sums += where(counts, magnitude(fit - truth) - truth, 0.0)
    return sums / GRID_POINTS


@inline
def _score(metric: int, m: Vec, s: Vec) -> Vec:
    if metric != _GRID_SCORE:
        return _crossing_score(metric, m, s)
    narrow, score = s < 4 * GRID_STEP, _wide_grid_score(m, s)
    if lane_bits(narrow):
        return where(narrow, _narrow_grid_score(m, where(narrow, s, 1e-9)), score)
    return score


@kernel
def score_fits(metric: int, sizes: Int1D, guess: float, unit: float, scores: Float3D) -> None:
    """Score N(mean, guess) and N(mean, the sample's deviation) against N(0, 1), over `unit`.

    sizes: int64 (k,), at least 2. scores: (3, k, m), whose first two rows come from
    `draw_normals`; they take the two scores, and the third takes the second less the first.
    Deviations are from 1e-100 to 1e100. No score depends on its neighbours.
    """
    for size in range(len(sizes)):
        first, second, third = (
            inner_row(scores, 0, size),
            inner_row(scores, 1, size),
            inner_row(scores, 2, size),
        )
        for at in range(0, scores.shape[2], LANES):
            left = scores.shape[2] - at
            m = magnitude(load_first(first, at, left))
            s = where(
                first_lanes(left), root(load_first(second, at, left) / (sizes[size] - 1)), 1.0
            )
            s = where(s < 1e-100, 1e-100, s)
            restricted = flexible = s
            for k in range(2):
                restricted, flexible = flexible, _score(metric, m, s if k else splat(guess)) / unit
            store_first(first, at, restricted, left)
            store_first(second, at, flexible, left)
            store_first(third, at, flexible - restricted, left)
