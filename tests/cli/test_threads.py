"""Parts of a file are read side by side, with the outcome of reading them in order."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import fastfit as ff
from fastfit.cli.reading import columnar, delimited

XY = ("--x", "x", "--y", "y")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(columnar, "_PART_ROWS", 1000)
    monkeypatch.setenv("FASTFIT_THREADS", "4")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_the_same_bits_on_any_number_of_threads(cli, monkeypatch, name):
    random = np.random.default_rng(0)
    x, y, g = *random.normal(size=(2, 20_000)), random.integers(3, size=20_000)
    notes = np.where(random.random(20_000) < 0.5, '"a\n1,2,3,b\n"', "c")
    lines = (",".join(map(str, row)) + "\n" for row in zip(x, y, g, notes, strict=True))
    Path("a.csv").write_text("x,y,g,note\n" + "".join(lines))
    parquet.write_table(pa.table({"x": x, "y": y, "g": g}), "a.parquet", row_group_size=700)
    commands = [("fit", name, *XY, "--by", "g"), ("lda", name, "--label", "g")]
    fit, lda = found = [cli.json(*command) for command in commands]
    assert fit["slope"] == pytest.approx(ff.linregress(x, y, by=g).slope, rel=1e-10)
    assert lda["eigenvalues"] == pytest.approx(ff.lda(np.c_[x, y], g).eigenvalues, rel=1e-9)
    assert cli.json(*commands[1], "--output", "scores.csv") == lda
    monkeypatch.setenv("FASTFIT_THREADS", "1")
    assert [cli.json(*command) for command in commands] == found


def test_a_decimal_mark_holds_for_the_parts_that_started_without_it(cli):
    Path("a.csv").write_text("x;y\n" + "0;0\n" * 30_000 + "0,5;1\n" + "1.000;2000\n" * 3000)
    assert cli.json("fit", "a.csv", *XY)["slope"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("1;1", "1;?", "data row 30001: '?' is not a number"),
        ("1,5;1", "1.5;1", "data row 30001: '1.5' does not have the decimal mark ','"),
        ("13/01/2024;1", "01/13/2024;1", "data row 30001: '01/13/2024' is not a date"),
    ],
)
def test_a_late_error_is_found_and_placed(cli, first, last, message):
    Path("a.csv").write_text("x;y\n" + f"{first}\n" * 30_000 + f"{last}\n" * 9001)
    assert message in cli.error("fit", "a.csv", *XY)


def test_a_late_error_in_parquet_is_placed(cli):
    y = np.where(np.arange(9000) == 7654, np.inf, 1)
    parquet.write_table(pa.table({"x": y, "y": y}), "a.parquet", row_group_size=500)
    assert "data row 7655: 'inf'" in cli.error("fit", "a.parquet", *XY)
