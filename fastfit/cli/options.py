"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the result's fields as JSON.")]
Plot = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Draw the result (.png, .svg, .pdf).")
]
