"""Options that several commands share, and the types of their values."""

import csv
import re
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
        raise ValueError(f"list different names, such as a,b, not {text!r}")
    return found


def sizes(text: str) -> list[int]:
    """Thousands with commas would fall apart, so 1,000 is refused."""
    words = [word.strip() for word in text.split(",")]
    with suppress(ValueError):
        if all(float(word).is_integer() and not word.startswith("0") for word in words):
            return [int(float(word)) for word in words]
    raise ValueError(f"list whole numbers above 0, such as 100,1000,1e4, not {text!r}")


def increase(text: str) -> float:
    """5% as the ratio 1.05."""
    if not (match := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", text)):
        raise ValueError(f"give a percentage such as 5%, not {text!r}")
    return 1 + float(match[1]) / 100


def shrinkage(text: str) -> float | str:
    return text if text == "oas" else float(click.FloatRange(0, 1)(text))


def _separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def file(name: str, help: str) -> Option:
    return Option([name], type=PATH, metavar="FILE", help=help)


def flag(name: str, help: str) -> Option:
    return Option([name], is_flag=True, help=help)


def choice(name: str, words: str, help: str, default: str | None = None) -> Option:
    return Option([name], type=click.Choice(words.split()), default=default, help=help)


def count(name: str, least: int, help: str, default: int | None = None) -> Option:
    return Option(name.split(), type=click.IntRange(least), default=default, metavar="N", help=help)


INPUTS = Argument(["inputs"], type=PATH, nargs=-1, required=True, metavar="FILE...")
JSON = flag("--json", "Print the result's fields as JSON.")
PLOT = file("--plot", "Draw the result (.png, .svg, .pdf).")
FORCE = flag("--force", "Replace a file that fastfit did not write.")
REPORT = (JSON, PLOT, FORCE)
TABLES = (
    INPUTS,
    file("--save-state", "Save the sums, as a later input."),
    Option(["--na"], multiple=True, metavar="MARK", help="Also a gap; none trusts -999 and such."),
    Option(["--encoding"], metavar="NAME", help="Such as cp1252 or utf-16.  [default: utf-8]"),
    Option(["--separator"], type=_separator, metavar="SIGN", help="Of cells; tab or spaces too."),
    Option(["--header-line"], type=click.IntRange(1, 100_000), metavar="N", help="Of the names."),
    flag("--no-header", "There are no names: number the columns from 1."),
    Option(["--sheet"], metavar="NAME", help="Of a workbook in which several fit."),
    choice("--decimal", ". ,", "The decimal mark, where 1,234 is unclear."),
)
FITS = (
    Option(["--by"], type=names, metavar="A,B", help="Fit the rows of each label, or pair, apart."),
    Option(["--weights"], metavar="COL", help="Precisions, 1/variance."),
    file("--output", "The table of fits (.csv, .tsv, .parquet)."),
)
COLUMNS = Option(["--columns"], type=names, metavar="A,B", help="[default: all of numbers]")
SCORES = (
    COLUMNS,
    file("--output", "Each row's scores (.csv, .tsv, .parquet)."),
    Option(["--keep"], type=names, metavar="A,B", help="Columns to copy into --output."),
)
SELECTION = (
    Option(["--size"], metavar="NAME", help="The parameter that is n."),
    Option(["--time"], metavar="NAME", help="The column or field of the times."),
    Option(["--only"], multiple=True, metavar="TEXT", help="Keep the names that contain this."),
    Option(["--skip"], multiple=True, metavar="TEXT", help="Leave out names that contain this."),
)
