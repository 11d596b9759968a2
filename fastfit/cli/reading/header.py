"""Find the header among a text file's first lines, and with it the separator."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fastfit.cli.reading.cells import NOT_AVAILABLE
from fastfit.cli.reading.table import Spelling, folded

# The comma is last, because it also turns up inside the numbers of files that use the others.
_SEPARATORS = "\t;|,"

# Wider than what is read as a number: "12 kg" or "(3)" makes its column an error, not text.
_NUMERIC = re.compile(
    r"[(+\-\u2212$\u20ac\xa3 ]*[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?"
    r"([)%-]|\s\D{1,6}|\s?[$\u20ac])?"
)
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d\d?\.\d{1,4}")

Row = list[str]


@dataclass(frozen=True)
class Header:
    """Where a table starts, and its first rows."""

    separator: str
    lines: int  # up to and including the header
    names: list[str]
    sample: list[Row]


def find_header(lines: Sequence[str], wanted: Sequence[str], spelling: Spelling) -> Header:
    """The first row with all the `wanted` names, or else the row that names the numbers below."""
    splits = {mark: _split(lines, mark) for mark in spelling.separator or _SEPARATORS}
    if not any(splits.values()):
        raise ValueError("the file is empty")
    finders = [lambda rows: _naming(rows, wanted), _above_numbers]
    if spelling.header_line:
        finders = [lambda rows: _at_line(rows, spelling.header_line)]
    for find in finders:
        for separator, rows in splits.items():
            if line := find(rows):
                below = [row for number, row in rows.items() if number > line]
                return Header(separator, line, _fitted(rows[line], below), below)
    naming = f" with the columns {', '.join(map(repr, wanted))}" if wanted else " above numbers"
    raise ValueError(
        f"found no header{naming}; the file starts with {''.join(lines[:2])[:80]!r}."
        " Add a row of names, or give --header-line or --separator"
    )


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """The positions at which at least half of the filled cells look like numbers."""
    filled: Counter[int] = Counter()
    numeric: Counter[int] = Counter()
    for row in rows:
        filled.update(i for i, cell in enumerate(row) if cell not in NOT_AVAILABLE)
        numeric.update(i for i, cell in enumerate(row) if _is_numeric(cell))
    return sorted(i for i, count in numeric.items() if 2 * count >= filled[i])


def _is_numeric(cell: str) -> bool:
    return len(cell) < 80 and bool(_NUMERIC.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell)


def _split(lines: Sequence[str], separator: str) -> dict[int, Row]:
    """The rows that are not empty, by the number of their last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[reader.line_num] = cells
    except csv.Error:
        pass  # a cell past the csv module's limit ends the sample
    return rows


def _naming(rows: dict[int, Row], wanted: Sequence[str]) -> int | None:
    names = set(map(folded, wanted))
    if len(names) < 2:  # one name could as well be a title, or a cell of the export's details
        line = _above_numbers(rows)
        if not names or (line and names <= set(map(folded, rows[line]))):
            return line
    return next((line for line, row in rows.items() if names <= set(map(folded, row))), None)


def _at_line(rows: dict[int, Row], line: int | None) -> int | None:
    return line if line in rows and len(rows[line]) > 1 else None


def _above_numbers(rows: dict[int, Row]) -> int | None:
    """The fullest row of text above the first complete row of numbers."""
    body = list(rows.values())[len(rows) // 2 :]
    numeric = numeric_columns(body[:50])
    fullness = {}
    for line, row in rows.items():
        numbers = sum(_is_numeric(row[i]) for i in numeric if i < len(row))
        if numbers == len(numeric):
            break
        if not numbers and len(row) > max(1, numeric[-1] - 1):
            fullness[line] = len(set(row) - NOT_AVAILABLE)
    # Among equals, the last that starts a block: details stand above a header, units below it.
    return max(
        fullness,
        key=lambda line: (fullness[line], fullness.get(line - 1) != fullness[line], line),
        default=None,
    )


def _fitted(names: Row, below: Sequence[Row]) -> Row:
    """`names`, as wide as the rows where only one of the two ends in a separator."""
    if not below:
        return names
    width = Counter(map(len, below)).most_common(1)[0][0]
    shared = min(width, len(names))
    if any(any(row[shared:]) for row in (names, *below)):
        return names
    return (names + [""] * width)[:width]
