"""Files that commands write: checked before the work starts, and never over an input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fastfit.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PICTURES = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")


def check_outputs(
    *outputs: Path | None, plot: Path | None = None, inputs: Iterable[Path] = ()
) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or one another."""
    taken = dict.fromkeys(inputs, "an input")
    for path in filter(None, (*outputs, plot)):
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"cannot write {path}: it is also {role}; choose another name")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: the folder {path.parent} does not exist")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is not a regular file")
        taken[path] = "another output"
    if plot:
        if plot.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot {plot}: end the name with a format: {', '.join(_PICTURES)}")
        import_module("matplotlib")  # if it is missing, say so before the work


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


@contextmanager
def drawing(path: Path, size: tuple[float, float] = (7, 4.5)) -> Iterator["Figure"]:
    """An empty figure of `size` inches, which needs no display and is saved on success."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    yield figure
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)
