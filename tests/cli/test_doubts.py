"""What would be fitted wrongly gets a message with the remedy; ordinary files beside it read."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import fastfit as ff

XY = ("--x", "x", "--y", "y")
COMMANDS = [("fit", *XY), ("pca",), ("lda", "--label", "g")]
approx = pytest.approx


@pytest.fixture(params=["csv", "parquet", "feather", "xlsx"])
def kind(request):
    return request.param


def text(content, name="a.csv"):
    Path(name).write_text(content, "utf-8")
    return name


@pytest.mark.parametrize("fill", [-99.99, -999, 9999, 9.96921e36])
def test_a_far_fill_value_is_refused(cli, save, kind, fill):
    x, y = np.arange(6), np.array([300, fill, 304, 306, 308, 311])
    name = save(f"a.{kind}", x=x, y=y, g=list("aaabbb"))
    for command in COMMANDS:
        message = cli.error(*command, name)
        assert f"{name}: column 'y' holds {fill}" in message
        assert f"--na={fill}" in message
        assert cli.json(*command, name, f"--na={fill}")["rows_skipped"] == 1
    kept = y != fill
    slope = cli.json("fit", name, *XY, f"--na={fill}")["slope"]
    assert slope == approx(np.polyfit(x[kept], y[kept], 1)[0])
    assert cli.json("fit", name, *XY, "--na", "none")["slope"] == approx(np.polyfit(x, y, 1)[0])


@pytest.mark.parametrize("fill", [-99.99, 9.96921e36])
def test_a_fill_value_in_single_precision(cli, save, fill):
    name = save("a.parquet", x=range(4), y=np.float32([0, 2, fill, 6]))
    assert "--na=" in cli.error("fit", name, *XY)
    assert cli.json("fit", name, *XY, f"--na={fill}")["slope"] == approx(2)


@pytest.mark.parametrize(
    "y", [[-990, -991, -999], [-999, -400, 900], [9990, 9991, 9999], [1000, 4000, 9999]]
)
def test_a_true_value_that_equals_a_fill_reads(cli, save, y):
    assert cli.json("fit", save("a.csv", x=range(3), y=y), *XY)["slope"] == approx(
        (y[2] - y[0]) / 2
    )


def test_all_files_have_a_say_on_a_fill(cli, save):
    save("a.csv", x=[0, 1], y=[1, 2])
    save("b.csv", x=[2, 3], y=[-999, -999])
    save("c.csv", x=[4], y=[-1200])
    assert "b.csv: column 'y' holds -999" in cli.error("fit", "a.csv", "b.csv", *XY)
    assert "there are none" in cli.error("fit", "b.csv", *XY)
    assert cli.json("fit", "a.csv", "b.csv", "c.csv", *XY)["n"] == 5


def test_marks_for_gaps(cli):
    text("x;y\n0;1,5\n1;**\n2;2,5\n3; . \n4;-99,9\n5;4\n6;inf\n")
    assert "--na" in cli.error("fit", "a.csv", *XY)
    marks = ("--na", "**", "--na", ".", "--na=-99.9", "--na", "inf")
    fit = cli.json("fit", "a.csv", *XY, *marks)
    assert (fit["slope"], fit["rows_skipped"]) == (approx(0.5), 4)
    assert cli.json("pca", "a.csv", *marks)["mean"] == approx([7 / 3, 8 / 3])


@pytest.mark.parametrize("separator", [",", ";", "\t", "   "])
def test_a_row_of_data_is_no_header(cli, separator):
    text("1,2,7.5\n1,3,8.5\n2,5,10.5\n2,4,9\n".replace(",", separator))
    for arguments in (
        ("lda", "--label", "1"),
        ("fit", "--x", "1", "--y", "2"),
        ("fit", "--x", "2", "--y", "7.5"),
        ("fit", "--x", "2", "--y", "3"),
        ("pca",),
    ):
        assert "--no-header" in cli.error(*arguments, "a.csv")
    found = cli.json("lda", "a.csv", "--label", "1", "--no-header")
    assert (found["n"], found["columns"], found["means"][0]) == (4, ["2", "3"], approx([2.5, 8]))
    assert cli.json("lda", "a.csv", "--label", "1", "--header-line", 1, "--columns", "2")["n"] == 3


def test_a_label_is_no_name_but_years_are(cli):
    rows = "a,51,35\na,49,30\nb,70,33\nb,64,32\n"
    assert "--no-header" in cli.error("lda", text(rows), "--label", "a")
    assert cli.json("lda", text("g,2019,2020\n" + rows), "--label", "g")["n"] == 4
    assert cli.json("fit", "a.csv", "--x", "2019", "--y", "2020")["n"] == 4


def test_dates_as_digits(cli, save, kind):
    name = save(f"a.{kind}", x=[20231230, 20231231, 20240101], y=[0, 3, 6])
    assert "--date-format %Y%m%d" in cli.error("fit", name, *XY)
    assert "--date-format %Y%m%d" in cli.error("fit", name, *XY, "--time-unit", "D")
    days = cli.json("fit", name, *XY, "--date-format", "%Y%m%d", "--time-unit", "D")
    assert days["slope"] == approx(3)
    plain = cli.json("fit", name, *XY, "--date-format", "none")
    assert plain["slope"] == approx(np.polyfit([0, 1, 8871], [0, 3, 6], 1)[0])
    assert "%Y%m," in cli.error("fit", save(name, x=[202312, 202401], y=[0, 1]), *XY)
    assert cli.json("fit", save(name, x=[20240131, 20240132], y=[0, 1]), *XY)["slope"] == approx(1)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("a.csv", ("--time-unit", "D")),
        ("a.csv", ("--nonpositive", "omit")),
        ("a.csv", ("--sheet", "first")),
        ("a.csv", ("--force",)),
        ("a.csv", ("--no-header", "--header-line", "1")),
        ("a.xlsx", ("--separator", ";")),
        ("a.parquet", ("--encoding", "cp1252")),
        ("a.parquet", ("--header-line", "1")),
        ("a.parquet", ("--no-header",)),
        ("a.parquet", ("--decimal", ",")),
        ("dated.parquet", ("--date-format", "%d/%m/%Y")),
        ("dated.csv", ("--date-format", "none")),
        ("a.npz", ("--na", "?")),
        ("a.npz", ("--weights", "w")),
        ("a.npz", ("--by", "g")),
    ],
)
def test_no_option_goes_unused(cli, save, name, option):
    x = np.arange(3).astype("datetime64[D]" if "dated" in name else int)
    if name == "a.npz":
        ff.Moments().update(x, x).save(name)
    else:
        save(name, x=x, y=[1, 2, 4])
    assert cli.json("fit", name, *XY)["n"] == 3
    assert option[0] in cli.error("fit", name, *XY, *option)


def test_an_option_need_bear_on_only_one_file(cli, save):
    save("a.parquet", x=[0], y=[0])
    fit = cli.json(
        "fit", "a.parquet", text("x:y\n1:2,5\n"), *XY, "--separator", ":", "--decimal", ","
    )
    assert fit["slope"] == approx(2.5)


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        (("fit", "a.csv", *XY, "--by", "a", "--by=b"), "--by"),
        (("fit", "a.csv", *XY, "--x", "b"), "--x"),
        (("pca", "a.csv", "-k", "1", "--components", "2"), "--components"),
        (("growth", "a.csv", "--at-most", "n", "--at-most", "n^2"), "--at-most"),
        (("bias-variance", "--sizes", "3", "--sizes", "5"), "--sizes"),
    ],
)
def test_a_repeated_option_is_refused(cli, arguments, option):
    assert f"{option} is repeated" in cli.error(*arguments)


ROWS = [("a", 1, 3), ("b", 2, 2), ("c", 3, 1)]
TOTAL, FOOTNOTE = ("Total", 6, 6), ("Source: our survey of 2020", None, None)


@pytest.mark.parametrize(
    "rows",
    [[TOTAL, *ROWS], [*ROWS, TOTAL], [*ROWS, TOTAL, FOOTNOTE], [*ROWS, TOTAL, ("Mean", 2, 2)]],
    ids=["top", "end", "note", "mean"],
)
def test_totals_are_refused(cli, save, kind, rows):
    name = save(f"a.{kind}", **dict(zip("gxy", zip(*rows, strict=True), strict=True)))
    for command in COMMANDS:
        assert "seems to hold totals" in cli.error(*command, name)


@pytest.mark.parametrize(
    "g",
    [
        ["Total", "a", "Total"],
        ["Esso", "Total", "BP"],
        ["sum", "a", "Average"],
        ["a", "sum", "max"],
    ],
)
def test_an_observation_may_be_called_total(cli, save, kind, g):
    name = save(f"a.{kind}", g=g, x=[1, 2, 3], y=[3, 2, 1])
    assert cli.json("fit", name, *XY)["slope"] == approx(-1)


@pytest.mark.parametrize("separator", ["\t", ",", "|", "  "])
def test_points_that_may_be_thousands(cli, separator):
    def table(*y):
        return text(f"x{separator}y\n" + "".join(f"{k}{separator}{v}\n" for k, v in enumerate(y)))

    assert "--decimal" in cli.error("fit", table(920, 970, "1.020"), *XY)
    assert cli.json("fit", "a.csv", *XY, "--decimal", ",")["slope"] == approx(50)
    for y in (["1.020", "1.070", "1.120"], ["1.875", 2, "2.125"], [100, "100.125", "100.250"]):
        assert cli.json("fit", table(*y), *XY)["slope"] == approx(float(y[1]) - float(y[0]))


def test_one_column_does_not_settle_a_doubt_in_the_next(cli):
    assert "column 'y'" in cli.error("fit", text("x\ty\n1.125\t990\n2.125\t1.040\n"), *XY)


def test_times_with_and_without_a_zone_do_not_mix(cli):
    text("x,y\n2024-01-01 09:00,1\n2024-01-01 10:00,2\n")
    zoned = pa.array([0, 1], pa.timestamp("s", "UTC"))
    parquet.write_table(pa.table({"x": zoned, "y": [1, 2]}), "b.parquet")
    cli.text("fit", "a.csv", *XY, "--save-state", "a.npz")
    cli.text("fit", "b.parquet", *XY, "--save-state", "b.npz")
    for files in (("a.csv", "b.parquet"), ("a.npz", "b.parquet"), ("a.npz", "b.npz")):
        assert "without a time zone" in cli.error("fit", *files, *XY)


def test_the_only_negative_value_is_far_however_wide_the_rest(cli, save):
    assert "--na=-999" in cli.error("fit", save("a.csv", x=range(3), y=[0, -999, 1400]), *XY)


@pytest.mark.parametrize(("tail", "codes"), [("", "%H"), ("30", "%H%M"), ("3059", "%H%M%S")])
def test_times_as_digits(cli, save, kind, tail, codes):
    x = [int(f"{hour}{tail}") for hour in (2023123123, 2024010100, 2024010101)]
    name, layout = save(f"a.{kind}", x=x, y=[0, 3, 6]), f"%Y%m%d{codes}"
    assert f"--date-format {layout}," in cli.error("fit", name, *XY)
    hours = cli.json("fit", name, *XY, "--date-format", layout, "--time-unit", "h")
    assert hours["slope"] == approx(3)
    assert "data row 1" in cli.error("fit", name, *XY, "--date-format", "%d/%m/%Y %H")
    assert "must spell a day" in cli.error("fit", name, *XY, "--date-format", f"{layout}.%f")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_date_may_mark_a_gap(cli, save, name):
    save(name, x=np.array(["2024-01-01", "2024-01-02", "9999-12-31"], "M8[D]"), y=[0, 2, 5])
    marks = ("--na", "9999-12-31", "--na", "0000-00-00", "--na", "19723")
    assert cli.json("fit", name, *XY, *marks, "--time-unit", "D")["slope"] == approx(2)
