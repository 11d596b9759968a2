"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Print the result's fields as JSON.")]
Plot = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Draw the result (.png, .svg, .pdf).")
]

Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="CSV, TSV or Parquet files, saved states, or - for stdin."),
]
SaveState = Annotated[
    Path | None, Option(metavar="FILE", help="Save the sums, to use as an input file later.")
]

Encoding = Annotated[str, Option(metavar="NAME", help="Of text files: cp1252, utf-16, ...")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="Between cells, if not one of , ; | and tab.")
]
HeaderLine = Annotated[
    int | None, Option(metavar="N", min=1, max=100_000, help="The line with the column names.")
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, where 1,234 could mean either.")
]

Columns = Annotated[
    str | None,
    Option(metavar="A,B", help="The columns to use.  [default: all that hold numbers]"),
]
Output = Annotated[
    Path | None, Option(metavar="FILE", help="Write each row's scores (.csv, .tsv, .parquet).")
]
Keep = Annotated[str | None, Option(metavar="A,B", help="Columns to copy into --output.")]
