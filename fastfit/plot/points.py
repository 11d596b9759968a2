"""Clouds of points: plain, coloured by label, or as a density when dots would only blot."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D

from fastfit.backends import select
from fastfit.inputs.source import Source
from fastfit.plot.canvas import Entries
from fastfit.typing import Floats

MOST_DOTS = 30_000
MOST_COLOURS = 10
_CHUNK = 1 << 18
_BINS = (240, 160)

Rows = slice | np.ndarray
# Gives the horizontal and vertical positions of some rows, NaN for those that cannot be shown.
Positions = Callable[[Rows], tuple[Floats, Floats]]


class Members(NamedTuple):
    names: list[object]  # the commonest labels, in order; [None] if rows have no labels
    places: np.ndarray  # each row's among them, or -1


def chunks(count: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, count or 1, _CHUNK))


def extent(parts: Iterable[Floats]) -> Floats:
    """The least and the greatest value along the last axis of all the parts, or else NaN."""
    ends = [[end.reduce(part, -1, initial=np.nan) for end in (np.fmin, np.fmax)] for part in parts]
    return np.array([np.fmin.reduce(ends)[0], np.fmax.reduce(ends)[1]])


def members(source: Source) -> Members:
    if source.labels is None:
        return Members([None], np.broadcast_to(0, source.n))
    coded = source.labels.encode(slice(None), select(0))
    places = coded.places()
    sizes = np.bincount(places + 1, minlength=len(coded.labels) + 1)[1:]
    largest = np.argsort(-sizes, kind="stable")[: min(MOST_COLOURS, np.count_nonzero(sizes))]
    largest = largest[np.argsort(coded.labels[largest])]
    renumbered = np.full(len(sizes) + 1, -1, np.int8)  # its last entry serves rows without label
    renumbered[largest] = np.arange(len(largest))
    return Members(names_of(coded.labels[largest]), renumbered[places])


def names_of(labels: np.ndarray) -> list[object]:
    """Those of several keys are tuples."""
    return list(map(tuple, labels) if labels.dtype.names else labels)


def draw(ax: Axes, positions: Positions, members: Members) -> Entries:
    """Dots in each label's colour, thinned at random to MOST_DOTS; the legend's entries."""
    count = len(members.places)
    if members.names == [None] and count > MOST_DOTS:
        _density(ax, positions, count)
        return {}
    size, alpha = (22, 0.85) if count <= 500 else (8, 0.5) if count <= 5000 else (3, 0.35)
    random = np.random.default_rng(0)
    entries: Entries = {}
    for place, name in [(-1, "(others)"), *enumerate(members.names)]:
        rows, colour = np.flatnonzero(members.places == place), "0.8" if place < 0 else f"C{place}"
        quota = max(len(rows) * MOST_DOTS // max(count, 1), 200)  # a rare label can still be seen
        if len(rows) > quota:
            rows = random.choice(rows, quota, replace=False)
        if len(rows):
            x, y = positions(rows)
            ax.scatter(x, y, size, color=colour, alpha=alpha, lw=0, rasterized=count > 5000)
            entries[name] = Line2D([], [], marker="o", linestyle="", color=colour)  # never faint
    return entries


def _density(ax: Axes, positions: Positions, count: int) -> None:
    """The number of points in each cell of a grid."""
    to_x, to_y = ax.xaxis.get_transform(), ax.yaxis.get_transform()

    def scaled(rows: slice) -> Floats:
        x, y = positions(rows)
        shown = ~np.isnan(x + y)
        return np.stack([to_x.transform(x[shown]), to_y.transform(y[shown])])

    low, high = extent(map(scaled, chunks(count)))
    if np.isnan(low).any():
        return
    margin = np.where(high > low, 0, np.maximum(0.5, abs(low) * 1e-6))
    low, high = low - margin, high + margin
    counts = np.zeros(_BINS[0] * _BINS[1], np.int64)
    for part in map(scaled, chunks(count)):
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
