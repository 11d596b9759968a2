"""Drive the window kernels over series or groups, piece by piece and in threads."""

import itertools
import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels, select, split
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import CHUNK, compact
from fastfit.inputs.times import tick_length
from fastfit.kernels.constants import HISTORY, LINE_FIELDS, ROUNDED, RSS, START, scratch_length
from fastfit.regression.windows.fields import FIELDS, Request, WindowFit
from fastfit.regression.windows.pages import fill_parts
from fastfit.regression.windows.runs import MOST_CORE_RUNS, Cut, Runs
from fastfit.regression.windows.values import Floats, Scale, as_floats, is_readable, scales_of

_TASK = 8 * CHUNK  # values
_COPIED = 4 * CHUNK  # values in the rows of a piece that is copied, with one more row for the pairs
_GROUPS = 1 << 14  # in a task, which keeps a few hundred bytes for each


def roll_series(
    pairs: Pairs, axis: int, window: int, least: int, request: Request, time_unit: str
) -> np.ndarray:
    """The fields, (fields, *pairs.shape), of the windows along an axis."""
    shape, count = pairs.shape, len(request.names)
    largest = max(pairs.y.values, pairs.x.values, key=lambda values: compact(values).size)
    order = sorted(range(len(shape)), key=lambda k: -abs(largest.strides[k]))  # as memory lies
    out = np.empty((count, *(shape[k] for k in order)))
    result = out.transpose(0, *(1 + order.index(k) for k in range(len(shape))))
    if not out.size:
        return result
    pairs, axis = pairs.map(lambda array: array.transpose(order)), order.index(axis)
    before, length, after = pairs.shape[:axis], pairs.shape[axis], pairs.shape[axis + 1 :]
    with suppress(ValueError):  # batch axes that do not chain in memory stay apart
        merged = math.prod(before), length, math.prod(after)
        pairs = pairs.map(lambda array: array.reshape(merged, copy=False))
        out, axis = out.reshape(count, *merged), 1

    # The kernels take one batch axis: the longest, or one along which memory runs.
    *outer, inner = sorted(set(range(out.ndim - 1)) - {axis}, key=lambda k: min(pairs.shape[k], 64))
    pairs = pairs.map(lambda array: array.transpose(*outer, inner, axis))
    out = out.transpose(*(k + 1 for k in outer), 0, inner + 1, axis + 1)
    series = pairs.shape[-2]
    cut, kernels = Cut.of(window, np.array([0, length]), series), select(math.prod(shape))
    in_place = request.is_plain and all(map(is_readable, pairs.columns))
    width = max(_TASK // length, 1 if inner < axis else 256 if in_place else 32)
    width = min(width, max(1, MOST_CORE_RUNS * cut.run // (cut.core or 1)))
    blocks = blocks_of(cut, min(width, series))

    items = list(itertools.product(np.ndindex(pairs.shape[:-2]), split(series, width, 8), blocks))

    def task(number: int) -> None:
        index, members, positions = items[number]
        mine, into = pairs.part((*index, members)), out[index][:, members]
        Sweep(mine, None, into, cut, least, request, time_unit, kernels).settle(positions)

    fill_parts(task, [out[index][:, members, positions] for index, members, positions in items])
    return result


def blocks_of(cut: Cut, series: int) -> list[slice]:
    """The positions of each task: so many that summing the core before them costs little."""
    blocks = split(int(cut.bounds[-1]), max(_TASK // series, 6 * cut.core, cut.run), cut.run)
    edges = {0, *(block.stop for block in blocks), *cut.bounds[::_GROUPS].tolist()}
    return [slice(*ends) for ends in itertools.pairwise(sorted(edges))]


class Sweep(NamedTuple):
    """The windows of some series."""

    pairs: Pairs  # (series, rows)
    order: np.ndarray | None  # the row at each position
    out: np.ndarray  # (fields, series, rows)
    cut: Cut
    least: int
    request: Request
    time_unit: str
    kernels: Kernels
    converts: bool = False  # whether even readable values are converted first

    def settle(self, positions: slice) -> None:
        """Fill in the runs that start at these positions.

        Where squares would leave the range of float64, each band of magnitudes gets a pass in its
        own scale, the largest first. A pass keeps the windows that hold nothing above its band.
        """
        with np.errstate(all="ignore"):
            verdict = self._sweep(positions, None, False)
            if verdict == ROUNDED:
                self._replace(converts=True).settle(positions)
            elif verdict:
                scales = itertools.product(*self._bands(positions))
                for number, scale in enumerate(scales):
                    self._sweep(positions, scale, number > 0)

    def _pieces(self, start: int, stop: int, longest: int) -> list[slice]:
        run = self.cut.run
        parts = split(stop - start, max(longest // len(self.pairs.y.values), run), run)
        return [slice(start + part.start, start + part.stop) for part in parts]

    def _sweep(self, positions: slice, scale: Scale | None, only_finite: bool) -> int:
        """One pass. The first, without a scale, gives up at a kernel's verdict and returns it."""
        _, run, span, core = self.cut
        series, done = len(self.pairs.y.values), 0
        request = self.request.with_row(RSS) if only_finite else self.request
        scratch = np.empty(scratch_length(span, run, len(request.rows)))
        units = [tick_length(column.values.dtype, self.time_unit)[0] for column in self.pairs[:2]]
        direct = request.is_plain and self.order is None and scale is None and units == [1, 1]
        least = min(self.least, span + core + 1)
        cores = self._cores(positions, scale, scratch) if core else None
        if isinstance(cores, int):
            return cores
        longest = _TASK if direct and self._is_view(scale) else _COPIED // (len(request.rows) + 1)
        for piece in self._pieces(positions.start, positions.stop, longest):
            runs = self.cut.runs(piece)
            if not (items := len(runs.table) * series):
                continue
            extent = runs.extent
            length = extent.stop - extent.start
            floats, lag = self._with_history(extent, scale)
            shape = (len(request.rows), series, length)
            rows = self.out[..., extent] if direct else np.empty(shape)
            mine = None if cores is None else cores[:, done : done + items]
            table, done = runs.counted_from(extent.start), done + items
            verdict = self.kernels.roll(
                *floats, table, span, lag, mine, least, request.bits, rows, scratch
            )
            if verdict and scale is None:
                return verdict
            if not direct:
                fit = WindowFit(_rows=dict(zip(request.rows, rows, strict=True)))
                self._write(fit, extent, units, scale, only_finite)
        return 0

    def _cores(self, positions: slice, scale: Scale | None, scratch: np.ndarray) -> Any:
        """The table of the runs' cores, or the verdict at which the first pass gives up."""
        cut, series, done = self.cut, len(self.pairs.y.values), 0
        start = cut.reach(positions.start, cut.core)
        table, ages = cut.runs(slice(start, positions.stop))
        starts, count = table[:, START], len(table)
        table[:, HISTORY] = 0
        lines, cores = np.empty((2, LINE_FIELDS, count * series))
        longest = _TASK if self._is_view(scale) else _COPIED // 2
        for piece in self._pieces(start, positions.stop, longest):
            stop = int(starts.searchsorted(piece.stop))
            if stop > done:
                runs = Runs(table[done:stop], ages[done:stop])
                floats = self._floats(scale, runs.extent)
                mine = runs.counted_from(runs.extent.start)
                into, done = lines[:, done * series : stop * series], stop
                verdict = self.kernels.sum_runs(*floats, mine, into, scratch)
                if verdict and scale is None:
                    return verdict
        firsts = np.maximum(np.arange(count) - np.minimum(ages, cut.core) // cut.run, 0)
        self.kernels.roll_lines(lines, firsts, cores)
        return cores[:, starts.searchsorted(positions.start) * series :]

    def _is_view(self, scale: Scale | None) -> bool:
        """Whether the kernels read the pairs where they lie."""
        readable = is_readable(self.pairs.x) and is_readable(self.pairs.y)
        return readable and self.order is None and scale is None and not self.converts

    def _floats(self, scale: Scale | None, *parts: slice) -> Floats:
        pairs = self._rows(*parts)
        if self._is_view(scale):
            return pairs.x.values, pairs.y.values, None
        return as_floats(pairs, scale)

    def _rows(self, *parts: slice) -> Pairs:
        """The pairs at some positions: a view where that is possible."""
        if self.order is not None:
            rows = np.concatenate([self.order[part] for part in parts], dtype=np.intp)
            return self.pairs.map(lambda array: array[0][rows][None])
        if len(parts) == 1:
            return self.pairs.part((slice(None), parts[0]))
        return self.pairs.map(lambda array: np.concatenate([array[:, p] for p in parts], axis=1))

    def _with_history(self, extent: slice, scale: Scale | None) -> tuple[Floats, int]:
        """The floats of some positions after their history, and its lag."""
        _, _, span, core = self.cut
        oldest, length = max(0, extent.start - core - span + 1), extent.stop - extent.start
        if self._is_view(scale) or core <= length:
            return self._floats(scale, slice(oldest, extent.stop)), core
        history = slice(oldest, max(0, extent.stop - core))
        return self._floats(scale, history, extent), length

    def _write(
        self, fit: WindowFit, extent: slice, units: Any, scale: Scale | None, only_finite: bool
    ) -> None:
        place = extent if self.order is None else self.order[extent].astype(np.intp)
        for out, name in zip(self.out, self.request.names, strict=True):
            values, (*_, x, y) = fit.field(name), FIELDS[name]
            if (unit := units[0] ** x * units[1] ** y) != 1:
                values = values * unit
            if scale is not None and (exponent := x * scale[0] + y * scale[1]):
                values = np.ldexp(values, exponent)
            if only_finite:
                values = np.where(np.isfinite(fit._rows[RSS]), values, out[:, place])
            if self.order is None:
                out[:, place] = values
            else:
                out[0][place] = values[0]

    def _bands(self, positions: slice) -> list[list[int]]:
        """For x and for y, the falling scales that the windows at these positions may need."""
        _, run, span, core = self.cut
        found: list[set[int]] = [set(), set()]
        stop = min(positions.stop + run, int(self.cut.bounds[-1]))
        for piece in self._pieces(self.cut.reach(positions.start, span + core), stop, CHUNK):
            for bands, column in zip(found, self._rows(piece).columns, strict=True):
                bands.update(scales_of(column))
        return [sorted(bands, reverse=True) or [0] for bands in found]
