"""Some members of a fit, and the passes over their rows."""

import math
from collections.abc import Callable
from typing import NamedTuple, NoReturn, Self, TypeVar

import numpy as np

from fastfit import double_double
from fastfit.backends import Kernels, parallel_fold, parallel_map, split
from fastfit.inputs.columns import Column
from fastfit.inputs.labels import Labels
from fastfit.inputs.source import Place, Source
from fastfit.inputs.tiling import compact, expanded, tiles
from fastfit.kernels.constants import residual_scratch
from fastfit.regression.multiple.collinearity import precisions_of, refuse_collinear
from fastfit.regression.multiple.solving import LARGEST_FOR_KERNEL, Records, Solution
from fastfit.states.scale import scaled
from fastfit.states.scatter_chunks import careful_state, fast_state
from fastfit.states.scatter_pass import accumulate_at
from fastfit.states.scatter_state import ScatterState
from fastfit.typing import Exponents, Flags, Floats, Integers

Value = TypeVar("Value")
Members = tuple[slice, ...]

BLOCK = 1 << 19  # values of short members that take all steps together, within the cache
_SHORT = 1 << 18  # values that are not worth sharing out
_LONGEST_CHUNK = 1 << 20  # values of a task, which may have to be converted
_MOST_ROWS = 1 << 16  # of such a task, whose y and weights are copied unless they are float64
_SHARED_BLOCK = 1 << 20  # values of y
_FEWEST_SHARERS = 128  # in a block, so that summing x costs little beside them
_LONG_SHARED = 4096  # rows


class Rows(NamedTuple):
    """A chunk of b members."""

    columns: list[Column]  # each (b, n, k), or (1, n, k) if shared; the last is y
    weights: Floats | None  # (b, n), and 0 in a skipped row
    starts: Integers | None = None  # if given, the members are groups: runs of the rows of one
    order: Integers | None = None  # and these were the rows' places in the chunk

    def grouped(self, places: Integers, groups: int, kernels: Kernels) -> "Rows":
        """A copy of one member's rows, sorted by group, without those of a negative place."""
        bounds, order = np.zeros(groups + 1, np.int64), np.empty(len(places), np.int64)
        kernels.sort_rows(places, 0, 0, True, bounds[1:], order)
        order = order[: bounds[groups]]
        columns = [column.map(lambda array: _taken(array, order)) for column in self.columns]
        weights = None if self.weights is None else _taken(self.weights, order)
        return Rows(columns, weights, bounds, order)

    def each(self, values: np.ndarray) -> np.ndarray:
        """Values (b, k) of the members, so that they broadcast against (b, n, k) of their rows."""
        return (
            values[:, None] if self.starts is None else values.repeat(np.diff(self.starts), 0)[None]
        )

    def in_scale(
        self, shifts: Floats | None, exponents: Exponents, halves: Exponents
    ) -> tuple[np.ndarray, Floats, Floats | None]:
        """x and y minus `shifts`, and the weights, in the scale of a `Solution`."""
        (x, y), weights = self.reals(shifts), self.weights
        if np.count_nonzero(exponents[:, :-1]):
            x = scaled(x, self.each(exponents[:, :-1]))
        if np.count_nonzero(exponents[:, -1]):
            y = scaled(y, self.each(exponents[:, -1:])[..., 0])
        if weights is not None and halves.any():
            weights = scaled(weights, 2 * self.each(halves)[..., 0])
        return x, y, weights

    def reals(self, shifts: Floats | None = None) -> tuple[np.ndarray, Floats]:
        """x (b, n, p) and y (b, n) as the kernels read them, minus any `shifts` (b, p + 1)."""
        arrays, stop = [], 0
        for column in self.columns:
            start, stop = stop, stop + column.shape[2]
            own = shifts[:, start:stop] if shifts is not None else None
            own = self.each(own) if own is not None and own.any() else None
            in_place = own is None and column.is_real
            arrays.append(
                column.values
                if in_place
                else expanded(column.map(compact).reals(own), column.shape)
            )
        *x, y = arrays
        joined = x[0] if len(x) == 1 else np.concatenate([part.mT for part in x], axis=1).mT
        return joined, y[..., 0].astype(np.float64, copy=False)

    def state(self, kernels: Kernels, factored: bool, labels: Labels | None = None) -> ScatterState:
        """Of these rows, whose faults the caller looks for."""
        weights, titles = (
            None if self.weights is None else Column(self.weights),
            ("",) * len(self.columns),
        )
        source = Source(tuple(self.columns), self.columns[-1].shape[:2], titles, None, weights)
        chunk = source._replace(labels=labels, nan_policy="propagate").chunk()
        options = kernels, factored, False
        return fast_state(chunk, *options) or careful_state(chunk, *options)


def _taken(array: np.ndarray, order: Integers) -> np.ndarray:
    """`take` is the faster, but would first copy an array that is not contiguous."""
    return array.take(order, axis=1) if array.flags.c_contiguous else array[:, order]


class Design:
    """Some members of a source whose last column is y. The regressors are the other columns.

    A subclass may derive other regressors from them. If `shared`, all members have the x, the
    weights and the skipped rows of the batch's first.
    """

    degree: int | None = None  # if the regressors are Chebyshev polynomials of x
    basis: Floats | None = None  # (b or 1, 2): the middle and the scale of their argument
    members: Members = ()
    numbers: Integers = np.zeros(1, np.int64)  # of the members, counted through the batch
    shared = False

    def __init__(self, source: Source, intercept: bool, kernels: Kernels) -> None:
        self.source, self.intercept, self.kernels = source, intercept, kernels
        self.width = source.p  # the regressors and y
        self.types = source.sample().columns
        self.is_wide = any(column.is_wide for column in self.types)

    def but(self, **changes: object) -> Self:
        """A copy with other attributes."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        return other

    @property
    def flat(self) -> slice | Integers:
        """The numbers, as a slice if they are one."""
        first, last = self.numbers.item(0), self.numbers.item(-1)
        return slice(first, last + 1) if last - first < len(self.numbers) else self.numbers

    @property
    def block_size(self) -> int:
        """So many members make a block."""
        n, q = self.source.n, self.width
        if self.shared:
            return max(_SHARED_BLOCK // max(n, 8 * q), _FEWEST_SHARERS)
        return max(BLOCK // ((n + q) * q), 1)

    @property
    def is_single(self) -> bool:
        """Whether it is the only fit, so that a fault is an error and not NaN."""
        return not self.source.batch

    @property
    def is_short(self) -> bool:
        """Whether `fit_members` can fit a member, within the cache."""
        return 1 < self.width <= min(LARGEST_FOR_KERNEL, _SHORT // self.source.n)

    def blocks(self, size: int | None = None) -> list[Self]:
        """All members of the source, a block at a time."""
        if not (batch := self.source.batch):
            return [self]
        cuts = tiles(batch, size or self.block_size) if math.prod(batch) else ()
        return [self.but(members=part, numbers=np.arange(at.start, at.stop)) for part, at in cuts]

    def map(self, task: Callable[[Self], Value], blocks: list[Self]) -> list[Value]:
        """Short members run in parallel, and long ones share out their rows."""
        longest = _LONG_SHARED if self.shared else BLOCK // self.width
        is_serial = len(blocks) == 1 or self.source.n > longest
        return list(map(task, blocks)) if is_serial else parallel_map(task, blocks)

    def portions(self, flags: Flags) -> list[Integers]:
        """The places of the flagged members, few enough at a time to copy their rows."""
        if not len(places := flags.nonzero()[0]):
            return []
        return [places[cut] for cut in split(len(places), self.but(shared=False).block_size)]

    def picked(self, chosen: Integers) -> Self:
        """Some of its members, each with its own x."""
        is_all = len(chosen) == len(self.numbers)
        return self.but(shared=False) if is_all else self.members_at(self.numbers[chosen])

    def members_at(self, numbers: Integers, shared: bool = False) -> Self:
        """The members of the source that have these numbers."""
        batch = self.source.batch
        if len(numbers) == 1:  # slices give a view
            members = tuple([slice(k, k + 1) for k in np.unravel_index(numbers[0], batch)])
        else:  # with all the axes of the batch
            members = np.unravel_index(numbers.reshape(-1, *[1] * (len(batch) - 1)), batch)  # type: ignore[assignment]
        return self.but(members=members, numbers=numbers, shared=shared, basis=None)

    def with_basis(self) -> Self:
        """Ready for passes over its regressors."""
        return self

    def places(self) -> list[Place]:
        """The chunks of a pass. A block of short members is one."""
        source, b = self.source, len(self.numbers)
        width = self.width + b - 1 if self.shared else self.width
        longer = 4 if source.n * width > _LONGEST_CHUNK and self._is_read_in_place() else 1
        values = min(max(source.n * width // 4, _SHORT), longer * _LONGEST_CHUNK)
        most = max(min(values // width + 1, longer * _MOST_ROWS), min(8 * self.width, 4096))
        if not source.batch:
            return source.places(1, most, 128)
        return [Place(self.members, slice(0, b), rows) for rows in split(source.n, most, 128)]

    def _is_read_in_place(self) -> bool:
        *x, y = self.source.columns
        stored = x[0], y, self.source.weights or y
        types = [c.values.dtype if isinstance(c, Column) and c.is_real else None for c in stored]
        is_plain = len(x) == 1 and self.degree is None and types[0] is not None
        return is_plain and all(one is not None and one.itemsize == 8 for one in types[1:])

    def read(self, place: Place | None) -> Rows:
        """The rows at a place, or all of the source."""
        chunk, b = self.source.chunk(place), len(self.numbers)
        n, x, y = chunk.shape[-1], chunk.columns[:-1], chunk.columns[-1]
        if (
            place and self.shared and math.prod(self.source.batch) > 1
        ):  # a gap in y spoils only its member
            chunk = self.source.chunk(place._replace(members=(slice(1),) * len(place.members)))
            chunk = chunk._replace(columns=(x := chunk.columns[:-1]))
        columns = [column.map(lambda a: a.reshape(1 if self.shared else b, n, -1)) for column in x]
        columns.append(y.map(lambda array: array.reshape(b, n, 1)))
        skipped = ~chunk.kept() if self.source.nan_policy == "omit" else chunk.masked()
        weights, _ = chunk.factors(skipped if skipped is not None and skipped.any() else None)
        return Rows(columns, None if weights is None else expanded(weights.reshape(-1, n), (b, n)))

    def fold(self, task: Callable[[Rows], Value], merge: Callable[[Value, Value], Value]) -> Value:
        """One pass over the rows."""
        return parallel_fold(lambda place: task(self.read(place)), self.places(), merge)

    def may_round(self, means: Floats) -> Flags:
        """Whether float64 may round the source's columns, if they have these means (b, k)."""
        if not self.is_wide:
            return np.zeros(means.shape, bool)
        each = np.split(means, np.cumsum(self.source.widths[:-1]), axis=1)
        return np.hstack(list(map(Column.may_round, self.types, each)))

    def is_rounded(self, centres: Floats) -> Flags:
        """(b,): whether `read` gives values that float64 rounds, if they have these means."""
        return np.asarray(self.may_round(centres).any(axis=1))

    def residual_sums(self, solution: Solution, models: Floats) -> Floats:
        """(b, 2, q + 1): those of `sum_residuals` for models (b, 2, q), in the solution's scale."""
        shifts = np.where(self.may_round(solution.centres), solution.centres, 0)
        tame = solution.scaled(shifts)
        centres, models = self.centres(solution)[:, 0] - tame[:, :-1], lowered(models, tame[:, -1])

        def task(rows: Rows) -> double_double.DoubleDouble:
            data = rows.in_scale(shifts, solution.exponents, solution.halves)
            return self._sum_residuals(*data, rows.starts, centres, None, models)

        return np.stack(self.fold(task, double_double.add), axis=1)

    def _sum_residuals(
        self, x: np.ndarray, y: Floats, weights: Floats | None, starts: Integers | None,
        centres: Floats, scales: Floats | None, models: Floats,
    ) -> double_double.DoubleDouble:  # fmt: skip
        b, _, q = models.shape
        sums, centres = np.empty((b, 2, q + 1)), np.ascontiguousarray(centres)
        self.kernels.sum_residuals(
            x, y, weights, starts, centres, scales, models, sums, residual_scratch(q)
        )
        return sums[:, 0], sums[:, 1]

    def accumulate(self, factored: bool) -> ScatterState:
        """The state of the regressors and y."""
        return accumulate_at(self.source, self.places(), self.kernels, factored)

    def centres(self, solution: Solution) -> Floats:
        """(b, 2, p): the point that a model counts regressors from, and their means from it."""
        return np.ascontiguousarray(solution.scaled(solution.means)[..., :-1])

    def records(self, solution: Solution, models: Floats | None = None) -> Records:
        """The finished fits, from refined `models` if there are any."""
        return solution.records()

    def is_rough(self, records: Floats) -> Flags | bool:
        """Whether finishing has cancelled so many digits that a member needs refinement."""
        return False

    def precisions(self) -> Floats:
        """The relative spacing of the regressors' values."""
        return precisions_of(self.source)[:-1]

    def refuse(self, solution: Solution, dependent: Flags) -> NoReturn:
        refuse_collinear(solution, dependent, self.intercept, self.source.names)


def lowered(models: Floats, shifts: Floats) -> Floats:
    """The models (b, 2, q) of y - shifts."""
    if not shifts.any():
        return models
    models = models.copy()
    high, low = models[..., -1].T
    high[...], low[...] = double_double.add((high, low), (-shifts, 0.0))
    return models
