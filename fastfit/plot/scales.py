"""Where a column's values lie on an axis."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from fastfit.inputs.columns import Column
from fastfit.inputs.times import tick_length
from fastfit.plot.points import chunks

_NARROW = 1e-10  # of their size: values that differ by less would be drawn in one place


class Scale:
    """A column's values as offsets from an anchor, which is 0 unless they lie very close."""

    def __init__(self, column: Column, log: bool, may_anchor: bool = True) -> None:
        self._column, self._dtype, self._positive = column, column.values.dtype, log
        self.anchor = 0.0
        low, high = self._ends()
        if may_anchor and high - low < _NARROW * abs(low):
            self.anchor = low
            if np.ptp(self._ends()) == 0:
                self.anchor = 0.0
        self._is_date = self._dtype.kind == "M" and not self.anchor
        self.is_log = log and not (self._is_date or self.anchor)

    def _ends(self) -> tuple[float, float]:
        low = high = np.nan
        for offsets in map(self.offsets, chunks(len(self._column.values))):
            low, high = np.fmin.reduce(offsets, initial=low), np.fmax.reduce(offsets, initial=high)
        return float(low), float(high)

    def offsets(self, rows: Any) -> np.ndarray:
        """NaN for what cannot be shown."""
        part = self._column.map(lambda array: array[rows])
        values = part.reals(self.anchor).astype(np.float64, copy=False)
        good = np.isfinite(values) & (values > -self.anchor if self._positive else True)
        return np.where(good if part.masked is None else good & ~part.masked, values, np.nan)

    def positions(self, offsets: np.ndarray) -> Any:
        """Matplotlib counts dates in days from an epoch of its own; other times are in seconds."""
        origin = dates.date2num(np.datetime64(0, "D")) if self._is_date else 0.0  # type: ignore[no-untyped-call]
        return origin + offsets * tick_length(self._dtype, "D" if self._is_date else "s")[0]

    def nearest_values(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values that the column could hold, and their own offsets."""
        if self._dtype.kind in "mM" or (self.anchor and self._dtype.kind in "iu"):
            offsets = offsets.round()
            # The sum may wrap around in int64, and is then right as uint64.
            anchor = np.uint64(int(self.anchor) % 2**64).astype(np.int64)
            return (offsets.astype(np.int64) + anchor).astype(self._dtype), offsets
        values = offsets.astype(np.result_type(self._dtype, np.float64)) + self.anchor
        return values, (values - self.anchor).astype(np.float64)

    def format_times(self, ax: Axes) -> None:
        """Give the x axis the ticks of dates or durations."""
        if self._is_date:
            ax.xaxis_date()
            ticks = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
            ax.xaxis.set(major_locator=ticks, major_formatter=dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
        elif self._dtype.kind in "mM":
            ax.xaxis.set_major_formatter(EngFormatter("s"))

    def title(self, name: object) -> object:
        """The axis label: the column's name, and the anchor if there is one."""
        if not self.anchor:
            return name
        # The anchor is rounded, and may lie just past the largest integer of the type.
        is_whole = self._dtype.kind in "iu"
        anchor = int(self.anchor) if is_whole else self.nearest_values(np.zeros(1))[0][0]
        return f"{'' if name is None else name} minus {anchor}".strip()
