"""Options that several commands share."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click import option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json = option("--json", is_flag=True, help="Print the result's fields as JSON.")
report = _together(
    json, option("--plot", type=PATH, metavar="FILE", help="Draw the result (.png, .svg, .pdf).")
)
files = _together(
    click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE..."),
    option("--save-state", type=PATH, metavar="FILE", help="Save the sums, as a later input."),
    option("--encoding", default="utf-8-sig", metavar="NAME", help="Such as cp1252 or utf-16."),
    option("--separator", metavar="CHAR", help="Between cells, if not one of , ; | and tab."),
    option("--header-line", type=click.IntRange(1, 100_000), metavar="N", help="The names' line."),
    option("--decimal", metavar=".|,", help="The decimal mark, where 1,234 could mean either."),
)
scores = _together(
    option("--columns", metavar="A,B", help="The columns to use.  [default: all of numbers]"),
    option("--output", type=PATH, metavar="FILE", help="Each row's scores (.csv, .tsv, .parquet)."),
    option("--keep", metavar="A,B", help="Columns to copy into --output."),
)


def sizes(text: str) -> list[int]:
    """The numbers of --sizes. Thousands with commas would fall apart, so 1,000 is refused."""
    words = [word.strip() for word in text.split(",")]
    with suppress(ValueError):
        if all(float(word).is_integer() and not word.startswith("0") for word in words):
            return [int(float(word)) for word in words]
    raise ValueError(f"--sizes must be whole numbers above 0, such as 100,1000,1e4, not {text!r}")
