"""Values and frequencies at the edges of what PCA, LDA and their state can hold."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import fastfit as ff
from fastfit.sklearn import LinearDiscriminantAnalysis
from fastfit.states import scatter_matrices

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
    monkeypatch.setattr(scatter_matrices, "available_bytes", lambda: 5e7)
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


def exact_lda(rows, labels, new):
    """Log posteriors, eigenvalues and the absolute scores of new rows, from 700 digits."""
    with mpmath.workdps(700):
        rows, new = (np.vectorize(mpmath.mpf)(a.astype(object)) for a in (rows, new))
        counts = np.bincount(labels)
        means = np.array([rows[labels == c].sum(axis=0) / int(n) for c, n in enumerate(counts)])
        rest, centre = rows - means[labels], rows.sum(axis=0) / len(rows)
        lower = mpmath.cholesky(mpmath.matrix(rest.T @ rest / (len(rows) - len(counts))))
        white = np.array((lower**-1).T.tolist())
        logits = np.log(counts) - (((new[:, None] - means) @ white) ** 2).sum(axis=-1) / 2
        gaps = (means - centre) @ white
        values, vectors = mpmath.eigsy(mpmath.matrix(gaps.T * counts @ gaps))
        scores = (new - centre) @ white @ np.array(vectors.tolist())[:, ::-1]
        logits -= logits.max(axis=1, keepdims=True)
        values = np.array(values.tolist())[::-1, 0] / (len(rows) - len(counts))
    return (
        special.log_softmax(logits.astype(float), axis=1),
        values.astype(float),
        scores.astype(float),
    )


@pytest.mark.parametrize(
    "fills",
    [
        {0: [1e13, None, None]},
        {3: [None, -9.97e36, None]},
        {1: [1e250, None, None]},
        {0: [1e30, 1e30, 1e30]},
        {0: [1e30, None, None], 2: [1e30, None, None]},
        {0: [None, None, 1e20], 1: [None, None, -1e60]},
    ],
)
def test_a_distant_class_leaves_the_others_all_their_columns(fills):
    labels = np.arange(48) % 4
    rows = X[:48] + 2 * np.eye(4, 3)[labels]
    for label, values in fills.items():
        for column, value in enumerate(values):
            rows[labels == label, column] = (
                rows[labels == label, column] if value is None else value
            )
    logs, values, scores = exact_lda(rows, labels, rows)
    stream = ff.Scatter().update(rows[:9], by=labels[:9]).update(rows[9:], by=labels[9:])
    for model in ff.lda(rows, labels), ff.lda(stream), ff.lda(np.stack([X[:48], rows]), labels):
        last = (-1,) * model.priors[..., 0].ndim
        assert_allclose(model.predict_proba(rows)[last], np.exp(logs), atol=1e-11)
        assert np.array_equal(model.predict(rows)[last], logs.argmax(axis=1))
        assert_allclose(model.eigenvalues[last], values, rtol=1e-11)
        errors = np.abs(np.abs(model.transform(rows)[last]) - np.abs(scores))
        assert (errors <= 1e-11 * np.abs(scores).max(axis=0)).all()


def test_a_distant_class_beside_singular_and_tiny_columns():
    whole = np.round(X * 8)
    whole[y == 0, 0] = 2.0**100
    expected = np.exp(exact_lda(whole, y, whole)[0])
    more = np.column_stack([whole, whole[:, 1] - whole[:, 2], np.full(60, 1e300)])
    for rows in more, whole * [2.0**500, 2.0**-600, 1], whole * [2.0**-700, 1, 1]:
        assert_allclose(ff.lda(rows, y).predict_proba(rows), expected, atol=1e-11)
    decisions = LinearDiscriminantAnalysis().fit(whole, y).decision_function(whole)
    assert np.array_equal(decisions.argmax(axis=1), expected.argmax(axis=1))


@pytest.mark.parametrize("columns", [3, 70])
@pytest.mark.parametrize("power", [-1030, 1017])
def test_scores_at_the_ends_of_float64(power, columns):
    whole = np.round(30 * np.random.default_rng(2).normal(size=(60, columns))).clip(-60, 60)
    whole[:, 0] += 60 * y - 60
    rows = np.ldexp(whole, power)
    for fit in [
        lambda a: ff.lda(a, y, shrinkage=0.1),
        lambda a: ff.pca(a, 3, whiten=True),
        lambda a: ff.pca(a, 3, standardize=True),
        lambda a: ff.pca(a, 3, standardize=True, whiten=True),
    ]:
        assert_allclose(fit(rows).transform(rows), fit(whole).transform(whole), atol=1e-11)


def test_what_float64_cannot_hold_is_an_error():
    with pytest.raises(ValueError, match="fill value"):
        ff.lda(np.where(y[:, None] == 0, -LARGEST, X), y)
    rows = np.array([[0, 0, 0], [LARGEST, -LARGEST, 0]])
    near, apart = ff.lda(X / 100, y), ff.lda(X / 100 + 1e9 * np.eye(3)[y], y)
    whitened = ff.pca(X / 100, whiten=True)
    for call in near.transform, near.predict, apart.predict_proba, whitened.transform:
        with pytest.raises(ValueError, match=r"so far .*\(row 1\)"):
            call(rows)


def test_errors_say_where_and_what_to_pass():
    batch = np.tile(X, (2, 3000, 1, 1))
    batch[1, 2500, 7, 2] = np.nan
    for call in ff.pca, ff.Scatter().update, ff.pca(X).transform, lambda a: ff.lda(a, y):
        with pytest.raises(ValueError, match=r"member \(1, 2500\), row 7, column 2"):
            call(batch)
    with pytest.raises(ValueError, match="empty batch"):
        ff.lda(batch[:0], y)
    with pytest.raises(ValueError, match=r"iloc\[\[i\]\]"):
        ff.pca(pd.DataFrame(X)).transform(pd.DataFrame(X).iloc[0])
