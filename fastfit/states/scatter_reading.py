"""Reduce a table to its sums: tasks, groups, and a second look at data that need one."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastfit.doubled import two_sum
from fastfit.inputs.labels import Codes, join_labels
from fastfit.inputs.tables import Chunk, Table
from fastfit.inputs.tiling import Tile, tiles
from fastfit.kernels import Kernels, parallel_fold, parallel_map, select, split
from fastfit.kernels.contract import pairs
from fastfit.kernels.contract.matrices import (
    FACTORED,
    INTEGERS,
    OMIT,
    PANEL_ROWS,
    RANGE,
    padded,
    scatter_scratch,
)
from fastfit.states.scatter_sums import (
    STREAM_RESOLUTION,
    Sums,
    check_size,
    check_weights,
    concatenated,
    merged,
    quietly,
    resolves,
)

Value = TypeVar("Value")

_SHORT_TASK, _LONG_TASK = 1 << 18, 1 << 21  # values
NO_WEIGHTS, IN_SEQUENCE = np.empty((0, 0)), np.empty(0, np.int64)


class _Grouping(NamedTuple):
    """Group j has the rows order[starts[j] : starts[j + 1]] of a chunk."""

    order: np.ndarray
    starts: np.ndarray
    labels: np.ndarray | None = None

    def arranged(self, array: np.ndarray) -> np.ndarray:
        return array if self.labels is None else array[:, self.order]

    def each_row(self, array: np.ndarray) -> np.ndarray:
        """Values per group (b, g or 1, ...) so that they broadcast against the arranged rows."""
        return array if array.shape[1] == 1 else np.repeat(array, np.diff(self.starts), axis=1)


class _Source(NamedTuple):
    """Values, and how the kernel is to read them."""

    chunk: Chunk
    mode: int = 0
    offsets: np.ndarray | None = None


def kernels_for(table: Table) -> Kernels:
    return select(math.prod(table.batch) * table.n * table.p)


def summarise(table: Table, *, pooled: bool = False, resolution: float = STREAM_RESOLUTION) -> Sums:
    """The sums of all members: products if they resolve the data, else factors (a second pass)."""
    sums = read_sums(table, pooled=pooled)
    if resolves(sums.matrices, resolution):
        return sums
    return read_sums(table, pooled=pooled, factored=True)


def read_sums(table: Table, *, factored: bool = False, pooled: bool = False) -> Sums:
    """One pass over all members. Groups without any row are left out."""
    kernels, members = kernels_for(table), math.prod(table.batch)
    many = table.labels is not None and not pooled and members * table.n * table.p**2 > 1 << 24
    check_size(members, table.labels.estimate() if table.labels and many else 1, table.p)
    sums = concatenated(
        map_blocks(table, lambda block, _: read_block(block, kernels, factored, pooled))
    )
    if sums.groups is not None and not (present := sums.counts.any(axis=0)).all():
        return sums.picked(groups=present)
    return sums


def _task_rows(table: Table) -> int:
    """Enough rows to outweigh a merge; few enough to share out, and to convert in the cache."""
    if table.is_pair:
        return _LONG_TASK // 4
    width = (
        max(table.p, 2) if table.p <= 4 and table.is_bare and not table.batch else padded(table.p)
    )
    values = math.prod(table.batch) * table.n * width
    in_place = table.lies_apart or (table.is_bare and not table.batch)
    longest = _LONG_TASK if table.is_direct or in_place else _LONG_TASK // 4
    if in_place and table.labels is None and values > 8 * longest:
        longest = min(values // 8 + PANEL_ROWS * width, 4 * longest)
    return max(min(max(values // 4, _SHORT_TASK), longest) // width, min(8 * width, 4096))


def map_blocks(table: Table, task: Callable[[Table, slice], Value]) -> list[Value]:
    """task(block, its members in the flat batch), for blocks of the batch.

    Blocks of short members run in parallel. A long member is a block of its own, and
    `read_block` shares out its rows.
    """
    members = math.prod(table.batch)
    if members <= 1:
        return [task(table, slice(0, members))]

    def run(tile: Tile) -> Value:
        return task(table.members(tile.part), tile.flat)

    rows = _task_rows(table)
    blocks = list(tiles(table.batch, max(1, rows // (table.n + table.p))))
    return parallel_map(run, blocks) if table.n <= rows else list(map(run, blocks))


def read_block(
    table: Table, kernels: Kernels, factored: bool = False, pooled: bool = False
) -> Sums:
    """The sums of a block of `map_blocks`."""

    def task(rows: slice) -> Sums:
        return _read_rows(table, rows, kernels, factored, pooled)

    if (
        table.n <= PANEL_ROWS
        or math.prod(table.batch) > 1
        or table.n <= (most := _task_rows(table))
    ):
        return task(slice(0, table.n))
    return parallel_fold(task, split(table.n, most, PANEL_ROWS), merged)


def _codes(table: Table, rows: slice, kernels: Kernels) -> Codes | None:
    return None if table.labels is None else table.labels.encode(rows, kernels)


def _grouping(codes: Codes | None, chunk: Chunk) -> _Grouping:
    if codes is None:
        starts = np.array([0, chunk.x.shape[1]], np.int64)
        return _Grouping(IN_SEQUENCE, starts)
    places = codes.places()
    places += 1
    sizes = np.bincount(places, minlength=1)
    present = np.flatnonzero(sizes[1:])
    keys = np.full(len(sizes), len(present), np.min_scalar_type(len(present)))  # unlabelled last
    keys[present + 1] = np.arange(len(present))
    starts = np.concatenate([[0], np.cumsum(sizes[present + 1])])
    order = np.argsort(keys.take(places), kind="stable")  # a radix sort for short keys
    return _Grouping(
        order[: starts[-1]].astype(np.int64, copy=False), starts, codes.labels[present]
    )


def _read_rows(table: Table, rows: slice, kernels: Kernels, factored: bool, pooled: bool) -> Sums:
    """From the values where they lie if that is possible and good enough, else from copies."""
    if (source := _in_place(table, rows)) is None:
        return _read_copies(table, rows, kernels, factored, pooled)
    if table.labels is None and not factored and (folds := _folds(source)) > 1:
        sums, sound = _folded(source, folds, kernels, pooled)
    else:
        sums, sound = _reduced(source, _codes(table, rows, kernels), kernels, factored, pooled)
    if sound and not (
        source.mode & INTEGERS and table.needs_anchor(sums.means[:, :, 0]) is not None
    ):
        return sums
    most = max(_LONG_TASK // 4 // (max(len(sums.means), 1) * table.p), 8 * table.p)
    parts = (
        slice(rows.start + s.start, rows.start + s.stop)
        for s in split(rows.stop - rows.start, most)
    )
    return reduce(merged, (_read_copies(table, part, kernels, factored, pooled) for part in parts))


def _in_place(table: Table, rows: slice) -> _Source | None:
    omit = OMIT * (table.nan_policy == "omit")
    if table.lies_apart:
        first = table.parts[0].values[rows]
        starts = np.array([part.values.ctypes.data for part in table.parts], np.int64)
        columns = Chunk(np.broadcast_to(first, (1, len(first), table.p)))
        return _Source(columns, 0, starts - starts[0])
    if not table.is_bare:
        return None
    x = table.cut(table.parts[0], rows).values
    return _Source(Chunk(x), omit) if table.is_direct else _Source(Chunk(x.view(float)), INTEGERS)


def _folds(source: _Source) -> int:
    """How many rows of a long, narrow table can be read side by side, to fill the vectors."""
    (b, n, p), (_, down, across), size = (x := source.chunk.x).shape, x.strides, x.itemsize
    fits = b == 1 and n >= 1 << 14 and not source.mode & OMIT
    return 8 // p if fits and (down == size or (down, across) == (p * size, size)) else 1


def _folded(source: _Source, folds: int, kernels: Kernels, pooled: bool) -> tuple[Sums, bool]:
    """The sums of a table `folds` times as wide hold those of each share of the rows."""
    (_, n, p), x, offsets = source.chunk.x.shape, source.chunk.x, source.offsets
    rows, rest = n // folds, source._replace(chunk=Chunk(x[:, n - n % folds :]))
    if x.strides[1] == x.itemsize:
        own = np.arange(p) * x.strides[2] if offsets is None else offsets
        offsets = (np.arange(folds)[:, None] * (rows * x.itemsize) + own).ravel()
        x = np.broadcast_to(x[:, :rows, :1], (1, rows, folds * p))
    else:
        x = x[:, : rows * folds].reshape(1, rows, folds * p)
    wide, sound = _reduced(_Source(Chunk(x), source.mode, offsets), None, kernels, False, pooled)
    sums, sound_too = _reduced(rest, None, kernels, False, pooled)
    for start in range(0, folds * p if sound and sound_too else 0, p):
        own = slice(start, start + p)
        share = wide._replace(means=wide.means[..., own], matrices=wide.matrices[..., own, own])
        sums = merged(sums, share)
    return sums, sound and sound_too


def _read_copies(table: Table, rows: slice, kernels: Kernels, factored: bool, pooled: bool) -> Sums:
    chunk, codes = table.read(rows), _codes(table, rows, kernels)
    if table.is_pair and (pair := _pair_sums(chunk, kernels, factored, pooled)):
        return pair

    def summed(chunk: Chunk) -> Sums:
        sums, sound = _reduced(_Source(chunk), codes, kernels, factored, pooled)
        if sound:
            return sums
        return _rescaled(table, rows, chunk, _grouping(codes, chunk), kernels, factored, pooled)

    sums = summed(chunk)
    if (rounded := table.needs_anchor(sums.means[:, :, 0])) is None:
        return sums
    # Float64 has rounded these columns: read them again, minus their group's rough mean.
    anchors = np.where(rounded, sums.means[:, :, 0], 0)
    by_row = anchors
    if codes is not None and sums.groups is not None:
        by_code = np.zeros((len(anchors), len(codes.labels) + 1, table.p))
        by_code[:, join_labels(codes.labels, sums.groups)[2]] = anchors
        by_row = by_code[:, codes.places()]
    sums = summed(Chunk(*table.values(rows, by_row)[:2], chunk.weights, chunk.counts))
    high, low = two_sum(anchors, sums.means[:, :, 0])
    return sums._replace(means=np.stack([high, low + sums.means[:, :, 1]], axis=2))


def _pair_sums(chunk: Chunk, kernels: Kernels, factored: bool, pooled: bool) -> Sums | None:
    """Two columns are a line, whose kernel is five times faster. None if they need more care."""
    line = np.zeros((pairs.LINE_FIELDS, 1))
    if kernels.fold_along(chunk.x[..., 0], chunk.y[..., 0], None, False, line):
        return None
    n, _, x, x_low, y, y_low, sxx, tilt, rss, *_ = line.ravel().tolist()
    syy, root = sxx * tilt * tilt + rss, math.sqrt(sxx)
    if not all(square == 0 or abs(math.log2(square)) < 2 * RANGE for square in (sxx, syy)):
        return None
    factor = [[root, root * tilt], [0, math.sqrt(rss)]]
    matrix = factor if factored else [[sxx, sxx * tilt], [sxx * tilt, syy]]
    counts, means = np.array([[n]]), np.array([[[[x, y], [x_low, y_low]]]])
    return Sums(counts, counts, means, np.array([[matrix]]), None, factored, None, pooled)


def _reduced(
    source: _Source, codes: Codes | None, kernels: Kernels, factored: bool, pooled: bool
) -> tuple[Sums, bool]:
    """The kernels' sums, and whether all values were finite and in range."""
    x, y, weights, counts = source.chunk
    (b, _, p), g = x.shape, 0 if codes is None else len(codes.labels)
    unsorted = pooled and not factored and not y.size and counts is weights
    if codes is None or not (unsorted and 0 < b * g * p <= _LONG_TASK // 4):
        return _summed(source, _grouping(codes, source.chunk), kernels, factored, pooled)
    totals, means, matrices = np.empty((b, g)), np.empty((b, g, 2, p)), np.empty((b, 1, p, p))
    sound = kernels.scatter_within(
        x, NO_WEIGHTS if weights is None else weights, codes.codes, codes.offset, totals, means,
        matrices, scatter_scratch(p, g), source.offsets,
    )  # fmt: skip
    sums = Sums(totals, totals, means, matrices, None, False, codes.labels, True)
    return sums if totals.all() else sums.picked(groups=totals.any(axis=0)), bool(sound)


def _summed(
    source: _Source, grouping: _Grouping, kernels: Kernels, factored: bool, pooled: bool
) -> tuple[Sums, bool]:
    """The same, one group after the other."""
    (x, y, weights, counts), mode = source.chunk, source.mode | FACTORED * factored
    order, starts, labels = grouping
    b, g, p = len(x), len(starts) - 1, x.shape[2] + y.shape[2]
    if labels is not None and not pooled:
        check_size(b, g, p)
    totals, means = np.empty((b, g)), np.empty((b, g, 2, p))
    matrices = (np.empty if g else np.zeros)((b, 1 if pooled else g, p, p))
    given = NO_WEIGHTS if weights is None else weights
    sound = kernels.scatter(
        x, y, given, order, starts, mode, totals, means, matrices, scatter_scratch(p),
        source.offsets,
    )  # fmt: skip
    if counts is None or counts is weights or not (g and counts.size):
        counted = totals
    else:
        counted = np.add.reduceat(grouping.arranged(counts), starts[:-1], axis=1)
    return Sums(counted, totals, means, matrices, None, factored, labels, pooled), bool(sound)


@quietly
def _rescaled(
    table: Table, rows: slice, chunk: Chunk, grouping: _Grouping, kernels: Kernels,
    factored: bool, pooled: bool,
) -> Sums:  # fmt: skip
    """The sums of a chunk in which some value is not finite, or too large or small to square."""
    values = grouping.arranged(chunk.joined()).astype(np.float64)
    weights = None if chunk.weights is None else grouping.arranged(chunk.weights)
    if weights is not None:
        values[weights == 0] = 0
    finite = np.isfinite(values)
    if not finite.all():
        if table.nan_policy == "raise":
            member, row, column = np.unravel_index(finite.argmin(), finite.shape)
            number = row if grouping.labels is None else grouping.order[row]
            table.refuse(values[member, row, column], int(member), rows.start + number, int(column))
        values[~finite] = np.nan
    first = _summed(_Source(chunk), grouping, kernels, factored, pooled)[0]
    check_weights(first.weights)
    starts = grouping.starts[:-1]

    def exponents_of(sizes: np.ndarray) -> Any:
        return np.frexp(np.fmax.reduce(sizes, axis=1, keepdims=True) if pooled else sizes)[1]

    # A group that is constant in a column, a fill value say, must not scale the others down.
    counted = values if weights is None else np.where(weights[..., None] > 0, values, np.nan)
    most, least = (ends.reduceat(counted, starts, axis=1) for ends in (np.fmax, np.fmin))
    constants = np.where(most == least, most, 0)
    values -= grouping.each_row(constants)
    exponents = exponents_of(np.fmax(np.fmax(most, -least), 0) - np.abs(constants))
    np.ldexp(values, grouping.each_row(-exponents), out=values)
    halves: Any = 0
    if weights is not None:
        halves = exponents_of(np.maximum.reduceat(weights, starts, axis=1)[..., None]) // 2
        weights = np.ldexp(weights, grouping.each_row(-2 * halves[..., 0]))
    tame = Chunk(values, weights=weights, counts=weights)
    in_order = grouping._replace(order=IN_SEQUENCE)
    sums = _summed(_Source(tame), in_order, kernels, factored, pooled)[0]
    means = np.ldexp(sums.means, exponents[:, :, None])
    means[:, :, 0] += constants
    return first._replace(means=means, matrices=sums.matrices, exponents=exponents + halves)
