"""The directions of PCA and LDA over the raw points, read back from the axes."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastfit as ff
from fastfit import plot

KIND = np.repeat(["a", "b"], 50)
X = np.random.default_rng(0).normal(size=(100, 2)) @ [[3, 1], [0, 0.5]] + 10
X[50:, 1] += 2


def drawn(results, table, **options):
    figure = Figure()
    ax = plot.directions(results, table, ax=figure.add_subplot(), **options)
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    return ax


def test_lines_have_the_textbook_directions():
    ax = drawn([ff.pca(X), ff.lda(X, KIND), ff.pca(X, standardize=True)], X, by=KIND)
    principal = np.linalg.eigh(np.cov(X.T))[1][:, -1]
    fisher = np.linalg.solve(np.cov(X[:50].T) + np.cov(X[50:].T), X[:50].mean(0) - X[50:].mean(0))
    slopes = [up / across for across, up in (principal, fisher, 1 / X.std(axis=0))]
    assert np.allclose([line.get_slope() for line in ax.lines], slopes)
    assert np.allclose([line.get_xy1() for line in ax.lines], X.mean(axis=0))
    assert np.array_equal(np.vstack([dots.get_offsets() for dots in ax.collections]), X)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["a", "b", "PC1", "LD1", "PC1 (3)"]
    assert ax.get_aspect() == 1


def test_columns_are_matched_by_name_and_gaps_are_left_out():
    frame = pd.DataFrame(X, columns=["u", "v"], copy=True)
    fit = ff.pca(frame)
    frame.loc[0, "u"] = np.nan
    ax = drawn(fit, frame[["v", "u"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("v", "u")
    assert np.isclose(ax.lines[0].get_slope(), fit.components[0, 0] / fit.components[0, 1])
    assert np.allclose(ax.lines[0].get_xy1(), X[1:, ::-1].mean(axis=0))


def test_a_vertical_direction():
    table = [[1, 0], [1, 1], [1, 5]]
    assert drawn(ff.pca(table), table).lines[0].get_slope() == np.inf


@pytest.mark.parametrize(
    ("fitted", "table", "message"),
    [
        (X, np.c_[X, X], "has 4 columns"),
        (np.c_[X, X], X, "same 4 columns"),
        (X[None], X, "is a batch"),
        (X, X * np.nan, "no row to draw"),
    ],
)
def test_refusals(fitted, table, message):
    with pytest.raises(ValueError, match=message):
        drawn(ff.pca(fitted), table)


def test_other_results_are_refused():
    with pytest.raises(TypeError, match="pca or"):
        drawn(ff.linregress(*X.T), X)
