import pickle

import numpy as np
import pandas as pd
import pytest
from nist_linear import digits, read_set
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from fastfit.sklearn import PCA, LinearDiscriminantAnalysis, LinearRegression


@estimator_checks.parametrize_with_checks([LinearRegression()])
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


def test_names():
    estimator_checks.check_dataframe_column_names_consistency(
        "LinearRegression", LinearRegression()
    )


def designs():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(60, 4)) + 2
    yield "full rank", full
    yield "repeated", full[:, [0, 1, 0, 2, 1]] * [1, 1, 2, 1, -3]
    yield "dummies", np.c_[np.eye(3)[np.arange(60) % 3], full[:, 0], np.eye(4)[np.arange(60) % 4]]
    yield "constant", np.c_[full, np.full(60, 0.1), np.zeros(60)]
    yield "few rows", rng.normal(size=(6, 20))
    yield "wide", rng.normal(size=(12, 20_000)) + 1
    yield "wide, with a row twice", rng.normal(size=(9, 300))[[*range(9), 0, 1]]


@pytest.mark.parametrize("X", [pytest.param(X, id=name) for name, X in designs()])
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
@pytest.mark.parametrize("intercept", [True, False])
def test_has_scikit_learns_values(backend, X, targets, intercept):
    rng = np.random.default_rng(1)
    y = rng.normal(size=(len(X), *targets)) + 5
    for weights in None, np.r_[rng.uniform(0.5, 2, len(X) - 1), 0]:
        ours = LinearRegression(fit_intercept=intercept).fit(X, y, weights)
        theirs = linear_model.LinearRegression(fit_intercept=intercept).fit(X, y, weights)
        assert (ours.rank_, ours.coef_.shape) == (theirs.rank_, theirs.coef_.shape)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-12)
        assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-11)
        assert_allclose(ours.singular_[: ours.rank_], theirs.singular_[: ours.rank_])
        assert_allclose(ours.predict(X + 1), theirs.predict(X + 1), strict=True)


@pytest.mark.parametrize(
    "X", [pytest.param(X, id=name) for name, X in designs() if X.shape[1] < 99]
)
@pytest.mark.parametrize("size", [1, 7])
def test_partial_fit_equals_fit(backend, X, size):
    y, model = np.cos(np.arange(len(X))), LinearRegression()
    for start in range(0, len(X), size):
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(X[start : start + size], y[start : start + size]).predict(X[:1])
    whole = LinearRegression().fit(X, y)
    assert_allclose(
        np.r_[model.intercept_, model.coef_], np.r_[whole.intercept_, whole.coef_], atol=1e-12
    )
    whole = LinearRegression().fit(X[:3], y[:3]).partial_fit(X[3:], y[3:])
    assert_allclose(model.coef_, whole.coef_, atol=1e-12)


def test_units_decide_nothing_about_the_rank(backend):
    a, b, c = np.random.default_rng(2).normal(size=(3, 50))
    X = np.c_[a * 1e-20, b * 1e20, b * 1e20, c, c + 273.15]
    model = LinearRegression().fit(X, a + 2 * b + 4 * c)
    assert model.rank_ == 3
    assert_allclose(model.coef_, [1e20, 1e-20, 1e-20, 2, 2])
    model = LinearRegression().fit(np.c_[a, b, a + b].astype("f4"), 3 * a + c / 100)
    assert_allclose(model.coef_, [2, -1, 1], atol=0.01)


@pytest.mark.parametrize("scale", [1e160, 1e-170])
@pytest.mark.parametrize("shape", [(30, 3), (5, 40)])
def test_squares_out_of_range(backend, scale, shape):
    X, y = np.random.default_rng(3).normal(size=shape), np.cos(np.arange(shape[0]))
    X[:, 2] = X[:, 1]
    right = LinearRegression().fit(X, y).coef_
    assert_allclose(LinearRegression().fit(X * scale, y * scale).coef_, right)


def test_timestamps(backend):
    x, y = 1_700_000_000_000_000_000 + 100 * np.arange(5), [1, 3, 2, 5, 4]
    model = LinearRegression().fit(pd.DataFrame({"time": x}), y)
    assert model.coef_ == pytest.approx([1 / 125], rel=1e-14)
    assert_allclose(model.predict(pd.DataFrame({"time": x})), 1.4 + 0.8 * np.arange(5))


@pytest.mark.parametrize("name", ["Pontius", "Longley", "Wampler1", "Wampler5"])
def test_certified_digits(backend, reference, name):
    data = read_set(reference / "nist" / "lls", name)
    model = LinearRegression().fit(data.columns, data.y)
    assert digits(np.r_[model.intercept_, model.coef_], data.coef) >= 12


def test_pipelines_and_searches():
    X, y = load_diabetes(return_X_y=True)
    grid = {"pca__n_components": [2, 7], "linearregression__fit_intercept": [True, False]}
    ours, theirs = (
        GridSearchCV(make_pipeline(PCA(), kind()), grid, cv=3)
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for kind in (LinearRegression, linear_model.LinearRegression)
    )
    assert_allclose(ours, theirs)
    model = make_pipeline(OneHotEncoder(sparse_output=False), LinearRegression())
    assert_allclose(model.fit([["a"], ["b"], ["a"]], [1, 5, 3]).predict([["a"], ["b"]]), [2, 5])


def test_a_fit_keeps_no_rows_and_survives_a_bad_chunk():
    X, y = load_diabetes(return_X_y=True)
    model = LinearRegression().fit(X, y)
    before = model.coef_.copy()
    assert len(pickle.dumps(model)) < X.nbytes / 5
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X, y * np.nan)
    with pytest.raises(ValueError, match=r"y must have shape \(442,\)"):
        model.partial_fit(X, X)
    assert_allclose(model.coef_, before, rtol=0)


def test_scikit_learns_habits():
    X, y = load_diabetes(return_X_y=True)
    theirs = linear_model.LinearRegression(copy_X=False, n_jobs=2).fit(X.copy(), y.copy(), 2.0)
    ours = LinearRegression(**theirs.get_params()).fit(X, y, 2.0)
    assert_allclose((ours.coef_, ours.singular_), (theirs.coef_, theirs.singular_))
    assert "LinearRegression" in LinearRegression().partial_fit(X[:1], y[:1])._repr_html_()
    frame, target = pd.DataFrame(X), pd.Series(y, index=np.arange(len(y))[::-1])
    assert_allclose(LinearRegression().fit(frame, target, target * 0 + 1).coef_, theirs.coef_)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(50, 6), (30, 40)])
def test_positive(shape, intercept):
    rng = np.random.default_rng(4)
    X, y, weights = rng.normal(size=shape) + 1, rng.normal(size=(shape[0], 2)), rng.random(shape[0])
    ours, theirs = (
        kind(positive=True, fit_intercept=intercept).fit(X, y, weights)
        for kind in (LinearRegression, linear_model.LinearRegression)
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-9)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


def test_masked_weights_and_labels_leave_their_rows_out():
    X, y, hidden = np.arange(6.0)[:, None], np.array([1, 3, 2, 5, 4, 99]), np.arange(6) == 5
    weights = np.ma.array(np.ones(6), mask=hidden)
    assert_allclose(LinearRegression().fit(X, y, sample_weight=weights).coef_, [0.8])
    labels = np.ma.array([0, 0, 1, 1, 1, -999], mask=hidden)
    model = LinearDiscriminantAnalysis().fit(X, labels)
    assert model.classes_.tolist() == [0, 1]
    assert_allclose(model.means_, [[0.5], [3]])
