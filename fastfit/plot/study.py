"""The pictures of simulation studies."""

import math
import textwrap
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fastfit.montecarlo import crossover
from fastfit.montecarlo.performance import FIGURES, LEVEL, SimulationResult, labels_of
from fastfit.montecarlo.study import BiasVarianceResult, replayed
from fastfit.plot.canvas import AS_TEXT, BESIDE, Entries, check, label, legend, new_figure
from fastfit.text import printable

FIGURE_SIZE = (12.0, 6.5)
_COLOURS = {"restricted": "C0", "flexible": "C1"}
_SCORES = {"grid": "grid score", "l1": "L1 distance", "ks": "KS distance"}
_AIMS = {"bias": 0, "rejection_rate": LEVEL}
_MOST_PANELS = 25
_TITLE_WIDTH = 30  # characters above a panel
_REPLAYED = 20_000  # repeats, which are enough for a histogram


def bias_variance(result: BiasVarianceResult, *, figure: Figure | None = None) -> Figure:
    """Both models' score densities per sample size, and their expected scores against n.

    The figure's axes are the panels by rising n, then the expected scores. Of more than 25 sizes,
    an even selection gets panels. If the scores were not kept, the first repeats are drawn again.

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> len(plot.bias_variance(ff.bias_variance([5, 50], 200, rng=0)).axes)
    3
    """
    check(result, BiasVarianceResult, "bias_variance")
    figure = figure or new_figure(FIGURE_SIZE)
    kept = result
    if result.flexible.distances is None:
        kept = replayed(result, min(result.repeats, _REPLAYED))
    order = np.argsort(result.sizes, kind="stable")
    shown = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_PANELS)).round().astype(int)]
    columns = math.ceil(math.sqrt(len(shown)))
    sides = figure.add_gridspec(1, 2, width_ratios=(2, 1))
    panels = sides[0].subgridspec(math.ceil(len(shown) / columns), columns)
    for place, row in enumerate(shown):
        ax = figure.add_subplot(panels[place])
        _draw_densities(ax, result, kept, row)
        label(
            ax,
            x=_SCORES[result.metric] if place >= len(shown) - columns else None,
            y="density" if place % columns == 0 else None,
            title=f"n = {result.sizes[row]:,}",
        )
    _draw_expectations(figure.add_subplot(sides[1]), result, order)
    return figure


def _draw_densities(
    ax: Axes, result: BiasVarianceResult, kept: BiasVarianceResult, row: int
) -> None:
    scores = {name: getattr(kept, name).distances[row] for name in _COLOURS}
    end = max(np.quantile(values, 0.995) for values in scores.values())
    edges = np.linspace(0, 1.05 * end, min(60, 8 + math.isqrt(kept.repeats)))
    for name, colour in _COLOURS.items():
        density = np.histogram(scores[name], edges)[0] / (kept.repeats * edges[1])
        ax.stairs(density, edges, fill=True, color=colour, alpha=0.45)
        ax.axvline(getattr(result, name).mean[row], color=colour, linestyle="--")
    ax.set_yticks([])
    ax.locator_params(axis="x", nbins=3)


def _draw_expectations(ax: Axes, result: BiasVarianceResult, order: np.ndarray) -> None:
    entries: Entries = {}
    names = (f"restricted (assumes {result.sigma_guess:g})", "flexible")
    for text, (name, colour) in zip(names, _COLOURS.items(), strict=True):
        scores = getattr(result, name)
        means, errors = scores.mean[order], 2 * scores.stderr[order]
        entries[text] = ax.errorbar(result.sizes[order], means, errors, color=colour, fmt=".-")
    n = crossover(result.sigma_guess, sigma=result.sigma, metric=result.metric)
    if n is not None:
        entries[f"crossover, n = {n:,}"] = ax.axvline(float(n), color="0.3", linestyle=":")
    ax.set(xscale="log", yscale="log")
    label(ax, x="sample size n", y=_SCORES[result.metric], title="Expected score")
    entries["means, in the panels"] = Line2D([], [], color="0.3", linestyle="--")
    legend(ax, entries, framealpha=1)


def simulation(result: SimulationResult, *, figure: Figure | None = None) -> Figure:
    """A study's figures against the sample size, with bars of two Monte Carlo errors.

    Parameters
    ----------
    result : SimulationResult
    figure : matplotlib.figure.Figure, optional

    Returns
    -------
    matplotlib.figure.Figure
        With a row of panels for each figure but the variance, a column for each condition, and a
        colour for each name.

    Examples
    --------
    >>> import fastfit as ff
    >>> study = ff.simulate({"max": np.max}, np.random.Generator.random, [3, 9], 99, truth=1)
    >>> [ax.get_ylabel() for ax in simulation(study, figure=Figure()).axes]
    ['bias', 'mse']
    """
    check(result, SimulationResult, "simulate")
    known = [f for f in FIGURES if any(getattr(one, f) is not None for one in result.values())]
    figures = [name for name in known if name != "variance"]
    grid = {key: labels_of(values) for key, values in (result.conditions or {}).items()}
    cells = list(product(*grid.values()))
    if len(cells) > _MOST_PANELS:
        raise ValueError(
            f"{len(cells)} conditions are too many for a row of panels, which holds "
            f"{_MOST_PANELS}: draw from result.to_frame()"
        )
    figure = figure or new_figure((2 + 2.6 * max(len(cells), 1.5), 0.8 + 2.2 * len(figures)))
    panels = figure.subplots(len(figures), len(cells), sharex=True, sharey="row", squeeze=False)
    entries: Entries = {}
    for row, name in zip(panels, figures, strict=True):
        for cell, ax in enumerate(row):
            entries |= _draw_figure(ax, result, name, cell)
        if name in ("mse", "width") and 0 < min(ax.dataLim.y0 for ax in row) < math.inf:
            row[0].set_yscale("log")
        label(row[0], y=name.replace("_", " "))
    for values, top, bottom in zip(cells, panels[0], panels[-1], strict=True):
        title = printable(", ".join(f"{k} = {v}" for k, v in zip(grid, values, strict=True)))
        # Matplotlib's own wrapping would read the text as mathematics.
        top.set_title(textwrap.fill(title, _TITLE_WIDTH), fontsize="medium", **AS_TEXT)
        label(bottom, x="sample size")
    legend(panels[0, -1], entries, **BESIDE)
    return figure


def _draw_figure(ax: Axes, result: SimulationResult, name: str, cell: int) -> Entries:
    entries: Entries = {}
    order = np.argsort(result.sizes, kind="stable")
    for colour, (title, found) in enumerate(result.items()):
        if getattr(found, name) is not None:
            values, errors = (
                getattr(found, field).reshape(-1, len(order))[cell, order]
                for field in (name, f"{name}_stderr")
            )
            entries[title] = ax.errorbar(
                result.sizes[order], values, 2 * errors, color=f"C{colour}", fmt=".-"
            )
    if name in _AIMS:
        ax.axhline(_AIMS[name], color="grey", linewidth=0.8, zorder=0)
    ax.set_xscale("log")
    sizes = np.unique(result.sizes)
    sizes = sizes[:: math.ceil(len(sizes) / 5)]
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)
    return entries
