"""The sums of one chunk of rows, by the kernel that suits it."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.inputs.labels import Codes
from fastfit.inputs.rows import Chunk, Table
from fastfit.kernels import constants
from fastfit.kernels.constants import (
    FACTORED,
    OMIT,
    PANEL_ROWS,
    RANGE,
    scatter_scratch,
    short_scratch,
)
from fastfit.states.scatter_sums import (
    Sums,
    check_size,
    check_weights,
    merged,
    quietly,
)

_MOST_MEANS = 1 << 19  # values, for all the labels of a chunk, of which few may have rows
NO_WEIGHTS, IN_SEQUENCE = np.empty((0, 0)), np.empty(0, np.int64)


class Grouping(NamedTuple):
    """Group j has the rows order[starts[j] : starts[j + 1]] of a chunk."""

    order: np.ndarray
    starts: np.ndarray
    labels: np.ndarray | None = None

    def arranged(self, array: np.ndarray) -> np.ndarray:
        return array if self.labels is None else array[:, self.order]

    def each_row(self, array: np.ndarray) -> np.ndarray:
        """Values per group (b, g or 1, ...) so that they broadcast against the arranged rows."""
        return array if array.shape[1] == 1 else np.repeat(array, np.diff(self.starts), axis=1)


class Source(NamedTuple):
    """Values, and how the kernel is to read them."""

    chunk: Chunk
    mode: int = 0
    offsets: np.ndarray | None = None


def grouping_of(codes: Codes | None, chunk: Chunk) -> Grouping:
    if codes is None:
        starts = np.array([0, chunk.x.shape[1]], np.int64)
        return Grouping(IN_SEQUENCE, starts)
    places = codes.places()
    places += 1
    sizes = np.bincount(places, minlength=1)
    present = np.flatnonzero(sizes[1:])
    keys = np.full(len(sizes), len(present), np.min_scalar_type(len(present)))  # unlabelled last
    keys[present + 1] = np.arange(len(present))
    starts = np.concatenate([[0], np.cumsum(sizes[present + 1])])
    order = np.argsort(keys.take(places), kind="stable")  # a radix sort for short keys
    return Grouping(order[: starts[-1]].astype(np.int64, copy=False), starts, codes.labels[present])


def pair_sums(chunk: Chunk, kernels: Kernels, factored: bool, pooled: bool) -> Sums | None:
    """Two columns are a line, whose kernel is faster. None if they need more care."""
    line = np.zeros((constants.LINE_FIELDS, 1))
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


def reduced(
    source: Source, codes: Codes | None, kernels: Kernels, factored: bool, pooled: bool
) -> tuple[Sums, bool]:
    """The kernels' sums, and whether all values were finite and in range."""
    x, y, weights, counts = source.chunk
    (b, n, p), plain = x.shape, not factored and not y.size and counts is weights
    if plain and codes is not None and pooled and 0 < b * len(codes.labels) * p <= _MOST_MEANS:
        return _within(source, codes, kernels)
    if plain and codes is None and weights is None and p <= 4 and not source.mode & OMIT:
        in_one_piece = x.strides[1] == x.itemsize or x.strides[1:] == (p * x.itemsize, x.itemsize)
        if b == 1 and n >= 1 << 14 and in_one_piece:
            return _folded(source, 8 // p, kernels, pooled)
        if b >= 8 and 0 < n <= PANEL_ROWS and not source.mode:
            return _short(x, kernels, pooled)
    return summed(source, grouping_of(codes, source.chunk), kernels, factored, pooled)


def _within(source: Source, codes: Codes, kernels: Kernels) -> tuple[Sums, bool]:
    """Pooled products, without sorting the rows."""
    x, _, weights, _ = source.chunk
    (b, _, p), g = x.shape, len(codes.labels)
    totals, means, matrices = np.empty((b, g)), np.empty((b, g, 2, p)), np.empty((b, 1, p, p))
    sound = kernels.scatter_within(
        x, NO_WEIGHTS if weights is None else weights, codes.codes, codes.offset, totals, means,
        matrices, scatter_scratch(p, g), source.offsets,
    )  # fmt: skip
    sums = Sums(totals, totals, means, matrices, None, False, codes.labels, True)
    return sums if totals.all() else sums.picked(groups=totals.any(axis=0)), bool(sound)


def _short(x: np.ndarray, kernels: Kernels, pooled: bool) -> tuple[Sums, bool]:
    b, n, p = x.shape
    totals, means, matrices = (
        np.full((b, 1), float(n)),
        np.empty((b, 1, 2, p)),
        np.empty((b, 1, p, p)),
    )
    sound = kernels.scatter_short(x, means, matrices, short_scratch(n, p))
    return Sums(totals, totals, means, matrices, pooled=pooled), bool(sound)


def _folded(source: Source, folds: int, kernels: Kernels, pooled: bool) -> tuple[Sums, bool]:
    """Narrow rows side by side, to fill the vectors. Each share has a block on the diagonal."""
    (_, n, p), x, offsets = source.chunk.x.shape, source.chunk.x, source.offsets
    rows, rest = n // folds, source._replace(chunk=Chunk(x[:, n - n % folds :]))
    if x.strides[1] == x.itemsize:
        starts = np.arange(p) * x.strides[2] if offsets is None else offsets
        offsets = (np.arange(folds)[:, None] * (rows * x.itemsize) + starts).ravel()
        x = np.broadcast_to(x[:, :rows, :1], (1, rows, folds * p))
    else:
        x = x[:, : rows * folds].reshape(1, rows, folds * p)
    wide, sound = reduced(Source(Chunk(x), source.mode, offsets), None, kernels, False, pooled)
    sums, sound_too = reduced(rest, None, kernels, False, pooled)
    for start in range(0, folds * p if sound and sound_too else 0, p):
        own = slice(start, start + p)
        share = wide._replace(means=wide.means[..., own], matrices=wide.matrices[..., own, own])
        sums = merged(sums, share)
    return sums, sound and sound_too


def summed(
    source: Source, grouping: Grouping, kernels: Kernels, factored: bool, pooled: bool
) -> tuple[Sums, bool]:
    """As `reduced`, for any chunk: one group after the other."""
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
def rescaled(
    table: Table, rows: slice, chunk: Chunk, grouping: Grouping, kernels: Kernels,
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
    first = summed(Source(chunk), grouping, kernels, factored, pooled)[0]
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
    sums = summed(Source(tame), in_order, kernels, factored, pooled)[0]
    means = np.ldexp(sums.means, exponents[:, :, None])
    means[:, :, 0] += constants
    return first._replace(means=means, matrices=sums.matrices, exponents=exponents + halves)
