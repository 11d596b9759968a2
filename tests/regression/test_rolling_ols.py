"""`rolling_ols`, and the windows by duration and half-life that it shares with `rolling`."""

import tracemalloc
from datetime import timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.regression.rolling import RollingOLS

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

ALL = ("coef", "intercept", "stderr", "r2", "residual", "n")
LINE = ("slope", "intercept", "rvalue", "r2", "stderr", "pvalue", "intercept_stderr", "n")
DAYS = np.datetime64("2024-01-01") + np.arange(6)


def noisy(seed, n, p, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = X @ np.arange(1, p + 1) + 2 + rng.normal(size=n)
    X[rng.random(X.shape) < gaps / p] = y[rng.random(n) < gaps] = np.nan
    return X, y


def bursts(seed, n):
    """Whole times with ties, dense stretches and long pauses."""
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.integers(0, 4, n) + 3000 * (rng.random(n) < 0.0005))


def by_lstsq(X, y, weights, intercept=True):
    """The fields of one window, with Kish's effective count for the degrees of freedom."""
    A = np.c_[X, np.ones(len(X))] if intercept else X
    kept, p = ~np.isnan(A.sum(1) + y), X.shape[1]
    w = weights[kept]
    inverse = np.linalg.pinv(A[kept] * np.sqrt(w)[:, None])
    b = inverse @ (y[kept] * np.sqrt(w))
    rss = w @ (y - A @ b)[kept] ** 2
    freedom = w.sum() ** 2 / (w @ w) - A.shape[1]
    return {
        "coef": b[:p],
        "intercept": b[-1] * intercept,
        "stderr": np.sqrt(rss / freedom * (inverse**2).sum(1))[:p] if freedom > 0 else np.nan,
        "r2": 1 - rss / (w @ (y[kept] - intercept * np.average(y[kept], weights=w)) ** 2),
        "residual": y[-1] - A[-1] @ b,
        "n": kept.sum(),
    }


def assert_right(found, X, y, times, window, halflife, least, intercept=True, most=25):
    """Check every count, and a sample of the windows against a fit of their own."""
    n = len(y)
    firsts = np.searchsorted(times, times - (window or np.inf), "right")
    counts = np.r_[0, np.cumsum(~np.isnan(X.sum(1) + y))]
    counts = counts[1:] - counts[firsts]
    assert_array_equal(found["n"], np.where(counts < least, np.nan, counts))
    assert all(np.isnan(values[counts < least]).all() for values in found.values())
    for end in {n - 1, *np.random.default_rng(0).permutation(n)[:most]}:
        rows = slice(firsts[end], end + 1)
        weights = 0.5 ** ((times[end] - times[rows]) / (halflife or np.inf))
        recent = ~np.isnan(X[rows].sum(1) + y[rows]) & (weights > 0.01)
        if counts[end] >= least and recent.sum() > X.shape[1] + 2:
            right = by_lstsq(X[rows], y[rows], weights, intercept)
            for name, values in found.items():
                assert_allclose(values[end], right[name], 1e-9, 1e-11, err_msg=f"{name} {end}")


def exact(X, y, weights=None):
    """Coefficients, intercept last, and the residual sum of squares, in rational arithmetic."""
    rows = [
        [*map(Fraction, x), 1, Fraction(v)] for x, v in zip(X.tolist(), y.tolist(), strict=True)
    ]
    A = np.array(rows, object)
    S = A.T @ (A if weights is None else A * np.array(weights, object)[:, None])
    for k in range(len(S) - 1):
        S[k] = S[k] / Fraction(S[k, k])
        for j in set(range(len(S))) - {k}:
            S[j] -= S[j, k] * S[k]
    return S[:-1, -1].astype(float), S[-1, -1]


@pytest.mark.parametrize("intercept", [True, False])
def test_equals_statsmodels(intercept):
    X, y = noisy(0, 300, 3, gaps=0.03)
    A = np.c_[X, np.ones(300)] if intercept else X
    right = RollingOLS(y, A, 40, min_nobs=30).fit()
    found = ff.rolling_ols(X, y, 40, intercept=intercept, min_count=30, stats=ALL)
    assert tuple(found) == ALL
    assert_allclose(found["coef"][39:], right.params[39:, :3], rtol=1e-9)
    assert_allclose(found["intercept"][39:], right.params[39:, -1] * intercept, rtol=1e-9)
    assert_allclose(found["stderr"][39:], right.bse[39:, :3], rtol=1e-9)
    assert_allclose(found["r2"][39:], right.rsquared[39:], rtol=1e-9)
    assert_allclose(found["residual"][39:], (y - (A * right.params).sum(1))[39:], atol=1e-9)
    for name in ALL:
        alone = ff.rolling_ols(X, y, 40, intercept=intercept, min_count=30, stats=name)
        assert_array_equal(alone[name], found[name])


@given(
    st.integers(1, 9000),
    st.sampled_from([1, 2, 3, 9]),
    st.sampled_from([None, 7, 40, 500, 1300, 4000]),
    st.sampled_from([None, 20.5, 900]),
    st.booleans(),
    st.booleans(),
)
def test_any_kind_of_window(n, p, window, halflife, timed, intercept):
    window = window or (None if halflife else 10**9)
    (X, y), times = noisy(n, n, p, gaps=0.03), bursts(n, n) if timed else None
    options = {"times": times, "halflife": halflife, "intercept": intercept, "min_count": 4}
    found = ff.rolling_ols(X, y, window, stats=ALL, **options)
    assert_right(found, X, y, times if timed else np.arange(n), window, halflife, 4, intercept, 8)


@pytest.mark.parametrize(
    ("window", "halflife", "timed"),
    [(9, None, False), (30_000, None, False), (None, 5000, False), (5000, 900, True)],
)
@pytest.mark.parametrize("p", [1, 2])
def test_many_tasks_give_the_same_bits(window, halflife, timed, p):
    (X, y), times = noisy(1, 600_001, p, gaps=0.001), bursts(1, 600_001) if timed else None
    options = {"times": times, "halflife": halflife, "min_count": 5, "stats": ALL}
    with ff.use(threads=1):
        alone = ff.rolling_ols(X, y, window, **options)
    with ff.use(threads=3):
        shared = ff.rolling_ols(X, y, window, **options)
    for name in ALL:
        assert_array_equal(alone[name], shared[name])
    assert_right(shared, X, y, times if timed else np.arange(len(y)), window, halflife, 5, most=4)


@pytest.mark.parametrize(
    "window",
    ["36h", "1.5D", "1d12h", timedelta(hours=36), pd.Timedelta("36h"), np.timedelta64(36, "h")],
)
def test_durations_equal_pandas(window):
    X, y = noisy(2, 900, 1, gaps=0.05)
    index = pd.DatetimeIndex(np.datetime64("2024-03-20", "s") + 3600 * bursts(2, 900), tz="UTC")
    x, y = (pd.Series(values, index.tz_convert("Europe/Paris")) for values in (X[:, 0], y))
    found = ff.rolling(x, y, window, times=x.index, stats="rvalue")["rvalue"]
    assert_allclose(found, x.rolling("36h", min_periods=2).corr(y), rtol=1e-9)


@pytest.mark.parametrize("n", [50, 20_000])
def test_half_lives_equal_pandas(n):
    X, y = noisy(3, n, 1, gaps=0.05)
    x, y = pd.Series(X[:, 0]), pd.Series(y)
    x, y = x + 0 * y, y + 0 * x
    found, weighted = ff.rolling(x, y, halflife=12.5), x.ewm(halflife=12.5, min_periods=2)
    assert_allclose(found["rvalue"], weighted.corr(y), rtol=1e-10)
    assert_allclose(found["slope"], weighted.cov(y) / weighted.var(), rtol=1e-10)

    times = np.datetime64("2024-01-01", "ns") + 10**9 * np.cumsum(1 + np.arange(n) % 7)
    found = ff.rolling(x, y, halflife="1min", times=times)
    means = pd.DataFrame([x, y, x * x, x * y]).T.ewm(halflife="1min", times=times).mean().values.T
    slope = (means[3] - means[0] * means[1])[9:] / (means[2] - means[0] ** 2)[9:]
    assert_allclose(found["slope"][9:], slope, rtol=1e-9)
    assert_allclose(found["intercept"][9:], means[1, 9:] - slope * means[0, 9:], rtol=1e-9)


def test_every_field_of_a_line_in_a_duration():
    X, y = noisy(4, 200, 1, gaps=0.05)
    found = ff.rolling(X[:, 0], y, 4.5, times=np.arange(200) / 2, stats=(*LINE, "residual_std"))
    right = ff.rolling(X[:, 0], y, 9, min_count=2, stats=(*LINE, "residual_std"))
    for name in right:
        assert_allclose(found[name], right[name], rtol=1e-10)


def test_errors_under_a_half_life_hold_their_level():
    x, y = np.random.default_rng(5).normal(size=(2, 400, 4000))
    found = ff.rolling(x, y, halflife=20, stats=("slope", "stderr", "pvalue", "residual_std"))
    assert found["stderr"][-1].mean() == pytest.approx(found["slope"][-1].std(), rel=0.05)
    assert (found["pvalue"][-1] < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert found["residual_std"][-1].mean() == pytest.approx(1, rel=0.01)
    count = (1 + 0.5**0.05) / (1 - 0.5**0.05)
    t = np.abs(found["slope"] / found["stderr"])[-1]
    assert_allclose(found["pvalue"][-1], 2 * stats.t.sf(t, count - 2), rtol=1e-4)


KINDS = [
    {"window": 12, "min_count": 6},
    {"window": 700, "min_count": 6},
    {"halflife": 9},
    {"window": 30, "halflife": 9},
    {"window": 40, "times": True},
    {"window": 2500, "halflife": 800, "times": True},
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("groups", [2, 150])
def test_groups_equal_their_own_series(kind, groups):
    (X, y), rng = noisy(6, 12_000, 2, gaps=0.02), np.random.default_rng(0)
    by = np.where(rng.random(len(y)) < 0.01, np.nan, rng.integers(groups, size=len(y)))
    times = bursts(6, len(y)) - 500 * by  # sorted only within the groups, and missing outside them

    def fit(y, rows, by=None):
        options = kind | ({"times": times[rows]} if "times" in kind else {})
        return ff.rolling_ols(X[rows], y[..., rows], by=by, stats=ALL, **options)

    found, both = fit(y, slice(None), by), fit(np.stack([-y, y]), slice(None), by)
    for name in ALL:
        assert np.isnan(found[name][np.isnan(by)]).all()
        assert_allclose(both[name][1], found[name], 1e-7, 1e-9)
    for rows in by == 0, by == 1, by == groups - 1:
        for name, right in fit(y, rows).items():
            assert_allclose(found[name][rows], right, 1e-7, 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_equals_a_loop(kind):
    rng = np.random.default_rng(7)
    X, y = rng.normal(size=(1500, 3, 4, 2)), rng.normal(size=(1500, 3, 4))
    y[rng.random(y.shape) < 0.05] = np.nan
    kind = kind | ({"times": bursts(7, 1500)} if "times" in kind else {}) | {"stats": ALL}
    own, shared = ff.rolling_ols(X, y, axis=0, **kind), ff.rolling_ols(X[:, 0, 0], y.T, **kind)
    middle = ff.rolling_ols(X[:, 0, 0], y.transpose(1, 0, 2).copy(), axis=1, **kind)
    assert own["coef"].shape == X.shape
    for i, j in (0, 0), (2, 1), (1, 3):
        for name, right in ff.rolling_ols(X[:, i, j], y[:, i, j], **kind).items():
            assert_allclose(own[name][:, i, j], right, 1e-8, 1e-10)
        for name, right in ff.rolling_ols(X[:, 0, 0], y[:, i, j], **kind).items():
            assert_allclose(shared[name][j, i], right, 1e-8, 1e-10)
            assert_allclose(middle[name][i, :, j], right, 1e-8, 1e-10)


def test_frames_masks_and_mixed_types():
    X, y = noisy(8, 100_000, 2, gaps=0.01)
    X[:, 0] = np.round(np.nan_to_num(X[:, 0]) * 100)
    right = ff.rolling_ols(X, y, 600, min_count=9)["coef"]
    frame = pl.DataFrame({"a": X[:, 0].astype("i4"), "b": X[:, 1], "y": y}).fill_nan(None)
    masked = np.ma.masked_equal(np.nan_to_num(X, nan=-999), -999)
    for regressors, target in (frame["a", "b"], frame["y"]), (masked, list(y)):
        assert_allclose(ff.rolling_ols(regressors, target, 600, min_count=9)["coef"], right, 1e-10)
    for targets in pd.DataFrame({"u": -y, "v": y}), frame.select(u=-pl.col("y"), v="y"):
        assert_allclose(ff.rolling_ols(X, targets, 600, min_count=9)["coef"][:, 1], right, 1e-10)


@pytest.mark.parametrize("window", [8, 600])
@pytest.mark.parametrize("spike", [1e12, 1e200, np.inf])
def test_a_spike_leaves_no_trace(window, spike):
    X, y = noisy(9, 5 * window, 3)
    right = ff.rolling_ols(X, y, window, stats=ALL)
    X[window, 1], X[window + 2, 0], y[window + 3] = spike, -spike, spike
    found = ff.rolling_ols(X, y, window, stats=ALL)
    clean = np.r_[:window, 2 * window + 3 : 5 * window]
    for name in ALL:
        assert_allclose(found[name][clean], right[name][clean], 1e-10, 1e-12)
    for end in window, window + 5, 2 * window + 2:
        rows = slice(end + 1 - window, end + 1)
        if np.isinf(spike):
            assert np.isnan([*found["coef"][end], found["r2"][end], found["intercept"][end]]).all()
        else:
            coef, sizes = exact(X[rows], y[rows])[0][:3], np.abs(X[rows]).max(0)
            assert_allclose(found["coef"][end] * sizes, coef * sizes, 0, 1e-12 * abs(y[rows]).max())


@pytest.mark.parametrize("spike", [1e12, 1e60])
def test_a_spike_fades_with_its_weight(spike):
    X, y = noisy(10, 520, 2)
    X[20, 0], y[20] = spike, -spike
    found = ff.rolling_ols(X + 1e6, y, halflife=1)["coef"]
    for end in (40, 100, 519) if spike < 1e13 else (450, 519):  # once float64 can hold both
        weights = [Fraction(1, 2**age) for age in range(end, -1, -1)]
        assert_allclose(found[end], exact(X[: end + 1] + 1e6, y[: end + 1], weights)[0][:2], 1e-5)
    assert_allclose(found[-1], exact(X + 1e6, y, weights)[0][:2], 1e-12)


def test_a_fit_outlasts_a_gap_but_not_for_ever():
    X, y = noisy(11, 3000, 1)
    y[50:2900] = np.nan
    found = ff.rolling(X[:, 0], y, halflife=2)["rvalue"]
    assert_allclose(found[50:640], found[49], rtol=1e-12)
    assert np.isnan(found[660:2901]).all()
    assert_allclose(found[2901:], ff.rolling(X[2900:, 0], y[2900:], halflife=2)["rvalue"][1:])


@pytest.mark.parametrize("window", [20, 600])
@pytest.mark.parametrize(
    ("change", "rel"),
    [
        (lambda X, y: (np.add(X, [1e9, -1e12]), y + 1e9), 1e-12),
        (lambda X, y: (X * [1e160, 1e-170], y * 1e10), 1e-12),
        (lambda X, y: (np.add((X * 300).astype("i8"), [17 * 10**17, 0]), y), 1e-12),
        (lambda X, y: (X @ [[1, 1], [0, 1e-8]], y), 1e-6),
        (lambda X, y: (X, X @ [1, 2] + 1e-9 * y), 1e-6),
    ],
    ids=["offsets", "units", "nanoseconds", "nearly collinear", "nearly perfect"],
)
def test_hard_inputs(window, change, rel):
    X, y = change(*noisy(12, 3 * window, 2))
    found = ff.rolling_ols(X, y, window, stats=ALL)
    for end in window - 1, 2 * window + 7:
        rows = slice(end + 1 - window, end + 1)
        coef, rss = exact(X[rows], y[rows])
        assert_allclose([*found["coef"][end], found["intercept"][end]], coef, rel)
        variance = rss / (window - 3) / exact(X[rows, :1], X[rows, 1])[1]
        assert Fraction(found["stderr"][end, 1]) ** 2 / variance == pytest.approx(1, rel=rel)


@pytest.mark.parametrize("window", [10, 600])
@pytest.mark.parametrize(("offset", "dtype"), [(0, "f8"), (1e6, "f8"), (10, "f4")])
@pytest.mark.parametrize("fault", ["sum", "constant"])
def test_a_collinear_window_is_nan_and_recovers(window, offset, dtype, fault):
    X, y = noisy(13, 5 * window, 3)
    X, stretch = (X + offset).astype(dtype), slice(window + 3, 3 * window)
    X[stretch, 2] = X[stretch, 0] + X[stretch, 1] if fault == "sum" else 0.1
    found = ff.rolling_ols(X, y, window, stats=ALL)
    undefined = np.r_[: window - 1, 2 * window + 2 : 3 * window]
    for name in ALL[:-1]:
        assert_array_equal(np.unique(np.nonzero(np.isnan(found[name]))[0]), undefined)
    rows = slice(2 * window + 1, 3 * window + 1)
    assert_allclose(found["coef"][3 * window], exact(X[rows], y[rows])[0][:3], 1e-7)


def test_default_counts_and_degenerate_fits():
    X, y = noisy(14, 6, 2)
    for options, first in (
        ({"window": 5}, 4),
        ({"halflife": 3}, 2),
        ({"window": "5D", "times": DAYS}, 2),
    ):
        found = ff.rolling_ols(X, y, stats=ALL, **options)
        assert_array_equal(np.isnan(found["intercept"]), np.arange(6) < first)
        assert np.isnan(found["stderr"][:3]).all()
    flat = ff.rolling_ols(X, np.full(6, 0.1), 5, stats=ALL)
    assert_array_equal([*flat["coef"][-1], *flat["stderr"][-1], flat["r2"][-1]], [0] * 4 + [np.nan])
    assert ff.rolling_ols(X[:0], y[:0], "5D", times=DAYS[:0])["coef"].shape == (0, 2)


@pytest.mark.parametrize(
    ("times", "window", "counts"),
    [
        (DAYS, "2D", [1, 2, 2, 2, 2, 2]),
        (DAYS, "49h", [1, 2, 3, 3, 3, 3]),
        (DAYS, "1ns", [1] * 6),
        (pl.Series(DAYS), "9" * 25 + "W", [1, 2, 3, 4, 5, 6]),
        (np.arange(6).astype("M8[M]"), "30D", [1, 1, 2, 1, 1, 1]),
        (DAYS.astype("M8[ns]"), "200D1ns", [1, 2, 3, 4, 5, 6]),
        (np.array([0, 0, 2**60, 2**60 + 1, 2**61, 2**61]), 2**60 + 1, [1, 2, 3, 2, 3, 4]),
        (np.array([-9, -9, 0, 9, 9, 9]) * 10**18, 5, [1, 2, 1, 1, 2, 3]),
        (np.arange(6, dtype="u8") + np.uint64(2**63 - 3), 2.5, [1, 2, 3, 3, 3, 3]),
        (np.arange(6, dtype="f4") / 2, 1, [1, 2, 2, 2, 2, 2]),
    ],
)
def test_a_duration_is_open_on_the_left(times, window, counts):
    found = ff.rolling(np.arange(6), np.ones(6), window, times=times, min_count=1, stats="n")
    assert_array_equal(found["n"], counts)


@pytest.mark.parametrize(
    "kind", [{"window": 250}, {"halflife": 9}, {"window": 5000, "times": True}]
)
def test_memory_does_not_grow_with_the_rows(kind):
    def extra(n):
        (X, y), options = (
            noisy(15, n, 3),
            kind | ({"times": bursts(0, n)} if "times" in kind else {}),
        )
        tracemalloc.start()
        with ff.use(threads=1):
            found = ff.rolling_ols(X, y, stats="intercept", **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - found["intercept"].nbytes

    extra(20_000)
    assert extra(2_400_000) < min(extra(600_000) + 2e6, 16e6)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"window": None}, TypeError, "window, halflife"),
        ({"window": "3D"}, TypeError, "pass each row's date as times"),
        ({"window": np.timedelta64(3, "ns")}, TypeError, "as times"),
        ({"halflife": "3D", "times": range(6)}, TypeError, "as times"),
        ({"times": DAYS}, TypeError, "must be a duration"),
        ({"halflife": 0}, ValueError, "halflife must be"),
        ({"halflife": np.nan}, ValueError, "halflife must be"),
        *[
            ({"window": window, "times": DAYS}, ValueError, "positive duration")
            for window in ["1M", "", "0D", "-3D", "3", timedelta(-1), np.timedelta64("NaT", "D")]
        ],
        ({"times": [0, 1, 2, 4, 3, 5]}, ValueError, "row 4 is earlier than row 3"),
        ({"times": [5, 1, 6, 2, 4, 3], "by": [0, 1] * 3}, ValueError, "group.*row 4 .* row 2"),
        ({"times": [0, 1, np.nan, 3, 4, 5]}, ValueError, r"times contains NaN \(row 2\)"),
        ({"times": np.ma.masked_equal(range(6), 3)}, ValueError, "row 3"),
        ({"window": "1D", "times": [*DAYS[:5], np.datetime64("NaT", "D")]}, ValueError, "row 5"),
        ({"times": range(5)}, ValueError, "one value per row"),
        ({"times": pd.Series(range(6))[::-1], "y": pd.Series(range(6))}, ValueError, "labels"),
        ({"stats": "slope"}, ValueError, "'coef'.*not 'slope'"),
        ({"min_count": 4}, ValueError, "min_count"),
        ({"X": np.ones(6)}, ValueError, r"X\[:, None\]"),
        ({"y": None}, TypeError, "y must be"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        ff.rolling_ols(**{"X": np.eye(6, 2), "y": np.ones(6), "window": 3, **options})


def test_members_in_units_of_their_own():
    X, y = noisy(16, 60, 3)
    units = np.array([[1, 1, 1], [1e-200] * 3, [1e200] * 3, [1, 1e-200, 1]])[:, None]
    found = ff.rolling_ols(X * units, np.stack([y] * 4), 9)["coef"] * units
    assert_allclose(found, np.stack([ff.rolling_ols(X, y, 9)["coef"]] * 4), rtol=1e-11)
