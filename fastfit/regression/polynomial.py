"""The least-squares polynomial."""

from typing import Any

import numpy as np

from fastfit.backends import parallel_map
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.rows import Table
from fastfit.inputs.tiling import CHUNK, Tile, expanded, tiles
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.kernels.constants import INTERVAL, TERMS
from fastfit.regression.centres import deviations
from fastfit.regression.multiple import refuse_overflow, with_response
from fastfit.regression.multiple.batches import Batch, fit_small
from fastfit.regression.multiple.results import LinearModel
from fastfit.regression.polynomial_basis import PolynomialDesign
from fastfit.states.scatter_sums import quietly

MOST_DEGREE = 100  # beyond it, the coefficients of powers leave float64's range on most intervals


class PolynomialFit(LinearModel):
    """y = coef[0] + coef[1] * x + coef[2] * x**2 + ..."""

    _first = 0
    _time_unit: str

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
        numbers = self._records[:, TERMS + 2 * self._q :].T.reshape(self._q + INTERVAL, *own, 1)
        fits = [expanded(values, (*shape[:-1], 1)) for values in numbers]
        tick = tick_length(column.values.dtype, self._time_unit)

        def task(tile: Tile) -> None:
            *rest, first, high, low, scale, boost = (values[tile.part[:-1]] for values in fits)
            part = column.map(lambda array: array[tile.part])
            t = deviations(part, (high, low), tick) * boost * scale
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
    if type(degree) is not int or not 0 <= degree <= MOST_DEGREE:
        degree = whole_number(degree, "degree", 0, MOST_DEGREE)
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    plain = degree and type(x) is np.ndarray and x.ndim == 1
    if (
        plain
        and (fit := fit_small(PolynomialFit, x[None, :, None], y, weights, degree)) is not None
    ):
        fit.__dict__["_time_unit"] = time_unit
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
    tick = tick_length(column.values.dtype, time_unit)
    batch = Batch(
        table, degree, lambda rows, kernels: PolynomialDesign(rows, degree, tick, kernels)
    )
    records, powers = batch.fitted(True)
    fit = PolynomialFit._of(
        _records=records, _powers=powers, _q=degree + 1, _batch=table.batch, _time_unit=time_unit
    )
    if not table.batch and records[0, -1] > 1:  # x is too small for its powers to be of any use
        refuse_overflow(fit, "x")
    return fit
