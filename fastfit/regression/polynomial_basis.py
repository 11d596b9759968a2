"""Polynomials as least squares in Chebyshev's basis, and the way back to powers of x."""

import math
from typing import NoReturn, Self

import numpy as np

from fastfit import double_double
from fastfit.backends import select
from fastfit.double_double import DoubleDouble
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import compact, expanded
from fastfit.inputs.times import tick_length
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COEF, INTERVAL, RANGE, TERMS, VARIANCE
from fastfit.regression.multiple.collinearity import EPSILON
from fastfit.regression.multiple.design import Design, Rows, lowered
from fastfit.regression.multiple.solving import Records, Solution
from fastfit.states.scale import scaled, unscaled
from fastfit.states.scatter_state import ScatterState, merge
from fastfit.typing import Exponents, Flags, Floats, TimeUnit

_MOST_CANCELLATION = 2.0**10  # in a coefficient of a power, without refinement
_TINY, _BOOST = 2.0**-900, np.int32(200)  # an x below the first is read times 2**the second
_HEADROOM = np.int32(512)  # bits that come off a term whose variance overflows


def chebyshev(t: Floats, degree: int) -> Floats:
    """T[1] to T[degree] at t (b, n), as (b, n, degree)."""
    basis = np.empty((degree + 1, *t.shape))
    basis[0], basis[1:2], twice = 1, t, t + t
    for k in range(2, degree + 1):
        np.multiply(twice, basis[k - 1], out=basis[k])
        basis[k] -= basis[k - 2]
    return basis[1:].transpose(1, 2, 0)


class PolynomialDesign(Design):
    """Rows of x and y. The regressors are Chebyshev polynomials over each member's range of x.

    Their argument t = ((x - shift) * 2**boost - middle) * scale runs from -1 to 1.
    """

    degree: int
    shift: Floats  # (b or 1, 1): what comes off x before it is rounded to float64
    boost: Exponents  # (b or 1, 1)

    def __init__(self, source: Source, degree: int, time_unit: TimeUnit) -> None:
        super().__init__(source, True, select(math.prod(source.shape) * (degree + 1)))
        self.degree, self.width = degree, degree + 1
        self.tick = tick_length(self.types[0].values.dtype, time_unit)

    @property
    def is_short(self) -> bool:
        return super().is_short and self.tick[0] == 1

    def with_basis(self) -> Self:
        if self.basis is not None:
            return self
        least, most = self._ends(None)
        shift = np.nan_to_num(least / 2 + most / 2) * self.types[0].may_round(np.fmax(-least, most))
        if shift.any():
            least, most = self._ends(shift)
        boost = _BOOST * ((np.maximum(-least, most) < _TINY) & (least < most))
        half = unscaled(most, boost) / 2 - unscaled(least, boost) / 2
        middle = np.nan_to_num(least + scaled(half, boost))  # float64 holds it in x's units too
        basis = np.hstack([unscaled(middle, boost), 1 / (half + (half == 0))])
        return self.but(shift=shift, boost=boost, basis=basis)

    def _ends(self, shift: Floats | None) -> tuple[Floats, Floats]:
        """The least and the greatest x that count."""

        def task(rows: Rows) -> tuple[Floats, Floats]:
            x = _x(rows, shift)
            if rows.weights is not None and not (weights := compact(rows.weights)).all():
                x = np.where(weights == 0, np.nan, x)
            least, most = np.fmin.reduce(x, 1, keepdims=True), np.fmax.reduce(x, 1, keepdims=True)
            return least.astype(np.float64), most.astype(np.float64)

        return self.fold(task, lambda a, b: (np.fmin(a[0], b[0]), np.fmax(a[1], b[1])))

    def read(self, place: Place | None) -> Rows:
        """Once there is a basis, x comes shifted and boosted."""
        rows = super().read(place)
        if self.basis is not None and (self.shift.any() or self.boost.any()):
            x = unscaled(_x(rows, self.shift), self.boost)[..., None]
            rows.columns[0] = Column(expanded(x, rows.columns[0].shape))
        return rows

    def is_rounded(self, centres: Floats) -> Flags:
        return self.types[1].may_round(centres[:, -1])

    def accumulate(self, factored: bool) -> ScatterState:
        assert self.basis is not None
        middle, scale = np.hsplit(self.basis, 2)

        def task(rows: Rows) -> ScatterState:
            y, t = rows.columns[1], (_x(rows) - middle) * scale
            basis = Column(expanded(chebyshev(t, self.degree), (*y.shape[:2], self.degree)))
            return Rows([basis, y] if self.degree else [y], rows.weights).state(
                self.kernels, factored
            )

        state = self.fold(task, merge)
        if self.source.nan_policy == "raise" and (not self.degree or np.isnan(state.means).any()):
            self.source.refuse_nonfinite()
        return state

    def centres(self, solution: Solution) -> Floats:
        means = solution.scaled(solution.means)[:, 0, :-1]
        return np.stack([np.zeros_like(means), means], axis=1)

    def residual_sums(self, solution: Solution, models: Floats) -> Floats:
        assert self.basis is not None
        shifts = solution.centres * self.is_rounded(solution.centres)[:, None]
        models = lowered(_of_basis(models, solution), solution.scaled(shifts)[:, -1])
        middles, scales = expanded(self.basis, (len(models), 2)).T.copy()
        of_y = np.array([0, 1], np.int32)  # x has a shift and a scale of its own
        scale = shifts[:, -1:] * of_y, solution.exponents[:, -1:] * of_y, solution.halves

        def task(rows: Rows) -> DoubleDouble:
            return self._sum_residuals(
                *rows.in_scale(*scale), None, middles[:, None], scales, models
            )

        sums = np.stack(self.fold(task, double_double.add), axis=1)
        sums[..., :-2] = scaled(sums[..., :-2], solution.exponents[:, None, :-1])
        return sums

    def records(self, solution: Solution, models: Floats | None = None) -> Records:
        """With the terms of powers of x, then the series in the basis, and the interval."""
        assert self.basis is not None
        steps, boost, (b, q) = solution.steps.copy(), self.boost, solution.exponents.shape
        if models is None:
            models = np.stack([steps[:, COEF], np.zeros((b, q))], axis=1)
        series = _of_basis(models, solution)
        centre = double_double.two_sum(self.shift, self.basis[:, :1])
        scale = self.basis[:, 1:], np.zeros(boost.shape)
        if self.tick[0] != 1:  # from ticks to the unit of time
            centre = double_double.multiply(centre, self.tick)
            scale = double_double.divide(scale, self.tick)

        # t is a line in u = x * 2**power. The power is 0 unless those of x would leave the range.
        power = np.frexp(scale[0])[1]
        power *= np.abs(power) * q >= RANGE
        slope = scaled(scale[0], power), scaled(scale[1], power)
        level = double_double.multiply(
            (unscaled(centre[0], power), unscaled(centre[1], power)), slope
        )
        maps = np.hstack([slope[0], -level[0], slope[1], -level[1]]).reshape(-1, 2, 2)
        exponents = solution.exponents.copy()
        exponents[:, :-1] = -(power + boost) * np.arange(1, q)
        wide = self._to_powers(series, expanded(maps, (b, 2, 2)), solution, steps)

        fitted = unscaled(series[:, 0], solution.exponents[:, -1:]) + 0 * steps[:, 0, -1:]
        interval = np.hstack([scaled(centre[0], boost), centre[1], scale[0], 2.0**boost])
        ending = np.hstack([fitted, expanded(interval, (b, INTERVAL))])
        records = solution._replace(steps=steps, exponents=exponents).records(ending)
        if wide.any():
            records.powers[:, :q] += _HEADROOM * np.roll(wide, 1, axis=1)
        return records

    def _to_powers(self, series: Floats, maps: Floats, solution: Solution, steps: Floats) -> Flags:
        """Write COEF and VARIANCE for the powers of u. Flag the terms that are left scaled down."""
        inverses, totals, exponents = solution.inverses, solution.weights, solution.exponents
        inverses = scaled(inverses, exponents[:, None]) if exponents.any() else inverses
        given, scratch = (series, maps, solution.means), row.residual_scratch(self.width)
        self.kernels.to_powers(*given, totals, inverses, steps, scratch)
        wide = np.isinf(steps[:, VARIANCE])
        if wide.any():  # a standard error may be in range where its square is not
            again, headroom = steps.copy(), np.array(_HEADROOM)
            self.kernels.to_powers(
                *given, totals * np.inf, scaled(inverses, headroom), again, scratch
            )
            steps[:, VARIANCE][wide] = again[:, VARIANCE][wide]
            steps[:, COEF][wide] = scaled(steps[:, COEF][wide], headroom)
        return wide

    def is_rough(self, records: Floats) -> Flags:
        # The sums of y are rounded in proportion to what is explained; the residuals average out.
        values, q = records.T, self.width
        reach = (
            values[row.MODELLED] + values[row.RESIDUAL] / values[row.USED]
        ) / _MOST_CANCELLATION**2
        coef, variances = values[TERMS : TERMS + q], values[TERMS + q : TERMS + 2 * q]
        return np.asarray((coef * coef < variances * reach).any(axis=0))

    def precisions(self) -> Floats:
        return np.full(self.degree, EPSILON)

    def refuse(self, solution: Solution, dependent: Flags) -> NoReturn:
        found = dependent.argmax() + bool(solution.counts.any())
        raise ValueError(
            f"degree {self.degree} needs {self.width} distinct values of x, but only "
            f"{found} of them can be told apart: lower the degree"
        )


def _x(rows: Rows, shift: Floats | None = None) -> np.ndarray:
    """(b or 1, n)."""
    x = rows.columns[0].map(lambda array: array if array.strides[0] else array[:1])
    return x.reals(shift[..., None] if shift is not None and shift.any() else None)[..., 0]


def _of_basis(models: Floats, solution: Solution) -> Floats:
    """Models (b, 2, q) for the polynomials as they are; y keeps its scale."""
    exponents = solution.exponents.copy()
    exponents[:, -1] = 0
    return scaled(models, exponents[:, None]) if exponents.any() else models
