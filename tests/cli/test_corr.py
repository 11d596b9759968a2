import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastfit as ff
from fastfit.cli import main


def panel(n, p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return pd.DataFrame(X, columns=[f"c{j}" for j in range(p)]).mask(rng.random((n, p)) < 0.2)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_each_pair_uses_its_own_rows(cli, each_backend, method):
    frame = panel(3000, 3)
    frame.loc[:2500, "c2"] = np.nan  # beyond the rows that show what a column holds
    frame.assign(name="x").to_csv("a.csv", index=False)
    found = cli.json("corr", "a.csv", "--method", method)
    np.testing.assert_allclose(found["r"], frame.corr(method), 0, 1e-13)
    assert (found["columns"], found["columns_left_out"]) == (list(frame), ["name"])
    assert found["n"][0][0] == frame.c0.count()


def test_long_files_and_states_add_up(cli, monkeypatch):
    monkeypatch.setattr("fastfit.cli.correlations._LEAST_HELD", 100)
    frame = panel(300, 3).round()
    frame[:100].to_parquet("a.parquet")
    frame[100:290].iloc[:, ::-1].to_csv("b.csv", index=False)
    frame[290:].astype("Int64").to_parquet("c.parquet")
    cli.text("corr", "b.csv", "--save-state", "b.npz")
    for names in (["a.parquet", "b.csv", "c.parquet"], ["c.parquet", "b.npz", "a.parquet"]):
        found = cli.json("corr", *names)
        np.testing.assert_allclose(found["r"], frame[found["columns"]].corr(), 0, 1e-13)
    assert cli.json("corr", "b.npz", "--top", 1)["row"] == [0, 1, 2]
    assert "state for fastfit corr" in cli.error("pca", "b.npz")
    assert "ranks need the rows" in cli.error("corr", "b.npz", "--method", "spearman")


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.parquet"])
def test_pairs_are_written_and_replace_only_their_like(cli, name):
    frame = panel(40, 15).rename(columns={"c0": "=1+1"})
    frame.to_csv("a.csv", index=False)
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    assert "strongest pairs" in cli.text("corr", "a.csv", "--output", name, "--plot", "r.png")
    np.testing.assert_allclose(read(name).r, frame.corr().to_numpy()[np.triu_indices(15, 1)])
    assert read(name).row[0] == ("'=1+1" if name.endswith("csv") else "=1+1")
    cli.text("corr", "a.csv", "--top", 2, "--output", name)
    np.testing.assert_allclose(read(name).r, ff.top_corr(frame, k=2, nan_policy="omit").r)
    for _ in range(2):
        cli.text("corr", "a.csv", "--threshold", 1, "--output", name)
    assert read(name).empty
    Path("mine.csv").write_text("row,column,r\n1,2,3\n")
    assert "--force" in cli.error("corr", "a.csv", "--output", "mine.csv")


def test_what_people_see(cli, save):
    save("a.csv", x=[0, 1, 2, 3, 4], y=[1, 3, 2, 5, 4])
    assert cli.text("corr", "a.csv").splitlines()[2].split() == ["x", "1", "0.8"]
    assert cli.text("corr", "a.csv", "--top", 1).splitlines()[2].split()[:4] == [
        "x",
        "y",
        "0.8",
        "5",
    ]
    assert cli.text("corr", "a.csv", "--threshold", 0.9).startswith("row")
    assert "two columns" in cli.error("corr", "a.csv", "--columns", "x")


def test_ctrl_c_stops_a_search_and_writes_nothing(cli, monkeypatch):
    panel(10, 1500).to_parquet("a.parquet")
    done = []

    def interrupt(self, block):
        done.append(block)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("fastfit.correlation.strongest._Best.add", interrupt)
    with ff.use(threads=1):
        assert main(["corr", "a.parquet", "--top", "1", "--output", "out.csv"]) == 130
    assert len(done) == 1
    assert not Path("out.csv").exists()


def test_long_integers_keep_their_digits(cli, save):
    save("a.parquet", x=[2**62 + k for k in range(5)], y=[1.0, 3, 2, 5, 4])
    assert cli.json("corr", "a.parquet")["r"][0][1] == pytest.approx(0.8)


@pytest.mark.parametrize("first", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("offset", [0, 17 * 10**17])
def test_a_column_may_be_empty_in_the_first_file(cli, save, first, offset):
    x, z = [0, 1, 2, 3, 4], [1, 3, 2, 5, 4]
    save(first, x=[1, 2], z=[None, None])
    save("b.csv", x=x, z=[offset + each for each in z])
    found = cli.json("corr", first, "b.csv")
    assert (found["r"][0][1], found["n"][0][1]) == (pytest.approx(np.corrcoef(x, z)[0, 1]), 5)
    assert cli.json("corr", first, first, "--save-state", "s.npz")["n"][0] == [4, 0]
    assert cli.json("corr", first, first, "--method", "spearman")["n"][0] == [4, 0]
    assert "--columns" in cli.error("corr", first, save("c.csv", x=[1], z=["late"]))


def test_an_undefined_r_is_written_as_a_gap(cli, save):
    cli.text("corr", save("a.csv", x=[0, 1, 2], y=[1, 1, 1]), "--output", "pairs.csv")
    assert Path("pairs.csv").read_text().splitlines()[1].startswith('"x","y",,')
