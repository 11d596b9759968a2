import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

X, Y, W = np.random.default_rng(0).uniform(1, 5, (3, 40))
K, FIVE = np.arange(5), np.array([1, 3, 2, 5, 4])


def test_read_outs():
    state = ff.Moments().update(X[:7], Y[:7]).update(X[7:], Y[7:])
    assert state.n == state.weight == 40
    assert_allclose(state.mean, [X.mean(), Y.mean()])
    assert_allclose(state.cov(), np.cov(X, Y))
    assert_allclose(state.corr(), np.corrcoef(X, Y))
    state = ff.Moments().update(X, Y, weights=W)
    assert (state.n, state.weight) == (40, pytest.approx(W.sum()))
    assert_allclose(state.cov(ddof=0), np.cov(X, Y, aweights=W, ddof=0))
    assert_allclose(state.matrix, state.cov(ddof=0) * W.sum())
    assert_allclose(
        ff.Moments().update(X * 1e-100, Y * 1e100).cov()[0], np.cov(X, Y)[0] * [1e-200, 1]
    )


def test_a_cube_streamed_one_step_at_a_time():
    cube = Y.reshape(2, 5, 4)
    state = ff.Moments(axis=1)
    for step in K:
        state.update([step], cube[:, step : step + 1])
    assert state.matrix.shape == (2, 4, 2, 2)
    assert_allclose(ff.linregress(state).predict(K), ff.linregress(K, cube, axis=1).predict(K))


def test_groups_may_come_late_and_in_any_order():
    labels = np.array([9] * 10 + [-4, 9] * 10 + [7, -4] * 5)
    state = ff.Moments()
    for rows in np.split(np.arange(40), [10, 10, 30, 31]):
        state.update(X[rows], Y[rows], by=labels[rows])
    assert state.groups.tolist() == [-4, 7, 9]
    assert_allclose(state.cov(), [np.cov(X[labels == k], Y[labels == k]) for k in state.groups])


def test_dates_of_different_resolutions_merge():
    days = (19000 + K).astype("M8[D]")
    state = ff.Moments(time_unit="h").update(days[:2], FIVE[:2])
    fit = ff.linregress(state.update(days[2:].astype("M8[ns]"), FIVE[2:]))
    assert_allclose([fit.slope, fit.predict(days[0])], [0.8 / 24, 1.4], rtol=1e-14)


def test_an_empty_state_is_neutral():
    empty = ff.Moments()
    assert empty.n == 0
    assert np.isnan([*empty.mean, *empty.cov().ravel(), *ff.linregress(empty)]).all()
    state = ff.Moments().update(X, Y, by=X > 3)
    for merged in (empty + state, state + empty, state + ff.Moments().update([], [])):
        assert_array_equal(merged.matrix, state.matrix)


def test_sums_copies_and_results_do_not_follow_later_updates():
    state = ff.Moments().update(X, Y)
    kept = [state + ff.Moments(), copy.copy(state), pickle.loads(pickle.dumps(state))]
    fit = ff.linregress(state)
    state.update(X, W)
    assert [one.n for one in (*kept, fit, state)] == [40, 40, 40, 40, 80]


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        ({"y": np.where(X > 4, np.nan, Y)}, "NaN"),
        ({"x": np.where(X > 4, np.inf, X)}, "infinity"),
        ({"y": -Y}, "39 more: it has no logarithm"),
        ({"weights": -W}, "negative"),
        ({"y": np.c_[Y, Y]}, r"batch of shape \(2,\) into a state of one series"),
        ({"by": X > 3}, "2 groups"),
    ],
)
def test_a_failed_update_changes_nothing(chunk, message):
    state = ff.Moments(log="y").update(X, Y)
    before = pickle.dumps(state)
    with pytest.raises(ValueError, match=message):
        state.update(**{"x": X, "y": Y} | chunk)
    assert pickle.dumps(state) == before


def test_unlike_states_and_options_are_refused():
    state = ff.Moments().update(X, Y)
    for options in ({"log": "y"}, {"time_unit": "D"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            state + ff.Moments(**options)
    with pytest.raises(ValueError, match="needs Moments\\(log='xy'\\)"):
        ff.powerfit(state)
    with pytest.raises(TypeError, match="weights cannot be applied"):
        ff.linregress(state, weights=W)
    with pytest.raises(ValueError, match="log must be"):
        ff.Moments(log="x")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ff.Moments(log="xy", axis=None, nonpositive="omit"),
        lambda: ff.Moments(time_unit="Y").update(X * 1e200, Y, weights=W),
        lambda: ff.Moments(axis=(0, 2)).update(X.reshape(2, 4, 5), Y.reshape(2, 4, 5)),
        lambda: ff.Moments(nan_policy="omit").update(X, Y, by=["=é", "b"] * 20),
    ],
)
def test_save_and_load(tmp_path, make):
    make().save(tmp_path / "state")
    assert [path.name for path in tmp_path.iterdir()] == ["state"]
    loaded, state = ff.load(tmp_path / "state"), make()
    assert (loaded._options, loaded._axis, repr(loaded)) == (
        state._options,
        state._axis,
        repr(state),
    )
    assert_array_equal(loaded.groups, state.groups)
    assert_array_equal((loaded + state).corr(), (state + state).corr())


def test_version_1_still_opens():
    """Written from x = 1.7e18 + 100 K, y = FIVE as group "a", and K, FIVE times 1e160 as "b"."""
    state = ff.load(Path(__file__).with_name("moments-v1.npz"))
    fit = ff.linregress(state.update([1_700_000_000_000_000_200], [3], by=["a"]))
    assert (fit.groups.tolist(), fit.n.tolist()) == (["a", "b"], [6, 5])
    assert_allclose([fit.slope, fit.rvalue], [[1 / 125, 0.8], [0.8, 0.8]], rtol=1e-14)


def test_files_that_are_not_states(tmp_path):
    good, bad = tmp_path / "good.npz", tmp_path / "bad.npz"
    ff.Moments().update(X, Y).save(good)
    for content in (b"", b"x,y\n1,2\n", good.read_bytes()[:-30], pickle.dumps(ff.Moments())):
        bad.write_bytes(content)
        with pytest.raises(ValueError, match="not a saved fastfit state, or is damaged"):
            ff.load(bad)
    with np.load(good) as file:
        arrays = dict(file)
    for changed, message in (
        ({"x": X}, "not a saved fastfit state"),
        (arrays | {"version": 2}, "version 2.*upgrade"),
        (arrays | {"table": X}, "damaged"),
        ({name: arrays[name] for name in arrays if name != "table"}, "arrays are missing"),
        (arrays | {"groups": np.array([None])}, "damaged"),
    ):
        np.savez(bad, **changed)
        with pytest.raises(ValueError, match=message):
            ff.load(bad)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    ff.Moments().update(X, Y).save(tmp_path / "state")

    def full_disk(file, **arrays):
        file.write(b"PK")
        raise OSError("no space left")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="no space"):
        ff.Moments().save(tmp_path / "state")
    assert [ff.load(path).n for path in tmp_path.iterdir()] == [40]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_of_frames_go_by_name(frame, tmp_path):
    straight, turned = frame({"a": FIVE, "b": -FIVE}), frame({"b": -FIVE, "a": FIVE})
    ff.Moments().update(K, straight).save(tmp_path / "first")
    first = ff.load(tmp_path / "first")
    assert_allclose(ff.linregress(first + ff.Moments().update(K, turned)).slope, [0.8, -0.8])
    with pytest.raises(ValueError, match=r"lacks columns \['b'\]"):
        first.update(K, frame({"a": FIVE, "c": FIVE}))
    assert_allclose(ff.linregress(first.update(K, turned)).slope, [0.8, -0.8])
    assert first.n.tolist() == [10, 10]
    assert list(ff.linregress(first).to_frame()["column"]) == ["a", "b"]
    with pytest.raises(ValueError, match="in another order"):
        ff.linregress(straight, turned)
    assert list(ff.linregress(K, frame({"a": FIVE})).to_frame("pandas")["column"]) == ["a"]


@pytest.mark.parametrize(
    "hold",
    [
        pd.Series,
        pd.Categorical,
        list,
        pl.Series,
        lambda days: pa.array(days).dictionary_encode(),
        lambda days: (pd.Series(K), pd.Series(days)),
    ],
)
@pytest.mark.parametrize(
    ("kind", "data"), [(ff.Moments, (K, FIVE)), (ff.Scatter, (np.c_[K, FIVE],))]
)
def test_labels_with_and_without_a_zone_do_not_join(hold, kind, data, tmp_path):
    days = pd.date_range("2024-03-01", periods=5)
    zoned = days.tz_localize("Asia/Tokyo")
    kind().update(*data, by=hold(zoned)).save(tmp_path / "zoned")
    state = ff.load(tmp_path / "zoned")
    with pytest.raises(ValueError, match="with and without a time zone"):
        state.update(*data, by=hold(days))
    with pytest.raises(ValueError, match="with and without a time zone"):
        kind().update(*data, by=hold(days)) + pickle.loads(pickle.dumps(state))
    assert state.update(*data, by=hold(zoned.tz_convert("UTC"))).n.tolist() == [2] * 5
