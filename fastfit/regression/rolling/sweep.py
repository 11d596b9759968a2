"""Drive the window kernels along some series, a block of positions at a time."""

import itertools
from typing import NamedTuple, Protocol

import numpy as np

from fastfit.backends import Kernels, split
from fastfit.kernels.constants import HISTORY, LINE_FIELDS, ROUNDED, RSS, START, scratch_length
from fastfit.regression.rolling.fields import Request
from fastfit.regression.rolling.runs import TASK, Cut, Runs
from fastfit.regression.rolling.values import (
    Pairs,
    Scale,
    Values,
    as_floats,
    bands_of,
    is_readable,
    joined,
)
from fastfit.states.scale import unscaled
from fastfit.typing import Floats, Integers

_BLOCK = 1 << 18  # values in the kernel's rows, and in one more for the pairs, if they are copied


class WindowOptions(NamedTuple):
    window: int
    min_count: int
    request: Request
    ticks: tuple[float, ...]  # the unit of x and of y, which is 1 but for dates and durations
    kernels: Kernels


class Series(Protocol):
    """Series of pairs, and the place of their fields."""

    @property
    def out(self) -> Floats:
        """(fields, series, rows)."""

    @property
    def is_view(self) -> bool:
        """Whether a position is a row, and `read` gives views that the kernels can take."""

    def read(self, positions: slice) -> Pairs: ...

    def rows_at(self, positions: slice) -> slice | Integers:
        """The rows at these positions."""


class Sweep(NamedTuple):
    """The windows of some series."""

    series: Series
    cut: Cut
    options: WindowOptions
    converts: bool = False  # whether even readable values are converted
    scale: Scale | None = None
    only_finite: bool = False  # whether to leave the windows alone that hold infinity in this scale

    @np.errstate(all="ignore")
    def fill(self, positions: slice) -> None:
        """Write the fields of the runs that start at these positions.

        Where squares would leave the range of float64, each band of magnitudes gets a pass in its
        own scale, the largest first. A pass keeps the windows that hold nothing above its band.
        """
        status = self._pass(positions)
        if status == ROUNDED:
            self._replace(converts=True).fill(positions)
        elif status:
            for number, scale in enumerate(itertools.product(*self._bands(positions))):
                self._replace(scale=scale, only_finite=number > 0)._pass(positions)

    def _pass(self, positions: slice) -> int:
        """Without a scale, it gives up at a kernel's status, and returns that."""
        _, min_count, request, ticks, kernels = self.options
        request = request.with_row(RSS) if self.only_finite else request
        (_, run, span, core), out, done = self.cut, self.series.out, 0
        scratch = np.empty(scratch_length(span, run, len(request.rows)))
        min_count = min(min_count, span + core + 1)
        cores, status = self._cores(positions, scratch) if core else (None, 0)
        direct = request.is_plain and ticks == (1, 1) and self.scale is None
        longest = TASK if direct and self._in_place else _BLOCK // (len(request.rows) + 1)
        for block in self._blocks(positions, longest):
            if status and self.scale is None:
                break
            runs = self.cut.runs(block)
            if not (items := len(runs.table) * out.shape[1]):
                continue
            extent = runs.extent
            (pairs, lag), index = self._with_history(extent), self.series.rows_at(extent)
            direct &= type(index) is slice
            shape = len(request.rows), out.shape[1], extent.stop - extent.start
            rows = out[..., extent] if direct else np.empty(shape)
            mine = None if cores is None else cores[:, done : done + items]
            table, done = runs.counted_from(extent.start), done + items
            status = kernels.roll(
                *self._values(pairs), table, span, lag, mine, min_count, request.bits, rows, scratch
            )
            if not direct:
                self._write(dict(zip(request.rows, rows, strict=True)), index)
        return status

    def _blocks(self, positions: slice, values: int) -> list[slice]:
        start, run = positions.start, self.cut.run
        parts = split(positions.stop - start, max(values // self.series.out.shape[1], run), run)
        return [slice(start + part.start, start + part.stop) for part in parts]

    @property
    def _in_place(self) -> bool:
        return self.series.is_view and self.scale is None and not self.converts

    def _values(self, pairs: Pairs) -> Values:
        if self.scale is None and not self.converts and all(map(is_readable, pairs)):
            return Values(pairs[0].values, pairs[1].values)
        return as_floats(pairs, self.scale)

    def _cores(self, positions: slice, scratch: Floats) -> tuple[Floats, int]:
        """The table of the runs' cores, and the kernel's status."""
        cut, kernels, series = self.cut, self.options.kernels, self.series.out.shape[1]
        reach = slice(cut.reach(positions.start, cut.core), positions.stop)
        table, ages = cut.runs(reach)
        starts, count, done = table[:, START], len(table), 0
        table[:, HISTORY] = 0
        lines, cores = np.empty((2, LINE_FIELDS, count * series))
        for block in self._blocks(reach, TASK if self._in_place else _BLOCK // 2):
            if (stop := int(starts.searchsorted(block.stop))) > done:
                runs = Runs(table[done:stop], ages[done:stop])
                values = self._values(self.series.read(runs.extent))
                into, done = lines[:, done * series : stop * series], stop
                mine = runs.counted_from(runs.extent.start)
                if (status := kernels.sum_runs(*values, mine, into, scratch)) and not self.scale:
                    return cores, status
        firsts = np.maximum(np.arange(count) - np.minimum(ages, cut.core) // cut.run, 0)
        kernels.roll_lines(lines, firsts, cores)
        return cores[:, starts.searchsorted(positions.start) * series :], 0

    def _with_history(self, extent: slice) -> tuple[Pairs, int]:
        """The pairs of an extent after their history, and its lag. No long core is copied."""
        _, _, span, core = self.cut
        oldest, length = max(0, extent.start - core - span + 1), extent.stop - extent.start
        if core <= length or self._in_place:
            return self.series.read(slice(oldest, extent.stop)), core
        history = self.series.read(slice(oldest, max(1, extent.stop - core)))
        return tuple(map(joined, history, self.series.read(extent))), length

    def _write(self, rows: dict[int, Floats], index: slice | Integers) -> None:
        formulas, ticks, scale = self.options.request.formulas, self.options.ticks, self.scale
        for out, (needed, of_rows, x, y) in zip(self.series.out, formulas, strict=True):
            values = of_rows(*[rows[row] for row in needed]) if of_rows else rows[needed[0]]
            if (unit := ticks[0] ** x * ticks[1] ** y) != 1:
                values = values * unit
            if scale is not None:
                values = unscaled(values, np.array(x * scale[0] + y * scale[1], np.int32))
            if self.only_finite:
                values = np.where(np.isfinite(rows[RSS]), values, out[:, index])
            if len(out) == 1:  # NumPy scatters twice as fast along one axis
                out[0][index] = values[0]
            else:
                out[:, index] = values

    def _bands(self, positions: slice) -> list[list[int]]:
        """For x and for y, the falling scales that the windows at these positions may need."""
        bounds, run, span, core = self.cut
        found: list[set[int]] = [set(), set()]
        stop = min(positions.stop + run, int(bounds[-1]))
        reach = slice(self.cut.reach(positions.start, span + core), stop)
        for block in self._blocks(reach, _BLOCK // 4):
            for bands, column in zip(found, self.series.read(block), strict=True):
                bands.update(bands_of(column))
        return [sorted(bands, reverse=True) or [0] for bands in found]
