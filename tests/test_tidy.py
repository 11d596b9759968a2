"""`to_frame()`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from saved.making import RESULTS

import fastfit as ff

rng = np.random.default_rng(0)
DATA = {
    "x": rng.normal(size=12),
    "y": rng.normal(size=12),
    "n": np.arange(12) % 2,
    "shop": ["b", "a", "c"] * 4,
    "day": np.datetime64("2024-01-01", "ms") + np.zeros(12, "m8[D]"),
}
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


def columns(table):
    return pa.table(table).to_pydict()


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_row_for_each_group_in_the_library_of_the_input(library):
    table = LIBRARIES[library](DATA)
    keys = LIBRARIES[library]({name: DATA[name] for name in ("shop", "n", "day")})
    fit = ff.linregress(table["x"], table["y"], by=keys)
    assert type(fit.to_frame()) is type(table)
    found = columns(fit.to_frame())
    assert list(found)[:4] == ["shop", "n_", "day", "slope"]
    assert (found["shop"], found["n_"], found["n"]) == ([*"aabbcc"], [0, 1] * 3, [2] * 6)
    assert found["slope"] == fit.slope.tolist()
    assert type(ff.linregress(DATA["x"], DATA["y"]).to_frame(library)) is type(table)


def test_members_are_numbered_or_named():
    cube = rng.normal(size=(12, 2, 3))
    found = ff.pearsonr(DATA["x"], cube).to_frame()
    assert found[["member_0", "member_1"]].values.tolist() == list(map(list, np.ndindex(2, 3)))
    assert found.statistic[5] == pytest.approx(np.corrcoef(DATA["x"], cube[:, 1, 2])[0, 1])
    frame = pd.DataFrame(DATA)
    named = ff.linregress(frame.x, frame[["y", "x"]], keepdims=True).to_frame()
    assert named.set_index("column").slope["x"] == pytest.approx(1)
    assert ff.linregress(frame.x, frame.y, by=frame.shop).to_frame().shop.tolist() == [*"abc"]
    days = ff.linregress(DATA["x"], DATA["y"], by=DATA["day"].astype("M8[M]")).to_frame("polars")
    assert days["group"].to_numpy() == DATA["day"][:1]


def test_components_and_directions_are_rows():
    frame = pl.DataFrame(DATA).select("x", "y", "n")
    pca, lda = ff.pca(frame, 2), ff.lda(frame, DATA["shop"])
    assert pca.to_frame()["component"].to_list() == [1, 2]
    assert_allclose(pca.to_frame().select("x", "y", "n_"), pca.components)
    assert_allclose(pca.to_frame()["explained_variance"], pca.explained_variance)
    assert_allclose(lda.to_frame().select("x", "y", "n_"), lda.scalings.T)


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_table(name):
    tables = [RESULTS[name].make().to_frame(library) for library in LIBRARIES]
    assert len({table.shape for table in tables}) == 1
    assert min(tables[0].shape) >= 1


def test_an_unknown_library_is_refused():
    with pytest.raises(ValueError, match="backend must be"):
        ff.linregress(DATA["x"], DATA["y"]).to_frame("excel")
