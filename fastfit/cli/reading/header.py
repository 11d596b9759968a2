"""Find the header among a text file's first lines, and with it the separator."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from fastfit.cli.reading.cells import GAPS, PADDING, looks_numeric
from fastfit.cli.reading.spelling import ALIGNED, Spelling
from fastfit.cli.reading.table import folded

# Commas and spaces come last, because they also turn up inside the cells of other files.
_SEPARATORS = ("\t", ";", "|", ",", ALIGNED)
_WORD = re.compile(r'^#+ +\S+|(?:"[^"]*")+|[^ \t]+')
COMMENT = re.compile(r"\s*#+\s")

Row = list[str]


class Header(NamedTuple):
    """Where a table starts, and its first rows."""

    separator: str
    lines: int  # above the data
    names: list[str]
    sample: list[Row]


def find_header(lines: Sequence[str], wanted: Sequence[str], spelling: Spelling) -> Header:
    """The first row with all the `wanted` names, or else the row that names the numbers below."""
    if not (text := "".join(lines)).strip():
        raise ValueError("the file is empty")
    present = [each for each in _SEPARATORS if each in text or each == ALIGNED]
    split = cache(lambda separator: _Split(lines, separator, spelling.na))
    finders = [lambda rows: rows.naming(wanted), _Split.above_numbers]
    if spelling.header_line or spelling.no_header:
        finders = [lambda rows: spelling.header_line or 0]
    for find in finders:
        for separator in [spelling.separator] if spelling.separator else present:
            rows = split(separator)
            line = find(rows) if rows.width > 1 else None
            if line == 0 or (line and len(rows.cells.get(line, ())) > 1):  # 0 is for no header
                return rows.header(line)
    if len(wanted) == 1 and (line := split("\t").naming(wanted)):  # a single column
        return split("\t").header(line)
    naming = f" with the columns {', '.join(map(repr, wanted))}" if wanted else " above numbers"
    raise ValueError(
        f"found no header{naming}; the file starts with {''.join(lines[:2])[:80]!r}. Give"
        " --no-header to number the columns from 1, --header-line if the names look like data,"
        " or --separator"
    )


def tabbed(line: str) -> str:
    """A line of aligned columns, with one tab between its cells."""
    return "\t".join(_WORD.findall(line.strip())) + "\n"


def surveyed(rows: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The columns in which at least half of the filled cells look like numbers; the filled ones."""
    columns = ([c for c in column if c not in GAPS] for column in zip_longest(*rows, fillvalue=""))
    filled = {i: cells for i, cells in enumerate(columns) if cells}
    return [i for i, c in filled.items() if 2 * sum(map(looks_numeric, c)) >= len(c)], [*filled]


class _Split:
    """The first lines under one separator. Its methods that find a header return its line."""

    def __init__(self, lines: Sequence[str], separator: str, gaps: Sequence[str]) -> None:
        self._lines, self._separator, self._gaps = lines, separator, gaps
        if aligned := separator == ALIGNED:
            lines, separator = list(map(tabbed, lines)), "\t"
        self.cells: dict[int, Row] = {}  # those that are not empty, by their last line
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        with suppress(csv.Error):  # a cell past the csv module's limit ends the sample
            for row in reader:
                if any(cells := [cell.strip(PADDING) for cell in row]):
                    self.cells[reader.line_num] = cells
        self._comments = {n for n in self.cells if COMMENT.match(self._lines[n - 1])}
        body = self._below(0) or list(self.cells.values())
        body = [row for row in body[len(body) // 2 :][:50] if len(row) > 1]
        self._numeric, _ = surveyed(body)
        widths = sorted(map(len, body), reverse=True)
        self.width = max(widths, key=widths.count, default=0)
        if aligned:  # every sentence splits, so only its length tells a row from a title
            self.cells = {n: row for n, row in self.cells.items() if 0 <= self.width - len(row) < 2}

    def _below(self, line: int) -> list[Row]:
        return [row for n, row in self.cells.items() if n > line and n not in self._comments]

    def _numbers(self, row: Row) -> int:
        return sum(looks_numeric(row[i]) for i in self._numeric if i < len(row))

    def naming(self, wanted: Sequence[str]) -> int | None:
        """The first row with these names, or else the last such comment."""
        names = set(map(folded, wanted))
        if len(names) < 2:  # one name could as well be a title, or a cell of the export's details
            line = self.above_numbers()
            if not names or (line and names <= set(map(folded, self.cells[line]))):
                return line
        lines = sorted(self.cells, key=lambda n: (True, -n) if n in self._comments else (False, n))
        line = next((n for n in lines if names <= set(map(folded, self.cells[n]))), None)
        return None if not line or self._is_data(line, names) else line

    def _is_data(self, line: int, names: set[str]) -> bool:
        """Whether a row has no word above any numbers, and `names` are not plainly names.

        Years are, and a word that is not a label below. 1 could be meant as a column's number.
        """
        row = self.cells[line]
        cells = [row[i] for i in self._numeric if i < len(row) and row[i] not in GAPS]
        if not self._numbers(row) or any(c[0].isalpha() or c[0] == "#" for c in cells):
            return False
        if len(row) > 2 and row == [str(i) for i in range(len(row))]:  # as pandas numbers them
            return False
        labels = {folded(cell) for other in self._below(line) if other != row for cell in other}
        above = [other for n, other in self.cells.items() if n < line]
        return any(self._numbers(other) == len(self._numeric) for other in above) or not all(
            name.isdecimal() and int(name) > len(row) if looks_numeric(name) else name not in labels
            for name in names
        )

    def above_numbers(self) -> int | None:
        """The fullest row of text above the first complete row of numbers."""
        fullness = {}
        for line, row in self.cells.items():
            if (numbers := self._numbers(row)) == len(self._numeric):
                break
            unnamed = sum(not row[i] for i in self._numeric if i < len(row))  # in a padded title
            is_wide = len(row) > max(1, self._numeric[-1] - 1) and 2 * unnamed <= len(self._numeric)
            if is_wide and not numbers:
                fullness[line] = len(set(row) - GAPS), line not in self._comments
        # Among equals, the last that starts a block: details stand above a header, units below it.
        return max(
            fullness,
            key=lambda line: (fullness[line], fullness.get(line - 1) != fullness[line], line),
            default=None,
        )

    def header(self, line: int) -> Header:
        """The header at `line`, as wide as the rows where the difference has a known cause."""
        below = [["" if cell in self._gaps else cell for cell in row] for row in self._below(line)]
        first, *names = self.cells[line] if line else map(str, range(1, self.width + 1))
        names = [re.sub(r"^#+\s+(?!of\b)", "", first), *names]  # "# of cats" is no comment
        shared = min(self.width, len(names))
        if not any(any(row[shared:]) for row in (names, *below)):  # one ends in a separator
            names = (names + [""] * self.width)[: self.width]
        elif self._has_row_names(line, below):
            names = ["", *names]
        return Header(self._separator, line, names, below)

    def _has_row_names(self, line: int, below: list[Row]) -> bool:
        """R's header has no cell above the rows' names: quoted ones, words, or their count."""
        if not line or {len(row) for row in below} != {len(self.cells[line]) + 1}:
            return False
        first = [row[0] for row in below]
        quoted = all(text.startswith('"') for text in self._lines[line - 1 : line + 1])
        counted = first == [str(i + 1) for i in range(len(first))]
        # Between commas, one cell too many can be half of a number.
        bare = self._separator != "," and (counted or not any(map(looks_numeric, first)))
        return len(set(first)) == len(first) and (quoted or bare)
