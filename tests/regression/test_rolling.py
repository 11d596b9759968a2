import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from exact_models import EXACT
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture(params=["as planned", "with cores"])
def any_cut(request, monkeypatch):
    """Short series need no cores for long windows; have them take some too."""
    if request.param == "with cores":
        monkeypatch.setattr("fastfit.regression.rolling.runs._FEW_STEPS", 0)


K, Y = np.arange(5), np.array([1, 3, 2, 5, 4])
PLAIN = ("slope", "intercept", "rvalue", "n")
ALL = (*PLAIN, "r2", "pvalue", "stderr", "intercept_stderr", "residual_std")


def two_passes(x, y):
    kept = ~(np.isnan(x) | np.isnan(y))
    x, y = x[kept].astype(float), y[kept].astype(float)
    dx, dy = x - x.mean(), y - y.mean()
    slope = dx @ dy / (dx @ dx)
    return {
        "n": len(x),
        "slope": slope,
        "intercept": y.mean() - slope * x.mean(),
        "rvalue": dx @ dy / np.sqrt((dx @ dx) * (dy @ dy)),
        "stderr": np.sqrt(((dy - slope * dx) ** 2).sum() / (len(x) - 2) / (dx @ dx)),
    }


def assert_right(found, x, y, window, least=None, most=60):
    """Compare the ends and a sample of one series with each window fitted on its own."""
    least, n = least or window, len(x)
    counts = np.r_[0, np.cumsum(~(np.isnan(x) | np.isnan(y)))]
    counts = counts[1:] - counts[np.maximum(np.arange(1, n + 1) - window, 0)]
    for values in found.values():
        assert np.isnan(values[counts < least]).all()
    assert_array_equal(np.isnan(found["slope"]), counts < max(least, 2))
    ends = np.flatnonzero(counts >= max(least, 3))
    for end in {*ends[:3], *ends[-3:], *np.random.default_rng(0).permutation(ends)[:most]}:
        rows = slice(max(0, end + 1 - window), end + 1)
        right = two_passes(x[rows], y[rows])
        for name, values in found.items():
            assert values[end] == pytest.approx(right[name], rel=1e-10, abs=1e-12), (name, end)


def noisy(seed, *shape, gaps=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=shape)
    y = 2 * x + 1 + rng.normal(size=shape)
    x[rng.random(shape) < gaps] = y[rng.random(shape) < gaps] = np.nan
    return x, y


def exact(x, y):
    """Slope, r squared and the squared standard error, in rational arithmetic."""
    x, y = ([Fraction(v) for v in np.asarray(values).tolist()] for values in (x, y))
    mean_x, mean_y = sum(x) / len(x), sum(y) / len(y)
    dx, dy = [v - mean_x for v in x], [v - mean_y for v in y]
    sxx, sxy, syy = (sum(map(Fraction.__mul__, a, b)) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
    return sxy / sxx, sxy**2 / sxx / syy, (syy - sxy**2 / sxx) / (len(x) - 2) / sxx


def assert_exact(x, y, window, ends, rel=1e-12):
    plain, full = ff.rolling(x, y, window), ff.rolling(x, y, window, stats=ALL)
    for end in ends:
        slope, r2, variance = exact(x[end + 1 - window : end + 1], y[end + 1 - window : end + 1])
        for found in plain, full:
            assert found["slope"][end] == pytest.approx(float(slope), rel=rel, abs=0)
            assert found["rvalue"][end] ** 2 == pytest.approx(float(r2), rel=rel, abs=0)
        assert float(Fraction(full["stderr"][end]) ** 2 / variance) == pytest.approx(1, rel=rel)


def test_every_field_equals_scipy():
    x, y = noisy(0, 60)
    found = ff.rolling(x, y, 9, stats=ALL)
    assert tuple(found) == ALL
    for end in range(8, 60):
        right = stats.linregress(x[end - 8 : end + 1], y[end - 8 : end + 1])
        for name in "slope", "intercept", "rvalue", "pvalue", "stderr", "intercept_stderr":
            assert found[name][end] == pytest.approx(getattr(right, name), rel=1e-10)
        own = ff.linregress(x[end - 8 : end + 1], y[end - 8 : end + 1])
        for name in "r2", "residual_std", "n":
            assert found[name][end] == pytest.approx(getattr(own, name), rel=1e-12)
    for name in ALL:
        assert_allclose(ff.rolling(x, y, 9, stats=name)[name], found[name], rtol=1e-12)
        assert np.isnan(found[name][:8]).all()


def test_equals_pandas_with_gaps():
    x, y = noisy(1, 500, gaps=0.1)
    right = pd.Series(x).rolling(20, min_periods=5).corr(pd.Series(y))
    found = ff.rolling(pd.Series(x), pl.Series(y).fill_nan(None), 20, min_count=5)
    assert list(found) == ["slope", "intercept", "rvalue"]
    assert_allclose(found["rvalue"], right, rtol=1e-10)


@given(st.integers(1, 3000), st.integers(2, 1400), st.floats(0, 1), st.booleans())
def test_any_length_and_window(any_cut, length, window, share, errors):
    x, y = noisy(length, length, gaps=0.05)
    least = max(1, int(share * window * 0.9))
    names = (*PLAIN, "stderr") if errors else PLAIN
    assert_right(ff.rolling(x, y, window, stats=names, min_count=least), x, y, window, least, 10)


@pytest.mark.parametrize("window", [3, 250, 513, 5000, 90_000, 10**30])
@pytest.mark.parametrize("kind", ["f8", ">f8"])
def test_many_tasks_give_the_same_bits(window, kind):
    x, y = noisy(2, 700_001, gaps=0.001)
    with ff.use(threads=1):
        alone = ff.rolling(x.astype(kind), y, window, min_count=3)
    with ff.use(threads=3):
        shared = ff.rolling(x.astype(kind), y, window, min_count=3)
    assert_array_equal(alone["rvalue"], shared["rvalue"])
    assert_right(shared, x, y, min(window, len(x)), 3, 15)


@pytest.mark.parametrize("window", [4, 600])
@pytest.mark.parametrize(
    ("view", "axis"),
    [
        (lambda a: a, 0),
        (lambda a: a.T, -1),
        (lambda a: a.transpose(1, 0, 2).copy(), 1),
        (lambda a: a.T.copy(), 2),
        (lambda a: a[::-1, ::2, 1:], 0),
        (lambda a: a.astype("f4"), 0),
        (lambda a: a[:, :1, :1], 0),
    ],
)
def test_batch_equals_loop(view, axis, window):
    x, y = map(view, noisy(3, 1500, 5, 7, gaps=0.02))
    found = ff.rolling(x, y, window, axis=axis, min_count=3)["slope"]
    assert found.shape == x.shape
    x, y, found = (np.moveaxis(a, axis, -1) for a in (x, y, found))
    for index in np.ndindex(x.shape[:-1]):
        alone = ff.rolling(x[index].astype(float), y[index].astype(float), window, min_count=3)
        assert_allclose(found[index], alone["slope"], rtol=1e-10)


@pytest.mark.parametrize("axis", [0, 1, -1, -2])
def test_a_small_batch(axis):
    x, y = noisy(4, 30, 20, gaps=0.05)
    found = ff.rolling(x, np.asfortranarray(y), 6, axis=axis, min_count=3)
    for k in range(20):
        mine = {name: values.take(k, 1 - axis % 2) for name, values in found.items()}
        assert_right(mine, x.take(k, 1 - axis % 2), y.take(k, 1 - axis % 2), 6, 3, 3)


@pytest.mark.parametrize("shape", [(3000, 300), (6, 100_000)])
def test_one_x_serves_a_large_batch(shape):
    _, y = noisy(4, *shape)
    for axis, values in (0, y), (1, y.T.copy()):
        found = ff.rolling(np.arange(shape[0]), values, 5, axis=axis)["slope"]
        right = (2 * (y[4:] - y[:-4]) + y[3:-1] - y[1:-3]) / 10
        assert_allclose(np.moveaxis(found, axis, 0)[4:], right, atol=1e-13)


@pytest.mark.parametrize(
    ("length", "groups", "window"),
    [
        (300, 7, 5),
        (5000, 900, 4),
        (9000, 3, 700),
        (30_000, 20, 700),
        (600_000, 3, 20),
        (600_000, 2, 80_000),
    ],
)
def test_groups_equal_their_own_series(monkeypatch, length, groups, window):
    monkeypatch.setattr("fastfit.regression.rolling.runs._GROUPS", 3000)
    x, y = noisy(5, length, gaps=0.01)
    by = (groups * np.random.default_rng(0).random(length) ** 2).astype(int) * 1000 - 5
    found = ff.rolling(x, y, window, by=by, min_count=3, stats=(*PLAIN, "stderr"))
    for label in np.unique(by)[:: 1 + groups // 30]:
        rows = by == label
        mine = {name: values[rows] for name, values in found.items()}
        assert_right(mine, x[rows], y[rows], window, 3, 8)


@pytest.mark.parametrize("kind", ["M8[ns]", "i8", ">f4"])
def test_groups_remember_their_rows_from_chunk_to_chunk(monkeypatch, kind):
    monkeypatch.setattr("fastfit.regression.rolling.groups._CHUNK", 64 * (3 + len(ALL)))
    rng = np.random.default_rng(0)
    x = (np.cumsum(rng.integers(1, 99, 900)) + (kind != ">f4") * 17 * 10**17).astype(kind)
    x = np.ma.masked_where(rng.random(900) < 0.05, x)
    by = rng.choice([1, 2, 3, np.nan], 900, p=[0.6, 0.3, 0.02, 0.08])
    by[300:500] = np.nan
    y = rng.normal(size=900) * np.where(by == 2, 1e200, 1) + 1e6 * (by == 3)
    found = ff.rolling(x, y, 5, by=by, min_count=3, stats=ALL)
    with ff.use(threads=1):
        alone = ff.rolling(x, y, 5, by=by, min_count=3, stats=ALL)
    for name in ALL:
        assert_array_equal(found[name], alone[name])
        assert np.isnan(found[name][np.isnan(by)]).all()
    for rows in by == 1, by == 2, by == 3:
        for name, right in ff.rolling(x[rows], y[rows], 5, min_count=3, stats=ALL).items():
            assert_allclose(found[name][rows], right, rtol=1e-10)


def test_rows_without_a_label_are_nan_and_in_no_window():
    by = ["a", None, "b", "a", "b", None, "a"]
    found = ff.rolling(np.arange(7), [0, 9, 0, 3, 4, 9, 0], 2, by=by)["slope"]
    assert_allclose(found, [np.nan] * 3 + [1, 2, np.nan, -1])
    assert np.isnan(ff.rolling([1, 2], [1, 2], 2, by=[np.nan, np.nan])["slope"]).all()


@pytest.mark.filterwarnings("error")
def test_groups_skip_a_signalling_nan_quietly():
    x = K.astype("f4")
    x.view("u4")[2] = 0x7F800001
    assert ff.rolling(x, Y, 5, by=K * 0, min_count=2, stats="n")["n"][-1] == 4


def forms(x, y, window, name, **options):
    """The field of one series: alone, inside batches, and as one of two groups."""
    y, other = np.asanyarray(y), np.arange(len(y)) ** 2 % 7
    yield ff.rolling(x, y, window, stats=name, **options)[name]
    yield ff.rolling(x, y, window, stats=ALL, **options)[name]
    both = np.ma.stack([y, other.astype(y.dtype)])
    yield ff.rolling(x, both, window, stats=name, axis=1, **options)[name][0]
    yield ff.rolling(x, both.T.copy(), window, stats=name, **options)[name][:, 0]
    by = np.tile([0, 1], len(y))
    yield ff.rolling(np.repeat(x, 2), both.T.ravel(), window, stats=name, by=by, **options)[name][
        ::2
    ]


@pytest.mark.parametrize(
    ("x", "y", "window", "name", "right"),
    [
        ([1, 1e12, 2, 4, 3, 7], [2, -1e12, 1, 3, 5, 4], 3, "rvalue", -0.2401922307076307),
        ([1, 1e300, 2, 4, 3, 7], [2, -1e-300, 1, 3, 5, 4], 3, "rvalue", -0.2401922307076307),
        ([1, np.inf, 2, 4, 3, 7], [2, 1, -np.inf, 3, 5, 4], 3, "rvalue", -0.2401922307076307),
        ([1, 2, np.inf], [1, 3, 2], 3, "slope", np.nan),
        ([1, 2, 3], [1, 3, np.inf], 3, "slope", np.nan),
        (1e9 + K, 1e9 + Y, 3, "rvalue", 0.65465367070797714),
        (1_700_000_000 + 60 * K, Y, 5, "stderr", 0.0057735026918962576),
        (1_700_000_000_000_000_000 + 100 * K, Y, 5, "slope", 1 / 125),
        (K, np.uint64(2**64 - 9) + Y.astype("u8"), 5, "rvalue", 0.8),
        ((1_700_000_000_000_000_000 + 100 * K).astype("M8[ns]"), Y, 5, "slope", 1e9 / 125),
        ([5, 0.1, 0.1, 0.1], [3, 1, 2, 4], 3, "slope", np.nan),
        ([5, 0.1, 0.1, 0.1], [3, 1, 2, 4], 3, "rvalue", np.nan),
        ([3, 1, 2, 4], [5, 0.1, 0.1, 0.1], 3, "slope", 0),
        ([3, 1, 2, 4], [5, 0.1, 0.1, 0.1], 3, "rvalue", np.nan),
        ([3, 1, 2, 4], [5, 0.1, 0.1, 0.1], 3, "pvalue", np.nan),
        ([1, 3], [2, 6], 2, "slope", 2),
        ([1, 3], [2, 6], 2, "stderr", np.nan),
        ((K + 1) * 1e160, Y * 1e160, 5, "rvalue", 0.8),
        ((K + 1) * 1e-170, Y * 1e-170, 5, "intercept", 0.6e-170),
        ((K + 1) * 1e-100, Y * 1e160, 5, "stderr", 0.12**0.5 * 1e260),
        ((K + 1) * 1e-200, Y * 1e200, 5, "pvalue", 0.10408803866182788),
        ((K + 1) * 1e200, Y * 1e-200, 5, "pvalue", 0.10408803866182788),
        ((K * 10**12).astype("m8[ns]"), Y * 1e-303, 5, "slope", 0.8e-306),
        ((K + 1) * 5e-324, Y * 5e-324, 5, "slope", 0.8),
        (np.array([30000, 31000, 32000, 29000, 28000], "i2"), Y, 5, "rvalue", -0.6),
        (K.astype(">f8"), Y, 5, "rvalue", 0.8),
    ],
)
def test_hard_inputs(x, y, window, name, right):
    for found in forms(x, y, window, name):
        assert_allclose(found[-1], right, rtol=1e-14)


@pytest.mark.parametrize("kind", EXACT)
def test_values_with_more_digits_than_float64(kind):
    for found in forms(EXACT[kind], Y, 5, "slope"):
        assert_allclose(found[-1], 0.008, rtol=1e-14)
    assert ff.rolling(Y, EXACT[kind], 5)["rvalue"][-1] == pytest.approx(0.8, rel=1e-14)


def test_long_integers_in_some_chunks_of_groups_only(monkeypatch):
    monkeypatch.setattr("fastfit.regression.rolling.groups._CHUNK", 200)
    x, by = np.arange(300) ** 2 % 97, np.arange(300) % 2
    x[100:200] += 2**60
    by[200:260] = 0
    x[261::2] += 2**60
    found = ff.rolling(x, x[::-1] % 13, 3, by=by)["slope"]
    for rows in by == 0, by == 1:
        assert_allclose(
            found[rows], ff.rolling(x[rows], x[::-1][rows] % 13, 3)["slope"], 1e-9, 1e-14
        )


def test_groups_in_several_passes(monkeypatch):
    x, y = noisy(12, 2000)
    by = np.random.default_rng(0).integers(-5, 400, len(x))
    right = pd.DataFrame({"x": x, "y": y}).groupby(by).rolling(6, 3).corr()["x"].xs("y", level=2)
    monkeypatch.setattr("fastfit.regression.rolling.groups._GROUPS_PER_PASS", 50)
    found = ff.rolling(x, y, 6, by=by, min_count=3)["rvalue"]
    assert_allclose(found, right.droplevel(0).sort_index(), atol=1e-9)


@pytest.mark.parametrize("wrap", [pd.Series, lambda v: xr.DataArray(v, {"t": K})])
def test_labels_must_agree(wrap):
    x, y = wrap(K), wrap(Y)
    assert ff.rolling(x, y, 5, by=x * 0)["rvalue"][-1] == pytest.approx(0.8)
    for other, by in (y[::-1], None), (y, x[::-1]):
        with pytest.raises(ValueError, match=r"align.*to_numpy"):
            ff.rolling(x, other, 3, by=by)


def test_a_frame_of_series_is_converted_in_chunks():
    x, y = noisy(13, 100_000, 3, gaps=0.01)
    found = ff.rolling(x[:, 0], pl.DataFrame(y).fill_nan(None), 700, min_count=600)["slope"]
    assert_allclose(found, ff.rolling(x[:, 0], y, 700, min_count=600)["slope"], atol=1e-13)


def test_skipped_entries():
    masked = np.ma.masked_equal([1, 3, 2, 5, -999], -999)
    for found in forms(K + 1, masked, 5, "stderr", min_count=4):
        assert_allclose(found[-1], 0.51961524227066319, rtol=1e-14)
    for found in forms(np.arange(6), [np.nan, np.nan, 2, 5, 4, 7], 6, "stderr", min_count=4):
        assert_allclose(found[-1], 0.565685424949238, rtol=1e-14)
    days = np.array(["2020-01-01", "NaT", "2020-01-03"], "M8[ns]")
    found = ff.rolling(days, [1, 9, 5], 3, min_count=2, stats=ALL, time_unit="D")
    assert (found["slope"][-1], found["n"][-1]) == pytest.approx((2, 2))
    assert found["intercept"][-1] == pytest.approx(1 - 2 * 18262)


@pytest.mark.parametrize("noise", [0.3, 0.1, 0.03, 0.01])
def test_errors_of_close_fits_keep_their_digits(noise):
    x, y = np.random.default_rng(0).normal(size=(2, 400))
    assert_exact(x + 1e6, x + noise * y, 30, range(29, 400, 37), rel=5e-13)


@pytest.mark.parametrize("window", [5, 700])
def test_near_perfect_fit_keeps_its_error(any_cut, window):
    x = np.arange(2000.0) % 11
    y = x + np.resize([1, -1, 0, -1, 1], 2000) * 2.0**-30
    assert_exact(x, y, window, [window - 1, 1500, 1999], rel=1e-5)


@pytest.mark.parametrize("window", [4, 600])
def test_a_window_depends_only_on_its_rows(any_cut, window):
    x, y = noisy(6, 5 * window)
    x[:window] *= 1e200
    y[2 * window : 3 * window] *= 1e-200
    x[3 * window :] += 1e12
    y[4 * window] = 1e15
    ends = [*range(window - 1, 5 * window, window), window + 1, 2 * window + 1, 3 * window + 1]
    assert_exact(x, y, window, [end for end in ends if end < 4 * window], rel=1e-10)
    last = slice(4 * window, None)
    assert ff.rolling(x, y, window)["slope"][-1] == pytest.approx(float(exact(x[last], y[last])[0]))


@pytest.mark.parametrize("window", [4, 600])
def test_nanoseconds_years_apart(any_cut, window):
    rng = np.random.default_rng(7)
    x = np.cumsum(rng.integers(1, 300, 3 * window))
    x += np.repeat([-(10**18), 5, 1_700_000_000_000_000_000], window)
    assert_exact(
        x, rng.normal(size=len(x)), window, [window - 1, 2 * window - 1, len(x) - 1], 1e-11
    )


@pytest.mark.parametrize("window", [3, 40, 600])
@pytest.mark.parametrize("gaps", [0, 0.6])
def test_jumps_spikes_and_flat_stretches(any_cut, window, gaps):
    rng = np.random.default_rng(window)
    x, y = noisy(9, 12 * window, gaps=gaps / 2)
    x += np.repeat(rng.choice([0, 1e7, -3e4], 8), 3 * window // 2 + 1)[: len(x)]
    y[::window] *= 1e6
    y[7 * window + 1 : 9 * window] = 0.1
    found = ff.rolling(x, y, window, min_count=3)
    for end in range(window, len(x), 1 + window // 9):
        rows = slice(end + 1 - window, end + 1)
        right = ff.linregress(x[rows], y[rows], nan_policy="omit")
        if right.n >= 3:
            assert_allclose(found["rvalue"][end], right.rvalue, rtol=0, atol=1e-13)
            assert_allclose(found["slope"][end], right.slope, rtol=1e-10)


def with_extra_bytes(*arguments, threads, **options):
    """The result, and the most memory that the call held beside it."""
    tracemalloc.start()
    with ff.use(threads=threads):
        found = ff.rolling(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found, peak - sum(values.nbytes for values in found.values())


def test_columns_in_pieces_are_not_copied():
    x, y = noisy(10, 6_000_000, gaps=0.01)
    pieces = pl.concat([pl.Series(part) for part in np.array_split(x, 7)], rechunk=False)
    nulls = pl.Series(y).fill_nan(None)
    right = ff.rolling(x, y, 30, min_count=20, stats="slope")["slope"]
    found, extra = with_extra_bytes(pieces, nulls, 30, min_count=20, stats="slope", threads=1)
    assert extra < x.nbytes / 2
    assert np.allclose(found["slope"], right, rtol=0, atol=1e-12, equal_nan=True)


def test_r_stays_within_one():
    x, _ = noisy(8, 5000)
    assert np.nanmax(np.abs(ff.rolling(x, 0.3 * x + 0.1, 7)["rvalue"])) <= 1
    assert_array_equal(np.abs(ff.rolling(x, x[::-1], 2)["rvalue"][1:]), 1)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,), (4,)])
def test_too_few_rows(shape):
    found = ff.rolling(np.ones(shape), np.ones(shape), 5)["slope"]
    assert found.shape == shape
    assert np.isnan(found).all()


@pytest.mark.parametrize("window", [100, 1_000_000])
def test_inputs_are_not_copied(window):
    x = np.arange(4_000_000)
    y = (x % 7).astype(">f4")
    ff.rolling(x[:20_000], y[:20_000], min(window, 1000))
    assert with_extra_bytes(x, y, window, stats="slope", threads=2)[1] < x.nbytes / 2


@pytest.mark.parametrize("sizes", ["alike", "one long and many short"])
def test_groups_need_little_memory(sizes):
    x, y = noisy(11, 1_200_000)
    rows = np.arange(len(x))
    by, window = (rows % 1000, 40) if sizes == "alike" else (np.maximum(rows, 700_000), 200_000)
    ff.rolling(x[:20_000], y[:20_000], 1000, stats=ALL)
    assert with_extra_bytes(x, y, window, by=by, stats=ALL, threads=8)[1] < 64e6 + by.nbytes


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"window": 0}, ValueError, "window must be"),
        ({"window": 2.5}, TypeError, "window must be"),
        ({"window": True}, TypeError, "window must be"),
        ({"min_count": 4}, ValueError, "min_count must be a whole number from 1 to 3"),
        ({"stats": ["beta"]}, ValueError, "'slope'.*not 'beta'"),
        ({"stats": ()}, ValueError, "stats is empty"),
        ({"stats": 3}, TypeError, "stats must be"),
        ({"axis": None}, TypeError, "axis must be"),
        ({"axis": 1}, ValueError, "axis"),
        ({"time_unit": "day"}, ValueError, "time_unit"),
        ({"y": Y[:4]}, ValueError, "same length"),
        ({"by": [1, 2]}, ValueError, "one label for each"),
        ({"y": np.ones((5, 2)), "by": K}, ValueError, "1-D"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        ff.rolling(**{"x": K * 1.0, "y": Y * 1.0, "window": 3, **options})
