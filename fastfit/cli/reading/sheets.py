"""Workbooks, through Calamine. A sheet is written out as text, and then read like any other."""

import csv
import io
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from fastfit.cli.reading.cells import BadCell
from fastfit.cli.reading.delimited import DelimitedTable
from fastfit.cli.reading.numbers import assumed_mark, evident_mark
from fastfit.cli.reading.spelling import Mark, Spelling
from fastfit.cli.reading.table import folded


class SheetTable(DelimitedTable):
    heeds = frozenset(["sheet", "header_line", "no_header"])


def find_sheet(file: io.BytesIO, wanted: Sequence[str], spelling: Spelling) -> SheetTable:
    """The sheet of --sheet, or else the only visible one with the `wanted` columns."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if spelling.sheet:
            names = [name for name in book.sheet_names if folded(name) == folded(spelling.sheet)]
        sheets = [_as_text(book, name, wanted, spelling) for name in names]
    except CalamineError as error:
        raise ValueError(
            f"cannot be read as an Excel workbook ({error}); unpack it, or save it as CSV"
        ) from None
    tables = []
    for text, mark in sheets:
        with suppress(ValueError) if len(sheets) > 1 else nullcontext():
            table = SheetTable(text, wanted, replace(spelling, separator="\t", decimal=mark))
            if len(sheets) == 1 or {*map(folded, wanted)} <= {*map(folded, table.names)}:
                tables.append(table)
    if len(tables) != 1:
        found = f"{len(tables)} sheets fit" if tables else "no sheet fits"
        raise ValueError(f"{found}; choose with --sheet among {book.sheet_names}")
    return tables[0]


def _as_text(
    book: CalamineWorkbook, name: str, wanted: Sequence[str], spelling: Spelling
) -> tuple[io.StringIO, Mark]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows: list[list[object]] = [
        [*row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # such a cell holds for all its rows
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    # Only numbers that were typed in as text, in a wanted column, leave the decimal mark open.
    columns = [[c for c in column if isinstance(c, str)] for column in zip(*rows, strict=True)]
    named = [each for each in columns if {*map(folded, wanted)} & {*map(folded, each)}]
    texts = pa.array([cell for each in named or columns for cell in each], pa.string())
    try:
        mark = spelling.decimal or evident_mark([texts]) or assumed_mark(texts, True) or "."
    except BadCell as error:
        raise ValueError(f"sheet {name!r}: the text {error.args[1]}") from None
    text = io.StringIO(newline=None)
    csv.writer(text, "excel-tab").writerows([_spelled(cell, mark) for cell in row] for row in rows)
    text.seek(0)
    return text, mark


def _spelled(cell: object, mark: Mark) -> object:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return cell.value if isinstance(cell, CellError) else cell
