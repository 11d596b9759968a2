"""Scatter: the state of a stream of rows."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from fastfit.inputs.checks import NAN_POLICIES, check_choice, real_number
from fastfit.inputs.labels import pack_labels, unpack_labels
from fastfit.inputs.rows import Names, Table, positions
from fastfit.inputs.tables import as_table, frame_slabs
from fastfit.states.archive import FilePath, write_state
from fastfit.states.scatter_reading import read_sums
from fastfit.states.scatter_shortcut import extended
from fastfit.states.scatter_sums import (
    STREAM_RESOLUTION,
    Sums,
    as_counts,
    diagonals,
    merged,
    quietly,
    resolves,
    scaled,
    triangular,
)

_NOTHING = Sums(np.zeros((1, 1)), np.zeros((1, 1)), np.zeros((1, 1, 2, 0)), np.zeros((1, 1, 0, 0)))


class Contents(NamedTuple):
    """Sums that resolve their data, with the shape of their batch and their columns' names."""

    sums: Sums
    batch: tuple[int, ...] = ()
    names: Names = None

    @property
    def p(self) -> int:
        return int(self.sums.means.shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch axes, and then the groups if there are any."""
        return self.batch if self.sums.groups is None else (*self.batch, len(self.sums.groups))

    def by_member(self) -> Sums:
        """Each group as a member of its own, in the flat order of `shape`."""
        arrays: list[Any] = [
            None if a is None else a.reshape(math.prod(self.shape), 1, *a.shape[2:])
            for a in self.sums[:5]
        ]
        return Sums(*arrays)._replace(factored=self.sums.factored)


class Scatter:
    """Means and centred sums of products of the columns of X, for a batch or by group.

    `update` adds a chunk of rows, and `a + b` merges two states. `pca`, `lda` (for a state updated
    with `by`) and `ols` take a state in place of the data.

    `label` may be set to the name of the column that `by` came from. It is saved with the state,
    and two states that both have one merge only if they are equal.
    """

    label: str | None = None

    def __init__(self, *, nan_policy: str = "raise") -> None:
        check_choice(nan_policy, "nan_policy", NAN_POLICIES)
        self.nan_policy = nan_policy
        self._contents = Contents(_NOTHING)

    def update(
        self, X: Any, *, weights: Any = None, frequencies: Any = None, by: Any = None
    ) -> Self:
        """Add rows (..., n, p), and return this state. After an error the state is as it was.

        `weights` are precisions, `frequencies` count rows, and `by` labels them.
        """
        if weights is None and frequencies is None and by is None and self._extend(X):
            return self
        given = {"weights": weights, "frequencies": frequencies, "by": by}
        if slabs := frame_slabs(X, *given.values()):
            return self._update_by_slabs(X, slabs, given)
        return self._update(as_table(X, nan_policy=self.nan_policy, **given))

    def _extend(self, X: Any) -> bool:
        """Add the rows of a small array, if nothing about them needs care."""
        sums, batch, names = self._contents
        if batch or (more := extended(sums, X)) is None:
            return False
        self._contents = Contents(more, batch, names)
        return True

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _update_by_slabs(
        self, X: Any, slabs: list[slice], given: dict[str, Any], pooled: bool = False
    ) -> Self:
        from fastfit.inputs.slabs import rows_of

        trial = copy.copy(self)
        for rows in slabs:
            own = {name: rows_of(column, rows) for name, column in given.items()}
            table = as_table(rows_of(X, rows), nan_policy=self.nan_policy, **own)
            trial._update(table._replace(first_row=rows.start), pooled)
        self._contents = trial._contents
        return self

    def _update(self, table: Table, pooled: bool = False) -> Self:
        if self._contents.p:
            table = table.matched(self._contents.names, self._contents.p)

        def read(factored: bool) -> Sums:
            return read_sums(table, factored=factored, pooled=pooled)

        self._absorb(read, table.batch, table.names, table.labels is not None)
        return self

    @quietly
    def _absorb(
        self, read: Callable[[bool], Sums], batch: tuple[int, ...], names: Names, grouped: bool
    ) -> None:
        """Add what read(factored) gives: as products if the total resolves, else as factors."""
        held = self._contents
        if held.p and (held.batch, held.sums.groups is not None) != (batch, grouped):
            raise ValueError(
                f"cannot merge {_describe(batch, grouped)} into a state of "
                f"{_describe(held.batch, held.sums.groups is not None)}: "
                "every chunk needs the same batch shape, and by= in all or in none"
            )
        sums = merged(held.sums.as_products(), read(False)) if held.p else read(False)
        if not resolves(sums.matrices, STREAM_RESOLUTION):
            sums = merged(held.sums.as_factors(), read(True)) if held.p else read(True)
        self._contents = Contents(sums, batch, held.names or names)

    def __add__(self, other: "Scatter") -> "Scatter":
        if not isinstance(other, Scatter):
            return NotImplemented
        if self.label and other.label and self.label != other.label:
            raise ValueError(f"cannot merge states labelled by {self.label!r} and {other.label!r}")
        ours, theirs = self._contents, other._contents
        both = copy.copy(other if theirs.p and not ours.p else self)
        both.label = self.label or other.label
        if not ours.p or not theirs.p:
            return both
        sums = theirs.sums
        if ours.names and theirs.names and ours.names != theirs.names:
            sums = _reordered(sums, positions(theirs.names, ours.names, "the second state"))
        if ours.p != theirs.p:
            raise ValueError(f"cannot merge states of {ours.p} and {theirs.p} columns")

        def read(factored: bool) -> Sums:
            return sums.as_factors() if factored else sums.as_products()

        both._absorb(read, theirs.batch, theirs.names, sums.groups is not None)
        return both

    def __radd__(self, zero: int) -> "Scatter":
        """So that sum(states) works."""
        return copy.copy(self) if isinstance(zero, int) and zero == 0 else NotImplemented

    def ungrouped(self) -> "Scatter":
        """A new state of the same rows, without their labels."""
        whole, (sums, batch, names) = Scatter(nan_policy=self.nan_policy), self._contents
        if sums.groups is None or len(sums.groups):
            whole._contents = Contents(
                sums.ungrouped() if self.groups is not None else sums, batch, names
            )
        return whole

    @property
    def columns(self) -> Names:
        """The columns' names, if the state has seen a frame."""
        return self._contents.names

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, if the state was updated with `by`."""
        groups = self._contents.sums.groups
        return None if groups is None else groups.copy()

    def _shaped(self, array: np.ndarray) -> Any:
        return array.reshape(self._contents.shape + array.shape[2:]).copy()[()]

    @property
    def n(self) -> Any:
        """The number of rows, each as often as its frequency says; whole unless those are not."""
        return as_counts(self._shaped(self._contents.sums.counts))

    @property
    def weight(self) -> Any:
        """The sum of weight times frequency."""
        return self._shaped(self._contents.sums.weights)

    @property
    def mean(self) -> Any:
        """The weighted means, in the last axis."""
        sums = self._contents.sums
        return self._shaped(np.where(sums.weights[..., None] > 0, sums.means.sum(axis=2), np.nan))

    @property
    def matrix(self) -> Any:
        """The weighted, centred sums of products, in the last two axes."""
        return self._divided(1.0)

    def cov(self, ddof: float = 1) -> Any:
        """The covariance matrix: `matrix` / (n - ddof), with the weights scaled to a mean of 1."""
        with np.errstate(all="ignore"):
            divisors = self._contents.by_member().divisors(real_number(ddof, "ddof"))
        return self._divided(divisors.reshape(*self._contents.sums.counts.shape, 1, 1))

    @quietly
    def _divided(self, divisors: Any) -> Any:
        sums = self._contents.sums.as_products()
        if sums.exponents is None:
            return self._shaped(sums.matrices / divisors)
        fractions, powers = np.frexp(divisors)
        halves = np.reshape(powers // 2, np.shape(powers)[:-1] or 1)
        divided = sums.matrices / np.ldexp(fractions, powers % 2)
        return self._shaped(scaled(divided, sums.exponents - halves))

    @quietly
    def corr(self) -> Any:
        """The correlation matrix; NaN for a column that is constant."""
        matrices = self._contents.sums.as_products().matrices
        lengths = np.sqrt(diagonals(matrices))
        shares = np.clip(matrices / (lengths[..., None] * lengths[..., None, :]), -1, 1)
        diagonals(shares)[lengths > 0] = 1
        return self._shaped(shares)

    def __repr__(self) -> str:
        held = self._contents
        if not held.p:
            return "<Scatter: empty>"
        batch = f", a batch of shape {held.batch}" if held.batch else ""
        groups = "" if held.sums.groups is None else f", {len(held.sums.groups)} groups"
        return f"<Scatter: {self.n.sum()} rows of {held.p} columns{batch}{groups}>"

    def save(self, path: FilePath) -> None:
        """Write the state to `path`, whole or not at all. `fastfit.load` reads it."""
        sums, batch, names = self._contents
        arrays = {name: getattr(sums, name) for name in Sums._fields[:6]}
        arrays |= {"nan_policy": self.nan_policy, "batch": np.array(batch, np.int64)}
        arrays["label"] = self.label
        if sums.groups is not None:
            arrays |= pack_labels(sums.groups, "groups")
        if names is not None:
            arrays |= pack_labels(np.array(names, object), "columns")
        write_state(path, "Scatter", arrays)

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Scatter":
        counts, weights, means, matrices = (
            arrays[name].astype(np.float64, casting="equiv") for name in Sums._fields[:4]
        )
        exponents = arrays.get("exponents")
        if exponents is not None:
            exponents = exponents.astype(np.int32, casting="equiv")
        groups, columns = unpack_labels(arrays, "groups"), unpack_labels(arrays, "columns")
        batch = tuple(arrays["batch"].astype(np.int64, casting="equiv").tolist())
        sums = Sums(counts, weights, means, matrices, exponents, bool(arrays["factored"]), groups)
        b, g, p = math.prod(batch), 1 if groups is None else len(groups), sum(means.shape[-1:])
        shapes = [
            *zip(sums[:5], [(b, g), (b, g), (b, g, 2, p), (b, g, p, p), (b, g, p)], strict=True),
            (groups, (g,)),
            (columns, (p,)),
        ]
        if min(batch, default=0) < 0 or any(a is not None and a.shape != s for a, s in shapes):
            raise ValueError("its arrays do not fit together")
        if not (sums.factored or resolves(matrices, 0.0)):
            raise ValueError("its matrices are not sums of products")
        state = cls(nan_policy=str(arrays["nan_policy"]))
        state.label = str(arrays["label"]) if "label" in arrays else None
        state._contents = Contents(
            sums, batch, None if columns is None else tuple(columns.tolist())
        )
        return state


def _reordered(sums: Sums, places: np.ndarray) -> Sums:
    """With the columns at `places`."""
    matrices = sums.matrices[..., places]
    matrices = triangular(matrices) if sums.factored else matrices[..., places, :]
    exponents = None if sums.exponents is None else sums.exponents[..., places]
    return sums._replace(means=sums.means[..., places], matrices=matrices, exponents=exponents)


def _describe(batch: tuple[int, ...], grouped: bool) -> str:
    return ("grouped rows" if grouped else "rows") + (
        f" in a batch of shape {batch}" if batch else ""
    )
