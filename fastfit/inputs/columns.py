"""Whatever holds numbers or dates, as an array that is converted only chunk by chunk."""

from collections.abc import Callable, Sized
from numbers import Number
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.objects import from_objects, from_sequence
from fastfit.inputs.times import NOT_A_TIME, Kind, ticks
from fastfit.typing import Flags, Floats

EXACT_INTEGERS = 2.0**53  # beyond this, float64 rounds whole numbers
KERNEL_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_NOT_NUMBERS = {"c": "complex numbers", "U": "text", "S": "text", "T": "text", "V": "records"}


class Column(NamedTuple):
    """An array of any shape, as the user holds it, with what belongs to each of its values."""

    values: np.ndarray  # real numbers, booleans, dates or durations, in any layout
    masked: Flags | None = None  # always skipped
    nulls: Flags | None = None  # count as NaN
    low: Floats | None = None  # what float64 has rounded off decimals or very long integers
    zoned: bool = False  # whether dates are instants, in UTC, and not readings of some clock

    def map(self, view: Callable[[np.ndarray], np.ndarray]) -> "Column":
        """The same slice, broadcast or transpose of all its arrays."""
        values, masked, nulls, low, zoned = self
        return Column(
            view(values),
            None if masked is None else view(masked),
            None if nulls is None else view(nulls),
            None if low is None else view(low),
            zoned,
        )

    def at(self, index: tuple[slice, ...]) -> "Column":
        """Some members and rows."""
        return self.map(itemgetter(index))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def kind(self) -> Kind:
        if self.values.dtype.kind == "M":
            return "zoned dates" if self.zoned else "dates"
        return "durations" if self.values.dtype.kind == "m" else "numbers"

    @property
    def is_real(self) -> bool:
        """Whether kernels can read the values as they are, strides aside."""
        values = self.values
        return values.dtype in KERNEL_TYPES and values.flags.aligned and self.nulls is None

    def may_round(self, near: Floats) -> Flags:
        """Whether `reals()` may round values of about these sizes, so that they need a shift."""
        dtype = self.values.dtype
        if dtype.kind != "f" and dtype.itemsize == 8:
            return np.abs(near) >= EXACT_INTEGERS / 2
        return np.full(np.shape(near), self.is_wide)

    @property
    def is_wide(self) -> bool:
        """Whether its type has more digits than float64."""
        dtype = self.values.dtype
        return dtype.itemsize >= 8 + (dtype.kind == "f") or self.low is not None

    def reals(self, shift: float | Floats | None = None) -> np.ndarray:
        """The values minus `shift`, as floats, with NaN for nulls; dates count their ticks.

        Meant for a chunk. The shift comes off before anything is rounded to float64.
        """
        if shift is None and self.is_real:
            return self.values
        values, nulls = self.values, self.nulls
        is_time = values.dtype.kind in "mM"
        values = ticks(values) if is_time else values
        is_long = values.dtype == np.int64 and values.size and (is_time or shift is not None)
        least = values.min() if is_long else -1
        if is_time and least == NOT_A_TIME:
            nulls = values == NOT_A_TIME if nulls is None else nulls | (values == NOT_A_TIME)
        if shift is None:
            floats = values.astype(np.float64)
        elif least >= 0 and np.ndim(shift) == 0 and EXACT_INTEGERS <= shift < 2.0**63:
            floats = np.empty_like(values, np.float64)
            np.subtract(values, np.int64(shift), out=floats)  # in int64, where it cannot wrap
        else:
            floats = _shifted(values, np.asarray(shift, np.float64))
            floats = floats if self.low is None else floats + self.low
        return floats if nulls is None else np.where(nulls, np.nan, floats)


def _shifted(values: np.ndarray, shift: Floats) -> Floats:
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return np.asarray(values - shift, np.float64)
    low = values & 0x7FF  # the other 53 bits are exact in float64
    return np.asarray(((values - low).astype(np.float64) - shift) + low)


def as_column(value: Any, name: str, *, dates: bool = False) -> Column:
    """Check that `value` holds real numbers (or, if allowed, dates), without copying an array."""
    column = Column(value) if type(value) is np.ndarray else _unwrapped(value, name)
    if column.values.dtype.kind == "O":
        values, nulls, low, zoned = from_objects(column.values, name)
        column = Column(values, column.masked, nulls, low, zoned)
    kind = column.values.dtype.kind
    if kind not in ("fiubmM" if dates else "fiub"):
        wanted = "real numbers or dates" if dates else "real numbers"
        found = f"{_NOT_NUMBERS.get(kind, 'dates or durations')} ({column.values.dtype})"
        raise TypeError(f"{name} must hold {wanted}, not {found}: convert it first")
    return column


def _unwrapped(value: Any, name: str) -> Column:
    if isinstance(value, Column):
        return value
    if isinstance(value, np.ndarray):
        mask = getattr(value, "mask", False)
        return Column(np.asarray(value), np.asarray(mask) if np.any(mask) else None)
    if value is None:
        raise TypeError(f"{name} must be an array, not None")
    if isinstance(value, list | tuple | range):
        if value and hasattr(value[0], "to_numpy") and isinstance(value[0], Sized):  # to be stacked
            for k, series in enumerate(value[1:], 1):
                check_aligned({f"{name}[0]": (value[0], 0), f"{name}[{k}]": (series, 0)})
        return Column(*from_sequence(value, name))
    if not isinstance(value, Number | np.generic):
        from fastfit.inputs.series import frame_column

        if (column := frame_column(value, name)) is not None:
            return column
        if hasattr(type(value), "nnz"):
            raise TypeError(f"{name} is a sparse matrix: pass {name}.toarray(), or rows in chunks")
    return Column(np.asarray(value))
