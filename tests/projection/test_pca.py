import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits

import fastfit as ff

B = np.array([(i % 5, 3 * i % 7) for i in range(20)])
VARIANCES = [4.4416689792641307, 2.0293836523148167]


def streamed(X, size):
    state = ff.Scatter()
    for at in range(0, len(X), size):
        state.update(X[at : at + size])
    return state


def padded(X):
    """Wide, by columns of zeros."""
    return np.hstack([X, np.zeros((len(X), len(X) + 40), X.dtype)])


def grouped(X):
    return ff.Scatter().update(np.vstack([X, X[::-1]]), by=np.repeat([0, 1], len(X)))


# Each gives the rows of X to pca in another way; the fit's last member is X's.
FORMS = {
    "single": lambda X: X,
    "batch": lambda X: np.stack([X[::-1]] * 8 + [X]),
    "rows": lambda X: streamed(X, 1),
    "merged": lambda X: streamed(X[11:], 4) + streamed(X[:11], 200),
    "groups": grouped,
    "wide": padded,
}


def last(array, axes=1):
    return array.reshape(-1, *array.shape[-axes:])[-1]


def by_svd(X):
    _, lengths, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return lengths**2 / (len(X) - 1), axes


def precise_variances(X):
    with mpmath.workdps(120):
        rows = mpmath.matrix(X.tolist())
        rows -= mpmath.ones(len(X)) * rows / len(X)
        values = mpmath.eigsy(rows.T * rows if X.shape[1] < len(X) else rows * rows.T, True)
        return np.array([float(value / (len(X) - 1)) for value in values][::-1])


@pytest.mark.parametrize(
    "shape", [(2, 1), (3, 5), (50, 6), (50, 7), (300, 33), (400, 230), (20, 300), (750, 700)]
)
def test_matches_a_full_svd(backend, shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 3, shape[1])
    (variances, axes), rank = by_svd(X), min(shape[0] - 1, shape[1])
    for k in (1, None):
        fit = ff.pca(X, k)
        components, some = fit.components, min(k or rank, rank)
        assert components.shape == (k or min(shape), shape[1])
        assert_allclose(fit.explained_variance, variances[:k], rtol=1e-9, atol=1e-20)
        assert_allclose(fit.explained_variance_ratio, variances[:k] / variances.sum(), atol=1e-13)
        assert_allclose(np.abs(np.vecdot(components[:some], axes[:some])), 1)
        assert_allclose(components @ components.T, np.eye(len(components)), atol=1e-12)
        assert (components.max(axis=1) >= -components.min(axis=1)).all()
        assert_allclose(fit.transform(X), (X - X.mean(axis=0)) @ components.T, atol=1e-11)
    assert_allclose(fit.inverse_transform(fit.transform(X)), X, atol=1e-11)


@pytest.mark.parametrize("form", FORMS)
def test_at_an_offset(backend, form):
    for X in (B + 1e9, (B + 1e4).astype(np.float32), B + 2**62 + 1, (B + 30000).astype(np.int16)):
        fit = ff.pca(FORMS[form](X), 2)
        assert_allclose(last(fit.explained_variance), VARIANCES, rtol=1e-13)
        scores = last(fit.transform(padded(X) if form == "wide" else X), 2)
        assert_allclose(scores, ff.pca(B).transform(B), atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_small_component(backend, form):
    X = np.column_stack([B[:, 0], B[:, 0] + B[:, 1] * 2.0**-30])
    small = last(ff.pca(FORMS[form](X), 2).explained_variance)[1]
    assert_allclose(small, 1.8568388782161533e-18, rtol=1e-5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_squares_out_of_range(backend, form, scale):
    for options in ({}, {"standardize": True}):
        fit, plain = (ff.pca(X, 2, whiten=True, **options) for X in (FORMS[form](B * scale), B))
        assert_allclose(last(fit.explained_variance_ratio), plain.explained_variance_ratio)
        scores = fit.transform((padded(B) if form == "wide" else B) * scale)
        assert_allclose(last(scores, 2), plain.transform(B), atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("p", "orders"), [(4, 15), (12, 12), (4, 25)])
def test_columns_in_very_different_units(backend, form, p, orders):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(20, p)) * rng.permutation(np.logspace(-orders, orders, p))
    found = last(ff.pca(FORMS[form](X), p).explained_variance)
    assert_allclose(found, precise_variances(X), rtol=1e-8)


def test_units_of_many_columns_and_of_wide_data(backend):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(50, 34)) * rng.permutation(np.logspace(-10, 10, 34))
    assert_allclose(ff.pca(X).explained_variance, precise_variances(X), rtol=1e-8)
    X = rng.normal(size=(8, 100))
    X[:, 50] *= 1e15
    fit = ff.pca(X, 7)
    assert_allclose(fit.explained_variance, precise_variances(X)[:7], rtol=1e-8)
    assert_allclose(fit.transform(X).var(axis=0, ddof=1), fit.explained_variance, rtol=1e-8)
    extreme = ff.pca(B * [1e150, 1e-150]).explained_variance
    assert_allclose(extreme / [1e282, 1e-300], ff.pca(B * [1e9, 1]).explained_variance)


def test_the_ends_of_float64_and_long_doubles(backend):
    for X in (B * 2.0**1021, B * 5e-324, B.astype(np.longdouble) + 1 / np.finfo(np.longdouble).eps):
        assert_allclose(ff.pca(X).explained_variance_ratio, VARIANCES / np.sum(VARIANCES))


def test_breast_cancer_keeps_all_twelve_orders(backend):
    X = load_breast_cancer().data
    for data in (X, streamed(X, 7), np.stack([X] * 4)):
        assert_allclose(last(ff.pca(data).explained_variance), by_svd(X)[0], rtol=1e-9)


def test_components_without_variance_depend_on_the_data_alone(backend):
    rng = np.random.default_rng(3)
    low = rng.integers(-9, 9, (60, 3)) @ rng.integers(-9, 9, (3, 8))
    for X in (
        load_digits().data,
        low,
        low[:5],
        np.tile(low, 6),
        np.tile(low[:20], 6),
        np.tile(low * (np.arange(8) > 0), 6),
    ):
        whole = ff.pca(X, whiten=True)
        rank = np.linalg.matrix_rank(X - X.mean(axis=0))
        assert np.count_nonzero(whole.explained_variance) == rank
        assert_array_equal(whole.transform(X)[:, rank:], 0)
        stream = ff.pca(streamed(rng.permutation(X), 13))
        assert_allclose(stream.components, whole.components, atol=1e-8)


def test_r_on_usarrests_and_iris(backend, reference, published):
    arrests = pd.read_csv(reference / "classic" / "USArrests.csv", index_col=0)
    iris = pd.read_csv(reference / "classic" / "iris.csv").iloc[:, :4]
    for name, frame in (("prcomp_USArrests_scaled", arrests), ("prcomp_iris", iris)):
        fit, r = ff.pca(frame, standardize="scale" in published[name]), published[name]
        signs = np.sign(np.vecdot(fit.components, np.transpose(r["rotation"])))
        assert_allclose(np.sqrt(fit.explained_variance), r["sdev"], atol=5e-8)
        assert_allclose(fit.explained_variance_ratio, r["proportion"], atol=5e-9)
        assert_allclose(fit.components.T * signs, r["rotation"], atol=5e-8)
        head = r.get("scores_head") or r["scores_head_negated"]
        assert_allclose(np.abs(fit.transform(frame.iloc[:3, ::-1])), np.abs(head), atol=5e-7)
    deviations = np.sqrt(ff.pca(arrests).explained_variance * 49 / 50)
    assert_allclose(deviations, published["princomp_USArrests_unscaled"]["sdev"], atol=5e-7)


@pytest.mark.parametrize("shape", [(30, 5), (6, 40), (3, 30, 5), (3, 6, 40)])
def test_standardize_and_whiten(backend, shape):
    X = np.random.default_rng(4).normal(size=shape) * np.arange(shape[-1]) + 0.1
    fit = ff.pca(X, 4, standardize=True, whiten=True)
    varying = last(X, 2)[:, 1:]
    assert_allclose(last(fit.scale), [1, *varying.std(axis=0, ddof=1)])
    assert_allclose(
        last(fit.explained_variance), np.linalg.eigvalsh(np.corrcoef(varying.T))[:-5:-1]
    )
    assert_allclose(np.cov(last(fit.transform(X), 2).T), np.eye(4), atol=1e-12)
    whole = ff.pca(X, standardize=True, whiten=True)
    assert_array_equal(whole.explained_variance[..., -1], 0)
    assert_allclose(whole.inverse_transform(whole.transform(X)), X)


def test_signs_are_fixed_when_loadings_tie(backend):
    rng = np.random.default_rng(5)
    components = ff.pca(rng.normal(size=(500, 9, 2)), standardize=True).components
    assert_allclose(components[..., 0], np.sqrt(0.5))


def test_share_of_the_variance():
    X = np.vstack([np.diag([4, 3, 2, 1]), -np.diag([4, 3, 2, 1])])
    counts = [len(ff.pca(X, share).components) for share in (0.5, 25 / 30, 0.84, 1 - 1e-15)]
    assert counts == [1, 2, 3, 4]
    assert ff.pca([X, X**3], 0.8).components.shape == (2, 2, 4)


@pytest.mark.parametrize("p", [4, 50])
def test_frequencies_masks_and_omitted_rows(backend, p):
    X, counts = np.random.default_rng(6).normal(size=(12, p)), np.arange(12) % 3
    holed = np.where(counts[:, None] == 0, np.nan, X)
    pairs = [
        (ff.pca(holed, 3, frequencies=counts), np.repeat(X, counts, axis=0)),
        (ff.pca(holed, nan_policy="omit"), X[counts > 0]),
        (ff.pca(np.ma.masked_invalid(holed)), X[counts > 0]),
    ]
    for fit, rows in pairs:
        expected = ff.pca(rows, len(fit.components))
        for name in ("n", "mean", "components", "explained_variance"):
            assert_allclose(getattr(fit, name), getattr(expected, name), atol=1e-12)
    assert_array_equal(np.isnan(pairs[1][0].transform(holed)[:, 0]), counts == 0)
    assert len(ff.pca(X, frequencies=np.full(12, 0.25)).components) == min(12, p)


@pytest.mark.parametrize("shape", [(9, 3), (40, 30), (5, 40)])
def test_a_degenerate_member_spares_the_others(backend, shape):
    X = np.random.default_rng(7).normal(size=(6, *shape))
    X[0], X[1, 2, 1], X[2, 0, 0] = 0.1, np.nan, np.inf
    counts = np.ones(X.shape[:2])
    counts[3, 1:] = counts[4] = 0
    fit = ff.pca(X, 2, frequencies=counts, nan_policy="propagate")
    assert np.isnan(fit.explained_variance_ratio[:5]).all()
    assert np.isnan(fit.components[1:5]).all()
    assert_array_equal(fit.explained_variance[0], 0)
    assert_allclose(fit.transform(X)[5], ff.pca(X[5], 2).transform(X[5]), atol=1e-12)


def test_large_batches_with_any_axes(backend):
    X = np.random.default_rng(8).normal(size=(10, 3, 200, 150)).transpose(3, 2, 0, 1)[:, 1:]
    fit, centred = ff.pca(X), X - X.mean(axis=-2, keepdims=True)
    assert_allclose(fit.explained_variance, np.linalg.svd(centred)[1] ** 2 / 9, rtol=1e-9)
    assert_allclose(fit.transform(X), centred @ fit.components.mT, atol=1e-12)
    assert_allclose(fit.transform(X[0, 0, 0])[0, 0], fit.transform(X)[0, 0, 0])
    long = np.random.default_rng(8).normal(size=(2, 200_000, 2))
    assert_allclose(ff.pca(long).explained_variance[1], by_svd(long[1])[0])
    assert ff.pca(np.empty((0, 9, 3))).components.shape[0] == 0


def test_wide_data_are_not_copied(backend):
    X = np.random.default_rng(9).normal(size=(40, 100_000))
    ff.pca(X, 2)
    tracemalloc.start()
    fit = ff.pca(X, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(fit.transform(X).var(axis=0, ddof=1), fit.explained_variance)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ff.pca(B, 3), "at most 2, the number of columns, not 3"),
        (lambda: ff.pca(B.T, 3), "at most 2, the number of rows, not 3"),
        (lambda: ff.pca(streamed(B.T, 1), 3), "at most 2, the number of rows, not 3"),
        (lambda: ff.pca(B, 0), "at least 1"),
        (lambda: ff.pca(B, 1.0), "share of the variance"),
        (lambda: ff.pca(B, "mle"), "'mle'"),
        (lambda: ff.pca(B[:1]), "more than one row"),
        (lambda: ff.pca(B[:0]), "more than one row"),
        (lambda: ff.pca(ff.Scatter()), "empty"),
        (lambda: ff.pca(streamed(B, 9), frequencies=B[:, 0]), "update"),
        (lambda: ff.pca(np.where(B == 6, np.nan, B)), r"NaN \(row 2, column 1\)"),
        (lambda: ff.pca(np.where(padded(B) == 6, np.nan, 1)), r"NaN \(row 2, column 1\)"),
        (lambda: ff.pca(B).transform([[1, np.nan]]), "NaN"),
        (lambda: ff.pca(B).transform([[1, 2, 3]]), "same 2 columns"),
        (lambda: ff.pca([B, B]).transform([B, B, B]), "batch shape"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "lengths",
    [
        np.geomspace(3, 0.5, 301),
        np.geomspace(1e40, 1e10, 301),
        np.r_[9, 9, 9, np.linspace(8, 1, 298)],
        np.r_[9, 5 + 1e-9, 5, 5 - 1e-9, np.linspace(4, 1, 297)],
        np.r_[5:0:-1, np.zeros(296)],
        np.ones(301),
    ],
)
def test_a_few_components_of_many_columns(backend, lengths):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(320, 301))
    X = np.linalg.qr(rows - rows.mean(axis=0))[0] * lengths @ np.linalg.qr(rows[:301])[0]
    X = np.insert(X, [7, 7], 0.1, axis=1)
    fit, cov = ff.pca(X, 4), np.cov(X.T)
    axes, variances = fit.components, fit.explained_variance
    np.testing.assert_allclose(variances, lengths[:4] ** 2 / 319, rtol=1e-13)
    np.testing.assert_allclose(axes @ axes.T, np.eye(4), atol=1e-14)
    np.testing.assert_allclose(axes @ cov, variances[:, None] * axes, atol=1e-14 * variances[0])
