"""The arguments of a resampling call, as a statistic with its data.

A line's statistic is read off sums, and is a `Sample`. Any other needs each resample built, and is
a `Statistic`.
"""

import math
from typing import cast, get_args

import numpy as np

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.arguments import origin_of, pair_source
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.source import Source
from fastfit.inputs.times import tick_length
from fastfit.montecarlo.functions import Batched, Function
from fastfit.montecarlo.sample import Sample, tie_slack
from fastfit.montecarlo.summaries import SUMMARIES, SummaryName
from fastfit.montecarlo.sums import LineName
from fastfit.states.scale import scaled, unscaled
from fastfit.tidy import Origin
from fastfit.typing import Data, Floats, TimeUnit

Choice = LineName | SummaryName | Function
_LINE_NAMES = get_args(LineName)
_SAMPLED = 15  # values, whose middle one is the shift
_HEADROOM = 960  # as an exponent: within it, no sum leaves the range


def read(
    x: Data, y: Data | None, paired: bool, choice: Choice | None, default: LineName
) -> tuple[list[Source], Choice]:
    """One source of pairs, or one for each sample; and the choice."""
    if isinstance(y, str) or callable(y):
        raise TypeError(f"y must hold data: pass statistic={getattr(y, '__name__', repr(y))}")
    paired = paired and y is not None
    choice = (default if paired else "mean") if choice is None else choice
    if not callable(choice):
        check_choice(choice, "statistic, if it is no function,", [*_LINE_NAMES, *SUMMARIES])
        if paired and choice in SUMMARIES:
            raise ValueError(
                f"statistic={choice!r} is not one of pairs: pass paired=False for two independent "
                "samples, or bootstrap the differences x - y"
            )
        if not paired and choice in _LINE_NAMES:
            raise ValueError(f"statistic={choice!r} is one of pairs: pass y, and paired=True")
    if not paired:
        return ([_alone(x, "x")] if y is None else _two_samples(x, y)), choice
    try:
        return [pair_source(x, y)], choice
    except ValueError as error:
        remedy = "; for two independent samples, pass paired=False" * ("same length" in str(error))
        raise ValueError(f"{error}{remedy}") from None


def _two_samples(x: Data, y: Data) -> list[Source]:
    """Their rows have nothing to do with each other, but their columns go together."""
    first, second = _alone(x, "x"), _alone(y, "y")
    if first.batch and second.batch:
        check_aligned({"x": (x, 0), "y": (y, 0)}, skip=0)
    origin = second.origin if second.origin.library else first.origin
    return [one._replace(origin=origin) for one in (first, second)]


def _alone(data: Data, title: str) -> Source:
    column = as_column(data, title, dates=True)
    if not column.shape:
        raise ValueError(f"{title} must be an array of values, not a single one")
    axes = tuple(reversed(range(len(column.shape))))
    origin = Origin() if type(data) is np.ndarray else origin_of(data, None, batch=data)
    column = column.map(np.transpose)
    return Source((column,), column.shape, (title,), origin=origin, axes=axes)


def prepared(
    sources: list[Source], choice: Choice, unit: TimeUnit = "s", *, pooled: bool = True
) -> "Sample | Statistic":
    """Two samples are `pooled` if values will pass from one to the other."""
    if choice in _LINE_NAMES:
        return Sample(sources[0], cast(LineName, choice), unit)
    return Statistic([Sample(source, time_unit=unit) for source in sources], choice, unit, pooled)


def measured(columns: list[Column], unit: TimeUnit) -> tuple[list[Floats], Floats]:
    """Samples (..., n) in `unit`, less a shift; and that shift. There is one only where it saves
    digits: if float64 would round the values, or if all lie so close that subtraction is exact."""
    if len(kinds := {column.kind for column in columns}) > 1:
        raise TypeError(f"x and y hold {' and '.join(sorted(kinds))}: convert one of them")
    ticks = [tick_length(column.values.dtype, unit)[0] for column in columns]

    def less(shift: Floats | None) -> list[Floats]:
        return [
            np.multiply(
                one.reals(None if shift is None else shift * (ticks[0] / tick)), tick, dtype=float
            )
            for one, tick in zip(columns, ticks, strict=True)
        ]

    plain = less(None)
    near = np.sort(plain[0][..., :_SAMPLED])[..., min(plain[0].shape[-1], _SAMPLED) // 2, None]
    with np.errstate(over="ignore"):
        reach = np.maximum.reduce([np.abs(one - near).max(axis=-1, keepdims=True) for one in plain])
    shift = near / ticks[0]
    shift *= columns[0].may_round(shift) | (reach <= np.abs(near) / 4)
    return less(shift) if shift.any() else plain, shift * ticks[0]


class Statistic:
    """A summary or a function, with the `values` of the one or two samples that it takes.

    `parts` are what is resampled independently: the pairs, or each of the samples.
    """

    def __init__(self, parts: list[Sample], choice: Choice, unit: TimeUnit, pooled: bool) -> None:
        self.parts, self.n = parts, sum(part.n for part in parts)
        self.is_paired = len(parts[0].titles) > 1
        series = [parts[0].x, parts[0].y] if self.is_paired else [part.x for part in parts]
        columns = [one.unmasked() for one in series]
        self._shift, self._exponent = 0.0, None
        self.summary = self._function = None
        if callable(choice):
            self._function = Batched(choice, "statistic", len(columns))
            self.values = [_as_given(column, unit) for column in columns]
        else:
            self.summary, (values, shift) = SUMMARIES[choice], measured(columns, unit)
            if choice == "std" and not pooled:  # each may have an offset of its own
                values = [measured([column], unit)[0][0] for column in columns]
            self._shift = shift.item() if len(columns) == 1 and choice != "std" else 0.0
            largest = max(one.largest for one in series)
            if not 2.0**-_HEADROOM < largest < 2.0**_HEADROOM:
                self._exponent = np.array(math.frexp(largest)[1] - _HEADROOM, np.int32)
            self.values = [scaled(one, self._exponent) for one in values]
        self.observed: float = self(*[one[None].copy() for one in self.values]).item()
        self.is_serial = self._function is not None and self._function.is_serial

    def __call__(self, *chunks: np.ndarray) -> Floats:
        """The statistic of each row of the chunks (m, n), which it may overwrite."""
        if self._function is not None:
            return np.asarray(self._function(*chunks)[0])
        assert self.summary is not None
        x, *y = map(self.summary.of_rows, chunks)
        return x - y[0] if y else x

    def in_units(self, values: Floats, is_spread: bool = False) -> Floats:
        """Values of the statistic, or of its spread, in the user's units."""
        values = unscaled(values, self._exponent)
        return values + self._shift if self._shift and not is_spread else values

    def slack(self, distribution: Floats, _deviation: float = 0) -> float:
        """How far a tie may lie from the observed value.

        Moving the data by a share of their spread moves most statistics by that share of sqrt(n)
        deviations. A quantile stands for the deviation, as a ratio's may be infinite.
        """
        with np.errstate(all="ignore"):
            gaps = np.abs(distribution[:: len(distribution) // 1000 + 1] - self.observed)
        if not (gaps := np.sort(gaps[np.isfinite(gaps)])).size:
            return 0.0
        deviation = gaps.item(len(gaps) * 9 // 10) / 2
        # A function's arithmetic rounds at an offset, even where the data are exact.
        blur = sum(part.blur(0 if self.summary else math.ulp(1.0)) for part in self.parts)
        size = max(abs(self.observed), deviation)
        return float(tie_slack(size, blur * deviation * math.sqrt(self.n), deviation))


def _as_given(column: Column, unit: TimeUnit) -> np.ndarray:
    """For a user's function: booleans, 64-bit integers, or else float64."""
    dtype = column.values.dtype
    if dtype.kind in "iub":
        is_long = dtype.kind == "u" and dtype.itemsize == 8
        return column.values.astype(
            bool if dtype.kind == "b" else np.uint64 if is_long else np.int64
        )
    return np.asarray(np.multiply(column.reals(), tick_length(dtype, unit)[0], dtype=np.float64))
