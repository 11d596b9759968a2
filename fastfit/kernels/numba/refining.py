"""What follows a pass over the residuals, with one member per lane."""

from fastfit.kernels.contract.regressions import COEF, EXPLAINED, PERFECT, PIVOT, SIZE, VARIANCE
from fastfit.kernels.numba.compiling import inline, kernel
from fastfit.kernels.numba.memory import advance, load, stack, store
from fastfit.kernels.numba.regressions import (
    PAIR,
    Array,
    Doubled,
    doubled_product,
    doubled_sum,
    exact_sum,
    inner_row,
    load_doubled,
    load_members,
    store_doubled,
)
from fastfit.kernels.numba.target import LANES
from fastfit.kernels.numba.tiles import first_cache_line
from fastfit.kernels.numba.vector import Vec, first_lanes, lane_bits, splat, where

__all__ = ["correct_models", "to_powers"]


@inline
def _entry(array: Array, first: int, i: int, j: int) -> Vec:
    """array[:, i, j] of the members from `first` on."""
    return load_members(array, first, i * (array.strides[1] >> 3) + j)


@inline
def _store_entry(array: Array, first: int, i: int, j: int, values: Vec) -> None:
    lanes = stack(LANES)
    store(lanes, 0, values)
    for lane in range(min(LANES, array.shape[0] - first)):
        inner_row(array, first + lane, i)[j] = lanes[lane]


@inline
def _doubled_entry(array: Array, first: int, j: int) -> Doubled:
    return _entry(array, first, 0, j), _entry(array, first, 1, j)


@kernel
def correct_models(
    sums: Array,
    means: Array,
    totals: Array,
    inverses: Array,
    factored: bool,
    models: Array,
    steps: Array,
    scratch: Array,
) -> int:
    p, products = steps.shape[2] - 1, first_cache_line(scratch)
    changes, zero, moving = advance(products, p * LANES), splat(0.0), first_lanes(0)
    for first in range(0, steps.shape[0], LANES):
        summed, before = _entry(sums, first, 0, p), _entry(sums, first, 0, p + 1)
        level = summed / load_members(totals, first, 0)
        gain, worst = level * summed, splat(1.0)
        for j in range(p):
            product = _entry(sums, first, 0, j) - summed * _entry(means, first, 1, j)
            store(products, j * LANES, product)
            store(changes, j * LANES, zero)
            pull, pivot = zero, _entry(steps, first, PIVOT, j)
            for i in range(j + 1):
                pull += _entry(inverses, first, j, i) * load(products, i * LANES)
            share, cancellation = pull / pivot, _entry(steps, first, SIZE, j) / pivot
            for i in range(j + 1):
                change = load(changes, i * LANES) + _entry(inverses, first, j, i) * share
                store(changes, i * LANES, change)
            gain += pull * share
            worst = where(worst < cancellation, cancellation, worst)
        intercept = zero, zero
        for j in range(p + 1):
            change = load(changes, j * LANES) if j < p else level
            term = doubled_sum(_doubled_entry(models, first, j), (change, zero))
            term = exact_sum(term[0], term[1])
            _store_entry(models, first, 0, j, term[0])
            _store_entry(models, first, 1, j, term[1])
            if j < p:
                level -= change * _entry(means, first, 1, j)
                _store_entry(steps, first, COEF, j, term[0])
                term = doubled_product(term, (-_entry(means, first, 0, j), zero))
            intercept = doubled_sum(intercept, term)
        _store_entry(steps, first, COEF, p, intercept[0] + intercept[1])
        tss = _entry(steps, first, PIVOT, p) + _entry(steps, first, EXPLAINED, p)
        rss, rounding = before - gain, PERFECT * tss
        _store_entry(steps, first, PIVOT, p, where((rss <= rounding) | (tss == 0.0), zero, rss))
        left = 2.0**-100 * (worst if factored else worst * worst) * gain
        moving |= (2.0**-180 * tss < left) & ((2.0**-90 * rss < left) | (2.0**-124 * tss < left))
        moving |= (2.0**8 * rss < gain) & (rounding < before)
    return int(lane_bits(moving) != 0)


@kernel
def to_powers(
    series: Array,
    maps: Array,
    means: Array,
    totals: Array,
    inverses: Array,
    steps: Array,
    scratch: Array,
) -> None:
    """One power at a time: `column` holds its coefficient in each of T[0] to T[p]."""
    p, column, zero = steps.shape[2] - 1, first_cache_line(scratch), splat(0.0)
    own, nothing = advance(column, (p + 1) * PAIR), (zero, zero)
    for first in range(0, steps.shape[0], LANES):
        slope, shift = _doubled_entry(maps, first, 0), _doubled_entry(maps, first, 1)
        for k in range(p + 1):
            value, before, coef = (zero if k else splat(1.0), zero), nothing, nothing
            for j in range(p + 1):  # T[j + 1] = 2 t T[j] - T[j - 1]
                lower = load_doubled(column, j) if k else nothing
                store_doubled(column, j, value)
                factor = _doubled_entry(series, first, j - 1 if j else p)
                coef = doubled_sum(coef, doubled_product(value, factor))
                after = doubled_sum(doubled_product(slope, lower), doubled_product(shift, value))
                if j:
                    after = doubled_sum((2.0 * after[0], 2.0 * after[1]), (-before[0], -before[1]))
                before, value = value, exact_sum(after[0], after[1])
            variance = zero if k else 1.0 / load_members(totals, first, 0)
            for j in range(p):
                centre, term = zero if k else _entry(means, first, 0, j), zero
                store(own, j * LANES, load(column, (j + 1) * PAIR) - centre)
                for i in range(j + 1):
                    term += _entry(inverses, first, j, i) * load(own, i * LANES)
                variance += term * (term / _entry(steps, first, PIVOT, j))
            _store_entry(steps, first, COEF, k - 1 if k else p, coef[0] + coef[1])
            _store_entry(steps, first, VARIANCE, k - 1 if k else p, variance)
