"""The rows of a fit in several variables, and the passes over them."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from fastfit import doubled
from fastfit.backends import Kernels, parallel_fold, select, split
from fastfit.doubled import Doubled
from fastfit.inputs.columns import EXACT_INTEGERS, Column
from fastfit.inputs.rows import Chunk, Table
from fastfit.kernels.constants import MEAN, TERMS, VARIANCE, residual_scratch
from fastfit.regression.multiple.products import Rows, as_sums, products_of, sound_columns
from fastfit.regression.multiple.solving import Solution
from fastfit.states.scatter_reading import read_block
from fastfit.states.scatter_sums import Sums, merged

Value = TypeVar("Value")

EPSILON = 2.0**-52
_TASK = 1 << 19  # values
_WIDEST = 128  # columns; `scatter` is faster for more


def precisions_of(table: Table) -> np.ndarray:
    """The relative spacing of each column's values as they are stored; 0 for integers."""
    parts = [part.values for part in table.parts]
    each = [max(np.finfo(v.dtype).eps, EPSILON) if v.dtype.kind == "f" else 0 for v in parts]
    return np.repeat(np.array(each, float), [values.shape[-1] for values in parts])


def regressors_and_y(chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
    """(b, n, p) and (b, n)."""
    return (
        (chunk.x, chunk.y[..., 0])
        if chunk.y.ndim > 2 and chunk.y.shape[2]
        else (chunk.x[..., :-1], chunk.x[..., -1])
    )


def unchecked(table: Table, rows: slice) -> Chunk:
    """Rows for kernels that decline bad weights themselves, so plain ones need not be scanned."""
    weights = table.weights
    if weights is None or table.frequencies is not None or table.nan_policy == "omit":
        return table.read(rows)
    if not weights.is_real or any(part.masked is not None for part in (*table.parts, weights)):
        return table.read(rows)
    own = weights.values[..., rows, 0].astype(np.float64, copy=False)
    return table.values(rows)._replace(weights=own.reshape(math.prod(table.batch), own.shape[-1]))


def records_of(solution: Solution) -> tuple[np.ndarray, np.ndarray | None]:
    """The records of fits in several variables, and their `powers`."""
    b, _, q = solution.steps.shape
    return np.hstack([solution.terms(), solution.means.reshape(b, 2 * q)]), solution.powers()


def lowered(models: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The models (b, 2, q) of y - shifts."""
    models = models.copy()
    models[:, 0, -1], models[:, 1, -1] = doubled.add(tuple(models[..., -1].T), (-shifts, 0.0))
    return models


class Design:
    """The rows of a block of members, with y in the last column."""

    def __init__(self, table: Table, intercept: bool, kernels: Kernels) -> None:
        self.table, self.intercept, self.kernels = table, intercept, kernels
        self.numbers = np.arange(math.prod(table.batch))  # of its members, within the block
        self.width = table.p
        self.means = np.empty((len(self.numbers), 1, table.p))  # known once the rows are summed

    def members(self, chosen: np.ndarray) -> Self:
        """The flagged members."""
        if chosen.all():
            return self
        part = object.__new__(type(self))
        index: Any = np.nonzero(chosen.reshape(self.table.batch))
        vars(part).update(vars(self), table=self.table.members(index), numbers=self.numbers[chosen])
        return part

    def sample(self, step: int) -> "Design | None":
        """Of every so many rows of a single member, if the design can be guided by them."""
        if len(self.numbers) != 1:
            return None
        table = self.table._mapped(lambda array: array[..., step // 2 :: step, :])
        return Design(table, self.intercept, select(0))  # too little work to compile for

    def sums(self, factored: bool) -> Sums:
        sums = (not factored and self.plain_sums()) or self.careful_sums(factored)
        self.means[self.numbers] = sums.means[:, :, 0]
        return sums

    def careful_sums(self, factored: bool) -> Sums:
        return read_block(self.table, self.kernels, factored)

    def plain_sums(self, mixes: np.ndarray | None = None) -> Sums | None:
        """The products of a single member whose values need no care."""
        fits = len(self.numbers) == 1 < self.width <= _WIDEST
        table = self.products(None, mixes) if fits else None
        return as_sums(table) if table is not None and sound_columns(table).all() else None

    def products(self, targets: Column | None, mixes: np.ndarray | None = None) -> Any:
        """Of a single member with its y, or with targets (k, n). None if integers were rounded."""
        table, p = self.table, self.width - 1

        def read(rows: slice) -> Rows:
            x, y, weights = self.read(rows)
            ys = y if targets is None else targets.map(lambda array: array[:, rows]).reals()
            return x[0], ys, None if weights is None else weights[0]

        shape = table.n, p, 1 if targets is None else len(targets.values)
        converted = not self.is_in_place() or not (targets is None or targets.is_real)
        found = products_of(read, shape, self.kernels, converted, self.span(), mixes)
        if table.long_integers() is None:
            return found
        means = np.append(found[MEAN, : table.p - 1], np.fmax.reduce(np.abs(found[MEAN, p:])))
        return found if table.needs_anchor(means) is None else None

    def is_in_place(self) -> bool:
        """Whether reading takes at most a few bytes per row."""
        table = self.table
        plain = all(part.is_real and part.masked is None for part in table.parts)
        return plain and table.is_direct and table.nan_policy != "omit"

    def read(self, rows: slice) -> Rows:
        """x, y and the weights of all members, as the kernels take them."""
        chunk = unchecked(self.table, rows)
        return *regressors_and_y(chunk), chunk.weights

    def span(self) -> np.ndarray | None:
        """The interval of a single polynomial."""
        return None

    def precisions(self) -> Any:
        return precisions_of(self.table)[:-1]

    def refuse(self, solution: Solution, dependent: np.ndarray) -> NoReturn:
        refuse_collinear(solution, dependent, self.intercept, self.table.names)

    def finish(self, solution: Solution, models: np.ndarray | None = None) -> Any:
        """Make the COEF and VARIANCE rows final; flag the members that need refined `models`."""
        return False

    def finish_shared(self, solution: Solution, means: np.ndarray, records: np.ndarray) -> Any:
        """The same for records (length, k), filled up to COEF, of y's with means (2, k)."""
        q = self.width
        rest = records[TERMS + q :].reshape(3, q, -1)
        rest[0] = solution.steps[0, VARIANCE, np.arange(-1, q - 1), None]
        rest[1:, :-1], rest[1:, -1] = solution.means[0, 0, :, :-1, None], means
        return False

    def records(self, solution: Solution) -> tuple[np.ndarray, np.ndarray | None]:
        return records_of(solution)

    def centres(self, solution: Solution) -> Any:
        """(b, 2, p): the point that a model's columns are counted from, and their means from it."""
        return np.ascontiguousarray(solution.scaled_means[:, 0, :, :-1])

    def residual_sums(self, solution: Solution, models: np.ndarray) -> Doubled:
        """The kernel's sums over all rows."""
        table, exponents = self.table, solution.exponents
        centres = self.centres(solution)[:, 0]
        if (anchors := self.anchors()) is not None:
            shifts = (anchors if exponents is None else np.ldexp(anchors, -exponents))[:, 0]
            centres, models = centres - shifts[:, :-1], lowered(models, shifts[:, -1])

        def task(rows: slice) -> Doubled:
            chunk = table.read(rows)
            x, y = regressors_and_y(chunk if anchors is None else table.values(rows, anchors))
            if exponents is not None:
                x = np.ldexp(x, -exponents[..., :-1], dtype=np.float64)
                y = np.ldexp(y, -exponents[..., -1], dtype=np.float64)
            return self.kernel_sums(x, y, chunk.weights, centres, None, models, solution.halves)

        return self.over_rows(task, doubled.add)

    def anchors(self) -> Any:
        """(b, 1, q): what must come off integers before they become floats, if anything."""
        if (long := self.table.long_integers()) is None:
            return None
        means = self.means[self.numbers]
        anchors = np.where(long & (np.abs(means) >= EXACT_INTEGERS / 2), means, 0)
        return anchors if anchors.any() else None

    def over_rows(
        self, task: Callable[[slice], Value], merge: Callable[[Value, Value], Value], most: int = 0
    ) -> Value:
        """Merge task(rows) over all rows. Only a single member is long enough to share out."""
        n = self.table.n
        longest = n if len(self.numbers) > 1 else most or max(_TASK // (self.width + 4), 256)
        return parallel_fold(task, split(n, longest, 8), merge)

    def kernel_sums(
        self, x: Any, y: Any, weights: Any, centres: Any, scales: Any, models: Any, halves: Any
    ) -> Doubled:
        b, _, q = models.shape
        sums, scratch = np.empty((b, 2, q + 1)), residual_scratch(q)
        centres, models = np.ascontiguousarray(centres), np.ascontiguousarray(models)
        if halves is not None and weights is not None:
            weights = np.ldexp(weights, -2 * halves)
        self.kernels.sum_residuals(x, y, weights, centres, scales, models, sums, scratch)
        return sums[:, 0], sums[:, 1]


class SlabDesign(Design):
    """A long frame that lies in pieces, read one slab of rows at a time in every pass."""

    def __init__(
        self,
        head: Table,
        intercept: bool,
        kernels: Kernels,
        read: Callable[[slice], Table],
        slabs: list[slice],
    ) -> None:
        super().__init__(head, intercept, kernels)
        self._read, self._slabs = read, slabs

    def sample(self, step: int) -> None:
        return None

    def _parts(self) -> Iterator[Design]:
        for rows in self._slabs:
            part = Design(self._read(rows), self.intercept, self.kernels)
            part.means[...] = self.means
            yield part

    def sums(self, factored: bool) -> Sums:
        sums = reduce(merged, (part.sums(factored) for part in self._parts()))
        self.means[...] = sums.means[:, :, 0]
        return sums

    def residual_sums(self, solution: Solution, models: np.ndarray) -> Doubled:
        return reduce(doubled.add, (part.residual_sums(solution, models) for part in self._parts()))


def refuse_collinear(
    solution: Solution, dependent: np.ndarray, intercept: bool, names: Any
) -> NoReturn:
    """Raise the error that names the first dependent column, and those that it depends on."""
    assert solution.inverses is not None
    j, p, n = int(dependent.argmax()), len(dependent), solution.counts.item()
    if n < p + intercept:
        raise ValueError(
            f"X has {n:g} usable rows, but {p} columns{' and an intercept' * intercept} need at "
            f"least {p + intercept}: add rows or drop columns"
        )
    terms = np.abs(solution.inverses[0, j, : j + 1]) * np.sqrt(solution.squares[0, : j + 1])
    if not terms[j]:
        fault = "constant, like the intercept" if intercept else "all zeros"
        remedy = "drop it" + ", or pass intercept=False" * intercept
        raise ValueError(f"X is collinear: column {names[j]!r} is {fault}: {remedy}")
    others = [repr(names[i]) for i in range(j) if terms[i] > 2.0**-18 * terms[j]]
    raise ValueError(
        f"X is collinear: column {names[j]!r} is a linear combination of "
        f"column{'s' * (len(others) > 1)} {', '.join(others)}"
        f"{' (up to a constant)' * intercept}: drop one of them"
    )
