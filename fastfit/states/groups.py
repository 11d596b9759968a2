"""Pairs under labels: sum them until every group has settled."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fastfit.inputs.labels import Codes
from fastfit.inputs.tiling import CHUNK
from fastfit.kernels import Kernels, parallel_map, split
from fastfit.kernels.contract import pairs as field
from fastfit.kernels.contract.pairs import FIRST_PASS, LATER_PASS, RESUMED_PASS
from fastfit.states.coordinates import Chunk
from fastfit.states.lines import Lines, Summary
from fastfit.states.spans import PIECE, Convert, Span, readable

HEAD = 16  # rows per group that show whether fits are tight


def settled(
    add: Callable[[int], object],
    sums: np.ndarray,
    table: np.ndarray,
    kernels: Kernels,
    first: int = FIRST_PASS,
) -> int:
    """Run the passes `add` until `table` holds the lines of `sums`, and give the verdict."""
    add(first)
    for _ in range(field.MOST_PASSES):
        verdict = kernels.settle_groups(sums, table)
        if not verdict & field.UNSETTLED:
            break
        sums[:, field.SUM_1 :] = 0
        add(LATER_PASS)
    return verdict


def with_rows(lines: Lines, labels: np.ndarray, sums: np.ndarray) -> Summary:
    """The groups that have rows, be they all skipped."""
    counts = lines.table[field.COUNT]
    if np.count_nonzero(counts) == len(labels):
        return Summary(lines, labels)
    chosen = np.flatnonzero((counts > 0) | np.isnan(sums[:, field.AIM_X]))
    return Summary(lines.part(chosen), labels[chosen])


@dataclass
class GroupSpan(Span):
    """1-D pairs with a code each: a series is one of the codes' labels."""

    codes: Codes
    shares: int  # the threads that divide the groups among them; a group's bits stay the same

    def chunks(self, whole: bool = False) -> Iterator[Chunk]:
        return self._chunks(0, self.pairs.shape[0], whole)

    def _chunks(self, start: int, stop: int, whole: bool) -> Iterator[Chunk]:
        for part in split(stop - start, stop if whole else PIECE):
            rows = slice(start + part.start, start + part.stop)
            yield Chunk(self.pairs.part(rows), self.codes.codes[rows], self.codes.offset)

    def fold(self, convert: Convert, whole: bool = False) -> int:
        count = self.table.shape[1]
        self.sums = np.zeros((count, field.SUM_FIELDS))
        shares = split(count, -(-count // self.shares))
        verdicts = parallel_map(lambda share: self._fold_share(share, convert, whole), shares)
        return reduce(operator.or_, verdicts)

    def _fold_share(self, share: slice, convert: Convert, whole: bool) -> int:
        sums, table, weighted = self.sums[share], self.table[:, share], set()
        (length,), kernels = self.pairs.shape, self.kernels

        def add(start: int, stop: int, which: int) -> None:
            for chunk in self._chunks(0 if which == LATER_PASS else start, stop, whole):
                pairs, codes, offset = chunk
                x, y, w = (readable(one, pairs.shape) for one in convert(chunk))
                kernels.sum_groups(x, y, w, self.skip_nan, codes, offset + share.start, which, sums)
                weighted.add(w is not None)
            if len(weighted) > 1:  # only some chunks had weights, of 0 and 1, to skip pairs
                sums[:, field.SUM_W] = 0

        # The first rows aim the groups, so that tight fits need no second pass over the rest.
        head, first = HEAD * self.table.shape[1], FIRST_PASS
        if length < max(16 * head, CHUNK):
            head = 0
        else:
            settled(lambda which: add(0, head, which), sums, table, kernels)
            first = RESUMED_PASS if sums[:, field.AIM_TILT].any() else FIRST_PASS
        return settled(lambda which: add(head, length, which), sums, table, kernels, first)
