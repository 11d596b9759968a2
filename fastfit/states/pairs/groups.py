"""The lines of groups: the rows that share a label are a series.

Each group is summed around a line through one of its pairs. Where centring those sums would cancel
too many digits, the group has not settled, and is summed again around the line just found.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels, parallel_fold, parallel_map, select, split, thread_count
from fastfit.inputs.labels.codes import Codes, Unsorted
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import expanded
from fastfit.kernels import constants as row
from fastfit.kernels.constants import COUNT, FIRST_PASS, LATER_PASS, RESUMED_PASS, UNSETTLED
from fastfit.states.pairs.batches import SHORT_CHUNK, readable
from fastfit.states.pairs.coordinates import Block, Converted, Coordinates, FitOptions
from fastfit.states.pairs.state import PairState
from fastfit.typing import Flags, Floats

# A group's sums grow one pair at a time, so short tasks keep their rounding small. But each task
# has a table of its own, which must be cheap beside its rows, and holds a code for each row.
TASK_ROWS, MOST_TASK_ROWS = 1 << 20, 6 << 20
ROWS_PER_GROUP, FEWEST_ROWS_PER_GROUP = 64, 12
MANY_GROUPS = 1 << 14  # their sums leave the cache, and threads may share them out
HEAD = 16  # rows per group that show whether fits are tight
STEEPEST = 2.0**100  # the square of a steeper line could overflow at a distant x


class Rows(NamedTuple):
    """Converted pairs, as the kernel takes them."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    codes: np.ndarray


class Passes:
    """The running sums of some groups, and the table of lines that each pass leaves."""

    def __init__(self, task: "GroupTask", table: Floats, offset: int) -> None:
        self.kernels, self.table, self.offset = task.kernels, table, offset
        self.skip_nan, count = task.source.nan_policy == "omit", table.shape[1]
        self.shares = split(count, -(-count // task.threads) if count > MANY_GROUPS else count)
        self.sums = np.empty((count, row.SUM_FIELDS))
        self.weighted: set[bool] = set()

    def make(self, rows: Callable[[], Iterable[Rows]], which: int) -> int:
        """One pass, and its status."""

        def over(share: slice) -> int:
            sums, offset = self.sums[share], self.offset + share.start
            if which != RESUMED_PASS:
                sums[:, 0 if which == FIRST_PASS else row.SUM_1 :] = 0
            for x, y, w, codes in rows():
                self.kernels.sum_groups(x, y, w, self.skip_nan, codes, offset, which, sums)
                self.weighted.add(w is not None)
            if len(self.weighted) > 1:  # only some blocks had weights, of 0 and 1, to skip pairs
                sums[:, row.SUM_W] = 0
            return self.kernels.finalize_groups(sums, self.table[:, share])

        return reduce(operator.or_, parallel_map(over, self.shares))

    def settle(self, rows: Callable[[], Iterable[Rows]], status: int | None = None) -> int:
        """Make passes until every group has settled; `status` is that of a first one."""
        status = self.make(rows, FIRST_PASS) if status is None else status
        for _ in range(row.MOST_PASSES):
            if not status & UNSETTLED:
                return status
            status = self.make(rows, LATER_PASS)
        np.abs(self.table[COUNT], out=self.table[COUNT])
        return status


@dataclass
class GroupTask:
    """Some rows of all the groups."""

    source: Source
    rows: slice
    codes: Codes
    kernels: Kernels
    threads: int  # that divide the groups among them, which changes no group's bits
    table: Floats
    skipped: Flags = field(init=False)  # the groups that have rows, but none that counts

    def blocks(self) -> Iterator[Block]:
        return map(self._block, _cuts(0, len(self.codes.codes)))

    def _block(self, cut: slice) -> Block:
        rows = slice(self.rows.start + cut.start, self.rows.start + cut.stop)
        chunk = self.source.chunk(Place((), slice(0, 1), rows))
        return Block(chunk, self.codes.codes[cut], self.codes.offset)

    def sum(self, convert: Callable[[Block], Converted]) -> int:
        def read(cut: slice) -> Rows:
            x, y, w = convert(block := self._block(cut))
            shape, codes = block.chunk.shape, self.codes.codes[cut]
            w = None if w is None else readable(expanded(w, shape))
            return Rows(readable(expanded(x, shape)), readable(expanded(y, shape)), w, codes)

        length, table = len(self.codes.codes), self.table
        passes, head, start = Passes(self, table, self.codes.offset), HEAD * table.shape[1], 0
        # The first rows find each group's line, so that tight fits need no second pass.
        if length >= max(16 * head, SHORT_CHUNK):
            passes.settle(lambda: map(read, _cuts(0, head)))
            start = head if 0 < np.abs(passes.sums[:, row.SHIFT_SLOPE]).max() < STEEPEST else 0
        which = RESUMED_PASS if start else FIRST_PASS
        status = passes.make(lambda: map(read, _cuts(start, length)), which)
        self.skipped = np.isnan(passes.sums[:, row.SHIFT_X])
        if status & UNSETTLED and table.shape[1] > MANY_GROUPS:
            unsettled = table[COUNT] < 0
            if -table[COUNT, unsettled].sum() < min(length / 8, SHORT_CHUNK):
                return status & ~UNSETTLED | self._settle_apart(unsettled, read)
        return passes.settle(lambda: map(read, _cuts(0, length)), status)

    def _settle_apart(self, unsettled: Flags, read: Callable[[slice], Rows]) -> int:
        """Among many small groups a few are tight by chance. Sum only their rows again."""
        chosen, flags = np.flatnonzero(unsettled), np.pad(unsettled, 1)

        def theirs(cut: slice) -> Rows:
            places = np.subtract(self.codes.codes[cut], self.codes.offset - 1, dtype=np.intp)
            some = np.flatnonzero(flags.take(places, mode="clip"))
            x, y, w, _ = read(cut)
            codes = np.searchsorted(chosen, places[some] - 1)
            return Rows(x[some], y[some], None if w is None else w[some], codes)

        rows = parallel_map(theirs, _cuts(0, len(self.codes.codes)))
        passes = Passes(self, np.empty((row.LINE_FIELDS, len(chosen))), 0)
        status = passes.settle(lambda: rows)
        self.table[:, chosen] = passes.table
        return status


def _cuts(start: int, stop: int) -> list[slice]:
    return [slice(start + cut.start, start + cut.stop) for cut in split(stop - start, SHORT_CHUNK)]


def fold_groups(source: Source, options: FitOptions) -> PairState:
    """The state of each group: those of the tasks, joined by label."""
    labels, kernels, size, threads = source.labels, select(source.n), SHORT_CHUNK, 1
    assert labels is not None
    if source.n > size:
        groups = labels.estimate()
        size = min(max(TASK_ROWS, ROWS_PER_GROUP * groups), MOST_TASK_ROWS, source.n // 2 + 1)
        if size < 2 * FEWEST_ROWS_PER_GROUP * groups:  # one table at a time, shared by the threads
            size = max(2 * MOST_TASK_ROWS, FEWEST_ROWS_PER_GROUP * groups)
            threads = min(thread_count(), 8)

    def summed(rows: slice, codes: Codes) -> PairState:
        if len(codes.labels) > MANY_GROUPS:  # else sorting their sums costs less than the rows
            codes = codes.sorted(kernels)
        table = np.empty((row.LINE_FIELDS, len(codes.labels)))
        task = GroupTask(source, rows, codes, kernels, threads, table)
        if not len(codes.labels):
            return PairState(table, None, codes.labels)
        state = _with_rows(Coordinates(task, options).accumulate(), codes.labels, task.skipped)
        assert state.groups is not None
        return state.members(state.groups.argsort()) if isinstance(codes, Unsorted) else state

    def accumulate(rows: slice) -> PairState:
        if may_guess and (codes := labels.guess(rows)):
            state = summed(rows, codes)
            if state.table[COUNT].sum() == rows.stop - rows.start:
                return state
        return summed(rows, labels.encode(rows, kernels, sort=False))

    tasks = split(source.n, size)
    may_guess = len(tasks) > 1 and source.nan_policy != "omit"  # which would leave rows uncounted
    if size <= MOST_TASK_ROWS:
        return parallel_fold(accumulate, tasks, PairState.merge)
    total = accumulate(tasks[0])
    for rows in tasks[1:]:
        total = total.merge(accumulate(rows))
    return total


def _with_rows(state: PairState, labels: np.ndarray, skipped: Flags) -> PairState:
    """The groups that have rows, be they all skipped. Codes may stand for labels that have none."""
    present = (state.table[COUNT] != 0) | skipped
    if present.all():
        return state._replace(groups=labels)
    chosen = np.flatnonzero(present)

    def packed(array: np.ndarray) -> np.ndarray:  # in place: the table may be large
        for values in array:
            values[: len(chosen)] = values[chosen]
        return array[:, : len(chosen)]

    return state.map(packed)._replace(groups=labels[chosen])
