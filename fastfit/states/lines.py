"""The state of a batch of straight-line fits: a kernel's table, and the scale of its numbers."""

from typing import Any, NamedTuple

import numpy as np

from fastfit import doubled
from fastfit.backends import select
from fastfit.inputs.labels import join_labels
from fastfit.kernels import constants as field
from fastfit.kernels.constants import (
    COUNT,
    LINE_FIELDS,
    RSS,
    SXX,
    TILT,
    TINY_SQUARES,
    WEIGHT,
    X,
    Y,
)

# The powers of x, y and the weights in each row of a table.
_DIMENSIONS = {
    WEIGHT: (0, 0, 1),
    X: (1, 0, 0),
    field.X_LOW: (1, 0, 0),
    Y: (0, 1, 0),
    field.Y_LOW: (0, 1, 0),
    SXX: (2, 0, 1),
    TILT: (-1, 1, 0),
    RSS: (0, 2, 1),
}
_NO_SIZE = -5000  # the exponent of zero: below that of any number


class Lines(NamedTuple):
    """A table describes x / 2**exponents[0], y / 2**exponents[1] and w / 2**exponents[2]."""

    table: np.ndarray  # (LINE_FIELDS, *batch)
    exponents: np.ndarray | None = None  # (3, *batch), int32; None where all are 0

    @classmethod
    def empty(cls, *batch: int) -> "Lines":
        table = np.zeros((LINE_FIELDS, *batch))
        table[field.SLOPE :] = np.nan
        return cls(table)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape[1:]

    def reshaped(self, shape: tuple[int, ...]) -> "Lines":
        table, exponents = self
        exponents = None if exponents is None else exponents.reshape(3, *shape)
        return Lines(table.reshape(LINE_FIELDS, *shape), exponents)

    def transposed(self, order: list[int]) -> "Lines":
        return self._map(lambda array: array.transpose(0, *(k + 1 for k in order)))

    def part(self, index: Any) -> "Lines":
        """Some members of the first batch axis: a view for a slice, a copy for their numbers."""
        if isinstance(index, np.ndarray):
            return self._map(lambda array: array.take(index, axis=1))
        return self._map(lambda array: array[:, index])

    def copy(self) -> "Lines":
        return self._map(np.ndarray.copy)

    def _map(self, change: Any) -> "Lines":
        return Lines(change(self.table), None if self.exponents is None else change(self.exponents))

    def with_part(self, index: Any, part: "Lines") -> "Lines":
        """Overwrite some members, in place."""
        self.table[:, index] = part.table
        if self.exponents is None and part.exponents is None:
            return self
        exponents = self.all_exponents()
        exponents[:, index] = part.all_exponents()
        return Lines(self.table, exponents)

    def all_exponents(self) -> np.ndarray:
        return np.zeros((3, *self.shape), np.int32) if self.exponents is None else self.exponents

    def unscaled(self, value: Any, x: int = 0, y: int = 0, w: int = 0) -> Any:
        """A value in the table's scale, with these powers of x, y and w, in the data's units."""
        if self.exponents is None:
            return value
        with np.errstate(over="ignore", under="ignore"):
            ex, ey, ew = self.exponents
            return np.ldexp(value, x * ex + y * ey + w * ew)

    def squares(self, axis: int) -> Any:
        """The centred sum of squares of x (0) or y (1), in the table's scale."""
        table = self.table
        return table[SXX] * table[TILT] * table[TILT] + table[RSS] if axis else table[SXX]

    def absorb(self, other: "Lines") -> "Lines":
        """The merged lines. This table, whose batch must be contiguous, is overwritten."""
        exponents = None
        if self.exponents is not None or other.exponents is not None:
            exponents = np.maximum(self._sizes(), other._sizes())
            exponents[exponents == _NO_SIZE] = 0
            other = other.copy()
            self._rescale(exponents)
            other._rescale(exponents)
        mine = self.table.reshape(LINE_FIELDS, -1, copy=False)
        theirs = other.table.reshape(LINE_FIELDS, -1)
        if theirs.strides[1] != theirs.itemsize:
            theirs = theirs.copy()
        select(0).merge_lines(mine, theirs)
        return Lines(self.table, exponents)

    def _sizes(self) -> np.ndarray:
        """The binary exponents of the typical x and y, and of the weight."""
        table = self.table
        with np.errstate(all="ignore"):
            spreads = (np.sqrt(self.squares(axis) / table[WEIGHT]) for axis in (0, 1))
            sizes = np.array([*map(np.hypot, (table[X], table[Y]), spreads), table[WEIGHT]])
        exponents = np.frexp(sizes)[1] + self.all_exponents()
        return np.where((sizes > 0) & (table[COUNT] > 0), exponents, _NO_SIZE).astype(np.int32)

    def _rescale(self, exponents: np.ndarray) -> None:
        change = Lines(self.table, self.all_exponents() - exponents)
        # An x that no longer shows in the new scale is constant, and explains nothing of y.
        table, level = self.table, change.unscaled(self.table[SXX], x=2, w=1) < TINY_SQUARES
        table[RSS], table[TILT] = np.where(level, self.squares(1), table[RSS]), table[TILT] * ~level
        for row, powers in _DIMENSIONS.items():
            self.table[row] = change.unscaled(self.table[row], *powers)

    def transform(self, axis: int, offset: doubled.Doubled, factor: doubled.Doubled) -> None:
        """Describe (value + offset) * factor instead of x (0) or y (1), in place.

        The derived rows are stale until `refreshed`.
        """
        table, mean = self.table, (X, Y)[axis]
        moved = doubled.add((table[mean], table[mean + 1]), offset)
        if factor[0] != 1:
            moved = doubled.multiply(moved, factor)
            for row in (SXX, TILT, RSS):
                table[row] *= factor[0] ** _DIMENSIONS[row][axis]
        table[mean], table[mean + 1] = moved

    def refreshed(self) -> "Lines":
        """With slope, intercept and r derived anew, in place."""
        table = self.table.reshape(LINE_FIELDS, -1, copy=False)
        select(0).merge_lines(table, np.zeros(table.shape))
        return self

    def collapsed(self) -> "Lines":
        """The members of the first batch axis merged into one, pairwise."""
        lines = self.copy() if self.shape[0] else Lines.empty(1, *self.shape[1:])
        while (count := lines.shape[0]) > 1:
            head, tail = slice(count // 2), slice(count - count // 2, count)
            lines = lines.with_part(head, lines.part(head).absorb(lines.part(tail)))
            lines = lines.part(slice(tail.start))
        return lines.part(0).copy()


class Summary(NamedTuple):
    """Lines, with a sorted label for each if they are groups."""

    lines: Lines
    groups: np.ndarray | None = None

    def absorb(self, other: "Summary") -> "Summary":
        """Both together, with groups joined by label. This summary's table may be overwritten."""
        lines, groups = self
        if groups is None or other.groups is None or groups is other.groups:
            return Summary(lines.absorb(other.lines), groups)
        union, mine, theirs = join_labels(groups, other.groups)
        if len(union) > len(groups):
            lines = Lines.empty(len(union)).with_part(mine, lines)
        if len(union) == len(theirs):
            return Summary(lines.absorb(other.lines), union)
        return Summary(lines.with_part(theirs, lines.part(theirs).absorb(other.lines)), union)
