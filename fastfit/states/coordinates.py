"""How the values of a chunk become the floats that a kernel sums, and how that is undone."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import doubled
from fastfit.inputs.columns import EXACT_INTEGERS, Column
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import compact
from fastfit.inputs.times import tick_length
from fastfit.kernels.constants import RSS, TILT, WEIGHT, X, Y
from fastfit.states.lines import Lines

Floats = tuple[np.ndarray, np.ndarray, np.ndarray | None]


class Recipe(NamedTuple):
    """What a fit asks of its data."""

    log: str = ""  # the names of the variables whose logarithm is taken
    nan_policy: str = "propagate"
    nonpositive: str = "raise"
    time_unit: str = "s"
    finite: bool = False  # whether nan_policy="raise" refuses infinity too


class Chunk(NamedTuple):
    """Some pairs, and the series that they belong to."""

    pairs: Pairs
    members: Any  # a slice of series for pairs of shape (*batch, pairs), or a code per pair
    offset: int = 0  # of the codes

    def series(self) -> np.ndarray:
        """The series' number for each pair; it is outside the table for a row without a label."""
        if isinstance(self.members, slice):
            numbers = np.arange(self.members.start, self.members.stop)
            return numbers.reshape(*self.pairs.shape[:-1], 1)
        return np.subtract(self.members, self.offset, dtype=np.int64)  # type: ignore[no-any-return]

    def spread(self, per_series: np.ndarray) -> Any:
        """Each pair's entry of an array over the series."""
        return per_series.take(self.series(), mode="clip")


def is_narrow(mean: Any, squares: Any, weight: Any, bits: int = 16) -> Any:
    """Whether values lie so close together that rounding them costs their spread so many bits."""
    return squares * 4.0**bits < mean * mean * weight


def has_long_integers(column: Column) -> bool:
    return column.values.dtype.kind in "iumM" and column.values.itemsize == 8


class Coordinates:
    """Per series, (value - anchor) / 2**exponent, or log(value / anchor).

    Ordinary data need no anchor and no exponent. They are added where a first pass shows the need.
    """

    def __init__(self, recipe: Recipe, pairs: Pairs) -> None:
        self.recipe, self.pairs = recipe, pairs
        self.anchors: list[Any] = [self._first_anchor(0), self._first_anchor(1)]
        self.exponents: np.ndarray | None = None
        self.met_nonpositive = False

    def _is_log(self, axis: int) -> bool:
        return "xy"[axis] in self.recipe.log

    def _first_anchor(self, axis: int) -> float | None:
        """Nanosecond timestamps are common, and their first is usually near enough to the rest."""
        column = self.pairs.columns[axis]
        if self._is_log(axis) or not has_long_integers(column) or not column.values.size:
            return None
        first = column.map(lambda array: array[(slice(1),) * array.ndim]).reals().item()
        return first if abs(first) >= EXACT_INTEGERS else None

    def floats(self, chunk: Chunk) -> Floats:
        """x, y and weights, in shapes that broadcast.

        A pair that must be skipped whatever it holds gets the weight 0.
        """
        skipped, converted = chunk.pairs.masked(), []
        for axis, column in enumerate(chunk.pairs.columns):
            column = column.map(compact)
            anchor = self.anchors[axis] if axis < 2 else None
            if isinstance(anchor, np.ndarray):
                anchor = chunk.spread(anchor)
            if axis < 2 and self._is_log(axis):
                values, nonpositive = _logarithms(column, anchor)
                if nonpositive is not None:
                    self.met_nonpositive = True
                    skipped = nonpositive if skipped is None else skipped | nonpositive
            else:
                values = column.reals(anchor)
            if self.exponents is not None:
                values = np.ldexp(values, -chunk.spread(self.exponents[axis]), dtype=np.float64)
            converted.append(values)
        weights = converted[2] if len(converted) > 2 else None
        if skipped is not None:
            weights = (~skipped).astype("f4") if weights is None else np.where(skipped, 0, weights)
        return converted[0], converted[1], weights

    def scalable(self) -> list[int]:
        """Which of x, y and the weights can be so large or small that their squares are lost."""
        return [
            axis
            for axis, column in enumerate(self.pairs.columns)
            if column.values.dtype.kind == "f"
            and column.values.itemsize > 4
            and (axis == 2 or not self._is_log(axis))
        ]

    def anchor_narrow(self, lines: Lines) -> bool:
        """Anchor the series whose spread drowned in the rounding of logarithms or long integers."""
        changed = False
        for axis in (0, 1):
            is_log, column = self._is_log(axis), self.pairs.columns[axis]
            if not (is_log or has_long_integers(column)):
                continue
            table = lines.table
            mean, squares, weight = table[(X, Y)[axis]], lines.squares(axis), table[WEIGHT]
            if is_log:
                narrow = is_narrow(mean, squares, weight)
            else:  # two clocks may also differ by less than their rounding
                residuals = table[RSS] if axis else table[RSS] / table[TILT] ** 2
                tight = is_narrow(mean, residuals, weight, 30) & is_narrow(mean, squares, weight, 2)
                narrow = is_narrow(mean, squares, weight, 8) | tight
                narrow &= np.abs(mean) >= EXACT_INTEGERS / 2
            if narrow.any():
                changed, old = True, self.anchors[axis] or 0.0
                new = np.exp(mean) if is_log else old + mean
                self.anchors[axis] = np.where(narrow, new, np.nan if is_log else old)
        return changed

    def restore(self, table: np.ndarray) -> Lines:
        """The lines of the data themselves, from a table of the converted values."""
        lines, changed = Lines(table, self.exponents), False
        for axis, anchor in enumerate(self.anchors):
            tick = tick_length(self.pairs.columns[axis].values.dtype, self.recipe.time_unit)
            if anchor is None and tick[0] == 1:
                continue
            changed = True
            if not self._is_log(axis):
                lines.transform(axis, (0.0 if anchor is None else anchor, 0.0), tick)
                continue
            base = np.zeros((2, *lines.shape))
            if anchor is not None:
                base[:, anchor > 0] = doubled.log(anchor[anchor > 0])
            lines.transform(
                axis, doubled.add((base[0], base[1]), (np.log(tick[0]), 0.0)), (1.0, 0.0)
            )
        return lines.refreshed() if changed else lines


def _logarithms(column: Column, anchor: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """log(value / anchor), with no anchor where it is NaN, and the places of values <= 0."""
    values, nonpositive = column.reals(), None
    try:
        with np.errstate(divide="raise", invalid="raise"):  # the CPU's flags make the check free
            logs = np.log(values, dtype=np.float64)
    except FloatingPointError:
        logs, nonpositive = np.log(values, dtype=np.float64), values <= 0
    return logs if anchor is None else log_ratios(column, logs, anchor), nonpositive


def log_ratios(column: Column, logs: np.ndarray, anchor: Any) -> np.ndarray:
    """log(value / anchor), right to its last digits near the anchor; `logs` where that is NaN."""
    excess = np.asarray(column.reals(anchor) / anchor)
    ratios = np.subtract(logs, np.log(np.where(anchor > 0, anchor, 1)), out=np.empty_like(excess))
    return np.log1p(excess, out=ratios, where=excess > -0.5)  # type: ignore[no-any-return]
