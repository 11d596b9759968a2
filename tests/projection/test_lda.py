import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special
from sklearn.covariance import oas
from sklearn.datasets import load_digits, load_iris, load_wine

import fastfit as ff

IRIS = load_iris(return_X_y=True)


def streamed(X, y, size):
    state = ff.Scatter()
    for at in range(0, len(X), size):
        state.update(X[at : at + size], by=y[at : at + size])
    return state


# Each gives X and y to lda in another way; the fit's last member is X's.
FORMS = {
    "single": lambda X, y: (X, y),
    "batch": lambda X, y: (np.stack([X, X]), y),
    "rows": lambda X, y: (streamed(X, y, 1),),
    "merged": lambda X, y: (streamed(X[4:], y[4:], 50) + streamed(X[:4], y[:4], 3),),
}


def last(array, axes=1):
    return array.reshape(-1, *array.shape[-axes:])[-1]


def textbook(X, y, priors=None, shrinkage=0.0, ddof=1):
    """The pooled covariance, and a function for the log posteriors."""
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    means = np.array([X[y == label].mean(axis=0) for label in classes])
    cov = (X - means[codes]).T @ (X - means[codes]) / (len(X) - ddof * len(classes))
    cov = (1 - shrinkage) * cov + shrinkage * np.diag(np.diag(cov))
    gaps = X[:, None] - means
    logits = (
        np.log(counts if priors is None else priors) - np.vecdot(gaps @ linalg.pinvh(cov), gaps) / 2
    )
    return cov, special.log_softmax(logits, axis=1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options", [{}, {"priors": [0.7, 0.2, 0.1]}, {"shrinkage": 0.3, "ddof": 0}, {"shrinkage": 1}]
)
def test_matches_the_textbook(backend, form, options):
    X, y = load_wine(return_X_y=True)
    fit, (cov, logs) = ff.lda(*FORMS[form](X, y), **options), textbook(X, y, **options)
    scalings = last(fit.scalings, 2)
    assert_allclose(scalings.T @ cov @ scalings, np.eye(2), atol=1e-11)
    assert_allclose(last(fit.predict_log_proba(X), 2), logs, atol=1e-7)
    assert_allclose(last(fit.predict_proba(X), 2), np.exp(logs), atol=1e-8)
    assert_array_equal(last(fit.predict(X)), logs.argmax(axis=1))
    assert_allclose(last(fit.within + fit.between, 2), np.cov(X.T) * (len(X) - 1))
    if not options:
        expected = linalg.eigvalsh(last(fit.between, 2), last(fit.within, 2))[:-3:-1]
        assert_allclose(last(fit.eigenvalues), expected)


def test_r_on_iris(backend, reference, published):
    iris, r = pd.read_csv(reference / "classic" / "iris.csv"), published["lda_iris"]
    X, y = iris.iloc[:, :4], iris["Species"]
    fit = ff.lda(X, y)
    assert_allclose(fit.means, r["means"])
    assert_allclose(fit.scalings * [-1, 1], r["scaling"], atol=5e-8)
    assert_allclose(fit.explained_variance_ratio, r["proportion_of_trace"], atol=5e-5)
    assert_allclose(fit.transform(X[:3]) * [-1, 1], r["scores_head"], atol=5e-7)
    wrong = np.flatnonzero(fit.predict(X.iloc[:, ::-1]) != y) + 1
    assert wrong.tolist() == r["misclassified_rows_1based"]


def test_two_classes_give_fishers_direction():
    fit = ff.lda(IRIS[0][50:], IRIS[1][50:])
    fisher = np.linalg.solve(fit.within, fit.means[0] - fit.means[1])
    assert_allclose(fit.scalings[:, 0] / linalg.norm(fit.scalings), fisher / linalg.norm(fisher))


def test_fewer_components_predict_the_same():
    one, both = ff.lda(*IRIS, 1), ff.lda(*IRIS)
    assert_allclose(one.transform(IRIS[0]), both.transform(IRIS[0])[:, :1])
    assert_array_equal(one.explained_variance_ratio, both.explained_variance_ratio[:1])
    assert_array_equal(one.predict_proba(IRIS[0]), both.predict_proba(IRIS[0]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shrinkage", [None, 0.1, "oas"])
def test_a_feature_that_is_constant_within_classes(backend, form, shrinkage):
    X, y = np.array([[0, 1], [0, 2], [0, 4], [1, 1], [1, 3], [1, 4]]), np.repeat([0, 1], 3)
    for data in (X, X @ [[1, 0], [1, 1]] if shrinkage is None else X * 1e-170, X[:, :1]):
        assert_array_equal(
            last(ff.lda(*FORMS[form](data, y), shrinkage=shrinkage).predict(data)), y
        )


def test_a_separating_feature_leaves_the_other_classes_their_odds(backend):
    X, y = IRIS
    marked = np.column_stack([X, y == 0])
    found, plain = ff.lda(marked, y).predict_proba(marked), ff.lda(X, y).predict_proba(X)
    assert_allclose(found, plain, atol=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_a_class_of_one_row(backend, form):
    X, y = np.array([[0, 0], [1, 2], [2, 1], [4, 4], [5, 6], [6, 4], [9, 0]]), np.arange(7) // 3
    ratios = last(ff.lda(*FORMS[form](X, y)).explained_variance_ratio)
    assert_allclose(ratios, [0.70781632859016708, 0.29218367140983292], rtol=1e-13)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shrinkage", [None, "oas"])
def test_offsets_and_units_do_not_matter(backend, form, shrinkage):
    X, y = np.round(IRIS[0][::3] * 10).astype(np.int64), IRIS[1][::3]
    plain = ff.lda(X, y, shrinkage=shrinkage)
    for data in (X + 1e12, X + 2**62, (X + 1e4).astype("f4"), X * [1e160, 1e-170, 1, 1e9]):
        fit = ff.lda(*FORMS[form](data, y), shrinkage=shrinkage)
        assert_allclose(last(fit.transform(data), 2), plain.transform(X), atol=1e-10)
        assert_allclose(last(fit.predict_proba(data), 2), plain.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("form", FORMS)
def test_collinear_columns(backend, form):
    X, y = np.round(IRIS[0] * 10), IRIS[1]
    exact = np.column_stack([X, X[:, 0] - X[:, 1], np.full(150, 0.1)])
    nearly = np.column_stack([X[:, :3], X[:, 0] + X[:, 3] * 2.0**-30])
    for data, rtol in ((exact, 1e-11), (nearly, 1e-5)):
        fit = ff.lda(*FORMS[form](data, y))
        assert_allclose(last(fit.eigenvalues), ff.lda(X, y).eigenvalues, rtol=rtol)
        assert_array_equal(last(fit.predict(data)), ff.lda(X, y).predict(X))


def test_digits_with_classes_that_come_late(backend):
    X, y = load_digits(return_X_y=True)
    order = np.argsort(-y, kind="stable")
    whole, stream = ff.lda(X, y), ff.lda(streamed(X[order], y[order], 100))
    assert_allclose(whole.predict_proba(X), np.exp(textbook(X, y)[1]), atol=1e-8)
    assert_allclose(stream.scalings, whole.scalings, atol=1e-9)
    assert_array_equal(whole.scalings[X.std(axis=0) == 0], 0)


def test_oas_is_that_of_the_correlations_within_classes():
    X, y = load_wine(return_X_y=True)
    fit = ff.lda(X, y, shrinkage="oas")
    rest = X - fit.means[y]
    root = np.linalg.cholesky(np.corrcoef(rest.T)).T
    rows = np.vstack([root, np.zeros((len(X) - 3 - 13, 13))])  # a row per degree of freedom
    assert_allclose(fit.shrinkage, oas(rows, assume_centered=True)[1])


@pytest.mark.parametrize("shrinkage", [None, 0.2, "oas"])
def test_wide_data_equal_their_stream(backend, shrinkage):
    rng = np.random.default_rng(0)
    y = np.arange(21) % 3
    X, new = rng.normal(size=(21, 60)) + y[:, None], rng.normal(size=(5, 60))
    wide, stream = (ff.lda(*data, shrinkage=shrinkage) for data in ((X, y), (streamed(X, y, 4),)))
    for name in ("means", "within", "eigenvalues", "shrinkage"):
        assert_allclose(getattr(wide, name), getattr(stream, name), rtol=1e-7)
    assert_allclose(wide.transform(new), stream.transform(new), rtol=1e-6)
    if shrinkage == 0.2:
        assert_allclose(wide.predict_log_proba(X), textbook(X, y, shrinkage=0.2)[1], atol=1e-7)


def test_very_wide_data_need_no_square_matrix():
    y = np.arange(12) % 3
    X = np.random.default_rng(1).normal(size=(12, 200_000)) + y[:, None]
    fit = ff.lda(X, y, shrinkage="oas")
    assert_array_equal(fit.predict(X), y)
    assert "within" not in fit.to_dict()
    with pytest.raises(ValueError, match="GB"):
        _ = fit.within


@pytest.mark.parametrize(
    "labels", [["b", "c", "a"], [2.5, -1, 1e9], np.array([3, 2, 1], "M8[D]"), [True, False, True]]
)
def test_any_labels(labels):
    X, y = IRIS[0], np.asarray(labels)[IRIS[1]]
    fit = ff.lda(X, y)
    assert_array_equal(fit.classes, np.unique(y))
    assert_array_equal(fit.predict(X), fit.classes[textbook(X, y)[1].argmax(axis=1)])


def test_many_classes_over_several_tasks(backend):
    rng = np.random.default_rng(2)
    y = np.sort(rng.integers(700, size=100_000))[::-1]
    X = rng.normal(size=(100_000, 3)) + rng.normal(size=(700, 3))[y]
    means = pd.DataFrame(X).groupby(y).mean().to_numpy()
    fit = ff.lda(X, y)
    assert_allclose(fit.means, means, atol=1e-13)
    assert_allclose(fit.within, (X - means[y]).T @ (X - means[y]), atol=1e-8)


@pytest.mark.parametrize("p", [4, 40])
def test_frequencies_and_omitted_rows(backend, p):
    X, y, counts = (
        np.random.default_rng(3).normal(size=(24, p)),
        np.arange(24) % 4,
        np.arange(24) % 3,
    )
    counts[y == 3] = 0
    holed = np.where(counts[:, None] == 0, np.nan, X)
    for options, repeats in (
        ({"frequencies": counts}, counts),
        ({"nan_policy": "omit"}, np.sign(counts)),
    ):
        fit = ff.lda(holed, y, shrinkage=0.1, **options)
        expected = ff.lda(np.repeat(X, repeats, axis=0), np.repeat(y, repeats), shrinkage=0.1)
        assert_allclose(fit.predict_proba(X), expected.predict_proba(X), atol=1e-12)
    assert_array_equal(fit.predict(holed).mask, counts == 0)


@pytest.mark.parametrize("p", [3, 40])
@pytest.mark.parametrize("shrinkage", [None, "oas"])
def test_a_degenerate_member_spares_the_others(backend, p, shrinkage):
    X, y = np.random.default_rng(4).normal(size=(6, 15, p)), np.arange(15) % 3
    counts = np.ones((6, 15))
    X[0], X[1, 2, 1], counts[2], counts[3, 3:], counts[4] = 0.1, np.nan, y == 0, 0, y < 2
    fit = ff.lda(X, y, frequencies=counts, nan_policy="propagate", shrinkage=shrinkage)
    assert np.isnan(fit.scalings[:4]).all()
    assert fit.predict(X).mask.all(axis=1).tolist() == [True] * 4 + [False] * 2
    assert_allclose(fit.scalings[5], ff.lda(X[5], y, shrinkage=shrinkage).scalings, rtol=1e-6)
    two = ff.lda(X[4, y < 2], y[y < 2], shrinkage=shrinkage)
    assert_allclose(fit.predict_proba(X)[4, y < 2, :2], two.predict_proba(X[4, y < 2]), atol=1e-9)


def test_a_model_per_time_point(backend):
    y = np.arange(40) % 3
    X = np.moveaxis(np.random.default_rng(5).normal(size=(40, 6, 3000)), -1, 0)
    fit = ff.lda(X, y)
    for time in (0, 1777, 2999):
        assert_allclose(fit.predict_log_proba(X)[time], textbook(X[time], y)[1], atol=1e-11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: ff.lda(X[:50], y[:50]), "only one class, 0"),
        (lambda X, y: ff.lda(X[:0], y[:0]), "no class"),
        (lambda X, y: ff.lda(X[::50], y[::50]), "3 rows in 3 classes"),
        (lambda X, y: ff.lda(X[::50], y[::50], ddof=0), "3 rows in 3 classes"),
        (lambda X, y: ff.lda(streamed(X[::50], y[::50], 1)), "3 rows in 3 classes"),
        (lambda X, y: ff.lda(X * 0, y), "constant"),
        (lambda X, y: ff.lda(X, y, 3), "at most 2"),
        (lambda X, y: ff.lda(X, y[1:]), "y must hold one label for each of 150"),
        (lambda X, y: ff.lda(X), "needs y"),
        (lambda X, y: ff.lda(ff.Scatter().update(X)), "by="),
        (lambda X, y: ff.lda(np.where(X == 7.9, np.nan, X), y), r"NaN \(row 131, column 0\)"),
        (lambda X, y: ff.lda(X, y).predict([[np.nan] * 4]), "NaN"),
        (lambda X, y: ff.lda(X, y, priors=[0.5, 0.5]), "each of the 3"),
        (lambda X, y: ff.lda(X, y, priors=[0.5, 0.5, 0.5]), "add up to 1"),
        (lambda X, y: ff.lda(X, y, shrinkage=1.5), "from 0 to 1"),
        (lambda X, y: ff.lda(X, y, shrinkage="auto"), "'oas'"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*IRIS)


def test_nan_does_not_hide_that_every_class_has_one_row(backend):
    with pytest.raises(ValueError, match="more rows than classes"):
        ff.lda(np.full((2, 40), np.nan), [0, 1], ddof=0, nan_policy="propagate")
