"""Run times, or peaks of memory, against size, with their fitted laws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator

from fastfit.complexity import Growth, Timings, fit
from fastfit.complexity.laws import EXPONENTIAL, FACTORIAL
from fastfit.complexity.series import Case, can_be_fitted
from fastfit.plot.canvas import Entries, axes, label, legend


def growth(
    timings: Timings | Mapping[Any, Timings],
    fitted: Growth | None = None,
    *,
    case: Case | None = None,
    title: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Every timing, the band from best to worst and the law, of one series or a dict of them.

    The axes are logarithmic; that of n is linear if every law is exponential or n!. A series with
    enough sizes is fitted at `case`, by default the average. A lone one may bring its own `fitted`.

    Examples
    --------
    >>> from fastfit import complexity, plot
    >>> sizes = [10, 30, 100, 300, 1000]
    >>> timings = complexity.Timings(sizes, [[1e-8 * n**2] for n in sizes])
    >>> plot.growth(timings).get_ylabel()
    'seconds'
    """
    several = isinstance(timings, Mapping)
    series = dict(timings) if isinstance(timings, Mapping) else {None: timings}
    if not series or not all(isinstance(each, Timings) for each in series.values()):
        raise TypeError("timings must be a Timings, or a dict of one or more")
    if fitted and (several or case not in (None, fitted.case)):
        raise ValueError("fitted is the Growth of one Timings, at its own case: leave it out")
    if len({each.metric for each in series.values()}) > 1:
        raise ValueError("timings mixes time and memory: draw them on separate axes")
    laws = {
        name: fitted or fit(each, case=case or "average")
        for name, each in series.items()
        if fitted or can_be_fitted(each)
    }
    steep = bool(laws) and all(each.law in (EXPONENTIAL, FACTORIAL) for each in laws.values())

    ax = axes(ax)
    entries: Entries = {}
    for index, (name, each) in enumerate(series.items()):
        color, shown = f"C{index}", each.sizes > 0
        sizes, times = each.sizes[shown], each.times[shown]
        rows, columns = np.nonzero(~np.isnan(times))
        dots = ax.scatter(sizes[rows], times[rows, columns], s=14, alpha=0.6, color=color)
        best, worst = each.best[shown], each.worst[shown]
        band = ax.fill_between(sizes, best, worst, alpha=0.2, color=color, linewidth=0)
        if not several:
            entries = {"timings" if each.metric == "time" else "peaks": dots, "best to worst": band}
        if law := laws.get(name):
            n = (np.linspace if steep else np.geomspace)(sizes[0], sizes[-1], 200)
            text = law.verdict + ("" if law.case == "average" else f", {law.case} case")
            (line,) = ax.plot(n, law.predict(n), color=color if several else "C1")
            entries[f"{name}: {text}" if several else text] = line
        elif several:
            entries[name] = dots

    if any(each.worst.any() for each in series.values()):
        ax.set_yscale("log")
    if steep:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        ax.set_xscale("log")
        if max(each.sizes.max(initial=0) for each in series.values()) < 10_000:
            # Plain numbers, which do not run into each other.
            ax.xaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    parameters = dict.fromkeys(each.parameter for each in series.values())
    label(ax, x=", ".join(parameters), y=next(iter(series.values())).words.unit, title=title)
    legend(ax, entries, loc="upper left", fontsize="small")
    return ax
