"""What follows a pass over the residuals."""

from fastfit.kernels.constants import COEF, EXPLAINED, PERFECT, PIVOT, SIZE, VARIANCE
from fastfit.kernels.simd.compiling import inline, kernel
from fastfit.kernels.simd.double_double import (
    PAIR,
    DoubleDouble,
    dd_add,
    dd_multiply,
    load_dd,
    store_dd,
    two_sum,
)
from fastfit.kernels.simd.lanes import first_cache_line, inner_row, of_members, to_members
from fastfit.kernels.simd.memory import advance, load, load_first, row, stack, store, store_first
from fastfit.kernels.simd.target import LANES
from fastfit.kernels.simd.types import Float1D, Float2D, Float3D, Vec
from fastfit.kernels.simd.vector import first_value, splat, total


@inline
def _entry(array: Float3D, first: int, i: int, j: int) -> Vec:
    """array[:, i, j] of the members from `first` on."""
    return of_members(array, first, (i * array.strides[1] + j * array.strides[2]) >> 3)


@inline
def _store_entry(array: Float3D, first: int, i: int, j: int, values: Vec) -> None:
    to_members(array, first, (i * array.strides[1] + j * array.strides[2]) >> 3, values)


@inline
def _dd_entry(array: Float3D, first: int, j: int) -> DoubleDouble:
    return _entry(array, first, 0, j), _entry(array, first, 1, j)


@kernel
def correct_models(
    sums: Float3D, means: Float3D, totals: Float2D, inverses: Float3D, factored: bool,
    models: Float3D, steps: Float3D, scratch: Float1D,
) -> int:  # fmt: skip
    """One step of the corrected seminormal equations (Björck, 1987), from `sum_residuals`.

    means: (b, 2, p or more): what the columns are counted from, and their means from there.
    totals, inverses, factored: as `ldl_solve` had them.
    models: corrected in place. steps: gets COEF, and y's PIVOT, which is 0 if PERFECT.

    A step shrinks the error by about 2**-50 times the condition number, squared unless
    `factored`. Returns 0 once all fitted values are good to 62 bits of y's spread and 45 of
    the residuals' (or 90 of y's), and finding PIVOT has cancelled 8 bits at most; else 1.
    """
    p, products = steps.shape[2] - 1, first_cache_line(scratch)
    changes, zero, moving, lifts = advance(products, p + 1), splat(0.0), False, stack(PAIR)
    for member in range(steps.shape[0]):
        summed, origins, shifts = row(sums, member), row(means, member), inner_row(means, member, 1)
        pivots, sizes = inner_row(steps, member, PIVOT), inner_row(steps, member, SIZE)
        coefs, highs, lows = (
            inner_row(steps, member, COEF),
            row(models, member),
            inner_row(models, member, 1),
        )
        level, before = summed[p] / row(totals, member)[0], summed[p + 1]
        gain, worst = level * summed[p], 1.0
        for j in range(0, p, LANES):
            centred = load_first(summed, j, p - j) - summed[p] * load_first(shifts, j, p - j)
            store_first(products, j, centred, p - j)
            store(changes, j, zero)
        for j in range(p):
            inverse, pulls = inner_row(inverses, member, j), zero
            for i in range(0, j + 1, LANES):
                pulls += load_first(inverse, i, j + 1 - i) * load_first(products, i, p - i)
            pull, share = total(pulls), total(pulls) / pivots[j]
            for i in range(0, j + 1, LANES):
                store(changes, i, load(changes, i) + load_first(inverse, i, j + 1 - i) * share)
            gain, worst = gain + pull * share, max(worst, sizes[j] / pivots[j])
        lift = zero, zero
        for j in range(0, p, LANES):
            change, term = (
                load_first(changes, j, p - j),
                (load_first(highs, j, p - j), load_first(lows, j, p - j)),
            )
            term = dd_add(term, (change, zero))
            term = two_sum(term[0], term[1])
            store_first(highs, j, term[0], p - j)
            store_first(lows, j, term[1], p - j)
            store_first(coefs, j, term[0], p - j)
            level -= total(change * load_first(shifts, j, p - j))
            lift = dd_add(lift, dd_multiply(term, (-load_first(origins, j, p - j), zero)))
        high, low = dd_add((splat(highs[p]), splat(lows[p])), (splat(level), zero))
        high, low = two_sum(high, low)
        highs[p], lows[p] = first_value(high), first_value(low)
        store_dd(lifts, 0, lift)
        for lane in range(LANES):
            high, low = dd_add((high, low), (splat(lifts[lane]), splat(lifts[LANES + lane])))
        coefs[p], tss = first_value(high + low), pivots[p] + inner_row(steps, member, EXPLAINED)[p]
        rss, rounding = before - gain, PERFECT * tss
        pivots[p] = 0.0 if (rss <= rounding) | (tss == 0) else rss
        left = 2.0**-100 * (worst if factored else worst * worst) * gain
        moving |= (2.0**-180 * tss < left) & ((2.0**-90 * rss < left) | (2.0**-124 * tss < left))
        moving |= (2.0**8 * rss < gain) & (rounding < before)
    return int(moving)


@kernel
def to_powers(
    series: Float3D, maps: Float3D, means: Float3D, totals: Float2D, inverses: Float3D,
    steps: Float3D, scratch: Float1D,
) -> None:  # fmt: skip
    """Write COEF and VARIANCE for u, u**2, ... and 1, from a fit to T[1](t) to T[p](t) and 1.

    series: (b, 2, q), its coefficients, and maps: (b, 2, 2), the slope and the shift of t as a
        line in u; both as high and low parts.
    means: (b, 2, q), of the T[j]. totals, inverses: as `ldl_solve` had them.

    Strides are free.

    One member per lane, and one power at a time: `column` has its share in T[0] to T[p].
    """
    p, column, zero = steps.shape[2] - 1, first_cache_line(scratch), splat(0.0)
    own, nothing = advance(column, (p + 1) * PAIR), (zero, zero)
    for first in range(0, steps.shape[0], LANES):
        slope, shift = _dd_entry(maps, first, 0), _dd_entry(maps, first, 1)
        for k in range(p + 1):
            value, before, coef = (zero if k else splat(1.0), zero), nothing, nothing
            for j in range(p + 1):  # T[j + 1] = 2 t T[j] - T[j - 1]
                lower = load_dd(column, j) if k else nothing
                store_dd(column, j, value)
                factor = _dd_entry(series, first, j - 1 if j else p)
                coef = dd_add(coef, dd_multiply(value, factor))
                after = dd_add(dd_multiply(slope, lower), dd_multiply(shift, value))
                if j:
                    after = dd_add((2.0 * after[0], 2.0 * after[1]), (-before[0], -before[1]))
                before, value = value, two_sum(after[0], after[1])
            variance = zero if k else 1.0 / of_members(totals, first, 0)
            for j in range(p):
                centre, term = zero if k else _entry(means, first, 0, j), zero
                store(own, j * LANES, load(column, (j + 1) * PAIR) - centre)
                for i in range(j + 1):
                    term += _entry(inverses, first, j, i) * load(own, i * LANES)
                variance += term * (term / _entry(steps, first, PIVOT, j))
            _store_entry(steps, first, COEF, k - 1 if k else p, coef[0] + coef[1])
            _store_entry(steps, first, VARIANCE, k - 1 if k else p, variance)
