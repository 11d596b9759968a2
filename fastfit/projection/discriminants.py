"""Linear discriminant analysis."""

from typing import Literal

import numpy as np

from fastfit.backends import parallel_map, split
from fastfit.inputs.arguments import origin_of, table_source
from fastfit.inputs.checks import real_number, whole_number
from fastfit.inputs.columns import as_column
from fastfit.inputs.source import Source
from fastfit.projection.classifier import LDAResult
from fastfit.projection.principal import refuse_frequencies
from fastfit.projection.separation import SMALL_MATRIX, Fields, Shrinkage, solve
from fastfit.states.scatter import Contents, Scatter
from fastfit.states.scatter_matrices import FIT_RESOLUTION
from fastfit.states.scatter_pass import gaps, refuse_gaps, summarise
from fastfit.states.scatter_state import quietly
from fastfit.typing import Data, Floats, NanPolicy

_BLOCK = 1 << 18  # entries of the matrices that one task solves


@quietly
def lda(
    X: Data | Scatter,
    y: Data | None = None,
    n_components: int | None = None,
    *,
    priors: Data | None = None,
    shrinkage: float | Literal["oas"] | None = None,
    ddof: float = 1,
    frequencies: Data | None = None,
    nan_policy: NanPolicy = "raise",
) -> LDAResult:
    """Fisher's linear discriminants of labelled rows.

    Parameters
    ----------
    X : array (..., n, p), frame or Scatter
        Leading axes form a batch. A `Scatter` must have been updated with `by=` the classes.
    y : column (n,)
        The class of each row; not for a `Scatter`.
    n_components : int, optional
        How many directions `transform` keeps; by default all min(K - 1, p) for K classes.
    priors : array, dict or Series, optional
        They follow the sorted classes or name them, and default to their shares.
    shrinkage : float or "oas", optional
        From 0 to 1: how far the pooled covariance is pulled toward its diagonal.
    ddof : float
        The pooled covariance divides by n - ddof * K.
    frequencies : array, optional
        They count rows: 2 means the row twice.
    nan_policy : {"raise", "omit", "propagate"}
        What NaN in a row does.

    Returns
    -------
    LDAResult
        With `scalings`, `transform`, `predict`, `predict_proba` and more.

    Examples
    --------
    >>> import fastfit as ff
    >>> model = ff.lda([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> print(*model.predict([[3], [6]]))
    a b
    """
    count = None if n_components is None else whole_number(n_components, "n_components")
    pull, ddof = _checked_shrinkage(shrinkage), real_number(ddof, "ddof")
    state, batch, names, blamed = _contents(X, y, frequencies, nan_policy)
    refuse_gaps(blamed)
    if state.groups is None:
        raise ValueError("lda needs a state with classes: pass them to its update() as by=")
    (members, classes), p = state.counts.shape, state.p
    if len(seen := state.groups[state.counts.any(axis=0)]) < 2:
        found = f"only one class, {seen.tolist()[0]!r}" if len(seen) else "no class"
        raise ValueError(f"lda needs at least two classes, but y has {found}")
    most = min(classes - 1, p)
    if count is not None and count > most:
        raise ValueError(
            f"n_components must be at most {most} for {classes} classes and {p} columns, "
            f"not {count}"
        )
    given, pooled = _checked_priors(priors, state.groups), state.as_pooled()

    def task(block: slice) -> Fields:
        return solve(pooled.picked(block) if batch else pooled, given, pull, ddof, alone=not batch)

    blocks = split(members, max(1, _BLOCK // (p * (p + classes))))
    parts = parallel_map(task, blocks) if p <= SMALL_MATRIX else list(map(task, blocks))
    return LDAResult(
        classes=state.groups, columns=names, _count=count or most, _state=pooled, _batch=batch,
        _nan_policy=X.nan_policy if isinstance(X, Scatter | Source) else nan_policy,
        _fields=Fields(*map(np.concatenate, zip(*parts, strict=True))), _origin=origin_of(X, y),
    )  # fmt: skip


def _contents(
    X: Data | Scatter, y: Data | None, frequencies: Data | None, nan_policy: NanPolicy
) -> Contents:
    """Those of a state, or of one pass over the rows."""
    if isinstance(X, Scatter):
        refuse_frequencies(frequencies)
        if y is not None:
            raise TypeError("y cannot go with a state: pass the classes to its update() as by=")
        return X._contents
    source = X
    if not isinstance(source, Source):
        source = table_source(X, frequencies=frequencies, by=y, nan_policy=nan_policy, by_title="y")
    if source.labels is None:
        raise TypeError("lda needs y, the class of each row")
    if not all(source.batch):
        raise ValueError(f"lda needs rows, but X is an empty batch of shape {source.batch}")
    state = summarise(source, pooled=True, resolution=FIT_RESOLUTION)
    blamed = frozenset[str]() if state.counts.any() else gaps(source)
    return Contents(state, source.batch, source.names, blamed)


def _checked_shrinkage(shrinkage: object) -> Shrinkage:
    if isinstance(shrinkage, str) and shrinkage == "oas":
        return "oas"
    if shrinkage is None:
        return 0.0
    if isinstance(shrinkage, str) or not 0 <= (pull := real_number(shrinkage, "shrinkage")) <= 1:
        raise ValueError(f"shrinkage must be a number from 0 to 1 or 'oas', not {shrinkage!r}")
    return pull


def _checked_priors(priors: object, labels: np.ndarray) -> Floats | None:
    if priors is None:
        return None
    classes = len(labels)
    if hasattr(priors, "items"):  # a dict, or a Series such as value_counts(), in any order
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
