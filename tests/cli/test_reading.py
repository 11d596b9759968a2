"""The reader alone: files as people save them give the values of a clean file, or a message."""

import bz2
import gzip
import lzma
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastfit.cli.reading.columns import Choice
from fastfit.cli.reading.folders import Input
from fastfit.cli.reading.rows import Rows
from fastfit.cli.reading.spelling import Spelling

CLEAN = "x,y,g\n1.5,1200,a\n2.25,-3,b\n4,5.5,a\n"
X, Y = [1.5, 2.25, 4], [1200, -3, 5.5]


@pytest.fixture
def read(tmp_path):
    def read(content, values=("x", "y"), label=None, name="data.csv", **spelling):
        path = tmp_path / name
        if isinstance(content, pa.Table):
            parquet.write_table(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        choice = Choice(values or (), by=[label] * bool(label), dated=bool(values))
        rows = Rows([Input(name, path)], Spelling(**spelling), choice)
        batches = []
        rows.feed(batches.append)
        parts = [[*batch.numbers, *batch.labels] for batch in batches]
        rows.columns = [
            [value for part in column for value in part.to_numpy(zero_copy_only=False)]
            for column in zip(*parts, strict=True)
        ]
        return rows

    return read


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": "x,y,g\r1.5,1200,a\r\n2.25,-3,b\n4,5.5,a",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas below a title": "Sales, by year\nx;y\n1,5;1200\n2,25;-3\n4;5,5\n",
    "quoted decimal commas": 'x,y\n"1,5",1200\n"2,25",-3\n4,"5,5"\n',
    "thousands commas": 'x,y\n1.5,"1,200"\n2.25,-3\n4,5.5\n',
    "thousands points": "x;y\n1,5;1.200\n2,25;-3\n4;5,5\n",
    "thousands spaces": "x;y\n1,5;1\xa0200\n2,25;\u22123\n+4;5,5\n",
    "title": "My results\n\n" + CLEAN,
    "padded details": "Report,,\nRows,3,\n,,\n" + CLEAN,
    "details as wide as the table": "By,me\nRows,3\n\nx,y\n1.5,1200\n2.25,-3\n4,5.5\n",
    "group names above": "sizes,,other\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "x,y,g\n\n1.5,1200,a\n  \n,,\n2.25,-3,b\n,\n4,5.5,a\n,,,,\n\n",
    "joined files": "x,y,g\n1.5,1200,a\n\ufeffx,y,g\n2.25,-3,b\nx,y,g\n4,5.5,a\n",
    "spaces and case": " X , Y ,g\n 1.5 , 1200,a\n2.25, -3,b\n4,5.5 ,a\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("g,", "g"),
    "trailing separator in header": CLEAN.replace("g\n", "g,\n"),
    "row names": '"",x,y\n"1",1.5,1200\n"2",2.25,-3\n"3",4,5.5\n',
    "row names without a heading": '"x","y"\n"a",1.5,1200\n"b",2.25,-3\n"c",4,5.5\n',
    "R's table": '"x" "y" "g"\n"1" 1.5 1200 "a b"\n"2" 2.25 -3 "b"\n"3" 4 5.5 "a"\n',
    "R's table without quotes": "x\ty\n1\t1.5\t1200\n2\t2.25\t-3\n3\t4\t5.5\n",
    "aligned": "On x and y, by me\n   x     y\n 1.5  1200\n2.25\t  -3 \n\n   4   5.5",
    "header in a comment": "# units: m, kg\n# x y\n 1.5 1200\n# moved 2\n2.25 -3\n#\n4 5.5\n",
    "NumPy's header": "# x,y\n1.5,1200\n2.25,-3\n4,5.5\n",
    "comments": '# x,y\nx,y\n1.5,1200\n# 9,9\n#note\n2.25,-3\n# a, "b", c\n4,5.5\n# end',
    "comments in the rows alone": "x,y\n1.5,1200\n# moved, again\n2.25,-3\n4,5.5\n# 3 rows\n",
    "labels like comments": "g,x,y\n#1,1.5,1200\n# 2,2.25,-3\n#f00,4,5.5\n",
    "quotes": 'x,y,g\n"1.5","1200","a,\n""b"""\n2.25,-3,5" disk\n4,5.5,\'a\n',
    "gzip": gzip.compress(CLEAN[:12].encode()) + gzip.compress(CLEAN[12:].encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zstd in parallel": b"P*M\x18\2\0\0\0ab" + pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "parquet": pa.table({"X ": X, "y": Y, "g": list("aba")}),
}


@pytest.mark.parametrize("values", [("x", "y"), None], ids=["named", "found"])
@pytest.mark.parametrize("kind", SAME)
def test_same_as_a_clean_file(read, kind, values):
    rows = read(SAME[kind], values)
    assert (rows.columns, rows.skipped) == ([X, Y], 0)


@pytest.mark.parametrize("name", ["a[1].csv", "*.csv", "it's.csv", "x=1.parquet"])
def test_a_file_name_is_only_a_name(read, name):
    read("x,y\n9,9\n", name="a1.csv")
    assert read(CLEAN, name=name).columns == [X, Y]


def test_options_for_what_a_file_cannot_say(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").columns == [X, Y]
    assert read(CLEAN.replace(",", " "), separator=" ").columns == [X, Y]
    assert read("x;y\n1.234;2\n", decimal=",").columns == [[1234], [2]]
    assert read("x;y\n1.234;2\n", decimal=".").columns == [[1.234], [2]]
    assert read("t\n400,410\n1,2\n", None, header_line=2).choice.values == ["400", "410"]


def test_gaps_are_skipped_and_counted(read):
    rows = read(CLEAN + "NA,1,a\n1,,a\nnan,1,a\n1, n/a ,a\n,,a\n1,1,\n7,8,None\n", label="g")
    assert rows.columns == [[*X, 7], [*Y, 8], ["a", "b", "a", "None"]]
    assert (rows.used, rows.skipped) == (4, 6)


def test_labels_stay_text(read):
    rows = read("x,y,g\n1,1,007\n1,1,7\n1,1, Zu\u0308rich\n1,1,Z\xfcrich\0 \n", label="g")
    assert read('x, y, g\n1, 1, "a"\n', label="g").columns[2] == ["a"]
    assert rows.columns[2] == ["007", "7", "Z\xfcrich", "Z\xfcrich"]


def test_quoted_line_breaks_across_blocks(read):
    note = "a,\n\n" * 40 + '""b'
    rows = read("x,g,y\n" + "".join(f'{i},"{note}",1\n' for i in range(30_000)), label="g")
    assert rows.columns[0] == list(range(30_000))
    assert set(rows.columns[2]) == {note.replace('""', '"')}


def test_later_rows_are_not_read_like_the_first(read):
    rows = read("x;y\n" + "1;\n" * 400_000 + "2;3\n" * 400_000 + "2,5;1e-3\n")
    assert (rows.columns[0][-1], rows.columns[1][-1]) == (2.5, 0.001)
    assert (rows.used, rows.skipped) == (400_001, 400_000)


@pytest.mark.parametrize("big", [1_700_000_000_000_000_001, -(2**53) - 1, 2**64 - 1])
def test_large_integers_are_exact(read, big):
    rows = read(f"x,y\n{big},1\nnan,1\n{big - 2}.0,2\n")
    assert [int(value) for value in rows.columns[0]] == [big, big - 2]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-31", "2024-2-1"], ["2024-01-31", "2024-02-01"]),
        (["01/02/2024", "31/01/2024"], ["2024-02-01", "2024-01-31"]),
        (["2/1/2024", "1/31/2024"], ["2024-02-01", "2024-01-31"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["2024/01/31 7:05"], ["2024-01-31T07:05"]),
        (["31 Jan 2024", "1 May 2024"], ["2024-01-31", "2024-05-01"]),
        (["May 1, 2024", "June 2, 2024"], ["2024-05-01", "2024-06-02"]),
        (["2024-03"], ["2024-03-01"]),
        (
            ["1/13/2024 12:30 AM", "1/13/2024 1:00:01 pm"],
            ["2024-01-13T00:30", "2024-01-13T13:00:01"],
        ),
        (["2024-01-31T12:00:00.000000001"], ["2024-01-31T12:00:00.000000001"]),
        (["2024-01-31T12:00+01:00", "2024-01-31 12:00:00Z"], ["2024-01-31T11", "2024-01-31T12"]),
        (["1066-10-14 09:00:00.5"], ["1066-10-14T09:00:00.5"]),
    ],
)
def test_dates(read, cells, expected):
    rows = read("x;y\nNA;1\n" + "".join(f"{cell};1\n" for cell in cells))
    assert rows.columns[0] == [np.datetime64(each) for each in expected]


@pytest.mark.parametrize(("cell", "layout"), [("01/02/24", "%d/%m/%y"), ("20240201", "%Y%m%d")])
def test_date_format(read, cell, layout):
    assert read(f"x,y\n{cell},1\n", date_format=layout).columns[0] == [np.datetime64("2024-02-01")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,about 4\n", "column 'y', data row 2: 'about 4' is not a number"),
        ("x,y\n1,2\n3,inf\n", "column 'y', data row 2: 'inf' is not finite"),
        ("x,y\nm,kg\n1,2\n", "column 'x', data row 1: 'm' is not a number"),
        ('x,y\n1,"1,234"\n', "column 'y', data row 1: '1,234' could be a fraction or thousands"),
        ("x;y\n1;1.234\n", "column 'y', data row 1: '1.234' could be a fraction or thousands"),
        ("x;y\n1,5;2.5\n", "column 'y', data row 1: '2.5' does not have the decimal mark ','"),
        ("x,y\n01/02/2024,1\n", "column 'x', data row 1: '01/02/2024' could be either of two days"),
        ("x,y\n13/02/2024,1\n02/13/2024,1\n", "data row 2: '02/13/2024' is not a date"),
        ("x,y\n2023-02-28,1\n2023-02-29,1\n", "data row 2: '2023-02-29' is not a date"),
        ("x,y\n13/02/24,1\n", "'13/02/24' is not a date with a four-digit year"),
        ("x,y\n2024-01-01T00:00Z,1\n2024-01-01T01:00,1\n", "data row 2: .* without a time zone"),
        ("x,y\n1,2\n3,1,200\n4,5\n", "the header has 2 cells, but the row '3,1,200' has 3"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "the header has 2 cells, but the row '1,5,2,5' has 4"),
        ("x,y\n1,5,2\n2,5,4\n", "the header has 2 cells, but the row '1,5,2' has 3"),
        ("x  y  z\n1  2  3\n4     6\n7  8  9\n", "the header has 3 cells, but the row .* has 2"),
        ('x,y,g\n1,2,"a\n3,4,b\n', "never closed"),
        ('g,x,y\na,1,2\n"b,3,4\n', "never closed"),
        ("g,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "'Total' in column 'g' seems to hold totals"),
        ("x,y\n1,2\n3,4\nTotal,6\n", "data row 3: 'Total' is not a number"),
        ("g,x,y\na,1,2\nb,3,4\nAll,4,6\n", "'All' in column 'g' seems to hold totals"),
        ('x\ty\tt\n1\t2\t"Hi\n2\t3\ta\n3\t4\tsay "b"\n', "a quote runs on over .*Hi"),
        ('g,x,y\na,0,1\n",1,2\n",3,4\n', "a quote runs on over the rows below '\",1,2'"),
        ('x,y,g\n1,1,"a\n2,2,b"\n3,4,"c, d"\n', "a quote runs on over the rows below '1,1"),
        ("a,b\n1,2\n", "there is no column 'x'; the columns are 'a', 'b'"),
        ("x,y,y\n1,2,3\n", "columns 2 and 3 are each named 'y'"),
        ("1,2\n3,4\n", "found no header"),
        ("", "the file is empty"),
        ("x,y,g\n1,2,\xe9\n".encode("cp1252"), "--encoding"),
        (b"x,y,g\n" + b"1,2,a\n" * 500_000 + b"1,2,\xe9\n", "--encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "[Tt]runcated"),
        (b"PK\x03\x04 and so on", "unpack it"),
        (b"PAR1\x15 cut short", "[Pp]arquet"),
        (pa.table({"x": [1], "y": [[1]]}), "column 'y': it holds list"),
        (pa.table({"x": [1.0], "y": [np.inf]}), "column 'y', data row 1: 'inf' is not finite"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else type(value).__name__,
)
def test_doubt_gets_a_message(read, content, message):
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        read(content)


def test_choosing_the_columns_of_numbers(read):
    rows = read("day,id,x,note,y,g\n31.01.2024,A1,1,,2,3\n01.02.2024,A2,NA,,4,5\n", None, "g")
    assert (rows.choice.values, rows.left_out) == (["x", "y"], ["day", "id", "note"])
    with pytest.raises(ValueError, match="'12 kg' is not a number"):
        read("x,y\n1,12 kg\n2,13 kg\n", None)
    with pytest.raises(ValueError, match="column 'z' is empty in the first"):
        read("x,y,z\n" + "1,2,\n" * 20_000 + "1,2,3\n", None)


def test_a_single_column(read):
    assert read("x\n1\n2,5\n", ("x",)).columns == [[1, 2.5]]


def test_an_unnamed_column_of_numbers_is_reported(read):
    assert read("a,,b,\n1,2,3,\n", None).left_out == ["(unnamed column 2)"]


def test_a_row_that_equals_a_header_of_numbers_is_data(read):
    assert read("0,1,2\n0,1,2\n2,3,4\n", ("0", "1")).columns == [[0, 2], [1, 3]]


def test_joined_files_whose_names_are_years(read):
    rows = read("g,2019,2020\na,0,1\ng,2019,2020\nb,2,3\n", ("2019", "2020"))
    assert rows.columns == [[0, 2], [1, 3]]


def test_a_padded_title_is_no_header_for_a_row_of_years(read):
    with pytest.raises(ValueError, match="--header-line"):
        read("Source,World Bank,,\ncountry,2019,2020,2021\na,1,2,3\nb,2,4,1\n", None)


def test_a_label_may_start_late(read):
    assert read("x,y,g\n" + "1,2,\n" * 20_000 + "1,2,a\n", None, "g").used == 1


def test_parquet_types(read):
    big = 2**62 + 1
    table = pa.table(
        {
            "day": [date(2024, 1, 1), date(2024, 1, 2), None],
            "big": pa.array([Decimal(big)] * 3),
            "text": pa.array(["1.5", "2", "3"], pa.large_string()).dictionary_encode(),
            "gap": [0.5, np.nan, 1.0],
            "g": [7, 8, 9],
        }
    )
    rows = read(table, ("day", "big", "text", "gap"), "g")
    assert rows.columns == [[np.datetime64("2024-01-01")], [big], [1.5], [0.5], ["7"]]
    assert rows.columns[1][0].dtype == np.int64
    assert rows.skipped == 2


def test_a_mark_for_gaps_does_not_settle_the_decimal_mark(read):
    rows = read("x;y\n1;-99.9\n" + "1;2\n" * 600_000 + "2;2,5\n", na=("-99.9",))
    assert (rows.columns[1][-1], rows.skipped) == (2.5, 1)
