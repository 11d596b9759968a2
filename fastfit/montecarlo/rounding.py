"""What float64 does to a sample: the shift that saves its digits, and when statistics tie."""

import math

import numpy as np

from fastfit.inputs.columns import Column
from fastfit.inputs.times import tick_length
from fastfit.typing import Field, Floats, TimeUnit

ROUNDINGS = 100 * math.ulp(1.0)  # what the arithmetic may add, as SciPy has it
# The bound on the inputs' effect is for the worst case. Held to this share of the resamples'
# deviation, it moves no p-value by more than 0.004, however few digits the inputs have to spare.
_WIDEST = 0.01
_SAMPLED = 1 << 14  # values, whose middle one is the shift: an outlier would not do
LARGEST_FACTOR = 1000  # as an exponent: enough for the least float64, and itself in range


def middle_of(column: Column) -> Floats:
    """A typical value (..., 1) of each row."""
    first = column.map(lambda array: array[..., :_SAMPLED]).reals().astype(np.float64)
    first.partition(half := first.shape[-1] // 2)
    return first[..., half, None]


def measured(columns: list[Column], unit: TimeUnit) -> tuple[list[Floats], Floats | float]:
    """Copies of samples (..., n) in `unit`, less a shift where float64 would round them; and that
    shift, which is the same for all."""
    if len(kinds := {column.kind for column in columns}) > 1:
        raise TypeError(f"x and y hold {' and '.join(sorted(kinds))}: convert one of them")
    ticks = [tick_length(column.values.dtype, unit)[0] for column in columns]
    pairs = list(zip(columns, ticks, strict=True))
    if any(column.is_wide for column in columns):
        shift = middle_of(columns[0])
        shift *= np.any([one.may_round(shift * (ticks[0] / tick)) for one, tick in pairs], axis=0)
        if shift.any():
            values = [one.reals(shift * (ticks[0] / tick)) * tick for one, tick in pairs]
            return values, shift * ticks[0]
    return [np.multiply(one.reals(), tick, dtype=float) for one, tick in pairs], 0.0


@np.errstate(all="ignore")
def standardised(columns: list[Column], least: float = 0) -> tuple[Floats, Floats, Floats]:
    """Samples (q, n), end to end, as centred rows of length 1 (NaN for a constant); their lengths
    before that; and their blur, which is how far a rounding of at least `least` may have turned
    them: |error| / |x - mean| <= rounding * |x| / |x - mean|."""
    values, shift = measured(columns, "s")
    rows = np.concatenate(values, axis=1) if values[1:] else values[0]
    exponents = np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1]
    rows *= (factors := 2.0 ** np.minimum(-exponents, LARGEST_FACTOR))
    rows -= (first := rows[:, :1].copy())  # exactly 0 for a constant
    rows -= (means := rows.sum(axis=1, keepdims=True) / rows.shape[1])
    rows /= (lengths := np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None])
    offsets = (shift * factors + first + means) / lengths * math.sqrt(rows.shape[1])
    rounding = np.maximum(np.maximum(rounding_of(columns[0]), rounding_of(columns[-1])), least)
    return rows, (lengths / factors)[:, 0], rounding * np.hypot(1, offsets[:, 0])


def rounding_of(column: Column) -> Floats | float:
    """A bound on the relative error of each row (..., n) as given: 1013.1 is no binary fraction."""
    values = column.values
    if values.dtype.kind != "f" or column.low is not None:
        return 0.0
    epsilon = float(np.finfo(values.dtype).eps)
    if not any(map(float.is_integer, map(float, values[..., :1].flat))):  # the usual case
        return epsilon
    is_whole = (values == np.rint(values)) & (np.abs(values) <= 2 / epsilon)
    return np.asarray(epsilon * ~is_whole.all(axis=-1))


def spread_of(distribution: Floats, observed: float) -> float:
    """A quantile that stands for the deviation of resamples, as a ratio's may be infinite."""
    with np.errstate(all="ignore"):
        gaps = np.abs(distribution[:: len(distribution) // 1000 + 1] - observed)
    gaps = np.sort(gaps[np.isfinite(gaps)])
    return gaps.item(len(gaps) * 9 // 10) / 2 if gaps.size else 0.0


def tie_slack(size: float, moved: Field | float, deviation: float) -> Field:
    """How far apart two tied values of about this `size` may lie, if the rounding of the inputs
    may have `moved` either so far."""
    slack: Field = ROUNDINGS * abs(size) + np.fmin(2 * moved, _WIDEST * deviation)
    return slack
