"""Cut pairs into spans by their shape alone, run the spans in threads, and join their lines."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from fastfit.backends import parallel_feed, parallel_fold, select, split, thread_count
from fastfit.inputs.labels import Codes, Labels, Unsorted
from fastfit.inputs.pairs import Pairs
from fastfit.inputs.tiling import CHUNK, Tile, compact, tiles
from fastfit.kernels.constants import COUNT, LINE_FIELDS
from fastfit.states.coordinates import Recipe
from fastfit.states.groups import GroupSpan, with_rows
from fastfit.states.lines import Lines, Summary
from fastfit.states.spans import DenseSpan, Span, lies_across, tile_shape

LONGEST_SPAN = 1 << 22
MOST_CODES = 12 << 20  # held at a time by two threads, at four bytes each
SHEET = 1 << 12  # values that are worth a call of a kernel

Work = Callable[[Span], Lines]


class Plan(NamedTuple):
    """Checked pairs, and how they form series: along axes, or under labels."""

    pairs: Pairs
    axes: tuple[int, ...]
    labels: Labels | None
    recipe: Recipe

    def run(self, work: Work) -> Summary:
        """The lines that `work` makes of each span, joined."""
        if self.labels is not None:
            return _grouped(self.pairs, self.labels, self.recipe, work)
        return Summary(_dense(self.pairs, self.axes, self.recipe, work))


def _is_direct(pairs: Pairs, recipe: Recipe) -> bool:
    """Whether kernels can read the pairs with no copy larger than a chunk."""
    across = lies_across(pairs.x.values, pairs.y.values)
    if len(pairs.shape) > 3 or (len(pairs.shape) == 3 and math.prod(pairs.shape[1:]) < SHEET):
        return False
    for name, column in zip("xyw", pairs.columns, strict=False):
        values = column.values
        small = compact(values).size <= CHUNK and (across or values.strides[-1] != 0)
        plain = column.is_real and name not in recipe.log
        contiguous = values.strides[-2 if across else -1] == values.itemsize
        if column.masked is not None or not (small or (plain and contiguous)):
            return False
    return True


def _span_size(total: int, direct: bool) -> int:
    """Enough spans to share out, each worth several times a hand-over between threads."""
    return min(max(-(-total // 8), (8 if direct else 2) * CHUNK), LONGEST_SPAN)


def _dense(pairs: Pairs, axes: tuple[int, ...], recipe: Recipe, work: Work) -> Lines:
    shape = pairs.shape
    if len(axes) == len(shape) > 1 and all(c.values.flags.c_contiguous for c in pairs.columns):
        return _dense(pairs.map(np.ravel), (0,), recipe, work)
    axis = max(axes, key=shape.__getitem__)  # series run along it; other `axes` are merged after
    kept = [k for k in range(len(shape)) if k not in axes]
    merged = [k for k in axes if k != axis]
    largest = max(pairs.y.values, pairs.x.values, key=lambda values: compact(values).size)
    order = sorted(kept + merged, key=lambda k: -abs(largest.strides[k]))  # as memory lies
    batch, length = tuple(shape[k] for k in order), shape[axis]
    pairs = pairs.map(lambda array: array.transpose(*order, axis))
    with suppress(ValueError):  # batch axes that do not chain in memory are copied chunk by chunk
        pairs = pairs.map(lambda array: array.reshape(math.prod(batch), length, copy=False))

    kernels, direct = select(largest.size), _is_direct(pairs, recipe)
    lines = Lines(np.empty((LINE_FIELDS, math.prod(batch))))
    whole_table, skip_nan = lines.table, recipe.nan_policy == "omit"

    @cache
    def places() -> np.ndarray:
        result = [size if k in kept else 1 for k, size in enumerate(shape)]
        numbers = np.arange(math.prod(result)).reshape(result).transpose(*order, axis)
        return np.broadcast_to(numbers, (*batch, 1)).ravel()

    def run(item: tuple[Tile, slice]) -> tuple[slice, slice, Lines]:
        (part, members), rows = item
        table = whole_table[:, members]
        table = np.empty(table.shape) if rows.start else table
        mine = pairs.part((*part, rows))
        span = DenseSpan(mine, kernels, skip_nan, table, direct, lambda: places()[members])
        return members, rows, work(span)

    def join(done: tuple[slice, slice, Lines]) -> None:
        nonlocal lines
        members, rows, part = done
        lines = lines.with_part(members, lines.part(members).absorb(part) if rows.start else part)

    series, longest = tile_shape(pairs, _span_size(largest.size, direct))
    cuts = split(length, longest)
    parallel_feed(run, [(t, rows) for t in tiles(pairs.shape[:-1], series) for rows in cuts], join)

    lines = lines.reshaped(batch).transposed([order.index(k) for k in merged + kept])
    if merged:
        count = math.prod(shape[k] for k in merged)
        return lines.reshaped((count, *(shape[k] for k in kept))).collapsed()
    return lines


def _grouped(pairs: Pairs, labels: Labels, recipe: Recipe, work: Work) -> Summary:
    (length,), skip_nan = pairs.shape, recipe.nan_policy == "omit"
    kernels, direct = select(length), _is_direct(pairs, recipe)

    # A group's sums grow one pair at a time, so short spans keep the rounding small. But each span
    # has a table of its own, which must be cheap beside its rows. Where it cannot be, there is
    # one span, and the threads share out its groups.
    size, shares = 4 * CHUNK, 1
    if length > size:
        labels.guess(slice(0))  # it looks at a sample once, and threads would each do so
        size = min(max(16 * CHUNK, 64 * labels.estimate()), MOST_CODES // 2, length // 2 + 1)
        if length <= min(48 * labels.estimate(), MOST_CODES):
            size, shares = length, min(thread_count(), 8)

    def fold(rows: slice, codes: Codes) -> Summary:
        groups, table = codes.labels, np.empty((LINE_FIELDS, len(codes.labels)))
        if not len(groups):
            return Summary(Lines.empty(0), groups)
        mine = pairs.part(rows)
        span = GroupSpan(mine, kernels, skip_nan, table, direct, lambda: groups, codes, shares)
        lines, found = with_rows(work(span), groups, span.sums)
        if found is not None and type(codes) is Unsorted:
            return Summary(lines.part(order := found.argsort()), found[order])
        return Summary(lines, found)

    def run(rows: slice) -> Summary:
        guess = labels.guess(rows) if length > size else None
        if guess is None:
            return fold(rows, labels.encode(rows, kernels, ordered=False))
        summary = fold(rows, guess)
        if summary.lines.table[COUNT].sum() == rows.stop - rows.start:
            return summary
        codes = labels.encode(rows, kernels)  # were the other rows skipped, or missed?
        is_inside = guess.labels[0] <= codes.labels[0] and codes.labels[-1] <= guess.labels[-1]
        return summary if is_inside else fold(rows, codes)

    return parallel_fold(run, split(length, size), Summary.absorb)
