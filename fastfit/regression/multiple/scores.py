"""The second pass behind robust errors: it sums the scores, weight * residual * regressors.

The regressors are centred and whitened, and the residuals are in units of their spread. So no
digit cancels, and the `meat` of the sandwich is the identity under the classical assumptions.
"""

import copy
from functools import reduce
from typing import NamedTuple, Self, get_args

import numpy as np

from fastfit.backends import parallel_feed
from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.labels import Labels, join_labels
from fastfit.inputs.labels.codes import encode_array
from fastfit.inputs.source import Place
from fastfit.kernels.constants import scores_scratch
from fastfit.regression.multiple.design import Design, Rows
from fastfit.regression.multiple.groups import GroupedDesign
from fastfit.states.scale import scaled
from fastfit.states.scatter_state import quietly
from fastfit.typing import CovType, Exponents, Floats, Integers

COV_TYPES: tuple[CovType, ...] = get_args(CovType)
_LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}  # of 1 - leverage, which divides a squared residual


class Errors(NamedTuple):
    """The kind of standard errors."""

    cov_type: CovType
    lags: int | None = None

    def checked(self) -> Self:
        check_choice(self.cov_type, "cov_type", COV_TYPES)
        if self.lags is None:
            return self
        if self.cov_type != "HAC":
            raise ValueError(f"lags is for cov_type='HAC', not {self.cov_type!r}: pass that too")
        return self._replace(lags=whole_number(self.lags, "lags", 0))

    def check_rows(self, n: float) -> None:
        if self.lags and self.lags >= n:
            raise ValueError(f"lags must be below the number of rows, {n:.0f}, not {self.lags}")

    def refuse_state(self) -> None:
        if self.cov_type != "classical":
            raise TypeError(
                f"cov_type={self.cov_type!r} needs the residual of each row, and a state holds "
                "only sums: fit the rows themselves"
            )


class Whitening(NamedTuple):
    """Of b fits: `transforms` @ (row - mean) is the whitened x and the standardised residual."""

    means: Floats  # (b, 2, q), in the units of the data; 0 without an intercept
    transforms: Floats  # (b, q, q), lower triangular, for columns in the scale of `exponents`
    levels: Floats  # (b,): the whitened constant, 1 / sqrt(total weight); 0 without an intercept
    exponents: Exponents  # (b, q)
    halves: Exponents  # (b, 1): the weights are in units of 4**halves
    counts: Floats  # (b,): of rows
    dof: Floats  # (b,)

    def picked(self, fits: slice) -> "Whitening":
        return Whitening._make([np.ascontiguousarray(array[fits]) for array in self])


class ClusterSums(NamedTuple):
    """The scores summed by cluster or, with g groups, by each pair of cluster and group."""

    labels: np.ndarray  # of the clusters, sorted
    keys: Integers  # (k,), sorted: g * the place of the label + the group
    sums: Floats  # (b, k, q + 1), or (1, k, q + 1) with groups; the last column is 0 without rows

    def merge(self, other: "ClusterSums", g: int) -> "ClusterSums":
        labels, *places = join_labels(self.labels, other.labels)
        renamed = zip(places, (self.keys, other.keys), strict=True)
        keys, ours, theirs = join_labels(*(at[old // g] * g + old % g for at, old in renamed))
        sums = np.zeros((len(self.sums), len(keys), self.sums.shape[2]))
        sums[:, ours] = self.sums
        sums[:, theirs] += other.sums
        return ClusterSums(labels, keys, sums)


class Scores:
    """The sums for some members of a batch, or for the `groups` of one member."""

    def __init__(self, model: Whitening, errors: Errors, groups: np.ndarray | None) -> None:
        (b, q), self.model, self.errors, self.groups = model.exponents.shape, model, errors, groups
        self.lags, longest = np.zeros(b, np.int64), 0
        if errors.cov_type == "HAC":
            by_rule = 4 * (model.counts / 100) ** (2 / 9)  # of Newey and West (1994)
            self.lags[:] = by_rule if errors.lags is None else errors.lags
            longest = self.lags.max(initial=0)
        self.rings = np.zeros((b, longest + 1, q))
        self.counts, self.products = np.zeros(b), np.zeros((b, q, q))
        self.clusters: list[ClusterSums] = []  # each over twice as long as the next

    def copy(self) -> Self:
        other, sums = copy.copy(self), ("rings", "counts", "products", "clusters")
        vars(other).update({name: vars(self)[name].copy() for name in sums})
        return other

    def update(self, design: Design, cluster: Labels | None) -> Self:
        """Add rows of the same members."""
        design = design if self.groups is None else GroupedDesign(design, self.groups)
        places = design.places()

        def task(place: Place) -> Scores:
            part, rows = Scores(self.model, self.errors, self.groups), design.read(place)
            slots = part._find_clusters(design, rows, place, cluster) if cluster else None
            return part._add(design, rows, slots)

        if self.errors.cov_type == "HAC" or (len(places) == 1 and cluster is None):
            parallel_feed(design.read, places, lambda rows: self._add(design, rows, None))
        else:
            parallel_feed(task, places, self.merge)
        return self

    def _add(self, design: Design, rows: Rows, slots: Integers | None) -> Self:
        means, transforms, levels, exponents, halves, *_ = self.model
        shifts = np.where(design.may_round(means[:, 0]), means[:, 0], 0) if design.is_wide else None
        if shifts is not None:
            means = means - shifts[:, None] * [[1], [0]]
        means = scaled(means, exponents[:, None]) if np.count_nonzero(exponents) else means
        design.kernels.sum_scores(
            *rows.in_scale(shifts, exponents, halves), rows.starts, means, transforms, levels,
            _LEVERAGE_POWERS.get(self.errors.cov_type, 0), self.lags, self.rings, slots,
            self.counts, self.products if slots is None else self.clusters[0].sums,
            scores_scratch(design.width),
        )  # fmt: skip
        return self

    def _find_clusters(self, design: Design, rows: Rows, place: Place, cluster: Labels) -> Integers:
        """Make room for the clusters of a chunk, and give each row's place in it."""
        codes = cluster.encode(place.rows, design.kernels)
        slots, keys, b = codes.places(), np.arange(len(codes.labels)), len(self.counts)
        slots = slots if rows.order is None else slots[rows.order]
        if slots.min(initial=0) < 0:
            lost = (slots < 0) & (True if rows.weights is None else rows.weights.any(axis=0))
            for at in np.flatnonzero(lost) if rows.order is None else np.sort(rows.order[lost]):
                raise ValueError(
                    f"cluster has a missing label (row {place.rows.start + at}): fill it in, or "
                    "leave that row out"
                )
        if self.groups is not None:
            pairs = slots * b + rows.each(np.arange(b)[:, None]).reshape(-1)
            found = encode_array(np.maximum(pairs, 0), "cluster", design.kernels, lambda: 0)
            slots = np.where(slots < 0, -1, found.places())
            keys, b = found.labels[: len(keys) * b], 1
        sums = np.zeros((b, len(keys), design.width + 1))
        self.clusters = [ClusterSums(codes.labels, keys, sums)]
        return slots

    def merge(self, other: "Scores") -> Self:
        """Add the rows of another, in any order; not for HAC."""
        self.counts += other.counts
        self.products += other.products
        parts = self.clusters
        for part in other.clusters:  # merging only like sizes keeps many chunks from quadratic time
            parts.append(part)
            while len(parts) > 1 and len(parts[-2].keys) <= 2 * len(parts[-1].keys):
                parts.append(parts.pop(-2).merge(parts.pop(), self._group_count))
        return self

    @property
    def _group_count(self) -> int:
        return 1 if self.groups is None else len(self.groups)

    @quietly
    def finalize(self) -> tuple[Floats, Floats]:
        """The meat (b, q, q), with the constant last, and the degrees of freedom (b,) of tests."""
        kind, n, dof = self.errors.cov_type, self.model.counts, self.model.dof
        if kind == "cluster":
            meat, clusters = self._between_clusters()
            factors = np.where(clusters > 1, clusters / (clusters - 1) * (n - 1) / dof, np.nan)
            return meat * factors[:, None, None], np.maximum(clusters - 1, 0)
        meat = np.where(self.products == 0, self.products.mT, self.products)  # from one triangle
        if kind == "HAC":
            # Bartlett's weights count the windows of lags + 1 rows that hold both of two scores.
            # The last windows reach past the end.
            spans = self.lags + 1
            latest = self.rings[np.arange(len(n)), self.counts.astype(np.int64) % spans, None]
            used = np.arange(self.rings.shape[1]) < spans[:, None]
            windows = np.where(used[..., None], latest - self.rings, 0)
            meat = (meat + windows.mT @ windows) / spans[:, None, None]
        return (meat * (n / dof)[:, None, None] if kind == "HC1" else meat), dof

    def _between_clusters(self) -> tuple[Floats, Floats]:
        """The outer products of the clusters' sums, and how many clusters have rows."""
        g, meat = self._group_count, np.zeros(self.products.shape)
        if not self.clusters:
            return meat, np.zeros(len(meat))
        _, keys, sums = reduce(lambda a, b: b.merge(a, g), reversed(self.clusters))
        scores, present = sums[..., :-1], sums[..., -1] > 0
        if self.groups is None:
            return scores.mT @ scores, present.sum(axis=1, dtype=np.float64)
        columns, groups = scores[0].T.copy(), keys % g
        for i, j in zip(*np.tril_indices(len(columns)), strict=True):
            meat[:, i, j] = meat[:, j, i] = np.bincount(groups, columns[i] * columns[j], g)
        return meat, np.bincount(groups, present[0], g).astype(np.float64)


def meat_of(
    design: Design, model: Whitening, errors: Errors, groups: np.ndarray | None,
    cluster: Labels | None = None,
) -> tuple[Floats, Floats]:  # fmt: skip
    """`Scores.finalize` for all fits of a source, a block of members at a time."""
    errors.check_rows(design.source.n)
    meat, dof = np.full(model.transforms.shape, np.nan), np.zeros(len(model.dof))
    size, g = (None, 1) if groups is None else (1, len(groups))

    def task(block: Design) -> None:
        fits = slice(g * block.numbers.item(0), g * (block.numbers.item(-1) + 1))
        scores = Scores(model.picked(fits), errors, groups)
        meat[fits], dof[fits] = scores.update(block, cluster).finalize()

    design.map(task, design.blocks(size) if design.source.n and g else [])
    return meat, dof
