"""Choose the way of each member of a batch, and gather the records of their fits."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from fastfit.backends import Kernels, parallel_map, select
from fastfit.inputs.columns import KERNEL_TYPES
from fastfit.inputs.rows import Table
from fastfit.kernels.constants import TERMS, USED, fit_length, record_length
from fastfit.regression.multiple.designs import Design, regressors_and_y, unchecked
from fastfit.regression.multiple.refining import fit_design
from fastfit.regression.multiple.sharing import fit_sharing, groups_sharing_x
from fastfit.regression.multiple.solving import LARGEST_FOR_KERNEL
from fastfit.states.scatter_reading import kernels_for, map_blocks

Fit = TypeVar("Fit")

_FLOAT = np.dtype(np.float64)
SMALL = 1 << 18  # values of a fit that is done in one kernel call


def fit_small(kind: type[Fit], X: Any, y: Any, weights: Any, degree: int) -> Fit | None:
    """Fit one member X (1, n, p) of plain arrays without any planning; None if it needs care."""
    _, n, p = X.shape
    q = (degree or p) + 1
    if not (type(y) is np.ndarray and y.shape == (n,) and 1 < q <= n <= SMALL // q):
        return None
    if not (X.dtype in KERNEL_TYPES and y.dtype in KERNEL_TYPES and q <= LARGEST_FOR_KERNEL):
        return None
    if weights is not None:
        if not (type(weights) is np.ndarray and weights.shape == (n,) and weights.dtype == _FLOAT):
            return None
        if not weights.flags.aligned:
            return None
        weights = weights[None]
    if not (X.flags.aligned and y.flags.aligned):
        return None
    shape, scratch, coef = _layout(q, degree)
    record = np.empty(shape)
    if select(n * q).fit_members(X, y[None], weights, degree, record, np.empty(scratch)):
        return None
    record.setflags(False)  # type: ignore[call-arg]  # write=False, in half the time
    fit = object.__new__(kind)
    fields = fit.__dict__
    fields["_records"], fields["_q"], fields["coef"] = record, q, record[coef]
    return fit


@cache
def _layout(q: int, degree: int) -> tuple[Any, int, Any]:
    """The shape of a single record, the length of its scratch, and the place of `coef`."""
    coef = 0, slice(TERMS + (not degree), TERMS + q)
    return (1, record_length(q, degree)), fit_length(q, 1), coef


class Batch:
    """The fits of a table's members, made block by block in any thread.

    One X with many y's is summed once. Short members are fitted in one kernel. What those two
    decline, and all else, takes the passes of `fit_design`.
    """

    def __init__(
        self, table: Table, degree: int | None, design_of: Callable[[Table, Kernels], Design]
    ) -> None:
        self._table, self._degree, self._design_of = table, degree, design_of
        self._q = table.p if degree is None else degree + 1
        self._kernels = kernels_for(table._replace(p=self._q))
        self._groups = groups_sharing_x(table, self._q)
        b, length = math.prod(table.batch), record_length(self._q, degree is not None)
        self.records = np.empty((length, b | 8)).T[:b]  # field by field, off the same cache sets
        self._scaled: list[tuple[Any, np.ndarray]] = []

    def fitted(self, intercept: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The records, and the powers of 2 that are their units, if there are any."""
        table, q = self._table, self._q
        self._in_kernel = intercept and 1 < q <= min(LARGEST_FOR_KERNEL, SMALL // (table.n or 1))
        self._in_kernel &= table.parts[0].values.dtype.kind not in "mM"
        if self._groups:
            self._fit_shared()
        else:
            self._fit(table, np.arange(len(self.records)))
        if not self._scaled:
            return self.records, None
        powers = np.zeros((len(self.records), q + 1), np.int32)
        for members, own in self._scaled:
            powers[members] = own
        return self.records, powers

    def _left_by_sharing(self) -> np.ndarray:
        """Fit the members that can share X's products, and flag the others."""
        table, left = self._table, np.empty(self._table.batch, bool)
        first = table.members((slice(1),))._replace(nan_policy="propagate")

        def task(members: slice) -> None:
            targets = table.parts[-1].map(lambda array: array[members, :, 0])
            left[members] = fit_sharing(design, targets, self.records[members].T)

        try:
            design = self._design_of(first, self._kernels)
            if table.n < 4096:
                parallel_map(task, self._groups)
            else:  # a long group shares out its rows instead
                for members in self._groups:
                    task(members)
        except ValueError:  # a bad weight, which each member refuses or omits by its own policy
            left[...] = True
        return left

    def _fit_shared(self) -> None:
        table, left = self._table, self._left_by_sharing()
        numbers = np.flatnonzero(left)
        if 2 * len(numbers) > len(left):
            self._fit(table, np.arange(len(left)))
            return
        most = 16 * SMALL // (table.n * table.p) // 2  # picking members copies them
        for start in range(0, len(numbers), most or 1):
            some = numbers[start : start + (most or 1)]
            index: Any = some if most else slice(some[0], some[0] + 1)
            self._fit(table.members((index,)), some)

    def _fit(self, table: Table, numbers: np.ndarray) -> None:
        # What one way has declined goes to the backend of small calls: no more waits for Numba.
        first = select(0) if self._groups else self._kernels
        second = select(0) if self._in_kernel else first

        def task(block: Table, members: slice) -> None:
            block, own = block._replace(p=table.p), numbers[members]
            if self._in_kernel and len(own):
                left = self._fit_in_kernel(block, own, first)
                if not left.any():
                    return
                if not left.all():
                    block, own = block.members(np.nonzero(left.reshape(block.batch))), own[left]  # type: ignore[arg-type]
            design = self._design_of(block, second)
            self.records[own], powers = design.records(fit_design(design, not self._table.batch))
            if powers is not None:
                self._scaled.append((own, powers))

        map_blocks(table._replace(p=self._q), task)

    def _fit_in_kernel(self, block: Table, own: np.ndarray, kernels: Kernels) -> Any:
        """Flag the members that are left to do."""
        chunk, q, degree = unchecked(block, slice(0, block.n)), self._q, self._degree or 0
        in_place = not self._groups  # then the numbers are consecutive
        records = (
            self.records[own[0] : own[-1] + 1]
            if in_place
            else np.empty((len(own), self.records.shape[1]))
        )
        scratch = np.empty(fit_length(q, min(len(own), 8)))
        kernels.fit_members(*regressors_and_y(chunk), chunk.weights, degree, records, scratch)
        if not in_place:
            self.records[own] = records
        means = records[:, TERMS + 2 * q :]
        rounded = block.needs_anchor(means[:, q : q - 2 : -1] if degree else means[:, :q])
        return np.isnan(records[:, USED]) | (rounded is not None)
