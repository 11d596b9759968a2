"""Fits at new rows: each answer is read off an affine map of the row."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from fastfit.backends import parallel_map, split
from fastfit.inputs.source import Names, Place, Source, positions
from fastfit.inputs.tiling import CHUNK, expanded
from fastfit.regression.own_groups import check_all_groups, unknown_group
from fastfit.states.applying import Map, MapChunk
from fastfit.states.scatter_chunks import reals
from fastfit.states.scatter_state import quietly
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
    count = 2 if read else 1
    if groups is not None and source.labels is not None:
        return list(_by_group(model, source, groups, read or (lambda s: [s[..., 0]]), count))
    if groups is not None:
        check_all_groups((*model.axes.shape[:-2], source.n))
    if read is None:
        return [model(source)[..., 0]]

    def task(chunk: MapChunk, low: Floats, high: Floats) -> None:
        low[..., 0], high[..., 0] = read(chunk.scores())

    return [end[..., 0] for end in model.fill(source, task, 1, [np.float64] * 2)]


@quietly
def _by_group(model: Map, source: Source, groups: np.ndarray, read: Reading, count: int) -> Floats:
    *batch, g, p, k = model.axes.shape
    source = source.broadcast(np.broadcast_shapes(source.batch, tuple(batch)))
    out, labels = np.full((count, *source.shape), np.nan), source.labels
    assert labels
    assert model.offsets is not None
    tables = [
        expanded(np.ascontiguousarray(array), source.batch + array.shape[len(batch) :])
        for array in (model.centres[..., 0, :], model.centres[..., 1, :], model.axes, model.offsets)
    ]

    def task(place: Place) -> None:
        places = labels.among(groups, place.rows, unknown_group(source.nan_policy))
        for rows in split(len(places), max(2 * CHUNK // (p * k), 1)):
            start = place.rows.start
            own = place._replace(rows=slice(start + rows.start, start + rows.stop))
            chunk, member = source.chunk(own), tuple(cut.start or 0 for cut in place.members)
            high, low, axes, offsets = (
                t[member].take(places[rows], 0, mode="clip") for t in tables
            )
            deviations = reals(chunk, high[None])[0] - low
            scores = np.einsum("np,npk->nk", deviations, axes) + offsets
            missing = places[rows] < 0
            if (masked := chunk.masked()) is not None:
                missing |= masked.reshape(-1)
            if not np.isfinite(deviations).all():
                bad = ~np.isfinite(deviations).all(axis=1)
                if source.nan_policy == "raise" and (bad & ~missing).any():
                    source.refuse_nonfinite()
                missing |= bad
            scores[missing] = np.nan
            out[:, *member, own.rows] = read(scores)

    if g and out.size:
        parallel_map(task, source.places(1, max(CHUNK, g)))
    return out
