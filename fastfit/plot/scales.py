"""Where a column's values lie on an axis."""

from operator import itemgetter

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from fastfit.inputs.columns import Column
from fastfit.inputs.times import tick_length
from fastfit.plot.points import Rows, chunks, extent
from fastfit.typing import Floats

_NARROW = 1e-10  # of their size: values that differ by less would be drawn in one place


class Scale:
    """A column's values as offsets from an anchor, which is 0 unless they lie very close."""

    def __init__(self, column: Column, log: bool, may_anchor: bool = True) -> None:
        if column.values.dtype in ("M8[Y]", "M8[M]"):  # whose ticks differ in length
            column = column._replace(values=column.values.astype("M8[D]"))
        self._column, self._dtype, self._positive = column, column.values.dtype, log
        self.anchor = 0.0
        parts = list(chunks(len(column.values)))
        low, high = extent(map(self.offsets, parts)).tolist()
        if may_anchor and high - low < _NARROW * abs(low):
            self.anchor = low
            if np.ptp(extent(map(self.offsets, parts))) == 0:
                self.anchor = 0.0
        self._is_date = self._dtype.kind == "M" and not self.anchor
        self.is_log = log and not (self._is_date or self.anchor)

    def offsets(self, rows: Rows) -> Floats:
        """NaN for what cannot be shown."""
        part = self._column.map(itemgetter(rows))
        values = part.reals(self.anchor).astype(np.float64, copy=False)
        good = np.isfinite(values) & (values > -self.anchor if self._positive else True)
        return np.where(good if part.masked is None else good & ~part.masked, values, np.nan)

    def positions(self, offsets: Floats) -> Floats:
        """Matplotlib counts dates in days from an epoch of its own; other times are in seconds."""
        origin = dates.date2num(np.datetime64(0, "D")) if self._is_date else 0.0  # type: ignore[no-untyped-call]
        tick = tick_length(self._dtype, "D" if self._is_date else "s")[0]
        return float(origin) + offsets * float(tick)

    def nearest_values(self, offsets: Floats) -> tuple[Column, Floats]:
        """Values of the column's kind, with all their digits, and their own offsets."""
        if self._dtype.kind in "mM" or (self.anchor and self._dtype.kind in "iu"):
            offsets = offsets.round()
            # The sum may wrap around in int64, and is then right as uint64.
            anchor = np.uint64(int(self.anchor) % 2**64).astype(np.int64)
            values = (offsets.astype(np.int64) + anchor).astype(self._dtype)
            return Column(values, zoned=self._column.zoned), offsets
        values = self.anchor + offsets
        low = offsets - (values - self.anchor) if self.anchor else None
        return Column(values, low=low), offsets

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
        anchor = int(self.anchor) if is_whole else self.nearest_values(np.zeros(1))[0].values[0]
        return f"{'' if name is None else name} minus {anchor}".strip()
