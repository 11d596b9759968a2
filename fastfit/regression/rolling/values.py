"""Pairs as the floats that the window kernels read.

A window depends only on its own rows, so one scale cannot serve a whole series. Values out of range
fall into bands of magnitudes, each with a scale of its own.
"""

from typing import NamedTuple

import numpy as np

from fastfit.inputs.columns import Column
from fastfit.inputs.tiling import compact, expanded
from fastfit.kernels.constants import ORDINARY
from fastfit.states.scale import scaled
from fastfit.typing import Floats

Pairs = tuple[Column, ...]  # x and y, each (series, rows) or (rows,)
Scale = tuple[int, ...]  # the kernels see x / 2**scale[0] and y / 2**scale[1]

_READABLE = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4")))
_BAND = 2 * ORDINARY  # the binary exponents that one scale serves
_NEGLIGIBLE = 2.0 ** (-ORDINARY - 80)  # beside any value of the band


class Values(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    lows: Floats | None = None  # (2, *their shape): what floats have rounded off x and y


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


def as_floats(pairs: Pairs, scale: Scale | None) -> Values:
    """With NaN for what is skipped."""
    shape, floats, lows = pairs[0].shape, [], None
    for axis, repeated in enumerate(pairs):
        column = repeated.map(compact)
        values = column.reals()
        if column.is_wide and column.may_round(np.fmax.reduce(np.abs(values), None)):
            lows = np.zeros((2, *shape)) if lows is None else lows
            low = column.reals(values)
            lows[axis] = low if scale is None else _within_band(low, scale[axis])
        if scale is not None:
            values = _within_band(values, scale[axis])
        if column.masked is not None:
            values = np.where(column.masked, np.nan, values)
        floats.append(expanded(values, shape))
    return Values(floats[0], floats[1], lows)


def bands_of(column: Column) -> range:
    """The scales of the bands from the smallest to the largest finite value other than 0."""
    sizes = np.abs(column.map(compact).reals())
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    if not sizes.size:
        return range(0)
    low, high = (np.frexp((sizes.min(), sizes.max()))[1] + ORDINARY - 1) // _BAND * _BAND
    return range(low, high + 1, _BAND)


def _within_band(values: np.ndarray, exponent: int) -> np.ndarray:
    """In the scale of a band: infinity above it, and 0 far below it."""
    values = scaled(values, np.array(exponent, np.int32))
    sizes = np.abs(values)
    values[sizes >= 2.0**ORDINARY] = np.inf
    values[sizes < _NEGLIGIBLE] = 0
    return values
