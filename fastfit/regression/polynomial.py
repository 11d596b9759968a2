"""The least-squares polynomial."""

import numpy as np

from fastfit.backends import parallel_map
from fastfit.inputs.arguments import pair_source
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.tiling import CHUNK, Tile, expanded, tiles
from fastfit.inputs.times import TIME_UNITS, Kind, check_kind, tick_length
from fastfit.kernels.constants import INTERVAL, TERMS
from fastfit.regression.centres import deviations
from fastfit.regression.multiple.fields import LinearModel
from fastfit.regression.multiple.fitting import fit
from fastfit.regression.own_groups import answer_shape
from fastfit.regression.polynomial_basis import PolynomialDesign
from fastfit.states.scatter_state import quietly
from fastfit.typing import Data, Field, NanPolicy, TimeUnit

MOST_DEGREE = 100  # beyond it, the coefficients of powers leave float64's range on most intervals


class PolynomialFit(LinearModel):
    """y = coef[0] + coef[1] * x + coef[2] * x**2 + ..."""

    _first = 0
    _time_unit: TimeUnit
    _kind: Kind | None = None  # of x

    def _term_names(self) -> list[str]:
        return ["intercept", "x", *(f"x^{k}" for k in range(2, self._q))][: self._q]

    @quietly
    def predict(self, x: Data) -> Field:
        """The polynomial at x (..., n), which may be dates; computed around the data's centre."""
        column, own = as_column(x, "x", dates=True), self._batch
        given = column.values.shape
        check_kind(self._kind, column.kind, "x")
        shape = answer_shape([given], (*own, 1))
        column, out = column.map(lambda array: expanded(array, shape)), np.empty(shape)
        numbers = self._records[:, TERMS + 2 * self._q :].T.reshape(self._q + INTERVAL, *own, 1)
        fits = [expanded(values, (*shape[:-1], 1)) for values in numbers]
        tick = tick_length(column.values.dtype, self._time_unit)

        def task(tile: Tile) -> None:
            *rest, first, high, low, scale, boost = (values[tile.part[:-1]] for values in fits)
            part = column.map(lambda array: array[tile.part])
            t = deviations(part, (high, low), tick) * boost * scale
            total, before, twice = np.zeros(()), np.zeros(()), t + t
            for coefficient in reversed(rest):  # Clenshaw's recurrence
                total, before = twice * total + (coefficient - before), total
            out[tile.part] = t * total + (first - before)
            if part.masked is not None:
                out[tile.part][part.masked] = np.nan

        parallel_map(task, list(tiles(shape, CHUNK // 2)))
        return out if given else out[..., 0][()]


def polyreg(
    x: Data,
    y: Data,
    degree: int,
    *,
    weights: Data | None = None,
    nan_policy: NanPolicy = "raise",
    time_unit: TimeUnit = "s",
) -> PolynomialFit:
    """Fit a polynomial by least squares.

    Parameters
    ----------
    x, y : array (..., n)
        Leading axes broadcast and form a batch. x may hold dates.
    degree : int
        The highest power of x.
    weights : array (..., n), optional
        1 / variance. A row of weight 0 is skipped.
    nan_policy : {"raise", "omit", "propagate"}
        What NaN in a row does.
    time_unit : str
        The unit of dates, which count from the Unix epoch.

    Returns
    -------
    PolynomialFit
        `coef` and `stderr` run from degree 0 upward.

    Examples
    --------
    >>> import fastfit as ff
    >>> print(ff.polyreg([0, 1, 2, 3], [1, 6, 17, 34], 2).coef.round(3))
    [1. 2. 3.]
    """
    degree = whole_number(degree, "degree", 0, MOST_DEGREE)
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    source = pair_source(x, y, weights=weights, axis=-1, nan_policy=nan_policy)
    kind, of_y = source.kinds
    if of_y != "numbers":
        raise TypeError(f"y must hold real numbers, not {of_y}: convert it first")
    if source.n <= degree:
        found, remedy = f"{source.n}", "lower the degree"
        if source.batch:
            found += f" along the last axis of the shape {source.shape}"
            remedy = f"put the rows last, as in x.T or x.ravel(), or {remedy}"
        raise ValueError(f"degree {degree} needs {degree + 1} points, but x has {found}: {remedy}")
    fits = fit(PolynomialDesign(source, degree, time_unit))
    labels = {"_batch": source.batch, "_kind": kind, "_origin": source.origin}
    result = PolynomialFit(**fits.fields(), _time_unit=time_unit, **labels)
    if not source.batch and fits.values[0, -1] > 1:  # x is too small for its powers to be of use
        result._refuse_overflow("x")
    return result
