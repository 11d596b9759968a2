import numpy as np
import pytest
from numpy.testing import assert_allclose

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")
sm = pytest.importorskip("statsmodels.api")

from fastfit.xarray import detrend, ols  # noqa: E402

lazy_or_not = pytest.mark.parametrize("chunks", [None, {"time": 7, "lat": 1, "lon": 1}])


def make_cube():
    rng = np.random.default_rng(0)
    days = np.sort(rng.choice(3000, 60, replace=False))
    values = rng.normal(size=(2, 60, 3)).cumsum(axis=1)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[0, :, 0] = values[0, 1:, 1] = np.nan
    coords = {"lat": [10, 20], "time": np.datetime64("1970", "D") + days, "lon": [1, 2, 3]}
    cube = xr.DataArray(values, coords, name="heat", attrs={"units": "K"})
    return cube.assign_coords(day=("time", days), w=("time", rng.uniform(1, 2, 60)))


CUBE = make_cube()
WAVE = np.sin(CUBE.day / 58).reset_coords(drop=True)
LOCAL = np.cos(CUBE.day * CUBE.lon)


@lazy_or_not
@pytest.mark.parametrize("cov_type", ["classical", "HC2", "HAC"])
def test_each_cell_equals_statsmodels(backend, chunks, cov_type):
    terms, lags = {"trend": "time", "wave": WAVE.values, "local": LOCAL}, {"HAC": 4}.get(cov_type)
    options = {"weights": "w", "cov_type": cov_type, "lags": lags, "time_unit": "D"}
    found = ols(CUBE.chunk(chunks) if chunks else CUBE, "time", terms, **options).compute()
    assert found.coef.dims == ("lat", "lon", "term")
    assert found.term.values.tolist() == list(terms)
    assert (found.coef.attrs, found.lat.attrs) == ({}, CUBE.lat.attrs)
    assert found.coef[0, :2].isnull().all()
    assert (found.n == CUBE.count("time")).all()
    for lon in range(3):
        X = sm.add_constant(np.column_stack([CUBE.day, WAVE, LOCAL[:, lon]]))
        right = sm.WLS(CUBE[1, :, lon].values, X, CUBE.w.values, missing="drop").fit(
            cov_type=cov_type.replace("classical", "nonrobust"),
            cov_kwds=lags and {"maxlags": lags},
            use_t=True,
        )
        cell = found.isel(lat=1, lon=lon)
        assert_allclose([cell.intercept, *cell.coef], right.params, rtol=1e-9)
        assert_allclose([cell.intercept_stderr, *cell.stderr], right.bse, rtol=1e-9)
        assert_allclose(cell.pvalue, right.pvalues[1:], rtol=1e-8)
        assert_allclose(cell.r2, right.rsquared, rtol=1e-9)


def test_every_form_of_the_terms():
    terms = xr.Dataset({"a": CUBE.day.reset_coords(drop=True), "b": WAVE})
    right, table = ols(CUBE, "time", terms).coef, terms.to_dataframe()
    for X in (
        table,
        table.values,
        terms.to_dataarray("k"),
        terms.chunk(time=9),
        table.to_dict("list"),
    ):
        assert_allclose(ols(CUBE, "time", X).coef, right)
    assert ols(CUBE, "time", terms.to_dataarray("k")).k.values.tolist() == ["a", "b"]
    for X in ("day", CUBE.day, CUBE.day.values):
        assert_allclose(
            ols(CUBE[1, :, 0], "time", X).coef, ols(CUBE, "time", terms[["a"]]).coef[1, 0]
        )


@lazy_or_not
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_detrend_equals_numpy(backend, chunks, degree):
    found = detrend(CUBE.chunk(chunks) if chunks else CUBE, "time", degree).compute()
    xr.testing.assert_identical(found.copy(data=CUBE.values), CUBE)
    assert found[0, :, : 2 if degree else 1].isnull().all()
    for series, left in zip(CUBE[1].T, found[1].T, strict=True):
        known = series.dropna("time")
        trend = np.polynomial.Polynomial.fit(known.day.values, known.values, degree)
        assert_allclose(left, series - trend(CUBE.day.values), atol=1e-11)


def test_detrend_of_other_types():
    y = xr.DataArray([0, 4, 2], dims="t")
    assert detrend(y.astype(np.float32), "t").dtype == np.float32
    calendar = xr.date_range("2000", periods=3, freq="MS", calendar="360_day")
    for steps in (calendar, 2**62 + np.arange(3)):
        assert_allclose(detrend(y.assign_coords(t=steps), "t"), [-1, 2, -1])


@lazy_or_not
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_float32_is_detrended_to_its_last_bit(backend, chunks, degree):
    cube = (CUBE + 288).astype(np.float32)
    found = detrend(cube.chunk(chunks) if chunks else cube, "time", degree)
    assert_allclose(found, detrend(cube.astype(float), "time", degree), rtol=2**-24, atol=1e-12)
    assert detrend(cube * np.nan, "time", degree).isnull().all()


def test_nothing_is_computed_until_asked():
    cube = CUBE.chunk(time=9)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert ols(cube, "time", {"a": "day", "b": cube**2}, weights="w").coef.chunks
        assert detrend(cube, "time").chunks


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ({"a": WAVE[::-1]}, {}, "differ in their indexes"),
        (WAVE.to_series()[::-1].to_frame(), {}, "align"),
        (WAVE.to_series()[::-1], {}, "align"),
        ({"a": [1, 2]}, {}, "has shape"),
        ({}, {}, "at least one term"),
        (WAVE.expand_dims(["a", "b"]), {}, "at most one dimension"),
        (WAVE, {"lags": 2}, "lags is for"),
        (WAVE, {"cov_type": "cluster"}, "fastfit.ols"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        ols(CUBE.chunk(), "time", X, **options)


@pytest.mark.parametrize("chunks", [None, 2])
def test_long_integers_and_nanoseconds_keep_their_digits(chunks):
    steps, values = np.array([0, 1, 3, 4, 9]), np.array([1, 0, 5, 4, 11])
    slope = np.polyfit(steps, values, 1)[0]
    y = xr.DataArray(2**62 + values, {"t": np.datetime64("2026", "ns") + steps})
    y = y.chunk(chunks) if chunks else y
    assert_allclose(ols(y, "t", "t", time_unit="ns").coef, [slope])
    assert_allclose(ols(y, "t", {"count": 2**62 + steps}).coef, [slope])
    for degree in (0, 1, 2):
        left = values - np.polyval(np.polyfit(steps, values, degree), steps)
        assert_allclose(detrend(y, "t", degree), left)


def test_masked_terms_are_gaps_and_categories_are_refused():
    y = xr.DataArray([1.0, 3, 5, 0, 9], dims="t")
    fit = ols(y, "t", {"x": np.ma.masked_equal([0, 1, 2, 3, 4], 3)})
    assert (fit.n, fit.coef.item()) == (4, pytest.approx(2))
    with pytest.raises(TypeError, match="not categories"):
        ols(y, "t", {"x": y.to_series().astype("category")})


@lazy_or_not
def test_one_cell_against_the_whole_field(chunks):
    cube = make_cube()
    point = cube.sel(lat=20, lon=3)
    found = ols(point, "time", {"heat": 2 * (cube.chunk(chunks) if chunks else cube)})
    assert_allclose(found.coef.sel(lat=20, lon=3), [0.5])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_infinity_spoils_only_its_series(degree):
    y = xr.DataArray([[1, np.inf, 2, 5], [3, 3, 3, 3]], dims=("site", "time"))
    assert_allclose(detrend(y, "time", degree), [[np.nan] * 4, [0] * 4], atol=1e-15)
