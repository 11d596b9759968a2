"""Ratios of times, with their intervals."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from fastfit.complexity import Comparison
from fastfit.complexity.metrics import WORDS
from fastfit.plot.canvas import AS_TEXT, axes, label
from fastfit.text import printable

LONGEST_NAME = 48
REACH = 4  # an interval is drawn up to this factor beyond the ratios; it may have no end


def comparison(
    result: Comparison | Mapping[str, Comparison],
    *,
    names: tuple[str, str] = ("a", "b"),
    title: object = None,
    ax: Axes | None = None,
) -> Axes:
    """The ratio against size, with its band and crossover; of a dict, each overall ratio.

    Examples
    --------
    >>> from fastfit import complexity, plot
    >>> old = complexity.Timings([10, 100], [[2.0, 2.1], [20, 21]])
    >>> new = complexity.Timings([10, 100], [[3.0, 3.1], [10, 11]])
    >>> ax = plot.comparison(complexity.compare(old, new), names=("old", "new"))
    """
    ax = axes(ax)
    quotient = " / ".join(names)
    if isinstance(result, Comparison):
        shown = result.sizes > 0
        low, high = _within_reach(result.ratio, *result.ratio_interval)[:, shown]
        ax.fill_between(result.sizes[shown], low, high, alpha=0.2, color="C0", linewidth=0)
        ax.plot(result.sizes[shown], result.ratio[shown], "o-", color="C0")
        ax.axhline(1, color="grey", linewidth=1)
        if result.crossover and result.crossover_interval:
            ax.axvspan(*map(float, result.crossover_interval), alpha=0.2, color="C1", linewidth=0)
            ax.axvline(float(result.crossover), color="C1")
        ax.set(xscale="log", yscale="log")
        _plain_ticks(ax.yaxis)
        label(ax, x=result.parameter, y=f"{WORDS[result.metric].noun}, {quotient}", title=title)
        return ax

    ratios, rows = np.array([each.overall for each in result.values()]), np.arange(len(result))
    low, high = _within_reach(
        ratios, *np.transpose([each.overall_interval for each in result.values()])
    )
    colours = [{"a": "C2", "b": "C3", None: "grey"}[each.faster] for each in result.values()]
    ax.hlines(rows, low, high, colors=colours)
    ax.scatter(ratios, rows, c=colours)
    ax.axvline(1, color="grey", linewidth=1)
    texts = [text if len(text) <= LONGEST_NAME else f"...{text[-LONGEST_NAME:]}" for text in result]
    ax.set_yticks(rows, list(map(printable, texts)), **AS_TEXT)
    ax.set(xscale="log", ylim=(len(rows) - 0.5, -0.5))
    _plain_ticks(ax.xaxis)
    label(ax, x=quotient, title=title)
    return ax


def _within_reach(ratios: np.ndarray, *ends: np.ndarray | np.float64) -> np.ndarray:
    limits = ratios.min() / REACH, ratios.max() * REACH
    return np.array([np.clip(np.broadcast_to(end, ratios.shape), *limits) for end in ends])


def _plain_ticks(axis: Axis) -> None:
    """1.1 and 0.5, in place of a logarithmic axis's powers of ten."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        MaxNLocator(6)
        if high < 10 * low
        else LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
    )
    axis.set(major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_locator=NullLocator())
