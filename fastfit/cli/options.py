"""Options that several commands share."""

import csv
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click import option

from fastfit.cli import saving
from fastfit.cli.reading.spelling import Spelling

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)
ON_FILES = """Each FILE is a table (text, Parquet, Feather, Excel), a folder of Parquet files or a
saved state; - is standard input."""


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


@dataclass(frozen=True)
class Files:
    """What a command on tables reads and writes."""

    inputs: tuple[Path, ...]
    spelling: Spelling
    save_state: Path | None
    force: bool
    plot: Path | None = None
    output: Path | None = None


def _gathering_files(command: Command) -> Command:
    """Hands the command its options on files as one argument, `files`, once they are checked."""

    @wraps(command)
    def run(**given: object) -> None:
        from fastfit.cli.sources import check

        def take(kind: type[Any]) -> dict[str, Any]:
            return {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}

        files = Files(spelling=Spelling(**take(Spelling)), **take(Files))
        check(files)
        command(files=files, **given)

    return run


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def names(text: str) -> list[str]:
    """The names in `a,b,"c, d"`."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    found = [name.strip() for row in rows for name in row]
    if not found or not all(found) or len(set(found)) < len(found):
        raise click.BadParameter(f"list different names, such as a,b, not {text!r}")
    return found


json = option("--json", is_flag=True, help="Print the result's fields as JSON.")
report = _together(
    json, option("--plot", type=PATH, metavar="FILE", help="Draw the result (.png, .svg, .pdf).")
)
tables = _together(
    click.argument("inputs", type=PATH, nargs=-1, required=True, metavar="FILE..."),
    option("--save-state", type=PATH, metavar="FILE", help="Save the sums, as a later input."),
    saving.force,
    option(
        "--na", multiple=True, metavar="MARK", help="Also a gap; none trusts -999 and the like."
    ),
    option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"),
    option(
        "--separator", type=_separator, metavar="SIGN", help="Between cells; tab or spaces too."
    ),
    option("--header-line", type=click.IntRange(1, 100_000), metavar="N", help="The names' line."),
    option("--no-header", is_flag=True, help="There are no names: number the columns from 1."),
    option("--sheet", metavar="NAME", help="Of a workbook in which several fit."),
    option("--decimal", type=click.Choice(".,"), help="The decimal mark, where 1,234 is unclear."),
    _gathering_files,
)
files = _together(report, tables)
fits = _together(
    option("--by", type=names, metavar="A,B", help="Fit the rows of each label, or pair, apart."),
    option("--weights", metavar="COL", help="Precisions, 1/variance."),
    option("--output", type=PATH, metavar="FILE", help="The table of fits (.csv, .tsv, .parquet)."),
)
scores = _together(
    option("--columns", type=names, metavar="A,B", help="To use.  [default: all of numbers]"),
    option("--output", type=PATH, metavar="FILE", help="Each row's scores (.csv, .tsv, .parquet)."),
    option("--keep", type=names, metavar="A,B", help="Columns to copy into --output."),
)
selection = _together(
    option("--size", metavar="NAME", help="The parameter that is n."),
    option("--time", metavar="NAME", help="The column or field of the times."),
    option("--only", multiple=True, metavar="TEXT", help="Keep the names that contain this."),
    option("--skip", multiple=True, metavar="TEXT", help="Leave out names that contain this."),
)


def sizes(text: str) -> list[int]:
    """The numbers of --sizes. Thousands with commas would fall apart, so 1,000 is refused."""
    words = [word.strip() for word in text.split(",")]
    with suppress(ValueError):
        if all(float(word).is_integer() and not word.startswith("0") for word in words):
            return [int(float(word)) for word in words]
    raise ValueError(f"--sizes must be whole numbers above 0, such as 100,1000,1e4, not {text!r}")
