"""Linear discriminant analysis."""

import math
from typing import Any

import numpy as np

from fastfit.inputs.checks import real_number, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.tables import Table, as_table, frame_slabs
from fastfit.kernels import parallel_map, split
from fastfit.kernels.contract.matrices import RANGE
from fastfit.projection.classifier import LDAResult
from fastfit.projection.principal import refuse_frequencies
from fastfit.projection.whitening import oas, whitening
from fastfit.projection.wide import Centring, column_lengths, is_wide, row_weights
from fastfit.states.scatter import Scatter
from fastfit.states.scatter_reading import kernels_for, summarise
from fastfit.states.scatter_sums import FIT_RESOLUTION, Sums, in_common_units, quietly

_BLOCK = 1 << 17  # entries of the matrices that one task solves


@quietly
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

    def task(block: slice) -> dict[str, np.ndarray]:
        return _solved(sums.picked(block), given, shrinkage, ddof, alone=not batch)

    blocks = split(members, max(1, _BLOCK // (p * (p + classes))))
    solved = parallel_map(task, blocks) if p <= 64 else list(map(task, blocks))
    fields = {name: np.concatenate([one[name] for one in solved]) for name in solved[0]}
    fields = {name: array.reshape(batch + array.shape[1:]) for name, array in fields.items()}
    return LDAResult(
        classes=sums.groups, columns=names, _count=count or most, _sums=sums,
        _nan_policy=nan_policy, **fields,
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
    for group, place in enumerate(present):
        rows = np.flatnonzero(places == place)
        centring, counts[:, group] = (
            Centring(table, weights[:, rows], rows),
            weights[:, rows].sum(1),
        )
        for band in centring.bands():
            factor[:, rows, band], means[:, group, :, band] = centring.read(band)
        means[counts[:, group] == 0, group] = 0
    factor[weights == 0] = 0
    exponents = np.frexp(column_lengths(factor))[1][:, None]
    scales = exponents if np.abs(exponents).max() >= RANGE else None
    if scales is not None:
        np.ldexp(factor, -scales, out=factor)
    return Sums(counts, counts, means, factor[:, None], scales, True, codes.labels[present], True)


def _solved(
    sums: Sums, given: np.ndarray | None, shrinkage: float | str, ddof: float, alone: bool
) -> dict[str, np.ndarray]:
    """The arrays of the result. A degenerate member is an error if `alone`, and else NaN."""
    present = sums.weights > 0
    classes, n, weight = present.sum(axis=1), sums.counts.sum(axis=1), sums.weights.sum(axis=1)
    priors = sums.weights if given is None else given * present
    priors = priors / priors.sum(axis=1, keepdims=True)
    centres, gaps = sums.deviations(priors)
    factors = sums.as_factors()
    (within,), gaps, exponents = in_common_units([factors[3:5]], gaps[:, None], True)
    within, gaps = within[:, 0], gaps[:, 0]
    between = np.sqrt(weight[:, None] * priors)[..., None] * gaps
    divisors = sums.divisors(ddof * classes)
    inner = np.einsum("bij,bij->b", within, within)
    size = inner + np.einsum("bij,bij->b", between, between)
    varied = ((sums.counts != present).any(axis=1) | (inner > 0)) & (divisors > 0)
    if alone and not varied[0]:
        raise ValueError(
            f"lda needs more rows than classes, to see how they vary within a class, but X has "
            f"{n[0]:g} rows in {classes[0]} classes, with ddof={ddof:g}"
        )
    if alone and size[0] == 0:
        raise ValueError("lda needs a column that varies, but every column of X is constant")
    broken = ~(varied & (classes > 1) & (size > 0) & (size < np.inf))
    if broken.any():
        within, between = (np.where(broken[:, None, None], 0, f) for f in (within, between))
    pull = oas(within, n - classes) if isinstance(shrinkage, str) else np.full(len(n), shrinkage)
    white = whitening(within, between, pull, resolved=not sums.factored)
    _, lengths, turn = np.linalg.svd(between @ white, full_matrices=False)
    most = min(gaps.shape[1] - 1, gaps.shape[2])
    scalings = white @ (turn[:, :most].mT * np.sqrt(divisors)[:, None, None])
    scores = gaps @ scalings
    # The first class that is clearly off the centre scores above it.
    sizes = np.abs(scores) * present[..., None]
    first = (sizes >= 2.0**-20 * sizes.max(axis=1, keepdims=True)).argmax(axis=1, keepdims=True)
    signs = np.where(np.take_along_axis(scores, first, axis=1) < 0, -1.0, 1.0)
    signs[broken] = np.nan
    if exponents is not None:
        scalings = np.ldexp(scalings, -exponents.mT)
    return {
        "_n": n,
        "priors": priors,
        "shrinkage": np.where(broken, np.nan, pull),
        "_centres": centres,
        "_scalings": scalings * signs,
        "_class_scores": scores * signs,
        "_eigenvalues": np.square(lengths[:, :most] * signs[:, 0]),
    }
