"""What commands print: strict JSON for programs, tables and progress for people."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import fastfit
from fastfit.text import printable

if TYPE_CHECKING:
    import pyarrow as pa


def _unboxed(value: object) -> object:
    """NumPy's arrays and scalars as Python's, with times as ISO 8601 text."""
    if not (hasattr(value, "dtype") and hasattr(value, "astype") and hasattr(value, "tolist")):
        return value
    return value.astype(str).tolist() if value.dtype.kind in "mM" else value.tolist()


def _plain(value: object) -> object:
    """`value` in JSON's own types. NaN and infinity become None."""
    value = _unboxed(value)
    if isinstance(value, list) and {*map(type, value)} <= {float, int, str}:  # may be one per group
        return [None if type(each) is float and not math.isfinite(each) else each for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(inner) for name, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else str(value)


def print_json(fields: Mapping[str, object]) -> None:
    """Print one line of strict JSON."""
    print(json.dumps(_plain(fields), allow_nan=False))


def cell(value: object) -> str:
    """`value` for people: floats to six digits, sequences with commas, text as it is."""
    if isinstance(value := _unboxed(value), float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{cell(name)} {cell(inner)}" for name, inner in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    return "-" if value is None else printable(value)


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], title: str = ""
) -> None:
    """Print aligned columns, the first to the left. No cell is cut short or read as markup."""
    columns = zip(header, *rows, strict=True)
    padded = [_aligned(list(map(cell, column)), not k) for k, column in enumerate(columns)]
    if title:
        print(printable(title))
    print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))


def print_frame(table: "pa.Table", title: str = "") -> None:
    print_table(table.column_names, zip(*table.to_pydict().values(), strict=True), title)


def _aligned(texts: list[str], left: bool) -> list[str]:
    """A column's cells at one width, with a rule below the first."""
    from rich.cells import cell_len

    widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
    widest, pad = max(widths), str.ljust if left else str.rjust
    cells = [
        pad(text, widest + len(text) - width) for text, width in zip(texts, widths, strict=True)
    ]
    return [cells[0], "-" * widest, *cells[1:]]


def print_fields(fields: Mapping[str, object], title: str = "") -> None:
    """Print one name and value to a line."""
    if title:
        print(printable(title))
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        print(f"{printable(name):<{width}}  {cell(value)}")


def info(json: bool) -> None:
    """`fastfit info`."""
    (print_json if json else print_fields)(fastfit.info())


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
