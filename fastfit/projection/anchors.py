"""Score and classify rows among distant classes, by measuring each from a class near it."""

from typing import NamedTuple

import numpy as np

from fastfit.states.applying import Map, MapChunk
from fastfit.states.scale import scaled
from fastfit.typing import Floats

_REACH = 2.0**23  # deviations within which scores keep nine digits


class Anchor(NamedTuple):
    """One class of each member."""

    model: Map  # rows -> their scores around its mean
    score: Floats  # (*batch, k): its own score
    classes: Floats  # (*batch, K, k): those of all classes around it


def anchors(model: Map, means: Floats, priors: Floats, scores: Floats) -> list[Anchor]:
    """So many that each class with a prior is in reach of one. Means are (*batch, K, 2, p)."""
    powers = None if model.exponents is None else model.exponents[..., None, None, :]
    found: list[Anchor] = []
    waiting, tame = priors > 0, scaled(means, powers)
    while not found or waiting.any():
        chosen = np.where(waiting, priors, 0).argmax(axis=-1)[..., None, None, None]
        centres = np.take_along_axis(means, chosen, axis=-3)
        classes = (tame - scaled(centres, powers)).sum(axis=-2) @ model.axes
        classes[priors == 0] = 0
        own = np.take_along_axis(scores, chosen[..., 0], axis=-2)[..., 0, :]
        around = model._replace(centres=centres[..., 0, :, :], bounded=False)
        found.append(Anchor(around, own, classes))
        waiting &= np.abs(classes).max(axis=-1) > _REACH
    return found


def from_nearest(chunk: MapChunk, anchors: list[Anchor]) -> tuple[Floats, np.ndarray]:
    """The scores (b, rows, k) around the nearest anchor of each row, and its number (b, rows)."""
    scores = chunk.scores(model=anchors[0].model)
    nearest, least = np.zeros(scores.shape[:2], np.intp), np.abs(scores).max(axis=-1)
    for number, anchor in enumerate(anchors[1:], 1):
        others = chunk.scores(model=anchor.model)
        closer = (distances := np.abs(others).max(axis=-1)) < least
        scores[closer], nearest[closer], least[closer] = others[closer], number, distances[closer]
    chunk.refuse(np.isinf(least))
    return scores, nearest


def distant_logits(
    chunk: MapChunk, anchors: list[Anchor], priors: Floats, out: Floats | None
) -> Floats:
    """The log posteriors (b, rows, K), up to a constant per row."""
    (scores, nearest), logs = from_nearest(chunk, anchors), np.log(chunk.own(priors))
    out = np.empty((*nearest.shape, logs.shape[-1])) if out is None else out
    for number in np.unique(nearest):
        rows = np.flatnonzero((nearest == number).any(axis=0))
        logits = _logits(scores[:, rows], chunk.own(anchors[number].classes), logs)
        out[:, rows] = np.where(nearest[:, rows, None] == number, logits, out[:, rows])
    chunk.refuse(~np.isfinite(out.max(axis=-1)) & ~np.isnan(scores[..., 0]))
    return out


def _logits(scores: Floats, classes: Floats, logs: Floats) -> Floats:
    """Measured from the class nearest to each row, no large terms cancel among its neighbours."""
    logits = scores @ classes.mT + (logs - np.vecdot(classes, classes) / 2)[:, None]
    near = classes[np.arange(len(classes))[:, None], logits.argmax(axis=-1)]
    scores -= near
    for place, centre in enumerate(classes.swapaxes(0, 1)):
        steps = centre[:, None] - near
        logits[..., place] = np.einsum("bnk,bnk->bn", steps, scores - steps / 2)
    return logs[:, None] + logits  # type: ignore[no-any-return]
