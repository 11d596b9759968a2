import os
from decimal import Decimal

import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff
from fastfit.backends import settings

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

from dask.delayed import Delayed  # noqa: E402

from fastfit.dask import moments, scatter  # noqa: E402
from fastfit.dask.layouts import pair_blocks  # noqa: E402

RNG = np.random.default_rng(0)
CUBE = RNG.normal(1e3, 1, (5, 12, 4))
FRAME = pd.DataFrame(
    {
        "when": pd.date_range("2020", periods=300, freq="h", tz="Europe/Oslo"),
        "a": RNG.normal(size=300),
        "b": RNG.normal(1e6, 1, size=300),
        "w": RNG.integers(0, 4, 300),
        "city": np.sort(RNG.choice(["Oslo", "Lima", "Pune"], 300)),
    }
)


@pytest.fixture(autouse=True)
def thin_blocks_stay_apart(monkeypatch):
    """Else these small arrays would be joined, and no states merged."""
    monkeypatch.setattr("fastfit.dask.blocks._DEPTH", 4)


def assert_same(delayed, expected):
    assert isinstance(delayed, Delayed)
    found = delayed.compute()
    assert type(found) is type(expected)
    assert_array_equal(found.groups, expected.groups)
    assert_array_equal(found.n, expected.n, strict=True)
    assert_allclose(found.mean, expected.mean, rtol=1e-12, atol=1e-14)
    assert_allclose(found.matrix, expected.matrix, rtol=1e-9)
    return found


@st.composite
def chunked(draw, array):
    """Any chunks, empty ones too."""
    cuts = (sorted(draw(st.lists(st.integers(0, k), max_size=2))) for k in array.shape)
    chunks = [np.diff([0, *inner, k]).tolist() for inner, k in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, chunks)))


@hypothesis.settings(max_examples=20)
@given(st.data(), st.sampled_from([0, 1, -1, (0, 2), None]))
def test_moments_of_any_chunks_equal_those_in_memory(data, axis):
    x = CUBE[::-1, :, :] ** 2 if not isinstance(axis, int) else np.arange(CUBE.shape[axis]) ** 2
    weights = np.abs(CUBE[0, :, :1] - 1e3)
    lazy = [data.draw(chunked(array)) for array in (x, CUBE, weights)]
    expected = ff.Moments(axis=axis).update(x, CUBE, weights=weights)
    assert_same(moments(*lazy[:2], weights=lazy[2], axis=axis), expected)


def test_hard_series_stay_right_in_a_tiled_batch(backend):
    k, y = np.arange(5), np.array([1.0, 3, 2, 5, 4])
    batch = da.from_array(np.stack([y * 1e160, y, y * 1e-170, 0 * y + 0.1], axis=1), 2)
    state = moments(da.from_array(1_700_000_000_000_000_000 + 100 * k, 3), batch).compute()
    fit = ff.linregress(state)
    assert_allclose(fit.rvalue, [0.8, 0.8, 0.8, np.nan], rtol=1e-14)
    assert_allclose(fit.slope, np.array([1e160, 1, 1e-170, 0]) / 125, rtol=1e-14)
    assert_array_equal(state.update(k, np.ones((5, 4))).n, 10)


@pytest.mark.parametrize("hold", [list, pd.Series, pd.Categorical, np.array])
def test_arguments_in_memory_beside_a_dask_array(hold):
    by, y = hold([None, *FRAME.city[1:]]), np.ma.masked_greater(FRAME.a.to_numpy(), 1)
    x = pd.Series([2**60 + k for k in range(299)] + [None], dtype="Int64")
    options = {"weights": FRAME.w.tolist(), "by": by}
    expected = ff.Moments(nan_policy="omit").update(x, y, **options)
    assert_same(moments(x, da.from_array(y, 70), nan_policy="omit", **options), expected)


def test_blocks_of_single_steps_are_joined():
    y, weights = da.from_array(CUBE, (2, 1, 4)), CUBE[:, :1]
    blocks = pair_blocks({"x": np.arange(12), "y": y, "weights": weights}, 1, "raise")
    assert blocks.chunks == ((2, 2, 1), (4, 4, 4), (4,))
    expected = ff.Moments(axis=1).update(np.arange(12), CUBE, weights=weights)
    assert_same(moments(np.arange(12), y, weights=weights, axis=1), expected)


def test_arrays_of_unknown_length():
    x, y, by = (da.from_array(FRAME[name].to_numpy(), 40) for name in "abw")
    kept = FRAME[FRAME.a > 0]
    expected = ff.Moments(log="xy").update(kept.a, kept.b, by=kept.w)
    assert_same(moments(x[x > 0], y[x > 0], by=by[x > 0], log="xy"), expected)


@pytest.mark.parametrize("partitions", [1, 3, 20])
@pytest.mark.parametrize("labels", [None, "str", "category"])
def test_frames_with_empty_partitions_and_late_groups(backend, partitions, labels):
    def run(update, frame):
        frame = frame[(frame.when.dt.day < 3) | (frame.when.dt.day > 5)]
        by = None if labels is None else frame.city.astype(labels)
        return update(frame.when, frame.b, weights=frame.w, by=by)

    found = run(
        lambda *xy, **more: moments(*xy, **more, time_unit="h"), dd.from_pandas(FRAME, partitions)
    )
    assert_same(found, run(ff.Moments(time_unit="h").update, FRAME))


def test_parquet_files_with_an_index_as_x(tmp_path):
    dd.from_pandas(FRAME.set_index("when"), 6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    expected = ff.Moments().update(FRAME.when, FRAME.a * 2, by=FRAME.city)
    assert_same(moments(frame.index, frame.a * 2, by=frame.city), expected)
    one_column = dd.read_parquet(tmp_path, columns=["w"])
    expected = ff.Scatter().update(FRAME[["a", "b", "w"]], weights=FRAME.w)
    assert_same(scatter(frame[["a", "b", "w"]], weights=one_column.w), expected)


@hypothesis.settings(max_examples=20)
@given(st.data(), st.sampled_from([(60, 4), (5, 12, 4), (3, 2, 20, 2)]), st.booleans())
def test_scatter_of_any_chunks_equals_that_in_memory(data, shape, grouped):
    X, rows = CUBE.reshape(shape), np.arange(shape[-2])
    given = {"weights": X[..., 0] / 1e3, "frequencies": rows % 3} | (
        {"by": rows // 7} if grouped else {}
    )
    lazy = {name: data.draw(chunked(array)) for name, array in given.items()}
    assert_same(scatter(data.draw(chunked(X)), **lazy), ff.Scatter().update(X, **given))


def test_hard_members_stay_right_in_a_tiled_batch(backend):
    i = np.arange(20)
    B = np.stack([i % 5, 3 * i % 7], axis=1).astype(float)
    nearly_collinear = np.stack([B[:, 0], B[:, 0] + B[:, 1] * 2.0**-30], axis=1)
    X = da.from_array(np.stack([B + 1e9, nearly_collinear, B * 2.0**-500]), (1, 3, 1))
    variances = ff.pca(scatter(X).compute()).explained_variance
    right = np.array([4.4416689792641307, 2.0293836523148167])
    assert_allclose(variances[[0, 2]], [right, right * 2.0**-1000], rtol=1e-13)
    assert_allclose(variances[1, 1], 1.8568388782161533e-18, rtol=1e-5)


def test_a_group_that_one_tile_lacks():
    X, by = CUBE.copy(), np.arange(12) // 4
    X[:2, :4] = np.nan
    expected = ff.Scatter(nan_policy="omit").update(X, by=by)
    assert_same(scatter(da.from_array(X, 2), by=by, nan_policy="omit"), expected)


@pytest.mark.parametrize("partitions", [1, 20])
@pytest.mark.parametrize("labels", ["str", "category"])
def test_classes_of_a_frame_give_the_same_lda(backend, partitions, labels):
    def run(update, frame):
        frame = frame[frame.when.dt.day > 3]
        return update(frame[["a", "b"]], frequencies=frame.w, by=frame.city.astype(labels))

    expected = run(ff.Scatter().update, FRAME)
    found = assert_same(run(scatter, dd.from_pandas(FRAME, partitions)), expected)
    assert found.columns == ("a", "b")
    assert_allclose(ff.lda(found).scalings, ff.lda(expected).scalings, rtol=1e-8)


def test_arrays_of_one_size_pair_up_flat():
    x, y = FRAME.a.to_numpy()[:, None], FRAME.b.to_numpy()[None]
    found = moments(da.from_array(x, 150), da.from_array(y, 150), axis=None)
    assert_same(found, ff.Moments().update(FRAME.a, FRAME.b))


def test_options_are_part_of_a_tasks_name():
    x, y = da.from_array(CUBE, 3), da.from_array(CUBE[::-1], 3)
    frame = dd.from_pandas(FRAME, 2)
    for pair in (x, y), (frame.w + 1, frame.b):
        plain, logs = (moments(*pair, log=log) for log in (None, "y"))
        assert [state.log for state in da.compute(plain, logs)] == [None, "y"]


def test_tasks_take_one_thread_and_the_callers_backend(backend, monkeypatch):
    seen, update = set(), ff.Moments.update

    def spy(*args, **kwargs):
        seen.add((settings.thread_count(), settings.backend_name()))
        return update(*args, **kwargs)

    monkeypatch.setattr(ff.Moments, "update", spy)
    state = moments(da.arange(9, chunks=3), da.arange(9, chunks=3))
    with ff.use(backend="auto", threads=4):
        state.compute()
    assert seen == {(1, backend)}


def test_mistakes_are_reported_before_anything_runs():
    array, frame = da.ones(300, chunks=100), dd.from_pandas(FRAME, 3)
    mistakes = {
        "same length along axis": lambda: moments(array, array[1:]),
        "one label for each of 300 rows": lambda: moments(array, array, by=[1, 2]),
        "y must hold real numbers": lambda: moments(array, array.astype(complex)),
        "compute_chunk_sizes": lambda: moments(array, array[array > 0]),
        "nan_policy must be": lambda: moments(array, array, nan_policy="skip"),
        "X must have rows and at least one column": lambda: scatter(array),
        "one value per row": lambda: scatter(array[:, None], weights=[1, 2]),
        "beside a Dask frame": lambda: moments(frame.a, array),
        "the partitions differ": lambda: moments(frame.a, frame.b.repartition(npartitions=1)),
        "column against column": lambda: moments(frame.a, frame[["a", "b"]]),
        r"use fastfit\.dask\.moments": lambda: ff.linregress(frame.a, frame.b),
        r"use fastfit\.dask": lambda: ff.linregress(np.ones(300), np.ones(300), by=array),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mistake()


def test_an_error_says_that_its_index_is_a_blocks():
    y = da.from_array(np.array([1, 2, 3, np.nan]), 2)
    with pytest.raises(ValueError, match=r"within one Dask block, y contains NaN .row 1"):
        moments(np.arange(4), y).compute()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_on_a_cluster(client):
    frame = dd.from_pandas(FRAME, 7)
    found = client.compute(moments(frame.a, frame.b, by=frame.city)).result(120)
    expected = ff.linregress(FRAME.a, FRAME.b, by=FRAME.city)
    assert_allclose(ff.linregress(found).slope, expected.slope, rtol=1e-9)
    rows = CUBE.reshape(60, 4)
    found = client.compute(scatter(da.from_array(rows, (7, 3)))).result(120)
    assert_allclose(found.cov(), np.cov(rows.T), rtol=1e-9)


def test_a_cubes_trend_on_a_cluster(client):
    xr = pytest.importorskip("xarray")
    from fastfit.xarray import fit

    cube = xr.DataArray(CUBE, dims=("lat", "time", "lon"))
    found = client.compute(fit(cube.chunk(time=5, lat=3), "time")).result(120)
    xr.testing.assert_allclose(found, fit(cube, "time"), rtol=1e-9)


def test_a_worker_is_lost_midway(client, tmp_path):
    def block(values, block_id):
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write(".")
        # The first worker to reach its fourth block holds the states of three, and dies.
        if (tmp_path / str(os.getpid())).stat().st_size == 4:
            try:
                (tmp_path / "lost").touch(exist_ok=False)
            except FileExistsError:
                return values
            os._exit(1)
        return values

    x, y = FRAME.a.to_numpy(), FRAME.b.to_numpy()
    lazy_y = da.from_array(y, 10)
    fragile = lazy_y.map_blocks(block, meta=lazy_y)
    found = client.compute(moments(x, fragile, by=FRAME.w)).result(120)
    assert (tmp_path / "lost").exists()
    unharmed = moments(x, lazy_y, by=FRAME.w).compute()
    assert found.n.sum() == len(x)
    assert_array_equal(found.matrix, unharmed.matrix)


def test_labels_that_disagree_are_refused():
    xr = pytest.importorskip("xarray")
    y, labelled = da.from_array(FRAME.b.to_numpy(), 100), xr.DataArray(FRAME.b).chunk(100)
    frame, backwards = (dd.from_pandas(one, 1, sort=False) for one in (FRAME, FRAME[::-1]))
    for mistake in (
        lambda: moments(FRAME.a, y, by=FRAME.city[::-1]),
        lambda: moments(labelled, labelled[::-1]),
        lambda: moments(FRAME.a[::-1], labelled),
        lambda: scatter(y[:, None], weights=FRAME.w, by=FRAME.city[::-1]),
        lambda: moments(frame.a, backwards.b).compute(),
        lambda: scatter(frame[["a", "b"]], by=backwards.city).compute(),
    ):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            mistake()


def test_a_missing_label_is_an_error_unless_omitted():
    gaps = FRAME.assign(city=FRAME.city.where(FRAME.index != 150))
    x, frame = da.from_array(FRAME.a.to_numpy(), 100), dd.from_pandas(gaps, 3)
    for state in (
        lambda **policy: moments(x, x, by=gaps.city, **policy),
        lambda **policy: scatter(x[:, None], by=gaps.city, **policy),
        lambda **policy: moments(frame.a, frame.b, by=frame.city, **policy),
        lambda **policy: scatter(frame[["a", "b"]], by=frame.city, **policy),
    ):
        with pytest.raises(ValueError, match="missing label"):
            state().compute()
        assert state(nan_policy="omit").compute().n.sum() == 299


def test_exact_values_keep_their_digits():
    y = np.array([1.0, 3, 2, 5, 4])
    for x in [Decimal(10**20) + Decimal(k) / 8 for k in range(5)], [10**20 + k for k in range(5)]:
        for lazy in x, da.from_array(np.array(x), 2):
            state = moments(lazy, da.from_array(y, 2)).compute()
            assert_allclose(ff.pearsonr(state).statistic, 0.8, rtol=1e-12)


def test_a_state_knows_the_kind_of_its_x():
    frame, y = dd.from_pandas(FRAME, 3), da.from_array(np.ones((300, 2)), (100, 1))
    for lazy, rows in (
        (moments(frame.when, frame.b), FRAME.b),
        (moments(FRAME.when, y), y.compute()),
    ):
        state = lazy.compute()
        assert_array_equal((state + ff.Moments().update(FRAME.when, rows)).n, 600)
        with pytest.raises((TypeError, ValueError), match="zoned"):
            state + ff.Moments().update(FRAME.when.dt.tz_localize(None), rows)
