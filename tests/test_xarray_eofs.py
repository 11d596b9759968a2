import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastfit as ff

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")

from fastfit.xarray import pca  # noqa: E402

lazy_or_not = pytest.mark.parametrize("chunks", [None, {"time": 7, "lat": 2, "lon": 3}])


def ocean(steps, lats=5, lons=8):
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(4, lats, lons)) * 0.5 ** np.arange(4)[:, None, None]
    values = 288 + np.tensordot(rng.normal(size=(steps, 4)), patterns, 1)
    values += rng.normal(0, 0.01, values.shape)
    values[:, :2, :3] = values[:, -1, -1] = np.nan
    coords = {"time": np.arange(steps), "lat": np.linspace(-60, 80, lats), "lon": np.arange(lons)}
    field = xr.DataArray(values, coords)
    return field.assign_coords(area=np.cos(np.deg2rad(field.lat)))


def by_svd(field, k):
    anomalies = ((field - field.mean("time")) * np.sqrt(field.area)).values.reshape(len(field), -1)
    sea = ~np.isnan(anomalies[0])
    _, lengths, axes = np.linalg.svd(anomalies[:, sea], full_matrices=False)
    maps = np.full((k, len(sea)), np.nan)
    maps[:, sea] = axes[:k] * np.sign(axes[np.arange(k), abs(axes[:k]).argmax(axis=1)])[:, None]
    return maps.reshape(k, *field.shape[1:]), anomalies[:, sea] @ maps[:, sea].T, lengths**2


@lazy_or_not
@pytest.mark.parametrize("shape", [(20,), (90,), (12, 90, 300), (9000,)])
def test_weighted_modes_equal_an_svd(backend, shape, chunks):
    field = ocean(*shape)
    if chunks and field.size > 10_000:
        chunks = {"time": 4000, "lat": 40}
    given = field.transpose("lat", "time", "lon")
    found = pca(given.chunk(chunks) if chunks else given, "time", 3, weights="area").compute()
    maps, scores, squares = by_svd(field, 3)
    assert found.components.dims == ("mode", "lat", "lon")
    assert found.mode.values.tolist() == [1, 2, 3]
    assert_allclose(found.components, maps, atol=1e-11)
    assert_allclose(found.scores, scores, atol=1e-9)
    assert_allclose(found.explained_variance, squares[:3] / (shape[0] - 1), rtol=1e-11)
    assert_allclose(found.explained_variance_ratio, squares[:3] / squares.sum(), rtol=1e-11)
    xr.testing.assert_allclose(found["mean"], field.mean("time"))


@lazy_or_not
@pytest.mark.parametrize("steps", [10, 60])
def test_all_modes_rebuild_the_field(steps, chunks):
    field = ocean(steps)
    found = pca(field.chunk(chunks) if chunks else field, "time", min(steps, 33)).compute()
    rebuilt = found["mean"] + xr.dot(found.scores, found.components, dim="mode")
    xr.testing.assert_allclose(rebuilt.transpose(*field.dims), field, rtol=1e-13)
    axes = found.components.fillna(0).values.reshape(found.sizes["mode"], -1)
    assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=1e-9)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e170])
def test_small_variances_and_extreme_units(scale):
    values = np.random.default_rng(1).normal(size=(50, 3)) * [1, 1e-6, 1e-12]
    found, right = pca(xr.DataArray(values * scale, dims=("t", "site")), "t", 3), ff.pca(values)
    assert_allclose(found.explained_variance_ratio, right.explained_variance_ratio, rtol=1e-10)
    assert_allclose(found.components, right.components, atol=1e-12)


def test_a_constant_field_has_no_variance():
    found = pca(xr.full_like(ocean(7), 0.1), "time", 2)
    assert not found.explained_variance.any()
    assert not found.scores.any()


def test_weights_may_lack_on_land_and_round_below_zero_at_the_poles():
    field = ocean(20).assign_coords(lat=np.linspace(-90, 90, 5, dtype=np.float32))
    area = np.cos(np.deg2rad(field.lat))
    assert area.min() < 0
    found = pca(field, "time", 2, weights=area.where(field[0].notnull()))
    assert_allclose(
        found.components,
        by_svd(field.assign_coords(area=area.clip(0).astype(float)), 2)[0],
        0,
        1e-12,
    )


def test_nothing_is_computed_until_asked():
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert pca(ocean(20).chunk(time=5), "time", 2, weights="area").components.chunks


def test_the_field_is_not_copied():
    field = ocean(100, 200, 400)
    pca(field[:, :9], "time", 2)
    tracemalloc.start()
    pca(field, "time", 2, weights="area")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < field.nbytes / 2


def test_refusals():
    field = ocean(20)
    gappy = field.where((field.time != 3) | (field.lon != 4))
    for message, data, dim, k, weights in [
        ("some steps but not all in 5 of 40", gappy, "time", 2, None),
        ("infinit", field.fillna(np.inf), "time", 2, None),
        ("at most 0, the cells", field * np.nan, "time", 2, None),
        ("n_components", field, "time", 21, None),
        ("a dimension of data", field, "day", 2, None),
        ("two or more steps", field[:1], "time", 1, None),
        ("only over the cells", field, "time", 2, "time"),
        ("not negative", field, "time", 2, "lat"),
        ("differ in their indexes", field, "time", 2, field.area[::-1]),
        ("rename it", field.rename(lon="mode"), "time", 2, None),
    ]:
        with pytest.raises(ValueError, match=message):
            pca(data, dim, k, weights=weights)


@lazy_or_not
def test_long_integers_keep_their_digits(chunks):
    counts = (100 * ocean(20).fillna(0)).astype(np.int64)
    field = counts + 2**62
    found = pca(field.chunk(chunks) if chunks else field, "time", 3)
    variances = by_svd(counts.assign_coords(area=1), 3)[2][:3] / 19
    assert_allclose(found.explained_variance, variances)
    assert_allclose(found["mean"], 2.0**62 + counts.mean("time"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [float, np.int64])
def test_stacked_cells(dtype):
    field = (100 * ocean(20).fillna(0)).astype(dtype)
    found = pca(field.stack(cell=("lat", "lon")), "time", 2).unstack()
    assert_allclose(found["mean"], field.mean("time"))
    assert_allclose(found.components, pca(field, "time", 2).components, atol=1e-12)
