"""Robust errors, groups, indicators and answers at new rows, against statsmodels and fractions."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from exact_models import assert_exact, rational
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.regression.multiple.sandwich import Sandwich

pytestmark = pytest.mark.usefixtures("backend")

KINDS = ["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "cluster"]


def sample(n, p, seed=0):
    """X, y, weights and clusters, with noise that is uneven and autocorrelated."""
    rng = np.random.default_rng(seed)
    X, noise = (
        rng.normal(size=(n, p)) + np.arange(p),
        np.convolve(rng.normal(size=n), [1, 1], "same"),
    )
    y = X @ rng.normal(size=p) / 4 + 2 + noise * (1 + X[:, 0] ** 2)
    return X, y, rng.uniform(0.5, 2, n), rng.integers(0, 17, n)


def options(kind, cluster):
    return {"cov_type": kind, "cluster": cluster if kind == "cluster" else None}


def reference(X, y, kind, weights=None, cluster=None, lags=None, intercept=True):
    lags = int(4 * (len(y) / 100) ** (2 / 9)) if lags is None else lags
    more = {"HAC": {"maxlags": lags}, "cluster": {"groups": cluster}}.get(kind)
    model = sm.WLS(y, sm.add_constant(X) if intercept else X, 1.0 if weights is None else weights)
    return model.fit(cov_type=kind.replace("classical", "nonrobust"), cov_kwds=more, use_t=True)


def prediction(right, X):
    """statsmodels' bands, unlike its tests, would ignore the number of clusters."""
    bands = right.get_prediction(X, weights=1.0)
    bands.dist_args = (getattr(right, "df_resid_inference", right.df_resid),)
    return bands


def assert_agrees(fit, right, index=(), rtol=1e-9):
    p = fit.coef.shape[-1]
    expected = {
        "coef": right.params[-p:],
        "stderr": right.bse[-p:],
        "tvalue": right.tvalues[-p:],
        "pvalue": right.pvalues[-p:],
        "r2_adjusted": right.rsquared_adj,
        "n": right.nobs,
    }
    if len(right.params) > p:
        expected |= {"intercept_stderr": right.bse[0], "intercept_pvalue": right.pvalues[0]}
    if p < 16:
        expected |= {"fvalue": right.fvalue, "f_pvalue": right.f_pvalue}
    for name, value in expected.items():
        loose = 1000 if name.endswith("pvalue") else 1
        assert_allclose(
            np.asarray(getattr(fit, name))[index], value, rtol * loose, 1e-250, err_msg=name
        )
    assert_allclose(fit.cov[index], right.cov_params()[-p:, -p:], rtol, rtol * right.bse.min() ** 2)
    interval = np.stack(fit.confidence_interval(0.9), axis=-1)
    assert_allclose(interval[index], right.conf_int(0.1)[-p:], 10 * rtol)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n", "p", "weighted", "intercept"),
    [
        (40, 1, False, True),
        (333, 4, True, True),
        (333, 3, True, False),
        (700, 101, False, True),
        (300_000, 2, True, True),
    ],
)
def test_one_fit(kind, n, p, weighted, intercept):
    X, y, weights, cluster = sample(n, p)
    weights = weights if weighted else None
    fit = ff.ols(X, y, weights=weights, intercept=intercept, **options(kind, cluster))
    right = reference(X, y, kind, weights, cluster, intercept=intercept)
    assert_agrees(fit, right)
    assert_agrees(pickle.loads(pickle.dumps(fit)), right)
    new = X[:9] + 1
    bands = prediction(right, sm.add_constant(new) if intercept else new)
    for name in "mean", "observation":
        found = np.transpose(fit.predict_interval(new, 0.9, kind=name))
        assert_allclose(found, bands.conf_int(obs=name != "mean", alpha=0.1), 1e-8)
    assert_allclose(fit.predict_interval(new[0]).low, fit.predict_interval(new).low[0])
    assert_allclose(fit.residuals(X, y), right.resid, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shared", [False, True])
def test_a_batch_with_gaps_and_its_rows_down(kind, shared):
    X, y, weights, cluster = sample(150, 3)
    rng = np.random.default_rng(1)
    ys = y[:, None, None] + rng.normal(size=(150, 20, 30))
    xs = X if shared else X[:, None, None] + rng.normal(size=(150, 20, 1, 3))
    ys[:70, 3, 4], ys[::9, 5, 6], ys[:, 0, 0] = np.nan, np.nan, np.nan
    fit = ff.ols(xs, ys, axis=0, weights=weights, nan_policy="omit", **options(kind, cluster))
    residuals = fit.residuals(xs, ys)
    assert_allclose(residuals, ys - fit.predict(xs), atol=1e-12)
    assert np.isnan(
        [*fit.stderr[0, 0], fit.fvalue[0, 0], fit.predict_interval(xs).low[0, 0, 0]]
    ).all()
    for i, j in (3, 4), (5, 6), (19, 29):
        kept, own = ~np.isnan(ys[:, i, j]), X if shared else xs[:, i, 0]
        right = reference(own[kept], ys[kept, i, j], kind, weights[kept], cluster[kept])
        assert_agrees(fit, right, (i, j))
        assert_allclose(residuals[kept, i, j], right.resid, atol=1e-11)


def test_a_frame_of_series_has_its_rows_down():
    X, y, *_ = sample(30, 2)
    ys = np.c_[y, y**2, -y]
    right = ff.ols(X, ys.T)
    for frame in pd.DataFrame(ys, columns=list("abc")), pl.DataFrame(ys, schema=list("abc")):
        fit = ff.ols(X, frame)
        assert_allclose(fit.coef, right.coef, 1e-13)
        assert_allclose(fit.residuals(X, frame), right.residuals(X, ys.T).T, atol=1e-12)
        assert list(fit.to_frame()["column"]) == list("aaabbbccc")
    with pytest.raises(ValueError, match="axis=0"):
        ff.ols(X, ys)
    with pytest.raises(ValueError, match="align"):
        ff.ols(pd.DataFrame(X), pd.DataFrame(ys)[::-1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [600, 250_000])
def test_groups(kind, n):
    X, y, weights, cluster = sample(n, 3)
    by = np.random.default_rng(2).choice(
        np.array(["b", "a", "c", None]), n, p=[0.5, 0.3, 0.15, 0.05]
    )
    by[:2], y[5] = "short", np.nan
    ys = np.stack([y, y[::-1]])
    fit = ff.ols(X, ys, by=by, weights=weights, nan_policy="omit", **options(kind, cluster))
    assert fit.groups.tolist() == ["a", "b", "c", "short"]
    assert np.isnan(fit.stderr[:, 3]).all()
    residuals, (low, _) = (
        fit.residuals(X, ys, by),
        fit.predict_interval(X, by=by, kind="observation"),
    )
    assert_allclose(residuals, ys - fit.predict(X, by), atol=1e-12)
    assert np.isnan(residuals[:, pd.isna(by)]).all()
    for member, group in (0, 0), (1, 1), (1, 2):
        kept = (by == fit.groups[group]) & ~np.isnan(ys[member])
        right = reference(X[kept], ys[member, kept], kind, weights[kept], cluster[kept])
        assert_agrees(fit, right, (member, group))
        assert_allclose(residuals[member, kept], right.resid, atol=1e-10)
        bands = prediction(right, sm.add_constant(X[kept])).conf_int(obs=True)
        assert_allclose(low[member, kept], bands[:, 0], atol=1e-8)


def hard_rows():
    X, y, *_ = sample(24, 2)
    whole = np.round(X * 1000).astype(np.int64)
    return {
        "plain": (X, y, 1e-12),
        "offset": (X + 1e9, y + 1e9, 1e-12),
        "collinear": (np.c_[X[:, 0], X[:, 0] + 1e-6 * X[:, 1]] + 100, y, 1e-8),
        "tight": (X, X @ [1, 2] + 1e-6 * y, 1e-8),
        "huge": (X * [1e160, 1e-100], y * 1e120, 1e-12),
        "tiny": (X * 1e-170, y * 1e-170, 1e-12),
        "long integers": (whole + 10**18, np.round(y * 1000).astype(np.int64) + 10**18, 1e-12),
    }


def exact_errors(X, y, power=0):
    """HC0, or HC3 for the power 2, with the intercept first; and the residuals."""
    A, y = rational(np.c_[np.ones(len(y), X.dtype), X]), rational(y)
    table = np.hstack([A.T @ A, A.T])
    for j in range(len(table)):
        table[j] /= table[j, j]
        others = np.arange(len(table)) != j
        table[others] -= table[others, j : j + 1] * table[j]
    solver = table[:, len(table) :]
    residuals = y - A @ (solver @ y)
    terms = solver * residuals / (1 - (A * solver.T).sum(axis=1)) ** (power // 2)
    return np.hypot.reduce(terms.astype(float), axis=1), residuals.astype(float)


@pytest.mark.parametrize("name", hard_rows())
@pytest.mark.parametrize(("kind", "power"), [("HC0", 0), ("HC3", 2)])
def test_hard_rows_alone_in_groups_and_as_lines(name, kind, power):
    X, y, rtol = hard_rows()[name]
    errors, residuals = exact_errors(X, y, power)
    near = rtol * np.abs(residuals).max()
    fit = ff.ols(X, y, cov_type=kind)
    assert_allclose([fit.intercept_stderr, *fit.stderr], errors, rtol)
    assert_allclose(fit.residuals(X, y), residuals, 0, near)

    easy = np.arange(48).reshape(24, 2) ** 2 % 13
    xs, ys = np.stack([easy, X], 1).reshape(48, 2), np.stack([easy[::-1, 0], y], 1).ravel()
    fit = ff.ols(
        xs, ys, by=(by := np.arange(48) % 2), cov_type=kind, weights=np.full(48, 2.0**-501)
    )
    assert_allclose([fit.intercept_stderr[1], *fit.stderr[1]], errors, rtol)
    assert_allclose(fit.residuals(xs, ys, by)[1::2], residuals, 0, near)
    assert_exact(ff.ols(xs, ys, by=by), X, y, errors=rtol, index=1)

    errors, residuals = exact_errors(X[:, :1], y, power)
    line = ff.linregress(xs[:, 0], ys, by=by, cov_type=kind, weights=np.full(48, 2.0**-501))
    assert_allclose([line.intercept_stderr[1], line.stderr[1]], errors, 1e-11)
    assert_allclose(line.residuals(xs[:, 0], ys, by)[1::2], residuals, 0, 1e-11 * residuals.max())


def test_a_long_collinear_fit_keeps_its_robust_errors():
    X, y, rtol = hard_rows()["collinear"]
    fit = ff.ols(np.tile(X, (40_000, 1)), np.tile(y, 40_000), cov_type="HC0")
    assert_allclose(200 * fit.stderr, exact_errors(X, y)[0][1:], rtol)


def test_hard_groups_whose_rows_lie_in_one_chunk_of_many():
    X, y, rtol = hard_rows()["collinear"]
    more, other, *_ = sample(400_000, 2)
    by = np.r_[np.zeros(400_000, int), np.ones(24, int)]
    assert_exact(ff.ols(np.r_[more, X], np.r_[other, y], by=by), X, y, errors=rtol, index=1)


@pytest.mark.parametrize("kind", KINDS[:-1])
@pytest.mark.parametrize("intercept", [True, False])
def test_lines(kind, intercept):
    X, y, weights, _ = sample(200, 1)
    days = np.datetime64("1970-01-01", "ns") + np.cumsum(np.arange(200) % 3 + 1).astype("m8[D]")
    x, ys, lags = days.astype("M8[D]").astype(float), np.c_[y, X], 7 if kind == "HAC" else None
    ys[3, 1] = np.nan
    given = {"intercept": intercept, "cov_type": kind, "lags": lags, "nan_policy": "omit"}
    fit = ff.linregress(days, ys, weights=weights, time_unit="D", **given)
    kept = np.arange(200) != 3
    right = reference(x[kept], ys[kept, 1], kind, weights[kept], lags=7, intercept=intercept)
    found = fit.stderr[1], fit.tvalue[1], fit.pvalue[1], fit.intercept_stderr[1]
    assert_allclose(
        found, [right.bse[-1], right.tvalues[-1], right.pvalues[-1], right.bse[0] * intercept], 1e-9
    )
    assert_allclose(fit.residuals(days, ys)[kept, 1], right.resid, atol=1e-12)
    bands = right.get_prediction(sm.add_constant(x) if intercept else x[:, None], weights=1.0)
    by = np.arange(400) % 2
    grouped = ff.linregress(x.repeat(2), ys.ravel(), weights=weights.repeat(2), by=by, **given)
    for name in "mean", "observation":
        expected = bands.conf_int(obs=name != "mean").T
        assert_allclose(np.array(fit.predict_interval(days, kind=name))[..., 1], expected, 1e-8)
        own = grouped.predict_interval(x.repeat(2), kind=name, by=by)
        assert_allclose(np.array(own)[:, 1::2], expected, 1e-8)
    assert_allclose(ff.linregress(x, pl.DataFrame(ys), weights=weights, **given).stderr, fit.stderr)


def test_lines_over_several_axes():
    x, y = np.random.default_rng(0).normal(size=(2, 4, 4, 4))
    right = ff.linregress(x[:, 2].ravel(), y[:, 2].ravel(), cov_type="HC2")
    for keepdims in False, True:
        fit = ff.linregress(x, y, axis=(0, 2), keepdims=keepdims, cov_type="HC2")
        assert_allclose(fit.stderr.ravel()[2], right.stderr)
        assert_allclose(fit.residuals(x, y)[:, 2], right.residuals(x[:, 2], y[:, 2]))


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_second_pass_over_chunks(kind, grouped):
    X, y, weights, cluster = sample(500, 2)
    frame, cluster = pd.DataFrame({"u": X[:, 0], "y": y, "v": X[:, 1]}), cluster.astype(str)
    by = np.arange(500) // 7 % 3 if grouped else None
    fit = ff.ols(ff.Scatter().update(frame, weights=weights, by=by), "y")

    def updated(state, rows):
        own = {"by": by if by is None else by[rows], "weights": weights[rows]}
        own["cluster"] = options(kind, cluster[rows])["cluster"]
        return pickle.loads(pickle.dumps(state.update(frame[["v", "u"]][rows], y[rows], **own)))

    total = Sandwich(fit, kind)
    for rows in slice(0, 2), slice(2, 2), slice(2, 3), slice(3, 300), slice(300, 500):
        with pytest.raises(ValueError, match="same rows"):
            total.result()
        total = (
            updated(total, rows) if kind == "HAC" else updated(Sandwich(fit, kind), rows) + total
        )
    right = ff.ols(X, y, weights=weights, by=by, **options(kind, cluster))
    assert_allclose(total.result().cov, right.cov, 1e-10)
    assert_allclose(total.result().pvalue, right.pvalue, 1e-9)
    with pytest.raises((TypeError, ValueError), match=r"order of the rows|different"):
        total + Sandwich(fit, "HAC")


@pytest.mark.parametrize("kind", ["HC3", "HAC", "cluster"])
@pytest.mark.parametrize("grouped", [False, True])
def test_memory_does_not_grow_with_the_rows(kind, grouped):
    X, y, _, cluster = sample(3_000_000, 3)
    by = np.arange(len(y)) % 1000 if grouped else None
    ff.ols(X[:9000], y[:9000], by=by if by is None else by[:9000], **options(kind, cluster[:9000]))
    tracemalloc.start()
    with ff.use(threads=1):
        ff.ols(X, y, by=by, **options(kind, cluster))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes


LIBRARIES = [
    pd.DataFrame,
    lambda columns: pd.DataFrame(columns).astype({"place": object}),
    lambda columns: pd.DataFrame(columns).astype({"place": "category"}),
    pl.DataFrame,
    lambda columns: pl.DataFrame(columns).cast({"place": pl.Categorical}),
    pa.table,
    lambda columns: pa.table(columns | {"place": pa.array(columns["place"]).dictionary_encode()}),
]


@pytest.mark.parametrize("library", LIBRARIES)
def test_text_becomes_indicators(library):
    X, y, _, cluster = sample(90, 2)
    place = ["west", "east", "north"] * 30
    frame = library({"u": X[:, 0], "place": place, "v": X[:, 1]})
    dummies = np.c_[X[:, 0], np.array(place)[:, None] == ["north", "west"], X[:, 1]]
    right = reference(dummies, y, "cluster", cluster=cluster)
    fit = ff.ols(frame, y, cov_type="cluster", cluster=cluster)
    assert fit.columns == ("u", "place[north]", "place[west]", "v")
    assert_agrees(fit, right)
    assert_allclose(ff.ols(frame, [y, -y]).coef, [fit.coef, -fit.coef])
    new = library({"place": place[:1], "v": X[:1, 1], "u": X[:1, 0]})
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(new), right.fittedvalues[:1])
    assert_allclose(fit.residuals(frame, y), right.resid, atol=1e-12)
    with pytest.raises(ValueError, match=r"'place' of X has the level 'south' \(row 1\)"):
        fit.predict(library({"u": [1, 2], "place": ["east", "south"], "v": [1, 2]}))

    # A gap, and a first level whose only row is dropped.
    frame = library(
        {"u": np.r_[X[:, 0], 1, np.nan], "place": [*place, None, "a"], "v": np.r_[X[:, 1], 1, 1]}
    )
    assert_allclose(ff.ols(frame, np.r_[y, 0, 0], nan_policy="omit").coef, fit.coef)
    with pytest.raises(ValueError, match="contains NaN"):
        ff.ols(frame, np.r_[y, 0, 0])


def test_a_declared_order_of_levels_counts():
    size, order = ["small", "large", "medium"] * 2, ["tiny", "small", "medium", "large"]
    frames = (
        pd.DataFrame({"size": pd.Categorical(size, order)}),
        pl.DataFrame({"size": size}).cast(pl.Enum(order)),
    )
    for frame in frames:
        fit = ff.ols(frame, [1, 7, 3, 2, 8, 4])
        assert fit.columns == ("size[medium]", "size[large]")
        assert_allclose(fit.coef, [2, 6])
    years = pd.DataFrame({"year": pd.Categorical([2001, 2000, 2001, 2000])})
    assert ff.ols(years, [1, 2, 3, 4]).columns == ("year[2001]",)
    with pytest.raises(ValueError, match="'kind' of X has only one level"):
        ff.ols(pd.DataFrame({"kind": ["a"] * 4, "x": range(4)}), range(4))


def test_a_long_frame_of_only_text():
    level, noise = np.arange(600_000) % 4, np.arange(600_000) // 4 % 2 - 0.5
    fit = ff.ols(pl.DataFrame({"k": np.array(list("abcd"))[level]}), 3 * level + 1e-6 * noise)
    assert_allclose(fit.coef, [3, 6, 9], 1e-14)


def test_one_fit_prints_as_a_table_and_any_as_a_frame():
    X, y, _, cluster = sample(60, 2)
    fit = ff.ols(pl.DataFrame(X, schema=["age", "pay"]), y, cov_type="cluster", cluster=cluster % 5)
    right = reference(X, y, "cluster", cluster=cluster % 5)
    title, header, *rows, _, test = str(fit).splitlines()
    assert title == "OLSFit: n 60, cluster errors, 5 clusters"
    assert header.split() == ["coef", "stderr", "tvalue", "pvalue", "[0.025", "0.975]"]
    assert [row.split()[0] for row in rows] == ["intercept", "age", "pay"]
    table = np.c_[right.params, right.bse, right.tvalues, right.pvalues, right.conf_int()]
    assert_allclose(np.array([row.split()[1:] for row in rows], float), table, 5e-3)
    assert "F(2, 4)" in test
    assert_allclose(fit.to_frame().select("coef", "stderr", "tvalue", "pvalue"), table[:, :4])
    assert "x^2" in str(ff.polyreg(X[:, 0], y, 2))
    assert "nan" in str(ff.polyreg(X[:, 0], y, 0))
    grouped = ff.ols(X, y, by=pd.DataFrame({"a": cluster % 2, "b": cluster > 8}))
    frame = grouped.to_frame()
    assert list(frame.columns[:4]) == ["a", "b", "term", "coef"]
    assert_array_equal(frame[frame.term == "x1"].coef, grouped.coef[:, 1])


def test_a_mean_with_newey_west_errors():
    _, y, *_ = sample(120, 1)
    fit = ff.ols(np.ones((120, 1)), y, intercept=False, cov_type="HAC", lags=6)
    assert_allclose(fit.stderr, reference(np.ones(120), y, "HAC", lags=6, intercept=False).bse)


def test_degenerate_robust_fits():
    X, y, _, cluster = sample(30, 3)
    whole = np.round(9 * X)
    assert not ff.ols(whole, whole @ [1, 2, 3], cov_type="HC3").stderr.any()
    assert np.isnan(ff.ols(X[:4], y[:4], cov_type="HC1").stderr).all()
    assert np.isnan(ff.ols(X, y, cov_type="cluster", cluster=cluster % 3).fvalue)
    alone = np.c_[X, np.arange(30) == 4]
    with pytest.raises(ValueError, match=r"leverage 1.*HC1"):
        ff.ols(alone, y, cov_type="HC2")
    assert np.isnan(ff.ols(alone, [y, y], cov_type="HC3").stderr).all()
    assert np.isnan(ff.linregress([], [], cov_type="HC1").stderr)
    assert ff.ols(np.empty((0, 9, 2)), np.empty(9), cov_type="HAC").cov.shape == (0, 2, 2)


X, Y, _, CLUSTER = sample(30, 2)
GROUPS = np.arange(30) % 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ff.ols(X, Y, cov_type="hc1"), ValueError, "HC1"),
        (lambda: ff.ols(X, Y, lags=3), ValueError, "cov_type='HAC'"),
        (lambda: ff.linregress(Y, Y, lags=3), ValueError, "cov_type='HAC'"),
        (lambda: ff.ols(X, Y, cov_type="HAC", lags=-1), ValueError, "lags"),
        (lambda: ff.ols(X, Y, cov_type="HAC", lags=30), ValueError, "below the number of rows"),
        (lambda: ff.ols(X, Y, cluster=CLUSTER), ValueError, "pass both"),
        (lambda: ff.ols(X, Y, cov_type="cluster"), ValueError, "pass both"),
        (lambda: ff.ols(X, Y, **options("cluster", 0 * CLUSTER)), ValueError, "at least two"),
        (lambda: ff.ols(X, Y, **options("cluster", CLUSTER[1:])), ValueError, "each of 30 rows"),
        (lambda: ff.ols(X, Y, **options("cluster", (CLUSTER, GROUPS))), ValueError, "one column"),
        (lambda: ff.ols(X, Y, **options("cluster", [*GROUPS[1:], None])), ValueError, "row 29"),
        (lambda: ff.ols(X, Y, axis=1), ValueError, "axis"),
        (lambda: ff.ols(ff.Scatter().update(X), 0, cov_type="HC1"), TypeError, "only sums"),
        (lambda: ff.ols(ff.Scatter().update(X), 0, by=GROUPS), TypeError, "only sums"),
        (lambda: ff.linregress(ff.Moments().update(Y, Y), cov_type="HAC"), TypeError, "only sums"),
        (lambda: ff.linregress(Y, Y, cov_type="cluster"), ValueError, "ols"),
        (lambda: ff.linregress(X, X, axis=None, cov_type="HAC"), ValueError, "single axis"),
        (lambda: ff.ols(X, Y).predict(X, GROUPS), ValueError, "no groups"),
        (lambda: ff.ols(X, Y).predict_interval(X, kind="new"), ValueError, "observation"),
        (lambda: ff.ols(X, Y, by=GROUPS).residuals(X, Y), ValueError, "by="),
        (lambda: ff.linregress(Y, Y, by=GROUPS).residuals(Y, Y), ValueError, "by="),
        (lambda: ff.ols(X, Y, by=GROUPS).predict(X, 2 * GROUPS), ValueError, r"2 \(row 1\)"),
        (lambda: ff.ols(X, Y, by=GROUPS).predict(X * np.nan, GROUPS), ValueError, "NaN"),
        (
            lambda: ff.linregress(Y, Y).residuals(pd.Series(Y), pd.Series(Y)[::-1]),
            ValueError,
            "align",
        ),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_all_groups_at_too_many_rows_are_refused():
    x, y = np.random.default_rng(0).normal(size=(2, 40_000))
    by, many = np.arange(40_000) // 4, np.broadcast_to(1.0, 10**9)
    with pytest.raises(ValueError, match=r"GB.*by="):
        ff.ols(x[:, None], y, by=by).predict(many[:, None])
    with pytest.raises(ValueError, match=r"GB.*by="):
        ff.linregress(x, y, by=by).predict(many)


@pytest.mark.parametrize("other", ["weights", "by"])
def test_the_labels_of_clusters_must_agree_with_all_others(other):
    X, y, _, clusters = sample(60, 2)
    options = {other: pd.Series(1 + np.arange(60) % 2), "cov_type": "cluster"}
    found = ff.ols(X, y, cluster=pd.Series(clusters), **options).stderr
    assert_array_equal(found, ff.ols(X, y, cluster=clusters, **options).stderr)
    with pytest.raises(ValueError, match=f"{other} and cluster have different labels"):
        ff.ols(X, y, cluster=pd.Series(clusters)[::-1], **options)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_residuals_refuse_series_in_another_order(frame):
    X, y, _, _ = sample(40, 1)
    Y, swapped = frame({"u": y, "v": 2 * y}), frame({"v": 2 * y, "u": y})
    expected = np.outer(sm.OLS(y, sm.add_constant(X)).fit().resid, [1, 2])
    for x, fit in (X, ff.ols(X, Y)), (X[:, 0], ff.linregress(X[:, 0], Y)):
        assert_allclose(fit.residuals(x, Y), expected)
        with pytest.raises(ValueError, match="y has the columns of the fit in another order"):
            fit.residuals(x, swapped)


def test_the_residuals_of_a_line_do_not_cross_a_row_with_a_column():
    X, y, _, _ = sample(40, 1)
    with pytest.raises(ValueError, match=r"x has shape \(40, 1\), and y \(40,\)"):
        ff.linregress(X[:, 0], y).residuals(X, y)
