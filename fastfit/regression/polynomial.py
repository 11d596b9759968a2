"""The least-squares polynomial."""

import math
from typing import Any

import numpy as np

from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.tables import Table
from fastfit.inputs.tiling import CHUNK, Tile, expanded, tiles
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.kernels import parallel_map
from fastfit.kernels.contract.regressions import MODEL, PIVOT
from fastfit.regression.centres import deviations
from fastfit.regression.multiple import with_response
from fastfit.regression.multiple.refining import fit_design
from fastfit.regression.multiple.results import LinearModel
from fastfit.regression.multiple.small import SMALL, fit_small, solution_in
from fastfit.regression.multiple.solving import Gathering
from fastfit.regression.polynomial_basis import PolynomialDesign, spanning
from fastfit.states.scatter_reading import kernels_for, map_blocks
from fastfit.states.scatter_sums import quietly

MOST_DEGREE = 100  # beyond it, the coefficients of powers leave float64's range on most intervals


class PolynomialFit(LinearModel):
    """y = coef[0] + coef[1] * x + coef[2] * x**2 + ..."""

    _series: np.ndarray  # (b, degree + 1): in Chebyshev's basis, with T[0] last
    _interval: np.ndarray  # (b, 3): its centre's high and low parts, and its scale
    _time_unit: str

    def _terms(self, values: np.ndarray) -> Any:
        return values.take(np.arange(-1, values.shape[1] - 1), axis=1)

    @quietly
    def predict(self, x: Any) -> Any:
        """The polynomial at x (..., n), which may be dates; computed around the data's centre."""
        column, own = as_column(x, "x", dates=True), self._batch
        given = column.values.shape
        try:
            shape = np.broadcast_shapes(given, (*own, 1))
        except ValueError:
            raise ValueError(
                f"x has shape {given}, and the fits {own}: give x as (n,), or with the fits' axes "
                "before n"
            ) from None
        column, out = column.map(lambda array: expanded(array, shape)), np.empty(shape)
        numbers = np.concatenate([self._interval, self._series], axis=1).T.reshape(-1, *own, 1)
        fits = [expanded(values, (*shape[:-1], 1)) for values in numbers]
        tick = tick_length(column.values.dtype, self._time_unit)

        def task(tile: Tile) -> None:
            high, low, scale, *rest, first = (values[tile.part[:-1]] for values in fits)
            part = column.map(lambda array: array[tile.part])
            t = deviations(part, (high, low), tick) * scale
            total, before, twice = 0.0, 0.0, t + t
            for coefficient in reversed(rest):  # Clenshaw's recurrence
                total, before = twice * total + (coefficient - before), total
            out[tile.part] = t * total + (first - before)
            if part.masked is not None:
                out[tile.part][part.masked] = np.nan

        parallel_map(task, list(tiles(shape, CHUNK // 2)))
        return out if given else out[..., 0][()]


def polyreg(
    x: Any,
    y: Any,
    degree: int,
    *,
    weights: Any = None,
    nan_policy: str = "raise",
    time_unit: str = "s",
) -> PolynomialFit:
    """Fit a polynomial by least squares. `coef` and `stderr` run from degree 0 upward.

    x and y are (..., n); leading axes broadcast and form a batch. x may hold dates, measured in
    `time_unit` from the Unix epoch. Weights are 1 / variance, and a row of weight 0 is skipped.
    """
    degree = whole_number(degree, "degree", 0, MOST_DEGREE)
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if (fit := _small(x, y, weights, degree, time_unit)) is not None:
        return fit
    return _of_rows(x, y, weights, degree, nan_policy, time_unit)


@quietly
def _of_rows(
    x: Any, y: Any, weights: Any, degree: int, nan_policy: str, time_unit: str
) -> PolynomialFit:
    column = as_column(x, "x", dates=True)
    if not column.values.ndim:
        raise ValueError("x must be an array of values, not a single one")
    table = Table(
        (column.map(lambda array: array[..., None]),), 1, nan_policy=nan_policy, title="x"
    )
    table = with_response(table, as_column(y, "y"), weights)._replace(names=("x", "y"))
    if table.n <= degree and not table.batch:
        raise ValueError(
            f"degree {degree} needs {degree + 1} points, but x has {table.n}: lower the degree"
        )
    tick, wide = tick_length(column.values.dtype, time_unit), table._replace(p=degree + 1)
    kernels, b = kernels_for(wide), math.prod(table.batch)
    whole, series, intervals = Gathering(b, wide.p), np.empty((b, wide.p)), np.empty((b, 3))

    def task(block: Table, members: slice) -> None:
        design = PolynomialDesign(block._replace(p=2), degree, tick, kernels)
        solution = fit_design(design, not table.batch)
        solution.steps[solution.counts[:, 0] == 0] = np.nan
        exponents, (centre, scale) = solution.all_exponents(), design.interval
        exponents[:, 0, :-1] = design.in_powers[1] * np.arange(1, wide.p)
        whole.put(members, solution._replace(exponents=exponents))
        series[members] = np.where(np.isnan(solution.steps[:, PIVOT, -1:]), np.nan, design.series)
        intervals[members] = np.concatenate([*centre, scale[0]], axis=1)

    map_blocks(wide, task)
    return PolynomialFit._of(
        whole.solution(),
        _series=series,
        _interval=intervals,
        _batch=table.batch,
        _time_unit=time_unit,
    )


def _small(x: Any, y: Any, weights: Any, degree: int, time_unit: str) -> PolynomialFit | None:
    """A short series of floats goes straight to the kernels; None if it needs any more care."""
    if not (type(x) is np.ndarray and x.dtype == np.float64 and x.ndim == 1):
        return None
    if not 0 < degree * len(x) <= SMALL:
        return None
    middle, scale = spanning(x.item(x.argmin()), x.item(x.argmax()))
    if not 2.0 ** (-200 / degree) < scale < 2.0 ** (200 / degree):
        return None
    interval = np.array([[middle, 0.0, scale]])
    table = fit_small(x[:, None], y, weights, degree, middle, interval[:, 2])
    if table is None:
        return None
    return PolynomialFit._of(
        solution_in(table), _series=table[:, MODEL], _interval=interval, _time_unit=time_unit
    )
