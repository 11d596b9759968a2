"""How values become the floats that a kernel sums, and how that is undone in the state.

The kernels see to offsets, outliers and tight fits. This sees to range and to rounding.
"""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, Protocol

import numpy as np

from fastfit import double_double
from fastfit.inputs.checks import NAN_POLICIES, check_choice
from fastfit.inputs.columns import EXACT_INTEGERS, Column
from fastfit.inputs.source import Chunk
from fastfit.inputs.tiling import compact
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.kernels.constants import COUNT, RANGE, RAW_SLOPE, RSS, SUSPECT, WEIGHT, X, Y
from fastfit.pickles import versioned
from fastfit.states.pairs.state import PairState
from fastfit.states.scale import choose_scale, group_peaks, peaks, scaled
from fastfit.typing import Exponents, Flags, Floats, Integers, NanPolicy, Nonpositive, TimeUnit

# Rounding costs the spread of values log2(mean / spread) bits. They get a shift when that is over:
LOG_BITS = 16  # for logarithms
WIDE_BITS = 8  # for types with more digits than float64
RESIDUAL_BITS = 30  # for their residuals, as two clocks may differ by less than their rounding

_NO_LOGARITHM = (
    "it has no logarithm; method='nls' fits a y of any sign and an x of 0, while "
    "nonpositive='omit' skips such pairs, which biases the fit if they are noise"
)

Logs = Literal["", "y", "xy"]  # the variables whose logarithm is taken
Converted = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # x, y and weights, which broadcast


@versioned
class FitOptions(NamedTuple):
    """What a fit asks of its data."""

    log: Logs = ""
    nan_policy: NanPolicy = "propagate"
    nonpositive: Nonpositive = "raise"
    time_unit: TimeUnit = "s"

    def checked(self) -> "FitOptions":
        check_choice(self.nan_policy, "nan_policy", NAN_POLICIES)
        check_choice(self.nonpositive, "nonpositive", ("raise", "omit"))
        check_choice(self.time_unit, "time_unit", TIME_UNITS)
        return self


class Block(NamedTuple):
    """Pairs that are converted together. Without codes, each member is a series."""

    chunk: Chunk
    codes: np.ndarray | None = None  # row i is in the series codes[i] - offset, if there is one
    offset: int = 0

    def spread(self, per_series: np.ndarray) -> np.ndarray:
        """Each pair's entry of an array over the series, in a shape that broadcasts."""
        if self.codes is None:
            return per_series.reshape(*self.chunk.shape[:-1], 1)
        places: Integers = np.subtract(self.codes, self.offset, dtype=np.intp)
        return per_series.take(places, mode="clip")

    def peaks(self, column: Column, series: int) -> Floats:
        """The largest size in each series, among the pairs that count."""
        if self.codes is None:
            return peaks(column.reals(), self.chunk.kept()).ravel()
        places = np.subtract(self.codes, self.offset, dtype=np.intp)
        places[(places < 0) | (places >= series)] = -1
        return group_peaks(column.reals(), self.chunk.kept(), places, series)


class Task(Protocol):
    """One thread's share of the pairs: some members of a batch, or some rows of all groups."""

    table: Floats  # of its series

    def blocks(self) -> Iterable[Block]: ...

    def sum(self, convert: Callable[[Block], Converted]) -> int:
        """Overwrite `table` with the lines of the converted pairs, and give the kernels' status."""


class Coordinates:
    """Per series, (value - shift) / 2**exponent, or log(value / shift).

    Ordinary data need no shift and no exponent. They are added where a first pass shows the need.
    """

    def __init__(self, task: Task, options: FitOptions) -> None:
        self.task, self.options = task, options
        self.columns = next(iter(task.blocks())).chunk.columns  # the first, to tell their types
        self.is_log = "x" in options.log, "y" in options.log
        self.shifts: list[float | Floats | None] = [self._first_shift(0), self._first_shift(1)]
        self.exponents: Exponents | None = None
        self.wide = [False, False]

    @np.errstate(all="ignore")
    def accumulate(self) -> PairState:
        """A fast pass, and another only where that was not good enough."""
        task = self.task
        if task.sum(self.convert) & SUSPECT and any(map(self._has_extremes, range(3))):
            self.exponents = choose_scale(self._peaks())
            task.sum(self.convert)
        if self._shift_narrow():
            task.sum(self.convert)
        return self._restored()

    def convert(self, block: Block) -> Converted:
        """A pair that must be skipped whatever it holds gets the weight 0."""
        chunk, options = block.chunk, self.options
        skipped, found = chunk.masked(), []
        for axis, (column, shift) in enumerate(zip(chunk.columns, self.shifts, strict=True)):
            column = column if all(column.values.strides) else column.map(compact)
            self.wide[axis] |= column.is_wide
            shift = block.spread(shift) if isinstance(shift, np.ndarray) else shift
            if not self.is_log[axis]:
                found.append(column.reals(shift))
                continue
            logs, nonpositive = _logarithms(column, shift)
            found.append(logs)
            if nonpositive is not None:
                if options.nonpositive == "raise" and (nonpositive & chunk.counted()).any():
                    remedy = _NO_LOGARITHM
                    chunk.source.refuse(lambda values: values <= 0, remedy, ["xy"[axis]])
                skipped = nonpositive if skipped is None else skipped | nonpositive
        if chunk.weights is not None:
            found.append(weights := chunk.weights.map(compact).reals())
            if np.fmin.reduce(weights, None, initial=0) < 0:
                remedy = "a weight is 1 / variance, and cannot be negative"
                chunk.source.refuse(lambda values: values < 0, remedy, ["weights"])
        if self.exponents is not None:
            found = list(map(scaled, found, map(block.spread, self.exponents)))
        w = None if chunk.weights is None else found[2]
        if skipped is not None:
            w = (~skipped).astype(np.float32) if w is None else np.where(skipped, 0, w)
        return found[0], found[1], w

    def _first_shift(self, axis: int) -> float | None:
        """Nanosecond timestamps are common, and their first is usually near enough to the rest."""
        column = self.columns[axis]
        if self.is_log[axis] or not column.is_wide or not column.values.size:
            return None
        first = float(column.map(lambda array: array[(slice(1),) * array.ndim]).reals().item())
        return first if EXACT_INTEGERS <= abs(first) < 2.0**64 else None

    def _scalable(self, block: Block, axis: int) -> Column | None:
        """x, y or the weights, if they can be so large or small that their squares are lost."""
        column = (*block.chunk.columns, block.chunk.weights)[axis]
        if column is None or column.values.dtype.kind != "f" or column.values.itemsize < 8:
            return None
        return None if axis < 2 and self.is_log[axis] else column

    def _has_extremes(self, axis: int) -> bool:
        """Whether x, y or the weights are out of range. Zeros and NaN only look that way."""
        state = PairState(self.task.table.compress(self.task.table[COUNT] > 0, axis=1))
        size = np.abs(state.table[(X, Y, WEIGHT)[axis]])
        if axis < 2:
            size += np.sqrt(state.squares(axis) / state.table[WEIGHT])
        if choose_scale(size) is not None:
            return True
        vanished, broken = (size == 0).any(), not np.isfinite(size).all()
        for block in self.task.blocks() if vanished or broken else ():
            if (column := self._scalable(block, axis)) is not None:
                sizes = np.abs(compact(column.values))
                if vanished and ((sizes > 0) & (sizes < 2.0**-RANGE)).any():
                    return True
                if broken and ((sizes > 2.0**RANGE) & (sizes < np.inf)).any():
                    return True
        return False

    def _peaks(self) -> Floats:
        found = np.zeros((3, self.task.table.shape[1]))
        for block in self.task.blocks():
            for axis, most in enumerate(found):
                if (column := self._scalable(block, axis)) is not None:
                    np.maximum(most, block.peaks(column, len(most)), out=most)
        return found

    def _shift_narrow(self) -> bool:
        """Shift the series whose spread drowned in the rounding of logarithms or of wide types."""
        state, changed = PairState(self.task.table, self.exponents), False
        for axis, is_log in enumerate(self.is_log):
            if not (is_log or self.wide[axis]):
                continue
            table, old = state.table, self.shifts[axis] or 0.0
            mean, squares, weight = table[(X, Y)[axis]], state.squares(axis), table[WEIGHT]
            if is_log:
                narrow = is_narrow(mean, squares, weight, LOG_BITS)
                new = np.where(narrow, np.exp(mean), np.nan)
            else:
                residuals = table[RSS] if axis else table[RSS] / table[RAW_SLOPE] ** 2
                narrow = is_narrow(mean, residuals, weight, RESIDUAL_BITS)
                narrow &= is_narrow(mean, squares, weight, 2)
                narrow |= is_narrow(mean, squares, weight, WIDE_BITS)
                mean = state.unscaled(mean, 1 - axis, axis)
                if self.columns[axis].values.dtype.kind != "f":
                    narrow &= self.columns[axis].may_round(mean)
                new = np.where(narrow, old + mean, old)
            if narrow.any():
                self.shifts[axis], changed = new, True
        return changed

    def _restored(self) -> PairState:
        """The state of the data themselves, from the table of the converted values."""
        state, changed = PairState(self.task.table, self.exponents), False
        for axis, shift in enumerate(self.shifts):
            tick = tick_length(self.columns[axis].values.dtype, self.options.time_unit)
            if shift is None and tick[0] == 1:
                continue
            changed = True
            if self.is_log[axis]:
                logs = np.zeros((2, *state.shape))
                if isinstance(shift, np.ndarray):
                    logs[:, shift > 0] = double_double.log(shift[shift > 0])
                offset = double_double.add((logs[0], logs[1]), (np.log(tick[0]), 0.0))
                state.transform(axis, offset, (1.0, 0.0))
            else:
                shift = 0.0 if shift is None else state.unscaled(shift, axis - 1, -axis)
                state.transform(axis, (shift, 0.0), tick)
        return state.refreshed() if changed else state


def is_narrow(mean: Floats, squares: Floats, weight: Floats, bits: int) -> Flags:
    """Whether values lie so close together that rounding them costs their spread so many bits."""
    return squares * 4.0**bits < mean * mean * weight


def _logarithms(column: Column, shift: float | Floats | None) -> tuple[Floats, Flags | None]:
    """log(value / shift), with no shift where it is NaN, and the places of values <= 0."""
    values, nonpositive = column.reals(), None
    try:
        with np.errstate(divide="raise", invalid="raise"):  # the CPU's flags make the check free
            logs = np.log(values, dtype=np.float64)
    except FloatingPointError:
        logs, nonpositive = np.log(values, dtype=np.float64), values <= 0
    return logs if shift is None else log_ratios(column, logs, shift), nonpositive


def log_ratios(column: Column, logs: Floats, shift: float | Floats) -> Floats:
    """log(value / shift), right to its last digits near the shift; `logs` where that is NaN."""
    excess = np.asarray(column.reals(shift) / shift)
    ratios = np.subtract(logs, np.log(np.where(shift > 0, shift, 1)), out=np.empty_like(excess))
    return np.asarray(np.log1p(excess, out=ratios, where=excess > -0.5))
