"""ScatterState: the means and scatter matrices of rows, how they merge, and what they give."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.double_double import two_sum
from fastfit.inputs.labels import join_labels
from fastfit.pickles import versioned
from fastfit.states.scale import unscaled
from fastfit.states.scatter_matrices import (
    added,
    check_size,
    diagonals,
    factors_of,
    rescaled,
    squared_lengths,
    triangular,
)
from fastfit.typing import Exponents, Floats

_HEADROOM = np.int32(516)  # bits that keep a gap between means, times the root of a weight, finite
_ROUNDED_COUNT = 2.0**-20  # of a row: a sum of frequencies may be off by so much

quietly = np.errstate(all="ignore")


@versioned
class ScatterState(NamedTuple):
    """b members with g groups each, and p columns. The arrays are never changed in place.

    The scatter matrix is D S D, where D = diag(2**exponents), and S is `matrices` or, if
    `factored`, F'F for the F in `matrices`. F is upper triangular, or short: the state of wide
    data holds its centred rows, as long as they are fewer than p.
    """

    counts: Floats  # (b, g): rows, each as often as its frequency says
    weights: Floats  # (b, g)
    means: Floats  # (b, g, 2, p): the sum of a high and a low part; 0 without rows
    matrices: Floats  # (b, g, p or fewer, p), or (b, 1, p or fewer, p) if pooled
    exponents: Exponents | None = None  # (b, g or 1, p); None for zeros
    factored: bool = False
    groups: np.ndarray | None = None  # sorted labels; None for one group of all rows
    pooled: bool = False  # one matrix, the scatter within all groups

    @property
    def p(self) -> int:
        return int(self.means.shape[-1])

    @property
    def is_short(self) -> bool:
        return bool(self.matrices.shape[-2] < self.p)

    def covariances(self, divisors: Floats) -> Floats:
        """The scatter matrices over `divisors` (b, g or 1), in the units of the data."""
        matrices, divisors = self.as_products().matrices, divisors[..., None, None]
        if self.exponents is None:
            return np.divide(matrices, divisors, out=matrices if self.factored else None)
        fractions, powers = np.frexp(divisors)  # the quotient in this scale may be out of range
        tame = matrices / np.ldexp(fractions, powers % 2)
        return rescaled(tame, self.exponents - powers[..., 0] // 2)

    def correlations(self) -> Floats:
        """NaN for a column that is constant."""
        lengths = np.sqrt(squared_lengths(self.matrices, self.factored))[..., None, :]
        if self.factored:
            unit = self.matrices / lengths
            shares: Floats = unit.mT @ unit
        else:
            shares = self.matrices / (lengths.mT * lengths)
        diagonals(shares)[lengths[..., 0, :] > 0] = 1
        return shares.clip(-1, 1, out=shares)

    def divisors(self, lost: float | np.ndarray) -> Floats:
        """(b,): n - lost, times the mean weight; NaN unless positive."""
        n, weight = self.counts.sum(axis=1), self.weights.sum(axis=1)
        return np.asarray(freedom(n, lost) * (weight / n))

    def deviations(self, shares: Floats) -> tuple[Floats, Floats]:
        """The mean (b, 2, p) of the groups' means by `shares` (b, g), and theirs minus it."""
        origin = self.means[np.arange(len(shares)), shares.argmax(axis=1)]
        gaps = self.means - origin[:, None]
        gaps = np.where(self.weights[..., None] > 0, gaps[:, :, 0] + gaps[:, :, 1], 0.0)
        shift = shares[:, None] @ gaps
        centre = np.stack(two_sum(origin[:, 0], origin[:, 1] + shift[:, 0]), axis=1)
        return centre, gaps - shift

    def as_products(self) -> "ScatterState":
        if not self.factored:
            return self
        return self._replace(matrices=self.matrices.mT @ self.matrices, factored=False)

    def as_factors(self, short: bool = False) -> "ScatterState":
        """As triangles, unless `short` factors will do. They hold what products had resolved."""
        if not self.factored:
            return self._replace(matrices=factors_of(self.matrices), factored=True)
        if short or not self.is_short:
            return self
        return self._replace(matrices=_square(triangular(self.matrices)))

    def as_pooled(self) -> "ScatterState":
        if self.pooled:
            return self
        each = (self.picked(groups=slice(g, g + 1)) for g in range(self.matrices.shape[1]))
        terms = [(group.matrices, group.exponents) for group in each]
        matrices, exponents = added(terms, np.empty((len(self.means), 1, 0, self.p)), self.factored)
        return self._replace(matrices=matrices, exponents=exponents, pooled=True)

    @quietly
    def ungrouped(self) -> "ScatterState":
        """All the rows as one group: the scatter within groups, plus that between them."""
        huge = (np.abs(self.means[:, :, 0]) > 2.0 ** (1024 - _HEADROOM)).any(axis=1, keepdims=True)
        if huge.any():
            powers = np.where(huge, _HEADROOM, np.int32(0))
            return self.times(-powers).ungrouped().times(powers)
        counts, weights = (a.sum(axis=1, keepdims=True) for a in (self.counts, self.weights))
        centre, gaps = self.deviations(self.weights / np.where(weights > 0, weights, 1))
        within, between = self.as_pooled(), np.sqrt(self.weights)[..., None] * gaps
        total = added([(within.matrices, within.exponents)], between[:, None], self.factored)
        return ScatterState(counts, weights, centre[:, None], *total, self.factored)

    def times(self, powers: Exponents) -> "ScatterState":
        """Of the data whose columns are multiplied by 2**powers (b, 1, p)."""
        exponents = self.all_exponents() + powers
        return self._replace(means=unscaled(self.means, powers[:, :, None]), exponents=exponents)

    def all_exponents(self) -> Exponents:
        shape = (*self.matrices.shape[:2], self.p)
        return np.zeros(shape, np.int32) if self.exponents is None else self.exponents

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "ScatterState":
        """With the same change to the first two axes of each array."""
        counts, weights, means, matrices = map(change, self[:4])
        exponents = None if self.exponents is None else change(self.exponents)
        return ScatterState(counts, weights, means, matrices, exponents, *self[5:])

    def picked(
        self, members: slice | np.ndarray = slice(None), groups: slice | np.ndarray = slice(None)
    ) -> "ScatterState":
        """Some members, or some groups."""
        labels = None if self.groups is None else self.groups[groups]
        return self.map(lambda a: a[members])._map_groups(lambda a: a[:, groups], labels)

    def with_groups(self, groups: np.ndarray, places: np.ndarray) -> "ScatterState":
        """With more groups, which are empty, so that its own are at `places`."""
        if len(places) == len(groups):
            return self._replace(groups=groups)

        def spread(array: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(array), len(groups), *array.shape[2:]), array.dtype)
            wider[:, places] = array
            return wider

        return self._map_groups(spread, groups)

    def _map_groups(
        self, change: Callable[[np.ndarray], np.ndarray], groups: np.ndarray | None
    ) -> "ScatterState":
        if not self.pooled:
            return self.map(change)._replace(groups=groups)
        counts, weights, means = map(change, self[:3])
        return self._replace(counts=counts, weights=weights, means=means, groups=groups)

    def with_columns(self, places: Sequence[int] | np.ndarray) -> "ScatterState":
        """The columns at `places`, in that order."""
        matrices = self.matrices[..., places]
        matrices = triangular(matrices) if self.factored else matrices[..., places, :]
        exponents = None if self.exponents is None else self.exponents[..., places]
        return self._replace(means=self.means[..., places], matrices=matrices, exponents=exponents)


@quietly
def merge(a: ScatterState, b: ScatterState) -> ScatterState:
    """The state of the rows of both, which are both factored or both not.

    S = Sa + Sb + link' link, with link = sqrt(wa wb / (wa + wb)) (mean b - mean a), after Chan,
    Golub and LeVeque. The mean moves from the heavier side, by the lighter side's share of the gap.
    """
    if a.groups is not None and b.groups is not None:
        groups, places_a, places_b = join_labels(a.groups, b.groups)
        check_size(len(a.means), 1 if a.pooled else len(groups), a.p)
        a, b = a.with_groups(groups, places_a), b.with_groups(groups, places_b)
    weights = a.weights + b.weights
    check_weights(weights)
    m, p = weights.size, a.p
    means, links = np.array(a.means, order="C"), np.empty((*weights.shape, p))
    before, more, others = map(np.ascontiguousarray, (a.weights, b.weights, b.means))
    select(0).merge_means(
        before.ravel(), more.ravel(), means.reshape(m, 2 * p), others.reshape(m, 2 * p),
        links.reshape(m, p),
    )  # fmt: skip
    if (overflowed := np.isinf(links)).any():
        powers = np.where(overflowed.any(axis=1, keepdims=True), _HEADROOM, np.int32(0))
        return merge(a.times(-powers), b.times(-powers)).times(powers)
    terms = (a.matrices, a.exponents), (b.matrices, b.exponents)
    total = added(terms, links[:, None] if a.pooled else links[:, :, None], a.factored)
    return ScatterState(a.counts + b.counts, weights, means, *total, a.factored, a.groups, a.pooled)


def concatenated(states: Sequence[ScatterState]) -> ScatterState:
    """One batch of the members of all, with the groups of all."""
    if len(states) == 1:
        return states[0]
    if len({(state.factored, state.matrices.shape[-2]) for state in states}) > 1:
        states = [state.as_factors() for state in states]
    if labels := [state.groups for state in states if state.groups is not None]:
        groups = reduce(lambda a, b: join_labels(a, b)[0], labels)
        places = (join_labels(groups, own)[2] for own in labels)
        states = [state.with_groups(groups, own) for state, own in zip(states, places, strict=True)]
    counts, weights, means, matrices = (np.concatenate([s[k] for s in states]) for k in range(4))
    exponents = None
    if any(state.exponents is not None for state in states):
        exponents = np.concatenate([state.all_exponents() for state in states])
    return ScatterState(counts, weights, means, matrices, exponents, *states[0][5:])


def freedom(n: Floats, lost: float | np.ndarray) -> Floats:
    """n - lost, or NaN unless that is more than the rounding of a sum of frequencies."""
    left = n - lost
    return np.where(left > _ROUNDED_COUNT * np.minimum(n, 1), left, np.nan)


def as_counts(counts: Floats | np.float64) -> np.ndarray:
    """As integers, unless frequencies have made them fractions."""
    whole = np.all((counts % 1 == 0) & (counts < 2.0**63))
    return np.asarray(counts, np.int64 if whole else np.float64)


def check_weights(weights: Floats) -> None:
    if not weights.sum(axis=1).max(initial=0) < np.inf:
        raise ValueError("the weights add up to more than float64 holds: scale them down")


def _square(factors: Floats) -> Floats:
    """With rows of zeros below."""
    *shape, rows, p = factors.shape
    return np.concatenate([factors, np.zeros((*shape, p - rows, p))], axis=-2)
