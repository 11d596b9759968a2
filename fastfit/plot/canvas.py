"""What the plots share: their axes, and labels that are never read as mathematics or TeX."""

from types import UnionType
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure

from fastfit.text import printable

Entries = dict[object, Artist | Container]  # of a legend, by name

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def check(result: object, kind: type | UnionType, maker: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"result must come from fastfit.{maker}, not be {type(result).__name__}")


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def axes(ax: Axes | None) -> Axes:
    return ax or new_figure().add_subplot()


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
