from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")
sm = pytest.importorskip("statsmodels.api")

from fastfit import linregress  # noqa: E402
from fastfit.dask import moments, ols  # noqa: E402

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(400, 2)), columns=["a", "b"]).assign(
    w=RNG.uniform(1, 2, 400), firm=RNG.choice(list("pqrstuvw"), 400), shop=RNG.integers(2, size=400)
)
ROWS["y"] = (ROWS.a + ROWS.b * RNG.normal(size=400).cumsum()).mask(RNG.random(400) < 0.05)


@pytest.mark.parametrize("cov_type", ["classical", "HC3", "HAC", "cluster"])
@pytest.mark.parametrize("as_frame", [True, False])
def test_groups_equal_statsmodels(backend, as_frame, cov_type):
    rows = dd.from_pandas(ROWS, 7) if as_frame else ROWS
    X = rows[["a", "b"]] if as_frame else da.from_array(ROWS[["a", "b"]].values, (45, 1))
    options = {"HAC": {"lags": 3}, "cluster": {"cluster": rows.firm}}.get(cov_type, {})
    fit = ols(
        X, rows.y, weights=rows.w, by=rows.shop, nan_policy="omit", cov_type=cov_type, **options
    ).compute()
    assert fit.to_frame().columns[0] == ("shop" if as_frame else "group")
    assert fit.columns == (("a", "b") if as_frame else None)
    for k, part in ROWS.dropna().groupby("shop"):
        given = {"HAC": {"maxlags": 3}, "cluster": {"groups": part.firm.factorize()[0]}}
        right = sm.WLS(part.y, sm.add_constant(part[["a", "b"]]), part.w).fit(
            cov_type=cov_type.replace("classical", "nonrobust"), cov_kwds=given.get(cov_type)
        )
        assert_allclose([fit.intercept[k], *fit.coef[k]], right.params, rtol=1e-9)
        assert_allclose([fit.intercept_stderr[k], *fit.stderr[k]], right.bse, rtol=1e-9)


MADE = Counter()


def part(k):
    MADE[k] += 1
    return ROWS.dropna()[100 * k : 100 * (k + 1)]  # the last is empty


@pytest.mark.parametrize("as_frame", [True, False])
def test_blocks_are_made_again_rather_than_held(as_frame):
    MADE.clear()
    rows = dd.from_map(part, range(5), meta=ROWS[:0])
    X, y = (
        (rows[["a", "b"]], rows.y)
        if as_frame
        else (rows[["a", "b"]].values, rows[["y"]].values[:, 0])
    )
    fit = ols(X, y, intercept=False, cov_type="HC0")
    assert not MADE
    right = sm.OLS(ROWS.y, ROWS[["a", "b"]], missing="drop").fit(cov_type="HC0")
    assert_allclose(fit.compute().stderr, right.bse, rtol=1e-9)
    assert min(MADE.values()) >= 2


def test_a_slice_does_not_keep_the_blocks():
    def block(block_id):
        MADE[block_id] += 1
        return ROWS[["a", "b", "w"]].values

    MADE.clear()
    table = da.map_blocks(block, chunks=((400,) * 3, 3), meta=np.empty((0, 0)))
    ols(table[:, :2], table[:, 2], cov_type="HC0").compute()
    assert list(MADE.values()) == [2, 2, 2]


@pytest.mark.parametrize("method", ["tasks", "disk"])
def test_shuffled_rows(method):
    rows = dd.from_pandas(ROWS.dropna(), 4).shuffle("firm", shuffle_method=method)
    right = sm.OLS(ROWS.y, ROWS[["a"]], missing="drop").fit(cov_type="HC0")
    fit = ols(rows[["a"]], rows.y, intercept=False, cov_type="HC0").compute()
    assert_allclose(fit.stderr, right.bse, rtol=1e-9)


def test_mistakes_are_refused_at_once():
    X, y = da.ones((9, 2)), da.ones(9)
    for message, arguments, options in [
        ("go together", (X, y), {"cov_type": "cluster"}),
        ("lags is for", (X, y), {"lags": 2}),
        ("one value per row", (X, y[1:]), {}),
        ("one table", (X, X), {}),
    ]:
        with pytest.raises(ValueError, match=message):
            ols(*arguments, **options)


def test_categories_are_not_taken_for_numbers():
    rows = dd.from_pandas(ROWS.astype({"shop": "category"}), 3)
    with pytest.raises(TypeError, match="not categories"):
        ols(rows[["a", "shop"]], rows.y)


@pytest.mark.parametrize("as_frame", [True, False])
def test_several_keys(as_frame):
    whole = ROWS.dropna()
    rows = dd.from_pandas(whole, 3) if as_frame else whole
    X = rows[["a"]] if as_frame else da.from_array(whole[["a"]].values, 45)
    keys = rows[["firm", "shop"]] if as_frame else (whole.firm.values, whole.shop.values)
    slopes = [np.polyfit(part.a, part.y, 1)[0] for _, part in whole.groupby(["firm", "shop"])]
    assert_allclose(ols(X, rows.y, by=keys).compute().coef[:, 0], slopes)
    assert_allclose(
        linregress(moments(X["a"] if as_frame else X[:, 0], rows.y, by=keys).compute()).slope,
        slopes,
    )
