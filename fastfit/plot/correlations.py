"""A correlation matrix as a heat map."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from fastfit.correlation.matrix import CorrelationMatrix
from fastfit.inputs.source import Names
from fastfit.plot.canvas import AS_TEXT, axes, check
from fastfit.text import printable
from fastfit.typing import Floats

_MOST_NAMES, _LONGEST_NAME = 40, 24  # along an axis; characters
_MOST_WRITTEN = 12  # columns whose cells have room for their numbers
_MOST_PIXELS = 1000  # along an axis: Matplotlib would copy a larger matrix several times


def corr(result: CorrelationMatrix, *, ax: Axes | None = None) -> Axes:
    """Draw a `corr` result as a heat map from blue (-1) to red (1), with grey for NaN.

    Of many names, every so many are shown. Beyond 1,000 columns, a pixel is the mean of a block.

    Examples
    --------
    >>> import fastfit as ff
    >>> from fastfit import plot
    >>> ax = plot.corr(ff.corr([[0, 1, 5], [1, 3, 4], [2, 2, 0]]))
    """
    check(result, CorrelationMatrix, "corr")
    ax, (p, q) = axes(ax), result.r.shape
    image = ax.imshow(
        _pixels(result.r),
        cmap=colormaps["RdBu_r"].with_extremes(bad="0.6"),
        vmin=-1,
        vmax=1,
        extent=(-0.5, q - 0.5, p - 0.5, -0.5),
        aspect="equal" if p == q else "auto",
        interpolation="nearest" if max(p, q) <= 200 else "antialiased",
    )
    ax.figure.colorbar(image, ax=ax, label=f"{result.method.title()}'s r")
    _name(ax.yaxis, result.columns, p, 0)
    _name(ax.xaxis, result._partners, q, 90)
    for (i, j), r in np.ndenumerate(result.r) if max(p, q) <= _MOST_WRITTEN else ():
        text, colour = "" if np.isnan(r) else f"{r:z.2f}", "white" if abs(r) > 0.6 else "black"
        ax.text(j, i, text, color=colour, ha="center", va="center", size="small")
    return ax


def _pixels(r: Floats) -> Floats:
    rows, starts = (np.linspace(0, n, min(n, _MOST_PIXELS) + 1).astype(int) for n in r.shape)
    pixels = np.empty((len(rows) - 1, len(starts) - 1))
    for k in range(len(pixels)):
        band = r[rows[k] : rows[k + 1]]
        sums, counts = np.add.reduceat([np.nansum(band, 0), (band == band).sum(0)], starts[:-1], 1)
        pixels[k] = sums / np.where(counts, counts, np.nan)
    return pixels


def _name(axis: Axis, names: Names, count: int, rotation: int) -> None:
    places = range(0, count, -(-count // _MOST_NAMES))
    texts = [printable(names[k] if names else k) for k in places]
    half = _LONGEST_NAME // 2
    texts = [
        text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}" for text in texts
    ]
    size = "x-small" if len(places) > _MOST_NAMES // 2 else "medium"
    axis.set_ticks(
        places, texts, rotation=rotation if names or count > 10 else 0, size=size, **AS_TEXT
    )
