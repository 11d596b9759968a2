"""The values of a piece of series, as the floats that the window kernels read."""

import numpy as np

from fastfit.inputs.columns import EXACT_INTEGERS, Column
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import compact, expanded
from fastfit.inputs.times import ticks
from fastfit.kernels.constants import ORDINARY
from fastfit.states.coordinates import has_long_integers

Floats = tuple[np.ndarray, np.ndarray, np.ndarray | None]
Scale = tuple[int, ...]  # the kernels see x / 2**scale[0] and y / 2**scale[1]

READABLE = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4")))

_BAND = 2 * ORDINARY  # the binary exponents that one scale serves
_LEAST, _MOST = 2.0 ** (-ORDINARY - 80), 2.0**ORDINARY


def is_readable(column: Column) -> bool:
    """Whether the kernels can read a column where it lies, as far as its first value shows."""
    values, masked, nulls = column[:3]
    if not (values.dtype in READABLE and values.flags.aligned and masked is None and nulls is None):
        return False
    return values.dtype.kind == "f" or abs(values.item(0)) < EXACT_INTEGERS


def as_floats(pairs: Pairs, scale: Scale | None) -> Floats:
    """x and y with NaN for what is skipped, and the parts of long integers that floats lose."""
    converted, lows = [], None
    for axis, column in enumerate(pairs.columns):
        column = column.map(compact)
        if has_long_integers(column):
            whole = ticks(column.values) if column.values.dtype.kind in "mM" else column.values
            if not -EXACT_INTEGERS < whole.min() <= whole.max() < EXACT_INTEGERS:
                lows = np.zeros((2, *pairs.shape)) if lows is None else lows
                lows[axis] = low = np.fmod(whole, 2048) if whole.min() < 0 else whole & 2047
                rest = whole - low  # 53 bits at most; NaT has no low bits, and stays
                is_time = column.values.dtype.kind in "mM"
                column = column._replace(values=rest.view("m8") if is_time else rest)
        values = column.reals()
        if scale is not None and column.values.dtype.kind == "f":
            values = _within_band(values, scale[axis])
        if column.masked is not None:
            values = np.where(column.masked, np.nan, values)
        converted.append(expanded(values, pairs.shape))
    return converted[0], converted[1], lows


def scales_of(column: Column) -> range:
    """The exponents of the bands from the smallest to the largest finite value other than 0."""
    sizes = np.abs(column.map(compact).reals())
    ends = np.fmin.reduce(sizes, None), np.fmax.reduce(sizes, None)
    if not 0 < ends[0] <= ends[1] < np.inf:
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
        if not sizes.size:
            return range(0)
        ends = sizes.min(), sizes.max()
    low, high = (np.frexp(ends)[1] + ORDINARY - 1) // _BAND * _BAND
    return range(low, high + 1, _BAND)


def _within_band(values: np.ndarray, exponent: int) -> np.ndarray:
    """values / 2**exponent; infinity above the band, and 0 where far below it."""
    half = 2.0 ** (-exponent // 2)  # the whole factor may be out of range
    scaled: np.ndarray = np.multiply(values, half, dtype=np.float64)
    scaled *= half
    sizes = np.abs(scaled)
    if np.fmax.reduce(sizes, None) >= _MOST:
        scaled[sizes >= _MOST] = np.inf
    if np.fmin.reduce(sizes, None) < _LEAST:
        scaled[sizes < _LEAST] = 0
    return scaled
