"""Which labels are one group, across formats and saved states."""

from datetime import datetime
from pathlib import Path
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest

import fastfit as ff

BY = ("--x", "x", "--y", "y", "--by", "g")


def test_na_is_a_label(cli, save):
    save("a.csv", x=[0, 1, 0, 1, 0], y=[0, 2, 0, 3, 0], g=["NA", "NA", "null", "null", None])
    fit = cli.json("fit", "a.csv", *BY)
    assert (fit["groups"], fit["slope"]) == (["NA", "null"], pytest.approx([2, 3]))
    assert cli.json("lda", "a.csv", "--label", "g")["classes"] == ["NA", "null"]
    fit = cli.json("fit", "a.csv", *BY, "--na", "NA")
    assert (fit["groups"], fit["rows_skipped"]) == (["null"], 3)


DAY, ID = datetime(2024, 3, 1), UUID("9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d")
SPELLINGS = {
    "2024-03-01": [pa.array([DAY] * 2, pa.timestamp(unit)) for unit in ("ms", "us")],
    "2024-03-01T01:00+01": [
        pa.array([DAY] * 2, pa.timestamp("ns", "UTC")),
        ["2024-03-01 00:00:00Z"] * 2,
    ],
    "True": [[True, True], ["true", "true"]],
    "1": [[1.0, 1.0], ["1.0", "1.00"]],
    "0.00001": [[1e-5, 1e-5], ["1.0e-05", "0.00001"]],
    "90": [pa.array([90 * 1000**k] * 2, pa.duration(u)) for k, u in ((1, "ms"), (3, "ns"))],
    str(ID): [pa.array([ID.bytes] * 2, pa.binary(16)), pa.array([ID.bytes] * 2, pa.uuid())],
}


@pytest.mark.parametrize("as_states", [False, True], ids=["tables", "states"])
@pytest.mark.parametrize("label", SPELLINGS)
def test_one_label_in_several_spellings(cli, save, label, as_states):
    x, y = np.arange(6), np.array([1, 3, 2, 5, 4, 7])
    files = ["a.csv", "b.parquet", "c.feather"]
    for k, spelled in enumerate([[label] * 2, *SPELLINGS[label]]):
        save(files[k], x=x[k::3], y=y[k::3], g=spelled)
        if as_states:
            cli.text("fit", files[k], *BY, "--save-state", f"{k}.npz")
            files[k] = f"{k}.npz"
    fit = cli.json("fit", *files, *BY)
    assert (fit["groups"], fit["slope"]) == ([label], pytest.approx(np.polyfit(x, y, 1)[:1]))


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7"],
        ["3.1", "3.10"],
        ["1", "1.0", "beta"],
        ["2024-03-01", "2024-03-01 00:00:00.001"],
    ],
)
def test_labels_that_stay_apart(cli, save, labels):
    save("a.csv", x=range(len(labels)), y=range(len(labels)), g=labels)
    assert cli.json("fit", "a.csv", *BY)["groups"] == labels


def test_equal_counts_of_different_units_stay_apart(cli, save):
    for unit in ("s", "ns"):
        save(f"{unit}.parquet", x=[0, 1], y=[0, 1], g=pa.array([1, 1], pa.duration(unit)))
    assert cli.json("fit", "s.parquet", "ns.parquet", *BY)["groups"] == ["0.000000001", "1"]


def test_classes_join_those_of_a_state_that_names_no_label(cli, save, each_backend):
    X, codes = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    old = pa.table({"u": X[:12, 0], "v": X[:12, 1]})
    ff.Scatter().update(old, by=np.array(["1.0", "10.0", "2.0"])[codes[:12]]).save("old.npz")
    save("a.csv", u=X[12:, 0], v=X[12:, 1], g=np.array([1, 10, 2])[codes[12:]])
    outputs = ("--output", "s.csv", "--plot", "a.svg", "--save-state", "new.npz")
    found = cli.json("lda", "old.npz", "a.csv", "--label", "g", *outputs)
    assert found["classes"] == ["1", "10", "2"]
    assert found["means"] == pytest.approx(np.array([X[codes == k].mean(0) for k in range(3)]))
    assert found["eigenvalues"] == pytest.approx(ff.lda(X, codes).eigenvalues)
    assert ff.load("new.npz").label == "g"


def test_states_of_another_label_are_refused(cli):
    Path("a.csv").write_text("x,g,other\n1,a,c\n2,a,d\n4,b,c\n7,b,d\n")
    for name, label in (("g.npz", "g"), ("upper.npz", "G"), ("other.npz", "other")):
        cli.text("lda", "a.csv", "--label", label, "--save-state", name)
    assert "made with --label 'g'" in cli.error("lda", "g.npz", "a.csv", "--label", "other")
    assert "made with --label 'g'" in cli.error("lda", "g.npz", "--label", "other")
    assert "labelled by 'g' and 'other'" in cli.error("lda", "g.npz", "other.npz")
    assert cli.json("lda", "g.npz", "upper.npz", "a.csv", "--label", "G")["n"] == 12
    assert cli.json("pca", "g.npz", "other.npz")["n"] == 8


@pytest.mark.parametrize("hour", ["2024-03-01T07", "2024-03-01T07:00:00.000000001"])
def test_a_state_with_times_as_labels_is_printed_and_written(cli, hour):
    ff.Moments().update([0, 1], [0, 2], by=np.array([hour] * 2, "datetime64")).save("a.npz")
    assert hour in cli.text("fit", "a.npz", "--output", "fits.csv")
    assert hour in Path("fits.csv").read_text()
