"""Scree plots, rows on their principal or discriminant directions, and those directions."""

from collections.abc import Sequence
from types import UnionType

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastfit.inputs.arguments import table_source
from fastfit.inputs.source import Source
from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, Entries, axes, check, label, legend
from fastfit.projection.classifier import LDAResult
from fastfit.projection.components import PCAResult
from fastfit.states.applying import Map
from fastfit.typing import Data, Floats

Projection = PCAResult | LDAResult


def pca(
    result: PCAResult, X: Data | None = None, *, by: Data | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the scree plot of a `pca` result, or with `X` the rows' scores, coloured by `by`.

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> X = [[2, 0], [-2, 0], [0, 1], [0, -1]]
    >>> plot.pca(ff.pca(X), X).get_xlabel()
    'PC1 (80.0%)'
    """
    _check(result, PCAResult, "pca")
    if X is not None:
        return _scores(result, X, by, ax)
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
    """Draw `X` on an `lda` result's directions, by class `y` (default: as predicted).

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> X, y = [[0], [1], [2], [7], [8], [9]], list("aaabbb")
    >>> plot.lda(ff.lda(X, y), X, y).get_xlabel()
    'LD1 (100.0%)'
    """
    _check(result, LDAResult, "lda")
    return _scores(result, X, result.predict(X) if y is None else y, ax)


def directions(
    results: Projection | Sequence[Projection],
    X: Data,
    *,
    by: Data | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a table of two columns, and over it the first direction of each result.

    A row's score grows along that line, and is constant across it. Both axes have one scale, so
    that angles are true.

    Parameters
    ----------
    results : PCAResult, LDAResult or a sequence of them
        Fits of the two columns.
    X : array (n, 2) or frame
        The rows. The lines pass through their mean.
    by : column, optional
        A label for each row, which colours it.
    ax : Axes, optional
        By default, those of a new pyplot figure.

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> X, y = [[0, 0], [4, 5], [8, 8], [1, 3], [4, 7], [9, 12]], list("aaabbb")
    >>> ax = plot.directions([ff.pca(X), ff.lda(X, y)], X, by=y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['a', 'b', 'PC1', 'LD1']
    """
    source = _table(X, by, "by")
    if source.p != 2:
        raise ValueError(f"X has {source.p} columns: fit and draw two, or use plot.pca or plot.lda")
    several = results if isinstance(results, Sequence) else [results]
    lines = [_first_direction(result, source) for result in several]
    rows = Map(np.zeros((2, 2)), np.eye(2), nan_policy="omit")(X)
    known = rows[np.isfinite(rows).all(axis=1)]
    if not len(known):
        raise ValueError("X has no row to draw: every one has a missing value")

    ax = axes(ax)
    dots = points.draw(ax, lambda some: (rows[some, 0], rows[some, 1]), points.members(source))
    entries = {} if by is None else dots
    for place, (name, (across, up)) in enumerate(lines):
        name += f" ({place + 1})" if name in entries else ""
        slope, style = up / across if across else np.inf, ("-", "--", ":", "-.")[place % 4]
        entries[name] = ax.axline(tuple(known.mean(axis=0)), slope=slope, color="k", ls=style)
    ax.set_aspect("equal", adjustable="datalim")
    legend(ax, entries, **BESIDE)
    x, y = source.names or (None, None)
    label(ax, x=x, y=y)
    return ax


def _first_direction(result: Projection, source: Source) -> tuple[str, Floats]:
    """Its name, and the weights of the source's columns in the first score."""
    _check(result, Projection, "pca or fastfit.lda")
    if isinstance(result, LDAResult):
        name, weights = "LD1", result.scalings[:, 0]
    else:
        name, weights = "PC1", result.components[0] / (1 if result.scale is None else result.scale)
    is_swapped = source.matched(result.columns, len(weights)).names != source.names
    return name, weights[::-1] if is_swapped else weights


def _table(X: Data, by: Data | None, title: str) -> Source:
    source = table_source(X, by=by, nan_policy="omit", by_title=title)
    if source.batch:
        raise ValueError(f"X must be one table of rows, but is a batch of shape {source.batch}")
    return source


def _check(result: Projection, kind: type | UnionType, maker: str) -> None:
    check(result, kind, maker)
    if result.explained_variance_ratio.ndim != 1:
        raise ValueError("result is a batch: fit and plot one table")


def _scores(result: Projection, X: Data, by: Data | None, ax: Axes | None) -> Axes:
    prefix, argument = ("LD", "y") if isinstance(result, LDAResult) else ("PC", "by")
    source = _table(X, by, argument)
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
