"""Scatter: the state of a stream of rows."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fastfit.inputs.arguments import table_source
from fastfit.inputs.checks import NAN_POLICIES, check_choice, real_number
from fastfit.inputs.labels import Zones, common_zones, pack_labels, unpack_labels
from fastfit.inputs.source import Names, Source, positions
from fastfit.pickles import versioned
from fastfit.states.archive import FilePath, write_state
from fastfit.states.scatter_matrices import STREAM_RESOLUTION, check_size, resolves
from fastfit.states.scatter_pass import (
    accumulate,
    centred_rows,
    gaps,
    is_wide,
    refuse_gaps,
    second_pass,
)
from fastfit.states.scatter_state import ScatterState, as_counts, merge, quietly
from fastfit.typing import Count, Data, Field, Floats, NanPolicy

_NOTHING = ScatterState(
    np.zeros((1, 1)), np.zeros((1, 1)), np.zeros((1, 1, 2, 0)), np.zeros((1, 1, 0, 0))
)


@versioned
class Contents(NamedTuple):
    """A state that resolves its data, with the shape of its batch and the names of its columns."""

    state: ScatterState
    batch: tuple[int, ...] = ()
    names: Names = None
    gaps: frozenset[str] = frozenset()  # while every row has been omitted: the columns to blame

    @property
    def p(self) -> int:
        return self.state.p

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch axes, and then the groups if there are any."""
        return self.batch if self.state.groups is None else (*self.batch, len(self.state.groups))

    def by_member(self) -> ScatterState:
        """Each group as a member of its own, in the flat order of `shape`, to be finalized."""
        refuse_gaps(self.gaps)
        flat = self.state.map(lambda a: a.reshape(math.prod(self.shape), 1, *a.shape[2:]))
        return flat._replace(groups=None)


@versioned
class Scatter:
    """Means and centred sums of products of the columns of X, for a batch or by group.

    `update` adds a chunk of rows, and `a + b` merges two states. `pca`, `lda` (for a state updated
    with `by`) and `ols` take a state in place of the data.

    `label` may be set to the name of the column that `by` came from. It is saved with the state,
    and two states that both have one merge only if they are equal.

    Examples
    --------
    >>> import fastfit as ff
    >>> state = ff.Scatter().update([[0, 0], [3, 4]]).update([[6, 8]])
    >>> print(state.n, ff.pca(state, 1).components.round(3))
    3 [[0.6 0.8]]
    """

    label: str | None = None
    _zones: Zones = ()

    def __init__(self, *, nan_policy: NanPolicy = "raise") -> None:
        check_choice(nan_policy, "nan_policy", NAN_POLICIES)
        self.nan_policy = nan_policy
        self._contents = Contents(_NOTHING)

    def update(
        self,
        X: Data,
        *,
        weights: Data | None = None,
        frequencies: Data | None = None,
        by: Data | None = None,
    ) -> Self:
        """Add rows (..., n, p), and return this state. After an error the state is as it was.

        `weights` are precisions, `frequencies` count rows, and `by` labels them.
        """
        return self._update(
            table_source(
                X, weights=weights, frequencies=frequencies, by=by, nan_policy=self.nan_policy
            )
        )

    def _update(self, source: Source, pooled: bool = False) -> Self:
        """If `pooled`, the groups share one matrix, which is all that `lda` needs."""
        held = self._contents
        source = source.matched(held.names, held.p) if held.p else source
        if wide := is_wide(source, held.state.matrices.shape[-2]):  # it grows to p by p values
            groups = source.labels.estimate() if source.labels and not pooled else 1
            check_size(math.prod(source.batch), groups, source.p)

        first = centred_rows(source, pooled) if wide else accumulate(source, pooled=pooled)
        if source.nan_policy == "omit" and np.isnan(first.means).any():
            source.refuse_nonfinite()  # infinity would spoil the stream for good
        zones = source.labels.zones if source.labels and first.counts.size else ()
        zones = common_zones(self._zones, zones)
        state = self._merged(
            first, lambda: first if wide else second_pass(source, first), wide, source.batch
        )
        blamed = frozenset[str]() if state.counts.any() else held.gaps | gaps(source)
        self._contents = Contents(state, source.batch, held.names or source.names, blamed)
        self._zones = zones
        return self

    def _merged(
        self, more: ScatterState, factors: Callable[[], ScatterState], wide: bool,
        batch: tuple[int, ...],
    ) -> ScatterState:  # fmt: skip
        """Its state with `more`: as products if those resolve the total, else with its factors().

        The products of `wide` data never do.
        """
        held, own, grouped = self._contents, self._contents.state, more.groups is not None
        if held.p and (held.batch, own.groups is not None) != (batch, grouped):
            raise ValueError(
                f"cannot merge {_describe(batch, grouped)} into a state of "
                f"{_describe(held.batch, own.groups is not None)}: "
                "every chunk needs the same batch shape, and by= in all or in none"
            )
        if not wide:
            state = merge(own.as_products(), more.as_products()) if held.p else more
            if resolves(state.matrices, STREAM_RESOLUTION):
                return state
        return merge(own.as_factors(short=True), factors()) if held.p else factors()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __add__(self, other: "Scatter") -> "Scatter":
        if not isinstance(other, Scatter):
            return NotImplemented
        if self.label and other.label and self.label != other.label:
            raise ValueError(f"cannot merge states labelled by {self.label!r} and {other.label!r}")
        ours, theirs = self._contents, other._contents
        both = copy.copy(other if theirs.p and not ours.p else self)
        both.label = self.label or other.label
        both._zones = common_zones(self._zones, other._zones)
        if not ours.p or not theirs.p:
            return both
        added = theirs.state
        if ours.names and theirs.names and ours.names != theirs.names:
            added = added.with_columns(positions(theirs.names, ours.names, "the second state"))
        if ours.p != theirs.p:
            raise ValueError(f"cannot merge states of {ours.p} and {theirs.p} columns")
        wide = ours.state.matrices.shape[-2] + added.matrices.shape[-2] < ours.p
        state = self._merged(added, lambda: added.as_factors(short=True), wide, theirs.batch)
        blamed = frozenset[str]() if state.counts.any() else ours.gaps | theirs.gaps
        both._contents = Contents(state, ours.batch, ours.names or theirs.names, blamed)
        return both

    def __radd__(self, zero: int) -> "Scatter":
        """So that sum(states) works."""
        return copy.copy(self) if isinstance(zero, int) and zero == 0 else NotImplemented

    def _some_groups(self, chosen: np.ndarray, labels: np.ndarray) -> Self:
        """A new state of some of its groups, under other sorted labels."""
        some, state = copy.copy(self), self._contents.state.picked(groups=chosen)
        some._contents = self._contents._replace(state=state._replace(groups=labels))
        some._zones = ()
        return some

    def ungrouped(self) -> "Scatter":
        """A new state of the same rows, without their labels."""
        whole, held = Scatter(nan_policy=self.nan_policy), self._contents
        if held.state.groups is None:
            whole._contents = held
        elif len(held.state.groups):
            factors = held.state.as_factors(short=True)  # products may not resolve the total
            whole._contents = held._replace(state=factors.ungrouped())
        else:
            whole._contents = Contents(_NOTHING, gaps=held.gaps)
        return whole

    @property
    def columns(self) -> Names:
        """The columns' names, if the state has seen a frame."""
        return self._contents.names

    @property
    def groups(self) -> np.ndarray | None:
        """The sorted labels, if the state was updated with `by`."""
        groups = self._contents.state.groups
        return None if groups is None else groups.copy()

    def _shaped(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(self._contents.shape + array.shape[2:])

    @property
    def n(self) -> Count | Field:
        """The number of rows, each as often as its frequency says; whole unless those are not."""
        return as_counts(self._shaped(self._contents.state.counts.copy()))[()]

    @property
    def weight(self) -> Field:
        """The sum of weight times frequency."""
        return self._shaped(self._contents.state.weights.copy())[()]

    @property
    def mean(self) -> Floats:
        """The weighted means, in the last axis."""
        state = self._contents.state
        return self._shaped(np.where(state.weights[..., None] > 0, state.means.sum(axis=2), np.nan))

    @property
    @quietly
    def matrix(self) -> Floats:
        """The weighted, centred sums of products, in the last two axes."""
        return self._shaped(self._contents.state.covariances(np.ones((1, 1))))

    @quietly
    def cov(self, ddof: float = 1) -> Floats:
        """The covariance matrix: `matrix` / (n - ddof), with the weights scaled to a mean of 1."""
        state = self._contents.by_member()
        return self._shaped(state.covariances(state.divisors(real_number(ddof, "ddof"))[:, None]))

    @quietly
    def corr(self) -> Floats:
        """The correlation matrix; NaN for a column that is constant."""
        return self._shaped(self._contents.by_member().correlations())

    def __repr__(self) -> str:
        held = self._contents
        if not held.p:
            return "<Scatter: empty>"
        batch = f", a batch of shape {held.batch}" if held.batch else ""
        groups = "" if held.state.groups is None else f", {len(held.state.groups)} groups"
        return f"<Scatter: {self.n.sum()} rows of {held.p} columns{batch}{groups}>"

    def save(self, path: FilePath) -> None:
        """Write the state to `path`, whole or not at all. `fastfit.load` reads it."""
        state, batch, names, _ = self._contents
        state = state.as_factors() if state.factored else state
        arrays = {name: getattr(state, name) for name in ScatterState._fields[:6]}
        arrays |= {"nan_policy": self.nan_policy, "batch": np.array(batch, np.int64)}
        arrays |= {"label": self.label, "zones": self._zones or None}
        if state.groups is not None:
            arrays |= pack_labels(state.groups, "groups")
        if names is not None:
            arrays |= pack_labels(np.array(names, object), "columns")
        write_state(path, "Scatter", arrays)

    @classmethod
    def _from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Scatter":
        counts, weights, means, matrices = (
            arrays[name].astype(np.float64, casting="equiv") for name in ScatterState._fields[:4]
        )
        exponents, factored = arrays.get("exponents"), bool(arrays["factored"])
        if exponents is not None:
            exponents = exponents.astype(np.int32, casting="equiv")
        groups, columns = unpack_labels(arrays, "groups"), unpack_labels(arrays, "columns")
        batch = tuple(arrays["batch"].astype(np.int64, casting="equiv").tolist())
        state = ScatterState(counts, weights, means, matrices, exponents, factored, groups)
        b, g, p = math.prod(batch), 1 if groups is None else len(groups), sum(means.shape[-1:])
        shapes = [(b, g), (b, g), (b, g, 2, p), (b, g, p, p), (b, g, p), (g,), (p,)]
        found = zip((*state[:5], groups, columns), shapes, strict=True)
        if min(batch, default=0) < 0 or any(a is not None and a.shape != s for a, s in found):
            raise ValueError("its arrays do not fit together")
        if not (factored or resolves(matrices, 0.0)):
            raise ValueError("its matrices are not sums of products")
        loaded = cls(nan_policy=arrays["nan_policy"].item())
        loaded.label = str(arrays["label"]) if "label" in arrays else None
        loaded._zones = tuple(map(bool, arrays.get("zones", ())))
        loaded._contents = Contents(
            state, batch, None if columns is None else tuple(columns.tolist())
        )
        return loaded


def _describe(batch: tuple[int, ...], grouped: bool) -> str:
    return ("grouped rows" if grouped else "rows") + (
        f" in a batch of shape {batch}" if batch else ""
    )
