"""Rows as the floats that the window kernels read.

A window depends only on its own rows, so one scale cannot serve a whole series. Values out of range
fall into bands of magnitudes, each with a scale of its own.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastfit.inputs.columns import Column
from fastfit.inputs.tiling import compact, expanded
from fastfit.kernels.constants import ORDINARY
from fastfit.states.scale import scaled
from fastfit.typing import Floats

Columns = tuple[Column, ...]  # the regressors and then y, each (series, rows) or (rows,)
Scale = tuple[int, ...]  # the kernels see column j / 2**scale[j]

_READABLE = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4")))
_BAND = 2 * ORDINARY  # the binary exponents that one scale serves
_NEGLIGIBLE = 2.0 ** (-ORDINARY - 80)  # beside any value of the band


class Values(NamedTuple):
    x: np.ndarray  # (regressors, series, rows)
    y: np.ndarray
    lows: Floats | None = None  # (columns, series, rows): what floats have rounded off
    decays: Floats | None = None  # (series, rows), unless `decay` serves for all
    decay: float = 1.0

    @classmethod
    def of(cls, columns: Columns, converts: bool, scale: Scale | None, flushes: bool) -> "Values":
        """As they lie, if the kernels can read that and they need no converting or scaling."""
        arrays, lows = [column.values for column in columns], None
        mixed = len({array.dtype for array in arrays[:-1]}) > 1
        if converts or scale or mixed or not all(map(is_readable, columns)):
            arrays, lows = as_floats(columns, scale, _NEGLIGIBLE * flushes)
        *x, y = arrays
        if len(x) == 1:
            return cls(x[0][None], y, lows)
        stacked = np.stack(np.broadcast_arrays(*map(compact, x)))
        return cls(expanded(stacked, (len(x), *y.shape)), y, lows)


def is_readable(column: Column) -> bool:
    """Whether the kernels can read a column where it lies. They stop at a long integer."""
    is_bare = column.masked is None and column.nulls is None and column.low is None
    return is_bare and column.values.dtype in _READABLE and column.values.flags.aligned


def joined(a: Column, b: Column) -> Column:
    """The rows of one column after those of another."""

    def both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
        if first is None and second is None:
            return None
        first = np.zeros(a.shape, bool) if first is None else first
        return np.hstack([first, np.zeros(b.shape, bool) if second is None else second])

    values = np.hstack([a.values, b.values])
    return Column(values, both(a.masked, b.masked), both(a.nulls, b.nulls), both(a.low, b.low))


def as_floats(
    columns: Columns, scale: Scale | None = None, least: float = 0
) -> tuple[list[np.ndarray], Floats | None]:
    """With NaN for what is skipped, and any low parts. In a scale, what is below `least` is 0."""
    shape, floats, lows = columns[0].shape, [], None
    for j, repeated in enumerate(columns):
        column = repeated.map(compact)
        values = column.reals()
        if column.is_wide and column.may_round(np.fmax.reduce(np.abs(values), None)):
            lows = np.zeros((len(columns), *shape)) if lows is None else lows
            low = column.reals(values)
            lows[j] = low if scale is None else _within_band(low, scale[j], least)
        if scale is not None:
            values = _within_band(values, scale[j], least)
        if column.masked is not None:
            values = np.where(column.masked, np.nan, values)
        floats.append(expanded(values, shape))
    return floats, lows


def scales(blocks: Iterable[Columns]) -> list[Scale]:
    """A scale for each pass over these rows, the largest first.

    All combinations of the columns' bands would be too many. So the regressors leave their most
    ordinary band either one at a time, or all together.
    """
    found = zip(*([_bands_of(column) for column in block] for block in blocks), strict=True)
    *bands, of_y = (set[int]().union(*own) or {0} for own in found)

    def nearest(level: int) -> Scale:
        return tuple(min(own, key=lambda band: abs(band - level)) for own in bands)

    usual, of_x = nearest(0), {nearest(level) for own in bands for level in own}
    of_x |= {(*usual[:j], band, *usual[j + 1 :]) for j, own in enumerate(bands) for band in own}
    return sorted(((*x, y) for x in of_x for y in of_y), reverse=True)


def _bands_of(column: Column) -> range:
    """The scales of the bands from the smallest to the largest finite value other than 0."""
    sizes = np.abs(column.map(compact).reals())
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    if not sizes.size:
        return range(0)
    low, high = (np.frexp((sizes.min(), sizes.max()))[1] + ORDINARY - 1) // _BAND * _BAND
    return range(low, high + 1, _BAND)


def _within_band(values: np.ndarray, exponent: int, least: float) -> np.ndarray:
    """In the scale of a band: infinity above it, and 0 below `least`."""
    values = scaled(values, np.array(exponent, np.int32))
    sizes = np.abs(values)
    values[sizes >= 2.0**ORDINARY] = np.inf
    values[sizes < least] = 0
    return values
