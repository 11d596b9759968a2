"""PairState: the centred sums of a batch of lines, or of groups, and how two of them merge.

It holds the residual sum of squares and not that of y, so a near-perfect fit keeps its errors.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

import numpy as np

from fastfit import double_double
from fastfit.backends import select, split
from fastfit.inputs.labels import join_labels
from fastfit.inputs.times import Kind
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COUNT, LINE_FIELDS, RAW_SLOPE, RSS, SXX, WEIGHT, X, Y
from fastfit.pickles import versioned
from fastfit.states.scale import common_scale, unscaled
from fastfit.typing import Exponents, Floats

Values = TypeVar("Values", bound=float | Floats)
Members = int | slice | np.ndarray

MERGED_GROUPS = 1 << 14  # at a time, so that their copies stay in cache

# The powers of x, y and the weights in each row of a table.
_DIMENSIONS = {
    WEIGHT: (0, 0, 1),
    X: (1, 0, 0),
    row.X_LOW: (1, 0, 0),
    Y: (0, 1, 0),
    row.Y_LOW: (0, 1, 0),
    SXX: (2, 0, 1),
    RAW_SLOPE: (-1, 1, 0),
    RSS: (0, 2, 1),
}


@versioned
class PairState(NamedTuple):
    """A table describes x / 2**exponents[0], y / 2**exponents[1] and w / 2**exponents[2]."""

    table: Floats  # (LINE_FIELDS, *batch)
    exponents: Exponents | None = None  # (3, *batch)
    groups: np.ndarray | None = None  # a sorted label for each member
    kinds: tuple[Kind, ...] | None = None  # of x and y, if that is known

    @classmethod
    def empty(cls, *batch: int) -> "PairState":
        table = np.zeros((LINE_FIELDS, *batch))
        table[row.SLOPE :] = np.nan
        return cls(table)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape[1:]

    def merge(self, other: "PairState") -> "PairState":
        """The pairs of both, with groups joined by label. This table may be overwritten."""
        kinds, groups = self._common_kinds(other), self.groups
        if groups is None or other.groups is None or groups is other.groups:
            both = self._merge_members(other)
        else:
            groups, mine, theirs = join_labels(groups, other.groups)
            both = PairState(self.table, self.exponents)
            if len(groups) > len(mine):
                both = PairState.empty(len(groups)).with_members(mine, self)
            for some in split(len(theirs), MERGED_GROUPS):
                places = theirs[some] if len(theirs) < len(groups) else some
                merged = both.members(places)._merge_members(other.members(some))
                both = both.with_members(places, merged)
        return PairState(both.table, both.exponents, groups, kinds)

    def _common_kinds(self, other: "PairState") -> tuple[Kind, ...] | None:
        if self.kinds == other.kinds or not (other.kinds and other.table[COUNT].any()):
            return self.kinds
        if self.kinds and self.table[COUNT].any():
            for name, mine, theirs in zip("xy", self.kinds, other.kinds, strict=True):
                if mine != theirs:
                    raise ValueError(
                        f"cannot merge pairs whose {name} holds {theirs} into a state of {mine}: "
                        "convert them to the same"
                    )
        return other.kinds

    def _merge_members(self, other: "PairState") -> "PairState":
        """Member by member, into this table, whose batch must be contiguous."""
        exponents = None
        if self.exponents is not None or other.exponents is not None:
            exponents = common_scale(*((one._sizes(), one.exponents) for one in (self, other)))
            other = other.copy()
            self._rescale(exponents)
            other._rescale(exponents)
        theirs = other.table.reshape(LINE_FIELDS, -1)
        theirs = theirs if theirs.strides[1] == theirs.itemsize else theirs.copy()
        select(0).merge_lines(self.table.reshape(LINE_FIELDS, -1, copy=False), theirs)
        return PairState(self.table, exponents)

    def refreshed(self) -> "PairState":
        """With slope, intercept and r derived anew, in place."""
        table = self.table.reshape(LINE_FIELDS, -1, copy=False)
        select(0).merge_lines(table, np.zeros(table.shape))
        return self

    def collapsed(self) -> "PairState":
        """The members of the first batch axis merged into one, pairwise."""
        state = self.copy() if self.shape[0] else PairState.empty(1, *self.shape[1:])
        while (count := state.shape[0]) > 1:
            head, tail = slice(count // 2), slice(count - count // 2, count)
            state = state.with_members(head, state.members(head).merge(state.members(tail)))
            state = state.members(slice(tail.start))
        return state.members(0).copy()

    def squares(self, axis: int) -> Floats:
        """The centred sum of squares of x (0) or y (1), in the table's scale."""
        table = self.table
        squares: Floats = (
            table[SXX] * table[RAW_SLOPE] * table[RAW_SLOPE] + table[RSS] if axis else table[SXX]
        )
        return squares

    def unscaled(self, values: Values, x: int = 0, y: int = 0, w: int = 0) -> Values:
        """Values in the table's scale, with these powers of x, y and w, in the data's units."""
        if self.exponents is None:
            return values
        powers = x * self.exponents[0] + y * self.exponents[1] + w * self.exponents[2]
        return cast(Values, unscaled(np.asarray(values), powers)[()])

    def all_exponents(self) -> Exponents:
        return np.zeros((3, *self.shape), np.int32) if self.exponents is None else self.exponents

    @np.errstate(all="ignore")
    def _sizes(self) -> Floats:
        """Of the typical x and y, and of the weight, in the table's scale."""
        table = self.table
        spreads = (np.sqrt(self.squares(axis) / table[WEIGHT]) for axis in (0, 1))
        sizes = [*map(np.hypot, (table[X], table[Y]), spreads), table[WEIGHT]]
        return np.where(table[COUNT] > 0, sizes, 0.0)

    def _rescale(self, exponents: Exponents | None) -> None:
        table = self.table
        change = PairState(table, self.all_exponents() - (0 if exponents is None else exponents))
        # An x that no longer shows in the new scale is constant, and explains nothing of y.
        level = change.unscaled(table[SXX], x=2, w=1) < row.TINY_SQUARES
        table[RSS], table[RAW_SLOPE] = (
            np.where(level, self.squares(1), table[RSS]),
            table[RAW_SLOPE] * ~level,
        )
        for k, powers in _DIMENSIONS.items():
            table[k] = change.unscaled(table[k], *powers)

    def transform(
        self, axis: int, shift: double_double.DoubleDouble, factor: double_double.DoubleDouble
    ) -> None:
        """Describe (value + shift) * factor instead of x (0) or y (1), in place.

        The shift is in the table's scale. The derived rows are stale until `refreshed`.
        """
        table, mean = self.table, (X, Y)[axis]
        moved = double_double.add((table[mean], table[mean + 1]), shift)
        if factor[0] != 1:
            moved = double_double.multiply(moved, factor)
            for k in (SXX, RAW_SLOPE, RSS):
                table[k] *= factor[0] ** _DIMENSIONS[k][axis]
        table[mean], table[mean + 1] = moved

    def map(self, view: Callable[[np.ndarray], np.ndarray]) -> "PairState":
        """With the same change to the batch axes, from 1 on, of the table and the exponents."""
        exponents = None if self.exponents is None else view(self.exponents)
        return PairState(view(self.table), exponents, self.groups, self.kinds)

    def copy(self) -> "PairState":
        return self.map(np.ndarray.copy)

    def reshaped(self, shape: tuple[int, ...]) -> "PairState":
        return self.map(lambda array: array.reshape(len(array), *shape))

    def members(self, index: Members) -> "PairState":
        """Some of the first batch axis: a view for a slice, a copy for their numbers."""
        if isinstance(index, np.ndarray):
            some = self.map(lambda array: array.take(index, axis=1))
        else:
            some = self.map(lambda array: array[:, index])
        return some if self.groups is None else some._replace(groups=self.groups[index])

    def with_members(self, index: Members, some: "PairState") -> "PairState":
        """Overwrite some members, in place."""
        self.table[:, index] = some.table
        if self.exponents is None and some.exponents is None:
            return self
        exponents = self.all_exponents()
        exponents[:, index] = some.all_exponents()
        return self._replace(exponents=exponents)
