"""The rows in the order that windows take them, and the time between them."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, split
from fastfit.inputs.windows import Windows
from fastfit.typing import Floats, Integers

_CHECKED = 1 << 17  # times at once
_SAMPLED = 32  # a window grows by one row a step, so every so many bound all the others


class Timeline(NamedTuple):
    """A position counts the rows of one group after those of another."""

    windows: Windows
    bounds: Integers  # group g has the positions bounds[g] to bounds[g + 1] - 1
    order: np.ndarray | None  # the row at each position, if that is another
    kernels: Kernels

    def rows_at(self, positions: slice) -> slice | Integers:
        return positions if self.order is None else self.order[positions].astype(np.int64)

    def longest(self) -> int:
        """A bound on the rows in a window. Refuses times that fall."""
        largest = int((self.bounds[1:] - self.bounds[:-1]).max())
        if self.windows.times is None:
            return min(self.windows.rows, largest)
        most = 0
        for part in split(int(self.bounds[-1]), _CHECKED):
            self._refuse_falls(self.windows.times, slice(max(part.start - 1, 0), part.stop))
            counts = self.counts(part, _SAMPLED)
            most = largest if counts is None else max(most, int(counts.max()) + _SAMPLED)
        return min(most, largest)

    def counts(self, positions: slice, step: int = 1) -> Integers | None:
        """The rows in the window at each position, if its duration decides that."""
        duration, times, start = self.windows.duration, self.windows.times, positions.start
        if duration is None or times is None:
            return None
        counts = np.empty(len(range(start, positions.stop, step)), np.int64)
        ticks = 0 if times.dtype.kind == "f" else math.ceil(min(duration, sys.maxsize))
        bounds = self.bounds[self.bounds.searchsorted(start, "right") - 1 :]
        self.kernels.count_within(
            times.view(np.int64), self.order, bounds, start, step, float(duration), ticks, counts
        )
        return counts

    def decays(self, positions: slice) -> Floats | float:
        """What the step to each of these positions leaves of older weights."""
        halflife, times = self.windows.halflife, self.windows.times
        if halflife is None or times is None:
            return 0.5 ** (1 / halflife) if halflife else 1.0
        own = times[self.rows_at(slice(max(positions.start - 1, 0), positions.stop))]
        own = own if own.dtype.kind == "f" else own.view(np.uint64)  # whose steps cannot overflow
        steps = np.diff(own, prepend=own[: positions.start == 0])
        return np.asarray(np.exp2(np.abs(steps) / -float(halflife)))

    def _refuse_falls(self, times: np.ndarray, positions: slice) -> None:
        own = times[self.rows_at(positions)]
        falls = np.flatnonzero(own[1:] < own[:-1]) + positions.start + 1
        for at in falls[self.bounds[self.bounds.searchsorted(falls)] != falls][:1]:
            before, row = (at - 1, at) if self.order is None else self.order[at - 1 : at + 1]
            raise ValueError(
                f"times must be sorted{'' if self.order is None else ' within each group'}, but "
                f"row {row} is earlier than row {before}: sort the rows by time first"
            )
