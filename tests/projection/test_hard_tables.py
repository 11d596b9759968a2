"""Tables that mislead: shuffled labels, exact numbers, gaps, and few rows or directions."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.states import scatter_refining

y = np.arange(30) % 3
WHOLE = np.random.default_rng(0).integers(0, 40, (30, 3)) + 20 * np.eye(3, dtype=int)[y]


@pytest.mark.parametrize(
    "call",
    [
        lambda X, column: ff.Scatter().update(X, weights=column),
        lambda X, column: ff.Scatter().update(X, by=column),
        lambda X, column: ff.pca(X, frequencies=column),
        lambda X, column: ff.lda(X, column),
    ],
)
def test_rows_whose_labels_disagree_are_refused(call):
    rows = {"row": np.arange(30)}
    pairs = [
        (pd.DataFrame(WHOLE), pd.Series(y + 1)),
        (xr.DataArray(WHOLE, rows, ("row", "column")), xr.DataArray(y + 1, rows, "row")),
    ]
    for X, column in pairs:
        assert np.sum(call(X, column).n) == np.sum(call(WHOLE, y + 1).n)
        with pytest.raises(ValueError, match="align"):
            call(X, column[::-1])


EXACT = {
    "decimals": lambda a: (a.astype(object) + 17 * 10**17) * Decimal(1),
    "a frame of decimals": lambda a: pd.DataFrame((a.astype(object) + 17 * 10**17) * Decimal(1)),
    "very long integers": lambda a: (a.astype(object) + 10**20).tolist(),
    "long doubles": lambda a: a.astype(np.longdouble) + 0.5 / np.finfo(np.longdouble).eps,
}


@pytest.mark.parametrize("copies", [1, 20], ids=["tall", "wide"])
@pytest.mark.parametrize("kind", EXACT)
def test_exact_numbers_keep_their_digits(backend, kind, copies):
    plain, exact = np.tile(WHOLE, copies), EXACT[kind]
    X, halves = exact(plain), (exact(plain[:11]), exact(plain[11:]))
    assert_allclose(ff.Scatter().update(halves[0]).update(halves[1]).cov(), np.cov(plain.T))
    fit = ff.pca(X, 3)
    assert_allclose(fit.explained_variance, np.linalg.eigvalsh(np.cov(plain.T))[:-4:-1])
    assert_allclose(fit.transform(X), (plain - plain.mean(axis=0)) @ fit.components.T, atol=1e-9)
    model, expected = ff.lda(X, y), ff.lda(WHOLE, y)
    assert_allclose(model.transform(X), expected.transform(WHOLE), atol=1e-9)
    assert_allclose(model.predict_proba(X), expected.predict_proba(WHOLE), atol=1e-9)
    assert_array_equal(model.predict(X), expected.predict(WHOLE))


@pytest.mark.parametrize("copies", [1, 20], ids=["tall", "wide"])
def test_infinity_does_not_spoil_a_stream_that_omits(backend, copies):
    X = np.tile(WHOLE, copies).astype(float)
    state, bad = ff.Scatter(nan_policy="omit").update(X[:20]), X[20:].copy()
    bad[4, 1] = -np.inf
    with pytest.raises(ValueError, match=r"-infinity \(row 4, column 1\)"):
        state.update(bad)
    assert_allclose(state.cov(), np.cov(X[:20].T))
    bad[4, 0] = np.nan  # an omitted row may hold anything
    assert_allclose(state.update(bad).cov(), np.cov(np.delete(X, 24, axis=0).T))


@pytest.mark.parametrize("copies", [1, 20], ids=["tall", "wide"])
def test_a_missing_label_follows_the_policy(copies):
    X, labels = np.tile(WHOLE, copies), np.where(np.arange(30) == 7, np.nan, y)
    for call in lambda: ff.lda(X, labels), lambda: ff.Scatter().update(X, by=labels):
        with pytest.raises(ValueError, match=r"row 7.*omit"):
            call()
    means = [X[labels == label].mean(axis=0) for label in range(3)]
    assert_allclose(ff.lda(X, labels, nan_policy="omit").means, means)
    assert_allclose(ff.Scatter(nan_policy="omit").update(X, by=labels).mean, means)


@pytest.mark.parametrize("copies", [1, 20], ids=["tall", "wide"])
def test_nothing_left_to_fit_names_the_columns_with_gaps(copies):
    whole = pd.DataFrame(np.tile(WHOLE, copies), dtype=float).add_prefix("c")
    X = whole.assign(c0=whole.c0.mask(y == 0), c2=whole.c2.mask(y > 0))
    state = sum(ff.Scatter(nan_policy="omit").update(X[rows]) for rows in (y == 0, y > 0))
    grouped = ff.Scatter(nan_policy="omit").update(X, by=y)
    for call in [
        lambda: ff.pca(X, nan_policy="omit"),
        lambda: ff.lda(X, y, nan_policy="omit"),
        lambda: ff.pca(state),
        lambda: ff.lda(grouped),
        grouped.ungrouped().cov,
        state.cov,
        state.corr,
    ]:
        with pytest.raises(ValueError, match=r"no row.* column 'c0', column 'c2':"):
            call()
    assert_allclose(state.update(whole).cov(), whole.cov())  # a stream may start with such a chunk


@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_stream_of_wide_data_before_and_after_it_grows_tall(backend, size, tmp_path):
    rng = np.random.default_rng(1)
    X, weights = rng.integers(-99, 99, (100, 50)) / 8, rng.random(100)
    by = rng.integers(2, size=100)
    for n in 20, 100:
        state, grouped = ff.Scatter(), ff.Scatter()
        for rows in np.split(np.arange(n), range(size, n, size)):
            state = state + ff.Scatter().update(X[rows] + 1e12, weights=weights[rows])
            grouped.update(X[rows] * 2.0**300, by=by[rows])
        state.save(tmp_path / "state.npz")
        assert_array_equal(np.tril(np.load(tmp_path / "state.npz")["matrices"], -1) * (n < 50), 0)
        expected = np.cov(X[:n].T, aweights=weights[:n], ddof=0)
        for found in state, ff.load(tmp_path / "state.npz"):
            assert_allclose(found.cov(0), expected, atol=1e-11)
        assert_allclose(grouped.corr()[1], np.corrcoef(X[:n][by[:n] == 1].T), atol=1e-13)
        assert_allclose(grouped.ungrouped().corr(), np.corrcoef(X[:n].T), atol=1e-13)


def test_a_constant_column_of_long_integers_in_wide_data(backend):
    X = np.tile(WHOLE, 20) + 2**61
    X[:, 5] = 2**61 + 3
    for n in range(2, 30):
        state = ff.Scatter().update(X[:n], weights=1 / np.arange(1, n + 1))
        assert_array_equal(state.matrix[5], 0)


def dependent(n, small):
    """Whole numbers whose last columns are combinations of others, plus so much noise."""
    rng = np.random.default_rng(2)
    X = rng.integers(-(2**30), 2**30, (n, 80))
    for j, size in enumerate(small, 1):
        X[:, -j] = X[:, j] - 3 * X[:, 0] + rng.integers(-size, size + 1, n)
    X[:, 40] = 7
    return X


@pytest.mark.parametrize("form", ["floats", "long integers", "gaps and frequencies", "state"])
def test_a_few_dependent_columns_among_many(backend, form, monkeypatch):
    """A second pass reads only their directions again."""
    passes, second = [], scatter_refining._products_with
    monkeypatch.setattr(
        scatter_refining, "_products_with", lambda *a: passes.append(1) or second(*a)
    )
    X = dependent(600, [0, 0, 30, 1000, 10**5])
    counts = np.arange(600) % 3 if form == "gaps and frequencies" else np.ones(600, int)
    fit = {
        "floats": lambda: ff.pca(X + 2.0**50),
        "long integers": lambda: ff.pca(X + 2**62),
        "gaps and frequencies": lambda: ff.pca(
            np.where(counts[:, None], X, np.nan), frequencies=counts.clip(1), nan_policy="omit"
        ),
        "state": lambda: ff.pca(ff.Scatter().update(X[:250]).update(X[250:])),
    }[form]()
    rows = np.repeat(X, counts, axis=0)
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    assert passes
    assert_allclose(fit.explained_variance[:75], lengths[:75] ** 2 / (len(rows) - 1), rtol=1e-10)
    assert_allclose(fit.explained_variance[75:77], lengths[75:77] ** 2 / (len(rows) - 1), rtol=1e-6)
    assert_array_equal(fit.explained_variance[77:], 0)
    assert_allclose(np.abs(np.vecdot(fit.components[:77], axes[:77])), 1)


@pytest.mark.parametrize("misleading", [False, True])
def test_many_dependent_columns_whatever_the_first_rows_foretell(backend, misleading):
    X = dependent(11_000, [1000] * 30)
    if misleading:
        X[1000:, -30:] = np.random.default_rng(3).integers(-(2**30), 2**30, (10_000, 30))
    lengths = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    assert_allclose(ff.pca(X).explained_variance[:79], lengths[:79] ** 2 / 10_999, rtol=1e-8)
