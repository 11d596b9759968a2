"""Polynomials as least squares in Chebyshev's basis, and the way back to powers of x."""

from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fastfit import doubled
from fastfit.backends import Kernels
from fastfit.doubled import Doubled
from fastfit.inputs.columns import EXACT_INTEGERS, Column
from fastfit.inputs.rows import Table
from fastfit.inputs.tiling import expanded
from fastfit.kernels.constants import (
    COEF,
    EXPLAINED,
    INTERVAL,
    MODELLED,
    PIVOT,
    RANGE,
    RESIDUAL,
    TERMS,
    USED,
    VARIANCE,
    residual_scratch,
)
from fastfit.regression.multiple.designs import EPSILON, Design, lowered
from fastfit.regression.multiple.products import Rows
from fastfit.regression.multiple.solving import Solution
from fastfit.states.scatter_reading import read_block
from fastfit.states.scatter_sums import Sums, merged

_MOST_CANCELLATION = 2.0**10  # in a coefficient of a power, without refinement
_LONG_SCAN = 1 << 19  # rows
_TINY, _BOOST = 2.0**-900, 200  # an x below the first is read times 2**the second


class Interval(NamedTuple):
    """t = (x - centre) * scale runs from -1 to 1. Each part is a number, or one per member."""

    centre: Doubled
    scale: Doubled

    def in_powers(self) -> tuple[np.ndarray, Any]:
        """(maps, e): t is a line in x / 2**e with a slope near 1, as `to_powers` takes it."""
        high, power = np.frexp(self.scale[0])
        slope = high, np.ldexp(self.scale[1], -power)
        centre = np.ldexp(self.centre[0], power), np.ldexp(self.centre[1], power)
        shift = doubled.multiply(centre, slope)
        maps = np.concatenate([slope[0], -shift[0], slope[1], -shift[1]], axis=1)
        return maps.reshape(-1, 2, 2), -power


def spanning(least: Any, most: Any) -> tuple[Any, Any]:
    """The centre and scale of an interval; one of no length gets the scale 1."""
    half = most / 2 - least / 2
    return np.nan_to_num(least + half), 1 / (half + (half == 0))


def chebyshev(t: np.ndarray, degree: int) -> np.ndarray:
    """T[1] to T[degree] at t (..., n), as (..., n, degree)."""
    basis = np.empty((degree, *t.shape))
    basis[:1], before, twice = t, 1.0, t + t
    for k in range(1, degree):
        after = np.multiply(twice, basis[k - 1], out=basis[k])
        after -= before
        before = basis[k - 1]
    return basis.transpose(*range(1, t.ndim + 1), 0)


def _unscaled_series(models: np.ndarray, exponents: np.ndarray) -> Any:
    """Models (b, 2, q) for the basis as it is; y keeps its scale."""
    return np.ldexp(models, -exponents * (np.arange(models.shape[2], 0, -1) > 1))


class PolynomialDesign(Design):
    """Rows of x and y, read as the Chebyshev polynomials of x, and y."""

    def __init__(self, table: Table, degree: int, tick: Doubled, kernels: Kernels) -> None:
        super().__init__(table, True, kernels)
        self.degree, self.width = degree, degree + 1
        self.means = np.empty((len(self.numbers), 1, degree + 1))
        self.series = np.full((len(self.numbers), degree + 1), np.nan)  # the fits, with T[0] last
        self.origins = None  # what comes off long integers before they become floats
        self.boosts: np.ndarray | None = None  # the exponents by which x is raised
        least, most = self._ends()
        sizes = np.maximum(-least, most)
        if table.parts[0].is_wide and (sizes >= EXACT_INTEGERS / 2).any():
            self.origins = spanning(least, most)[0]
            least, most = self._ends()
        elif (tiny := (sizes < _TINY) & (least < most)).any():
            self.boosts = tiny * np.int32(_BOOST)
            least, most = np.ldexp(least, self.boosts), np.ldexp(most, self.boosts)
        self.middles, self.scales = spanning(least, most)
        if self.boosts is not None:  # a middle that float64 holds in x's own units too
            self.middles = np.ldexp(np.ldexp(self.middles, -self.boosts), self.boosts)
        origins = 0.0 if self.origins is None else self.origins
        centre, scale = doubled.two_sum(origins, self.middles), (self.scales, 0 * self.scales)
        if tick[0] != 1:
            centre, scale = doubled.multiply(centre, tick), doubled.divide(scale, tick)
        self.interval = Interval(centre, scale)

    def _own(self, values: np.ndarray) -> np.ndarray:
        """These members' part of an array over the block, which may have one row for all."""
        return values[self.numbers] if len(values) > 1 else values

    def read(self, rows: slice) -> Rows:
        """x may have one member for all."""
        x, y, weights = super().read(rows)
        if self.origins is not None:
            origins = self._own(self.origins)[..., None]
            x = self.table.values(rows, np.concatenate([origins, 0 * origins], axis=-1)).x
        elif not x.strides[0]:
            x = x[:1]
        if self.boosts is not None:
            x = np.ldexp(x, self._own(self.boosts)[..., None])
        return x, y, weights

    def _ends(self) -> Any:
        """The least and the greatest x that count, each (b or 1, 1)."""

        def task(rows: slice) -> Any:
            x, _, weights = self.read(rows)
            if weights is not None and not weights.all():
                x = np.where(weights[..., None] == 0, np.nan, x)
            ends = np.fmin.reduce(x, 1, initial=np.inf), np.fmax.reduce(x, 1, initial=-np.inf)
            return [end.astype(np.float64) for end in ends]

        most = _LONG_SCAN if self.is_in_place() and self.table.weights is None else 0
        return self.over_rows(task, lambda a, b: (np.fmin(a[0], b[0]), np.fmax(a[1], b[1])), most)

    def span(self) -> np.ndarray:
        return np.append(self._own(self.middles), self._own(self.scales))

    def sample(self, step: int) -> None:
        return None

    def careful_sums(self, factored: bool) -> Sums:
        if not self.degree:  # y alone
            both = super().careful_sums(factored)
            exponents = None if both.exponents is None else both.exponents[..., 1:]
            return Sums(*both[:2], both.means[..., 1:], both.matrices[..., 1:, 1:], exponents)

        def task(rows: slice) -> Sums:
            x, weights = self.read(rows)[0], self.table.read(rows).weights  # checks the weights
            y = self.table.parts[1].map(lambda a: a[..., rows, :])
            batch, n = self.table.batch, y.values.shape[-2]
            t = (x[..., 0] - self._own(self.middles)) * self._own(self.scales)
            basis = chebyshev(t, self.degree)
            basis = expanded(basis, (len(self.numbers), n, self.degree))
            parts = Column(basis.reshape(*batch, n, self.degree)), y
            given = None if weights is None else Column(weights.reshape(*batch, n, 1))
            table = Table(parts, self.width, None, given, nan_policy="propagate")
            return read_block(table, self.kernels, factored)

        sums = self.over_rows(task, merged)
        if np.isnan(sums.means).any():  # raise the error for a value that is not finite, if any
            super().careful_sums(False)
        return sums

    def precisions(self) -> Any:
        return EPSILON

    def refuse(self, solution: Solution, dependent: np.ndarray) -> NoReturn:
        found = dependent.argmax() + bool(solution.counts.any())
        raise ValueError(
            f"degree {self.degree} needs {self.width} distinct values of x, but only "
            f"{found} of them can be told apart: lower the degree"
        )

    def centres(self, solution: Solution) -> Any:
        means = solution.scaled_means[:, 0, 0, :-1]
        return np.stack([np.zeros_like(means), means], axis=1)

    def residual_sums(self, solution: Solution, models: np.ndarray) -> Doubled:
        b, exponents = len(self.numbers), solution.all_exponents()
        anchors = solution.means[:, :, 0, -1:] if self.table.parts[1].is_wide else None
        of_columns, of_y = -exponents[:, 0, :-1], -exponents[..., -1:]
        models = _unscaled_series(models, exponents)
        if anchors is not None:
            models = lowered(models, np.ldexp(anchors, of_y)[:, 0, 0])
            anchors = np.concatenate([0 * anchors, anchors], axis=-1)
        middles, scales = (expanded(self._own(v), (b, 1)) for v in (self.middles, self.scales))

        def task(rows: slice) -> Doubled:
            x, y, weights = self.read(rows)
            y = y if anchors is None else self.table.values(rows, anchors).y[..., 0]
            y = np.ldexp(y, of_y[:, 0], dtype=np.float64) if of_y.any() else y
            x, own = expanded(x, (*y.shape, 1)), scales[:, 0].copy()
            return self.kernel_sums(x, y, weights, middles, own, models, solution.halves)

        sums = self.over_rows(task, doubled.add)
        for part in sums:
            part[:, :-2] = np.ldexp(part[:, :-2], of_columns)
        return sums

    @cached_property
    def in_powers(self) -> tuple[np.ndarray, Any]:
        maps, exponents = self.interval.in_powers()
        return maps, exponents if self.boosts is None else exponents - self.boosts

    def finish(self, solution: Solution, models: np.ndarray | None = None) -> Any:
        """Turn the COEF and VARIANCE rows into those of powers, which may cancel many digits."""
        assert solution.inverses is not None
        steps, series, inverses = solution.steps, models, solution.inverses
        if series is None:
            series = np.stack([steps[:, COEF], np.zeros_like(steps[:, COEF])], axis=1)
        if (exponents := solution.exponents) is None:
            self.series[self.numbers] = series[:, 0]
        else:
            series, inverses = _unscaled_series(series, exponents), np.ldexp(inverses, -exponents)
            self.series[self.numbers] = np.ldexp(series[:, 0], exponents[:, 0, -1:])
        self._to_powers(series, solution, inverses, steps)
        squares = steps[:, EXPLAINED, -1], steps[:, PIVOT, -1]
        return _is_rough(steps[:, COEF].T, steps[:, VARIANCE].T, *squares, solution.counts[:, 0])

    def _to_powers(self, series: Any, solution: Solution, inverses: Any, steps: Any) -> None:
        b, q = len(steps), self.width
        maps = expanded(self._own(self.in_powers[0]), (b, 2, 2))
        means = expanded(np.ascontiguousarray(solution.means[:, 0]), (b, 2, q))
        totals, inverses = expanded(solution.weights, (b, 1)), expanded(inverses, (b, q, q))
        self.kernels.to_powers(series, maps, means, totals, inverses, steps, residual_scratch(q))

    def finish_shared(self, solution: Solution, means: np.ndarray, records: np.ndarray) -> Any:
        q, exponents = self.width, -self.in_powers[1][0] * np.arange(self.width)
        if not abs(exponents[-1]) < RANGE:
            return True
        # The conversion is linear, so it is found once, from each of the T[j] alone.
        order, steps = np.arange(-1, q - 1), solution.steps.repeat(q, axis=0)
        self._to_powers(np.eye(q)[:, None] * [[1], [0]], solution, solution.inverses, steps)
        coef, variances, series = records[TERMS : TERMS + 3 * q].reshape(3, q, -1)
        series[:-1], series[-1] = coef[1:], coef[0]
        coef[...] = np.ldexp(steps[:, COEF, order], exponents).T @ series
        variances[...] = own = np.ldexp(steps[0, VARIANCE, order], 2 * exponents)[:, None]
        records[TERMS + 3 * q :] = self._intervals().T
        return _is_rough(coef, own, records[MODELLED], records[RESIDUAL], records[USED])

    def _intervals(self) -> np.ndarray:
        """(b or 1, INTERVAL)."""
        (high, low), (scale, _) = self.interval
        boosts = np.ones_like(scale) if self.boosts is None else 2.0**self.boosts
        return np.hstack([high / boosts, low, scale, boosts])

    def records(self, solution: Solution) -> tuple[np.ndarray, np.ndarray | None]:
        solution.steps[solution.counts[:, 0] == 0] = np.nan
        exponents = solution.all_exponents()
        exponents[:, 0, :-1] = self.in_powers[1] * np.arange(1, self.width)
        series = np.where(np.isnan(solution.steps[:, PIVOT, -1:]), np.nan, self.series)
        intervals = expanded(self._intervals(), (len(series), INTERVAL))
        records = np.hstack([solution.terms(), series, intervals])
        powers = solution._replace(exponents=exponents).powers()
        if solution.exponents is not None or np.abs(exponents).max(initial=0) >= RANGE:
            return records, powers
        terms = records[:, TERMS : TERMS + 2 * self.width]
        terms[...] = np.ldexp(terms, np.hstack([powers[:, :-1], 2 * powers[:, :-1]]))  # type: ignore[index]
        return records, None


def _is_rough(coef: Any, variances: Any, explained: Any, residual: Any, counts: Any) -> Any:
    """(b,): whether some coefficient (q, b) of a power has cancelled too many digits."""
    # The sums of y are rounded in proportion to what is explained; the residuals average out.
    reach = (explained + residual / counts) / _MOST_CANCELLATION**2
    return (coef * coef < variances * reach).any(axis=0)
