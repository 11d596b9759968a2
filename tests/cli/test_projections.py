from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fastfit as ff


@pytest.fixture
def frame(cli):
    """Three classes of rows, also saved as a.csv."""
    random = np.random.default_rng(0)
    codes = np.arange(90) % 3
    values = random.normal(size=(90, 3)) * [1, 2, 3] + 2 * np.eye(3)[codes]
    frame = pd.DataFrame(values, columns=["u", "v", "w"]).assign(kind=np.array(list("abc"))[codes])
    frame.to_csv("a.csv", index=False)
    return frame


def test_iris_as_r_has_it(cli, reference, each_backend):
    iris = reference / "classic" / "iris.csv"
    found = cli.json("pca", iris)
    assert np.sqrt(found["explained_variance"]) == pytest.approx(
        [2.0563, 0.4926, 0.2797, 0.1544], abs=5e-5
    )
    assert found["columns_left_out"] == ["Species"]
    found = cli.json("lda", iris, "--label", "species")
    assert found["explained_variance_ratio"] == pytest.approx([0.9912, 0.0088], abs=5e-5)
    assert found["classes"] == ["setosa", "versicolor", "virginica"]


def test_pca_options(cli, frame, each_backend):
    found = cli.json("pca", "a.csv", "--columns", "W, u", "-k", "1", "--standardize")
    largest = np.linalg.eigvalsh(frame[["w", "u"]].corr())[-1]
    assert (found["columns"], found["explained_variance"]) == (["W", "u"], pytest.approx([largest]))
    assert len(cli.json("pca", "a.csv", "-k", "0.8")["components"]) == 2


def test_large_integers_beside_fractions(cli, each_backend):
    small = np.array([[0, 0.5], [100, 1.5], [200, 1.0], [300, 2.5]])
    rows = "".join(f"{1_700_000_000_000_000_000 + int(t)},{y}\n" for t, y in small)
    Path("a.csv").write_text("t,y\n" + rows)
    found = cli.json("pca", "a.csv", "--output", "scores.csv")
    assert found["explained_variance"] == pytest.approx(PCA().fit(small).explained_variance_)
    assert abs(pd.read_csv("scores.csv").to_numpy()) == pytest.approx(
        abs(PCA().fit_transform(small))
    )


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.csv.gz", "s.parquet"])
def test_scores_line_up_with_the_input(cli, frame, name):
    frame.loc[5, "v"] = np.nan
    frame.to_csv("a.csv")  # with pandas' unnamed index, which is not data
    assert (
        cli.json("pca", "a.csv", "-k", 2, "--output", name, "--keep", "kind")["rows_skipped"] == 1
    )
    separator = "\t" if name == "s.tsv" else ","
    scores = pd.read_parquet(name) if name == "s.parquet" else pd.read_csv(name, sep=separator)
    assert list(scores) == ["kind", "PC1", "PC2"]
    assert list(scores.kind) == list(frame.kind)
    assert list(scores.index[scores.PC1.isna()]) == [5]
    expected = PCA(2).fit_transform(frame.dropna()[["u", "v", "w"]])
    assert abs(scores.dropna()[["PC1", "PC2"]].to_numpy()) == pytest.approx(abs(expected))


def test_lda_scores_and_predictions(cli, frame, each_backend):
    cli.text("lda", "a.csv", "--label", "kind", "--output", "s.csv")
    scores, X = pd.read_csv("s.csv"), frame[["u", "v", "w"]]
    assert list(scores) == ["kind", "predicted", "LD1", "LD2"]
    assert list(scores.predicted) == list(
        LinearDiscriminantAnalysis().fit(X, frame.kind).predict(X)
    )
    within = scores[["LD1", "LD2"]] - scores.groupby("kind")[["LD1", "LD2"]].transform("mean")
    assert (within.T @ within).to_numpy() / (90 - 3) == pytest.approx(np.eye(2))


def test_labels_never_become_formulas(cli, frame):
    frame["=kind"] = frame.pop("kind").map({"a": "=1+1", "b": "@b", "c": "-5"})
    frame.to_csv("a.csv", index=False)
    cli.text("lda", "a.csv", "--label", "=kind", "--output", "s.csv")
    scores = pd.read_csv("s.csv")
    assert set(scores["'=kind"]) == set(scores.predicted) == {"'=1+1", "'@b", "-5"}


@pytest.mark.parametrize("command", [("pca",), ("lda", "--label", "kind")], ids=["pca", "lda"])
def test_states_and_files_merge_by_column_name(cli, frame, each_backend, command):
    frame[:30].to_csv("1.csv", index=False)
    frame[30:60].iloc[:, ::-1].rename(columns=str.upper).to_csv("2.csv", index=False)
    frame[60:].set_axis(np.arange(30) ** 2).to_parquet("3.parquet")
    cli.text(*command, "1.csv", "2.csv", "--save-state", "sums.npz")
    merged, whole = cli.json(*command, "3.parquet", "sums.npz"), cli.json(*command, "a.csv")
    assert (merged["n"], merged["columns"]) == (90, ["u", "v", "w"])
    assert merged["explained_variance_ratio"] == pytest.approx(whole["explained_variance_ratio"])
    assert cli.json(*command, "3.parquet")["columns"] == ["u", "v", "w"]
    assert cli.json(command[0], "sums.npz")["n"] == 60
    assert cli.json("pca", "sums.npz")["mean"] == pytest.approx(
        list(frame[:60][["u", "v", "w"]].mean())
    )
    assert "saved states hold" in cli.error(*command, "sums.npz", "--columns", "u,v")
    assert "add a data file" in cli.error(*command, "sums.npz", "--output", "s.csv")


def test_tables_and_plots(cli, frame):
    text = cli.text("pca", "a.csv", "--plot", "pca.svg")
    assert "cumulative" in text
    assert "Columns left out: kind" in text
    assert "PC2 (" in Path("pca.svg").read_text()
    assert "prior" in cli.text("lda", "a.csv", "--label", "kind", "--plot", "lda.svg")
    assert "LD2 (" in Path("lda.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("pca", "-k", "1.5"), "-k must be"),
        (("pca", "-k", "9"), "9"),
        (("pca", "--columns", "u,u"), "different names"),
        (("pca", "--columns", "u,kind"), "column 'kind', data row 1: 'a' is not a number"),
        (("pca", "--output", "a.csv"), "is also an input"),
        (("pca", "--output", "s.xlsx"), ".parquet"),
        (("pca", "--keep", "kind"), "--output"),
        (("lda",), "--label"),
        (("lda", "--label", "class"), "there is no column 'class'"),
    ],
)
def test_mistakes_get_a_message(cli, frame, arguments, message):
    assert message in cli.error(*arguments, "a.csv")


def test_kept_columns_stay_text_where_files_differ_in_type(cli):
    parquet.write_table(pa.table({"x": [1, 2, 4], "y": [1, 5, 2], "g": [7, 8, 7]}), "a.parquet")
    Path("b.csv").write_text("x,y,g\n1,1,007\n2,4,b\n3,3,b\n")
    cli.text("lda", "a.parquet", "b.csv", "--label", "g", "--keep", "G", "--output", "s.parquet")
    scores = parquet.read_table("s.parquet")
    assert scores.column_names == ["G", "predicted", "LD1", "LD2"]
    assert scores["G"].to_pylist() == ["7", "8", "7", "007", "b", "b"]


def test_states_between_pca_and_lda(cli):
    Path("a.csv").write_text("x,y,g\n1,2,a\n2,3,b\n3,5,a\n4,9,b\n5,8,a\n")
    lda = cli.json("lda", "a.csv", "--label", "g", "--shrinkage", "oas", "--save-state", "classes")
    assert 0 < lda["shrinkage"] <= 1
    assert cli.json("pca", "classes", "a.csv", "--save-state", "plain")["n"] == 10
    assert "have no classes" in cli.error("lda", "plain")


def test_a_state_remembers_its_label_column(cli):
    first, second, unnamed = (ff.Scatter().update(np.eye(3), by=[1, 1, 2]) for _ in range(3))
    first.label, second.label = "kind", "other"
    (unnamed + first).save("sums.npz")
    assert (ff.load("sums.npz").label, first.ungrouped().label) == ("kind", None)
    with pytest.raises(ValueError, match="labelled by 'kind' and 'other'"):
        ff.load("sums.npz") + second
