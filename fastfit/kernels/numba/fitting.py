"""A whole fit in one call, made of other kernels."""

from inspect import unwrap
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from fastfit.kernels.contract.regressions import (
    COEF,
    MEANS,
    MODEL,
    MOST_CANCELLATION,
    MOST_REFINEMENTS,
    PIVOT,
    SIZE,
    STEP_ROWS,
    TOTALS,
)
from fastfit.kernels.numba import refining, regressions, scattering
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, either, row, stack, store
from fastfit.kernels.numba.regressions import PAIR, Array, doubled_product, load_rows, store_doubled
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import integers
from fastfit.kernels.numba.vector import INT64, Typing, Vec, intrinsic, splat

__all__ = ["fit_rows"]

_scatter = inline(unwrap(scattering.scatter))
_eliminate = inline(unwrap(regressions.eliminate))
_sum_residuals = inline(unwrap(regressions.sum_residuals))
_correct_models = inline(unwrap(refining.correct_models))
_to_powers = inline(unwrap(refining.to_powers))


@intrinsic
def _view(typing: Any, pointer: Any, shape: Any, steps: Any) -> Typing:
    """Memory as an array, with strides in values. numba.carray would need reference counts."""
    kind, axes = types.Array(pointer.dtype, len(shape), "A"), types.UniTuple(types.intp, len(shape))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), INT64(8)
        strides = [builder.mul(step, size) for step in cgutils.unpack_tuple(builder, values[2])]
        context.populate_array(
            array, data=values[0], shape=values[1], strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(pointer, axes, axes), generate


@inline
def _chebyshev_columns(x: Array, middle: float, scale: float, p: int, to: Vec, pitch: int) -> None:
    """T[1] to T[p] of (x - middle) * scale, each `pitch` after the one before."""
    for i in range(0, x.shape[0], LANES):
        t = (load_rows(row(x, i), x.strides[0] >> 3, x.shape[0] - i) - middle) * scale
        value, before = t, splat(1.0)
        for j in range(p):
            store(to, j * pitch + i, value)
            value, before = (t + t) * value - before, value


@kernel
def fit_rows(
    x: Array,
    y: Array,
    weights: Array | None,
    middle: float,
    scales: Array | None,
    table: Array,
    scratch: Array,
) -> int:
    n, q, out = x.shape[0], table.shape[2], advance(table, 0)
    p, pitch, mean, model = q - 1, (n + 7) & -8, advance(out, MEANS * q), advance(out, MODEL * q)
    matrix, inverse, summed = (
        advance(scratch, 0),
        advance(scratch, q * q),
        advance(scratch, 2 * q * q),
    )
    offset, basis, rows = advance(summed, 2 * (q + 1)), advance(summed, 4 * q + 2), (0, q, 1)
    matrices, means = (
        _view(matrix, (1, 1, q, q), (0, 0, q, 1)),
        _view(mean, (1, 1, 2, q), (0, 0, q, 1)),
    )
    steps, inverses = _view(out, (1, STEP_ROWS, q), rows), _view(inverse, (1, q, q), rows)
    models, sums = _view(model, (1, 2, q), rows), _view(summed, (1, 2, q + 1), (0, q + 1, 1))
    totals, origins, centres = table[:, TOTALS], means[0], means[0, 0]
    rest, columns, bounds = _view(basis, (1,), (1,)), x[None], integers(stack(2))
    bounds[0], bounds[1] = 0, n
    if scales is not None:
        _chebyshev_columns(x, middle, scales[0], p, basis, pitch)
        columns = _view(basis, (1, n, p), (0, 1, pitch))
        rest = _view(advance(basis, p * pitch), (1,), (1,))
        origins, centres = _view(offset, (1, 2, q), rows), _view(stack(1), (1, 1), (0, 1))
        centres[0, 0] = middle
    given, starts, ys = either(weights, centres[:0]), _view(bounds, (2,), (1,)), y[None, :, None]
    if not _scatter(
        columns, ys, given, starts[:0], starts, False, totals, means, matrices, rest, None
    ):
        return 0
    out[TOTALS * q + 1] = n
    if _eliminate(matrices, False, totals, means, steps, inverses, rest) and scales is None:
        return 1
    for j in range(p):
        if not out[SIZE * q + j] < MOST_CANCELLATION * out[PIVOT * q + j]:
            return 0
        model[j], model[q + j] = out[COEF * q + j], 0.0
        offset[j], offset[q + j] = 0.0, mean[j]
    model[p], model[q + p] = mean[p] if scales is None else out[COEF * q + p], mean[q + p]
    for _ in range(MOST_REFINEMENTS):
        _sum_residuals(x[None], y[None], weights, centres, scales, models, sums, rest)
        if not _correct_models(sums, origins, totals, inverses, False, models, steps, rest):
            break
    if scales is not None:
        maps, shift = _view(stack(4), (1, 2, 2), (0, 2, 1)), stack(PAIR)
        zero = splat(0.0)
        store_doubled(shift, 0, doubled_product((splat(-middle), zero), (splat(scales[0]), zero)))
        maps[0, 0, 0], maps[0, 1, 0] = scales[0], 0.0
        maps[0, 0, 1], maps[0, 1, 1] = shift[0], shift[LANES]
        _to_powers(models, maps, means[0], totals, inverses, steps, rest)
    return int(abs(out[COEF * q + p]) < np.inf)
