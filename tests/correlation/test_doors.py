"""Correlation matrices in `pca`, on Dask and as pictures."""

import io

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastfit as ff
from fastfit import plot
from fastfit.dask import pairwise

RNG = np.random.default_rng(0)
WHOLE = RNG.normal(size=(200, 4)) @ RNG.normal(size=(4, 4)) * [1, 1e-250, 1e3, 1] + [1e6, 0, 5, 0]
GAPPY = pd.DataFrame(np.where(RNG.random((200, 4)) < 0.2, np.nan, WHOLE), columns=list("abcd"))


@pytest.mark.parametrize("given", [np.asarray, lambda X: ff.Pairwise().update(X)])
def test_pca_without_gaps_is_that_of_the_standardised_rows(backend, given):
    X = np.column_stack([WHOLE, np.full(200, 0.1)])
    found, expected = ff.pca(ff.corr(given(X)), 3), ff.pca(X, 3, standardize=True)
    for name in (
        "n",
        "mean",
        "scale",
        "components",
        "explained_variance",
        "explained_variance_ratio",
    ):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-11, 1e-300)
    np.testing.assert_allclose(found.transform(X), expected.transform(X), 0, 1e-11)


def test_pca_of_pairs_that_contradict_each_other():
    up, gap = np.arange(3.0), np.full(3, np.nan)
    X = np.block([[up, up, gap], [up, gap, up], [gap, up, -up]]).T  # eigenvalues 2, 2 and -1
    found = ff.pca(ff.corr(X, nan_policy="omit"))
    np.testing.assert_allclose(found.explained_variance, [2, 2, 0])
    np.testing.assert_allclose(found.explained_variance_ratio, [0.5, 0.5, 0])
    np.testing.assert_allclose(found.scale, np.nanstd(X, axis=0, ddof=1))
    assert len(ff.pca(ff.corr(X, nan_policy="omit"), 0.9).components) == 2


def test_pca_refuses_what_it_cannot_answer():
    with pytest.raises(ValueError, match="column 'b' lacks 4"):
        ff.pca(ff.corr(GAPPY.fillna({"a": 0, "c": 0, "d": 0})))
    with pytest.raises(ValueError, match="without Y"):
        ff.pca(ff.corr(WHOLE, WHOLE))
    with pytest.raises(ValueError, match="at most 4"):
        ff.pca(ff.corr(WHOLE), 5)
    with pytest.raises(TypeError, match="no scores"):
        ff.pca(ff.corr(WHOLE, method="spearman")).transform(WHOLE)


def test_dask_equals_memory():
    weights = np.arange(200.0)
    expected = ff.corr(GAPPY, nan_policy="omit", weights=weights)
    frame = dd.from_pandas(GAPPY.assign(w=weights), 7)
    array = da.from_array(GAPPY.to_numpy(), (9, 2))
    for state in (pairwise(frame[list("abcd")], weights=frame.w), pairwise(array, weights=weights)):
        found = ff.corr(state.compute())
        np.testing.assert_allclose(found.r, expected.r, 0, 1e-14)
        np.testing.assert_array_equal(found.n, expected.n)


def test_the_heat_map_shows_r_and_names_as_text():
    names = ["$\\broken$", "b", "c", "d"]
    result, figure = ff.corr(GAPPY.set_axis(names, axis=1), nan_policy="omit"), Figure()
    ax = plot.corr(result, ax=figure.add_subplot())
    figure.savefig(io.BytesIO())
    np.testing.assert_array_equal(ax.images[0].get_array(), result.r)
    assert [label.get_text() for label in ax.get_xticklabels()] == names


def test_a_wide_heat_map_shows_means_of_blocks():
    result = ff.corr(np.random.default_rng(1).normal(size=(5, 2000)), WHOLE[:5])
    ax = plot.corr(result, ax=Figure().add_subplot())
    np.testing.assert_allclose(ax.images[0].get_array(), result.r.reshape(1000, 2, 4).mean(axis=1))
    assert len(ax.get_yticks()) == 40
