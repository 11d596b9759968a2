"""What is kept of rows: their means and scatter matrices, and how those merge."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastfit.backends import select
from fastfit.doubled import two_sum
from fastfit.inputs.labels import join_labels
from fastfit.kernels.constants import RANGE, decompose_scratch, scatter_scratch
from fastfit.memory import available_bytes

# Sums of products resolve the data while the smallest eigenvalue of their correlation matrix is
# above a share: rounding then costs any direction about 2**-52 / share of its variance.
STREAM_RESOLUTION = 2.0**-14
FIT_RESOLUTION = 2.0**-23
_NO_SIZE = -(1 << 14)  # the exponent of a column of zeros
_SMALL = 1 << 22  # bytes that fit without asking the system
_HEADROOM = np.int32(516)  # bits that keep a gap between means, times the root of a weight, finite

Scaled = tuple[np.ndarray, np.ndarray | None]  # matrices and the exponents of their columns

quietly = np.errstate(all="ignore")


class Sums(NamedTuple):
    """b members with g groups each, and p columns. The arrays are never changed in place.

    The scatter matrix is D S D, where D = diag(2**exponents), and S is `matrices` or, if
    `factored`, R'R for the upper triangular R in `matrices`.
    """

    counts: np.ndarray  # (b, g): rows, each as often as its frequency says
    weights: np.ndarray  # (b, g)
    means: np.ndarray  # (b, g, 2, p): the sum of a high and a low part; 0 without rows
    matrices: np.ndarray  # (b, g, p, p), or (b, 1, p, p) if pooled
    exponents: np.ndarray | None = None  # int32, (b, g or 1, p); None for zeros
    factored: bool = False
    groups: np.ndarray | None = None  # sorted labels; None for one group of all rows
    pooled: bool = False  # one matrix, the scatter within all groups

    def picked(self, members: Any = slice(None), groups: Any = slice(None)) -> "Sums":
        """Some members, or some groups."""
        own = (members, slice(None) if self.pooled else groups)
        exponents = None if self.exponents is None else self.exponents[own]
        labels = None if self.groups is None else self.groups[groups]
        counts, weights, means = (array[members, groups] for array in self[:3])
        return Sums(
            counts,
            weights,
            means,
            self.matrices[own],
            exponents,
            self.factored,
            labels,
            self.pooled,
        )

    def as_products(self) -> "Sums":
        if not self.factored:
            return self
        return self._replace(matrices=self.matrices.mT @ self.matrices, factored=False)

    def as_factors(self) -> "Sums":
        """As factors, which hold no more than the products resolved."""
        if self.factored:
            return self
        try:
            factors = cholesky(self.matrices)
        except np.linalg.LinAlgError:  # singular to rounding
            lengths = np.sqrt(diagonals(self.matrices))[..., None, :]
            units = np.where(lengths > 0, lengths, 1)
            values, vectors = np.linalg.eigh(self.matrices / units / units.mT)
            factors = triangular(np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * lengths)
        return self._replace(matrices=factors, factored=True)

    def as_pooled(self) -> "Sums":
        if self.pooled:
            return self
        each = range(self.matrices.shape[1])
        terms = [self.picked(groups=slice(g, g + 1))[3:5] for g in each]
        no_rows = np.empty((len(self.means), 1, 0, self.means.shape[-1]))
        matrices, exponents = _added(terms, no_rows, self.factored)
        return self._replace(matrices=matrices, exponents=exponents, pooled=True)

    def times(self, powers: np.ndarray) -> "Sums":
        """Of the data whose columns are multiplied by 2**powers (b, 1, p)."""
        own = np.zeros(self.matrices.shape[:-1], np.int32)
        own += powers if self.exponents is None else powers + self.exponents
        return self._replace(means=np.ldexp(self.means, powers[:, :, None]), exponents=own)

    def deviations(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean (b, 2, p) of the groups' means by `shares` (b, g), and theirs minus it."""
        origin = self.means[np.arange(len(shares)), shares.argmax(axis=1)]
        gaps = self.means - origin[:, None]
        gaps = np.where(self.weights[..., None] > 0, gaps[:, :, 0] + gaps[:, :, 1], 0.0)
        shift = shares[:, None] @ gaps
        centre = np.stack(two_sum(origin[:, 0], origin[:, 1] + shift[:, 0]), axis=1)
        return centre, gaps - shift

    @quietly
    def ungrouped(self) -> "Sums":
        """All the rows as one group."""
        huge = (np.abs(self.means[:, :, 0]) > 2.0 ** (1024 - _HEADROOM)).any(axis=1, keepdims=True)
        if huge.any():
            return self.times(-_HEADROOM * huge).ungrouped().times(_HEADROOM * huge)
        weight = self.weights.sum(axis=1, keepdims=True)
        centre, gaps = self.deviations(self.weights / np.where(weight > 0, weight, 1))
        rows = (np.sqrt(self.weights)[..., None] * gaps)[:, None]
        added = _added([self.as_factors().as_pooled()[3:5]], rows, True)
        return Sums(self.counts.sum(axis=1, keepdims=True), weight, centre[:, None], *added, True)

    def divisors(self, lost: Any) -> np.ndarray:
        """(b,): n - lost, times the mean weight; NaN unless positive."""
        n, weight = self.counts.sum(axis=1), self.weights.sum(axis=1)
        return freedom(n, lost) * (weight / n)  # type: ignore[no-any-return]


def freedom(n: Any, lost: Any) -> Any:
    """n - lost, or NaN unless that is more than the rounding of a sum of frequencies."""
    left = n - lost
    return np.where(left > 2.0**-20 * np.minimum(n, 1), left, np.nan)


def as_counts(counts: Any) -> Any:
    """As integers, unless frequencies have made them fractions."""
    return counts.astype(np.int64) if np.all((counts % 1 == 0) & (counts < 2.0**63)) else counts


def diagonals(matrices: np.ndarray) -> np.ndarray:
    """A view that may be written if the matrices may."""
    return np.einsum("...ii->...i", matrices)  # type: ignore[no-any-return]


def squared_lengths(matrices: np.ndarray, factored: bool = True) -> np.ndarray:
    """The diagonal of S."""
    return np.einsum("...ij,...ij->...j", matrices, matrices) if factored else diagonals(matrices)


def cholesky(matrices: np.ndarray, share: float = 0.0) -> np.ndarray:
    """The upper factor of S - share * diag(S). Constant columns stay 0, and NaN stays NaN."""
    shifted = matrices.copy()
    diagonal = diagonals(shifted)
    if 0 < diagonal.min(initial=1.0) <= diagonal.max(initial=1.0) < np.inf:
        diagonal *= 1 - share
        return np.linalg.cholesky(shifted).mT
    broken, constant = ~np.isfinite(diagonal).all(axis=-1), diagonal == 0
    shifted[broken] = 0
    diagonal[...] = np.where(diagonal == 0, 1, diagonal * (1 - share))
    factors = np.linalg.cholesky(shifted).mT * ~constant[..., None]
    factors[broken] = np.nan
    return factors  # type: ignore[no-any-return]


def resolves(matrices: np.ndarray, share: float) -> bool:
    """Whether every eigenvalue of each correlation matrix is above `share`."""
    if 0 < (p := matrices.shape[-1]) <= 48:  # LAPACK is faster for more
        flat = np.ascontiguousarray(matrices).reshape(-1, p, p)
        return bool(select(flat.size).resolves(flat, share, decompose_scratch(p)))
    try:
        cholesky(matrices, share)
    except np.linalg.LinAlgError:
        return False
    return True


def in_common_units(
    terms: Sequence[Scaled], rows: np.ndarray, factored: bool
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray | None]:
    """Matrices and unscaled rows (..., r, p) with the same exponents, and those exponents."""
    unscaled = all(exponents is None for _, exponents in terms)
    if unscaled and np.abs(np.frexp(rows)[1]).max(initial=0) < RANGE:
        return [matrices for matrices, _ in terms], rows, None

    def size(lengths: np.ndarray, exponents: Any) -> np.ndarray:
        return np.where(lengths > 0, np.frexp(lengths)[1] + exponents, _NO_SIZE)

    given = [0 if exponents is None else exponents for _, exponents in terms]
    common = size(np.abs(rows).max(axis=-2, initial=0), 0)
    for (matrices, _), exponents in zip(terms, given, strict=True):
        common = np.maximum(common, size(np.sqrt(squared_lengths(matrices, factored)), exponents))
    common = np.where(common == _NO_SIZE, 0, common).astype(np.int32)
    moved = [
        scaled(term[0], old - common, factored) for term, old in zip(terms, given, strict=True)
    ]
    return moved, np.ldexp(rows, -common[..., None, :]), common


def scaled(matrices: np.ndarray, exponents: np.ndarray | None, factored: bool = False) -> Any:
    """The matrices of data whose columns are multiplied by 2**exponents."""
    if exponents is None:
        return matrices
    return np.ldexp(matrices, exponents[..., None, :] + (0 if factored else exponents[..., None]))


def triangular(rows: np.ndarray) -> Any:
    """The upper triangular R with R'R = rows' rows."""
    return np.linalg.qr(rows, mode="r")


def _added(terms: Sequence[Scaled], rows: np.ndarray, factored: bool) -> Scaled:
    """The sum of the scatter matrices and of rows' rows."""
    matrices, rows, exponents = in_common_units(terms, rows, factored)
    if factored:  # LAPACK would leave its threads spinning beside the tasks that are merged
        rows = np.ascontiguousarray(np.concatenate([*matrices, rows], axis=-2))
        (*shape, n, p), count = rows.shape, math.prod(rows.shape[:-2])
        factors = np.empty((count, p, p))
        select(rows.size).triangulate(rows.reshape(count, n, p), factors, scatter_scratch(p))
        return factors.reshape(*shape, p, p), exponents
    added = rows.mT * rows if rows.shape[-2] == 1 else rows.mT @ rows
    for term in matrices:
        added += term
    return added, exponents


def widened(sums: Sums, groups: np.ndarray, places: np.ndarray) -> Sums:
    """With empty groups, so that its own are at `places`."""
    if len(places) == len(groups):
        return sums._replace(groups=groups)

    def spread(array: np.ndarray) -> np.ndarray:
        wider = np.zeros((len(array), len(groups), *array.shape[2:]), array.dtype)
        wider[:, places] = array
        return wider

    names = Sums._fields[: 3 if sums.pooled else 5]
    fields: dict[str, Any] = {name: getattr(sums, name) for name in names}
    fields = {name: spread(array) for name, array in fields.items() if array is not None}
    return sums._replace(groups=groups, **fields)


def merged(a: Sums, b: Sums) -> Sums:
    """The sums of the rows of both, which are both factored or both not.

    S = Sa + Sb + link' link, with link = sqrt(wa wb / (wa + wb)) (mean b - mean a).
    """
    if a.groups is not None and b.groups is not None:
        groups, places_a, places_b = join_labels(a.groups, b.groups)
        check_size(len(a.means), 1 if a.pooled else len(groups), a.means.shape[-1])
        a, b = widened(a, groups, places_a), widened(b, groups, places_b)
    if not a.factored and a.exponents is None and b.exponents is None:
        own: Any = [np.array(array, order="C") for array in a[1:4]]
        more: Any = map(np.ascontiguousarray, b[1:4])
        if select(a.matrices.size).absorb(*[*own, *more, scatter_scratch(a.means.shape[-1])]):
            counts = (
                own[0] if a.counts is a.weights and b.counts is b.weights else a.counts + b.counts
            )
            return Sums(counts, own[0], own[1], own[2], None, False, a.groups, a.pooled)
    return _merged_with_care(a, b)


@quietly
def _merged_with_care(a: Sums, b: Sums) -> Sums:
    """Also factors, and columns of any size."""
    weights = a.weights + b.weights
    check_weights(weights)
    # The mean moves from the heavier side, by the lighter side's share of the gap.
    swapped = (b.weights > a.weights)[..., None, None]
    means = np.where(swapped, b.means, a.means)
    gaps = np.where(swapped, a.means, b.means) - means
    gaps = gaps[:, :, 0] + gaps[:, :, 1]
    heavier = np.maximum(a.weights, b.weights)
    shares = np.fmax(np.minimum(a.weights, b.weights) / weights, 0)  # 0 for 0 / 0
    means[:, :, 0], means[:, :, 1] = two_sum(
        means[:, :, 0], means[:, :, 1] + gaps * shares[..., None]
    )
    links = gaps * np.sqrt(heavier * shares)[..., None]
    if (overflowed := np.isinf(links)).any():
        powers = _HEADROOM * overflowed.any(axis=1, keepdims=True)
        return merged(a.times(-powers), b.times(-powers)).times(powers)
    rows = links[:, None] if a.pooled else links[:, :, None]
    added = _added([(a.matrices, a.exponents), (b.matrices, b.exponents)], rows, a.factored)
    return Sums(a.counts + b.counts, weights, means, *added, a.factored, a.groups, a.pooled)


def concatenated(blocks: Sequence[Sums]) -> Sums:
    """One batch of the members of all."""
    if len(blocks) == 1:
        return blocks[0]
    if labels := [block.groups for block in blocks if block.groups is not None]:
        groups = reduce(lambda a, b: join_labels(a, b)[0], labels)
        places = (join_labels(groups, own)[2] for own in labels)
        blocks = [widened(block, groups, own) for block, own in zip(blocks, places, strict=True)]
    counts, weights, means, matrices = (np.concatenate([b[k] for b in blocks]) for k in range(4))
    exponents = None
    if any(block.exponents is not None for block in blocks):
        zeros = [np.zeros(block.matrices.shape[:-1], np.int32) for block in blocks]
        given = (
            z if b.exponents is None else b.exponents for b, z in zip(blocks, zeros, strict=True)
        )
        exponents = np.concatenate(list(given))
    return Sums(counts, weights, means, matrices, exponents, *blocks[0][5:])


def check_weights(weights: np.ndarray) -> None:
    if not weights.sum(axis=1).max(initial=0) < np.inf:
        raise ValueError("the weights add up to more than float64 holds: scale them down")


def check_size(members: int, groups: int, p: int) -> None:
    """Refuse matrices that would not fit into memory along with their working copies."""
    size = 8 * members * groups * p * p
    if size > _SMALL and size > (available := available_bytes()) / 8:
        count = f"{members * groups:,} matrices" if members * groups > 1 else "a matrix"
        raise ValueError(
            f"the scatter of these data is {count} of {p:,} x {p:,} values, {size / 1e9:,.1f} GB, "
            f"and at most an eighth of the available {available / 1e9:,.1f} GB is allowed: use "
            "fewer columns or groups, or give wide data to pca or lda in one call"
        )
