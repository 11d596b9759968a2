"""Linear discriminant analysis."""

import math
from typing import Any

import numpy as np

from fastfit.backends import parallel_map, select, split
from fastfit.inputs.checks import NAN_POLICIES, real_number, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.rows import Table
from fastfit.inputs.tables import as_table, frame_slabs
from fastfit.kernels.constants import RANGE
from fastfit.projection.classifier import LDAResult
from fastfit.projection.principal import refuse_frequencies
from fastfit.projection.separation import Fields, careful_solution, plain_solution
from fastfit.projection.shortcut import small_lda
from fastfit.projection.wide import Centring, column_lengths, is_wide, row_weights
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_reading import kernels_for, summarise
from fastfit.states.scatter_sums import FIT_RESOLUTION, Sums, quietly

_BLOCK = 1 << 18  # entries of the matrices that one task solves


def lda(
    X: Any,
    y: Any = None,
    n_components: int | None = None,
    *,
    priors: Any = None,
    shrinkage: float | str | None = None,
    ddof: float = 1,
    frequencies: Any = None,
    nan_policy: str = "raise",
) -> LDAResult:
    """Fisher's discriminants of the rows of X (..., n, p) with the class labels y (n,).

    X may also be a frame, or a `Scatter` that was updated with `by=` the classes. `priors` follow
    the sorted classes or name them, and default to their shares. The pooled covariance divides by
    n - ddof * K. `shrinkage`, a number from 0 to 1 or "oas", pulls it toward its diagonal.
    """
    count = None if n_components is None else whole_number(n_components, "n_components")
    shrinkage, ddof = _checked_shrinkage(shrinkage), real_number(ddof, "ddof")
    plain = priors is None and frequencies is None and nan_policy in NAN_POLICIES
    if plain and (small := small_lda(X, y, count, shrinkage, ddof, nan_policy)):
        return small
    return _planned(X, y, count, priors, shrinkage, ddof, frequencies, nan_policy)


@quietly
def _planned(
    X: Any, y: Any, count: int | None, priors: Any, shrinkage: float | str, ddof: float,
    frequencies: Any, nan_policy: str,
) -> LDAResult:  # fmt: skip
    if y is not None and (slabs := frame_slabs(X, y, frequencies)):
        per_row = {"by": y, "frequencies": frequencies}
        X = Scatter(nan_policy=nan_policy)._update_by_slabs(X, slabs, per_row, pooled=True)
        y = frequencies = None
    if isinstance(X, Scatter):
        refuse_frequencies(frequencies)
        (sums, batch, names), nan_policy = X._contents, X.nan_policy
        if y is not None:
            raise TypeError("y cannot go with a state: pass the classes to its update() as by=")
        if sums.groups is None:
            raise ValueError("lda needs a state with classes: pass them to its update() as by=")
    else:
        table = as_table(X, frequencies=frequencies, by=y, nan_policy=nan_policy, by_title="y")
        if table.labels is None:
            raise TypeError("lda needs y, the class of each row")
        batch, names = table.batch, table.names
        if not all(batch):
            raise ValueError(f"lda needs rows, but X is an empty batch of shape {batch}")
        wide = is_wide(table)
        sums = (
            _wide_sums(table) if wide else summarise(table, pooled=True, resolution=FIT_RESOLUTION)
        )
    (members, classes), p = sums.counts.shape, sums.means.shape[-1]
    assert sums.groups is not None
    if len(seen := sums.groups[sums.counts.any(axis=0)]) < 2:
        found = f"only one class, {seen.tolist()[0]!r}" if len(seen) else "no class"
        raise ValueError(f"lda needs at least two classes, but y has {found}")
    most = min(classes - 1, p)
    if count is not None and count > most:
        raise ValueError(
            f"n_components must be at most {most} for {classes} classes and {p} columns, "
            f"not {count}"
        )
    given, sums = _checked_priors(priors, sums.groups), sums.as_pooled()
    kernels = select(sums.means.size * p)

    def task(block: slice) -> Fields:
        own = sums if len(blocks) == 1 else sums.picked(block)
        fields = plain_solution(own, given, shrinkage, ddof, kernels)
        return fields or careful_solution(own, given, shrinkage, ddof, alone=not batch)

    blocks = split(members, max(1, _BLOCK // (p * (p + classes))))
    parts = parallel_map(task, blocks) if p <= 64 else list(map(task, blocks))
    return LDAResult(
        classes=sums.groups, columns=names, _count=count or most, _sums=sums, _batch=batch,
        _nan_policy=nan_policy, _fields=Fields(*map(np.concatenate, zip(*parts, strict=True))),
    )  # fmt: skip


def _checked_shrinkage(shrinkage: Any) -> float | str:
    if shrinkage is None or (isinstance(shrinkage, str) and shrinkage == "oas"):
        return shrinkage or 0.0
    if isinstance(shrinkage, str) or not 0 <= real_number(shrinkage, "shrinkage") <= 1:
        raise ValueError(f"shrinkage must be a number from 0 to 1 or 'oas', not {shrinkage!r}")
    return float(shrinkage)


def _checked_priors(priors: Any, labels: np.ndarray) -> np.ndarray | None:
    if priors is None:
        return None
    classes = len(labels)
    if hasattr(priors, "keys"):  # a dict, or a Series such as value_counts(), in any order
        named = dict(priors.items())
        if named.keys() == set(labels.tolist()):
            priors = [named[label] for label in labels.tolist()]
        elif isinstance(priors, dict) or list(named) != list(range(classes)):
            raise ValueError(
                f"priors must name the classes {labels.tolist()[:10]}, not {list(named)[:10]}: "
                "or pass a list in their order"
            )
    shares = as_column(priors, "priors").reals().astype(np.float64)
    if shares.shape != (classes,):
        raise ValueError(
            f"priors must hold one number for each of the {classes} sorted classes, "
            f"but has shape {shares.shape}"
        )
    if not (shares.min() >= 0 and abs(shares.sum() - 1) < 1e-5 and np.count_nonzero(shares) > 1):
        raise ValueError(
            f"priors must add up to 1, with none below 0 and two or more above, "
            f"not {shares.tolist()}"
        )
    return shares


def _wide_sums(table: Table) -> Sums:
    """Pooled sums whose factor is not triangular: it is the n rows minus their class means."""
    assert table.labels is not None
    codes = table.labels.encode(slice(0, table.n), kernels_for(table))
    places, weights, b = codes.places(), row_weights(table), math.prod(table.batch)
    present = np.unique(places[(places >= 0) & weights.any(axis=0)])
    present = present[np.argsort(codes.labels[present])]
    counts, means = np.empty((b, len(present))), np.empty((b, len(present), 2, table.p))
    factor = np.zeros((b, table.n, table.p))
    powers = Centring(table, weights).tamed().powers
    for group, place in enumerate(present):
        rows = np.flatnonzero(places == place)
        centring = Centring(table, weights[:, rows], rows, powers)
        counts[:, group] = centring.weights.sum(axis=1)
        for band in centring.bands():
            factor[:, rows, band], means[:, group, :, band] = centring.read(band)
        means[counts[:, group] == 0, group] = 0
    factor[weights == 0] = 0
    exponents = np.frexp(column_lengths(factor))[1][:, None]
    scales = exponents if np.abs(exponents).max() >= RANGE or powers is not None else None
    if scales is not None:
        np.ldexp(factor, -scales, out=factor)
        scales += 0 if powers is None else powers[:, None]
    return Sums(counts, counts, means, factor[:, None], scales, True, codes.labels[present], True)
