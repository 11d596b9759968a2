"""Values and frequencies at the edges of what PCA, LDA and their state can hold."""

import numpy as np
import pandas as pd
import pytest

import fastfit as ff
from fastfit.states import scatter_sums

pytestmark = pytest.mark.usefixtures("backend")

LARGEST = np.finfo(float).max
y = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 3)) + 3 * np.eye(3)[y]


@pytest.mark.parametrize("excess", [2.0**-50, 2.0**-24])
def test_frequencies_that_add_up_to_one_leave_no_variance(excess):
    shares = np.full(60, (1 + excess) / 60)
    for rows in X, np.tile(X, 30):
        with pytest.raises(ValueError, match="scale them up"):
            ff.pca(rows, frequencies=shares)
        assert np.isnan(ff.pca(rows[None], frequencies=shares).explained_variance).all()
    state = ff.Scatter().update(X, frequencies=shares)
    assert np.isnan(state.cov()).all()
    assert np.allclose(state.cov(0), np.cov(X.T, ddof=0))


def test_weights_that_overflow_in_a_merge_are_refused():
    weights = np.full(60, 2e306)
    state = ff.Scatter().update(X, weights=weights)
    with pytest.raises(ValueError, match="scale them down"):
        state.update(X, weights=weights)
    assert np.allclose(state.cov(), np.cov(X.T))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("second", [0.0, LARGEST])
def test_chunks_of_the_largest_fill_value_merge(second, grouped):
    rows = X.copy()
    rows[:20, 0], rows[20:40, 0] = -LARGEST, second
    state = ff.Scatter()
    for label, chunk in enumerate(np.split(rows, 3)):
        state.update(chunk, by=np.full(20, label) if grouped else None)
    state, tame = state.ungrouped(), rows / [LARGEST, 1, 1]
    assert np.allclose(state.corr(), np.corrcoef(tame.T))
    assert np.allclose(state.mean / [LARGEST, 1, 1], tame.mean(axis=0))
    assert np.allclose(state.cov()[1:, 1:], np.cov(X.T)[1:, 1:])


def test_the_size_of_a_state_is_judged_by_the_available_memory(monkeypatch):
    monkeypatch.setattr(scatter_sums, "available_bytes", lambda: 5e7)
    with pytest.raises(ValueError, match="1,000 x 1,000"):
        ff.Scatter().update(np.ones((2, 1000)))


def test_frequencies_may_add_up_to_one_in_each_class():
    rows, labels = X[:48], y[:48]
    model = ff.lda(rows, labels, ddof=0, frequencies=np.full(48, 1 / 16))
    assert np.allclose(model.predict_proba(X), ff.lda(rows, labels, ddof=0).predict_proba(X))


def test_priors_that_name_their_classes_are_matched_by_name():
    labels = np.array(["a", "b", "c"])[y]
    named = {"c": 0.5, "a": 0.3, "b": 0.2}
    for priors in named, pd.Series(named), pd.Series([0.3, 0.2, 0.5]):
        assert np.allclose(ff.lda(X, labels, priors=priors).priors, [0.3, 0.2, 0.5])
    with pytest.raises(ValueError, match="must name the classes"):
        ff.lda(X, labels, priors=pd.Series({"c": 0.5, "a": 0.3, "d": 0.2}))


@pytest.mark.parametrize("size", [1e25, 1e200])
def test_distant_rows_are_classified_among_distant_classes(size):
    model = ff.lda(X + 1e4 * np.eye(3)[y], y)
    rows = size * np.random.default_rng(1).normal(size=(30, 3))
    expected = (rows @ np.linalg.solve(model.within, model.means.T)).argmax(axis=1)
    assert np.array_equal(model.predict(rows), expected)
    assert np.array_equal(model.predict_proba(rows), np.eye(3)[expected])
