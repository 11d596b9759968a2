"""The state of one chunk of rows: from the values as they lie or, with care, from a tamed copy."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from fastfit.backends import Kernels
from fastfit.double_double import two_sum
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Codes
from fastfit.inputs.source import Chunk
from fastfit.kernels.constants import (
    FACTORED,
    OMIT,
    PANEL_ROWS,
    RANGE,
    per_lane_scratch,
    scatter_scratch,
)
from fastfit.states.scale import choose_scale, scaled, unscaled
from fastfit.states.scatter_matrices import check_size
from fastfit.states.scatter_state import ScatterState, check_weights, quietly
from fastfit.typing import Exponents, Floats, Integers

_MOST_MEANS = 1 << 19  # values, for all the labels of a chunk, of which few may have rows
_LANES = 8  # members that fill the widest vectors
_VECTOR = {"avx512": 8, "avx2": 4}  # lanes; other instruction sets have two
_WORTH_FOLDING = 1 << 16  # narrow rows: with fewer, unfolding costs more than the lanes gain
_LONG_COLUMN = 4096  # rows: with fewer, copying a frame's column costs less than locating it
_TAME = RANGE // 2  # so that a value times the root of a weight is in range too
_CONSTANT = 2.0**-30  # a rough mean so near a value gives way to it: a constant leaves exactly 0
NO_COLUMNS, _NO_WEIGHTS = np.empty((0, 0, 0)), np.empty((0, 0))


class Rows(NamedTuple):
    """Some rows of b members, as the kernels read them. The columns are those of x, then of y."""

    x: np.ndarray  # (b, n, p - q), float32 or float64
    y: Floats = NO_COLUMNS  # (b, n, q)
    offsets: Integers | None = None  # for columns that lie apart: the bytes from x to each
    weights: Floats | None = None  # (b, n): weight times frequency, 0 for a skipped row
    counts: Floats | None = None  # (b, n): the frequency, 0 for a skipped row


class Grouping(NamedTuple):
    """Row i of a chunk belongs at places[i], and group j has the places from starts[j] on."""

    places: Integers | None  # None without groups; a row without a label is past all groups
    starts: Integers
    labels: np.ndarray | None = None

    @classmethod
    def of(cls, codes: Codes | None, n: int, kernels: Kernels) -> "Grouping":
        if codes is None:
            return cls(None, np.array([0, n], np.int64))
        bounds, places = np.zeros(len(codes.labels) + 1, np.int64), np.empty(n, np.int64)
        kernels.sort_rows(codes.codes, codes.offset, 0, False, bounds[1:], places)
        present = np.flatnonzero(np.diff(bounds))
        return cls(places, np.append(0, bounds[present + 1]), codes.labels[present])

    def arranged(self, array: np.ndarray) -> np.ndarray:
        """The rows (b, n, ...) group by group."""
        if self.places is None:
            return array
        copy = np.empty((len(array), self.starts[-1] + 1, *array.shape[2:]), array.dtype)
        copy[:, self.places] = array
        return copy[:, :-1]

    def arranged_rows(self, rows: Rows, kernels: Kernels) -> Rows:
        if self.places is None:
            return rows
        x, y, offsets, weights, counts = rows
        p, factors = x.shape[2] + y.shape[2], NO_COLUMNS if weights is None else weights[..., None]
        copy = np.empty((len(x), self.starts[-1] + 1, p + factors.shape[2]))
        kernels.arrange_rows(x, y, factors, offsets, self.places, copy)
        own = None if weights is None else copy[:, :-1, p]
        counts = own if counts is None or counts is weights else self.arranged(counts)
        return Rows(copy[:, :-1, :p], weights=own, counts=counts)

    def reduce(self, ufunc: np.ufunc, arranged: np.ndarray) -> Floats:
        """(b, g, ...), over the rows of each group."""
        if len(self.starts) == 2:
            return np.asarray(ufunc.reduce(arranged, axis=1, keepdims=True))
        return ufunc.reduceat(arranged, self.starts[:-1], axis=1)

    def each_row(self, array: np.ndarray) -> np.ndarray:
        """Values per group (b, g or 1, ...) so that they broadcast against the arranged rows."""
        return array if array.shape[1] == 1 else np.repeat(array, np.diff(self.starts), axis=1)


def fast_state(chunk: Chunk, kernels: Kernels, factored: bool, pooled: bool) -> ScatterState | None:
    """None if some value is not finite, is out of range, or has been rounded to float64."""
    codes, omit = _codes(chunk, kernels), chunk.source.nan_policy == "omit"
    unweighted = codes is None and chunk.weights is chunk.frequencies is None
    kernel_omits = omit and unweighted and chunk.masked() is None
    rows = Rows(*_in_place(chunk), *row_factors(chunk, omit and not kernel_omits))
    mode = FACTORED * factored | OMIT * kernel_omits
    state, sound = _sum_rows(rows, codes, kernels, mode, pooled)
    return state if sound and not may_round(chunk, state.means[:, :, 0]) else None


def _sum_rows(
    rows: Rows, codes: Codes | None, kernels: Kernels, mode: int, pooled: bool
) -> tuple[ScatterState, bool]:
    """By the kernel that suits the shape; and whether all values were finite and in range."""
    (b, n, p), products = rows.x.shape, not (mode or rows.y.size) and rows.counts is rows.weights
    if products and pooled and codes is not None and 0 < b * len(codes.labels) * p <= _MOST_MEANS:
        # One matrix for all groups: the rows need no sorting.
        g, weights = len(codes.labels), _NO_WEIGHTS if rows.weights is None else rows.weights
        totals, means, matrices = _room(b, g, p, pooled)
        sound = kernels.scatter_within(
            rows.x, weights, codes.codes, codes.offset, totals, means, matrices,
            scatter_scratch(p, g), rows.offsets,
        )  # fmt: skip
        state = ScatterState(totals, totals, means, matrices, groups=codes.labels, pooled=True)
        return state, bool(sound)
    plain = products and codes is None and rows.weights is None
    if plain and n >= _WORTH_FOLDING and (folded := _folded(rows, kernels)):
        state, sound = _sum_groups(
            folded, Grouping.of(None, folded.x.shape[1], kernels), kernels, 0, pooled
        )
        return _unfolded(state, p) if sound else state, sound
    if plain and b >= _LANES and 0 < n <= PANEL_ROWS and 2 * p <= _LANES:
        # A member in each lane: a row alone would leave most lanes empty.
        totals, means, matrices = _room(b, 1, p, pooled)
        totals[...], sound = (
            n,
            kernels.scatter_per_lane(rows.x, means, matrices, per_lane_scratch(n, p)),
        )
        return ScatterState(totals, totals, means, matrices, pooled=pooled), bool(sound)
    grouping = Grouping.of(codes, n, kernels)
    return _sum_groups(grouping.arranged_rows(rows, kernels), grouping, kernels, mode, pooled)


def _folded(rows: Rows, kernels: Kernels) -> Rows | None:
    """Narrow rows, as many side by side as fill a vector; None if they cannot be viewed so."""
    x, (b, n, p) = rows.x, rows.x.shape
    if (k := math.gcd(n, max(_VECTOR.get(kernels.simd, 2) // p, 1))) == 1:
        return None
    if x[0].flags.c_contiguous:
        return Rows(x.reshape(b, n // k, k * p))
    if x.strides[1] != x.itemsize:
        return None
    columns = np.arange(p) * x.strides[2] if rows.offsets is None else rows.offsets
    offsets = np.add.outer(np.arange(k) * (n // k * x.itemsize), columns).ravel()
    return Rows(np.broadcast_to(x[:, : n // k, :1], (b, n // k, k * p)), offsets=offsets)


def _unfolded(state: ScatterState, p: int) -> ScatterState:
    """Each p columns are a group of rows, whose scatter is a block on the diagonal."""
    b, k = len(state.means), state.p // p
    counts, means = state.counts.repeat(k, axis=1), state.means.reshape(b, 2, k, p).swapaxes(1, 2)
    within = state.matrices.reshape(b, 1, k, p, k, p).trace(axis1=2, axis2=4)
    whole = ScatterState(counts, counts, means, within, pooled=True).ungrouped()
    return whole._replace(counts=whole.weights, pooled=state.pooled)


def _sum_groups(
    rows: Rows, grouping: Grouping, kernels: Kernels, mode: int, pooled: bool
) -> tuple[ScatterState, bool]:
    """Any rows that lie group by group."""
    x, y, offsets, weights, counts = rows
    _, starts, labels = grouping
    p = x.shape[2] + y.shape[2]
    totals, means, matrices = _room(len(x), len(starts) - 1, p, pooled)
    sound = kernels.scatter(
        x, y, _NO_WEIGHTS if weights is None else weights, starts, mode, totals, means, matrices,
        scatter_scratch(p), offsets,
    )  # fmt: skip
    factored = bool(mode & FACTORED)
    state = ScatterState(totals, totals, means, matrices, None, factored, labels, pooled)
    if counts is not None and counts is not weights and totals.size and counts.size:
        state = state._replace(counts=grouping.reduce(np.add, counts))
    return state, bool(sound)


def _room(b: int, g: int, p: int, pooled: bool) -> tuple[Floats, Floats, Floats]:
    """For the weights, means and matrices of a state."""
    if g > 1 and not pooled:
        check_size(b, g, p)
    matrices = (np.empty if g else np.zeros)((b, 1 if pooled else g, p, p))
    return np.empty((b, g)), np.empty((b, g, 2, p)), matrices


@quietly
def careful_state(
    chunk: Chunk, kernels: Kernels, factored: bool, pooled: bool, short: bool = False
) -> ScatterState:
    """The state of any values; if `short`, with the centred rows themselves for a factor.

    Each group's columns are shifted and then scaled, so a group that is constant, a fill value
    say, scales no other down.
    """
    grouping = Grouping.of(_codes(chunk, kernels), chunk.shape[-1], kernels)
    ones = np.ones((math.prod(chunk.shape[:-1]), chunk.shape[-1]))
    weights, counts = (
        grouping.arranged(ones if factor is None else factor)
        for factor in row_factors(chunk, chunk.source.nan_policy == "omit")
    )
    totals = grouping.reduce(np.add, weights)
    check_weights(totals)
    values, shifts, sizes = _shifted(chunk, grouping, weights)
    exponents = _scale(sizes, pooled)
    heaviest = _scale(np.sqrt(grouping.reduce(np.maximum, weights))[..., None], pooled)
    if exponents.any():
        values = scaled(values, grouping.each_row(exponents))
    weights = scaled(weights, grouping.each_row(2 * heaviest[..., 0]))
    if short:
        means, matrices = _centred(values, weights, grouping, pooled)
    else:
        tame = Rows(values, weights=weights)
        means, matrices = _sum_groups(tame, grouping, kernels, FACTORED * factored, pooled)[0][2:4]
    if chunk.source.nan_policy == "raise" and np.isnan(means).any():
        chunk.source.refuse_nonfinite()
    means = unscaled(means, exponents[:, :, None])
    high, low = two_sum(shifts, means[:, :, 0])
    means[:, :, 0], means[:, :, 1] = two_sum(high, low + means[:, :, 1])
    exponents = exponents + heaviest
    return ScatterState(
        grouping.reduce(np.add, counts), totals, means, matrices,
        exponents if exponents.any() else None, factored, grouping.labels, pooled,
    )  # fmt: skip


def _shifted(chunk: Chunk, grouping: Grouping, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """A copy of the arranged rows minus shifts (b, g, p); those; and the largest that is left.

    A column's shift is its value nearest to 0: that cannot overflow, and is exact where the spread
    is narrow. Values that float64 has rounded are read again, minus their rough mean.
    """
    columns = [column.map(lambda a: grouping.arranged(_flat(a, chunk))) for column in chunk.columns]
    values, skipped = _side_by_side([column.reals() for column in columns]), weights == 0
    values[skipped] = np.nan
    least, most = (np.nan_to_num(grouping.reduce(end, values)) for end in (np.fmin, np.fmax))
    shifts, values[skipped] = np.clip(0, least, most), 0
    if may_round(chunk, np.maximum(most, -least)):
        values *= weights[..., None]
        rough = grouping.reduce(np.add, values) / grouping.reduce(np.add, weights)[..., None]
        shifts = np.where(np.isfinite(rough + (most - least)), rough.clip(least, most), shifts)
        each = zip(columns, _split(grouping.each_row(shifts), chunk), strict=True)
        values = _side_by_side([column.reals(shift) for column, shift in each])
    else:
        values -= grouping.each_row(shifts)
    values[skipped] = 0
    least, most = (grouping.reduce(end, values) for end in (np.fmin, np.fmax))
    if np.isinf(sizes := np.fmax(np.fmax(most, -least), 0)).any():  # it propagates as NaN does
        values[np.isinf(values)] = np.nan
    return values, shifts, sizes


def _scale(sizes: Floats, pooled: bool) -> Exponents:
    """For sizes (b, g, ...): that of each group, or one for all."""
    sizes = sizes.max(axis=1, keepdims=True, initial=0) if pooled else sizes
    exponents = choose_scale(sizes, limit=_TAME)
    return np.zeros(sizes.shape, np.int32) if exponents is None else exponents


def _centred(
    values: Floats, weights: Floats, grouping: Grouping, pooled: bool
) -> tuple[Floats, Floats]:
    """The means, and sqrt(weight) * (value - mean) for each group or all. Overwrites the values."""
    b, _, p = values.shape
    groups = [slice(*ends) for ends in pairwise(grouping.starts.tolist())]
    means = np.zeros((b, len(groups), 2, p))
    for mean, rows in zip(means.swapaxes(0, 1), groups, strict=True):
        own, given = values[:, rows], weights[:, rows]
        shares = np.fmax(given / given.sum(axis=1, keepdims=True), 0)[:, None]
        rough, typical = shares @ own, own[np.arange(b), given.argmax(axis=1), None]
        mean[:, :1] = np.where(abs(rough - typical) <= _CONSTANT * abs(rough), typical, rough)
        own -= mean[:, :1]
        own -= np.matmul(shares, own, out=mean[:, 1:])  # the second pass finds what is left
    values *= np.sqrt(weights)[..., None]
    if pooled or len(groups) == 1:
        return means, values[:, None]
    factors = np.zeros((b, len(groups), np.diff(grouping.starts).max(initial=0), p))
    for group, rows in enumerate(groups):
        factors[:, group, : rows.stop - rows.start] = values[:, rows]
    return means, factors


def may_round(chunk: Chunk, near: Floats) -> bool:
    """Whether float64 may round values of about these sizes (..., p)."""
    return any(column.is_wide for column in chunk.columns) and any(
        column.may_round(own).any()
        for column, own in zip(chunk.columns, _split(near, chunk), strict=True)
    )


def reals(chunk: Chunk, shifts: Floats | None = None) -> np.ndarray:
    """The values (b, n, p) minus `shifts` (b, 1, p); a view if that can be. Masks do not apply."""
    if shifts is None:
        parts = [_flat(column.reals(), chunk) for column in chunk.columns]
    else:
        columns = (column.map(lambda array: _flat(array, chunk)) for column in chunk.columns)
        parts = [c.reals(own) for c, own in zip(columns, _split(shifts, chunk), strict=True)]
    return parts[0] if len(parts) == 1 else _side_by_side(parts)


def in_two_parts(chunk: Chunk) -> list[np.ndarray]:
    """`reals`, but a table and its y stay apart, so that neither is copied. y is float64."""
    if len(chunk.columns) != 2:
        return [reals(chunk)]
    x, y = (_flat(column.reals(), chunk) for column in chunk.columns)
    return [x, y.astype(np.float64, copy=False)]


def _in_place(chunk: Chunk) -> tuple[np.ndarray, Floats, Integers | None]:
    """The x, y and offsets of `Rows`: without a copy for two arrays, or for long columns."""
    columns, n = chunk.columns, chunk.shape[-1]
    if len(columns) > 1 and n >= _LONG_COLUMN and _are_alike(columns):
        starts = np.array([column.values.ctypes.data for column in columns], np.int64)
        first = np.broadcast_to(columns[0].values[:, None], (1, n, len(columns)))
        return first, NO_COLUMNS, starts - starts[0]
    x, *y = in_two_parts(chunk)
    return x, y[0] if y else NO_COLUMNS, None


def _are_alike(columns: Sequence[Column]) -> bool:
    """Whether they are contiguous columns of one float type."""
    dtype = columns[0].values.dtype
    layout = dtype, (dtype.itemsize,)
    return all(c.is_real and (c.values.dtype, c.values.strides) == layout for c in columns)


def row_factors(chunk: Chunk, omit: bool) -> tuple[Floats | None, Floats | None]:
    """The weights and counts (b, n): 0 for masked rows and, if `omit`, for those with NaN."""
    weights, counts = chunk.factors(~chunk.kept() if omit else chunk.masked())
    if weights is None or counts is None:
        return None, None
    flat = _flat(weights, chunk)[..., 0]
    return flat, flat if counts is weights else _flat(counts, chunk)[..., 0]


def _codes(chunk: Chunk, kernels: Kernels) -> Codes | None:
    labels = chunk.source.labels
    return None if labels is None else labels.encode(chunk.rows, kernels)


def _flat(array: np.ndarray, chunk: Chunk) -> np.ndarray:
    """A column or a block of them as (b, n, k)."""
    shape = chunk.shape
    return array.reshape(math.prod(shape[:-1]), shape[-1], math.prod(array.shape[len(shape) :]))


def _side_by_side(parts: Sequence[np.ndarray]) -> Floats:
    """A float64 copy (b, n, p). NumPy is quick along its longer axis, which is contiguous."""
    (b, n, _), p = parts[0].shape, sum(part.shape[2] for part in parts)
    copy = np.empty((b, n, p)) if p > n and len(parts) == 1 else np.empty((b, p, n)).mT
    return np.concatenate(parts, axis=2, out=copy)


def _split(array: Floats, chunk: Chunk) -> list[Floats]:
    """The part of (..., p) that belongs to each of the chunk's arrays."""
    return [array[..., a:b] for a, b in pairwise(accumulate(chunk.source.widths, initial=0))]
