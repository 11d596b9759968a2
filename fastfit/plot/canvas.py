"""What the plots share: their axes, and labels that are never read as mathematics or TeX."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container

from fastfit.text import printable

Entries = dict[object, Artist | Container]  # of a legend, by name

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def label(ax: Axes, *, x: object = None, y: object = None, title: object = None) -> None:
    """Set the axis labels and the title that are given."""
    for write, text in ((ax.set_xlabel, x), (ax.set_ylabel, y), (ax.set_title, title)):
        if text is not None:
            write(printable(text), **AS_TEXT)


def legend(ax: Axes, entries: Entries, **options: Any) -> None:
    """A legend, if there are entries. A name with a leading underscore is shown like any other."""
    if not entries:
        return
    box = ax.legend(list(entries.values()), ["name"] * len(entries), **options)
    for text, name in zip(box.get_texts(), entries, strict=True):
        keys = name if isinstance(name, tuple) else [name]
        text.set(text=", ".join(map(printable, keys)), **AS_TEXT)
