"""Run times against size, with their fitted law."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from fastfit.complexity import Growth, Timings, fit
from fastfit.complexity.series import can_be_fitted
from fastfit.plot.canvas import Entries, axes, label, legend


def growth(
    timings: Timings, fitted: Growth | None = None, *, title: object = None, ax: Axes | None = None
) -> Axes:
    """Every timing, the band from best to worst and the law, on logarithmic axes.

    Without `fitted`, the average case is fitted, if there are enough sizes.
    """
    if fitted is None and can_be_fitted(timings):
        fitted = fit(timings)
    ax = axes(ax)
    shown = timings.sizes > 0
    sizes, times = timings.sizes[shown], timings.times[shown]
    rows, columns = np.nonzero(~np.isnan(times))
    best, worst = timings.best[shown], timings.worst[shown]
    entries: Entries = {
        "timings": ax.scatter(sizes[rows], times[rows, columns], s=14, alpha=0.6, color="C0"),
        "best to worst": ax.fill_between(sizes, best, worst, alpha=0.2, color="C0", linewidth=0),
    }
    if fitted is not None:
        n = np.geomspace(sizes[0], sizes[-1], 200)
        (entries[fitted.verdict],) = ax.plot(n, fitted.predict(n), color="C1")
    ax.set(xscale="log", yscale="log")
    if timings.sizes[-1] < 10_000:  # plain numbers, which do not run into each other
        ax.xaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    label(ax, x=timings.parameter, y="seconds", title=title)
    legend(ax, entries, loc="upper left", fontsize="small")
    return ax
