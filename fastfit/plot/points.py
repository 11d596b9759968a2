"""Clouds of points: plain, coloured by label, or as a density when dots would only blot."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D

from fastfit.backends import select
from fastfit.inputs.labels import Labels

MOST_DOTS = 30_000
MOST_COLOURS = 10
_CHUNK = 1 << 18
_BINS = (240, 160)

# Gives the horizontal and vertical positions of some rows, NaN for those that cannot be shown.
Positions = Callable[[Any], tuple[np.ndarray, np.ndarray]]


def chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK))


def members(by: Any, count: int, name: str) -> tuple[list[Any], np.ndarray]:
    """The commonest labels in order, and each row's place among them, or -1."""
    coded = Labels(by, name, count).encode(slice(0, count), select(0))
    places = coded.places()
    sizes = np.bincount(places + 1, minlength=len(coded.labels) + 1)[1:]
    largest = np.argsort(-sizes, kind="stable")[: min(MOST_COLOURS, np.count_nonzero(sizes))]
    largest = largest[np.argsort(coded.labels[largest])]
    renumbered = np.full(len(sizes) + 1, -1, np.int8)  # its last entry serves rows without label
    renumbered[largest] = np.arange(len(largest))
    return list(coded.labels[largest]), renumbered[places]


def cloud(ax: Axes, positions: Positions, count: int) -> None:
    """Dots, or beyond MOST_DOTS of them the number of points in each cell of a grid."""
    if count <= MOST_DOTS:
        ax.scatter(*positions(slice(None)), color="C0", **_dots(count))
        return
    to_x, to_y = ax.xaxis.get_transform(), ax.yaxis.get_transform()

    def scaled() -> Iterator[np.ndarray]:
        for rows in chunks(count):
            x, y = positions(rows)
            shown = ~np.isnan(x + y)
            if shown.any():
                yield np.stack([to_x.transform(x[shown]), to_y.transform(y[shown])])

    ends = np.array([(part.min(axis=1), part.max(axis=1)) for part in scaled()])
    if not len(ends):
        return
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    margin = np.where(high > low, 0, np.maximum(0.5, abs(low) * 1e-6))
    low, high = low - margin, high + margin
    counts = np.zeros(_BINS[0] * _BINS[1], np.int64)
    for part in scaled():
        column, row = (
            np.minimum(((part[k] - low[k]) / (high[k] - low[k]) * bins).astype(np.intp), bins - 1)
            for k, bins in enumerate(_BINS)
        )
        counts += np.bincount(row * _BINS[0] + column, minlength=len(counts))
    x_edges, y_edges = (
        scale.inverted().transform(np.linspace(low[k], high[k], _BINS[k] + 1))
        for k, scale in enumerate((to_x, to_y))
    )
    mesh = ax.pcolormesh(
        x_edges,
        y_edges,
        np.ma.masked_equal(counts.reshape(_BINS[::-1]), 0),
        cmap=ListedColormap(colormaps["Blues"](np.linspace(0.3, 1, 256))),  # one point must show
        norm=LogNorm(1, max(10, counts.max())),
        rasterized=True,
    )
    ax.use_sticky_edges = False  # the frame would hide the outermost points
    ax.figure.colorbar(mesh, ax=ax, label="points per cell")


def coloured(
    ax: Axes, positions: Positions, names: list[Any], places: np.ndarray
) -> dict[Any, Any]:
    """Dots in each label's colour, thinned at random to MOST_DOTS; the legend's entries."""
    random, entries = np.random.default_rng(0), {}
    style = _dots(min(len(places), MOST_DOTS))
    for place, name in [(-1, None), *enumerate(names)]:
        rows = np.flatnonzero(places == place)
        # A rare label keeps enough dots to be seen.
        quota = max(len(rows) * MOST_DOTS // max(len(places), 1), 200)
        if len(rows) > quota:
            rows = random.choice(rows, quota, replace=False)
        if len(rows):
            colour = "0.8" if place < 0 else f"C{place}"
            dots = ax.scatter(*positions(rows), color=colour, **style)
            entries["(others)" if place < 0 else name] = _key(dots)
    return entries


def _key(dots: Any) -> Any:
    """A legend's marker for `dots`, which stays readable however faint they are."""
    return Line2D([], [], marker="o", linestyle="", color=dots.get_facecolor()[0], alpha=1)


def _dots(count: int) -> dict[str, Any]:
    size, alpha = (22, 0.85) if count <= 500 else (8, 0.5) if count <= 5000 else (3, 0.35)
    return {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": count > 5000}
