"""A folder of Parquet files is one table, and fits by several keys come out as a table."""

import csv
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pyarrow import parquet
from scipy import stats

import fastfit as ff

pd = pytest.importorskip("pandas")

XY = ("--x", "x", "--y", "y")


@pytest.fixture
def sales(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["x", "y"]).assign(
        month=rng.integers(8, 12, 300), shop=rng.choice(["a/b = c", "007", "Åre"], 300)
    )
    frame.to_parquet("sales", partition_cols=["month", "shop"], index=False)
    return frame


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_a_fit_for_each_pair_of_partitions(cli, sales, writer, each_backend):
    if writer == "polars":  # it also stores the keys in the files
        frame = pytest.importorskip("polars").DataFrame(sales.to_dict("list"))
        frame.write_parquet("polars", partition_by=["month", "shop"])
    folder = {"pandas": "sales", "polars": "polars"}[writer]
    text = cli.text("fit", folder, *XY, "--by", "month,shop", "--output", "fits.parquet")
    assert text.splitlines()[3].split()[:2] == ["8", "007"]
    fits, groups = pd.read_parquet("fits.parquet"), sales.groupby(["month", "shop"])
    assert fits[["month", "shop"]].values.tolist() == [list(key) for key, _ in groups]
    right = [stats.linregress(rows.x, rows.y) for _, rows in groups]
    assert_allclose(fits[["slope", "intercept", "rvalue", "pvalue", "stderr"]], right, rtol=1e-9)


def test_partitions_are_columns_for_every_command(cli, sales):
    fit = cli.json("fit", "sales", "--x", "month", "--y", "y")
    assert fit["slope"] == pytest.approx(stats.linregress(sales.month, sales.y).slope)
    assert cli.json("fit", "sales", "--x", "month", "--y", "month")["n"] == 300
    assert cli.json("lda", "sales", "--label", "shop")["classes"] == ["007", "a/b = c", "Åre"]
    found = cli.json("pca", "sales", "--keep", "month", "--output", "scores.parquet")
    assert (found["columns"], found["columns_left_out"]) == (["x", "y"], ["shop"])
    assert pd.read_parquet("scores.parquet").month.tolist() == sorted(sales.month)


def test_markers_are_passed_over_and_a_null_key_is_a_gap(cli, save):
    for folder in ("_k=007", "_k=7", "_k=__HIVE_DEFAULT_PARTITION__", "_temporary", ".staging"):
        Path("t", folder).mkdir(parents=True)
        save(f"t/{folder}/part.parquet", x=[1, 2, 3], y=[1, 2, 4], item=["Total", "b", "c"])
    Path("t/_SUCCESS").touch()
    found = cli.json("fit", "t", *XY, "--by", "_k")
    assert (found["groups"], found["rows_read"], found["rows_skipped"]) == (["007", "7"], 9, 3)


def test_folders_that_are_refused(cli, sales):
    assert "part of an input" in cli.error("fit", "sales", *XY, "--output", "sales/fits.parquet")
    Path("empty").mkdir()
    assert "no Parquet file" in cli.error("fit", "empty", *XY)
    Path("empty/loop").symlink_to(".")
    assert "symbolic links" in cli.error("fit", "empty", *XY)
    Path("sales/late.csv").write_text("x,y\n1,2\n")
    assert "late.csv: it is not Parquet" in cli.error("fit", "sales", *XY)
    Path("sales/_delta_log").mkdir()
    assert "Delta Lake" in cli.error("fit", "sales", *XY)


def test_states_of_several_keys(cli, sales):
    whole = cli.json("fit", "sales", *XY, "--by", "month,shop", "--save-state", "a.npz")
    assert whole["groups"][0] == ["10", "007"]
    assert ff.load("a.npz").groups.dtype.names == ("month", "shop")
    assert cli.text("fit", "a.npz").splitlines()[1].split()[:2] == ["month", "shop"]
    twice = cli.json("fit", "a.npz", "sales", *XY, "--by", "Month,SHOP", "--plot", "a.png")
    assert twice["n"] == [2 * n for n in whole["n"]]
    for by in ("shop,month", "shop"):
        assert "made with --by" in cli.error("fit", "a.npz", "sales", *XY, "--by", by)


def test_each_key_joins_its_spellings(cli, save):
    save("a.csv", x=[1, 2, 3, 4], y=[1, 2, 4, 9], a=["1", "1.0"] * 2, b=["true"] * 3 + ["True"])
    found = cli.json("fit", "a.csv", *XY, "--by", "a,b", "--plot", "a.png")
    assert (found["groups"], found["n"]) == ([["1", "True"]], [4])


def test_keys_keep_their_type_in_parquet(cli, save):
    keys = {"day": [date(2024, 1, 2)] * 2, "n": pa.array([-3, -3], pa.int8()), "code": ["12"] * 2}
    save("a.parquet", x=[1, 2], y=[1, 3], **keys)
    cli.text("fit", "a.parquet", *XY, "--by", "day,n,code", "--output", "fits.parquet")
    row = parquet.read_table("fits.parquet").to_pylist()[0]
    assert [row[name] for name in ("day", "n_", "code", "n")] == [date(2024, 1, 2), -3, "12", 2]


def test_text_stays_text_and_nan_is_a_gap(cli, save):
    save("a.csv", x=[1, 2, 3], y=[1, 3, 4], **{"=key": ["=1+1", "=1+1", "@x"]})
    cli.text("fit", "a.csv", *XY, "--by", "=key", "--output", "fits.csv")
    rows = [row[:2] for row in csv.reader(Path("fits.csv").read_text().splitlines())]
    assert rows == [["'=key", "slope"], ["'=1+1", "2"], ["'@x", ""]]


@pytest.mark.parametrize("name", ["fits.csv", "fits.tsv.gz", "fits.parquet"])
@pytest.mark.parametrize("model", ["linear", "exponential", "power"])
def test_fits_replace_only_fits(cli, save, name, model):
    save("a.csv", x=[1, 2, 3], y=[2, 4, 6], shop=["a"] * 3)
    for by in ((), ("--by", "shop"), ()):
        cli.text("fit", "a.csv", *XY, *by, "--model", model, "--output", name)
    if name.endswith("parquet"):
        pd.read_parquet(name).to_parquet(name)
    else:
        pd.read_csv(name, sep=None, engine="python").to_csv(name, index=False)
    assert "--force" in cli.error("fit", "a.csv", *XY, "--output", name)
