"""Pairs under labels: sum them until every group has settled."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fastfit.backends import Kernels, parallel_map, split
from fastfit.inputs.labels import Codes
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels import constants as field
from fastfit.kernels.constants import COUNT, FIRST_PASS, LATER_PASS, RESUMED_PASS, UNSETTLED
from fastfit.states.coordinates import Chunk
from fastfit.states.lines import Lines, Summary
from fastfit.states.spans import PIECE, Convert, Span, readable

HEAD = 16  # rows per group that show whether fits are tight
STEEPEST = 2.0**100  # the square of a steeper aim could overflow at a distant x
MANY = 1 << 14  # groups whose sums leave the cache

# The first arguments of sum_groups: x, y, weights, skip_nan, codes and offset.
Rows = tuple[Any, Any, Any, bool, np.ndarray, int]


def settle_rows(rows: Rows, sums: np.ndarray, table: np.ndarray, kernels: Kernels) -> int:
    """From sums of zero to the lines in `table`, and the verdict."""
    kernels.sum_groups(*rows, FIRST_PASS, sums)
    for _ in range(field.MOST_PASSES):
        if not (verdict := kernels.settle_groups(sums, table)) & UNSETTLED:
            return verdict
        sums[:, field.SUM_1 :] = 0
        kernels.sum_groups(*rows, LATER_PASS, sums)
    np.abs(table[COUNT], out=table[COUNT])
    return verdict


def with_rows(lines: Lines, labels: np.ndarray, sums: np.ndarray) -> Summary:
    """The groups that have rows, be they all skipped."""
    counts = lines.table[COUNT]
    if np.count_nonzero(counts) == len(labels):
        return Summary(lines, labels)
    present = counts != 0
    empty = np.flatnonzero(~present)
    present[empty] = np.isnan(sums[empty, field.AIM_X])
    chosen: Any = np.flatnonzero(present)
    if len(chosen) and chosen[-1] - chosen[0] < len(chosen):  # only the ends go: no copy
        chosen = slice(chosen[0], chosen[-1] + 1)
    return Summary(lines.part(chosen), labels[chosen])


@dataclass
class GroupSpan(Span):
    """1-D pairs with a code each: a series is one of the codes' labels."""

    codes: Codes
    shares: int  # the threads that divide the groups among them; a group's bits stay the same

    def chunks(self, whole: bool = False) -> Iterator[Chunk]:
        (length,) = self.pairs.shape
        return map(self._chunk, split(length, length if whole else PIECE))

    def _chunk(self, rows: Any) -> Chunk:
        return Chunk(self.pairs.part(rows), self.codes.codes[rows], self.codes.offset)

    def _rows(self, chunk: Chunk, convert: Convert) -> Rows:
        (x, y, w), shape = convert(chunk), chunk.pairs.shape
        return readable(x, shape), readable(y, shape), readable(w, shape), self.skip_nan, *chunk[1:]

    def fold(self, convert: Convert, whole: bool = False) -> int:
        (length,), table = self.pairs.shape, self.table
        self.sums = np.empty((table.shape[1], field.SUM_FIELDS))
        # Linux gives up its huge pages for memory that is read first, as that of np.zeros would be.
        parallel_map(lambda share: self.sums[share].fill(0), self._shares())
        self._weighted: set[bool] = set()
        once = self._rows(Chunk(self.pairs, *self.codes[:2]), convert) if whole else None

        def rows_from(start: int) -> Iterator[Rows]:
            if once is not None:
                yield _sliced(once, slice(start, None))
                return
            for part in split(length - start, PIECE):
                yield self._rows(self._chunk(slice(start + part.start, start + part.stop)), convert)

        # The first rows aim the groups, so that tight fits need no second pass over the rest.
        head, first = HEAD * table.shape[1], FIRST_PASS
        if once is None or length < max(16 * head, CHUNK):
            head = 0
        else:
            settle_rows(_sliced(once, slice(head)), self.sums, table, self.kernels)
            if (steepest := np.abs(self.sums[:, field.AIM_TILT]).max()) > STEEPEST:
                return self.fold(convert)
            first = RESUMED_PASS if steepest else FIRST_PASS

        verdict = self._pass(lambda: rows_from(head), first)
        for _ in range(field.MOST_PASSES):
            if not verdict & UNSETTLED:
                return verdict
            unsettled = table[COUNT] < 0
            if table.shape[1] > MANY and -table[COUNT, unsettled].sum() < min(length / 8, PIECE):
                return verdict & ~UNSETTLED | self._settle_apart(unsettled, convert)
            verdict = self._pass(lambda: rows_from(0), LATER_PASS)
        np.abs(table[COUNT], out=table[COUNT])
        return verdict

    def _pass(self, rows: Callable[[], Iterator[Rows]], which: int) -> int:
        def over(share: slice) -> int:
            sums = self.sums[share]
            if which == LATER_PASS:
                sums[:, field.SUM_1 :] = 0
            for x, y, w, skip_nan, codes, offset in rows():
                self.kernels.sum_groups(x, y, w, skip_nan, codes, offset + share.start, which, sums)
                self._weighted.add(w is not None)
            if len(self._weighted) > 1:  # only some chunks had weights, of 0 and 1, to skip pairs
                sums[:, field.SUM_W] = 0
            return self.kernels.settle_groups(sums, self.table[:, share])

        return reduce(operator.or_, parallel_map(over, self._shares()))

    def _shares(self) -> list[slice]:
        count = self.table.shape[1]
        return split(count, count if count <= MANY else -(-count // self.shares))

    def _settle_apart(self, unsettled: np.ndarray, convert: Convert) -> int:
        """Among many small groups a few are tight by chance. Sum only their rows again."""
        (codes, offset, _), flags = self.codes, np.pad(unsettled, 1)

        def rows_in(part: slice) -> Any:
            places = np.subtract(codes[part], offset - 1, dtype=np.intp)
            return np.flatnonzero(flags.take(places, mode="clip")) + part.start

        chunk = self._chunk(np.concatenate(parallel_map(rows_in, split(len(codes), 2 * CHUNK))))
        chosen = np.flatnonzero(unsettled)
        rows = *self._rows(chunk, convert)[:4], np.searchsorted(chosen, chunk.series()), 0
        table = np.empty((field.LINE_FIELDS, len(chosen)))
        verdict = settle_rows(rows, np.zeros((len(chosen), field.SUM_FIELDS)), table, self.kernels)
        self.table[:, chosen] = table
        return verdict


def _sliced(rows: Rows, part: slice) -> Rows:
    x, y, w, skip_nan, codes, offset = rows
    return x[part], y[part], None if w is None else w[part], skip_nan, codes[part], offset
