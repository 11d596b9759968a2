import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import covariance, decomposition, discriminant_analysis
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, estimator_html_repr

from fastfit.sklearn import PCA, LinearDiscriminantAnalysis


@estimator_checks.parametrize_with_checks([PCA(), LinearDiscriminantAnalysis()])
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [PCA, LinearDiscriminantAnalysis])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_names_and_frames(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("whiten", [False, True])
def test_pca_has_scikit_learns_values(backend, whiten):
    X = load_iris().data
    ours, theirs = PCA(2, whiten=whiten).fit(X), decomposition.PCA(2, whiten=whiten).fit(X)
    for name in vars(theirs):
        if name.endswith("_"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-10, err_msg=name)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    model = decomposition.PCA(2).fit(X)  # whitening is no part of the model
    assert_allclose(ours.get_precision(), model.get_precision())
    assert_allclose(ours.score_samples(X), model.score_samples(X))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_lda_has_the_probabilities_of_the_eigen_solver(backend, load):
    X, y = load(return_X_y=True)
    ours = LinearDiscriminantAnalysis().fit(X, y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(solver="eigen").fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    for name in ("means_", "priors_", "covariance_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, err_msg=name)
    linear = X @ ours.coef_.T + ours.intercept_
    assert_allclose(ours.decision_function(X), linear.squeeze(), atol=1e-9)


def test_partial_fit_is_exact_from_single_rows_and_after_fit(backend):
    X, y = load_iris(return_X_y=True)
    for kind in (PCA, LinearDiscriminantAnalysis):
        streamed = kind(2)
        for row in range(150):
            streamed = pickle.loads(pickle.dumps(streamed.partial_fit(X[[row]], y[[row]])))
        resumed = kind(2).fit(X[:110], y[:110]).partial_fit(X[110:], y[110:])
        for model in (streamed, resumed):
            assert_allclose(model.transform(X), kind(2).fit_transform(X, y), atol=1e-10)


@pytest.mark.parametrize("k", [2, 5])
def test_collinear_columns_resume_exactly(backend, k):
    X = np.round(load_iris().data * 10)
    X = np.column_stack([X, X[:, 0] + X[:, 1] ** 2 * 2.0**-36, X[:, 2] - X[:, 3]])
    resumed = PCA(k).fit(X[:100]).partial_fit(X[100:])
    expected = decomposition.PCA(k, svd_solver="full").fit(X).explained_variance_
    assert_allclose(resumed.explained_variance_, expected, rtol=1e-12 if k == 2 else 1e-5)


def test_named_classes_are_kept_and_enforced():
    X, y = load_iris(return_X_y=True)
    model = LinearDiscriminantAnalysis().partial_fit(X[:100], y[:100], classes=[0, 1, 2])
    before = model.predict_proba(X)
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_allclose(
        before[:, :2], LinearDiscriminantAnalysis().fit(X[:100], y[:100]).predict_proba(X)
    )
    with pytest.raises(ValueError, match=r"labels \[7\]"):
        model.partial_fit(X[:1], [7])
    assert_array_equal(model.predict_proba(X), before)


def test_wide_data_fit_without_a_state_or_a_copy():
    X = np.random.default_rng(0).normal(size=(20, 50_000))
    model = PCA(2).fit(X)
    assert len(pickle.dumps(model)) < X.nbytes / 3
    with pytest.raises(ValueError, match="start with partial_fit"):
        model.partial_fit(X)


def test_a_failed_fit_leaves_no_stale_model():
    model = PCA().fit(load_iris().data)
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[1.0, np.nan], [2, 3]])
    with pytest.raises(NotFittedError):
        model.transform([[1.0, 2]])


def test_pipeline_and_grid_search():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(PCA(standardize=True), LinearDiscriminantAnalysis())
    grid = {"pca__n_components": [2, 0.9], "lineardiscriminantanalysis__shrinkage": [None, "oas"]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.95
    assert isinstance(search.transform(X), pd.DataFrame)


@pytest.mark.parametrize("kind", [PCA, LinearDiscriminantAnalysis])
def test_a_long_frame_in_pieces(kind):
    y = np.arange(150_000) % 3
    X = np.random.default_rng(0).normal(size=(150_000, 30)) + np.eye(3, 30)[y]
    frame, weights = pl.concat(map(pl.DataFrame, np.split(X, 2)), rechunk=False), 1 + y % 2
    models = kind(1).fit(frame, y, weights), kind(1).partial_fit(frame, y, sample_weight=weights)
    expected = kind(1).fit(X, y, weights).transform(X[:9])
    for model in models:
        assert list(model.feature_names_in_) == frame.columns
        np.testing.assert_allclose(model.transform(frame[:9]), expected, atol=1e-10)


PEERS = {
    PCA: decomposition.PCA,
    LinearDiscriminantAnalysis: discriminant_analysis.LinearDiscriminantAnalysis,
}


@pytest.mark.parametrize("kind", PEERS)
def test_every_option_and_method_of_scikit_learn_is_there(kind):
    assert PEERS[kind]().get_params().items() <= kind().get_params().items()
    methods = inspect.getmembers(PEERS[kind], inspect.isfunction)
    assert [name for name, _ in methods if name[0] != "_" and not hasattr(kind, name)] == []


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
def test_every_solver_of_pca_gives_the_exact_components(solver):
    X, options = load_iris().data, {"svd_solver": solver, "random_state": 0, "iterated_power": 9}
    expected = decomposition.PCA(2, **options).fit(X).components_
    assert_allclose(PCA(2, copy=False, **options).fit(X).components_, expected, atol=1e-10)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lsqr", "shrinkage": "auto"},
        {"solver": "eigen", "shrinkage": "auto", "priors": [0.6, 0.3, 0.1]},
        {"solver": "lsqr", "shrinkage": 0.3},
        {"solver": "eigen", "covariance_estimator": covariance.OAS()},
    ],
)
def test_lda_shrinks_as_scikit_learn_does_under_its_options(options, wide):
    X, y = load_wine(return_X_y=True)
    if wide:
        X, y = np.tile(X[::9], 4) + np.random.default_rng(0).normal(size=(20, 52)), y[::9]
    ours, theirs = (kind(**options).fit(X, y) for kind in list(PEERS.items())[1])
    assert_allclose(ours.covariance_, theirs.covariance_, rtol=1e-10)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("priors", [None, [0.6, 0.3, 0.1]])
@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
def test_lda_has_each_solvers_boundaries(solver, priors):
    X, y = load_wine(return_X_y=True)
    options = {"solver": solver, "priors": priors, "store_covariance": True}
    ours, theirs = (kind(**options).fit(X, y) for kind in list(PEERS.items())[1])
    # Older versions of the solver "svd" divide by n - K.
    slack = 3 / 175 if solver == "svd" else 0
    found, expected = (np.diff(model.decision_function(X)) for model in (ours, theirs))
    assert_allclose(found, expected, rtol=slack + 1e-8, atol=2 * slack)


def test_auto_needs_no_solver_and_priors_may_have_names():
    X, y = load_wine(return_X_y=True)
    ours = LinearDiscriminantAnalysis(shrinkage="auto", priors=pd.Series({2: 0.1, 0: 0.6, 1: 0.3}))
    theirs = PEERS[LinearDiscriminantAnalysis]("lsqr", "auto", [0.6, 0.3, 0.1])
    assert_allclose(ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=1e-8)


def test_options_that_cannot_be_honoured_are_refused():
    X, y = load_iris(return_X_y=True)
    auto = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    for message, mistake in {
        "n_components must be": lambda: PCA("mle").fit(X),
        "give n_components": lambda: PCA(svd_solver="arpack").fit(X),
        "svd_solver must be": lambda: PCA(svd_solver="exact").partial_fit(X),
        "solver must be": lambda: LinearDiscriminantAnalysis(solver="qr").fit(X, y),
        "would drop directions": lambda: LinearDiscriminantAnalysis(tol=0.1).fit(X, y),
        "partial_fit cannot.*'oas'": lambda: auto.partial_fit(X, y),
        "sample_weight and masks": lambda: auto.fit(X, y, sample_weight=y + 1),
        "masks cannot": lambda: auto.fit(np.ma.masked_greater(X, 7), y),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mistake()


@pytest.mark.parametrize("kind", PEERS)
def test_one_weight_for_all_rows(kind):
    X, y = load_iris(return_X_y=True)
    expected = kind(2).fit(np.tile(X, (2, 1)), np.tile(y, 2)).transform(X)
    for method in (kind(2).fit, kind(2).partial_fit):
        assert_allclose(method(X, y, sample_weight=2).transform(X), expected, atol=1e-10)


@pytest.mark.parametrize("kind", PEERS)
def test_an_estimator_with_too_few_rows_can_be_shown(kind):
    X, y = load_iris(return_X_y=True)
    model = kind(1).partial_fit(X[:1], y[:1])
    assert kind.__name__ in estimator_html_repr(model)
    assert not hasattr(model, "explained_variance_ratio_")
    with pytest.raises(NotFittedError, match="needs"):
        model.transform(X)
    assert model.partial_fit(X[1:], y[1:]).transform(X).shape == (150, 1)


@pytest.mark.parametrize("kind", PEERS)
def test_rows_go_by_position_whatever_their_index(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    y, weights = y[::-1], (1 + y)[::-1]
    expected = kind(2).fit(X, y.to_numpy(), weights.to_numpy()).transform(X)
    for method in (kind(2).fit, kind(2).partial_fit):
        assert_array_equal(
            method(X, y, sample_weight=weights).transform(X).round(9), expected.round(9)
        )


def test_more_components_later_are_right_or_refused():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    A, B = rng.normal(size=(2, 200, 4)) * [1, 0.5, 1e-9, 1e-10] @ rotation

    def exact(*parts):
        return decomposition.PCA(svd_solver="full").fit(np.vstack(parts)).explained_variance_

    model = PCA(2).fit(A).partial_fit(B)
    for options in {"n_components": 4}, {"n_components": None}, {"standardize": True}:
        with pytest.raises(ValueError, match="fit again, or start with partial_fit"):
            model.set_params(**{"n_components": 2} | options).partial_fit(B)
    model.set_params(n_components=1, standardize=False).partial_fit(A)
    assert_allclose(model.explained_variance_, exact(A, B, A)[:1])
    streamed = PCA(2).partial_fit(A).set_params(n_components=4).partial_fit(B)
    assert_allclose(streamed.explained_variance_, exact(A, B), rtol=1e-5)
    A, B = rng.normal(size=(2, 200, 4)) * [1, 0.5, 1e-9, 1e-10]  # only in different units
    model = model.fit(A).set_params(n_components=4).partial_fit(B)
    assert_allclose(model.explained_variance_, exact(A, B), rtol=1e-5)
