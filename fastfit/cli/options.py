"""Options that several commands share, and the types of their values."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
from click import Argument, Option

PATH = click.Path(path_type=Path, readable=False)


def names(text: str) -> list[str]:
    """The names in `a,b,"c, d"`."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    found = [name.strip() for row in rows for name in row]
    if not found or not all(found) or len(set(found)) < len(found):
        raise click.BadParameter(f"list different names, such as a,b, not {text!r}")
    return found


def sizes(text: str) -> list[int]:
    """Thousands with commas would fall apart, so 1,000 is refused."""
    words = [word.strip() for word in text.split(",")]
    with suppress(ValueError):
        if all(float(word).is_integer() and not word.startswith("0") for word in words):
            return [int(float(word)) for word in words]
    raise click.BadParameter(f"list whole numbers above 0, such as 100,1000,1e4, not {text!r}")


def increase(text: str) -> float:
    """5% as the ratio 1.05."""
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", text)):
        raise click.BadParameter(f"give a percentage such as 5%, not {text!r}")
    return 1 + float(match[1]) / 100


def shrinkage(text: str) -> float | str:
    return text if text == "oas" else float(click.FloatRange(0, 1)(text))


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def option(
    usage: str,
    help: str,
    type: Callable[[str], object] | None = None,
    default: object = None,
    multiple: bool = False,
) -> Option:
    """`usage` is its names and then a placeholder for its value, such as "-k --components N"."""
    *flags, metavar = usage.split()
    return Option(flags, metavar=metavar, help=help, type=type, default=default, multiple=multiple)


def flag(name: str, help: str) -> Option:
    return Option([name], is_flag=True, help=help)


def choice(usage: str, help: str, default: str | None = None) -> Option:
    """Its placeholder lists the values, as in "--method log|nls"."""
    return option(usage, help, click.Choice(usage.split()[-1].split("|")), default)


INPUTS = Argument(["inputs"], type=PATH, nargs=-1, required=True, metavar="FILE...")
JSON = flag("--json", "Print the result's fields as JSON.")
PLOT = option("--plot FILE", "Draw the result (.png, .svg, .pdf).", PATH)
FORCE = flag("--force", "Replace a file that fastfit did not write.")
REPORT = (JSON, PLOT, FORCE)
TABLES = (
    INPUTS,
    option("--save-state FILE", "Save the sums, as a later input.", PATH),
    option("--na MARK", "Also a gap; none trusts -999 and the like.", multiple=True),
    option("--encoding NAME", "Such as cp1252 or utf-16.  [default: utf-8]"),
    option("--separator SIGN", "Between cells; tab or spaces too.", _separator),
    option("--header-line N", "The names' line.", click.IntRange(1, 100_000)),
    flag("--no-header", "There are no names: number the columns from 1."),
    option("--sheet NAME", "Of a workbook in which several fit."),
    choice("--decimal .|,", "The decimal mark, where 1,234 is unclear."),
)
FITS = (
    option("--by A,B", "Fit the rows of each label, or pair, apart.", names),
    option("--weights COL", "Precisions, 1/variance."),
    option("--output FILE", "The table of fits (.csv, .tsv, .parquet).", PATH),
)
COLUMNS = option("--columns A,B", "To use.  [default: all of numbers]", names)
SCORES = (
    COLUMNS,
    option("--output FILE", "Each row's scores (.csv, .tsv, .parquet).", PATH),
    option("--keep A,B", "Columns to copy into --output.", names),
)
SELECTION = (
    option("--size NAME", "The parameter that is n."),
    option("--time NAME", "The column or field of the times."),
    option("--only TEXT", "Keep the names that contain this.", multiple=True),
    option("--skip TEXT", "Leave out names that contain this.", multiple=True),
)
