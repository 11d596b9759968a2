"""Scree plots, and rows on their first two principal or discriminant directions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastfit.plot import points
from fastfit.plot.canvas import BESIDE, axes, label, legend


def pca(result: Any, X: Any = None, *, by: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the scree plot of a `pca` result, or with `X` the rows' scores, coloured by `by`."""
    _check(result, "components", "pca")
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


def lda(result: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw `X` on an `lda` result's directions, by class `y` (default: as predicted)."""
    _check(result, "scalings", "lda")
    return _scores(result, X, result.predict(X) if y is None else y, "y", "LD", ax)


def _check(result: Any, field: str, maker: str) -> None:
    if not hasattr(result, field):
        raise TypeError(f"result must come from fastfit.{maker}, not be {type(result).__name__}")
    if getattr(result, field).ndim != 2:
        raise ValueError("result is a batch: fit and plot one table")


def _scores(result: Any, X: Any, by: Any, by_name: str, prefix: str, ax: Axes | None) -> Axes:
    scores = result.transform(X)
    if scores.ndim != 2:
        raise ValueError(f"X must be one table of rows, but its scores have shape {scores.shape}")
    count = len(scores)
    members = None if by is None else points.members(by, count, by_name)
    shares = result.explained_variance_ratio[:2]
    titles = [f"{prefix}{k + 1} ({share:.1%})" for k, share in enumerate(shares)]

    def positions(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        return scores[rows, 0], scores[rows, 1]

    ax, entries = axes(ax), {}
    if len(titles) == 1:
        entries = _histograms(ax, scores[:, 0], members)
    elif members is None:
        points.cloud(ax, positions, count)
    else:
        entries = points.coloured(ax, positions, *members)
    if entries:
        legend(ax, entries, **BESIDE)
    label(ax, x=titles[0], y=(*titles, "rows")[1])
    return ax


def _histograms(
    ax: Axes, scores: np.ndarray, members: tuple[list[Any], np.ndarray] | None
) -> dict[Any, Any]:
    """A single direction has no plane to scatter in."""
    known = np.isfinite(scores)
    edges = np.histogram_bin_edges(scores[known], int(np.clip(2 * len(scores) ** 0.5, 5, 80)))

    def draw(rows: np.ndarray, place: int) -> Any:
        heights = np.histogram(scores[rows], edges)[0]
        return ax.stairs(heights, edges, fill=True, alpha=0.6, color=f"C{place}")

    if members is None:
        draw(known, 0)
        return {}
    names, places = members
    return {name: draw(known & (places == place), place) for place, name in enumerate(names)}
