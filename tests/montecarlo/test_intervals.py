import itertools
import tracemalloc
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff
from fastfit.inputs.arguments import pair_source
from fastfit.montecarlo import sample
from fastfit.montecarlo.arguments import prepared
from fastfit.montecarlo.intervals import acceleration

STATISTICS = ("slope", "intercept", "rvalue")


def by_hand(x, y, axis=-1, *, name):
    dx, dy = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    xx, yy, xy = (dx * dx).sum(-1), (dy * dy).sum(-1), (dx * dy).sum(-1)
    with np.errstate(invalid="ignore"):
        intercept = y.mean(-1) - xy / xx * x.mean(-1)
        return {"slope": xy / xx, "intercept": intercept, "rvalue": xy / np.sqrt(xx * yy)}[name]


def skewed(n):
    rng = np.random.default_rng(n)
    x = rng.exponential(size=n)
    return x, 1 + 2 * x + (1 + x) * rng.exponential(size=n)


@pytest.fixture(params=[1 << 14, 5], ids=["whole", "blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(sample, "_BLOCK", request.param)


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
def test_intervals_agree_with_scipy(backend, name, method):
    x, y = skewed(40)
    options = {"method": method, "confidence_level": 0.9, "rng": 0, "n_resamples": 30_000}
    scipy = partial(stats.bootstrap, (x, y), partial(by_hand, name=name), paired=True)
    ours, theirs = ff.bootstrap(x, y, name, **options), scipy(**options)
    assert_allclose(
        ours.confidence_interval, theirs.confidence_interval, atol=0.15 * theirs.standard_error
    )
    assert stats.ks_2samp(ours.bootstrap_distribution, theirs.bootstrap_distribution).pvalue > 0.001
    # From the same distribution, SciPy reads the same interval.
    theirs.bootstrap_distribution = ours.bootstrap_distribution
    same = scipy(**{**options, "n_resamples": 0}, bootstrap_result=theirs)
    assert_allclose(ours.confidence_interval, same.confidence_interval, rtol=1e-10)
    assert_allclose(ours.standard_error, same.standard_error, rtol=1e-12)
    assert_allclose(ours.statistic, getattr(stats.linregress(x, y), name), rtol=1e-13)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("name", STATISTICS)
def test_resamples_follow_the_exact_law(backend, name):
    x, y = skewed(6)
    rows = np.array(list(itertools.product(range(6), repeat=6)))
    exact = by_hand(x[rows], y[rows], name=name)[np.ptp(rows, axis=1) > 0]
    values, ways = np.unique(exact.round(8), return_counts=True)
    result = ff.bootstrap(x, y, name, n_resamples=200_000, rng=0)
    found = result.bootstrap_distribution[~np.isnan(result.bootstrap_distribution)]
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, found)
    assert_allclose(found, values[nearest], rtol=0, atol=1e-8)
    counts = np.bincount(nearest, minlength=len(values))
    assert stats.chisquare(counts, ways * len(found) / ways.sum()).pvalue > 0.001
    assert stats.binomtest(int(result.n_degenerate), 200_000, 6 / 6**6).pvalue > 0.001


def test_a_long_sorted_sample_has_the_sandwich_error(backend):
    x, y = skewed(40_000)
    x, y = np.sort(x), y[np.argsort(x)]
    fit, dx = stats.linregress(x, y), x - x.mean()
    sandwich = np.linalg.norm(dx * (y - fit.intercept - fit.slope * x)) / (dx @ dx)
    found = []
    for threads in (1, 3):
        with ff.use(threads=threads):
            found.append(ff.bootstrap(x, y, n_resamples=1000, rng=0))
    assert found[0].standard_error == pytest.approx(sandwich, rel=0.08)
    np.testing.assert_equal(found[0].to_dict(), found[1].to_dict())


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("kind", ["plain", "outlier", "two outliers", "lone x"])
def test_the_jackknife_equals_leaving_each_row_out(name, kind):
    x, y = skewed(17)
    if "outlier" in kind:
        x[0], y[0 if kind == "outlier" else 9] = 1e6, -1e6
    if kind == "lone x":
        x = 1.0 * (np.arange(17) == 3)
    left = np.array([by_hand(np.delete(x, k), np.delete(y, k), name=name) for k in range(17)])
    gaps = np.nanmean(left) - left
    expected = np.nansum(gaps**3) / (6 * np.nansum(gaps**2) ** 1.5)
    line = prepared([pair_source(x, y)], name, shuffled=False)
    assert acceleration(line.left_out(0, 0)) == pytest.approx(expected, rel=1e-8)


K, Y = np.arange(8), np.array([1, 3, 2, 5, 4, 8, 6, 9])
EPOCH = 1_700_000_000_000_000_000


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize(
    ("x", "y", "x_map", "y_map"),  # each map is (offset, scale) from K or Y
    [
        (1.7e9 + 60 * K, Y + 1e12, (1.7e9, 60), (1e12, 1)),
        (EPOCH + 100 * K, Y, (EPOCH, 100), (0, 1)),
        (K, (Y + EPOCH).astype(np.uint64), (0, 1), (EPOCH, 1)),
        ((EPOCH + 100 * K).astype("M8[ns]"), Y.astype("m8[m]"), (1.7e9, 1e-7), (0, 60)),
        ((K + 1) * 1e160, Y * 1e160, (1e160, 1e160), (0, 1e160)),
        ((K + 1) * 1e-170, Y * 1e-170, (1e-170, 1e-170), (0, 1e-170)),
        (K * 1e-150, Y * 1e150, (0, 1e-150), (0, 1e150)),
        ((25_000 + 1000 * K).astype(np.int16), Y.astype(np.float32), (25_000, 1000), (0, 1)),
        (K.astype(">f8"), Y.repeat(2)[::2], (0, 1), (0, 1)),
        (K.tolist(), Y.astype(np.longdouble), (0, 1), (0, 1)),
    ],
)
def test_hard_inputs_resample_like_their_plain_twins(backend, name, x, y, x_map, y_map):
    (x0, dx), (y0, dy) = x_map, y_map
    slopes, intercepts, rvalues = (
        ff.bootstrap(1.0 * K, 1.0 * Y, one, n_resamples=300, rng=1) for one in STATISTICS
    )
    found = ff.bootstrap(x, y, name, n_resamples=300, rng=1)
    b, a = slopes.bootstrap_distribution, intercepts.bootstrap_distribution
    if name == "intercept":
        expected, unit = y0 + dy * (a - b * (x0 / dx)), dy * (1 + x0 / dx)
        assert found.confidence_interval.low <= found.statistic <= found.confidence_interval.high
    else:
        plain, unit = (slopes, dy / dx) if name == "slope" else (rvalues, 1)
        expected = plain.bootstrap_distribution * unit
        assert_allclose(np.divide(found.confidence_interval, unit), plain.confidence_interval)
        assert_allclose(found.standard_error / unit, plain.standard_error)
    assert_allclose(found.bootstrap_distribution, expected, rtol=1e-14, atol=1e-13 * unit)
    assert_allclose(found.statistic, getattr(ff.linregress(x, y), name), 1e-14, 1e-14 * unit)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("outlier", [1e12, 1e250])
def test_resamples_without_an_outlier_are_unaffected_by_it(backend, outlier):
    x, y = skewed(12)
    calm, wild, marked = (
        ff.bootstrap([first, *x], [-first, *y], n_resamples=500, rng=0).bootstrap_distribution
        for first in (0.5, outlier, 1e6)
    )
    missed = np.abs(marked + 1) > 1e-3
    assert 100 < missed.sum() < 300
    assert_allclose(wild[missed], calm[missed], rtol=1e-12)
    assert_allclose(wild[~missed], -1, rtol=1e-9)


def test_a_near_perfect_fit_keeps_its_error(backend):
    noise = np.array([1, -1, 0, -1, 1, 2, -2, 0])
    tight, loose = (ff.bootstrap(K, y, rng=0) for y in (K + noise * 2.0**-30, noise))
    assert tight.standard_error * 2**30 == pytest.approx(loose.standard_error, rel=1e-5)


@pytest.mark.usefixtures("blocks")
def test_masked_rows_are_skipped(backend):
    rows = np.arange(30)
    x, y = skewed(30)
    x[rows < 8], y[20] = np.nan, -1e300
    result = ff.bootstrap(np.ma.masked_invalid(x), np.ma.masked_less(y, -9), rng=0)
    plain = ff.bootstrap(*(values[(rows >= 8) & (rows != 20)] for values in (x, y)), rng=0)
    assert (result.n, result.statistic) == (21, pytest.approx(plain.statistic, rel=1e-14))
    assert (
        stats.ks_2samp(result.bootstrap_distribution, plain.bootstrap_distribution).pvalue > 0.001
    )


def test_constant_resamples_are_counted_and_left_out(backend):
    result = ff.bootstrap([0.1, 0.1, 0.1, 0.7], [1, 2, 4, 3], rng=0)
    values = result.bootstrap_distribution
    assert result.n_degenerate == np.isnan(values).sum()
    assert stats.binomtest(int(result.n_degenerate), 9999, 0.75**4 + 0.25**4).pvalue > 0.001
    assert np.nanmax(np.abs(values)) < 3.34
    assert result.standard_error == pytest.approx(np.nanstd(values, ddof=1))
    assert np.isfinite(result.confidence_interval).all()
    assert "n_degenerate" in repr(result)


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
def test_constant_and_perfect_data(backend, method):
    run = partial(ff.bootstrap, method=method, n_resamples=99, rng=0)
    for undefined in (run([0.1] * 3, [1, 2, 4]), run([1, 2, 4], [0.1] * 3, "rvalue")):
        assert undefined.n_degenerate == 99
        assert np.isnan([*undefined.confidence_interval, undefined.standard_error]).all()
    assert run([1, 2, 4], [0.1] * 3).confidence_interval == (0, 0)
    assert run([1, 2, 4], [0.1] * 3, "intercept").confidence_interval == (0.1, 0.1)
    assert run([1, 3], [2, 6]).confidence_interval == (2, 2)
    assert_allclose(run(0.1 * K, 0.3 * K).confidence_interval, 3, rtol=1e-14)


def test_extreme_levels_and_a_single_resample_give_ordered_ends():
    x, y = skewed(12)
    y[0] = 1e4
    for options in ({"confidence_level": 1 - 1e-15}, {"n_resamples": 1}):
        low, high = ff.bootstrap(x, y, rng=0, **options).confidence_interval
        assert low <= high


def test_slopes_of_dates_are_per_time_unit():
    days = np.datetime64("2024-01-01") + K
    assert_allclose(
        ff.bootstrap(days, Y, time_unit="D", rng=0).confidence_interval,
        ff.bootstrap(K, Y, rng=0).confidence_interval,
    )


def test_inputs_are_neither_changed_nor_copied_whole():
    x, y = np.random.default_rng(0).random((2, 2_000_000), np.float32)
    before = x.copy()
    ff.bootstrap(K, Y)
    tracemalloc.start()
    with ff.use(threads=2):
        ff.bootstrap(x, y, n_resamples=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
    assert_array_equal(x, before)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": K[:-1]}, ValueError, "same length"),
        ({"x": [1], "y": [2]}, ValueError, "at least 2"),
        ({"x": [], "y": []}, ValueError, "at least 2"),
        ({"y": np.ones((8, 2))}, ValueError, "1-D"),
        ({"x": K * 1j}, TypeError, "x must hold real"),
        ({"y": np.where(K == 2, np.nan, Y)}, ValueError, r"y contains NaN \(row 2\).*mask"),
        ({"x": np.where(K == 2, np.inf, K)}, ValueError, "x contains infinity"),
        ({"x": np.array([*range(7), "NaT"], "m8[s]")}, ValueError, "x contains NaN"),
        ({"statistic": "steepness"}, ValueError, "statistic"),
        ({"method": "t"}, ValueError, "method"),
        ({"confidence_level": 95}, ValueError, "confidence_level"),
        ({"n_resamples": 0}, ValueError, "n_resamples"),
        ({"n_resamples": 10**14}, ValueError, "n_resamples.*GB"),
        ({"time_unit": "year"}, ValueError, "time_unit"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        ff.bootstrap(**{"x": K, "y": Y, **changes})


@pytest.mark.parametrize("name", ["slope", "rvalue"])
@pytest.mark.parametrize("offset", [1013, 1.7e9])
def test_ties_at_an_offset_count_half_in_the_bias_correction(name, offset):
    x, y = np.array([[0, 1, 2, 0, 1, 2], [0, 2, 1, 0, 2, 2]])
    plain = ff.bootstrap(x, y, name, rng=0)
    assert np.isclose(plain.bootstrap_distribution, plain.statistic).mean() > 0.01
    moved = ff.bootstrap(offset + x / 10, offset + y / 10, name, rng=0)
    assert_allclose(moved.confidence_interval, plain.confidence_interval, atol=1e-4)


@pytest.mark.parametrize(
    "x",
    [
        [Decimal(17 * 10**17 + 100 * k) for k in range(8)],
        [10**20 + 100 * k for k in range(8)],
        [Fraction(10**19, 3) + 100 * k for k in range(8)],
    ],
)
def test_exact_values_resample_like_their_steps(x):
    found, plain = (ff.bootstrap(one, Y, n_resamples=300, rng=0) for one in (x, 100 * K))
    assert_allclose(found.bootstrap_distribution, plain.bootstrap_distribution, atol=1e-15)
    assert_allclose(found.confidence_interval, plain.confidence_interval)
    assert ff.permutation_test(x, Y, rng=0).pvalue == ff.permutation_test(K, Y, rng=0).pvalue


@pytest.mark.parametrize("resample", [ff.bootstrap, ff.permutation_test])
def test_series_whose_labels_disagree_are_refused(resample):
    series = pytest.importorskip("pandas").Series(Y)
    with pytest.raises(ValueError, match="align"):
        resample(series, series[::-1])


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize(("outlier", "unit"), [(1e300, 1), (1, 1e-300), (1e308, 1e-300)])
def test_a_spread_past_the_limit_is_refused(name, outlier, unit):
    with pytest.raises(ValueError, match=r"x reaches 1.*1e-290.*outliers"):
        ff.bootstrap([outlier, *(unit * K[1:])], Y, name, n_resamples=200, rng=0)


def test_tiny_values_that_no_resample_depends_on_are_fine():
    x = np.linspace(0, 740, 500)
    result = ff.bootstrap(x, np.exp(-x), n_resamples=200, rng=0)
    assert result.statistic == pytest.approx(stats.linregress(x, np.exp(-x)).slope)
    assert result.n_degenerate == 0
