"""Scree plots, and rows on their first two principal or discriminant directions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastfit.inputs.arguments import table_source
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, Entries, axes, label, legend
from fastfit.projection.classifier import LDAResult
from fastfit.projection.components import PCAResult
from fastfit.typing import Data, Floats


def pca(
    result: PCAResult, X: Data | None = None, *, by: Data | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the scree plot of a `pca` result, or with `X` the rows' scores, coloured by `by`."""
    _check(result, PCAResult, "pca")
    if X is not None:
        return _scores(result, X, by, "by", "PC", ax)
    if by is not None:
        raise ValueError("by colours the scores of rows: pass those rows as X")
    shares = result.explained_variance_ratio
    numbers = np.arange(1, len(shares) + 1)
    ax = axes(ax)
    bars = ax.bar(numbers, shares, color="C0")
    marker = "o" if len(shares) <= 40 else ""
    (line,) = ax.plot(numbers, np.cumsum(shares), color="C1", marker=marker)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0.4, len(shares) + 0.6), ylim=(0, 1.05))
    legend(ax, {"cumulative": line, "each": bars}, loc="center right")
    label(ax, x="component", y="share of the variance")
    return ax


def lda(result: LDAResult, X: Data, y: Data | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw `X` on an `lda` result's directions, by class `y` (default: as predicted)."""
    _check(result, LDAResult, "lda")
    return _scores(result, X, result.predict(X) if y is None else y, "y", "LD", ax)


def _check(result: PCAResult | LDAResult, kind: type, maker: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"result must come from fastfit.{maker}, not be {type(result).__name__}")
    if result.explained_variance_ratio.ndim != 1:
        raise ValueError("result is a batch: fit and plot one table")


def _scores(
    result: PCAResult | LDAResult,
    X: Data,
    by: Data | None,
    title: str,
    prefix: str,
    ax: Axes | None,
) -> Axes:
    source = table_source(X, by=by, nan_policy="omit", by_title=title)
    if source.batch:
        raise ValueError(f"X must be one table of rows, but is a batch of shape {source.batch}")
    scores, members = result.transform(X), points.members(source)
    shares = result.explained_variance_ratio[:2]
    titles = [f"{prefix}{k + 1} ({share:.1%})" for k, share in enumerate(shares)]
    ax = axes(ax)
    if len(titles) == 1:
        entries = _histograms(ax, scores[:, 0], members)
    else:
        entries = points.draw(ax, lambda rows: (scores[rows, 0], scores[rows, 1]), members)
    legend(ax, {} if by is None else entries, **BESIDE)
    label(ax, x=titles[0], y=(*titles, "rows")[1])
    return ax


def _histograms(ax: Axes, scores: Floats, members: points.Members) -> Entries:
    """A single direction has no plane to scatter in."""
    known = np.isfinite(scores)
    edges = np.histogram_bin_edges(scores[known], int(np.clip(2 * len(scores) ** 0.5, 5, 80)))
    entries: Entries = {}
    for place, name in enumerate(members.names):
        heights = np.histogram(scores[known & (members.places == place)], edges)[0]
        entries[name] = ax.stairs(heights, edges, fill=True, alpha=0.6, color=f"C{place}")
    return entries
