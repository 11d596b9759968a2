"""What commands print: strict JSON for programs, tables and progress for people."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from fastfit.text import printable


def _unboxed(value: Any) -> Any:
    """NumPy's arrays and scalars as Python's, with times as ISO 8601 text."""
    if not hasattr(value, "dtype"):
        return value
    return (value.astype(str) if value.dtype.kind in "mM" else value).tolist()


def plain(value: Any) -> Any:
    """`value` in JSON's own types. NaN and infinity become None."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if getattr(value, "ndim", 0) == 1 and value.dtype.kind == "f":  # one per group: these are many
        return [each if math.isfinite(each) else None for each in value.tolist()]
    value = _unboxed(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        return {str(name): plain(inner) for name, inner in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else str(value)


def print_json(fields: Any) -> None:
    """Print a result or a mapping as one line of strict JSON."""
    print(json.dumps(plain(fields), allow_nan=False))


def cell(value: Any) -> str:
    """`value` for people: floats to six digits, sequences with commas, text as it is."""
    value = _unboxed(value)
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(name)} {cell(inner)}" for name, inner in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if value is None:
        return "-"
    return f"{value:.6g}" if isinstance(value, float) else printable(value)


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print aligned columns, the first to the left. No cell is cut short or read as markup."""
    from rich.cells import cell_len

    lines = [[cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    if title:
        print(printable(title))
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        others = (gap + text for gap, text in zip(gaps[1:], line[1:], strict=True))
        print("  ".join([line[0] + gaps[0], *others]).rstrip())


def print_fields(fields: Mapping[str, Any], title: str = "") -> None:
    """Print one name and value to a line."""
    if title:
        print(printable(title))
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        print(f"{printable(name):<{width}}  {cell(value)}")


def note(message: str) -> None:
    """Print a remark or an error on standard error."""
    print("fastfit:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A function that advances a bar on standard error; it does nothing off a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn("{task.percentage:>3.0f}%", "{task.completed:,.0f}"),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda amount: bar.advance(task, amount)
