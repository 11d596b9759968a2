from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import fastfit as ff

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")
pd = pytest.importorskip("pandas")

from fastfit.xarray import fit  # noqa: E402

MODELS = {"linear": ff.linregress, "exponential": ff.expfit, "power": ff.powerfit}
lazy_or_not = pytest.mark.parametrize("chunks", [None, {"time": 7, "lat": 2}])


def make_cube():
    rng = np.random.default_rng(0)
    time = np.datetime64("2001-01-01", "ns") + np.arange(24) * np.timedelta64(30, "D")
    values = np.exp(0.05 * np.arange(24)[:, None, None] + rng.normal(0, 0.1, (24, 3, 4)))
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:, 0, 0] = np.nan
    values[:9, 0, 1] = np.nan
    coords = {
        "time": time,
        "lat": ("lat", [10, 20, 30], {"units": "degrees_north"}),
        "age": ("time", np.arange(1.0, 25)),
        "area": (("lat", "lon"), rng.random((3, 4))),
        "height": 2.0,
    }
    return xr.DataArray(values, coords, ("time", "lat", "lon"))


CUBE = make_cube()


def chunked(array, chunks):
    return array if chunks is None else array.chunk(chunks)


@pytest.fixture(autouse=True)
def thin_blocks_stay_apart(monkeypatch):
    """Else these small arrays would be joined, and no states merged."""
    monkeypatch.setattr("fastfit.dask.blocks._DEPTH", 4)


def assert_fields(found, expected):
    expected = {name: value for name, value in expected.to_dict().items() if name != "base"}
    assert list(found.data_vars) == list(expected)
    for name, value in expected.items():
        assert found[name].dtype == np.asarray(value).dtype
        assert_allclose(found[name], value, rtol=1e-9, err_msg=name)


@lazy_or_not
def test_a_trend_with_gaps_equals_scipys(backend, chunks):
    trend = fit(chunked(CUBE, chunks), "time", time_unit="D").compute()
    days = CUBE.time.values.astype("M8[D]").astype(float)
    for lat, lon in list(np.ndindex(3, 4))[1:]:
        series = CUBE.values[:, lat, lon]
        present = ~np.isnan(series)
        expected = stats.linregress(days[present], series[present])
        found = trend.isel(lat=lat, lon=lon)
        assert_allclose([found[name] for name in expected._fields], expected, rtol=1e-9)
        assert found.n == present.sum()
    assert trend.n[0, 0] == 0
    assert np.isnan(trend.slope[0, 0])
    assert trend.attrs == {"model": "linear", "time_unit": "D"}
    xr.testing.assert_identical(
        xr.Dataset(coords=trend.coords), CUBE.coords.to_dataset().drop_dims("time")
    )
    trend.slope.values[0, 0] = 0  # the result is the user's own


@lazy_or_not
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("linear", {"intercept": False, "alternative": "less"}),
        ("exponential", {"base": 10}),
        ("exponential", {"method": "nls"}),
        ("power", {"nonpositive": "omit"}),
        ("power", {"method": "nls"}),
    ],
)
def test_models_options_and_weights(model, options, chunks):
    weights = 1 / CUBE.age * CUBE.lat
    cube = CUBE.where(CUBE < 3, -1) if "nonpositive" in options else CUBE
    found = fit(chunked(cube, chunks), "time", "age", model=model, weights=weights, **options)
    expected = MODELS[model](
        cube.age.values,
        cube.values,
        weights=weights.values[..., None],
        nan_policy="omit",
        **options,
    )
    assert_fields(found.compute(), expected)
    assert found.attrs.get("base", 2) == options.get("base", 2)


@settings(max_examples=12)
@given(st.permutations(CUBE.dims), st.tuples(*(st.integers(k // 5 + 1, k) for k in CUBE.shape)))
def test_any_order_and_chunking_equals_memory(order, chunks):
    cube = CUBE.chunk(dict(zip(CUBE.dims, chunks, strict=True))).transpose(*order)
    found = fit(cube, "time")[["slope", "stderr", "n"]].transpose("lat", "lon")
    xr.testing.assert_allclose(found, fit(CUBE, "time")[list(found)], rtol=1e-9, atol=0)


@pytest.mark.parametrize("method", ["log", "nls"])
def test_nothing_is_computed_until_asked(method):
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        cube = CUBE.chunk(time=5, lon=2)
        found = fit(cube, "time", cube.age, weights=cube, model="power", method=method)
    assert all(field.chunks for field in found.values())


@lazy_or_not
def test_x_in_every_form(chunks):
    cube, age = chunked(CUBE, chunks), CUBE.age.values
    expected = ff.linregress(age, CUBE.values, nan_policy="omit")
    forms = [age, list(age), CUBE.age.to_series(), CUBE.age.variable, CUBE.age.chunk(time=5)]
    for x in [*forms, CUBE.age.chunk(time=5).data, CUBE.age.broadcast_like(CUBE).T]:
        assert_fields(fit(cube, "time", x).compute(), expected)
    unlabelled = fit(cube.drop_vars("time"), "time")
    assert_allclose(unlabelled.slope, expected.slope)


@lazy_or_not
def test_x_may_have_dimensions_of_its_own(chunks):
    x = CUBE.age * xr.DataArray([1, 2], {"scale": ["one", "two"]})
    found = fit(chunked(CUBE, chunks), "time", x)
    assert found.slope.dims == ("lat", "lon", "scale")
    assert_allclose(found.slope.sel(scale="two") * 2, found.slope.sel(scale="one"))


@lazy_or_not
@pytest.mark.parametrize("method", ["log", "nls"])
def test_several_dimensions_and_a_single_series(chunks, method):
    cube, options = chunked(CUBE, chunks), {"method": method}
    x = CUBE.age.broadcast_like(CUBE).values
    for dims, axis in (["time", "lon"], (0, 2)), (CUBE.dims, None):
        expected = ff.expfit(x, CUBE.values, axis=axis, nan_policy="omit", **options)
        assert_fields(fit(cube, dims, "age", model="exponential", **options).compute(), expected)
    expected = ff.expfit(x[:, 1, 1], CUBE.values[:, 1, 1], nan_policy="omit", **options)
    assert_fields(fit(cube[:, 1, 1], "time", "age", model="exponential", **options), expected)


def test_zoned_times_and_stacked_indexes():
    zoned = CUBE.assign_coords(
        time=CUBE.indexes["time"].tz_localize("UTC").tz_convert("Asia/Tokyo")
    )
    xr.testing.assert_allclose(fit(zoned, "time"), fit(CUBE, "time"))
    stacked = fit(CUBE.stack(cell=["lat", "lon"]), "time")
    assert_allclose(stacked.slope.unstack(), fit(CUBE, "time").slope)


@lazy_or_not
def test_a_climate_models_calendar(chunks):
    pytest.importorskip("cftime")
    time = xr.date_range("1970-02-30", periods=24, freq="30D", calendar="360_day")
    found = fit(chunked(CUBE.assign_coords(time=time), chunks), "time", time_unit="D")
    expected = ff.linregress(59 + 30 * np.arange(24), CUBE.values, nan_policy="omit")
    assert_fields(found, expected)


@lazy_or_not
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dim": "depth"}, "dim must name a dimension of y"),
        ({"dim": ["time", "lat"]}, "x must be given"),
        ({"x": "depth"}, "not among y's coordinates"),
        ({"x": CUBE.lat}, "x must vary along"),
        ({"x": CUBE.age[::-1]}, "differ in their indexes"),
        ({"x": np.arange(5)}, r"x has shape \(5,\)"),
        ({"x": ["a"] * 24}, "x must hold"),
        ({"weights": -CUBE.age}, "weights contains .* negative"),
        ({"model": "cubic"}, "model must be one of"),
        ({"base": 2}, "no base="),
        ({"time_unit": "year"}, "time_unit must be one of"),
        ({"nan_policy": "raise"}, "y contains NaN"),
        ({"model": "power", "x": CUBE.age - 3}, "x contains .* no logarithm"),
    ],
)
def test_bad_arguments(arguments, message, chunks):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(chunked(CUBE, chunks), **{"dim": "time", **arguments}).compute()


def test_datasets_and_clashing_names_are_refused():
    with pytest.raises(TypeError, match="y must be a DataArray"):
        fit(CUBE.to_dataset(name="heat"), "time")
    with pytest.raises(ValueError, match="'n' names both"):
        fit(CUBE.rename(lon="n"), "time")


def test_a_masked_x_of_long_integers_and_one_weight_for_all():
    x = np.ma.array(1_700_000_000_000_000_000 + 100 * np.arange(5), mask=[0, 0, 0, 0, 1])
    found = fit(xr.DataArray([1.0, 3, 2, 5, 4], dims="t"), "t", x, weights=2.0)
    assert found.slope == pytest.approx(0.011)


K, Y = np.arange(5), xr.DataArray([1.0, 3, 2, 5, 4], dims="t")
short_lazy_or_not = pytest.mark.parametrize("chunks", [None, {"t": 2}])


@short_lazy_or_not
def test_zoned_times_count_in_the_unit(chunks):
    days = pd.date_range("2024-06-01", periods=5, tz="Europe/Oslo")
    for y, x in (Y.assign_coords(t=days), None), (Y, days), (Y, pd.Series(days)), (Y, list(days)):
        found = fit(chunked(y, chunks), "t", x, time_unit="D")
        assert_allclose(found.slope, 0.8)
        assert_allclose(found.intercept, 1.4 - 0.8 * days[0].timestamp() / 86_400, rtol=1e-12)
        assert found.attrs["time_unit"] == "D"


@short_lazy_or_not
def test_a_series_whose_labels_disagree_is_refused(chunks):
    y, x = chunked(Y.assign_coords(t=K), chunks), pd.Series(K)
    assert_allclose(fit(y, "t", x, weights=x * 0 + 1).slope, 0.8)
    for arguments in {"x": x[::-1]}, {"weights": x[::-1]}:
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            fit(y, "t", **arguments)


@short_lazy_or_not
def test_exact_values_keep_their_digits(chunks):
    decimals = [Decimal(17 * 10**17 + 100 * k) for k in range(5)]
    huge = [10**20 + 5000 * k for k in range(5)]
    long = 1 + K * 2 * np.finfo(np.longdouble).eps
    for values in decimals, huge, long:
        for x in values, xr.DataArray(values, dims="t"):
            assert_allclose(fit(chunked(Y, chunks), "t", x).rvalue, 0.8, rtol=1e-12)


def growth(age, start, rate):
    return start * np.exp(rate * age)


@lazy_or_not
def test_a_function_as_the_model(chunks):
    found = fit(chunked(CUBE, chunks), "time", "age", model=growth, p0=(1, 0.1), bounds=(0, 9))
    expected = ff.curve_fit(growth, CUBE.age.values, CUBE.values, (1, 0.1), nan_policy="omit")
    assert found.cov.dims == ("lat", "lon", "param", "param_2")
    assert found.attrs == {"model": "growth"}
    assert_allclose(found.params.sel(param="rate"), expected.params[..., 1], rtol=1e-7)
    for name in "stderr", "cov", "residual_std", "n", "converged":
        assert_allclose(found[name], getattr(expected, name), rtol=1e-6)
    single = fit(chunked(CUBE, chunks)[:, 1, 1], "time", "age", model=growth, p0=(1, 0.1))
    assert_allclose(single.params, expected.params[1, 1], rtol=1e-7)
    with_offset = fit(chunked(CUBE, chunks), "time", "age", model="power", offset=True)
    assert_fields(
        with_offset.compute(), ff.powerfit(CUBE.age, CUBE, offset=True, nan_policy="omit")
    )


def test_a_start_for_each_series():
    p0 = xr.DataArray([[1, -1, 1]], {"lat": CUBE.lat}, ("param", "lat"))
    found = fit(CUBE, "time", "age", model=lambda age, a: a * a * age, p0=p0)
    assert (np.sign(found.params[1:]) == p0[:, 1:]).all()
    with pytest.raises(ValueError, match="one start for all"):
        fit(CUBE.chunk(), "time", "age", model=lambda age, a: a * a * age, p0=p0)


def test_starts_and_bounds_are_matched_by_name():
    def model(t, a, b):
        return a * a * t + b

    def labelled(**values):
        return xr.DataArray(list(values.values()), {"param": list(values)})

    y = xr.DataArray(4.0 * np.arange(6) + 1, {"t": np.arange(6)})
    bounds = labelled(b=0, a=-9), labelled(b=9, a=0)
    found = fit(y, "t", model=model, p0=labelled(b=3, a=-1), bounds=bounds)
    assert_allclose(found.params, [-2, 1])
    with pytest.raises(ValueError, match="labels of 'param'"):
        fit(y, "t", model=model, p0=labelled(c=3, a=-1))
