"""The picture of a bias-variance study."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fastfit.montecarlo import crossover
from fastfit.montecarlo.study import BiasVarianceResult, replayed
from fastfit.plot.canvas import Entries, label, legend

FIGURE_SIZE = (12.0, 6.5)
_COLOURS = {"restricted": "C0", "flexible": "C1"}
_SCORES = {"grid": "grid score", "l1": "L1 distance", "ks": "KS distance"}
_MOST_PANELS = 25
_REPLAYED = 20_000  # repeats, which are enough for a histogram


def bias_variance(result: BiasVarianceResult, *, figure: Figure | None = None) -> Figure:
    """Both models' score densities per sample size, and their expected scores against n.

    The figure's axes are the panels by rising n, then the expected scores. Of more than 25 sizes,
    an even selection gets panels. If the scores were not kept, the first repeats are drawn again.
    """
    if not isinstance(result, BiasVarianceResult):
        raise TypeError(f"result must come from bias_variance, not be a {type(result).__name__}")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=FIGURE_SIZE, layout="constrained")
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
        entries[text] = ax.errorbar(
            result.sizes[order],
            scores.mean[order],
            2 * scores.stderr[order],
            color=colour,
            fmt=".-",
        )
    n = crossover(result.sigma_guess, sigma=result.sigma, metric=result.metric)
    if n is not None:
        entries[f"crossover, n = {n:,}"] = ax.axvline(float(n), color="0.3", linestyle=":")
    ax.set(xscale="log", yscale="log")
    label(ax, x="sample size n", y=_SCORES[result.metric], title="Expected score")
    entries["means, in the panels"] = Line2D([], [], color="0.3", linestyle="--")
    legend(ax, entries, framealpha=1)
