"""Fits at new rows: each answer is read off an affine map of the row."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from fastfit.inputs.source import Names, Source, positions
from fastfit.regression.own_groups import check_all_groups
from fastfit.states.applying import Map, MapChunk
from fastfit.typing import Data, Floats

Reading = Callable[[Floats], Sequence[Floats]]  # from scores (..., k) to answers (...)


def predicted(X: Data, means: Floats, coef: Floats) -> Floats:
    """(X - its means) @ coef + the means of y, for means (..., 2, p + k) and coef (..., p, k)."""
    p = coef.shape[-2]
    return Map(np.ascontiguousarray(means[..., :p]), coef, offsets=means[..., p:].sum(axis=-2))(X)


def matched(source: Source, names: Names, p: int) -> Source:
    """`Source.matched`, also for a frame with blocks of indicators."""
    if names is None or source.names in (None, names) or len(source.columns) in (1, source.p):
        return source.matched(names, p)
    assert source.names
    places = np.argsort(positions(source.names, names, source.titles[0]))
    order = np.argsort(places[list(accumulate(source.widths[:-1], initial=0))])
    return source._replace(columns=tuple(source.columns[j] for j in order), names=names)


def answers(
    model: Map, source: Source, groups: np.ndarray | None, read: Reading | None = None
) -> Sequence[Floats]:
    """The model's one score (..., n) at each row, or the two answers that `read` makes of all.

    The last batch axis of the model is that of any `groups`. A row with a label gets its own.
    """
    if groups is not None and source.labels is not None:
        model = model._replace(groups=groups)
    elif groups is not None:
        check_all_groups((*model.batch, source.n))
    if read is None:
        return [model(source)[..., 0]]

    def task(chunk: MapChunk, low: Floats, high: Floats) -> None:
        low[..., 0], high[..., 0] = read(chunk.scores())

    return [end[..., 0] for end in model.fill(source, task, 1, [np.float64] * 2)]
