"""A weighted least-squares fit per lane, which grows by rows and by merging.

A factor of q columns, with y the last, is `factor_length(q)` vectors: the count, the weight, each
column's mean in double-double, and the centred squares as R' D R, with R unit upper triangular. Row
k of R starts with D[k] in place of its 1, so the last D is the residual sum of squares. Then come
the squared weights' sum, and the fade: what the time that its rows span leaves of an older weight.
With q = 2 it starts as a line does.

Rows enter by Givens rotations without square roots (Gentleman, 1973), so no digits cancel.
"""

from typing import NamedTuple

import numpy as np

from fastfit.kernels import constants as field
from fastfit.kernels.constants import COUNT, TINY_SQUARES, WEIGHT, X_LOW, X
from fastfit.kernels.rolling.ranges import is_extreme
from fastfit.kernels.rolling.steps import Planes, put_field
from fastfit.kernels.simd.compiling import inline
from fastfit.kernels.simd.lanes import clear
from fastfit.kernels.simd.memory import advance, load, store
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import FloatPtr, Mask, Vec
from fastfit.kernels.simd.vector import (
    first_lanes,
    magnitude,
    multiply_add,
    ordered,
    root,
    splat,
    where,
)

_LEAST_WEIGHT = 2.0**-300  # with less, some squares may have faded to nothing and others not


class Fitting(NamedTuple):
    q: int
    intercept: bool
    work: FloatPtr  # 4 q vectors


class Wanted(NamedTuple):
    fields: int  # bits
    min_count: float
    flat_error: float  # the standard error where y is constant
    precisions: FloatPtr  # the relative spacing of each regressor's stored values


@inline
def _get(vectors: FloatPtr, k: int) -> Vec:
    return load(vectors, k * LANES)


@inline
def _set(vectors: FloatPtr, k: int, value: Vec) -> None:
    store(vectors, k * LANES, value)


@inline
def _at(q: int, k: int, j: int) -> int:
    """The place of R[k, j], or of D[k] if j is k."""
    return X + 2 * q + k * q - (k * (k + 1) >> 1) + j


@inline
def _squared_weights(q: int) -> int:
    return _at(q, q, q)


@inline
def _fade(q: int) -> int:
    return _at(q, q, q) + 1


@inline
def factor_vectors(q: int) -> int:
    return _at(q, q, q) + 2


@inline
def _faded(value: Vec, decay: Vec) -> Vec:
    """Subnormal numbers would be slow, and have too few digits."""
    return where(value * decay < TINY_SQUARES, 0.0, value * decay)


@inline
def clear_factor(f: FloatPtr, q: int) -> None:
    clear(f, _fade(q))
    _set(f, _fade(q), splat(1.0))


@inline
def copy_factor(f: FloatPtr, source: FloatPtr, q: int) -> None:
    for k in range(factor_vectors(q)):
        _set(f, k, _get(source, k))


@inline
def _rotate_in(f: FloatPtr, m: Fitting, first: int, weight: Vec) -> None:
    """Add the row in `work`, which is 0 before the column `first`."""
    q, z = m.q, m.work
    for k in range(first, q - 1):
        x, old = _get(z, k), _get(f, _at(q, k, k))
        pull = weight * x
        new = multiply_add(pull, x, old)
        inverse = where(new < TINY_SQUARES, 0.0, 1.0 / new)
        cosine, sine = (
            where((new == old) | (new < TINY_SQUARES), 1.0, old * inverse),
            pull * inverse,
        )
        _set(f, _at(q, k, k), new)
        weight = weight * cosine
        for j in range(k + 1, q):
            r, value = _get(f, _at(q, k, j)), _get(z, j)
            _set(z, j, multiply_add(-x, r, value))
            _set(f, _at(q, k, j), multiply_add(cosine, r, sine * value))
    last, miss = _at(q, q - 1, q - 1), _get(z, q - 1)
    _set(f, last, multiply_add(weight * miss, miss, _get(f, last)))


@inline
def _add_point(f: FloatPtr, m: Fitting, weight: Vec) -> None:
    """Welford's update with the point in `work`, whose low parts follow it.

    The mean steps from the heavier side, so that the step and its rounding are small.
    """
    q, z, own = m.q, m.work, _get(f, WEIGHT)
    counts, from_point, total = weight > 0.0, weight > own, own + weight
    share = where(counts, where(from_point, -own, weight) / total, 0.0)
    _set(f, WEIGHT, total)
    for j in range(q):
        x, x_low = _get(z, j), _get(z, q + j)
        mean, low = _get(f, X + 2 * j), _get(f, X_LOW + 2 * j)
        gap = where(counts, (x - mean) + (x_low - low), 0.0)
        _set(z, j, gap)
        if m.intercept:
            start = where(from_point, x, mean)
            step = multiply_add(share, gap, where(from_point, x_low, low))
            _set(f, X + 2 * j, start + step)
            _set(f, X_LOW + 2 * j, step - ((start + step) - start))
    pull = magnitude(share) * where(from_point, weight, own)
    _rotate_in(f, m, 0, pull if m.intercept else weight)


@inline
def add_row(f: FloatPtr, m: Fitting, planes: Planes, step: int, weight: Vec) -> Mask:
    """Gives the lanes with a value out of range. A row with NaN is skipped."""
    q, values = m.q, advance(planes.x, step * LANES)
    kept, extreme = first_lanes(LANES), first_lanes(0)
    for j in range(q):
        x = load(values, j * planes.pitch)
        kept, extreme = kept & ordered(x, x), extreme | is_extreme(x)
        _set(m.work, j, x)
        _set(m.work, q + j, load(values, (q + j) * planes.pitch) if planes.has_lows else splat(0.0))
    weight = where(kept, weight, 0.0)
    _set(f, COUNT, _get(f, COUNT) + where(kept, 1.0, 0.0))
    _set(f, _squared_weights(q), multiply_add(weight, weight, _get(f, _squared_weights(q))))
    _add_point(f, m, weight)
    return extreme


@inline
def age_factor(f: FloatPtr, q: int, decay: Vec) -> None:
    """Multiply all weights by `decay`."""
    _set(f, WEIGHT, _faded(_get(f, WEIGHT), decay))
    for k in range(q):
        _set(f, _at(q, k, k), _faded(_get(f, _at(q, k, k)), decay))
    _set(f, _squared_weights(q), _faded(_get(f, _squared_weights(q)), decay * decay))
    _set(f, _fade(q), _faded(_get(f, _fade(q)), decay))


@inline
def add_older_row(f: FloatPtr, m: Fitting, planes: Planes, step: int, decay: Vec) -> Mask:
    """`decay` is that from the row before this one."""
    fade = _get(f, _fade(m.q))
    _set(f, _fade(m.q), _faded(fade, decay))
    return add_row(f, m, planes, step, fade)


@inline
def merge_older(f: FloatPtr, m: Fitting, older: FloatPtr) -> None:
    """Add the factor of the rows before: its mean as a point, and then each row of its R."""
    q, fade, squares = m.q, _get(f, _fade(m.q)), _squared_weights(m.q)
    _set(f, COUNT, _get(f, COUNT) + _get(older, COUNT))
    _set(f, squares, _get(f, squares) + _faded(_get(older, squares), fade * fade))
    _set(f, _fade(q), _faded(_get(older, _fade(q)), fade))
    for j in range(q):
        _set(m.work, j, _get(older, X + 2 * j))
        _set(m.work, q + j, _get(older, X_LOW + 2 * j))
    _add_point(f, m, _faded(_get(older, WEIGHT), fade))
    for k in range(q):
        _set(m.work, k, splat(1.0))
        for j in range(k + 1, q):
            _set(m.work, j, _get(older, _at(q, k, j)))
        _rotate_in(f, m, k, _faded(_get(older, _at(q, k, k)), fade))


@inline
def _invert_column(f: FloatPtr, q: int, j: int, to: FloatPtr) -> None:
    """The coefficients of column j on those before it, by back substitution."""
    for back in range(j):
        k = j - 1 - back
        value = _get(f, _at(q, k, j))
        for i in range(k + 1, j):
            value = multiply_add(-_get(f, _at(q, k, i)), _get(to, i), value)
        _set(to, k, value)


@inline
def _explained(f: FloatPtr, q: int, j: int) -> Vec:
    """The squares of column j that those before it account for."""
    total = splat(0.0)
    for k in range(j):
        r = _get(f, _at(q, k, j))
        total = multiply_add(_get(f, _at(q, k, k)) * r, r, total)
    return total


@inline
def _unless_collinear(f: FloatPtr, m: Fitting, wanted: Wanted) -> Vec:
    """1, or NaN where all that the others leave of a regressor is rounding, by the rule of `ols`.

    If errors are wanted, `work` gets the diagonal of (R' D R)^-1 from its vector 2 q on.
    """
    q, coef, defined = m.q, m.work, first_lanes(LANES)
    roundings, variances = advance(coef, q * LANES), advance(coef, 2 * q * LANES)
    for j in range(q - 1):
        pivot, noise = _get(f, _at(q, j, j)), splat(0.0)
        _invert_column(f, q, j, coef)
        if q > 2:
            squares, mean = pivot + _explained(f, q, j), _get(f, X + 2 * j)
            spacing = 2.0 * wanted.precisions[j]
            noise = spacing * spacing * multiply_add(_get(f, WEIGHT) * mean, mean, squares)
            least, most = field.FACTOR_ROUNDING * squares, field.MOST_ROUNDING * squares
            noise = where(noise < least, least, where(noise > most, most, noise))
            _set(roundings, j, noise)
        for k in range(j):
            noise = multiply_add(_get(roundings, k) * _get(coef, k), _get(coef, k), noise)
        defined &= (pivot > noise) & (pivot >= TINY_SQUARES)
        if wanted.fields >> field.STDERR & 1:
            inverse = 1.0 / pivot
            _set(variances, j, inverse)
            for k in range(j):
                term = inverse * _get(coef, k)
                _set(variances, k, multiply_add(term, _get(coef, k), _get(variances, k)))
    return where(defined, 1.0, np.nan)


@inline
def put_fit(
    f: FloatPtr, m: Fitting, wanted: Wanted, planes: Planes, step: int, to: FloatPtr, pitch: int
) -> None:
    """Write the wanted rows of the window that ends at a step, each `pitch` after the last."""
    q, p, coef, fields = m.q, m.q - 1, m.work, wanted.fields
    count, weight, rss = _get(f, COUNT), _get(f, WEIGHT), _get(f, _at(q, p, p))
    unless_few = where(count >= wanted.min_count, 1.0, np.nan)
    rss = where(rss < np.inf, rss * unless_few, np.nan)
    defined = where(ordered(rss, rss) & (weight > _LEAST_WEIGHT), 1.0, np.nan)
    defined = defined * _unless_collinear(f, m, wanted)
    _invert_column(f, q, p, coef)
    to = put_field(fields, COUNT, count * unless_few, to, pitch)
    scale = splat(1.0)  # of the weights, so that they add up to the effective count (Kish, 1965)
    if fields & (1 << WEIGHT | 1 << field.STDERR):
        scale = weight / _get(f, _squared_weights(q))
    if fields & (1 << field.SLOPE) - 2:
        to = put_field(fields, WEIGHT, weight * scale, to, pitch)
        to = put_field(fields, X, _get(f, X), to, pitch)
        to = put_field(fields, field.SXX, _get(f, _at(q, 0, 0)) * scale, to, pitch)
        to = put_field(fields, field.RSS, rss * scale, to, pitch)
    for k in range(p):
        to = put_field(fields, field.SLOPE, _get(coef, k) * defined, to, pitch)
    if fields >> field.INTERCEPT & 1:
        high, low = _get(f, X + 2 * p), _get(f, X_LOW + 2 * p)
        for k in range(p):
            high = multiply_add(-_get(coef, k), _get(f, X + 2 * k), high)
            low = multiply_add(-_get(coef, k), _get(f, X_LOW + 2 * k), low)
        to = put_field(fields, field.INTERCEPT, (high + low) * defined, to, pitch)
    explained = _explained(f, q, p)
    varies = explained + rss >= TINY_SQUARES
    if fields >> field.RVALUE & 1:
        r = root(explained / (explained + rss)) * where(varies, defined, np.nan)
        to = put_field(fields, field.RVALUE, where(_get(coef, 0) < 0.0, -r, r), to, pitch)
    if fields >> field.STDERR & 1:
        freedom = weight * scale - float(q if m.intercept else p)
        variance = where(varies, rss, wanted.flat_error) / where(freedom > 0.0, freedom, np.nan)
        for k in range(p):
            error = root(variance * _get(coef, 2 * q + k)) * defined
            to = put_field(fields, field.STDERR, error, to, pitch)
    if fields >> field.RESIDUAL_ROW & 1:
        values, residual = advance(planes.x, step * LANES), splat(0.0)
        _set(coef, p, splat(-1.0))
        for k in range(q):
            gap = (load(values, k * planes.pitch) - _get(f, X + 2 * k)) - _get(f, X_LOW + 2 * k)
            if planes.has_lows:
                gap = gap + load(values, (q + k) * planes.pitch)
            residual = multiply_add(-_get(coef, k), gap, residual)
        store(to, 0, residual * defined)
