"""Workbooks, Feather, and what is particular to some writers of Parquet."""

from datetime import datetime
from pathlib import Path
from uuid import UUID

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

XY = ("--x", "x", "--y", "y")
LINE = [["x", "y"], [0, 1], [1, 3.5]]
approx = pytest.approx


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def test_a_sheet_reads_like_text(cli):
    rows = [
        [None, datetime(2024, 1, day, 12), y, 7] for day, y in ((1, 1.031), (3, 951), (4, "#N/A"))
    ]
    workbook(data=[[], ["A title"], [None, "x", "y", "g"], *rows])
    for header in ((), ("--header-line", 3)):
        fit = cli.json("fit", "a.xlsx", *XY, "--by", "g", "--time-unit", "D", *header)
        assert (fit["slope"], fit["groups"]) == (approx([(951 - 1.031) / 2]), ["7"])
        assert fit["rows_skipped"] == 1


def test_cells_of_a_sheet_that_are_no_numbers(cli):
    assert "'#DIV/0!' is not a number" in cli.error("fit", workbook(a=[*LINE, [2, "#DIV/0!"]]), *XY)
    workbook(a=[["x", "y"], [0, 0], [1, "1,250"]])
    assert "--decimal" in cli.error("fit", "a.xlsx", *XY)
    workbook(a=[["x", "y"], [0, 0], [0.5, "1,250"]])
    assert "--decimal" in cli.error("fit", "a.xlsx", *XY)
    assert cli.json("fit", "a.xlsx", *XY, "--decimal", ",")["slope"] == approx(2.5)


def test_a_merged_label_holds_for_its_rows(cli):
    book = openpyxl.load_workbook(workbook(a=[["g", "x", "y"], ["a", 0, 0], [None, 1, 2]]))
    book.active.merge_cells("A2:A3")
    book.save("a.xlsx")
    assert cli.json("fit", "a.xlsx", *XY, "--by", "g")["slope"] == approx([2])


def test_the_sheet_is_the_one_that_fits(cli):
    steep = [["x", "y"], [0, 0], [1, 9]]
    workbook(cover=[["About"]], other=[["a", "b"], [1, 2]], hidden=steep, data=LINE, empty=[])
    assert cli.json("fit", "a.xlsx", *XY)["slope"] == approx(2.5)
    workbook(first=LINE, second=steep)
    assert "2 sheets fit; choose with --sheet" in cli.error("fit", "a.xlsx", *XY)
    assert cli.json("fit", "a.xlsx", *XY, "--sheet", "Second")["slope"] == approx(9)
    assert "['first', 'second']" in cli.error("fit", "a.xlsx", *XY, "--sheet", "third")


def test_feather_in_batches_with_views_and_uuids(cli):
    x, ids = np.arange(6), [UUID(int=k) for k in range(6)]
    views = pa.array(list("aaabbb"), pa.string_view())
    coded = pa.DictionaryArray.from_arrays([0, 0, 0, 1, 1, 1], views[2:4])
    uuids = pa.array([each.bytes for each in ids], pa.uuid())
    table = pa.table({"id": uuids, "y": x**2, "g": views, "h": coded, "x": x})
    with pa.ipc.new_file("a.arrow", table.schema) as file:
        file.write_table(table, max_chunksize=4)
    for label in "gh":
        assert cli.json("fit", "a.arrow", *XY, "--by", label)["slope"] == approx([2, 8])
    cli.text("pca", "a.arrow", "--keep", "id,g", "--output", "s.csv")
    assert f'"{ids[5]}","b",' in Path("s.csv").read_text()
    cli.text("pca", "a.arrow", "--keep", "g", "--output", "s.parquet")
    assert parquet.read_table("s.parquet")["g"].to_pylist() == list("aaabbb")


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (np.array(["1500-01-01", "2000-01-01", "2500-01-01"], "datetime64[us]"), "us"),
        (np.datetime64("2024-01-01", "ns") + np.array([0, 100, 200]), "ns"),
    ],
)
def test_int96_timestamps(cli, times, unit):
    table = pa.table({"x": times, "y": (times - times[0]).astype(float)})
    parquet.write_table(
        table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert cli.json("fit", "a.parquet", *XY, "--time-unit", unit)["slope"] == approx(1)


def test_text_in_other_columns_has_no_say_on_the_decimal_mark(cli):
    for note in ("1.200", "1,2"):
        workbook(a=[["x", "y", "g", "note"], [0, 0, 1.5, note], [1, 2.5, 1.5, "a"]])
        fit = cli.json("fit", "a.xlsx", *XY, "--by", "g")
        assert (fit["groups"], fit["slope"]) == (["1.5"], approx([2.5]))
