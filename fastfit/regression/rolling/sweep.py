"""Drive the window kernels along some series, a block of positions at a time."""

import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_map, split
from fastfit.inputs.columns import Column
from fastfit.inputs.source import Place, Source
from fastfit.inputs.windows import Windows
from fastfit.kernels import constants as field
from fastfit.kernels.constants import HISTORY, LAG, LENGTH, START, factor_length, factor_scratch
from fastfit.regression.rolling.fields import Request
from fastfit.regression.rolling.runs import TASK, Cut, Runs
from fastfit.regression.rolling.timeline import Timeline
from fastfit.regression.rolling.values import Columns, Scale, Values, is_readable, joined, scales
from fastfit.states.scale import unscaled
from fastfit.typing import Floats, Integers

_BLOCK = 1 << 18  # values in the kernel's rows, and in those of the regressors, if they are copied

# A segment tree of factors: the starts of some runs, and the nodes as `join_runs` takes them.
Tree = tuple[Integers, Floats]


class WindowOptions(NamedTuple):
    windows: Windows
    request: Request
    ticks: tuple[float, ...]  # the unit of each column, which is 1 but for dates and durations
    precisions: Floats  # of the regressors, as they are stored
    kernels: Kernels
    intercept: bool

    @property
    def is_plain_line(self) -> bool:
        """Whether `roll` serves, which is about three times as fast as `roll_fits`."""
        return self.request.of_line and self.windows.times is None and not self.windows.halflife


class Sweep(NamedTuple):
    """The windows of some series."""

    source: Source
    out: Floats  # (fields, series, rows)
    timeline: Timeline
    cut: Cut
    options: WindowOptions
    in_parallel: bool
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
        if status & field.ROUNDED:
            self._replace(converts=True).fill(positions)
        elif status:
            for number, scale in enumerate(scales(self._reached(positions))):
                self._replace(scale=scale, only_finite=number > 0)._pass(positions)

    def _pass(self, positions: slice) -> int:
        """Gives the kernels' status, which counts only without a scale."""
        tree, status = self._tree(positions) if self.cut.core else (None, 0)
        if status and self.scale is None:
            return status
        request = self.options.request
        request = request.with_row(field.RSS) if self.only_finite else request
        direct = request.is_plain and set(self.options.ticks) == {1} and self.scale is None
        direct &= self.timeline.order is None
        copies = len(request.rows) + len(self.source.columns) - 1
        longest = TASK if direct and self._in_place else _BLOCK // copies
        return self._each_block(partial(self._block, tree, request, direct), positions, longest)

    def _each_block(self, task: Callable[[Runs], int], positions: slice, values: int) -> int:
        def status(block: slice) -> int:
            runs = self.cut.runs(block)
            return task(runs) if len(runs.ages) else 0

        blocks = self._blocks(positions, values)
        return reduce(operator.or_, (parallel_map if self.in_parallel else map)(status, blocks))

    def _blocks(self, positions: slice, values: int) -> list[slice]:
        start, run, series = positions.start, self.cut.run, self.out.shape[1]
        least = run * -(-8 // series)  # enough for every lane
        parts = split(positions.stop - start, max(values // series, least), run)
        return [slice(start + part.start, start + part.stop) for part in parts]

    def _block(self, tree: Tree | None, request: Request, direct: bool, runs: Runs) -> int:
        extent, rows = runs.extent, self.out[..., runs.extent]
        rows = rows if direct else np.empty((len(request.rows), *rows.shape[1:]))
        roll = self._roll_lines if self.options.is_plain_line else self._roll_fits
        status = roll(runs, tree, request.bits, rows)
        if not direct:
            self._write(dict(zip(request.rows, rows, strict=True)), self.timeline.rows_at(extent))
        return status

    def _roll_lines(self, runs: Runs, tree: Tree | None, fields: int, rows: Floats) -> int:
        (_, run, span, core), (table, ages, extent), cores = self.cut, runs, None
        history = slice(max(0, extent.start - core - span + 1), max(1, extent.stop - core))
        (x, y, lows, *_), skipped = self._with_history(history, extent)
        if tree is not None:
            cores = self._cores(tree, table[:, START] + extent.start, np.minimum(ages, core))
        scratch = np.empty(field.scratch_length(span, run, len(rows)))
        least = self.options.windows.min_count
        return self.options.kernels.roll(
            x[0], y, lows, table, span, core - skipped, cores, least, fields, rows, scratch
        )

    def _roll_fits(self, runs: Runs, tree: Tree | None, fields: int, rows: Floats) -> int:
        windows, request, _, precisions, kernels, intercept = self.options
        (table, ages, extent), (_, series, length), cores = runs, rows.shape, None
        counts, window = self.timeline.counts(extent), self.cut.span + self.cut.core
        most = len(ages) + length // window if counts is None else length
        parts, depths = np.empty((most, 4), np.int64), np.empty(length, np.int64)
        whole = 0 if tree is None else self.cut.run
        parts = parts[: kernels.split_runs(table, ages, window, counts, whole, parts, depths)]
        if tree is not None:
            cores = self._cores(tree, parts[:, START] + extent.start, parts[:, LAG])
        history, deepest = extent, int(parts[:, HISTORY].max())
        if deepest:
            own = parts[parts[:, HISTORY] > 0]
            ends = own[:, START] - own[:, LAG] + extent.start
            history = slice(int((ends - own[:, HISTORY]).min()), int(ends.max()))
        values, skipped = self._with_history(history, extent)
        parts[:, LAG] -= skipped
        scratch = factor_scratch(len(values.x) + 1, deepest, parts[:, LENGTH].max(), len(rows))
        return kernels.roll_fits(
            *values, intercept, parts, np.broadcast_to(depths, (series, length)), cores,
            windows.min_count, fields, np.nan if request.of_line else 0.0, precisions, rows,
            scratch,
        )  # fmt: skip

    def _tree(self, positions: slice) -> tuple[Tree, int]:
        """Of the runs that the cores at these positions may hold, and the kernel's status."""
        cut, series, q = self.cut, self.out.shape[1], len(self.source.columns)
        reach = slice(cut.reach(positions.start, cut.core), positions.stop)
        every = cut.runs(reach)
        starts, size = every.table[:, START] + every.extent.start, factor_length(q)
        nodes = np.empty((2 * len(starts), series, size))

        def sum_runs(runs: Runs) -> int:
            table, _, extent = runs
            table[:, HISTORY], factors = 0, np.empty((size, len(table) * series))
            values, _ = self._with_history(extent, extent)
            status = self.options.kernels.sum_runs(
                *values, self.options.intercept, table, factors, factor_scratch(q, 0, cut.run, 0)
            )
            leaves = nodes[2 * starts.searchsorted(extent.start) :: 2]
            leaves[: len(table)] = factors.T.reshape(-1, series, size)
            return status

        status = self._each_block(sum_runs, reach, TASK if self._in_place else _BLOCK // q)
        for n in 2 ** np.arange(1, min(cut.core // cut.run, len(starts) - 1).bit_length()):
            stops = np.arange(n, len(starts), n)
            merged = self._cores((starts, nodes), starts[stops], int(n) * cut.run)
            nodes[2 * stops - n - 1] = merged.T.reshape(-1, series, size)
        return (starts, nodes), status

    def _cores(self, tree: Tree, starts: Integers, lengths: Integers | int) -> Floats:
        """The factors of so many rows before each of the runs with these starts."""
        q, stops = len(self.source.columns), tree[0].searchsorted(starts).astype(np.int64)
        firsts, scratch = stops - lengths // self.cut.run, factor_scratch(q, 0, 0, 0)
        cores, options = np.empty((factor_length(q), len(stops) * self.out.shape[1])), self.options
        options.kernels.join_runs(tree[1], q, options.intercept, firsts, stops, cores, scratch)
        return cores

    @property
    def _in_place(self) -> bool:
        """Whether the kernels read all rows where they lie."""
        columns = self.source.columns
        if self.converts or self.scale or len(columns) > 2:
            return False
        is_view = self.timeline.order is None and self.timeline.windows.times is None
        return is_view and all(type(c) is Column and is_readable(c) for c in columns)

    def _read(self, positions: slice) -> Columns:
        whole = (slice(None),) * len(self.source.batch)
        if self.timeline.order is None:
            columns = self.source.chunk(Place(whole, slice(None), positions)).columns
        else:
            rows = self.timeline.rows_at(positions)
            columns = tuple([c.map(lambda a: a[..., rows]) for c in self.source.chunk().columns])
        return tuple([c.map(lambda a: a.reshape(-1, a.shape[-1])) for c in columns])

    def _with_history(self, history: slice, extent: slice) -> tuple[Values, int]:
        """The rows of an extent after their history, and how many between them are left out."""
        skipped = 0 if self._in_place else max(extent.start - history.stop, 0)
        if skipped:
            columns = tuple(map(joined, self._read(history), self._read(extent)))
            decays = [self.timeline.decays(history), self.timeline.decays(extent)]
        else:
            whole = slice(min(history.start, extent.start), extent.stop)
            columns, decays = self._read(whole), [self.timeline.decays(whole)]
        values = Values.of(columns, self.converts, self.scale, self.options.is_plain_line)
        if isinstance(decays[0], float):
            return values._replace(decay=decays[0]), skipped
        return values._replace(decays=np.broadcast_to(np.hstack(decays), values.y.shape)), skipped

    def _write(self, rows: dict[tuple[int, int], Floats], index: slice | Integers) -> None:
        formulas, ticks, scale = self.options.request.formulas, self.options.ticks, self.scale
        for out, (needed, of_rows, x, y, j) in zip(self.out, formulas, strict=True):
            values = of_rows(*[rows[row, j] for row in needed]) if of_rows else rows[needed[0], j]
            if (unit := ticks[j] ** x * ticks[-1] ** y) != 1:
                values = values * unit
            if scale is not None:
                values = unscaled(values, np.array(x * scale[j] + y * scale[-1], np.int32))
            if self.only_finite:
                values = np.where(np.isfinite(rows[field.RSS, 0]), values, out[:, index])
            if len(out) == 1:  # NumPy scatters twice as fast along one axis
                out[0][index] = values[0]
            else:
                out[:, index] = values

    def _reached(self, positions: slice) -> Iterator[Columns]:
        """The rows that the windows at these positions may hold."""
        bounds, run, span, core = self.cut
        stop = min(positions.stop + run, int(bounds[-1]))
        reach = slice(self.cut.reach(positions.start, span + core), stop)
        return map(self._read, self._blocks(reach, _BLOCK // 4))
