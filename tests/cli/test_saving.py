from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from pyarrow import csv, parquet

from fastfit.atomic import replacing, together
from fastfit.cli.saving import Outputs, drawing

FORMATS = ["png", "svg", "pdf", "eps", "jpg", "webp", "TIF"]


@pytest.fixture
def table(cli):
    Path("t.csv").write_text(
        'id,a,b,c\n"x\n""y",,1,p\nr,1,2,p\ns,2,7,p\nt,4,3,q\nu,8,5,q\nv,7,9,q\n'
    )
    return "t.csv"


def assert_kept_unless_forced(**output):
    with pytest.raises(ValueError, match="--force"):
        Outputs(**output).check()
    Outputs(**output, force=True).check()


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.csv.gz", "s.tsv.zst", "s.parquet"])
def test_scores_replace_scores(cli, table, name):
    for command in ("pca --keep id,c", "lda --label c", "pca -k 1", "pca"):
        cli.text(*command.split(), table, "--output", name)
    assert_kept_unless_forced(save_state=Path(name))
    assert_kept_unless_forced(save=Path(name))


def test_a_state_replaces_only_a_state(cli, table):
    for _ in range(2):
        cli.text("pca", table, "--save-state", "s.npz")
    np.savez("own.npz", a=[1])
    assert_kept_unless_forced(save_state=Path("own.npz"))
    assert_kept_unless_forced(save_state=Path(table))


@pytest.mark.parametrize(
    "text",
    [
        "PC1,PC2\n0.12345678901234568,1\n",
        '"PC1","age"\n0.12345678901234568,1\n',
        '"id","PC1","PC2"\n"a",0.00123456789012345,-1.23456789012345\n',  # as R writes
        '"LD1"\n0.12345678901234568\n',
    ],
)
def test_data_with_the_names_of_scores_is_kept(tmp_path, text):
    (path := tmp_path / "data.csv").write_text(text)
    assert_kept_unless_forced(output=path)


def test_tables_of_other_writers_are_kept(tmp_path):
    columns = {"age": [1, 2], "PC1": [2**0.5, 3**0.5]}
    csv.write_csv(pa.table(columns), tmp_path / "a.csv")
    parquet.write_table(pa.table(columns), tmp_path / "b.parquet")
    pd.DataFrame(columns).to_parquet(tmp_path / "c.parquet", use_dictionary=False)
    (tmp_path / "d.parquet").write_text("broken")
    (tmp_path / "e.csv.gz").write_text("broken")
    for path in tmp_path.iterdir():
        assert_kept_unless_forced(output=path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_picture_replaces_only_one_of_fastfit(tmp_path, suffix):
    path = tmp_path / f"p.{suffix}"
    Figure((1, 1)).savefig(path, dpi=130)
    assert_kept_unless_forced(plot=path)
    with drawing(path, (1, 1)) as figure:
        figure.text(0, 0, "a")
    Outputs(plot=path).check()


def test_an_empty_file_is_replaced_and_an_input_never(tmp_path):
    (path := tmp_path / "empty").touch()
    Outputs(save_state=path).check()
    with pytest.raises(ValueError, match="also an input"):
        Outputs(save_state=path, force=True).check([path])


def test_a_failure_at_the_last_output_keeps_every_old_one(tmp_path):
    def write(*contents):
        with together():
            for name, content in zip("ab", contents, strict=True):
                with replacing(tmp_path / name) as scratch:
                    scratch.write_text(content)

    write("old a", "old b")
    with pytest.raises(TypeError):
        write("new a", None)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a": "old a", "b": "old b"}
